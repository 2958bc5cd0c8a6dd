//! Write a formula once. It runs as one fused kernel on the CPU's vector units or on a GPU, and gives
//! the same bits on all of them.
//!
//! [`evaluate`] does it all in one call:
//!
//! ```
//! let (x, y) = ([0.5_f32, 1.5, 2.5], [0.0_f32, 0.0, 0.0]);
//! let inputs = [("x", (&x).into()), ("y", (&y).into()), ("k", 0.5.into())];
//! let results = isobit::evaluate("floor(x) * exp(-k*y)", &inputs, &isobit::Device::auto())?;
//! assert_eq!(results[0].to_vec::<f32>()?, [0.0, 1.0, 2.0]);
//! # Ok::<(), isobit::Error>(())
//! ```
//!
//! To prepare once and run often, on your own buffers, see [`validate`] and [`Kernel`].

mod accumulator;
mod algorithms;
mod constant;
mod device;
mod error;
mod kernel;
pub mod operators;
mod product;
#[doc(hidden)]
pub mod stream;
mod tensor;
pub mod tuning;

pub use accumulator::Accumulator;
pub use algorithms::{axpby, clear, copy, copy_if, fill, transform};
pub use constant::{Constant, MappedFile};
pub use device::Device;
pub use error::{Error, Result};
pub use half::{bf16, f16};
pub use isobit_cpu::product::ConstantBytes;
pub use isobit_cpu::{Compile, Isa};
pub use isobit_ir::product::Triangle;
pub use isobit_ir::{DType, Expr, Input, Kind, Program, Scalar};
pub use isobit_layout as layout;
pub use isobit_layout::Layout;
pub use isobit_simd::{scalar, slice};
pub use kernel::{
    Argument, Kernel, Listing, Options, OutputInfo, RunOptions, Window, evaluate, validate,
};
#[doc(hidden)]
pub use kernel::{StepInput, Steps};
pub use num_complex::Complex;
pub use product::{ProductOptions, gemm, gemv};
pub use tensor::{Element, Tensor, View, ViewMut};

/// An open GPU with its queue and its buffers, for a program that has its own.
pub mod gpu {
    pub use isobit_gpu::{Api, Buffer, Error, Gpu, Info, Result};
}

/// Graphs for [`Kernel::from_graph`], the lane programs that build them, and a formula's errors.
pub mod ir {
    pub use isobit_ir::{Error, ErrorKind, Fold, Graph, Settings, lane, lane_state};
}

/// Runs the examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
