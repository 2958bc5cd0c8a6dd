//! Views: the same elements, or some of them, in another shape.

use super::arguments::{attribute_or_input, distinct_axes, extents, size};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Reshape", 1, "shape allowzero", reshape),
    Operator::new("Flatten", 1, "axis", |node| {
        let shape = node.input_shape(0)?;
        let given = node.int("axis", 1)?;
        let is_end = given == shape.len() as i64;
        let axis = if is_end { shape.len() } else { axis_of(given, shape.len())? };
        node.give(node.input(0).reshape([size(&shape[..axis]), size(&shape[axis..])]))
    }),
    Operator::new("Squeeze", 1, "axes", |node| {
        let axes = attribute_or_input(node, "axes", 1)?.filter(|axes| !axes.is_empty());
        node.give(node.input(0).with("squeeze", axes))
    }),
    Operator::new("Unsqueeze", 1, "axes", |node| {
        let given = required("axes", attribute_or_input(node, "axes", 1)?)?;
        let mut axes = distinct_axes(&given, node.input_shape(0)?.len() + given.len())?;
        axes.sort_unstable();
        node.give(axes.into_iter().fold(node.input(0), Value::expand_dims))
    }),
    Operator::new("Transpose", 1, "perm", |node| {
        node.give(node.input(0).with("transpose", node.ints("perm")?))
    }),
    Operator::new("Expand", 8, "", expand),
    Operator::new("Tile", 6, "", |node| {
        let repeats = node.required_ints(1)?;
        let rank = node.input_shape(0)?.len();
        if repeats.len() != rank {
            fail!(Node, "`repeats` has {} numbers for {rank} axes", repeats.len());
        }
        node.give(node.input(0).with("tile", repeats))
    }),
    Operator::new("Slice", 1, "starts ends axes", slice),
    Operator::new("DepthToSpace", 1, "blocksize mode", depth_to_space).checked(check_blocks),
    Operator::new("SpaceToDepth", 1, "blocksize mode", space_to_depth).checked(check_blocks),
];

fn reshape(node: &Node) -> Result<()> {
    let old = node.input_shape(0)?;
    let mut shape = required("shape", attribute_or_input(node, "shape", 1)?)?;
    if node.flag("allowzero", false)? {
        return node.give(node.input(0).reshape(shape));
    }
    let copied: Vec<_> = (0..shape.len()).filter(|&axis| shape[axis] == 0).collect();
    if let Some(axis) = copied.iter().find(|&&axis| axis >= old.len()) {
        fail!(
            Node,
            "the shape {shape:?} copies axis {axis}, but the input is {}",
            show_shape(&old)
        );
    }
    // Without the copied axes, -1 has a meaning in an empty batch too.
    if let Some(free) = shape.iter().position(|&extent| extent == -1)
        && old.contains(&0)
    {
        let others = (0..old.len()).filter(|axis| !copied.contains(axis));
        let others: Vec<_> = others.map(|axis| old[axis]).collect();
        let given: Vec<_> = shape.iter().map(|extent| extent.unsigned_abs().max(1)).collect();
        shape[free] = (size(&others) / size(&given)) as i64;
    }
    for axis in copied {
        shape[axis] = old[axis] as i64;
    }
    node.give(node.input(0).reshape(shape))
}

/// The input and the shape broadcast each other.
fn expand(node: &Node) -> Result<()> {
    let own = node.input_shape(0)?;
    let given = extents("shape", &node.required_ints(1)?)?;
    let mut shape = [vec![1; own.len().saturating_sub(given.len())], given].concat();
    for (extent, &own) in shape.iter_mut().rev().zip(own.iter().rev()) {
        if *extent == 1 {
            *extent = own;
        }
    }
    node.give(node.input(0).broadcast_to(&shape))
}

fn slice(node: &Node) -> Result<()> {
    let shape = node.input_shape(0)?;
    let starts = required("starts", attribute_or_input(node, "starts", 1)?)?;
    let ends = required("ends", attribute_or_input(node, "ends", 2)?)?;
    let count = starts.len();
    let axes = attribute_or_input(node, "axes", 3)?.unwrap_or_else(|| (0..count as i64).collect());
    let steps = node.known_ints(4)?.unwrap_or_else(|| vec![1; count]);
    if [ends.len(), axes.len(), steps.len()] != [count; 3] {
        fail!(Node, "`starts`, `ends`, `axes` and `steps` must have one length");
    }
    let mut x = node.input(0);
    for (place, axis) in distinct_axes(&axes, shape.len())?.into_iter().enumerate() {
        // Unlike in Python, a start before the first element is that element when going down too.
        let start = starts[place].max(-(shape[axis] as i64));
        x = call!(node, "slice", x, start, ends[place], steps[place], axis = axis);
    }
    node.give(x)
}

/// Where a block's rows and columns lie among the channels.
#[derive(Clone, Copy)]
enum BlockOrder {
    /// They are the slowest.
    DepthColumnRow,
    /// They are the fastest.
    ColumnRowDepth,
}

fn blocks(attributes: &Attributes) -> Result<(u64, BlockOrder)> {
    let side = attributes.required_int("blocksize")?;
    let Ok(side @ 1..) = u32::try_from(side) else { fail!(Model, "`blocksize` cannot be {side}") };
    let orders = [("DCR", BlockOrder::DepthColumnRow), ("CRD", BlockOrder::ColumnRowDepth)];
    Ok((side.into(), attributes.choice("mode", &orders)?))
}

fn check_blocks(attributes: &Attributes) -> Result<()> {
    blocks(attributes).map(drop)
}

fn image_shape(node: &Node) -> Result<[u64; 4]> {
    let shape = node.input_shape(0)?;
    match shape[..].try_into() {
        Ok(shape) => Ok(shape),
        Err(_) => fail!(Node, "the input must be (N, C, H, W), but is {}", show_shape(&shape)),
    }
}

fn depth_to_space(node: &Node) -> Result<()> {
    let (side, order) = blocks(node)?;
    let [images, channels, height, width] = image_shape(node)?;
    let depth = channels / (side * side);
    let (apart, axes) = match order {
        BlockOrder::DepthColumnRow => {
            ([images, side, side, depth, height, width], [0, 3, 4, 1, 5, 2])
        }
        BlockOrder::ColumnRowDepth => {
            ([images, depth, side, side, height, width], [0, 1, 4, 2, 5, 3])
        }
    };
    let shape = [images, depth, height.saturating_mul(side), width.saturating_mul(side)];
    node.give(node.input(0).reshape(apart).transpose(&axes).reshape(shape))
}

fn space_to_depth(node: &Node) -> Result<()> {
    let (side, order) = blocks(node)?;
    let [images, channels, height, width] = image_shape(node)?;
    let axes = match order {
        BlockOrder::DepthColumnRow => [0, 3, 5, 1, 2, 4],
        BlockOrder::ColumnRowDepth => [0, 1, 3, 5, 2, 4],
    };
    let apart = [images, channels, height / side, side, width / side, side];
    let shape = [images, channels.saturating_mul(side * side), height / side, width / side];
    node.give(node.input(0).reshape(apart).transpose(&axes).reshape(shape))
}
