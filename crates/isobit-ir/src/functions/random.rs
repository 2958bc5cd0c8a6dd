//! Random numbers that are a function of a seed and the element's number, so they fuse like any other.
//!
//! The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Its key is the seed, and its
//! counter is the element's number, then the distribution's, then 0.

use isobit_layout::{Layout, Shape};
use isobit_math::Width;
use isobit_math::op::Op;

use super::{Definition, FunctionCall, shapes};
use crate::error::{Result, fail};
use crate::graph::{Builder, Real, TermValue, broadcast};
use crate::{DType, Error, ErrorKind, show_shape};

const ROUNDS: u64 = 10;
const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
/// What each round adds to the halves of the key.
const KEY_STEPS: [u64; 2] = [0x9e37_79b9, 0xbb67_ae85];

pub const FUNCTIONS: &[Definition] = &[
    ("uniform", "seed, shape=None, low=0, high=1, *, at=None", |call| {
        let bits = leading_bits(draw(call, Distribution::Uniform, ["low", "high"])?, 53);
        let unit = bits.cast(DType::I64).cast(DType::F64) * (0.5 * f64::EPSILON);
        let [low, high] = floats(call, ["low", "high"])?;
        Ok((low + (high - low) * unit).into())
    }),
    ("normal", "seed, shape=None, loc=0, scale=1, *, at=None", |call| {
        let bits = leading_bits(draw(call, Distribution::Normal, ["loc", "scale"])?, 52);
        // The middle of one of 2^52 equal parts of (0, 1), by way of a float in [1, 2).
        let encoding = bits | word(call.graph, 1.0_f64.to_bits());
        let unit = Real { dtype: DType::F64, ..encoding } - (1.0 - 0.5 * f64::EPSILON);
        let [loc, scale] = floats(call, ["loc", "scale"])?;
        Ok((loc + scale * unit.apply(Op::Ndtri)).into())
    }),
    (
        "integers",
        "seed, shape=None, low=None, high=None, *, dtype=None, endpoint=False, at=None",
        integers,
    ),
];

/// The third word of the counter, which makes the distributions of one seed independent.
#[derive(Clone, Copy)]
enum Distribution {
    Uniform,
    Normal,
    Integers,
}

/// Words of 32 bits, the least significant first. Each is the low half of a u64, whatever is above it.
type Words<'g, const N: usize> = [Real<'g>; N];

fn word(graph: &Builder, value: u64) -> Real<'_> {
    Real::new(graph, DType::U64, graph.constant(value, Width::W64))
}

fn low_half(x: Real) -> Real {
    x & word(x.graph, u32::MAX.into())
}

fn high_half(x: Real) -> Real {
    x.int_op(Op::ShiftRightUnsigned, &[word(x.graph, 32)])
}

/// The u64 of two words.
fn joined<'g>([low, high]: Words<'g, 2>) -> Real<'g> {
    high.int_op(Op::ShiftLeft, &[word(low.graph, 32)]) | low_half(low)
}

/// The upper `count` bits of the u64 of the first two words.
fn leading_bits<'g>([low, high, ..]: Words<'g, 4>, count: u64) -> Real<'g> {
    joined([low, high]).int_op(Op::ShiftRightUnsigned, &[word(low.graph, 64 - count)])
}

fn philox<'g>(counter: Words<'g, 4>, key: Words<'g, 2>) -> Words<'g, 4> {
    let graph = key[0].graph;
    (0..ROUNDS).fold(counter, |[a, b, c, d], round| {
        let key = [0, 1].map(|half| key[half] + word(graph, round * KEY_STEPS[half]));
        let first = low_half(a) * word(graph, MULTIPLIERS[0]);
        let second = low_half(c) * word(graph, MULTIPLIERS[1]);
        [high_half(second) ^ b ^ key[0], second, high_half(first) ^ d ^ key[1], first]
    })
}

fn floats<'g>(call: &FunctionCall<'_, 'g>, parameters: [&str; 2]) -> Result<[Real<'g>; 2]> {
    let [first, second] = parameters.map(|name| call.named(name).to_real(call.graph, DType::F64));
    Ok([first?, second?])
}

/// An argument that is an array of integers, or a whole number.
fn integer<'g>(call: &FunctionCall<'_, 'g>, parameter: &str) -> Result<TermValue<'g>> {
    let value = call.named(parameter);
    if value.dtype()?.is_integer() {
        return Ok(value.clone());
    }
    match value.whole() {
        Some(number) => Ok(TermValue::Integer(number.into(), true)),
        None => fail!(Type, "`{parameter}` of `{}` must be an integer", call.written),
    }
}

/// An [`integer`] argument as a u64. A negative one wraps.
fn wrapped<'g>(call: &FunctionCall<'_, 'g>, parameter: &str) -> Result<Real<'g>> {
    let value = integer(call, parameter)?;
    let is_negative = matches!(value, TermValue::Integer(..0, _));
    let dtype = if is_negative { DType::I64 } else { DType::U64 };
    Ok(value.to_real(call.graph, dtype)?.cast(DType::U64))
}

/// The shape that the arguments for these parameters broadcast to.
fn common_shape(call: &FunctionCall, parameters: &[&str]) -> Result<Shape> {
    let mut shape = Shape::new();
    for name in parameters {
        let theirs = call.named(name).shape();
        let Some(both) = broadcast(&shape, &theirs) else {
            let [ours, theirs] = [shape, theirs].map(|shape| show_shape(&shape));
            fail!(Shape, "`{name}` of `{}` is {theirs}, and must broadcast to {ours}", call.written)
        };
        shape = both;
    }
    Layout::row_major(&shape)?;
    call.check_known_extents(call.open(), &shape)?;
    Ok(shape)
}

/// The number of each element: `at`, or else its place in C order.
fn numbers<'g>(call: &FunctionCall<'_, 'g>, [first, second]: [&str; 2]) -> Result<Real<'g>> {
    let name = call.written;
    if call.has("at") {
        if call.has("shape") {
            fail!(Type, "`{name}` takes `shape` or `at`, and not both");
        }
        common_shape(call, &["at", "seed", first, second])?;
        return wrapped(call, "at");
    }
    call.single("seed")?;
    if call.graph.lacks_lengths(call.open()) {
        fail!(Shape, "`{name}` needs the length of an axis, which is unknown");
    }
    let mut shape = common_shape(call, &[first, second])?;
    if call.has("shape") {
        let given = shapes::extents(call)?;
        if given.iter().any(|&extent| extent < 0) {
            fail!(Shape, "`shape` of `{name}` cannot be negative, but is {given:?}");
        }
        let extents: Shape = given.iter().map(|&extent| extent as u64).collect();
        // Otherwise one draw would serve several elements.
        if broadcast(&shape, &extents).as_ref() != Some(&extents) {
            let [theirs, ours] = [shape, extents].map(|shape| show_shape(&shape));
            fail!(Shape, "`{first}` and `{second}` are {theirs}, and must broadcast to {ours}");
        }
        shape = extents;
    }
    let places = Real::positions(call.graph, Layout::row_major(&shape)?.size())?;
    Ok(places.reshape(&shape)?.cast(DType::U64))
}

/// The random words of each element, for a distribution with these parameters.
fn draw<'g>(
    call: &FunctionCall<'_, 'g>,
    distribution: Distribution,
    parameters: [&str; 2],
) -> Result<Words<'g, 4>> {
    let number = numbers(call, parameters)?;
    let seed = wrapped(call, "seed")?;
    let [kind, zero] = [distribution as u64, 0].map(|value| word(call.graph, value));
    Ok(philox([number, high_half(number), kind, zero], [seed, high_half(seed)]))
}

/// `floor(bits * (span + 1) / 2^128)`. The chances of two results differ by at most 2^-128.
fn scaled<'g>(bits: Words<'g, 4>, span: Real<'g>) -> Real<'g> {
    let digits = bits.map(low_half);
    // Long multiplication, whose sum starts from the product with 1. No step overflows a u64.
    let mut sum = digits;
    for factor in [low_half(span), high_half(span)] {
        let mut carry = word(span.graph, 0);
        let mut shifted = sum;
        for place in 0..4 {
            let total = digits[place] * factor + sum[place] + carry;
            carry = high_half(total);
            if place > 0 {
                shifted[place - 1] = low_half(total);
            }
        }
        shifted[3] = carry;
        sum = shifted;
    }
    joined([sum[2], sum[3]])
}

fn integers<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let name = call.written;
    let number = |value| TermValue::Integer(value, false);
    let (low, high) = match (call.has("low"), call.has("high")) {
        (true, true) => (integer(call, "low")?, integer(call, "high")?),
        (true, false) => (number(0), integer(call, "low")?),
        (false, true) => (number(0), integer(call, "high")?),
        (false, false) => fail!(Type, "`{name}` needs a range: `{name}(seed, shape, low, high)`"),
    };
    let dtype = call.given_dtype()?.unwrap_or(DType::I64);
    if !dtype.is_integer() {
        fail!(Type, "`dtype` of `{name}` is an integer type, and not {dtype}");
    }
    let bits = draw(call, Distribution::Integers, ["low", "high"])?;

    let forbid = |test, operands: [&TermValue<'g>; 2], message: String| {
        let holds = call.other(test, operands.map(Clone::clone))?.to_real(graph, DType::Bool)?;
        holds.forbid(Error::new(ErrorKind::Value, message))
    };
    let includes_high = call.flag("endpoint")?;
    let test = if includes_high { "greater" } else { "greater_equal" };
    forbid(test, [&low, &high], format!("the range of `{name}` is empty"))?;
    let last = if includes_high { high } else { call.other("subtract", [high, number(1)])? };
    let (least, greatest) = dtype.range();
    let too_wide = || format!("the range of `{name}` does not fit in {dtype}");
    forbid("less", [&low, &number(least)], too_wide())?;
    forbid("greater", [&last, &number(greatest)], too_wide())?;
    let low = low.to_real(graph, dtype)?.cast(DType::U64);
    let last = last.to_real(graph, dtype)?.cast(DType::U64);
    Ok((low + scaled(bits, last - low)).cast(dtype).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;

    /// The counters, keys and results of Random123's `kat_vectors`.
    #[test]
    fn philox_gives_its_published_answers() {
        let graph = Builder::new(Vec::new(), Settings::default());
        let words = |counter: [u64; 4], key: [u64; 2]| {
            let constant = |value| word(&graph, value);
            let words = philox(counter.map(constant), key.map(constant));
            words.map(|each| graph.literal(low_half(each).exact).unwrap())
        };
        assert_eq!(words([0; 4], [0; 2]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
        assert_eq!(
            words([0xffffffff; 4], [0xffffffff; 2]),
            [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]
        );
        assert_eq!(
            words([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0]),
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
        );
    }
}
