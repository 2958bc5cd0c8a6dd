//! The operators of object detectors: pooling over regions, and choosing among boxes.

use super::sliding::{self, along, axes_of, shaped, working};
use crate::operators::prelude::*;

const ALIGN: &str =
    "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale";

pub const OPERATORS: &[Operator] = &[
    Operator::new("RoiAlign", 10, ALIGN, roi_align)
        .checked(|attributes| Alignment::of(attributes).map(drop))
        .limited("At most 1,024 samples along a side of a bin"),
    Operator::new("MaxRoiPool", 1, "pooled_shape spatial_scale", roi_pool),
    Operator::new("NonMaxSuppression", 10, "center_point_box", suppress),
];

/// The most samples along each side of a bin of `RoiAlign`.
const MOST_SAMPLES: i64 = 1024;
const IMAGES: &str = "(batch, channels, height, width)";

struct Alignment {
    takes_greatest: bool,
    /// Whether a pixel's centre is half a pixel from its corner.
    is_centred: bool,
}

impl Alignment {
    fn of(attributes: &Attributes) -> Result<Self> {
        let mut modes = [("half_pixel", true), ("output_half_pixel", false)];
        if attributes.opset < 16 {
            modes.reverse();
        }
        Ok(Self {
            takes_greatest: attributes.choice("mode", &[("avg", false), ("max", true)])?,
            is_centred: attributes.choice("coordinate_transformation_mode", &modes)?,
        })
    }
}

/// The samples along one side of the bins. Their arrays broadcast to
/// `(samples down, samples across, regions, channels, bins down, bins across)`.
struct Side<'g> {
    /// The pixel before each sample and the one after it, with their weights.
    taps: [(Value<'g>, Value<'g>); 2],
    /// How many samples each region has; and which those are.
    count: Value<'g>,
    is_used: Value<'g>,
}

/// The [`Side`] down the image if `axis` is 0, and that across it if it is 1.
fn side<'g>(node: &Node<'g>, axis: usize, bins: u64, alignment: &Alignment) -> Result<Side<'g>> {
    let len = node.input_shape(0)?[2 + axis];
    let regions = working(node.input(1))? * node.float("spatial_scale", 1.0)?;
    let dtype = regions.dtype()?;
    let regions = if alignment.is_centred { regions - 0.5 } else { regions };
    let [start, end] = [1, 3].map(|at| along(call!(node, "take", regions, at - axis, 1), 2, 6));
    let size = if alignment.is_centred { end - start } else { (end - start).with("maximum", 1) };
    let bin = size / bins;
    let (count, most) = match node.int("sampling_ratio", 0)? {
        ratio @ 1.. => (node.value(ratio).cast(dtype), ratio),
        _ => {
            let count = bin.apply("ceil");
            (count, node.read(count.cast(DType::I64).apply("max"))?.ints()?[0].max(1))
        }
    };
    if most > MOST_SAMPLES {
        fail!(Node, "a bin has {most} samples along a side; the limit is {MOST_SAMPLES}");
    }
    let numbers = |count: u64, axis| along(call!(node, "arange", count).cast(dtype), axis, 6);
    let sample = numbers(most as u64, axis);
    let place = start + numbers(bins, 4 + axis) * bin + (sample + 0.5) * bin / count;
    let is_used = sample.lt(count);
    let is_near = is_used & place.ge(-1) & place.le(len);
    let place = call!(node, "clip", is_near.select(place, 0), 0, len - 1);
    let before = place.apply("floor");
    let taps =
        [(before, 1 - (place - before)), (before + 1, place - before)].map(|(at, weight)| {
            (
                at.cast(DType::I64).with("minimum", len - 1).stored(),
                is_near.select(weight, 0).stored(),
            )
        });
    Ok(Side { taps, count, is_used })
}

fn roi_align(node: &Node) -> Result<()> {
    let alignment = Alignment::of(node)?;
    let [_, channels, height, width] = axes_of(node, 0, IMAGES)?;
    let [regions] = axes_of(node, 2, "(regions)")?;
    shaped(node, 1, &[regions, 4])?;
    let given = [node.int("output_height", 1)?, node.int("output_width", 1)?];
    let bins = sliding::at_least("output_height` and `output_width", &given, 2, 1)?;
    let dtype = node.input_dtype(0)?;
    if [regions, height, width].contains(&0) {
        return node.give(call!(node, "zeros", [regions, channels, bins[0], bins[1]], dtype));
    }
    let down = side(node, 0, bins[0], &alignment)?;
    let across = side(node, 1, bins[1], &alignment)?;
    let x = working(node.input(0))?;
    let image = along(node.input(2), 2, 6);
    let channel = along(call!(node, "arange", channels), 3, 6);
    let corners = down.taps.into_iter().flat_map(|(row, above)| {
        across.taps.map(|(column, beside)| above * beside * x.at([image, channel, row, column]))
    });
    let join = if alignment.takes_greatest { "maximum" } else { "+" };
    let samples = corners.reduce(|all, corner| all.with(join, corner)).expect("there are four");
    let y = if alignment.takes_greatest {
        let samples = (down.is_used & across.is_used).select(samples, f64::NEG_INFINITY);
        let has_any = down.count.gt(0) & across.count.gt(0);
        has_any.select(call!(node, "max", samples, [0, 1]), 0)
    } else {
        call!(node, "sum", samples, [0, 1]) / (down.count * across.count).with("maximum", 1)
    };
    node.give(y.cast(dtype))
}

fn roi_pool<'g>(node: &Node<'g>) -> Result<()> {
    let shape = axes_of::<4>(node, 0, IMAGES)?;
    let [count, _] = axes_of(node, 1, "(regions, 5)")?;
    shaped(node, 1, &[count, 5])?;
    let given = required("pooled_shape", node.ints("pooled_shape")?)?;
    let bins = sliding::at_least("pooled_shape", given, 2, 1)?;
    let regions = working(node.input(1))?;
    let dtype = regions.dtype()?;
    let scale = node.float("spatial_scale", 1.0)?;
    let column = |index: usize| call!(node, "take", regions, index, 1);
    let mut y = call!(node, "take", node.input(0), column(0).cast(DType::I64), 0);
    let mut has_any = node.value(true);
    // Each pass takes the last axis, and puts its bins before the other spatial axis.
    for axis in [1, 0] {
        let corner = |at: usize| along((column(at - axis) * scale).apply("round_away"), 0, 5);
        let start = corner(2);
        let bin = (corner(4) - start + 1).with("maximum", 1) / bins[axis];
        let number = along(call!(node, "arange", bins[axis]).cast(dtype), 2, 5);
        let place = call!(node, "arange", shape[2 + axis]).cast(dtype) - start;
        let is_inside =
            place.ge((number * bin).apply("floor")) & place.lt(((number + 1) * bin).apply("ceil"));
        y = call!(node, "max", is_inside.select(y.expand_dims(2), f64::NEG_INFINITY), -1);
        let own = call!(node, "any", is_inside, -1);
        has_any = has_any & if axis == 1 { own.apply("matrix_transpose") } else { own };
    }
    node.give(has_any.select(y, 0))
}

/// The least and the greatest coordinate of each box along one axis, and then along the other.
fn edges<'g>(node: &Node<'g>) -> Result<[Value<'g>; 4]> {
    let boxes = working(node.input(0))?;
    let is_centred = node.flag("center_point_box", false)?;
    let [[low, high], [left, right]] = [0, 1].map(|axis: i32| {
        let [a, b] = [axis, axis + 2].map(|index| call!(node, "take", boxes, index, 2));
        match is_centred {
            true => [a - b / 2, a + b / 2],
            false => [a.with("minimum", b), a.with("maximum", b)],
        }
    });
    Ok([low, high, left, right])
}

/// Whether the intersection of two boxes, over their union, is above a threshold.
fn overlap<'g>(a: [Value<'g>; 4], b: [Value<'g>; 4], threshold: Value<'g>) -> Value<'g> {
    let [height, width] =
        [0, 2].map(|at| a[at + 1].with("minimum", b[at + 1]) - a[at].with("maximum", b[at]));
    let area = |edges: [Value<'g>; 4]| (edges[1] - edges[0]) * (edges[3] - edges[2]);
    let shared = height * width;
    height.gt(0) & width.gt(0) & (shared / (area(a) + area(b) - shared)).gt(threshold)
}

/// All classes of all images go side by side. Each step takes the best box that is left, and drops
/// those that overlap it.
fn suppress<'g>(node: &Node<'g>) -> Result<()> {
    let [batch, classes, boxes] = axes_of(node, 1, "(batch, classes, boxes)")?;
    shaped(node, 0, &[batch, boxes, 4])?;
    let number = |input: usize| match node.optional(input) {
        Some(value) if value.size()? > 0 => Ok(Some(value.reshape([0; 0]).checked()?)),
        _ => Ok::<_, crate::Error>(None),
    };
    let none = || node.give(call!(node, "zeros", [0, 3], DType::I64));
    let most = if number(2)?.is_some() { node.required_ints(2)?[0].max(0) as u64 } else { 0 };
    if [batch, classes, boxes, most].contains(&0) {
        return none();
    }
    let threshold = number(3)?.unwrap_or(node.value(0));
    let scores = node.input(1);
    let mut kept = boxes;
    if let Some(least) = number(4)? {
        let counts = call!(node, "count_nonzero", scores.gt(least), -1).apply("max");
        // A power of two lets similar counts share their plans.
        let rounded = formula!(node, "i64(exp2(ceil(log2(f64(counts)))))", counts);
        kept = kept.min(node.read(rounded)?.ints()?[0] as u64);
    }
    if kept == 0 {
        return none();
    }
    let order = call!(node, "argsort", -scores, -1).narrow(2, 0, kept, 1);
    let in_order = |x: Value<'g>| call!(node, "take_along_axis", x, order, -1);
    let is_left = match number(4)? {
        Some(least) => in_order(scores).gt(least),
        None => order.ge(0),
    };
    let [low, high, left, right] = edges(node)?.map(|edge| in_order(edge.expand_dims(1)));
    let [order, is_left, edges @ ..] = node.computed([order, is_left, low, high, left, right])?;

    let steps = most.min(kept);
    let carried = [node.value(true), is_left];
    let scan =
        Scan { carried: &carried, sequences: &[call!(node, "arange", steps)], is_reversed: false };
    let results = node.scan_while(scan, |carried, _| {
        let places = call!(node, "arange", kept);
        let first = call!(node, "min", carried[1].select(places, kept), -1, keepdims = true);
        let inside = first.with("minimum", kept - 1);
        let of_first = |x: Value<'g>| call!(node, "take_along_axis", x, inside, -1).stored();
        let is_dropped = overlap(edges.map(of_first), edges, threshold) | places.eq(first);
        // Boxes are counted from 1 here, since the steps after the last give 0.
        let chosen = first.lt(kept).select(of_first(order) + 1, 0);
        Ok(vec![first.lt(kept).apply("any"), carried[1] & !is_dropped, chosen])
    })?;

    let chosen = results[2].transpose(&[1, 2, 0, 3]).apply("ravel") - 1;
    let [chosen, places] = node.computed([chosen, chosen.lt(0).apply("argsort")])?;
    let count = node.read(chosen.ge(0).apply("count_nonzero"))?.ints()?[0];
    let places = places.narrow(0, 0, count as u64, 1);
    let line = places.with("//", steps);
    let columns = [line.with("//", classes), line % classes, chosen.at([places])];
    node.give(call!(node, "stack", columns, 1))
}
