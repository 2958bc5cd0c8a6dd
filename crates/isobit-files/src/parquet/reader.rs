//! Reading a Parquet table's columns run by run.

use std::fs::File;
use std::io;
use std::sync::Arc;

use isobit_ir::DType;
use parquet::file::metadata::KeyValue;
use parquet::schema::types::{SchemaDescriptor, TypePtr};

use super::columns::{Decoder, has_words};
use super::cursor::Cursor;
use super::dates::time_zone;
use super::file::ParquetFile;
use super::key_values::Changes;
use super::times::ArrowTime;
use crate::batch::OwnRows;
use crate::cells::ColumnCells;
use crate::content::{Content, Evidence, Question};
use crate::dates::{Notation, TimeScale};
use crate::error::{invalid, problem};
use crate::input::{Decoded, FileRows, Form, Request};
use crate::meaning::Meaning;
use crate::writer::OutputColumns;

/// Some columns that are read together.
pub(super) struct ColumnSet {
    pub cursor: Cursor,
    decoders: Vec<Decoder>,
}

impl ColumnSet {
    fn none(file: &Arc<ParquetFile>) -> Self {
        Self { cursor: Cursor::new(file.clone(), Vec::new()), decoders: Vec::new() }
    }

    /// `row_number` gives a row's number in the file, for messages.
    fn decode(
        &self,
        columns: Vec<ColumnCells>,
        names: &[String],
        row_number: &(dyn Fn(usize) -> usize + Sync),
    ) -> io::Result<Vec<Decoded>> {
        let decoded = isobit_threads::map(self.decoders.iter().zip(columns), |(decoder, cells)| {
            decoder.decode(cells).map_err(|(row, why)| {
                problem!(
                    "row {}, column `{}`: {why}",
                    row_number(row),
                    names[decoder.request.column]
                )
            })
        });
        decoded.into_iter().collect()
    }
}

pub(crate) struct ParquetReader {
    pub names: Vec<String>,
    pub(super) file: Arc<ParquetFile>,
    /// The leaf columns that store each column. A nested one may have several.
    pub(super) leaves: Vec<Vec<usize>>,
    pub(super) selected: ColumnSet,
    /// The columns that decide which rows are kept, if not all are.
    tested: Option<ColumnSet>,
    /// The columns that a writer needs.
    carried: Option<Cursor>,
    /// The rows of the last run.
    run: std::ops::Range<usize>,
}

impl ParquetReader {
    pub(crate) fn open(file: File) -> io::Result<Self> {
        let file = Arc::new(ParquetFile::new(file)?);
        let schema = file.metadata.file_metadata().schema_descr();
        let fields = schema.root_schema().get_fields();
        let names = fields.iter().map(|field| field.name().to_owned()).collect();
        let mut leaves = vec![Vec::new(); fields.len()];
        for leaf in 0..schema.num_columns() {
            leaves[schema.get_column_root_idx(leaf)].push(leaf);
        }
        let selected = ColumnSet::none(&file);
        Ok(Self { names, file, leaves, selected, tested: None, carried: None, run: 0..0 })
    }

    fn schema(&self) -> &SchemaDescriptor {
        self.file.metadata.file_metadata().schema_descr()
    }

    pub(crate) fn column_type(&self, column: usize) -> TypePtr {
        self.schema().root_schema().get_fields()[column].clone()
    }

    /// The one leaf of a column that is not nested.
    fn leaf(&self, column: usize) -> io::Result<usize> {
        let is_primitive = self.column_type(column).is_primitive();
        match self.leaves[column][..] {
            [leaf] if is_primitive && self.schema().column(leaf).max_rep_level() == 0 => Ok(leaf),
            _ => invalid!(
                "column `{}` is nested (a list, struct or map), \
                 so it can only be carried over to a .parquet output, from all the rows of one file",
                self.names[column]
            ),
        }
    }

    pub(crate) fn meaning(&self, column: usize) -> io::Result<Meaning> {
        Ok(Meaning::of(&self.schema().column(self.leaf(column)?)))
    }

    /// A cursor on the marked columns. It gives no cells for the others.
    pub(crate) fn cursor_on(&self, is_read: &[bool]) -> io::Result<Cursor> {
        let leaves = (0..)
            .zip(is_read)
            .map(|(column, &is_read)| is_read.then(|| self.leaf(column)).transpose());
        Ok(Cursor::new(self.file.clone(), leaves.collect::<io::Result<_>>()?))
    }

    /// Makes its rows come with the cells of the marked columns, until the next selection.
    pub(crate) fn carry(&mut self, is_read: &[bool]) -> io::Result<()> {
        self.carried = Some(self.cursor_on(is_read)?);
        Ok(())
    }

    /// Its key-value metadata, made true of an output that has its columns in their types.
    pub(crate) fn metadata_for(&self, plan: &OutputColumns) -> Option<Vec<KeyValue>> {
        let pairs = self.file.metadata.file_metadata().key_value_metadata()?;
        Some(Changes::new(plan, self.names.len()).apply(pairs))
    }

    /// What some columns hold: by their types, and for strings by their values.
    pub(crate) fn survey(
        &self,
        columns: &[usize],
        question: Question,
    ) -> io::Result<Vec<Evidence>> {
        let survey = |&column: &usize| {
            let time = || ArrowTime::of(self.file.metadata.file_metadata(), column);
            Ok(Evidence::certain(match self.meaning(column)? {
                Meaning::Number(DType::I64)
                    if matches!(time(), Some(ArrowTime::Duration { .. })) =>
                {
                    Content::Durations
                }
                Meaning::Number(_) | Meaning::Decimal { .. } => Content::Numbers,
                Meaning::Date => Content::Dates(Notation::Date),
                Meaning::Time { .. } => Content::Dates(Notation::Time),
                Meaning::Timestamp { utc: true, .. } => Content::Dates(Notation::Instant),
                Meaning::Timestamp { .. } | Meaning::JulianTimestamp => {
                    Content::Dates(Notation::Timestamp)
                }
                Meaning::Binary | Meaning::Uuid | Meaning::Opaque => Content::Texts,
                Meaning::Text => return self.survey_strings(column, question),
            }))
        };
        columns.iter().map(survey).collect()
    }

    fn survey_strings(&self, column: usize, question: Question) -> io::Result<Evidence> {
        let mut cursor = Cursor::new(self.file.clone(), vec![Some(self.leaf(column)?)]);
        let mut evidence = Evidence::default();
        while evidence.is_open(question)
            && let Some((_, columns)) = cursor.next_run()?
        {
            for cell in columns[0].iter().flatten() {
                if evidence.wants_more(question) {
                    evidence.add(cell.trim_ascii());
                }
            }
        }
        // Strings are no numbers, even if they are all digits.
        let are_dates = matches!(evidence.content(), Content::Dates(_) | Content::Missing);
        Ok(if are_dates { evidence } else { Evidence::certain(Content::Texts) })
    }

    /// Whether a leaf holds a null, by the file's statistics or else by reading it.
    fn has_nulls(&self, leaf: usize) -> io::Result<bool> {
        if self.schema().column(leaf).max_def_level() == 0 {
            return Ok(false);
        }
        let groups = self.file.metadata.row_groups().iter();
        let counts = groups.map(|group| group.column(leaf).statistics()?.null_count_opt());
        if let Some(counts) = counts.collect::<Option<Vec<_>>>() {
            return Ok(counts.iter().any(|&count| count > 0));
        }
        let mut cursor = Cursor::new(self.file.clone(), vec![Some(leaf)]);
        while let Some((_, columns)) = cursor.next_run()? {
            if columns[0].has_nulls() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn number_type(&self, column: usize) -> io::Result<DType> {
        let what = match self.meaning(column)? {
            Meaning::Number(dtype) if dtype.is_float() => return Ok(dtype),
            Meaning::Number(dtype) if !self.has_nulls(self.leaf(column)?)? => return Ok(dtype),
            Meaning::Number(_) | Meaning::Decimal { .. } => return Ok(DType::F64),
            Meaning::Date => "dates",
            Meaning::Time { .. } => "times of day",
            Meaning::Timestamp { .. } | Meaning::JulianTimestamp => "timestamps",
            Meaning::Text => "text",
            Meaning::Binary | Meaning::Uuid | Meaning::Opaque => "bytes",
        };
        invalid!("column `{}` holds {what}, not numbers", self.names[column])
    }

    /// The digits of a second, if a spreadsheet gets durations from the column. It takes no zone.
    fn duration(&self, selected: Request) -> io::Result<Option<u32>> {
        if selected.form != Form::Cells {
            return Ok(None);
        }
        let holds_i64 = self.meaning(selected.column)? == Meaning::Number(DType::I64);
        match ArrowTime::of(self.file.metadata.file_metadata(), selected.column) {
            Some(ArrowTime::Duration { digits }) if holds_i64 => Ok(Some(digits)),
            Some(ArrowTime::Zoned(zone)) => invalid!(
                "column `{}` has the time zone {}, and a cell has none; \
                 save its local times without the zone, or convert it to UTC",
                self.names[selected.column],
                crate::error::excerpt(zone.as_bytes())
            ),
            _ => Ok(None),
        }
    }

    fn decoder(&self, request: Request) -> io::Result<Decoder> {
        let Request { column, form } = request;
        let meaning = self.meaning(column)?;
        let dtype = match (form, meaning) {
            (Form::Stored | Form::Spelled | Form::Date(_), _)
            | (Form::Cells | Form::Float, Meaning::Number(_)) => DType::F64,
            (Form::Cells, _) if has_words(meaning) => DType::F64,
            _ => self.number_type(column)?,
        };
        let is_local = matches!(form, Form::Date(reading) if reading.scale == TimeScale::Local);
        let zone = match is_local.then(|| ArrowTime::of(self.file.metadata.file_metadata(), column))
        {
            Some(Some(ArrowTime::Zoned(name))) => Some(time_zone(&name)?),
            _ => None,
        };
        Ok(Decoder { request, meaning, dtype, duration: self.duration(request)?, zone })
    }

    pub(crate) fn select(&mut self, requests: &[Request]) -> io::Result<Vec<DType>> {
        let decoders: Vec<_> =
            requests.iter().map(|&request| self.decoder(request)).collect::<io::Result<_>>()?;
        let leaves = requests.iter().map(|request| self.leaf(request.column).map(Some));
        let cursor = Cursor::new(self.file.clone(), leaves.collect::<io::Result<_>>()?);
        self.selected = ColumnSet { cursor, decoders };
        self.carried = None;
        Ok(self.selected.decoders.iter().map(|decoder| decoder.dtype).collect())
    }

    pub(crate) fn test_selected(&mut self) {
        self.tested = Some(std::mem::replace(&mut self.selected, ColumnSet::none(&self.file)));
    }

    pub(crate) fn rewind(&mut self) {
        let sets = self.tested.iter_mut().chain([&mut self.selected]);
        sets.map(|set| &mut set.cursor).chain(&mut self.carried).for_each(Cursor::rewind);
        self.run = 0..0;
    }

    /// The next rows, with the tested columns if there are such, or else the selected ones.
    pub(crate) fn next_rows(&mut self) -> io::Result<Option<FileRows>> {
        let set = self.tested.as_mut().unwrap_or(&mut self.selected);
        let Some((count, columns)) = set.cursor.next_run()? else {
            // The cursors that follow let go of their pages too.
            self.carried
                .iter_mut()
                .chain([&mut self.selected.cursor])
                .try_for_each(|cursor| cursor.next_run().map(drop))?;
            return Ok(None);
        };
        let first = self.run.end;
        self.run = first..first + count;
        let columns = set.decode(columns, &self.names, &|row| first + row + 1)?;
        let own = self.carried.as_mut().map_or(Ok(Vec::new()), |cursor| cursor.follow(count))?;
        Ok(Some(FileRows { count, columns, own: OwnRows::Stored(own) }))
    }

    /// Some of the last run's rows, with the selected columns. Call it once for each run.
    pub(crate) fn keep(&mut self, own: &[ColumnCells], kept: &[usize]) -> io::Result<FileRows> {
        let picked =
            |columns: &[ColumnCells]| isobit_threads::map(columns, |cells| cells.picked(kept));
        let columns = picked(&self.selected.cursor.follow(self.run.len())?);
        let first = self.run.start;
        let columns = self.selected.decode(columns, &self.names, &|row| first + kept[row] + 1)?;
        Ok(FileRows { count: kept.len(), columns, own: OwnRows::Stored(picked(own)) })
    }
}
