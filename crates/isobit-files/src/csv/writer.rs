//! Writing a text table: one thread writes the last rows while the others print the next.

use std::io::{self, Write};
use std::ops::Range;

use isobit_ir::DType;

use super::block::TypedRows;
use super::layout::CsvLayout;
use super::scan::{quote_tail, unquote};
use super::source::BOM;
use crate::batch::Texts;
use crate::cells::ColumnCells;
use crate::dates::Notation;
use crate::meaning::Meaning;
use crate::output::Output;
use crate::print::push_number;
use crate::writer::{OutputColumns, Slot};

/// The cells that one thread prints at a time, where rows do not come in blocks.
const CELLS_PER_TASK: usize = 1 << 14;

/// How a text table is spelled.
#[derive(Clone, Copy)]
pub(crate) struct CsvStyle {
    pub separator: u8,
    pub decimal: u8,
    pub bom: bool,
    pub line_end: &'static [u8],
}

impl CsvStyle {
    /// The byte order mark, if it has one.
    fn mark(self) -> &'static [u8] {
        if self.bom { BOM } else { &[] }
    }
}

impl Default for CsvStyle {
    fn default() -> Self {
        Self { separator: b',', decimal: b'.', bom: false, line_end: b"\n" }
    }
}

/// The input's own part of some rows.
#[derive(Clone, Copy)]
pub(crate) enum InputPart<'a> {
    /// Rows of a text table.
    Typed(&'a [TypedRows]),
    /// Columns, with one meaning each.
    Columns(&'a [ColumnCells], &'a [Meaning]),
    /// The same in runs of rows.
    Runs(&'a [Vec<ColumnCells>], &'a [Meaning]),
}

pub(crate) struct CsvWriter {
    output: Output,
    printer: RowPrinter,
    /// Text that waits to be written, and buffers to print into.
    printed: Vec<Vec<u8>>,
    spare: Vec<Vec<u8>>,
}

struct RowPrinter {
    style: CsvStyle,
    slots: Vec<Slot>,
    dtypes: Vec<DType>,
    notations: Vec<Notation>,
    /// Whether cells as typed are still valid: the separator is the input's.
    keeps_cells: bool,
    /// Whether whole rows as typed are: no column is replaced either.
    keeps_rows: bool,
    /// For each new column, if any has them: the texts of the rows that are written next.
    texts: Vec<Texts>,
}

impl CsvWriter {
    /// Starts a table. `typed` is the layout of the text table whose rows it extends.
    pub(crate) fn new(
        output: Output,
        style: CsvStyle,
        plan: &OutputColumns,
        typed: Option<&CsvLayout>,
    ) -> Self {
        // One column shows no separator, so readers split it at any comma that is not in quotes.
        let is_lone = plan.slots.len() == 1 && style.separator != b'\t';
        let style = if is_lone { CsvStyle { separator: b',', ..style } } else { style };
        let keeps_cells = typed.is_some_and(|layout| layout.separator == style.separator);
        let own = typed.map_or(0, |layout| layout.names.len());
        let keeps_rows = keeps_cells && plan.slots[..own].iter().all(|s| matches!(s, Slot::Own(_)));
        let slots = plan.slots.clone();
        let dtypes = plan.dtypes.clone();
        let notations = plan.notations.clone();
        let printer = RowPrinter {
            style,
            slots,
            dtypes,
            notations,
            keeps_cells,
            keeps_rows,
            texts: Vec::new(),
        };

        let mut header = style.mark().to_vec();
        printer.push_row(&mut header, |out, position, slot| match (slot, typed) {
            (Slot::Own(column), Some(layout)) => printer.push_typed(out, &layout.header[column]),
            _ => printer.push_text(out, plan.names[position].as_bytes()),
        });
        if keeps_cells && typed.is_some_and(|layout| layout.has_row_names) {
            // The separator after the row names' empty cell.
            header.remove(style.mark().len());
        }
        Self { output, printer, printed: vec![header], spare: Vec::new() }
    }

    /// Puts text above the header. Call it before any rows are written.
    pub(crate) fn set_preamble(&mut self, text: &[u8]) {
        let start = self.printer.style.mark().len();
        self.printed[0].splice(start..start, text.iter().copied());
    }

    pub(crate) fn set_texts(&mut self, texts: Vec<Texts>) {
        self.printer.texts = texts;
    }

    pub(crate) fn write(&mut self, own: InputPart, rows: usize, new: &[&[u8]]) -> io::Result<()> {
        let printer = &self.printer;
        let mut end = 0;
        let mut take = |count: usize| {
            end += count;
            end - count..end
        };
        let tasks: Vec<_> = match own {
            InputPart::Typed(blocks) => blocks.iter().map(|block| take(block.len())).collect(),
            InputPart::Runs(runs, _) => runs.iter().map(|run| take(run[0].len())).collect(),
            InputPart::Columns(..) => {
                let step = CELLS_PER_TASK.div_ceil(printer.slots.len());
                (0..rows).step_by(step).map(|first| take(step.min(rows - first))).collect()
            }
        };
        self.spare.resize_with(tasks.len(), Vec::new);
        let print = |(task, (out, rows)): (usize, (&mut Vec<u8>, Range<usize>))| {
            out.clear();
            match own {
                InputPart::Typed(blocks) => printer.push_block(out, &blocks[task], rows.start, new),
                InputPart::Columns(cells, meanings) => {
                    printer.push_rows(out, cells, 0, meanings, rows, new)
                }
                InputPart::Runs(runs, meanings) => {
                    printer.push_rows(out, &runs[task], rows.start, meanings, rows, new)
                }
            }
        };
        let (written, ()) = isobit_threads::join(
            || self.printed.iter().try_for_each(|text| self.output.write_all(text)),
            || isobit_threads::for_each(self.spare.iter_mut().zip(tasks).enumerate(), print),
        );
        std::mem::swap(&mut self.printed, &mut self.spare);
        self.printer.texts.clear();
        written
    }

    pub(crate) fn finish(mut self) -> io::Result<Output> {
        self.printed.iter().try_for_each(|text| self.output.write_all(text))?;
        Ok(self.output)
    }
}

impl RowPrinter {
    fn push_row(&self, out: &mut Vec<u8>, mut push_cell: impl FnMut(&mut Vec<u8>, usize, Slot)) {
        let start = out.len();
        for (position, &slot) in self.slots.iter().enumerate() {
            if position > 0 {
                out.push(self.style.separator);
            }
            push_cell(out, position, slot);
        }
        // A blank line would be skipped on reading.
        if out.len() == start {
            out.extend_from_slice(b"\"\"");
        }
        out.extend_from_slice(self.style.line_end);
    }

    fn push_block(&self, out: &mut Vec<u8>, block: &TypedRows, mut row: usize, new: &[&[u8]]) {
        if !self.keeps_rows {
            return block.for_each_row(|cells| {
                self.push_row(out, |out, _, slot| match slot {
                    Slot::Own(column) => self.push_typed(out, cells[column]),
                    Slot::New(column) | Slot::Texts(column) => self.push_new(out, new, column, row),
                });
                row += 1;
            });
        }
        for ((text, lacking), row) in block.rows().zip(row..) {
            out.extend_from_slice(text);
            out.resize(out.len() + lacking, self.style.separator);
            for column in 0..new.len() {
                out.push(self.style.separator);
                self.push_new(out, new, column, row);
            }
            out.extend_from_slice(self.style.line_end);
        }
    }

    /// `own` starts at row `first`.
    fn push_rows(
        &self,
        out: &mut Vec<u8>,
        own: &[ColumnCells],
        first: usize,
        meanings: &[Meaning],
        rows: Range<usize>,
        new: &[&[u8]],
    ) {
        for row in rows {
            self.push_row(out, |out, _, slot| match slot {
                Slot::Own(column) => {
                    if let Some(value) = own[column].get(row - first) {
                        let start = out.len();
                        meanings[column].print(value, out);
                        if matches!(meanings[column], Meaning::Number(_) | Meaning::Decimal { .. })
                        {
                            self.set_decimal_mark(&mut out[start..]);
                        }
                        quote_tail(out, start, self.style.separator);
                    }
                }
                Slot::New(column) | Slot::Texts(column) => self.push_new(out, new, column, row),
            });
        }
    }

    fn push_typed(&self, out: &mut Vec<u8>, cell: &[u8]) {
        if self.keeps_cells {
            out.extend_from_slice(cell);
        } else {
            self.push_text(out, &unquote(cell));
        }
    }

    fn push_text(&self, out: &mut Vec<u8>, text: &[u8]) {
        let start = out.len();
        out.extend_from_slice(text);
        quote_tail(out, start, self.style.separator);
    }

    #[inline]
    fn set_decimal_mark(&self, number: &mut [u8]) {
        let decimal = self.style.decimal;
        if decimal != b'.' {
            number.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = decimal);
        }
    }

    #[inline]
    fn push_new(&self, out: &mut Vec<u8>, new: &[&[u8]], column: usize, row: usize) {
        if let Some(texts) = self.texts.get(column)
            && let Ok(found) = texts.binary_search_by_key(&row, |text| text.0)
        {
            return self.push_text(out, texts[found].1.as_bytes());
        }
        let CsvStyle { separator, decimal, .. } = self.style;
        let start = out.len();
        let dtype = self.dtypes[column];
        let element = &new[column][row * dtype.size()..][..dtype.size()];
        let notation = self.notations[column];
        if notation != Notation::Number {
            Notation::count(element).into_iter().for_each(|count| notation.print(count, out));
            return quote_tail(out, start, separator);
        }
        push_number(out, dtype, element);
        self.set_decimal_mark(&mut out[start..]);
        if separator == decimal || matches!(separator, b'+' | b'-') {
            quote_tail(out, start, separator);
        }
    }
}
