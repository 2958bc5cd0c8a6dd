//! Operators that need no element of a computed tensor. `Constant` is read with the model.

use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Identity", 1, "", |node| node.give_input(0)),
    Operator::new("Shape", 1, "start end", shape),
    Operator::new("Size", 1, "", |node| {
        let size: u64 = node.input_shape(0)?.iter().product();
        node.give_known(Known::from_ints(&[], [size as i64]))
    }),
    Operator::new("ConstantOfShape", 9, "value", constant_of_shape),
];

fn shape(node: &Node) -> Result<()> {
    let shape = node.input_shape(0)?;
    let rank = shape.len() as i64;
    let place = |axis: i64| if axis < 0 { (axis + rank).max(0) } else { axis.min(rank) } as usize;
    let start = place(node.int("start", 0)?);
    let end = place(node.int("end", rank)?).max(start);
    let extents = shape[start..end].iter().map(|&extent| extent as i64);
    node.give_known(Known::from_ints(&[(end - start) as u64], extents))
}

fn constant_of_shape(node: &Node) -> Result<()> {
    let value = match node.tensor("value")? {
        Some(value) => node.constant(&value.clone().single()?).reshape([0; 0]),
        None => node.value(0).cast(DType::F32),
    };
    node.give(call!(node, "full", node.required_ints(0)?, value))
}
