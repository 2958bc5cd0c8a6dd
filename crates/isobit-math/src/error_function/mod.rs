//! The error function, the normal distribution function, and their inverses.

mod coefficients;
mod erf;
mod erfc;
mod erfinv;
pub(crate) mod pieces;

pub use erf::{erf, erf_relaxed};
pub use erfc::{erfc, ndtr};
pub use erfinv::{erfinv, ndtri};
