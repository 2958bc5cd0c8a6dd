//! Changes of type. `saturate` and `round_mode` bear only on 8-bit floats, which are refused.

use super::prelude::*;

const SATURATES: &str = "A float past an integer type's range saturates, and NaN gives 0";

pub const OPERATORS: &[Operator] = &[
    Operator::new("Cast", 6, "to saturate round_mode", |node| {
        node.give(node.input(0).cast(target(node)?))
    })
    .checked(|attributes| target(attributes).map(drop))
    .limited(SATURATES),
    Operator::new("CastLike", 15, "saturate round_mode", |node| {
        node.give(node.input(0).cast(node.input_dtype(1)?))
    })
    .limited(SATURATES),
    Operator::new("BitCast", 26, "to", |node| {
        node.give(node.input(0).with("bitcast", target(node)?))
    })
    .checked(|attributes| target(attributes).map(drop)),
];

fn target(attributes: &Attributes) -> Result<DType> {
    required("to", attributes.dtype("to")?)
}
