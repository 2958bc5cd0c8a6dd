//! Between 16 stored bits and f32 lanes. A NaN keeps its sign, payload and signalling state.
//!
//! An f16's encoding is bits 13 to 27 of the f32 `2^112 |x|`, infinity and NaN included, or of
//! `2^111 |x| + 2^97` if it is subnormal. No step meets a subnormal f32, which some CPUs make slow.

use super::two_to;
use crate::{Float, Int, Lanes};

/// The value of the f16 in the low 16 bits. For f32 lanes.
///
/// Exact.
#[inline(always)]
pub fn half_to_float<L: Lanes>(bits: Int<L>) -> Float<L> {
    let scaled = ((bits << 13) | 0x7000_0000).as_float().abs();
    let value = (scaled * two_to(-112)).at_most(scaled.fma(two_to(-111), -two_to(-14)));
    // This picks `value`, except that a NaN passes untouched by arithmetic.
    scaled.at_most(value).flip_sign((bits << 16) & Int::<L>::MIN)
}

/// The encoding, in `0..65536`, of the f16 value that `x` holds. For f32 lanes.
///
/// Exact.
#[inline(always)]
pub fn float_to_half<L: Lanes>(x: Float<L>) -> Int<L> {
    let a = x.abs();
    let scaled = (a * two_to(112)).at_least(a.fma(two_to(111), two_to(97)));
    // This picks `scaled`, except that a NaN passes untouched by arithmetic.
    let magnitude = a.at_least(scaled).bits().shr_unsigned(13) & 0x7fff;
    magnitude | x.sign_bit().shr_unsigned(16)
}

/// The value of the bf16 in the low 16 bits. For f32 lanes.
///
/// Exact.
#[inline(always)]
pub fn bfloat_to_float<L: Lanes>(bits: Int<L>) -> Float<L> {
    (bits << 16).as_float()
}

/// The encoding, in `0..65536`, of the bf16 value that `x` holds. For f32 lanes.
///
/// Exact.
#[inline(always)]
pub fn float_to_bfloat<L: Lanes>(x: Float<L>) -> Int<L> {
    x.bits().shr_unsigned(16)
}
