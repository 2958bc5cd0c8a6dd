//! A matrix of floats in the panels of a right operand, for the kernel of convolutions.

use std::ops::Range;

use isobit_ir::product::Matrix;
use isobit_math::Width;
use isobit_simd::{Isa, Span};

use super::constant::{self, Packed};
use super::grid::Grid;
use super::kernels::Kernels;
use super::operand::MatrixView;
use super::pack::Part;
use super::{copy, with_buffers};
use crate::{Region, Stopped};

/// The columns of a panel.
pub fn panel_columns(isa: Isa, width: Width) -> usize {
    Kernels::of_floats(isa, width).tile
}

/// A constant's own panels, or those that are packed as they are asked for.
pub struct RightOperand<'a> {
    kernels: Kernels,
    matrix: MatrixView<'a>,
    packed: Option<Packed>,
    buffer: &'a mut [u8],
    table: &'a mut [i64],
}

/// Some rows of a panel.
pub struct Panel<'a> {
    /// They follow each other. Columns past the matrix's last hold anything.
    pub rows: Span<'a>,
    /// Where as many bytes start that are needed next, if the matrix goes on.
    pub upcoming: *const u8,
}

impl RightOperand<'_> {
    /// Calls `work` with a matrix, of which it asks for at most `depth` rows at a time.
    pub fn with(
        isa: Isa,
        matrix: &Matrix,
        region: Region,
        depth: usize,
        work: impl FnOnce(&mut RightOperand) -> Result<(), Stopped>,
    ) -> Result<(), Stopped> {
        let kernels = Kernels::of_floats(isa, Width::holding(matrix.storage.size()));
        let matrix = MatrixView::new(matrix, region, true);
        let row = kernels.tile * kernels.size;
        let packed = constant::find(&matrix, &kernels)
            .and_then(|entry| entry.packed(&matrix, &kernels))
            .filter(|packed| packed.panels().row == row as isize);
        with_buffers([depth * row], kernels.tile + depth, |[buffer], table| {
            work(&mut RightOperand { kernels, matrix, packed, buffer, table })
        })
    }

    /// Some rows of the panel with these columns.
    pub fn panel(&mut self, rows: Range<usize>, columns: Range<usize>) -> Panel<'_> {
        let Kernels { tile, size, .. } = self.kernels;
        let len = rows.len() * tile * size;
        if let Some(packed) = &self.packed {
            let panels = packed.panels().at(rows.start, columns.start / tile);
            let rows = panels.span.part(panels.start as usize, len);
            return Panel { rows, upcoming: rows.as_ptr().wrapping_add(len) };
        }
        // Where columns follow each other in memory, those of the next panel are one run.
        let after = self.matrix.line(columns.end - 1) + self.matrix.steps.size() as i64;
        let upcoming = (after + (rows.start * tile) as i64) as isize * size as isize;
        let part = Part { matrix: &self.matrix, lines: columns, steps: rows };
        Panel {
            rows: self
                .kernels
                .pack_right(&part, tile * size, self.table, &mut self.buffer[..len])
                .span,
            upcoming: self.matrix.span.as_ptr().wrapping_offset(upcoming),
        }
    }

    /// Copies a matrix with a panel's width, whose rows follow each other, so that its first
    /// `columns` become rows that are `pitch` words apart.
    pub fn transpose(&self, from: Span, [rows, columns]: [usize; 2], to: Span, pitch: usize) {
        let Kernels { tile, size, .. } = self.kernels;
        let from = Grid::of_rows(from, tile * size, size).transposed();
        copy::copy(
            &self.kernels,
            [1, columns, rows],
            &from,
            &Grid::of_rows(to, pitch * size, size),
        );
    }
}
