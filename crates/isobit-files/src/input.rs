//! One of a table's files, and what its reader is asked for and gives.

use std::io;
use std::path::{Path, PathBuf};

use isobit_ir::DType;

use crate::batch::{AlignedBytes, OwnRows};
use crate::cells::ColumnCells;
use crate::content::{DateReading, Evidence, Question};
use crate::csv::CsvReader;
use crate::error::{At, Result, excerpt, input_name, invalid};
use crate::format::{Format, OpenInput};
use crate::keys::KeyDictionary;
use crate::parquet::ParquetReader;
use crate::table::ReadOptions;

/// A column of a file, and the form that it is wanted in.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub column: usize,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Numbers of the column's own type.
    Number,
    /// Numbers as f64.
    Float,
    /// See [`Wanted::Cells`](crate::Wanted::Cells).
    Cells,
    Date(DateReading),
    /// Values as the file stores them.
    Stored,
    /// Values as text, where a null is empty.
    Spelled,
}

/// A column's values for some rows.
pub(crate) enum Decoded {
    Elements(AlignedBytes),
    /// Runs of rows, each with its distinct values and an id among those for each row.
    Coded(Vec<(KeyDictionary, Vec<u64>)>),
    Cells(ColumnCells),
}

impl Decoded {
    /// For each row, what `id` gives for its value.
    pub(crate) fn ids(&self, mut id: impl FnMut(Option<&[u8]>) -> u64) -> Vec<u64> {
        match self {
            Self::Elements(elements) => {
                elements.words().iter().map(|word| id(Some(&word.to_ne_bytes()))).collect()
            }
            Self::Cells(cells) => cells.iter().map(id).collect(),
            Self::Coded(runs) => {
                let mut all = Vec::with_capacity(runs.iter().map(|(_, rows)| rows.len()).sum());
                for (values, rows) in runs {
                    let ids: Vec<_> = values.iter().map(&mut id).collect();
                    all.extend(rows.iter().map(|&local| ids[local as usize]));
                }
                all
            }
        }
    }
}

/// Some rows of one file, with a column for each request.
pub(crate) struct FileRows {
    pub count: usize,
    pub columns: Vec<Decoded>,
    pub own: OwnRows,
}

pub(crate) enum FormatReader {
    Csv(Box<CsvReader>),
    Parquet(Box<ParquetReader>),
}

pub(crate) struct TableFile {
    pub reader: FormatReader,
    /// For each of the table's columns, its place in this file.
    pub places: Vec<usize>,
    pub path: PathBuf,
    /// Its name in messages.
    pub name: String,
    pub format: Option<Format>,
}

impl TableFile {
    pub(crate) fn open(
        path: &Path,
        options: &ReadOptions,
        is_name: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let name = input_name(path);
        let format = Format::of(path);
        let input = OpenInput::open(path).at(&name)?;
        let reader = if format == Some(Format::Parquet) {
            FormatReader::Parquet(input.into_file().and_then(ParquetReader::open).at(&name)?.into())
        } else {
            FormatReader::Csv(CsvReader::open(input, options, is_name).at(&name)?.into())
        };
        let mut file = Self { reader, places: Vec::new(), path: path.to_owned(), name, format };
        file.places = (0..file.names().len()).collect();
        Ok(file)
    }

    pub(crate) fn names(&self) -> &[String] {
        match &self.reader {
            FormatReader::Csv(reader) => &reader.layout.names,
            FormatReader::Parquet(reader) => &reader.names,
        }
    }

    /// Finds the columns of the table's `first` file among its own: by name, and failing that in
    /// another letter case. Columns of one name pair off in order.
    pub(crate) fn match_columns(&mut self, first: &Self) -> io::Result<()> {
        let mut places = vec![None; first.names().len()];
        let mut is_free = vec![true; self.names().len()];
        for fold in [str::to_owned, str::to_lowercase] {
            let mut by_name = std::collections::HashMap::<String, Vec<usize>>::new();
            for place in (0..is_free.len()).rev().filter(|&place| is_free[place]) {
                by_name.entry(fold(&self.names()[place])).or_default().push(place);
            }
            for (found, name) in
                places.iter_mut().zip(first.names()).filter(|(found, _)| found.is_none())
            {
                *found = by_name.get_mut(&fold(name)).and_then(Vec::pop);
                found.iter().for_each(|&place| is_free[place] = false);
            }
        }
        let quoted = |file: &Self, place: usize| excerpt(file.names()[place].as_bytes());
        let lacking = places.iter().position(Option::is_none).map(|place| quoted(first, place));
        let extra = is_free.iter().position(|&is_free| is_free).map(|place| quoted(self, place));
        let other = &first.name;
        let misfit = match (lacking, extra) {
            (None, None) => {
                self.places = places.into_iter().flatten().collect();
                return Ok(());
            }
            (Some(lacking), None) => format!("it has no column {lacking}, which {other} has"),
            (None, Some(extra)) => format!("it has a column {extra}, which {other} has not"),
            (Some(lacking), Some(extra)) => {
                format!("it has a column {extra}, and not {lacking} as {other} has")
            }
        };
        invalid!("{misfit}; the files of one table need the same columns, in any order")
    }

    /// What some of the table's columns show, as far as it takes to answer a question.
    pub(crate) fn survey(
        &mut self,
        columns: &[usize],
        question: Question,
    ) -> Result<Vec<Evidence>> {
        let places: Vec<_> = columns.iter().map(|&column| self.places[column]).collect();
        match &mut self.reader {
            FormatReader::Csv(reader) => reader.survey(&places, question),
            FormatReader::Parquet(reader) => reader.survey(&places, question),
        }
        .at(&self.name)
    }

    /// Chooses what its rows come with, and returns the types of those that are numbers.
    pub(crate) fn select(&mut self, requests: &[Request]) -> Result<Vec<DType>> {
        match &mut self.reader {
            FormatReader::Csv(reader) => {
                reader.select(requests);
                Ok(vec![DType::F64; requests.len()])
            }
            FormatReader::Parquet(reader) => reader.select(requests).at(&self.name),
        }
    }

    /// Makes the present requests those of [`next_rows`](Self::next_rows) for good. Later ones are
    /// those of [`keep`](Self::keep).
    pub(crate) fn test_selected(&mut self) {
        match &mut self.reader {
            FormatReader::Csv(reader) => reader.test_selected(),
            FormatReader::Parquet(reader) => reader.test_selected(),
        }
    }

    pub(crate) fn rewind(&mut self) -> Result<()> {
        match &mut self.reader {
            FormatReader::Csv(reader) => reader.rewind().at(&self.name)?,
            FormatReader::Parquet(reader) => reader.rewind(),
        }
        Ok(())
    }

    pub(crate) fn next_rows(&mut self) -> Result<Option<FileRows>> {
        match &mut self.reader {
            FormatReader::Csv(reader) => reader.next_rows(),
            FormatReader::Parquet(reader) => reader.next_rows(),
        }
        .at(&self.name)
    }

    /// Some of the rows that came last, by their places among those, in ascending order.
    pub(crate) fn keep(&mut self, own: OwnRows, kept: &[usize]) -> Result<FileRows> {
        match (&mut self.reader, own) {
            (FormatReader::Csv(reader), OwnRows::Typed(blocks)) => reader.keep(blocks, kept),
            (FormatReader::Parquet(reader), OwnRows::Stored(cells)) => reader.keep(&cells, kept),
            _ => unreachable!("the rows came from this file"),
        }
        .at(&self.name)
    }
}
