//! NumPy's `//` and `%` on floats.

use super::fmod;
use super::remainder::SMALL_QUOTIENT;
use crate::{Float, Lanes, Mask, rare};

/// `x // y`, with the bits that NumPy gives. A zero divisor gives `x / y`.
///
/// Method: NumPy takes `(x - fmod(x, y)) / y`, subtracts 1 where the signs call for it, and rounds
/// to an integer. For a small quotient that is the true floor, which one division finds.
///
/// Exact.
#[inline(always)]
pub fn floor_divide<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    let ratio = x / y;
    let q = ratio.floor();
    let usual = opposes((-q).fma(y, x), y).select(q - 1.0, q);
    rare!(!(ratio.abs().lt(SMALL_QUOTIENT) & y.is_finite()), usual, {
        let r = fmod(x, y);
        let near = (x - r) / y - opposes(r, y).select(1.0, 0.0);
        let q = near.floor();
        (y.eq(0.0) | near.eq(0.0)).select(ratio, (near - q).gt(0.5).select(q + 1.0, q))
    })
}

/// `x % y`, with the bits that NumPy gives: [`fmod`], plus `y` where their signs differ. It has the
/// sign of `y`.
///
/// Correctly rounded.
#[inline(always)]
pub fn floor_modulo<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    let r = fmod(x, y);
    opposes(r, y).select(r + y, r.copysign(y))
}

/// Whether `r` is not zero and has the other sign than `y`.
#[inline(always)]
fn opposes<L: Lanes>(r: Float<L>, y: Float<L>) -> Mask<L> {
    r.flip_sign(y.sign_bit()).lt(0.0)
}
