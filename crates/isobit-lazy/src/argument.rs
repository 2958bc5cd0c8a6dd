//! What a call is given.

use bytemuck::{Pod, pod_read_unaligned};
use isobit::{DType, Scalar, bf16, f16};

use crate::Array;

/// Up to this size, every integer is an f64.
pub(crate) const EXACT_INTEGER: u128 = 1 << 53;

/// One number that has a type.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    /// Its type.
    pub dtype: DType,
    /// Its encoding in native byte order, and then anything.
    pub bytes: [u8; 16],
}

/// An argument of a function of the formula language.
#[derive(Clone)]
pub enum Argument<'a> {
    /// An array.
    Array(&'a Array),
    /// A weak number.
    Number(Scalar),
    /// A number with a type.
    Element(Element),
    /// A text.
    Text(&'a str),
    /// `None`.
    None,
    /// `...` in an index.
    Ellipsis,
    /// `start:stop:step` in an index.
    Slice([Option<i64>; 3]),
    /// A tuple.
    Tuple(Vec<Argument<'a>>),
}

impl Element {
    fn part<T: Pod>(&self, index: usize) -> T {
        pod_read_unaligned(&self.bytes[index * size_of::<T>()..][..size_of::<T>()])
    }

    /// The weak number that a cast turns into these very bits, unless there is none. It is never an
    /// integer, since a graph holds for only one value of those.
    pub(crate) fn as_parameter(&self) -> Option<Scalar> {
        let integer = |value: i128| {
            (value.unsigned_abs() <= EXACT_INTEGER).then_some(Scalar::Float(value as i64 as f64))
        };
        // A conversion makes a NaN canonical.
        let widened = |value: f32| (!value.is_nan()).then_some(f64::from(value));
        match self.dtype {
            DType::Bool => Some(Scalar::Bool(self.bytes[0] != 0)),
            DType::I8 => integer(self.part::<i8>(0).into()),
            DType::I16 => integer(self.part::<i16>(0).into()),
            DType::I32 => integer(self.part::<i32>(0).into()),
            DType::I64 => integer(self.part::<i64>(0).into()),
            DType::U8 => integer(self.part::<u8>(0).into()),
            DType::U16 => integer(self.part::<u16>(0).into()),
            DType::U32 => integer(self.part::<u32>(0).into()),
            DType::U64 => integer(self.part::<u64>(0).into()),
            DType::F16 => widened(f16::from_bits(self.part(0)).to_f32()).map(Scalar::Float),
            DType::BF16 => widened(bf16::from_bits(self.part(0)).to_f32()).map(Scalar::Float),
            DType::F32 => widened(self.part(0)).map(Scalar::Float),
            DType::F64 => Some(Scalar::Float(self.part(0))),
            DType::C64 => Some(Scalar::Complex(widened(self.part(0))?, widened(self.part(1))?)),
            DType::C128 => Some(Scalar::Complex(self.part(0), self.part(1))),
        }
    }
}
