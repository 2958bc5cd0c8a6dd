//! Rounding to a narrow format, to nearest and to even on a tie. A NaN gives a quiet NaN.

use super::two_to;
use crate::{Float, Lanes};

/// The f16 value nearest `x`.
///
/// Correctly rounded.
#[inline(always)]
pub fn round_half<L: Lanes>(x: Float<L>) -> Float<L> {
    round_to(x, 10, 15)
}

/// The bf16 value nearest `x`.
///
/// Method: in f32, whose exponents are the same, round the encoding to its upper half.
///
/// Correctly rounded.
#[inline(always)]
pub fn round_bfloat<L: Lanes>(x: Float<L>) -> Float<L> {
    if L::DOUBLE {
        return round_to(x, 7, 127);
    }
    let rounded = (x.bits() + 0x7fff + (x.bits().shr_unsigned(16) & 1)) & !0xffff;
    x.eq(x).select_int(rounded, Float::<L>::NAN_BITS).as_float()
}

/// Rounds to the format with `mantissa` stored bits and this `bias`, by adding and taking away a
/// number whose last place is the result's.
#[inline(always)]
fn round_to<L: Lanes>(x: Float<L>, mantissa: i64, bias: i64) -> Float<L> {
    let binade = (x.bits() & Float::<L>::INFINITY_BITS).as_float();
    let binade = binade.at_least(two_to(1 - bias)).at_most(two_to(bias + 1));
    let shifter = Float::<L>::SHIFTER * two_to(-mantissa);
    let rounded = binade.fma(-shifter, binade.fma(shifter, x));
    // Scaled up, the value overflows the lane just where it overflows the format.
    let spare = Float::<L>::BIAS - bias;
    ((rounded * two_to(spare) * two_to(-spare)).bits() | x.sign_bit()).as_float()
}
