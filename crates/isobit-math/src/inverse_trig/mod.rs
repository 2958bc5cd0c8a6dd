//! Inverse trigonometric functions.

mod acos;
mod asin;
mod atan;
mod atan2;
mod coefficients;
mod quotients;

pub use acos::{acos, acospi};
pub use asin::{asin, asinpi};
pub use atan::{atan, atanpi};
pub use atan2::{atan2, atan2pi};
