//! Formulas as typed graphs.

mod dtype;

pub use dtype::{DType, Kind};
