//! Softmax and normalisation. Their sums are exact, so no result depends on an order.

use isobit_math::Width;
use isobit_math::exact_sum::Statistic;
use isobit_math::op::Op;

use super::accurate::{Working, two_sum};
use super::reductions::Over;
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};
use crate::{DType, Fold, show_shape};

pub const FUNCTIONS: &[Definition] = &[
    ("softmax", "x, axis=-1", softmax),
    ("log_softmax", "x, axis=-1", |call| {
        let (working, x, over) = lines(call, 1)?;
        let top = greatest(&over, x)?;
        Ok(working.finish((x - top) - log_sum(&over, x, top)?))
    }),
    ("layer_norm", "x, weight=None, bias=None, *, axis=-1, eps=1e-5", |call| {
        let (working, x, over) = lines(call, 3)?;
        let normal = standardised(&over, x, epsilon(call, x)?)?;
        Ok(working.finish(affine(call, normal, Ok)?))
    }),
    (
        "batch_norm",
        "x, mean=None, var=None, weight=None, bias=None, *, axis=1, eps=1e-5",
        batch_norm,
    ),
    ("l2_normalize l2_normalise", "x, *, axis=-1, eps=1e-12", l2_normalize),
];

pub const REDUCTIONS: &[Definition] =
    &[("logsumexp", "x, axis=None, *, keepdims=False", logsumexp)];

/// The types for the first `count` arguments, the first of them, and the axes that it is reduced on.
fn lines<'g>(call: &FunctionCall<'_, 'g>, count: usize) -> Result<(Working, Real<'g>, Over<'g>)> {
    call.shape(count)?;
    let working = Working::of(call, count)?;
    let x = call.real(0, working.dtype())?;
    let rank = x.shape().len();
    Ok((working, x, Over::axes(call, rank, &call.axes(rank)?, true)?))
}

fn epsilon<'g>(call: &FunctionCall<'_, 'g>, like: Real<'g>) -> Result<Real<'g>> {
    call.single("eps")?.to_real(call.graph, like.dtype)
}

/// A value for each line of `x`, stored so that it is not computed again at each place.
fn per_line<'g>(value: Real<'g>, x: Real<'g>) -> Result<Real<'g>> {
    let has_more_axes = x.graph.lacks_lengths(x.open()) && value.open() != x.open();
    if value.shape() == x.shape() && !has_more_axes { Ok(value) } else { value.stored() }
}

/// The greatest of each line. It may pass over a NaN, which reaches the line's sum anyway.
fn greatest<'g>(over: &Over<'g>, x: Real<'g>) -> Result<Real<'g>> {
    let signed = if x.width() == Width::W64 { DType::I64 } else { DType::I32 };
    let keys = Real::new(x.graph, signed, x.raw).int_op(Op::Order, &[]);
    let word = over.fold(Fold::Max, keys, None, signed)?.int_op(Op::Order, &[]);
    per_line(Real::computed(x.graph, x.dtype, word.exact), x)
}

/// Three passes: the greatest, the sum of `e^(x - greatest)`, and the quotients.
fn softmax<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (working, x, over) = lines(call, 1)?;
    let terms = (x - greatest(&over, x)?).apply(Op::Exp);
    Ok(working.finish(terms * per_line(1.0 / over.sum(terms)?, x)?))
}

/// `log(sum(e^(x - top)))`. One term is 1, and is left to `log1p`, so that a sum near 1 keeps its digits.
fn log_sum<'g>(over: &Over<'g>, x: Real<'g>, top: Real<'g>) -> Result<Real<'g>> {
    let [distance, lost] = two_sum(x, -top);
    let term = distance.apply(Op::Exp);
    let term = lost.is_finite().select(term.fma(lost, term), term);
    let is_top = distance.eq(0.0);
    let tops = over.sum(is_top)?;
    let others = over.sum(is_top.select(x.constant(0.0), term))?;
    Ok(((tops - 1.0).cast(x.dtype) + others).apply(Op::Log1p))
}

fn logsumexp<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let (working, x, over) = lines(call, 1)?;
    let top = greatest(&over, x)?;
    // Unshifted, a line with an infinity, or with no finite element, gives the right infinity.
    let top = top.is_finite().select(top, 0.0);
    let result = top + log_sum(&over, x, top)?;
    if call.flag("keepdims")? || over.key.is_some() {
        return Ok(working.finish(result));
    }
    Ok(working.finish(result.squeeze(&call.axes(x.shape().len())?)?))
}

/// `(x - mean) / sqrt(var + eps)`.
///
/// The rounded mean can be off by as much as the deviation, so what is left of it is taken out in a
/// second pass. Distances are halved and the variance is never formed, so nothing overflows.
fn standardised<'g>(over: &Over<'g>, x: Real<'g>, eps: Real<'g>) -> Result<Real<'g>> {
    let mean = over.exact(Statistic::Mean, x, None)?;
    let deviation = over.exact(Statistic::Deviation(0), x, None)?;
    let distance = x.fma(0.5, per_line(mean * -0.5, x)?);
    let left = over.exact(Statistic::Mean, distance, None)?;
    let scale = per_line(2.0 / deviation.hypot(eps.apply(Op::Sqrt)), x)?;
    Ok((distance - left) * scale)
}

/// `x * weight + bias`, for those that are given. `place` lines each up with `x`.
fn affine<'g>(
    call: &FunctionCall<'_, 'g>,
    x: Real<'g>,
    place: impl Fn(Real<'g>) -> Result<Real<'g>>,
) -> Result<Real<'g>> {
    let given = |name| place(call.named(name).to_real(call.graph, x.dtype)?);
    Ok(match (call.has("weight"), call.has("bias")) {
        (true, true) => x.fma(given("weight")?, given("bias")?),
        (true, false) => x * given("weight")?,
        (false, true) => x + given("bias")?,
        (false, false) => x,
    })
}

fn batch_norm<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let working = Working::of(call, 5)?;
    let x = call.real(0, working.dtype())?;
    let shape = x.shape();
    let eps = epsilon(call, x)?;
    let axis = call.checked_axis(call.whole("axis", call.named("axis"))?, shape.len())?;
    if let Some(index) = (1..5).find(|&index| {
        let given = call.value(index).shape();
        !given.is_empty() && given[..] != [shape[axis]]
    }) {
        let name = call.quote(index);
        let given = show_shape(&call.value(index).shape());
        fail!(Shape, "`{}` has {} channels, but {name} is {given}", call.written, shape[axis]);
    }
    let place = |vector: Real<'g>| {
        vector.reshape(&[&vector.shape()[..], &vec![1; shape.len() - axis - 1]].concat())
    };
    let normal = match (call.has("mean"), call.has("var")) {
        (true, true) => {
            let mean = place(call.real(1, x.dtype)?)?;
            let var = place(call.real(2, x.dtype)?)?;
            (x - mean) * (var + eps).apply(Op::Rsqrt)
        }
        (false, false) => {
            let others: Vec<_> = (0..shape.len()).filter(|&other| other != axis).collect();
            standardised(&Over::axes(call, shape.len(), &others, true)?, x, eps)?
        }
        _ => fail!(Type, "`{}` takes both `mean` and `var`, or neither", call.written),
    };
    Ok(working.finish(affine(call, normal, place)?))
}

/// `x / max(nrm2(x), eps)`. A line whose norm overflows is scaled down first.
fn l2_normalize<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    const SHRINK: f64 = 1.0 / (1_u64 << 32) as f64;
    let (working, x, over) = lines(call, 1)?;
    let plain = over.exact(Statistic::Norm, x, None)?;
    let shrunk = over.exact(Statistic::Norm, x * SHRINK, None)?;
    let scale = plain.is_inf().select(x.constant(SHRINK), 1.0);
    let norm = plain.is_inf().select(shrunk, plain.maximum(epsilon(call, x)?));
    Ok(working.finish(x * per_line(scale, x)? / per_line(norm, x)?))
}
