//! Exponentials.

mod coefficients;
mod exp;
mod exp10;
mod exp2;
mod expm1;
pub(crate) mod kernel;

pub(crate) use coefficients::{LN2, LOG2_E, LOG10_2};
pub use exp::{exp, exp_relaxed};
pub use exp2::{exp2, exp2_relaxed};
pub use exp10::{exp10, exp10_relaxed};
pub use expm1::expm1;
pub use kernel::exp_pair;
