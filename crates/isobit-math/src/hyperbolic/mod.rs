//! Hyperbolic functions and their inverses.

mod coefficients;
mod inverse;
mod sinh_cosh;
mod tanh;

pub use inverse::{acosh, asinh, atanh};
pub use sinh_cosh::{cosh, sinh};
pub use tanh::{tanh, tanh_relaxed};
