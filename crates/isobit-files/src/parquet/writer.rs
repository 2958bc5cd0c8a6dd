//! Writing a Parquet file, a row group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use bytemuck::pod_read_unaligned as read;
use bytes::Bytes;
use isobit_ir::DType;
use parquet::basic::Compression;
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::file::metadata::{KeyValue, RowGroupMetaData};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedRowGroupWriter, TrackedWrite};
use parquet::schema::types::{ColumnPath, SchemaDescriptor, Type, TypePtr};

use super::footer::{field_id, footer, writable};
use super::io_error;
use crate::batch::Texts;
use crate::cells::ColumnCells;
use crate::dates::{DAY, Notation};
use crate::error::invalid;
use crate::meaning::Meaning;
use crate::output::Output;
use crate::table::Positions;
use crate::writer::{OutputColumns, Slot};

pub(crate) struct ParquetWriter {
    pub(super) file: RowGroups,
    pub(super) slots: Vec<Slot>,
    pub(super) dtypes: Vec<DType>,
    pub(super) notations: Vec<Notation>,
    pub(super) texts: PendingTexts,
}

/// The texts of the row group that is written next.
#[derive(Default)]
pub(super) struct PendingTexts {
    rows: usize,
    columns: Vec<Texts>,
}

impl PendingTexts {
    /// Writes those of a new column, with nulls between them.
    pub(super) fn write(&self, writer: &mut ColumnWriter, column: usize) -> io::Result<()> {
        const STEP: usize = 1 << 16;
        let mut texts = self.columns.get(column).into_iter().flatten().peekable();
        (0..self.rows).step_by(STEP).try_for_each(|start| {
            let mut cells = ColumnCells::default();
            for row in start..self.rows.min(start + STEP) {
                cells.push(texts.next_if(|text| text.0 == row).map(|text| text.1.as_bytes()));
            }
            write_cells(writer, &cells)
        })
    }
}

pub(super) type RowGroupWriter<'a> = SerializedRowGroupWriter<'a, Output>;

/// A file up to its footer.
pub(super) struct RowGroups {
    output: TrackedWrite<Output>,
    schema: Arc<SchemaDescriptor>,
    properties: Arc<WriterProperties>,
    written: Vec<RowGroupMetaData>,
}

impl RowGroups {
    /// Adds a row group, whose columns `fill` writes.
    pub(super) fn add(
        &mut self,
        fill: impl FnOnce(&mut RowGroupWriter) -> io::Result<()>,
    ) -> io::Result<()> {
        let Ok(index) = self.written.len().try_into() else {
            return invalid!("it has more row groups than Parquet can number");
        };
        let mut group = RowGroupWriter::new(
            self.schema.clone(),
            self.properties.clone(),
            &mut self.output,
            index,
            None,
        );
        fill(&mut group)?;
        self.written.push(Arc::unwrap_or_clone(group.close().map_err(io_error)?));
        Ok(())
    }
}

impl ParquetWriter {
    /// Starts a file. `own` has the types of the input's columns.
    pub(crate) fn new(
        output: Output,
        plan: &OutputColumns,
        own: &[TypePtr],
        metadata: Option<Vec<KeyValue>>,
    ) -> io::Result<Self> {
        // Page indexes would wait in memory until the end, and so would the pages of a column with
        // a dictionary, whose row group may be as long as the file.
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_key_value_metadata(metadata);
        let positions = Positions::new(&plan.names);
        let mut fields = Vec::new();
        for (name, &slot) in plan.names.iter().zip(&plan.slots) {
            // Other programs refuse a Parquet file with a name twice.
            positions.find(name)?;
            fields.push(match slot {
                Slot::Own(column) => own[column].clone(),
                Slot::Texts(_) => Meaning::Text.column_type(name)?,
                Slot::New(column) => {
                    let path = ColumnPath::new(vec![name.clone()]);
                    properties = properties.set_column_dictionary_enabled(path, false);
                    let new = plan.meaning(column).column_type(name)?;
                    let replaced = own.get(fields.len());
                    writable(&new, replaced.and_then(|replaced| field_id(replaced)))?
                }
            });
        }
        let schema = Type::group_type_builder("schema").with_fields(fields).build();
        let mut file = RowGroups {
            output: TrackedWrite::new(output),
            schema: Arc::new(SchemaDescriptor::new(Arc::new(schema.map_err(io_error)?))),
            properties: Arc::new(properties.build()),
            written: Vec::new(),
        };
        file.output.write_all(b"PAR1")?;
        let slots = plan.slots.clone();
        let dtypes = plan.dtypes.clone();
        let notations = plan.notations.clone();
        Ok(Self { file, slots, dtypes, notations, texts: PendingTexts::default() })
    }

    pub(crate) fn takes_texts(&self) -> bool {
        self.slots.iter().any(|slot| matches!(slot, Slot::Texts(_)))
    }

    /// Takes the texts of the next `rows` rows.
    pub(crate) fn add_texts(&mut self, rows: usize, texts: Vec<Texts>) {
        let PendingTexts { rows: before, columns } = &mut self.texts;
        columns.resize(texts.len(), Texts::new());
        for (column, texts) in columns.iter_mut().zip(texts) {
            column.extend(texts.into_iter().map(|(row, text)| (*before + row, text)));
        }
        *before += rows;
    }

    /// Writes a row group. Each part of `own` has all the input's columns for some of its rows.
    pub(crate) fn write_group(
        &mut self,
        own: &[Vec<ColumnCells>],
        new: &[&[u8]],
    ) -> io::Result<()> {
        let texts = std::mem::take(&mut self.texts);
        self.file.add(|group| {
            self.slots.iter().try_for_each(|&slot| {
                write_column(group, |writer| match slot {
                    Slot::Own(column) => {
                        own.iter().try_for_each(|part| write_cells(writer, &part[column]))
                    }
                    Slot::New(column) => write_elements(
                        writer, self.dtypes[column], self.notations[column], new[column],
                    ),
                    Slot::Texts(column) => texts.write(writer, column),
                })
            })
        })
    }

    pub(crate) fn finish(self) -> io::Result<Output> {
        let RowGroups { mut output, schema, properties, written } = self.file;
        output.write_all(&footer(&schema, &properties, written)?)?;
        output.flush()?;
        output.into_inner().map_err(io_error)
    }
}

/// Writes a row group's next column with `fill`.
pub(super) fn write_column(
    group: &mut RowGroupWriter,
    fill: impl FnOnce(&mut ColumnWriter) -> io::Result<()>,
) -> io::Result<()> {
    let Some(mut column) = group.next_column().map_err(io_error)? else {
        return invalid!("a row group has more columns than the table");
    };
    fill(column.untyped())?;
    column.close().map_err(io_error)
}

/// Writes a new column's elements, in the form that [`Meaning::column_type`] gives them.
pub(super) fn write_elements(
    writer: &mut ColumnWriter,
    dtype: DType,
    notation: Notation,
    bytes: &[u8],
) -> io::Result<()> {
    let mut cells = ColumnCells::with_capacity(bytes.len() / dtype.size(), bytes.len());
    for element in bytes.chunks_exact(dtype.size()) {
        if notation != Notation::Number {
            push_count(&mut cells, notation, Notation::count(element))?;
            continue;
        }
        let mut push_word = |word: i32| cells.push(Some(&word.to_ne_bytes()));
        match dtype {
            DType::I8 => push_word(read::<i8>(element).into()),
            DType::U8 => push_word(element[0].into()),
            DType::I16 => push_word(read::<i16>(element).into()),
            DType::U16 => push_word(read::<u16>(element).into()),
            DType::BF16 => push_word(i32::from(read::<u16>(element)) << 16),
            DType::F16 => cells.push(Some(&read::<u16>(element).to_le_bytes())),
            _ => cells.push(Some(element)),
        }
    }
    write_cells(writer, &cells)
}

fn push_count(cells: &mut ColumnCells, notation: Notation, count: Option<i64>) -> io::Result<()> {
    match (notation, count) {
        (_, None) => cells.push(None),
        (Notation::Date, Some(date)) if date % DAY != 0 => {
            return invalid!(
                "a result has a time of day, though its column began with dates alone; \
                 add `+ 0.0` to write timestamps"
            );
        }
        (Notation::Date, Some(date)) => cells.push(Some(&((date / DAY) as i32).to_ne_bytes())),
        (Notation::Time, Some(time)) => cells.push(Some(&time.rem_euclid(DAY).to_ne_bytes())),
        (_, Some(count)) => cells.push(Some(&count.to_ne_bytes())),
    }
    Ok(())
}

fn write_cells(writer: &mut ColumnWriter, cells: &ColumnCells) -> io::Result<()> {
    // Byte arrays are slices of one shared copy, taken in order.
    let slicer = || {
        let mut rest = Bytes::copy_from_slice(cells.bytes());
        move |value: &[u8]| ByteArray::from(rest.split_to(value.len()))
    };
    match writer {
        ColumnWriter::BoolColumnWriter(writer) => write_typed(writer, cells, |value| value[0] != 0),
        ColumnWriter::Int32ColumnWriter(writer) => write_typed(writer, cells, read),
        ColumnWriter::Int64ColumnWriter(writer) => write_typed(writer, cells, read),
        ColumnWriter::FloatColumnWriter(writer) => write_typed(writer, cells, read),
        ColumnWriter::DoubleColumnWriter(writer) => write_typed(writer, cells, read),
        ColumnWriter::Int96ColumnWriter(writer) => {
            write_typed(writer, cells, |value| Int96::from(read::<[u32; 3]>(value).to_vec()))
        }
        ColumnWriter::ByteArrayColumnWriter(writer) => write_typed(writer, cells, slicer()),
        ColumnWriter::FixedLenByteArrayColumnWriter(writer) => {
            let mut slice = slicer();
            write_typed(writer, cells, |value| slice(value).into())
        }
    }
}

fn write_typed<T: DataType>(
    writer: &mut ColumnWriterImpl<T>,
    cells: &ColumnCells,
    decode: impl FnMut(&[u8]) -> T::T,
) -> io::Result<()> {
    let values: Vec<_> = cells.iter().flatten().map(decode).collect();
    let levels: Vec<_> = cells.iter().map(|cell| i16::from(cell.is_some())).collect();
    let is_nullable = writer.get_descriptor().max_def_level() > 0;
    writer.write_batch(&values, is_nullable.then_some(&levels), None).map(drop).map_err(io_error)
}
