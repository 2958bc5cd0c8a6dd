//! Finding a text table's separator and header from its first lines.

use std::io;

use super::number::{is_missing, is_number};
use super::scan::{Scanner, count_lines, trim, unquote};
use crate::error::invalid;
use crate::table::ReadOptions;

/// The separators that are tried. The earlier wins a tie, since commas also occur in numbers.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// The records that are looked at.
const SAMPLE: usize = 200;

/// What precedes a table's rows.
pub(crate) struct Layout {
    pub separator: u8,
    pub names: Vec<String>,
    /// The header's cells as typed, without the spaces around them.
    pub header: Vec<Vec<u8>>,
    pub line_end: &'static [u8],
    pub header_line: u64,
    /// Whether text above the header is skipped without the user's asking.
    pub has_title: bool,
    /// Where the rows start, in bytes and as a line number.
    pub data_offset: usize,
    pub data_line: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Empty,
    Missing,
    Number,
    Word,
}

/// A sampled record that is not blank.
struct Record {
    offset: usize,
    cells: Vec<Content>,
    filled: usize,
    numbers: usize,
    after_blank: bool,
    is_comment: bool,
}

fn sample(text: &[u8], start: usize, separator: u8) -> Vec<Record> {
    let text = &text[start..];
    let mut scanner = Scanner::new(text, separator);
    let (mut records, mut ranges, mut after_blank) = (Vec::new(), Vec::new(), false);
    while records.len() < SAMPLE && matches!(scanner.next_record(&mut ranges), Ok(true)) {
        let classify = |cell| match trim(&unquote(cell)) {
            [] => Content::Empty,
            cell if is_missing(cell) => Content::Missing,
            cell if is_number(cell) => Content::Number,
            _ => Content::Word,
        };
        let cells: Vec<_> = ranges.iter().map(|range| classify(&text[range.clone()])).collect();
        let filled = cells.iter().filter(|&&cell| cell != Content::Empty).count();
        let numbers = cells.iter().filter(|&&cell| cell == Content::Number).count();
        if filled > 0 {
            let (offset, is_comment) = (start + ranges[0].start, text[ranges[0].start] == b'#');
            records.push(Record { offset, cells, filled, numbers, after_blank, is_comment });
        }
        after_blank = filled == 0;
    }
    records
}

/// The most frequent value, and the largest such.
fn mode(values: impl Iterator<Item = usize>) -> usize {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0])
}

/// The usual number of cells, by the later records, which a long title does not reach.
fn usual_width(records: &[Record]) -> usize {
    mode(records[records.len() / 4..].iter().map(|record| record.cells.len()))
}

/// The record that names the columns, unless this separator does not fit the text.
fn find_header(records: &[Record]) -> Option<usize> {
    let extent = |record: &Record| record.cells.iter().rposition(|&cell| cell != Content::Empty);
    let later = || records[records.len() / 4..].iter();
    let usual_extent = mode(later().filter_map(extent));
    let usual_filled = mode(later().map(|record| record.filled));
    let mut best = records.iter().position(|record| record.cells.len() > usual_extent)?;

    let mut is_data = records[best].numbers > 0 && records[best].filled >= usual_filled;
    if is_data && best > 0 {
        // Either the names are numbers such as years, or the rows are wider than their header.
        let above = &records[best - 1];
        if above.filled > 1 && above.numbers == 0 && !above.is_comment && !records[best].after_blank
        {
            return Some(best - 1);
        }
        if records[best].numbers == records[best].filled {
            return None;
        }
    }
    // A spreadsheet pads its titles to full width, so a better header may follow.
    is_data &= !records[best].is_comment && usual_filled > 2;
    for (index, record) in records.iter().enumerate().skip(best + 1).take_while(|_| !is_data) {
        let title = &records[best];
        let heads_numbers = records[index + 1..].iter().take(5).any(|below| {
            let mut pairs = record.cells.iter().zip(&below.cells);
            pairs.any(|pair| pair == (&Content::Word, &Content::Number))
        });
        let is_set_apart = record.after_blank || title.is_comment || title.numbers > 0;
        let is_fuller =
            record.filled > title.filled || (is_set_apart && record.filled >= usual_filled);
        let is_wordy = record.cells.iter().all(|&c| matches!(c, Content::Word | Content::Empty));
        let is_under_lone_title = title.filled == 1
            && title.cells[0] != Content::Empty
            && record.filled > 1
            && record.cells[0] != Content::Number;
        if (is_wordy && heads_numbers && is_fuller) || is_under_lone_title {
            best = index;
        } else if record.numbers > 0 && record.filled >= usual_filled {
            break;
        }
    }
    Some(best)
}

/// How table-like the records are: equal widths and cells that are numbers count.
fn score(records: &[Record], header: usize) -> f64 {
    let width = usual_width(records);
    let regular = records.iter().filter(|record| record.cells.len() == width).count();
    let rows = &records[header + 1..];
    let numbers: usize = rows.iter().map(|record| record.numbers).sum();
    let filled: usize = rows.iter().map(|record| record.filled).sum();
    let splits_header = records[header].cells.len() == width;
    regular as f64 / records.len() as f64
        + numbers as f64 / filled.max(1) as f64
        + f64::from(splits_header)
}

/// The separator and the header's offset. With `fixed`, the header is the first record.
fn choose(text: &[u8], start: usize, given: Option<u8>, fixed: bool) -> (u8, usize) {
    let locate = |records: &[Record]| if fixed { Some(0) } else { find_header(records) };
    let at = |records: &[Record], index: usize| records.get(index).map_or(start, |r| r.offset);
    if let Some(separator) = given {
        let records = sample(text, start, separator);
        return (separator, at(&records, locate(&records).unwrap_or(0)));
    }
    let mut best = None;
    for separator in SEPARATORS {
        let records = sample(text, start, separator);
        let header = if usual_width(&records) > 1 { locate(&records) } else { None };
        if let Some(header) = header.filter(|&header| records[header].cells.len() > 1) {
            let score = score(&records, header);
            if best.is_none_or(|(highest, _)| score > highest) {
                best = Some((score, (separator, at(&records, header))));
            }
        }
    }
    best.map(|(_, choice)| choice).unwrap_or_else(|| {
        // One column, unless its first line splits. Its commas, if any, are part of the values.
        let splits = |separator, count| {
            sample(text, start, separator).iter().take(count).any(|record| record.cells.len() > 1)
        };
        let lone = if splits(b',', SAMPLE) { b';' } else { b',' };
        let separator = SEPARATORS.into_iter().find(|&s| splits(s, 1)).unwrap_or(lone);
        choose(text, start, Some(separator), fixed)
    })
}

/// The separator that Excel's `sep=;` line names, and the length of that line without its end.
fn separator_line(text: &[u8]) -> Option<(u8, usize)> {
    let line = text.split(|&byte| byte == b'\n' || byte == b'\r').next()?;
    let (word, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    let (&separator, rest) = rest.split_first()?;
    let is_whole = rest.iter().all(|&byte| matches!(byte, b'"' | b' ') || byte == separator);
    (word.eq_ignore_ascii_case(b"sep=") && is_whole).then_some((separator, line.len()))
}

/// Where a line starts, counting lines from 1.
fn line_start(text: &[u8], line: u64) -> Option<usize> {
    let ends = memchr::memchr2_iter(b'\n', b'\r', text);
    let starts = ends.filter(|&at| !text[at..].starts_with(b"\r\n")).map(|at| at + 1);
    let index = usize::try_from(line.checked_sub(1)?).ok()?;
    std::iter::once(0).chain(starts).nth(index).filter(|&start| start < text.len())
}

impl Layout {
    /// Finds the layout from `head`, which is some whole lines from the file's start.
    pub(super) fn find(head: &[u8], options: &ReadOptions) -> io::Result<Self> {
        let (named, mut start) = separator_line(head).map_or((None, 0), |(s, len)| (Some(s), len));
        let given = options.separator.or(named);
        if let Some(byte) = given.filter(|b| b.is_ascii_alphanumeric() || b"\"\r\n".contains(b)) {
            return invalid!("{:?} cannot be the separator", char::from(byte));
        }
        if let Some(line) = options.header_line {
            let Some(offset) = line_start(head, line) else {
                return invalid!("--header-line is {line}, and no such line is near the start");
            };
            start = offset;
        }
        let (separator, offset) = choose(head, start, given, options.header_line.is_some());
        let line_at = |offset| count_lines(&head[..offset]) + 1;

        let text = &head[offset..];
        let mut scanner = Scanner::new(text, separator);
        let mut cells = Vec::new();
        if let Err(flaw) = scanner.next_record(&mut cells) {
            return invalid!("line {}: {}", line_at(offset + flaw.offset), flaw.message);
        }
        let mut header: Vec<_> = cells.iter().map(|c| trim(&text[c.clone()]).to_vec()).collect();
        let Some(last_named) = header.iter().rposition(|cell| !unquote(cell).is_empty()) else {
            return invalid!("it is empty: there is no header with column names");
        };
        let end = scanner.position.min(text.len());
        let line_ends: [&[u8]; 2] = [b"\r\n", b"\r"];
        let line_end = line_ends.into_iter().find(|e| text[..end].ends_with(e)).unwrap_or(b"\n");

        // Unnamed columns at the end are only trailing separators, unless they hold something.
        let mut width = last_named + 1;
        while width < header.len() && matches!(scanner.next_record(&mut cells), Ok(true)) {
            let last = cells.iter().rposition(|c| !trim(&unquote(&text[c.clone()])).is_empty());
            width = width.max(last.map_or(0, |last| last + 1));
        }
        header.truncate(width);

        let name = |cell: &Vec<u8>| String::from_utf8_lossy(trim(&unquote(cell))).into_owned();
        let is_text = |&byte: &u8| !byte.is_ascii_whitespace() && byte != separator;
        Ok(Self {
            separator,
            names: header.iter().map(name).collect(),
            header,
            line_end,
            header_line: line_at(offset),
            has_title: head[start..offset].iter().any(is_text),
            data_offset: offset + end,
            data_line: line_at(offset + end),
        })
    }
}
