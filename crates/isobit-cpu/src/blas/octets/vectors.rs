//! Passes over one vector.

use isobit_simd::Isa;

use super::{LANES, each_octet, lanes_of, totals, with_octets};
use crate::blas::element::divided;
use crate::blas::register::Register;
use crate::blas::{Element, RawMatrix};

/// `x /= divisor`.
pub unsafe fn divide<T: Element<Real = f64>>(isa: Isa, x: *mut T, len: usize, divisor: T) {
    let x = x.cast::<f64>();
    // SAFETY: the module's terms.
    unsafe {
        with_octets!(isa, V => each_octet!(0..len * T::PARTS, at, lanes => {
            divided::<T, V>(V::load_first(x.add(at), lanes), divisor).store_first(x.add(at), lanes)
        }))
    }
}

/// The greatest lane, in every lane.
#[inline(always)]
fn greatest<V: Register>(octet: V) -> V {
    let [low, high] = octet.exchange(octet, 4);
    let halves = low.greater(high);
    let [low, high] = halves.exchange(halves, 2);
    let quarters = low.greater(high);
    quarters.greater(quarters.swapped())
}

/// `|re| + |im|` of each element, in all its lanes.
#[inline(always)]
fn sizes<T: Element, V: Register>(octet: V) -> V {
    if T::IS_COMPLEX { octet.abs().add(octet.abs().swapped()) } else { octet.abs() }
}

/// The index of the first element that no other exceeds in `|re| + |im|`. A NaN is passed over unless
/// it comes first. There is at least one element.
pub unsafe fn pivot<T: Element<Real = f64>>(isa: Isa, x: *const T, len: usize) -> usize {
    // SAFETY: the module's terms.
    unsafe {
        with_octets!(isa, V => {
            let mut largest = V::splat(sizes::<T, T>(x.read()).first_lane());
            let x = x.cast::<f64>();
            each_octet!(0..len * T::PARTS, at, lanes => {
                largest = sizes::<T, V>(V::load_first(x.add(at), lanes)).greater(largest)
            });
            let largest = greatest(largest);
            each_octet!(0..len * T::PARTS, at, lanes => {
                let found = sizes::<T, V>(V::load_first(x.add(at), lanes)).equal_lanes(largest);
                if found != 0 {
                    return (at + found.trailing_zeros() as usize) / T::PARTS;
                }
            });
            0
        })
    }
}

/// The largest magnitude in a real matrix, or NaN unless all its elements are finite.
pub unsafe fn largest_part(isa: Isa, a: RawMatrix<f64>) -> f64 {
    // SAFETY: the module's terms.
    unsafe {
        with_octets!(isa, V => {
            let mut largest = V::zero();
            let mut zero_or_nan = V::zero();
            for j in 0..a.shape[1] {
                each_octet!(0..a.shape[0], at, lanes => {
                    let octet = V::load_first(a.at(at, j), lanes);
                    largest = octet.abs().greater(largest);
                    zero_or_nan = zero_or_nan.add(octet.sub(octet));
                });
            }
            greatest(largest).add(totals([zero_or_nan], 1)).first_lane()
        })
    }
}

/// The sum of the squares, with each chain's rounding errors added at the end. It is NaN if it overflows.
pub unsafe fn sum_of_squares(isa: Isa, x: *const f64, len: usize) -> f64 {
    // SAFETY: the module's terms.
    unsafe {
        with_octets!(isa, V => {
            let mut sum = V::zero();
            let mut error = V::zero();
            each_octet!(0..len, at, lanes => {
                let octet = V::load_first(x.add(at), lanes);
                let next = octet.fma(octet, sum);
                error = error.add(octet.fma(octet, sum.sub(next)));
                sum = next;
            });
            totals([sum.add(error)], 1).first_lane()
        })
    }
}

/// For each of two lists of poles `p` and their weights `w`, the sums of `w / d` and of `w / d^2`, where
/// `d = (p - origin) (slope p + intercept) - offset`.
pub fn pole_sums(
    isa: Isa,
    lists: &[[&[f64]; 2]; 2],
    [origin, slope, intercept]: [f64; 3],
    offset: f64,
) -> [[f64; 2]; 2] {
    // SAFETY: each load ends with the shorter of its two slices.
    let sums = unsafe {
        with_octets!(isa, V => {
            let mut sums = [V::zero(); 4];
            let one = V::splat(1.0);
            for list in 0..2 {
                let [poles, weights] = lists[list];
                let mut values = V::zero();
                let mut slopes = V::zero();
                each_octet!(0..poles.len().min(weights.len()), at, lanes => {
                    let poles = V::load_first(poles.as_ptr().add(at), lanes);
                    let factor = poles.fma(V::splat(slope), V::splat(intercept));
                    let distance = poles.sub(V::splat(origin)).mul(factor).sub(V::splat(offset));
                    let inverse = one.div(V::select(V::mask(0..lanes), distance, one));
                    let term = V::load_first(weights.as_ptr().add(at), lanes).mul(inverse);
                    values = values.add(term);
                    slopes = term.fma(inverse, slopes);
                });
                sums[2 * list] = values;
                sums[2 * list + 1] = slopes;
            }
            lanes_of(totals(sums, 1))
        })
    };
    [[sums[0], sums[1]], [sums[2], sums[3]]]
}
