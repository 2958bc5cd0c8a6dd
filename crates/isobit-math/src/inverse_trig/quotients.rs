//! Quotients that need no division.

use super::coefficients::SCALED_INVERSE_PI;
use crate::{Float, Int, Lanes, Pair};

/// `2^power / x` within about 5%, for a positive normal `x` and result. Zero gives a finite number.
///
/// An encoding is nearly a logarithm, so negating it nearly inverts. The tenth centres the error.
#[inline(always)]
pub(super) fn rough_reciprocal<L: Lanes>(x: Float<L>, power: i64) -> Float<L> {
    let unit = 1 << Float::<L>::MANTISSA;
    (Int::from((2 * Float::<L>::BIAS + power) * unit - unit / 10) - x.bits()).as_float()
}

/// `angle / pi`. The low part may be as much as a tenth of the angle.
#[inline(always)]
pub(super) fn half_turns<L: Lanes>(angle: Pair<L>) -> Float<L> {
    // The scale keeps the small products from underflowing.
    let [hi, lo] = SCALED_INVERSE_PI;
    let angle = angle.normalized();
    angle.hi.fma(hi, angle.lo.fma(hi, angle.hi * lo)) * (1.0 / (1_u128 << 64) as f64)
}
