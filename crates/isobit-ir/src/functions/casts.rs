//! Casts, which are named after their types.

use super::{Definition, FunctionCall};
use crate::error::{Result, fail};
use crate::graph::{Real, TermValue};
use crate::{DType, Kind};

pub const FUNCTIONS: &[Definition] = &[
    ("astype", "x, dtype", |call| match call.given_dtype()? {
        Some(dtype) => converted(call, call.value(0), dtype),
        None => fail!(Type, "`{}` needs a type, such as `f32`", call.written),
    }),
    ("array asarray", "x, dtype=None", |call| {
        converted(call, call.value(0), call.given_dtype()?.unwrap_or(call.value(0).dtype()?))
    }),
    ("bitcast", "x, dtype", bitcast),
    ("sat_i8", "x", |call| saturate(call, DType::I8)),
    ("sat_i16", "x", |call| saturate(call, DType::I16)),
    ("sat_i32", "x", |call| saturate(call, DType::I32)),
    ("sat_i64", "x", |call| saturate(call, DType::I64)),
    ("sat_u8", "x", |call| saturate(call, DType::U8)),
    ("sat_u16", "x", |call| saturate(call, DType::U16)),
    ("sat_u32", "x", |call| saturate(call, DType::U32)),
    ("sat_u64", "x", |call| saturate(call, DType::U64)),
];

fn target(call: &FunctionCall) -> Result<DType> {
    match DType::from_name(call.name) {
        Some(dtype) => Ok(dtype),
        None => fail!(Name, "`{}` is not a type", call.name),
    }
}

pub fn cast<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    converted(call, call.value(0), target(call)?)
}

/// `x` cast to `dtype`.
pub fn converted<'g>(
    call: &FunctionCall<'_, 'g>,
    x: &TermValue<'g>,
    dtype: DType,
) -> Result<TermValue<'g>> {
    if x.dtype()?.kind() == Kind::Complex && !matches!(dtype.kind(), Kind::Complex | Kind::Bool) {
        fail!(Type, "a cast to {dtype} would drop the imaginary part; use `real` or `abs` first");
    }
    Ok(TermValue::from_parts(&x.parts(call.graph, dtype)?))
}

fn saturate<'g>(call: &FunctionCall<'_, 'g>, dtype: DType) -> Result<TermValue<'g>> {
    Ok(match *call.value(0) {
        TermValue::Integer(number, named) => {
            TermValue::Integer(number.clamp(dtype.range().0, dtype.range().1), named)
                .to_real(call.graph, dtype)?
        }
        _ => call.array(0)?.saturated(dtype),
    }
    .into())
}

fn bitcast<'g>(call: &FunctionCall<'_, 'g>) -> Result<TermValue<'g>> {
    let x = call.array(0)?;
    let fits = |to: &DType| to.size() == x.dtype.size() && to.kind() != Kind::Complex;
    let Some(to) = call.given_dtype()?.filter(fits) else {
        fail!(Type, "`{}` needs a real type of the size of {}", call.written, x.dtype)
    };
    // A narrow word has the bits above its own as a load would give them.
    let word = match (to.size(), to.is_integer()) {
        (4.., _) => x.encoded(),
        (_, true) => Real::wrapped(call.graph, to, x.encoded()).exact,
        (1, false) => Real::wrapped(call.graph, DType::U8, x.encoded()).exact,
        (_, false) => Real::wrapped(call.graph, DType::U16, x.encoded()).exact,
    };
    Ok(Real::decoded(call.graph, to, word).into())
}
