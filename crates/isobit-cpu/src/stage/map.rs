//! Elementwise stages.

use std::ops::Range;

use isobit_simd::{GROUP, Span};

use super::{CpuStage, tiles_of};
use crate::tiles::{Tiles, Walk};
use crate::{Interrupted, Memory, Team};

/// A stage that moves more bytes than this writes past the cache: they would not stay in it, and
/// reading them first would cost a third of the bandwidth.
const STREAMED: u64 = 24 << 20;

impl CpuStage {
    #[inline]
    pub(super) fn map(
        &self,
        memory: &Memory,
        places: Range<u64>,
        team: Team,
    ) -> Result<(), Interrupted> {
        if let Some(lanes) = &self.program.lanes {
            return team.share(memory, places, self.grain, |memory, pieces| {
                lanes.run(self, memory, pieces)
            });
        }
        let stream = self.traffic > STREAMED || self.cpu.cramped;
        if places.end - places.start <= self.grain && !stream {
            Tiles::with(self, memory, |tiles| self.map_piece(tiles, memory, places, false));
            return Ok(());
        }
        // A short first piece makes the others begin on the first output's cache lines.
        let first = self.store(memory, 0);
        let address =
            first.adjacent(places.start, 1).map_or(0, |byte| first.span.as_ptr() as usize + byte);
        let aligned =
            places.end.min(places.start + (address.wrapping_neg() % 64 / first.size) as u64);
        Tiles::with(self, memory, |tiles| {
            self.map_piece(tiles, memory, places.start..aligned, false)
        });
        team.share(memory, aligned..places.end, self.grain, |memory, pieces| {
            Tiles::with(self, memory, |tiles| {
                pieces.for_each(|piece| self.map_piece(tiles, memory, piece, stream))
            });
            Span::finish_streaming();
        })
    }

    #[inline]
    fn map_piece(&self, tiles: &mut Tiles, memory: &Memory, places: Range<u64>, stream: bool) {
        let program = &self.program;
        let last = program.body.last().map(|instruction| instruction.out);
        let alone = program.results.len() == 1 && last == Some(program.results[0]);
        for (start, count) in tiles_of(places) {
            let target = |walk: &Walk<'_>| walk.adjacent(start, count);
            if alone && !stream && count.is_multiple_of(GROUP) {
                let walk = self.store(memory, 0);
                if let Some(byte) = target(&walk) {
                    tiles.along_into(start, count, walk.span.part(byte, count * walk.size));
                    continue;
                }
            }
            tiles.along(start, count);
            for index in 0..program.results.len() {
                let (walk, result) = (self.store(memory, index), tiles.result(index));
                match target(&walk).filter(|_| stream) {
                    Some(byte) => {
                        walk.span.skip(byte).stream_from(result.part(0, count * walk.size))
                    }
                    None => walk.transfer(start, count, result, true),
                }
            }
        }
    }
}
