//! Parquet from Parquet: the input's column chunks are copied without being decoded.
//!
//! The output so has the input's row groups. One may hold the whole table, so the new columns wait
//! in a temporary file until their group is complete.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{ColumnChunkMetaData, KeyValue};

use super::file::Opened;
use super::reader::Reader;
use super::writer::{Group, Writer, write_column, write_elements};
use super::{arrow_schema, io_error};
use crate::error::invalid;
use crate::output::Output;
use crate::writer::{Plan, Slot};

pub(crate) struct Copier {
    input: Arc<Opened>,
    leaves: Vec<Vec<usize>>,
    /// The row group being collected.
    group: usize,
    /// Its batches so far, each with its new columns end to end, and their row counts.
    waiting: File,
    batches: Vec<usize>,
    rows: usize,
}

/// The input's key-value metadata, made true of the output.
fn metadata(input: &Opened, plan: &Plan, own: usize) -> Option<Vec<KeyValue>> {
    let replaces = plan.slots[..own].iter().any(|slot| matches!(slot, Slot::New(_)));
    let pairs = input.metadata.file_metadata().key_value_metadata()?.iter();
    let kept = pairs.filter_map(|pair| match pair.key.as_str() {
        "ARROW:schema" => {
            let value = arrow_schema::extend(pair.value.as_ref()?, plan, own, !replaces)?;
            Some(KeyValue::new(pair.key.clone(), value))
        }
        // These list the columns' types. pandas allows further columns, and Spark does not.
        "pandas" if replaces => None,
        "org.apache.spark.sql.parquet.row.metadata" | "parquet.avro.schema" | "avro.schema" => None,
        _ => Some(pair.clone()),
    });
    Some(kept.collect())
}

impl Copier {
    pub(crate) fn new(reader: &Reader, output: Output, plan: &Plan) -> io::Result<(Self, Writer)> {
        let own: Vec<_> = (0..reader.names.len()).map(|c| reader.column_type(c)).collect();
        let writer = Writer::new(output, plan, &own, metadata(&reader.file, plan, own.len()))?;
        let (input, leaves) = (reader.file.clone(), reader.leaves.clone());
        let waiting = tempfile::tempfile()?;
        Ok((Self { input, leaves, group: 0, waiting, batches: Vec::new(), rows: 0 }, writer))
    }

    /// Takes the new columns of the next batch.
    pub(crate) fn write(
        &mut self,
        writer: &mut Writer,
        rows: usize,
        new: &[&[u8]],
    ) -> io::Result<()> {
        let groups = self.input.metadata.row_groups();
        self.group += groups[self.group..].iter().take_while(|group| group.num_rows() == 0).count();
        let group_rows = groups.get(self.group).map_or(0, |group| group.num_rows() as usize);
        self.rows += rows;
        if self.rows > group_rows {
            return invalid!("the batches are not written in order");
        }
        new.iter().try_for_each(|bytes| self.waiting.write_all(bytes))?;
        self.batches.push(rows);
        if self.rows == group_rows {
            self.write_group(writer)?;
            (self.group, self.rows) = (self.group + 1, 0);
            self.batches.clear();
            self.waiting.rewind()?;
        }
        Ok(())
    }

    fn write_group(&mut self, writer: &mut Writer) -> io::Result<()> {
        let texts = std::mem::take(&mut writer.texts);
        let mut group = writer.file.next_row_group().map_err(io_error)?;
        let row_bytes =
            |count: usize| writer.dtypes[..count].iter().map(|t| t.size()).sum::<usize>();
        let whole_row = row_bytes(writer.dtypes.len());
        for &slot in &writer.slots {
            match slot {
                Slot::Own(column) => {
                    let chunks = self.input.metadata.row_group(self.group).columns();
                    for &leaf in &self.leaves[column] {
                        self.copy_chunk(&mut group, &chunks[leaf])?;
                    }
                }
                Slot::Texts(column) => write_column(&mut group, |sink| texts.write(sink, column))?,
                Slot::New(column) => write_column(&mut group, |sink| {
                    let (dtype, before) = (writer.dtypes[column], row_bytes(column));
                    let (mut start, mut bytes) = (0, Vec::new());
                    for &rows in &self.batches {
                        bytes.resize(rows * dtype.size(), 0);
                        self.waiting.seek(SeekFrom::Start(start + (rows * before) as u64))?;
                        self.waiting.read_exact(&mut bytes)?;
                        write_elements(sink, dtype, &bytes)?;
                        start += (rows * whole_row) as u64;
                    }
                    Ok(())
                })?,
            }
        }
        group.close().map(drop).map_err(io_error)
    }

    fn copy_chunk(&self, group: &mut Group, chunk: &ColumnChunkMetaData) -> io::Result<()> {
        let result = ColumnCloseResult {
            bytes_written: chunk.compressed_size() as u64,
            rows_written: self.rows as u64,
            metadata: chunk.clone(),
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        group.append_column(&*self.input.bytes, result).map_err(io_error)
    }
}
