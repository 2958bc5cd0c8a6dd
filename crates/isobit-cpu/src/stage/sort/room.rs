//! The memory in which keys are sorted: a stage's own, or that of its result.
#![allow(unsafe_code)]

use std::ops::Range;

use memmap2::MmapMut;

use crate::sort::{Key, chunk_length};
use crate::stage::CpuStage;
use crate::threads::zeros;
use crate::{Memory, Span, Stopped, Team};

/// From so many bytes on, the allocator maps fresh pages each time, and huge ones fault less often.
const MAPPED: usize = 16 << 20;
/// So many lines side by side are stored place by place.
const LINES_ACROSS: u64 = 4;

/// Memory that grows to what is asked of it.
#[derive(Default)]
pub struct Room {
    heap: Vec<i64>,
    mapped: Option<MmapMut>,
}

impl Room {
    /// `count` words of any value.
    pub fn words<K: Key>(&mut self, count: usize) -> Result<&mut [K], Stopped> {
        let bytes = count.checked_mul(size_of::<K>()).ok_or(Stopped::memory::<K>(count))?;
        if bytes < MAPPED {
            if size_of_val(&self.heap[..]) < bytes {
                self.heap = zeros(bytes.div_ceil(size_of::<i64>()))?;
            }
            return Ok(&mut bytemuck::cast_slice_mut(&mut self.heap)[..count]);
        }
        let pages = match self.mapped.take().filter(|pages| pages.len() >= bytes) {
            Some(pages) => pages,
            None => {
                let pages = MmapMut::map_anon(bytes).map_err(|_| Stopped::memory::<K>(count))?;
                // It is only advice.
                #[cfg(target_os = "linux")]
                let _ = pages.advise(memmap2::Advice::HugePage);
                pages
            }
        };
        Ok(bytemuck::cast_slice_mut(&mut self.mapped.insert(pages)[..bytes]))
    }
}

impl CpuStage {
    /// Has `make` fill `length` words for each of some lines of the first store: where they lie if
    /// they are adjacent, and else in `room`.
    pub(super) fn make_lines<K: Key>(
        &self,
        memory: &Memory,
        (lines, length): (Range<u64>, u64),
        room: &mut Room,
        team: Team,
        make: impl FnOnce(&mut [K]) -> Result<(), Stopped>,
    ) -> Result<(), Stopped> {
        let count = ((lines.end - lines.start) * length) as usize;
        let store = self.store(memory, 0);
        let Some(byte) = store.adjacent(lines.start * length, count) else {
            let words = room.words::<K>(count)?;
            make(words)?;
            return self.store_lines(memory, lines, length, bytemuck::cast_slice(words), team);
        };
        let span = store.span.part(byte, count * size_of::<K>());
        assert!(span.is_writable(), "a store was given read-only memory");
        // SAFETY: by the terms of `Memory::new`, only this call touches these lines of the store:
        // no load of a sort lies on it.
        let bytes = unsafe { std::slice::from_raw_parts_mut(span.as_ptr(), span.len()) };
        make(bytemuck::cast_slice_mut(bytes))
    }

    /// Copies the words of some lines to the first store.
    fn store_lines(
        &self,
        memory: &Memory,
        lines: Range<u64>,
        length: u64,
        bytes: &[u8],
        team: Team,
    ) -> Result<(), Stopped> {
        let access = &self.stage.stores[0];
        let size = access.element.size();
        let count = lines.end - lines.start;
        let is_side_by_side = access.across.leaves().first().is_some_and(|mode| mode.stride == 1);
        if count < LINES_ACROSS || !is_side_by_side {
            let chunk = chunk_length(self.cpu) as u64;
            return team.share(memory, 0..count * length, chunk, |memory, pieces| {
                for piece in pieces {
                    let words = Span::new(&bytes[piece.start as usize * size..]);
                    let start = lines.start * length + piece.start;
                    let count = (piece.end - piece.start) as usize;
                    self.store(memory, 0).transfer(start, count, words, true);
                }
            });
        }
        let store = self.store(memory, 0);
        let mut line = 0;
        for run in access.across.runs(lines.start, count) {
            for place in 0..length {
                let to = (store.first + run.offset + access.along.offset(place), run.stride);
                let from = ((line * length + place) as i64, length as i64);
                store.span.copy_strided(to, Span::new(bytes), from, run.len as usize, size);
            }
            line += run.len;
        }
        Ok(())
    }
}
