//! The functions of [`crate::exact`] whose results depend on the format.

use super::{round_bfloat, round_half, two_to};
use crate::exact::{fract, next_by};
use crate::{Float, Lanes, Mask};

/// The f16 value next to `x` in the direction of `y`, or `y` if they are equal.
///
/// Method: move by a little over half a unit in the last place, and round.
///
/// Exact.
#[inline(always)]
pub fn nextafter_half<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    // Infinity stands where the next binade would start.
    let a = x.abs().at_most(two_to(16));
    let step = (a * (two_to(-11) + two_to(-21))).at_least(two_to(-24));
    let sign = x.eq(0.0).select(y, x).sign_bit();
    let outward = x.flip_sign(sign).lt(y.flip_sign(sign));
    let next = round_half(outward.select(a + step, a - step)).flip_sign(sign);
    (y.eq(y) & x.ne(y)).select(next, y)
}

/// The bf16 value next to `x` in the direction of `y`, or `y` if they are equal. For f32 lanes.
///
/// Exact.
#[inline(always)]
pub fn nextafter_bfloat<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    next_by(x, y, 1 << 16)
}

/// [`fract`] of an f16 value, as an f16 value below 1.
///
/// Correctly rounded.
#[inline(always)]
pub fn fract_half<L: Lanes>(x: Float<L>) -> Float<L> {
    round_half(fract(x).at_most(1.0 - two_to(-11)))
}

/// [`fract`] of a bf16 value, as a bf16 value below 1.
///
/// Correctly rounded.
#[inline(always)]
pub fn fract_bfloat<L: Lanes>(x: Float<L>) -> Float<L> {
    round_bfloat(fract(x).at_most(1.0 - two_to(-8)))
}

/// Whether the f16 value `x` is finite and neither zero nor subnormal in that format.
///
/// Exact.
#[inline(always)]
pub fn is_normal_half<L: Lanes>(x: Float<L>) -> Mask<L> {
    x.abs().ge(two_to(-14)) & x.is_finite()
}
