//! Tensors joined and split, and sequences of them.

use super::arguments::{attribute_or_input, common_type, extent, extents, own_axis, required_int};
use super::prelude::*;

const INSIDE: &str = "A sequence is no input or output of a model";
const PRESENT: &str = "An optional always has its element";

/// The most tensors that one is split into for a sequence. Each takes a place in the plan.
const MOST_PIECES: u64 = 1 << 16;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Concat", 4, "axis", |node| {
        common_type(node, 0..node.input_count())?;
        let axis = axis_of(node.required_int("axis")?, node.input_shape(0)?.len())?;
        let pieces = node.inputs();
        node.give(if let [x] = pieces[..] { x } else { call!(node, "concatenate", pieces, axis) })
    }),
    Operator::new("Split", 2, "axis split num_outputs", split),
    Operator::new("SplitToSequence", 11, "axis keepdims", split_to_sequence)
        .limited("At most 65,536 pieces"),
    Operator::new("ConcatFromSequence", 11, "axis new_axis", |node| {
        let pieces = node.sequence(0)?;
        if pieces.is_empty() {
            fail!(Node, "the sequence is empty");
        }
        let function = if node.flag("new_axis", false)? { "stack" } else { "concatenate" };
        node.give(call!(node, function, pieces, node.required_int("axis")?))
    })
    .limited(INSIDE),
    Operator::new("SequenceEmpty", 11, "dtype", |node| node.give_sequence([])).limited(INSIDE),
    Operator::new("SequenceConstruct", 11, "", |node| {
        common_type(node, 0..node.input_count())?;
        node.give_sequence(node.inputs())
    })
    .limited(INSIDE),
    Operator::new("SequenceLength", 11, "", |node| {
        node.give_known(Known::from_ints(&[], [node.sequence(0)?.len() as i64]))
    })
    .limited(INSIDE),
    Operator::new("SequenceAt", 11, "", |node| {
        let items = node.sequence(0)?;
        node.give(items[position(required_int(node, 1)?, items.len())?])
    })
    .limited(INSIDE),
    Operator::new("SequenceInsert", 11, "", |node| {
        let mut items = node.sequence(0)?;
        let place = match node.known_int(2)? {
            Some(given) if given != items.len() as i64 => position(given, items.len())?,
            _ => items.len(),
        };
        items.insert(place, node.input(1));
        node.give_sequence(items)
    })
    .limited(INSIDE),
    Operator::new("SequenceErase", 11, "", |node| {
        let mut items = node.sequence(0)?;
        items.remove(position(node.known_int(1)?.unwrap_or(-1), items.len())?);
        node.give_sequence(items)
    })
    .limited(INSIDE),
    Operator::new("Optional", 15, "", |node| node.give_input(0)).limited(PRESENT),
    Operator::new("OptionalGetElement", 15, "", |node| node.give_input(0)).limited(PRESENT),
    Operator::new("OptionalHasElement", 15, "", |node| {
        node.give_known(Known::from_bytes(DType::Bool, &[], &[node.has_input(0).into()]))
    })
    .limited(PRESENT),
];

/// A position in a sequence, counted from the end if negative.
fn position(given: i64, len: usize) -> Result<usize> {
    match axis_of(given, len) {
        Ok(place) => Ok(place),
        Err(_) => fail!(Node, "a sequence of {len} has no position {given}"),
    }
}

/// The first input, cut along an axis into pieces of these lengths.
fn pieces<'g>(node: &Node<'g>, axis: usize, lengths: &[u64]) -> Result<Vec<Value<'g>>> {
    let len = node.input_shape(0)?[axis];
    if lengths.iter().try_fold(0_u64, |sum, &each| sum.checked_add(each)) != Some(len) {
        fail!(Node, "the lengths {lengths:?} do not add up to the {len} of axis {axis}");
    }
    let x = node.input(0);
    let mut end = 0;
    let piece = |&length: &u64| {
        end += length;
        x.narrow(axis, end - length, length, 1)
    };
    Ok(lengths.iter().map(piece).collect())
}

/// The lengths of `count` pieces of `len`, each of which takes `most` as far as they are left.
fn even_lengths(len: u64, most: u64, count: u64) -> Vec<u64> {
    (0..count).map(|piece| len.saturating_sub(piece.saturating_mul(most)).min(most)).collect()
}

fn split(node: &Node) -> Result<()> {
    let axis = own_axis(node, 0)?;
    let len = node.input_shape(0)?[axis];
    let count = node.output_count() as u64;
    let lengths = match attribute_or_input(node, "split", 1)?.filter(|given| !given.is_empty()) {
        Some(given) => extents("split", &given)?,
        None if node.has("num_outputs") => even_lengths(len, len.div_ceil(count.max(1)), count),
        None => even_lengths(len, len / count.max(1), count),
    };
    let wanted = node.int("num_outputs", lengths.len() as i64)?;
    if wanted != count as i64 || lengths.len() as u64 != count {
        fail!(Node, "it has {count} outputs for {wanted} pieces");
    }
    node.give_all(pieces(node, axis, &lengths)?)
}

fn split_to_sequence(node: &Node) -> Result<()> {
    let axis = own_axis(node, 0)?;
    let len = node.input_shape(0)?[axis];
    let even = |most: u64| {
        if most == 0 || len.div_ceil(most) > MOST_PIECES {
            fail!(Node, "{len} positions in pieces of {most} are over {MOST_PIECES} pieces");
        }
        Ok(even_lengths(len, most, len.div_ceil(most)))
    };
    let lengths = match node.known(1)? {
        None => even(1)?,
        Some(given) if given.shape.is_empty() => even(extent("split", given.ints()?[0])?)?,
        Some(given) => extents("split", &given.ints()?)?,
    };
    let keeps_axis = node.has_input(1) || node.flag("keepdims", true)?;
    let pieces = pieces(node, axis, &lengths)?.into_iter();
    node.give_sequence(pieces.map(|x| if keeps_axis { x } else { x.with("squeeze", axis) }))
}
