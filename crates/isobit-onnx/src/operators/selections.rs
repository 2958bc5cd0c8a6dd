//! Elements picked by their values.

use super::arguments::{Types, own_axis, positions, required_int, size, typed};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("TopK", 1, "axis k largest sorted", |node| {
        let count = node.optional_int("k")?.map_or_else(|| required_int(node, 1), Ok)?;
        let largest = node.flag("largest", true)?;
        let results = call!(node, "top_k", node.input(0), count, own_axis(node, -1)?, largest);
        node.give_all(results.parts::<2>())
    })
    .limited("Always sorted. NaN is the greatest"),
    Operator::new("NonZero", 9, "", non_zero),
    Operator::new("Compress", 9, "axis", |node| {
        let (x, axis) = along(node)?;
        let places = true_positions(node, typed(node, 1, Types::Bools)?)?;
        node.give(call!(node, "take", x, places, axis))
    }),
    Operator::new("Unique", 11, "axis sorted", unique).limited("All NaNs are one value"),
];

/// The first input and its `axis`, or without that the flattened input.
fn along<'g>(node: &Node<'g>) -> Result<(Value<'g>, usize)> {
    let x = node.input(0);
    Ok(if node.has("axis") { (x, own_axis(node, 0)?) } else { (x.apply("ravel"), 0) })
}

/// The numbers in C order of the elements that are true.
fn true_positions<'g>(node: &Node<'g>, flags: Value<'g>) -> Result<Value<'g>> {
    if flags.size()? == 0 {
        return Ok(positions(node, 0, 0));
    }
    let [counts] = node.computed([flags.apply("cumsum")])?;
    let count = node.read(counts.at([-1]))?.ints()?[0];
    Ok(call!(node, "searchsorted", counts, positions(node, count as u64, 0), "right"))
}

fn non_zero(node: &Node) -> Result<()> {
    let shape = node.input_shape(0)?;
    let places = true_positions(node, node.input(0).cast(DType::Bool))?;
    if shape.is_empty() {
        return node.give(call!(node, "zeros", [0, places.size()?], DType::I64));
    }
    let coordinate = |axis: usize| places.with("//", size(&shape[axis + 1..])) % shape[axis];
    node.give(call!(node, "stack", (0..shape.len()).map(coordinate).collect::<Vec<_>>()))
}

/// For each row of a matrix, an i64 that orders it among the others, column by column.
fn row_keys(mut rows: Value) -> Result<Value> {
    let count = rows.shape()?[0];
    // Each round ranks the columns, and makes one of each two.
    loop {
        let ranks = formula!(
            rows,
            "r = rank(rows, 'min', axis=0); i64(where(isnan(r), count, r - 1))",
            rows,
            count
        );
        let columns = ranks.shape()?[1];
        if columns <= 1 {
            return Ok(call!(ranks, "sum", ranks, 1));
        }
        let even = call!(ranks, "pad", ranks, [[0, 0], [0, columns % 2]]);
        rows = formula!(even, "even[:, ::2] * (count + 1) + even[:, 1::2]", even, count);
    }
}

fn unique(node: &Node) -> Result<()> {
    let (x, axis) = along(node)?;
    let slices = call!(node, "moveaxis", x, axis, 0);
    let shape = slices.shape()?;
    let count = shape[0];
    if count == 0 {
        let none = positions(node, 0, 0);
        return node.give_all([x, none, none, none]);
    }
    let keys = row_keys(slices.reshape([count, size(&shape[1..])]))?;
    let [keys, order] = node.computed([keys, keys.apply("argsort")])?;
    let starts =
        true_positions(node, formula!(node, "diff(keys[order], prepend=-1) != 0", keys, order))?;
    let mut firsts = order.at([starts]);
    let mut inverse = keys.at([firsts]).with("searchsorted", keys);
    let mut counts = call!(node, "diff", starts, append = count);
    if !node.flag("sorted", true)? {
        let as_met = firsts.apply("argsort");
        firsts = firsts.at([as_met]);
        counts = counts.at([as_met]);
        inverse = as_met.apply("argsort").at([inverse]);
    }
    node.give_all([call!(node, "take", x, firsts, axis), firsts, inverse, counts])
}
