//! The steps that all exponentials share: `x = k ln 2 + r`, with `k` a multiple of 1/8.

use super::coefficients::{EXP, EXPM1, LN2, LOG2_E, POWER_ERRORS, POWERS};
use crate::{Constant, Float, Int, Lanes, Pair, Polynomial, rare};

/// Up to this `|x|`, `e^x` and the `2^k` next to it are normal numbers.
pub(crate) const NORMAL: Constant = Constant(87.0, 708.0);
/// Beyond this `|x|`, `e^x` and its half are 0 or infinite.
pub(crate) const SATURATED: Constant = Constant(105.0, 746.0);

/// A multiple `k` of 1/8, held as a float with `8 k` in the low bits of its encoding.
#[derive(Clone, Copy)]
pub(crate) struct Eighths<L: Lanes>(pub Float<L>);

impl<L: Lanes> Eighths<L> {
    const SHIFTER: f64 = Float::<L>::SHIFTER / 8.0;

    /// The multiple nearest to `x * factor`.
    #[inline(always)]
    pub fn nearest(x: Float<L>, factor: impl Into<Float<L>>) -> Self {
        Self(x.fma(factor, Self::SHIFTER))
    }

    /// `-k` as a number.
    #[inline(always)]
    pub fn minus(self) -> Float<L> {
        Self::SHIFTER - self.0
    }

    /// `-k`.
    #[inline(always)]
    pub fn negated(self) -> Self {
        Self(Self::SHIFTER + self.minus())
    }

    /// The float nearest to `2^k`, if it is normal. The shift carries `8 k mod 8` into the
    /// fraction, and the table's entries make up for that.
    #[inline(always)]
    pub fn power(self) -> Float<L> {
        let bits = self.0.bits();
        (bits.lookup(&POWERS).bits() + (bits << (Float::<L>::MANTISSA - 3))).as_float()
    }

    /// The `d` in `2^k = power * (1 + d)`.
    #[inline(always)]
    pub fn error(self) -> Float<L> {
        self.0.bits().lookup(&POWER_ERRORS)
    }

    /// The float nearest to `2^(k - floor k)`, and `floor k`.
    #[inline(always)]
    pub fn fraction_and_floor(self) -> (Float<L>, Int<L>) {
        let count = self.0.bits() - Float::<L>::from(Self::SHIFTER).bits();
        (Self((self.0.bits() & 7).as_float()).power(), count >> 3)
    }
}

/// `k` and `r`, where `x = k ln 2 + r`. The first part of `r` is exact.
#[inline(always)]
pub(crate) fn split<L: Lanes>(x: Float<L>) -> (Eighths<L>, Pair<L>) {
    let k = Eighths::nearest(x, LOG2_E);
    (k, Pair::new(k.minus().fma(LN2[0], x), k.minus() * LN2[1]))
}

/// [`split`] for a pair.
#[inline(always)]
fn split_pair<L: Lanes>(x: Pair<L>) -> (Eighths<L>, Pair<L>) {
    let (k, r) = split(x.hi);
    (k, Pair::new(r.hi, k.minus().fma(LN2[1], x.lo)))
}

/// The number `k.power() * (1 + excess)`.
#[derive(Clone, Copy)]
pub(crate) struct Exponential<L: Lanes> {
    pub k: Eighths<L>,
    pub excess: Float<L>,
}

impl<L: Lanes> Exponential<L> {
    /// `2^k (1 + slope r + r^2 curve(r))`.
    #[inline(always)]
    pub fn new(k: Eighths<L>, r: Float<L>, slope: Constant, curve: &'static Polynomial) -> Self {
        let excess = if L::DOUBLE {
            let square = r * r;
            r.fma(slope, square.fma(r.horner2(square, curve), k.error()))
        } else {
            r.fma(r.fma(r.horner(curve), slope), k.error())
        };
        Self { k, excess }
    }

    /// `2^k (1 + r quotient(r))`, ignoring the rounding of `2^k`.
    #[inline(always)]
    pub fn relaxed(k: Eighths<L>, r: Float<L>, quotient: &'static Polynomial) -> Self {
        Self { k, excess: r * r.horner(quotient) }
    }

    /// `e^x`, for `|x.lo|` up to a few units in the last place of `x.hi`.
    #[inline(always)]
    pub fn of_pair(x: Pair<L>) -> Self {
        let (k, r) = split_pair(x);
        Self::new(k, r.value(), Constant(1.0, 1.0), &EXP)
    }

    /// The value, if `2^k` is normal.
    #[inline(always)]
    pub fn normal(self) -> Float<L> {
        self.k.power().fma(self.excess, self.k.power())
    }

    /// The value for the argument `x`. `2^k` is normal for `|x|` up to `normal`.
    #[inline(always)]
    pub fn value(self, x: Float<L>, normal: Constant, limit: Constant) -> Float<L> {
        rare!(!x.abs().le(normal), self.normal(), self.extreme(0, x, limit))
    }

    /// The value times `2^shift`, whatever its size. `x` is the argument: beyond `limit` the result
    /// is infinite, below `-limit` it is 0, and for NaN it is NaN.
    #[inline(always)]
    pub fn extreme(self, shift: i64, x: Float<L>, limit: Constant) -> Float<L> {
        let (fraction, floor) = self.k.fraction_and_floor();
        let scaled = fraction.fma(self.excess, fraction).scale(floor + shift);
        x.abs().le(limit).select(scaled, x.lt(0.0).select(0.0, x * f64::INFINITY))
    }
}

/// `e^r - 1` over one step, with `r.hi` as its first part.
#[inline(always)]
pub(super) fn expm1_of_remainder<L: Lanes>(r: Pair<L>) -> Pair<L> {
    let square = r.value() * r.value();
    Pair::new(r.hi, square.fma(r.value().horner2(square, &EXPM1), r.lo))
}

/// A normalised pair in `[0.95, 1.92]` and `n`, where `e^x = pair * 2^n`.
///
/// The relative error is below `2^-31` in f32 and `2^-60` in f64, for `|x.hi|` up to 170 and 1400
/// and `|x.lo|` up to `2^-13`. Beyond that `|x.hi|`, both results are unspecified.
#[inline(always)]
pub fn exp_pair<L: Lanes>(x: Pair<L>) -> (Pair<L>, Int<L>) {
    let (k, r) = split_pair(x);
    let (fraction, floor) = k.fraction_and_floor();
    let excess = expm1_of_remainder(r);
    let hi = fraction.fma(excess.hi, fraction);
    let lo = fraction.fma(excess.lo, fraction.fma(excess.hi, fraction - hi));
    (Pair::ordered_sum(hi, hi.fma(k.error(), lo)), floor)
}
