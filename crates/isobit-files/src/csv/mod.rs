//! Text tables. Everything works on bytes, so text in any ASCII-based encoding passes through.

mod block;
mod extract;
mod header;
mod layout;
mod marks;
mod number;
mod reader;
mod remarks;
mod rows;
mod sample;
mod scan;
mod source;
mod totals;
mod typing;
mod writer;

pub(crate) use block::TypedRows;
pub(crate) use number::{Marks, exact_value, is_missing};
pub(crate) use reader::CsvReader;
pub(crate) use scan::unquote;
pub(crate) use typing::{Traits, key_meaning, push_converted};
pub(crate) use writer::{CsvStyle, CsvWriter, InputPart};
