//! A table's own columns on their way to an output, from files that may differ in format, order of
//! columns, separator and decimal mark.

use std::io;

use isobit_numerals::other_mark;

use crate::batch::{Batch, OwnRows};
use crate::cells::ColumnCells;
use crate::csv::{CsvStyle, Marks, Traits, TypedRows, push_converted, unquote};
use crate::error::{At, Result};
use crate::input::{FormatReader, TableFile};
use crate::meaning::Meaning;
use crate::parquet::ColumnType;
use crate::table::Table;
use crate::writer::{OutputColumns, Slot};

/// How the cells of one column of one file become the output's.
#[derive(Clone, Copy)]
enum Conversion {
    /// They stay as they are stored, or as they are typed but for their quotes.
    Kept,
    /// Numbers with these marks get the other decimal mark.
    OtherMark(Marks),
    /// Text with these marks becomes a value of the output's type.
    Parsed(Marks),
    /// Stored values with this meaning do, by way of their text.
    Respelled(Meaning),
}

struct FileColumns {
    places: Vec<usize>,
    conversions: Vec<Conversion>,
    /// What the converted cells stand for.
    meanings: Vec<Meaning>,
    is_as_typed: bool,
}

/// Its lists of columns are in the table's order.
pub(crate) struct OwnColumns {
    files: Vec<FileColumns>,
    /// The columns' types in a Parquet output.
    pub types: Vec<ColumnType>,
}

impl TableFile {
    /// Which of its own columns a plan writes.
    fn written(&self, plan: &OutputColumns) -> Vec<bool> {
        let mut is_written = vec![false; self.places.len()];
        for (&place, slot) in self.places.iter().zip(&plan.slots) {
            is_written[place] = matches!(slot, Slot::Own(_));
        }
        is_written
    }

    /// Calls `visit` with all its rows in turn, whatever is selected or tested, and rewinds it.
    pub(crate) fn each_run(
        &mut self,
        plan: &OutputColumns,
        mut visit: impl FnMut(&OwnRows),
    ) -> io::Result<()> {
        let is_written = self.written(plan);
        match &mut self.reader {
            FormatReader::Csv(reader) => {
                reader.source.allow_rewind()?;
                reader.rewind()?;
                while let Some(blocks) = reader.next_blocks()? {
                    visit(&OwnRows::Typed(blocks));
                }
                reader.rewind()
            }
            FormatReader::Parquet(reader) => {
                let mut cursor = reader.cursor_on(&is_written)?;
                while let Some((_, cells)) = cursor.next_run()? {
                    visit(&OwnRows::Stored(cells));
                }
                Ok(())
            }
        }
    }

    /// Makes its batches carry the cells that a plan writes.
    pub(crate) fn carry(&mut self, plan: &OutputColumns) -> Result<()> {
        let is_written = self.written(plan);
        match &mut self.reader {
            FormatReader::Csv(_) => Ok(()),
            FormatReader::Parquet(reader) => reader.carry(&is_written).at(&self.name),
        }
    }

    /// How the cells of each of the table's columns are read, to become values of another type.
    fn readings(&self, plan: &OutputColumns) -> Result<Vec<Conversion>> {
        let reading = |(&place, slot): (&usize, &Slot)| match (&self.reader, slot) {
            (FormatReader::Csv(reader), _) => Ok(Conversion::Parsed(reader.marks[place])),
            (FormatReader::Parquet(reader), Slot::Own(_)) => {
                reader.meaning(place).map(Conversion::Respelled)
            }
            (FormatReader::Parquet(_), _) => Ok(Conversion::Kept),
        };
        self.places.iter().zip(&plan.slots).map(reading).collect::<io::Result<_>>().at(&self.name)
    }
}

impl OwnColumns {
    /// For text in this style, or else for Parquet. Columns that have no one Parquet type get it
    /// from their values, which takes a pass.
    pub(crate) fn new(
        table: &mut Table,
        plan: &OutputColumns,
        style: Option<CsvStyle>,
    ) -> Result<Self> {
        match style {
            Some(style) => Self::for_text(table, plan, style),
            None => isobit_threads::limit(table.threads, || Self::for_parquet(table, plan)),
        }
    }

    fn for_text(table: &Table, plan: &OutputColumns, style: CsvStyle) -> Result<Self> {
        let first = match &table.first().reader {
            FormatReader::Csv(reader) => Some(reader),
            FormatReader::Parquet(_) => None,
        };
        let mut files = Vec::new();
        for file in &table.files {
            let convert = |(column, reading): (usize, Conversion)| {
                let decimal = first.map_or(style.decimal, |first| first.marks[column].decimal);
                match reading {
                    Conversion::Parsed(marks) if marks.decimal != decimal => {
                        (Conversion::OtherMark(marks), Meaning::Text)
                    }
                    Conversion::Respelled(meaning) => (Conversion::Kept, meaning),
                    _ => (Conversion::Kept, Meaning::Text),
                }
            };
            let (conversions, meanings): (Vec<_>, _) =
                file.readings(plan)?.into_iter().enumerate().map(convert).unzip();
            let has_same_separator = matches!((first, &file.reader),
                (Some(first), FormatReader::Csv(own)) if first.layout.separator == own.layout.separator);
            let is_as_typed = has_same_separator
                && file.places.is_sorted()
                && conversions.iter().all(|conversion| matches!(conversion, Conversion::Kept));
            files.push(FileColumns {
                places: file.places.clone(),
                conversions,
                meanings,
                is_as_typed,
            });
        }
        Ok(Self { files, types: Vec::new() })
    }

    fn for_parquet(table: &mut Table, plan: &OutputColumns) -> Result<Self> {
        let width = table.names().len();
        let stored = |column: usize| match (plan.slots[column], &table.first().reader) {
            (Slot::Own(_), _) => table.stored_type(column),
            (_, FormatReader::Parquet(reader)) => {
                Ok(Some((Meaning::Binary, reader.column_type(column))))
            }
            (_, FormatReader::Csv(_)) => Ok(None),
        };
        let stored: Vec<_> = (0..width).map(stored).collect::<Result<_>>()?;
        let mut files = Vec::new();
        let mut traits = vec![Traits::default(); width];
        for file in &mut table.files {
            let mut conversions = file.readings(plan)?;
            for (conversion, stored) in conversions.iter_mut().zip(&stored) {
                if stored.is_some() {
                    *conversion = Conversion::Kept;
                }
            }
            let own = FileColumns {
                places: file.places.clone(),
                conversions,
                meanings: Vec::new(),
                is_as_typed: false,
            };
            if stored.iter().any(Option::is_none) {
                file.each_run(plan, |rows| own.add_traits(rows, &mut traits)).at(&file.name)?;
            }
            files.push(own);
        }
        let mut is_numeric = vec![false; width];
        table.selection.numeric.iter().for_each(|&column| is_numeric[column] = true);
        let typed = |(column, stored): (usize, Option<_>)| {
            let meaning = traits[column].meaning(is_numeric[column]);
            stored.map_or_else(|| Ok((meaning, meaning.column_type(&plan.names[column])?)), Ok)
        };
        let typed = stored.into_iter().enumerate().map(typed);
        let (meanings, types): (Vec<_>, _) =
            typed.collect::<io::Result<_>>().at(&table.first().name)?;
        files.iter_mut().for_each(|file| file.meanings.clone_from(&meanings));
        Ok(Self { files, types })
    }

    /// Whether a batch can be one of the table's, with its cells.
    pub(crate) fn fits(&self, batch: &Batch) -> bool {
        self.files.get(batch.file).is_some_and(|file| match &batch.own {
            OwnRows::Typed(_) => true,
            OwnRows::Stored(cells) => cells.len() == file.places.len(),
        })
    }

    /// Whether a file has the columns in the table's order.
    pub(crate) fn is_in_order(&self, file: usize) -> bool {
        self.files[file].places.is_sorted()
    }

    /// Whether a file's rows can be written to text as those of the table's first file are.
    pub(crate) fn is_as_typed(&self, file: usize) -> bool {
        self.files[file].is_as_typed
    }

    /// What the cells that come from a file stand for.
    pub(crate) fn meanings(&self, file: usize) -> &[Meaning] {
        &self.files[file].meanings
    }

    /// The output's cells for some rows of a file, in runs that each have all the columns.
    pub(crate) fn convert(&self, file: usize, rows: &OwnRows) -> Vec<Vec<ColumnCells>> {
        let file = &self.files[file];
        match rows {
            OwnRows::Typed(blocks) => {
                isobit_threads::map(blocks, |block| file.convert_block(block))
            }
            OwnRows::Stored(cells) => {
                vec![isobit_threads::map(0..file.places.len(), |column| {
                    file.convert_stored(column, cells)
                })]
            }
        }
    }
}

impl FileColumns {
    fn add_traits(&self, rows: &OwnRows, traits: &mut [Traits]) {
        match rows {
            OwnRows::Typed(blocks) => {
                for found in isobit_threads::map(blocks, |block| self.traits_of(block)) {
                    traits
                        .iter_mut()
                        .zip(found)
                        .for_each(|(traits, found)| *traits = traits.merge(found));
                }
            }
            OwnRows::Stored(cells) => {
                let mut text = Vec::new();
                let mut plain = Vec::new();
                for ((traits, &place), conversion) in
                    traits.iter_mut().zip(&self.places).zip(&self.conversions)
                {
                    let Conversion::Respelled(meaning) = conversion else { continue };
                    for value in cells[place].iter().flatten() {
                        traits.add(
                            meaning.spell(value, &mut text),
                            Marks::certain(b'.'),
                            &mut plain,
                        );
                    }
                }
            }
        }
    }

    fn traits_of(&self, block: &TypedRows) -> Vec<Traits> {
        let mut traits = vec![Traits::default(); self.places.len()];
        let mut plain = Vec::new();
        block.for_each_row(|cells| {
            for ((traits, &place), conversion) in
                traits.iter_mut().zip(&self.places).zip(&self.conversions)
            {
                if let Conversion::Parsed(marks) = *conversion {
                    traits.add(&unquote(cells[place]), marks, &mut plain);
                }
            }
        });
        traits
    }

    fn convert_block(&self, block: &TypedRows) -> Vec<ColumnCells> {
        let mut columns: Vec<_> = self.places.iter().map(|_| ColumnCells::default()).collect();
        let mut plain = Vec::new();
        block.for_each_row(|cells| {
            for (index, column) in columns.iter_mut().enumerate() {
                let text = unquote(cells[self.places[index]]);
                match self.conversions[index] {
                    Conversion::Parsed(marks) => {
                        push_converted(column, &text, self.meanings[index], marks, &mut plain)
                    }
                    Conversion::OtherMark(marks) if marks.read(&text, &mut plain).is_ok() => {
                        let swapped = |&byte: &u8| {
                            if matches!(byte, b'.' | b',') { other_mark(byte) } else { byte }
                        };
                        plain.clear();
                        plain.extend(text.iter().map(swapped));
                        column.push(Some(&plain));
                    }
                    _ => column.push(Some(&text)),
                }
            }
        });
        columns
    }

    fn convert_stored(&self, column: usize, cells: &[ColumnCells]) -> ColumnCells {
        let cells = &cells[self.places[column]];
        let Conversion::Respelled(meaning) = self.conversions[column] else { return cells.clone() };
        let mut converted = ColumnCells::default();
        let mut text = Vec::new();
        let mut plain = Vec::new();
        for cell in cells.iter() {
            let Some(value) = cell else {
                converted.push(None);
                continue;
            };
            let text = meaning.spell(value, &mut text);
            push_converted(
                &mut converted,
                text,
                self.meanings[column],
                Marks::certain(b'.'),
                &mut plain,
            );
        }
        converted
    }
}
