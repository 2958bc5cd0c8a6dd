//! Matrix products and convolution. docs/blas-orders.md gives their orders.

use isobit_layout::{Layout, Shape};
use smallvec::SmallVec;

use super::indexing::padded;
use super::pooling::for_each_axis;
use super::reductions::Over;
use super::{Definition, FunctionCall, integer_products};
use crate::error::{Result, fail};
use crate::graph::{Buffer, Factor, Reach, Real, Sliding, TermValue, View, Window, broadcast};
use crate::product::Order;
use crate::{DType, Kind, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    ("gemm", "a, b, alpha=1, beta=None, c=None", |call| scaled(call, Order::Gemm)),
    ("gemv", "a, x, alpha=1, beta=None, y=None", |call| scaled(call, Order::Gemv)),
    ("conv2d", "x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1", conv2d),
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
fn float_type<'a, 'g: 'a>(values: impl IntoIterator<Item = &'a TermValue<'g>>) -> Result<DType> {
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
fn numbers<'g>(call: &FunctionCall<'_, 'g>, scales: [&TermValue<'g>; 2]) -> Result<[usize; 4]> {
    let [alpha, beta] = scales.map(|scale| scale.to_complex(call.graph, DType::C128));
    let (alpha, beta) = (alpha?, beta?);
    let ids = [alpha.re, alpha.im, beta.re, beta.im].map(|part| part.exact);
    if !ids.iter().all(|&id| call.graph.node(id).host) {
        fail!(Type, "`alpha` and `beta` of `{}` must be numbers, and not arrays", call.written);
    }
    Ok(ids)
}

/// PyTorch's `conv2d`: for each image and group, the weights times a matrix of windows. That matrix
/// is a layout over the padded image, and is never stored.
fn conv2d<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let groups = call.count("groups", 1)?;
    let name = call.written;
    let image = call.value(0).shape();
    let weights = call.value(1).shape();
    let bias = call.value(2);
    let refusal = |need: &str| {
        let x = call.quote(0);
        let w = call.quote(1);
        let a = show_shape(&image);
        let b = show_shape(&weights);
        fail!(Shape, "`{name}` needs {need}, but {x} is {a} and {w} is {b}")
    };
    let (Some((batch @ ([] | [_]), &[channels, height, width])), &[outputs, inputs, rows, columns]) =
        (image.split_last_chunk(), &weights[..])
    else {
        return refusal("images (N, C, H, W) or (C, H, W) and weights (O, C / groups, KH, KW)");
    };
    if inputs.checked_mul(groups) != Some(channels) || !outputs.is_multiple_of(groups) {
        return refusal(&format!("channels and filters that divide into {groups} groups"));
    } else if call.has("bias") && *bias.shape() != [outputs] {
        let shape = show_shape(&bias.shape());
        let bias = call.quote(2);
        fail!(Shape, "`{name}` needs a bias for each of {outputs} filters, but {bias} is {shape}");
    }
    let strides = for_each_axis(call, "stride", 2, 1)?;
    let paddings = for_each_axis(call, "padding", 2, 0)?;
    let dilations = for_each_axis(call, "dilation", 2, 1)?;
    let taps = [rows, columns];
    let mut spans = [0; 2];
    let mut counts = [0; 2];
    for (axis, extent) in [height, width].into_iter().enumerate() {
        spans[axis] =
            taps[axis].saturating_sub(1).saturating_mul(dilations[axis]).saturating_add(1);
        match extent.saturating_add(2 * paddings[axis]).checked_sub(spans[axis]) {
            Some(slack) if taps[axis] > 0 => counts[axis] = slack / strides[axis] + 1,
            _ => return refusal("a kernel that is not empty and fits the padded image"),
        }
    }
    let result: Shape = batch.iter().copied().chain([outputs, counts[0], counts[1]]).collect();
    Layout::row_major(&result)?;
    let images = batch.iter().product::<u64>();
    let m = outputs / groups;
    let n = counts[0] * counts[1];
    let k = inputs * rows * columns;

    let dtype = float_type(call.values().take(3))?;
    let mut widths = vec![[0; 2]; image.len() - 2];
    widths.extend(paddings.iter().map(|&padding| [padding; 2]));
    let as_windows = |layout: &Layout| -> Result<Layout> {
        let mut windows = if batch.is_empty() { layout.insert_axis(0)? } else { layout.clone() };
        for axis in 0..2 {
            let dilation = dilations[axis].min(spans[axis]) as i64;
            windows = windows.windows(2 + axis, spans[axis], strides[axis])?;
            windows = windows.narrow(4 + axis, 0, taps[axis], dilation)?.0;
        }
        Ok(windows.permute(&[0, 1, 4, 5, 2, 3])?.reshape(&[images, groups, k, n])?)
    };
    let shape = [images, groups, m, n, k];
    if dtype == DType::F64
        && let Some(exact) = integer_products::conv2d(call, &widths, &as_windows, shape)?
    {
        return Ok(exact.reshape(&result)?.into());
    }
    let mut parts = call.value(0).parts(graph, dtype)?;
    let mut bare = None;
    if matches!(dtype, DType::F32 | DType::F64) && !image.contains(&0) {
        let view = strided(parts[0], [images, channels, height, width])?;
        parts[0] = Real::new(graph, dtype, graph.load(view.clone())).reshape(&image)?;
        bare = Some(view);
    }
    let parts = parts.into_iter().map(|x| padded(x, &widths, x.constant(0.0)));
    let b = Factor::new(&parts.collect::<Result<Vec<_>>>()?, &as_windows)?;
    let for_each_image = |value: &TermValue<'g>, own: u64, stretched: u64| {
        Factor::new(&value.parts(graph, dtype)?, &|layout| {
            Ok(layout.reshape(&[groups, m, own])?.broadcast_to(&[images, groups, m, stretched])?)
        })
    };
    let a = for_each_image(call.value(1), k, k)?;
    let c = call.has("bias").then(|| for_each_image(bias, 1, n)).transpose()?;
    let scales = numbers(
        call,
        [&TermValue::Integer(1, false), &TermValue::Integer(c.is_some().into(), false)],
    )?;
    let product = a.times(b, c, Order::Gemm, scales, &result)?;
    if let (Some(image), Some(Buffer::Temporary(product))) =
        (bare, graph.node(product[0].exact).kind.buffer())
    {
        // A stride or dilation that is never taken can be of any size.
        let windows = [(1, width), (0, height)].map(|(axis, extent)| Window {
            extent,
            count: counts[axis],
            taps: taps[axis],
            stride: if counts[axis] > 1 { strides[axis] } else { 1 },
            dilation: if taps[axis] > 1 { dilations[axis] } else { 1 },
            padding: paddings[axis],
        });
        graph.convolutions.borrow_mut().push(Sliding { product, image, groups, windows });
    }
    Ok(TermValue::from_parts(&product))
}

/// Images in memory, with one stride for each axis. They are stored if they do not lie so.
fn strided(images: Real, shape: [u64; 4]) -> Result<View> {
    let stride = |axis: Layout| match axis.coalesce().leaves() {
        [leaf] => Ok(leaf.stride),
        _ => fail!(Shape, "a tiled axis has no one stride"),
    };
    let flat = |layout: &Layout| {
        let strides = layout.reshape(&shape)?.modes().map(stride).collect::<Result<Vec<_>>>()?;
        Ok(Layout::strided(&shape, &strides)?)
    };
    Ok(Factor::new(&[images], &flat)?.into_view())
}
