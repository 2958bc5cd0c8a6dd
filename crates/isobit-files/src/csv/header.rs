//! Choosing a text table's separator and header.
//!
//! The first line is the header unless it cannot be. Where that or the separator is in doubt, the
//! names that the caller knows settle it.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::sample::{CellClass, IsName, Record, sample};

/// The separators that are tried. The earlier wins a tie, since commas also occur in numbers.
pub(super) const SEPARATORS: [u8; 4] = *b"\t;|,";
/// The rows under a line that show whether it heads a column of numbers.
const ROWS_BELOW: usize = 20;

/// Where the header is looked for.
#[derive(Clone, Copy)]
pub(super) enum HeaderSearch {
    /// At this offset, or below it.
    From(usize),
    At(usize),
}

/// A way to read a text as a table.
pub(super) struct Interpretation {
    pub separator: u8,
    pub header: Record,
    /// The first rows, without comments.
    pub rows: Vec<Record>,
    /// Whether each row starts with a name of its own, for which the header has no cell.
    pub has_row_names: bool,
}

impl Interpretation {
    /// The best reading, with the separator if one is given. A blank text has none.
    pub(super) fn choose(
        head: &[u8],
        search: HeaderSearch,
        given: Option<u8>,
        is_name: IsName,
    ) -> Option<Self> {
        let separators = given.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref);
        let readings = separators.iter().filter_map(|&s| Self::new(head, search, s, is_name));
        readings.min_by_key(|reading| {
            // One column shows no separator, and its output should get the most usual one.
            let rarity = b",;\t|".iter().position(|&usual| usual == reading.separator);
            let rarity = rarity.filter(|_| !reading.is_split());
            (Reverse((reading.header.names, reading.is_split())), reading.misfits(), rarity)
        })
    }

    fn new(head: &[u8], search: HeaderSearch, separator: u8, is_name: IsName) -> Option<Self> {
        let (HeaderSearch::From(start) | HeaderSearch::At(start)) = search;
        let records = sample(head, start, separator, is_name);
        let titles = match search {
            HeaderSearch::From(_) => find_header(head, &records),
            HeaderSearch::At(_) => 0,
        };
        let mut records = records.into_iter().skip(titles);
        let header = records.next()?;
        let is_row = |row: &Record| {
            row.cells.len() == header.cells.len()
                || !is_comment(&head[row.first.clone()], row.cells.len())
        };
        let rows: Vec<_> = records.take_while(|row| !row.is_flawed).filter(is_row).collect();
        let has_row_names = has_row_names(head, separator, &header, &rows);
        Some(Self { separator, header, rows, has_row_names })
    }

    /// The cells of a whole row.
    pub(super) fn width(&self) -> usize {
        self.header.cells.len() + usize::from(self.has_row_names)
    }

    /// Whether the separator splits the header, and at least half of the rows.
    fn is_split(&self) -> bool {
        let split = self.rows.iter().filter(|row| row.cells.len() > 1).count();
        self.width() > 1 && 2 * split >= self.rows.len()
    }

    /// How many rows have too many cells, or too few.
    fn misfits(&self) -> usize {
        let named = self.header.extent();
        let misfits = |row: &&Record| row.extent() > self.width() || row.cells.len() < named;
        self.rows.iter().filter(misfits).count()
    }
}

/// Whether a line amid the rows is a comment, given that it has not as many cells as they have.
pub(super) fn is_comment(first_cell: &[u8], cells: usize) -> bool {
    matches!((first_cell, cells), ([b'#', b' ' | b'#', ..], _) | ([b'#', ..], 1))
}

/// The place of the header among the records.
fn find_header(head: &[u8], records: &[Record]) -> usize {
    let mut header = 0;
    // The most filled cells in a line with numbers, from the second line to the one in hand.
    let mut widest_row = 0;
    for (index, line) in records.iter().enumerate().skip(1) {
        let is_under_rows = widest_row >= line.filled();
        // No row is dropped as a title, unless a blank line ends its table and the next is named.
        let is_wanted_table = line.is_after_blank && records[header].names == 0 && line.names > 0;
        if (!is_under_rows || is_wanted_table)
            && is_title_of(head, &records[header], line, &records[index + 1..])
        {
            header = index;
        }
        if line.has_numbers() && !line.is_comment {
            widest_row = widest_row.max(line.filled());
        }
    }
    header
}

/// Whether `first` is a title, and `line` the header of the rows `below`.
fn is_title_of(head: &[u8], first: &Record, line: &Record, below: &[Record]) -> bool {
    if line.names < first.names {
        return false;
    }
    let is_as_wide = first.cells.len() == line.cells.len();
    if first.is_comment {
        // Some programs write the header as a comment, right above the numbers.
        // And in `#id,name` the mark is part of a name.
        let is_spaced = head[first.first.clone()].starts_with(b"# ");
        let is_header = is_as_wide && (line.has_numbers() || (!is_spaced && line.cells.len() > 1));
        return line.names > 0 || !is_header || (is_spaced && line.is_comment);
    }
    // An index column has no name, and a spreadsheet pads its titles with empty cells.
    let titled = first.filled() + usize::from(first.cells[0] == CellClass::Empty);
    let is_narrower = titled < line.filled();
    let is_far_narrower = 2 * titled <= line.filled() || first.cells.len() < line.extent();
    let is_wordy = !line.has_numbers();
    let is_doubtful = is_narrower || first.has_numbers() || line.is_after_blank;
    let looks_like_header = || is_wordy && heads_numbers(line, below);
    match (first.names, line.names) {
        (0, 0) => {
            let is_padded = is_as_wide && titled == 1 && line.filled() > 2;
            (is_doubtful && looks_like_header())
                || (is_wordy && is_far_narrower && (is_padded || line.is_after_blank))
        }
        (0, _) => {
            is_far_narrower
                || line.is_after_blank
                || (is_doubtful && is_wordy)
                || looks_like_header()
        }
        _ => is_far_narrower && looks_like_header(),
    }
}

/// Whether a word of the line stands above a column that is mostly numbers.
fn heads_numbers(line: &Record, below: &[Record]) -> bool {
    let count = |column, content| {
        below.iter().take(ROWS_BELOW).filter(|row| row.cells.get(column) == Some(&content)).count()
    };
    line.cells.iter().enumerate().any(|(column, &cell)| {
        cell == CellClass::Word && count(column, CellClass::Number) > count(column, CellClass::Word)
    })
}

/// Whether the rows are as R's `write.table` writes them: each starts with a distinct name, and so
/// has one cell more than the header.
fn has_row_names(head: &[u8], separator: u8, header: &Record, rows: &[Record]) -> bool {
    let first_cell = |record: &Record| &head[record.first.clone()];
    let is_quoted = |record: &Record| first_cell(record).starts_with(b"\"");
    let width = header.cells.len() + 1;
    let complete = rows.iter().filter(|row| !row.has_trailing_separator).count();
    // R quotes its row numbers and no other number, which tells them from a column of ids.
    let is_numbered = |(number, row): (u64, &Record)| {
        let mut line = head[row.first.end..].split(|&byte| byte == b'\n').take(1);
        let starts_number = |pair: &[u8]| pair[0] == separator && pair[1].is_ascii_digit();
        let has_bare_number = line.any(|line| line.windows(2).any(starts_number));
        (first_cell(row) == format!("\"{number}\"").as_bytes()).then_some(has_bare_number)
    };
    let numbered: Option<Vec<_>> = (1..).zip(rows).map(is_numbered).collect();
    let is_marked = match is_quoted(header) && rows.iter().all(is_quoted) {
        true => complete > 0 || numbered.is_some_and(|bare| bare.contains(&true)),
        // With no quotes, any other separator may be a stray one inside a cell.
        false => separator == b'\t' && width > 2 && complete > 1 && 2 * complete > rows.len(),
    };
    let names: HashSet<_> = rows.iter().map(first_cell).collect();
    is_marked
        && header.filled() == header.cells.len()
        && names.len() == rows.len()
        && rows.iter().all(|row| row.cells.len() == width)
}
