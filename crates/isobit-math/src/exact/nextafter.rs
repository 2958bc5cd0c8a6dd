//! A float's neighbours.

use crate::{Float, Lanes};

/// The float next to `x` in the direction of `y`, or `y` if they are equal.
///
/// Method: neighbours of one sign have consecutive encodings.
///
/// Exact.
#[inline(always)]
pub fn nextafter<L: Lanes>(x: Float<L>, y: Float<L>) -> Float<L> {
    next_by(x, y, 1)
}

/// [`nextafter`] among the floats whose encodings are multiples of `unit`.
#[inline(always)]
pub(crate) fn next_by<L: Lanes>(x: Float<L>, y: Float<L>, unit: i64) -> Float<L> {
    let start = x.eq(0.0).select_int(y.sign_bit(), x.bits());
    let up = start.lt(0).select_int(-unit, unit);
    let unmoved = x.eq(y).select_int(y.bits(), Float::<L>::NAN_BITS);
    x.lt(y).select_int(start + up, x.gt(y).select_int(start - up, unmoved)).as_float()
}
