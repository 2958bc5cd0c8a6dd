//! Runs ONNX models with the same bits on every device.
//!
//! A [`Model`] is read and checked with no device. A [`Session`] runs it, from any number of threads:
//!
//! ```
//! use isobit::{DType, Input, Layout, View};
//! use isobit_onnx::{Dimension, Model, Options, Session};
//!
//! // `y = Add(x, x)` for a vector of floats. `Model::open` reads a file.
//! let bytes = b"\x3a\x2a\x0a\x0e\x0a\x01x\x0a\x01x\x12\x01y\x22\x03Add\
//!     \x5a\x0d\x0a\x01x\x12\x08\x0a\x06\x08\x01\x12\x02\x0a\x00\
//!     \x62\x09\x0a\x01y\x12\x04\x0a\x02\x08\x01\x42\x02\x10\x11";
//! let model = Model::from_bytes(bytes)?;
//!
//! let inputs = [("x", Input::Array(DType::F32, Layout::row_major(&[3])?))];
//! assert_eq!(model.validate(&inputs)?[0].shape, Some(vec![Dimension::Fixed(3)]));
//!
//! let session = Session::configure(&model, &inputs, &Options::default())?;
//! let results = session.run(&[("x", View::from(&[1.0_f32, 2.0, 4.0]))])?;
//! assert_eq!(results[0].to_vec::<f32>()?, [2.0, 4.0, 8.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attributes;
mod datum;
mod error;
mod known;
mod lowering;
mod model;
mod operators;
mod plan;
mod program;
mod run;
mod session;

pub use error::{Error, ErrorKind, Result};
pub use model::{Dimension, MAX_NESTING, MAX_NODES, Metadata, Model, ValueInfo};
pub use operators::{LATEST_OPSET, OperatorInfo, supported_operators};
pub use run::{MAX_ITERATIONS, Timing};
pub use session::{Options, Results, RunOptions, Session};
