//! Host memory, aligned to a cache line.

use isobit_threads::Mutex;
use memmap2::MmapMut;

use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;
const LINE: usize = 64;

/// Blocks that [`HostMemory::unfilled`] gave and that have been dropped, the oldest first. Using one
/// again saves faulting its pages in and zeroing them, which takes longer than most kernels.
static SPARES: Mutex<Vec<Pages>> = Mutex::new(Vec::new());
/// The most that is kept.
const SPARE_BYTES: usize = 512 << 20;
const SPARE_BLOCKS: usize = 64;
/// A smaller block comes from the heap at once.
const LEAST_SPARE: usize = 2 << 10;

#[derive(Debug)]
pub struct HostMemory {
    pages: Pages,
    start: usize,
    len: usize,
    /// Whether it joins [`SPARES`] when it is dropped.
    is_reusable: bool,
}

#[derive(Debug)]
enum Pages {
    Heap(Vec<u8>),
    /// On huge pages where the system has them, which makes the first write several times faster.
    Mapped(MmapMut),
}

impl Pages {
    /// Zeros, with room to align `len` of them.
    fn new(len: usize) -> Option<Self> {
        if len < 2 * HUGE_PAGE {
            return bytemuck::allocation::try_zeroed_vec(len + LINE).ok().map(Self::Heap);
        }
        let map = MmapMut::map_anon(len + HUGE_PAGE).ok()?;
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Some(Self::Mapped(map))
    }

    /// The first aligned byte.
    fn start(&self) -> usize {
        match self {
            Self::Heap(heap) => heap.as_ptr().align_offset(LINE),
            Self::Mapped(map) => map.as_ptr().align_offset(HUGE_PAGE),
        }
    }

    /// The `len` that it was made for.
    fn capacity(&self) -> usize {
        match self {
            Self::Heap(heap) => heap.len() - LINE,
            Self::Mapped(map) => map.len() - HUGE_PAGE,
        }
    }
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
        Ok(Self { start: pages.start(), pages, len, is_reusable: false })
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
            let fits = |pages: &Pages| (len..=2 * len).contains(&pages.capacity());
            spares.iter().rposition(fits).map(|index| spares.remove(index))
        };
        let mut memory = match spare {
            Some(pages) => Self { start: pages.start(), pages, len, is_reusable: false },
            None => Self::new(bytes)?,
        };
        memory.is_reusable = true;
        Ok(memory)
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let all: &[u8] = match &self.pages {
            Pages::Heap(heap) => heap,
            Pages::Mapped(map) => map,
        };
        &all[self.start..self.start + self.len]
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let all: &mut [u8] = match &mut self.pages {
            Pages::Heap(heap) => heap,
            Pages::Mapped(map) => map,
        };
        &mut all[self.start..self.start + self.len]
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
        spares.push(std::mem::replace(&mut self.pages, Pages::Heap(Vec::new())));
        while spares.len() > SPARE_BLOCKS
            || spares.iter().map(Pages::capacity).sum::<usize>() > SPARE_BYTES
        {
            oldest.push(spares.remove(0));
        }
    }
}
