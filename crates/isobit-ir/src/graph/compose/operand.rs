//! What Rust's numbers, texts and lists stand for in a call.

use smallvec::SmallVec;

use super::{GraphBuilder, TermValue, Value};
use crate::{DType, Scalar};

/// An argument of a function.
///
/// Numbers are weak. An `i32`, a `bool` and a float are literals in the kernel's code. An `i64`, a
/// `u64` and a `usize` are taken to follow from sizes, and reach the kernel as arguments. Slices,
/// arrays and vectors are lists, `None` is `None`, and a [`DType`] is its name.
pub trait Operand<'g> {
    /// It as a value of `builder`.
    fn into_value(self, builder: &'g GraphBuilder) -> Value<'g>;
}

/// `start:stop:step` in an index.
#[derive(Clone, Copy, Debug)]
pub struct Slice(pub Option<i64>, pub Option<i64>, pub i64);

impl Slice {
    /// `:`
    pub const ALL: Self = Self(None, None, 1);
}

/// `...` in an index.
#[derive(Clone, Copy, Debug)]
pub struct Ellipsis;

/// `None`, which in an index is a new axis.
#[derive(Clone, Copy, Debug)]
pub struct NoValue;

macro_rules! operands {
    ($($type:ty: |$builder:pat_param, $operand:pat_param| $term:expr;)+) => {$(
        impl<'g> Operand<'g> for $type {
            fn into_value(self, builder: &'g GraphBuilder) -> Value<'g> {
                let $builder = builder;
                let $operand = self;
                builder.keep(Ok($term))
            }
        }
    )+};
}
operands! {
    i32: |_, number| TermValue::Integer(number.into(), false);
    i64: |_, number| TermValue::Integer(number.into(), true);
    u64: |_, number| TermValue::Integer(number.into(), true);
    usize: |_, number| TermValue::Integer(number as i128, true);
    bool: |builder, truth| builder.graph.number(Scalar::Bool(truth), None);
    f32: |builder, number| builder.graph.number(number.into(), None);
    f64: |builder, number| builder.graph.number(number.into(), None);
    &str: |_, text| TermValue::Text(text.into());
    DType: |_, dtype| TermValue::Text(dtype.numpy_name().into());
    Slice: |_, Slice(start, stop, step)| TermValue::Slice([start, stop, Some(step)]);
    Ellipsis: |_, _| TermValue::Ellipsis;
    NoValue: |_, _| TermValue::None;
}

impl<'g> Operand<'g> for Value<'g> {
    fn into_value(self, _: &'g GraphBuilder) -> Value<'g> {
        self
    }
}

impl<'g, T: Operand<'g>> Operand<'g> for Option<T> {
    fn into_value(self, builder: &'g GraphBuilder) -> Value<'g> {
        self.map_or_else(|| builder.value(NoValue), |operand| builder.value(operand))
    }
}

impl<'g, T: Operand<'g> + Clone> Operand<'g> for &[T] {
    fn into_value(self, builder: &'g GraphBuilder) -> Value<'g> {
        builder.tuple(&self.iter().map(|item| builder.value(item.clone())).collect::<Vec<_>>())
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty),+) => {$(
        impl<'g, T: Operand<'g> + Clone, $($generics)*> Operand<'g> for $type {
            fn into_value(self, builder: &'g GraphBuilder) -> Value<'g> {
                builder.value(&self[..])
            }
        }
    )+};
}
lists!([] Vec<T>, [] &Vec<T>, [const N: usize] [T; N], [const N: usize] &[T; N]);
lists!([const N: usize] SmallVec<[T; N]>, [const N: usize] &SmallVec<[T; N]>);
