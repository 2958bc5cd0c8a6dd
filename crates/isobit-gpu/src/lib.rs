//! The GPU back end. In: the stages of a plan, and the device buffers that they name. Out: kernels
//! on a queue, which put the results in those buffers.
//!
//! A stage is printed as C that OpenCL and CUDA both accept: its math traced from `isobit-math`,
//! inside a skeleton from `kernels/`. Drivers are loaded at run time.
// Without drivers, nothing reads what is prepared for them.
#![cfg_attr(not(feature = "drivers"), allow(dead_code))]

mod buffer;
mod cache;
mod driver;
mod gpu;
mod known_answers;
mod module;
pub mod parameters;
mod pool;
pub mod print;
pub mod product;
mod replay;
mod stage;
mod staging;

pub use buffer::Buffer;
pub use cache::cache_folder;
#[cfg(feature = "drivers")]
pub use driver::compile_cubin;
pub use driver::{Api, Info};
pub use gpu::Gpu;
pub use module::{KernelSource, Module};
pub use parameters::Region;
pub use replay::Replays;
pub use stage::{Fusion, GpuStage, Memory};
pub use staging::HostCopy;

/// Why a device cannot do something.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The cause, in words.
    #[error("{0}")]
    Other(String),
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)+) => { return Err($crate::Error::Other(format!($($message)+))) };
}
pub(crate) use refuse;

/// Locks a mutex whose data no panic can leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
