//! `2^x`.

use super::coefficients::{EXP2, EXP2_RELAXED, LN2};
use super::kernel::{Eighths, Exponential};
use crate::{Constant, Float, Lanes};

/// Up to this magnitude the result is a normal number.
const NORMAL: Constant = Constant(126.0, 1022.0);
/// Beyond this magnitude the result is 0 or infinite.
const SATURATED: Constant = Constant(151.0, 1076.0);

/// `2^x`.
///
/// Method: split `x = k + r` with `k` a multiple of 1/8; then `2^x = 2^k (1 + r ln 2 + r^2 P(r))`,
/// with `2^k` and its rounding error from two tables.
///
/// Bound in f32: 0.78 ULP, worst at -1.26308266e2.
/// Bound in f64: 0.78 ULP, worst at -1.0223066714452865e3.
#[inline(always)]
pub fn exp2<L: Lanes>(x: Float<L>) -> Float<L> {
    let k = Eighths::nearest(x, 1.0);
    Exponential::new(k, x + k.minus(), LN2[0], &EXP2).value(x, NORMAL, SATURATED)
}

/// `2^x` in relaxed mode.
///
/// Method: as [`exp2`], without the second table, and in f32 with a shorter polynomial.
///
/// Bound in f32: 1.15 ULP, worst at -5.8365166e-1.
/// Bound in f64: 1.02 ULP, worst at 5.577797716401147e-1.
#[inline(always)]
pub fn exp2_relaxed<L: Lanes>(x: Float<L>) -> Float<L> {
    let k = Eighths::nearest(x, 1.0);
    Exponential::relaxed(k, x + k.minus(), &EXP2_RELAXED).value(x, NORMAL, SATURATED)
}
