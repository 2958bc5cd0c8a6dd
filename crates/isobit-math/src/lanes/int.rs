//! An integer in each lane.

use super::{Float, Lanes, Mask, operators};
use crate::Table;

/// A signed, wrapping integer as wide as the lane's float. `>>` shifts in the sign.
#[derive(Clone, Copy)]
pub struct Int<L: Lanes>(pub L::I);

operators!(Int: Add add int_add, Sub sub int_sub, Mul mul int_mul);
operators!(Int: BitAnd bitand and, BitOr bitor or, BitXor bitxor xor, Shl shl shl, Shr shr sar);

impl<L: Lanes> From<i64> for Int<L> {
    #[inline(always)]
    fn from(value: i64) -> Self {
        Self(L::int(value))
    }
}

impl<L: Lanes> std::ops::Neg for Int<L> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::from(0) - self
    }
}

impl<L: Lanes> std::ops::Not for Int<L> {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        self ^ -1
    }
}

impl<L: Lanes> Int<L> {
    /// The width in bits.
    pub const BITS: i64 = if L::DOUBLE { 64 } else { 32 };
    /// The most negative value, which is also a float's sign bit.
    pub const MIN: i64 = -1 << (Self::BITS - 1);
    /// The largest value.
    pub const MAX: i64 = !Self::MIN;

    /// `self >> count`, shifting in zeros.
    #[inline(always)]
    pub fn shr_unsigned(self, count: impl Into<Self>) -> Self {
        Self(L::shr(self.0, count.into().0))
    }

    /// `self / b` read as unsigned, and 0 where `b` is 0. Slow: the CPU divides lane by lane.
    #[inline(always)]
    pub fn div_unsigned(self, b: Self) -> Self {
        Self(L::int_div(self.0, b.0))
    }

    /// `self < b`.
    #[inline(always)]
    pub fn lt(self, b: impl Into<Self>) -> Mask<L> {
        Mask(L::int_lt(self.0, b.into().0))
    }

    /// `self > b`.
    #[inline(always)]
    pub fn gt(self, b: impl Into<Self>) -> Mask<L> {
        b.into().lt(self)
    }

    /// `self < b`, both read as unsigned.
    #[inline(always)]
    pub fn lt_unsigned(self, b: impl Into<Self>) -> Mask<L> {
        (self ^ Self::MIN).lt(b.into() ^ Self::MIN)
    }

    /// `self == b`.
    #[inline(always)]
    pub fn eq(self, b: impl Into<Self>) -> Mask<L> {
        Mask(L::int_eq(self.0, b.into().0))
    }

    /// `self != b`.
    #[inline(always)]
    pub fn ne(self, b: impl Into<Self>) -> Mask<L> {
        !self.eq(b)
    }

    /// The smaller of the two.
    #[inline(always)]
    pub fn min(self, b: impl Into<Self>) -> Self {
        let b = b.into();
        self.lt(b).select_int(self, b)
    }

    /// The larger of the two.
    #[inline(always)]
    pub fn max(self, b: impl Into<Self>) -> Self {
        let b = b.into();
        self.gt(b).select_int(self, b)
    }

    /// The float with this encoding.
    #[inline(always)]
    pub fn as_float(self) -> Float<L> {
        Float(L::from_bits(self.0))
    }

    /// The nearest float, for a value in the range of i32; unspecified for others.
    #[inline(always)]
    pub fn to_float(self) -> Float<L> {
        Float(L::to_float(self.0))
    }

    /// `2^self`, for the exponent of a normal number.
    #[inline(always)]
    pub fn exp2(self) -> Float<L> {
        ((self + Float::<L>::BIAS) << Float::<L>::MANTISSA).as_float()
    }

    /// The entry of `table` at this index, modulo the table's length.
    #[inline(always)]
    pub fn lookup(self, table: &'static Table) -> Float<L> {
        Float(L::lookup(table, self.0))
    }
}
