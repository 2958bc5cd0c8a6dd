//! Pooling over windows and over whole images, and its inverse.

use super::sliding::{self, AutoPad, Sliding, along, shaped, spatial, working};
use crate::operators::prelude::*;

const MAX: &str = "auto_pad ceil_mode dilations kernel_shape pads storage_order strides";
const AVERAGE: &str = "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides";
const LP: &str = "auto_pad ceil_mode dilations kernel_shape p pads strides";

pub const OPERATORS: &[Operator] = &[
    Operator::new("MaxPool", 1, MAX, max_pool).checked(sliding::check).limited(sliding::LIMITS),
    Operator::new("AveragePool", 1, AVERAGE, |node| node.give(averaged(node, node.input(0))?)).checked(check_average).limited(
        "1 to 3 spatial axes. Not `count_include_pad` with `ceil_mode`, `strides` and `dilations`",
    ),
    Operator::new("LpPool", 2, LP, |node| {
        let terms = powers(node, working(node.input(0))?)?;
        let sums = pooled(node, AVERAGES, terms, ("divisor_override", node.value(1)))?;
        node.give(roots(node, sums)?.cast(node.input_dtype(0)?))
    })
    .checked(sliding::check)
    .limited(sliding::LIMITS),
    Operator::new("GlobalMaxPool", 1, "", |node| node.give(global(node, "max", node.input(0))?)),
    Operator::new("GlobalAveragePool", 1, "", |node| {
        node.give(global(node, "mean", node.input(0))?.cast(node.input_dtype(0)?))
    }),
    Operator::new("GlobalLpPool", 2, "p", global_lp_pool),
    Operator::new("MaxUnpool", 9, "kernel_shape pads strides", max_unpool),
];

/// The most elements of a window that `AveragePool` adds in order. Larger ones are rounded once.
const MOST_ADDED: u64 = 32;
const MAXIMA: [&str; 3] = ["max_pool1d", "max_pool2d", "max_pool3d"];
const AVERAGES: [&str; 3] = ["avg_pool1d", "avg_pool2d", "avg_pool3d"];

/// Calls a pooling function on `x`, which has the first input's shape, with one more keyword.
fn pooled<'g>(
    node: &Node<'g>,
    functions: [&'static str; 3],
    x: Value<'g>,
    (keyword, option): (&str, Value<'g>),
) -> Result<Value<'g>> {
    let function = sliding::for_rank(&x.shape()?, functions)?;
    let sliding = Sliding::new(node, sliding::kernel_shape(node, x.rank()? - 2)?)?;
    let rounds_up = node.flag("ceil_mode", false)? && !AutoPad::of(node)?.keeps_size();
    let arguments = [
        (None, x),
        (Some("size"), node.value(sliding.sizes)),
        (Some("stride"), node.value(sliding.strides)),
        (Some("padding"), node.value(sliding.pads)),
        (Some("dilation"), node.value(sliding.dilations)),
        (Some("ceil_mode"), node.value(rounds_up)),
        (Some(keyword), option),
    ];
    Ok(node.builder().call(function, &arguments))
}

/// What `ceil_mode` adds beyond the padding is not counted, as in PyTorch and ONNX Runtime. PyTorch
/// has no dilated means, and for those ONNX's tests and ONNX Runtime disagree.
pub fn check_average(node: &Attributes) -> Result<()> {
    let counts_padding = node.flag("count_include_pad", false)?;
    let exceeds_one =
        |name| node.ints(name).map(|all| all.is_some_and(|all| all.iter().any(|&n| n > 1)));
    let may_pass_the_end = node.flag("ceil_mode", false)? && exceeds_one("strides")?;
    if counts_padding && may_pass_the_end && exceeds_one("dilations")? {
        fail!(
            Unsupported,
            "`count_include_pad` with `ceil_mode`, `strides` and `dilations` has no agreed divisor"
        );
    }
    sliding::check(node)
}

/// The means of the node's windows in `x`, which has the first input's shape.
pub fn averaged<'g>(node: &Node<'g>, x: Value<'g>) -> Result<Value<'g>> {
    working(x)?;
    let counts_padding = node.flag("count_include_pad", false)?;
    let exact = pooled(node, AVERAGES, x, ("count_include_pad", node.value(counts_padding)))?;
    let shape = exact.shape()?;
    let sliding = Sliding::new(node, sliding::kernel_shape(node, shape.len() - 2)?)?;
    if sliding.sizes.iter().fold(1, |taps: u64, &size| taps.saturating_mul(size)) > MOST_ADDED
        || shape.contains(&0)
    {
        return Ok(exact);
    }
    Ok(small_means(node, working(x)?, &sliding, &shape, counts_padding)?.cast(x.dtype()?))
}

/// The means of small windows, in an array of `shape`. A convolution with ones adds them in order,
/// many times sooner than an exact sum does.
fn small_means<'g>(
    node: &Node<'g>,
    x: Value<'g>,
    sliding: &Sliding,
    shape: &[u64],
    counts_padding: bool,
) -> Result<Value<'g>> {
    let dtype = x.dtype()?;
    let channels = shape[1];
    let mut pads = Vec::new();
    let mut divisor = node.value(1);
    for (axis, extent) in sliding.extents(node)?.into_iter().enumerate() {
        let count = shape[2 + axis];
        let [before, after] = sliding.pads[axis];
        pads.push([before, sliding.covered(axis, count).saturating_sub(before + extent)]);
        let counted =
            if counts_padding { 0..before + extent + after } else { before..before + extent };
        let starts = call!(node, "arange", count).expand_dims(1) * sliding.strides[axis];
        let places = starts + call!(node, "arange", sliding.sizes[axis]) * sliding.dilations[axis];
        divisor = match counted.start == 0 && sliding.covered(axis, count) <= counted.end {
            true => divisor * sliding.sizes[axis],
            false => {
                let is_counted = places.ge(counted.start) & places.lt(counted.end);
                divisor * along(is_counted.with("count_nonzero", 1), 2 + axis, shape.len())
            }
        };
    }
    let function = sliding::for_rank(shape, ["conv1d", "conv2d", "conv3d"])?;
    let Sliding { sizes, strides, dilations, .. } = sliding;
    let ones = call!(node, "ones", sizes, dtype).stored();
    let ones = ones.broadcast_to(&[&[channels, 1], &sizes[..]].concat());
    let sums = call!(node, function, x, ones, NoValue, strides, pads, dilations, channels);
    let divisor = divisor.cast(dtype);
    Ok(sums / if divisor.rank()? > 0 { divisor.stored() } else { divisor })
}

fn max_pool(node: &Node) -> Result<()> {
    let x = node.input(0);
    let has_indices = node.has_output(1);
    let result = pooled(node, MAXIMA, x, ("return_indices", node.value(has_indices)))?;
    if !has_indices {
        return node.give(result);
    }
    let [greatest, mut places] = result.checked()?.parts();
    let shape = x.shape()?;
    let plane: u64 = shape[2..].iter().product();
    if node.flag("storage_order", false)? {
        let mut rest = places;
        places = node.value(0);
        for &extent in shape[2..].iter().rev() {
            places = places * extent + rest % extent;
            rest = rest.with("//", extent);
        }
    }
    let numbers = |axis: usize| along(call!(node, "arange", shape[axis]), axis, shape.len());
    node.give_all([greatest, (numbers(0) * shape[1] + numbers(1)) * plane + places])
}

/// A reduction of each channel of each image.
pub fn global<'g>(node: &Node<'g>, function: &str, x: Value<'g>) -> Result<Value<'g>> {
    let axes: Vec<_> = (2..2 + spatial(node, 0)?.len()).collect();
    Ok(call!(node, function, x, axis = axes, keepdims = true))
}

fn order(node: &Node) -> Result<i64> {
    match node.int("p", 2)? {
        order @ 1.. => Ok(order),
        order => fail!(Node, "`p` must be at least 1, and not {order}"),
    }
}

/// The terms of the node's norm.
fn powers<'g>(node: &Node<'g>, x: Value<'g>) -> Result<Value<'g>> {
    Ok(match order(node)? {
        1 => x.apply("abs"),
        2 => x * x,
        order => x.apply("abs").with("pow", order as f64),
    })
}

/// The node's norms, from the sums of their terms.
fn roots<'g>(node: &Node<'g>, sums: Value<'g>) -> Result<Value<'g>> {
    Ok(match order(node)? {
        1 => sums,
        2 => sums.apply("sqrt"),
        order => sums.with("pow", 1.0 / order as f64),
    })
}

fn global_lp_pool(node: &Node) -> Result<()> {
    let x = working(node.input(0))?;
    let norms = match order(node)? {
        2 => global(node, "nrm2", x)?,
        order if order == 1 || x.size()? == 0 => global(node, "asum", x)?,
        _ => {
            // Scaled by the greatest magnitude, no power overflows.
            let top = global(node, "max", x.apply("abs"))?;
            let scale = formula!(node, "where((top > 0) & isfinite(top), top, 1)", top);
            roots(node, global(node, "sum", powers(node, x / scale)?)?)? * scale
        }
    };
    node.give(norms.cast(node.input_dtype(0)?))
}

fn max_unpool(node: &Node) -> Result<()> {
    let x = node.input(0);
    let extents = spatial(node, 0)?;
    let mut shape = x.shape()?.to_vec();
    shaped(node, 1, &shape)?;
    if let Some(given) = node.known_ints(2)? {
        shape = sliding::at_least("output_shape", &given, shape.len(), 0)?;
    } else {
        let sliding = Sliding::explicit(node, sliding::kernel_shape(node, extents.len())?)?;
        for (axis, &extent) in extents.iter().enumerate() {
            let whole = sliding.covered(axis, extent);
            shape[2 + axis] = sliding.pads[axis].into_iter().fold(whole, u64::saturating_sub);
        }
    }
    let zeros = call!(node, "zeros", &shape, x.dtype()?).apply("ravel");
    node.give(call!(node, "scatter", zeros, node.input(1), x).reshape(shape))
}
