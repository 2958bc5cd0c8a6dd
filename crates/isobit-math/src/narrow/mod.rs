//! f16 ("half") and bf16 ("bfloat"), which are stored as 16 bits and computed in f32 lanes.
//!
//! The conversions and [`nextafter_bfloat`] need f32 lanes. The rest serve either width.

mod convert;
mod exact;
mod fma;
mod round;

pub use convert::{bfloat_to_float, float_to_bfloat, float_to_half, half_to_float};
pub use exact::{fract_bfloat, fract_half, is_normal_half, nextafter_bfloat, nextafter_half};
pub use fma::{fma_bfloat, fma_half};
pub use round::{round_bfloat, round_half};

/// `2^exponent`, for the exponent of a normal f64.
#[inline(always)]
const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
