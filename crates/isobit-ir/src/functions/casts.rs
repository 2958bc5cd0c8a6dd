//! Casts, which are named after their types.

use super::{Call, Definition};
use crate::error::{Result, fail};
use crate::graph::Value;
use crate::{DType, Kind};

/// The functions other than plain casts whose result has its own type even for weak arguments.
pub const TYPED: &[&str] =
    &["sat_i8", "sat_i16", "sat_i32", "sat_i64", "sat_u8", "sat_u16", "sat_u32", "sat_u64"];

pub const FUNCTIONS: &[Definition] = &[
    ("sat_i8", "x", saturate),
    ("sat_i16", "x", saturate),
    ("sat_i32", "x", saturate),
    ("sat_i64", "x", saturate),
    ("sat_u8", "x", saturate),
    ("sat_u16", "x", saturate),
    ("sat_u32", "x", saturate),
    ("sat_u64", "x", saturate),
];

fn target(call: &Call) -> Result<DType> {
    match DType::from_name(call.name.trim_start_matches("sat_")) {
        Some(dtype) => Ok(dtype),
        None => fail!(Name, "`{}` is not a type", call.name),
    }
}

pub fn cast<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let (x, dtype) = (call.value(0), target(call)?);
    if x.dtype()?.kind() == Kind::Complex && !matches!(dtype.kind(), Kind::Complex | Kind::Bool) {
        fail!(Type, "a cast to {dtype} would drop the imaginary part; use `real` or `abs` first");
    }
    Ok(Value::from_parts(&x.parts(call.graph, dtype)?))
}

fn saturate<'g>(call: &Call<'_, 'g>) -> Result<Value<'g>> {
    let dtype = target(call)?;
    Ok(match *call.value(0) {
        Value::Integer(number, named) => {
            Value::Integer(number.clamp(dtype.range().0, dtype.range().1), named)
                .to_real(call.graph, dtype)?
        }
        _ => call.array(0)?.saturated(dtype),
    }
    .into())
}
