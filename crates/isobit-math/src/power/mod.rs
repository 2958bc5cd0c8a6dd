//! Powers, and roots of any degree.

mod integer;
mod kernel;
mod pow;

pub use integer::{pown, rootn};
pub use pow::{pow, pow_relaxed, powr};
