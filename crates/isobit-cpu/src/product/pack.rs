//! Packing: copying parts of the operands into the order in which the micro-kernel reads them.

use std::ops::Range;

use isobit_ir::DType;
use isobit_simd::{LINE, Span};

use super::copy::{copy, copy_to_panels};
use super::decode::Decode;
use super::grid::{Grid, Panels};
use super::kernels::{Kernels, Words};
use super::macro_kernel::MacroKernel;
use super::operand::{MatrixView, tabulate};
use super::quads::{self, Chunk, Widen};

/// Some lines and steps of one matrix.
pub struct Part<'a> {
    pub matrix: &'a MatrixView<'a>,
    pub lines: Range<usize>,
    pub steps: Range<usize>,
}

impl Part<'_> {
    /// A row for each line and a column for each step, if it has evenly spaced words.
    pub fn grid(&self, kernels: &Kernels) -> Option<Grid<'_>> {
        let grid = self.matrix.grid(kernels).filter(|_| kernels.words == Words::Numbers)?;
        Some(grid.at(self.lines.start, self.steps.start))
    }

    /// The offsets of its lines and of its steps, in a table with room for both.
    fn offsets<'t>(&self, table: &'t mut [i64]) -> [&'t [i64]; 2] {
        let (lines, steps) = table.split_at_mut(self.lines.len());
        [
            tabulate(lines, self.lines.clone(), |line| self.matrix.line(line)),
            tabulate(steps, self.steps.clone(), |step| self.matrix.step(step)),
        ]
    }
}

impl Kernels {
    /// The bytes between the packed rows of `a`, before any widening. An odd number of cache lines
    /// keeps the rows of a tile in different sets of the cache.
    fn left_pitch(&self, terms: usize) -> usize {
        ((self.steps(terms) * self.size).div_ceil(LINE) | 1) * LINE
    }

    /// The room that [`Kernels::pack_left`] needs.
    pub fn left_bytes(&self, lines: usize, terms: usize) -> usize {
        // Quads are gathered behind the place that they are widened into.
        lines * self.left_pitch(terms) * if self.parts() == 1 { 1 } else { 3 }
    }

    /// The bytes of a row of a panel, for an operand of so many lines.
    pub fn panel_width(&self, lines: usize) -> usize {
        self.tile.min(lines.next_multiple_of(self.vector)) * self.size
    }

    /// The room that [`Kernels::pack_right`] needs.
    pub fn right_bytes(&self, lines: usize, terms: usize) -> usize {
        lines.div_ceil(self.tile) * self.panel_width(lines) * self.steps(terms)
    }

    /// Packs a part of `a` row after row. `table` has room for its offsets.
    pub fn pack_left<'t>(&self, part: &Part, table: &mut [i64], to: &'t mut [u8]) -> Grid<'t> {
        let lines = part.lines.len();
        let pitch = self.left_pitch(part.steps.len());
        if let Words::Quads(dtype) = self.words {
            let widened = if self.parts() == 1 { 0 } else { 2 * lines * pitch };
            let (pairs, quads) = to.split_at_mut(widened);
            let rows = Grid::of_rows(Span::new_mut(quads), pitch, 4);
            // Flipping the sign bit moves a byte by 128 into the other type.
            let flip = if part.matrix.values == dtype { 0 } else { 0x80 };
            quads::gather(self.isa, part.matrix, [&part.lines, &part.steps], flip, &mut |chunk| {
                let Chunk { lines, quads, words } = chunk;
                let to = rows.at(lines.start, quads.start);
                copy(self, [1, lines.len(), quads.len()], &words.transposed(), &to);
            });
            if widened > 0 {
                let from = bytemuck::cast_slice(quads);
                let to = bytemuck::cast_slice_mut(pairs);
                self.isa.run(Widen { from, is_signed: dtype == DType::I8, to });
            }
        } else if let Some(from) = part.grid(self) {
            let rows = Grid::of_rows(Span::new_mut(to), pitch, self.size);
            copy(self, [1, lines, part.steps.len()], &from, &rows);
        } else {
            let [lines, steps] = part.offsets(table);
            self.decode(part.matrix, [steps, lines], pitch, to);
        }
        Grid::of_rows(Span::new(to), pitch * self.parts(), self.size)
    }

    /// Packs a part of `b` into panels of `width` bytes. `table` has room for its offsets.
    pub fn pack_right<'t>(
        &self,
        part: &Part,
        width: usize,
        table: &mut [i64],
        to: &'t mut [u8],
    ) -> Panels<'t> {
        let depth = self.steps(part.steps.len());
        if let Words::Quads(_) = self.words {
            let panels = Panels::packed(Span::new_mut(to), depth, width);
            quads::gather(self.isa, part.matrix, [&part.lines, &part.steps], 0, &mut |chunk| {
                let Chunk { lines, quads, words } = chunk;
                // A chunk that starts inside a panel ends in it too.
                let mut to = panels.at(quads.start, lines.start / self.tile);
                to.start += (lines.start % self.tile * self.size) as isize;
                copy_to_panels(self, [1, quads.len(), lines.len()], &words, &to);
            });
        } else if let Some(from) = part.grid(self) {
            let panels = Panels::packed(Span::new_mut(to), depth, width);
            copy_to_panels(self, [1, depth, part.lines.len()], &from.transposed(), &panels);
        } else {
            self.decode(part.matrix, part.offsets(table), width, to);
        }
        Panels::packed(Span::new(to), depth, width)
    }

    /// Fills panels of `width` bytes through tables of offsets. Integer words are copied as floats.
    fn decode(&self, from: &MatrixView, [lines, steps]: [&[i64]; 2], width: usize, to: &mut [u8]) {
        let width = width / self.size;
        if self.size == 8 {
            let to = bytemuck::cast_slice_mut(to);
            self.isa.run(Decode::<f64> { from, lines, steps, width, to });
        } else {
            let to = bytemuck::cast_slice_mut(to);
            self.isa.run(Decode::<f32> { from, lines, steps, width, to });
        }
    }

    /// Stores the sum of each of so many columns of quads, as their product with a row of ones.
    pub fn sum_columns(&self, panels: Panels, [columns, depth]: [usize; 2], to: Span) {
        let ones = [if self.parts() == 1 { 0x0101_0101_u32 } else { 0x0001_0001 }];
        let ones = Grid { span: Span::new(&ones), ..Grid::EMPTY };
        MacroKernel::new([1, columns, depth], ones, panels, Grid::of_rows(to, 0, 4)).run(self);
    }
}
