//! Writing a table, whatever its format and wherever its rows come from.

mod groups;

use std::io;
use std::path::Path;

use isobit_ir::DType;
use isobit_output::output_name;

use crate::batch::{Batch, OwnRows, Texts};
use crate::cells::ColumnCells;
use crate::csv::{self, CsvStyle, InputPart};
use crate::dates::Notation;
use crate::error::{At, Result, invalid};
use crate::format::Format;
use crate::input::FormatReader;
use crate::meaning::Meaning;
use crate::output::Output;
use crate::own::OwnColumns;
use crate::parquet;
use crate::table::{Positions, Table};

/// The cells written at a time, where the caller hands over whole columns.
const CELLS_PER_WRITE: usize = 1 << 19;

/// A new column's name and type.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    /// The name.
    pub name: &'a str,
    /// The type of the elements.
    pub dtype: DType,
    /// What they stand for.
    pub notation: Notation,
}

impl<'a> Field<'a> {
    /// A column of numbers.
    pub fn new(name: &'a str, dtype: DType) -> Self {
        Self { name, dtype, notation: Notation::Number }
    }
}

/// Where an output column comes from: one of the input's, or one of the new ones.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    Own(usize),
    New(usize),
    /// The texts of a new column, which in Parquet cannot be among its numbers.
    Texts(usize),
}

/// The columns of an output.
pub(crate) struct OutputColumns {
    pub names: Vec<String>,
    pub slots: Vec<Slot>,
    /// The types of the new columns.
    pub dtypes: Vec<DType>,
    pub notations: Vec<Notation>,
}

impl OutputColumns {
    /// The input's columns and then the new ones, which replace those of the same name in place.
    pub(crate) fn new(own: &[String], fields: &[Field]) -> io::Result<Self> {
        let positions = Positions::new(own);
        let mut names = own.to_vec();
        let mut slots: Vec<_> = (0..own.len()).map(Slot::Own).collect();
        for (index, field) in fields.iter().enumerate() {
            if field.notation != Notation::Number && field.dtype != DType::F64 {
                return invalid!("`{}` is {}, and dates are f64", field.name, field.dtype);
            }
            if let Some(column) = positions.find(field.name)? {
                slots[column] = Slot::New(index);
            } else {
                names.push(field.name.to_owned());
                slots.push(Slot::New(index));
            }
        }
        if slots.is_empty() {
            return invalid!("a table needs a column");
        }
        let (dtypes, notations) = fields.iter().map(|field| (field.dtype, field.notation)).unzip();
        Ok(Self { names, slots, dtypes, notations })
    }

    /// What Parquet stores for a new column.
    pub(crate) fn meaning(&self, column: usize) -> Meaning {
        Meaning::of_field(self.dtypes[column], self.notations[column])
    }

    /// Adds a column for the texts of each f64 field.
    pub(crate) fn add_texts(&mut self, fields: &[Field]) {
        for (index, field) in fields.iter().enumerate().filter(|(_, f)| f.dtype == DType::F64) {
            self.names.push(format!("{} text", field.name));
            self.slots.push(Slot::Texts(index));
        }
    }
}

pub(crate) enum FormatWriter {
    Csv(Box<csv::CsvWriter>),
    Parquet(Box<parquet::ParquetWriter>),
}

/// How the input's own columns reach the sink.
enum Route {
    /// There is no input whose rows are extended.
    Alone,
    /// Row by row.
    Converted(OwnColumns),
    /// Whole chunks of one Parquet file to another, with the input's name for messages.
    Copied(parquet::Copier, String),
}

/// A CSV, TSV or Parquet table being written, by its path's extension. With none it is CSV.
///
/// New columns are given as their elements in native byte order, in the order of their fields.
pub struct TableWriter {
    sink: FormatWriter,
    route: Route,
    dtypes: Vec<DType>,
    threads: usize,
    place: String,
}

/// The spelling of a text output, which follows a text input's, or `None` for Parquet.
pub(crate) fn style_for(path: &Path, input: Option<&Table>) -> io::Result<Option<CsvStyle>> {
    let style = match input.map(|table| &table.first().reader) {
        Some(FormatReader::Csv(reader)) => reader.style(),
        _ => CsvStyle::default(),
    };
    let is_from_tsv = input.is_some_and(|table| table.first().format == Some(Format::Tsv));
    let is_plain = path.extension().is_none_or(|extension| extension.eq_ignore_ascii_case("txt"));
    let separator = match Format::of(path) {
        Some(Format::Parquet) => return Ok(None),
        Some(Format::Tsv) => b'\t',
        Some(Format::Csv) if is_from_tsv && style.decimal == b',' => b';',
        Some(Format::Csv) if is_from_tsv => b',',
        Some(Format::Csv) => style.separator,
        None if is_plain => style.separator,
        _ => return invalid!("a table is written as .csv, .tsv or .parquet"),
    };
    Ok(Some(CsvStyle { separator, ..style }))
}

impl FormatWriter {
    /// Finishes the table, which messages call `place`.
    pub(crate) fn commit(self, place: &str) -> Result<()> {
        let output = match self {
            Self::Csv(writer) => writer.finish(),
            Self::Parquet(writer) => writer.finish(),
        };
        output.at(place)?.commit()
    }

    fn extending_text(
        output: Output,
        path: &Path,
        style: CsvStyle,
        plan: &OutputColumns,
        table: &mut Table,
    ) -> Self {
        let layout = match &table.first().reader {
            FormatReader::Csv(reader) => Some(&reader.layout),
            FormatReader::Parquet(_) => None,
        };
        let mut writer = csv::CsvWriter::new(output, style, plan, layout);
        let mut preamble: &[u8] = &[];
        for file in &mut table.files {
            if let FormatReader::Csv(reader) = &mut file.reader {
                reader.is_overwritten = crate::overwrites(path, &file.path);
                if reader.is_overwritten {
                    preamble = &reader.layout.preamble;
                }
            }
        }
        writer.set_preamble(preamble);
        Self::Csv(writer.into())
    }

    fn extending_parquet(
        output: Output,
        plan: &OutputColumns,
        own: &OwnColumns,
        table: &Table,
    ) -> io::Result<Self> {
        // The first file's metadata describes its own types.
        let metadata = match &table.first().reader {
            FormatReader::Parquet(reader)
                if (0..).zip(&own.types).all(|(at, own)| reader.column_type(at) == *own) =>
            {
                reader.metadata_for(plan)
            }
            _ => None,
        };
        Ok(Self::Parquet(parquet::ParquetWriter::new(output, plan, &own.types, metadata)?.into()))
    }

    /// A sink whose own columns, if it has any, come as [`ColumnCells`] of these types.
    fn create(
        path: &Path,
        input: Option<&Table>,
        plan: &OutputColumns,
        own: &[parquet::ColumnType],
    ) -> Result<Self> {
        let place = output_name(path);
        let style = style_for(path, input).at(&place)?;
        let output = Output::create(path)?;
        Ok(match style {
            Some(style) => Self::Csv(csv::CsvWriter::new(output, style, plan, None).into()),
            None => Self::Parquet(
                parquet::ParquetWriter::new(output, plan, own, None).at(&place)?.into(),
            ),
        })
    }
}

impl TableWriter {
    /// Starts a table with the columns of `table` and then `fields`, for
    /// [`write_batch`](Self::write_batch). A field replaces the column of its name in place.
    ///
    /// Call it after [`Table::select`] and just before the pass whose batches are written: it
    /// rewinds the table, and for Parquet from text it first reads it through to find the types.
    pub fn extend(path: &Path, table: &mut Table, fields: &[Field]) -> Result<Self> {
        Self::extended(path, table, fields, false)
    }

    /// [`extend`](Self::extend) for fields that may [have texts](Self::write_batch_with_texts). In
    /// Parquet those go in a column of strings for each f64 field, `NAME text`, after all the others.
    pub fn extend_with_texts(path: &Path, table: &mut Table, fields: &[Field]) -> Result<Self> {
        Self::extended(path, table, fields, true)
    }

    fn extended(path: &Path, table: &mut Table, fields: &[Field], has_texts: bool) -> Result<Self> {
        let place = output_name(path);
        let style = style_for(path, Some(table)).at(&place)?;
        let mut plan = OutputColumns::new(table.names(), fields).at(&table.first().name)?;
        if has_texts && style.is_none() {
            plan.add_texts(fields);
        }
        let output = Output::create(path)?;
        table.rewind()?;
        let (sink, route) = match &table.first().reader {
            FormatReader::Parquet(reader) if style.is_none() && table.is_one_whole_file() => {
                let (copier, writer) = parquet::Copier::new(reader, output, &plan).at(&place)?;
                (
                    FormatWriter::Parquet(writer.into()),
                    Route::Copied(copier, table.first().name.clone()),
                )
            }
            _ => {
                let own = OwnColumns::new(table, &plan, style)?;
                table.files.iter_mut().try_for_each(|file| file.carry(&plan))?;
                let sink = match style {
                    Some(style) => FormatWriter::extending_text(output, path, style, &plan, table),
                    None => {
                        FormatWriter::extending_parquet(output, &plan, &own, table).at(&place)?
                    }
                };
                (sink, Route::Converted(own))
            }
        };
        Ok(Self { sink, route, dtypes: plan.dtypes, threads: table.threads, place })
    }

    /// Starts a table of `fields` alone, for [`write`](Self::write), with `threads` threads or one
    /// a core for 0.
    pub fn create(path: &Path, fields: &[Field], threads: usize) -> Result<Self> {
        let place = output_name(path);
        let plan = OutputColumns::new(&[], fields).at(&place)?;
        Self::alone(path, None, plan, &[], threads)
    }

    /// As [`create`](Self::create), for results that come from `table`, such as its totals. Text
    /// keeps the table's separator, decimal mark, byte order mark and line ending.
    pub fn create_like(path: &Path, table: &Table, fields: &[Field]) -> Result<Self> {
        let plan = OutputColumns::new(&[], fields).at(&output_name(path))?;
        Self::alone(path, Some(table), plan, &[], table.threads)
    }

    fn alone(
        path: &Path,
        input: Option<&Table>,
        plan: OutputColumns,
        own: &[parquet::ColumnType],
        threads: usize,
    ) -> Result<Self> {
        let sink = FormatWriter::create(path, input, &plan, own)?;
        Ok(Self {
            sink,
            route: Route::Alone,
            dtypes: plan.dtypes,
            threads,
            place: output_name(path),
        })
    }

    /// Writes a batch's rows with their new columns. Give every batch of the pass, in order.
    pub fn write_batch(&mut self, batch: &Batch, columns: &[&[u8]]) -> Result<()> {
        let rows = batch.rows;
        let place = &self.place;
        check(&self.dtypes, rows, columns).at(place)?;
        isobit_threads::limit(self.threads, || match (&mut self.route, &mut self.sink) {
            (Route::Converted(own), FormatWriter::Csv(writer)) if own.fits(batch) => {
                let runs;
                let meanings = own.meanings(batch.file);
                let part = match &batch.own {
                    OwnRows::Typed(blocks) if own.is_as_typed(batch.file) => {
                        InputPart::Typed(blocks)
                    }
                    OwnRows::Stored(cells) if own.is_in_order(batch.file) => {
                        InputPart::Columns(cells, meanings)
                    }
                    other => {
                        runs = own.convert(batch.file, other);
                        match &runs[..] {
                            [only] => InputPart::Columns(only, meanings),
                            runs => InputPart::Runs(runs, meanings),
                        }
                    }
                };
                writer.write(part, rows, columns).at(place)
            }
            (Route::Converted(own), FormatWriter::Parquet(writer)) if own.fits(batch) => {
                writer.write_group(&own.convert(batch.file, &batch.own), columns).at(place)
            }
            (Route::Copied(copier, input), FormatWriter::Parquet(writer)) => {
                copier.check_input().at(input)?;
                copier.write(writer, rows, columns).at(place)
            }
            _ => invalid!("the batch is not from the table that this one extends").at(place),
        })
    }

    /// Whether it has room for [texts](Self::write_batch_with_texts).
    pub fn takes_texts(&self) -> bool {
        match &self.sink {
            FormatWriter::Csv(_) => true,
            FormatWriter::Parquet(writer) => writer.takes_texts(),
        }
    }

    /// [`write_batch`](Self::write_batch), with a list for each new column of the rows in which it
    /// has a text instead.
    pub fn write_batch_with_texts(
        &mut self,
        batch: &Batch,
        columns: &[&[u8]],
        texts: Vec<Texts>,
    ) -> Result<()> {
        if !self.takes_texts() && texts.iter().any(|texts| !texts.is_empty()) {
            return invalid!("the table has no columns for texts").at(&self.place);
        }
        match &mut self.sink {
            FormatWriter::Csv(writer) => writer.set_texts(texts),
            FormatWriter::Parquet(writer) => writer.add_texts(batch.rows, texts),
        }
        self.write_batch(batch, columns)
    }

    /// Adds rows, any number of them, to a table that has only new columns.
    pub fn write(&mut self, columns: &[&[u8]]) -> Result<()> {
        let (Route::Alone, Some(first)) = (&self.route, columns.first()) else {
            return invalid!("the rows lack some of the table's columns").at(&self.place);
        };
        let rows = first.len() / self.dtypes[0].size();
        self.write_in_steps(rows, columns, &[], |_| Vec::new()).at(&self.place)
    }

    fn write_in_steps(
        &mut self,
        rows: usize,
        columns: &[&[u8]],
        meanings: &[Meaning],
        own: impl Fn(std::ops::Range<usize>) -> Vec<ColumnCells>,
    ) -> io::Result<()> {
        check(&self.dtypes, rows, columns)?;
        let step = CELLS_PER_WRITE.div_ceil(columns.len().max(1));
        for start in (0..rows).step_by(step) {
            let end = rows.min(start + step);
            let sized = columns.iter().zip(self.dtypes.iter().map(|dtype| dtype.size()));
            let new: Vec<_> = sized.map(|(bytes, size)| &bytes[start * size..end * size]).collect();
            let own = own(start..end);
            isobit_threads::limit(self.threads, || match &mut self.sink {
                FormatWriter::Csv(writer) => {
                    writer.write(InputPart::Columns(&own, meanings), end - start, &new)
                }
                FormatWriter::Parquet(writer) => writer.write_group(&[own], &new),
            })?;
        }
        Ok(())
    }

    /// Finishes the table and puts it in place.
    pub fn commit(self) -> Result<()> {
        self.sink.commit(&self.place)
    }
}

/// Checks that there is a column of `rows` elements for each type.
pub(crate) fn check(dtypes: &[DType], rows: usize, columns: &[&[u8]]) -> io::Result<()> {
    if columns.len() != dtypes.len() {
        return invalid!("{} new columns are given for {} fields", columns.len(), dtypes.len());
    }
    let mut pairs = dtypes.iter().zip(columns);
    pairs.try_for_each(|(&dtype, bytes)| crate::npy::check_len(dtype, &[rows], bytes))
}
