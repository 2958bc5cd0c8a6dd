//! Reading some of a Parquet file's flat columns, run by run.

use std::io;
use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType};
use parquet::file::metadata::RowGroupMetaData;

use super::file::{ParquetFile, decoding};
use super::io_error;
use crate::cells::ColumnCells;
use crate::error::invalid;

/// A run has about this many bytes in all columns together, and at most this many rows.
const RUN_BYTES: u64 = 1 << 23;
const RUN_ROWS: u64 = 1 << 16;
/// The most bytes of one column in a run. A dictionary can make a small file expand without end.
const MAX_RUN_BYTES: usize = 1 << 30;

/// A place in a file. Every cursor on a file takes the same runs, and none spans two row groups.
pub(crate) struct Cursor {
    file: Arc<ParquetFile>,
    /// The leaf columns to read. A `None` gives no cells.
    pub(super) leaves: Vec<Option<usize>>,
    readers: Vec<Option<ColumnReader>>,
    next_group: usize,
    /// The rows left in this row group, and the length of its runs.
    left: usize,
    run: usize,
}

fn run_length(group: &RowGroupMetaData) -> usize {
    let rows = group.num_rows().max(1) as u64;
    let per_row = group.columns().iter().map(|chunk| {
        let bytes = chunk.unencoded_byte_array_data_bytes().unwrap_or(chunk.uncompressed_size());
        (bytes.max(0) as u64 / rows).min(RUN_BYTES) + 16
    });
    (RUN_BYTES / per_row.sum::<u64>().max(1)).clamp(1, RUN_ROWS) as usize
}

impl Cursor {
    pub(super) fn new(file: Arc<ParquetFile>, leaves: Vec<Option<usize>>) -> Self {
        Self { file, leaves, readers: Vec::new(), next_group: 0, left: 0, run: 0 }
    }

    pub(super) fn rewind(&mut self) {
        (self.next_group, self.left) = (0, 0);
    }

    /// The next run's row count and columns.
    pub(crate) fn next_run(&mut self) -> io::Result<Option<(usize, Vec<ColumnCells>)>> {
        let file = &self.file;
        while self.left == 0 {
            let Some(group) = file.metadata.row_groups().get(self.next_group) else {
                self.readers.clear();
                return Ok(None);
            };
            (self.left, self.run) = (group.num_rows() as usize, run_length(group));
            self.next_group += 1;
            let open = |leaf| {
                let chunk = group.column(leaf);
                decoding(chunk.column_descr(), || file.column_reader(chunk, self.left))
            };
            let readers = self.leaves.iter().map(|leaf| leaf.map(open).transpose());
            self.readers = readers.collect::<io::Result<_>>()?;
        }
        let rows = self.left.min(self.run);
        self.left -= rows;
        let columns = isobit_threads::map(self.readers.iter_mut().zip(&self.leaves), |pair| {
            let (Some(reader), &Some(leaf)) = pair else { return Ok(ColumnCells::default()) };
            let column = file.metadata.file_metadata().schema_descr().column(leaf);
            decoding(&column, || read(reader, rows))
        });
        Ok(Some((rows, columns.into_iter().collect::<io::Result<_>>()?)))
    }

    /// The columns of the next run, which another cursor found to have `rows` rows.
    pub(super) fn follow(&mut self, rows: usize) -> io::Result<Vec<ColumnCells>> {
        match self.next_run()? {
            Some((count, columns)) if count == rows => Ok(columns),
            _ => invalid!("its columns have different numbers of rows"),
        }
    }
}

fn read(reader: &mut ColumnReader, rows: usize) -> io::Result<ColumnCells> {
    match reader {
        ColumnReader::BoolColumnReader(reader) => read_typed(reader, rows),
        ColumnReader::Int32ColumnReader(reader) => read_typed(reader, rows),
        ColumnReader::Int64ColumnReader(reader) => read_typed(reader, rows),
        ColumnReader::Int96ColumnReader(reader) => read_typed(reader, rows),
        ColumnReader::FloatColumnReader(reader) => read_typed(reader, rows),
        ColumnReader::DoubleColumnReader(reader) => read_typed(reader, rows),
        ColumnReader::ByteArrayColumnReader(reader) => read_typed(reader, rows),
        ColumnReader::FixedLenByteArrayColumnReader(reader) => read_typed(reader, rows),
    }
}

fn read_typed<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    rows: usize,
) -> io::Result<ColumnCells> {
    let mut levels = Vec::new();
    let mut values = Vec::new();
    let (count, ..) =
        reader.read_records(rows, Some(&mut levels), None, &mut values).map_err(io_error)?;
    if count != rows {
        return invalid!("it has fewer values than the table has rows");
    }
    let len = values.iter().map(|value| value.as_bytes().len()).sum();
    if len > MAX_RUN_BYTES {
        return invalid!("{rows} of its rows hold {len} bytes, and the limit is {MAX_RUN_BYTES}");
    }
    if levels.iter().max().is_some_and(|&level| level > 1) {
        return invalid!("its levels of nesting do not fit its type");
    }
    // A column that cannot be null has no levels.
    levels.resize(rows, 1);
    let mut values = values.iter().map(AsBytes::as_bytes);
    let mut cells = ColumnCells::with_capacity(rows, len);
    for level in levels {
        cells.push(if level == 1 { values.next() } else { None });
    }
    Ok(cells)
}
