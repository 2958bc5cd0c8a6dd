//! Elements picked by index. A negative one counts from the end, and one out of range fails the run.

use super::arguments::{Types, extent, own_axis, positions, typed};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Gather", 1, "axis", gather),
    Operator::new("GatherElements", 11, "axis", |node| {
        node.give(elements_at(node.input(0), typed(node, 1, Types::Integers)?, own_axis(node, 0)?)?)
    }),
    Operator::new("GatherND", 11, "batch_dims", |node| {
        let batch = extent("batch_dims", node.int("batch_dims", 0)?)? as usize;
        node.give(slices_at(node, node.input(0), typed(node, 1, Types::Integers)?, batch)?)
    }),
    Operator::new("ReverseSequence", 10, "batch_axis time_axis", reverse_sequence),
];

fn gather(node: &Node) -> Result<()> {
    let x = node.input(0);
    let axis = own_axis(node, 0)?;
    // One known index makes a view, and needs no check in the run.
    if let Some(known) = node.peek(1).filter(|known| known.dtype.is_integer())
        && let [index] = known.ints()?[..]
    {
        let picked = call!(node, "take", x, index, axis);
        return node.give(known.shape.iter().fold(picked, |picked, _| picked.expand_dims(axis)));
    }
    node.give(call!(node, "take", x, typed(node, 1, Types::Integers)?, axis))
}

/// `take_along_axis`, where the other axes of `indices` may be shorter than those of `x`.
pub fn elements_at<'g>(mut x: Value<'g>, indices: Value<'g>, axis: usize) -> Result<Value<'g>> {
    let ours = x.shape()?;
    let theirs = indices.shape()?;
    let others = (0..ours.len()).filter(|&other| other != axis);
    if ours.len() != theirs.len() || others.clone().any(|other| theirs[other] > ours[other]) {
        let [ours, theirs] = [ours, theirs].map(|shape| show_shape(&shape));
        fail!(Node, "the indices are {theirs}, which does not fit in {ours} beside axis {axis}");
    }
    for other in others {
        x = x.narrow(other, 0, theirs[other], 1);
    }
    Ok(call!(x, "take_along_axis", x, indices, axis))
}

/// The slices of `x` whose coordinates lie along the last axis of `indices`. Both share their first
/// `batch` axes.
pub fn slices_at<'g>(
    node: &Node<'g>,
    x: Value<'g>,
    indices: Value<'g>,
    batch: usize,
) -> Result<Value<'g>> {
    let ours = x.shape()?;
    let theirs = indices.shape()?;
    let fits = |&(&depth, outer): &(&u64, &[u64])| {
        batch <= outer.len().min(ours.len())
            && depth <= (ours.len() - batch) as u64
            && ours[..batch] == outer[..batch]
    };
    let Some((&depth, outer)) = theirs.split_last().filter(fits) else {
        let [ours, theirs] = [&ours, &theirs].map(|shape| show_shape(shape));
        fail!(Node, "the indices are {theirs}, which does not fit {ours} with {batch} batch axes")
    };
    let own = (0..batch).map(|axis| positions(node, outer[axis], outer.len() - axis - 1));
    let given = (0..depth).map(|place| call!(node, "take", indices, place, -1));
    let shape = [outer, &ours[batch + depth as usize..]].concat();
    Ok(x.at(own.chain(given)).broadcast_to(&shape))
}

fn reverse_sequence(node: &Node) -> Result<()> {
    let shape = node.input_shape(0)?;
    let batch_axis = axis_of(node.int("batch_axis", 1)?, shape.len())?;
    let time_axis = axis_of(node.int("time_axis", 0)?, shape.len())?;
    if batch_axis == time_axis {
        fail!(Node, "`batch_axis` and `time_axis` are the same axis");
    }
    let mut apart = vec![1; shape.len()];
    apart[batch_axis] = shape[batch_axis];
    let lengths = typed(node, 1, Types::Integers)?.cast(DType::I64).reshape(apart);
    let times = positions(node, shape[time_axis], shape.len() - time_axis - 1);
    node.forbid(lengths.lt(0), "a length in `sequence_lens` is negative")?;
    let places = times.lt(lengths).select(lengths - 1 - times, times);
    node.give(call!(node, "take_along_axis", node.input(0), places, time_axis))
}
