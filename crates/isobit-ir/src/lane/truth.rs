//! The truth type.

use isobit_math::op::Op;

use super::state::{paired, replaced};
use super::word::operator;
use super::{Int, Num, State, Word};

/// True or false in each lane. A `bool` can stand for any operand.
#[derive(Clone, Copy, Debug)]
pub struct Truth(pub(super) Word);

impl From<bool> for Truth {
    #[inline]
    fn from(value: bool) -> Self {
        Self(Word::new(value.into()))
    }
}

/// `And` or `Or`. A known operand either `decides` the result, or leaves it to the other.
#[inline]
fn logic(a: Word, op: Op, b: Word, decides: u64) -> Word {
    match (a.known(), b.known()) {
        (Some(bits), _) if bits == decides => a,
        (Some(_), _) => b,
        (_, Some(bits)) if bits == decides => b,
        (_, Some(_)) => a,
        _ => Word::apply(op, &[a, b]),
    }
}

operator!(Truth, BitAnd bitand, BitAndAssign bitand_assign, |a, b| logic(a, Op::And, b, 0));
operator!(Truth, BitOr bitor, BitOrAssign bitor_assign, |a, b| logic(a, Op::Or, b, 1));
operator!(Truth, BitXor bitxor, BitXorAssign bitxor_assign, |a, b| a.binary(Op::Xor, b, |a, b| a ^ b));

impl std::ops::Not for Truth {
    type Output = Self;
    #[inline]
    fn not(self) -> Self {
        self ^ true
    }
}

impl Truth {
    /// True.
    pub const TRUE: Self = Self(Word::new(1));
    /// False.
    pub const FALSE: Self = Self(Word::new(0));

    /// The value, if it is known.
    #[inline]
    pub fn known(self) -> Option<bool> {
        self.0.known().map(|bits| bits != 0)
    }

    /// 1 or 0.
    #[inline]
    pub fn to_int(self) -> Int {
        Int(self.0)
    }

    /// 1 or 0.
    #[inline]
    pub fn to_num(self) -> Num {
        self.select(1.0, 0.0)
    }

    /// The number `yes` where this holds, else `no`.
    #[inline]
    pub fn select(self, yes: impl Into<Num>, no: impl Into<Num>) -> Num {
        Num(self.word(yes.into().0, no.into().0))
    }

    /// The integer `yes` where this holds, else `no`.
    #[inline]
    pub fn select_int(self, yes: impl Into<Int>, no: impl Into<Int>) -> Int {
        Int(self.word(yes.into().0, no.into().0))
    }

    /// `yes` where this holds, else `no`, for any [`State`].
    #[inline]
    pub fn pick<S: State>(self, yes: S, no: S) -> S {
        match self.known() {
            Some(true) => yes,
            Some(false) => no,
            None => {
                let words = paired(&yes, &no).into_iter().map(|(yes, no)| self.word(yes, no));
                replaced(yes, words.collect())
            }
        }
    }

    #[inline]
    pub(super) fn word(self, yes: Word, no: Word) -> Word {
        match self.known() {
            Some(true) => yes,
            Some(false) => no,
            None if yes == no => yes,
            None => Word::apply(Op::Select, &[self.0, yes, no]),
        }
    }
}
