//! Scans and windows of integers, which include the keys of floats' extremes.

use std::ops::Range;

use isobit_ir::Fold;

use crate::fold::{Partial, Word, combine, identity, on_words};
use crate::stage::{CpuStage, tiles_of};
use crate::threads::Watch;
use crate::tiles::Tiles;
use crate::{Memory, Stopped, TILE, Team};

impl CpuStage {
    pub(super) fn integer_scan(
        &self,
        fold: Fold,
        window: Option<u64>,
        before: Option<&Partial>,
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let length = self.stage.length;
        let empty = identity(fold, self.width(0));
        // Windows let a line be cut into segments, each of which reads one window too many.
        let segment =
            window.map_or(length, |window| window.saturating_mul(8).max(self.grain).min(length));
        let segments = length.div_ceil(segment);
        let all = lines.start * segments..lines.end * segments;
        team.try_share(memory, all, self.lines_in_a_piece(), |memory, pieces| {
            let store = self.store(memory, 0);
            let mut out = [0; TILE];
            let mut block = Vec::new();
            let watch = pieces.watch(self.grain);
            Tiles::with(self, memory, |tiles| {
                for index in pieces.flatten() {
                    let base = index / segments * length;
                    let first = index % segments * segment;
                    let lead = window.map_or(0, |window| (window - 1).min(first));
                    let mut total = before.map_or(empty, Partial::result);
                    let mut sliding = window.map(|window| SlidingMax::new(&mut block, window.min(length + 1) as usize, !empty, &watch)).transpose()?;
                    for (start, count) in tiles_of(first - lead..length.min(first + segment)) {
                        watch.count(count)?;
                        tiles.along(base + start, count);
                        on_words!(tiles.words(0, count), words => match &mut sliding {
                            Some(sliding) => out.iter_mut().zip(words).for_each(|(out, word)| *out = sliding.push(word.integer())),
                            None => total = running(fold, total, words, &mut out),
                        });
                        let skip = first.saturating_sub(start).min(count as u64);
                        if skip < count as u64 {
                            store.store_words(base + start + skip, &mut out[skip as usize..count]);
                        }
                    }
                }
                Ok(())
            })
        })
    }
}

/// Sets `out` to the fold of `total` and each start of `words`, and gives the last.
#[inline(never)]
fn running<W: Word>(fold: Fold, mut total: i64, words: &[W], out: &mut [i64]) -> i64 {
    let mut scan = |fold: Fold| {
        for (out, word) in out.iter_mut().zip(words) {
            total = combine(fold, total, word.integer());
            *out = total;
        }
    };
    // With a constant fold, each has a loop of its own.
    match fold {
        Fold::IntSum => scan(Fold::IntSum),
        Fold::IntProduct => scan(Fold::IntProduct),
        _ => scan(Fold::Max),
    }
    total
}

/// The greatest of the last so many words (van Herk, Gil and Werman). Words come in blocks of that
/// length, and a window is the end of the last block and the start of this one.
struct SlidingMax<'a> {
    /// This block's words so far; then, for the last block, the greatest from each place on.
    block: &'a mut [i64],
    filled: usize,
    greatest: i64,
}

impl<'a> SlidingMax<'a> {
    /// Until the window is full, the result is `highest`, which no word exceeds.
    fn new(
        block: &'a mut Vec<i64>,
        window: usize,
        highest: i64,
        watch: &Watch,
    ) -> Result<Self, Stopped> {
        block.clear();
        block.try_reserve_exact(window + 1).map_err(|_| Stopped::memory::<i64>(window + 1))?;
        watch.in_parts(0..window as u64, |part| block.resize(part.end as usize, highest))?;
        block.push(i64::MIN);
        Ok(Self { block, filled: 0, greatest: i64::MIN })
    }

    #[inline]
    fn push(&mut self, word: i64) -> i64 {
        self.block[self.filled] = word;
        self.filled += 1;
        self.greatest = self.greatest.max(word);
        let result = self.greatest.max(self.block[self.filled]);
        if self.filled + 1 == self.block.len() {
            (0..self.filled)
                .rev()
                .for_each(|i| self.block[i] = self.block[i].max(self.block[i + 1]));
            (self.filled, self.greatest) = (0, i64::MIN);
        }
        result
    }
}
