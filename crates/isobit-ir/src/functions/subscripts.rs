//! NumPy's `x[...]`, and what an array's attributes tell of it.

use isobit_layout::{Layout, Shape};

use super::indexing::{checked_positions, place_of};
use super::lists::as_array;
use super::shapes::{Slice, check_rank};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{OpenAxes, Real, TermValue, broadcast};
use crate::{DType, Error, ErrorKind, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    ("[]", "sequence, *indices", subscript),
    (".dtype", "x", |call| Ok(TermValue::Text(call.value(0).dtype()?.numpy_name().into()))),
    ("ndim", "x", |call| {
        call.value(0).dtype()?;
        Ok(TermValue::Integer(call.value(0).shape().len() as i128, false))
    }),
    ("len", "sequence", |call| match call.value(0) {
        TermValue::Tuple(items) => Ok(TermValue::Integer(items.len() as i128, false)),
        x if x.shape().is_empty() => fail!(Type, "{} has no axes, and so no `len`", call.quote(0)),
        _ => extent(call, 0).map(length),
    }),
    ("shape", "x", |call| {
        call.value(0).dtype()?;
        let extents = (0..call.value(0).shape().len()).map(|axis| extent(call, axis).map(length));
        extents.collect::<Result<_>>().map(TermValue::Tuple)
    }),
    ("size", "x, axis=None", |call| {
        call.value(0).dtype()?;
        let axes = call.axes(call.value(0).shape().len())?;
        let extents = axes.iter().map(|&axis| extent(call, axis)).collect::<Result<Shape>>()?;
        Ok(length(Layout::row_major(&extents)?.size()))
    }),
];

/// The length of an axis of the first argument, if a formula may know it.
fn extent(call: &FunctionCall, axis: usize) -> Result<u64> {
    let x = call.value(0);
    x.parts(call.graph, x.dtype()?)?[0].need_closed_axis(axis)?;
    Ok(x.shape()[axis])
}

/// A weak integer. It reaches a kernel as an argument, so that a new size needs no new kernel.
fn length<'g>(count: u64) -> TermValue<'g> {
    TermValue::Integer(count.into(), true)
}

fn subscript<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let TermValue::Tuple(indices) = call.value(1) else { unreachable!("`*indices` is a tuple") };
    match (call.value(0), &indices[..]) {
        (TermValue::Tuple(items), &[TermValue::Integer(index, _)]) => {
            let Some(place) = place_of(index, items.len() as u64) else {
                fail!(Index, "{} has {} items, and none at {index}", call.quote(0), items.len())
            };
            Ok(items[place as usize].clone())
        }
        (TermValue::Tuple(items), &[TermValue::Slice(parts)]) => {
            let Slice { start, count, step } = Slice::new(parts, items.len() as u64)?;
            let item = |index: u64| items[(start as i64 + index as i64 * step) as usize].clone();
            Ok(TermValue::Tuple((0..count).map(item).collect()))
        }
        (x, _) => as_array(call.graph, x)?.map_parts(call.graph, |x| indexed(call, x, indices)),
    }
}

fn indexed<'g>(
    call: &FunctionCall<'_, 'g>,
    mut x: Real<'g>,
    indices: &[TermValue<'g>],
) -> Result<Real<'g>> {
    let rank = x.shape().len();
    let count = |test: fn(&TermValue) -> bool| indices.iter().filter(|index| test(index)).count();
    let ellipses = count(|index| matches!(index, TermValue::Ellipsis));
    let new_axes = count(|index| matches!(index, TermValue::None));
    let used = indices.len() - ellipses - new_axes;
    if ellipses > 1 {
        fail!(Index, "an index can have only one `...`");
    } else if used > rank {
        fail!(Index, "{} has {rank} axes, but is given {used} indices", call.quote(0));
    }
    check_rank(call, rank + new_axes - count(|index| matches!(index, TermValue::Integer(..))))?;

    // Each axis that an array of indices is given for, with the positions on it.
    let mut picks = Vec::new();
    let mut axis = 0;
    for index in indices {
        match index {
            TermValue::Ellipsis => axis += rank - used,
            TermValue::None => {
                x = x.insert_axis(axis)?;
                axis += 1;
            }
            TermValue::Slice([None | Some(0), None, None | Some(1)]) => axis += 1,
            &TermValue::Slice(parts) => {
                x = Slice::new(parts, x.shape()[axis])?.of(x, axis)?;
                axis += 1;
            }
            &TermValue::Integer(index, _) => {
                x.need_closed_axis(axis)?;
                let len = x.shape()[axis];
                let Some(place) = place_of(index, len) else {
                    let name = call.quote(0);
                    fail!(
                        Index,
                        "the index {index} is out of range for the {len} positions of {name}"
                    )
                };
                x = x.at(axis, place)?;
            }
            array => {
                x.need_closed()?;
                picks.push((axis, positions(call, array, x.shape()[axis])?));
                axis += 1;
            }
        }
    }
    if picks.is_empty() {
        return Ok(x);
    }

    // Beside an array, an integer counts as one. If those are apart, their axes come first.
    let is_pick = |index: &TermValue| {
        !matches!(index, TermValue::Slice(_) | TermValue::None | TermValue::Ellipsis)
    };
    let runs = indices.chunk_by(|a, b| is_pick(a) == is_pick(b)).filter(|run| is_pick(&run[0]));
    let (axes, places): (Vec<usize>, Vec<Real>) = picks.into_iter().unzip();
    if runs.count() == 1 {
        return picked(call, x, axes[0], &places);
    }
    let others = (0..x.shape().len()).filter(|axis| !axes.contains(axis));
    let order: Vec<_> = axes.iter().copied().chain(others).collect();
    picked(call, x.permute(&order)?, 0, &places)
}

/// An array of indices as positions on an axis of `len`.
fn positions<'g>(call: &FunctionCall<'_, 'g>, index: &TermValue<'g>, len: u64) -> Result<Real<'g>> {
    let dtype = index.dtype()?;
    if dtype == DType::Bool {
        fail!(
            Type,
            "a mask cannot be an index, since the data would decide the result's length; use \
             `where(mask, x, nan)` with a function such as `nanmean`"
        );
    }
    // An empty list is an array of floats.
    if !dtype.is_integer() && !index.shape().contains(&0) {
        fail!(Type, "indices are integers, but one for {} is {dtype}", call.quote(0));
    }
    let message = format!("an index is out of range for the {len} positions of {}", call.quote(0));
    checked_positions(index.to_real(call.graph, dtype)?, len, Error::new(ErrorKind::Index, message))
}

/// The elements at `places`, which broadcast together, on the axes from `axis` on.
fn picked<'g>(
    call: &FunctionCall<'_, 'g>,
    x: Real<'g>,
    axis: usize,
    places: &[Real<'g>],
) -> Result<Real<'g>> {
    let mut inner = Shape::new();
    for place in places {
        let Some(both) = broadcast(&inner, &place.shape()) else {
            let first = show_shape(&inner);
            let second = show_shape(&place.shape());
            fail!(Shape, "arrays of indices must broadcast together, but are {first} and {second}")
        };
        inner = both;
    }
    let open = places.iter().fold(OpenAxes::NONE, |open, place| open | place.open());
    call.check_known_extents(open, &inner)?;
    let rest = x.shape().len() - places.len();
    check_rank(call, rest + inner.len())?;
    let widen = |place: &Real<'g>| {
        (axis..rest).try_fold(*place, |place, _| place.insert_axis(place.shape().len()))
    };
    x.gather_along(axis, &inner, &places.iter().map(widen).collect::<Result<Vec<_>>>()?)
}
