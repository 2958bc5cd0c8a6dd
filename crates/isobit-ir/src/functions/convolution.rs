//! PyTorch's convolutions, in the order of docs/blas-orders.md. Back ends know those over two axes,
//! so the others are made into such.

use isobit_layout::{Layout, Shape};

use super::indexing::padded;
use super::products::{float_type, numbers};
use super::sliding::{for_each_axis, paddings};
use super::{Definition, FunctionCall, integer_products};
use crate::error::{Result, fail};
use crate::graph::{Buffer, Builder, Factor, Real, Sliding, TermValue, View, Window};
use crate::product::Order;
use crate::{DType, Error, ErrorKind, show_shape};

const PARAMETERS: &str = "x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1";

pub const FUNCTIONS: &[Definition] = &[
    ("conv1d", PARAMETERS, |call| convolve(call, 1)),
    ("conv2d", PARAMETERS, |call| convolve(call, 2)),
    ("conv3d", PARAMETERS, |call| convolve(call, 3)),
];

/// With fewer filters in a group, or fewer terms, packing bytes costs more than multiplying in f32.
const FEWEST_PACKED: u64 = 32;

/// The windows along an axis that only stands in for a missing one.
const SINGLE: Window = Window { extent: 1, count: 1, taps: 1, stride: 1, dilation: 1, padding: 0 };

/// The arrays of a convolution, whose shapes agree. The images have an axis for the batch.
#[derive(Clone)]
pub struct Operands<'g> {
    pub images: TermValue<'g>,
    pub weights: TermValue<'g>,
    pub bias: Option<TermValue<'g>>,
    pub groups: u64,
}

/// The error for images and weights whose shapes do not go together.
pub fn mismatch(call: &FunctionCall, need: &str) -> Error {
    let x = call.quote(0);
    let w = call.quote(1);
    let a = show_shape(&call.value(0).shape());
    let b = show_shape(&call.value(1).shape());
    let message = format!("`{}` needs {need}, but {x} is {a} and {w} is {b}", call.written);
    Error::new(ErrorKind::Shape, message)
}

fn reshaped<'g>(graph: &'g Builder, x: &TermValue<'g>, shape: &[u64]) -> Result<TermValue<'g>> {
    x.map_parts(graph, |part| part.reshape(shape))
}

impl<'g> Operands<'g> {
    /// A call's, which slide along `rank` axes. `leading` names the weights' first two axes.
    pub fn of(call: &FunctionCall<'_, 'g>, rank: usize, leading: &str) -> Result<Self> {
        let mut shape = call.value(0).shape();
        if shape.len() == rank + 1 {
            shape.insert(0, 1);
        }
        if shape.len() != rank + 2 || call.value(1).shape().len() != rank + 2 {
            let (axes, taps) =
                [("L", "K"), ("H, W", "KH, KW"), ("D, H, W", "KD, KH, KW")][rank - 1];
            let need =
                format!("images (N, C, {axes}) or (C, {axes}) and weights ({leading}, {taps})");
            return Err(mismatch(call, &need));
        }
        Ok(Self {
            images: reshaped(call.graph, call.value(0), &shape)?,
            weights: call.value(1).clone(),
            bias: call.has("bias").then(|| call.value(2).clone()),
            groups: call.count("groups", 1)?,
        })
    }

    /// Fails unless any bias has a number for each of so many filters.
    pub fn check_bias(&self, call: &FunctionCall, filters: u64) -> Result<()> {
        if let Some(bias) = self.bias.as_ref().filter(|bias| *bias.shape() != [filters]) {
            let shape = show_shape(&bias.shape());
            let name = call.written;
            let bias = call.quote(2);
            fail!(
                Shape,
                "`{name}` needs a bias for each of {filters} filters, but {bias} is {shape}"
            );
        }
        Ok(())
    }

    /// The convolution with these windows, slowest axis first.
    pub fn convolved(
        &self,
        call: &FunctionCall<'_, 'g>,
        windows: &[Window],
    ) -> Result<TermValue<'g>> {
        let leading = [self.images.shape()[0], self.weights.shape()[0]];
        let result: Shape = leading.into_iter().chain(windows.iter().map(|w| w.count)).collect();
        Layout::row_major(&result)?;
        match *windows {
            [along] => {
                let row = |x: &TermValue<'g>| x.map_parts(call.graph, |part| part.insert_axis(2));
                let rows = Self {
                    images: row(&self.images)?,
                    weights: row(&self.weights)?,
                    ..self.clone()
                };
                rows.planar(call, [SINGLE, along], &result)
            }
            [down, across] => self.planar(call, [down, across], &result),
            _ => self.by_planes(call, windows, &result),
        }
    }

    /// Each position along the first axis is an image, whose channels are the planes of its window.
    fn by_planes(
        &self,
        call: &FunctionCall<'_, 'g>,
        windows: &[Window],
        result: &[u64],
    ) -> Result<TermValue<'g>> {
        let graph = call.graph;
        let depth = windows[0];
        let image = self.images.shape();
        let kernel = self.weights.shape();
        let images = self.images.map_parts(graph, |x| {
            let x = padded(x, &[[0; 2], [0; 2], depth.widths()], x.constant(0.0))?;
            let planes = x.view(|layout| Ok((depth.unfold(layout, 2)?, 0)))?;
            let leading = [image[0] * depth.count, image[1] * depth.taps];
            planes.permute(&[0, 2, 1, 5, 3, 4])?.reshape(&[&leading, &image[3..]].concat())
        })?;
        let kernel = [kernel[0], kernel[1] * kernel[2], kernel[3], kernel[4]];
        let weights = reshaped(graph, &self.weights, &kernel)?;
        let planes = Self { images, weights, ..self.clone() }.convolved(call, &windows[1..])?;
        let apart = [result[0], result[2], result[1], result[3], result[4]];
        planes.map_parts(graph, |x| x.reshape(&apart)?.permute(&[0, 2, 1, 3, 4]))
    }

    /// The convolution over two axes, under the shape `result`, in the type and way that suit it.
    fn planar(
        &self,
        call: &FunctionCall<'_, 'g>,
        windows: [Window; 2],
        result: &[u64],
    ) -> Result<TermValue<'g>> {
        let graph = call.graph;
        let dtype = float_type([&self.images, &self.weights].into_iter().chain(&self.bias))?;
        if matches!(dtype, DType::F16 | DType::BF16) && windows.iter().any(Window::is_padded) {
            // They are multiplied in f32 anyway, and in f32 back ends add the padding themselves.
            let rounded = |x: &TermValue<'g>| x.to_real(graph, dtype).map(TermValue::from);
            let bias = self.bias.as_ref().map(rounded).transpose()?;
            let sums = Self { bias, ..self.clone() }.product(call, windows, DType::F32, result)?;
            return rounded(&sums);
        }
        if dtype == DType::F64
            && let Some(sums) = self.of_integers(call, windows, result)?
        {
            let Some(bias) = &self.bias else { return Ok(sums.into()) };
            let column: Shape =
                [result[1]].into_iter().chain(result[2..].iter().map(|_| 1)).collect();
            return Ok((sums + bias.to_real(graph, dtype)?.reshape(&column)?).into());
        }
        self.product(call, windows, dtype, result)
    }

    /// The sums, as f64 and with no bias, if the operands are integers that a narrower type
    /// multiplies exactly.
    fn of_integers(
        &self,
        call: &FunctionCall<'_, 'g>,
        windows: [Window; 2],
        result: &[u64],
    ) -> Result<Option<Real<'g>>> {
        let (&TermValue::Real(x), &TermValue::Real(w)) = (&self.images, &self.weights) else {
            return Ok(None);
        };
        let shape @ [_, _, filters, _, k] = self.matrices(windows);
        let Some(largest) = integer_products::largest_sum(x, w, k) else { return Ok(None) };
        let is_exact_in_f32 = largest <= 1 << f32::MANTISSA_DIGITS;
        let mut sums = None;
        if largest <= i32::MAX.into() && (filters.min(k) >= FEWEST_PACKED || !is_exact_in_f32) {
            let arrange = |layout: &Layout| as_windows(layout, windows, shape);
            sums = integer_products::conv2d(x, w, &widths(windows), &arrange, shape)?;
        }
        if sums.is_none() && is_exact_in_f32 {
            let bare =
                Self { bias: None, ..self.clone() }.product(call, windows, DType::F32, result)?;
            sums = Some(bare.to_real(call.graph, DType::F32)?);
        }
        sums.map(|sums| sums.cast(DType::F64).reshape(result)).transpose()
    }

    /// The images and the groups, and then `m`, `n` and `k` of the product for each.
    fn matrices(&self, [down, across]: [Window; 2]) -> [u64; 5] {
        let kernel = self.weights.shape();
        let filters = kernel[0] / self.groups;
        let terms = kernel[1] * down.taps * across.taps;
        [self.images.shape()[0], self.groups, filters, down.count * across.count, terms]
    }

    /// For each image and group, the weights times a matrix of windows. That matrix is a layout over
    /// the padded image, and is never stored.
    fn product(
        &self,
        call: &FunctionCall<'_, 'g>,
        windows: [Window; 2],
        dtype: DType,
        result: &[u64],
    ) -> Result<TermValue<'g>> {
        let graph = call.graph;
        let shape @ [images, groups, m, n, k] = self.matrices(windows);
        let mut parts = self.images.parts(graph, dtype)?;
        let mut bare = None;
        if matches!(dtype, DType::F32 | DType::F64) && !self.images.shape().contains(&0) {
            let view = strided(parts[0])?;
            parts[0] = Real::new(graph, dtype, graph.load(view.clone()));
            bare = Some(view);
        }
        let parts = parts.into_iter().map(|x| padded(x, &widths(windows), x.constant(0.0)));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let b = Factor::new(&parts, &|layout| as_windows(layout, windows, shape))?;
        let for_each_image = |value: &TermValue<'g>, own: u64, stretched: u64| {
            Factor::new(&value.parts(graph, dtype)?, &|layout| {
                let matrices = layout.reshape(&[groups, m, own])?;
                Ok(matrices.broadcast_to(&[images, groups, m, stretched])?)
            })
        };
        let a = for_each_image(&self.weights, k, k)?;
        let c = self.bias.as_ref().map(|bias| for_each_image(bias, 1, n)).transpose()?;
        let beta = TermValue::Integer(c.is_some().into(), false);
        let scales = numbers(call, [&TermValue::Integer(1, false), &beta])?;
        let product = a.times(b, c, Order::Gemm, scales, result)?;
        if let (Some(image), Some(Buffer::Temporary(product))) =
            (bare, graph.node(product[0].exact).kind.buffer())
        {
            let windows = [windows[1], windows[0]];
            graph.convolutions.borrow_mut().push(Sliding { product, image, groups, windows });
        }
        Ok(TermValue::from_parts(&product))
    }
}

/// The padding of each axis of the images.
fn widths([down, across]: [Window; 2]) -> [[u64; 2]; 4] {
    [[0; 2], [0; 2], down.widths(), across.widths()]
}

/// Padded images as the right operands of the products with these [`Operands::matrices`].
fn as_windows(layout: &Layout, [down, across]: [Window; 2], shape: [u64; 5]) -> Result<Layout> {
    let [images, groups, _, n, k] = shape;
    let windows = across.unfold(&down.unfold(layout, 2)?, 3)?;
    Ok(windows.permute(&[0, 1, 4, 5, 2, 3])?.reshape(&[images, groups, k, n])?)
}

/// Images in memory, with one stride for each axis. They are stored if they do not lie so.
fn strided(images: Real) -> Result<View> {
    let stride = |axis: Layout| match axis.coalesce().leaves() {
        [leaf] => Ok(leaf.stride),
        _ => fail!(Shape, "a tiled axis has no one stride"),
    };
    let flat = |layout: &Layout| {
        let strides = layout.modes().map(stride).collect::<Result<Vec<_>>>()?;
        Ok(Layout::strided(&layout.shape(), &strides)?)
    };
    Ok(Factor::new(&[images], &flat)?.into_view())
}

/// A result with an axis for the batch only if the call's images have one.
pub fn like_images<'g>(
    call: &FunctionCall<'_, 'g>,
    result: TermValue<'g>,
) -> Result<TermValue<'g>> {
    let shape = result.shape();
    reshaped(call.graph, &result, &shape[shape.len() - call.value(0).shape().len()..])
}

fn convolve<'g>(call: &FunctionCall<'_, 'g>, rank: usize) -> Result<TermValue<'g>> {
    let operands = Operands::of(call, rank, "O, C / groups")?;
    let groups = operands.groups;
    let image = operands.images.shape();
    let kernel = operands.weights.shape();
    if kernel[1].checked_mul(groups) != Some(image[1]) || !kernel[0].is_multiple_of(groups) {
        let need = format!("channels and filters that divide into {groups} groups");
        return Err(mismatch(call, &need));
    }
    operands.check_bias(call, kernel[0])?;
    let strides = for_each_axis(call, "stride", rank, 1)?;
    let paddings = paddings(call, rank)?;
    let dilations = for_each_axis(call, "dilation", rank, 1)?;
    let window = |at: usize| {
        Window::fitted(image[2 + at], kernel[2 + at], strides[at], dilations[at], paddings[at])
    };
    let Some(windows) = (0..rank).map(window).collect::<Option<Vec<_>>>() else {
        return Err(mismatch(call, "a kernel that is not empty and fits the padded image"));
    };
    like_images(call, operands.convolved(call, &windows)?)
}
