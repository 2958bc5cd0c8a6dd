//! Zeroed memory that starts on a cache line, or on a huge page.

use isobit_simd::LINE;
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

/// A block of the host's memory.
#[derive(Debug)]
pub struct Pages {
    block: Block,
    /// The first aligned byte.
    start: usize,
    len: usize,
}

#[derive(Debug)]
enum Block {
    Heap(Vec<u8>),
    /// On huge pages where the system has them. The first write is then several times faster, and
    /// a stream of reads waits for fewer translations.
    Mapped(MmapMut),
}

impl Default for Pages {
    fn default() -> Self {
        Self { block: Block::Heap(Vec::new()), start: 0, len: 0 }
    }
}

impl Pages {
    /// So many zeros, if there is room. A large block is all huge pages, even its last part.
    pub fn new(len: usize) -> Option<Self> {
        if len < 2 * HUGE_PAGE { Self::on_heap(len) } else { Self::mapped(len, len + HUGE_PAGE) }
    }

    /// [`Pages::new`] for one of many blocks that are kept: it takes no huge page that it cannot fill.
    pub(crate) fn snug(len: usize) -> Option<Self> {
        if len < HUGE_PAGE { Self::on_heap(len) } else { Self::mapped(len, len) }
    }

    fn on_heap(len: usize) -> Option<Self> {
        let heap = bytemuck::allocation::try_zeroed_vec::<u8>(len + LINE).ok()?;
        Some(Self { start: heap.as_ptr().align_offset(LINE), block: Block::Heap(heap), len })
    }

    /// The whole huge pages within the first `huge` bytes are asked for.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    fn mapped(len: usize, huge: usize) -> Option<Self> {
        let map = MmapMut::map_anon(len + HUGE_PAGE).ok()?;
        let start = map.as_ptr().align_offset(HUGE_PAGE);
        #[cfg(target_os = "linux")]
        let _ = map.advise_range(memmap2::Advice::HugePage, start, huge.min(map.len() - start));
        Some(Self { block: Block::Mapped(map), start, len })
    }

    /// Its bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        let all: &[u8] = match &self.block {
            Block::Heap(heap) => heap,
            Block::Mapped(map) => map,
        };
        &all[self.start..self.start + self.len]
    }

    /// Its bytes, to write.
    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        let all: &mut [u8] = match &mut self.block {
            Block::Heap(heap) => heap,
            Block::Mapped(map) => map,
        };
        &mut all[self.start..self.start + self.len]
    }
}
