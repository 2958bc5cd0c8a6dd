//! A float in each lane.

use super::{Int, Lanes, Mask, Rounding, operators};
use crate::{Constant, Polynomial};

/// An f32 or f64 in each lane. An `f64` or a [`Constant`] can stand for any operand.
#[derive(Clone, Copy)]
pub struct Float<L: Lanes>(pub L::F);

operators!(Float: Add add add, Sub sub sub, Mul mul mul, Div div div);

macro_rules! number_on_the_left {
    ($($trait:ident $method:ident),+) => {$(
        impl<L: Lanes> std::ops::$trait<Float<L>> for f64 {
            type Output = Float<L>;
            #[inline(always)]
            fn $method(self, b: Float<L>) -> Float<L> {
                Float(L::$method(L::float(self), b.0))
            }
        }
    )+};
}
number_on_the_left!(Add add, Sub sub, Mul mul, Div div);

impl<L: Lanes> From<f64> for Float<L> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self(L::float(value))
    }
}

impl<L: Lanes> From<Constant> for Float<L> {
    #[inline(always)]
    fn from(value: Constant) -> Self {
        value.of::<L>().into()
    }
}

impl<L: Lanes> std::ops::Neg for Float<L> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(L::neg(self.0))
    }
}

impl<L: Lanes> Float<L> {
    /// The number of stored fraction bits.
    pub const MANTISSA: i64 = if L::DOUBLE { 52 } else { 23 };
    /// The exponent's bias, which is also the largest exponent.
    pub const BIAS: i64 = if L::DOUBLE { 1023 } else { 127 };
    /// The encoding of infinity, which is also the mask of the exponent field.
    pub const INFINITY_BITS: i64 = (2 * Self::BIAS + 1) << Self::MANTISSA;
    /// The encoding of the canonical NaN: positive, quiet, no payload.
    pub const NAN_BITS: i64 = Self::INFINITY_BITS | 1 << (Self::MANTISSA - 1);
    /// The smallest positive normal number.
    pub const MIN_NORMAL: f64 = Constant(f32::MIN_POSITIVE as f64, f64::MIN_POSITIVE).of::<L>();
    /// The largest finite number.
    pub const MAX: f64 = Constant(f32::MAX as f64, f64::MAX).of::<L>();
    /// `1.5 * 2^MANTISSA`. Adding it to `x`, for `|x| < 2^(MANTISSA - 1)`, rounds `x` to an integer
    /// and leaves that integer in the low bits of the sum's encoding.
    pub const SHIFTER: f64 = (3_i64 << (Self::MANTISSA - 1)) as f64;

    /// `self * b + c`, rounded once.
    #[inline(always)]
    pub fn fma(self, b: impl Into<Self>, c: impl Into<Self>) -> Self {
        Self(L::fma(self.0, b.into().0, c.into().0))
    }

    /// The square root.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(L::sqrt(self.0))
    }

    /// The magnitude.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(L::abs(self.0))
    }

    /// The largest integer not above.
    #[inline(always)]
    pub fn floor(self) -> Self {
        Self(L::round(self.0, Rounding::Down))
    }

    /// The smallest integer not below.
    #[inline(always)]
    pub fn ceil(self) -> Self {
        Self(L::round(self.0, Rounding::Up))
    }

    /// The integer part.
    #[inline(always)]
    pub fn trunc(self) -> Self {
        Self(L::round(self.0, Rounding::Zero))
    }

    /// The nearest integer, and the even one on a tie.
    #[inline(always)]
    pub fn rint(self) -> Self {
        Self(L::round(self.0, Rounding::Nearest))
    }

    /// `self < b`.
    #[inline(always)]
    pub fn lt(self, b: impl Into<Self>) -> Mask<L> {
        Mask(L::lt(self.0, b.into().0))
    }

    /// `self <= b`.
    #[inline(always)]
    pub fn le(self, b: impl Into<Self>) -> Mask<L> {
        Mask(L::le(self.0, b.into().0))
    }

    /// `self > b`.
    #[inline(always)]
    pub fn gt(self, b: impl Into<Self>) -> Mask<L> {
        b.into().lt(self)
    }

    /// `self >= b`.
    #[inline(always)]
    pub fn ge(self, b: impl Into<Self>) -> Mask<L> {
        b.into().le(self)
    }

    /// `self == b`.
    #[inline(always)]
    pub fn eq(self, b: impl Into<Self>) -> Mask<L> {
        Mask(L::eq(self.0, b.into().0))
    }

    /// `self != b`, which holds for NaN.
    #[inline(always)]
    pub fn ne(self, b: impl Into<Self>) -> Mask<L> {
        !self.eq(b)
    }

    /// Whether this is NaN.
    #[inline(always)]
    pub fn is_nan(self) -> Mask<L> {
        self.ne(self)
    }

    /// Whether this is neither NaN nor infinite.
    #[inline(always)]
    pub fn is_finite(self) -> Mask<L> {
        self.abs().lt(f64::INFINITY)
    }

    /// Whether the sign bit is set, as it is for -0.
    #[inline(always)]
    pub fn is_sign_negative(self) -> Mask<L> {
        self.bits().lt(0)
    }

    /// `limit` where this exceeds it, else this. NaN stays NaN.
    #[inline(always)]
    pub fn at_most(self, limit: impl Into<Self>) -> Self {
        Self(L::lesser(limit.into().0, self.0))
    }

    /// `limit` where this is below it, else this. NaN stays NaN.
    #[inline(always)]
    pub fn at_least(self, limit: impl Into<Self>) -> Self {
        Self(L::greater(limit.into().0, self.0))
    }

    /// The encoding.
    #[inline(always)]
    pub fn bits(self) -> Int<L> {
        Int(L::to_bits(self.0))
    }

    /// The value of a whole number in the range of i32; unspecified for others.
    #[inline(always)]
    pub fn to_int(self) -> Int<L> {
        Int(L::to_int(self.0))
    }

    /// The sign bit alone.
    #[inline(always)]
    pub fn sign_bit(self) -> Int<L> {
        self.bits() & Int::<L>::MIN
    }

    /// This with its sign flipped where `sign_bit` is set.
    #[inline(always)]
    pub fn flip_sign(self, sign_bit: Int<L>) -> Self {
        (self.bits() ^ sign_bit).as_float()
    }

    /// This magnitude with the sign of `sign`.
    #[inline(always)]
    pub fn copysign(self, sign: Self) -> Self {
        ((self.bits() & Int::<L>::MAX) | sign.sign_bit()).as_float()
    }

    /// The encoding, with any NaN made the canonical one.
    #[inline(always)]
    pub fn canonical(self) -> Int<L> {
        self.eq(self).select_int(self.bits(), Self::NAN_BITS)
    }

    /// `self * 2^k`, rounded once, for `1/4 <= |self| <= 4` and `|k| <= 2 * BIAS - 8`.
    #[inline(always)]
    pub fn scale(self, k: Int<L>) -> Self {
        let half = k >> 1;
        self * half.exp2() * (k - half).exp2()
    }

    /// `c[0] + c[1] x + c[2] x^2 + ...` at `x = self`, by Horner's rule.
    #[inline(always)]
    pub fn horner(self, polynomial: &'static Polynomial) -> Self {
        let c = polynomial.of::<L>();
        let mut i = c.len() - 1;
        let mut sum = Self::from(c[i]);
        while i > 0 {
            i -= 1;
            sum = sum.fma(self, c[i]);
        }
        sum
    }

    /// The same polynomial as two chains in `square = self * self`, its even terms and its odd
    /// ones: half the latency of [`Float::horner`], and about one more rounding.
    #[inline(always)]
    pub fn horner2(self, square: Self, polynomial: &'static Polynomial) -> Self {
        let c = polynomial.of::<L>();
        let mut i = c.len() - 2;
        let (mut even, mut odd) = (Self::from(c[i]), Self::from(c[i + 1]));
        while i > 1 {
            i -= 2;
            (even, odd) = (even.fma(square, c[i]), odd.fma(square, c[i + 1]));
        }
        if i == 1 {
            // An odd number of terms: the two chains have changed places.
            return even.fma(self, odd.fma(square, c[0]));
        }
        odd.fma(self, even)
    }

    /// The function behind [`repeat!`](crate::repeat).
    #[inline(always)]
    pub fn repeat<const N: usize>(
        limit: u32,
        state: [Self; N],
        active: impl Fn([Self; N]) -> Mask<L>,
        step: impl Fn([Self; N]) -> [Self; N],
    ) -> [Self; N] {
        L::repeat(limit, state, active, step)
    }
}
