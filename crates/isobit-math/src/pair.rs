//! Twice the working precision, as an unevaluated sum of two floats.

use crate::{Constant, Float, Lanes, Mask};

/// The number `hi + lo`, with `lo` much smaller than `hi`.
///
/// The operators keep about twice the lane's precision, barring overflow and underflow. They do not
/// renormalise, so after cancellation call [`Pair::normalized`] before a product or quotient.
#[derive(Clone, Copy)]
pub struct Pair<L: Lanes> {
    /// The leading part.
    pub hi: Float<L>,
    /// The rest.
    pub lo: Float<L>,
}

impl<L: Lanes> From<[Constant; 2]> for Pair<L> {
    #[inline(always)]
    fn from([hi, lo]: [Constant; 2]) -> Self {
        Self::new(hi, lo)
    }
}

impl<L: Lanes> Pair<L> {
    /// The pair with these parts.
    #[inline(always)]
    pub fn new(hi: impl Into<Float<L>>, lo: impl Into<Float<L>>) -> Self {
        Self { hi: hi.into(), lo: lo.into() }
    }

    /// `a + b` exactly, in six operations (Knuth).
    #[inline(always)]
    pub fn sum(a: impl Into<Float<L>>, b: impl Into<Float<L>>) -> Self {
        let (a, b) = (a.into(), b.into());
        let hi = a + b;
        let b_kept = hi - a;
        Self { hi, lo: (a - (hi - b_kept)) + (b - b_kept) }
    }

    /// `a + b` exactly, in three operations, if `a` is 0 or its exponent is at least `b`'s (Dekker).
    #[inline(always)]
    pub fn ordered_sum(a: impl Into<Float<L>>, b: impl Into<Float<L>>) -> Self {
        let (a, b) = (a.into(), b.into());
        let hi = a + b;
        Self { hi, lo: b - (hi - a) }
    }

    /// `a * b` exactly.
    #[inline(always)]
    pub fn product(a: impl Into<Float<L>>, b: impl Into<Float<L>>) -> Self {
        let (a, b) = (a.into(), b.into());
        let hi = a * b;
        Self { hi, lo: a.fma(b, -hi) }
    }

    /// The same number, with `hi` its nearest float.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        Self::ordered_sum(self.hi, self.lo)
    }

    /// The nearest float.
    #[inline(always)]
    pub fn value(self) -> Float<L> {
        self.hi + self.lo
    }

    /// `a` where `mask` holds, else `b`.
    #[inline(always)]
    pub fn select(mask: Mask<L>, a: Self, b: Self) -> Self {
        Self { hi: mask.select(a.hi, b.hi), lo: mask.select(a.lo, b.lo) }
    }

    /// The square root of a positive pair.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let hi = self.hi.sqrt();
        Self { hi, lo: ((-hi).fma(hi, self.hi) + self.lo) / (hi + hi) }
    }
}

impl<L: Lanes> std::ops::Neg for Pair<L> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { hi: -self.hi, lo: -self.lo }
    }
}

impl<L: Lanes> std::ops::Add for Pair<L> {
    type Output = Self;
    #[inline(always)]
    fn add(self, b: Self) -> Self {
        let top = Self::sum(self.hi, b.hi);
        Self { hi: top.hi, lo: top.lo + (self.lo + b.lo) }
    }
}

impl<L: Lanes> std::ops::Add<Float<L>> for Pair<L> {
    type Output = Self;
    #[inline(always)]
    fn add(self, b: Float<L>) -> Self {
        let top = Self::sum(self.hi, b);
        Self { hi: top.hi, lo: top.lo + self.lo }
    }
}

impl<L: Lanes> std::ops::Mul for Pair<L> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, b: Self) -> Self {
        let top = Self::product(self.hi, b.hi);
        Self { hi: top.hi, lo: self.hi.fma(b.lo, self.lo.fma(b.hi, top.lo)) }
    }
}

impl<L: Lanes> std::ops::Mul<Float<L>> for Pair<L> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, b: Float<L>) -> Self {
        let top = Self::product(self.hi, b);
        Self { hi: top.hi, lo: self.lo.fma(b, top.lo) }
    }
}

impl<L: Lanes> std::ops::Div for Pair<L> {
    type Output = Self;
    /// One division: the quotient from a reciprocal, then its residual.
    #[inline(always)]
    fn div(self, b: Self) -> Self {
        let inverse = 1.0 / b.hi;
        let hi = self.hi * inverse;
        let residual = (-hi).fma(b.lo, (-hi).fma(b.hi, self.hi) + self.lo);
        Self { hi, lo: residual * inverse }
    }
}
