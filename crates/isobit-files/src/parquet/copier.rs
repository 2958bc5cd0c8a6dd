//! Parquet from Parquet: the input's column chunks are checked, and then copied as they are.
//!
//! The output so has the input's row groups. One may hold the whole table, so the new columns wait
//! in a temporary file until their group is complete.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use parquet::basic::{ColumnOrder, SortOrder, Type as Physical};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;

use super::check::check_chunk;
use super::file::ParquetFile;
use super::footer::without_bounds;
use super::io_error;
use super::reader::ParquetReader;
use super::writer::{ParquetWriter, RowGroupWriter, write_column, write_elements};
use crate::error::invalid;
use crate::output::Output;
use crate::writer::{OutputColumns, Slot};

pub(crate) struct Copier {
    input: Arc<ParquetFile>,
    leaves: Vec<Vec<usize>>,
    /// The leaves that are copied, and that the table's own pass does not decode.
    unread: Vec<usize>,
    /// The row group being collected.
    group: usize,
    /// Its batches so far, each with its new columns end to end, and their row counts.
    waiting: File,
    batches: Vec<usize>,
    rows: usize,
}

impl Copier {
    pub(crate) fn new(
        reader: &ParquetReader,
        output: Output,
        plan: &OutputColumns,
    ) -> io::Result<(Self, ParquetWriter)> {
        let own: Vec<_> = (0..reader.names.len()).map(|c| reader.column_type(c)).collect();
        let writer = ParquetWriter::new(output, plan, &own, reader.metadata_for(plan))?;
        let read: HashSet<_> = reader.selected.cursor.leaves.iter().flatten().collect();
        let copied = plan.slots.iter().flat_map(|&slot| match slot {
            Slot::Own(column) => &reader.leaves[column][..],
            Slot::New(_) | Slot::Texts(_) => &[],
        });
        let copier = Self {
            input: reader.file.clone(),
            leaves: reader.leaves.clone(),
            unread: copied.filter(|leaf| !read.contains(leaf)).copied().collect(),
            group: 0,
            waiting: tempfile::tempfile()?,
            batches: Vec::new(),
            rows: 0,
        };
        Ok((copier, writer))
    }

    /// Call it before each [`write`](Self::write). If a row group starts there, it checks that
    /// group's chunks, so its errors are the input's.
    pub(crate) fn check_input(&mut self) -> io::Result<()> {
        let groups = self.input.metadata.row_groups();
        self.group += groups[self.group..].iter().take_while(|group| group.num_rows() == 0).count();
        if !self.batches.is_empty() || self.group == groups.len() {
            return Ok(());
        }
        let check = |&leaf: &usize| check_chunk(&self.input, self.group, leaf);
        isobit_threads::map(&self.unread, check).into_iter().collect()
    }

    /// Takes the new columns of the next batch.
    pub(crate) fn write(
        &mut self,
        writer: &mut ParquetWriter,
        rows: usize,
        new: &[&[u8]],
    ) -> io::Result<()> {
        let groups = self.input.metadata.row_groups();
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

    fn write_group(&mut self, writer: &mut ParquetWriter) -> io::Result<()> {
        let texts = std::mem::take(&mut writer.texts);
        // For each new column, and then for their end, the bytes of a row before it.
        let mut before = vec![0];
        for (column, dtype) in writer.dtypes.iter().enumerate() {
            before.push(before[column] + dtype.size());
        }
        let whole_row = before[writer.dtypes.len()];
        let write_slot = |group: &mut RowGroupWriter, slot: Slot| match slot {
            Slot::Own(column) => {
                self.leaves[column].iter().try_for_each(|&leaf| self.copy_chunk(group, leaf))
            }
            Slot::Texts(column) => write_column(group, |sink| texts.write(sink, column)),
            Slot::New(column) => write_column(group, |sink| {
                let dtype = writer.dtypes[column];
                let mut waiting = &self.waiting;
                let mut start = 0;
                let mut bytes = Vec::new();
                for &rows in &self.batches {
                    bytes.resize(rows * dtype.size(), 0);
                    waiting.seek(SeekFrom::Start(start + (rows * before[column]) as u64))?;
                    waiting.read_exact(&mut bytes)?;
                    write_elements(sink, dtype, writer.notations[column], &bytes)?;
                    start += (rows * whole_row) as u64;
                }
                Ok(())
            }),
        };
        writer.file.add(|group| writer.slots.iter().try_for_each(|&slot| write_slot(group, slot)))
    }

    /// Whether a leaf's least and greatest values were found in an order that the output declares.
    fn has_known_order(&self, chunk: &ColumnChunkMetaData, leaf: usize) -> bool {
        match self.input.metadata.file_metadata().column_order(leaf) {
            ColumnOrder::TYPE_DEFINED_ORDER(_) | ColumnOrder::IEEE_754_TOTAL_ORDER => true,
            // Writers that declare no order compared everything as signed, and bytes one by one.
            ColumnOrder::UNDEFINED => match chunk.column_type() {
                Physical::BOOLEAN | Physical::FLOAT | Physical::DOUBLE => true,
                Physical::INT32 | Physical::INT64 => {
                    chunk.column_descr().sort_order() == SortOrder::SIGNED
                }
                _ => false,
            },
            _ => false,
        }
    }

    fn copy_chunk(&self, group: &mut RowGroupWriter, leaf: usize) -> io::Result<()> {
        let chunk = self.input.metadata.row_group(self.group).column(leaf);
        let mut metadata = chunk.clone().into_builder();
        if let Some(statistics) = chunk.statistics().filter(|_| !self.has_known_order(chunk, leaf))
        {
            metadata = metadata.set_statistics(without_bounds(statistics));
        }
        let result = ColumnCloseResult {
            bytes_written: chunk.compressed_size() as u64,
            rows_written: self.rows as u64,
            metadata: metadata.build().map_err(io_error)?,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        group.append_column(&*self.input.bytes, result).map_err(io_error)
    }
}
