//! The operations of `isobit-math`, compiled for each instruction set. In: an [`Isa`] and an
//! operation. Out: a [`Routine`] that runs it over memory.
//!
//! [`slice`](mod@slice) and [`scalar`] offer the same routines as a plain math library.

mod convert;
mod isa;
mod lanes;
mod library;
mod routine;
mod span;
mod stream;

pub use isa::{Isa, Kernel};
pub use lanes::Simd;
pub use library::{LengthError, Real, scalar, slice};
pub use routine::{GROUP, Routine};
pub use span::{Shared, Span};
pub use stream::{LINE, finish_streaming, interleaved, prefetch};
