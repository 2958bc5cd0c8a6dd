//! `cos(pi x)`.

use super::coefficients::PI;
use super::half_turns::{radians, within_a_turn};
use super::sin::sine;
use crate::{Float, Lanes, Pair};

/// `cos(pi x)`. An integer plus a half gives +0.
///
/// Method: reduce `x` exactly to `|y| <= 1`, and take the sine of `pi (1/2 - |y|)` in two parts.
///
/// Bound in f32: 0.82 ULP, worst at 5.4776322e-2.
/// Bound in f64: 0.81 ULP, worst at 1.7288091259185184e-3.
#[inline(always)]
pub fn cospi<L: Lanes>(x: Float<L>) -> Float<L> {
    let f = Pair::ordered_sum(0.5, -within_a_turn(x).abs());
    let mut angle = radians(f.hi);
    angle.excess = (-f.lo).fma(PI[0], angle.excess);
    sine(angle)
}
