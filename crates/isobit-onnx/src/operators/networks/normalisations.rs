//! Normalisations. They compute in f32 at least, whatever narrower `stash_type` a node allows.

use super::sliding::{along, shaped, spatial, working};
use crate::operators::prelude::*;

const OVER_LAST_AXES: &str = "axis epsilon stash_type";
const GROUPS: &str = "epsilon num_groups stash_type";

pub const OPERATORS: &[Operator] = &[
    Operator::new("BatchNormalization", 7, "epsilon momentum spatial training_mode", batch)
        .checked(|attributes| match attributes.flag("spatial", true)? {
            true => Ok(()),
            false => fail!(Unsupported, "`spatial` is 0, and only 1 is supported"),
        })
        .limited("`spatial` is 1"),
    Operator::new("InstanceNormalization", 6, "epsilon", instance),
    // ONNX Runtime's optimiser writes it in older models too.
    Operator::new("LayerNormalization", 1, OVER_LAST_AXES, layer),
    Operator::new("RMSNormalization", 23, OVER_LAST_AXES, root_mean_square),
    Operator::new("SimplifiedLayerNormalization", 1, OVER_LAST_AXES, root_mean_square)
        .limited("ONNX Runtime's name for `RMSNormalization`"),
    Operator::new("GroupNormalization", 18, GROUPS, |node| group(node, Affine::PerGroup)),
    Operator::new("GroupNormalization", 21, GROUPS, |node| group(node, Affine::PerChannel)),
    Operator::new("LpNormalization", 1, "axis p", unit_norm).checked(check_order),
    Operator::new("MeanVarianceNormalization", 9, "axes epsilon", mean_variance),
    Operator::new("LRN", 1, "alpha beta bias size", local_response),
];

fn epsilon(node: &Node) -> Result<f32> {
    node.float("epsilon", 1e-5)
}

/// Gives `y`, which has to have the first input's shape, in a type.
fn finish<'g>(node: &Node<'g>, y: Value<'g>, dtype: DType) -> Result<()> {
    let shape = node.input_shape(0)?;
    if y.shape()? != shape {
        fail!(Node, "the scale and the bias must broadcast to {}", show_shape(&shape));
    }
    node.give(y.cast(dtype))
}

fn batch(node: &Node) -> Result<()> {
    let x = working(node.input(0))?;
    let shape = x.shape()?;
    let x = if shape.len() == 1 { x.expand_dims(1) } else { x };
    let [weight, bias, mean, var] = [1, 2, 3, 4].map(|input| node.input(input));
    let eps = epsilon(node)?;
    let dtype = node.input_dtype(0)?;
    if !node.flag("training_mode", false)? {
        let y = call!(node, "batch_norm", x, mean, var, weight, bias, eps = eps);
        return node.give(y.reshape(shape).cast(dtype));
    }
    let y = call!(node, "batch_norm", x, weight = weight, bias = bias, eps = eps);
    node.give(y.reshape(shape).cast(dtype))?;
    let axes: Vec<_> = (0..x.rank()?).filter(|&axis| axis != 1).collect();
    let momentum = f64::from(node.float("momentum", 0.9)?);
    for (statistic, old) in [("mean", mean), ("var", var)] {
        let own = call!(node, statistic, x, axis = &axes);
        node.give((working(old)? * momentum + own * (1.0 - momentum)).cast(old.dtype()?))?;
    }
    Ok(())
}

fn instance(node: &Node) -> Result<()> {
    let rank = 2 + spatial(node, 0)?.len();
    let [weight, bias] = [1, 2].map(|input| along(node.input(input), 1, rank));
    let axes: Vec<_> = (2..rank).collect();
    let x = working(node.input(0))?;
    let y = call!(node, "layer_norm", x, weight, bias, axis = axes, eps = epsilon(node)?);
    finish(node, y, node.input_dtype(0)?)
}

/// The node's `axis`, and those after it.
fn last_axes(node: &Node) -> Result<Vec<usize>> {
    let rank = node.input_shape(0)?.len();
    Ok((axis_of(node.int("axis", -1)?, rank)?..rank).collect())
}

fn layer(node: &Node) -> Result<()> {
    let x = working(node.input(0))?;
    let axes = last_axes(node)?;
    let eps = epsilon(node)?;
    let y = call!(node, "layer_norm", x, node.input(1), node.optional(2), axis = &axes, eps = eps);
    finish(node, y, node.input_dtype(0)?)?;
    if node.output_count() > 1 {
        let stash = node.dtype("stash_type")?.unwrap_or(DType::F32);
        let [mean, var] = ["mean", "var"].map(|name| call!(node, name, x, &axes, keepdims = true));
        node.give_all([mean.cast(stash), (var + eps).apply("rsqrt").cast(stash)])?;
    }
    Ok(())
}

fn root_mean_square(node: &Node) -> Result<()> {
    let x = working(node.input(0))?;
    let square = call!(node, "mean", x * x, last_axes(node)?, keepdims = true);
    let dtype = node.input_dtype(1)?;
    let normal = x / (square + epsilon(node)?).apply("sqrt");
    finish(node, normal.cast(dtype) * node.input(1), dtype)
}

/// What a group normalisation has a scale and a bias for.
#[derive(Clone, Copy)]
enum Affine {
    PerGroup,
    PerChannel,
}

fn group(node: &Node, affine: Affine) -> Result<()> {
    let plane: u64 = spatial(node, 0)?.iter().product();
    let shape = node.input_shape(0)?;
    let given = node.required_int("num_groups")?;
    let groups = match u64::try_from(given) {
        Ok(groups @ 1..) if shape[1].is_multiple_of(groups) => groups,
        _ => fail!(Node, "`num_groups` is {given}, which does not divide {} channels", shape[1]),
    };
    let own = match affine {
        Affine::PerGroup => 1,
        Affine::PerChannel => shape[1] / groups,
    };
    shaped(node, 1, &[groups * own])?;
    shaped(node, 2, &[groups * own])?;
    let [weight, bias] = [1, 2].map(|input| node.input(input).reshape([groups, own, 1]));
    let x = working(node.input(0))?.reshape([shape[0], groups, shape[1] / groups, plane]);
    let y = call!(node, "layer_norm", x, weight, bias, axis = [2, 3], eps = epsilon(node)?);
    node.give(y.reshape(shape).cast(node.input_dtype(0)?))
}

fn check_order(attributes: &Attributes) -> Result<()> {
    match attributes.int("p", 2)? {
        1 | 2 => Ok(()),
        order => fail!(Model, "`p` must be 1 or 2, and not {order}"),
    }
}

fn unit_norm(node: &Node) -> Result<()> {
    const SHRINK: f64 = 1.0 / (1_u64 << 32) as f64;
    let x = working(node.input(0))?;
    let axis = axis_of(node.int("axis", -1)?, x.rank()?)?;
    // A line of zeros is divided by the least positive number, and any other by its norm.
    let least = if x.dtype()? == DType::F64 { f64::from_bits(1) } else { f32::from_bits(1).into() };
    let y = if node.int("p", 2)? == 2 {
        call!(node, "l2_normalize", x, axis = axis, eps = least)
    } else {
        // A line whose norm overflows is scaled down first.
        let norm = |x| call!(node, "asum", x, axis = axis, keepdims = true);
        let x = norm(x).apply("isinf").select(x * SHRINK, x);
        x / norm(x).with("maximum", least)
    };
    node.give(y.cast(node.input_dtype(0)?))
}

fn mean_variance(node: &Node) -> Result<()> {
    let x = working(node.input(0))?;
    let axes = Some(node.ints("axes")?.unwrap_or(&[0, 2, 3])).filter(|axes| !axes.is_empty());
    let [mean, deviation] = ["mean", "std"].map(|name| call!(node, name, x, axes, keepdims = true));
    let y = (x - mean) / (deviation + node.float("epsilon", 1e-9)?);
    node.give(y.cast(node.input_dtype(0)?))
}

fn local_response(node: &Node) -> Result<()> {
    let plane: u64 = spatial(node, 0)?.iter().product();
    let shape = node.input_shape(0)?;
    let given = node.required_int("size")?;
    let Ok(size @ 1..) = u64::try_from(given) else {
        fail!(Node, "`size` must be at least 1, and not {given}")
    };
    if shape.contains(&0) {
        return node.give_input(0);
    }
    let x = working(node.input(0))?.reshape([shape[0], shape[1], plane]);
    // No window needs to reach further than the channels do.
    let reach = [(size - 1) / 2, size / 2].map(|reach| reach.min(shape[1]));
    let window = [reach[0] + 1 + reach[1], 1];
    let sums = call!(node, "avg_pool2d", x * x, window, 1, [reach, [0; 2]], divisor_override = 1);
    let slope = f64::from(node.float("alpha", 1e-4)?) / size as f64;
    let y = x / (sums * slope + node.float("bias", 1.0)?).with("pow", node.float("beta", 0.75)?);
    node.give(y.reshape(shape).cast(node.input_dtype(0)?))
}
