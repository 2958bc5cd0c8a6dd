//! The rank of each element in its line.

use super::{lines, reversed};
use crate::error::Result;
use crate::functions::FunctionCall;
use crate::functions::reductions::Over;
use crate::graph::{Direction, Reach, Real, TermValue};
use crate::{DType, Fold};

/// The rank that equal elements get.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ties {
    Average,
    Least,
    Greatest,
    /// One more than that of the elements below them.
    Dense,
    /// Each its own, in the order of their places.
    Ordinal,
}

/// By SciPy's names, and pandas' for the last.
const TIES: &[(&str, Ties)] = &[
    ("average", Ties::Average),
    ("min", Ties::Least),
    ("max", Ties::Greatest),
    ("dense", Ties::Dense),
    ("ordinal", Ties::Ordinal),
    ("first", Ties::Ordinal),
];

/// The i64 places along `axis`, in the shape of `x`.
pub fn places_along(x: Real, axis: usize) -> Result<Real> {
    let shape = x.shape();
    let mut line = vec![1; shape.len()];
    line[axis] = shape[axis];
    Ok(Real::positions(x.graph, shape[axis])?.reshape(&line)?.broadcast(&shape))
}

/// Whether each of some keys differs from the one before it. The first does not. The axis is not empty.
fn run_starts(keys: Real, axis: usize) -> Result<Real> {
    let length = keys.shape()[axis];
    let parts = [keys.narrow(axis, 0, 1, 1)?, keys.narrow(axis, 0, length - 1, 1)?];
    Ok(keys.ne(Real::join(&parts, axis)?))
}

/// For each of some keys, the i64 place at which its run of equal ones begins.
fn before_run(keys: Real, axis: usize) -> Result<Real> {
    let starts = run_starts(keys, axis)?.select(places_along(keys, axis)?, 0.0);
    Over::new(Reach::Scan { axis, window: None }, true).fold(Fold::Max, starts, None, DType::I64)
}

/// The f64 ranks of keys that are sorted along `axis`.
fn ranks_of_sorted<'g>(keys: Real<'g>, axis: usize, ties: Ties) -> Result<Real<'g>> {
    let least = || -> Result<Real<'g>> { Ok(before_run(keys, axis)? + 1.0) };
    let greatest = || -> Result<Real<'g>> {
        let after = reversed(before_run(reversed(keys, axis)?, axis)?, axis)?;
        Ok(after.argument(keys.shape()[axis] as i64) - after)
    };
    let whole = match ties {
        Ties::Average => return Ok((least()? + greatest()?).cast(DType::F64) * 0.5),
        Ties::Least => least()?,
        Ties::Greatest => greatest()?,
        Ties::Dense => {
            Over::new(Reach::Scan { axis, window: None }, true).sum(run_starts(keys, axis)?)? + 1.0
        }
        Ties::Ordinal => places_along(keys, axis)? + 1.0,
    };
    Ok(whole.cast(DType::F64))
}

pub(super) fn rank<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (x, axis) = lines(call)?;
    let ties = call.choice("method", TIES)?;
    let direction =
        if call.flag("ascending")? { Direction::Ascending } else { Direction::Descending };
    let is_share = call.flag("pct")?;
    let length = x.shape()[axis];
    if length == 0 {
        return Ok(x.cast(DType::F64).into());
    }
    let x = x.rereadable()?;
    let is_missing = x.is_nan();
    let mut keys = x.sorting_keys(direction);
    if x.dtype.is_float() {
        // NaN comes last in either direction, where it changes no other rank.
        keys = is_missing.select(keys.constant(f64::INFINITY), keys);
    }
    let order = keys.sorting_order(axis, length, Direction::Ascending)?;
    let inverse = order.sorting_order(axis, length, Direction::Ascending)?;
    // Stored, the ranks take one access at random, and not one for each array that they come from.
    let mut ranks =
        ranks_of_sorted(keys.sorted(axis)?, axis, ties)?.stored()?.reordered(axis, inverse)?;
    if is_share {
        let line = Over::new(Reach::Axes([axis][..].into()), true);
        let total = match ties {
            Ties::Dense => line.extreme((!is_missing).select(ranks, 0.0), false)?,
            _ => line.sum(!is_missing)?.cast(DType::F64),
        };
        ranks = ranks / total;
    }
    Ok((!is_missing).select(ranks, super::quantiles::NAN).into())
}
