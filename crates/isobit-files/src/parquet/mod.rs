//! Parquet tables, through the `parquet` crate's column readers and writers.

mod arrow_schema;
mod check;
mod columns;
mod copier;
mod cursor;
mod dates;
mod file;
mod footer;
mod key_values;
mod private_fields;
mod reader;
mod times;
mod types;
mod writer;

use std::io;

use ::parquet::errors::ParquetError;

pub(crate) use ::parquet::schema::types::TypePtr as ColumnType;
pub(crate) use copier::Copier;
pub(crate) use reader::ParquetReader;
pub(crate) use types::are_stored_alike;
pub(crate) use writer::ParquetWriter;

/// Keeps the kind of an I/O error that the `parquet` crate wrapped, so a closed pipe stays one.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |e| *e),
        other => io::Error::other(other),
    }
}
