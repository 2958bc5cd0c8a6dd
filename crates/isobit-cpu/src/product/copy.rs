//! Copying and transposing evenly spaced words.
#![allow(unsafe_code)]

use isobit_simd::{Kernel, LINE, Simd, prefetch};

use super::grid::{Grid, Panels};
use super::kernels::Kernels;
use super::registers::{bytes, load, load_first, opaque, store, store_first, transpose, word};
use super::tile::vectors;

/// How many rows ahead a copy prefetches. The processor finds each row's stream too late.
const ROWS_AHEAD: isize = 4;
/// The most bytes of a row that are prefetched.
const MOST_PREFETCHED: usize = 2048;

/// Copies so many matrices, rows and columns of words to rows that are runs.
///
/// # Panics
/// If a span lacks a word.
pub fn copy(kernels: &Kernels, shape: [usize; 3], from: &Grid, to: &Grid) {
    let size = kernels.size;
    let to = Grid { column: size as isize, ..*to };
    assert!(to.span.is_writable() && !shape.contains(&0));
    let source = from.first(shape, size);
    let target = to.first(shape, size);
    let [matrices, rows, columns] = shape;
    if from.column != size as isize {
        return kernels.isa.run(Gather { size, shape, source, from, target, to: &to });
    }
    for matrix in 0..matrices as isize {
        kernels.isa.run(CopyRuns {
            size,
            rows,
            len: columns * size,
            source: source.wrapping_offset(matrix * from.matrix),
            source_row: from.row,
            target: target.wrapping_offset(matrix * to.matrix),
            target_row: to.row,
            panel: (kernels.tile * size) as isize,
        });
    }
}

/// [`copy`], into panels.
pub fn copy_to_panels(kernels: &Kernels, shape: [usize; 3], from: &Grid, to: &Panels) {
    let &Kernels { size, tile, .. } = kernels;
    let [matrices, rows, columns] = shape;
    if from.column != size as isize || matrices > 1 {
        for (panel, first) in (0..columns).step_by(tile).enumerate() {
            let shape = [matrices, rows, tile.min(columns - first)];
            copy(kernels, shape, &from.at(0, first), &to.at(0, panel).grid(size));
        }
        return;
    }
    assert!(to.span.is_writable() && !shape.contains(&0));
    kernels.isa.run(CopyRuns {
        size,
        rows,
        len: columns * size,
        source: from.first(shape, size),
        source_row: from.row,
        target: to.first([1, rows], columns * size, tile * size),
        target_row: to.row,
        panel: to.panel,
    });
}

/// Rows of `len` bytes, which were checked, into panels.
struct CopyRuns {
    size: usize,
    rows: usize,
    len: usize,
    source: *const u8,
    source_row: isize,
    target: *mut u8,
    target_row: isize,
    panel: isize,
}

impl Kernel for CopyRuns {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        if const { S::LANES == 1 } && self.size == 8 { self.on::<D>() } else { self.on::<S>() }
    }
}

impl CopyRuns {
    #[inline(always)]
    fn on<L: Simd>(&self) {
        let width = vectors(bytes::<L>()) * bytes::<L>();
        let ahead = if self.len <= MOST_PREFETCHED { ROWS_AHEAD * self.source_row } else { 0 };
        for row in 0..self.rows as isize {
            let mut from = self.source.wrapping_offset(row * self.source_row);
            let mut to = self.target.wrapping_offset(row * self.target_row);
            // SAFETY: both sides were checked.
            unsafe {
                for _ in 0..self.len / width {
                    for offset in (0..width).step_by(bytes::<L>()) {
                        if offset % LINE == 0 {
                            prefetch(from.wrapping_add(offset).wrapping_offset(ahead));
                        }
                        store(to.add(offset), load::<L>(from.add(offset)));
                    }
                    from = from.wrapping_add(width);
                    to = to.wrapping_offset(self.panel);
                }
                let mut offset = 0;
                while offset < self.len % width {
                    let len = bytes::<L>().min(self.len % width - offset);
                    store_first(to.add(offset), len, load_first::<L>(from.add(offset), len));
                    offset += len;
                }
            }
        }
    }
}

/// Words that were checked, and whose rows are not runs.
struct Gather<'a> {
    size: usize,
    shape: [usize; 3],
    source: *const u8,
    from: &'a Grid<'a>,
    target: *mut u8,
    to: &'a Grid<'a>,
}

impl Kernel for Gather<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        if self.size == 8 { self.on::<D, u64>() } else { self.on::<S, u32>() }
    }
}

impl Gather<'_> {
    #[inline(always)]
    fn on<L: Simd, T>(&self) {
        let [matrices, rows, columns] = self.shape.map(|count| count as isize);
        let size = word::<L>() as isize;
        let transposes = self.from.row == size && rows * size >= 16 && columns * size >= 32;
        for matrix in 0..matrices {
            let source = self.source.wrapping_offset(matrix * self.from.matrix);
            let target = self.target.wrapping_offset(matrix * self.to.matrix);
            if transposes {
                self.transpose::<L>(source, target);
                continue;
            }
            for row in 0..rows {
                let mut from = source.wrapping_offset(row * self.from.row);
                let to = target.wrapping_offset(row * self.to.row).cast::<T>();
                for column in 0..columns {
                    // SAFETY: both sides were checked.
                    unsafe { to.offset(column).write_unaligned(from.cast::<T>().read_unaligned()) };
                    // Hidden, so that the compiler makes no gather instructions of a short loop.
                    from = from.wrapping_offset(opaque(self.from.column));
                }
            }
        }
    }

    /// Goes by squares of a cache line each way, so that every line is read and written at once. A
    /// block that would pass the edge moves back, and writes some words again.
    #[inline(always)]
    fn transpose<L: Simd>(&self, source: *const u8, target: *mut u8) {
        let [_, rows, columns] = self.shape.map(|count| count as isize);
        let size = word::<L>() as isize;
        let side = LINE as isize / size;
        let height = side / 4;
        let width = side / 2;
        let from_pitch = self.from.column;
        let to_pitch = self.to.row;
        for left in (0..columns).step_by(side as usize) {
            for top in (0..rows).step_by(side as usize) {
                for column in (left..columns.min(left + side)).step_by(width as usize) {
                    let column = column.min(columns - width);
                    let from = source.wrapping_offset(column * from_pitch);
                    let to = target.wrapping_offset(column * size);
                    for next in side..side + width {
                        prefetch(from.wrapping_offset(next * from_pitch + top * size));
                    }
                    let mut row = top;
                    while row < rows.min(top + side) {
                        let first = row.min(rows - height);
                        let from = from.wrapping_offset(first * size);
                        let to = to.wrapping_offset(first * to_pitch);
                        // SAFETY: the block is inside the matrix, and both sides were checked.
                        unsafe { transpose::<L>(from, from_pitch, to, to_pitch) };
                        row += height;
                    }
                }
            }
        }
    }
}
