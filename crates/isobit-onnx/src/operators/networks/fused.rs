//! The operators that ONNX Runtime's optimiser puts in a transformer's encoder. Each is taken apart
//! again, and the planner fuses it.

use super::attention::{HEADS_AND_POSITIONS, heads, like_input};
use super::sliding::{self, along, axes_of, shaped, working};
use crate::operators::activations::{activate, swish};
use crate::operators::prelude::*;
use crate::operators::products::{matmul, transposed_if};

const ATTENTION: &str = "mask_filter_value num_heads qkv_hidden_sizes scale";

pub const OPERATORS: &[Operator] = &[
    Operator::contributed("Gelu", "", |node| activate(node, |x| Ok(x.apply("gelu")))),
    Operator::contributed("BiasGelu", "", |node| {
        activate(node, |x| Ok((x + node.input(1)).apply("gelu")))
    }),
    Operator::contributed("FastGelu", "", |node| {
        activate(node, |x| Ok(plus_any(node, x, 1).apply("gelu_tanh")))
    }),
    Operator::contributed("QuickGelu", "alpha", |node| activate(node, |x| swish(node, x, 1.702))),
    Operator::contributed("FusedMatMul", "alpha transA transB transBatchA transBatchB", |node| {
        let a = transposed_if(node, "transA", node.input(0))?;
        let b = transposed_if(node, "transB", node.input(1))?;
        node.give(matmul(a, b)? * node.float("alpha", 1.0)?)
    })
    .checked(check_batches)
    .limited("`transBatchA` and `transBatchB` are 0"),
    Operator::contributed("SkipLayerNormalization", "epsilon", skip_layer),
    Operator::contributed("EmbedLayerNormalization", "epsilon mask_index_type", embed),
    Operator::contributed("Attention", ATTENTION, attention)
        .limited("No `past`. A mask has each sequence's length, or a flag for each key or score"),
];

fn check_batches(attributes: &Attributes) -> Result<()> {
    if attributes.flag("transBatchA", false)? || attributes.flag("transBatchB", false)? {
        fail!(Unsupported, "`transBatchA` and `transBatchB` are supported only as 0");
    }
    Ok(())
}

/// `x`, with an input added unless that is left out.
fn plus_any<'g>(node: &Node<'g>, x: Value<'g>, input: usize) -> Value<'g> {
    node.optional(input).map_or(x, |term| x + term)
}

fn epsilon(node: &Node) -> Result<f32> {
    node.float("epsilon", 1e-12)
}

/// The layer normalisation whose scale is this input, and whose bias is the next.
fn normalised<'g>(node: &Node<'g>, x: Value<'g>, scale: usize) -> Result<Value<'g>> {
    let bias = node.optional(scale + 1);
    let y = call!(node, "layer_norm", x, node.input(scale), bias, axis = -1, eps = epsilon(node)?);
    Ok(y.cast(node.input_dtype(scale)?))
}

fn skip_layer(node: &Node) -> Result<()> {
    let dtype = node.input_dtype(0)?;
    let sum = plus_any(node, working(node.input(0))?, 4) + node.input(1);
    node.give(normalised(node, sum, 2)?.cast(dtype))?;
    if node.output_count() > 1 {
        let [mean, var] = ["mean", "var"].map(|name| call!(node, name, sum, -1, keepdims = true));
        node.give_all([mean, (var + epsilon(node)?).apply("rsqrt"), sum.cast(dtype)])?;
    }
    Ok(())
}

fn embed<'g>(node: &Node<'g>) -> Result<()> {
    let [batch, length] = axes_of(node, 0, "(batch, sequence)")?;
    let rows = |table: usize, ids: Value<'g>| call!(node, "take", node.input(table), ids, 0);
    let positions = node.optional(8).unwrap_or_else(|| call!(node, "arange", length));
    let mut sum = working(rows(2, node.input(0)))? + rows(3, positions);
    if let Some(segments) = shaped(node, 1, &[batch, length])? {
        sum = sum + rows(4, segments);
    }
    let lengths = match shaped(node, 7, &[batch, length])? {
        Some(mask) => mask.eq(1).with("count_nonzero", 1),
        None => call!(node, "zeros", batch),
    };
    let y = normalised(node, sum, 5)?;
    node.give_all([y, lengths.cast(DType::I32), sum.cast(node.input_dtype(2)?)])
}

/// Whether each of the scores `(batch, heads, queries, keys)` is kept by this mask.
fn is_kept<'g>(node: &Node<'g>, mask: Value<'g>, batch: u64, length: u64) -> Result<Value<'g>> {
    let shape = mask.shape()?;
    Ok(match shape[..] {
        [count] if count == batch => call!(node, "arange", length).lt(along(mask, 0, 4)),
        [_, _] => mask.gt(0).expand_dims(1).expand_dims(1),
        [_, _, _] => mask.gt(0).expand_dims(1),
        _ => fail!(Unsupported, "a mask of the shape {} is not supported", show_shape(&shape)),
    })
}

fn attention<'g>(node: &Node<'g>) -> Result<()> {
    if node.has_input(4) {
        fail!(Unsupported, "the input `past` is not supported");
    }
    let [batch, length, _] = axes_of(node, 0, "(batch, sequence, hidden)")?;
    let [_, width] = axes_of(node, 1, "(hidden, queries + keys + values)")?;
    let heads = heads(node, "num_heads")?;
    let widths = match node.ints("qkv_hidden_sizes")? {
        Some(given) => sliding::at_least("qkv_hidden_sizes", given, 3, 1)?,
        None => vec![width / 3; 3],
    };
    let all = call!(node, "gemm", node.input(0), node.input(1), c = node.optional(2));
    let all = working(all)?;
    let [queries, keys, values] = [0, 1, 2].map(|part| {
        let start = widths[..part].iter().sum();
        let own = all.narrow(2, start, widths[part], 1);
        own.reshape([batch, length, heads, widths[part] / heads]).transpose(&HEADS_AND_POSITIONS)
    });
    let scale = match node.float("scale", 0.0)? {
        0.0 => 1.0 / ((widths[0] / heads) as f64).sqrt(),
        given => given.into(),
    };
    let mut scores = plus_any(node, queries.with("@", keys.apply("matrix_transpose")) * scale, 5);
    if let Some(mask) = node.optional(3) {
        let filter = node.value(node.float("mask_filter_value", -1e4)?).cast(DType::F32);
        scores = scores + is_kept(node, mask, batch, length)?.select(0, filter);
    }
    let y = scores.apply("softmax").with("@", values);
    node.give(like_input(node, y.cast(node.input_dtype(0)?).checked()?)?)
}
