//! Elements placed by index. Those that meet in one place are folded as a group.

use isobit_layout::Layout;

use super::reductions::Over;
use super::shapes::flattened;
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Reach, Real, TermValue, broadcast};
use crate::{DType, Fold, show_shape};

const BY_POSITION: &str = "x, indices, values, axis=0";
const BY_LINE: &str = "x, indices, values, axis=-1";

pub const FUNCTIONS: &[Definition] = &[
    ("scatter", BY_POSITION, |call| scattered(call, "take", replaced)),
    ("scatter_add", BY_POSITION, |call| scattered(call, "take", added)),
    ("scatter_along_axis", BY_LINE, |call| scattered(call, "take_along_axis", replaced)),
    ("scatter_add_along_axis", BY_LINE, |call| scattered(call, "take_along_axis", added)),
];

/// From a vector, some values and their places in it, to the changed vector.
type Change = for<'g> fn(Real<'g>, Real<'g>, Real<'g>) -> Result<Real<'g>>;

/// Changes the elements of `x` that the function `take` would read.
fn scattered<'g>(
    call: &FunctionCall<'_, 'g>,
    take: &'static str,
    change: Change,
) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let x = call.value(0);
    let values = call.value(2);
    let dtype = TermValue::common_type(&[x, values])?;
    let shape = x.shape();
    let own = Real::positions(graph, Layout::row_major(&shape)?.size())?.reshape(&shape)?;
    let places = call.other(take, [own.into(), call.value(1).clone(), call.value(3).clone()])?;
    let places = places.to_real(graph, DType::I64)?;
    let picked = places.shape();
    if broadcast(&picked, &values.shape()).as_ref() != Some(&picked) {
        let name = call.quote(2);
        let picked = show_shape(&picked);
        let given = show_shape(&values.shape());
        fail!(Shape, "the indices of `{}` pick {picked}, but {name} is {given}", call.written);
    }
    let mut parts = Vec::new();
    for (x, values) in x.parts(graph, dtype)?.into_iter().zip(values.parts(graph, dtype)?) {
        [x, values, places].into_iter().try_for_each(Real::need_closed)?;
        if picked.contains(&0) {
            parts.push(x);
            continue;
        }
        let values = flattened(values.broadcast(&picked))?;
        parts.push(change(flattened(x)?, values, flattened(places)?)?.reshape(&shape)?);
    }
    Ok(TermValue::from_parts(&parts))
}

/// The groups of `count` rows with the keys 0, 1, ..., and then of rows with the keys `places`.
/// So the first `count` results of a fold are those of the places in order.
fn after_own_rows(places: Real, count: u64) -> Result<Over> {
    let dtype = if i32::try_from(count).is_ok() { DType::I32 } else { DType::I64 };
    let keys = [Real::positions(places.graph, count)?, places].map(|keys| keys.cast(dtype));
    Ok(Over { key: Some(Real::join(&keys, 0)?.cast(DType::I64)), ..Over::new(Reach::Group, true) })
}

/// The last value for each place wins.
fn replaced<'g>(x: Real<'g>, values: Real<'g>, places: Real<'g>) -> Result<Real<'g>> {
    let count = x.shape()[0];
    let len = values.shape()[0];
    let rows = Real::positions(x.graph, count + len)?;
    let last = after_own_rows(places, count)?.fold(Fold::Max, rows, None, DType::I64)?;
    let winner = last.narrow(0, 0, count, 1)? - rows.argument(count as i64);
    let inside = winner.maximum(0.0).minimum(rows.argument(len as i64 - 1));
    Ok(winner.lt(0.0).select(x, values.take(0, inside)?))
}

fn added<'g>(x: Real<'g>, values: Real<'g>, places: Real<'g>) -> Result<Real<'g>> {
    let count = x.shape()[0];
    let sums = after_own_rows(places, count)?.sum(Real::join(&[x, values], 0)?)?;
    let sums = sums.narrow(0, 0, count, 1)?.cast(x.dtype);
    // A sum would change the bits of a -0 or a NaN that nothing is added to.
    Ok(if x.dtype.is_float() { (sums.eq(x) | x.is_nan()).select(x, sums) } else { sums })
}

/// For each of `count` bins, the `sum` of the values whose place it is. The places are i64, lie
/// in `0..count`, and broadcast with the values.
pub fn into_bins<'g>(values: Real<'g>, places: Real<'g>, count: u64) -> Result<Real<'g>> {
    let places = places.broadcast_like(values);
    let shape = places.shape();
    let places = flattened(places)?;
    let over = after_own_rows(places, count)?;
    let zero = values.constant(0.0);
    let terms = if values.shape().is_empty() {
        let rows = Real::positions(values.graph, count + places.shape()[0])?;
        rows.lt(rows.argument(count as i64)).select(zero, values)
    } else {
        let values = flattened(values.broadcast(&shape))?;
        Real::join(&[zero.broadcast(&[count]), values], 0)?
    };
    over.sum(terms)?.narrow(0, 0, count, 1)
}
