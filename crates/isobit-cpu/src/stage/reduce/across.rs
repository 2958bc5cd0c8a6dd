//! The quick pass with each lane kept to one line: for lines that are short or lie side by side in
//! memory, and for long ones, whose places are dealt to several lanes in turn.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::batch::{Batch, Fed, QuickPass, WAITING, as_words};
use super::generated::Terms;
use super::{Method, Quick, within_runs};
use crate::fold::estimate::{MOST_LANES, MOST_LINES, Operands, group};
use crate::fold::{Words, on_words};
use crate::stage::cut;
use crate::tiles::Tiles;
use crate::{Memory, Stopped, Team};

/// The most terms that a lane takes while its state is in registers.
const DEEPEST: usize = 256;
/// The same for the most lanes. With fewer, merging the states takes much of the time.
const STREAMS: usize = 16;

/// Lines that are reduced together.
#[derive(Clone)]
struct Block {
    lines: Range<u64>,
    /// The lanes of each line: a power of two. Above 1, the lines are one or all of the stage's.
    turns: u64,
}

impl Block {
    fn count(&self) -> usize {
        (self.lines.end - self.lines.start) as usize
    }

    fn lanes(&self) -> usize {
        self.count() * self.turns as usize
    }
}

impl QuickPass<'_> {
    /// For long lines, each by itself.
    pub fn long_lines(self, memory: &Memory, lines: Range<u64>, team: Team) -> Result<(), Stopped> {
        let stage = self.stage;
        let turns = group(stage.cpu.isa) as u64;
        let blocks =
            |lines: Range<u64>| lines.map(move |line| Block { lines: line..line + 1, turns });
        if lines.end - lines.start >= 8 * team.threads as u64 || stage.stage.length <= stage.grain {
            return self.share_lines(memory, lines, stage.lines_in_a_piece(), team, blocks);
        }
        blocks(lines).try_for_each(|block| self.share_places(memory, &block, team))
    }

    /// For lines that are short or lie side by side.
    pub fn across_lines(
        self,
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let stage = self.stage;
        let length = stage.stage.length;
        let count = lines.end - lines.start;
        let threads = team.threads as u64;
        // The terms of short lines wait in the first-level cache too.
        let width = if length < 16 { MOST_LINES as u64 / 2 } else { MOST_LINES as u64 };
        // A block keeps within a run in which each load is evenly spaced, unless those are short.
        let run = Some(self.quick.line_run).filter(|&run| run >= 24).unwrap_or(u64::MAX);
        let blocks = |lines| within_runs(lines, run, width).map(|lines| Block { lines, turns: 1 });
        let needed = count.div_ceil(width);
        if threads > 1 && needed < 2 * threads && length >= 64 * threads {
            return blocks(lines).try_for_each(|block| self.share_places(memory, &block, team));
        }
        let fair = count.div_ceil(needed.next_multiple_of(threads));
        let grain = stage.lines_in_a_piece().max(fair).next_multiple_of(32);
        self.share_lines(memory, lines, grain, team, blocks)
    }

    /// For all the lines, which are few and lie side by side, with so many lanes each.
    pub fn in_turns(self, memory: &Memory, turns: u64, team: Team) -> Result<(), Stopped> {
        self.share_places(memory, &Block { lines: 0..self.stage.stage.lines, turns }, team)
    }

    /// Gives each thread whole blocks.
    fn share_lines<Blocks: Iterator<Item = Block>>(
        self,
        memory: &Memory,
        lines: Range<u64>,
        grain: u64,
        team: Team,
        blocks: impl Fn(Range<u64>) -> Blocks + Sync,
    ) -> Result<(), Stopped> {
        team.try_share(memory, lines, grain, |memory, pieces| {
            let watch = pieces.watch(self.stage.grain);
            self.with_batch(|batch| {
                for block in pieces.flat_map(&blocks) {
                    self.start(batch, block.lanes());
                    let all = 0..self.stage.stage.length;
                    for (start, count) in cut(all, self.places_in_a_piece(&block) as usize) {
                        self.add(batch, memory, &block, start..start + count as u64);
                        watch.count(count * block.count())?;
                    }
                    self.end_bands(batch);
                    watch.alone(|team| self.finish_block(batch, memory, &block, team))?;
                }
                Ok(())
            })
        })
    }

    /// Gives each thread some places of one block.
    fn share_places(self, memory: &Memory, block: &Block, team: Team) -> Result<(), Stopped> {
        self.with_batch(|total| {
            self.start(total, block.lanes());
            let shared = Mutex::new(&mut *total);
            let places = 0..self.stage.stage.length;
            team.share(memory, places, self.places_in_a_piece(block), |memory, pieces| {
                let mut pieces = pieces.peekable();
                self.with_batch(|own| {
                    if pieces.peek().is_none() {
                        return;
                    }
                    self.start(own, block.lanes());
                    pieces.for_each(|places| self.add(own, memory, block, places));
                    self.end_bands(own);
                    self.merge(&mut shared.lock().unwrap_or_else(PoisonError::into_inner), own);
                });
            })?;
            self.finish_block(total, memory, block, team)
        })
    }

    fn places_in_a_piece(self, block: &Block) -> u64 {
        let band = block.turns * STREAMS as u64;
        self.stage.grain.div_ceil(block.count() as u64).next_multiple_of(band)
    }

    fn end_bands(self, batch: &mut Batch) {
        self.fed(batch).filter(Fed::is_exact).for_each(|fed| fed.state.estimates.end_bands());
    }

    fn merge(self, total: &mut Batch, part: &mut Batch) {
        for (total, part) in self.fed(total).zip(self.fed(part)) {
            match total.is_exact() {
                true => total.state.estimates.merge(&mut part.state.estimates),
                false => total.state.integers.merge(&part.state.integers),
            }
        }
    }

    fn finish_block(
        self,
        batch: &mut Batch,
        memory: &Memory,
        block: &Block,
        team: Team,
    ) -> Result<(), Stopped> {
        for fed in self.fed(batch).filter(|_| block.turns > 1) {
            if fed.is_exact() {
                (0..block.turns.ilog2()).for_each(|_| fed.state.estimates.halve());
            } else {
                fed.state.integers.renumber(block.count());
                (0..block.turns.ilog2()).for_each(|_| fed.state.integers.halve());
            }
        }
        self.finish(batch, memory, block.lines.clone(), team)
    }

    /// Adds some places of a block's lines.
    fn add(self, batch: &mut Batch, memory: &Memory, block: &Block, places: Range<u64>) {
        let Quick { line_run, place_run, .. } = *self.quick;
        let line = block.lines.start;
        let is_even = line % line_run + block.count() as u64 <= line_run;
        if self.generated.is_none() || !is_even || block.lanes() < group(self.stage.cpu.isa) {
            return self.add_tiles(batch, memory, block, places);
        }
        let turns = block.turns;
        // Rows that are far apart are each a stream for the memory to follow.
        let deepest = (STREAMS * MOST_LINES / block.lanes()).clamp(STREAMS, DEEPEST) as u64;
        for run in within_runs(places, place_run, deepest * turns) {
            let depth = ((run.end - run.start) / turns) as usize;
            if depth > 0 {
                let terms =
                    Terms { line, place: run.start, count: block.lanes(), depth, turns, row: 0 };
                self.add_generated(batch, memory, terms);
            }
            self.add_tiles(batch, memory, block, run.start + depth as u64 * turns..run.end);
        }
    }

    fn add_tiles(self, batch: &mut Batch, memory: &Memory, block: &Block, places: Range<u64>) {
        if !places.is_empty() {
            Tiles::with(self.stage, memory, |tiles| match self.quick.method {
                Method::Across => self.add_place_by_place(batch, tiles, block, places),
                _ => self.add_in_turns(batch, tiles, block, places),
            });
        }
    }

    /// A tile holds many rounds of terms, each with one for every lane.
    fn add_in_turns(self, batch: &mut Batch, tiles: &mut Tiles, block: &Block, places: Range<u64>) {
        let lanes = block.lanes();
        let rounds = (self.stage.program.tile / lanes).min(DEEPEST);
        for (place, taken) in cut(places, rounds * block.turns as usize) {
            let count = taken * block.count();
            match block.count() {
                1 => tiles.along(block.lines.start * self.stage.stage.length + place, count),
                _ => tiles.across(0, place, count),
            }
            for fed in self.fed(batch) {
                let operands = fed.in_tile(tiles, count);
                if !fed.is_exact() {
                    for (round, (start, count)) in cut(0..count as u64, lanes).enumerate() {
                        let words = operands.x.part(start as usize, count);
                        let place = place + round as u64 * block.turns;
                        fed.state.integers.add_place(self.stage.cpu.isa, words, place);
                    }
                    continue;
                }
                fed.state.estimates.add_band(operands, count / lanes, lanes);
                if let left @ 1.. = count % lanes {
                    for (room, words) in fed.state.waiting.iter_mut().zip([operands.x, operands.y])
                    {
                        room.0[..lanes].fill(0);
                        copy(words.part(count - left, left), &mut room.0, 0);
                    }
                    self.add_waiting(fed, 1, lanes);
                }
            }
        }
    }

    /// A tile holds one term of each line.
    fn add_place_by_place(
        self,
        batch: &mut Batch,
        tiles: &mut Tiles,
        block: &Block,
        places: Range<u64>,
    ) {
        let count = block.count();
        let pitch = count.next_multiple_of(MOST_LANES);
        for (first, depth) in cut(places, WAITING / pitch) {
            for row in 0..depth {
                let place = first + row as u64;
                tiles.across(block.lines.start, place, count);
                for fed in self.fed(batch) {
                    if fed.is_exact() {
                        let operands = &fed.operands[..fed.fold.operands()];
                        for (room, &operand) in fed.state.waiting.iter_mut().zip(operands) {
                            copy(tiles.words(operand, count), &mut room.0, row * pitch);
                        }
                    } else {
                        let words = tiles.words(fed.operands[0], count);
                        fed.state.integers.add_place(self.stage.cpu.isa, words, place);
                    }
                }
            }
            self.fed(batch)
                .filter(Fed::is_exact)
                .for_each(|fed| self.add_waiting(fed, depth, pitch));
        }
    }

    fn add_waiting(self, fed: Fed, depth: usize, pitch: usize) {
        let width = self.stage.width(fed.operands[0]);
        let x = as_words(&fed.state.waiting[0].0, width);
        let y = as_words(&fed.state.waiting[fed.fold.operands() - 1].0, width);
        fed.state.estimates.add_band(Operands { x, y }, depth, pitch);
    }
}

/// Copies `words` into `room`, from the word of their width with index `start`.
#[inline]
fn copy(words: Words, room: &mut [i64], start: usize) {
    on_words!(words, words => bytemuck::cast_slice_mut(room)[start..][..words.len()].copy_from_slice(words));
}
