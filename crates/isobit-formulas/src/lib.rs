//! Spreadsheet operators and numeric functions. [`Cell`]s and [`Range`]s go in, and a cell comes out.
//!
//! Each is written once, as a [lane program](isobit_ir::lane). On known values it evaluates a lone
//! cell at once. On traced ones it is part of a kernel, with the same bits.
//!
//! ```
//! use isobit_book::Value;
//! use isobit_formulas::{Arg, Cell, NoTexts, Operator, find};
//!
//! let context = NoTexts::default();
//! let quotient = Operator::Divide.apply(&context, 21.9.into(), 0.2.into());
//! let args = [Arg::Value(quotient), Arg::Value(Cell::number(0.0))];
//! let rounded = find("ROUND").map(|round| round.call(&context, &args));
//! assert_eq!(rounded.and_then(Cell::known), Some(Value::Number(110.0)));
//! ```

pub mod calendar;
mod call;
mod cell;
mod context;
mod day_count;
pub mod decimal;
mod functions;
mod operators;
mod range;
mod solve;
mod special;
mod table;

pub use call::Arg;
pub use cell::Cell;
pub use context::{Context, NoTexts};
pub use functions::settled_sum;
pub use operators::{Operator, compare, negate, percent};
pub use range::{Aggregate, Match, Range, Take};
pub use table::{Definition, definitions, find};
