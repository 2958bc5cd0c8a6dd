//! Exact reduction of an angle in half turns, and its conversion to radians.

use super::coefficients::PI;
use super::reduce::Angle;
use crate::{Constant, Float, Lanes, Pair};

/// Below this magnitude, the small part of `pi x` may underflow.
pub(super) const TINY: Constant = Constant(1e-30, 1e-290);

/// `x` less the nearest even integer, in `-1..=1`. Infinities give NaN.
#[inline(always)]
pub(super) fn within_a_turn<L: Lanes>(x: Float<L>) -> Float<L> {
    (x * 0.5).rint().fma(-2.0, x)
}

/// The angle of `f` half turns.
#[inline(always)]
pub(super) fn radians<L: Lanes>(f: Float<L>) -> Angle<L> {
    let head = f * PI[0];
    Angle { head, excess: (-f).fma(PI[1], (-f).fma(PI[0], head)) }
}

/// `pi x` for `0 <= x < TINY`.
#[inline(always)]
pub(super) fn tiny_radians<L: Lanes>(x: Float<L>) -> Float<L> {
    const SCALE: f64 = (1_u128 << 64) as f64;
    (Pair::from(PI) * (x * SCALE)).value() * (1.0 / SCALE)
}
