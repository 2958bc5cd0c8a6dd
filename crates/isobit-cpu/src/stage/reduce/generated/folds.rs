//! The first step of each fold in generated code: its state in a group of lanes, and storing that.

use isobit_ir::Fold;
use isobit_ir::primitive::Primitive;
use isobit_jit::ScalarOperation::{Mul, Sub};
use isobit_jit::{Address, Builder, Scalar, Variable, Vector};
use isobit_math::Number::{I32, I64};
use isobit_math::Width;
use isobit_math::op::Op;

use super::extremes::FloatExtreme;
use super::tallies::Tallies;
use super::{Argument, Folding, Key};
use crate::fold::identity;

/// A fold's two arguments.
const TOTALS: usize = 0;
const PLACES: usize = 1;

/// Where a band's group of lanes belongs.
#[derive(Clone, Copy)]
pub struct BandEnd {
    /// A multiple of the group.
    pub lane: Scalar,
    /// Its first lane: less than that, if it overlaps the group before.
    pub first: Scalar,
}

/// A fold's state in each lane of a group.
pub struct Accumulator {
    state: State,
    /// The index of its first argument.
    argument: usize,
}

enum State {
    Exact(Box<Tallies>),
    Sum(Variable),
    /// The greatest word, and for an index the position at which it was first met.
    Greatest(Variable, Option<Variable>),
    Float(FloatExtreme),
}

/// Signed words with 64 bits.
fn widened(builder: &mut Builder, words: Vector) -> Vector {
    if words.width() == Width::W64 { words } else { builder.convert(I32, I64, words) }
}

/// `words`, with zeros in the first `count` lanes.
fn without_first(builder: &mut Builder, words: Vector, count: Scalar) -> Vector {
    let mask = builder.first_lanes(words.width(), words.lanes(), count);
    let zero = builder.constant(words.width(), 0);
    builder.select(mask, zero, words)
}

fn across_lanes(builder: &mut Builder, op: Op, words: Vector) -> Vector {
    builder.reduce(words, |builder, a, b| builder.operation(op, &[a, b]))
}

impl Accumulator {
    /// The state before any term, for the key's fold with this index.
    pub fn new(builder: &mut Builder, key: &Key, index: usize) -> Self {
        let Folding { fold, operands: [x, _], extreme } = key.folds[index];
        let width = key.code.steps[key.code.results[x]].width;
        let mut variable = |first: i64| {
            let first = builder.constant(width, first as u64);
            builder.variable(first, key.target.lanes(Width::W32))
        };
        let state = match (fold, extreme) {
            (_, Some(extreme)) => State::Float(FloatExtreme::new(builder, extreme, fold, width)),
            (Fold::IntSum, _) => State::Sum(variable(0)),
            (Fold::Max, _) => State::Greatest(variable(identity(fold, width)), None),
            (Fold::ArgMax, _) => {
                State::Greatest(variable(identity(fold, width)), Some(variable(0)))
            }
            (Fold::Exact { statistic, .. }, _) => {
                State::Exact(Box::new(Tallies::new(builder, statistic, width, key.nest)))
            }
            (Fold::Product | Fold::IntProduct, _) => unreachable!("products are not generated"),
        };
        Self { state, argument: key.of_fold(index) }
    }

    /// Adds a group of terms, of which the first `repeated` were added before.
    pub fn add(
        &self,
        builder: &mut Builder,
        operands: [Vector; 2],
        position: Scalar,
        repeated: Option<Scalar>,
    ) {
        let fresh =
            operands.map(|it| repeated.map_or(it, |count| without_first(builder, it, count)));
        match self.state {
            State::Exact(ref tallies) => tallies.add(builder, fresh),
            State::Float(ref extreme) => extreme.add(builder, operands[0], position),
            State::Sum(total) => {
                let before = builder.get(total);
                let after = builder.apply(Primitive::IntAdd, &[before, fresh[0]]);
                builder.set(total, after);
            }
            State::Greatest(top, best) => {
                let before = builder.get(top);
                let is_greater = builder.apply(Primitive::IntLt, &[before, operands[0]]);
                let after = builder.select(is_greater, operands[0], before);
                if let Some(best) = best {
                    let position = builder.splat(before.width(), position);
                    builder.set_where(best, is_greater, position);
                }
                builder.set(top, after);
            }
        }
    }

    /// The address of a lane in the fold's [`TOTALS`] or [`PLACES`].
    fn address(&self, builder: &mut Builder, array: usize, lane: Scalar) -> Address {
        Address::from(builder.argument(self.argument + array)).at(lane, size_of::<i64>())
    }

    /// For a fold of integers, how its lanes are combined, each one's total, and for an index its position.
    fn integers(&self, builder: &mut Builder) -> (Op, Vector, Option<Vector>) {
        match self.state {
            State::Sum(total) => (Op::IntAdd, builder.get(total), None),
            State::Greatest(top, best) => {
                (Op::IntMax, builder.get(top), best.map(|it| builder.get(it)))
            }
            State::Float(ref extreme) => {
                let (keys, positions) = extreme.keys(builder);
                (Op::IntMax, keys, positions)
            }
            State::Exact(_) => unreachable!("an exact fold has tallies"),
        }
    }

    /// Stores the state of a whole row.
    pub fn end_row(&self, builder: &mut Builder, row: Scalar) {
        if let State::Exact(tallies) = &self.state {
            let lane = builder.scalar_with(Mul, row, builder.target().lanes(Width::W64) as i64);
            let address = self.address(builder, TOTALS, lane);
            return tallies.end_row(builder, address);
        }
        let (op, totals, positions) = self.integers(builder);
        let mut result = across_lanes(builder, op, totals);
        if let Some(positions) = positions {
            let is_top = builder.apply(Primitive::IntEq, &[totals, result]);
            let lanes = builder.lane_numbers(totals.width(), totals.lanes());
            let places = builder.apply(Primitive::IntAdd, &[positions, lanes]);
            let none = builder.constant(totals.width(), i32::MAX as u64);
            let places = builder.select(is_top, places, none);
            result = across_lanes(builder, Op::IntMin, places);
        }
        let result = widened(builder, result);
        let address = self.address(builder, if positions.is_some() { PLACES } else { TOTALS }, row);
        builder.store(address, I64, result);
    }

    /// Adds the state to that of a band's lanes.
    pub fn end_group(&self, builder: &mut Builder, BandEnd { lane, first }: BandEnd) {
        if let State::Exact(tallies) = &self.state {
            let address = self.address(builder, TOTALS, lane);
            return tallies.end_group(builder, address);
        }
        let (op, own, positions) = self.integers(builder);
        let mut own = widened(builder, own);
        if op == Op::IntAdd {
            let repeated = builder.scalar(Sub, lane, first);
            own = without_first(builder, own, repeated);
        }
        let address = self.address(builder, TOTALS, first);
        let before = builder.load(address, I64, own.lanes());
        let after = builder.operation(op, &[before, own]);
        builder.store(address, I64, after);
        if let Some(positions) = positions {
            let address = self.address(builder, PLACES, first);
            let places_before = builder.load(address, I64, own.lanes());
            let places = places_of(builder, positions);
            let is_greater = builder.apply(Primitive::IntLt, &[before, own]);
            let is_equal = builder.apply(Primitive::IntEq, &[before, own]);
            let is_earlier = builder.apply(Primitive::IntLt, &[places, places_before]);
            let wins_a_tie = builder.apply(Primitive::Both, &[is_equal, is_earlier]);
            let is_better = builder.apply(Primitive::Either, &[is_greater, wins_a_tie]);
            let places = builder.select(is_better, places, places_before);
            builder.store(address, I64, places);
        }
    }
}

/// The places of the terms of a band that have these numbers.
fn places_of(builder: &mut Builder, numbers: Vector) -> Vector {
    let numbers = widened(builder, numbers);
    let [first, turns] = [Argument::Place, Argument::Turns].map(|argument| {
        let value = builder.argument(argument as usize);
        builder.splat(Width::W64, value)
    });
    let offsets = builder.apply(Primitive::IntMul, &[numbers, turns]);
    builder.apply(Primitive::IntAdd, &[first, offsets])
}
