//! Updates of rank 1 and 2, in one pass over a matrix that [has runs](RawMatrix::has_runs).
#![allow(clippy::missing_safety_doc)]

use std::ops::Range;

use isobit_ir::product::Triangle;

use super::element::{plus_product, repeated, scaled};
use super::elementwise::{axpby, side_by_side};
use super::register::{Real, Register, walk};
use super::{
    Element, RawMatrix, RawTriangle, RawVector, Symmetry, Vectorised, pass_time, share, with_room,
};
use crate::{Cpu, Stopped};

/// `x transpose(alpha y)`.
#[derive(Clone, Copy)]
struct Outer<T> {
    alpha: T,
    x: RawVector<T>,
    y: RawVector<T>,
}

/// Adds `alpha x transpose(y)` to `a`.
#[inline(always)]
pub unsafe fn ger<T: Element>(
    cpu: Cpu,
    alpha: T,
    x: RawVector<T>,
    y: RawVector<T>,
    a: RawMatrix<T>,
) -> Result<(), Stopped> {
    // SAFETY: the module's terms.
    unsafe { update(cpu, [Outer { alpha, x, y }], a, None) }
}

/// Adds `alpha x transpose(y)` to one side of `a`. `y` is `x` or its conjugate.
#[inline(always)]
pub unsafe fn syr<T: Element>(
    cpu: Cpu,
    alpha: T,
    x: RawVector<T>,
    y: RawVector<T>,
    a: RawTriangle<T>,
    symmetry: Symmetry,
) -> Result<(), Stopped> {
    // SAFETY: the module's terms.
    unsafe { update(cpu, [Outer { alpha, x, y }], a.matrix, Some((a.triangle, symmetry))) }
}

/// Adds `alpha x transpose(y)`, with `y` conjugated if `a` is Hermitian, and then its mirror image.
#[inline(always)]
pub unsafe fn syr2<T: Element>(
    cpu: Cpu,
    alpha: T,
    x: RawVector<T>,
    y: RawVector<T>,
    a: RawTriangle<T>,
    symmetry: Symmetry,
) -> Result<(), Stopped> {
    let is_hermitian = symmetry == Symmetry::Hermitian;
    let mirrored = |vector: RawVector<T>| if is_hermitian { vector.conjugated() } else { vector };
    let first = Outer { alpha, x, y: mirrored(y) };
    let second = Outer { alpha: alpha.conjugated_if(is_hermitian), x: y, y: mirrored(x) };
    // SAFETY: the module's terms.
    unsafe { update(cpu, [first, second], a.matrix, Some((a.triangle, symmetry))) }
}

/// Sets the imaginary parts on the diagonal of a complex square to +0.
#[inline(always)]
pub unsafe fn make_diagonal_real<T: Element>(a: RawMatrix<T>) {
    for j in 0..a.shape[0] {
        // SAFETY: the module's terms.
        unsafe { a.at(j, j).cast::<T::Real>().add(1).write_unaligned(Real::ZERO) }
    }
}

#[inline(always)]
unsafe fn update<T: Element, const RANK: usize>(
    cpu: Cpu,
    products: [Outer<T>; RANK],
    a: RawMatrix<T>,
    side: Option<(Triangle, Symmetry)>,
) -> Result<(), Stopped> {
    let is_transposed = a.strides[0] != 1 || a.strides[1] == 1 && a.shape[0] == 1;
    let a = if is_transposed { a.transposed() } else { a };
    let [rows, columns] = a.shape;
    let triangle = side.map(|(side, _)| if is_transposed { side.transposed() } else { side });
    // SAFETY: the room has a column for each product, and threads write different columns.
    with_room(
        rows.saturating_mul(RANK),
        #[inline(always)]
        // SAFETY: the caller's terms, and the room has a run for each product.
        |room: *mut T| unsafe {
            let mut runs = [room; RANK];
            for (index, &Outer { alpha, x, y }) in products.iter().enumerate() {
                runs[index] = room.add(index * rows);
                if is_transposed {
                    axpby(cpu.isa, alpha, y, None, RawVector::dense(runs[index], rows));
                } else {
                    runs[index] = side_by_side(x, runs[index]);
                }
            }
            let elements = rows.saturating_mul(columns) >> usize::from(side.is_some());
            share(
                cpu,
                columns,
                1,
                pass_time::<T>(elements),
                #[inline(always)]
                move |columns| {
                    Columns { a, columns, triangle, is_transposed, products, runs }.run(cpu.isa);
                    Ok(())
                },
            )?;
            if T::IS_COMPLEX && matches!(side, Some((_, Symmetry::Hermitian))) {
                make_diagonal_real(a);
            }
            Ok(())
        },
    )?
}

/// Some columns of a matrix whose columns are runs.
struct Columns<T, const RANK: usize> {
    a: RawMatrix<T>,
    columns: Range<usize>,
    triangle: Option<Triangle>,
    /// Whether `a` is the transpose of the matrix that is updated.
    is_transposed: bool,
    products: [Outer<T>; RANK],
    /// The factors that change down a column: each `x`, or in a transpose each `alpha y`.
    runs: [*mut T; RANK],
}

impl<T: Element, const RANK: usize> Vectorised for Columns<T, RANK> {
    type Real = T::Real;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) {
        let Self { a, triangle, is_transposed, products, runs, .. } = *self;
        for j in self.columns.clone() {
            let rows = match triangle {
                None => 0..a.shape[0],
                Some(Triangle::Lower) => j..a.shape[0],
                Some(Triangle::Upper) => 0..j + 1,
            };
            // SAFETY: the rows are stored, and each run has all the rows.
            unsafe {
                let mut factors = [V::zero(); RANK];
                for (factor, Outer { alpha, x, y }) in factors.iter_mut().zip(&products) {
                    *factor = repeated(match is_transposed {
                        true => x.at(j).read_unaligned().conjugated_if(x.conjugate),
                        false => {
                            scaled(*alpha, y.at(j).read_unaligned().conjugated_if(y.conjugate))
                        }
                    });
                }
                let column = a.at(rows.start, j).cast::<T::Real>();
                walk::<V>(
                    column,
                    (rows.end - rows.start) * T::PARTS,
                    T::PARTS,
                    #[inline(always)]
                    |at, lanes| {
                        let mut sum = V::load_first(column.add(at), lanes);
                        for index in 0..RANK {
                            let run = runs[index].add(rows.start).cast::<T::Real>();
                            let run = V::load_first(run.add(at), lanes);
                            // The order of the factors shows in a complex product's rounding.
                            sum = match T::IS_COMPLEX && is_transposed {
                                true => plus_product::<T, V>(sum, factors[index], false, run),
                                false => plus_product::<T, V>(sum, run, false, factors[index]),
                            };
                        }
                        sum.canonical().store_first(column.add(at), lanes);
                    },
                );
            }
        }
    }
}
