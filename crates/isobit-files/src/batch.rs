//! A run of a table's rows.

use crate::cells::ColumnCells;
use crate::csv::TypedRows;

/// The rows of a column, in ascending order, that hold a text in place of a number.
pub type Texts = Vec<(usize, String)>;

/// Consecutive rows of a table, with the selected columns as arrays.
pub struct Batch {
    pub(crate) rows: usize,
    pub(crate) columns: Vec<AlignedBytes>,
    /// The number of the table's file that the rows are in.
    pub(crate) file: usize,
    pub(crate) own: OwnRows,
}

/// Rows as their file has them, for writing them again.
pub(crate) enum OwnRows {
    Typed(Vec<TypedRows>),
    /// A Parquet file's columns, if a writer has asked for them.
    Stored(Vec<ColumnCells>),
}

impl Batch {
    /// The number of rows, which is never 0.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The elements of the column that was selected at `index`, aligned to 8 bytes.
    ///
    /// # Panics
    /// If fewer columns were selected.
    pub fn column(&self, index: usize) -> &[u8] {
        let AlignedBytes { words, len, .. } = &self.columns[index];
        &bytemuck::cast_slice(words)[..*len]
    }

    /// The cells that are no numbers, of a column that was selected as [`ColumnCells`](crate::Wanted::Cells).
    ///
    /// # Panics
    /// If fewer columns were selected.
    pub fn texts(&self, index: usize) -> &[(usize, String)] {
        &self.columns[index].texts
    }
}

/// Bytes aligned for any element type.
pub(crate) struct AlignedBytes {
    words: Vec<u64>,
    len: usize,
    texts: Texts,
}

impl AlignedBytes {
    pub(crate) fn from_words(words: Vec<u64>) -> Self {
        Self { len: words.len() * 8, words, texts: Texts::new() }
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    pub(crate) fn with_texts(self, texts: Texts) -> Self {
        Self { texts, ..self }
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let mut words = vec![0; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self { words, len: bytes.len(), texts: Texts::new() }
    }
}
