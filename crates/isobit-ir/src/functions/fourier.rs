//! Fourier transforms, their frequencies, and the shifts that centre them.

use isobit_math::{DefaultRounding, Pair, Scalar64};

use super::{Definition, FunctionCall, shapes};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};
use crate::transform::Direction::{self, Forward, Inverse};
use crate::transform::Form::{self, Complex, HalfToReal, RealToHalf, RealToWhole};
use crate::transform::Transform;
use crate::{DType, Kind};

const ONE: &str = "x, n=None, axis=-1, norm=None";
const SEVERAL: &str = "x, s=None, axes=None, norm=None";

pub const FUNCTIONS: &[Definition] = &[
    ("fft", ONE, |call| transformed(call, Complex, Forward, one_axis(call)?)),
    ("ifft", ONE, |call| transformed(call, Complex, Inverse, one_axis(call)?)),
    ("rfft", ONE, |call| transformed(call, RealToHalf, Forward, one_axis(call)?)),
    ("irfft", ONE, |call| transformed(call, HalfToReal, Inverse, one_axis(call)?)),
    ("hfft", ONE, |call| transformed(call, HalfToReal, Forward, one_axis(call)?)),
    ("ihfft", ONE, |call| transformed(call, RealToHalf, Inverse, one_axis(call)?)),
    ("fft2", SEVERAL, |call| transformed(call, Complex, Forward, two_axes(call)?)),
    ("ifft2", SEVERAL, |call| transformed(call, Complex, Inverse, two_axes(call)?)),
    ("rfft2", SEVERAL, |call| transformed(call, RealToHalf, Forward, two_axes(call)?)),
    ("irfft2", SEVERAL, |call| transformed(call, HalfToReal, Inverse, two_axes(call)?)),
    ("fftn", SEVERAL, |call| transformed(call, Complex, Forward, all_axes(call)?)),
    ("ifftn", SEVERAL, |call| transformed(call, Complex, Inverse, all_axes(call)?)),
    ("rfftn", SEVERAL, |call| transformed(call, RealToHalf, Forward, all_axes(call)?)),
    ("irfftn", SEVERAL, |call| transformed(call, HalfToReal, Inverse, all_axes(call)?)),
    ("fftfreq", "n, d=1.0", |call| frequencies(call, Complex)),
    ("rfftfreq", "n, d=1.0", |call| frequencies(call, RealToHalf)),
    ("fftshift", "x, axes=None", |call| shifted(call, |length| length.div_ceil(2))),
    ("ifftshift", "x, axes=None", |call| shifted(call, |length| length / 2)),
];

/// An axis to transform, and the length that was asked for.
#[derive(Clone, Copy)]
struct Axis {
    index: usize,
    length: Option<i64>,
}

/// Which direction divides by the length.
#[derive(Clone, Copy)]
enum Norm {
    Backward,
    /// Each divides by its square root.
    Ortho,
    Forward,
}

fn one_axis(call: &FunctionCall) -> Result<Vec<Axis>> {
    let axis = call.whole("axis", call.named("axis"))?;
    let index = call.checked_axis(axis, call.value(0).shape().len())?;
    let length = call.has("n").then(|| call.whole("n", call.named("n"))).transpose()?;
    Ok(vec![Axis { index, length }])
}

fn two_axes(call: &FunctionCall) -> Result<Vec<Axis>> {
    last_axes(call, 2)
}

fn all_axes(call: &FunctionCall) -> Result<Vec<Axis>> {
    let count = call.wholes("s")?.map_or(call.value(0).shape().len(), |lengths| lengths.len());
    last_axes(call, count)
}

/// The call's `axes`, or else the last `count`. A length of -1 is the axis's own.
fn last_axes(call: &FunctionCall, count: usize) -> Result<Vec<Axis>> {
    let shape = call.value(0).shape();
    let axes = call.wholes("axes")?.unwrap_or_else(|| (-(count as i64)..0).collect());
    let lengths = call.wholes("s")?;
    if let Some(lengths) = lengths.as_ref().filter(|lengths| lengths.len() != axes.len()) {
        let name = call.written;
        fail!(Value, "`s` of `{name}` has {} lengths, for {} axes", lengths.len(), axes.len());
    }
    let axis = |(place, &axis): (usize, &i64)| {
        let index = call.checked_axis(axis, shape.len())?;
        let given = lengths.as_ref().map(|lengths| lengths[place]);
        let length = given.map(|given| if given == -1 { shape[index] as i64 } else { given });
        Ok(Axis { index, length })
    };
    axes.iter().enumerate().map(axis).collect()
}

/// The length of the transform of this `form` along an axis of the first argument.
fn length_of(call: &FunctionCall, form: Form, axis: Axis) -> Result<u64> {
    let own = i128::from(call.value(0).shape()[axis.index]);
    let usual = if form == HalfToReal { 2 * (own - 1) } else { own };
    let length = axis.length.map_or(usual, i128::from);
    if !(1..=Transform::LONGEST.into()).contains(&length) {
        let name = call.written;
        fail!(
            Value,
            "`{name}` needs from 1 to 2^40 points along axis {}, not {length}",
            axis.index
        );
    }
    Ok(length as u64)
}

/// What the results of a transform of so many `points` are multiplied by.
fn scale(call: &FunctionCall, direction: Direction, points: f64) -> Result<f64> {
    let names = [("backward", Norm::Backward), ("ortho", Norm::Ortho), ("forward", Norm::Forward)];
    let norm = if call.has("norm") { call.choice("norm", &names)? } else { Norm::Backward };
    let pair = |number: f64| Pair::<Scalar64>::new(number, 0.0);
    Ok(match (norm, direction) {
        (Norm::Backward, Forward) | (Norm::Forward, Inverse) => 1.0,
        (Norm::Backward, Inverse) | (Norm::Forward, Forward) => 1.0 / points,
        (Norm::Ortho, _) => (pair(1.0) / pair(points).sqrt()).value().0,
    })
}

/// The transform along some axes, of which the last has this `form` and the others are complex.
fn transformed<'g>(
    call: &FunctionCall<'_, 'g>,
    form: Form,
    direction: Direction,
    axes: Vec<Axis>,
) -> Result<TermValue<'g>> {
    let _rounding = DefaultRounding::enter();
    let given = call.value(0).dtype()?;
    if form == RealToHalf && given.kind() == Kind::Complex {
        fail!(Type, "`{}` does not take complex numbers", call.written);
    }
    if axes.is_empty() && form != Complex {
        fail!(Shape, "`{}` needs an axis to transform", call.written);
    }
    let mut steps = Vec::new();
    for (place, &axis) in axes.iter().enumerate() {
        let form = if place + 1 == axes.len() { form } else { Complex };
        steps.push((axis.index, form, length_of(call, form, axis)?));
    }
    // Real numbers come first or last.
    if form != HalfToReal {
        steps.reverse();
    }
    let mut scale = scale(call, direction, steps.iter().map(|step| step.2 as f64).product())?;
    if steps.is_empty() {
        return Ok(call.value(0).clone());
    }

    let real =
        if given.kind() >= Kind::Float { given.real().promote(DType::F32) } else { DType::F64 };
    let dtype = if given.kind() == Kind::Complex { given } else { real };
    let mut parts = call.value(0).parts(call.graph, dtype)?;
    for (axis, form, length) in steps {
        let form = if form == Complex && parts.len() == 1 { RealToWhole } else { form };
        let width = parts[0].width();
        // The first axis takes the whole scale, which keeps the others' sums from overflowing.
        let scale = width.encode(std::mem::replace(&mut scale, 1.0));
        parts = Transform { length, form, direction, width, scale }.apply(&parts, axis)?;
    }
    // As in NumPy, a real result of one axis keeps a narrow float's type.
    if form == HalfToReal && axes.len() == 1 && given.is_float() {
        parts[0] = parts[0].cast(given);
    }
    Ok(TermValue::from_parts(&parts))
}

/// The frequency of each result of a transform of this `form`.
fn frequencies<'g>(call: &FunctionCall<'_, 'g>, form: Form) -> Result<TermValue<'g>> {
    let length = call.count("n", 1)?;
    let spacing = call.single("d")?.to_real(call.graph, DType::F64)?;
    let step = 1.0 / (spacing.argument(length as i64) * spacing);
    let cycles = if form == RealToHalf {
        Real::positions(call.graph, length / 2 + 1)?
    } else {
        let places = Real::positions(call.graph, length)?;
        let is_positive = places.lt(places.argument(length.div_ceil(2) as i64));
        is_positive.select(places, places - places.argument(length as i64))
    };
    Ok((cycles.cast(DType::F64) * step).into())
}

/// The first argument rolled along the call's axes, so that the position `first(length)` comes first.
fn shifted<'g>(call: &FunctionCall<'_, 'g>, first: fn(u64) -> u64) -> Result<TermValue<'g>> {
    let axes = last_axes(call, call.value(0).shape().len())?;
    let roll = |x: Real<'g>, axis: &Axis| {
        let length = x.shape()[axis.index];
        if length < 2 {
            return x.need_closed_axis(axis.index).map(|()| x);
        }
        let start = first(length);
        let front = x.narrow(axis.index, start, length - start, 1)?;
        Real::join(&[front, x.narrow(axis.index, 0, start, 1)?], axis.index)
    };
    shapes::moved(call, |_, x| axes.iter().try_fold(x, roll))
}
