//! Sine, cosine and tangent, of radians and of half turns.

mod coefficients;
mod cos;
mod cospi;
mod half_turns;
mod huge;
mod reduce;
mod sin;
mod sinpi;
mod tan;
mod tanpi;

pub use cos::{cos, cos_relaxed};
pub use cospi::cospi;
pub use sin::{sin, sin_relaxed};
pub use sinpi::{sinpi, sinpi_pair};
pub use tan::{tan, tan_relaxed};
pub use tanpi::tanpi;
