//! Elements picked by index, and borders.

use isobit_layout::Layout;
use isobit_math::op::Op;

use super::shapes::{along, check_rank, moved};
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue, broadcast};
use crate::{DType, Error, ErrorKind, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    ("take", "x, indices, axis=None", |call| moved(call, take)),
    ("gather", "x, indices, axis=0", |call| moved(call, take)),
    ("take_along_axis", "x, indices, axis=-1", |call| moved(call, take_along_axis)),
    ("pad", "x, width, value=0", pad),
    ("pad_edge", "x, width", |call| {
        pad_from_inside(call, |place, last| place.maximum(0.0).minimum(last))
    }),
    ("pad_reflect", "x, width", |call| {
        pad_from_inside(call, |place, last| {
            let period = last + last;
            let phase = place.int_op(Op::IntFloorModulo, &[period]);
            phase.minimum(period - phase)
        })
    }),
];

fn out_of_range(call: &FunctionCall, len: u64) -> Error {
    let indices = call.quote(1);
    let x = call.quote(0);
    let message = format!("an index in {indices} is out of range for the {len} positions of {x}");
    Error::new(ErrorKind::Index, message)
}

/// The second argument as positions on an axis of `len`; a negative index counts from the end. One
/// that is out of range fails the run, and reads the last position meanwhile.
fn positions<'g>(call: &FunctionCall<'_, 'g>, len: u64) -> Result<Real<'g>> {
    let dtype = call.value(1).dtype()?;
    if !dtype.is_integer() {
        fail!(Type, "indices are integers, but {} is {dtype}", call.quote(1));
    }
    checked_positions(call.array(1)?, len, out_of_range(call, len))
}

/// The position of `index` on an axis of `len`, if it has one.
pub fn place_of(index: i128, len: u64) -> Option<u64> {
    let place = u64::try_from(if index < 0 { index + i128::from(len) } else { index });
    place.ok().filter(|&place| place < len)
}

/// [`positions`] for any integers, with the error for one that is out of range.
pub fn checked_positions(indices: Real, len: u64, error: Error) -> Result<Real> {
    let given = indices.saturated(DType::I64);
    if len == 0 && !given.shape().contains(&0) {
        return Err(error);
    }
    let count = given.argument(len as i64);
    // Unsigned, what is still negative lies beyond the end.
    let place = given.lt(0.0).select(given + count, given).cast(DType::U64);
    let last = (count - 1.0).cast(DType::U64);
    place.gt(last).forbid(error)?;
    Ok(place.minimum(last).cast(DType::I64))
}

fn take<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let (x, axis) = along(call, x)?;
    let len = x.shape()[axis];
    if let TermValue::Integer(index, _) = *call.value(1) {
        return x.at(axis, place_of(index, len).ok_or_else(|| out_of_range(call, len))?);
    }
    check_rank(call, x.shape().len() - 1 + call.value(1).shape().len())?;
    x.take(axis, positions(call, len)?)
}

/// Each line along the axis has indices of its own. The other axes broadcast.
fn take_along_axis<'g>(call: &FunctionCall<'_, 'g>, x: Real<'g>) -> Result<Real<'g>> {
    let (x, axis) = along(call, x)?;
    let ours = x.shape();
    let mut theirs = call.value(1).shape();
    let count = theirs.get_mut(axis).map(|count| std::mem::replace(count, 1));
    let shape = broadcast(&ours, &theirs).filter(|_| ours.len() == theirs.len());
    let (Some(count), Some(shape)) = (count, shape) else {
        let ours = show_shape(&ours);
        let theirs = show_shape(&call.value(1).shape());
        fail!(
            Shape,
            "`{}` needs shapes that match except on axis {axis}, but they are {ours} and {theirs}",
            call.written
        )
    };
    x.broadcast(&shape).gather(axis, &[count], positions(call, ours[axis])?)
}

/// The widths before and after each axis, in NumPy's forms: one number, one pair, or a pair each.
fn widths(call: &FunctionCall, rank: usize) -> Result<Vec<[u64; 2]>> {
    let width = |value: &TermValue| match u64::try_from(call.whole("width", value)?) {
        Ok(width) => Ok(width),
        Err(_) => fail!(Value, "`width` of `{}` cannot be negative", call.written),
    };
    let pair = |value: &TermValue| match value {
        TermValue::Tuple(ends) => match &ends[..] {
            [both] => Ok([width(both)?; 2]),
            [before, after] => Ok([width(before)?, width(after)?]),
            _ => fail!(Shape, "`width` of `{}` is a number, a pair, or pairs", call.written),
        },
        both => Ok([width(both)?; 2]),
    };
    match call.named("width") {
        TermValue::Tuple(pairs) if matches!(pairs.first(), Some(TermValue::Tuple(_))) => {
            match pairs.len() {
                1 => Ok(vec![pair(&pairs[0])?; rank]),
                count if count == rank => pairs.iter().map(pair).collect(),
                count => {
                    fail!(Shape, "`width` has {count} pairs, but {} has {rank} axes", call.quote(0))
                }
            }
        }
        every => Ok(vec![pair(every)?; rank]),
    }
}

/// `x` with borders, axis by axis. `border` gives one from the array so far, the axis, and the
/// border's first position and width.
fn bordered<'g>(
    mut x: Real<'g>,
    widths: &[[u64; 2]],
    border: impl Fn(Real<'g>, usize, i64, u64) -> Result<Real<'g>>,
) -> Result<Real<'g>> {
    for (axis, &[before, after]) in widths.iter().enumerate() {
        if before > 0 || after > 0 {
            let first = border(x, axis, -(before as i64), before)?;
            let last = border(x, axis, x.shape()[axis] as i64, after)?;
            x = Real::join(&[first, x, last], axis)?;
        }
    }
    Ok(x)
}

/// `x` with borders of `value`, which has its type and no axes.
pub fn padded<'g>(x: Real<'g>, widths: &[[u64; 2]], value: Real<'g>) -> Result<Real<'g>> {
    if widths.iter().all(|&width| width == [0; 2]) {
        return Ok(x);
    }
    x.need_closed()?;
    let own = x.shape();
    let mut shape = own.clone();
    for (extent, &[before, after]) in shape.iter_mut().zip(widths) {
        *extent = extent.saturating_add(before).saturating_add(after);
    }
    // Each axis in turn takes its borders off what is left of the whole.
    let mut left = Layout::row_major(&shape)?;
    let mut offset = 0;
    let mut pieces = Vec::new();
    for (axis, &[before, after]) in widths.iter().enumerate() {
        for (start, width) in [(0, before), (before + own[axis], after)] {
            let (border, first) = left.narrow(axis, start, width, 1)?;
            pieces.push((value.broadcast(&border.shape()), border, offset + first));
        }
        let (inside, first) = left.narrow(axis, before, own[axis], 1)?;
        left = inside;
        offset += first;
    }
    pieces.push((x, left, offset));
    Real::assembled(shape, pieces)
}

fn pad<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let x = call.value(0);
    let dtype = call.value(0).dtype()?;
    let widths = widths(call, x.shape().len())?;
    let values = call.single("value")?;
    let parts = x.parts(call.graph, dtype)?.into_iter().zip(values.parts(call.graph, dtype)?);
    let parts = parts.map(|(x, value)| padded(x, &widths, value));
    Ok(TermValue::from_parts(&parts.collect::<Result<Vec<_>>>()?))
}

/// `source` takes a position outside the array and the last one inside, and gives one inside.
fn pad_from_inside<'g>(
    call: &FunctionCall<'_, 'g>,
    source: fn(Real<'g>, Real<'g>) -> Real<'g>,
) -> Result<TermValue<'g>> {
    let widths = widths(call, call.value(0).shape().len())?;
    moved(call, |call, x| {
        bordered(x, &widths, |x, axis, start, width| {
            let steps = Real::positions(call.graph, width)?;
            let len = x.shape()[axis];
            if len == 0 {
                fail!(Shape, "`{}` has nothing to repeat on the empty axis {axis}", call.written);
            }
            x.take(axis, source(steps + steps.argument(start), steps.argument(len as i64 - 1)))
        })
    })
}
