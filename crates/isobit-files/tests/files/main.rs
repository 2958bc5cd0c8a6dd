//! The crate's public behaviour, on files in temporary folders.

mod arrays;
mod atomic;
mod csv_in;
mod csv_layout;
mod csv_out;
mod dialects;
mod parquet;
mod parquet_footers;

use std::fs;
use std::path::PathBuf;

use isobit_files::{DType, Field, ReadOptions, Result, Table, TableWriter, Wanted};

/// A temporary folder.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    fn open(&self, name: &str) -> Table {
        Table::open(&self.path(name), &ReadOptions { threads: 2, ..Default::default() }).unwrap()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn count(&self) -> usize {
        fs::read_dir(self.0.path()).unwrap().count()
    }

    /// Extends a table with copies of its columns, each given as (source, new name).
    fn extend(&self, input: &str, output: &str, copies: &[(&str, &str)]) -> Result<()> {
        let mut table = self.open(input);
        let wanted: Vec<_> = copies.iter().map(|copy| Wanted::Number(copy.0)).collect();
        let dtypes = table.select(&wanted)?;
        let fields: Vec<_> =
            copies.iter().zip(dtypes).map(|(c, dtype)| field(c.1, dtype)).collect();
        let mut writer = TableWriter::extend(&self.path(output), &mut table, &fields)?;
        while let Some(batch) = table.next_batch()? {
            let columns: Vec<_> = (0..copies.len()).map(|index| batch.column(index)).collect();
            writer.write_batch(&batch, &columns)?;
        }
        writer.commit()
    }

    /// A table as CSV.
    fn as_csv(&self, name: &str) -> String {
        self.extend(name, "shown.csv", &[]).unwrap();
        self.text("shown.csv")
    }
}

fn field(name: &str, dtype: DType) -> Field<'_> {
    Field::new(name, dtype)
}

/// The rest of the pass's elements in the column selected at `index`.
fn drain<T: bytemuck::Pod>(table: &mut Table, index: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    while let Some(batch) = table.next_batch()? {
        values.extend_from_slice(bytemuck::cast_slice(batch.column(index)));
    }
    Ok(values)
}

#[track_caller]
fn assert_fails<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().unwrap_or_else(|| panic!("no error, for {parts:?}")).to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not in: {message}");
}
