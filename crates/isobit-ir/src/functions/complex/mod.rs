//! Complex numbers, composed of real operations of their own width.
//!
//! Branch cuts, signed zeros and infinities are those of C's Annex G. The bounds are in
//! docs/formulas.md, where the tests read them.

mod arithmetic;
mod exponential;
mod inverse;
mod order;
mod reductions;

use isobit_math::exact_sum::Statistic;
use isobit_math::op::Op;
pub use reductions::dot;

use super::reductions::Nans;
use super::{Build, Definition, FunctionCall};
use crate::DType;
use crate::error::Result;
use crate::graph::{Complex, Real, TermValue};

pub const FUNCTIONS: &[Definition] = &[
    ("complex", "re, im", |call| {
        let [re, im] = call.reals()?;
        let [re, im] = [re, im].map(|part| part.cast(re.dtype.promote(DType::C64).real()));
        Ok(Complex { re, im }.into())
    }),
    ("real", "z", |call| Ok(call.array(0)?.into())),
    ("imag", "z", |call| call.other("zeros_like", [call.value(0).clone()])),
    ("conj conjugate", "z", |call| super::arithmetic::numbers(call).map(|[x]| x.into())),
    ("angle", "z", |call| {
        call.other("atan2", [TermValue::Integer(0, false), call.value(0).clone()])
    }),
];

/// Bodies that take the place of a function's own, by its first name, when an argument is complex.
pub const OVERLOADS: &[(&str, Build)] = &[
    ("real", |call| part(call, |z| z.re)),
    ("imag", |call| part(call, |z| z.im)),
    ("abs", |call| part(call, Complex::abs)),
    ("angle", |call| part(call, Complex::angle)),
    ("isnan", |call| part(call, |z| z.re.is_nan() | z.im.is_nan())),
    ("isinf", |call| part(call, Complex::is_inf)),
    ("isfinite", |call| part(call, |z| z.re.is_finite() & z.im.is_finite())),
    ("conj", |call| operands(call).map(|[z]| z.conj().into())),
    ("negative", |call| operands(call).map(|[z]| z.map(|part| -part).into())),
    ("equal", |call| operands(call).map(|[z, w]| (z.re.eq(w.re) & z.im.eq(w.im)).into())),
    ("not_equal", |call| operands(call).map(|[z, w]| (z.re.ne(w.re) | z.im.ne(w.im)).into())),
    ("less", |call| order::compare(call, |x, y| x.lt(y))),
    ("less_equal", |call| order::compare(call, |x, y| x.le(y))),
    ("greater", |call| order::compare(call, |x, y| x.gt(y))),
    ("greater_equal", |call| order::compare(call, |x, y| x.ge(y))),
    ("minimum", |call| order::choose(call, |x, y| x.le(y), Nans::Kept)),
    ("maximum", |call| order::choose(call, |x, y| x.ge(y), Nans::Kept)),
    ("fmin", |call| order::choose(call, |x, y| x.le(y), Nans::Skipped)),
    ("fmax", |call| order::choose(call, |x, y| x.ge(y), Nans::Skipped)),
    ("add", |call| binary(call, |z, w| Complex { re: z.re + w.re, im: z.im + w.im })),
    ("subtract", |call| binary(call, |z, w| Complex { re: z.re - w.re, im: z.im - w.im })),
    ("multiply", |call| binary(call, Complex::times)),
    ("divide", |call| match call.value(1) {
        TermValue::Complex(_) => binary(call, Complex::over),
        // The same bits in fewer steps.
        _ => binary(call, |z, w| z.map(|part| part / w.re)),
    }),
    ("pow", power),
    ("square", |call| unary(call, |z| z.times(z))),
    ("reciprocal", |call| unary(call, |z| z.one().over(z))),
    ("sign", |call| unary(call, Complex::sign)),
    ("rint", |call| unary(call, |z| z.map(|part| part.apply(Op::Rint)))),
    ("round", |call| {
        let decimals = match call.value(1) {
            integer @ TermValue::Integer(..) => integer.clone(),
            other => TermValue::Integer(call.whole("decimals", other)?.into(), false),
        };
        call.value(0).map_parts(call.graph, |x| {
            call.other("round", [x.into(), decimals.clone()])?.to_real(call.graph, x.dtype)
        })
    }),
    ("sqrt", |call| unary(call, Complex::sqrt)),
    ("exp", |call| unary(call, Complex::exp)),
    ("exp2", |call| unary(call, |z| z.map(|part| part * std::f64::consts::LN_2).exp())),
    ("expm1", |call| unary(call, Complex::expm1)),
    ("log", |call| unary(call, Complex::log)),
    ("log2", |call| unary(call, |z| z.log_by(Op::Log2, std::f64::consts::LOG2_E))),
    ("log10", |call| unary(call, |z| z.log_by(Op::Log10, std::f64::consts::LOG10_E))),
    ("log1p", |call| unary(call, Complex::log1p)),
    ("sinh", |call| unary(call, Complex::sinh)),
    ("cosh", |call| unary(call, Complex::cosh)),
    ("tanh", |call| unary(call, Complex::tanh)),
    ("sin", |call| unary(call, |z| z.swapped().sinh().swapped())),
    ("cos", |call| unary(call, |z| z.swapped().cosh().conj())),
    ("tan", |call| unary(call, |z| z.swapped().tanh().swapped())),
    ("asin", |call| unary(call, Complex::asin)),
    ("acos", |call| unary(call, Complex::acos)),
    ("atan", |call| unary(call, |z| z.swapped().atanh().swapped())),
    ("asinh", |call| unary(call, |z| z.swapped().asin().swapped())),
    ("acosh", |call| unary(call, Complex::acosh)),
    ("atanh", |call| unary(call, Complex::atanh)),
    ("nrm2", reductions::norm),
    ("asum", reductions::sum_of_magnitudes),
    ("var", |call| reductions::spread(call, Statistic::Variance, |re, im| re + im)),
    ("std", |call| reductions::spread(call, Statistic::Deviation, Real::hypot)),
    ("prod", reductions::product),
];

/// The first `N` arguments in their common complex type. A real one gets the imaginary part +0.
fn operands<'g, const N: usize>(call: &FunctionCall<'_, 'g>) -> Result<[Complex<'g>; N]> {
    let dtype = call.dtype(N)?.promote(DType::C64);
    let mut operands = [call.value(0).to_complex(call.graph, dtype)?; N];
    for (index, operand) in operands.iter_mut().enumerate().skip(1) {
        *operand = call.value(index).to_complex(call.graph, dtype)?;
    }
    Ok(operands)
}

fn part<'g>(
    call: &FunctionCall<'_, 'g>,
    function: fn(Complex<'g>) -> Real<'g>,
) -> Result<TermValue<'g>> {
    operands(call).map(|[z]| function(z).into())
}

fn unary<'g>(
    call: &FunctionCall<'_, 'g>,
    function: fn(Complex<'g>) -> Complex<'g>,
) -> Result<TermValue<'g>> {
    operands(call).map(|[z]| function(z).map(Real::canonical).into())
}

fn binary<'g>(
    call: &FunctionCall<'_, 'g>,
    function: fn(Complex<'g>, Complex<'g>) -> Complex<'g>,
) -> Result<TermValue<'g>> {
    operands(call).map(|[z, w]| function(z, w).map(Real::canonical).into())
}

fn power<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let [z, mut w] = operands(call)?;
    let shape = call.shape(2)?;
    // As a literal, an integer exponent leaves only the products that it needs.
    if let TermValue::Integer(exponent, _) = *call.value(1) {
        w.re = TermValue::Integer(exponent, false).to_real(call.graph, w.re.dtype)?;
    }
    Ok(z.pow(w).map(|part| part.canonical().broadcast(&shape)).into())
}
