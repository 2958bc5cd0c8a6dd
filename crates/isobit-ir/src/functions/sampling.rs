//! Arrays read between their elements: resizing, and sampling on a grid.
//!
//! Each result is a weighted sum of some elements, its taps. Their places and weights are tables,
//! which all channels share.

use isobit_layout::Layout;
use isobit_math::exact_sum::Statistic;
use isobit_math::op::Op;

use super::accurate::Working;
use super::reductions::Over;
use super::sliding::for_each_axis;
use super::{Definition, FunctionCall, shapes};
use crate::error::{Result, fail};
use crate::graph::{NodeKind, Reach, Real, TermValue};
use crate::{DType, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    (
        "interpolate",
        "x, shape, mode='linear', *, align_corners=False, antialias=False",
        interpolate,
    ),
    (
        "resample",
        "x, positions, mode='linear', *, axis=-1, stretch=1, a=-0.75, exclude_outside=False",
        resample,
    ),
    (
        "grid_sample",
        "x, grid, mode='linear', padding_mode='zeros', align_corners=False, *, normalized=True",
        grid_sample,
    ),
];

/// The most taps that are a chain of `fma`: those of a cubic filter over three axes.
const MOST_CHAINED: u64 = 64;
/// The slope of PyTorch's cubic filter at a distance of 1, and of the one that it shrinks with.
const USUAL_SLOPE: f64 = -0.75;
const ANTIALIAS_SLOPE: f64 = -0.5;
/// Coordinates are held within this, where they are whole numbers far from overflow.
const FURTHEST: f64 = (1_u64 << 53) as f64;

#[derive(Clone, Copy, PartialEq)]
enum Filter {
    Nearest,
    Linear,
    /// Keys' cubic, with its slope at a distance of 1.
    Cubic(f64),
}

/// What a sample finds outside the array.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outside {
    Zeros,
    /// The nearest element.
    Border,
    Reflection,
    /// Nothing: the other taps share the weight.
    Excluded,
}

const PADDING_MODES: [(&str, Outside); 3] =
    [("zeros", Outside::Zeros), ("border", Outside::Border), ("reflection", Outside::Reflection)];

impl Filter {
    /// The call's `mode`.
    fn of(call: &FunctionCall, slope: f64) -> Result<Self> {
        let cubic = Self::Cubic(slope);
        let modes = [
            ("nearest", Self::Nearest),
            ("linear", Self::Linear),
            ("bilinear", Self::Linear),
            ("trilinear", Self::Linear),
            ("cubic", cubic),
            ("bicubic", cubic),
        ];
        call.choice("mode", &modes)
    }

    /// The weight of an element at a distance that is not negative.
    fn weight(self, distance: Real) -> Real {
        match self {
            Self::Nearest => distance.constant(1.0).broadcast_like(distance),
            Self::Linear => (1.0 - distance).maximum(0.0),
            Self::Cubic(slope) => {
                // As products of their roots, the pieces are exactly 0 at whole distances.
                let past_one = distance - 1.0;
                let near = past_one * (distance * (slope + 2.0) - 1.0).fma(distance, -1.0);
                let far = past_one * (distance - 2.0) * (distance - 2.0) * slope;
                distance.ge(2.0).select(distance.constant(0.0), distance.le(1.0).select(near, far))
            }
        }
    }
}

/// How one axis is sampled.
#[derive(Clone, Copy)]
struct Sampler {
    filter: Filter,
    /// How many times wider the filter is made, at least 1.
    stretch: f64,
    outside: Outside,
    /// Whether reflections turn at the centres of the outer elements, and not at their edges.
    align_corners: bool,
}

/// For each tap along the first axis, the places that it reads and their weights.
#[derive(Clone, Copy)]
struct Taps<'g> {
    places: Real<'g>,
    weights: Real<'g>,
}

impl Sampler {
    /// The taps for some float coordinates on an axis of `len`, which is not 0.
    fn taps<'g>(self, coordinates: Real<'g>, len: u64) -> Result<Taps<'g>> {
        let coordinates = coordinates.maximum(-FURTHEST).minimum(FURTHEST);
        let (whole, side) = match self.filter {
            Filter::Nearest => (coordinates.apply(Op::Rint), 0),
            Filter::Linear => (coordinates.apply(Op::Floor), self.stretch.ceil() as u64),
            Filter::Cubic(_) => (coordinates.apply(Op::Floor), (2.0 * self.stretch).ceil() as u64),
        };
        let mut shape = vec![side.saturating_mul(2).max(1)];
        Layout::row_major(&[&shape[..], &coordinates.shape()].concat())?;
        let steps = Real::positions(coordinates.graph, shape[0])?;
        shape.resize(1 + coordinates.shape().len(), 1);
        let steps = (steps - steps.argument(side.max(1) as i64 - 1)).reshape(&shape)?;
        let distance = (steps.cast(whole.dtype) - (coordinates - whole)).abs();
        let is_stretched = self.stretch > 1.0;
        let distance = if is_stretched { distance / self.stretch } else { distance };
        let mut weights = self.filter.weight(distance);

        let mut places = whole.cast(DType::I64) + steps;
        let last = places.argument(len as i64 - 1);
        match self.outside {
            Outside::Zeros | Outside::Excluded => {
                let is_outside = places.lt(0.0) | places.gt(last);
                weights = is_outside.select(weights.constant(0.0), weights);
            }
            Outside::Reflection => {
                let turn = if self.align_corners { last + last } else { last + last + 1.0 };
                let period = if self.align_corners { turn } else { turn + 1.0 };
                let phase = places.int_op(Op::IntFloorModulo, &[period]);
                places = phase.minimum(turn - phase);
            }
            Outside::Border => {}
        }
        if is_stretched || self.outside == Outside::Excluded {
            let total = Over::new(Reach::Axes([0][..].into()), true).sum(weights)?;
            weights = weights / total.eq(0.0).select(total.constant(1.0), total);
        }
        Ok(Taps { places: places.maximum(0.0).minimum(last), weights })
    }

    /// `x` at a vector of f64 positions along an axis.
    fn along<'g>(self, x: Real<'g>, axis: usize, positions: Real<'g>) -> Result<Real<'g>> {
        let shape = x.shape();
        let Taps { places, weights } = self.taps(positions, shape[axis])?;
        let places = places.stored()?;
        if self.filter == Filter::Nearest {
            return x.take(axis, places.at(0, 0)?);
        }
        let x = in_memory(x)?;
        let weights = weights.cast(x.dtype).stored()?;
        let after = vec![1; shape.len() - axis - 1];
        let weights = weights.reshape(&[&weights.shape()[..], &after].concat())?;
        if places.shape()[0] <= MOST_CHAINED {
            return Taps { places, weights }.sum(|places| x.take(axis, places));
        }
        let over = Over::new(Reach::Axes([axis][..].into()), false);
        let elements = weights.eq(0.0).select(x.constant(0.0), x.take(axis, places)?);
        over.exact(Statistic::Dot, elements, Some(weights))
    }
}

impl<'g> Taps<'g> {
    /// The weighted sum of what `read` finds at the places. A weight of 0 leaves its element out.
    fn sum(self, read: impl Fn(Real<'g>) -> Result<Real<'g>>) -> Result<Real<'g>> {
        (0..self.places.shape()[0]).try_fold(self.weights.constant(0.0), |sum, tap| {
            let weight = self.weights.at(0, tap)?;
            Ok(weight.eq(0.0).select(sum, read(self.places.at(0, tap)?)?.fma(weight, sum)))
        })
    }

    /// Each tap of these with each of those along the next axis, which has `len` elements.
    fn by(self, next: Self, len: u64) -> Result<Self> {
        let mut shape = next.places.shape();
        shape[0] *= self.places.shape()[0];
        let places = self.places.insert_axis(1)? * self.places.argument(len as i64) + next.places;
        let weights = self.weights.insert_axis(1)? * next.weights;
        Ok(Self { places: places.reshape(&shape)?, weights: weights.reshape(&shape)? })
    }
}

/// `x`, stored unless it is a load. Each tap would compute it again.
fn in_memory(x: Real) -> Result<Real> {
    if matches!(x.graph.node(x.exact).kind, NodeKind::Load(_)) { Ok(x) } else { x.stored() }
}

fn need_elements(call: &FunctionCall, extents: &[u64]) -> Result<()> {
    if extents.contains(&0) {
        fail!(
            Shape,
            "`{}` has nothing to sample on an empty axis of {}",
            call.written,
            call.quote(0)
        );
    }
    Ok(())
}

/// Does `work` on the first argument: as it is for the nearest element, and else as floats.
fn filtered<'g>(
    call: &FunctionCall<'_, 'g>,
    filter: Filter,
    work: impl Fn(Real<'g>) -> Result<Real<'g>>,
) -> Result<TermValue<'g>> {
    if filter == Filter::Nearest {
        return call.value(0).map_parts(call.graph, work);
    }
    let working = Working::of(call, 1)?;
    Ok(working.finish(work(call.real(0, working.dtype())?)?))
}

/// A parameter that is a finite number, known before the run.
fn number(call: &FunctionCall, parameter: &str) -> Result<f64> {
    match call.named(parameter).known() {
        Some(number) if number.is_finite() => Ok(number),
        _ => fail!(Type, "`{parameter}` of `{}` must be a finite number", call.written),
    }
}

fn resample<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let shape = call.value(0).shape();
    let axis = call.checked_axis(call.whole("axis", call.named("axis"))?, shape.len())?;
    need_elements(call, &[shape[axis]])?;
    let positions = call.real(1, DType::F64)?;
    if positions.shape().len() != 1 {
        let shape = show_shape(&positions.shape());
        fail!(Shape, "`{}` needs a vector, but {} is {shape}", call.written, call.quote(1));
    }
    let sampler = Sampler {
        filter: Filter::of(call, number(call, "a")?)?,
        stretch: number(call, "stretch")?.max(1.0),
        outside: if call.flag("exclude_outside")? { Outside::Excluded } else { Outside::Border },
        align_corners: false,
    };
    filtered(call, sampler.filter, |x| sampler.along(x, axis, positions))
}

/// PyTorch's `interpolate`, on the last axes from the last to the first.
fn interpolate<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let sizes = for_each_axis(call, "shape", shapes::extents(call)?.len(), 1)?;
    let shape = call.value(0).shape();
    let Some(first) = shape.len().checked_sub(sizes.len()) else {
        let shape = show_shape(&shape);
        let name = call.written;
        fail!(Shape, "`{name}` needs {} axes, but {} is {shape}", sizes.len(), call.quote(0))
    };
    need_elements(call, &shape[first..])?;
    let align_corners = call.flag("align_corners")?;
    let antialias = call.flag("antialias")?;
    let filter = Filter::of(call, if antialias { ANTIALIAS_SLOPE } else { USUAL_SLOPE })?;
    let outside = if antialias { Outside::Excluded } else { Outside::Border };
    let resized = |x: Real<'g>, (index, &size): (usize, &u64)| {
        let len = shape[first + index];
        if len == size {
            return Ok(x);
        }
        let places = Real::positions(call.graph, size)?.cast(DType::F64);
        let [old, new] = match align_corners && filter != Filter::Nearest {
            true => [len - 1, (size - 1).max(1)],
            false => [len, size],
        };
        let scaled = |y: Real<'g>| y * y.argument(old as i64) / y.argument(new as i64);
        let positions = match filter {
            Filter::Nearest => scaled(places).apply(Op::Floor),
            _ if align_corners => scaled(places),
            _ => scaled(places + 0.5) - 0.5,
        };
        let stretch = if antialias { (old as f64 / new as f64).max(1.0) } else { 1.0 };
        Sampler { filter, stretch, outside, align_corners }.along(x, first + index, positions)
    };
    filtered(call, filter, |x| sizes.iter().enumerate().rev().try_fold(x, &resized))
}

/// PyTorch's `grid_sample`, over one to three axes.
fn grid_sample<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let shape = call.value(0).shape();
    let given = call.value(1).shape();
    let rank = shape.len().saturating_sub(2);
    let points = match &given[..] {
        [images, points @ .., own] if *own == rank as u64 && shape.first() == Some(images) => {
            points
        }
        _ => &[],
    };
    if points.is_empty() || !(1..=3).contains(&rank) {
        fail!(
            Shape,
            "`{}` needs images (N, C, ...) with 1 to 3 more axes, and a grid (N, ..., axes), but \
             {} is {} and {} is {}",
            call.written,
            call.quote(0),
            show_shape(&shape),
            call.quote(1),
            show_shape(&given)
        );
    }
    need_elements(call, &shape[2..])?;
    let sampler = Sampler {
        filter: Filter::of(call, USUAL_SLOPE)?,
        stretch: 1.0,
        outside: call.choice("padding_mode", &PADDING_MODES)?,
        align_corners: call.flag("align_corners")?,
    };
    let is_normalized = call.flag("normalized")?;
    let grid = call.real(1, call.value(1).dtype()?.to_float().promote(DType::F32))?;
    let grid = grid.insert_axis(1)?;
    let along = |index: usize| {
        let len = shape[2 + index];
        // A grid has the coordinate on the last axis first.
        let given = grid.at(given.len(), (rank - 1 - index) as u64)?;
        let coordinates = match (is_normalized, sampler.align_corners) {
            (false, _) => given,
            (true, true) => (given + 1.0) * 0.5 * given.argument(len as i64 - 1),
            (true, false) => ((given + 1.0) * given.argument(len as i64) - 1.0) * 0.5,
        };
        sampler.taps(coordinates, len)
    };
    let taps = (1..rank).try_fold(along(0)?, |taps, at| taps.by(along(at)?, shape[2 + at]))?;
    let places = taps.places.stored()?;
    filtered(call, sampler.filter, |x| {
        let planes = in_memory(x)?.reshape(&[shape[0], shape[1], shape[2..].iter().product()])?;
        let read = |places| planes.gather(2, points, places);
        if sampler.filter != Filter::Nearest {
            return Taps { places, weights: taps.weights.cast(x.dtype).stored()? }.sum(read);
        }
        Ok(taps.weights.at(0, 0)?.eq(0.0).select(x.constant(0.0), read(places.at(0, 0)?)?))
    })
}
