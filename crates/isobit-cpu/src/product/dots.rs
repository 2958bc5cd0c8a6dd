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
/// Columns of at most so many bytes are too short to stream one by one.
pub const SHORT_BYTES: usize = 256;
/// So many short columns repay clearing and folding lanes in memory.
const LEAST_IN_ORDER: usize = 8 * LANES;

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
        let is_short = self.parts == 1 && L::LANES > 1 && len <= LANES * size;
        // SAFETY: the operands were checked, and `folded` has a cache line for each row. Each pass
        // reads only registers that the one before it wrote.
        unsafe {
            let is_tall = is_short && matrices == 1 && rows >= L::LANES;
            match len.div_ceil(bytes::<L>()) {
                1 if is_tall => return self.tall::<L, 1>(a, x),
                2 if is_tall => return self.tall::<L, 2>(a, x),
                1 if is_short => self.short::<L, 1>(a, x, folded),
                2 if is_short => self.short::<L, 2>(a, x, folded),
                3 if is_short => self.short::<L, 3>(a, x, folded),
                4 if is_short => self.short::<L, 4>(a, x, folded),
                5 if is_short => self.short::<L, 5>(a, x, folded),
                6 if is_short => self.short::<L, 6>(a, x, folded),
                7 if is_short => self.short::<L, 7>(a, x, folded),
                8 if is_short => self.short::<L, 8>(a, x, folded),
                _ if self.parts == 1 => self.long::<L, LANES>(a, x, folded),
                _ => self.long::<L, { 2 * LANES }>(a, x, folded),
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

    /// Folds real rows of `V` registers, in which no lane has a second term.
    ///
    /// # Safety
    /// `a` and `x` are the checked operands, and `to` has a register for each row.
    #[inline(always)]
    unsafe fn short<L: Simd, const V: usize>(&self, a: *const u8, x: *const u8, mut to: *mut u8) {
        if const { L::LANES == 1 || V * L::LANES > LANES } {
            unreachable!("such a row is long")
        }
        let [matrices, rows, len] = self.shape;
        let last = len * size_of::<T>() - (V - 1) * bytes::<L>();
        // SAFETY: the caller's terms.
        unsafe {
            for matrix in 0..matrices as isize {
                let factors = row_of::<L, V>(x.offset(matrix * self.x.matrix), last);
                for row in 0..rows as isize {
                    let a = a.offset(matrix * self.a.matrix + row * self.a.row);
                    store(to, folded_products(row_of::<L, V>(a, last), factors));
                    to = to.add(bytes::<L>());
                }
            }
        }
    }

    /// All the sums of one matrix with such rows, and at least a vector of them. A vector of sums is
    /// folded with no store on the way.
    ///
    /// # Safety
    /// `a` and `x` are the checked operands.
    #[inline(always)]
    unsafe fn tall<L: Simd, const V: usize>(self, a: *const u8, x: *const u8) {
        const MOST_LANES: usize = 16;
        if const { L::LANES == 1 || V * L::LANES > LANES } {
            unreachable!("such a row is long")
        }
        let [_, rows, len] = self.shape;
        let last = len * size_of::<T>() - (V - 1) * bytes::<L>();
        let sums = self.sums[..rows].as_mut_ptr();
        // SAFETY: the caller's terms. The last rows overlap those before them.
        unsafe {
            let factors = row_of::<L, V>(x, last);
            for first in (0..rows).step_by(L::LANES) {
                let first = first.min(rows - L::LANES);
                let mut a = a.offset(first as isize * self.a.row);
                let mut folded = [Float::<L>::from(0.0); MOST_LANES];
                for row in 0..L::LANES {
                    folded[row] = folded_products(row_of::<L, V>(a, last), factors);
                    a = a.wrapping_offset(self.a.row);
                }
                macro_rules! fold {
                    ($($level:literal),+) => {$(
                        for pair in 0..L::LANES >> $level {
                            let half = bytes::<L>() >> $level;
                            folded[pair] = add_halves(folded[2 * pair], folded[2 * pair + 1], half);
                        }
                    )+};
                }
                fold!(1, 2, 3, 4);
                store(sums.add(first).cast(), folded[0]);
            }
        }
    }

    /// Deals each row into `N` lanes, and folds them to one register or one element. Several rows
    /// share each load of `x`.
    ///
    /// # Safety
    /// `a` and `x` are the checked operands, and `to` has a cache line for each row.
    #[inline(always)]
    unsafe fn long<L: Simd, const N: usize>(&self, a: *const u8, x: *const u8, mut to: *mut u8) {
        const MOST: usize = 4;
        let [matrices, rows, len] = self.shape;
        let len = len * size_of::<T>();
        let registers = N / L::LANES;
        // As many rows as have 16 registers of lanes.
        let together = (16 / registers).clamp(1, MOST);
        let kept = (N / LANES).div_ceil(L::LANES);
        let turn = N * size_of::<T>();
        // SAFETY: the caller's terms.
        unsafe {
            for matrix in 0..matrices as isize {
                let x = x.offset(matrix * self.x.matrix);
                for first in (0..rows).step_by(together) {
                    // Rows past the last repeat it.
                    let mut starts = [a; MOST];
                    for r in 0..together {
                        let row = (first + r).min(rows - 1) as isize;
                        starts[r] = a.offset(matrix * self.a.matrix + row * self.a.row);
                    }
                    let mut lanes = [[Float::<L>::from(0.0); N]; MOST];
                    let mut start = 0;
                    while start + turn <= len {
                        for v in 0..registers {
                            let at = start + v * bytes::<L>();
                            let factor = load::<L>(x.add(at));
                            for r in 0..together {
                                lanes[r][v] = load::<L>(starts[r].add(at)).fma(factor, lanes[r][v]);
                            }
                        }
                        start += turn;
                    }
                    for v in 0..registers {
                        let at = start + v * bytes::<L>();
                        if at < len {
                            let left = bytes::<L>().min(len - at);
                            let factor = load_first::<L>(x.add(at), left);
                            for r in 0..together {
                                let a = load_first::<L>(starts[r].add(at), left);
                                lanes[r][v] = a.fma(factor, lanes[r][v]);
                            }
                        }
                    }
                    for r in 0..together {
                        let lanes = &mut lanes[r][..registers];
                        macro_rules! fold {
                            ($($half:literal),+) => {$(
                                if $half >= kept {
                                    add_half(lanes, $half);
                                }
                            )+};
                        }
                        fold!(32, 16, 8, 4, 2, 1);
                        if first + r < rows {
                            for v in 0..kept {
                                store(to, lanes[v]);
                                to = to.add(bytes::<L>());
                            }
                        }
                    }
                }
            }
        }
    }
}

/// `V` registers, of which the last has so many bytes.
///
/// # Safety
/// They can be read.
#[inline(always)]
unsafe fn row_of<L: Simd, const V: usize>(from: *const u8, last: usize) -> [Float<L>; V] {
    // SAFETY: the caller's terms.
    unsafe {
        let mut row = [load_first::<L>(from.add((V - 1) * bytes::<L>()), last); V];
        for (v, register) in row[..V - 1].iter_mut().enumerate() {
            *register = load(from.add(v * bytes::<L>()));
        }
        row
    }
}

/// The products of a row of at most 8 registers, folded to one.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn folded_products<L: Simd, const V: usize>(
    mut row: [Float<L>; V],
    factors: [Float<L>; V],
) -> Float<L> {
    for v in 0..V {
        row[v] = row[v] * factors[v];
    }
    add_half(&mut row, 4);
    add_half(&mut row, 2);
    add_half(&mut row, 1);
    row[0]
}

/// Adds the second `half` registers, as far as there are any, onto the first.
#[inline(always)]
fn add_half<L: Simd>(lanes: &mut [Float<L>], half: usize) {
    for v in 0..half.min(lanes.len().saturating_sub(half)) {
        lanes[v] = lanes[v] + lanes[v + half];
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
                while at < len && len <= SHORT_BYTES && columns >= LEAST_IN_ORDER {
                    let width = (len - at).min(4 * bytes::<L>());
                    match width.div_ceil(bytes::<L>()) {
                        1 => self.in_order::<L, 1>(a.add(at), x, width, to.add(at)),
                        2 => self.in_order::<L, 2>(a.add(at), x, width, to.add(at)),
                        3 => self.in_order::<L, 3>(a.add(at), x, width, to.add(at)),
                        _ => self.in_order::<L, 4>(a.add(at), x, width, to.add(at)),
                    }
                    at += width;
                }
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

    /// Sums `len` bytes of each column, which take `V` registers. The lanes are in memory, so that the
    /// columns are read in their order, as one stream.
    ///
    /// # Safety
    /// The columns and `to` have so many bytes.
    #[inline(always)]
    unsafe fn in_order<L: Simd, const V: usize>(
        &self,
        mut a: *const u8,
        mut x: *const u8,
        len: usize,
        to: *mut u8,
    ) {
        let columns = self.shape[2];
        let last = len - (V - 1) * bytes::<L>();
        let mut lanes = [[Float::<L>::from(0.0); V]; LANES];
        // SAFETY: the caller's terms.
        unsafe {
            for first in (0..columns).step_by(LANES) {
                for lane in lanes.iter_mut().take(columns - first) {
                    let column = row_of::<L, V>(a, last);
                    let factor = broadcast::<L>(x);
                    for v in 0..V {
                        lane[v] = column[v].fma(factor, lane[v]);
                    }
                    a = a.wrapping_offset(self.a.column);
                    x = x.wrapping_offset(self.x.column);
                }
            }
            for v in 0..V {
                let mut half = LANES / 2;
                while half > 0 {
                    for lane in 0..half {
                        lanes[lane][v] = lanes[lane][v] + lanes[lane + half][v];
                    }
                    half /= 2;
                }
                let width = if v + 1 < V { bytes::<L>() } else { last };
                store_first(to.add(v * bytes::<L>()), width, lanes[0][v]);
            }
        }
    }

    /// Sums `len` bytes of each column: a tile's width, or with a `V` of 1 at most a vector. The
    /// four lanes that the first two folds add together are in registers at a time.
    ///
    /// # Safety
    /// The columns and `to` have so many bytes.
    #[inline(always)]
    unsafe fn strip<L: Simd, const V: usize>(
        &self,
        a: *const u8,
        x: *const u8,
        len: usize,
        to: *mut u8,
    ) {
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
                                let a =
                                    if V == 1 { load_first(from, len) } else { load::<L>(from) };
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
