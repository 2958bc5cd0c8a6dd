//! The integer type.

use isobit_math::Number;
use isobit_math::op::Op;

use super::word::{methods, on_the_left, operator};
use super::{Num, Truth, Word};

/// An i64 in each lane. A Rust integer can stand for any operand.
///
/// Arithmetic wraps. `/` and `%` round the quotient down, as Python's do, and give 0 for a zero
/// divisor. `>>` shifts in the sign, and a shift by 64 or more shifts everything out.
#[derive(Clone, Copy, Debug)]
pub struct Int(pub(super) Word);

macro_rules! from {
    ($($type:ty),+) => {$(
        impl From<$type> for Int {
            #[inline]
            fn from(value: $type) -> Self {
                Self::new(value as i64)
            }
        }
    )+};
}
from!(u8, i32, u32, i64, u64, usize);

operator!(Int, Add add, AddAssign add_assign, |a, b| a.binary(Op::IntAdd, b, u64::wrapping_add));
operator!(Int, Sub sub, SubAssign sub_assign, |a, b| a.binary(Op::IntSubtract, b, u64::wrapping_sub));
operator!(Int, Mul mul, MulAssign mul_assign, |a, b| a.binary(Op::IntMultiply, b, u64::wrapping_mul));
operator!(Int, Div div, DivAssign div_assign, |a, b| Word::apply(Op::IntFloorDivide, &[a, b]));
operator!(Int, Rem rem, RemAssign rem_assign, |a, b| Word::apply(Op::IntFloorModulo, &[a, b]));
operator!(Int, BitAnd bitand, BitAndAssign bitand_assign, |a, b| a.binary(Op::And, b, |a, b| a & b));
operator!(Int, BitOr bitor, BitOrAssign bitor_assign, |a, b| a.binary(Op::Or, b, |a, b| a | b));
operator!(Int, BitXor bitxor, BitXorAssign bitxor_assign, |a, b| a.binary(Op::Xor, b, |a, b| a ^ b));
operator!(Int, Shl shl, ShlAssign shl_assign, |a, b| Word::apply(Op::ShiftLeft, &[a, b]));
operator!(Int, Shr shr, ShrAssign shr_assign, |a, b| Word::apply(Op::ShiftRight, &[a, b]));
on_the_left!(i64, Int: Add add, Sub sub, Mul mul, Div div, Rem rem, Shl shl);

impl std::ops::Neg for Int {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl std::ops::Not for Int {
    type Output = Self;
    #[inline]
    fn not(self) -> Self {
        self ^ -1
    }
}

impl Int {
    /// 0.
    pub const ZERO: Self = Self::new(0);

    /// A known integer.
    #[inline]
    pub const fn new(value: i64) -> Self {
        Self(Word::new(value as u64))
    }

    /// The value, if it is known.
    #[inline]
    pub fn known(self) -> Option<i64> {
        self.0.known().map(|bits| bits as i64)
    }

    /// The nearest f64.
    #[inline]
    pub fn to_num(self) -> Num {
        Num(self.0.convert(Number::I64, Number::F64))
    }

    /// `self == other`.
    #[inline]
    pub fn eq(self, other: impl Into<Self>) -> Truth {
        Truth(self.0.binary(Op::IntEqual, other.into().0, |a, b| (a == b).into()))
    }

    /// `self != other`.
    #[inline]
    pub fn ne(self, other: impl Into<Self>) -> Truth {
        !self.eq(other)
    }

    /// `self < other`.
    #[inline]
    pub fn lt(self, other: impl Into<Self>) -> Truth {
        Truth(self.0.binary(Op::IntLess, other.into().0, |a, b| ((a as i64) < b as i64).into()))
    }

    /// `self <= other`.
    #[inline]
    pub fn le(self, other: impl Into<Self>) -> Truth {
        !self.gt(other)
    }

    /// `self > other`.
    #[inline]
    pub fn gt(self, other: impl Into<Self>) -> Truth {
        other.into().lt(self)
    }

    /// `self >= other`.
    #[inline]
    pub fn ge(self, other: impl Into<Self>) -> Truth {
        !self.lt(other)
    }

    /// The smaller.
    #[inline]
    pub fn min(self, other: impl Into<Self>) -> Self {
        Self(self.0.binary(Op::IntMin, other.into().0, |a, b| (a as i64).min(b as i64) as u64))
    }

    /// The larger.
    #[inline]
    pub fn max(self, other: impl Into<Self>) -> Self {
        Self(self.0.binary(Op::IntMax, other.into().0, |a, b| (a as i64).max(b as i64) as u64))
    }

    /// The nearest value from `low` to `high`.
    #[inline]
    pub fn clamp(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.max(low).min(high)
    }

    methods! {
        IntAbs abs() -> Int;
        IntSign sign() -> Int;
        IntPow pow(exponent: Int) -> Int;
        IntTruncatedModulo truncated_modulo(divisor: Int) -> Int;
        ShiftRightUnsigned shr_unsigned(count: Int) -> Int;
        LessUnsigned lt_unsigned(other: Int) -> Truth;
    }
}
