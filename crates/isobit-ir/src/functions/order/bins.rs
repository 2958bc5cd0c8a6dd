//! Counts and exact sums of weights, in bins.

use super::search::{Side, count_before};
use crate::error::{Result, fail};
use crate::functions::FunctionCall;
use crate::functions::reductions::{Over, widened};
use crate::functions::scatter::into_bins;
use crate::functions::shapes::flattened;
use crate::graph::{Reach, Real, TermValue};
use crate::{DType, Error, ErrorKind, show_shape};

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Value, message)
}

/// The call's weights, which have the shape of `x`, or else 1. They are in the type that they sum in.
fn weights<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<TermValue<'g>> {
    let weights = call.named("weights");
    if !call.has("weights") {
        return Ok(TermValue::Integer(1, false).to_real(call.graph, DType::I64)?.into());
    }
    if weights.shape() != x.shape() {
        let name = call.quote(0);
        let ours = show_shape(&x.shape());
        let theirs = show_shape(&weights.shape());
        fail!(Shape, "`weights` of `{}` is {theirs}, but {name} is {ours}", call.written);
    }
    weights.map_parts(call.graph, |part| part.need_closed().map(|()| widened(part)))
}

/// The sum of the weights at each of `count` places. Those at other i64 `places` are left out.
fn totals<'g>(weights: Real<'g>, places: Real<'g>, count: u64) -> Result<Real<'g>> {
    let places = places.cast(DType::U64);
    let places = places.minimum(places.argument(count as i64)).cast(DType::I64);
    into_bins(weights, places, count + 1)?.narrow(0, 0, count, 1)
}

pub(super) fn bincount<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let x = call.array(0)?;
    x.need_closed()?;
    let name = call.quote(0);
    if x.shape().len() != 1 {
        fail!(Shape, "`{}` takes a vector, but {name} is {}", call.written, show_shape(&x.shape()));
    }
    if x.dtype.is_float() && x.shape()[0] > 0 {
        fail!(Type, "`{}` counts integers, but {name} is {}", call.written, x.dtype);
    }
    let length = call.count("minlength", 0)?;
    let too_short = invalid(format!(
        "the length of `{}` is its `minlength`, here {length}, which must exceed every element of {name}",
        call.written
    ));
    if length == 0 && x.shape()[0] > 0 {
        return Err(too_short);
    }
    let places = x.saturated(DType::I64).rereadable()?;
    places
        .lt(0.0)
        .forbid(invalid(format!("`{}` has a negative element in {name}", call.written)))?;
    places.ge(places.argument(length as i64)).forbid(too_short)?;
    let is_weighted = call.has("weights");
    weights(call, x)?.map_parts(call.graph, |weights| {
        totals(if is_weighted { weights.cast(DType::F64) } else { weights }, places, length)
    })
}

/// The first edge and the last: those of the call's `range`, or else the extremes of `x`.
fn outer_edges<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<[TermValue<'g>; 2]> {
    Ok(match call.named("range") {
        TermValue::None if x.shape().contains(&0) => {
            [0, 1].map(|end| TermValue::Integer(end, false))
        }
        TermValue::None => {
            let all = Over::new(Reach::Axes((0..x.shape().len()).collect()), false);
            [all.extreme(x, true)?.into(), all.extreme(x, false)?.into()]
        }
        TermValue::Tuple(ends)
            if ends.len() == 2 && ends.iter().all(|end| end.shape().is_empty()) =>
        {
            [ends[0].clone(), ends[1].clone()]
        }
        TermValue::Real(ends) if *ends.shape() == [2] => {
            [ends.at(0, 0)?.into(), ends.at(0, 1)?.into()]
        }
        _ => fail!(Type, "`range` of `{}` is a pair of numbers", call.written),
    })
}

/// The edges of `count` equal bins, with each rounding of NumPy's `linspace`.
fn equal_edges<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>, count: u64) -> Result<Real<'g>> {
    let name = call.written;
    let [first, last] = outer_edges(call, x)?;
    let float = |values: &[&TermValue<'g>]| -> Result<DType> {
        let dtype = TermValue::common_type(values)?;
        Ok(if dtype.is_float() { dtype } else { DType::F64 })
    };
    let result = float(&[&first, &last, &x.into()])?;
    let dtype = float(&[&first, &last])?;
    let first = first.to_real(call.graph, dtype)?;
    let last = last.to_real(call.graph, dtype)?;
    (!(first.is_finite() & last.is_finite()))
        .forbid(invalid(format!("the range of `{name}` is not finite; give a finite `range`")))?;
    last.lt(first).forbid(invalid(format!("`range` of `{name}` must not decrease")))?;

    let is_empty = first.eq(last);
    let first = is_empty.select(first - 0.5, first);
    let last = is_empty.select(last + 0.5, last);
    let indices = Real::positions(call.graph, count + 1)?;
    let divisor = first.argument(count as i64);
    let distance = last - first;
    let step = distance / divisor;
    let steps = indices.cast(dtype);
    let offsets = step.eq(0.0).select(steps / divisor * distance, steps * step);
    let edges = indices.eq(indices.argument(count as i64)).select(last, offsets + first);
    let edges = edges.cast(result).stored()?;
    let [lower, upper] = sides(edges)?;
    (!lower.lt(upper))
        .forbid(invalid(format!("the range of `{name}` cannot hold {count} bins")))?;
    Ok(edges)
}

/// The edges below each bin, and above it.
fn sides(edges: Real) -> Result<[Real; 2]> {
    let count = edges.shape()[0] - 1;
    Ok([edges.narrow(0, 0, count, 1)?, edges.narrow(0, count.min(1), count, 1)?])
}

/// The i64 bin of each element. The last bin holds its upper edge too, and -1 is outside them all.
fn bins_of<'g>(x: Real<'g>, edges: Real<'g>) -> Result<Real<'g>> {
    let common = x.dtype.promote(edges.dtype);
    let x = x.cast(common);
    let edges = edges.cast(common);
    let [lower, _] = sides(edges)?;
    let bins = count_before(lower, x, Side::Right)? - 1.0;
    Ok(x.le(edges.at(0, lower.shape()[0])?).select(bins, -1.0))
}

/// The elements in each bin. Sorting them takes less time than finding each one's bin and counting.
fn counts<'g>(x: Real<'g>, edges: Real<'g>) -> Result<Real<'g>> {
    let common = x.dtype.promote(edges.dtype);
    let sorted = flattened(x)?.sorted(0)?.cast(common);
    let edges = edges.cast(common);
    let count = edges.shape()[0] - 1;
    let before = count_before(sorted, edges.narrow(0, 0, count, 1)?, Side::Left)?;
    let inside = count_before(sorted, edges.narrow(0, count, 1, 1)?, Side::Right)?;
    let [lower, upper] = sides(Real::join(&[before, inside], 0)?)?;
    Ok(upper - lower)
}

pub(super) fn histogram<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let x = call.array(0)?;
    x.need_closed()?;
    let x = if x.dtype == DType::Bool { x.cast(DType::U8) } else { x }.rereadable()?;
    if matches!(call.value(1), TermValue::Text(_)) {
        fail!(
            Value,
            "`{}` must know its length before it runs; give `bins` a number",
            call.written
        );
    }
    let edges = match call.value(1).shape()[..] {
        [] => equal_edges(call, x, call.count("bins", 1)?)?,
        [edges] if edges > 0 => {
            let edges = call.array(1)?;
            let [lower, upper] = sides(edges)?;
            let message = format!("`bins` of `{}` must not decrease", call.written);
            (!lower.le(upper)).forbid(invalid(message))?;
            edges
        }
        _ => fail!(Shape, "`bins` of `{}` is a number, or a vector of edges", call.written),
    };
    let [lower, upper] = sides(edges)?;
    let count = lower.shape()[0];

    let sums = if call.has("weights") {
        let bins = bins_of(x, edges)?;
        weights(call, x)?.map_parts(call.graph, |weights| totals(weights, bins, count))?
    } else {
        counts(x, edges)?.into()
    };
    if !call.flag("density")? {
        return Ok(TermValue::Tuple(vec![sums, edges.into()]));
    }
    let widths = match edges.dtype.is_float() {
        true => (upper - lower).cast(DType::F64),
        false => upper.cast(DType::F64) - lower.cast(DType::F64),
    };
    let total = call.other("sum", [sums.clone()])?;
    let density = call.other("divide", [call.other("divide", [sums, widths.into()])?, total])?;
    Ok(TermValue::Tuple(vec![density, edges.into()]))
}
