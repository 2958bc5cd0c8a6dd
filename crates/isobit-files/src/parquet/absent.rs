//! Parquet in a build without the feature `parquet`: no reader or writer can be made.

use std::convert::Infallible;
use std::fs::File;
use std::io;

use isobit_ir::DType;

use crate::batch::Texts;
use crate::cells::ColumnCells;
use crate::content::{Evidence, Question};
use crate::input::{FileRows, Request};
use crate::meaning::Meaning;
use crate::output::Output;
use crate::writer::OutputColumns;

fn absent<T>() -> io::Result<T> {
    let message = "this build has no Parquet; it needs the feature `parquet`";
    Err(io::Error::new(io::ErrorKind::Unsupported, message))
}

/// Methods of a type that has no values.
macro_rules! unreachable_methods {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)+) => {$(
        pub(crate) fn $name(&self, $(_: $parameter),*) -> $result {
            match self.never {}
        }
    )+};
}

#[derive(Clone, PartialEq)]
pub(crate) struct ColumnType;

impl ColumnType {
    pub(crate) fn is_optional(&self) -> bool {
        true
    }
}

impl Meaning {
    pub(crate) fn column_type(self, _name: &str) -> io::Result<ColumnType> {
        Ok(ColumnType)
    }
}

pub(crate) fn are_stored_alike(a: &ColumnType, b: &ColumnType) -> bool {
    a == b
}

pub(crate) struct ParquetReader {
    pub names: Vec<String>,
    never: Infallible,
}

impl ParquetReader {
    pub(crate) fn open(_: File) -> io::Result<Self> {
        absent()
    }

    unreachable_methods! {
        column_type(usize) -> ColumnType;
        meaning(usize) -> io::Result<Meaning>;
        cursor_on(&[bool]) -> io::Result<Self>;
        next_run() -> io::Result<Option<(usize, Vec<ColumnCells>)>>;
        carry(&[bool]) -> io::Result<()>;
        metadata_for(&OutputColumns) -> Option<()>;
        survey(&[usize], Question) -> io::Result<Vec<Evidence>>;
        select(&[Request]) -> io::Result<Vec<DType>>;
        test_selected() -> ();
        rewind() -> ();
        next_rows() -> io::Result<Option<FileRows>>;
        keep(&[ColumnCells], &[usize]) -> io::Result<FileRows>;
    }
}

pub(crate) struct ParquetWriter {
    never: Infallible,
}

impl ParquetWriter {
    pub(crate) fn new(
        _: Output,
        _: &OutputColumns,
        _: &[ColumnType],
        _: Option<()>,
    ) -> io::Result<Self> {
        absent()
    }

    unreachable_methods! {
        takes_texts() -> bool;
        add_texts(usize, Vec<Texts>) -> ();
        write_group(&[Vec<ColumnCells>], &[&[u8]]) -> io::Result<()>;
        finish() -> io::Result<Output>;
    }
}

pub(crate) struct Copier {
    never: Infallible,
}

impl Copier {
    pub(crate) fn new(
        _: &ParquetReader,
        _: Output,
        _: &OutputColumns,
    ) -> io::Result<(Self, ParquetWriter)> {
        absent()
    }

    unreachable_methods! {
        check_input() -> io::Result<()>;
        write(&mut ParquetWriter, usize, &[&[u8]]) -> io::Result<()>;
    }
}
