//! Dot products and matrix products, straight through the BLAS's kernels.
#![allow(unsafe_code)]

use isobit::layout::Mode;
use isobit::{DType, Kind};
use isobit_cpu::blas::{self, RawMatrix, RawVector};
use isobit_cpu::product::{Strided, gemm_strided};
use isobit_cpu::{Region, Span};
use isobit_ir::product::{self, Matrix, Product, Scales};
use isobit_math::DefaultRounding;
use isobit_math::exact_sum::Statistic;

use super::elements::read;
use super::reductions::{narrowed, stored, wide};
use super::walk::reach;
use super::{LIMIT, Value, device_of, host, sums};
use crate::{Array, Element, Order};

/// The longest vectors of floats. Threads gain on longer ones.
const LONGEST_DOT: u64 = 1 << 16;
/// The most terms of a product of matrices, and of one with a vector: either takes about a
/// millisecond at most, during which the caller cannot be interrupted.
const MOST_GEMM_TERMS: u64 = 1 << 21;
const MOST_GEMV_TERMS: u64 = 1 << 22;

const ONE: [f64; 2] = [1.0, 0.0];
const ZERO: [f64; 2] = [0.0; 2];

/// `a @ b` for vectors and matrices of one type.
#[inline]
pub fn product(a: &Array, b: &Array) -> Option<Value> {
    let dtype = Some(a.dtype()).filter(|&dtype| dtype == b.dtype())?;
    let _rounding = DefaultRounding::enter();
    let has_kernels = dtype.kind() >= Kind::Float && dtype.size() >= 4;
    let terms = |shape: &[u64]| shape.iter().copied().fold(1, u64::saturating_mul);
    let suits = |shape: &[u64], most: u64| has_kernels && (1..=most).contains(&terms(shape));
    match (a.shape(), b.shape()) {
        (&[k], &[len]) if k == len && k <= LONGEST_DOT => dot(a, b).map(Value::Element),
        (&[m, k], &[len, n]) if k == len && suits(&[m, n, k], MOST_GEMM_TERMS) => gemm(a, b),
        (&[m, k], &[len]) if k == len && suits(&[m, k], MOST_GEMV_TERMS) => gemv(a, 0, b),
        (&[len], &[k, n]) if k == len && suits(&[n, k], MOST_GEMV_TERMS) => gemv(b, 1, a),
        _ => None,
    }
}

#[inline]
fn dot(x: &Array, y: &Array) -> Option<Element> {
    let dtype = x.dtype();
    let len = x.shape()[0] as usize;
    let sides = [(x.ready()?, x.strides()[0] as isize), (y.ready()?, y.strides()[0] as isize)];
    #[inline(never)]
    fn estimated<T: blas::Element>(
        dtype: DType,
        sides: [(*const u8, isize); 2],
        len: usize,
    ) -> Option<Element> {
        let [x, y] = sides.map(|(first, step)| RawVector {
            first: first.cast_mut().cast(),
            len,
            step,
            conjugate: false,
        });
        // SAFETY: both vectors have so many elements of the type, and the rounding is the default.
        unsafe { Some(read(dtype, std::ptr::from_ref(&blas::dot::<T>(host().isa, x, y)?).cast())) }
    }
    let quick = match dtype {
        _ if len == 0 => None,
        DType::F64 => estimated::<[f64; 1]>(dtype, sides, len),
        DType::F32 => estimated::<[f32; 1]>(dtype, sides, len),
        DType::C128 => estimated::<[f64; 2]>(dtype, sides, len),
        _ => None,
    };
    quick.or_else(|| exact_dot(dtype, sides, len))
}

#[inline(never)]
fn exact_dot(dtype: DType, sides: [(*const u8, isize); 2], len: usize) -> Option<Element> {
    let number = stored(dtype).filter(|_| dtype != DType::Bool && len as u64 <= LIMIT)?;
    let pairs = (0..len as isize).map(|index| {
        sides.map(|(first, step)| {
            // SAFETY: the vector has this element.
            let element =
                unsafe { read(dtype, first.offset(index * step * dtype.size() as isize)) };
            number.convert(wide(dtype), u128::from_le_bytes(element.bytes) as u64)
        })
    });
    let word = if dtype.is_float() {
        let terms = pairs.map(|[x, y]| (f64::from_bits(x), f64::from_bits(y)));
        sums::exact(Statistic::Dot, dtype, terms).to_bits()
    } else {
        pairs.map(|[x, y]| x.wrapping_mul(y)).fold(0, u64::wrapping_add)
    };
    Some(narrowed(word, dtype))
}

fn gemm(a: &Array, b: &Array) -> Option<Value> {
    let [m, n, k] = [a.shape()[0], b.shape()[1], a.shape()[1]];
    let result = Array::unfilled(a.dtype(), &[m, n], Order::C, device_of([a, b])).ok()?;
    let strided = |array: &Array| {
        let strides = [0, 1].map(|axis| array.strides()[axis] as isize);
        Some(Strided { first: array.ready()?.cast_mut(), strides, conjugate: false })
    };
    let [left, right, out] = [strided(a)?, strided(b)?, strided(&result)?];
    let shape = [m, n, k].map(|extent| extent as usize);
    if a.dtype() == DType::C128 {
        let [m, n, k] = shape;
        let raw = |Strided { first, strides, conjugate }, shape| RawMatrix {
            first: first.cast(),
            shape,
            strides,
            conjugate,
        };
        let matrices = [raw(left, [m, k]), raw(right, [k, n]), raw(out, [m, n])];
        // SAFETY: as below.
        let small = unsafe { blas::small_complex_gemm(host().isa, [ONE, ZERO], matrices, None) };
        if let Some(outcome) = small {
            return outcome.ok().map(|()| Value::Array(result));
        }
    }
    // SAFETY: the matrices have these shapes, and the result is new.
    unsafe { gemm_strided(host(), a.dtype(), shape, ONE, left, right, ZERO, out, None) }.ok()?;
    Some(Value::Array(result))
}

/// The products of a vector with the lines of a matrix, of which there is one for each place of `axis`.
fn gemv(matrix: &Array, axis: usize, vector: &Array) -> Option<Value> {
    const LONE: Mode = Mode { extent: 1, stride: 0 };
    let dtype = matrix.dtype();
    let result =
        Array::unfilled(dtype, &[matrix.shape()[axis]], Order::C, device_of([matrix, vector]))
            .ok()?;
    let mode = |array: &Array, axis: usize| Mode {
        extent: array.shape()[axis],
        stride: array.strides()[axis],
    };
    let described =
        |modes: [Mode; 2]| Matrix::new(dtype, &modes, &[], modes.map(|mode| mode.extent));
    let region = |array: &Array, writable: bool| {
        let bytes = reach(array);
        let start = array.ready()?.cast_mut().wrapping_offset(bytes.start);
        // SAFETY: these are the array's bytes, and only the new result's are written.
        let span = unsafe { Span::from_raw(start, bytes.len(), writable) };
        Some(Region { span, origin: bytes.start.unsigned_abs() })
    };
    let out = described([mode(&result, 0), LONE]);
    let product = Product {
        dtype,
        order: product::Order::Gemv,
        conjugate: [false; 2],
        triangle: None,
        sizes: None,
        a: described([mode(matrix, axis), mode(matrix, 1 - axis)]),
        b: described([mode(vector, 0), LONE]),
        c: out.clone(),
        out,
    };
    let out = region(&result, true)?;
    let inputs = [region(matrix, false)?, region(vector, false)?, out];
    // SAFETY: the shapes agree, and the result is new.
    unsafe { host().multiply(&product, Scales { alpha: ONE, beta: ZERO }, inputs, out) }.ok()?;
    Some(Value::Array(result))
}
