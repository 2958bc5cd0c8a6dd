//! Copying between a tile and the elements that a layout reaches.

use isobit_ir::graph::Buffer;
use isobit_ir::plan::Access;
use isobit_layout::{Layout, Run};
use isobit_simd::{GROUP, Span};

use crate::Memory;

/// Elements of one buffer, in the order in which a stage visits them.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub span: Span<'a>,
    /// The index in `span` of the element at offset 0 of `layout`.
    pub first: i64,
    pub layout: &'a Layout,
    pub size: usize,
}

impl<'a> Walk<'a> {
    #[inline]
    pub fn new(memory: &Memory<'a>, access: &Access, layout: &'a Layout) -> Self {
        let size = access.element.size();
        let (span, origin) = memory.locate(access.buffer, size);
        Self { span, first: origin + access.offset, layout, size }
    }

    /// The byte at which the places `start..start + count` begin, if they are adjacent.
    #[inline]
    pub fn adjacent(&self, start: u64, count: usize) -> Option<usize> {
        let offset = match self.layout.leaves() {
            [only] if only.stride == 1 => start as i64,
            [inner, ..]
                if inner.stride == 1 && start % inner.extent + count as u64 <= inner.extent =>
            {
                self.layout.offset(start)
            }
            _ => return None,
        };
        Some((self.first + offset) as usize * self.size)
    }

    /// Reads places of `buffer` from `start` into `tile`, and pads them to whole groups.
    #[inline]
    pub fn fill(&self, buffer: Buffer, start: u64, count: usize, tile: Span) {
        if buffer == Buffer::Offsets {
            let runs = self.layout.runs(start, count as u64);
            let offsets =
                runs.flat_map(|run| (0..run.len as i64).map(move |i| run.offset + i * run.stride));
            offsets.enumerate().for_each(|(i, offset)| tile.set(i, self.first + offset));
        } else {
            self.transfer(start, count, tile, false);
        }
        // Spare lanes repeat an element, so they take no rare path that it does not.
        let spare = count.next_multiple_of(GROUP) - count;
        tile.copy_strided((count as i64, 1), tile, (0, 0), spare, self.size);
    }

    /// Copies places from `start` into `tile`, or out of it if `store`.
    #[inline]
    pub fn transfer(&self, start: u64, count: usize, tile: Span, store: bool) {
        if let Some(byte) = self.adjacent(start, count) {
            let memory = self.span.part(byte, count * self.size);
            let tile = tile.part(0, count * self.size);
            return if store { memory.copy_from(tile) } else { tile.copy_from(memory) };
        }
        let mut done = 0;
        for Run { offset, stride, len } in self.layout.runs(start, count as u64) {
            let far = (self.first + offset, stride);
            let near = (done, 1);
            match store {
                true => self.span.copy_strided(far, tile, near, len as usize, self.size),
                false => tile.copy_strided(near, self.span, far, len as usize, self.size),
            }
            done += len as i64;
        }
    }
}
