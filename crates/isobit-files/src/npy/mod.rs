//! NumPy's .npy and .npz files.

mod archive;
mod header;
mod read;
mod write;

pub use archive::{Npz, NpzWriter};
pub(crate) use header::check_len;
pub use read::Array;
pub use write::{NpyAppender, NpyWriter};
