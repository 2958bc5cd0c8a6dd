//! Gaussian tails: the complementary error function and the normal distribution function.

use super::coefficients::{ERFC, ERFC_LIMIT, ERFC_SPREAD, NDTR, NDTR_LIMIT, NDTR_SPREAD};
use super::pieces::geometric;
use crate::exponential::exp_pair;
use crate::{Float, Lanes, Pair};

/// `1 - erf(x)`, without the cancellation.
///
/// Method: `erfc(a) = 2 e^(Q(a) - a^2)` for `a = |x|`, with the exponent in two parts and `Q` a
/// polynomial on each of eight intervals. Then `erfc(-a) = 2 - erfc(a)`.
///
/// Bound in f32: 0.83 ULP, worst at -7.363395e-3.
/// Bound in f64: 0.84 ULP, worst at -4.245601410944489e-5.
#[inline(always)]
pub fn erfc<L: Lanes>(x: Float<L>) -> Float<L> {
    let a = x.abs().at_most(ERFC_LIMIT);
    let q = geometric(Pair::new(a, 0.0), ERFC_SPREAD, &ERFC);
    let (fraction, k) = exp_pair(q + Pair::product(-a, a));
    let tail = fraction.value().scale(k + 1);
    x.lt(0.0).select(2.0 - tail, tail)
}

/// The probability that a standard normal variable is below `x`.
///
/// Method: `ndtr(-a) = e^(Q(a) - a^2 / 2)` as in [`erfc`], but with pieces of its own, since
/// rounding `a / sqrt 2` would cost up to `a^2` ULP. Then `ndtr(a) = 1 - ndtr(-a)`.
///
/// Bound in f32: 0.83 ULP, worst at 1.9390196e-2.
/// Bound in f64: 0.83 ULP, worst at 9.817616015310237e-3.
#[inline(always)]
pub fn ndtr<L: Lanes>(x: Float<L>) -> Float<L> {
    let a = x.abs().at_most(NDTR_LIMIT);
    let q = geometric(Pair::new(a, 0.0), NDTR_SPREAD, &NDTR);
    let (fraction, k) = exp_pair(q + Pair::product(a * -0.5, a));
    let tail = fraction.value().scale(k);
    x.gt(0.0).select(1.0 - tail, tail)
}
