//! What kind of number a float is, and how two compare.

use crate::{Float, Lanes, Mask};

/// Whether `x` is infinite.
///
/// Exact.
#[inline(always)]
pub fn is_inf<L: Lanes>(x: Float<L>) -> Mask<L> {
    x.abs().eq(f64::INFINITY)
}

/// Whether `x` is finite and neither zero nor subnormal.
///
/// Exact.
#[inline(always)]
pub fn is_normal<L: Lanes>(x: Float<L>) -> Mask<L> {
    x.abs().ge(Float::<L>::MIN_NORMAL) & x.is_finite()
}

/// Whether `x < y` or `x > y`, which fails for NaN.
///
/// Exact.
#[inline(always)]
pub fn less_greater<L: Lanes>(x: Float<L>, y: Float<L>) -> Mask<L> {
    x.lt(y) | x.gt(y)
}

/// Whether `x` or `y` is NaN.
///
/// Exact.
#[inline(always)]
pub fn unordered<L: Lanes>(x: Float<L>, y: Float<L>) -> Mask<L> {
    !(x.le(y) | x.gt(y))
}

/// 1 above zero, -1 below it, +0 for either zero and NaN for NaN, as in NumPy.
///
/// Exact.
#[inline(always)]
pub fn sign<L: Lanes>(x: Float<L>) -> Float<L> {
    x.gt(0.0).select(1.0, x.lt(0.0).select(-1.0, x.abs()))
}
