//! `tan(pi x)`.

use super::half_turns::{TINY, radians, tiny_radians, within_a_turn};
use super::tan::tangent;
use crate::{Float, Int, Lanes, rare};

/// `tan(pi x)`. Zeros and poles have the sign of `sinpi(x) / cospi(x)`.
///
/// Method: split `|x| = n / 2 + f` exactly with `|f| <= 1/4`, and go on as [`tan`](super::tan) does
/// with `pi f` in two parts.
///
/// Bound in f32: 0.76 ULP, worst at 3.7775058e2.
/// Bound in f64: 0.81 ULP, worst at 1.249116620620927e0.
#[inline(always)]
pub fn tanpi<L: Lanes>(x: Float<L>) -> Float<L> {
    let turn = within_a_turn(x.abs());
    let shifter = Float::<L>::SHIFTER / 2.0;
    let shifted = turn + shifter;
    let f = turn - (shifted - shifter);
    let odd = shifted.bits() << (Int::<L>::BITS - 1);
    let result = rare!(f.abs().lt(TINY), tangent(radians(f), odd), {
        let even = turn.abs().eq(1.0).select(-0.0, tiny_radians(f));
        odd.lt(0).select(turn * f64::INFINITY, even)
    });
    result.flip_sign(x.sign_bit())
}
