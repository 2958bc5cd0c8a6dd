//! Memory for whole arrays.

use isobit::stream::{Bytes, Mapping};
use isobit_files::Scratch;

use crate::Result;

/// The most bytes of a whole array that live on the heap.
pub const MOST_ON_THE_HEAP: usize = 1 << 20;

struct TemporaryFile(Scratch);

impl Mapping for TemporaryFile {
    fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        self.0.bytes_mut()
    }
}

/// Zeros, any number of them.
pub fn for_whole(len: usize) -> Result<Bytes> {
    Ok(if len <= MOST_ON_THE_HEAP {
        Bytes::for_batch(len)
    } else {
        Bytes::Mapped(Box::new(TemporaryFile(Scratch::new(len)?)))
    })
}
