//! `10^x`.

use super::coefficients::{EXP10, EXP10_RELAXED, LN10, LOG2_10, LOG10_2};
use super::kernel::{Eighths, Exponential};
use crate::{Constant, Float, Lanes};

/// Up to this magnitude the result is a normal number.
const NORMAL: Constant = Constant(37.5, 307.5);
/// Beyond this magnitude the result is 0 or infinite.
const SATURATED: Constant = Constant(46.0, 324.0);

/// `10^x`.
///
/// Method: split `x = k log10(2) + r` with `k` a multiple of 1/8; then
/// `10^x = 2^k (1 + r ln 10 + r^2 P(r))`, with `2^k` and its rounding error from two tables.
///
/// Bound in f32: 0.78 ULP, worst at -3.8063404e1.
/// Bound in f64: 0.79 ULP, worst at -3.0778583246675834e2.
#[inline(always)]
pub fn exp10<L: Lanes>(x: Float<L>) -> Float<L> {
    let (k, r) = reduce_decimal(x);
    Exponential::new(k, r, LN10, &EXP10).value(x, NORMAL, SATURATED)
}

/// `10^x` in relaxed mode.
///
/// Method: as [`exp10`], without the second table, and in f32 with a shorter polynomial.
///
/// Bound in f32: 1.17 ULP, worst at 7.2755235e-1.
/// Bound in f64: 1.05 ULP, worst at 4.6836562112439175e0.
#[inline(always)]
pub fn exp10_relaxed<L: Lanes>(x: Float<L>) -> Float<L> {
    let (k, r) = reduce_decimal(x);
    Exponential::relaxed(k, r, &EXP10_RELAXED).value(x, NORMAL, SATURATED)
}

/// `k` and `r`.
#[inline(always)]
fn reduce_decimal<L: Lanes>(x: Float<L>) -> (Eighths<L>, Float<L>) {
    let k = Eighths::nearest(x, LOG2_10);
    (k, k.minus().fma(LOG10_2[1], k.minus().fma(LOG10_2[0], x)))
}
