//! `ln(1 + x)`.

use super::kernel::{is_unusual, log_of_sum, special_log};
use crate::{Float, Lanes, Pair, rare};

/// `ln(1 + x)`.
///
/// Method: form `1 + x` exactly as a pair, reduce its first part as [`log2`](super::log2) does, and
/// add the second part to the remainder.
///
/// Bound in f32: 0.56 ULP, worst at 1.9601962e-2.
/// Bound in f64: 0.73 ULP, worst at 1.5728826377660186e-2.
#[inline(always)]
pub fn log1p<L: Lanes>(x: Float<L>) -> Float<L> {
    // Where `x` is too large for this sum to be exact, what it loses is far below the last place.
    let u = Pair::ordered_sum(1.0, x);
    rare!(is_unusual(u.hi), log_of_sum(u).copysign(x), special_log(u.hi))
}
