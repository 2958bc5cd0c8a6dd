//! Arrays and tables in and out: .npy, .npz, CSV, TSV and Parquet.
//!
//! Arrays are memory-mapped and tables stream in batches, so the heap does not grow with either.
//! Every writer leaves its target untouched until `commit`. The path `-` is standard input or
//! standard output.
//!
//! ```
//! use isobit_files::{DType, Field, ReadOptions, Table, TableWriter, Wanted};
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("prices.csv");
//! std::fs::write(&path, "code;price\n007;1,50\n")?;
//!
//! let mut table = Table::open(&path, &ReadOptions::default())?;
//! table.select(&[Wanted::Number("price")])?;
//! let half = Field::new("half", DType::F64);
//! let mut writer = TableWriter::extend(&path, &mut table, &[half])?;
//! while let Some(batch) = table.next_batch()? {
//!     let prices: &[f64] = bytemuck::cast_slice(batch.column(0));
//!     let halves: Vec<f64> = prices.iter().map(|price| price / 2.0).collect();
//!     writer.write_batch(&batch, &[bytemuck::cast_slice(&halves)])?;
//! }
//! writer.commit()?;
//! assert_eq!(std::fs::read_to_string(&path)?, "code;price;half\n007;1,50;0,75\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Some of the table code serves Parquet alone.
#![cfg_attr(not(feature = "parquet"), allow(unused))]

mod batch;
mod cells;
mod content;
mod csv;
mod dates;
mod error;
mod format;
mod input;
mod keys;
mod mapping;
mod meaning;
mod npy;
mod output;
mod own;
#[cfg_attr(not(feature = "parquet"), path = "parquet/absent.rs")]
mod parquet;
mod print;
mod rows;
mod select;
mod selection;
mod table;
mod writer;

pub use batch::{Batch, Texts};
pub use content::Content;
pub use dates::{DAY, DateError, DateOrder, DatePart, Moment, Notation, TimeScale};
pub use error::{Error, Result};
pub use format::Format;
pub use isobit_ir::DType;
pub use isobit_output::overwrites;
pub use mapping::{Scratch, Spool};
pub use npy::{Array, NpyAppender, NpyWriter, Npz, NpzWriter};
pub use output::Output;
pub use print::{print_array, write_array_as_text};
pub use rows::{HeldRows, RowWriter};
pub use selection::{KeyName, TextIds, Wanted};
pub use table::{ReadOptions, Table};
pub use writer::{Field, TableWriter};
