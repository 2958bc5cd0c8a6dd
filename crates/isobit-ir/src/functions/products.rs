//! Matrix products. docs/blas-orders.md gives their orders.

use isobit_layout::{Layout, Shape};
use smallvec::SmallVec;

use super::reductions::Over;
use super::{Definition, FunctionCall, integer_products};
use crate::error::{Result, fail};
use crate::graph::{Factor, Reach, Real, TermValue, broadcast};
use crate::product::Order;
use crate::{DType, Kind, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    ("gemm", "a, b, alpha=1, beta=None, c=None", |call| scaled(call, Order::Gemm)),
    ("gemv", "a, x, alpha=1, beta=None, y=None", |call| scaled(call, Order::Gemv)),
];

/// Of two vectors, `matmul` is `dot`. Any other product refuses open axes itself.
pub const REDUCTIONS: &[Definition] = &[("matmul @", "x, y", matmul)];

/// The shapes of a product of the first two arguments.
struct Shapes {
    batch: Shape,
    /// `m` and `n`. A vector on that side has none.
    rows: Option<u64>,
    columns: Option<u64>,
    k: u64,
}

impl Shapes {
    /// Each argument is a batch of matrices, or if `vectors` says so of vectors.
    fn new(call: &FunctionCall, vectors: [bool; 2]) -> Result<Self> {
        let (a, b) = (call.value(0).shape(), call.value(1).shape());
        let left = match (vectors[0], &a[..]) {
            (true, [batch @ .., k]) => Some((batch, None, *k)),
            (false, [batch @ .., m, k]) => Some((batch, Some(*m), *k)),
            _ => None,
        };
        let right = match (vectors[1], &b[..]) {
            (true, [batch @ .., k]) => Some((batch, *k, None)),
            (false, [batch @ .., k, n]) => Some((batch, *k, Some(*n))),
            _ => None,
        };
        let need = match (left, right) {
            (Some((first, rows, k)), Some((second, inner, columns))) if k == inner => {
                match broadcast(first, second) {
                    Some(batch) => return Ok(Self { batch, rows, columns, k }),
                    None => "leading axes that broadcast",
                }
            }
            (Some(_), Some(_)) => "as many columns on the left as rows on the right",
            _ => "operands with more axes",
        };
        let x = call.quote(0);
        let y = call.quote(1);
        let a = show_shape(&a);
        let b = show_shape(&b);
        fail!(Shape, "`{}` needs {need}, but {x} is {a} and {y} is {b}", call.written)
    }

    fn result(&self) -> Shape {
        self.batch.iter().copied().chain(self.rows).chain(self.columns).collect()
    }

    /// The batch, and then these two axes.
    fn matrices(&self, rows: u64, columns: u64) -> Shape {
        self.batch.iter().copied().chain([rows, columns]).collect()
    }
}

/// The type of a product of these values, which has to be a float or complex one.
pub fn float_type<'a, 'g: 'a>(
    values: impl IntoIterator<Item = &'a TermValue<'g>>,
) -> Result<DType> {
    let given: SmallVec<[_; 5]> =
        values.into_iter().filter(|value| !matches!(value, TermValue::None)).collect();
    let dtype = TermValue::common_type(&given)?;
    Ok(if dtype.kind() < Kind::Float { DType::F64 } else { dtype })
}

fn matmul<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let vectors = [0, 1].map(|index| call.value(index).shape().len() == 1);
    let shapes = Shapes::new(call, vectors)?;
    let dtype = TermValue::common_type(&[call.value(0), call.value(1)])?;
    let plain = [&TermValue::Integer(1, false), &TermValue::Integer(0, false)];
    if vectors == [true; 2] {
        call.other("dot", call.values().cloned())
    } else if dtype.kind() < Kind::Float {
        of_integers(call, &shapes, dtype)
    } else {
        product(call, &shapes, dtype, plain, None)
    }
}

/// Integers wrap, so any order gives the same result. Where no product stage suits, a fused reduction
/// serves.
fn of_integers<'g>(
    call: &FunctionCall<'_, 'g>,
    shapes: &Shapes,
    dtype: DType,
) -> Result<TermValue<'g>> {
    let (mut a, mut b) = (call.real(0, dtype)?, call.real(1, dtype)?);
    Layout::row_major(&[&shapes.result()[..], &[shapes.k]].concat())?;
    if let Some(product) = integer_products::matmul(a, b, &shapes.batch)? {
        return Ok(product.cast(dtype).reshape(&shapes.result())?.into());
    }
    if shapes.columns.is_some() {
        a = a.view(|layout| Ok((layout.insert_axis(layout.rank())?, 0)))?;
        b = b.view(|layout| Ok((layout.insert_axis(layout.rank() - 2)?, 0)))?;
    }
    let terms = if dtype == DType::Bool { a & b } else { a * b };
    let summed = terms.shape().len() - 1 - usize::from(shapes.columns.is_some());
    let over = Over::new(Reach::Axes([summed][..].into()), false);
    let sums = if dtype == DType::Bool { over.any(terms) } else { over.sum(terms) }?;
    Ok(sums.cast(dtype).reshape(&shapes.result())?.into())
}

fn scaled<'g>(call: &FunctionCall<'_, 'g>, order: Order) -> Result<TermValue<'g>> {
    let shapes = Shapes::new(call, [false, order == Order::Gemv])?;
    let c = Some(call.value(4)).filter(|c| !matches!(c, TermValue::None));
    let beta = match call.named("beta") {
        TermValue::None => &TermValue::Integer(c.is_some().into(), false),
        beta => beta,
    };
    let shape = c.map(TermValue::shape).unwrap_or_default();
    let result = shapes.result();
    if broadcast(&shape, &result).as_ref() != Some(&result) {
        let c = call.quote(4);
        let shape = show_shape(&shape);
        let result = show_shape(&result);
        fail!(Shape, "the product in `{}` is {result}, but {c} is {shape}", call.written);
    } else if c.is_none() && call.whole("beta", beta).ok() != Some(0) {
        fail!(Type, "`{}` has a `beta` that is not 0, but no array for it to scale", call.written);
    }
    product(call, &shapes, float_type(call.values())?, [call.named("alpha"), beta], c)
}

/// The product of the first two arguments, of which at most one is a vector.
fn product<'g>(
    call: &FunctionCall<'_, 'g>,
    shapes: &Shapes,
    dtype: DType,
    scales: [&TermValue<'g>; 2],
    c: Option<&TermValue<'g>>,
) -> Result<TermValue<'g>> {
    let factor = |value: &TermValue<'g>, change: &dyn Fn(&Layout) -> Result<Layout>| {
        Factor::new(&value.parts(call.graph, dtype)?, change)
    };
    let x = call.value(0);
    let y = call.value(1);
    let k = shapes.k;
    let result = shapes.result();
    let (order, m, n) = match (shapes.rows, shapes.columns) {
        (Some(m), Some(n)) => (Order::Gemm, m, n),
        (rows, columns) => (Order::Gemv, rows.or(columns).unwrap_or(1), 1),
    };
    // A vector becomes a column. One on the left changes places with the matrix, which is transposed.
    let a = match shapes.rows {
        Some(_) => factor(x, &|layout| Ok(layout.broadcast_to(&shapes.matrices(m, k))?))?,
        None => factor(y, &|layout| {
            let mut axes: Vec<_> = (0..layout.rank()).collect();
            axes.swap(layout.rank() - 2, layout.rank() - 1);
            Ok(layout.permute(&axes)?)
        })?,
    };
    let b = factor(if shapes.rows.is_some() { y } else { x }, &|layout| {
        let matrix =
            if order == Order::Gemv { layout.insert_axis(layout.rank())? } else { layout.clone() };
        Ok(matrix.broadcast_to(&shapes.matrices(k, n))?)
    })?;
    let c = c.map(|c| {
        factor(c, &|layout| Ok(layout.broadcast_to(&result)?.reshape(&shapes.matrices(m, n))?))
    });
    let product = a.times(b, c.transpose()?, order, numbers(call, scales)?, &result)?;
    Ok(TermValue::from_parts(&product))
}

/// `gemv` of the matrix whose rows are the windows of `x`, as long as `taps`, along the last axis.
/// That matrix is never stored. Both have one type, and their other axes broadcast.
pub fn of_windows<'g>(
    call: &FunctionCall<'_, 'g>,
    x: &TermValue<'g>,
    taps: &TermValue<'g>,
) -> Result<TermValue<'g>> {
    let dtype = x.dtype()?;
    let [mut ours, mut theirs] = [x.shape(), taps.shape()];
    let (Some(len), Some(k), Some(batch)) = (ours.pop(), theirs.pop(), broadcast(&ours, &theirs))
    else {
        fail!(Shape, "`{}` needs other axes that broadcast", call.written)
    };
    let m = len - k + 1;
    let shapes = Shapes { batch, rows: Some(m), columns: None, k };
    let a = Factor::new(&x.parts(call.graph, dtype)?, &|layout| {
        Ok(layout.windows(layout.rank() - 1, k, 1)?.broadcast_to(&shapes.matrices(m, k))?)
    })?;
    // Taps that lie in order are read a vector at a time.
    let taps = taps.map_parts(call.graph, Real::stored)?;
    let b = Factor::new(&taps.parts(call.graph, dtype)?, &|layout| {
        Ok(layout.insert_axis(layout.rank())?.broadcast_to(&shapes.matrices(k, 1))?)
    })?;
    let scales = numbers(call, [&TermValue::Integer(1, false), &TermValue::Integer(0, false)])?;
    Ok(TermValue::from_parts(&a.times(b, None, Order::Gemv, scales, &shapes.result())?))
}

/// The nodes of the parts of `alpha` and `beta`, as f64.
pub fn numbers<'g>(call: &FunctionCall<'_, 'g>, scales: [&TermValue<'g>; 2]) -> Result<[usize; 4]> {
    let [alpha, beta] = scales.map(|scale| scale.to_complex(call.graph, DType::C128));
    let (alpha, beta) = (alpha?, beta?);
    let ids = [alpha.re, alpha.im, beta.re, beta.im].map(|part| part.exact);
    if !ids.iter().all(|&id| call.graph.node(id).host) {
        fail!(Type, "`alpha` and `beta` of `{}` must be numbers, and not arrays", call.written);
    }
    Ok(ids)
}
