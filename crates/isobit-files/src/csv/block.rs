//! Parsing one chunk of records.

use super::extract::{Extract, Extracted, Extractor};
use super::layout::CsvLayout;
use super::remarks::Remarks;
use super::rows::{Policy, RecordFilter, RecordKind};
use super::scan::{CsvScanner, count_lines};
use super::source::{ChunkBytes, MAX_ROW_BYTES, SourceItem};

/// Rows as typed.
pub(crate) struct TypedRows {
    text: ChunkBytes,
    rows: Vec<TypedRow>,
    separator: u8,
    /// The line of the file that `text` starts on.
    pub(super) line: u64,
}

/// A row without its line end or any trailing separators past the last column.
struct TypedRow {
    start: u32,
    end: u32,
    /// The number of cells that it lacks at its end.
    lacking: u32,
}

impl TypedRows {
    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Each row's text, and the number of cells that it lacks.
    pub(super) fn rows(&self) -> impl Iterator<Item = (&[u8], usize)> {
        let text = |row: &TypedRow| &self.text[row.start as usize..row.end as usize];
        self.rows.iter().map(move |row| (text(row), row.lacking as usize))
    }

    /// Calls `visit` with each row's cells as typed, one for every column.
    pub(crate) fn for_each_row(&self, mut visit: impl FnMut(&[&[u8]])) {
        let mut ranges = Vec::new();
        let mut cells = Vec::new();
        for (text, lacking) in self.rows() {
            // The row was split once already, so it has no flaw.
            let _ = CsvScanner::new(text, self.separator).next_record(&mut ranges);
            cells.clear();
            cells.extend(ranges.iter().map(|range| &text[range.clone()]));
            cells.resize(cells.len().max(1) + lacking, &[][..]);
            visit(&cells);
        }
    }

    /// Drops all rows but the `kept` ones, where its first row is number `first`.
    pub(super) fn keep(&mut self, first: usize, kept: &[usize]) {
        let mut kept = kept[kept.partition_point(|&row| row < first)..].iter().peekable();
        let mut numbers = first..;
        self.rows.retain(|_| numbers.next().is_some_and(|row| kept.next_if_eq(&&row).is_some()));
    }

    /// Some columns of its rows. An error's line is that of the file.
    pub(super) fn extract(
        &self,
        layout: &CsvLayout,
        extracts: &[Extract],
    ) -> Result<Vec<Extracted>, LineError> {
        let mut extractor = Extractor::new(layout, extracts);
        let mut cells = Vec::new();
        for row in self.rows.iter().filter(|_| !extracts.is_empty()) {
            let start = row.start as usize;
            let text = &self.text[start..row.end as usize];
            // The row was split once already, so it has no flaw.
            let _ = CsvScanner::new(text, self.separator).next_record(&mut cells);
            extractor.add(text, &cells).map_err(|(offset, message)| LineError {
                line: self.line + count_lines(&self.text[..start + offset]),
                message,
            })?;
        }
        Ok(extractor.columns)
    }
}

/// A chunk's content. Its lines count from 0.
pub(super) struct Parsed {
    pub block: TypedRows,
    /// One for each [`Extract`].
    pub columns: Vec<Extracted>,
    pub lines: u64,
    pub remarks: Remarks,
    /// The last row's line.
    pub last_row: Option<u64>,
}

/// An error, at a line of the chunk. The message follows the line number.
pub(super) struct LineError {
    pub line: u64,
    pub message: String,
}

/// `above` is the last line before the chunk.
pub(super) fn parse(
    chunk: SourceItem,
    above: &[u8],
    layout: &CsvLayout,
    extracts: &[Extract],
    policy: Policy,
) -> Result<Parsed, LineError> {
    let buffer = match chunk {
        SourceItem::Records(text) => text,
        SourceItem::TooLong(text) => return Err(too_long(&text, layout.separator)),
    };
    let text = &buffer[..];
    let rules = RecordFilter::new(text, above, layout, policy);
    let line_at = |offset| count_lines(&text[..offset]);
    let fault = |offset, message| LineError { line: line_at(offset), message };
    let width = layout.names.len();
    let mut extractor = Extractor::new(layout, extracts);
    let mut rows = Vec::new();
    let mut cells = Vec::new();
    let mut remarks = Remarks::default();
    let mut scanner = CsvScanner::new(text, layout.separator);
    while scanner
        .next_record(&mut cells)
        .map_err(|f| fault(f.offset, format!(": {}", f.message)))?
    {
        let start = cells[0].start;
        let verdict = rules.judge(&mut cells).map_err(|message| fault(start, message))?;
        if let RecordKind::Row(Some(remark)) | RecordKind::Skipped(Some(remark)) = verdict {
            remarks.add(remark, || line_at(start));
        }
        if let RecordKind::Skipped(_) = verdict {
            continue;
        }
        extractor.add(text, &cells).map_err(|(offset, message)| fault(offset, message))?;
        let end = cells[cells.len() - 1].end;
        let lacking = width - cells.len();
        rows.push(TypedRow { start: start as u32, end: end as u32, lacking: lacking as u32 });
    }
    let lines = count_lines(text);
    let last_row = rows.last().map(|row| lines - count_lines(&text[row.start as usize..]));
    let block = TypedRows { text: buffer, rows, separator: layout.separator, line: 0 };
    Ok(Parsed { block, columns: extractor.columns, lines, remarks, last_row })
}

fn too_long(text: &[u8], separator: u8) -> LineError {
    let limit = format!("longer than {} MiB, the limit", MAX_ROW_BYTES >> 20);
    match CsvScanner::new(text, separator).next_record(&mut Vec::new()) {
        Ok(_) => LineError { line: 0, message: format!(": the row is {limit}") },
        Err(flaw) => LineError {
            line: count_lines(&text[..flaw.offset]),
            message: format!(": {}, in a row {limit}", flaw.message),
        },
    }
}
