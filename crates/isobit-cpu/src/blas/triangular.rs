//! A triangle of order at most [`LEAF`] against a matrix: substitution, or a chain for each element.
//!
//! A few columns at a time are copied to a tile, where each row lies in registers.
#![allow(clippy::missing_safety_doc, clippy::needless_range_loop)]

use std::mem::MaybeUninit;
use std::ops::Range;

use isobit_ir::product::Triangle;

use super::element::{divided, plus_scaled, quarter_turn};
use super::register::{MOST_LANES, Register, transpose};
use super::{Diagonal, Element, RawMatrix, RawTriangle, Vectorised, share};
use crate::{Cpu, Stopped};

/// The largest diagonal block of a triangular matrix that is not halved. The results depend on it.
pub const LEAF: usize = 64;
/// The registers in a row of a tile, and the rows that advance together: eight chains in all.
const WIDTH: usize = 2;
const HEIGHT: usize = 4;
/// So many columns are sooner solved where they lie than copied to a tile.
const FEW_COLUMNS: usize = 2;

/// Sets `b` to the solution of `a x = b`. The order is at most [`LEAF`].
#[inline(always)]
pub unsafe fn trsm<T: Element>(
    cpu: Cpu,
    a: RawTriangle<T>,
    diagonal: Diagonal,
    b: RawMatrix<T>,
) -> Result<(), Stopped> {
    // SAFETY: the module's terms.
    unsafe {
        if b.shape[1] > FEW_COLUMNS {
            return in_tiles(cpu, Factors { a, diagonal }, None, b);
        }
        Columns { factors: Factors { a, diagonal }, b }.run(cpu.isa);
    }
    Ok(())
}

/// `b = alpha a b`, where `alpha` is not 0. The order is at most [`LEAF`].
#[inline(always)]
pub unsafe fn trmm<T: Element>(
    cpu: Cpu,
    alpha: T,
    a: RawTriangle<T>,
    diagonal: Diagonal,
    b: RawMatrix<T>,
) -> Result<(), Stopped> {
    // SAFETY: the module's terms.
    unsafe { in_tiles(cpu, Factors { a, diagonal }, Some(alpha), b) }
}

#[inline(always)]
unsafe fn in_tiles<T: Element>(
    cpu: Cpu,
    factors: Factors<T>,
    alpha: Option<T>,
    b: RawMatrix<T>,
) -> Result<(), Stopped> {
    let [n, columns] = b.shape;
    assert!(n <= LEAF, "a tile has room for {LEAF} rows");
    // A core does about 64 bytes' worth of terms in a quarter of a nanosecond.
    let nanoseconds = (n * (n + 16) * T::PARTS * size_of::<T>()).saturating_mul(columns) / 512;
    // SAFETY: the module's terms, and threads take different columns.
    unsafe {
        share(
            cpu,
            columns,
            WIDTH * MOST_LANES,
            nanoseconds,
            #[inline(always)]
            move |columns| {
                Tiles { factors, alpha, b: b.block(&(0..n), &columns) }.run(cpu.isa);
                Ok(())
            },
        )
    }
}

/// Rows of `N` registers, `pitch` reals apart.
#[derive(Clone, Copy)]
struct Rows<R> {
    first: *mut R,
    pitch: isize,
}

impl<R> Rows<R> {
    #[inline(always)]
    fn at<V, const N: usize>(&self, row: usize) -> *mut [V; N] {
        self.first.wrapping_offset(row as isize * self.pitch).cast()
    }
}

#[derive(Clone, Copy)]
struct Factors<T> {
    a: RawTriangle<T>,
    diagonal: Diagonal,
}

impl<T: Element> Factors<T> {
    /// Adds `factor x` to `sums`, or subtracts it.
    #[inline(always)]
    unsafe fn term<V: Register<Real = T::Real>, const N: usize, const SUBTRACTS: bool>(
        &self,
        sums: &mut [V; N],
        factor: *const T,
        x: [V; N],
    ) {
        // SAFETY: the caller's terms.
        let [re, im] = unsafe { factor.read_unaligned() }.parts();
        for v in 0..N {
            if T::IS_COMPLEX {
                let turned = quarter_turn(x[v], self.a.matrix.conjugate != SUBTRACTS);
                sums[v] = V::splat(im).fma(turned, sums[v]);
            }
            let re = V::splat(re);
            sums[v] = if SUBTRACTS { re.fnma(x[v], sums[v]) } else { re.fma(x[v], sums[v]) };
        }
    }

    /// The terms in `columns` of the rows from `top` on. The last row stands in for those after it.
    #[inline(always)]
    unsafe fn rectangle<V: Register<Real = T::Real>, const N: usize, const SUBTRACTS: bool>(
        &self,
        sums: &mut [[V; N]; HEIGHT],
        top: usize,
        columns: Range<usize>,
        x: Rows<T::Real>,
    ) {
        let a = &self.a.matrix;
        for j in columns {
            // SAFETY: the caller's terms.
            unsafe {
                let x = x.at(j).read_unaligned();
                for row in 0..HEIGHT {
                    let factor = a.at((top + row).min(a.shape[0] - 1), j);
                    self.term::<V, N, SUBTRACTS>(&mut sums[row], factor, x);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn solve<V: Register<Real = T::Real>, const N: usize>(mut self, mut x: Rows<T::Real>) {
        let n = self.a.matrix.shape[0];
        if self.a.triangle == Triangle::Upper {
            // Backwards, it is a lower triangle.
            let a = &mut self.a.matrix;
            a.first = a.at(n - 1, n - 1);
            a.strides = [-a.strides[0], -a.strides[1]];
            x = Rows { first: x.at::<V, N>(n - 1).cast(), pitch: -x.pitch };
        }
        let a = &self.a.matrix;
        let mut top = 0;
        while top < n {
            let mut sums = [[V::zero(); N]; HEIGHT];
            // SAFETY: the rows exist, and the factors are on the stored side.
            unsafe {
                for row in 0..HEIGHT {
                    sums[row] = x.at((top + row).min(n - 1)).read_unaligned();
                }
                self.rectangle::<V, N, true>(&mut sums, top, 0..top, x);
                for row in 0..HEIGHT {
                    let i = top + row;
                    if i >= n {
                        break;
                    }
                    let mut sum = sums[row];
                    for earlier in 0..row {
                        self.term::<V, N, true>(&mut sum, a.at(i, top + earlier), sums[earlier]);
                    }
                    if self.diagonal == Diagonal::Stored {
                        let divisor = a.at(i, i).read_unaligned().conjugated_if(a.conjugate);
                        for v in 0..N {
                            sum[v] = divided(sum[v], divisor);
                        }
                    }
                    sums[row] = sum;
                    for v in 0..N {
                        sum[v] = sum[v].canonical();
                    }
                    x.at(i).write_unaligned(sum);
                }
            }
            top += HEIGHT;
        }
    }

    #[inline(always)]
    unsafe fn multiply<V: Register<Real = T::Real>>(self, alpha: T, x: Rows<T::Real>) {
        let a = &self.a.matrix;
        let n = a.shape[0];
        let is_lower = self.a.triangle == Triangle::Lower;
        let blocks = n.div_ceil(HEIGHT);
        for block in 0..blocks {
            // A row is replaced once no other needs it.
            let top = HEIGHT * if is_lower { blocks - 1 - block } else { block };
            let bottom = n.min(top + HEIGHT);
            let mut sums = [[V::zero(); WIDTH]; HEIGHT];
            // SAFETY: the rows exist, and the factors are on the stored side.
            unsafe {
                if is_lower {
                    self.rectangle::<V, WIDTH, false>(&mut sums, top, 0..top, x);
                }
                for j in top..bottom {
                    let x = x.at::<V, WIDTH>(j).read_unaligned();
                    for row in 0..HEIGHT {
                        let i = top + row;
                        if i == j && self.diagonal == Diagonal::Unit {
                            for v in 0..WIDTH {
                                sums[row][v] = sums[row][v].add(x[v]);
                            }
                        } else if if is_lower { j <= i && i < n } else { i <= j } {
                            self.term::<V, WIDTH, false>(&mut sums[row], a.at(i, j), x);
                        }
                    }
                }
                if !is_lower {
                    self.rectangle::<V, WIDTH, false>(&mut sums, top, bottom..n, x);
                }
                // A tile has room for whole blocks.
                for row in 0..HEIGHT {
                    for sum in &mut sums[row] {
                        *sum = plus_scaled(V::zero(), alpha, *sum).canonical();
                    }
                    x.at(top + row).write_unaligned(sums[row]);
                }
            }
        }
    }
}

/// Columns that are solved where they lie, one element at a time.
struct Columns<T> {
    factors: Factors<T>,
    b: RawMatrix<T>,
}

impl<T: Element> Vectorised for Columns<T> {
    type Real = T::Real;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) {
        let pitch = self.b.strides[0] * T::PARTS as isize;
        for j in 0..self.b.shape[1] {
            // SAFETY: the caller's terms.
            unsafe { self.factors.solve::<T, 1>(Rows { first: self.b.at(0, j).cast(), pitch }) };
        }
    }
}

/// A product, or without an `alpha` a solve.
struct Tiles<T> {
    factors: Factors<T>,
    alpha: Option<T>,
    b: RawMatrix<T>,
}

/// Copies at most a register's worth of columns to `tile`, or back from it if `STORES`.
#[inline(always)]
unsafe fn transfer<T: Element, V: Register<Real = T::Real>, const STORES: bool>(
    b: RawMatrix<T>,
    tile: Rows<T::Real>,
) {
    let side = V::LANES / T::PARTS;
    let [n, width] = b.shape;
    // SAFETY: the elements are those of `b`, and the tile has room for whole squares.
    unsafe {
        if b.strides[1] == 1 {
            for i in 0..n {
                let row = tile.at::<V, 1>(i).cast::<V>();
                match STORES {
                    true => row.read().store_first(b.at(i, 0).cast(), width * T::PARTS),
                    false => row.write(V::load_first(b.at(i, 0).cast(), width * T::PARTS)),
                }
            }
            return;
        }
        let mut top = 0;
        while b.strides[0] == 1 && top + side <= n && width == side {
            let mut square = [V::zero(); MOST_LANES];
            let column = |index| b.at(top, index).cast::<T::Real>();
            let row = |index| tile.at::<V, 1>(top + index).cast::<T::Real>();
            for index in 0..side {
                square[index] = V::load(if STORES { row(index) } else { column(index) });
            }
            transpose(&mut square, T::PARTS);
            for index in 0..side {
                square[index].store(if STORES { column(index) } else { row(index) });
            }
            top += side;
        }
        for i in top..n {
            let row = tile.at::<T, 1>(i).cast::<T>();
            if !STORES {
                V::zero().store(row.cast());
            }
            for j in 0..width.min(side) {
                match STORES {
                    true => b.at(i, j).write_unaligned(row.add(j).read()),
                    false => row.add(j).write(b.at(i, j).read_unaligned()),
                }
            }
        }
    }
}

impl<T: Element> Vectorised for Tiles<T> {
    type Real = T::Real;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) {
        let Self { factors, alpha, b } = *self;
        let [n, columns] = b.shape;
        let side = V::LANES / T::PARTS;
        let mut room = MaybeUninit::<[[V; WIDTH]; LEAF]>::uninit();
        let tile = Rows { first: room.as_mut_ptr().cast(), pitch: (WIDTH * V::LANES) as isize };
        let mut left = 0;
        while left < columns {
            // Each register's columns, which may be none, and their place in the tile.
            let part = |v: usize| {
                let own = columns.min(left + v * side)..columns.min(left + (v + 1) * side);
                let first = <*mut T::Real>::wrapping_add(tile.first, v * V::LANES);
                (b.block(&(0..n), &own), Rows { first, ..tile })
            };
            // SAFETY: the module's terms.
            unsafe {
                for v in 0..WIDTH {
                    let (b, tile) = part(v);
                    transfer::<T, V, false>(b, tile);
                }
                match alpha {
                    Some(alpha) => factors.multiply::<V>(alpha, tile),
                    None => factors.solve::<V, WIDTH>(tile),
                }
                for v in 0..WIDTH.min((columns - left).div_ceil(side)) {
                    let (b, tile) = part(v);
                    transfer::<T, V, true>(b, tile);
                }
            }
            left += WIDTH * side;
        }
    }
}
