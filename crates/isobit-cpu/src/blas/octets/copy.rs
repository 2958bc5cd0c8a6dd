//! Copying a matrix between layouts.

use isobit_simd::Isa;

use super::{LANES, each_octet, with_octets};
use crate::blas::element::conjugate_if;
use crate::blas::register::{MOST_LANES, Register, transpose};
use crate::blas::{Element, RawMatrix};

/// The rows that a transposition reads side by side.
const BAND: usize = 64;

/// Copies `from`, which has any strides, and makes each NaN the canonical one.
pub unsafe fn copy<T: Element<Real = f64>>(isa: Isa, from: RawMatrix<T>, to: RawMatrix<T>) {
    let [rows, columns] = from.shape;
    // SAFETY: the module's terms.
    unsafe {
        if from.strides[0] == 1 {
            return with_octets!(isa, V => straight::<T, V>(from, to));
        } else if from.strides[1] == 1 {
            return with_octets!(isa, V => transposing::<T, V>(from, to));
        }
        for j in 0..columns {
            for i in 0..rows {
                to.at(i, j).write(from.at(i, j).read().conjugated_if(from.conjugate).canonical());
            }
        }
    }
}

#[inline(always)]
unsafe fn straight<T: Element, V: Register<Real = f64>>(from: RawMatrix<T>, to: RawMatrix<T>) {
    for j in 0..from.shape[1] {
        let source = from.at(0, j).cast::<f64>();
        let target = to.at(0, j).cast::<f64>();
        // SAFETY: the caller's terms.
        unsafe {
            each_octet!(0..from.shape[0] * T::PARTS, at, lanes => {
                let octet = conjugate_if::<T, V>(V::load_first(source.add(at), lanes), from.conjugate);
                octet.canonical().store_first(target.add(at), lanes);
            });
        }
    }
}

#[inline(always)]
unsafe fn transposing<T: Element, V: Register<Real = f64>>(from: RawMatrix<T>, to: RawMatrix<T>) {
    let [rows, columns] = from.shape;
    let side = LANES / T::PARTS;
    for band in 0..rows.div_ceil(BAND) {
        for left in (0..columns.div_ceil(side)).map(|square| square * side) {
            let width = side.min(columns - left);
            let mask = V::mask(0..width * T::PARTS);
            let mut top = band * BAND;
            while top < rows.min((band + 1) * BAND) {
                let height = side.min(rows - top);
                let mut square = [V::zero(); MOST_LANES];
                // SAFETY: the caller's terms. The last row stands in for those after it.
                unsafe {
                    for i in 0..side {
                        let row =
                            V::load_masked(from.at(top + i.min(height - 1), left).cast(), mask);
                        square[i] = conjugate_if::<T, V>(row, from.conjugate).canonical();
                    }
                    transpose(&mut square, T::PARTS);
                    for j in 0..width {
                        square[j].store_first(to.at(top, left + j).cast(), height * T::PARTS);
                    }
                }
                top += side;
            }
        }
    }
}
