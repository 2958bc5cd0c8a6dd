//! Functions that give each element a result of its own: scans, windows, shifts and groups.

use isobit_math::exact_sum::Statistic;

use super::reductions::Over;
use super::{Definition, FunctionCall, shapes};
use crate::error::{Result, fail};
use crate::graph::{InGroups, Reach, Real, TermValue};
use crate::{DType, Kind, show_shape};

const SCAN: &str = "x, axis=None";
const WINDOW: &str = "x, window, *, min_periods=None, axis=None";
const SPREAD: &str = "x, window, *, min_periods=None, ddof=0, axis=None";

pub const FUNCTIONS: &[Definition] = &[
    ("cumsum", SCAN, |call| {
        call.value(0).map_parts(call.graph, |x| scanned(call, x, |over, x| over.sum(x)))
    }),
    ("nancumsum", SCAN, |call| scan(call, |over, x| Over { skip_nan: true, ..over }.sum(x))),
    ("cummax", SCAN, |call| scan(call, |over, x| over.extreme(x, false))),
    ("cummin", SCAN, |call| scan(call, |over, x| over.extreme(x, true))),
    ("rolling_sum", WINDOW, |call| rolling(call, |over, x| over.sum(x))),
    ("rolling_mean", WINDOW, |call| rolling(call, |over, x| over.exact(Statistic::Mean, x, None))),
    ("rolling_var", SPREAD, |call| spread(call, Statistic::Variance)),
    ("rolling_std", SPREAD, |call| spread(call, Statistic::Deviation)),
    ("rolling_max", WINDOW, |call| rolling(call, |over, x| over.extreme(x, false))),
    ("rolling_min", WINDOW, |call| rolling(call, |over, x| over.extreme(x, true))),
    ("shift", "x, periods=1, *, axis=None", shift),
    ("group_sum", "x, key", |call| Ok(groups(call, 1)?.sum(call.array(0)?)?.into())),
    ("group_mean", "x, key", |call| {
        Ok(groups(call, 1)?.exact(Statistic::Mean, call.array(0)?, None)?.into())
    }),
    ("group_count", "x, key=None", |call| {
        let over = groups(call, usize::from(!matches!(call.value(1), TermValue::None)))?;
        let one = TermValue::Integer(1, false).to_real(call.graph, DType::I64)?;
        Ok(over.sum(one.broadcast_open(&call.value(0).shape(), call.value(0).open()))?.into())
    }),
];

/// The arguments of which a function asks only which elements are equal.
#[derive(Clone, Copy)]
pub(crate) enum KeyArguments {
    Second,
    All,
}

pub const KEYED: &[(&str, KeyArguments)] = &[
    ("group_sum", KeyArguments::Second),
    ("group_mean", KeyArguments::Second),
    ("group_count", KeyArguments::All),
];

fn scan<'g>(
    call: &FunctionCall<'_, 'g>,
    fold: impl Fn(Over<'g>, Real<'g>) -> Result<Real<'g>>,
) -> Result<TermValue<'g>> {
    Ok(scanned(call, call.array(0)?, fold)?.into())
}

fn scanned<'g>(
    call: &FunctionCall<'_, 'g>,
    x: Real<'g>,
    fold: impl Fn(Over<'g>, Real<'g>) -> Result<Real<'g>>,
) -> Result<Real<'g>> {
    let (x, axis) = shapes::along(call, x)?;
    fold(Over::scan(x, axis, None)?, x)
}

/// The axis to move along, which only a vector need not be given.
pub fn series_axis(call: &FunctionCall) -> Result<usize> {
    let shape = call.value(0).shape();
    match call.axis(shape.len())? {
        Some(axis) => Ok(axis),
        None if shape.len() == 1 => Ok(0),
        None => fail!(
            Shape,
            "`{}` needs a vector or `axis=`, but {} is {}",
            call.written,
            call.quote(0),
            show_shape(&shape)
        ),
    }
}

/// The operand in a type that has NaN, and the axis to move along.
pub(super) fn series<'g>(call: &FunctionCall<'_, 'g>) -> Result<(Real<'g>, usize)> {
    let x = call.array(0)?;
    Ok((if x.dtype.is_float() { x } else { x.cast(DType::F64) }, series_axis(call)?))
}

/// How many elements other than NaN a window of this length needs for a result.
pub fn min_periods(call: &FunctionCall, window: u64) -> Result<u64> {
    let needed = if call.has("min_periods") { call.count("min_periods", 0)? } else { window };
    if needed > window {
        let name = call.written;
        fail!(Value, "`min_periods` of `{name}` is at most the window, {window}, and not {needed}");
    }
    Ok(needed)
}

fn rolling<'g>(
    call: &FunctionCall<'_, 'g>,
    fold: impl Fn(Over<'g>, Real<'g>) -> Result<Real<'g>>,
) -> Result<TermValue<'g>> {
    let (x, axis) = series(call)?;
    let window = call.count("window", 1)?;
    let needed = min_periods(call, window)?;
    let over = |skip_nan| Over::scan(x, axis, Some(window)).map(|over| Over { skip_nan, ..over });
    let result = fold(over(needed < window)?, x)?;
    // Only a sum has a result for no elements.
    if needed == window || needed <= u64::from(call.name != "rolling_sum") {
        return Ok(result.into());
    }
    let count = over(true)?.sum((!x.is_nan()).cast(DType::F64))?;
    let too_few = count.lt(count.argument(needed as i64));
    Ok(too_few.select(x.constant(f64::NAN), result).into())
}

fn spread<'g>(
    call: &FunctionCall<'_, 'g>,
    statistic: fn(u64) -> Statistic,
) -> Result<TermValue<'g>> {
    let statistic = statistic(call.count("ddof", 0)?);
    rolling(call, |over, x| over.exact(statistic, x, None))
}

fn shift<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (x, axis) = series(call)?;
    let periods = call.whole("periods", call.value(1))?;
    let mut shape = x.shape();
    if let Some(key) = call.graph.group_key(&shape, x.open())? {
        return Ok(key.in_groups(InGroups::Shift(periods), x.exact, x.dtype)?.into());
    }
    if call.graph.lacks_lengths(x.open()) && x.open().contains(axis, shape.len()) {
        return Ok(x.shifted(axis, periods)?.into());
    }
    let len = shape[axis];
    let moved = periods.unsigned_abs().min(len);
    shape[axis] = moved;
    let gap = x.constant(f64::from_bits(0x7ff8 << 48)).broadcast(&shape);
    let start = if periods < 0 && moved < len { moved } else { 0 };
    let kept = x.narrow(axis, start, len - moved, 1)?;
    let parts = if periods < 0 { [kept, gap] } else { [gap, kept] };
    Ok(Real::join(&parts, axis)?.into())
}

/// The groups of the keys in the argument at `index`; under `Settings::group_by`, within each of its.
fn groups<'g>(call: &FunctionCall<'_, 'g>, index: usize) -> Result<Over<'g>> {
    let shape = call.shape(index + 1)?;
    let key = call.array(index)?;
    if key.dtype.kind() >= Kind::Float {
        fail!(
            Type,
            "group keys are integers, but {} is {}; cast it with `i64(...)`",
            call.quote(index),
            key.dtype
        );
    }
    let mut key = key.cast(DType::I64);
    match call.graph.group_key(&shape, call.open())? {
        Some(outer) if outer.exact == key.exact => {}
        Some(outer) => key = outer.in_groups(InGroups::Number, key.exact, DType::I64)?,
        None if call.graph.settings.group_by.is_some() => {
            call.array(0)?.broadcast_like(key).need_closed()?;
        }
        None => {}
    }
    Ok(Over { key: Some(key), ..Over::new(Reach::Group, true) })
}
