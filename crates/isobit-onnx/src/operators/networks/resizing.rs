//! Resizing, one axis after another from the last, and sampling on grids.

use super::sliding::{self, along, shaped, working};
use crate::operators::prelude::*;

const RESIZE: &str = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside \
                      extrapolation_value keep_aspect_ratio_policy mode nearest_mode";

pub const OPERATORS: &[Operator] = &[
    Operator::new("Upsample", 7, "mode scales", |node| {
        let scales = required("scales", node.floats("scales")?)?;
        upsample(node, scales.into_iter().map(f64::from).collect())
    })
    .checked(check),
    Operator::new("Upsample", 9, "mode", upsample_by_input).checked(check),
    Operator::new("Resize", 10, "mode", upsample_by_input).checked(check),
    Operator::new("Resize", 11, RESIZE, resize).checked(check),
    Operator::new("GridSample", 16, "align_corners mode padding_mode", grid_sample)
        .checked(|attributes| grid_modes(attributes).map(drop))
        .limited(sliding::LIMITS),
    Operator::new("AffineGrid", 20, "align_corners", affine_grid),
];

/// Up to this length, an f32 holds any position with room for its fraction.
const SHORT: u64 = 1 << 20;

/// How a position in the result becomes one in the input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Coordinates {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    HalfPixelForNearest,
    Crop,
}

/// Which element is the nearest.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rounding {
    HalfDown,
    HalfUp,
    Floor,
    Ceiling,
    /// Down along an axis that grows and up along one that shrinks, as before opset 11.
    ByScale,
}

/// What becomes of sizes that would change the ratio of the axes.
#[derive(Clone, Copy)]
enum Policy {
    Stretch,
    /// This picks one scale for all axes.
    Keep(fn(f64, f64) -> f64),
}

struct Method {
    /// The filter of `resample`, unless the nearest element is taken.
    filter: Option<&'static str>,
    coordinates: Coordinates,
    rounding: Rounding,
    policy: Policy,
}

/// What happens to one axis.
#[derive(Clone, Copy)]
struct Resized {
    axis: usize,
    old: u64,
    new: u64,
    /// The scale, unless it is `new / old`.
    scale: Option<f64>,
    /// The part that is kept, as fractions of the length.
    region: [f64; 2],
}

fn check(attributes: &Attributes) -> Result<()> {
    Method::of(attributes).map(drop)
}

impl Method {
    fn of(attributes: &Attributes) -> Result<Self> {
        use {Coordinates::*, Rounding::*};
        let filters = [("nearest", None), ("linear", Some("linear")), ("cubic", Some("cubic"))];
        let coordinates = [
            ("half_pixel", HalfPixel),
            ("half_pixel_symmetric", HalfPixelSymmetric),
            ("pytorch_half_pixel", PytorchHalfPixel),
            ("align_corners", AlignCorners),
            ("asymmetric", Asymmetric),
            ("tf_half_pixel_for_nn", HalfPixelForNearest),
            ("tf_crop_and_resize", Crop),
        ];
        let roundings = [
            ("round_prefer_floor", HalfDown),
            ("round_prefer_ceil", HalfUp),
            ("floor", Floor),
            ("ceil", Ceiling),
        ];
        let policies = [
            ("stretch", Policy::Stretch),
            ("not_larger", Policy::Keep(f64::min)),
            ("not_smaller", Policy::Keep(f64::max)),
        ];
        Ok(Self {
            filter: attributes.choice("mode", &filters)?,
            coordinates: attributes.choice("coordinate_transformation_mode", &coordinates)?,
            rounding: attributes.choice("nearest_mode", &roundings)?,
            policy: attributes.choice("keep_aspect_ratio_policy", &policies)?,
        })
    }

    /// The f64 position in the input of each position in the result.
    fn positions<'g>(&self, node: &Node<'g>, resized: &Resized) -> Value<'g> {
        let Resized { old, new, region: [start, end], .. } = *resized;
        let number = |number: f64| node.builder().argument(number);
        let places = call!(node, "arange", new).cast(DType::F64);
        let scaled = |y: Value<'g>| match resized.scale {
            None => y * old / new,
            // A scale is an f32, which stands for a ratio such as 0.6 only in f32's own arithmetic.
            Some(scale) if self.filter.is_none() && old.max(new) <= SHORT => {
                (y / number(scale)).cast(DType::F32).cast(DType::F64)
            }
            Some(scale) => y / number(scale),
        };
        let last = (old - 1) as f64;
        match self.coordinates {
            Coordinates::PytorchHalfPixel | Coordinates::AlignCorners if new == 1 => places,
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => scaled(places + 0.5) - 0.5,
            Coordinates::HalfPixelSymmetric => {
                let offset = resized.scale.map_or(0.0, |scale| old as f64 - new as f64 / scale);
                scaled(places + 0.5) + number(offset / 2.0) - 0.5
            }
            Coordinates::AlignCorners => places * (old - 1) / (new - 1),
            Coordinates::Asymmetric => scaled(places),
            Coordinates::HalfPixelForNearest => scaled(places + 0.5),
            Coordinates::Crop if new == 1 => places + number((start + end) / 2.0 * last),
            Coordinates::Crop => {
                places * number((end - start) * last) / (new - 1) + number(start * last)
            }
        }
    }

    /// Whether the nearest elements are each element, so many times over.
    fn repeats(&self, resized: &Resized) -> Option<u64> {
        use {Coordinates::*, Rounding::*};
        let times = resized.new / resized.old;
        let is_whole = times * resized.old == resized.new && resized.scale() == times as f64;
        let is_centred = match self.coordinates {
            HalfPixel | HalfPixelSymmetric | PytorchHalfPixel => {
                matches!(self.rounding, HalfDown | HalfUp)
            }
            Asymmetric | HalfPixelForNearest => matches!(self.rounding, Floor | ByScale),
            AlignCorners | Crop => false,
        };
        (is_whole && is_centred).then_some(times)
    }

    fn along<'g>(&self, node: &Node<'g>, x: Value<'g>, resized: &Resized) -> Result<Value<'g>> {
        let axis = resized.axis;
        let positions = self.positions(node, resized);
        if let Some(filter) = self.filter {
            let is_smoothed = node.flag("antialias", false)?;
            let stretch = if is_smoothed { 1.0 / resized.scale() } else { 1.0 };
            return Ok(call!(
                node,
                "resample",
                x,
                positions,
                filter,
                axis = axis,
                stretch = stretch,
                a = node.float("cubic_coeff_a", -0.75)?,
                exclude_outside = node.flag("exclude_outside", false)?
            ));
        }
        if let Some(times) = self.repeats(resized) {
            // Once the last axis is stored, the others repeat whole rows.
            let repeated = call!(node, "repeat", x, times, axis);
            return Ok(if axis + 1 == x.rank()? { repeated.stored() } else { repeated });
        }
        let nearest = match self.rounding {
            Rounding::HalfDown => (positions - 0.5).apply("ceil"),
            Rounding::HalfUp => (positions + 0.5).apply("floor"),
            Rounding::Ceiling => positions.apply("ceil"),
            Rounding::ByScale if resized.scale() < 1.0 => positions.apply("ceil"),
            Rounding::Floor | Rounding::ByScale => positions.apply("floor"),
        };
        Ok(call!(node, "resample", x, nearest, "nearest", axis = axis))
    }

    /// Gives the first input with these axes resized.
    fn apply(&self, node: &Node, mut axes: Vec<Resized>) -> Result<()> {
        let x = node.input(0);
        let dtype = x.dtype()?;
        let mut shape = x.shape()?;
        axes.iter().for_each(|each| shape[each.axis] = each.new);
        if shape.contains(&0) {
            return node.give(call!(node, "zeros", shape, dtype));
        } else if x.size()? == 0 {
            fail!(Node, "an empty tensor cannot be resized to {}", show_shape(&shape));
        }
        axes.retain(|each| {
            each.new != each.old || each.scale() != 1.0 || each.region != [0.0, 1.0]
        });
        axes.sort_by_key(|each| std::cmp::Reverse(each.axis));
        let is_filtered = self.filter.is_some() && !axes.is_empty();
        let first = if is_filtered { x.cast(dtype.promote(DType::F32)) } else { x };
        let mut y = axes.iter().try_fold(first, |y, each| self.along(node, y, each))?;
        if is_filtered && dtype.is_integer() {
            y = y.apply("rint").apply(&format!("sat_{}", dtype.name()));
        }
        y = y.cast(dtype);
        for each in axes.iter().filter(|_| self.coordinates == Coordinates::Crop) {
            let positions = along(self.positions(node, each), each.axis, shape.len());
            let beyond = node.value(node.float("extrapolation_value", 0.0)?).cast(dtype);
            y = (positions.lt(0) | positions.gt(each.old - 1)).select(beyond, y);
        }
        node.give(y)
    }
}

impl Resized {
    fn by_scale(axis: usize, old: u64, scale: f64) -> Result<Self> {
        if !(scale > 0.0 && scale.is_finite()) {
            fail!(Node, "a scale must be above 0, and not {scale}");
        }
        // ONNX infers the shape in f32, where 10 times 0.7 is 7.
        let length = old as f64 * scale;
        let new = if length <= SHORT as f64 { length as f32 as u64 } else { length as u64 };
        Ok(Self { axis, old, new, scale: Some(scale), region: [0.0, 1.0] })
    }

    fn scale(&self) -> f64 {
        self.scale.unwrap_or(self.new as f64 / self.old as f64)
    }
}

/// The axes for the scales that a node gives for them.
fn by_scales(node: &Node, axes: &[usize], scales: &[f64]) -> Result<Vec<Resized>> {
    if scales.len() != axes.len() {
        fail!(Node, "there are {} scales for {} axes", scales.len(), axes.len());
    }
    let shape = node.input_shape(0)?;
    axes.iter().zip(scales).map(|(&at, &scale)| Resized::by_scale(at, shape[at], scale)).collect()
}

fn by_sizes(node: &Node, axes: &[usize], sizes: &[i64], policy: Policy) -> Result<Vec<Resized>> {
    let shape = node.input_shape(0)?;
    let sizes = sliding::at_least("sizes", sizes, axes.len(), 0)?;
    let stretched =
        |(&axis, new)| Resized { axis, old: shape[axis], new, scale: None, region: [0.0, 1.0] };
    let mut all: Vec<_> = axes.iter().zip(sizes).map(stretched).collect();
    if let Policy::Keep(pick) = policy
        && let Some(scale) = all.iter().map(Resized::scale).reduce(pick)
    {
        for each in &mut all {
            each.new = (scale * each.old as f64).round() as u64;
            each.scale = Some(scale);
        }
    }
    Ok(all)
}

fn upsample_by_input(node: &Node) -> Result<()> {
    upsample(node, node.read(node.input(1))?.floats())
}

fn upsample(node: &Node, scales: Vec<f64>) -> Result<()> {
    let axes: Vec<_> = (0..node.input_shape(0)?.len()).collect();
    let method = Method {
        coordinates: Coordinates::Asymmetric,
        rounding: Rounding::ByScale,
        ..Method::of(node)?
    };
    method.apply(node, by_scales(node, &axes, &scales)?)
}

fn resize(node: &Node) -> Result<()> {
    let method = Method::of(node)?;
    let rank = node.input_shape(0)?.len();
    let axes: Vec<_> = match node.ints("axes")? {
        Some(axes) => axes.iter().map(|&axis| axis_of(axis, rank)).collect::<Result<_>>()?,
        None => (0..rank).collect(),
    };
    if (1..axes.len()).any(|place| axes[..place].contains(&axes[place])) {
        fail!(Node, "`axes` has an axis twice");
    }
    let scales = node.known_floats(2)?.filter(|scales| !scales.is_empty());
    let sizes = node.known_ints(3)?.filter(|sizes| !sizes.is_empty());
    let mut resized = match (scales, sizes) {
        (Some(scales), None) => by_scales(node, &axes, &scales)?,
        (None, Some(sizes)) => by_sizes(node, &axes, &sizes, method.policy)?,
        _ => fail!(Node, "exactly one of `scales` and `sizes` must be given"),
    };
    if method.coordinates == Coordinates::Crop {
        let Some(roi) = node.known_floats(1)?.filter(|roi| roi.len() == 2 * axes.len()) else {
            fail!(Node, "`roi` needs a start and an end for each of {} axes", axes.len())
        };
        for (index, each) in resized.iter_mut().enumerate() {
            each.region = [roi[index], roi[axes.len() + index]];
        }
    }
    method.apply(node, resized)
}

/// The filter and the padding of a `GridSample`.
fn grid_modes(attributes: &Attributes) -> Result<[&'static str; 2]> {
    let filters = ["linear", "bilinear", "nearest", "cubic", "bicubic"].map(|name| (name, name));
    let paddings = ["zeros", "border", "reflection"].map(|name| (name, name));
    Ok([attributes.choice("mode", &filters)?, attributes.choice("padding_mode", &paddings)?])
}

fn grid_sample(node: &Node) -> Result<()> {
    let [filter, padding] = grid_modes(node)?;
    let dtype = node.input_dtype(0)?;
    let x = node.input(0);
    let x = if filter == "nearest" { x } else { x.cast(dtype.promote(DType::F32)) };
    let align_corners = node.flag("align_corners", false)?;
    let y = call!(node, "grid_sample", x, node.input(1), filter, padding, align_corners);
    node.give(y.cast(dtype))
}

fn affine_grid(node: &Node) -> Result<()> {
    let given = node.required_ints(1)?;
    let size = sliding::at_least("size", &given, given.len().clamp(4, 5), 0)?;
    let rank = size.len() - 2;
    shaped(node, 0, &[size[0], rank as u64, rank as u64 + 1])?;
    let theta = working(node.input(0))?;
    let shape = [&size[..1], &vec![1; rank], &[rank as u64]].concat();
    let column = |index: usize| call!(node, "take", theta, index, 2).reshape(&shape);
    let inset = u64::from(node.flag("align_corners", false)?);
    let mut grid = column(rank);
    for (axis, &len) in size[2..].iter().enumerate() {
        // From the centre of the axis, in half pixels.
        let places = call!(node, "arange", len) * 2 + 1 - len;
        let places = (places / len.saturating_sub(inset).max(1)).cast(theta.dtype()?);
        grid = call!(node, "fma", along(places, axis, rank + 1), column(rank - 1 - axis), grid);
    }
    node.give(grid.cast(node.input_dtype(0)?))
}
