//! Fused multiply-add, rounded once to a narrow format.

use super::{round_bfloat, round_half};
use crate::{Float, Int, Lanes, Pair};

/// `a * b + c` for f16 values.
///
/// Method: the product is exact. Rounded to odd, the sum is a tie only if the exact sum is.
///
/// Correctly rounded.
#[inline(always)]
pub fn fma_half<L: Lanes>(a: Float<L>, b: Float<L>, c: Float<L>) -> Float<L> {
    round_half(round_to_odd(Pair::sum(a * b, c)))
}

/// `a * b + c` for bf16 values.
///
/// Method: as for [`fma_half`], but the product may leave f32's range, so the sum is fused.
/// Its error term is then wrong or NaN only where the sum is exact or far from a tie: a
/// product that loses bits is below `2^-134 (255/256)^2`, and the first tie is at `2^-134`.
///
/// Correctly rounded.
#[inline(always)]
pub fn fma_bfloat<L: Lanes>(a: Float<L>, b: Float<L>, c: Float<L>) -> Float<L> {
    round_bfloat(round_to_odd(Pair::new(a.fma(b, c), Pair::sum(a * b, c).lo)))
}

/// Of the two floats around `sum`, the one with an odd encoding. It is `hi` if `lo` is 0 or NaN.
#[inline(always)]
fn round_to_odd<L: Lanes>(sum: Pair<L>) -> Float<L> {
    let overshoots = (sum.hi.bits() ^ sum.lo.bits()).shr_unsigned(Int::<L>::BITS - 1);
    sum.lo.abs().gt(0.0).select(((sum.hi.bits() - overshoots) | 1).as_float(), sum.hi)
}
