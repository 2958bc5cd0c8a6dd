//! The error function, the normal distribution function, and their inverses.

mod coefficients;
mod erf;
pub(crate) mod pieces;

pub use erf::{erf, erf_relaxed};
