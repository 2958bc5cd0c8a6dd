//! Python's operators on the commonest single numbers, in registers. Recipes take all else, and NaN.

use isobit::DType;
use isobit_math::DefaultRounding;

use crate::argument::EXACT_INTEGER;

/// An operator of two operands.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Equal,
    NotEqual,
    Greater,
    GreaterEqual,
}

/// A real number, with its type unless it is weak.
#[derive(Clone, Copy)]
pub enum Real {
    /// An f64 or an f32.
    Float(Option<DType>, f64),
    /// Any integer but a u64. As a result, also a bool.
    Integer(Option<DType>, i64),
}

/// The integer of a type that has the low bits of `value`.
#[inline(always)]
fn wrapped(value: i64, dtype: DType) -> i64 {
    match dtype {
        DType::I8 => (value as i8).into(),
        DType::I16 => (value as i16).into(),
        DType::I32 => (value as i32).into(),
        DType::U8 => (value as u8).into(),
        DType::U16 => (value as u16).into(),
        DType::U32 => (value as u32).into(),
        _ => value,
    }
}

impl Real {
    /// The element at an address, if it is such a number.
    ///
    /// # Safety
    /// One of this type can be read there.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub unsafe fn read(dtype: DType, from: *const u8) -> Option<Self> {
        let integer = |value| Some(Self::Integer(Some(dtype), value));
        // SAFETY: the caller's terms.
        unsafe {
            match dtype {
                DType::F64 => Some(Self::Float(Some(dtype), from.cast::<f64>().read_unaligned())),
                DType::F32 => {
                    let _rounding = DefaultRounding::enter();
                    Some(Self::Float(Some(dtype), from.cast::<f32>().read_unaligned().into()))
                }
                DType::I64 => integer(from.cast::<i64>().read_unaligned()),
                DType::I32 | DType::U32 => {
                    integer(wrapped(from.cast::<i32>().read_unaligned().into(), dtype))
                }
                DType::I16 | DType::U16 => {
                    integer(wrapped(from.cast::<i16>().read_unaligned().into(), dtype))
                }
                DType::I8 | DType::U8 => integer(wrapped(from.read().into(), dtype)),
                _ => None,
            }
        }
    }

    /// Its value, if it is an integer.
    #[inline(always)]
    pub fn integer(self) -> Option<i64> {
        if let Self::Integer(_, value) = self { Some(value) } else { None }
    }

    /// The type and the bits of `self` with `other`, one of which has a type.
    #[inline(always)]
    pub fn operate(self, operator: Operator, other: Self) -> Option<(DType, u64)> {
        use Real::{Float, Integer};
        // With a float, a typed integer gives f64 unless it is narrow, and a weak one takes its type.
        let with_float = |float: Option<DType>, integer: Option<DType>, value: i64| match integer {
            None => float.filter(|_| u128::from(value.unsigned_abs()) <= EXACT_INTEGER),
            Some(_) => (float != Some(DType::F32)).then_some(DType::F64),
        };
        if let (Integer(ours, x), Integer(theirs, y)) = (self, other) {
            let dtype = match (ours, theirs) {
                (Some(dtype), None) if wrapped(y, dtype) == y => dtype,
                (None, Some(dtype)) if wrapped(x, dtype) == x => dtype,
                (Some(dtype), Some(_)) if ours == theirs => dtype,
                (Some(DType::I64), _) | (_, Some(DType::I64)) => DType::I64,
                _ => return None,
            };
            if operator != Operator::Divide {
                return of_integers(operator, dtype, x, y);
            }
        }
        let _rounding = DefaultRounding::enter();
        match (self, other) {
            (Float(ours, x), Float(theirs, y)) => {
                let dtype = if ours == Some(DType::F64) { ours } else { theirs.or(ours) };
                of_floats(operator, dtype?, x, y)
            }
            (Float(float, x), Integer(integer, y)) => {
                of_floats(operator, with_float(float, integer, y)?, x, y as f64)
            }
            (Integer(integer, x), Float(float, y)) => {
                of_floats(operator, with_float(float, integer, x)?, x as f64, y)
            }
            (Integer(_, x), Integer(_, y)) => of_floats(operator, DType::F64, x as f64, y as f64),
        }
    }
}

#[inline(always)]
fn compared<T: PartialOrd>(operator: Operator, x: T, y: T) -> Option<(DType, u64)> {
    let truth = match operator {
        Operator::Less => x < y,
        Operator::LessEqual => x <= y,
        Operator::Equal => x == y,
        Operator::NotEqual => x != y,
        Operator::Greater => x > y,
        Operator::GreaterEqual => x >= y,
        _ => return None,
    };
    Some((DType::Bool, truth.into()))
}

#[inline(always)]
fn of_integers(operator: Operator, dtype: DType, x: i64, y: i64) -> Option<(DType, u64)> {
    let value = match operator {
        Operator::Add => x.wrapping_add(y),
        Operator::Subtract => x.wrapping_sub(y),
        Operator::Multiply => x.wrapping_mul(y),
        Operator::FloorDivide if y > 0 => x.div_euclid(y),
        Operator::Remainder if y > 0 => x.rem_euclid(y),
        Operator::And => x & y,
        Operator::Or => x | y,
        Operator::Xor => x ^ y,
        Operator::ShiftLeft if (0..64).contains(&y) => x << y,
        Operator::ShiftRight if (0..64).contains(&y) => x >> y,
        _ => return compared(operator, x, y),
    };
    Some((dtype, value as u64))
}

/// Rounding these four operations to f64 and then to f32 is rounding them once.
#[inline(always)]
fn of_floats(operator: Operator, dtype: DType, x: f64, y: f64) -> Option<(DType, u64)> {
    let is_single = dtype == DType::F32;
    let (x, y) = if is_single { ((x as f32).into(), (y as f32).into()) } else { (x, y) };
    let value: f64 = match operator {
        Operator::Add => x + y,
        Operator::Subtract => x - y,
        Operator::Multiply => x * y,
        Operator::Divide => x / y,
        _ => return compared(operator, x, y),
    };
    let bits = if is_single { (value as f32).to_bits().into() } else { value.to_bits() };
    (!value.is_nan()).then_some((dtype, bits))
}
