//! Integers for addresses and counts.

use isobit_math::Width;

use super::Builder;
use crate::instruction::{Class, Instruction, Node, Operation, Origin, ScalarOperation, Shift};

/// A signed 64-bit integer, in a general register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar(pub(super) Node);

impl Builder {
    /// The function's argument with this index.
    pub fn argument(&mut self, index: usize) -> Scalar {
        assert!(index < self.arguments, "there is no argument {index}");
        Scalar(self.given(Class::Scalar, Origin::Argument(index as u32)))
    }

    /// A constant.
    pub fn integer(&mut self, value: i64) -> Scalar {
        Scalar(self.given(Class::Scalar, Origin::Integer(value)))
    }

    pub(super) fn known_integer(&self, scalar: Scalar) -> Option<i64> {
        match self.nodes[scalar.0.index()].origin {
            Origin::Integer(value) => Some(value),
            _ => None,
        }
    }

    /// An operation on two scalars.
    pub fn scalar(&mut self, operation: ScalarOperation, a: Scalar, b: Scalar) -> Scalar {
        use ScalarOperation::*;
        match (self.known_integer(a), self.known_integer(b), operation) {
            (Some(a), Some(b), _) => self.integer(match operation {
                Add => a.wrapping_add(b),
                Sub => a.wrapping_sub(b),
                Mul => a.wrapping_mul(b),
                And => a & b,
                Or => a | b,
                Min => a.min(b),
                Max => a.max(b),
            }),
            (Some(_), None, _) if operation != Sub => self.scalar(operation, b, a),
            (_, Some(0), Add | Sub | Or) => a,
            (_, Some(0), Mul | And) => b,
            (_, Some(factor), Mul) if factor.count_ones() == 1 => {
                self.shift_left(a, factor.trailing_zeros())
            }
            _ => self.scalar_of(Operation::Scalar(operation), &[a.0, b.0]),
        }
    }

    /// An operation on a scalar and a constant.
    pub fn scalar_with(&mut self, operation: ScalarOperation, a: Scalar, b: i64) -> Scalar {
        let b = self.integer(b);
        self.scalar(operation, a, b)
    }

    /// `a << count`, for a count below 64.
    pub fn shift_left(&mut self, a: Scalar, count: u32) -> Scalar {
        self.scalar_shift(Shift::Left, a, count)
    }

    /// `a >> count` with the sign shifted in, for a count below 64.
    pub fn shift_right(&mut self, a: Scalar, count: u32) -> Scalar {
        self.scalar_shift(Shift::Signed, a, count)
    }

    fn scalar_shift(&mut self, shift: Shift, a: Scalar, count: u32) -> Scalar {
        assert!(count < i64::BITS);
        if count == 0 {
            return a;
        }
        self.scalar_of(Operation::ScalarShift(shift, count as u8), &[a.0])
    }

    fn scalar_of(&mut self, operation: Operation, operands: &[Node]) -> Scalar {
        Scalar(self.pure(Class::Scalar, Instruction::new(operation, Width::W64, operands)))
    }
}
