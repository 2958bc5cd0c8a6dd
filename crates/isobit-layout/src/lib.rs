//! CuTe's layout algebra. In: trees of extents and strides. Out: other such trees, and the offsets
//! that they address. A broken precondition or an overflow is an [`Error`], never a wrong layout.
//!
//! ```
//! use isobit_layout::Layout;
//!
//! let matrix = Layout::row_major(&[3, 4])?;
//! let (reversed, first) = matrix.narrow(1, 3, 4, -1)?; // NumPy's matrix[:, ::-1]
//! assert_eq!((reversed.to_string(), first), ("(3,4):(4,-1)".into(), 3));
//! # Ok::<(), isobit_layout::Error>(())
//! ```

mod compose;
mod error;
mod inverse;
mod layout;
mod overlap;
mod ragged;
mod runs;
mod slice;
mod swizzle;
mod text;
mod tiler;
mod tiling;
mod view;

pub use error::Error;
pub use layout::{Layout, Mode, Shape};
pub use ragged::{Mask, Ragged};
pub use runs::{Run, Runs};
pub use slice::Coord;
pub use swizzle::{Swizzle, Swizzled};
pub use text::{Colouring, MAX_CELLS, MAX_DEPTH, MAX_LENGTH, Value, evaluate};
pub use tiler::Tiler;
