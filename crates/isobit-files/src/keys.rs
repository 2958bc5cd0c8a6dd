//! Group keys as dense ids.

use indexmap::IndexSet;

/// A column's distinct values. A value's id is its rank by first appearance.
#[derive(Default)]
pub(crate) struct Keys {
    /// Each value follows a marker byte, which leaves the empty string for null.
    values: IndexSet<Box<[u8]>, ahash::RandomState>,
    marked: Vec<u8>,
}

impl Keys {
    pub(crate) fn id(&mut self, value: Option<&[u8]>) -> u64 {
        self.marked.clear();
        if let Some(value) = value {
            self.marked.push(0);
            self.marked.extend_from_slice(value);
        }
        let known = self.values.get_index_of(self.marked.as_slice());
        known.unwrap_or_else(|| self.values.insert_full(self.marked.as_slice().into()).0) as u64
    }

    pub(crate) fn len(&self) -> usize {
        self.values.len()
    }

    /// The value with this id, which is below [`len`](Self::len).
    pub(crate) fn get(&self, id: usize) -> Option<&[u8]> {
        self.values[id].get(1..)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Option<&[u8]>> {
        (0..self.len()).map(|id| self.get(id))
    }
}
