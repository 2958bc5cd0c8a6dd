//! Each operation against its law, at every index, with offsets enumerated by nested loops.

mod algebra;
mod oracle;
mod tiling;
mod views;
