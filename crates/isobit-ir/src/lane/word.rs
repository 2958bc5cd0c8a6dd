//! What every lane value is made of.

use isobit_math::op::{Class, Function, Op, Visitor};
use isobit_math::{Int, Number, Scalar64, Width};

use super::trace::{self, StepKind};

/// 64 bits in each lane: known, or a step of a trace. Equal words are the same value for sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    /// The value if it is known, else the step's index.
    pub(super) bits: u64,
    /// The trace's number, or 0 if the value is known.
    pub(super) trace: u64,
}

impl Word {
    /// What an operation on a node gives when no trace is recording.
    pub(super) const LOST: Self = Self { bits: 0, trace: u64::MAX };

    #[inline]
    pub(super) const fn new(bits: u64) -> Self {
        Self { bits, trace: 0 }
    }

    #[inline]
    pub(super) const fn known(self) -> Option<u64> {
        if self.trace == 0 { Some(self.bits) } else { None }
    }

    /// `op`, of which `direct` is the form for known operands.
    #[inline(always)]
    pub(super) fn binary(self, op: Op, other: Self, direct: impl FnOnce(u64, u64) -> u64) -> Self {
        match self.trace | other.trace {
            0 => Self::new(direct(self.bits, other.bits)),
            _ => Self::apply(op, &[self, other]),
        }
    }

    pub(super) fn apply(op: Op, operands: &[Self]) -> Self {
        if operands.iter().any(|operand| operand.trace != 0) {
            return trace::record(|trace| trace.pure(StepKind::Op(op), operands));
        }
        let word = |i: usize| operands.get(i).map_or(0, |operand| operand.bits);
        Self::new(match quick(op) {
            Some(quick) => quick(word(0), word(1), word(2), word(3)),
            None => op.evaluate(Width::W64, [word(0), word(1), word(2), word(3)]),
        })
    }

    #[inline]
    pub(super) fn convert(self, from: Number, to: Number) -> Self {
        match self.known() {
            Some(bits) => Self::new(from.convert(to, bits)),
            None => trace::record(|trace| trace.pure(StepKind::Convert(from, to), &[self])),
        }
    }
}

/// An operation on single 64-bit words, with its operands in registers. Spare ones are ignored.
type Quick = fn(u64, u64, u64, u64) -> u64;

/// A faster way than [`Op::evaluate`] to apply a [cheap](Class::Cheap) operation.
fn quick(op: Op) -> Option<Quick> {
    fn apply<F: Function>(a: u64, b: u64, c: u64, d: u64) -> u64 {
        F::apply::<Scalar64>([Int(a as i64), Int(b as i64), Int(c as i64), Int(d as i64)]).0 as u64
    }
    struct Find;
    impl Visitor for Find {
        type Output = Option<Quick>;
        #[inline(always)]
        fn visit<F: Function>(self) -> Self::Output {
            // A constant condition, so that the costly ones are not compiled again.
            if const { matches!(F::ROW.class, Class::Cheap) } { Some(apply::<F>) } else { None }
        }
    }
    op.visit(Find)
}

/// Defines a binary operator and its assigning form, for anything that converts to the type.
macro_rules! operator {
    ($type:ident, $trait:ident $method:ident, $assign:ident $assign_method:ident, |$a:ident, $b:ident| $body:expr) => {
        impl<T: Into<$type>> std::ops::$trait<T> for $type {
            type Output = Self;
            #[inline]
            fn $method(self, other: T) -> Self {
                let ($a, $b): (Word, Word) = (self.0, other.into().0);
                Self($body)
            }
        }

        impl<T: Into<$type>> std::ops::$assign<T> for $type {
            #[inline]
            fn $assign_method(&mut self, other: T) {
                *self = std::ops::$trait::$method(*self, other);
            }
        }
    };
}
pub(super) use operator;

/// Lets a plain number stand on the left of some operators.
macro_rules! on_the_left {
    ($plain:ident, $type:ident: $($trait:ident $method:ident),+) => {$(
        impl std::ops::$trait<$type> for $plain {
            type Output = $type;
            #[inline]
            fn $method(self, other: $type) -> $type {
                std::ops::$trait::$method($type::from(self), other)
            }
        }
    )+};
}
pub(super) use on_the_left;

/// Defines methods that are each one operation of the table.
macro_rules! methods {
    ($($op:ident $name:ident($($arg:ident: $type:ident),*) -> $result:ident;)+) => {$(
        #[doc = concat!("[`Op::", stringify!($op), "`], with this as the first operand.")]
        #[inline]
        pub fn $name(self $(, $arg: impl Into<$type>)*) -> $result {
            $result(Word::apply(Op::$op, &[self.0 $(, $arg.into().0)*]))
        }
    )+};
}
pub(super) use methods;
