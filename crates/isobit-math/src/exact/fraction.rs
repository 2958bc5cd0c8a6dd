//! Whole and fractional parts.

use super::is_inf;
use crate::{Constant, Float, Lanes};

/// The float just below 1.
const BELOW_ONE: Constant = Constant(1_f32.next_down() as f64, 1_f64.next_down());

/// The nearest integer, and the one farther from zero on a tie.
///
/// Method: add the float just below 1/2 to the magnitude, and truncate. The sum rounds up to the
/// next integer on a tie, and from nothing smaller.
///
/// Exact.
#[inline(always)]
pub fn round_away<L: Lanes>(x: Float<L>) -> Float<L> {
    (x + Float::from(BELOW_ONE.of::<L>() / 2.0).flip_sign(x.sign_bit())).trunc()
}

/// `x - floor(x)`, kept below 1. Zeros and infinities give a zero of their sign.
///
/// Correctly rounded.
#[inline(always)]
pub fn fract<L: Lanes>(x: Float<L>) -> Float<L> {
    // Only zeros and infinities equal their double.
    (x + x).eq(x).select(x.sign_bit().as_float(), (x - x.floor()).at_most(BELOW_ONE))
}

/// `x - trunc(x)` with the sign of `x`. Infinities give a zero.
///
/// Exact.
#[inline(always)]
pub fn modf_fraction<L: Lanes>(x: Float<L>) -> Float<L> {
    let a = x.abs();
    is_inf(x).select(0.0, a - a.trunc()).flip_sign(x.sign_bit())
}
