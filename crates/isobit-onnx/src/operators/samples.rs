//! Two operators that show how the others are written.

use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Add", 7, "", |node| node.give(node.input(0) + node.input(1))),
    Operator::new("ReduceMean", 18, "keepdims noop_with_empty_axes", reduce_mean),
];

fn reduce_mean(node: &Node) -> Result<()> {
    let x = node.input(0);
    let axes = node.known_ints(1)?.filter(|axes| !axes.is_empty());
    if axes.is_none() && node.flag("noop_with_empty_axes", false)? {
        return node.give(x);
    }
    let mean = call!(node, "mean", x, axis = axes, keepdims = node.flag("keepdims", true)?);
    node.give(mean.cast(x.dtype()?))
}
