//! Quantised operators. Their products of integers are exact.

use super::convolutions::{self, convolved};
use super::sliding::{self, along, shaped, working};
use crate::operators::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new(
        "QuantizeLinear",
        10,
        "axis block_size output_dtype precision saturate",
        quantize,
    )
    .checked(check_types)
    .limited("NaN gives 0"),
    Operator::contributed("QuantizeLinear", "axis", quantize),
    Operator::contributed("DequantizeLinear", "axis", dequantize),
    Operator::new("DequantizeLinear", 10, "axis block_size output_dtype", dequantize)
        .checked(check_types),
    Operator::new("DynamicQuantizeLinear", 11, "", |node| {
        node.give_all(quantize_dynamically(node.input(0))?)
    }),
    Operator::new("MatMulInteger", 10, "", |node| node.give(product(node, [0, 2], [1, 3])?))
        .deriving(&Derivation { inputs: &[1, 3], count: 2, lower: |node| summarise(node, [1, 3]) }),
    Operator::new("QLinearMatMul", 10, "", |node| {
        let sums = product(node, [0, 2], [3, 5])?;
        requantize(node, sums, per_row(node, 1)? * flat(node.input(4))?)
    })
    .deriving(&Derivation {
        inputs: &[3, 5],
        count: 2,
        lower: |node| summarise(node, [3, 5]),
    }),
    Operator::new("ConvInteger", 10, convolutions::ATTRIBUTES, |node| {
        node.give(convolution(node, [0, 2], [1, 3])?)
    })
    .checked(sliding::check)
    .limited(sliding::LIMITS),
    Operator::new("QLinearConv", 10, convolutions::ATTRIBUTES, |node| {
        let mut sums = convolution(node, [0, 2], [3, 5])?;
        let rank = sums.rank()?;
        if let Some(bias) = shaped(node, 8, &sums.shape()?[1..2])? {
            sums = sums + along(bias.cast(DType::I32), 1, rank);
        }
        requantize(node, sums, node.input(1).reshape([0; 0]) * per_slice(node.input(4), 1, rank)?)
    })
    .checked(sliding::check)
    .limited(sliding::LIMITS),
];

fn check_types(attributes: &Attributes) -> Result<()> {
    attributes.dtype("output_dtype").and(attributes.dtype("precision")).map(drop)
}

/// A scale or zero point, with no axes if it is one number.
pub fn flat(parameter: Value) -> Result<Value> {
    Ok(if parameter.size()? == 1 { parameter.reshape([0; 0]) } else { parameter })
}

/// A number, or a vector with one for each position along `axis` of `rank` axes.
fn per_slice(parameter: Value, axis: usize, rank: usize) -> Result<Value> {
    if parameter.size()? == 1 { flat(parameter) } else { Ok(along(parameter, axis, rank)) }
}

/// An input that is a number, or has one for each row of a product's left operand.
fn per_row<'g>(node: &Node<'g>, input: usize) -> Result<Value<'g>> {
    let parameter = flat(node.input(input))?;
    Ok(if parameter.rank()? == 1 { parameter.expand_dims(1) } else { parameter })
}

/// The scale or zero point that is this input, as it broadcasts to the first input.
fn spread<'g>(node: &Node<'g>, input: usize) -> Result<Value<'g>> {
    let parameter = node.input(input);
    if parameter.size()? == 1 {
        return flat(parameter);
    }
    let mut shape = node.input_shape(0)?;
    let axis = axis_of(node.int("axis", 1)?, shape.len())?;
    let len = shape[axis];
    match u64::try_from(node.int("block_size", 0)?) {
        Ok(0) => shaped(node, input, &[len]).map(|_| along(parameter, axis, shape.len())),
        Ok(block) => {
            shape[axis] = len.div_ceil(block);
            shaped(node, input, &shape)?;
            Ok(call!(node, "repeat", parameter, block.min(len), axis).narrow(axis, 0, len, 1))
        }
        Err(_) => fail!(Node, "`block_size` cannot be negative"),
    }
}

/// `rint(steps) + zero_point`, held within an integer type.
pub fn rounded<'g>(
    steps: Value<'g>,
    zero_point: Option<Value<'g>>,
    dtype: DType,
) -> Result<Value<'g>> {
    if !dtype.is_integer() {
        fail!(Node, "a quantised tensor holds integers, and not {}", dtype.numpy_name());
    }
    let whole = working(steps)?.apply("rint");
    let working = whole.dtype()?;
    let shifted = zero_point.map_or(whole, |zero_point| whole + zero_point.cast(working));
    Ok(shifted.apply(&format!("sat_{}", dtype.name())))
}

fn quantize(node: &Node) -> Result<()> {
    let scale = spread(node, 1)?;
    let zero_point = node.has_input(2).then(|| spread(node, 2)).transpose()?;
    let dtype = match zero_point {
        Some(zero_point) => zero_point.dtype()?,
        None => node.dtype("output_dtype")?.unwrap_or(DType::U8),
    };
    let precision = node.dtype("precision")?.unwrap_or(scale.dtype()?).to_float();
    let steps = node.input(0).cast(precision) / scale.cast(precision);
    node.give(rounded(steps, zero_point, dtype)?)
}

fn dequantize(node: &Node) -> Result<()> {
    let scale = spread(node, 1)?;
    let dtype = node.dtype("output_dtype")?.unwrap_or(scale.dtype()?);
    let zero_point = if node.has_input(2) { spread(node, 2)? } else { node.value(0) };
    node.give(call!(node, "dequantize", node.input(0), scale.cast(dtype), zero_point).cast(dtype))
}

/// The bytes that span the range of `x`, with their scale and their zero point.
pub fn quantize_dynamically(x: Value<'_>) -> Result<[Value<'_>; 3]> {
    let x = x.cast(DType::F32);
    let zero = x.builder().value(0).cast(DType::F32);
    let [low, high] = match x.size()? {
        0 => [zero; 2],
        _ => [x.apply("min").with("minimum", 0), x.apply("max").with("maximum", 0)],
    };
    let scale = high.eq(low).select(1, (high - low) / 255);
    let zero_point = rounded(-low / scale, None, DType::U8)?;
    Ok([rounded(x / scale, Some(zero_point), DType::U8)?, scale, zero_point])
}

/// An 8-bit input as i32, less any zero point.
pub fn centred<'g>(
    node: &Node<'g>,
    input: usize,
    zero_point: Option<Value<'g>>,
) -> Result<Value<'g>> {
    let dtype = node.input_dtype(input)?;
    if !matches!(dtype, DType::I8 | DType::U8) {
        fail!(Node, "input {input} must hold int8 or uint8, and not {}", dtype.numpy_name());
    }
    let x = node.input(input).cast(DType::I32);
    let Some(zero_point) = zero_point else { return Ok(x) };
    let centred = x - zero_point.cast(DType::I32);
    if centred.shape()? != x.shape()? {
        fail!(Node, "the zero point of input {input} does not broadcast to it");
    }
    Ok(centred)
}

/// Gives what a product needs of its right operand, which comes with the place of its zero point:
/// the sum of each centred column, and whether the zero point is anywhere not 0.
fn summarise(node: &Node, [right, zero]: [usize; 2]) -> Result<()> {
    let zero_point = node.optional(zero).map(flat).transpose()?;
    let b = centred(node, right, zero_point)?;
    let rank = b.rank()?;
    let sums = call!(node, "sum", b, rank.saturating_sub(2), keepdims = rank > 1);
    node.give_all([sums.cast(DType::I32), zero_point.unwrap_or(node.value(0)).apply("any")])
}

/// The i32 product of two inputs, each of which comes with the place of its zero point. It is
/// `a @ b - za * sum(b)` for a centred `b`, so a constant `b` is summed once.
fn product<'g>(node: &Node<'g>, left: [usize; 2], right: [usize; 2]) -> Result<Value<'g>> {
    let is_centred =
        node.peek_derived(1).is_some_and(|has_zero_point| has_zero_point.words[0] == 0);
    let zero_point = node.optional(right[1]).filter(|_| !is_centred).map(flat).transpose()?;
    let b = centred(node, right[0], zero_point)?;
    let zero_point = node.has_input(left[1]).then(|| per_row(node, left[1])).transpose()?;
    let a = centred(node, left[0], zero_point)?;
    Ok(match zero_point {
        Some(zero_point) if a.rank()? > 1 && b.rank()? > 1 => {
            if zero_point.shape()?.last().is_some_and(|&columns| columns > 1) {
                fail!(Node, "the zero point of input {} must be the same along a row", left[0]);
            }
            centred(node, left[0], None)?.with("@", b)
                - zero_point.cast(DType::I32) * node.derived(0)
        }
        _ => a.with("@", b),
    })
}

/// The same for a convolution.
fn convolution<'g>(node: &Node<'g>, image: [usize; 2], kernel: [usize; 2]) -> Result<Value<'g>> {
    let rank = node.input_shape(kernel[0])?.len();
    let x = centred(node, image[0], node.optional(image[1]).map(|zero| zero.reshape([0; 0])))?;
    let zero_point = node.optional(kernel[1]).map(|zero| per_slice(zero, 0, rank)).transpose()?;
    let weights = centred(node, kernel[0], zero_point)?;
    Ok(convolved(node, x, kernel[0], weights, None)?.cast(DType::I32))
}

/// Gives sums that have this scale with the scale and zero point that are inputs 6 and 7.
fn requantize<'g>(node: &Node<'g>, sums: Value<'g>, scale: Value<'g>) -> Result<()> {
    let factor = working(scale / flat(node.input(6))?)?;
    let steps = sums.cast(factor.dtype()?) * factor;
    node.give(rounded(steps, Some(flat(node.input(7))?), node.input_dtype(7)?)?)
}
