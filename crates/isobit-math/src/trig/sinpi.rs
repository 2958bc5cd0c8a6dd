//! `sin(pi x)`.

use super::coefficients::{SINPI_1, SINPI_3, SINPI_5, SINPI_REST};
use super::half_turns::{TINY, radians, tiny_radians, within_a_turn};
use super::sin::sine;
use crate::{Constant, Float, Lanes, Pair, rare};

/// `sin(pi x)`. An integer gives a zero with its sign.
///
/// Method: fold `x` exactly to `|f| <= 1/2`, and take the sine of `pi f` in two parts.
///
/// Bound in f32: 0.81 ULP, worst at 4.842206e-1.
/// Bound in f64: 0.81 ULP, worst at -2.4903881930746805e0.
#[inline(always)]
pub fn sinpi<L: Lanes>(x: Float<L>) -> Float<L> {
    let size = x.abs();
    rare!(size.lt(TINY), sine(radians(fold(size))), tiny_radians(size)).flip_sign(x.sign_bit())
}

/// `sin(pi x)` as a normalised pair, with a relative error below `2^-29` in f32 and `2^-58` in f64
/// unless the low part underflows. An integer gives a zero of either sign.
#[inline(always)]
pub fn sinpi_pair<L: Lanes>(x: Float<L>) -> Pair<L> {
    let f = fold(x);
    let square = Pair::product(f, f);
    let rest = square.hi.fma(square.hi.horner(&SINPI_REST), SINPI_5[1]);
    let sum = horner_step(Pair::ordered_sum(SINPI_5[0], rest), square, SINPI_3);
    (horner_step(sum, square, SINPI_1) * f).normalized()
}

/// `coefficient + sum * square`, where the product is at most half the coefficient.
#[inline(always)]
fn horner_step<L: Lanes>(sum: Pair<L>, square: Pair<L>, coefficient: [Constant; 2]) -> Pair<L> {
    let hi = sum.hi.fma(square.hi, coefficient[0]);
    let lost = sum.hi.fma(square.hi, -(hi - coefficient[0]));
    Pair { hi, lo: sum.lo.fma(square.hi, sum.hi.fma(square.lo, lost + coefficient[1])) }
}

/// The `|f| <= 1/2` with `sin(pi f) = sin(pi x)`. An integer gives +0.
#[inline(always)]
fn fold<L: Lanes>(x: Float<L>) -> Float<L> {
    let turn = within_a_turn(x);
    turn.at_most(0.5).at_least(-0.5).fma(2.0, -turn)
}
