//! Random numbers. Each is a function of the node's seed and the element's number.

use super::arguments::{Types, extent, extents, numbered, typed};
use super::prelude::*;

const SEEDED: &str = "isobit's own generator, so other runtimes draw other numbers";

const fn drawing(
    name: &'static str,
    since: u32,
    attributes: &'static str,
    lower: fn(&Node) -> Result<()>,
) -> Operator {
    Operator::new(name, since, attributes, lower)
        .random()
        .checked(|attributes| attributes.dtype("dtype").map(drop))
        .limited(SEEDED)
}

pub const OPERATORS: &[Operator] = &[
    drawing("RandomUniform", 1, "dtype high low seed shape", uniform),
    drawing("RandomUniformLike", 1, "dtype high low seed", uniform),
    drawing("RandomNormal", 1, "dtype mean scale seed shape", normal),
    drawing("RandomNormalLike", 1, "dtype mean scale seed", normal),
    drawing("Bernoulli", 15, "dtype seed", |node| {
        let chances = typed(node, 0, Types::Floats)?;
        let dtype = node.dtype("dtype")?.unwrap_or(chances.dtype()?);
        node.give(draws(node, "uniform", &chances.shape()?)?.lt(chances).cast(dtype))
    }),
    drawing("Multinomial", 7, "dtype sample_size seed", multinomial),
    Operator::new("Dropout", 7, "ratio seed", dropout).limited("Not in training"),
];

/// Standard numbers of a distribution, in f64.
fn draws<'g>(node: &Node<'g>, distribution: &str, shape: &[u64]) -> Result<Value<'g>> {
    Ok(call!(node, distribution, node.seed()?, at = numbered(node, shape)))
}

/// The type and shape of the result, from the attributes or else from the input.
fn described(node: &Node) -> Result<(DType, Vec<u64>)> {
    let (own, shape) = match node.has_input(0) {
        true => (node.input_dtype(0)?, node.input_shape(0)?.to_vec()),
        false => (DType::F32, extents("shape", required("shape", node.ints("shape")?)?)?),
    };
    let dtype = node.dtype("dtype")?.unwrap_or(own);
    if !dtype.is_float() {
        fail!(Node, "it draws floats, and not {}", dtype.numpy_name());
    }
    Ok((dtype, shape))
}

fn uniform(node: &Node) -> Result<()> {
    let (dtype, shape) = described(node)?;
    let low = f64::from(node.float("low", 0.0)?);
    let high = f64::from(node.float("high", 1.0)?);
    let drawn = (draws(node, "uniform", &shape)? * (high - low) + low).cast(dtype);
    // Rounding must not reach the upper end.
    node.give(drawn.eq(high).select(node.value(high).cast(dtype).with("nextafter", low), drawn))
}

fn normal(node: &Node) -> Result<()> {
    let (dtype, shape) = described(node)?;
    let spread = draws(node, "normal", &shape)? * node.float("scale", 1.0)?;
    node.give((spread + node.float("mean", 0.0)?).cast(dtype))
}

fn multinomial(node: &Node) -> Result<()> {
    let scores = typed(node, 0, Types::Floats)?;
    let [batch, classes @ 1..=u64::MAX] = scores.shape()?[..] else {
        fail!(Node, "the input must be (batch, classes), but is {}", show_shape(&scores.shape()?))
    };
    let count = extent("sample_size", node.int("sample_size", 1)?)?;
    let picked = formula!(
        node,
        "ends = cumsum(softmax(f64(scores)), 1)
         minimum(searchsorted(ends, fractions * ends[:, -1:], 'right'), classes - 1)",
        scores,
        classes,
        fractions = draws(node, "uniform", &[batch, count])?
    );
    node.give(picked.cast(node.dtype("dtype")?.unwrap_or(DType::I32)))
}

fn dropout(node: &Node) -> Result<()> {
    if node.known_int(2)?.is_some_and(|is_training| is_training != 0)
        && node.known_float(1)? != Some(0.0)
    {
        fail!(Unsupported, "`training_mode` is true");
    }
    node.give_input(0)?;
    if !node.has_output(1) {
        return Ok(());
    }
    let mask_type = if node.opset < 10 { node.input_dtype(0)? } else { DType::Bool };
    node.give(call!(node, "ones", node.input_shape(0)?, mask_type))
}
