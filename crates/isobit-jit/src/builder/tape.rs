//! Inlining tapes, and through them the operations of the table.

use std::sync::Arc;

use isobit_ir::primitive::{
    BoundedLoop, Computation, Nans, Primitive, RareBranch, Statement, Tape, ValueId,
};
use isobit_math::op::Op;
use isobit_math::{Table, Width};
use isobit_threads::Cache;
use smallvec::SmallVec;

use super::{Builder, Condition, Vector};
use crate::fallback::Work;

/// The instructions of the longest rare branch that is generated. It covers what real data meets,
/// such as an exponential's underflow or the logarithm of 0. A longer one calls the precompiled routine.
const LONGEST_RARE: usize = 64;

/// There is room for every operation, in both widths and with both kinds of NaN.
static TAPES: Cache<Arc<Tape>> = Cache::new(4 * Op::ALL.len());

/// An operation's tape, with side exits in the place of long rare branches.
fn tape_of(op: Op, width: Width, nans: Nans) -> Arc<Tape> {
    let nans = if op.row().makes_canonical() { nans } else { Nans::Unspecified };
    let key = 4 * op as u64 + 2 * width as u64 + nans as u64;
    TAPES.find_hashed(key, |tape| Some(tape.clone())).unwrap_or_else(|| {
        let whole = Tape::with_nans(op, width, nans);
        let tape = Arc::new(whole.with_side_exits(LONGEST_RARE).unwrap_or(whole));
        TAPES.insert_hashed(key, tape.clone());
        tape
    })
}

fn entries(table: &Table, width: Width) -> Vec<u64> {
    match width {
        Width::W32 => table.single().iter().map(|entry| entry.to_bits().into()).collect(),
        Width::W64 => table.double().iter().map(|entry| entry.to_bits()).collect(),
    }
}

struct Inliner<'a> {
    builder: &'a mut Builder,
    tape: &'a Tape,
    lanes: usize,
    values: Vec<Option<Vector>>,
    /// The lanes that have met a side exit.
    exited: Option<Vector>,
}

impl Builder {
    /// An operation of the table, on words of one width. A truth is a word that is 0 or 1.
    pub fn operation(&mut self, op: Op, operands: &[Vector]) -> Vector {
        self.operation_with(op, operands, Nans::Canonical)
    }

    /// [`Builder::operation`], with a choice of NaN.
    pub fn operation_with(&mut self, op: Op, operands: &[Vector], nans: Nans) -> Vector {
        let width = operands[0].width();
        let tape = tape_of(op, width, nans);
        self.hoisted(operands, |builder| {
            let (results, exited) = builder.inline(&tape, operands);
            match exited {
                Some(mask) => {
                    builder.unless_rare(mask, results[0], Work::Operation(op, width), operands)
                }
                None => results[0],
            }
        })
    }

    /// The results of a tape that has no side exit.
    pub fn tape(&mut self, tape: &Tape, inputs: &[Vector]) -> Vec<Vector> {
        let (results, exited) = self.hoisted(inputs, |builder| builder.inline(tape, inputs));
        assert!(exited.is_none(), "the tape has a side exit");
        results.into_vec()
    }

    /// The results, and the mask of the lanes for which they are wrong, if there can be any.
    fn inline(
        &mut self,
        tape: &Tape,
        inputs: &[Vector],
    ) -> (SmallVec<[Vector; 1]>, Option<Vector>) {
        assert_eq!(inputs.len(), tape.inputs().len(), "the inputs of a tape");
        let mut values = vec![None; tape.value_count()];
        for (&input, &vector) in tape.inputs().iter().zip(inputs) {
            assert!(!vector.is_mask() && vector.width() == tape.type_of(input).width);
            values[input.index()] = Some(vector);
        }
        let lanes = Self::lanes_of(inputs);
        let mut inliner = Inliner { builder: self, tape, lanes, values, exited: None };
        inliner.statements(tape.statements());
        (tape.results().iter().map(|&result| inliner.value(result)).collect(), inliner.exited)
    }
}

impl Inliner<'_> {
    fn value(&self, value: ValueId) -> Vector {
        self.values[value.index()].expect("a tape defines a value before it uses it")
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Define(value, computation) => {
                    let vector = self.compute(computation, self.tape.type_of(*value).width);
                    self.values[value.index()] = Some(vector);
                }
                Statement::Rare(branch) => self.rare(branch),
                Statement::Loop(repeated) => self.repeat(repeated),
                Statement::SideExit(mask) => {
                    let mask = self.value(*mask);
                    let union = [self.exited.unwrap_or(mask), mask];
                    self.exited = Some(self.builder.apply(Primitive::Either, &union));
                }
            }
        }
    }

    fn compute(&mut self, computation: &Computation, width: Width) -> Vector {
        let operands: SmallVec<[_; 3]> =
            computation.operands().iter().map(|&operand| self.value(operand)).collect();
        match *computation {
            Computation::Constant(word) => self.builder.constant(width, word),
            Computation::Lookup(table, _) => {
                self.builder.lookup(&entries(table, width), operands[0])
            }
            Computation::Apply(primitive, _) => self.builder.apply(primitive, &operands),
        }
    }

    fn rare(&mut self, branch: &RareBranch) {
        let mask = self.value(branch.mask);
        let declare = |merge: &isobit_ir::primitive::Merge| {
            self.builder.variable(self.value(merge.usual), self.lanes)
        };
        let variables: Vec<_> = branch.merges.iter().map(declare).collect();
        self.builder.begin_rare(Condition::AnyLane(mask));
        self.statements(&branch.body);
        for (merge, &variable) in branch.merges.iter().zip(&variables) {
            self.builder.set_where(variable, mask, self.value(merge.rare));
        }
        self.builder.end();
        for (merge, &variable) in branch.merges.iter().zip(&variables) {
            self.values[merge.value.index()] = Some(self.builder.get(variable));
        }
    }

    fn repeat(&mut self, repeated: &BoundedLoop) {
        let mut variables = Vec::new();
        for carried in &repeated.carried {
            variables
                .push((carried, self.builder.variable(self.value(carried.initial), self.lanes)));
        }
        let read = |inliner: &mut Self| {
            for &(carried, variable) in &variables {
                inliner.values[carried.value.index()] = Some(inliner.builder.get(variable));
            }
        };
        let [zero, one, limit] = [0, 1, repeated.limit.into()].map(|x| self.builder.integer(x));
        let turns = self.builder.scalar_variable(zero);
        self.builder.begin_loop();
        let turn = self.builder.get_scalar(turns);
        self.builder.leave_if(Condition::AtLeast(turn, limit));
        read(self);
        self.statements(&repeated.test);
        let active = self.value(repeated.active);
        self.builder.leave_if(Condition::NoLane(active));
        self.statements(&repeated.body);
        for &(carried, variable) in &variables {
            self.builder.set_where(variable, active, self.value(carried.next));
        }
        self.builder.advance(turns, one);
        self.builder.end();
        read(self);
    }
}
