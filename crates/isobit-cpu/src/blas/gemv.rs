//! gemv in the order of docs/blas-orders.md, straight from a matrix that
//! [has runs](RawMatrix::has_runs).
//!
//! A complex matrix is taken as a real one, times the real and then the imaginary parts of the
//! vector. A partial register adds `0 * 0` to some chains. That can only change the sign of a zero,
//! which is lost when the total starts from +0.
#![allow(clippy::missing_safety_doc, clippy::needless_range_loop)]

use std::marker::PhantomData;

use isobit_ir::product::{BLOCK, LANES};
use isobit_simd::Isa;

use super::element::complex_total;
use super::elementwise::{scale_totals, side_by_side};
use super::register::{MOST_LANES, Real, Register, add_across};
use super::{Element, RawMatrix, RawVector, Vectorised, pass_time, share, with_room};
use crate::{Cpu, Stopped};

/// The bytes of each column that are read in one go.
const STRIP_BYTES: usize = 16 << 10;
/// The levels of the tree that adds the lanes, with its root.
const LEVELS: usize = LANES.ilog2() as usize + 1;
/// The columns that are read side by side when the matrix is large: what prefetchers can follow.
const STREAMS: usize = 8;
/// With more columns and more bytes in each than this, a matrix is read lane after lane.
const MANY_COLUMNS: usize = 64;
const LONG_COLUMN: usize = 512;

/// `y = alpha a x + beta y`, where `a` is not empty and `alpha` is not 0.
#[inline(always)]
pub unsafe fn gemv<T: Element>(
    cpu: Cpu,
    alpha: T,
    a: RawMatrix<T>,
    x: RawVector<T>,
    beta: T,
    y: RawVector<T>,
) -> Result<(), Stopped> {
    let [m, k] = a.shape;
    // SAFETY: the module's terms, and threads write different rows.
    unsafe {
        share(
            cpu,
            m,
            MOST_LANES,
            pass_time::<T>(m.saturating_mul(k)),
            #[inline(always)]
            move |rows| {
                let mut top = rows.start;
                while top < rows.end {
                    let rows = top..rows.end.min(top + STRIP_BYTES / size_of::<T>());
                    strip(cpu.isa, [alpha, beta], a.block(&rows, &(0..k)), x, y.part(&rows))?;
                    top = rows.end;
                }
                Ok(())
            },
        )
    }
}

#[inline(always)]
unsafe fn strip<T: Element>(
    isa: Isa,
    [alpha, beta]: [T; 2],
    a: RawMatrix<T>,
    x: RawVector<T>,
    y: RawVector<T>,
) -> Result<(), Stopped> {
    let [m, k] = a.shape;
    let by_rows = a.strides[1] == 1 && (a.strides[0] != 1 || k > m);
    let is_large = |depth| depth > MANY_COLUMNS && m * size_of::<T>() > LONG_COLUMN;
    let padded = m.next_multiple_of(MOST_LANES);
    let scratch = match by_rows {
        true => k.min(BLOCK as usize),
        false if is_large(k) => T::PARTS * LEVELS * padded,
        false => 0,
    };
    // SAFETY: the room has the totals for each part of `x`, and the scratch.
    with_room(
        T::PARTS * padded + scratch,
        #[inline(always)]
        |totals: *mut T| unsafe {
            let scratch = totals.add(T::PARTS * padded);
            let mut start = 0;
            while start < k {
                let steps = start..k.min(start + BLOCK as usize);
                let depth = steps.end - start;
                let x = RawVector { conjugate: false, ..x.part(&steps) };
                let mut block = Block {
                    a: a.at(0, start).cast::<T::Real>(),
                    pitch: a.strides[usize::from(!by_rows)] * T::PARTS as isize,
                    height: m * T::PARTS,
                    depth,
                    x: x.first.cast(),
                    step: x.step * T::PARTS as isize,
                    parts: T::PARTS,
                    totals: totals.cast(),
                    padded: padded * T::PARTS,
                    is_first: start == 0,
                };
                if by_rows {
                    block.x = side_by_side(x, scratch).cast();
                    ByRows::<T>(&block, PhantomData).run(isa);
                } else if is_large(depth) {
                    ByLanes::<T> { block: &block, levels: scratch.cast() }.run(isa);
                } else {
                    ByStrips(&block).run(isa);
                }
                start = steps.end;
            }
            if T::IS_COMPLEX {
                for total in (0..m).map(|row| totals.add(row)) {
                    total.write(complex_total(
                        total.read(),
                        total.add(padded).read(),
                        [a.conjugate, x.conjugate],
                    ));
                }
            }
            scale_totals(isa, alpha, totals, beta, y);
        },
    )
}

/// A block of steps, whose sums are added to the totals. Distances count reals.
struct Block<R> {
    a: *const R,
    /// From one run to the next.
    pitch: isize,
    /// The reals in a column.
    height: usize,
    /// The steps.
    depth: usize,
    x: *const R,
    step: isize,
    parts: usize,
    /// For each part of `x`, `padded` apart.
    totals: *mut R,
    padded: usize,
    /// Whether the totals are yet to be set.
    is_first: bool,
}

impl<R: Real> Block<R> {
    #[inline(always)]
    unsafe fn add_to_totals<V: Register<Real = R>>(&self, part: usize, at: usize, sum: V) {
        // SAFETY: the totals are padded to whole registers.
        unsafe {
            let totals = self.totals.add(part * self.padded + at);
            (if self.is_first { V::zero() } else { V::load(totals) }).add(sum).store(totals);
        }
    }

    /// Takes the chains of `N` registers of rows one step, where the columns are runs.
    #[inline(always)]
    unsafe fn advance<V: Register<Real = R>, const N: usize>(
        &self,
        sums: &mut [V; N],
        [top, lanes]: [usize; 2],
        part: usize,
        step: usize,
    ) {
        // SAFETY: the caller's terms.
        unsafe {
            let x = V::splat(self.x.add(part).offset(step as isize * self.step).read_unaligned());
            let column = self.a.add(top).offset(step as isize * self.pitch);
            for v in 0..N {
                sums[v] = V::load_first(column.add(v * V::LANES), lanes).fma(x, sums[v]);
            }
        }
    }
}

/// Rows that are runs: the lanes of a row lie side by side in registers. `x` has a step of 1.
struct ByRows<'a, T: Element>(&'a Block<T::Real>, PhantomData<T>);

impl<T: Element> ByRows<'_, T> {
    /// For each part of `x`, takes `ROWS` rows through the lanes in every `PASSES`-th register from
    /// `pass` on. It adds those `WIDTH` registers half onto half.
    #[inline(always)]
    unsafe fn pass<
        V: Register<Real = T::Real>,
        const ROWS: usize,
        const WIDTH: usize,
        const PASSES: usize,
    >(
        &self,
        rows: [*const T::Real; ROWS],
        pass: usize,
    ) -> [[V; ROWS]; 2] {
        let count = self.0.depth * T::PARTS;
        let mut sums = [[[V::zero(); WIDTH]; ROWS]; 2];
        /// Advances register `$v` of each row, with `$load` of the reals from `$at` on.
        macro_rules! advance {
            ($v:ident, $at:ident, $from:ident => $load:expr) => {
                let $from = self.0.x.add($at);
                let x = $load;
                let factors = if T::IS_COMPLEX { [x.evens(), x.odds()] } else { [x; 2] };
                for row in 0..ROWS {
                    let $from = rows[row].add($at);
                    let a = $load;
                    for part in 0..T::PARTS {
                        sums[part][row][$v] = a.fma(factors[part], sums[part][row][$v]);
                    }
                }
            };
        }
        let mut at = pass * V::LANES;
        // SAFETY: each load ends with the rows.
        unsafe {
            for _ in 0..self.0.depth / LANES {
                for v in 0..WIDTH {
                    advance!(v, at, from => V::load(from));
                    at += PASSES * V::LANES;
                }
            }
            for v in 0..WIDTH {
                if at >= count {
                    break;
                }
                let mask = V::mask(0..V::LANES.min(count - at));
                advance!(v, at, from => V::load_masked(from, mask));
                at += PASSES * V::LANES;
            }
        }
        let mut halved = [[V::zero(); ROWS]; 2];
        for part in 0..T::PARTS {
            for row in 0..ROWS {
                halved[part][row] = halve(sums[part][row]);
            }
        }
        halved
    }

    #[inline(always)]
    unsafe fn all<
        V: Register<Real = T::Real>,
        const ROWS: usize,
        const WIDTH: usize,
        const PASSES: usize,
    >(
        &self,
    ) {
        let block = self.0;
        let m = block.height / T::PARTS;
        let side = V::LANES / T::PARTS;
        let mut squares = [[V::zero(); MOST_LANES]; 2];
        let mut top = 0;
        while top < m {
            let mut done = 0;
            while done < side.min(m - top) {
                let mut rows = [block.a; ROWS];
                for row in 0..ROWS {
                    // The last row stands in for those after it.
                    let index = (top + done + row).min(m - 1);
                    rows[row] = block.a.wrapping_offset(index as isize * block.pitch);
                }
                let mut passes = [[[V::zero(); ROWS]; 2]; PASSES];
                for pass in 0..PASSES {
                    // SAFETY: the caller's terms.
                    passes[pass] = unsafe { self.pass::<V, ROWS, WIDTH, PASSES>(rows, pass) };
                }
                for part in 0..T::PARTS {
                    for row in 0..ROWS {
                        let mut sums = [V::zero(); PASSES];
                        for pass in 0..PASSES {
                            sums[pass] = passes[pass][part][row];
                        }
                        squares[part][(done + row) % side] = halve(sums);
                    }
                }
                done += ROWS;
            }
            for part in 0..T::PARTS {
                // SAFETY: the rows are the block's.
                unsafe {
                    block.add_to_totals(part, top * T::PARTS, add_across(squares[part], T::PARTS))
                };
            }
            top += side;
        }
    }
}

/// Adds at most eight registers, half onto half.
#[inline(always)]
fn halve<V: Register, const N: usize>(mut sums: [V; N]) -> V {
    #[inline(always)]
    fn round<V: Register, const N: usize, const HALF: usize>(sums: &mut [V; N]) {
        if const { HALF < N } {
            for v in 0..HALF {
                sums[v] = sums[v].add(sums[v + HALF]);
            }
        }
    }
    round::<V, N, 4>(&mut sums);
    round::<V, N, 2>(&mut sums);
    round::<V, N, 1>(&mut sums);
    sums[0]
}

impl<T: Element> Vectorised for ByRows<'_, T> {
    type Real = T::Real;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) {
        /// Whether a row's lanes take `$width` registers of `$count`, and an element has `$parts`.
        macro_rules! is {
            ($width:literal, $parts:literal, $count:literal) => {
                const {
                    LANES * T::PARTS / V::LANES == $width
                        && T::PARTS == $parts
                        && V::COUNT == $count
                }
            };
        }
        // SAFETY: the caller's terms. The chains that advance together fill half of the registers.
        unsafe {
            if is!(2, 1, 32) {
                self.all::<V, 4, 2, 1>();
            } else if is!(4, 1, 32) {
                self.all::<V, 4, 4, 1>();
            } else if is!(4, 1, 16) || is!(4, 2, 32) {
                self.all::<V, 2, 4, 1>();
            } else if is!(8, 2, 16) {
                self.all::<V, 1, 4, 2>();
            } else if is!(16, 2, 16) {
                self.all::<V, 1, 4, 4>();
            } else if const { LANES * T::PARTS == 8 * V::LANES } {
                self.all::<V, 1, 8, 1>();
            } else if const { LANES * T::PARTS == 16 * V::LANES } {
                self.all::<V, 1, 8, 2>();
            } else {
                self.all::<V, 1, 8, 4>();
            }
        }
    }
}

/// Few or short columns that are runs: a few registers of rows go through all the columns.
struct ByStrips<'a, R>(&'a Block<R>);

impl<R: Real> ByStrips<'_, R> {
    /// `rows` is the first real, and the lanes of each register.
    #[inline(always)]
    unsafe fn strip<V: Register<Real = R>, const N: usize>(&self, rows: [usize; 2]) {
        /// The distance between the four lanes that the first two halvings add.
        const QUARTER: usize = LANES / 4;
        let block = self.0;
        for part in 0..block.parts {
            let mut quarters = [[V::zero(); QUARTER]; N];
            for lane in 0..QUARTER.min(block.depth) {
                let mut sums = [[V::zero(); N]; 4];
                let mut step = lane;
                'steps: loop {
                    for sums in &mut sums {
                        // SAFETY: the caller's terms.
                        unsafe { block.advance(sums, rows, part, step) };
                        step += QUARTER;
                        if step >= block.depth {
                            break 'steps;
                        }
                    }
                }
                for v in 0..N {
                    quarters[v][lane] = halve([sums[0][v], sums[1][v], sums[2][v], sums[3][v]]);
                }
            }
            for v in 0..N {
                // SAFETY: likewise.
                unsafe { block.add_to_totals(part, rows[0] + v * V::LANES, halve(quarters[v])) };
            }
        }
    }
}

impl<R: Real> Vectorised for ByStrips<'_, R> {
    type Real = R;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = R>>(&self) {
        let height = self.0.height;
        let mut top = 0;
        // SAFETY: the rows are the matrix's.
        unsafe {
            while const { V::COUNT == 32 } && top + 4 * V::LANES <= height {
                self.strip::<V, 4>([top, V::LANES]);
                top += 4 * V::LANES;
            }
            while const { V::COUNT == 16 } && top + 3 * V::LANES <= height {
                self.strip::<V, 3>([top, V::LANES]);
                top += 3 * V::LANES;
            }
            while top < height {
                self.strip::<V, 1>([top, height - top]);
                top += V::LANES;
            }
        }
    }
}

/// Many long columns that are runs: all the rows go through one lane after another. The lanes come
/// in the order of their reversed bits, so that each sum of the tree is taken as soon as it can be.
struct ByLanes<'a, T: Element> {
    block: &'a Block<T::Real>,
    /// For each part of `x` and each level of the tree, `padded` apart, a sum that waits for its pair.
    levels: *mut T::Real,
}

/// Some steps of one lane.
#[derive(Clone, Copy)]
struct Sweep {
    first: usize,
    end: usize,
    /// Where its chains are kept.
    level: usize,
}

impl<T: Element> ByLanes<'_, T> {
    #[inline(always)]
    unsafe fn strip<V: Register<Real = T::Real>, const N: usize>(
        &self,
        rows: [usize; 2],
        sweep: Sweep,
    ) {
        let block = self.block;
        let kept = |part: usize, level: usize| {
            self.levels
                .wrapping_add((part * LEVELS + level) * block.padded + rows[0])
                .cast::<[V; N]>()
        };
        let mut sums = [[V::zero(); N]; 2];
        // SAFETY: the levels are padded to whole registers, and a level is set before it is read.
        unsafe {
            if sweep.first >= LANES {
                for part in 0..T::PARTS {
                    sums[part] = kept(part, sweep.level).read_unaligned();
                }
            }
            let mut step = sweep.first;
            while step < sweep.end {
                for part in 0..T::PARTS {
                    block.advance(&mut sums[part], rows, part, step);
                }
                step += LANES;
            }
            for part in 0..T::PARTS {
                for level in 0..if step >= block.depth { sweep.level } else { 0 } {
                    let earlier = kept(part, level).read_unaligned();
                    for v in 0..N {
                        sums[part][v] = earlier[v].add(sums[part][v]);
                    }
                }
                kept(part, sweep.level).write_unaligned(sums[part]);
            }
        }
    }
}

impl<T: Element> Vectorised for ByLanes<'_, T> {
    type Real = T::Real;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) {
        let block = self.block;
        // SAFETY: the rows and the steps are the block's.
        unsafe {
            for index in 0..LANES {
                let level = index.trailing_ones() as usize;
                let mut first = index.reverse_bits() >> (usize::BITS - LANES.ilog2());
                while first < block.depth {
                    let end = block.depth.min(first + STREAMS * LANES);
                    let sweep = Sweep { first, end, level };
                    let mut top = 0;
                    while top + 4 * V::LANES <= block.height {
                        self.strip::<V, 4>([top, V::LANES], sweep);
                        top += 4 * V::LANES;
                    }
                    while top < block.height {
                        self.strip::<V, 1>([top, block.height - top], sweep);
                        top += V::LANES;
                    }
                    first = end;
                }
            }
            for part in 0..block.parts {
                let root = self.levels.add(((part + 1) * LEVELS - 1) * block.padded);
                for index in 0..block.height.div_ceil(V::LANES) {
                    let at = index * V::LANES;
                    block.add_to_totals(part, at, V::load(root.add(at)));
                }
            }
        }
    }
}
