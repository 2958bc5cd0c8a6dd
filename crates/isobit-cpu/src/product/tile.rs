//! The micro-kernel: a few rows by a few vectors of sums, which stay in registers along their chains.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use isobit_math::Float;
use isobit_simd::{Isa, Kernel, LINE, Simd, prefetch};

use super::arithmetic::Arithmetic;
use super::registers::{broadcast, bytes, load, load_first, opaque, store, store_first};

/// The rows of a tile. Each step loads 6 numbers and 4 vectors for 24 multiply-adds, or with 16
/// registers 6 numbers and 2 vectors for 12.
pub const HEIGHT: usize = 6;
/// A tile of at most so many rows has time to prefetch as many cache lines as it reads of `b`. A
/// higher one prefetches half as many.
pub const LOW: usize = 4;
/// The most vectors in a row of a tile.
pub const MOST_VECTORS: usize = 4;
/// The bytes of `b` that an unrolled turn of the loop reads.
const TURN: usize = 256;

/// The vectors in a row of a tile, for registers of so many bytes. Only AVX-512 and NEON have 32.
pub const fn vectors(register: usize) -> usize {
    if matches!(register, 64 | 16) { MOST_VECTORS } else { 2 }
}

/// A place in the first of some tiles, and the bytes from it to the next row and to the next tile.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub at: *mut u8,
    pub row: isize,
    pub next: isize,
}

impl Cursor {
    #[inline(always)]
    fn tile(&self, index: usize) -> *mut u8 {
        self.at.wrapping_offset(index as isize * self.next)
    }
}

/// What becomes of a tile's sums.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    /// They are stored as they are.
    Raw,
    /// They are scaled, and `c` has one word for each row.
    ByRow,
    /// They are scaled, and `c` has a word for each.
    ByElement,
}

/// Some tiles of one shape.
#[derive(Clone, Copy)]
pub struct Tiles {
    pub count: usize,
    /// The kernel's height, or one less.
    pub rows: usize,
    /// The bytes of each row's last vector, in a masked kernel.
    pub last: usize,
    pub depth: usize,
    pub a: Cursor,
    /// The bytes between the words of a row of `a`.
    pub a_step: isize,
    /// Its rows are the steps.
    pub b: Cursor,
    /// The chains so far, or null if they start here from 0.
    pub carried: Cursor,
    pub finish: Finish,
    pub alpha: f64,
    pub beta: f64,
    pub c: Cursor,
    pub out: Cursor,
    /// Any memory, which is prefetched a row for each step.
    pub ahead: Cursor,
    /// Whether `out` is prefetched too.
    pub is_far: bool,
}

/// Computes tiles of `R` rows by `V` vectors whose last is `MASKED`, or else of the full width.
///
/// # Safety
/// Every word of the tiles can be read, and those of `out` written. The processor has `A`.
pub unsafe fn multiply<A: Arithmetic, const R: usize, const V: usize, const MASKED: bool>(
    isa: Isa,
    tiles: &Tiles,
) {
    isa.run(MicroKernel::<A, R, V, MASKED>(tiles, PhantomData));
}

struct MicroKernel<'a, A, const R: usize, const V: usize, const MASKED: bool>(
    &'a Tiles,
    PhantomData<A>,
);

impl<A: Arithmetic, const R: usize, const V: usize, const MASKED: bool> Kernel
    for MicroKernel<'_, A, R, V, MASKED>
{
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        // The table has an entry for every shape, but code only for those that the registers hold.
        if const { MASKED && V > vectors(bytes::<S>()) || S::LANES == 1 && !A::HAS_SCALAR_FORM } {
            unreachable!("the instruction set has no such kernel")
        }
        for index in 0..self.0.count {
            // SAFETY: the terms of `multiply`.
            unsafe {
                if const { A::IS_WIDE } { self.tile::<D>(index) } else { self.tile::<S>(index) }
            }
        }
    }
}

#[allow(clippy::needless_range_loop)]
impl<A: Arithmetic, const R: usize, const V: usize, const MASKED: bool>
    MicroKernel<'_, A, R, V, MASKED>
{
    #[inline(always)]
    const fn width<L: Simd>() -> usize {
        if MASKED { V } else { vectors(bytes::<L>()) }
    }

    /// A row of a tile. One past the last repeats it, and so stores the same bits again.
    #[inline(always)]
    fn row(&self, cursor: &Cursor, index: usize, row: usize) -> *mut u8 {
        let row = if row == R - 1 { self.0.rows - 1 } else { row };
        cursor.tile(index).wrapping_offset(row as isize * cursor.row)
    }

    /// # Safety
    /// `row` is one of a tile's.
    #[inline(always)]
    unsafe fn vector<L: Simd>(&self, row: *const u8, vector: usize) -> Float<L> {
        let from = row.wrapping_add(vector * bytes::<L>());
        // SAFETY: the caller's terms.
        unsafe {
            if MASKED && vector == V - 1 { load_first(from, self.0.last) } else { load(from) }
        }
    }

    /// # Safety
    /// The terms of [`multiply`].
    #[inline(always)]
    unsafe fn tile<L: Simd>(&self, index: usize) {
        let tiles = self.0;
        let width = Self::width::<L>();
        let mut sums = [[Float::<L>::from(0.0); V]; R];
        // SAFETY: the caller's terms.
        unsafe {
            if !tiles.carried.at.is_null() {
                for r in 0..R {
                    for v in 0..width {
                        sums[r][v] = self.vector(self.row(&tiles.carried, index, r), v);
                    }
                }
            }
            if !MASKED && tiles.is_far {
                for r in 0..R {
                    for line in 0..(width * bytes::<L>()).div_ceil(LINE) {
                        prefetch(self.row(&tiles.out, index, r).wrapping_add(line * LINE));
                    }
                }
            }
            self.advance(index, &mut sums);
            // All of `c` is read before anything is stored, since it may lie on `out`.
            if tiles.finish != Finish::Raw {
                for r in 0..R {
                    let row = self.row(&tiles.c, index, r);
                    let mut c = [broadcast::<L>(row); V];
                    if tiles.finish == Finish::ByElement {
                        for v in 0..width {
                            c[v] = self.vector(row, v);
                        }
                    }
                    for v in 0..width {
                        sums[r][v] = A::scaled(tiles.alpha, sums[r][v], tiles.beta, c[v]);
                    }
                }
            }
            for r in 0..R {
                for v in 0..width {
                    let to = self.row(&tiles.out, index, r).wrapping_add(v * bytes::<L>());
                    if MASKED && v == V - 1 {
                        store_first(to, tiles.last, sums[r][v]);
                    } else {
                        store(to, sums[r][v]);
                    }
                }
            }
        }
    }

    /// Takes the chains through all the steps.
    ///
    /// # Safety
    /// The terms of [`multiply`].
    #[inline(always)]
    unsafe fn advance<L: Simd>(&self, index: usize, sums: &mut [[Float<L>; V]; R]) {
        let tiles = self.0;
        let width = Self::width::<L>();
        let mut rows = [std::ptr::null_mut(); R];
        for r in 0..R {
            rows[r] = self.row(&tiles.a, index, r);
        }
        let mut along = 0;
        let mut b = tiles.b.tile(index);
        macro_rules! step {
            () => {
                for part in 0..A::PARTS {
                    // Each part loads `b` again, since no register is free to keep it.
                    let row = if part == 0 { b } else { b.wrapping_offset(opaque(0)) };
                    let mut factors = [Float::<L>::from(0.0); V];
                    for v in 0..width {
                        // SAFETY: the caller's terms.
                        factors[v] = A::factor(unsafe { self.vector(row, v) }, part);
                    }
                    for r in 0..R {
                        // SAFETY: the caller's terms.
                        let a = unsafe { broadcast(rows[r].wrapping_offset(along)) };
                        for v in 0..width {
                            sums[r][v] = A::multiply_add(a, factors[v], sums[r][v]);
                        }
                    }
                    along = opaque(along + tiles.a_step);
                }
                b = b.wrapping_offset(tiles.b.row);
            };
        }
        let mut left = tiles.depth;
        if const { MASKED || L::LANES == 1 } {
            for _ in 0..left {
                step!();
            }
            return;
        }
        let mut ahead = tiles.ahead.tile(index);
        if const { A::IS_FUSED && 4 * vectors(bytes::<L>()) * bytes::<L>() == TURN } {
            while left >= 4 {
                prefetch(ahead);
                step!();
                if const { R <= LOW } {
                    prefetch(ahead.wrapping_offset(tiles.ahead.row));
                }
                step!();
                prefetch(ahead.wrapping_offset(2 * tiles.ahead.row));
                step!();
                if const { R <= LOW } {
                    prefetch(ahead.wrapping_offset(3 * tiles.ahead.row));
                }
                step!();
                ahead = ahead.wrapping_offset(4 * tiles.ahead.row);
                left -= 4;
            }
        }
        for _ in 0..left {
            prefetch(ahead);
            if const { vectors(bytes::<L>()) * bytes::<L>() == TURN } {
                prefetch(ahead.wrapping_add(LINE));
                if const { R <= LOW } {
                    prefetch(ahead.wrapping_add(2 * LINE));
                    prefetch(ahead.wrapping_add(3 * LINE));
                }
            }
            step!();
            ahead = ahead.wrapping_offset(tiles.ahead.row);
        }
    }
}

/// Scales and stores the bytes `rows[i]` of each row `i` of `tiles.carried`: the part of some tiles
/// that lies on one side of a diagonal.
///
/// # Safety
/// Those words of `carried` and `c` can be read, and those of `out` written.
pub unsafe fn finish_rows<A: Arithmetic>(isa: Isa, tiles: &Tiles, rows: &[Range<usize>]) {
    isa.run(FinishRows::<A>(tiles, rows, PhantomData));
}

struct FinishRows<'a, A>(&'a Tiles, &'a [Range<usize>], PhantomData<A>);

impl<A: Arithmetic> Kernel for FinishRows<'_, A> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        if const { A::IS_WIDE } { self.on::<D>() } else { self.on::<S>() }
    }
}

impl<A: Arithmetic> FinishRows<'_, A> {
    #[inline(always)]
    fn on<L: Simd>(self) {
        let Self(tiles, rows, _) = self;
        for (row, range) in (0..).zip(rows) {
            let [sums, c, out] = [&tiles.carried, &tiles.c, &tiles.out]
                .map(|cursor| cursor.at.wrapping_offset(row * cursor.row));
            let mut start = range.start;
            while start < range.end {
                let len = bytes::<L>().min(range.end - start);
                // SAFETY: the terms of `finish_rows`.
                unsafe {
                    let old = match tiles.finish {
                        Finish::ByElement => load_first(c.wrapping_add(start), len),
                        _ => broadcast(c),
                    };
                    let sum = load_first::<L>(sums.wrapping_add(start), len);
                    let new = A::scaled(tiles.alpha, sum, tiles.beta, old);
                    store_first(out.wrapping_add(start), len, new);
                }
                start += len;
            }
        }
    }
}
