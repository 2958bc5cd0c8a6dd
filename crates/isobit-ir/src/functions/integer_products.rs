//! Products of integers. Their sums are exact, so they may be rearranged freely.
//!
//! Operands that hold 8-bit numbers are multiplied as bytes, even if a zero point was subtracted:
//!
//! ```text
//! (a - za) @ (b - zb) = a @ b - za * (ones @ b) - (a @ ones - k * za) * zb
//! ```

use std::ops::Range;

use isobit_layout::Layout;
use isobit_math::Width;
use isobit_math::op::Op;

use super::indexing::padded;
use crate::error::Result;
use crate::graph::{Factor, NodeKind, Real};
use crate::product::Order;
use crate::{DType, Kind};

/// With fewer terms in a matrix, packing bytes costs more than multiplying words.
const FEWEST_TERMS: u64 = 4096;
/// The most products of two bytes whose sum fits an i32.
const MOST_UNWRAPPED: u64 = i32::MAX as u64 / (255 * 255);

type Arrange<'a> = &'a dyn Fn(&Layout) -> Result<Layout>;

/// The array `values - zero_point`.
#[derive(Clone, Copy)]
struct Operand<'g> {
    values: Real<'g>,
    /// It has one position on each summed axis.
    zero_point: Option<Real<'g>>,
}

fn holds(dtype: DType, x: Real) -> bool {
    let (low, high) = x.graph.bounds(x.exact);
    dtype.range().0 <= low && high <= dtype.range().1
}

/// `x`, which `dtype` holds, as that type. It is the very node that was widened, if there is one.
fn narrowed(x: Real, dtype: DType) -> Real {
    let id = match x.graph.node(x.exact).kind {
        NodeKind::Convert(from, _, id) if !from.is_float() && from.size() == 4 => id,
        _ => x.cast(DType::I32).exact,
    };
    Real::new(x.graph, dtype, id)
}

/// `x` as i8 or u8, if one of them holds it.
fn as_bytes(x: Real) -> Option<Real> {
    [DType::U8, DType::I8]
        .into_iter()
        .find(|&dtype| holds(dtype, x))
        .map(|dtype| narrowed(x, dtype))
}

impl<'g> Operand<'g> {
    /// `x` as bytes, less any zero point that is constant along the `summed` axes, which are counted
    /// from the last.
    fn of_bytes(x: Real<'g>, summed: Range<usize>) -> Result<Option<Self>> {
        let graph = x.graph;
        let shape = x.shape();
        if let NodeKind::Op(Op::IntSubtract, ids) = graph.node(x.exact).kind
            && summed.clone().all(|axis| graph.is_constant_along(ids[1], axis))
            && let Some(values) = as_bytes(Real::new(graph, x.dtype, ids[0]))
        {
            let mut zero_point = Real::new(graph, x.dtype, ids[1]).broadcast(&shape);
            for axis in summed {
                zero_point = zero_point.narrow(shape.len() - 1 - axis, 0, 1, 1)?;
            }
            let zero_point = (graph.bounds(ids[1]) != (0, 0)).then_some(zero_point);
            return Ok(Some(Self { values: values.broadcast(&shape), zero_point }));
        }
        Ok(as_bytes(x).map(|values| Self { values, zero_point: None }))
    }
}

/// The product, in `dtype`, of two operands that are each arranged as a `batch` of matrices. Their
/// zero points broadcast to it.
fn multiply<'g>(
    [(a, arrange_a), (b, arrange_b)]: [(Operand<'g>, Arrange); 2],
    batch: &[u64],
    [m, n, k]: [u64; 3],
    dtype: DType,
) -> Result<Real<'g>> {
    let graph = a.values.graph;
    let scales = [1.0_f64, 0.0, 0.0, 0.0].map(|part| graph.constant(part.to_bits(), Width::W64));
    let times = |left: Factor<'g>, right: Factor<'g>, last: [u64; 2]| -> Result<Real<'g>> {
        let shape = [batch, &last].concat();
        Ok(left.times(right, None, Order::Gemm, scales, &shape)?[0].cast(dtype))
    };
    let ones = |last: [u64; 2]| {
        let one = Real::new(graph, DType::U8, graph.constant(1, Width::W32));
        Factor::new(&[one], &|layout| Ok(layout.broadcast_to(&[batch, &last].concat())?))
    };
    let left = || Factor::new(&[a.values], arrange_a);
    let right = || Factor::new(&[b.values], arrange_b);
    let mut product = times(left()?, right()?, [m, n])?;
    if let Some(za) = a.zero_point {
        product = product - za * times(ones([1, k])?, right()?, [1, n])?;
    }
    if let Some(zb) = b.zero_point {
        let mut row_sums = times(left()?, ones([k, 1])?, [m, 1])?;
        if let Some(za) = a.zero_point {
            row_sums = row_sums - za * za.argument(k as i64);
        }
        product = product - row_sums * zb;
    }
    Ok(product)
}

/// `a @ b` for one integer or bool type, in a type of at least 32 bits and with an axis of 1 for a
/// vector. It is `None` where a fused reduction is as good, or is the only way.
pub fn matmul<'g>(a: Real<'g>, b: Real<'g>, batch: &[u64]) -> Result<Option<Real<'g>>> {
    if !(a.open() | b.open()).is_empty() || a.shape().contains(&0) || b.shape().contains(&0) {
        return Ok(None);
    }
    let dtype = if a.dtype.size() < 4 { DType::I32 } else { a.dtype };
    let vectors = [a, b].map(|x| x.shape().len() == 1);
    let is_bool = a.dtype == DType::Bool;
    let a = if vectors[0] { a.insert_axis(0)? } else { a }.cast(dtype);
    let b = if vectors[1] { b.insert_axis(1)? } else { b }.cast(dtype);
    let (&[.., m, k], &[.., n]) = (&a.shape()[..], &b.shape()[..]) else { return Ok(None) };
    // A count of true terms must not wrap to 0.
    if is_bool && k > u32::MAX.into() {
        return Ok(None);
    }
    let may_be_bytes = m.saturating_mul(n).saturating_mul(k) >= FEWEST_TERMS
        && (dtype.size() == 4 || k <= MOST_UNWRAPPED);
    let operand = |x: Real<'g>, summed: usize| match may_be_bytes {
        true if is_bool => Ok(Some(Operand { values: narrowed(x, DType::U8), zero_point: None })),
        true => Operand::of_bytes(x, summed..summed + 1),
        false => Ok(None),
    };
    let [a, b] = match (operand(a, 0)?, operand(b, 1)?) {
        (Some(a), Some(b)) => [a, b],
        _ if vectors.contains(&true) => return Ok(None),
        _ => [a, b].map(|values| Operand { values, zero_point: None }),
    };
    let stretch =
        |layout: &Layout, last: [u64; 2]| Ok(layout.broadcast_to(&[batch, &last].concat())?);
    let left = |layout: &Layout| stretch(layout, [m, k]);
    let right = |layout: &Layout| stretch(layout, [k, n]);
    multiply([(a, &left), (b, &right)], batch, [m, n, k], dtype).map(Some)
}

/// A bound on the magnitude of any sum of `k` products of `x` and `w`, if they are integers.
pub fn largest_sum(x: Real, w: Real, k: u64) -> Option<i128> {
    let magnitude = |x: Real| {
        let (low, high) = x.graph.bounds(x.exact);
        let is_true =
            x.dtype.kind() == Kind::Signed || x.dtype.kind() == Kind::Unsigned && low >= 0;
        (is_true && x.open().is_empty() && !x.shape().contains(&0)).then_some(high.max(-low))
    };
    Some((magnitude(x)? * magnitude(w)?).saturating_mul(k.into()))
}

/// A `conv2d` whose sums fit an i32, if its images and weights are 8-bit numbers, less any zero
/// points. `windows` arranges the images once they have borders of these `widths`. The result has
/// the shape `[images, groups, m, n]`.
pub fn conv2d<'g>(
    x: Real<'g>,
    w: Real<'g>,
    widths: &[[u64; 2]],
    windows: Arrange,
    [images, groups, m, n, k]: [u64; 5],
) -> Result<Option<Real<'g>>> {
    let operands = (Operand::of_bytes(w, 0..3)?, Operand::of_bytes(x, 0..x.shape().len())?);
    let (Some(mut w), Some(mut x)) = operands else { return Ok(None) };
    let in_shape = |zero_point: Option<Real<'g>>, shape: &[u64]| {
        zero_point.map(|zero_point| zero_point.cast(DType::I32).reshape(shape)).transpose()
    };
    w.zero_point = in_shape(w.zero_point, &[groups, m, 1])?;
    x.zero_point = in_shape(x.zero_point, &[])?;
    if widths.iter().any(|&width| width != [0; 2]) {
        // The zero point is the byte that stands for 0.
        let dtype = x.values.dtype;
        let border = match x.zero_point {
            Some(zero_point) if holds(dtype, zero_point) => narrowed(zero_point, dtype),
            Some(_) => return Ok(None),
            None => x.values.constant(0.0),
        };
        x.values = padded(x.values, widths, border)?;
    }
    let filters = |layout: &Layout| {
        Ok(layout.reshape(&[groups, m, k])?.broadcast_to(&[images, groups, m, k])?)
    };
    multiply([(w, &filters), (x, windows)], &[images, groups], [m, n, k], DType::I32).map(Some)
}
