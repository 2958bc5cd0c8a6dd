//! Stages as generated machine code.
//!
//! Straight-line code becomes one loop over a block of rows (`block.rs`). `traversal.rs` cuts a stage's
//! places into such blocks, in whose rows most arrays are dense or constant. The others pass through a
//! tile in the first-level cache, which `staging.rs` fills with the small kernels of `movers.rs`.
//! `cursor.rs` does all this on one thread.

mod block;
mod cursor;
mod movers;
mod staging;
mod traversal;

pub use cursor::{Cursor, Traffic};
pub use traversal::Traversal;
