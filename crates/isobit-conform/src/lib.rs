//! Conformance of math functions. In: a [`Case`] of the [`catalogue`], and [`Subject`]s that compute
//! it. Out: a [`Row`] for each subject, with its worst error against an independent reference, its
//! wrong special values and a hash of its outputs.
//!
//! ```
//! use isobit_conform::{Checker, Format, Function, Isobit};
//!
//! let cpu = Isobit::open("cpu")?;
//! let rows = Checker::default().check(Function::named("exp")?, Format::F32, &[false], &[&cpu])?;
//! assert!(rows[0].passed() && rows[0].worst < 1.0);
//! # Ok::<(), isobit_conform::Error>(())
//! ```

pub mod catalogue;
mod check;
mod column;
mod error;
mod format;
mod reference;
pub mod report;
mod sample;
mod subject;

pub use catalogue::{Case, Function, Standard};
pub use check::{Checker, ulp_error};
pub use column::{Column, Element};
pub use error::{Error, Result};
pub use format::Format;
pub use report::Row;
pub use sample::sample;
pub use subject::{Builtins, Evaluator, Isobit, Libm, Subject};
