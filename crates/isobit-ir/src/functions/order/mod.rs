//! Functions of order: sorting, quantiles, ranks, searching and counting in bins.

mod bins;
mod quantiles;
mod ranks;
pub(super) mod search;

use self::quantiles::Scale;
use super::reductions::Nans;
use super::{Definition, FunctionCall, shapes};
use crate::error::{Result, fail};
use crate::graph::{Direction, Real, TermValue};

const SORT: &str = "x, axis=-1, kind=None, *, stable=None, descending=False";
const MEDIAN: &str = "x, axis=None, *, keepdims=False";
const QUANTILE: &str = "x, q, axis=None, *, method='linear', keepdims=False";

pub const POSITIONAL: &[Definition] = &[
    ("sort", SORT, sort),
    ("argsort", SORT, argsort),
    ("top_k", "x, k, axis=-1, largest=True", top_k),
    ("searchsorted", "a, v, side='left', sorter=None", search::searchsorted),
    ("histogram", "x, bins=10, range=None, density=False, weights=None", bins::histogram),
    ("bincount", "x, weights=None, minlength=0", bins::bincount),
];

pub const LINES: &[Definition] = &[
    ("rank", "x, method='average', *, axis=None, ascending=True, pct=False", ranks::rank),
    ("rolling_median", "x, window, *, min_periods=None, axis=None", quantiles::rolling_median),
];

pub const REDUCTIONS: &[Definition] = &[
    ("median", MEDIAN, |call| quantiles::median(call, Nans::Kept)),
    ("nanmedian", MEDIAN, |call| quantiles::median(call, Nans::Skipped)),
    ("quantile", QUANTILE, |call| quantiles::quantile(call, Nans::Kept, Scale::Fraction)),
    ("nanquantile", QUANTILE, |call| quantiles::quantile(call, Nans::Skipped, Scale::Fraction)),
    ("percentile", QUANTILE, |call| quantiles::quantile(call, Nans::Kept, Scale::Percent)),
    ("nanpercentile", QUANTILE, |call| quantiles::quantile(call, Nans::Skipped, Scale::Percent)),
];

/// The first argument, whose lengths must be known, and the axis to order it along.
fn lines<'g>(call: &FunctionCall<'_, 'g>) -> Result<(Real<'g>, usize)> {
    let x = call.array(0)?;
    x.need_closed()?;
    shapes::along(call, x)
}

/// Every sort is stable, so NumPy's `kind` and `stable` are only checked.
fn direction(call: &FunctionCall) -> Result<Direction> {
    if call.has("kind") {
        call.choice(
            "kind",
            &["quicksort", "mergesort", "heapsort", "stable"].map(|kind| (kind, ())),
        )?;
    }
    if call.has("stable") {
        call.flag("stable")?;
    }
    Ok(if call.flag("descending")? { Direction::Descending } else { Direction::Ascending })
}

/// `x` backwards along `axis`.
fn reversed(x: Real, axis: usize) -> Result<Real> {
    let length = x.shape()[axis];
    x.narrow(axis, length.saturating_sub(1), length, -1)
}

fn sort<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (x, axis) = lines(call)?;
    let sorted = x.sorted(axis)?;
    Ok(match direction(call)? {
        Direction::Ascending => sorted.into(),
        Direction::Descending => reversed(sorted, axis)?.into(),
    })
}

fn argsort<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (x, axis) = lines(call)?;
    Ok(x.sorting_order(axis, x.shape()[axis], direction(call)?)?.into())
}

fn top_k<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (x, axis) = lines(call)?;
    let length = x.shape()[axis];
    let count = call.count("k", 0)?;
    if count > length {
        let name = call.quote(0);
        fail!(
            Value,
            "`k` of `{}` is {count}, but {name} has {length} on axis {axis}",
            call.written
        );
    }
    let direction =
        if call.flag("largest")? { Direction::Descending } else { Direction::Ascending };
    let places = x.sorting_order(axis, count, direction)?;
    Ok(TermValue::Tuple(vec![x.reordered(axis, places)?.into(), places.into()]))
}
