//! Taking the selected columns from rows that are split into cells.

use std::ops::Range;

use super::layout::CsvLayout;
use super::number::{Marks, NumberError};
use super::scan::{trim, unquote};
use crate::batch::{AlignedBytes, Texts};
use crate::error::excerpt;
use crate::input::{Decoded, Form, Request};
use crate::keys::KeyDictionary;

/// What to take from a column, whose numbers have these marks.
#[derive(Clone, Copy)]
pub(super) struct Extract {
    pub request: Request,
    pub marks: Marks,
}

/// One column of a chunk.
#[derive(Default)]
pub(super) struct Extracted {
    /// The bits of its numbers or dates, or ids among `keys`.
    words: Vec<u64>,
    keys: KeyDictionary,
    texts: Texts,
}

/// Collects the columns of a chunk, row by row.
pub(super) struct Extractor<'a> {
    layout: &'a CsvLayout,
    extracts: &'a [Extract],
    pub columns: Vec<Extracted>,
    scratch: Vec<u8>,
}

impl<'a> Extractor<'a> {
    pub(super) fn new(layout: &'a CsvLayout, extracts: &'a [Extract]) -> Self {
        let columns = extracts.iter().map(|_| Extracted::default()).collect();
        Self { layout, extracts, columns, scratch: Vec::new() }
    }

    /// Takes a row's cells. An error has a cell's offset in `text`, and what follows its line's number.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        text: &[u8],
        cells: &[Range<usize>],
    ) -> Result<(), (usize, String)> {
        let start = cells.first().map_or(0, |cell| cell.start);
        for (&Extract { request, marks }, column) in self.extracts.iter().zip(&mut self.columns) {
            let range = cells.get(request.column).cloned().unwrap_or(start..start);
            let cell = &text[range.clone()];
            let fault =
                |why: String| (range.start, describe(self.layout, request.column, cell, &why));
            let word = match request.form {
                Form::Stored | Form::Spelled => column.keys.id(Some(trim(&unquote(cell)))),
                Form::Date(reading) => reading
                    .read(trim(&unquote(cell)))
                    .map_err(|why| fault(why.to_string()))?
                    .to_bits(),
                Form::Cells if is_text(cell, marks, &mut self.scratch) => {
                    let typed = String::from_utf8(trim(&unquote(cell)).to_vec()).map_err(|_| {
                        (range.start, ": a text is not UTF-8; save the file as that".to_owned())
                    })?;
                    column.texts.push((column.words.len(), typed));
                    f64::NAN.to_bits()
                }
                Form::Number | Form::Float | Form::Cells => marks
                    .read(cell, &mut self.scratch)
                    .map_err(|why| fault(why.explain(marks)))?
                    .to_bits(),
            };
            column.words.push(word);
        }
        Ok(())
    }
}

#[cold]
fn describe(layout: &CsvLayout, column: usize, cell: &[u8], why: &str) -> String {
    let name = excerpt(layout.names[column].as_bytes());
    format!(", column {} ({name}): {} {why}", column + 1, excerpt(trim(&unquote(cell))))
}

/// Whether a cell is neither blank nor a numeral. Words such as `TRUE`, `NA` and `inf` are texts.
fn is_text(cell: &[u8], marks: Marks, scratch: &mut Vec<u8>) -> bool {
    match cell.iter().any(u8::is_ascii_digit) {
        true => marks.read(cell, scratch) == Err(NumberError::NotANumber),
        false => !trim(&unquote(cell)).is_empty(),
    }
}

/// The columns of a batch, from those of each of its chunks.
pub(super) fn join(extracts: &[Extract], chunks: Vec<Vec<Extracted>>) -> Vec<Decoded> {
    let mut columns: Vec<_> =
        extracts.iter().map(|extract| (extract.request.form, Vec::new())).collect();
    for chunk in chunks {
        columns.iter_mut().zip(chunk).for_each(|((_, parts), part)| parts.push(part));
    }
    isobit_threads::map(columns, |(form, parts): (Form, Vec<Extracted>)| {
        if matches!(form, Form::Stored | Form::Spelled) {
            return Decoded::Coded(parts.into_iter().map(|part| (part.keys, part.words)).collect());
        }
        let mut words = Vec::with_capacity(parts.iter().map(|part| part.words.len()).sum());
        let mut texts = Texts::new();
        for part in parts {
            texts.extend(part.texts.into_iter().map(|(row, text)| (words.len() + row, text)));
            words.extend_from_slice(&part.words);
        }
        Decoded::Elements(AlignedBytes::from_words(words).with_texts(texts))
    })
}
