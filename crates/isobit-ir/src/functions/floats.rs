//! Functions of floats: the operation table's rows, their other names, and pairs of them.

use isobit_math::Width;
use isobit_math::op::{Op, Sort};

use super::accurate::Working;
use super::casts::converted;
use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};
use crate::{DType, Kind};

pub const FUNCTIONS: &[Definition] = &[
    ("asin arcsin", "x", from_table),
    ("acos arccos", "x", from_table),
    ("atan arctan", "x", from_table),
    ("atan2 arctan2", "y, x", from_table),
    ("asinh arcsinh", "x", from_table),
    ("acosh arccosh", "x", from_table),
    ("atanh arctanh", "x", from_table),
    ("tgamma gamma", "x", from_table),
    ("lgamma gammaln", "x", from_table),
    ("fma mad", "x, y, z", from_table),
    ("fabs", "x", |call| call.floats().map(|[x]| x.abs().into())),
    ("copysign", "x, y", |call| call.floats().map(|[x, y]| x.copysign(y).into())),
    ("signbit", "x", |call| call.floats().map(|[x]| x.signbit().into())),
    ("nan", "code", |call| {
        let [x] = call.reals()?;
        let dtype =
            [DType::F16, DType::F32, DType::F64][x.dtype.size().ilog2().saturating_sub(1) as usize];
        Ok(x.cast(dtype).constant(f64::from_bits(0x7ff8 << 48)).broadcast(&x.shape()).into())
    }),
    ("ldexp", "x, n", with_integer),
    ("pown", "x, n", with_integer),
    ("rootn", "x, n", with_integer),
    ("radians deg2rad", "x", |call| {
        call.floats().map(|[x]| (x * (std::f64::consts::PI / 180.0)).into())
    }),
    ("degrees rad2deg", "x", |call| {
        call.floats().map(|[x]| (x * (180.0 / std::f64::consts::PI)).into())
    }),
    ("heaviside", "x, at_zero", |call| {
        let [x, at_zero] = call.floats()?;
        let step = x.is_nan().select(x.canonical(), x.gt(0.0).cast(x.dtype));
        Ok(x.eq(0.0).select(at_zero, step).into())
    }),
    ("spacing", "x", |call| {
        let [x] = call.floats()?;
        let gap = x.abs().float_op(Op::Nextafter, &[x.constant(f64::INFINITY)]) - x.abs();
        Ok(x.lt(0.0).select(-gap, gap).canonical().into())
    }),
    ("float_power", "x, y", |call| {
        let dtype = call.dtype(2)?.promote(DType::F64);
        let [x, y] = [0, 1].map(|index| converted(call, call.value(index), dtype));
        call.other("pow", [x?, y?])
    }),
    ("logaddexp", "x, y", |call| log_of_sum(call, Op::Exp, 1.0)),
    ("logaddexp2", "x, y", |call| log_of_sum(call, Op::Exp2, std::f64::consts::LOG2_E)),
    ("sincos", "x", |call| pair::<1>(call, [Op::Sin, Op::Cos])),
    ("fract", "x", |call| pair::<1>(call, [Op::Fract, Op::Floor])),
    ("modf", "x", |call| pair::<1>(call, [Op::ModfFraction, Op::Trunc])),
    ("frexp", "x", |call| pair::<1>(call, [Op::FrexpFraction, Op::FrexpExponent])),
    ("lgamma_r", "x", |call| pair::<1>(call, [Op::Lgamma, Op::LgammaSign])),
    ("remquo", "x, y", |call| pair::<2>(call, [Op::IeeeRemainder, Op::RemquoQuotient])),
];

/// `op` on floats. An integer result is i32, as in C.
fn apply<'g>(op: Op, operands: &[Real<'g>]) -> TermValue<'g> {
    let result = operands[0].float_op(op, &operands[1..]);
    if op.row().result == Sort::Int { result.cast(DType::I32) } else { result }.into()
}

fn row(call: &FunctionCall) -> Result<Op> {
    match Op::from_name(call.name) {
        Some(op) => Ok(op),
        None => fail!(Name, "`{}` is not in the operation table", call.name),
    }
}

/// The row of the operation table that has the function's first name.
pub fn from_table<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let op = row(call)?;
    Ok(match op.row().operands.len() {
        1 => apply(op, &call.floats::<1>()?),
        2 => apply(op, &call.floats::<2>()?),
        _ => apply(op, &call.floats::<3>()?),
    })
}

fn pair<'g, const N: usize>(call: &FunctionCall<'_, 'g>, ops: [Op; 2]) -> Result<TermValue<'g>> {
    let operands = call.floats::<N>()?;
    Ok(TermValue::Tuple(ops.map(|op| apply(op, &operands)).into()))
}

/// The logarithm of `power(x) + power(y)` to the same base, which is `factor` times the natural one.
fn log_of_sum<'g>(call: &FunctionCall<'_, 'g>, power: Op, factor: f64) -> Result<TermValue<'g>> {
    let working = Working(call.float_dtype(2)?);
    let [x, y] = call.reals_in(working.dtype())?;
    // Equal infinities have no difference.
    let gap = x.eq(y).select(x.constant(0.0), -(x - y).abs());
    Ok(working.finish(gap.apply(power).apply(Op::Log1p).fma(factor, x.maximum(y))))
}

/// A function of a float and an integer.
fn with_integer<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    call.shape(2)?;
    let op = row(call)?;
    let [x] = call.floats()?;
    let n = call.array(1)?;
    if n.dtype.kind() >= Kind::Float {
        fail!(
            Type,
            "`n` of `{}` must be an integer, not {}; cast it with `i32(...)`",
            call.written,
            n.dtype
        );
    }
    // Beyond i32, `ldexp` is already 0 or infinite; the others need the width of f64 lanes.
    let small = matches!(*call.value(1), TermValue::Integer(n, _) if i32::try_from(n).is_ok());
    let fits = op == Op::Ldexp || small || n.dtype.casts_safely_to(DType::I32);
    Ok(if fits && x.width() == Width::W32 {
        x.float_op(op, &[if small { call.real(1, DType::I32)? } else { n.saturated(DType::I32) }])
    } else {
        x.cast(DType::F64).float_op(op, &[n.saturated(DType::I64)]).cast(x.dtype)
    }
    .into())
}
