//! The code generator. In: a program of primitives. Out: machine code that runs it.
//!
//! A [`Builder`] takes a structured program over [`Vector`]s of any number of lanes, and cuts it into
//! instructions on single registers, which it simplifies, shares and hoists out of loops as they come.
//! `allocate/` gives them registers in one pass, and the [`Target`]'s back end encodes them.
//!
//! ```
//! use isobit_jit::{Builder, Registers, Target};
//! use isobit_math::op::Op;
//! use isobit_math::Number;
//!
//! # let Some(target) = Target::new(isobit_simd::Isa::best(), Registers::All) else { return Ok(()) };
//! let mut builder = Builder::new(target, 1);
//! let array = builder.argument(0);
//! let x = builder.load(array.into(), Number::F32, 4);
//! let y = builder.operation(Op::Exp2, &[x]);
//! builder.store(array.into(), Number::F32, y);
//! let function = builder.finish()?;
//!
//! let mut numbers = [0.0_f32, 1.0, 2.0, 3.0];
//! // SAFETY: the function reads and writes four floats at its argument.
//! unsafe { function.call(&[numbers.as_mut_ptr() as u64]) };
//! assert_eq!(numbers, [1.0, 2.0, 4.0, 8.0]);
//! # Ok::<(), isobit_jit::Error>(())
//! ```

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod allocate;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod buffer;
mod builder;
mod convention;
mod executable;
mod fallback;
mod function;
mod instruction;
mod machine;
mod target;
mod tiered;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use builder::{
    Address, Builder, Condition, Leaf, Scalar, ScalarVariable, Variable, Vector, instructions_of,
    nans_of,
};
pub use convention::{Callback, Callee, callee};
pub use executable::refuse_executable_memory;
pub use function::{Error, Function};
pub use instruction::ScalarOperation;
pub use target::{Registers, Target};
pub use tiered::{Compile, Tiered, eagerly, is_eager};
