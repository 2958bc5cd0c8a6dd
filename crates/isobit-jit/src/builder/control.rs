//! Variables, loops, branches and calls. All lanes take the same path.

use std::sync::Arc;

use isobit_ir::graph::word;
use isobit_math::Width;

use super::vector::Parts;
use super::{Builder, Scalar, Vector};
use crate::convention::{Callee, callee};
use crate::fallback::{Fallback, Work};
use crate::instruction::{Class, Instruction, Node, Operation, Origin, ScalarOperation, Test};

/// A vector that can be assigned.
#[derive(Clone, Copy, Debug)]
pub struct Variable(Vector);

/// A scalar that can be assigned.
#[derive(Clone, Copy, Debug)]
pub struct ScalarVariable(Node);

/// What a branch depends on.
#[derive(Clone, Copy, Debug)]
pub enum Condition {
    /// The mask holds in some lane.
    AnyLane(Vector),
    /// The mask holds in no lane.
    NoLane(Vector),
    /// `a < b`.
    Less(Scalar, Scalar),
    /// `a >= b`.
    AtLeast(Scalar, Scalar),
    /// `a == b`.
    Equal(Scalar, Scalar),
    /// `a != b`.
    NotEqual(Scalar, Scalar),
}

impl Builder {
    fn copy(&mut self, to: Node, from: Node) {
        assert!(self.is_in_scope(to), "a variable is assigned outside the block that defines it");
        let copy = Instruction::new(Operation::Copy, Width::W64, &[from]);
        self.effect(Instruction { result: to, ..copy });
    }

    fn declare(&mut self, first: Node) -> Node {
        let class = self.nodes[first.index()].class;
        let variable = self.new_node(class, Origin::Variable, self.open[self.depth()].scope);
        self.copy(variable, first);
        variable
    }

    fn snapshot(&mut self, variable: Node) -> Node {
        let class = self.nodes[variable.index()].class;
        self.ordered(class, Instruction::new(Operation::Copy, Width::W64, &[variable]))
    }

    /// A variable of so many lanes, of words or of truths.
    pub fn variable(&mut self, first: Vector, lanes: usize) -> Variable {
        assert!(lanes.is_multiple_of(first.lanes()));
        Variable(self.like(first, lanes, |builder, at| builder.declare(builder.part(first, at))))
    }

    /// A variable's present value, which later assignments do not change.
    pub fn get(&mut self, Variable(variable): Variable) -> Vector {
        self.like(variable, variable.lanes(), |builder, at| {
            builder.snapshot(builder.part(variable, at))
        })
    }

    /// Assigns to all lanes of a variable.
    pub fn set(&mut self, Variable(variable): Variable, value: Vector) {
        assert!(variable.lanes().is_multiple_of(value.lanes()));
        assert!(variable.width() == value.width() && variable.is_mask() == value.is_mask());
        for (at, to) in Parts::from_slice(self.parts_of(variable)).into_iter().enumerate() {
            self.copy(to, self.part(value, at));
        }
    }

    /// Assigns to the lanes of a variable where `mask` holds.
    pub fn set_where(&mut self, variable: Variable, mask: Vector, value: Vector) {
        let old = self.get(variable);
        let new = self.select(mask, value, old);
        self.set(variable, new);
    }

    /// A scalar variable.
    pub fn scalar_variable(&mut self, first: Scalar) -> ScalarVariable {
        ScalarVariable(self.declare(first.0))
    }

    /// [`Builder::get`] for a scalar.
    pub fn get_scalar(&mut self, variable: ScalarVariable) -> Scalar {
        Scalar(self.snapshot(variable.0))
    }

    /// [`Builder::set`] for a scalar.
    pub fn set_scalar(&mut self, variable: ScalarVariable, value: Scalar) {
        self.copy(variable.0, value.0);
    }

    /// Adds to a scalar variable.
    pub fn advance(&mut self, variable: ScalarVariable, step: Scalar) {
        let old = self.get_scalar(variable);
        let new = self.scalar(ScalarOperation::Add, old, step);
        self.set_scalar(variable, new);
    }

    fn branch(&mut self, kind: fn(Test) -> Operation, condition: Condition) -> Instruction {
        let of_scalars =
            |test, a: Scalar, b: Scalar| Instruction::new(kind(test), Width::W64, &[a.0, b.0]);
        let (test, mask) = match condition {
            Condition::AnyLane(mask) => (Test::AnyLane, mask),
            Condition::NoLane(mask) => (Test::NoLane, mask),
            Condition::Less(a, b) => return of_scalars(Test::Less, a, b),
            Condition::AtLeast(a, b) => return of_scalars(Test::AtLeast, a, b),
            Condition::Equal(a, b) => return of_scalars(Test::Equal, a, b),
            Condition::NotEqual(a, b) => return of_scalars(Test::NotEqual, a, b),
        };
        assert!(mask.is_mask());
        let parts = Parts::from_slice(self.parts_of(mask));
        let either = |union, &part| self.node(Operation::Either, mask.width(), &[union, part]);
        let union = parts[1..].iter().fold(parts[0], either);
        Instruction::new(kind(test), mask.width(), &[union])
    }

    /// Begins a block that runs again and again, until it is [left](Builder::leave_if).
    pub fn begin_loop(&mut self) {
        self.open_block(Instruction::new(Operation::Loop, Width::W64, &[]));
    }

    /// Goes on after the innermost loop if `condition` holds.
    pub fn leave_if(&mut self, condition: Condition) {
        assert!(!self.loops.is_empty(), "no loop is open");
        let leave = self.branch(Operation::Leave, condition);
        self.effect(leave);
    }

    /// Begins a block that runs if `condition` holds.
    pub fn begin_if(&mut self, condition: Condition) {
        let head = self.branch(Operation::If, condition);
        self.open_block(head);
    }

    /// [`Builder::begin_if`] for a block that seldom runs. It lies out of line, and pays for all that
    /// it disturbs, so a call in it costs the code around it nothing.
    pub fn begin_rare(&mut self, condition: Condition) {
        let head = self.branch(Operation::Rarely, condition);
        self.open_block(head);
    }

    /// Runs `body` while `counter` is below `end`, with the counter's value. `step` is added after
    /// each turn.
    pub fn while_below(
        &mut self,
        counter: ScalarVariable,
        end: Scalar,
        step: i64,
        body: impl FnOnce(&mut Self, Scalar),
    ) {
        self.begin_loop();
        let value = self.get_scalar(counter);
        self.leave_if(Condition::AtLeast(value, end));
        body(self, value);
        let step = self.integer(step);
        self.advance(counter, step);
        self.end();
    }

    /// Runs `body` with each of 0, `step`, `2 * step` and so on that is below `end`.
    pub fn count_to(&mut self, end: Scalar, step: i64, body: impl FnOnce(&mut Self, Scalar)) {
        let zero = self.integer(0);
        let counter = self.scalar_variable(zero);
        self.while_below(counter, end, step, body);
    }

    /// Ends the function with `result` if `condition` holds, which it seldom does.
    pub fn return_if(&mut self, condition: Condition, result: Scalar) {
        self.begin_rare(condition);
        self.effect(Instruction::new(Operation::Return, Width::W64, &[result.0]));
        self.end();
    }

    /// Calls a function with up to four arguments; the others are unspecified. Vectors pass through
    /// a [buffer](Builder::buffer). Every value in a register is spilled first.
    pub fn call(&mut self, callee: Callee, arguments: &[Scalar]) -> Scalar {
        let arguments: Parts = arguments.iter().map(|argument| argument.0).collect();
        let call = Instruction::new(Operation::Call, Width::W64, &arguments);
        Scalar(self.ordered(Class::Scalar, Instruction { offset: callee as usize as i64, ..call }))
    }

    /// Has a precompiled routine do some work.
    pub(super) fn fall_back(&mut self, work: Work, operands: &[Vector]) -> Vector {
        let lanes = Self::lanes_of(operands);
        let fallback = Arc::new(Fallback { isa: self.target.isa(), work, lanes });
        let buffer = self.scratch(fallback.buffer_size());
        for (part, &operand) in (1..).zip(operands) {
            let operand = self.repeated(operand, lanes);
            self.store(buffer.plus(part * fallback.pitch() as i32), word(operand.width()), operand);
        }
        let arguments = [self.integer(Arc::as_ptr(&fallback) as i64), self.address_of(buffer)];
        self.fallbacks.push(fallback);
        self.call(callee::<Fallback>(), &arguments);
        let element = match work {
            Work::Operation(_, width) => word(width),
            Work::Conversion(_, to) => to,
        };
        self.load(buffer, element, lanes)
    }

    /// `usual`, unless `mask` holds in some lane: then a precompiled routine computes all lanes.
    pub(super) fn unless_rare(
        &mut self,
        mask: Vector,
        usual: Vector,
        work: Work,
        operands: &[Vector],
    ) -> Vector {
        let result = self.variable(usual, Self::lanes_of(operands));
        self.begin_rare(Condition::AnyLane(mask));
        let rare = self.fall_back(work, operands);
        self.set(result, rare);
        self.end();
        self.get(result)
    }
}
