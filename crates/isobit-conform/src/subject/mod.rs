//! The implementations that can be judged.

mod builtins;
mod formula;
mod source;
mod staging;
mod system;

pub use builtins::Builtins;
pub use formula::Isobit;
pub use system::Libm;

use crate::{Case, Column, Result, Standard};

/// Fills a column of results from columns of operands. Several threads call it at once.
pub type Evaluator<'a> = Box<dyn Fn(&[Column], &mut Column) -> Result<()> + Sync + 'a>;

/// An implementation of math functions.
pub trait Subject: Sync {
    /// Its name in reports.
    fn name(&self) -> &str;

    /// The rules that it is held to.
    fn standard(&self) -> Standard;

    /// Its way to compute `case`, if it has that function in that format and mode.
    fn prepare(&self, case: Case) -> Result<Option<Evaluator<'_>>>;
}
