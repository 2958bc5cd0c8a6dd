//! Pooling: a reduction of each window of the last one to three axes.

use isobit_layout::Layout;
use isobit_math::exact_sum::Statistic;

use super::indexing::padded;
use super::reductions::Over;
use super::sliding::{for_each_axis, paddings};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Reach, Real, TermValue, Window};
use crate::{DType, show_shape};

const MAX: &str =
    "x, size, stride=None, padding=0, dilation=1, *, ceil_mode=False, return_indices=False";
const AVERAGE: &str = "x, size, stride=None, padding=0, *, dilation=1, ceil_mode=False, \
                       count_include_pad=True, divisor_override=None";

pub const FUNCTIONS: &[Definition] = &[
    ("max_pool1d", MAX, |call| max_pool(call, 1)),
    ("max_pool2d", MAX, |call| max_pool(call, 2)),
    ("max_pool3d", MAX, |call| max_pool(call, 3)),
    ("avg_pool1d", AVERAGE, |call| average_pool(call, 1)),
    ("avg_pool2d", AVERAGE, |call| average_pool(call, 2)),
    ("avg_pool3d", AVERAGE, |call| average_pool(call, 3)),
];

/// The most views whose maximum one stage takes element by element.
const MOST_VIEWS: u64 = 27;
/// The most windows of an axis that reach into the padding and still get a stage each. With more,
/// a padded copy is quicker.
const MOST_AT_EDGES: u64 = 4;

/// The windows along one axis.
#[derive(Clone, Copy)]
struct Pooled {
    axis: usize,
    window: Window,
    /// The padding after the last element. With `ceil_mode`, the last window can pass it.
    after: u64,
}

fn pooled_axes(call: &FunctionCall, count: usize) -> Result<Vec<Pooled>> {
    let shape = call.value(0).shape();
    let name = call.written;
    let Some(first) = shape.len().checked_sub(count) else {
        fail!(Shape, "`{name}` needs {count} axes, but {} is {}", call.quote(0), show_shape(&shape))
    };
    let sizes = for_each_axis(call, "size", count, 1)?;
    let strides =
        for_each_axis(call, if call.has("stride") { "stride" } else { "size" }, count, 1)?;
    let paddings = paddings(call, count)?;
    let dilations = for_each_axis(call, "dilation", count, 1)?;
    let rounds_up = call.flag("ceil_mode")?;
    let along = |index: usize| {
        let axis = first + index;
        let extent = shape[axis];
        let size = sizes[index];
        let stride = strides[index];
        let dilation = dilations[index];
        let [before, after] = paddings[index];
        let reach = (size - 1).saturating_mul(dilation);
        if before.max(after) > reach {
            fail!(Value, "`padding` of `{name}` must be less than `size`, or a window is empty");
        }
        // No window starts after the last element.
        let room = if rounds_up { (after + (stride - 1)).min(reach) } else { after };
        match Window::fitted(extent, size, stride, dilation, [before, room]) {
            Some(window) if extent > 0 => Ok(Pooled { axis, window, after }),
            _ => fail!(
                Shape,
                "a window of {size} does not fit on axis {axis} of {}, which is {}",
                call.quote(0),
                show_shape(&shape)
            ),
        }
    };
    (0..count).map(along).collect()
}

/// `x` with borders of `value`, as wide as `widths` says for each pooled axis.
fn with_borders<'g>(
    x: Real<'g>,
    axes: &[Pooled],
    widths: impl Fn(&Pooled) -> [u64; 2],
    value: f64,
) -> Result<Real<'g>> {
    let mut all = vec![[0; 2]; x.shape().len()];
    axes.iter().for_each(|each| all[each.axis] = widths(each));
    padded(x, &all, x.constant(value))
}

/// `x` with `value` wherever a window reaches past it.
fn with_padding<'g>(x: Real<'g>, axes: &[Pooled], value: f64) -> Result<Real<'g>> {
    with_borders(x, axes, |each| each.window.widths(), value)
}

/// `x`, which is padded, with further axes that walk inside a window; and the reduction over those.
fn unfolded<'g>(x: Real<'g>, axes: &[Pooled]) -> Result<(Real<'g>, Over<'g>)> {
    let unfolded = for_windows(x, axes)?.view(|layout| {
        let open = |layout: Layout, each: &Pooled| each.window.unfold(&layout, each.axis);
        Ok((axes.iter().try_fold(layout.clone(), open)?, 0))
    })?;
    let inside = x.shape().len()..unfolded.shape().len();
    Ok((unfolded, Over::new(Reach::Axes(inside.collect()), false)))
}

/// `x`, ready for windows that may read an element several times.
fn for_windows<'g>(x: Real<'g>, axes: &[Pooled]) -> Result<Real<'g>> {
    let overlap = axes.iter().any(|each| each.window.stride < each.window.span());
    if overlap { x.rereadable() } else { Ok(x) }
}

fn least(x: Real) -> f64 {
    if x.dtype == DType::Bool { 0.0 } else { f64::NEG_INFINITY }
}

/// The greatest of each of `count` windows from `first` on, which have the same taps inside `x`.
fn greatest_of_views<'g>(x: Real<'g>, each: &Pooled, first: u64, count: u64) -> Result<Real<'g>> {
    let Window { extent, taps, stride, dilation, padding, .. } = each.window;
    let starts = (0..taps).filter_map(|tap| (first * stride + tap * dilation).checked_sub(padding));
    let mut views = starts
        .filter(|&start| start < extent)
        .map(|start| x.narrow(each.axis, start, count, stride as i64));
    let Some(best) = views.next() else {
        let mut shape = x.shape();
        shape[each.axis] = count;
        return Ok(x.constant(least(x)).broadcast(&shape));
    };
    views.try_fold(best?, |best, next| Ok(best.maximum(next?)))
}

/// The greatest of each window along one axis, for windows of a few taps.
fn greatest_along<'g>(x: Real<'g>, each: &Pooled) -> Result<Real<'g>> {
    let window @ Window { extent, count, stride, padding, .. } = each.window;
    let start = padding.div_ceil(stride).min(count);
    let end = count.saturating_sub(window.overhang().div_ceil(stride)).max(start);
    if count - (end - start) > MOST_AT_EDGES {
        let extent = padding + extent + window.overhang();
        let whole = Pooled { window: Window { extent, padding: 0, ..window }, ..*each };
        return greatest_of_views(with_padding(x, &[*each], least(x))?, &whole, 0, count);
    } else if end - start == count {
        return greatest_of_views(x, each, 0, count);
    }
    let alone = |position: u64| (position, 1);
    let inside = (start < end).then_some((start, end - start));
    let runs = (0..start).map(alone).chain(inside).chain((end..count).map(alone));
    let pieces = runs.map(|(first, count)| greatest_of_views(x, each, first, count));
    Real::join(&pieces.collect::<Result<Vec<_>>>()?, each.axis)
}

/// The greatest of each window, one axis after another.
fn greatest<'g>(x: Real<'g>, axes: &[Pooled]) -> Result<Real<'g>> {
    let mut x = for_windows(x, axes)?;
    let mut views = 1_u64;
    for each in axes {
        let taps = each.window.taps;
        if views > 1 && views.saturating_mul(taps) > MOST_VIEWS {
            x = x.stored()?;
            views = 1;
        }
        if taps > MOST_VIEWS {
            let (unfolded, over) = unfolded(with_padding(x, &[*each], least(x))?, &[*each])?;
            x = over.extreme(unfolded, false)?;
        } else {
            x = greatest_along(x, each)?;
            views *= taps;
        }
    }
    Ok(x.canonical())
}

/// The first place of each window's `best` element, counted over the pooled axes in C order.
fn places<'g>(x: Real<'g>, best: Real<'g>, axes: &[Pooled]) -> Result<Real<'g>> {
    let plane = &x.shape()[axes[0].axis..];
    let places = Real::positions(x.graph, plane.iter().product())?.reshape(plane)?;
    let places = (0..axes[0].axis).try_fold(places, |places, _| places.insert_axis(0))?;
    let (places, _) = unfolded(with_padding(places, axes, f64::INFINITY)?, axes)?;
    let (values, over) = unfolded(with_padding(x, axes, least(x))?, axes)?;
    let best = axes.iter().try_fold(best, |best, _| best.insert_axis(best.shape().len()))?;
    over.extreme((values.eq(best) | values.is_nan()).select(places, f64::INFINITY), true)
}

fn max_pool<'g>(call: &FunctionCall<'_, 'g>, count: usize) -> Result<TermValue<'g>> {
    let x = call.array(0)?;
    let axes = pooled_axes(call, count)?;
    let best = greatest(x, &axes)?;
    if !call.flag("return_indices")? {
        return Ok(best.into());
    }
    Ok(TermValue::Tuple(vec![best.into(), places(x, best, &axes)?.into()]))
}

/// The correctly rounded mean of each window, or such a sum over a divisor.
fn average_pool<'g>(call: &FunctionCall<'_, 'g>, count: usize) -> Result<TermValue<'g>> {
    let x = call.array(0)?;
    let axes = pooled_axes(call, count)?;
    let x = if x.dtype.is_float() { x } else { x.cast(DType::F64) };
    if call.has("divisor_override") {
        let divisor = call.single("divisor_override")?.to_real(call.graph, x.dtype)?;
        let (unfolded, over) = unfolded(with_padding(x, &axes, 0.0)?, &axes)?;
        return Ok((over.sum(unfolded)? / divisor).into());
    }
    let counts_padding = call.flag("count_include_pad")?;
    let counted = |each: &Pooled| match counts_padding {
        true => [each.window.padding, each.after.min(each.window.overhang())],
        false => [0; 2],
    };
    // Padding that does not count is NaN, which the mean skips. The array's own NaNs are put back.
    let skipped = |each: &Pooled| [0, 1].map(|end| each.window.widths()[end] - counted(each)[end]);
    let skip_nan = axes.iter().any(|each| skipped(each) != [0; 2]);
    let whole = with_borders(with_borders(x, &axes, counted, 0.0)?, &axes, skipped, f64::NAN)?;
    let (unfolded, over) = unfolded(whole, &axes)?;
    let mean = Over { skip_nan, ..over }.exact(Statistic::Mean, unfolded, None)?;
    if !skip_nan {
        return Ok(mean.into());
    }
    Ok(greatest(x.is_nan(), &axes)?.select(x.constant(f64::NAN), mean).canonical().into())
}
