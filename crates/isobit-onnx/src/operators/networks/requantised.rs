//! The operators that ONNX Runtime's quantisers add. Most are a standard one between a
//! `DequantizeLinear` and a `QuantizeLinear`.

use super::pooling::{averaged, check_average, global};
use super::quantised::{centred, flat, rounded};
use super::sliding::{self, shaped};
use crate::operators::activations::on_lines;
use crate::operators::arguments::extent;
use crate::operators::prelude::*;
use crate::operators::products::{stacked_rows, transposed_if};

const AVERAGE: &str =
    "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides";
const CHANNELS_FIRST: &str = "`channels_last` is 0";

pub const OPERATORS: &[Operator] = &[
    Operator::contributed("QLinearAdd", "", |node| {
        give(node, floats(node, 0)? + floats(node, 3)?, 6)
    }),
    Operator::contributed("QLinearMul", "", |node| {
        give(node, floats(node, 0)? * floats(node, 3)?, 6)
    }),
    Operator::contributed("QLinearSigmoid", "", |node| {
        give(node, floats(node, 0)?.apply("sigmoid"), 3)
    }),
    Operator::contributed("QLinearLeakyRelu", "alpha", |node| {
        give(node, floats(node, 0)?.with("leaky_relu", node.float("alpha", 0.01)?), 3)
    }),
    Operator::contributed("QLinearSoftmax", "axis opset", |node| {
        let x = floats(node, 0)?;
        let axis = axis_of(node.int("axis", -1)?, x.rank()?)?;
        let opset = node.required_int("opset")?;
        give(node, on_lines(x, axis, opset, |x, axis| Ok(x.with("softmax", axis)))?, 3)
    }),
    Operator::contributed("QLinearWhere", "", |node| {
        give(node, node.input(0).select(floats(node, 1)?, floats(node, 4)?), 7)
    }),
    Operator::contributed("QLinearConcat", "axis", |node| {
        let pieces = (2..node.input_count()).step_by(3).map(|input| floats(node, input));
        let pieces = pieces.collect::<Result<Vec<_>>>()?;
        give(node, call!(node, "concatenate", pieces, node.required_int("axis")?), 0)
    }),
    Operator::contributed("QLinearGlobalAveragePool", "channels_last", |node| {
        give(node, global(node, "mean", floats(node, 0)?)?, 3)
    })
    .checked(check_channels)
    .limited(CHANNELS_FIRST),
    Operator::contributed("QLinearAveragePool", AVERAGE, |node| {
        give(node, averaged(node, floats(node, 0)?)?, 3)
    })
    .checked(|attributes| check_channels(attributes).and(check_average(attributes)))
    .limited(CHANNELS_FIRST),
    Operator::contributed("QGemm", "alpha transA transB", gemm),
    Operator::contributed("MatMulNBits", "K N accuracy_level bits block_size", |node| {
        let weights = node.derived(0).apply("matrix_transpose");
        let (rows, shape) = stacked_rows(node.input(0), weights)?;
        let product = call!(node, "gemm", rows, weights, c = node.optional(5));
        node.give(product.cast(node.input_dtype(0)?).reshape(shape))
    })
    .deriving(&Derivation { inputs: &[1, 2, 3, 4], count: 1, lower: unpack_weights })
    .checked(|attributes| bits(attributes).map(drop))
    .limited("2, 4 or 8 bits, with no `g_idx`. The weights are kept as floats"),
];

fn check_channels(attributes: &Attributes) -> Result<()> {
    if attributes.flag("channels_last", false)? {
        fail!(Unsupported, "`channels_last` is 1, and only 0 is supported");
    }
    Ok(())
}

/// The floats of an input whose scale and zero point are the next two.
fn floats<'g>(node: &Node<'g>, input: usize) -> Result<Value<'g>> {
    let zero_point = node.optional(input + 2).map(|zero| zero.reshape([0; 0]));
    let steps = centred(node, input, zero_point)?.cast(DType::F32);
    Ok(steps * node.input(input + 1).reshape([0; 0]))
}

/// Gives floats with the scale that is this input, and the zero point that is the next.
fn give<'g>(node: &Node<'g>, y: Value<'g>, scale: usize) -> Result<()> {
    let zero_point = node.optional(scale + 1).map(|zero| zero.reshape([0; 0]));
    let dtype = zero_point.unwrap_or(node.input(0)).dtype()?;
    node.give(rounded(y / node.input(scale).reshape([0; 0]), zero_point, dtype)?)
}

fn gemm(node: &Node) -> Result<()> {
    let a = centred(node, 0, node.optional(2).map(|zero| zero.reshape([0; 0])))?;
    let b = transposed_if(node, "transB", centred(node, 3, None)?)?;
    let b = node.optional(5).map_or(b, |zero| b - zero.cast(DType::I32));
    let product = transposed_if(node, "transA", a)?.with("@", b);
    let sums = node.optional(6).map_or(product, |bias| product + bias);
    let scale = node.input(1).reshape([0; 0]) * node.float("alpha", 1.0)? * flat(node.input(4))?;
    let y = sums.cast(DType::F32) * scale;
    if node.has_input(7) { give(node, y, 7) } else { node.give(y) }
}

fn bits(attributes: &Attributes) -> Result<u64> {
    match attributes.int("bits", 4)? {
        bits @ (2 | 4 | 8) => Ok(bits as u64),
        bits => fail!(Unsupported, "`bits` is {bits}, and not one of 2, 4 and 8"),
    }
}

/// Gives the `(N, K)` floats of a `MatMulNBits`.
fn unpack_weights<'g>(node: &Node<'g>) -> Result<()> {
    if node.has_input(4) {
        fail!(Unsupported, "the input `g_idx` is not supported");
    }
    let bits = bits(node)?;
    let depth = extent("K", node.required_int("K")?)?;
    let rows = extent("N", node.required_int("N")?)?;
    let block = sliding::at_least("block_size", &[node.required_int("block_size")?], 1, 8)?[0];
    let blocks = depth.div_ceil(block);
    shaped(node, 1, &[rows, blocks, block / (8 / bits)])?;
    // The codes of each row, the lowest bits of a byte first.
    let codes = |bytes: Value<'g>| {
        let shifts = call!(node, "arange", 0, 8, bits, DType::I32);
        let codes = bytes.cast(DType::I32).expand_dims(-1) >> shifts & ((1_i32 << bits) - 1);
        codes.reshape([rows as i64, -1]).cast(DType::F32)
    };
    let zero_points = match node.optional(3) {
        None => node.value(1_i32 << (bits - 1)),
        Some(given) if given.dtype()?.is_float() => given.reshape([rows, blocks, 1]),
        Some(packed) => codes(packed).narrow(1, 0, blocks, 1).expand_dims(2),
    };
    let steps = codes(node.input(1)).reshape([rows, blocks, block]) - zero_points;
    let weights = (steps * node.input(2).reshape([rows, blocks, 1])).cast(node.input_dtype(2)?);
    node.give(weights.reshape([rows, blocks * block]).narrow(1, 0, depth, 1))
}
