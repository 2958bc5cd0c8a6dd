//! Quotients and remainders. A zero divisor gives 0.

use super::abs;
use crate::{Int, Lanes};

/// `a // b`: the quotient rounded down. `MIN // -1` wraps to `MIN`.
///
/// Method: a negative quotient is `-1 - (|a| - 1) / |b|`.
///
/// Exact.
#[inline(always)]
pub fn floor_divide<L: Lanes>(a: Int<L>, b: Int<L>) -> Int<L> {
    let negative = ((a.lt(0) & b.gt(0)) | (a.gt(0) & b.lt(0))).select_int(-1, 0);
    (abs(a) + negative).div_unsigned(abs(b)) ^ negative
}

/// `a % b`: the remainder with the sign of `b`.
///
/// Exact.
#[inline(always)]
pub fn floor_modulo<L: Lanes>(a: Int<L>, b: Int<L>) -> Int<L> {
    left_over(a, floor_divide(a, b), b)
}

/// NumPy's `fmod`: the remainder with the sign of `a`.
///
/// Exact.
#[inline(always)]
pub fn truncated_modulo<L: Lanes>(a: Int<L>, b: Int<L>) -> Int<L> {
    let r = modulo_unsigned(abs(a), abs(b));
    a.lt(0).select_int(-r, r)
}

/// `a % b`, both read as unsigned.
///
/// Exact.
#[inline(always)]
pub fn modulo_unsigned<L: Lanes>(a: Int<L>, b: Int<L>) -> Int<L> {
    left_over(a, a.div_unsigned(b), b)
}

/// `a - q b`, or 0 where `b` is 0.
#[inline(always)]
fn left_over<L: Lanes>(a: Int<L>, q: Int<L>, b: Int<L>) -> Int<L> {
    b.eq(0).select_int(0, a - q * b)
}
