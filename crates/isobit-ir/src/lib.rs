//! From a formula to the stages that a back end runs.
//!
//! 1. [`Program`]: the formula, parsed from text or built from [`Expr`]s. It has no types yet.
//! 2. [`Graph`]: the program applied to described inputs. NumPy's types and rules are lowered here,
//!    to operations on 32- and 64-bit words. Constants are folded and repeats shared.
//! 3. [`Plan`]: the graph cut into fused stages, each with its code and its layouts.
//!
//! A graph can also be written in Rust, with loops and branches: see [`lane`].

mod dtype;
mod error;
mod fold;
mod functions;
pub mod graph;
pub mod lane;
pub mod linalg;
pub mod plan;
pub mod primitive;
pub mod product;
mod scalar;
pub mod sorting;
mod syntax;
pub mod transform;

pub use dtype::{DType, Kind};
pub use error::{Error, ErrorKind, nearest};
pub use fold::Fold;
pub use functions::{SEQUENCES, is_elementwise, signatures};
pub use graph::{Graph, Input, Settings, compose};
pub use plan::Plan;
pub use scalar::Scalar;
pub use syntax::{Expr, MAX_FORMULA_BYTES, MAX_NESTING, Program, Term};

/// A shape as NumPy prints it.
pub fn show_shape(shape: &[u64]) -> String {
    let extents: Vec<_> = shape.iter().map(u64::to_string).collect();
    format!("({}{})", extents.join(", "), if shape.len() == 1 { "," } else { "" })
}
