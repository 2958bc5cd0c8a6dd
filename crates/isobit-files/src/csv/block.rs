//! Parsing one chunk of records.

use std::ops::Range;

use super::layout::Layout;
use super::number::{Marks, Refusal};
use super::scan::{Scanner, count_lines, trim, unquote};
use super::source::{Chunk, MAX_ROW_BYTES, Text};
use crate::batch::Texts;
use crate::error::excerpt;
use crate::keys::Keys;

/// Rows as typed.
pub(crate) struct Block {
    text: Text,
    rows: Vec<Row>,
    separator: u8,
}

/// A row without its line end or any trailing separators past the last column.
struct Row {
    start: u32,
    end: u32,
    /// The number of cells that it lacks at its end.
    lacking: u32,
}

impl Block {
    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Each row's text, and the number of cells that it lacks.
    pub(super) fn rows(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let text = |row: &Row| &self.text[row.start as usize..row.end as usize];
        self.rows.iter().map(move |row| (text(row), row.lacking as usize))
    }

    /// Calls `visit` with each row's cells as typed, one for every column.
    pub(super) fn for_each_row(&self, mut visit: impl FnMut(&[&[u8]])) {
        let (mut ranges, mut cells) = (Vec::new(), Vec::new());
        for (text, lacking) in self.rows() {
            // The row was split once already, so it has no flaw.
            let _ = Scanner::new(text, self.separator).next_record(&mut ranges);
            cells.clear();
            cells.extend(ranges.iter().map(|range| &text[range.clone()]));
            cells.resize(cells.len().max(1) + lacking, &[][..]);
            visit(&cells);
        }
    }
}

/// What to take from a column: numbers with these marks, or keys if there are none.
pub(super) struct Extract {
    pub column: usize,
    pub marks: Option<Marks>,
    /// Whether a cell that is no number is set aside as a text.
    pub has_texts: bool,
}

/// A chunk's content. Its lines count from 0.
pub(super) struct Parsed {
    pub block: Block,
    /// For each [`Extract`], the bits of its numbers, or ids into its entry of `keys`.
    pub values: Vec<Vec<u64>>,
    pub keys: Vec<Keys>,
    pub texts: Vec<Texts>,
    pub lines: u64,
    /// The first skipped line that might have been meant as a row of missing values.
    pub first_gap: Option<u64>,
    /// The last row's line.
    pub last_row: Option<u64>,
}

/// An error, at a line of the chunk. The message follows the line number.
pub(super) struct Fault {
    pub line: u64,
    pub message: String,
}

/// `skips_total` is [the option](crate::ReadOptions::skips_total), if no later chunk has a row.
pub(super) fn parse(
    chunk: Chunk,
    layout: &Layout,
    extracts: &[Extract],
    skips_total: Option<bool>,
) -> Result<Parsed, Fault> {
    let buffer = match chunk {
        Chunk::Records(text) => text,
        Chunk::TooLong(text) => return Err(too_long(&text, layout.separator)),
    };
    let text = match skips_total {
        Some(false) => &buffer[..],
        _ => match total_row(&buffer, layout.separator) {
            Some(start) if skips_total.is_none() => {
                let message =
                    " looks like a row of totals; give --total-row skip or --total-row keep";
                return Err(Fault { line: count_lines(&buffer[..start]), message: message.into() });
            }
            start => &buffer[..start.unwrap_or(buffer.len())],
        },
    };
    let line_at = |offset| count_lines(&text[..offset]);
    let fault = |offset, message| Fault { line: line_at(offset), message };
    let width = layout.names.len();
    let mut values = vec![Vec::new(); extracts.len()];
    let mut texts = vec![Texts::new(); extracts.len()];
    let mut keys: Vec<_> = extracts.iter().map(|_| Keys::default()).collect();
    let (mut rows, mut cells, mut scratch, mut gap) = (Vec::new(), Vec::new(), Vec::new(), None);
    let mut scanner = Scanner::new(text, layout.separator);
    while scanner
        .next_record(&mut cells)
        .map_err(|f| fault(f.offset, format!(": {}", f.message)))?
    {
        let start = cells[0].start;
        if cells.iter().all(|cell| text[cell.clone()].iter().all(u8::is_ascii_whitespace)) {
            if width == 1 || cells.len() > 1 {
                gap.get_or_insert(start);
            }
            continue;
        }
        if cells.len() != width {
            fit(text, &mut cells, layout).map_err(|message| fault(start, message))?;
        }
        let columns = extracts.iter().zip(&mut values).zip(&mut keys).zip(&mut texts);
        for (((extract, values), keys), texts) in columns {
            let range = cells.get(extract.column).cloned().unwrap_or(start..start);
            let cell = &text[range.clone()];
            values.push(match extract.marks {
                None => keys.id(Some(trim(&unquote(cell)))),
                Some(marks) if extract.has_texts && is_text(cell, marks, &mut scratch) => {
                    let typed = String::from_utf8(trim(&unquote(cell)).to_vec()).map_err(|_| {
                        fault(range.start, ": a text is not UTF-8; save the file as that".into())
                    })?;
                    texts.push((rows.len(), typed));
                    f64::NAN.to_bits()
                }
                Some(marks) => marks.read(cell, &mut scratch).map(f64::to_bits).map_err(|why| {
                    let (number, name) = (extract.column + 1, &layout.names[extract.column]);
                    let (name, cell) = (excerpt(name.as_bytes()), excerpt(trim(&unquote(cell))));
                    let why = why.explain(marks);
                    fault(range.start, format!(", column {number} ({name}): {cell} {why}"))
                })?,
            });
        }
        let (end, lacking) = (cells[cells.len() - 1].end, width - cells.len());
        rows.push(Row { start: start as u32, end: end as u32, lacking: lacking as u32 });
    }
    let lines = count_lines(text);
    let last_row = rows.last().map(|row| lines - count_lines(&text[row.start as usize..]));
    let first_gap = gap.map(line_at);
    let block = Block { text: buffer, rows, separator: layout.separator };
    Ok(Parsed { block, values, keys, texts, lines, first_gap, last_row })
}

/// Whether a cell is neither blank nor a numeral. Words such as `TRUE`, `NA` and `inf` are texts.
fn is_text(cell: &[u8], marks: Marks, scratch: &mut Vec<u8>) -> bool {
    match cell.iter().any(u8::is_ascii_digit) {
        true => marks.read(cell, scratch) == Err(Refusal::NotANumber),
        false => !trim(&unquote(cell)).is_empty(),
    }
}

/// Drops trailing separators, and refuses a row that cannot belong under the header.
fn fit(text: &[u8], cells: &mut Vec<Range<usize>>, layout: &Layout) -> Result<(), String> {
    let (count, width) = (cells.len(), layout.names.len());
    let is_filled = |cell: &Range<usize>| !trim(&unquote(&text[cell.clone()])).is_empty();
    let advice = if count > width && cells[width..].iter().any(is_filled) {
        "put quotes around a cell that holds the separator"
    } else if count == 1 || count * 4 < width {
        "complete or remove the row"
    } else {
        cells.truncate(width);
        return Ok(());
    };
    let (row, separator) = (excerpt(&text[cells[0].start..cells[count - 1].end]), layout.separator);
    let (plural, separator) = (if count == 1 { "" } else { "s" }, char::from(separator));
    Err(format!(
        ": the row {row} has {count} cell{plural} and the header has {width}, with the separator \
         {separator:?}; {advice}, or give --separator or --header-line"
    ))
}

fn too_long(text: &[u8], separator: u8) -> Fault {
    let limit = format!("longer than {} MiB, the limit", MAX_ROW_BYTES >> 20);
    match Scanner::new(text, separator).next_record(&mut Vec::new()) {
        Ok(_) => Fault { line: 0, message: format!(": the row is {limit}") },
        Err(flaw) => Fault {
            line: count_lines(&text[..flaw.offset]),
            message: format!(": {}, in a row {limit}", flaw.message),
        },
    }
}

/// Whether the text has no row.
pub(super) fn is_blank(text: &[u8], separator: u8) -> bool {
    text.iter().all(|&byte| byte == separator || byte.is_ascii_whitespace())
}

/// Where the last row starts, if it looks like a row of totals.
fn total_row(text: &[u8], separator: u8) -> Option<usize> {
    let (mut scanner, mut cells, mut first) = (Scanner::new(text, separator), Vec::new(), 0..0);
    while scanner.next_record(&mut cells).ok()? {
        if !is_blank(&text[cells[0].start..cells[cells.len() - 1].end], separator) {
            first = cells[0].clone();
        }
    }
    let (start, first) = (first.start, unquote(&text[first]));
    let label = trim(first.strip_suffix(b":").unwrap_or(&first));
    let labels = ["total", "totals", "grand total", "sum"];
    labels.iter().any(|word| label.eq_ignore_ascii_case(word.as_bytes())).then_some(start)
}
