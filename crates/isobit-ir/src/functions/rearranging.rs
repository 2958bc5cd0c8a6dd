//! Axes moved or dropped, and elements repeated, rotated or subtracted from their neighbours.

use isobit_layout::Layout;

use super::lists::vector;
use super::order::search::{Side, count_before};
use super::shapes::{along, check_rank, flattened, moved, swapped};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};
use crate::{DType, show_shape};

/// The most differences that `diff` takes. Each adds to the graph.
const MOST_DIFFERENCES: u64 = 256;

pub const FUNCTIONS: &[Definition] = &[
    ("squeeze", "x, axis=None", |call| moved(call, squeeze)),
    ("swapaxes", "x, axis1, axis2", |call| {
        let axes = two_axes(call)?;
        moved(call, |_, x| swapped(x, axes))
    }),
    ("moveaxis", "x, source, destination", |call| moved(call, moveaxis)),
    ("roll", "x, shift, axis=None", |call| moved(call, roll)),
    ("repeat", "x, repeats, axis=None", |call| moved(call, repeat)),
    ("tile", "x, reps", |call| moved(call, tile)),
    ("diff", "x, n=1, axis=-1, prepend=None, append=None", diff),
];

/// The parameters `axis1` and `axis2`, as axes of the first argument.
pub fn two_axes(call: &FunctionCall) -> Result<[usize; 2]> {
    let rank = call.value(0).shape().len();
    let axis = |name| call.checked_axis(call.whole(name, call.named(name))?, rank);
    Ok([axis("axis1")?, axis("axis2")?])
}

/// `x` with one axis in another place.
pub fn axis_moved(x: Real, from: usize, to: usize) -> Result<Real> {
    let mut order: Vec<_> = (0..x.shape().len()).filter(|&axis| axis != from).collect();
    order.insert(to, from);
    if from == to { Ok(x) } else { x.permute(&order) }
}

/// A parameter that is one or more whole numbers.
fn numbers(call: &FunctionCall, parameter: &str) -> Result<Vec<i64>> {
    match call.wholes(parameter)? {
        Some(numbers) => Ok(numbers),
        None => fail!(Type, "`{parameter}` of `{}` cannot be `None`", call.written),
    }
}

/// [`numbers`] that are not negative.
fn counts(call: &FunctionCall, parameter: &str) -> Result<Vec<u64>> {
    let count = |number: i64| match u64::try_from(number) {
        Ok(count) => Ok(count),
        Err(_) => fail!(Value, "`{parameter}` of `{}` cannot be negative", call.written),
    };
    numbers(call, parameter)?.into_iter().map(count).collect()
}

fn squeeze<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let shape = x.shape();
    let mut axes = call.axes(shape.len())?;
    axes.iter().try_for_each(|&axis| x.need_closed_axis(axis))?;
    if !call.has("axis") {
        axes.retain(|axis| shape[*axis] == 1);
    } else if let Some(axis) = axes.iter().find(|&&axis| shape[axis] != 1) {
        let shape = show_shape(&shape);
        fail!(Shape, "{} is {shape}, so `{}` cannot drop axis {axis}", call.quote(0), call.written);
    }
    x.squeeze(&axes)
}

fn moveaxis<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let rank = x.shape().len();
    let axes = |parameter| -> Result<Vec<usize>> {
        let given = numbers(call, parameter)?.into_iter().map(|axis| call.checked_axis(axis, rank));
        let axes = given.collect::<Result<Vec<_>>>()?;
        if (1..axes.len()).any(|place| axes[..place].contains(&axes[place])) {
            fail!(Shape, "`{parameter}` of `{}` has an axis twice", call.written);
        }
        Ok(axes)
    };
    let sources = axes("source")?;
    let destinations = axes("destination")?;
    if sources.len() != destinations.len() {
        fail!(Shape, "`{}` needs one destination for each source", call.written);
    }
    let mut order: Vec<_> = (0..rank).filter(|axis| !sources.contains(axis)).collect();
    let mut moves: Vec<_> = destinations.into_iter().zip(sources).collect();
    moves.sort_unstable();
    for (destination, source) in moves {
        order.insert(destination, source);
    }
    x.permute(&order)
}

fn roll<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let (mut rolled, axes) = match call.wholes("axis")? {
        Some(axes) => (x, axes),
        None => (flattened(x)?, vec![0]),
    };
    let shape = rolled.shape();
    let shifts = numbers(call, "shift")?;
    let Some(pairs) = crate::graph::broadcast(&[shifts.len() as u64], &[axes.len() as u64]) else {
        fail!(Shape, "`{}` has {} shifts for {} axes", call.written, shifts.len(), axes.len())
    };
    let mut totals = vec![0_i128; shape.len()];
    for (&shift, &axis) in shifts.iter().cycle().zip(axes.iter().cycle()).take(pairs[0] as usize) {
        totals[call.checked_axis(axis, shape.len())?] += i128::from(shift);
    }
    for (axis, (total, &len)) in totals.into_iter().zip(&shape).enumerate() {
        if total != 0 {
            rolled.need_closed_axis(axis)?;
        }
        let shift = total.rem_euclid(len.max(1).into()) as u64;
        if shift != 0 {
            let end = rolled.narrow(axis, len - shift, shift, 1)?;
            rolled = Real::join(&[end, rolled.narrow(axis, 0, len - shift, 1)?], axis)?;
        }
    }
    rolled.reshape(&x.shape())
}

/// `x` with `axis` so many times as long. `new` is where the copies are counted: at `axis` for
/// copies of the whole, and after it for copies of each element.
fn stretched(x: Real, axis: usize, new: usize, times: u64) -> Result<Real> {
    if times == 1 {
        return Ok(x);
    }
    let mut apart = x.shape();
    apart.insert(new, times);
    Layout::row_major(&apart)?;
    let mut together = x.shape();
    together[axis] = together[axis].saturating_mul(times);
    x.rereadable()?.insert_axis(new)?.broadcast(&apart).reshape(&together)
}

fn repeat<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let (x, axis) = along(call, x)?;
    x.need_closed()?;
    let counts = counts(call, "repeats")?;
    let len = x.shape()[axis];
    if let [times] = counts[..] {
        return stretched(x, axis, axis + 1, times);
    } else if counts.len() as u64 != len {
        fail!(Shape, "`{}` has {} counts for {len} positions", call.written, counts.len());
    }
    let mut total = 0_u64;
    let mut ends = Vec::new();
    for count in counts {
        total = total.saturating_add(count);
        ends.push(TermValue::Integer(total.into(), false).to_real(call.graph, DType::I64)?);
    }
    if total == 0 {
        return x.narrow(axis, 0, 0, 1);
    }
    let places = Real::positions(call.graph, total)?;
    x.take(
        axis,
        count_before(vector(&ends)?, places, Side::Right)?.minimum(places.argument(len as i64 - 1)),
    )
}

fn tile<'g>(call: &FunctionCall<'_, 'g>, mut x: Real<'g>) -> Result<Real<'g>> {
    let counts = counts(call, "reps")?;
    check_rank(call, counts.len())?;
    while x.shape().len() < counts.len() {
        x = x.insert_axis(0)?;
    }
    let first = x.shape().len() - counts.len();
    (first..).zip(counts).try_fold(x, |x, (axis, times)| stretched(x, axis, axis, times))
}

fn diff<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let order = call.count("n", 0)?;
    let mut x = call.value(0).clone();
    if order == 0 {
        return Ok(x);
    }
    let mut shape = x.shape();
    let axis = call.checked_axis(call.whole("axis", call.named("axis"))?, shape.len())?;
    if call.has("prepend") || call.has("append") {
        shape[axis] = 1;
        let mut pieces = vec![call.named("prepend"), &x, call.named("append")];
        pieces.retain(|piece| !matches!(piece, TermValue::None));
        // A number is weak for the common type, and only then becomes an array.
        let dtype = TermValue::common_type(&pieces)?;
        let as_array = |piece: &TermValue<'g>| -> Result<TermValue<'g>> {
            let widen = |part: Real<'g>| {
                if part.shape().is_empty() { part.broadcast(&shape) } else { part }
            };
            Ok(TermValue::from_parts(
                &piece.parts(graph, dtype)?.into_iter().map(widen).collect::<Vec<_>>(),
            ))
        };
        let pieces = pieces.into_iter().map(as_array).collect::<Result<_>>()?;
        x = call.other("concatenate", [TermValue::Tuple(pieces), call.named("axis").clone()])?;
    }
    let len = x.shape()[axis];
    if order >= len {
        return x.map_parts(graph, |x| x.narrow(axis, 0, 0, 1));
    } else if order > MOST_DIFFERENCES {
        fail!(Value, "`n` of `{}` is {order}; the limit is {MOST_DIFFERENCES}", call.written);
    }
    let subtract = if x.dtype()? == DType::Bool { "not_equal" } else { "subtract" };
    for count in (len - order..len).rev() {
        // Each element is read twice.
        let source = x.map_parts(graph, Real::rereadable)?;
        let [later, earlier] =
            [1, 0].map(|start| source.map_parts(graph, |x| x.narrow(axis, start, count, 1)));
        x = call.other(subtract, [later?, earlier?])?;
    }
    Ok(x)
}
