//! `1 / sqrt(x)`.

use super::coefficients::{RSQRT_FINISH, RSQRT_REFINE, RSQRT_SEED};
use super::shorten;
use crate::{Float, Lanes, rare};

/// The square of this moves any positive finite number into the range of [`moderate`].
const SCALE: f64 = (1_i64 << 32) as f64;

/// `1 / sqrt(x)`, with no division or square root. -0 gives minus infinity.
///
/// Method: guess `z` from the encoding, improve it by a polynomial in `x z^2`, and cut it to half
/// its bits. Then `e = 1 - x z^2` has one rounding, and the result is `z + z e P(e)`.
///
/// Bound in f32: 0.52 ULP, worst at 1.0830517e0.
/// Bound in f64: 0.51 ULP, worst at 4.2715061520636475e0.
#[inline(always)]
pub fn rsqrt<L: Lanes>(x: Float<L>) -> Float<L> {
    rare!(!(x.ge(Float::<L>::MIN_NORMAL) & x.lt(Float::<L>::MAX / 16.0)), moderate(x), {
        let scale = x.lt(1.0).select(SCALE, 1.0 / SCALE);
        let at_zero = Float::from(f64::INFINITY).flip_sign(x.sign_bit());
        let special = x.eq(0.0).select(at_zero, x.gt(0.0).select(0.0, f64::NAN));
        (x.gt(0.0) & x.lt(f64::INFINITY)).select(moderate(x * scale * scale) * scale, special)
    })
}

/// The result, where `x` and `1 / x` are both normal.
#[inline(always)]
fn moderate<L: Lanes>(x: Float<L>) -> Float<L> {
    let z = (Float::<L>::from(RSQRT_SEED).bits() - x.bits().shr_unsigned(1)).as_float();
    let z = shorten(z * (x * (z * z)).horner(&RSQRT_REFINE));
    let e = (-x).fma(z * z, 1.0);
    (z * e).fma(e.horner(&RSQRT_FINISH), z)
}
