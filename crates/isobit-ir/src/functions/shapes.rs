//! Views, which move no data, and arrays made of several.

use isobit_layout::Layout;

use super::lists::as_array;
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};
use crate::show_shape;

/// The most axes that a formula can ask for, as in NumPy.
const MOST_AXES: usize = 64;

pub const FUNCTIONS: &[Definition] = &[
    ("slice", "x, start=None, stop=None, step=1, *, axis=0", |call| moved(call, slice)),
    ("transpose permute_dims", "x, axes=None", |call| moved(call, transpose)),
    ("matrix_transpose", "x", |call| {
        let rank = call.value(0).shape().len();
        let axes = [call.checked_axis(-2, rank)?, rank - 1];
        moved(call, |_, x| swapped(x, axes))
    }),
    ("reshape", "x, shape", |call| moved(call, reshape)),
    ("ravel", "x", |call| moved(call, |_, x| flattened(x))),
    ("flip", "x, axis=None", |call| moved(call, flip)),
    ("expand_dims", "x, axis", |call| moved(call, |call, x| x.insert_axis(new_axis(call, x)?))),
    ("broadcast_to", "x, shape", |call| moved(call, broadcast_to)),
    ("concatenate concat", "arrays, axis=0", |call| joined(call, along)),
    ("stack", "arrays, axis=0", |call| {
        joined(call, |call, x| new_axis(call, x).and_then(|axis| Ok((x.insert_axis(axis)?, axis))))
    }),
    ("vstack", "arrays", |call| {
        joined(call, |_, x| Ok(((x.shape().len()..2).try_fold(x, |x, _| x.insert_axis(0))?, 0)))
    }),
    ("hstack", "arrays", |call| {
        joined(call, |_, x| match x.shape().len() {
            0 => Ok((x.insert_axis(0)?, 0)),
            rank => Ok((x, usize::from(rank > 1))),
        })
    }),
    ("column_stack", "arrays", |call| {
        joined(call, |_, x| Ok(((x.shape().len()..2).try_fold(x, Real::insert_axis)?, 1)))
    }),
];

/// Moves the elements of the first argument, of any type.
pub fn moved<'g>(
    call: &FunctionCall<'_, 'g>,
    change: impl Fn(&FunctionCall<'_, 'g>, Real<'g>) -> Result<Real<'g>>,
) -> Result<TermValue<'g>> {
    call.value(0).map_parts(call.graph, |x| change(call, x))
}

pub fn flattened(x: Real) -> Result<Real> {
    x.reshape(&[Layout::row_major(&x.shape())?.size()])
}

/// `x` and the call's `axis`. As in NumPy, no axis means the one of the flattened array.
pub fn along<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<(Real<'g>, usize)> {
    match call.axis(x.shape().len())? {
        Some(axis) => Ok((x, axis)),
        None => Ok((flattened(x)?, 0)),
    }
}

/// Refuses a result with too many axes.
pub fn check_rank(call: &FunctionCall, rank: usize) -> Result<()> {
    check_axes(call.written, rank)
}

/// [`check_rank`] for what is not a call.
pub fn check_axes(maker: &str, rank: usize) -> Result<()> {
    if rank > MOST_AXES {
        fail!(Shape, "`{maker}` would give {rank} axes; the limit is {MOST_AXES}");
    }
    Ok(())
}

/// The positions that Python's `start:stop:step` takes.
pub struct Slice {
    pub start: u64,
    pub count: u64,
    pub step: i64,
}

impl Slice {
    pub fn new([start, stop, step]: [Option<i64>; 3], len: u64) -> Result<Self> {
        let len = i128::from(len);
        let step = step.unwrap_or(1);
        if step == 0 {
            fail!(Value, "the `step` of a slice cannot be 0");
        }
        // Going down, -1 is the place before the first element.
        let (low, high) = if step > 0 { (0, len) } else { (-1, len - 1) };
        let place =
            |given: i64| (i128::from(given) + if given < 0 { len } else { 0 }).clamp(low, high);
        let start = start.map(place);
        let stop = stop.map(place);
        let (start, distance) = match step > 0 {
            true => (start.unwrap_or(low), stop.unwrap_or(high) - start.unwrap_or(low)),
            false => (start.unwrap_or(high), start.unwrap_or(high) - stop.unwrap_or(low)),
        };
        let count = (distance.max(0) as u64).div_ceil(step.unsigned_abs());
        Ok(Self { start: start.max(0) as u64, count, step: if count > 1 { step } else { 1 } })
    }

    /// Those positions of an axis of `x`.
    pub fn of(self, x: Real, axis: usize) -> Result<Real> {
        x.narrow(axis, self.start, self.count, self.step)
    }
}

fn slice<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let (x, axis) = along(call, x)?;
    let number = |name| call.has(name).then(|| call.whole(name, call.named(name))).transpose();
    Slice::new([number("start")?, number("stop")?, number("step")?], x.shape()[axis])?.of(x, axis)
}

fn transpose<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let rank = x.shape().len();
    let given = call.wholes("axes")?.unwrap_or_else(|| (0..rank as i64).rev().collect());
    let order = given.iter().map(|&axis| call.checked_axis(axis, rank));
    let order = order.collect::<Result<Vec<_>>>()?;
    if order.len() != rank || (0..rank).any(|axis| !order.contains(&axis)) {
        fail!(Shape, "`axes` of `{}` must name each of the {rank} axes once", call.written);
    }
    x.permute(&order)
}

/// `x` with two axes exchanged.
pub fn swapped(x: Real, [a, b]: [usize; 2]) -> Result<Real> {
    let mut order: Vec<_> = (0..x.shape().len()).collect();
    order.swap(a, b);
    x.permute(&order)
}

pub fn extents(call: &FunctionCall) -> Result<Vec<i64>> {
    let Some(extents) = call.wholes("shape")? else {
        fail!(Type, "`{}` needs a shape, such as `(2, 3)`", call.written)
    };
    check_rank(call, extents.len()).map(|()| extents)
}

/// One extent may be -1, for whatever makes the sizes agree.
fn reshape<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let given = extents(call)?;
    let size = Layout::row_major(&x.shape())?.size();
    let product = |shape: &[u64]| shape.iter().fold(1, |size: u64, &n| size.saturating_mul(n));
    let mut shape: Vec<_> = given.iter().map(|extent| extent.unsigned_abs()).collect();
    let free: Vec<_> = (0..given.len()).filter(|&axis| given[axis] < 0).collect();
    let understood = match free[..] {
        [] => true,
        [axis] if given[axis] == -1 && product(&shape) > 0 => {
            shape[axis] = size / product(&shape);
            true
        }
        _ => false,
    };
    if !understood || product(&shape) != size {
        let name = call.quote(0);
        let old = show_shape(&x.shape());
        fail!(Shape, "{name} is {old}, whose {size} elements do not make the shape {given:?}");
    }
    x.reshape(&shape)
}

fn flip<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let shape = x.shape();
    let reverse = |x: Real<'g>, axis| x.narrow(axis, shape[axis].max(1) - 1, shape[axis], -1);
    call.axes(shape.len())?.into_iter().try_fold(x, reverse)
}

/// The call's `axis`, among those of `x` and one more.
pub fn new_axis(call: &FunctionCall, x: Real) -> Result<usize> {
    let axis = call.whole("axis", call.named("axis"))?;
    let rank = x.shape().len() + 1;
    check_rank(call, rank)?;
    if !(-(rank as i64)..rank as i64).contains(&axis) {
        fail!(Shape, "`{}` has axis {axis}, but its result has {rank} axes", call.written);
    }
    call.checked_axis(axis, rank)
}

fn broadcast_to<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let given = extents(call)?;
    let shape: Vec<_> = given.iter().filter_map(|&extent| u64::try_from(extent).ok()).collect();
    let both = crate::graph::broadcast(&x.shape(), &shape);
    if shape.len() < given.len() || both.as_deref() != Some(&shape) {
        let name = call.quote(0);
        let old = show_shape(&x.shape());
        fail!(Shape, "{name} is {old}, which does not broadcast to {given:?}");
    }
    Layout::row_major(&shape)?;
    Ok(x.rereadable()?.broadcast(&shape))
}

/// The arrays of the first argument end to end. `prepare` gives each as it is joined, and the axis.
fn joined<'g>(
    call: &FunctionCall<'_, 'g>,
    prepare: impl Fn(&FunctionCall<'_, 'g>, Real<'g>) -> Result<(Real<'g>, usize)>,
) -> Result<TermValue<'g>> {
    let arrays = match call.value(0) {
        TermValue::Tuple(arrays) if !arrays.is_empty() => arrays,
        _ => fail!(Type, "`{0}` takes its arrays in brackets: `{0}((a, b))`", call.written),
    };
    let arrays =
        arrays.iter().map(|array| as_array(call.graph, array)).collect::<Result<Vec<_>>>()?;
    let dtype = TermValue::common_type(&arrays.iter().collect::<Vec<_>>())?;
    // The pieces of the real part, and those of the imaginary part if there is one.
    let mut parts = [Vec::<Real>::new(), Vec::new()];
    let mut axis = 0;
    for (place, array) in arrays.iter().enumerate() {
        for (pieces, part) in parts.iter_mut().zip(array.parts(call.graph, dtype)?) {
            let (piece, its_axis) = prepare(call, part)?;
            let across = |x: Real| [&x.shape()[..its_axis], &x.shape()[its_axis + 1..]].concat();
            let fits = |first: &Real| {
                first.shape().len() == piece.shape().len() && across(*first) == across(piece)
            };
            if !pieces.first().is_none_or(fits) {
                let first = show_shape(&arrays[0].shape());
                let other = show_shape(&array.shape());
                let name = call.written;
                fail!(Shape, "`{name}` cannot join array 0, {first}, and array {place}, {other}");
            }
            pieces.push(piece);
            axis = its_axis;
        }
    }
    let parts = parts.iter().filter(|pieces| !pieces.is_empty());
    let parts = parts.map(|pieces| Real::join(pieces, axis));
    Ok(TermValue::from_parts(&parts.collect::<Result<Vec<_>>>()?))
}
