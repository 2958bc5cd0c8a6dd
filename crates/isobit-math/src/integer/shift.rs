//! Shifts by any count, which is read as unsigned.

use crate::{Int, Lanes, Mask};

/// `a << count`, and 0 from the width on.
///
/// Exact.
#[inline(always)]
pub fn shift_left<L: Lanes>(a: Int<L>, count: Int<L>) -> Int<L> {
    below_width(count).select_int(a << count, 0)
}

/// `a >> count`, shifting in the sign, which is all that is left from the width on.
///
/// Exact.
#[inline(always)]
pub fn shift_right<L: Lanes>(a: Int<L>, count: Int<L>) -> Int<L> {
    a >> below_width(count).select_int(count, Int::<L>::BITS - 1)
}

/// `a >> count`, shifting in zeros, and 0 from the width on.
///
/// Exact.
#[inline(always)]
pub fn shift_right_unsigned<L: Lanes>(a: Int<L>, count: Int<L>) -> Int<L> {
    below_width(count).select_int(a.shr_unsigned(count), 0)
}

/// Whether `count` is in `0..width`.
#[inline(always)]
fn below_width<L: Lanes>(count: Int<L>) -> Mask<L> {
    (count & -Int::<L>::BITS).eq(0)
}
