//! Functions that carry values along an axis. Each rounds in the order of that axis.

use isobit_math::exact_sum::Statistic;
use isobit_math::op::Op;

use super::indexing::padded;
use super::reductions::{Over, widened};
use super::windows::series_axis;
use super::{Definition, FunctionCall, shapes};
use crate::error::{Result, fail};
use crate::graph::{Course, Finished, LoopRequest, Reach, Real, TermValue, WalkOrder};
use crate::{DType, Error, ErrorKind, Kind, show_shape};

const FILL: &str = "x, axis=None, *, limit=None";
const EWM: &str = "x, *, com=None, span=None, halflife=None, alpha=None, min_periods=0, \
                   adjust=True, ignore_na=False, axis=None";
/// A longer filter without feedback is a dot product with each window, which all run at once.
const MOST_CARRIED_TAPS: u64 = 32;
/// The most coefficients of any other filter. Their delays, if complex, fit in one loop.
const MOST_COEFFICIENTS: u64 = 128;

pub const FUNCTIONS: &[Definition] = &[
    ("cumprod cumulative_prod", "x, axis=None", |call| cumprod(call, call.value(0))),
    ("nancumprod", "x, axis=None", |call| {
        let x = call.value(0).clone();
        let is_nan = call.other("not_equal", [x.clone(), x.clone()])?;
        cumprod(call, &call.other("where", [is_nan, TermValue::Integer(1, false), x])?)
    }),
    ("logcumsumexp", "x, axis=None", logcumsumexp),
    ("ewm_mean", EWM, ewm_mean),
    ("lfilter", "b, a, x, axis=-1, zi=None", lfilter),
    ("ffill", FILL, |call| fill(call, WalkOrder::Forward)),
    ("bfill", FILL, |call| fill(call, WalkOrder::Backward)),
];

/// Runs `body` on the carried values and each element of `x` in turn.
fn recur<'g>(
    call: &FunctionCall<'_, 'g>,
    x: TermValue<'g>,
    (axis, order): (usize, WalkOrder),
    first: Vec<TermValue<'g>>,
    body: &dyn Fn(&[TermValue<'g>]) -> Result<Vec<TermValue<'g>>>,
) -> Result<Finished<'g>> {
    let course = Course::Along { sequences: vec![x], axis, order, keeps_every: true };
    call.graph.run_loop(LoopRequest { first, course, body, until: None })
}

/// [`recur`] on real values, which gives the first carried one at every turn.
fn recur_on_reals<'g>(
    call: &FunctionCall<'_, 'g>,
    x: Real<'g>,
    way: (usize, WalkOrder),
    first: &[Real<'g>],
    body: impl Fn(&[Real<'g>], Real<'g>) -> Vec<Real<'g>>,
) -> Result<TermValue<'g>> {
    let turn = |values: &[TermValue<'g>]| {
        let reals = values.iter().map(|value| value.to_real(call.graph, value.dtype()?));
        let reals = reals.collect::<Result<Vec<_>>>()?;
        Ok(body(&reals[..first.len()], reals[first.len()]).into_iter().map(Into::into).collect())
    };
    recur(call, x.into(), way, first.iter().map(|&value| value.into()).collect(), &turn)?.every(0)
}

/// A whole number in the type of `x`.
fn like<'g>(call: &FunctionCall<'_, 'g>, x: &TermValue<'g>, number: i128) -> Result<TermValue<'g>> {
    Ok(TermValue::from_parts(&TermValue::Integer(number, false).parts(call.graph, x.dtype()?)?))
}

fn cumprod<'g>(call: &FunctionCall<'_, 'g>, x: &TermValue<'g>) -> Result<TermValue<'g>> {
    let mut axis = 0;
    let x = x.map_parts(call.graph, |part| {
        let (part, its_axis) = shapes::along(call, widened(part))?;
        axis = its_axis;
        Ok(part)
    })?;
    let way = (axis, WalkOrder::Forward);
    if let TermValue::Real(x) = x {
        return recur_on_reals(call, x, way, &[x.constant(1.0)], |product, x| vec![product[0] * x]);
    }
    // A complex 1 changes what it multiplies, if that has an infinity or -0.
    let [no, yes] = [0, 1].map(|word| TermValue::Integer(word, false));
    let turn = |values: &[TermValue<'g>]| {
        let [product, has_begun, z] = [0, 1, 2].map(|index| values[index].clone());
        let product = call.other("multiply", [product, z.clone()])?;
        Ok(vec![call.other("where", [has_begun, product, z])?, yes.clone()])
    };
    recur(call, x.clone(), way, vec![like(call, &x, 1)?, no], &turn)?.every(0)
}

/// `log(e^a + e^b) = max(a, b) + log(1 + e^-|a - b|)` at each step, in f64.
fn logcumsumexp<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let dtype = call.float_dtype(1)?;
    let (x, axis) = shapes::along(call, call.real(0, DType::F64)?)?;
    let first = [x.constant(f64::NEG_INFINITY)];
    let totals = recur_on_reals(call, x, (axis, WalkOrder::Forward), &first, |total, x| {
        // Equal infinities have no difference.
        let distance = total[0].eq(x).select(x.constant(0.0), (total[0] - x).abs());
        vec![total[0].maximum(x) + (-distance).apply(Op::Exp).apply(Op::Log1p)]
    })?;
    Ok(totals.to_real(call.graph, dtype)?.into())
}

fn fill<'g>(call: &FunctionCall<'_, 'g>, order: WalkOrder) -> Result<TermValue<'g>> {
    let x = call.array(0)?;
    let way = (series_axis(call)?, order);
    let limit = call.has("limit").then(|| call.count("limit", 1)).transpose()?;
    if !x.dtype.is_float() {
        return Ok(x.into());
    }
    let nan = x.constant(f64::NAN);
    let Some(limit) = limit else {
        return recur_on_reals(call, x, way, &[nan], |last, x| vec![x.is_nan().select(last[0], x)]);
    };
    let none = x.constant(0.0).cast(DType::I64);
    let limit = none.argument(limit as i64);
    recur_on_reals(call, x, way, &[nan, none], |carried, x| {
        let filled = carried[1].lt(limit).select(carried[0], nan);
        vec![x.is_nan().select(filled, x), x.is_nan().select(carried[1] + 1.0, none)]
    })
}

/// The share of a new element in an exponentially weighted mean, from the parameter that gives it.
fn smoothing<'g>(call: &FunctionCall<'_, 'g>) -> Result<Real<'g>> {
    let mut given = ["com", "span", "halflife", "alpha"].into_iter().filter(|name| call.has(name));
    let (Some(name), None) = (given.next(), given.next()) else {
        fail!(Type, "`{}` needs one of `alpha`, `span`, `com` and `halflife`", call.written)
    };
    let value = call.single(name)?.to_real(call.graph, DType::F64)?;
    let (alpha, is_valid, range) = match name {
        "com" => (1.0 / (1.0 + value), value.ge(0.0), "at least 0"),
        "span" => (2.0 / (1.0 + value), value.ge(1.0), "at least 1"),
        "halflife" => {
            (-(-std::f64::consts::LN_2 / value).apply(Op::Expm1), value.gt(0.0), "above 0")
        }
        _ => (value, value.gt(0.0) & value.le(1.0), "above 0 and at most 1"),
    };
    let message = format!("`{name}` of `{}` must be {range}", call.written);
    (!is_valid).forbid(Error::new(ErrorKind::Value, message))?;
    Ok(alpha)
}

/// As in pandas, it is computed in f64, and an infinity counts as missing.
fn ewm_mean<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let x = call.array(0)?.cast(DType::F64);
    let way = (series_axis(call)?, WalkOrder::Forward);
    let alpha = smoothing(call)?;
    let adjusts = call.flag("adjust")?;
    let ignores_gaps = call.flag("ignore_na")?;
    let one = x.constant(1.0);
    let nan = x.constant(f64::NAN);
    let new_weight = if adjusts { one } else { alpha };
    // From the mean so far and its weight to the next two. Both are NaN before the first element.
    let update = |mean: Real<'g>, weight: Real<'g>, x: Real<'g>| {
        let is_seen = x.is_finite();
        let has_begun = !weight.is_nan();
        let decayed = weight * (1.0 - alpha);
        let total = decayed + new_weight;
        let blended = (decayed * mean + new_weight * x) / total;
        // Rounding must not move the mean of equal elements.
        let moves = is_seen & has_begun & mean.ne(x);
        let unmoved = (is_seen & !has_begun).select(x, mean);
        let after_element = if adjusts { total } else { one };
        let after_gap = if ignores_gaps { weight } else { decayed };
        let weight = is_seen.select(has_begun.select(after_element, one), after_gap);
        [moves.select(blended, unmoved), weight]
    };
    let needed = call.count("min_periods", 0)?;
    if needed <= 1 {
        let turn = |carried: &[Real<'g>], x| update(carried[0], carried[1], x).to_vec();
        return recur_on_reals(call, x, way, &[nan, nan], turn);
    }
    let none = x.constant(0.0).cast(DType::I64);
    let needed = none.argument(needed as i64);
    recur_on_reals(call, x, way, &[nan, nan, nan, none], |carried, x| {
        let [mean, weight] = update(carried[1], carried[2], x);
        let count = carried[3] + x.is_finite().cast(DType::I64);
        vec![count.lt(needed).select(nan, mean), mean, weight, count]
    })
}

/// The numerator and the denominator of a filter as vectors of `dtype`, divided by the latter's first.
fn normalised<'g>(call: &FunctionCall<'_, 'g>, dtype: DType) -> Result<[TermValue<'g>; 2]> {
    let graph = call.graph;
    let vector = |index: usize| {
        let shape = call.value(index).shape();
        if shape.len() > 1 || shape.contains(&0) {
            let name = call.quote(index);
            let shape = show_shape(&shape);
            fail!(
                Shape,
                "a filter's coefficients are a vector of one or more, but {name} is {shape}"
            );
        }
        let parts = call.value(index).parts(graph, dtype)?;
        parts.iter().try_for_each(|part| part.need_closed())?;
        TermValue::from_parts(&parts).map_parts(graph, |part| Ok(part.broadcast(&[1])))
    };
    let [b, a] = [vector(0)?, vector(1)?];
    let leading = a.map_parts(graph, |part| part.at(0, 0))?;
    let message = format!("the first coefficient of `a` in `{}` cannot be 0", call.written);
    (!leading.to_real(graph, DType::Bool)?).forbid(Error::new(ErrorKind::Value, message))?;
    let divided =
        |each| call.other("divide", [each, leading.clone()])?.map_parts(graph, Real::stored);
    Ok([divided(b)?, divided(a)?])
}

/// A filter without feedback. Each sum of products is rounded once.
fn moving_dot<'g>(x: Real<'g>, taps: Real<'g>, axis: usize) -> Result<Real<'g>> {
    let rank = x.shape().len();
    let count = taps.shape()[0].min(x.shape()[axis]);
    let mut widths = vec![[0; 2]; rank];
    widths[axis][0] = count - 1;
    let x = padded(x, &widths, x.constant(0.0))?;
    let windows = x.view(|layout| Ok((layout.windows(axis, count, 1)?, 0)))?;
    let reversed = taps.narrow(0, count - 1, count, -1)?.stored()?;
    Over::new(Reach::Axes([rank][..].into()), false).exact(Statistic::Dot, windows, Some(reversed))
}

/// The first values of so many delays: zeros like `x`, or the positions of `zi` along the axis.
fn first_delays<'g>(
    call: &FunctionCall<'_, 'g>,
    x: &TermValue<'g>,
    axis: usize,
    count: u64,
) -> Result<Vec<TermValue<'g>>> {
    if !call.has("zi") {
        return Ok(vec![like(call, x, 0)?; count as usize]);
    }
    let given = call.named("zi").shape();
    let mut wanted = x.shape();
    wanted[axis] = count;
    let stretches = |(place, (&ours, &theirs))| ours == theirs || theirs == 1 && place != axis;
    if given.len() != wanted.len() || !wanted.iter().zip(&given).enumerate().all(stretches) {
        let [wanted, given] = [wanted, given].map(|shape| show_shape(&shape));
        fail!(Shape, "`zi` of `{}` must be {wanted}, not {given}", call.written);
    }
    let delays = TermValue::from_parts(&call.named("zi").parts(call.graph, x.dtype()?)?);
    (0..count).map(|place| delays.map_parts(call.graph, |part| part.at(axis, place))).collect()
}

/// SciPy's direct form II transposed, with the same operations in the same order.
fn lfilter<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let graph = call.graph;
    let mut dtype = call.value(2).dtype()?;
    for name in ["b", "a", "zi"].into_iter().filter(|name| call.has(name)) {
        dtype = dtype.promote(call.named(name).dtype()?);
    }
    let dtype = if dtype.kind() < Kind::Float { DType::F64 } else { dtype.promote(DType::F32) };
    let x = TermValue::from_parts(&call.value(2).parts(graph, dtype)?);
    let given = call.whole("axis", call.named("axis"))?;
    let rank = x.shape().len();
    let Ok(axis) = call.checked_axis(given, rank) else {
        fail!(Shape, "`{}` has axis {given}, but {} has {rank} axes", call.written, call.quote(2))
    };
    let [b, a] = normalised(call, dtype)?;
    let count = b.shape()[0].max(a.shape()[0]);
    if let (&TermValue::Real(x), &TermValue::Real(taps), 1) = (&x, &b, a.shape()[0])
        && count > MOST_CARRIED_TAPS
        && !call.has("zi")
    {
        x.need_closed()?;
        return Ok(if x.shape()[axis] == 0 { x } else { moving_dot(x, taps, axis)? }.into());
    }
    if count > MOST_COEFFICIENTS {
        fail!(
            Value,
            "a filter has at most {MOST_COEFFICIENTS} coefficients, not {count}, unless it is real \
             and has neither feedback nor `zi`"
        );
    }

    let each = |vector: &TermValue<'g>| {
        let at = |place| vector.map_parts(graph, |part| part.at(0, place));
        (0..vector.shape()[0]).map(at).collect::<Result<Vec<_>>>()
    };
    let [b, a] = [each(&b)?, each(&a)?];
    let zero = like(call, &x, 0)?;
    let first = [vec![zero.clone()], first_delays(call, &x, axis, count - 1)?].concat();
    // The carried values are the output and then the delays. Each next one starts from the delay after it.
    let turn = |values: &[TermValue<'g>]| {
        let (carried, x) = values.split_at(count as usize);
        let mut next = Vec::<TermValue<'g>>::new();
        for place in 0..carried.len() {
            let mut sum = carried.get(place + 1).cloned();
            if let Some(factor) = b.get(place) {
                let term = call.other("multiply", [x[0].clone(), factor.clone()])?;
                sum = Some(match sum {
                    Some(delay) => call.other("add", [delay, term])?,
                    None => term,
                });
            }
            let mut sum = sum.unwrap_or(zero.clone());
            if let (Some(factor), Some(y)) = (a.get(place), next.first()) {
                let term = call.other("multiply", [y.clone(), factor.clone()])?;
                sum = call.other("subtract", [sum, term])?;
            }
            next.push(sum);
        }
        Ok(next)
    };
    let finished = recur(call, x, (axis, WalkOrder::Forward), first, &turn)?;
    let y = finished.every(0)?;
    if !call.has("zi") {
        return Ok(y);
    }
    let delays =
        (1..count as usize).map(|index| finished.last(index)).collect::<Result<Vec<_>>>()?;
    let last = match delays.is_empty() {
        true => y.map_parts(graph, |part| part.narrow(axis, 0, 0, 1))?,
        false => {
            let axis = TermValue::Integer(axis as i128, false);
            call.other("stack", [TermValue::Tuple(delays), axis])?
        }
    };
    Ok(TermValue::Tuple(vec![y, last]))
}
