//! Convolutions: plain, transposed, deformable and causal.

use super::sliding::{self, AutoPad, Sliding, along, axes_of, shaped, working};
use crate::operators::prelude::*;

pub const ATTRIBUTES: &str = "auto_pad dilations group kernel_shape pads strides";
const TRANSPOSED: &str =
    "auto_pad dilations group kernel_shape output_padding output_shape pads strides";
const DEFORMABLE: &str = "dilations group kernel_shape offset_group pads strides";

pub const OPERATORS: &[Operator] = &[
    Operator::new("Conv", 1, ATTRIBUTES, |node| {
        let x = node.input(0);
        working(x)?;
        node.give(convolved(node, x, 1, node.input(1), node.optional(2))?.cast(x.dtype()?))
    })
    .checked(sliding::check)
    .limited(sliding::LIMITS),
    Operator::new("ConvTranspose", 1, TRANSPOSED, transposed)
        .checked(sliding::check)
        .limited(sliding::LIMITS),
    Operator::new("DeformConv", 19, DEFORMABLE, deformable)
        .checked(sliding::check)
        .limited(sliding::LIMITS),
    Operator::new("Col2Im", 18, "dilations pads strides", col2im),
    Operator::new("CausalConvWithState", 27, "activation dilation", causal)
        .checked(|attributes| causal_activation(attributes).map(drop)),
];

/// The convolution that the node's attributes describe. `weights` has the shape of the input `kernel`.
pub fn convolved<'g>(
    node: &Node<'g>,
    x: Value<'g>,
    kernel: usize,
    weights: Value<'g>,
    bias: Option<Value<'g>>,
) -> Result<Value<'g>> {
    let function = sliding::for_rank(&x.shape()?, ["conv1d", "conv2d", "conv3d"])?;
    let Sliding { strides, dilations, pads, .. } =
        Sliding::new(node, sliding::kernel_of(node, kernel)?)?;
    Ok(call!(node, function, x, weights, bias, strides, pads, dilations, node.int("group", 1)?))
}

fn transposed(node: &Node) -> Result<()> {
    let x = node.input(0);
    working(x)?;
    let functions = ["conv_transpose1d", "conv_transpose2d", "conv_transpose3d"];
    let function = sliding::for_rank(&x.shape()?, functions)?;
    let mut sliding = Sliding::explicit(node, sliding::kernel_of(node, 1)?)?;
    let extents = sliding.extents(node)?;
    let rank = extents.len();
    let auto_pad = AutoPad::of(node)?;
    let mut extras = sliding::counts(node, "output_padding", rank, 0)?;
    let wanted = match node.ints("output_shape")? {
        // Some exporters write the batch and the channels too.
        Some(shape @ [_, ..]) => {
            let shape = if shape.len() == rank + 2 { &shape[2..] } else { shape };
            sliding::at_least("output_shape", shape, rank, 1)?
        }
        _ if auto_pad.keeps_size() => {
            extents.iter().zip(&sliding.strides).map(|(n, &step)| n.saturating_mul(step)).collect()
        }
        _ => Vec::new(),
    };
    for (axis, wanted) in wanted.into_iter().enumerate() {
        let whole = sliding.covered(axis, extents[axis]).saturating_add(extras[axis]);
        sliding.pads[axis] = auto_pad.split(whole.saturating_sub(wanted));
        extras[axis] += wanted.saturating_sub(whole);
    }
    let Sliding { strides, dilations, pads, .. } = sliding;
    let weights = node.input(1);
    let bias = node.optional(2);
    let groups = node.int("group", 1)?;
    let y = call!(node, function, x, weights, bias, strides, pads, extras, groups, dilations);
    node.give(y.cast(x.dtype()?))
}

fn col2im(node: &Node) -> Result<()> {
    let shape = node.required_ints(1)?;
    let sizes = sliding::at_least("block_shape", &node.required_ints(2)?, shape.len(), 1)?;
    let Sliding { sizes, strides, dilations, pads } = Sliding::explicit(node, sizes)?;
    node.give(call!(node, "col2im", node.input(0), shape, sizes, strides, pads, dilations))
}

/// A number of groups, which has to divide each of some extents.
fn groups_of(node: &Node, name: &str, extents: &[u64]) -> Result<u64> {
    let given = node.int(name, 1)?;
    match u64::try_from(given) {
        Ok(groups @ 1..) if extents.iter().all(|&n| n > 0 && n.is_multiple_of(groups)) => {
            Ok(groups)
        }
        _ => fail!(Node, "`{name}` is {given}, which does not divide {}", show_shape(extents)),
    }
}

/// Each tap is sampled where its offset says, and the samples are a matrix for the weights.
fn deformable(node: &Node) -> Result<()> {
    let sliding = Sliding::new(node, sliding::kernel_of(node, 1)?)?;
    let extents = sliding.extents(node)?;
    let rank = extents.len();
    let image = node.input_shape(0)?;
    let filters = node.input_shape(1)?[0];
    let groups = groups_of(node, "group", &[image[1], filters])?;
    let fields = groups_of(node, "offset_group", &[image[1]])?;
    shaped(node, 1, &[&[filters, image[1] / groups], &sliding.sizes[..]].concat())?;
    let count = |axis: usize| {
        let padded = sliding.pads[axis].into_iter().fold(extents[axis], u64::saturating_add);
        padded.checked_sub(sliding.span(axis)).map_or(0, |slack| slack / sliding.strides[axis] + 1)
    };
    let counts: Vec<_> = (0..rank).map(count).collect();
    let taps: u64 = sliding.sizes.iter().product();
    let per_image = |rows: u64| [&[image[0], rows], &counts[..]].concat();
    shaped(node, 2, &per_image((fields * taps).saturating_mul(rank as u64)))?;
    let mask = shaped(node, 4, &per_image(fields * taps))?;

    let x = working(node.input(0))?;
    let dtype = x.dtype()?;
    let images = image[0] * fields;
    let apart = |middle: &[u64]| [&[images], &sliding.sizes[..], middle, &counts].concat();
    let offsets = node.input(2).cast(dtype).reshape(apart(&[rank as u64]));
    let coordinate = |axis: usize| {
        let tap = along(call!(node, "arange", sliding.sizes[axis]), axis, 2 * rank);
        let place = along(call!(node, "arange", counts[axis]), axis, rank);
        let plain = place * sliding.strides[axis] + tap * sliding.dilations[axis];
        (plain - sliding.pads[axis][0]).cast(dtype) + call!(node, "take", offsets, axis, 1 + rank)
    };
    let grid = call!(node, "stack", (0..rank).rev().map(coordinate).collect::<Vec<_>>(), -1);
    let x = x.reshape([&[images, image[1] / fields], &extents[..]].concat());
    let mut samples = call!(node, "grid_sample", x, grid, normalized = false);
    if let Some(mask) = mask {
        samples = samples * mask.cast(dtype).reshape(apart(&[])).expand_dims(1);
    }
    let terms = image[1] / groups * taps;
    let columns = samples.checked()?.reshape([image[0], groups, terms, counts.iter().product()]);
    let weights = node.input(1).cast(dtype).reshape([groups, filters / groups, terms]);
    let bias = node.optional(3).map(|bias| bias.reshape([groups, filters / groups, 1]));
    let y = call!(node, "gemm", weights, columns, c = bias);
    node.give(y.reshape(per_image(filters)).cast(node.input_dtype(0)?))
}

fn causal_activation(attributes: &Attributes) -> Result<Option<&'static str>> {
    let choices = [("none", None), ("silu", Some("swish")), ("swish", Some("swish"))];
    attributes.choice("activation", &choices)
}

fn causal(node: &Node) -> Result<()> {
    let [images, channels, len] = axes_of(node, 0, "(batch, channels, length)")?;
    let [.., taps] = axes_of::<3>(node, 1, "(channels, 1, taps)")?;
    shaped(node, 1, &[channels, 1, taps.max(1)])?;
    let dilation = sliding::at_least("dilation", &[node.int("dilation", 1)?], 1, 1)?[0];
    let history = (taps - 1).saturating_mul(dilation);
    let x = node.input(0);
    let dtype = x.dtype()?;
    let state = [images, channels, history];
    let past = shaped(node, 3, &state)?.unwrap_or_else(|| call!(node, "zeros", state, dtype));
    let whole = call!(node, "concatenate", [past.cast(dtype), x], 2);
    let present = whole.narrow(2, len, history, 1);
    if x.size()? == 0 {
        return node.give_all([x, present]);
    }
    let weights = node.input(1);
    let bias = node.optional(2);
    let y = call!(node, "conv1d", whole, weights, bias, dilation = dilation, groups = channels);
    let y = causal_activation(node)?.map_or(y, |function| y.apply(function));
    node.give_all([y.cast(dtype), present])
}
