//! Small complex products, in gemm's order, column by column. LAPACK's recursive factorisations make
//! thousands of them, for which splitting the parts into panels would take longer than the sums.
#![allow(clippy::missing_safety_doc, clippy::needless_range_loop)]

use isobit_ir::product::{BLOCK, Triangle};
use isobit_simd::Isa;

use super::element::{complex_total, plus_scaled, scaled};
use super::elementwise::copy;
use super::register::Register;
use super::{Element, RawMatrix, RawVector, Vectorised, with_room};
use crate::Stopped;

/// The most terms in all: some microseconds, beyond which a product repays its packing.
const MOST_TERMS: usize = 1 << 15;

/// `c = alpha a b + beta c`, or one side of it. It gives `None`, having done nothing, unless the
/// product is small, has terms, and `c` [has runs](RawMatrix::has_runs).
#[inline(always)]
pub unsafe fn small_complex_gemm<T: Element>(
    isa: Isa,
    [alpha, beta]: [T; 2],
    [mut a, mut b, mut c]: [RawMatrix<T>; 3],
    mut triangle: Option<Triangle>,
) -> Option<Result<(), Stopped>> {
    let k = a.shape[1];
    let terms = c.shape[0].saturating_mul(c.shape[1]).saturating_mul(k);
    let is_small = (1..=MOST_TERMS).contains(&terms) && k <= BLOCK as usize;
    if !is_small || alpha.is_zero() || !c.has_runs() {
        return None;
    }
    if c.strides[0] != 1 {
        (a, b) = (b.transposed(), a.transposed());
        c = c.transposed();
        triangle = triangle.map(Triangle::transposed);
    }
    let m = c.shape[0];
    let is_copied = a.strides[0] != 1 && m > 1;
    // SAFETY: the module's terms, and the room holds `a` if that is copied.
    Some(with_room(
        if is_copied { m * k } else { 0 },
        #[inline(always)]
        |room: *mut T| unsafe {
            if is_copied {
                for i in 0..m {
                    let row = RawVector { step: a.strides[1], ..RawVector::dense(a.at(i, 0), k) };
                    copy(row, RawVector { step: m as isize, ..RawVector::dense(room.add(i), k) });
                }
                a = RawMatrix { first: room, strides: [1, m as isize], ..a };
            }
            Product { alpha, beta, a, b, c, triangle }.run(isa);
        },
    ))
}

/// The columns of `a` and `c` are runs.
#[derive(Clone, Copy)]
struct Product<T> {
    alpha: T,
    beta: T,
    a: RawMatrix<T>,
    b: RawMatrix<T>,
    c: RawMatrix<T>,
    triangle: Option<Triangle>,
}

impl<T: Element> Product<T> {
    /// `N` registers of column `j` from row `top` on, each with at most `lanes` reals.
    #[inline(always)]
    unsafe fn strip<V: Register<Real = T::Real>, const N: usize>(
        self,
        top: usize,
        lanes: usize,
        j: usize,
    ) {
        let Self { alpha, beta, a, b, c, .. } = self;
        let mut with_re = [V::zero(); N];
        let mut with_im = [V::zero(); N];
        // SAFETY: the caller's terms.
        unsafe {
            for step in 0..a.shape[1] {
                let [re, im] = b.at(step, j).read_unaligned().parts();
                for v in 0..N {
                    let a =
                        V::load_first(a.at(top, step).cast::<T::Real>().add(v * V::LANES), lanes);
                    with_re[v] = a.fma(V::splat(re), with_re[v]);
                    with_im[v] = a.fma(V::splat(im), with_im[v]);
                }
            }
            for v in 0..N {
                let place = c.at(top, j).cast::<T::Real>().add(v * V::LANES);
                let total = complex_total(with_re[v], with_im[v], [a.conjugate, b.conjugate]);
                let old = if beta.is_zero() {
                    V::zero()
                } else {
                    scaled(beta, V::load_first(place, lanes))
                };
                plus_scaled(old, alpha, total).canonical().store_first(place, lanes);
            }
        }
    }
}

impl<T: Element> Vectorised for Product<T> {
    type Real = T::Real;
    type Output = ();

    #[inline(always)]
    unsafe fn on<V: Register<Real = T::Real>>(&self) {
        let product = *self;
        let [m, n] = product.c.shape;
        let side = V::LANES / 2;
        for j in 0..n {
            let (mut top, end) = match product.triangle {
                None => (0, m),
                Some(Triangle::Lower) => (j, m),
                Some(Triangle::Upper) => (0, m.min(j + 1)),
            };
            // SAFETY: the rows are the product's.
            unsafe {
                while top + 4 * side <= end {
                    product.strip::<V, 4>(top, V::LANES, j);
                    top += 4 * side;
                }
                while top < end {
                    product.strip::<V, 1>(top, 2 * (end - top), j);
                    top += side;
                }
            }
        }
    }
}
