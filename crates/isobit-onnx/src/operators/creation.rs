//! Tensors that follow from their elements' positions.

use super::arguments::{Types, common_type, extent, positions, required_int, typed, widened};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Range", 11, "stash_type", range),
    Operator::new("EyeLike", 9, "dtype k", |node| {
        let shape = node.input_shape(0)?;
        let [rows, columns] = shape[..] else {
            fail!(Node, "the input must be a matrix, but is {}", show_shape(&shape))
        };
        let dtype = node.dtype("dtype")?.unwrap_or(node.input_dtype(0)?);
        node.give(call!(node, "eye", rows, columns, node.int("k", 0)?, dtype))
    })
    .checked(|attributes| attributes.dtype("dtype").map(drop)),
    Operator::new("Trilu", 14, "upper", |node| {
        if node.input_shape(0)?.len() < 2 {
            fail!(Node, "the input must have at least two axes");
        }
        let function = if node.flag("upper", true)? { "triu" } else { "tril" };
        node.give(node.input(0).with(function, node.known_int(1)?.unwrap_or(0)))
    }),
    Operator::new("OneHot", 9, "axis", one_hot),
];

fn range(node: &Node) -> Result<()> {
    let dtype = common_type(node, 0..3)?;
    if !dtype.is_float() {
        let [start, limit, delta] = [0, 1, 2].map(|index| required_int(node, index));
        return node.give(call!(node, "arange", start?, limit?, delta?).cast(dtype));
    }
    let [start, limit, delta] = [0, 1, 2].map(|index| node.known_float(index));
    let (Some(start), Some(limit), Some(delta)) = (start?, limit?, delta?) else {
        fail!(Model, "it needs three inputs")
    };
    let count = ((limit - start) / delta).ceil();
    if !count.is_finite() {
        fail!(Node, "no count of steps of {delta} leads from {start} to {limit}");
    }
    let stash = node.dtype("stash_type")?.filter(|_| dtype.size() == 2);
    let working = stash.unwrap_or(widened(node.input(0))?.dtype()?);
    let [start, delta] = [0, 2].map(|index| node.input(index).reshape([0; 0]).cast(working));
    node.give((start + positions(node, count as u64, 0).cast(working) * delta).cast(dtype))
}

fn one_hot(node: &Node) -> Result<()> {
    let indices = typed(node, 0, Types::Numbers)?.apply("sat_i64");
    let rank = indices.rank()?;
    let axis = axis_of(node.int("axis", -1)?, rank + 1)?;
    let Some(depth) = node.known_float(1)? else { fail!(Model, "input 1 is missing") };
    let depth = extent("depth", depth as i64)?;
    // Before opset 11, a negative index is out of range.
    let places =
        if node.opset < 11 { indices } else { indices.lt(0).select(indices + depth, indices) };
    let is_on = places.expand_dims(axis).eq(positions(node, depth, rank - axis));
    let values = node.input(2).reshape([2]);
    node.give(is_on.select(values.at([1]), values.at([0])))
}
