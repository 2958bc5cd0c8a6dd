//! Comparisons, and operations on bools and bits.

use super::arguments::{Types, common_type, typed};
use super::arithmetic::{binary, of_floats};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Equal", 1, "", |node| binary(node, Types::Any, "==")),
    Operator::new("Less", 1, "", |node| binary(node, Types::Numbers, "<")),
    Operator::new("LessOrEqual", 12, "", |node| binary(node, Types::Numbers, "<=")),
    Operator::new("Greater", 1, "", |node| binary(node, Types::Numbers, ">")),
    Operator::new("GreaterOrEqual", 12, "", |node| binary(node, Types::Numbers, ">=")),
    Operator::new("And", 1, "", |node| binary(node, Types::Bools, "&")),
    Operator::new("Or", 1, "", |node| binary(node, Types::Bools, "|")),
    Operator::new("Xor", 1, "", |node| binary(node, Types::Bools, "^")),
    Operator::new("Not", 1, "", |node| node.give(!typed(node, 0, Types::Bools)?)),
    Operator::new("BitwiseAnd", 18, "", |node| binary(node, Types::Integers, "&")),
    Operator::new("BitwiseOr", 18, "", |node| binary(node, Types::Integers, "|")),
    Operator::new("BitwiseXor", 18, "", |node| binary(node, Types::Integers, "^")),
    Operator::new("BitwiseNot", 18, "", |node| node.give(!typed(node, 0, Types::Integers)?)),
    Operator::new("BitShift", 11, "direction", |node| binary(node, Types::Integers, shift(node)?))
        .checked(|attributes| shift(attributes).map(drop)),
    Operator::new("IsNaN", 9, "", |node| of_floats(node, "isnan")),
    Operator::new("IsInf", 10, "detect_negative detect_positive", |node| {
        node.give(formula!(
            node,
            "(x == -inf) & negative | (x == inf) & positive",
            x = typed(node, 0, Types::Floats)?,
            negative = node.flag("detect_negative", true)?,
            positive = node.flag("detect_positive", true)?
        ))
    }),
    Operator::new("Where", 9, "", |node| {
        common_type(node, 1..3)?;
        node.give(typed(node, 0, Types::Bools)?.select(node.input(1), node.input(2)))
    }),
];

fn shift(attributes: &Attributes) -> Result<&'static str> {
    required("direction", attributes.optional_text("direction")?)?;
    attributes.choice("direction", &[("LEFT", "<<"), ("RIGHT", ">>")])
}
