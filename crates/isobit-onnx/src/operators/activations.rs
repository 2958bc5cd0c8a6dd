//! Activations, and the functions of a line that make it a distribution.

use super::arguments::{Types, own_axis, pair, positions, size, typed, widened};
use super::arithmetic::{of_floats, of_numbers};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Relu", 1, "", |node| of_numbers(node, "relu")),
    Operator::new("Sigmoid", 1, "", |node| of_floats(node, "sigmoid")),
    Operator::new("Softplus", 1, "", |node| of_floats(node, "softplus")),
    Operator::new("LeakyRelu", 1, "alpha", |node| {
        activate(node, |x| Ok(x.with("leaky_relu", node.float("alpha", 0.01)?)))
    }),
    Operator::new("PRelu", 7, "", |node| {
        let [x, slope] = pair(node, Types::Numbers)?;
        node.give(x.lt(0).select(slope * x, x))
    }),
    Operator::new("ThresholdedRelu", 10, "alpha", |node| {
        activate(node, |x| Ok(x.gt(node.float("alpha", 1.0)?).select(x, 0)))
    }),
    Operator::new("Elu", 1, "alpha", |node| {
        activate(node, |x| Ok(x.with("elu", node.float("alpha", 1.0)?)))
    }),
    Operator::new("Selu", 6, "alpha gamma", |node| {
        let alpha = node.float("alpha", 1.673_263_2)?;
        let gamma = node.float("gamma", 1.050_701)?;
        activate(node, |x| Ok(x.with("elu", alpha) * gamma))
    }),
    Operator::new("Celu", 12, "alpha", |node| {
        let alpha = node.float("alpha", 1.0)?;
        activate(node, |x| Ok(formula!(x, "where(x > 0, x, alpha * expm1(x / alpha))", x, alpha)))
    }),
    Operator::new("HardSigmoid", 1, "alpha beta", |node| {
        activate(node, |x| Ok(hard_sigmoid(x, node.float("alpha", 0.2)?, node.float("beta", 0.5)?)))
    }),
    Operator::new("HardSwish", 14, "", |node| {
        activate(node, |x| Ok(x * hard_sigmoid(x, 1.0 / 6.0, 0.5)))
    }),
    Operator::new("Softsign", 1, "", |node| activate(node, |x| Ok(x / (x.apply("abs") + 1)))),
    Operator::new("Mish", 18, "", |node| {
        activate(node, |x| Ok(formula!(x, "x * tanh(softplus(x))", x)))
    }),
    Operator::new("Swish", 24, "alpha", |node| activate(node, |x| swish(node, x, 1.0))),
    Operator::new("SwiGLU", 28, "alpha", |node| {
        activate(node, |x| Ok(swish(node, x, 1.0)? * gated(node)?))
    }),
    Operator::new("Gelu", 20, "approximate", |node| activate(node, |x| Ok(x.apply(gelu(node)?))))
        .checked(|attributes| gelu(attributes).map(drop)),
    Operator::new("GeGLU", 29, "approximate", |node| {
        activate(node, |x| Ok(x.apply(gelu(node)?) * gated(node)?))
    })
    .checked(|attributes| gelu(attributes).map(drop)),
    Operator::new("Shrink", 9, "bias lambd", |node| {
        let x = typed(node, 0, Types::Numbers)?;
        let shrunk = formula!(
            node,
            "where(x < -limit, x + bias, where(x > limit, x - bias, 0))",
            x,
            limit = node.float("lambd", 0.5)?,
            bias = node.float("bias", 0.0)?
        );
        node.give(shrunk.cast(x.dtype()?))
    }),
    Operator::new("Softmax", 1, "axis", |node| {
        along_lines(node, |x, axis| Ok(x.with("softmax", axis)))
    }),
    Operator::new("LogSoftmax", 1, "axis", |node| {
        along_lines(node, |x, axis| Ok(x.with("log_softmax", axis)))
    }),
    Operator::new("Hardmax", 1, "axis", |node| {
        along_lines(node, |x, axis| {
            let shape = x.shape()?;
            let greatest = call!(x, "argmax", x, axis, keepdims = true);
            Ok(positions(node, shape[axis], shape.len() - axis - 1).eq(greatest).cast(x.dtype()?))
        })
    }),
];

/// Gives a function of the first input, which is computed in at least f32.
pub fn activate<'g>(
    node: &Node<'g>,
    function: impl Fn(Value<'g>) -> Result<Value<'g>>,
) -> Result<()> {
    let x = typed(node, 0, Types::Floats)?;
    node.give(function(widened(x)?)?.cast(x.dtype()?))
}

fn hard_sigmoid(x: Value, alpha: f32, beta: f32) -> Value {
    call!(x, "clip", x * alpha + beta, 0, 1)
}

pub fn swish<'g>(node: &Node<'g>, x: Value<'g>, usual_alpha: f32) -> Result<Value<'g>> {
    Ok(x.with("swish", node.float("alpha", usual_alpha)?))
}

fn gelu(attributes: &Attributes) -> Result<&'static str> {
    attributes.choice("approximate", &[("none", "gelu"), ("tanh", "gelu_tanh")])
}

/// The input that a gate multiplies.
fn gated<'g>(node: &Node<'g>) -> Result<Value<'g>> {
    let [gate, value] = pair(node, Types::Floats)?;
    if gate.shape()? != value.shape()? {
        let ours = show_shape(&gate.shape()?);
        fail!(Node, "the gate is {ours}, but its input is {}", show_shape(&value.shape()?));
    }
    Ok(value)
}

fn along_lines<'g>(
    node: &Node<'g>,
    function: impl Fn(Value<'g>, usize) -> Result<Value<'g>>,
) -> Result<()> {
    let x = typed(node, 0, Types::Floats)?;
    let axis = own_axis(node, if node.opset < 13 { 1 } else { -1 })?;
    node.give(on_lines(x, axis, node.opset.into(), function)?)
}

/// A function of each line of `x`. Before opset 13, a line has all the axes from `axis` on.
pub fn on_lines<'g>(
    x: Value<'g>,
    axis: usize,
    opset: i64,
    function: impl Fn(Value<'g>, usize) -> Result<Value<'g>>,
) -> Result<Value<'g>> {
    let shape = x.shape()?;
    if shape.contains(&0) {
        return Ok(x);
    }
    let flattens = opset < 13;
    let lines =
        if flattens { x.reshape([&shape[..axis], &[size(&shape[axis..])]].concat()) } else { x };
    Ok(function(lines, axis)?.reshape(&shape))
}
