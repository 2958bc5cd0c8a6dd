//! Binary search, as a chain of gathers.

use crate::DType;
use crate::error::Result;
use crate::graph::{Real, TermValue};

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
