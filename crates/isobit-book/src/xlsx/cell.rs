//! Where a `<row>` or a `<c>` is, and the pieces of a `<c>`. Reading and patching share them.

use std::borrow::Cow;

use super::{Progress, text};
use crate::address::read_row;
use crate::error::damaged;
use crate::xml::{Element, Scanner};
use crate::{COLS, Pos, ROWS, Result};

impl Progress {
    /// Notes a `sheetData` tag.
    pub fn pass(&mut self, data: &Element) {
        self.in_data = !data.is_end && !data.is_empty && !self.past_data;
        self.past_data = !self.in_data;
    }

    /// The index of the row that `tag` starts.
    pub fn enter_row(&mut self, tag: &Element) -> Result<u32> {
        let whole =
            |text: &str| read_row(text).filter(|found| found.1.is_empty()).map(|found| found.0);
        let row = tag.parse("r", whole)?.unwrap_or(self.next_row);
        if !(self.next_row..ROWS).contains(&row) {
            return Err(damaged!("row {} is out of order or past the last", row + 1));
        }
        self.next_row = row + 1;
        Ok(row)
    }
}

pub(super) struct Cell<'a> {
    pub tag: Element<'a>,
    pub pos: Pos,
    /// Its `t`.
    pub kind: &'a str,
    /// Its `<f>`, and the offset where that ends.
    pub formula: Option<(Element<'a>, usize)>,
    /// The text of its `<v>` or `<is>`.
    pub value: Option<Cow<'a, str>>,
    /// Its `<extLst>`, or nothing.
    pub extensions: &'a str,
    pub end: usize,
}

impl<'a> Cell<'a> {
    /// The next cell of a row. `next` is where it is unless it says otherwise, and moves on.
    #[inline(always)]
    pub fn read(scanner: &mut Scanner<'a>, row: &Element, next: &mut Pos) -> Result<Option<Self>> {
        let tag = loop {
            match scanner.child(row)? {
                Some(tag) if tag.name == "c" => break tag,
                Some(other) => scanner.skip(&other)?,
                None => return Ok(None),
            }
        };
        let (mut pos, mut kind) = (*next, "n");
        for attribute in tag.attributes() {
            match attribute.name {
                "r" => {
                    let wrong = || damaged!("`{:.40}` is not a cell", attribute.value);
                    pos = Pos::parse(attribute.value).ok_or_else(wrong)?;
                }
                "t" => kind = attribute.value,
                _ => {}
            }
        }
        if pos.row != next.row || !(next.col..COLS).contains(&pos.col) {
            return Err(damaged!("cell {pos} is out of order in row {}", next.row + 1));
        }
        next.col = pos.col + 1;

        let (mut formula, mut value, mut extensions) = (None, None, "");
        while let Some(child) = scanner.child(&tag)? {
            match child.name {
                "v" if value.is_none() => value = Some(scanner.content(&child)?),
                "is" => (value, kind) = (Some(text::rich(scanner, &child)?), "is"),
                "f" => {
                    if !child.is_empty {
                        scanner.pass_text();
                    }
                    scanner.skip(&child)?;
                    formula = Some((child, scanner.at));
                }
                name => {
                    scanner.skip(&child)?;
                    if name == "extLst" {
                        extensions = &scanner.source[child.start..scanner.at];
                    }
                }
            }
        }
        Ok(Some(Self { tag, pos, kind, formula, value, extensions, end: scanner.at }))
    }
}
