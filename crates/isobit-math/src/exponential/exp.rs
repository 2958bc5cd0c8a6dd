//! `e^x`.

use super::coefficients::{EXP, EXP_RELAXED, LN2};
use super::kernel::{Eighths, Exponential, NORMAL, SATURATED, split};
use crate::{Constant, Float, Lanes};

/// `e^x`.
///
/// Method: split `x = k ln 2 + r` with `k` a multiple of 1/8; then `e^x = 2^k (1 + r + r^2 P(r))`,
/// with `2^k` and its rounding error from two tables.
///
/// Bound in f32: 0.79 ULP, worst at -8.7388756e1.
/// Bound in f64: 0.80 ULP, worst at -7.085367955084411e2.
#[inline(always)]
pub fn exp<L: Lanes>(x: Float<L>) -> Float<L> {
    let (k, r) = reduce(x);
    Exponential::new(k, r, Constant(1.0, 1.0), &EXP).value(x, NORMAL, SATURATED)
}

/// `e^x` in relaxed mode.
///
/// Method: as [`exp`], without the second table, and in f32 with a shorter polynomial.
///
/// Bound in f32: 1.17 ULP, worst at 4.446764e0.
/// Bound in f64: 1.04 ULP, worst at 3.852271680030769e0.
#[inline(always)]
pub fn exp_relaxed<L: Lanes>(x: Float<L>) -> Float<L> {
    let (k, r) = reduce(x);
    Exponential::relaxed(k, r, &EXP_RELAXED).value(x, NORMAL, SATURATED)
}

/// `k` and the rounded `r`.
#[inline(always)]
fn reduce<L: Lanes>(x: Float<L>) -> (Eighths<L>, Float<L>) {
    let (k, r) = split(x);
    (k, k.minus().fma(LN2[1], r.hi))
}
