//! Square and cube roots, and lengths.

mod cbrt;
mod coefficients;
mod hypot;
mod rsqrt;

pub use cbrt::cbrt;
pub use hypot::hypot;
pub use rsqrt::rsqrt;

use crate::{Float, Lanes};

/// `z` cut to half the lane's significant bits, so that its square is exact.
#[inline(always)]
fn shorten<L: Lanes>(z: Float<L>) -> Float<L> {
    (z.bits() & (-1 << (Float::<L>::MANTISSA / 2 + 1))).as_float()
}
