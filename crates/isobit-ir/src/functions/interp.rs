//! NumPy's `interp`, with its order of operations.

use super::order::search::{Side, count_before};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};
use crate::{DType, Error, ErrorKind, show_shape};

pub const FUNCTIONS: &[Definition] =
    &[("interp", "x, xp, fp, left=None, right=None, period=None", interp)];

fn interp<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let dtype = call.value(2).dtype()?.promote(DType::F64);
    let mut x = call.real(0, DType::F64)?;
    let mut knots = call.real(1, DType::F64)?;
    let mut values = call.value(2).parts(graph, dtype)?;
    knots.need_closed()?;
    values[0].need_closed()?;
    if !matches!(knots.shape()[..], [len] if len > 0) || knots.shape() != values[0].shape() {
        let [a, b] = [knots, values[0]].map(|each| show_shape(&each.shape()));
        let name = call.written;
        fail!(
            Shape,
            "`xp` and `fp` of `{name}` are vectors of one length, at least 1, not {a} and {b}"
        );
    }
    if call.has("period") {
        x = wrapped(call, x, &mut knots, &mut values)?;
    }
    let len = knots.shape()[0];
    let falls = knots.narrow(0, 1, len - 1, 1)?.lt(knots.narrow(0, 0, len - 1, 1)?);
    let message = format!("`{}` needs {} in ascending order", call.written, call.quote(1));
    if len > 1 {
        falls.forbid(Error::new(ErrorKind::Value, message))?;
    }
    let reached = count_before(knots, x, Side::Right)?;
    let mut parts = Vec::new();
    for (part, &values) in values.iter().enumerate() {
        let beyond = |parameter: &str, end: u64| -> Result<Real<'g>> {
            if !call.has(parameter) {
                return values.at(0, end);
            }
            let given = call.single(parameter)?;
            given.parts(graph, dtype).map(|parts| parts[part])
        };
        let last = knots.at(0, len - 1)?;
        let mut result = values.at(0, len - 1)?;
        if len > 1 {
            result = x.eq(last).select(result, between(x, reached, knots, values)?);
        }
        result = x.gt(last).select(beyond("right", len - 1)?, result);
        result = x.lt(knots.at(0, 0)?).select(beyond("left", 0)?, result);
        parts.push(x.is_nan().select(x, result).canonical());
    }
    Ok(TermValue::from_parts(&parts))
}

/// The line through the knots on both sides of `x`, which has `reached` so many of them.
fn between<'g>(
    x: Real<'g>,
    reached: Real<'g>,
    knots: Real<'g>,
    values: Real<'g>,
) -> Result<Real<'g>> {
    let count = knots.shape()[0] - 1;
    let piece = (reached - 1.0).maximum(0.0).minimum(reached.argument(count as i64 - 1));
    let ends = |all: Real<'g>| -> Result<[Real<'g>; 2]> {
        Ok([all.narrow(0, 0, count, 1)?, all.narrow(0, 1, count, 1)?])
    };
    let [x0, x1] = ends(knots)?;
    let [y0, y1] = ends(values)?;
    let slope = ((y1 - y0) / (x1 - x0)).take(0, piece)?;
    let [x0, x1, y0, y1] = [x0, x1, y0, y1].map(|all| all.take(0, piece));
    let [x0, x1, y0, y1] = [x0?, x1?, y0?, y1?];
    let forwards = slope * (x - x0) + y0;
    // An infinite end gives NaN from one side only, and two equal ones from both.
    let backwards = slope * (x - x1) + y1;
    let backwards = (backwards.is_nan() & y0.eq(y1)).select(y0, backwards);
    Ok(x.eq(x0).select(y0, forwards.is_nan().select(backwards, forwards)))
}

/// `x` within one period. The knots are put in order there, and gain a neighbour beyond each end.
fn wrapped<'g>(
    call: &FunctionCall<'_, 'g>,
    x: Real<'g>,
    knots: &mut Real<'g>,
    values: &mut [Real<'g>],
) -> Result<Real<'g>> {
    let graph = call.graph;
    let period = call.single("period")?.to_real(graph, DType::F64)?.abs();
    let message = format!("`period` of `{}` cannot be 0", call.written);
    period.eq(0.0).forbid(Error::new(ErrorKind::Value, message))?;
    let within = |x: Real<'g>| {
        call.other("remainder", [x.into(), period.into()])?.to_real(graph, DType::F64)
    };
    let len = knots.shape()[0];
    let unordered = within(*knots)?;
    let order = call.other("argsort", [unordered.into()])?.to_real(graph, DType::I64)?;
    let order = order.maximum(0.0).minimum(order.argument(len as i64 - 1));
    let around = |all: Real<'g>| -> Result<[Real<'g>; 3]> {
        let sorted = all.take(0, order)?;
        Ok([sorted.narrow(0, len - 1, 1, 1)?, sorted, sorted.narrow(0, 0, 1, 1)?])
    };
    let [before, sorted, after] = around(unordered)?;
    *knots = Real::join(&[before - period, sorted, after + period], 0)?;
    for part in values {
        *part = Real::join(&around(*part)?, 0)?;
    }
    within(x)
}
