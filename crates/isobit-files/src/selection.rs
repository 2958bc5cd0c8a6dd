//! The columns that batches carry, and the ids that their keys and texts have so far.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::batch::AlignedBytes;
use crate::dates::{DateOrder, DatePart, Moment, TimeScale};
use crate::input::Decoded;
use crate::keys::KeyDictionary;

/// A column that the caller needs, by its name or failing that its [spelling](crate::Table::spelling).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted<'a> {
    /// The column's numbers.
    Number(&'a str),
    /// The column's values as i64 ids: 0, 1, 2 and so on, in order of first appearance.
    Key(&'a str),
    /// The same for the combinations of several keys.
    Keys(&'a [KeyName<'a>]),
    /// The column's values as i64 ids, which are equal where the texts are, in all such columns.
    /// See [`Table::number_texts`](crate::Table::number_texts).
    Text(&'a str),
    /// The column's dates and times as f64 microseconds since 1970 began, or NaN.
    Date(&'a str, TimeScale),
    /// Each row's number as i64, from 0.
    RowNumber,
    /// The column as a spreadsheet takes it: f64, with NaN for a cell that is blank or among
    /// [`Batch::texts`](crate::Batch::texts). Those are as typed: `TRUE` for a Parquet boolean, `'`
    /// before its strings, and ISO 8601 for its dates and times. Its durations are numbers of days.
    Cells(&'a str),
}

/// One of the keys that rows are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyName<'a> {
    /// The column.
    pub column: &'a str,
    /// The part of its dates that counts, if not the whole value.
    pub part: Option<DatePart>,
}

/// How long an id stands for the same text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TextIds {
    /// For one batch, so memory does not grow with the distinct texts.
    #[default]
    InABatch,
    /// For the whole table.
    Throughout,
}

/// A selected column. Each takes one of the readers' columns, but for those that say otherwise.
pub(crate) enum Selected {
    /// The readers give its elements.
    Elements,
    Text,
    /// It takes one for each key.
    Groups(GroupIds),
    /// It takes none.
    RowNumber,
}

/// What a key's values are.
pub(crate) enum KeyValues {
    /// What Parquet stores, in one type in every file.
    Stored,
    Spelled,
    /// Texts in several files, which may spell one date in several ways. It has each file's order,
    /// and each date's id.
    Dates(Vec<Option<DateOrder>>, HashMap<i64, u64>),
    /// A part of each date, as text.
    Part(DatePart),
}

pub(crate) struct Key {
    /// Its position in the table.
    pub column: usize,
    pub kind: KeyValues,
    /// The values met so far.
    pub values: KeyDictionary,
}

impl Key {
    fn ids(&mut self, decoded: &Decoded, file: usize) -> Vec<u64> {
        let values = &mut self.values;
        match &mut self.kind {
            KeyValues::Stored | KeyValues::Spelled => decoded.ids(|value| values.id(value)),
            KeyValues::Dates(orders, ids) => decoded.ids(|value| {
                match value.and_then(|text| Moment::parse(text, orders[file]).ok()) {
                    Some(date) => {
                        *ids.entry(date.clock - date.offset).or_insert_with(|| values.id(value))
                    }
                    None => values.id(value),
                }
            }),
            KeyValues::Part(part) => decoded.ids(|value| {
                let mut buffer = itoa::Buffer::new();
                let date = value.and_then(crate::dates::Notation::count);
                values.id(Some(date.map_or("", |date| buffer.format(part.of(date))).as_bytes()))
            }),
        }
    }
}

/// Numbers the combinations of one or more keys.
pub(crate) struct GroupIds {
    pub keys: Vec<Key>,
    /// For each key after the first, the pairs of a combination of those before it and its own id.
    pairs: Vec<IndexSet<(u64, u64), ahash::RandomState>>,
}

impl GroupIds {
    /// For at least one key.
    pub(crate) fn new(keys: Vec<Key>) -> Self {
        Self { pairs: keys.iter().skip(1).map(|_| IndexSet::default()).collect(), keys }
    }

    pub(crate) fn len(&self) -> usize {
        self.pairs.last().map_or_else(|| self.keys[0].values.len(), IndexSet::len)
    }

    /// The value that the key at `place` has in a group.
    pub(crate) fn value(&self, group: usize, place: usize) -> Option<&[u8]> {
        let group = self.pairs[place..].iter().rev().fold(group, |id, pairs| pairs[id].0 as usize);
        let id = if place == 0 { group } else { self.pairs[place - 1][group].1 as usize };
        self.keys[place].values.get(id)
    }

    fn ids(&mut self, decoded: &[Decoded], file: usize) -> Vec<u64> {
        let mut groups = self.keys[0].ids(&decoded[0], file);
        for ((key, decoded), pairs) in
            self.keys[1..].iter_mut().zip(&decoded[1..]).zip(&mut self.pairs)
        {
            for (group, id) in groups.iter_mut().zip(key.ids(decoded, file)) {
                *group = pairs.insert_full((*group, id)).0 as u64;
            }
        }
        groups
    }
}

#[derive(Default)]
pub(crate) struct Selection {
    pub columns: Vec<Selected>,
    /// The table's columns that are read as numbers.
    pub numeric: Vec<usize>,
    /// The texts whose ids are their places here.
    pub known_texts: Vec<Box<[u8]>>,
    pub text_ids: TextIds,
    pub texts: KeyDictionary,
    /// The rows of this pass so far.
    pub rows: u64,
}

impl Selection {
    /// The columns of a batch, from those that the reader of a file gave.
    pub(crate) fn assemble(
        &mut self,
        rows: usize,
        decoded: Vec<Decoded>,
        file: usize,
    ) -> Vec<AlignedBytes> {
        if self.text_ids == TextIds::InABatch || self.texts.len() == 0 {
            self.texts = KeyDictionary::default();
            self.known_texts.iter().for_each(|text| _ = self.texts.id(Some(text)));
        }
        let mut decoded = decoded.into_iter();
        let mut tasks = Vec::new();
        for selected in &mut self.columns {
            let count = match selected {
                Selected::Elements | Selected::Text => 1,
                Selected::Groups(groups) => groups.keys.len(),
                Selected::RowNumber => 0,
            };
            let mut own: Vec<_> = decoded.by_ref().take(count).collect();
            // Texts share their ids, so they take turns.
            if let Selected::Text = selected {
                own[0] = Decoded::Elements(AlignedBytes::from_words(
                    own[0].ids(|text| self.texts.id(text)),
                ));
            }
            tasks.push((selected, own));
        }
        let numbers = self.rows..self.rows + rows as u64;
        self.rows = numbers.end;
        isobit_threads::map(tasks, |(selected, mut own)| match selected {
            Selected::Groups(groups) => AlignedBytes::from_words(groups.ids(&own, file)),
            Selected::RowNumber => AlignedBytes::from_words(numbers.clone().collect()),
            Selected::Elements | Selected::Text => match own.pop() {
                Some(Decoded::Elements(elements)) => elements,
                _ => unreachable!("numbers and dates are decoded as elements"),
            },
        })
    }
}
