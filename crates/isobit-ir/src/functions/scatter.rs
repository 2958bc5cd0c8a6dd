//! Elements placed by index. Those that meet in one place are folded in a bin.

use isobit_layout::Layout;

use super::reductions::Over;
use super::shapes::{along, flattened};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Course, Direction, LoopRequest, Reach, Real, TermValue, WalkOrder, broadcast};
use crate::{DType, Fold, Kind, show_shape};

const BY_POSITION: &str = "x, indices, values, axis=0";
const BY_LINE: &str = "x, indices, values, axis=-1";

pub const FUNCTIONS: &[Definition] = &[
    ("scatter", BY_POSITION, |call| by_position(call, replaced)),
    ("scatter_add", BY_POSITION, |call| by_position(call, added)),
    ("scatter_multiply", BY_POSITION, |call| by_position(real_only(call)?, multiplied)),
    ("scatter_min", BY_POSITION, |call| {
        by_position(real_only(call)?, |update| update.folded(|over, x| over.extreme(x, true)))
    }),
    ("scatter_max", BY_POSITION, |call| {
        by_position(real_only(call)?, |update| update.folded(|over, x| over.extreme(x, false)))
    }),
    ("scatter_along_axis", BY_LINE, |call| by_line(call, replaced)),
    ("scatter_add_along_axis", BY_LINE, |call| by_line(call, added)),
];

/// Values for some positions of the middle axis of `x`. No axis is empty.
#[derive(Clone, Copy)]
struct Update<'g> {
    /// `(before, count, after)`.
    x: Real<'g>,
    /// `(before, len, after)`.
    values: Real<'g>,
    /// `len` positions below `count`, as i64.
    places: Real<'g>,
}

/// From an update to the changed `x`.
type Change = for<'g> fn(Update<'g>) -> Result<Real<'g>>;

fn real_only<'c, 'a, 'g>(call: &'c FunctionCall<'a, 'g>) -> Result<&'c FunctionCall<'a, 'g>> {
    if TermValue::common_type(&[call.value(0), call.value(2)])?.kind() == Kind::Complex {
        fail!(Type, "`{}` does not take complex numbers", call.written);
    }
    Ok(call)
}

/// Changes the elements of `x` that `take` would read.
fn by_position<'g>(call: &FunctionCall<'_, 'g>, change: Change) -> Result<TermValue<'g>> {
    let (own, axis) = along(call, numbered(call)?)?;
    let shape = own.shape();
    let positions = Real::positions(call.graph, shape[axis])?;
    let places = call.other("take", [positions.into(), call.value(1).clone()])?;
    let places = places.to_real(call.graph, DType::I64)?;
    let (before, after) = (&shape[..axis], &shape[axis + 1..]);
    let picked = [before, &places.shape(), after].concat();
    Layout::row_major(&picked)?;
    scattered(call, places, &picked, [before, after].map(|axes| axes.iter().product()), change)
}

/// Changes the elements of `x` that `take_along_axis` would read.
fn by_line<'g>(call: &FunctionCall<'_, 'g>, change: Change) -> Result<TermValue<'g>> {
    let arguments = [numbered(call)?.into(), call.value(1).clone(), call.value(3).clone()];
    let places = call.other("take_along_axis", arguments)?.to_real(call.graph, DType::I64)?;
    scattered(call, places, &places.shape(), [1, 1], change)
}

/// The number in C order of each element of `x`.
fn numbered<'g>(call: &FunctionCall<'_, 'g>) -> Result<Real<'g>> {
    let shape = call.value(0).shape();
    Real::positions(call.graph, Layout::row_major(&shape)?.size())?.reshape(&shape)
}

/// `picked` is the shape of the elements that change, and `before` and `after` are those of [`Update`].
fn scattered<'g>(
    call: &FunctionCall<'_, 'g>,
    places: Real<'g>,
    picked: &[u64],
    [before, after]: [u64; 2],
    change: Change,
) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let x = call.value(0);
    let values = call.value(2);
    let dtype = TermValue::common_type(&[x, values])?;
    if broadcast(picked, &values.shape()).as_deref() != Some(picked) {
        let name = call.quote(2);
        let picked = show_shape(picked);
        let given = show_shape(&values.shape());
        fail!(Shape, "the indices of `{}` pick {picked}, but {name} is {given}", call.written);
    }
    let in_three_axes = |array: Real<'g>| {
        array.reshape(&[before, array.shape().iter().product::<u64>() / (before * after), after])
    };
    let mut parts = Vec::new();
    for (x, values) in x.parts(graph, dtype)?.into_iter().zip(values.parts(graph, dtype)?) {
        [x, values, places].into_iter().try_for_each(Real::need_closed)?;
        if picked.contains(&0) {
            parts.push(x);
            continue;
        }
        let update = Update {
            x: in_three_axes(x)?,
            values: in_three_axes(values.broadcast(picked))?,
            places: flattened(places)?,
        };
        parts.push(change(update)?.reshape(&x.shape())?);
    }
    Ok(TermValue::from_parts(&parts))
}

/// The bins of `count` rows with the keys 0, 1, ..., and then of rows with the keys `places`.
/// So the first `count` results of a fold are those of the places in order.
fn after_own_rows(places: Real, count: u64) -> Result<Over> {
    let dtype = if i32::try_from(count).is_ok() { DType::I32 } else { DType::I64 };
    let keys = [Real::positions(places.graph, count)?, places].map(|keys| keys.cast(dtype));
    let key = Some(Real::join(&keys, 0)?.cast(DType::I64));
    Ok(Over { key, ..Over::new(Reach::Bins(count), true) })
}

impl<'g> Update<'g> {
    /// For each position, whether no value is for it, and otherwise the last one that is.
    fn winners(self) -> Result<[Real<'g>; 2]> {
        let count = self.x.shape()[1];
        let len = self.places.shape()[0];
        let rows = Real::positions(self.x.graph, count + len)?;
        let last = after_own_rows(self.places, count)?.fold(Fold::Max, rows, None, DType::I64)?;
        let winner = last.narrow(0, 0, count, 1)? - rows.argument(count as i64);
        Ok([winner.lt(0.0), winner.maximum(0.0).minimum(rows.argument(len as i64 - 1))])
    }

    /// `x` with the last of `values` for each place.
    fn placed(self, values: Real<'g>) -> Result<Real<'g>> {
        let [is_kept, winners] = self.winners()?;
        Ok(is_kept.insert_axis(1)?.select(self.x, values.take(1, winners)?))
    }

    /// Each element of `x` folded with its values. A NaN keeps its bits.
    fn folded(self, fold: impl Fn(&Over<'g>, Real<'g>) -> Result<Real<'g>>) -> Result<Real<'g>> {
        // A bin costs far more than a copied element, so few values get bins for their places alone.
        if self.places.shape()[0] >= self.x.shape()[1] / 2 {
            return self.folded_everywhere(fold);
        }
        let [_, winners] = self.winners()?;
        let x = self.x.take(1, self.places)?;
        let places = winners.take(0, self.places)?;
        self.placed(Self { x, places, ..self }.folded_everywhere(fold)?)
    }

    fn folded_everywhere(
        self,
        fold: impl Fn(&Over<'g>, Real<'g>) -> Result<Real<'g>>,
    ) -> Result<Real<'g>> {
        let Self { x, values, places } = self;
        let count = x.shape().iter().product();
        let own = Real::positions(x.graph, count)?.reshape(&x.shape())?;
        let over = after_own_rows(flattened(own.take(1, places)?)?, count)?;
        let results = fold(&over, Real::join(&[flattened(x)?, flattened(values)?], 0)?)?;
        let results = results.narrow(0, 0, count, 1)?.cast(x.dtype).reshape(&x.shape())?;
        Ok(if x.dtype.is_float() { x.is_nan().select(x, results) } else { results })
    }
}

/// The last value for each place wins.
fn replaced(update: Update) -> Result<Real> {
    update.placed(update.values)
}

fn added(update: Update) -> Result<Real> {
    let x = update.x;
    let sums = update.folded(Over::sum)?;
    // A sum would change the bits of a -0 that nothing is added to.
    Ok(if x.dtype.is_float() { sums.eq(x).select(x, sums) } else { sums })
}

/// A stable sort brings each place's values together, and a loop multiplies them in their order.
fn multiplied<'g>(Update { x, values, places }: Update<'g>) -> Result<Real<'g>> {
    let graph = x.graph;
    let order = places.sorting_order(0, places.shape()[0], Direction::Ascending)?;
    let order = order.maximum(0.0).minimum(order.argument(places.shape()[0] as i64 - 1));
    let places = places.take(0, order)?;
    let factors = values.take(1, order)?;
    let keys = places.insert_axis(1)?.broadcast(&factors.shape());
    let sequences = vec![x.take(1, places)?.into(), factors.into(), keys.into()];
    let course = Course::Along { sequences, axis: 1, order: WalkOrder::Forward, keeps_every: true };
    let turn = |values: &[TermValue<'g>]| {
        let reals = values.iter().map(|value| value.to_real(graph, value.dtype()?));
        let [product, last_key, own, factor, key] = reals.collect::<Result<Vec<_>>>()?[..] else {
            unreachable!("two values are carried along three arrays")
        };
        Ok(vec![(key.eq(last_key).select(product, own) * factor).into(), key.into()])
    };
    let first = vec![x.constant(1.0).into(), places.constant(-1.0).into()];
    let finished = graph.run_loop(LoopRequest { first, course, body: &turn, until: None })?;
    replaced(Update { x, values: finished.every(0)?.to_real(graph, x.dtype)?, places })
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
