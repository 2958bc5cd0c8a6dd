//! Symmetric and triangular matrices times a vector, with one chain for each row.
//!
//! The stored triangle is read once, in squares of one register a side, from left to right and from
//! top to bottom. A square as it lies advances the chains of its rows. Transposed in registers, it
//! is the mirror image, and advances the chains of its columns. Either way each chain meets its
//! terms in ascending order.
#![allow(clippy::missing_safety_doc, clippy::needless_range_loop)]

use std::ops::Range;

use isobit_ir::product::Triangle;

use super::element::{conjugate_if, plus_product, quarter_turn, repeated};
use super::elementwise::{scale_totals, side_by_side};
use super::register::{MOST_LANES, Real, Register, transpose};
use super::{
    Diagonal, Element, RawMatrix, RawTriangle, RawVector, Symmetry, Vectorised, pass_time, share,
    with_room,
};
use crate::{Cpu, Stopped};

/// `y = alpha a x + beta y`, where `a` has runs and `alpha` is not 0.
#[inline(always)]
pub unsafe fn symv<T: Element>(
    cpu: Cpu,
    alpha: T,
    (a, symmetry): (RawTriangle<T>, Symmetry),
    x: RawVector<T>,
    beta: T,
    y: RawVector<T>,
) -> Result<(), Stopped> {
    // SAFETY: the module's terms.
    unsafe { multiply(cpu, [alpha, beta], a, Form::Mirrored(symmetry), x, y) }
}

/// `x = a x`, where `a` has runs.
#[inline(always)]
pub unsafe fn trmv<T: Element>(
    cpu: Cpu,
    a: RawTriangle<T>,
    diagonal: Diagonal,
    x: RawVector<T>,
) -> Result<(), Stopped> {
    let factors = [T::new(Real::ONE, Real::ZERO), T::zero()];
    // SAFETY: the module's terms, and `x` is written after its last use.
    unsafe { multiply(cpu, factors, a, Form::Triangular(diagonal), x, x) }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Mirrored(Symmetry),
    Triangular(Diagonal),
}

/// Whether something holds for the stored side as it lies, and for its mirror image.
#[derive(Clone, Copy)]
struct Sides {
    direct: bool,
    mirrored: bool,
}

#[inline(always)]
unsafe fn multiply<T: Element>(
    cpu: Cpu,
    [alpha, beta]: [T; 2],
    a: RawTriangle<T>,
    form: Form,
    x: RawVector<T>,
    y: RawVector<T>,
) -> Result<(), Stopped> {
    let is_transposed = a.matrix.strides[0] != 1;
    let RawTriangle { matrix: a, triangle } = if is_transposed { a.transposed() } else { a };
    let is_mirrored = matches!(form, Form::Mirrored(_));
    let used =
        Sides { direct: is_mirrored || !is_transposed, mirrored: is_mirrored || is_transposed };
    let is_hermitian = form == Form::Mirrored(Symmetry::Hermitian);
    let conjugated = Sides {
        direct: a.conjugate != (is_hermitian && is_transposed),
        mirrored: a.conjugate != (is_hermitian && !is_transposed),
    };
    let n = x.len;
    let padded = n.next_multiple_of(MOST_LANES);
    // SAFETY: the room has the sums and a copy of `x`, and threads take different rows.
    with_room(
        padded.saturating_mul(2),
        #[inline(always)]
        // SAFETY: the caller's terms, and the room has the sums and a copy of `x`.
        |sums: *mut T| unsafe {
            sums.write_bytes(0, padded);
            let x = side_by_side(x, sums.add(padded));
            share(
                cpu,
                n,
                MOST_LANES,
                pass_time::<T>(n.saturating_mul(n) / 2),
                #[inline(always)]
                move |rows| {
                    Chains { a, triangle, form, used, conjugated, x, sums, rows }.run(cpu.isa);
                    Ok(())
                },
            )?;
            scale_totals(cpu.isa, alpha, sums, beta, y);
            Ok(())
        },
    )?
}

struct Chains<T> {
    /// Its columns are runs.
    a: RawMatrix<T>,
    triangle: Triangle,
    form: Form,
    used: Sides,
    conjugated: Sides,
    x: *const T,
    /// The chains, padded to whole registers.
    sums: *mut T,
    /// The chains to advance. They start at a multiple of [`MOST_LANES`].
    rows: Range<usize>,
}

impl<T: Element> Chains<T> {
    /// Advances chains through the first `count` of `columns`, which meet `x` from `first` on.
    #[inline(always)]
    unsafe fn advance<V: Register<Real = T::Real>>(
        &self,
        mut sum: V,
        columns: &[V; MOST_LANES],
        conjugate: bool,
        [first, count]: [usize; 2],
    ) -> V {
        for index in 0..V::LANES / T::PARTS {
            if index < count {
                // SAFETY: the caller's terms.
                let x = repeated(unsafe { self.x.add(first + index).read_unaligned() });
                sum = plus_product::<T, V>(sum, columns[index], conjugate, x);
            }
        }
        sum
    }

    /// A square off the diagonal, of which `height` rows and `width` columns exist. `own` holds the
    /// chains of its columns.
    #[inline(always)]
    unsafe fn square<V: Register<Real = T::Real>>(
        &self,
        [top, height]: [usize; 2],
        [left, width]: [usize; 2],
        sides: Sides,
        own: &mut V,
    ) {
        let mut square = [V::zero(); MOST_LANES];
        // SAFETY: the elements are stored. The last column stands in for those after it.
        unsafe {
            let first = self.a.first.add(top).offset(left as isize * self.a.strides[1]);
            for index in 0..V::LANES / T::PARTS {
                let column = first.offset(index.min(width - 1) as isize * self.a.strides[1]);
                square[index] = V::load_first(column.cast(), height * T::PARTS);
            }
            if sides.direct {
                let sums = self.sums.add(top).cast();
                self.advance(V::load(sums), &square, self.conjugated.direct, [left, width])
                    .store(sums);
            }
            if sides.mirrored {
                transpose(&mut square, T::PARTS);
                *own = self.advance(*own, &square, self.conjugated.mirrored, [top, height]);
            }
        }
    }

    /// The square on the diagonal that starts at `first`.
    #[inline(always)]
    unsafe fn diagonal<V: Register<Real = T::Real>>(&self, first: usize) {
        let lanes = |rows: Range<usize>| rows.start * T::PARTS..rows.end * T::PARTS;
        let side = V::LANES / T::PARTS;
        let count = side.min(self.a.shape[0] - first);
        let is_lower = self.triangle == Triangle::Lower;
        let is_unit = self.form == Form::Triangular(Diagonal::Unit);
        let is_real = is_unit || self.form == Form::Mirrored(Symmetry::Hermitian);
        let Sides { direct, mirrored } = self.used;
        let (has_above, has_below) = if is_lower { (mirrored, direct) } else { (direct, mirrored) };
        let mut columns = [V::zero(); MOST_LANES];
        // SAFETY: the masks keep to the stored elements.
        unsafe {
            for j in 0..count {
                let skipped = usize::from(is_unit);
                let stored = if is_lower { j + skipped..count } else { 0..j + 1 - skipped };
                let column = self.a.at(first, first + j);
                columns[j] = V::load_masked(column.cast(), V::mask(lanes(stored)));
            }
            let mut rows = columns;
            if mirrored {
                transpose(&mut rows, T::PARTS);
            }
            let sums = self.sums.add(first).cast();
            let mut sum = V::load(sums);
            for j in 0..count {
                let own = V::mask(lanes(j..j + 1));
                let mut a = V::select(
                    V::mask(lanes(if is_lower { j..side } else { 0..j + 1 })),
                    conjugate_if::<T, V>(columns[j], self.conjugated.direct),
                    conjugate_if::<T, V>(rows[j], self.conjugated.mirrored),
                );
                if is_unit {
                    a = V::select(own, V::splat(Real::ONE), a);
                }
                let x = repeated::<T, V>(self.x.add(first + j).read_unaligned());
                let mut next = sum;
                if T::IS_COMPLEX {
                    next = a.odds().fma(quarter_turn(x, false), sum);
                    next = if is_real { V::select(own, sum, next) } else { next };
                    a = a.evens();
                }
                let present = (if has_above { 0 } else { j })..if has_below { side } else { j + 1 };
                sum = V::select(V::mask(lanes(present)), a.fma(x, next), sum);
            }
            sum.store(sums);
        }
    }

    /// The squares in `rows` of a panel of `N` squares' columns. Their chains overlap in time.
    #[inline(always)]
    unsafe fn whole_squares<V: Register<Real = T::Real>, const N: usize>(
        &self,
        rows: Range<usize>,
        left: usize,
        sides: Sides,
    ) {
        let side = V::LANES / T::PARTS;
        // SAFETY: the caller's terms.
        unsafe {
            let kept = self.sums.add(left).cast::<[V; N]>();
            let mut own = if sides.mirrored { kept.read_unaligned() } else { [V::zero(); N] };
            let mut top = rows.start;
            while top < rows.end {
                for index in 0..N {
                    self.square([top, side], [left + index * side, side], sides, &mut own[index]);
                }
                top += side;
            }
            if sides.mirrored {
                kept.write_unaligned(own);
            }
        }
    }

    /// The stored squares in these rows and columns, one by one.
    #[inline(always)]
    unsafe fn any_squares<V: Register<Real = T::Real>>(
        &self,
        rows: Range<usize>,
        columns: &Range<usize>,
        sides: Sides,
    ) {
        let side = V::LANES / T::PARTS;
        let mut top = rows.start;
        while top < rows.end {
            let mut left = columns.start;
            while left < columns.end {
                // SAFETY: the caller's terms.
                unsafe {
                    if top == left {
                        self.diagonal::<V>(top);
                    } else if (top > left) == (self.triangle == Triangle::Lower) {
                        let kept = self.sums.add(left).cast();
                        let mut own = if sides.mirrored { V::load(kept) } else { V::zero() };
                        let height = side.min(rows.end - top);
                        let width = side.min(columns.end - left);
                        self.square([top, height], [left, width], sides, &mut own);
                        if sides.mirrored {
                            own.store(kept);
                        }
                    }
                }
                left += side;
            }
            top += side;
        }
    }

    #[inline(always)]
    unsafe fn panels<V: Register<Real = T::Real>, const N: usize>(&self) {
        let n = self.a.shape[0];
        let side = V::LANES / T::PARTS;
        let Range { start, end } = self.rows;
        let mut left = 0;
        while left < n {
            let columns = left..n.min(left + N * side);
            let is_own = self.rows.contains(&left);
            let stored = if self.triangle == Triangle::Lower { left..n } else { 0..columns.end };
            let mut top = stored.start;
            while top < stored.end {
                // The next rows that are all alike: this thread's or not, and beside the diagonal or not.
                let mut bottom = stored.end;
                for edge in [start, end, columns.start, columns.end] {
                    bottom = if edge > top { bottom.min(edge) } else { bottom };
                }
                let sides = Sides {
                    direct: self.used.direct && self.rows.contains(&top),
                    mirrored: self.used.mirrored && is_own,
                };
                let is_whole = top != left && columns.end - left == N * side;
                // SAFETY: the caller's terms.
                unsafe {
                    if !sides.direct && !sides.mirrored {
                        // Another thread has these.
                    } else if is_whole && bottom - top >= side {
                        bottom -= (bottom - top) % side;
                        self.whole_squares::<V, N>(top..bottom, left, sides);
                    } else {
                        self.any_squares::<V>(top..bottom, &columns, sides);
                    }
                }
                top = bottom;
            }
            left = columns.end;
        }
    }
}

impl<T: Element> Vectorised for Chains<T> {
    type Real = T::Real;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) {
        // A copy, which the compiler can keep in registers across the stores.
        let chains = Self { rows: self.rows.clone(), ..*self };
        // SAFETY: the caller's terms. Sixteen columns hide the latency of their chains.
        unsafe {
            if const { V::LANES == 16 * T::PARTS } {
                chains.panels::<V, 1>();
            } else if const { V::LANES == 8 * T::PARTS } {
                chains.panels::<V, 2>();
            } else {
                chains.panels::<V, 4>();
            }
        }
    }
}
