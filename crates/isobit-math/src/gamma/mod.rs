//! The gamma function and its logarithm.

mod coefficients;
mod lgamma;
mod positive;
mod tgamma;

pub use lgamma::{lgamma, lgamma_sign};
pub use tgamma::tgamma;
