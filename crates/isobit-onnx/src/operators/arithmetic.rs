//! Arithmetic and elementary functions. Each result has the type of the first input.

use super::arguments::{Types, common_type, pair, scalar, typed, widened};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Add", 1, "", |node| binary(node, Types::Numbers, "+")),
    Operator::new("Sub", 1, "", |node| binary(node, Types::Numbers, "-")),
    Operator::new("Mul", 1, "", |node| binary(node, Types::Numbers, "*")),
    Operator::new("Div", 1, "", |node| {
        let [x, y] = pair(node, Types::Numbers)?;
        node.give(quotient(x, y)?)
    })
    .limited("An integer divided by 0 gives 0"),
    Operator::new("Mod", 10, "fmod", |node| {
        binary(node, Types::Numbers, if node.flag("fmod", false)? { "fmod" } else { "%" })
    })
    .limited("An integer modulo 0 is 0"),
    Operator::new("Pow", 1, "", power),
    Operator::new("Min", 1, "", |node| node.give(combined(node, "minimum")?)),
    Operator::new("Max", 1, "", |node| node.give(combined(node, "maximum")?)),
    Operator::new("Sum", 1, "", |node| node.give(combined(node, "+")?)),
    Operator::new("Mean", 1, "", |node| {
        typed(node, 0, Types::Floats)?;
        node.give(combined(node, "+")? / node.input_count())
    }),
    Operator::new("Clip", 6, "min max", |node| {
        let low = node.float("min", f32::MIN)?;
        let high = node.float("max", f32::MAX)?;
        node.give(call!(node, "clip", typed(node, 0, Types::Floats)?, low, high))
    }),
    Operator::new("Clip", 11, "", |node| {
        common_type(node, 0..3)?;
        node.give(call!(node, "clip", node.input(0), scalar(node, 1)?, scalar(node, 2)?))
    }),
    Operator::new("Abs", 1, "", |node| of_numbers(node, "abs")),
    Operator::new("Neg", 1, "", |node| of_numbers(node, "negative")),
    Operator::new("Sign", 9, "", |node| of_numbers(node, "sign")),
    Operator::new("Floor", 1, "", |node| of_numbers(node, "floor")),
    Operator::new("Ceil", 1, "", |node| of_numbers(node, "ceil")),
    Operator::new("Round", 11, "", |node| of_floats(node, "rint")),
    Operator::new("Reciprocal", 1, "", |node| of_floats(node, "reciprocal")),
    Operator::new("Sqrt", 1, "", |node| of_floats(node, "sqrt")),
    Operator::new("Exp", 1, "", |node| of_floats(node, "exp")),
    Operator::new("Expm1", 29, "", |node| of_floats(node, "expm1")),
    Operator::new("Log", 1, "", |node| of_floats(node, "log")),
    Operator::new("Log1p", 29, "", |node| of_floats(node, "log1p")),
    Operator::new("Erf", 9, "", |node| of_numbers(node, "erf")),
    Operator::new("Sin", 7, "", |node| of_floats(node, "sin")),
    Operator::new("Cos", 7, "", |node| of_floats(node, "cos")),
    Operator::new("Tan", 7, "", |node| of_floats(node, "tan")),
    Operator::new("Asin", 7, "", |node| of_floats(node, "asin")),
    Operator::new("Acos", 7, "", |node| of_floats(node, "acos")),
    Operator::new("Atan", 7, "", |node| of_floats(node, "atan")),
    Operator::new("Sinh", 9, "", |node| of_floats(node, "sinh")),
    Operator::new("Cosh", 9, "", |node| of_floats(node, "cosh")),
    Operator::new("Tanh", 1, "", |node| of_floats(node, "tanh")),
    Operator::new("Asinh", 9, "", |node| of_floats(node, "asinh")),
    Operator::new("Acosh", 9, "", |node| of_floats(node, "acosh")),
    Operator::new("Atanh", 9, "", |node| of_floats(node, "atanh")),
];

pub fn of_floats(node: &Node, function: &str) -> Result<()> {
    node.give(typed(node, 0, Types::Floats)?.apply(function))
}

pub fn of_numbers(node: &Node, function: &str) -> Result<()> {
    let x = typed(node, 0, Types::Numbers)?;
    node.give(x.apply(function).cast(x.dtype()?))
}

pub fn binary(node: &Node, types: Types, function: &str) -> Result<()> {
    let [x, y] = pair(node, types)?;
    node.give(x.with(function, y))
}

/// All the inputs, combined from left to right.
fn combined<'g>(node: &Node<'g>, function: &str) -> Result<Value<'g>> {
    common_type(node, 0..node.input_count())?;
    let first = typed(node, 0, Types::Numbers)?;
    Ok(node.inputs().into_iter().skip(1).fold(first, |total, x| total.with(function, x)))
}

/// `x / y`, which for integers is rounded towards 0.
pub fn quotient<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    Ok(match x.dtype()?.kind() {
        Kind::Signed => formula!(x, "(x - fmod(x, y)) // y", x, y),
        Kind::Unsigned => x.with("//", y),
        _ => x / y,
    })
}

/// Squares and cubes of floats are products, whether or not the exponent is known beforehand.
fn power(node: &Node) -> Result<()> {
    let x = typed(node, 0, Types::Numbers)?;
    let y = typed(node, 1, Types::Numbers)?;
    let dtype = x.dtype()?;
    if !dtype.is_float() {
        return node.give(integer_power(x, y)?.cast(dtype));
    }
    let square = x * x;
    // The square's rounding error is added back, which keeps the cube within 1 ULP.
    let cube = formula!(
        node,
        "s = x * x; c = s * x; where(isfinite(c), fma(s, x, fma(x, x, -s) * x), c)",
        x = widened(x)?
    );
    let cube = cube.cast(dtype);
    let adds_no_axis = y.rank()? <= x.rank()?;
    let known = node.peek(1).filter(|_| adds_no_axis).map(Known::floats);
    node.give(match known.as_deref() {
        Some([2.0]) => square,
        Some([3.0]) => cube,
        _ => y.eq(2).select(square, y.eq(3).select(cube, x.with("pow", y).cast(dtype))),
    })
}

/// The power of an integer, rounded towards 0.
fn integer_power<'g>(x: Value<'g>, y: Value<'g>) -> Result<Value<'g>> {
    Ok(if y.dtype()?.is_float() {
        // A whole power must not fall just short of its integer.
        formula!(x, "p = f64(x) ** f64(y); where((y >= 0) & (y == floor(y)), rint(p), p)", x, y)
    } else {
        formula!(x, "where((y < 0) & (abs(x) != 1), 0, u64(x) ** u64(y))", x, y)
    })
}
