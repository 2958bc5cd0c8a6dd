//! Medians and quantiles: two elements that are selected by rank, and a value between them.

use isobit_layout::{Layout, Shape};
use isobit_math::op::Op;

use super::ranks::places_along;
use crate::error::{Result, fail};
use crate::functions::FunctionCall;
use crate::functions::reductions::{Nans, Over};
use crate::functions::{shapes, windows};
use crate::graph::{Reach, Real, TermValue};
use crate::{DType, Error, ErrorKind};

/// The canonical NaN.
pub const NAN: f64 = f64::from_bits(0x7ff8 << 48);

/// What `q` counts in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    Fraction,
    Percent,
}

/// Where a quantile lies among sorted elements. Those that take `n q` are Hyndman and Fan's.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// At `(n - 1) q`, counting from 0.
    Linear,
    Lower,
    Higher,
    Nearest,
    Midpoint,
    InvertedCdf,
    AveragedInvertedCdf,
    ClosestObservation,
    /// With these `alpha` and `beta`.
    Continuous(f64, f64),
}

const METHODS: &[(&str, Method)] = &[
    ("linear", Method::Linear),
    ("lower", Method::Lower),
    ("higher", Method::Higher),
    ("nearest", Method::Nearest),
    ("midpoint", Method::Midpoint),
    ("inverted_cdf", Method::InvertedCdf),
    ("averaged_inverted_cdf", Method::AveragedInvertedCdf),
    ("closest_observation", Method::ClosestObservation),
    ("interpolated_inverted_cdf", Method::Continuous(0.0, 1.0)),
    ("hazen", Method::Continuous(0.5, 0.5)),
    ("weibull", Method::Continuous(0.0, 0.0)),
    ("median_unbiased", Method::Continuous(1.0 / 3.0, 1.0 / 3.0)),
    ("normal_unbiased", Method::Continuous(0.375, 0.375)),
];

impl Method {
    /// The rank of the quantile `q` among `count` elements, perhaps between two or out of range.
    /// It is rounded as in NumPy.
    fn rank<'g>(self, count: Real<'g>, q: Real<'g>) -> Real<'g> {
        let linear = (count - 1.0) * q;
        let inverted = count * q - 1.0;
        match self {
            Self::Linear => linear,
            Self::Lower => linear.apply(Op::Floor),
            Self::Higher => linear.apply(Op::Ceil),
            Self::Nearest => linear.apply(Op::Rint),
            Self::Midpoint => (linear.apply(Op::Floor) + linear.apply(Op::Ceil)) * 0.5,
            Self::InvertedCdf => inverted.apply(Op::Ceil),
            Self::AveragedInvertedCdf => {
                let next = inverted.apply(Op::Ceil);
                next.eq(inverted).select(next + 0.5, next)
            }
            Self::ClosestObservation => (count * q).apply(Op::Rint) - 1.0,
            Self::Continuous(alpha, beta) => count * q + (alpha + q * (1.0 - alpha - beta)) - 1.0,
        }
    }

    /// Whether the quantile is always one of the elements.
    fn picks(self) -> bool {
        use Method::*;
        matches!(self, Lower | Higher | Nearest | InvertedCdf | ClosestObservation)
    }
}

/// A value that two neighbours among sorted elements give.
#[derive(Clone, Copy)]
enum Statistic<'g> {
    Median,
    /// `q` is an f64 from 0 to 1, and `dtype` that of the result.
    Quantile {
        q: Real<'g>,
        method: Method,
        dtype: DType,
    },
}

/// The i64 ranks of those neighbours, from 0.
struct Position<'g> {
    lower: Real<'g>,
    upper: Real<'g>,
    /// The f64 fraction of the way from one to the other, unless it is always 0 or a half.
    fraction: Option<Real<'g>>,
}

impl<'g> Statistic<'g> {
    /// The quantile that a call's `q` and `method` ask for, of its first argument.
    fn of(call: &FunctionCall<'_, 'g>, scale: Scale) -> Result<Self> {
        let mut method = call.choice("method", METHODS)?;
        let elements = call.array(0)?.dtype;
        let given = call.array(1)?.dtype;
        let whole = if scale == Scale::Percent { 100.0 } else { 1.0 };
        let q = call.real(1, DType::F64)?;
        q.need_closed()?;
        let message = format!("`q` of `{}` must be from 0 to {whole}", call.written);
        (!(q.ge(0.0) & q.le(whole))).forbid(Error::new(ErrorKind::Value, message))?;
        // As in NumPy, the whole numbers 0 and 1 pick an element.
        if method == Method::Linear && scale == Scale::Fraction && !given.is_float() {
            method = Method::Lower;
        }
        let fraction = if given.is_float() { given } else { DType::F64 };
        let dtype = match call.value(1).is_weak() {
            _ if method.picks() => elements,
            true if elements.is_float() => elements,
            _ => elements.promote(fraction),
        };
        Ok(Self::Quantile { q: q / whole, method, dtype })
    }

    /// Where it lies among `count` elements, an i64. Among none, both ranks are 0.
    fn position(self, count: Real<'g>) -> Position<'g> {
        let last = (count - 1.0).maximum(0.0);
        let Self::Quantile { q, method, .. } = self else {
            let half = |x: Real<'g>| x.int_op(Op::ShiftRight, &[x.constant(1.0)]);
            return Position { lower: half(last), upper: half(count), fraction: None };
        };
        let rank = method.rank(count.cast(DType::F64), q);
        let rank = rank.maximum(0.0).minimum(last.cast(DType::F64));
        let floor = rank.apply(Op::Floor);
        Position {
            lower: floor.cast(DType::I64),
            upper: rank.apply(Op::Ceil).cast(DType::I64),
            fraction: (!method.picks()).then(|| rank - floor),
        }
    }

    /// The type of the result, for elements of this one.
    fn dtype(self, elements: DType) -> DType {
        match self {
            Self::Quantile { dtype, .. } => dtype,
            Self::Median if elements.is_float() => elements,
            Self::Median => DType::F64,
        }
    }

    /// The result, given the elements at the two ranks of `position`.
    fn value(self, lower: Real<'g>, upper: Real<'g>, position: &Position<'g>) -> Real<'g> {
        let dtype = self.dtype(lower.dtype);
        let lower = lower.cast(dtype);
        let upper = upper.cast(dtype);
        match (self, position.fraction) {
            (Self::Median, _) => {
                let sum = lower + upper;
                sum.is_finite().select(sum * 0.5, lower * 0.5 + upper * 0.5)
            }
            (Self::Quantile { .. }, Some(fraction)) => between(lower, upper, fraction),
            (Self::Quantile { .. }, None) => lower.canonical(),
        }
    }
}

/// The value that is an f64 `fraction`, below 1, of the way between two floats. It steps from the
/// nearer one, as NumPy does, unless their distance is not finite.
fn between<'g>(lower: Real<'g>, upper: Real<'g>, fraction: Real<'g>) -> Real<'g> {
    let forwards = fraction.cast(lower.dtype);
    let backwards = (1.0 - fraction).cast(lower.dtype);
    let distance = upper - lower;
    let stepped =
        fraction.lt(0.5).select(lower + distance * forwards, upper - distance * backwards);
    let finite = lower.is_finite() & upper.is_finite();
    let far = finite.select(lower * backwards + upper * forwards, lower + upper);
    fraction.eq(0.0).select(lower, distance.is_finite().select(stepped, far)).canonical()
}

pub(super) fn median<'g>(call: &FunctionCall<'_, 'g>, nans: Nans) -> Result<TermValue<'g>> {
    reduced(call, Statistic::Median, nans)
}

pub(super) fn quantile<'g>(
    call: &FunctionCall<'_, 'g>,
    nans: Nans,
    scale: Scale,
) -> Result<TermValue<'g>> {
    reduced(call, Statistic::of(call, scale)?, nans)
}

/// The statistic along the call's axes. The axes of a quantile's `q` come first.
fn reduced<'g>(
    call: &FunctionCall<'_, 'g>,
    mut statistic: Statistic<'g>,
    nans: Nans,
) -> Result<TermValue<'g>> {
    let mut x = call.array(0)?;
    x.need_closed()?;
    let own = x.shape();
    let mut axes = call.axes(own.len())?;
    let extent = |axis: usize| (!axes.contains(&axis)).then_some(own[axis]);
    let others: Shape = (0..own.len()).filter_map(extent).collect();
    let kept: Shape = match call.flag("keepdims")? {
        true => (0..own.len()).map(|axis| extent(axis).unwrap_or(1)).collect(),
        false => others.clone(),
    };
    let mut leading = Shape::new();
    if let Statistic::Quantile { q, .. } = &mut statistic
        && !q.shape().is_empty()
    {
        leading = q.shape();
        *q = q.reshape(&[&leading[..], &vec![1; others.len()]].concat())?;
    }
    let result_shape = [&leading[..], &kept].concat();
    shapes::check_rank(call, result_shape.len())?;
    let pairs_shape = [&[2], &leading[..], &others].concat();
    Layout::row_major(&pairs_shape)?;

    let length: u64 = axes.iter().map(|&axis| own[axis]).product();
    if length == 0 {
        let dtype = statistic.dtype(x.dtype);
        if !dtype.is_float() {
            fail!(Value, "`{}` has no element to pick from {}", call.written, call.quote(0));
        }
        return Ok(x.cast(dtype).constant(NAN).broadcast(&result_shape).into());
    }
    if axes.is_empty() {
        axes.push(own.len());
        x = x.insert_axis(own.len())?;
    }
    let x = x.rereadable()?;
    let line = Over::new(Reach::Axes(axes.clone()), false);
    let side = Real::positions(call.graph, 2)?;
    let count = match nans {
        Nans::Skipped if x.dtype.is_float() => line.sum(!x.is_nan())?,
        _ => side.argument(length as i64),
    };
    let position = statistic.position(count);
    let side = side.reshape(&[&[2], &vec![1; pairs_shape.len() - 1][..]].concat())?;
    let ranks = side.eq(0.0).select(position.lower, position.upper).broadcast(&pairs_shape);
    let pairs = x.selected(&axes, ranks)?;
    let mut result = statistic.value(pairs.at(0, 0)?, pairs.at(0, 1)?, &position);
    if nans == Nans::Kept && x.dtype.is_float() {
        result = (!line.any(x.is_nan())?).select(result, NAN);
    }
    Ok(result.reshape(&result_shape)?.into())
}

pub(super) fn rolling_median<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (x, axis) = windows::series(call)?;
    x.need_closed()?;
    let window = call.count("window", 1)?;
    let least = windows::min_periods(call, window)?;
    Ok(moving_median(x, axis, window, least)?.into())
}

/// The median of the floats that are not NaN in each window, if there are at `least` so many.
fn moving_median(x: Real, axis: usize, window: u64, least: u64) -> Result<Real> {
    let length = x.shape()[axis];
    if length == 0 {
        return Ok(x);
    }
    let window = window.min(length);
    let x = x.rereadable()?;
    let so_far = Over::new(Reach::Scan { axis, window: None }, true).sum(!x.is_nan())?;
    let places = places_along(x, axis)?;
    let earlier = places - places.argument(window as i64);
    let before = earlier.ge(0.0).select(so_far.reordered(axis, earlier)?, 0.0);
    let count = (so_far - before).stored()?;

    let position = Statistic::Median.position(count);
    let [lower, next] = x.moving(axis, window, position.lower)?;
    let upper = position.lower.eq(position.upper).select(lower, next);
    let median = Statistic::Median.value(lower, upper, &position);
    Ok(count.ge(count.argument(least.max(1) as i64)).select(median, NAN))
}
