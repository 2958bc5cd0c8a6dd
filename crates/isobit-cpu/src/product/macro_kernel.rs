//! The macro-kernel: covering a rectangle of the result with tiles, on one thread.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use isobit_ir::product::Triangle;
use isobit_simd::prefetch;

use super::grid::{Grid, Panels};
use super::kernels::Kernels;
use super::tile::{Cursor, Finish, HEIGHT, Tiles};

/// The bytes of a row of the tiles that a diagonal crosses: at most a tile, a vector and five words.
const DIAGONAL_BYTES: usize = 384;
/// A column of tiles with at most so many steps is one call, since calls would cost as much as they.
const SHALLOW: usize = 64;
/// The cache lines that are prefetched of each row of `a`. The processor then follows the row itself.
const ROW_START: usize = 3;

/// `alpha * sum + beta * c`.
#[derive(Clone, Copy)]
pub struct Scaling<'a> {
    pub alpha: f64,
    pub beta: f64,
    /// Its columns are adjacent, or all the same. There is none if `beta` is 0.
    pub c: Option<Grid<'a>>,
}

impl Scaling<'_> {
    /// The same from a row and a column on.
    #[inline]
    pub fn at(self, row: usize, column: usize) -> Self {
        Self { c: self.c.map(|c| c.at(row, column)), ..self }
    }
}

/// The edge of a triangle.
#[derive(Clone, Copy)]
pub struct Diagonal {
    pub side: Triangle,
    /// Its column in the first row.
    pub column: isize,
}

/// What is prefetched while the tiles are computed.
#[derive(Clone, Copy)]
pub enum Lookahead {
    /// Everything is in the cache.
    Nothing,
    /// What the next row of tiles needs besides `b`.
    Rows,
    /// The panels that lie so many bytes after those of `b`.
    Panels(isize),
}

/// Takes the chains of some matrices' elements through some steps.
#[derive(Clone, Copy)]
pub struct MacroKernel<'a> {
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub a: Grid<'a>,
    pub b: Panels<'a>,
    /// The chains so far, unless they start here from 0. Its rows are runs.
    pub carried: Option<Grid<'a>>,
    /// With none, the chains are stored as they are.
    pub scaling: Option<Scaling<'a>>,
    /// Its rows are runs.
    pub out: Grid<'a>,
    /// For one matrix, the only elements that are wanted. With no scaling, others may be stored too.
    pub diagonal: Option<Diagonal>,
    pub lookahead: Lookahead,
}

impl<'a> MacroKernel<'a> {
    /// The chains of one matrix of `rows`, `columns` and `depth`, from 0.
    #[inline]
    pub fn new(
        [rows, columns, depth]: [usize; 3],
        a: Grid<'a>,
        b: Panels<'a>,
        out: Grid<'a>,
    ) -> Self {
        Self {
            matrices: 1,
            rows,
            columns,
            depth,
            a,
            b,
            carried: None,
            scaling: None,
            out,
            diagonal: None,
            lookahead: Lookahead::Nothing,
        }
    }

    /// Takes no step, but only stores `sums`.
    #[inline]
    pub fn storing([rows, columns]: [usize; 2], sums: Grid<'a>, out: Grid<'a>) -> Self {
        let nothing = Self::new([rows, columns, 0], Grid::EMPTY, Grid::EMPTY.panels(0), out);
        Self { carried: Some(sums), ..nothing }
    }

    /// The same for some of its rows.
    pub fn band(&self, rows: &Range<usize>) -> Self {
        let first = rows.start;
        let lower = |edge: Diagonal| Diagonal { column: edge.column + first as isize, ..edge };
        Self {
            rows: rows.len(),
            a: self.a.at(first, 0),
            carried: self.carried.map(|sums| sums.at(first, 0)),
            scaling: self.scaling.map(|scaling| scaling.at(first, 0)),
            out: self.out.at(first, 0),
            diagonal: self.diagonal.map(lower),
            ..*self
        }
    }

    /// There is at least one element.
    ///
    /// # Panics
    /// If a span lacks a word.
    #[inline]
    pub fn run(&self, kernels: &Kernels) {
        let mut walk = Walk::new(self, kernels);
        let is_column = self.columns <= kernels.tile && self.depth <= SHALLOW;
        let mut row = 0;
        while row < self.rows {
            let left = self.rows - row;
            // Two tiles of four rows have more chains in flight than one of six and one of two.
            let height = if matches!(left, 7 | 8) { 4 } else { left.min(HEIGHT) };
            let mut covered = height;
            if let Some(diagonal) = self.diagonal {
                assert_eq!(self.matrices, 1);
                walk.beside(diagonal, row, height, self.columns);
            } else {
                let repeat = if self.matrices > 1 {
                    Repeat::Matrices(self.matrices)
                } else if is_column && left > 2 * HEIGHT + 2 {
                    let tiles = (left - 3) / HEIGHT;
                    covered = tiles * HEIGHT;
                    Repeat::Down(tiles)
                } else {
                    Repeat::Across
                };
                if matches!(self.lookahead, Lookahead::Rows) && self.depth > SHALLOW {
                    walk.prefetch_rows(row + height..self.rows.min(row + height + HEIGHT));
                }
                // SAFETY: these are elements of the rectangle.
                unsafe { walk.tiles(row, height, 0..self.columns, repeat) };
            }
            row += covered;
        }
    }
}

/// Which tiles one call of a micro-kernel takes.
#[derive(Clone, Copy)]
enum Repeat {
    /// All the full ones of a row.
    Across,
    /// So many of a column.
    Down(usize),
    /// One of each of so many matrices.
    Matrices(usize),
}

/// An operand's first word, and the bytes to the next row and column of the result, and to the next
/// panel and matrix.
#[derive(Clone, Copy)]
struct Origin {
    at: *mut u8,
    row: isize,
    column: isize,
    panel: isize,
    matrix: isize,
}

impl Origin {
    const NULL: Self = Self { at: std::ptr::null_mut(), row: 0, column: 0, panel: 0, matrix: 0 };

    /// Puts `cursor` on a row, a panel and a column inside it.
    #[inline(always)]
    fn place(&self, cursor: &mut Cursor, [row, panel, column]: [isize; 3], repeat: Repeat) {
        cursor.at =
            self.at.wrapping_offset(row * self.row + panel * self.panel + column * self.column);
        cursor.next = match repeat {
            Repeat::Across => self.panel,
            Repeat::Down(_) => HEIGHT as isize * self.row,
            Repeat::Matrices(_) => self.matrix,
        };
    }
}

/// A macro-kernel whose bounds have been checked.
#[derive(Clone, Copy)]
struct Walk<'a> {
    kernels: &'a Kernels,
    a: Origin,
    b: Origin,
    carried: Origin,
    c: Origin,
    out: Origin,
    ahead: Origin,
    tiles: Tiles,
}

impl<'a> Walk<'a> {
    #[inline(always)]
    fn new(work: &MacroKernel, kernels: &'a Kernels) -> Self {
        static ZERO: u64 = 0;
        let &MacroKernel { matrices, rows, columns, depth, .. } = work;
        let &Kernels { size, tile, .. } = kernels;
        assert!(matrices > 0 && rows > 0 && columns > 0 && work.out.span.is_writable());
        let like_result = |grid: &Grid, column: isize| Origin {
            at: Grid { column, ..*grid }.first([matrices, rows, columns], size),
            row: grid.row,
            column,
            panel: tile as isize * column,
            matrix: grid.matrix,
        };
        let run = size as isize;
        let out = like_result(&work.out, run);
        let carried = work.carried.as_ref().map_or(Origin::NULL, |sums| like_result(sums, run));
        let (finish, c) = match &work.scaling {
            None => (Finish::Raw, Origin::NULL),
            Some(Scaling { c: None, .. }) => {
                (Finish::ByRow, Origin { at: (&raw const ZERO).cast_mut().cast(), ..Origin::NULL })
            }
            Some(Scaling { c: Some(c), .. }) if c.column == 0 => (Finish::ByRow, like_result(c, 0)),
            Some(Scaling { c: Some(c), .. }) => (Finish::ByElement, like_result(c, run)),
        };
        let mut a = Origin { row: work.a.row, matrix: work.a.matrix, ..Origin::NULL };
        let mut b =
            Origin { column: run, panel: work.b.panel, matrix: work.b.matrix, ..Origin::NULL };
        if depth > 0 {
            a.at = work.a.first([matrices, rows, depth * kernels.parts()], size);
            b.at = work.b.first([matrices, depth], columns * size, tile * size);
        }
        let (ahead, per_step) = match work.lookahead {
            // Each row of tiles takes its share of the next panels.
            Lookahead::Panels(distance) => {
                let row = work.b.row * depth as isize / rows as isize;
                let at = b.at.wrapping_offset(distance);
                (Origin { at, row, ..b }, work.b.row * HEIGHT.min(rows) as isize / rows as isize)
            }
            // Each tile takes its share of the next row's chains, which lie together.
            Lookahead::Rows if work.carried.is_some() && depth > 0 => {
                let share = HEIGHT * tile * size;
                let at = carried.at.wrapping_offset(HEIGHT as isize * carried.row);
                (Origin { at, panel: share as isize, ..carried }, share.div_ceil(depth) as isize)
            }
            _ => (b, 0),
        };
        let cursor = |row: isize| Cursor { at: std::ptr::null_mut(), row, next: 0 };
        let tiles = Tiles {
            count: 0,
            rows: 0,
            last: 0,
            depth,
            a: cursor(a.row),
            a_step: work.a.column,
            b: cursor(work.b.row),
            carried: cursor(carried.row),
            finish,
            alpha: work.scaling.as_ref().map_or(1.0, |scaling| scaling.alpha),
            beta: work.scaling.as_ref().map_or(0.0, |scaling| scaling.beta),
            c: cursor(c.row),
            out: cursor(out.row),
            ahead: cursor(per_step),
            is_far: work.carried.is_none_or(|_| finish != Finish::Raw)
                && !matches!(work.lookahead, Lookahead::Nothing),
        };
        Self { kernels, a, b, carried, c, out, ahead, tiles }
    }

    fn prefetch_rows(&self, rows: Range<usize>) {
        for row in rows {
            let start = self.a.at.wrapping_offset(row as isize * self.a.row);
            (0..ROW_START).for_each(|line| prefetch(start.wrapping_add(line * isobit_simd::LINE)));
        }
    }

    /// Computes some columns of `height` rows, and their repeats. The first column starts a vector.
    ///
    /// # Safety
    /// They are elements of the rectangle.
    #[inline]
    unsafe fn tiles(&mut self, row: usize, height: usize, columns: Range<usize>, repeat: Repeat) {
        let kernels = self.kernels;
        let &Kernels { size, vector, tile, .. } = kernels;
        let widths = &kernels.table().heights[(height - 1) / 2];
        let tiles = &mut self.tiles;
        tiles.rows = height;
        let mut column = columns.start;
        while column < columns.end {
            let within = column & (tile - 1);
            let place = [row, column >> tile.trailing_zeros(), within].map(|index| index as isize);
            self.a.place(&mut tiles.a, place, repeat);
            self.b.place(&mut tiles.b, place, repeat);
            self.carried.place(&mut tiles.carried, place, repeat);
            self.c.place(&mut tiles.c, place, repeat);
            self.out.place(&mut tiles.out, place, repeat);
            tiles.count = match repeat {
                Repeat::Across => 1,
                Repeat::Down(count) | Repeat::Matrices(count) => count,
            };
            let left = columns.end - column;
            let mut width = left.min(tile - within);
            let kernel = if width == tile {
                self.ahead.place(&mut tiles.ahead, place, repeat);
                if matches!(repeat, Repeat::Across) {
                    tiles.count = left >> tile.trailing_zeros();
                    width *= tiles.count;
                }
                widths.full
            } else {
                width = width.min(kernels.widest_masked());
                let before = (width - 1) >> vector.trailing_zeros();
                tiles.last = (width - before * vector) * size;
                widths.masked[before]
            };
            // SAFETY: `new` checked every word of the rectangle, and the kernels are the processor's.
            unsafe { kernel(kernels.isa, tiles) };
            column += width;
        }
    }

    /// Computes the wanted elements of `height` rows of the rectangle, which has `count` columns.
    #[inline(never)]
    fn beside(&mut self, diagonal: Diagonal, row: usize, height: usize, count: usize) {
        let &Kernels { isa, size, vector, tile, .. } = self.kernels;
        let wanted = |below: usize| {
            let edge = diagonal.column + (row + below) as isize;
            match diagonal.side {
                Triangle::Lower => 0..(edge + 1).clamp(0, count as isize) as usize,
                Triangle::Upper => edge.clamp(0, count as isize) as usize..count,
            }
        };
        let top = wanted(0);
        let bottom = wanted(height - 1);
        // The columns of whole tiles that all the rows want, and the others that some do.
        let (whole, crossed) = match diagonal.side {
            _ if top.is_empty() && bottom.is_empty() => return,
            _ if top == bottom && top.start == 0 => (top, 0..0),
            Triangle::Lower => {
                let cut = top.end & !(tile - 1);
                (0..cut, cut..bottom.end)
            }
            Triangle::Upper => {
                let cut = bottom.start.next_multiple_of(tile).min(count);
                (cut..count, top.start & !(vector - 1)..cut)
            }
        };
        // SAFETY: all columns are below `count`.
        unsafe {
            self.tiles(row, height, whole, Repeat::Across);
            if crossed.is_empty() || self.tiles.finish == Finish::Raw {
                return self.tiles(row, height, crossed, Repeat::Across);
            }
        }
        #[repr(align(64))]
        struct Sums(MaybeUninit<[[u8; DIAGONAL_BYTES]; HEIGHT]>);
        let mut sums = Sums(MaybeUninit::uninit());
        assert!(crossed.len() * size <= DIAGONAL_BYTES);
        // Where column 0 of the first of these rows would be.
        let start = sums.0.as_mut_ptr().cast::<u8>().wrapping_sub(crossed.start * size);
        let pitch = DIAGONAL_BYTES as isize;
        let mut aside = *self;
        aside.out = Origin { at: start.wrapping_sub(row * DIAGONAL_BYTES), row: pitch, ..self.out };
        aside.tiles.out.row = pitch;
        aside.tiles.finish = Finish::Raw;
        let rows: [_; HEIGHT] = std::array::from_fn(|below| {
            let Range { start, end } = wanted(below);
            start.max(crossed.start) * size..end.min(crossed.end) * size
        });
        let mut tiles = self.tiles;
        tiles.carried = Cursor { at: start, row: pitch, next: 0 };
        self.c.place(&mut tiles.c, [row as isize, 0, 0], Repeat::Across);
        self.out.place(&mut tiles.out, [row as isize, 0, 0], Repeat::Across);
        let finish_rows = self.kernels.table().finish_rows.expect("only floats have triangles");
        // SAFETY: `sums` has room for the crossed columns. The first call fills them, and the second
        // reads no others.
        unsafe {
            aside.tiles(row, height, crossed, Repeat::Across);
            finish_rows(isa, &tiles, &rows[..height]);
        }
    }
}
