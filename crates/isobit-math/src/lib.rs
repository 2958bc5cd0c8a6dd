//! Math written once. In: values on abstract [`Lanes`]. Out: the same bits, whether the lanes are
//! one scalar, a SIMD register, or a tracer that records primitives.
//!
//! Every function takes [`Float`]s and serves f32 and f64 alike. Where the result is NaN, its sign
//! and payload are unspecified until [`Float::canonical`] is applied.

pub mod constants;
mod control;
pub mod error_function;
pub mod exact;
pub mod exact_sum;
pub mod exponential;
pub mod gamma;
pub mod hyperbolic;
pub mod integer;
pub mod inverse_trig;
pub mod lanes;
pub mod logarithm;
#[cfg(all(windows, target_env = "gnu"))]
mod mingw;
pub mod narrow;
mod number;
pub mod op;
pub mod pair;
pub mod power;
pub mod root;
pub mod trig;
mod width;

pub use constants::{Constant, Polynomial, Table};
pub use control::DefaultRounding;
pub use lanes::{Float, Int, Lanes, Mask, Scalar32, Scalar64, Vector};
pub use number::Number;
pub use pair::Pair;
pub use width::Width;
