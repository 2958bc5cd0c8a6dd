//! Adding columns to the Arrow schema that pyarrow and polars store in a Parquet footer.
//!
//! That schema holds what Parquet's types cannot, such as time zones, durations and categories, and
//! it must list every column. It is a FlatBuffers message, whose references all point forward. So
//! a new root and field list go in front of the old message, and refer to its fields untouched.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use isobit_ir::{DType, Kind};

use super::key_values::{Changes, Revision};
use crate::meaning::Meaning;
use crate::writer::Slot;

/// The mark before a message's length.
pub(super) const CONTINUATION: [u8; 4] = [0xff; 4];
/// The tag of a `Schema` among the headers of a `Message`.
const SCHEMA: u32 = 1;
/// Stands for a reference until [`MessageBuilder::point`] sets it.
const LINK: Option<u32> = Some(0);

/// The schema of the output, from that of its input, both in base64. `None` if the input's is not
/// understood.
pub(super) fn extend(encoded: &str, changes: &Changes) -> Option<String> {
    let &Changes { plan, own, .. } = changes;
    let framed = STANDARD.decode(encoded).ok()?;
    let old = Message(framed.strip_prefix(&CONTINUATION).unwrap_or(&framed).get(4..)?);
    let root = old.follow(0)?;
    let version = old.short(old.field(root, 0)?)?;
    let schema = old.follow(old.field(root, 2)?)?;
    let fields = old.follow(old.field(schema, 1)?)?;
    if old.word(fields)? as usize != own {
        return None;
    }

    let mut new = MessageBuilder { bytes: vec![0; 4], into_old: Vec::new() };
    // Message: version, header type, header. Schema: endianness, fields, custom metadata.
    let message = new.table(0, &[Some(version.into()), Some(SCHEMA), LINK]);
    let parts = new.table(message[2], &[None, LINK, LINK]);
    new.notes(parts[2], old.notes(schema, 2)?, |key, value| changes.revise(key, value));
    let list = new.vector(parts[1], plan.slots.len(), &vec![0; 4 * plan.slots.len()]);
    let old_field = |column: usize| old.follow(fields + 4 + 4 * column);
    for (position, (&slot, name)) in plan.slots.iter().zip(&plan.names).enumerate() {
        let entry = list + 4 * position;
        let meaning = match slot {
            Slot::Own(column) => {
                new.into_old.push((entry, old_field(column)?));
                continue;
            }
            Slot::New(column) => plan.meaning(column),
            Slot::Texts(_) => Meaning::Text,
        };
        let notes = if position < own { old.notes(old_field(position)?, 6)? } else { Vec::new() };
        new.column(entry, name, meaning, notes);
    }
    new.align(8);
    for (from, to) in std::mem::take(&mut new.into_old) {
        new.point(from, new.bytes.len() + to);
    }
    new.bytes.extend_from_slice(old.0);
    new.align(8);
    let len = u32::try_from(new.bytes.len()).ok()?.to_le_bytes();
    Some(STANDARD.encode([&CONTINUATION[..], &len, &new.bytes].concat()))
}

/// An entry of the old message's custom metadata.
struct MetadataEntry<'a> {
    /// Where its table is.
    at: usize,
    key: &'a [u8],
    value: &'a [u8],
}

pub(super) struct Message<'a>(pub &'a [u8]);

impl<'a> Message<'a> {
    pub fn short(&self, at: usize) -> Option<u16> {
        Some(u16::from_le_bytes(*self.0.get(at..)?.first_chunk()?))
    }

    pub fn word(&self, at: usize) -> Option<u32> {
        Some(u32::from_le_bytes(*self.0.get(at..)?.first_chunk()?))
    }

    /// Where the reference at `at` points.
    pub fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.word(at)? as usize).filter(|&to| to < self.0.len())
    }

    /// Where a table keeps its field number `index`, if it has that field.
    pub fn field(&self, table: usize, index: usize) -> Option<usize> {
        let directory = table.checked_add_signed(-(self.word(table)? as i32 as isize))?;
        let entry = 4 + 2 * index;
        if entry >= self.short(directory)?.into() {
            return None;
        }
        self.short(directory + entry).filter(|&at| at != 0).map(|at| table + usize::from(at))
    }

    /// The string in a table's field number `index`. One that is left out is empty.
    fn string(&self, table: usize, index: usize) -> Option<&'a [u8]> {
        let Some(field) = self.field(table, index) else { return Some(&[]) };
        let at = self.follow(field)?;
        self.0.get(at + 4..)?.get(..self.word(at)? as usize)
    }

    /// The custom metadata in a table's field number `index`.
    fn notes(&self, table: usize, index: usize) -> Option<Vec<MetadataEntry<'a>>> {
        let Some(field) = self.field(table, index) else { return Some(Vec::new()) };
        let list = self.follow(field)?;
        let note = |position: usize| {
            let at = self.follow(list + 4 + 4 * position)?;
            Some(MetadataEntry { at, key: self.string(at, 0)?, value: self.string(at, 1)? })
        };
        (0..self.word(list)? as usize).map(note).collect()
    }
}

/// Writes objects front to back. Each takes the place of the reference that is to point to it.
struct MessageBuilder {
    bytes: Vec<u8>,
    /// The references that are to point into the old message, with their targets there.
    into_old: Vec<(usize, usize)>,
}

impl MessageBuilder {
    fn align(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }

    fn point(&mut self, from: usize, to: usize) {
        self.bytes[from..from + 4].copy_from_slice(&((to - from) as u32).to_le_bytes());
    }

    /// Adds a table and returns the places of its fields. Each takes four little-endian bytes,
    /// which suits the narrower types too.
    fn table(&mut self, from: usize, fields: &[Option<u32>]) -> Vec<usize> {
        let directory = self.bytes.len();
        let count = fields.len() as u16;
        let offsets = fields.iter().zip(1..).map(|(field, slot)| field.map_or(0, |_| 4 * slot));
        let entries = [4 + 2 * count, 4 + 4 * count].into_iter().chain(offsets);
        self.bytes.extend(entries.flat_map(u16::to_le_bytes));
        self.align(4);
        let table = self.bytes.len();
        self.point(from, table);
        self.bytes.extend(((table - directory) as u32).to_le_bytes());
        self.bytes.extend(fields.iter().flat_map(|field| field.unwrap_or(0).to_le_bytes()));
        (1..=fields.len()).map(|slot| table + 4 * slot).collect()
    }

    /// Adds a vector of `count` items, and returns the place of the first.
    fn vector(&mut self, from: usize, count: usize, items: &[u8]) -> usize {
        self.point(from, self.bytes.len());
        self.bytes.extend((count as u32).to_le_bytes());
        let first = self.bytes.len();
        self.bytes.extend_from_slice(items);
        self.align(4);
        first
    }

    fn string(&mut self, from: usize, text: &[u8]) {
        self.vector(from, text.len(), &[text, &[0]].concat());
    }

    /// Adds custom metadata: the old, as `revise` changes it.
    fn notes(
        &mut self,
        from: usize,
        old: Vec<MetadataEntry>,
        revise: impl Fn(&str, &str) -> Revision,
    ) {
        let revised = old.iter().map(|note| match [note.key, note.value].map(str::from_utf8) {
            [Ok(key), Ok(value)] => (note, revise(key, value)),
            _ => (note, Revision::Keep),
        });
        let kept: Vec<_> = revised.filter(|(_, it)| !matches!(it, Revision::Drop)).collect();
        let list = self.vector(from, kept.len(), &vec![0; 4 * kept.len()]);
        for ((note, revision), entry) in kept.into_iter().zip((list..).step_by(4)) {
            if let Revision::Replace(value) = revision {
                let pair = self.table(entry, &[LINK, LINK]);
                self.string(pair[0], note.key);
                self.string(pair[1], value.as_bytes());
            } else {
                self.into_old.push((entry, note.at));
            }
        }
    }

    /// Adds a new column. `notes` are those of the column
    /// that it replaces.
    fn column(&mut self, from: usize, name: &str, meaning: Meaning, notes: Vec<MetadataEntry>) {
        const INT: u32 = 2;
        const FLOAT: u32 = 3;
        const STRING: u32 = 5;
        const BOOL: u32 = 6;
        const DATE: u32 = 8;
        const TIME: u32 = 9;
        const TIMESTAMP: u32 = 10;
        const DAYS: Option<u32> = Some(0);
        const MICROSECONDS: Option<u32> = Some(2);
        // Int: width, signedness. FloatingPoint: half, single or double. Date: unit. Time: unit,
        // width. Timestamp: unit, zone.
        let (tag, parameters) = match meaning {
            Meaning::Date => (DATE, vec![DAYS]),
            Meaning::Time { .. } => (TIME, vec![MICROSECONDS, Some(64)]),
            Meaning::Timestamp { utc, .. } => (TIMESTAMP, vec![MICROSECONDS, LINK.filter(|_| utc)]),
            Meaning::Number(DType::Bool) => (BOOL, vec![]),
            Meaning::Number(DType::F16) => (FLOAT, vec![Some(0)]),
            Meaning::Number(DType::F32) => (FLOAT, vec![Some(1)]),
            Meaning::Number(DType::F64) => (FLOAT, vec![Some(2)]),
            Meaning::Number(dtype) => {
                let is_signed = dtype.kind() == Kind::Signed;
                (INT, vec![Some(8 * dtype.size() as u32), Some(is_signed.into())])
            }
            _ => (STRING, vec![]),
        };
        // Field: name, nullable, type tag, type, dictionary, children, custom metadata.
        let field = self.table(from, &[LINK, Some(1), Some(tag), LINK, None, LINK, LINK]);
        self.string(field[0], name.as_bytes());
        let parameters = self.table(field[3], &parameters);
        if let Meaning::Timestamp { utc: true, .. } = meaning {
            self.string(parameters[1], b"UTC");
        }
        self.vector(field[5], 0, &[]);
        self.notes(field[6], notes, |key, _| {
            // Arrow's extension types, and polars' enums and categories.
            let is_about_type = key.starts_with("ARROW:extension:") || key.starts_with("_PL_");
            if is_about_type { Revision::Drop } else { Revision::Keep }
        });
    }
}
