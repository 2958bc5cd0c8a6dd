//! Host memory, aligned to a cache line.

use isobit_cpu::Pages;
use isobit_threads::Mutex;

use crate::{Error, Result};

/// Blocks that [`HostMemory::unfilled`] gave and that have been dropped, the oldest first. Using one
/// again saves faulting its pages in and zeroing them, which takes longer than most kernels.
static SPARES: Mutex<Vec<Pages>> = Mutex::new(Vec::new());
/// The most that is kept.
const SPARE_BYTES: usize = 512 << 20;
const SPARE_BLOCKS: usize = 64;
/// A smaller block comes from the heap at once.
const LEAST_SPARE: usize = 2 << 10;
/// The sizes of blocks between two powers of two. An array that grows a little at each turn, as a
/// cache of keys does, then fits the blocks of earlier turns.
const SIZE_CLASSES: u64 = 8;

#[derive(Debug)]
pub struct HostMemory {
    pages: Pages,
    len: usize,
    /// Whether it joins [`SPARES`] when it is dropped.
    is_reusable: bool,
}

impl HostMemory {
    /// Zeros.
    pub fn new(bytes: u64) -> Result<Self> {
        let len = usize::try_from(bytes).ok().filter(|&len| len < 1 << 62);
        let len = len.ok_or(Error::Memory(bytes))?;
        let without_spares = || {
            let spares = std::mem::take(&mut *SPARES.lock());
            drop(spares);
            Pages::new(len)
        };
        let pages = Pages::new(len).or_else(without_spares).ok_or(Error::Memory(bytes))?;
        Ok(Self { pages, len, is_reusable: false })
    }

    /// Zeros, or what an earlier user of such memory left in it.
    pub fn unfilled(bytes: u64) -> Result<Self> {
        if !(LEAST_SPARE as u64..=SPARE_BYTES as u64).contains(&bytes) {
            return Self::new(bytes);
        }
        let len = bytes as usize;
        let spare = {
            let mut spares = SPARES.lock();
            // The newest is the likeliest to be in the cache. A result may be kept for long, so it
            // takes no block that is much too large.
            let fits = |pages: &Pages| (len..=2 * len).contains(&pages.bytes().len());
            spares.iter().rposition(fits).map(|index| spares.remove(index))
        };
        let mut memory = match spare {
            Some(pages) => Self { pages, len, is_reusable: false },
            None => Self::new(bytes.next_multiple_of((1 << bytes.ilog2()) / SIZE_CLASSES))
                .or_else(|_| Self::new(bytes))?,
        };
        memory.len = len;
        memory.is_reusable = true;
        Ok(memory)
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.pages.bytes()[..self.len]
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.pages.bytes_mut()[..self.len]
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if !self.is_reusable {
            return;
        }
        // Declared first, these are freed outside the lock.
        let mut oldest = Vec::new();
        let mut spares = SPARES.lock();
        spares.push(std::mem::take(&mut self.pages));
        while spares.len() > SPARE_BLOCKS
            || spares.iter().map(|pages| pages.bytes().len()).sum::<usize>() > SPARE_BYTES
        {
            oldest.push(spares.remove(0));
        }
    }
}
