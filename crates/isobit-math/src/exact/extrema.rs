//! The smaller or larger of two floats. All rank -0 below +0.

use crate::{Float, Int, Lanes};

/// The smaller of the two, or NaN if either is NaN.
///
/// Method: picking in both orders gives `x` and `y` where neither is smaller. The union of their
/// bits keeps a NaN, and a zero's minus sign.
///
/// Exact.
#[inline(always)]
pub fn minimum<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    (x.at_most(y).bits() | y.at_most(x).bits()).as_float()
}

/// The larger of the two, or NaN if either is NaN.
///
/// Method: as for [`minimum`], but the sign bit needs both picks.
///
/// Exact.
#[inline(always)]
pub fn maximum<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    let (a, b) = (x.at_least(y).bits(), y.at_least(x).bits());
    ((a | b) & ((a & b) | Int::<L>::MAX)).as_float()
}

/// The smaller of the two, passing over a NaN, quiet or signalling.
///
/// Exact.
#[inline(always)]
pub fn fmin<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    minimum(number_or(x, y), number_or(y, x))
}

/// The larger of the two, passing over a NaN, quiet or signalling.
///
/// Exact.
#[inline(always)]
pub fn fmax<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    maximum(number_or(x, y), number_or(y, x))
}

/// The one of smaller magnitude, else [`fmin`].
///
/// Exact.
#[inline(always)]
pub fn minmag<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    let (a, b) = (x.abs(), y.abs());
    a.eq(b).select((x.bits() | y.bits()).as_float(), a.lt(b).select(x, number_or(y, x)))
}

/// The one of larger magnitude, else [`fmax`].
///
/// Exact.
#[inline(always)]
pub fn maxmag<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    let (a, b) = (x.abs(), y.abs());
    a.eq(b).select((x.bits() & y.bits()).as_float(), a.gt(b).select(x, number_or(y, x)))
}

/// +0 where `x <= y`, else `x - y`.
///
/// Correctly rounded.
#[inline(always)]
pub fn fdim<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    x.le(y).select(0.0, x - y)
}

/// `x`, or `other` where `x` is NaN.
#[inline(always)]
fn number_or<L: Lanes>(x: Float<L>, other: Float<L>) -> Float<L> {
    x.eq(x).select(x, other)
}
