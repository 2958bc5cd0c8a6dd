//! Arrays that record their operations, and run them fused when a value is needed.
//!
//! An [`Array`] is a view of a storage, and a storage names its present value. A value is memory, or
//! a pending call on other values. No value changes while anything else can read it: a write first
//! computes its readers, or gives the storage a new value.
//!
//! 1. `record.rs` types a call through its `signature.rs`, and leaves it in `pending.rs`.
//! 2. `program.rs` collects what a needed value depends on, under a key of its structure.
//! 3. For a new key, `fusion.rs` chooses what is stored, and `plan.rs` makes the kernel.
//! 4. `run.rs` runs it, where `placement.rs` says. `write.rs` runs it into a view.
//!
//! One thread at a time uses an [`Engine`] and its arrays. Another may enter during [`Detach`].

mod argument;
mod array;
mod call;
mod engine;
mod exchange;
mod explain;
mod formula;
mod function;
mod fusion;
mod geometry;
mod memory;
mod pending;
mod placement;
mod plan;
mod products;
mod program;
mod readers;
mod record;
mod regions;
mod run;
mod selection;
pub mod short;
mod siblings;
mod signature;
mod spare;
mod unplanned;
mod value;
mod write;

pub use argument::{Argument, Element};
pub use array::{Array, Arrays, Order};
pub use engine::{Detach, DeviceId, Engine, Statistics};
pub use exchange::{Export, Sharing};
pub use function::Function;
pub use geometry::{Shape, Strides};

/// Returns a formula's error of a kind, with a formatted message.
macro_rules! fail {
    ($kind:ident, $($message:tt)+) => {
        return Err(isobit_ir::Error::new(isobit_ir::ErrorKind::$kind, format!($($message)+)).into())
    };
}
pub(crate) use fail;
