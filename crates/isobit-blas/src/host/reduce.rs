//! Reductions of short vectors: in one pass that nearly always settles them, or else straight into
//! the exact accumulators that formulas use.

use std::ops::Range;

use isobit::ir::Fold;
use isobit::{DType, f16};
use isobit_cpu::blas::{self as kernels, Element, RawVector};
use isobit_cpu::fold::{FoldScratch, Partial, Words};
use isobit_cpu::{Cpu, Isa};
use isobit_math::Width;
use isobit_math::exact_sum::{Precision, Statistic};
use smallvec::SmallVec;

use super::{piece, pieces, with_element, write};
use crate::jobs::{Extreme, Reduction};
use crate::{Factor, Matrix};

/// The elements that are gathered at once.
const CHUNK: i64 = 1024;
/// With fewer terms, adding them one by one is faster than preparing for vectors.
const FEW: usize = 32;

type Numbers = SmallVec<[f64; 64]>;

/// Sets `to` to the real (0) or the imaginary (1) parts of some elements.
fn gather(vector: &Matrix, elements: &Range<i64>, part: usize, to: &mut Numbers) {
    #[inline(always)]
    fn each<T: Copy + Into<f64>>(first: *const u8, stride: isize, to: &mut [f64]) {
        // SAFETY: the places are parts of the vector's elements.
        let at =
            |offset: isize| unsafe { first.cast::<T>().offset(offset).read_unaligned().into() };
        match stride {
            1 => to.iter_mut().enumerate().for_each(|(i, to)| *to = at(i as isize)),
            _ => to.iter_mut().enumerate().for_each(|(i, to)| *to = at(i as isize * stride)),
        }
    }
    let real = vector.dtype.real();
    let first = vector.address_of(elements.start, 0).wrapping_add(part * real.size());
    let stride = (vector.strides[0] as isize) << usize::from(vector.is_complex());
    to.resize((elements.end - elements.start) as usize, 0.0);
    match real {
        DType::F16 => each::<f16>(first, stride, to),
        DType::F32 => each::<f32>(first, stride, to),
        _ => each::<f64>(first, stride, to),
    }
    if part == 1 && vector.conjugate {
        negate(to);
    }
}

fn negate(numbers: &mut [f64]) {
    numbers.iter_mut().for_each(|x| *x = -*x);
}

fn make_positive(numbers: &mut [f64]) {
    numbers.iter_mut().for_each(|x| *x = x.abs());
}

fn chunks(vector: &Matrix) -> impl Iterator<Item = Range<i64>> {
    let n = vector.shape[0];
    (0..pieces(CHUNK, n)).map(move |index| piece(index, CHUNK, n))
}

/// Says whether a kernel has given the result.
pub fn reduce_in_one_pass(
    isa: Isa,
    reduction: Reduction,
    vectors: &[&Matrix],
    result: &Matrix,
) -> bool {
    unsafe fn typed<T: Element>(
        isa: Isa,
        reduction: Reduction,
        vectors: &[&Matrix],
    ) -> Option<Factor> {
        let x: RawVector<T> = vectors[0].raw_column(0);
        let real = |number: T::Real| Factor::new(number.into(), 0.0);
        // SAFETY: the caller's terms.
        unsafe {
            match reduction {
                Reduction::Exact(Statistic::Dot) => {
                    let [re, im] = kernels::dot(isa, x, vectors[1].raw_column(0))?.parts();
                    Some(Factor::new(re.into(), im.into()))
                }
                Reduction::Exact(Statistic::Norm) => kernels::nrm2(isa, x).map(real),
                Reduction::Magnitudes => kernels::asum(isa, x).map(real),
                Reduction::Search(Extreme::Largest) => Some((kernels::amax(isa, x) as f64).into()),
                _ => None,
            }
        }
    }
    let dtype = vectors[0].dtype;
    if result.dtype.is_float() && result.dtype.real() != dtype.real() {
        return false;
    }
    // SAFETY: the vectors are checked and have this type, and the result is one element on the host.
    unsafe {
        let value = with_element!(dtype, T => typed::<T>(isa, reduction, vectors)).flatten();
        value.map(|value| write(result.dtype, result.address_of(0, 0), value)).is_some()
    }
}

pub fn reduce(cpu: Cpu, reduction: Reduction, vectors: &[&Matrix], result: &Matrix) {
    let value = match reduction {
        Reduction::Search(extreme) => (search(extreme, vectors[0]) as f64).into(),
        Reduction::Magnitudes => exact(cpu, Statistic::Sum, true, vectors, result),
        Reduction::Exact(statistic) => exact(cpu, statistic, false, vectors, result),
    };
    // SAFETY: the result is one element on the host.
    unsafe { write(result.dtype, result.address_of(0, 0), value) }
}

fn exact(
    cpu: Cpu,
    statistic: Statistic,
    magnitudes: bool,
    vectors: &[&Matrix],
    result: &Matrix,
) -> Factor {
    let precision = match result.dtype.real() {
        DType::F16 => Precision::Half,
        DType::F32 => Precision::Single,
        _ => Precision::Double,
    };
    let cpu = Cpu { threads: 1, ..cpu };
    let mut room = FoldScratch::default();
    let parts = 1 + usize::from(vectors[0].is_complex());
    let (mut x, mut y) = (Numbers::new(), Numbers::new());
    let mut total = |wanted: usize| {
        let mut total =
            Partial::new(Fold::Exact { statistic, precision, skip_nan: false }, Width::W64);
        for elements in chunks(vectors[0]) {
            for part in 0..parts {
                if statistic == Statistic::Dot {
                    gather(vectors[1], &elements, part ^ wanted, &mut y);
                    if (part, wanted) == (1, 0) {
                        negate(&mut y);
                    }
                } else if result.is_complex() && part != wanted {
                    continue;
                }
                gather(vectors[0], &elements, part, &mut x);
                if magnitudes {
                    make_positive(&mut x);
                }
                let y = if statistic == Statistic::Dot { &y } else { &x };
                let whole = x.len() - x.len() % FEW;
                let [first, second] =
                    [&x, y].map(|all| Words::Wide(bytemuck::cast_slice(&all[..whole])));
                total.feed(&cpu, &mut room, 0, first, second);
                for (&x, &y) in x[whole..].iter().zip(&y[whole..]) {
                    total.moments.push(statistic, x, y);
                }
            }
        }
        total.moments.round(statistic, precision, false)
    };
    Factor::new(total(0), if result.is_complex() { total(1) } else { 0.0 })
}

fn search(extreme: Extreme, vector: &Matrix) -> i64 {
    let mut keys = Numbers::new();
    let mut other = Numbers::new();
    let mut best = f64::NEG_INFINITY;
    let mut index = 0;
    for elements in chunks(vector) {
        gather(vector, &elements, 0, &mut keys);
        if vector.is_complex() {
            gather(vector, &elements, 1, &mut other);
            for (key, im) in keys.iter_mut().zip(&other) {
                let sum = key.abs() + im.abs();
                *key = if vector.dtype == DType::C64 { (sum as f32).into() } else { sum };
            }
        } else if extreme.takes_magnitudes() {
            make_positive(&mut keys);
        }
        if extreme.negates() {
            negate(&mut keys);
        }
        for (i, &key) in elements.zip(&keys) {
            // Nothing is greater than a NaN.
            if key > best || i == 0 {
                (best, index) = (key, i);
            }
        }
    }
    index
}
