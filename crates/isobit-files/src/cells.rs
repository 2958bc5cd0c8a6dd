//! A column of any type, as bytes.

/// A column's cells, each null or the bytes of a value. Numbers are in native byte order.
#[derive(Clone, Default)]
pub(crate) struct ColumnCells {
    /// The values that are not null, end to end.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    present: Vec<bool>,
}

impl ColumnCells {
    pub(crate) fn with_capacity(rows: usize, bytes: usize) -> Self {
        let ends = Vec::with_capacity(rows);
        let present = Vec::with_capacity(rows);
        Self { bytes: Vec::with_capacity(bytes), ends, present }
    }

    #[inline]
    pub(crate) fn push(&mut self, cell: Option<&[u8]>) {
        self.bytes.extend_from_slice(cell.unwrap_or_default());
        self.ends.push(self.bytes.len());
        self.present.push(cell.is_some());
    }

    pub(crate) fn get(&self, row: usize) -> Option<&[u8]> {
        let start = if row == 0 { 0 } else { self.ends[row - 1] };
        self.present[row].then(|| &self.bytes[start..self.ends[row]])
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        (0..self.ends.len()).map(|row| self.get(row))
    }

    /// The cells of these rows. A column that was not read stays empty.
    pub(crate) fn picked(&self, rows: &[usize]) -> Self {
        let mut cells = Self::default();
        if self.len() > 0 {
            rows.iter().for_each(|&row| cells.push(self.get(row)));
        }
        cells
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(crate) fn has_nulls(&self) -> bool {
        self.present.contains(&false)
    }

    /// The values that are not null, end to end.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
