//! Attention, in its softmax and linear forms, and rotary embeddings.

use super::sliding::{along, axes_of, shaped, working};
use crate::operators::prelude::*;

const SOFTMAX: &str = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode \
                       right_window_size scale softcap softmax_precision";
const LINEAR: &str = "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads";

pub const OPERATORS: &[Operator] = &[
    Operator::new("Attention", 23, SOFTMAX, attention).checked(|attributes| {
        attributes.dtype("softmax_precision")?;
        shown_stage(attributes).map(drop)
    }),
    Operator::new("LinearAttention", 27, LINEAR, linear_attention)
        .checked(|attributes| Rule::of(attributes).map(drop)),
    Operator::new("RotaryEmbedding", 23, "interleaved num_heads rotary_embedding_dim", rotary),
];

/// The places of the inputs of `Attention` after the queries, keys and values.
const MASK: usize = 3;
const PAST_KEYS: usize = 4;
const PAST_VALUES: usize = 5;
const LENGTHS: usize = 6;

/// The order of the axes that exchanges the heads and the positions.
pub const HEADS_AND_POSITIONS: [usize; 4] = [0, 2, 1, 3];

/// A number of heads, which the node has to have.
pub fn heads(node: &Node, name: &str) -> Result<u64> {
    match u64::try_from(node.required_int(name)?) {
        Ok(heads @ 1..) => Ok(heads),
        _ => fail!(Node, "`{name}` must be at least 1"),
    }
}

/// An input whose last axis has heads side by side, as `(batch, positions, heads, size)`.
fn unpacked<'g>(node: &Node<'g>, input: usize, heads: u64) -> Result<Value<'g>> {
    let [batch, positions, width] = axes_of(node, input, "(batch, sequence, hidden)")?;
    if !width.is_multiple_of(heads) {
        fail!(Node, "the last axis of input {input}, {width}, is not that of {heads} heads");
    }
    Ok(node.input(input).reshape([batch, positions, heads, width / heads]))
}

/// An input as `(batch, heads, positions, size)`. With three axes, an attribute counts its heads.
fn by_heads<'g>(node: &Node<'g>, input: usize, attribute: &str) -> Result<Value<'g>> {
    if node.input_shape(0)?.len() == 3 {
        return Ok(unpacked(node, input, heads(node, attribute)?)?.transpose(&HEADS_AND_POSITIONS));
    }
    axes_of::<4>(node, input, "(batch, heads, sequence, size)").map(|_| node.input(input))
}

/// The inverse of [`by_heads`], for a result that is like the first input.
pub fn like_input<'g>(node: &Node<'g>, y: Value<'g>) -> Result<Value<'g>> {
    let shape = y.shape()?;
    Ok(match node.input_shape(0)?.len() {
        3 => y.transpose(&HEADS_AND_POSITIONS).reshape([shape[0], shape[2], shape[1] * shape[3]]),
        _ => y,
    })
}

/// `left @ right` by heads, where each head of `right` serves a run of neighbours in `left`.
fn grouped_product<'g>(left: Value<'g>, right: Value<'g>) -> Result<Value<'g>> {
    let ours = left.shape()?;
    let theirs = right.shape()?;
    if ours[0] != theirs[0] || theirs[1] == 0 || !ours[1].is_multiple_of(theirs[1]) {
        let [ours, theirs] = [&ours[..2], &theirs[..2]].map(show_shape);
        fail!(Node, "the queries' batch and heads, {ours}, do not go with the others', {theirs}");
    }
    let rows = left.reshape([ours[0], theirs[1], ours[1] / theirs[1] * ours[2], ours[3]]);
    Ok(rows.with("@", right).reshape([ours[0], ours[1], ours[2], theirs[3]]))
}

/// Which of the product, the capped scores, the biased ones and the weights is the fourth output.
fn shown_stage(attributes: &Attributes) -> Result<usize> {
    match attributes.int("qk_matmul_output_mode", 0)? {
        mode @ 0..4 => Ok(mode as usize),
        mode => fail!(Model, "`qk_matmul_output_mode` is from 0 to 3, and not {mode}"),
    }
}

/// What is added to scores of this shape, if anything is: the mask, and `-inf` where a key is hidden.
fn bias<'g>(node: &Node<'g>, scores: &[u64], dtype: DType) -> Result<Option<Value<'g>>> {
    let [queries, keys] = [scores[2], scores[3]];
    let lengths = shaped(node, LENGTHS, &scores[..1])?.map(|lengths| along(lengths, 0, 4));
    let offset = match lengths {
        Some(_) if node.has_input(PAST_KEYS) => {
            fail!(Node, "`nonpad_kv_seqlen` cannot be given with `past_key`")
        }
        Some(lengths) => lengths - queries,
        None if node.has_input(PAST_KEYS) => node.value(node.input_shape(PAST_KEYS)?[2]),
        None => node.value(0),
    };
    let key = call!(node, "arange", keys);
    let ahead = key - (call!(node, "arange", queries).expand_dims(1) + offset);
    let window = |name: &str| Ok::<_, crate::Error>(u64::try_from(node.int(name, -1)?).ok());
    let tests = [
        node.flag("is_causal", false)?.then(|| ahead.le(0)),
        window("left_window_size")?.map(|size| (-ahead).le(size)),
        window("right_window_size")?.map(|size| ahead.le(size)),
        lengths.map(|lengths| key.lt(lengths)),
    ];
    let zero = node.value(0).cast(dtype);
    let mut bias = None;
    if let Some(mask) = node.optional(MASK) {
        let added = match mask.dtype()? {
            DType::Bool => mask.select(zero, f64::NEG_INFINITY),
            _ => mask.cast(dtype),
        };
        let mut widths = vec![[0_u64; 2]; mask.rank()?];
        if let Some((last, &own)) = widths.last_mut().zip(mask.shape()?.last()) {
            last[1] = keys.saturating_sub(own);
        }
        bias = Some(call!(node, "pad", added, widths, f64::NEG_INFINITY));
        mask.broadcast_to(&[&scores[..3], mask.shape()?.last_chunk().unwrap_or(&[1])].concat())
            .checked()?;
    }
    if let Some(is_seen) = tests.into_iter().flatten().reduce(|all, test| all & test) {
        bias = Some(is_seen.select(bias.unwrap_or(zero), f64::NEG_INFINITY));
    }
    Ok(bias)
}

fn attention<'g>(node: &Node<'g>) -> Result<()> {
    let queries = by_heads(node, 0, "q_num_heads")?;
    let dtype = queries.dtype()?;
    let is_narrow = working(queries)?.dtype()? != dtype;
    if node.has_input(PAST_KEYS) != node.has_input(PAST_VALUES) {
        fail!(Node, "`past_key` and `past_value` must be given together");
    }
    let with_past = |input: usize, past: usize| {
        let new = by_heads(node, input, "kv_num_heads")?;
        let all = node.optional(past).map_or(new, |old| call!(node, "concatenate", [old, new], 2));
        Ok::<_, crate::Error>(all.checked()?)
    };
    let keys = with_past(1, PAST_KEYS)?;
    let values = with_past(2, PAST_VALUES)?;

    let usual = 1.0 / (queries.shape()?[3] as f64).sqrt();
    let scale = node.optional_float("scale")?.map_or(usual, f64::from);
    let columns = keys.cast(dtype).transpose(&[0, 1, 3, 2]);
    // An unscaled product would overflow 16 bits sooner.
    let product = match is_narrow {
        true => grouped_product(queries * scale.sqrt(), columns * scale.sqrt())?,
        false => grouped_product(queries, columns)? * scale,
    };
    let cap = node.float("softcap", 0.0)?;
    let capped = if cap > 0.0 { (product / cap).apply("tanh") * cap } else { product };
    let shape = product.shape()?;
    let bias = bias(node, &shape, dtype)?;
    // A bias that heads share is made once.
    let bias = bias.map(|bias| match bias.size() {
        Ok(size) if size < shape.iter().product() && bias.as_input_view().is_none() => {
            bias.stored()
        }
        _ => bias,
    });
    let scores = bias.map_or(capped, |bias| capped + bias);
    let precision = node.dtype("softmax_precision")?.unwrap_or(dtype);
    let weights = scores.cast(precision).apply("softmax").cast(dtype);
    let y = grouped_product(weights, values)?.cast(dtype);

    // A query that sees no key has zeros in place of the softmax's NaN.
    let is_blind = match bias {
        Some(bias) if bias.rank()? > 0 => {
            Some(call!(node, "max", bias, -1, keepdims = true).eq(f64::NEG_INFINITY))
        }
        _ => bias.map(|bias| bias.eq(f64::NEG_INFINITY)),
    };
    let guarded = |x: Value<'g>| is_blind.map_or(x, |is_blind| is_blind.select(0, x));
    node.give_all([like_input(node, guarded(y))?, keys, values])?;
    node.give([product, capped, scores, guarded(weights)][shown_stage(node)?])
}

fn rotary(node: &Node) -> Result<()> {
    let x = by_heads(node, 0, "num_heads")?.transpose(&HEADS_AND_POSITIONS);
    let shape = x.shape()?;
    let size = shape[3];
    let turned = match node.int("rotary_embedding_dim", 0)? {
        0 => size,
        given => given as u64,
    };
    if turned > size || turned % 2 == 1 {
        fail!(Node, "the rotated part of a head must be even and at most {size}, not {turned}");
    }
    let half = turned / 2;
    let table = |input: usize| {
        let rows = match node.optional(3) {
            Some(positions) => call!(node, "take", node.input(input), positions, 0),
            None => node.input(input),
        };
        if !matches!(rows.shape()?[..], [_, _, own] if own == half) {
            fail!(Node, "input {input} must give {half} numbers for each position of the batch");
        }
        Ok(rows.broadcast_to(&[shape[0], shape[1], half]).expand_dims(2))
    };
    let [cosine, sine] = [table(1)?, table(2)?];
    let is_interleaved = node.flag("interleaved", false)?;
    let [first, second] = match is_interleaved {
        true => [0, 1].map(|start| x.narrow(3, start, half, 2)),
        false => [0, half].map(|start| x.narrow(3, start, half, 1)),
    };
    let mut parts = vec![cosine * first - sine * second, sine * first + cosine * second];
    if is_interleaved {
        parts = vec![call!(node, "stack", parts, -1).reshape([&shape[..3], &[turned]].concat())];
    }
    if turned < size {
        parts.push(x.narrow(3, turned, size - turned, 1));
    }
    let y = if let [whole] = parts[..] { whole } else { call!(node, "concatenate", parts, -1) };
    node.give(like_input(node, y.cast(x.dtype()?).transpose(&HEADS_AND_POSITIONS))?)
}

/// How linear attention updates its state.
#[derive(Clone, Copy)]
struct Rule {
    decays: bool,
    /// Whether it writes only what the state lacks of a value.
    corrects: bool,
}

impl Rule {
    fn of(attributes: &Attributes) -> Result<Self> {
        let rules = [
            ("gated_delta", Self { decays: true, corrects: true }),
            ("gated", Self { decays: true, corrects: false }),
            ("delta", Self { decays: false, corrects: true }),
            ("linear", Self { decays: false, corrects: false }),
        ];
        attributes.choice("update_rule", &rules)
    }
}

fn linear_attention<'g>(node: &Node<'g>) -> Result<()> {
    const PAST: usize = 3;
    const DECAY: usize = 4;
    const RATE: usize = 5;
    let rule = Rule::of(node)?;
    if rule.decays != node.has_input(DECAY) || rule.corrects != node.has_input(RATE) {
        fail!(Node, "`decay` is given to just the gated rules, and `beta` to just the delta ones");
    }
    let query_heads = heads(node, "q_num_heads")?;
    let key_heads = heads(node, "kv_num_heads")?;
    let state_heads = match node.int("v_num_heads", 0)? {
        0 if query_heads.is_multiple_of(key_heads) => key_heads,
        own @ 1.. if query_heads == key_heads && (own as u64).is_multiple_of(key_heads) => {
            own as u64
        }
        _ => fail!(Node, "the heads of the queries or of the values must be groups of the keys'"),
    };
    let in_f32 =
        |input: usize, heads: u64| unpacked(node, input, heads).map(|x| x.cast(DType::F32));
    let repeated = |x: Value<'g>| call!(node, "repeat", x, state_heads / key_heads, 2);
    let queries = repeated(in_f32(0, query_heads)?);
    let keys = repeated(in_f32(1, key_heads)?);
    let values = in_f32(2, state_heads)?;
    let [batch, steps, output_heads, key_size] = queries.shape()?[..] else {
        unreachable!("the queries were unpacked to four axes")
    };
    let value_size = values.shape()?[3];
    shaped(node, 1, &[batch, steps, key_heads.saturating_mul(key_size)])?;
    shaped(node, 2, &[batch, steps, state_heads * value_size])?;

    // Each is a matrix for each state: a row, a column or one number.
    let mut sequences = vec![queries.expand_dims(3), keys.expand_dims(3), values.expand_dims(3)];
    if rule.decays {
        let decay = in_f32(DECAY, state_heads)?;
        let rows = if decay.shape()?[3] == 1 { 1 } else { key_size };
        sequences.push(
            decay.broadcast_to(&[batch, steps, state_heads, rows]).apply("exp").expand_dims(4),
        );
    }
    if rule.corrects {
        let rate = node.input(RATE).cast(DType::F32).broadcast_to(&[batch, steps, state_heads]);
        sequences.push(rate.expand_dims(3).expand_dims(4));
    }
    let by_step = |x: &Value<'g>| call!(node, "swapaxes", *x, 0, 1);
    let sequences: Vec<_> = sequences.iter().map(by_step).collect();
    let shape = [batch, state_heads, key_size, value_size];
    let past = shaped(node, PAST, &shape)?;
    let state_type = past.unwrap_or(node.input(0)).dtype()?;
    let first = past.unwrap_or_else(|| call!(node, "zeros", shape)).cast(DType::F32);
    let scale = match node.float("scale", 0.0)? {
        0.0 => 1.0 / (key_size as f64).sqrt(),
        given => given.into(),
    };
    let scan = Scan { carried: &[first], sequences: &sequences, is_reversed: false };
    let results = node.scan(scan, |carried, elements| {
        let [query, key, mut value] = [0, 1, 2].map(|index| elements[index]);
        let mut state = if rule.decays { carried[0] * elements[3] } else { carried[0] };
        if rule.corrects {
            value = elements[elements.len() - 1] * (value - key.with("@", state));
        }
        state = state + key.apply("matrix_transpose") * value;
        let output = grouped_product(query, state)? * scale;
        let snapshot = node.has_output(2).then(|| state.cast(state_type));
        Ok([state, output].into_iter().chain(snapshot).collect())
    })?;
    let outputs = by_step(&results[1]).reshape([batch, steps, output_heads * value_size]);
    node.give_all([outputs.cast(node.input_dtype(0)?), results[0].cast(state_type)])?;
    node.give_all(results.get(2).map(by_step))
}
