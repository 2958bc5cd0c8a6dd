//! The Rust types of elements.

use half::{bf16, f16};
use num_complex::Complex;

use crate::DType;

/// A Rust type that is laid out as the elements of a [`DType`] are. It cannot be implemented.
pub trait Element: Copy + Default + Send + Sync + sealed::Sealed + 'static {
    /// That type.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($type:ty: $dtype:ident),+) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
    )+};
}
elements!(bool: Bool, i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
elements!(f16: F16, bf16: BF16, f32: F32, f64: F64, Complex<f32>: C64, Complex<f64>: C128);
