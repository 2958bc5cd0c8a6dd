//! Exponentials.

mod coefficients;
mod exp;

pub use exp::exp;
