//! Logarithms.

mod coefficients;
pub(crate) mod kernel;
mod log;
mod log1p;

pub use kernel::log_pair;
pub use log::{log, log_relaxed, log2, log2_relaxed, log10, log10_relaxed};
pub use log1p::log1p;
