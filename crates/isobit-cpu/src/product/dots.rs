//! gemv's sums of one block, with all the lanes of a row in registers.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use isobit_ir::product::LANES;
use isobit_math::Float;
use isobit_simd::{LINE, Simd, prefetch};

use super::grid::Grid;
use super::operand::{ProductFloat, kernel};
use super::registers::{add_halves, broadcast, bytes, load, load_first, store, store_first};
use super::tile::{MOST_VECTORS, vectors};

/// The most rows, of all matrices together, that [`Dots`] takes.
pub const MOST_ROWS: usize = 256;
/// How far ahead a row is prefetched. It crosses into the next page before the processor would.
const AHEAD: usize = 2048;

/// The sums of matrices whose rows are runs.
pub struct Dots<'a, T> {
    /// The matrices, the rows of each, and the real numbers of a row. None is 0.
    pub shape: [usize; 3],
    /// The real numbers in an element. Each has sums of its own.
    pub parts: usize,
    pub a: Grid<'a>,
    /// For each matrix, a run with a factor for each number of a row.
    pub x: Grid<'a>,
    /// Row after row.
    pub sums: &'a mut [T],
}
kernel!(Dots);

#[allow(clippy::needless_range_loop)]
impl<T: ProductFloat> Dots<'_, T> {
    /// Each row is first folded to one register. Then pairs of registers are folded into one, which
    /// halves the lanes of all their rows at once.
    #[inline(always)]
    fn on<L: Simd>(self) {
        #[repr(align(64))]
        struct Folded(MaybeUninit<[[u8; LINE]; MOST_ROWS]>);
        let [matrices, rows, len] = self.shape;
        let size = size_of::<T>();
        let count = matrices * rows;
        assert!(count <= MOST_ROWS && self.parts <= 2 && !self.shape.contains(&0));
        let a = Grid { column: size as isize, ..self.a }.first(self.shape, size);
        let x = Grid { column: size as isize, ..self.x }.first([matrices, 1, len], size);
        let mut folded = Folded(MaybeUninit::uninit());
        let folded = folded.0.as_mut_ptr().cast::<u8>();
        let element = self.parts * size;
        let mut width = bytes::<L>().max(element);
        let len = len * size;
        let mut to = folded;
        // SAFETY: the operands were checked, and `folded` has a cache line for each row. Each pass
        // reads only registers that the one before it wrote.
        unsafe {
            for matrix in 0..matrices as isize {
                let x = x.wrapping_offset(matrix * self.x.matrix);
                let a = a.wrapping_offset(matrix * self.a.matrix);
                for row in 0..rows as isize {
                    let a = a.wrapping_offset(row * self.a.row);
                    if len <= bytes::<L>() {
                        store(to, load_first::<L>(a, len) * load_first::<L>(x, len));
                    } else if self.parts == 1 {
                        Self::fold::<L, LANES>(a, x, len, to);
                    } else {
                        Self::fold::<L, { 2 * LANES }>(a, x, len, to);
                    }
                    to = to.add(width);
                }
            }
            let mut registers = count;
            while const { L::LANES > 1 } && width > element {
                width /= 2;
                for pair in 0..registers.div_ceil(2) {
                    let first = load::<L>(folded.add(2 * pair * bytes::<L>()));
                    let second = load(folded.add((2 * pair + 1).min(registers - 1) * bytes::<L>()));
                    store(folded.add(pair * bytes::<L>()), add_halves(first, second, width));
                }
                registers = registers.div_ceil(2);
            }
            let sums = std::slice::from_raw_parts(folded.cast(), count * self.parts);
            self.sums[..sums.len()].copy_from_slice(sums);
        }
    }

    /// Deals a row of `len` bytes into `N` lanes, and folds them to one register or one element.
    ///
    /// # Safety
    /// `a` and `x` have so many bytes, and `to` has room.
    #[inline(always)]
    unsafe fn fold<L: Simd, const N: usize>(a: *const u8, x: *const u8, len: usize, to: *mut u8) {
        let registers = N / L::LANES;
        let turn = N * size_of::<T>();
        let mut lanes = [Float::<L>::from(0.0); N];
        // SAFETY: the caller's terms.
        unsafe {
            for start in (0..len / turn).map(|index| index * turn) {
                for v in 0..registers {
                    let at = start + v * bytes::<L>();
                    if (v * bytes::<L>()).is_multiple_of(LINE) {
                        prefetch(a.wrapping_add(at + AHEAD));
                    }
                    lanes[v] = load::<L>(a.add(at)).fma(load::<L>(x.add(at)), lanes[v]);
                }
            }
            let start = len / turn * turn;
            let whole = len % turn / bytes::<L>();
            let rest = len % bytes::<L>();
            for v in 0..registers {
                let (a, x) = (a.wrapping_add(start + v * bytes::<L>()), x.wrapping_add(start + v * bytes::<L>()));
                if v < whole {
                    lanes[v] = load::<L>(a).fma(load::<L>(x), lanes[v]);
                } else if v == whole && rest > 0 {
                    lanes[v] = load_first::<L>(a, rest).fma(load_first::<L>(x, rest), lanes[v]);
                }
            }
            let kept = (N / LANES).div_ceil(L::LANES);
            for level in 1..=(registers / kept).ilog2() {
                let half = registers >> level;
                for v in 0..half {
                    lanes[v] = lanes[v] + lanes[v + half];
                }
            }
            for v in 0..kept {
                store(to.add(v * bytes::<L>()), lanes[v]);
            }
        }
    }
}

/// The sums of real matrices whose columns are runs. A vector holds one lane of several rows.
pub struct ColumnDots<'a, T> {
    /// The matrices, and the rows and the columns of each. None is 0.
    pub shape: [usize; 3],
    pub a: Grid<'a>,
    /// For each matrix, one row.
    pub x: Grid<'a>,
    /// Row after row.
    pub sums: &'a mut [T],
}
kernel!(ColumnDots);

#[allow(clippy::needless_range_loop)]
impl<T: ProductFloat> ColumnDots<'_, T> {
    #[inline(always)]
    fn on<L: Simd>(self) {
        let [matrices, rows, columns] = self.shape;
        let size = size_of::<T>();
        assert!(matrices * rows <= self.sums.len() && !self.shape.contains(&0));
        let a = Grid { row: size as isize, ..self.a }.first(self.shape, size);
        let x = self.x.first([matrices, 1, columns], size);
        let len = rows * size;
        let width = vectors(bytes::<L>()) * bytes::<L>();
        let sums = self.sums.as_mut_ptr().cast::<u8>();
        for matrix in 0..matrices {
            let a = a.wrapping_offset(matrix as isize * self.a.matrix);
            let x = x.wrapping_offset(matrix as isize * self.x.matrix);
            let to = sums.wrapping_add(matrix * len);
            let mut at = 0;
            // SAFETY: the operands and the sums were checked.
            unsafe {
                while at + width <= len {
                    self.strip::<L, MOST_VECTORS>(a.add(at), x, width, to.add(at));
                    at += width;
                }
                while at < len {
                    let width = bytes::<L>().min(len - at);
                    self.strip::<L, 1>(a.add(at), x, width, to.add(at));
                    at += width;
                }
            }
        }
    }

    /// Sums `len` bytes of each column: a tile's width, or with a `V` of 1 at most a vector. The
    /// four lanes that the first two folds add together are in registers at a time.
    ///
    /// # Safety
    /// The columns and `to` have so many bytes.
    #[inline(always)]
    unsafe fn strip<L: Simd, const V: usize>(&self, a: *const u8, x: *const u8, len: usize, to: *mut u8) {
        const GROUPS: usize = LANES / 4;
        let width = V.min(vectors(bytes::<L>()));
        let columns = self.shape[2];
        let zeros = [Float::<L>::from(0.0); V];
        let mut groups = [zeros; GROUPS];
        // SAFETY: the caller's terms.
        unsafe {
            for (group, folded) in groups.iter_mut().enumerate().take(columns) {
                let mut lanes = [zeros; 4];
                let mut first = group;
                while first < columns {
                    for lane in 0..4 {
                        let column = first + lane * GROUPS;
                        if column < columns {
                            let factor = broadcast::<L>(x.offset(column as isize * self.x.column));
                            let a = a.offset(column as isize * self.a.column);
                            for v in 0..width {
                                let from = a.add(v * bytes::<L>());
                                if V > 1 && (v * bytes::<L>()).is_multiple_of(LINE) {
                                    prefetch(from.wrapping_add(2 * len));
                                }
                                let a = if V == 1 { load_first(from, len) } else { load::<L>(from) };
                                lanes[lane][v] = a.fma(factor, lanes[lane][v]);
                            }
                        }
                    }
                    first += LANES;
                }
                for v in 0..width {
                    folded[v] = (lanes[0][v] + lanes[2][v]) + (lanes[1][v] + lanes[3][v]);
                }
            }
            for v in 0..width {
                let even = (groups[0][v] + groups[4][v]) + (groups[2][v] + groups[6][v]);
                let odd = (groups[1][v] + groups[5][v]) + (groups[3][v] + groups[7][v]);
                store_first(to.add(v * bytes::<L>()), len.min(bytes::<L>()), even + odd);
            }
        }
    }
}
