//! Products of a matrix and a vector.

use isobit_simd::Isa;

use super::{LANES, each_octet, totals, with_octets};
use crate::blas::element::{plus_product, repeated, signs};
use crate::blas::register::Register;
use crate::blas::{Element, RawMatrix, RawVector};

/// The columns, or the octets of one, that advance together.
const GROUP: usize = 4;
/// The reals of a dot product whose chains are added up before the next ones start.
const BLOCK: usize = 2048;

/// `-x` in each place.
#[inline(always)]
fn negated<T: Element<Real = f64>, V: Register<Real = f64>>(x: T) -> V {
    repeated::<T, V>(x).flip(signs(true, true))
}

/// Where the chain of an element starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// From the element.
    Element,
    /// From zero. Its end is added to the element.
    Zero,
}

/// `y -= a x`, with one chain for each element through the columns in ascending order.
pub unsafe fn subtract_product<T: Element<Real = f64>>(
    isa: Isa,
    start: Start,
    y: *mut T,
    a: &RawMatrix<T>,
    x: &RawVector<T>,
) {
    let count = a.shape[0] * T::PARTS;
    let strips = count / (GROUP * LANES);
    // SAFETY: the module's terms.
    unsafe {
        with_octets!(isa, V => {
            for strip in 0..strips {
                subtract_strip::<T, V, GROUP>(start, y, *a, *x, strip * GROUP * LANES, LANES);
            }
            each_octet!(strips * GROUP * LANES..count, at, lanes => {
                subtract_strip::<T, V, 1>(start, y, *a, *x, at, lanes)
            });
        })
    }
}

#[inline(always)]
unsafe fn subtract_strip<T: Element<Real = f64>, V: Register<Real = f64>, const N: usize>(
    start: Start,
    y: *mut T,
    a: RawMatrix<T>,
    x: RawVector<T>,
    at: usize,
    lanes: usize,
) {
    let mut sums = [V::zero(); N];
    // SAFETY: the caller's terms.
    unsafe {
        let y = y.cast::<f64>().add(at);
        if start == Start::Element {
            for v in 0..N {
                sums[v] = V::load_first(y.add(v * LANES), lanes);
            }
        }
        for j in 0..a.shape[1] {
            let factor = negated::<T, V>(x.at(j).read().conjugated_if(x.conjugate));
            let column = a.at(0, j).cast::<f64>().add(at);
            for v in 0..N {
                let octet = V::load_first(column.add(v * LANES), lanes);
                sums[v] = plus_product::<T, V>(sums[v], octet, false, factor);
            }
        }
        for v in 0..N {
            if start == Start::Zero {
                sums[v] = V::load_first(y.add(v * LANES), lanes).add(sums[v]);
            }
            sums[v].store_first(y.add(v * LANES), lanes);
        }
    }
}

/// `a -= x y^T`.
pub unsafe fn subtract_outer<T: Element<Real = f64>>(
    isa: Isa,
    a: &RawMatrix<T>,
    x: *const T,
    y: *const T,
) {
    let x = x.cast::<f64>();
    // SAFETY: the module's terms.
    unsafe {
        with_octets!(isa, V => {
            let a = *a;
            for j in 0..a.shape[1] {
                let factor = negated::<T, V>(y.add(j).read());
                let column = a.at(0, j).cast::<f64>();
                each_octet!(0..a.shape[0] * T::PARTS, at, lanes => {
                    let old = V::load_first(column.add(at), lanes);
                    let new = plus_product::<T, V>(old, V::load_first(x.add(at), lanes), false, factor);
                    new.store_first(column.add(at), lanes);
                });
            }
        })
    }
}

/// The columns from `left` on. The last one stands in for those after it.
#[inline(always)]
fn group_of<T>(a: &RawMatrix<T>, left: usize) -> [*const f64; GROUP] {
    let mut columns = [std::ptr::null(); GROUP];
    for c in 0..GROUP {
        columns[c] = a.at(0, (left + c).min(a.shape[1] - 1)).cast_const().cast();
    }
    columns
}

/// `y = a^H x`.
pub unsafe fn dots<T: Element<Real = f64>>(isa: Isa, y: *mut T, a: &RawMatrix<T>, x: *const T) {
    // SAFETY: the module's terms.
    unsafe { with_octets!(isa, V => dots_on::<T, V>(y, *a, x.cast())) }
}

#[inline(always)]
unsafe fn dots_on<T: Element, V: Register<Real = f64>>(y: *mut T, a: RawMatrix<T>, x: *const f64) {
    let count = a.shape[0] * T::PARTS;
    for group in 0..a.shape[1].div_ceil(GROUP) {
        let left = group * GROUP;
        let columns = group_of(&a, left);
        let mut total = V::zero();
        // SAFETY: the caller's terms.
        unsafe {
            for block in 0..count.div_ceil(BLOCK) {
                let mut sums = [V::zero(); GROUP];
                each_octet!(block * BLOCK..count.min((block + 1) * BLOCK), at, lanes => {
                    let x = V::load_first(x.add(at), lanes);
                    for c in 0..GROUP {
                        let octet = V::load_first(columns[c].add(at), lanes);
                        sums[c] = plus_product::<T, V>(sums[c], octet, true, x);
                    }
                });
                total = total.add(totals(sums, T::PARTS));
            }
            total.store_first(y.add(left).cast(), GROUP.min(a.shape[1] - left) * T::PARTS);
        }
    }
}

/// With `l` what lies below the diagonal of `a`, which is no wider than it is tall: `down += l x` and
/// `across = l^H x`, in one pass.
pub unsafe fn hermitian_product<T: Element<Real = f64>>(
    isa: Isa,
    [down, across]: [*mut T; 2],
    a: &RawMatrix<T>,
    x: *const T,
) {
    // SAFETY: the module's terms.
    unsafe { with_octets!(isa, V => hermitian_on::<T, V>(down.cast(), across, *a, x)) }
}

#[inline(always)]
unsafe fn hermitian_on<T: Element<Real = f64>, V: Register<Real = f64>>(
    down: *mut f64,
    across: *mut T,
    a: RawMatrix<T>,
    x: *const T,
) {
    let count = a.shape[0] * T::PARTS;
    for group in 0..a.shape[1].div_ceil(GROUP) {
        let left = group * GROUP;
        let width = GROUP.min(a.shape[1] - left);
        let columns = group_of(&a, left);
        let mut factors = [V::zero(); GROUP];
        let mut sums = [V::zero(); GROUP];
        /// Takes the group through the octet at `$at`, of which column `$c` has `$octet`.
        macro_rules! advance {
            ($at:ident, $lanes:ident, $c:ident => $octet:expr) => {{
                let own = V::load_first(x.cast::<f64>().add($at), $lanes);
                let mut sum = V::zero();
                for $c in 0..GROUP {
                    let octet = $octet;
                    sum = plus_product::<T, V>(sum, octet, false, factors[$c]);
                    sums[$c] = plus_product::<T, V>(sums[$c], octet, true, own);
                }
                V::load_first(down.add($at), $lanes).add(sum).store_first(down.add($at), $lanes);
            }};
        }
        // The group's part of the diagonal lies within one octet.
        let first = left * T::PARTS / LANES * LANES;
        let height = LANES.min(count - first);
        // SAFETY: the caller's terms.
        unsafe {
            for c in 0..GROUP {
                factors[c] =
                    repeated::<T, V>(if c < width { x.add(left + c).read() } else { T::zero() });
            }
            advance!(first, height, c => {
                let below = ((left + c + 1) * T::PARTS - first).min(height);
                V::load_masked(columns[c].add(first), V::mask(below..height))
            });
            each_octet!(first + height..count, at, lanes => {
                advance!(at, lanes, c => V::load_first(columns[c].add(at), lanes))
            });
            totals(sums, T::PARTS).store_first(across.add(left).cast(), width * T::PARTS);
        }
    }
}
