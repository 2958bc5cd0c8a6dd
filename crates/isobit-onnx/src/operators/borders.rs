//! Borders that are added or cut off.

use super::arguments::{attribute_or_input, distinct_axes, extents, positions, scalar};
use super::prelude::*;

pub const OPERATORS: &[Operator] = &[
    Operator::new("Pad", 2, "mode pads value", pad)
        .checked(|attributes| mode(attributes).map(drop)),
    Operator::new("CenterCropPad", 18, "axes", center_crop_pad),
];

#[derive(Clone, Copy)]
enum Mode {
    Constant,
    Reflect,
    Edge,
    Wrap,
}

fn mode(attributes: &Attributes) -> Result<Mode> {
    use Mode::*;
    let modes = [("constant", Constant), ("reflect", Reflect), ("edge", Edge), ("wrap", Wrap)];
    attributes.choice("mode", &modes)
}

/// These axes of the first input, or all of them.
fn chosen_axes(node: &Node, given: Option<Vec<i64>>) -> Result<Vec<usize>> {
    let rank = node.input_shape(0)?.len();
    given.map_or_else(|| Ok((0..rank).collect()), |axes| distinct_axes(&axes, rank))
}

fn pad(node: &Node) -> Result<()> {
    let pads = required("pads", attribute_or_input(node, "pads", 1)?)?;
    let axes = chosen_axes(node, node.known_ints(3)?)?;
    if pads.len() != 2 * axes.len() {
        fail!(Node, "`pads` has {} numbers for {} axes", pads.len(), axes.len());
    }
    let dtype = node.input_dtype(0)?;
    let value = match scalar(node, 2)? {
        Some(value) => value,
        None => node.value(node.float("value", 0.0)?),
    };
    let widths =
        (0..axes.len()).map(|place| (axes[place], [pads[place], pads[axes.len() + place]]));
    node.give(bordered(node, widths, mode(node)?, value.cast(dtype))?)
}

fn center_crop_pad(node: &Node) -> Result<()> {
    let shape = node.input_shape(0)?;
    let axes = chosen_axes(node, node.ints("axes")?.map(<[i64]>::to_vec))?;
    let wanted = extents("shape", &node.required_ints(1)?)?;
    if wanted.len() != axes.len() {
        fail!(Node, "`shape` has {} numbers for {} axes", wanted.len(), axes.len());
    }
    let widths = axes.into_iter().zip(wanted).map(|(axis, wanted)| {
        let growth = wanted as i64 - shape[axis] as i64;
        (axis, [growth / 2, growth - growth / 2])
    });
    node.give(bordered(node, widths, Mode::Constant, node.value(0).cast(node.input_dtype(0)?))?)
}

/// The first input with these widths before and after some axes. Negative ones are cut off first.
fn bordered<'g>(
    node: &Node<'g>,
    widths: impl Iterator<Item = (usize, [i64; 2])>,
    mode: Mode,
    value: Value<'g>,
) -> Result<Value<'g>> {
    let mut x = node.input(0);
    let shape = x.shape()?;
    let mut added = vec![[0; 2]; shape.len()];
    for (axis, ends) in widths {
        let [first, last] = ends.map(|width| width.min(0).unsigned_abs());
        let cut = first.saturating_add(last);
        let excess = cut.saturating_sub(shape[axis]);
        let widths = ends.map(|width| width.max(0).unsigned_abs());
        // A cut may go on into a constant border at the other end.
        let spare = if matches!(mode, Mode::Constant) { widths[0].max(widths[1]) } else { 0 };
        if excess > spare {
            fail!(Node, "the pads {ends:?} cut off more than the {} of axis {axis}", shape[axis]);
        }
        x = x.narrow(axis, first.min(shape[axis]), shape[axis].saturating_sub(cut), 1);
        added[axis] = widths.map(|width| width.saturating_sub(excess));
    }
    if added.iter().all(|&ends| ends == [0; 2]) {
        return Ok(x);
    }
    Ok(match mode {
        Mode::Constant => call!(node, "pad", x, added, value),
        Mode::Reflect => x.with("pad_reflect", added),
        Mode::Edge => x.with("pad_edge", added),
        Mode::Wrap => {
            for (axis, [before, after]) in
                added.into_iter().enumerate().filter(|each| each.1 != [0; 2])
            {
                let len = x.shape()?[axis];
                let count = len.saturating_add(before).saturating_add(after);
                x = call!(node, "take", x, (positions(node, count, 0) - before) % len, axis);
            }
            x
        }
    })
}
