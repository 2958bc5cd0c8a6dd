//! Arrays that are made from numbers. Each element is computed where it is used, and none is stored.

use isobit_layout::{Layout, Shape};
use isobit_math::op::Op;

use super::casts::converted;
use super::rearranging::axis_moved;
use super::shapes::{extents, new_axis};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Builder, Real, TermValue, broadcast};
use crate::{DType, Kind, Scalar, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    ("zeros", "shape, dtype=None", |call| filled(call, &float(call, 0.0))),
    ("ones", "shape, dtype=None", |call| filled(call, &float(call, 1.0))),
    ("full", "shape, fill_value, dtype=None", |call| filled(call, call.value(1))),
    ("eye", "N, M=None, k=0, dtype=None", |call| {
        let rows = call.count("N", 0)?;
        let columns = if call.has("M") { call.count("M", 0)? } else { rows };
        eye(call, [rows, columns], call.whole("k", call.named("k"))?)
    }),
    ("identity", "n, dtype=None", |call| eye(call, [call.count("n", 0)?; 2], 0)),
    ("arange", "start, stop=None, step=1, dtype=None", arange),
    ("linspace", "start, stop, num=50, endpoint=True, *, dtype=None, axis=0", linspace),
];

fn float<'g>(call: &FunctionCall<'_, 'g>, value: f64) -> TermValue<'g> {
    call.graph.number(Scalar::Float(value), None)
}

fn filled<'g>(call: &FunctionCall<'_, 'g>, value: &TermValue<'g>) -> Result<TermValue<'g>> {
    let given = extents(call)?;
    let Ok(shape) = given
        .iter()
        .map(|&extent| u64::try_from(extent))
        .collect::<std::result::Result<Shape, _>>()
    else {
        fail!(Value, "`shape` of `{}` cannot be negative, but is {given:?}", call.written)
    };
    Layout::row_major(&shape)?;
    if broadcast(&value.shape(), &shape).as_ref() != Some(&shape) {
        let own = show_shape(&value.shape());
        fail!(Shape, "{} is {own}, which does not broadcast to {given:?}", call.quote(1));
    }
    let value = converted(call, value, call.given_dtype()?.unwrap_or(value.dtype()?))?;
    value.map_parts(call.graph, |part| Ok(part.broadcast(&shape)))
}

/// The number of each element's diagonal, which is its column less its row.
pub fn diagonals(graph: &Builder, [rows, columns]: [u64; 2]) -> Result<Real<'_>> {
    Layout::row_major(&[rows, columns])?;
    Ok(Real::positions(graph, columns)? - Real::positions(graph, rows)?.insert_axis(1)?)
}

fn eye<'g>(call: &FunctionCall<'_, 'g>, shape: [u64; 2], diagonal: i64) -> Result<TermValue<'g>> {
    let numbers = diagonals(call.graph, shape)?;
    let is_one = numbers.eq(numbers.argument(diagonal));
    converted(call, &is_one.into(), call.given_dtype()?.unwrap_or(DType::F64))
}

/// As in NumPy, the distance between the first two elements is the step that the others take.
fn arange<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let zero = TermValue::Integer(0, false);
    let [start, stop] =
        if call.has("stop") { [call.value(0), call.value(1)] } else { [&zero, call.value(0)] };
    let step = call.value(2);
    let count = count_of_steps(call, [start, stop, step])?;
    let own = TermValue::common_type(&[start, stop, step, &zero])?;
    let dtype = call.given_dtype()?.unwrap_or(own);
    let places = Real::positions(graph, count)?;
    let first = start.to_real(graph, dtype.real())?;
    if own.is_integer() && dtype.kind() < Kind::Float {
        let values = first.cast(DType::I64) + places * step.to_real(graph, DType::I64)?;
        return Ok(values.cast(dtype).into());
    }
    let second = call.other("add", [start.clone(), step.clone()])?.to_real(graph, dtype.real())?;
    let working =
        if dtype.kind() < Kind::Float { DType::I64 } else { dtype.real().promote(DType::F32) };
    let [first, second] = [first, second].map(|value| value.cast(working));
    let later = first + places.cast(working) * (second - first);
    let values = places.eq(0.0).select(first, places.eq(1.0).select(second, later));
    converted(call, &values.into(), dtype)
}

/// How many steps from the start stay before the stop.
fn count_of_steps(call: &FunctionCall, values: [&TermValue; 3]) -> Result<u64> {
    let [Some(start), Some(stop), Some(step)] = values.map(TermValue::known) else {
        fail!(Type, "`{}` takes real numbers that depend on no array's elements", call.written)
    };
    if step == 0.0 {
        fail!(Value, "`step` of `{}` cannot be 0", call.written);
    }
    let count = match values {
        [
            &TermValue::Integer(start, _),
            &TermValue::Integer(stop, _),
            &TermValue::Integer(step, _),
        ] => {
            let is_ahead = (stop > start) == (step > 0);
            if is_ahead { stop.abs_diff(start).div_ceil(step.unsigned_abs()) as f64 } else { 0.0 }
        }
        _ => ((stop - start) / step).ceil(),
    };
    // Past 2^53, not every count is a float.
    if count.is_nan() || count >= (1_u64 << 53) as f64 {
        fail!(Value, "`{}` would give {count:e} elements", call.written);
    }
    Ok(count as u64)
}

fn linspace<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let shape = call.shape(2)?;
    let count = call.count("num", 0)?;
    Layout::row_major(&[&[count], &shape[..]].concat())?;
    let has_end = call.flag("endpoint")? && count > 1;
    let steps = (count - u64::from(has_end)).max(1) as i64;
    let own = TermValue::common_type(&[call.value(0), call.value(1), &float(call, 0.0)])?;
    let dtype = call.given_dtype()?.unwrap_or(own);
    let places =
        (0..shape.len()).try_fold(Real::positions(graph, count)?, |x, _| x.insert_axis(1))?;
    let mut parts = Vec::new();
    for (start, stop) in
        call.value(0).parts(graph, own)?.into_iter().zip(call.value(1).parts(graph, own)?)
    {
        start.broadcast_like(stop).need_closed()?;
        let axis = new_axis(call, start.broadcast(&shape))?;
        let distance = stop - start;
        let step = distance / start.argument(steps);
        let index = places.cast(start.dtype);
        let mut offset = index * step;
        // A step can underflow where its multiples do not.
        if graph.literal(step.eq(0.0).exact) != Some(0) {
            offset = step.eq(0.0).select(index / start.argument(steps) * distance, offset);
        }
        let mut values = offset + start;
        if has_end {
            values = places.eq(places.argument(steps)).select(stop, values);
        }
        if dtype.is_integer() {
            values = values.apply(Op::Floor);
        }
        parts.push(axis_moved(values, 0, axis)?);
    }
    converted(call, &TermValue::from_parts(&parts), dtype)
}
