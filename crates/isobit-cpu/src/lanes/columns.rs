//! Loops in which lanes walk columns that lie side by side, as a recurrence down a matrix does.
//!
//! Whether they do is found once, before the loop. Each turn is then one load or store, also where
//! there are fewer columns than lanes.

use isobit_ir::primitive::Primitive;
use isobit_jit::{Address, Builder, Condition, Scalar, ScalarOperation, Vector};
use isobit_math::Width;
use isobit_simd::LINE;

use super::generate::Generator;

/// The turns by which prefetches lead. Each turn may be on another page, where the processor's own
/// prefetcher does not follow.
const TURNS_AHEAD: i64 = 12;

/// A gather or store whose offsets are the loop's turn times a stride, plus a first one for each lane.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub step: usize,
    pub gather: usize,
    /// The steps of the loop, and of the stride.
    pub head: usize,
    pub stride: usize,
    /// The first lane's first offset.
    pub first: Scalar,
    /// What [`adjacent_lanes`] gave.
    pub adjacent: Scalar,
}

/// How many lanes have consecutive offsets, if all after them repeat the first, as spare lanes do.
/// Otherwise 0.
pub(super) fn adjacent_lanes(builder: &mut Builder, offsets: Vector) -> Scalar {
    let count = |builder: &mut Builder, mask: Vector| {
        let truths = builder.truth(mask);
        let sum = builder.reduce(truths, |builder, a, b| builder.apply(Primitive::IntAdd, &[a, b]));
        builder.first_lane(sum)
    };
    let lanes = offsets.lanes();
    let first = builder.first_lane(offsets);
    let first = builder.splat(Width::W64, first);
    let numbers = builder.lane_numbers(Width::W64, lanes);
    let consecutive = builder.apply(Primitive::IntAdd, &[first, numbers]);
    let agrees = builder.apply(Primitive::IntEq, &[offsets, consecutive]);
    let adjacent = count(builder, agrees);

    let leading = builder.first_lanes(Width::W64, lanes, adjacent);
    let expected = builder.select(leading, consecutive, first);
    let agrees = builder.apply(Primitive::IntEq, &[offsets, expected]);
    let agreeing = count(builder, agrees);
    // The lanes are a power of two, so this is 1 if all agree and else 0.
    let do_all_agree = builder.shift_right(agreeing, lanes.ilog2());
    builder.scalar(ScalarOperation::Mul, adjacent, do_all_agree)
}

impl Generator<'_> {
    /// The columns that a step reads or writes, if it has any.
    pub(super) fn columns(&self, step: usize) -> Option<Columns> {
        self.columns.iter().find(|columns| columns.step == step).copied()
    }

    /// Builds `adjacent`, with the address of this turn's first element and the number of elements if
    /// they are fewer than the lanes; and `scattered` for columns that are not side by side.
    fn by_columns(
        &mut self,
        columns: Columns,
        adjacent: impl Fn(&mut Builder, Address, Option<Scalar>),
        scattered: impl FnOnce(&mut Self),
    ) {
        let (origin, element) = self.buffer_of(columns.gather);
        let turn = self.scalar(columns.head);
        let stride = self.scalar(columns.stride);
        let builder = &mut self.builder;
        let distance = builder.scalar(ScalarOperation::Mul, turn, stride);
        let offset = builder.scalar(ScalarOperation::Add, columns.first, distance);
        let lead = builder.scalar_with(ScalarOperation::Mul, stride, TURNS_AHEAD);
        let ahead = builder.scalar(ScalarOperation::Add, offset, lead);
        for byte in (0..=self.key.lanes * element.size()).step_by(LINE) {
            builder.prefetch(origin.at(ahead, element.size()).plus(byte as i32));
        }

        let address = origin.at(offset, element.size());
        let [none, all] = [0, self.key.lanes as i64].map(|count| builder.integer(count));
        builder.begin_if(Condition::Equal(columns.adjacent, all));
        adjacent(builder, address, None);
        builder.end();
        let few =
            builder.scalar_with(ScalarOperation::And, columns.adjacent, self.key.lanes as i64 - 1);
        builder.begin_if(Condition::NotEqual(few, none));
        adjacent(builder, address, Some(few));
        builder.end();
        builder.begin_if(Condition::Equal(columns.adjacent, none));
        scattered(self);
        self.builder.end();
    }

    /// The lanes' elements at this turn, which are at the step `offsets`.
    pub(super) fn read_columns(&mut self, columns: Columns, offsets: usize) -> Vector {
        let lanes = self.key.lanes;
        let element = self.key.gathers[columns.gather];
        let zero = self.builder.constant(Width::holding(element.size()), 0);
        let result = self.builder.variable(zero, lanes);
        let adjacent = |builder: &mut Builder, address, few| {
            let elements = match few {
                Some(count) => builder.load_first(address, element, lanes, count),
                None => builder.load(address, element, lanes),
            };
            builder.set(result, elements);
        };
        self.by_columns(columns, adjacent, |generator| {
            let (origin, _) = generator.buffer_of(columns.gather);
            let offsets = generator.vector(offsets);
            let elements = generator.builder.gather(origin, element, offsets);
            generator.builder.set(result, elements);
        });
        self.builder.get(result)
    }

    /// Gives those elements the value of a step.
    pub(super) fn write_columns(&mut self, columns: Columns, offsets: usize, value: usize) {
        let element = self.key.gathers[columns.gather];
        let value = self.vector(value);
        let value = self.builder.repeated(value, self.key.lanes);
        let adjacent = |builder: &mut Builder, address, few| match few {
            Some(count) => builder.store_first(address, element, value, count),
            None => builder.store(address, element, value),
        };
        self.by_columns(columns, adjacent, |generator| {
            let (origin, _) = generator.buffer_of(columns.gather);
            let offsets = generator.vector(offsets);
            generator.builder.scatter(origin, element, offsets, value, None);
        });
    }
}
