//! Binary search, as a chain of gathers.

use crate::error::{Result, fail};
use crate::functions::FunctionCall;
use crate::graph::{Real, TermValue, broadcast};
use crate::{DType, show_shape};

/// The side of equal elements on which a value is placed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// For each of `values`, the elements of `sorted` that come before it, as an i64. The two have one
/// type, and NaN is last. `sorted` is a vector, or its axes before the last are those of `values`.
pub fn count_before<'g>(sorted: Real<'g>, values: Real<'g>, side: Side) -> Result<Real<'g>> {
    sorted.need_closed()?;
    let sorted = sorted.rereadable()?;
    let axis = sorted.shape().len() - 1;
    let shape = values.shape();
    let comes_before = |place: Real<'g>| -> Result<Real<'g>> {
        let element = sorted.gather(axis, &shape[axis..], place)?;
        Ok(match (side, values.dtype.is_float()) {
            (Side::Left, true) => !(element.ge(values) | element.is_nan()),
            (Side::Left, false) => element.lt(values),
            (Side::Right, true) => element.le(values) | values.is_nan(),
            (Side::Right, false) => element.le(values),
        })
    };
    // The answer is from `first` to `first + left`, and every place that is read is in range.
    let mut first = TermValue::Integer(0, false).to_real(values.graph, DType::I64)?;
    let mut left = sorted.shape()[axis];
    if left == 0 {
        return Ok(first.broadcast_like(values));
    }
    while left > 1 {
        let middle = first + first.argument((left / 2) as i64);
        first = comes_before(middle)?.select(middle, first);
        left -= left / 2;
    }
    Ok(first + comes_before(first)?.cast(DType::I64))
}

pub(super) fn searchsorted<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let side = call.choice("side", &[("left", Side::Left), ("right", Side::Right)])?;
    // As in NumPy, a plain number is not rounded to the array's type.
    let dtype = call.value(0).dtype()?.promote(call.value(1).dtype()?);
    let mut sorted = call.value(0).clone();
    let shape = sorted.shape();
    let Some((&length, batch)) = shape.split_last() else {
        fail!(Shape, "`{}` needs a sorted vector, but {} has no axes", call.written, call.quote(0))
    };
    if call.has("sorter") {
        let sorter = call.named("sorter");
        if sorter.shape() != shape {
            fail!(Shape, "`sorter` of `{}` must have the shape of {}", call.written, call.quote(0));
        }
        sorted = call.other("take_along_axis", [sorted, sorter.clone()])?;
    }
    let mut values = call.real(1, dtype)?;
    let mut sorted = sorted.to_real(call.graph, dtype)?;
    if !batch.is_empty() {
        let theirs = values.shape();
        let Some(both) = broadcast(&[batch, &[1]].concat(), &theirs) else {
            let name = call.written;
            let ours = show_shape(&shape);
            let theirs = show_shape(&theirs);
            fail!(
                Shape,
                "`{name}` needs axes before the last that broadcast, not {ours} and {theirs}"
            )
        };
        values = values.broadcast(&both);
        sorted = sorted.broadcast(&[&both[..both.len() - 1], &[length]].concat());
    }
    Ok(count_before(sorted, values, side)?.into())
}
