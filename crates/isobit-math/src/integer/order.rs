//! Signs, magnitudes and unsigned extremes.

use crate::{Int, Lanes};

/// `|a|`. The most negative value gives itself, which is its magnitude read as unsigned.
///
/// Exact.
#[inline(always)]
pub fn abs<L: Lanes>(a: Int<L>) -> Int<L> {
    a.lt(0).select_int(-a, a)
}

/// -1, 0 or 1.
///
/// Exact.
#[inline(always)]
pub fn sign<L: Lanes>(a: Int<L>) -> Int<L> {
    a.min(1).max(-1)
}

/// The smaller of the two, read as unsigned.
///
/// Exact.
#[inline(always)]
pub fn min_unsigned<L: Lanes>(a: Int<L>, b: Int<L>) -> Int<L> {
    a.lt_unsigned(b).select_int(a, b)
}

/// The larger of the two, read as unsigned.
///
/// Exact.
#[inline(always)]
pub fn max_unsigned<L: Lanes>(a: Int<L>, b: Int<L>) -> Int<L> {
    a.lt_unsigned(b).select_int(b, a)
}
