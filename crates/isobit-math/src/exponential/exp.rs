//! `e^x`.

use super::coefficients::{EXP, LN2, LOG2_E};
use crate::{Constant, Float, Lanes, rare};

/// Below this magnitude the result is a normal number.
const NORMAL: Constant = Constant(87.0, 708.0);
/// Beyond this magnitude the result is 0 or infinite.
const SATURATED: Constant = Constant(105.0, 746.0);

/// `e^x`.
///
/// Method: split `x = k ln 2 + r` with `|r| <= ln 2 / 2`; then `e^x = 2^k (1 + r + r^2 P(r))`.
///
/// Bound in f32: 0.90 ULP, worst at 0.0.
/// Bound in f64: 0.90 ULP, worst at 0.0.
#[inline(always)]
pub fn exp<L: Lanes>(x: Float<L>) -> Float<L> {
    let (shifted, fraction) = split(x);
    let usual = (fraction.bits() + (shifted.bits() << Float::<L>::MANTISSA)).as_float();
    rare!(!x.abs().le(NORMAL), usual, {
        let limit = Float::from(SATURATED);
        let (shifted, fraction) = split(x.at_most(limit).at_least(-limit));
        fraction.scale((shifted - Float::<L>::SHIFTER).to_int())
    })
}

/// `SHIFTER + k` and `e^r`.
#[inline(always)]
fn split<L: Lanes>(x: Float<L>) -> (Float<L>, Float<L>) {
    let shifted = x.fma(LOG2_E, Float::<L>::SHIFTER);
    let minus_k = Float::<L>::SHIFTER - shifted;
    // `head` is exact, and the 1 goes in last, so the small terms keep their low bits.
    let (head, tail) = (minus_k.fma(LN2[0], x), minus_k * LN2[1]);
    let r = head + tail;
    let square = r * r;
    (shifted, 1.0 + (head + square.fma(r.horner2(square, &EXP), tail)))
}
