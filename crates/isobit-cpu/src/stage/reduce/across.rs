//! The quick pass with each lane kept to one line: for lines that are short or lie side by side in
//! memory, and for long ones, whose places are dealt to several lanes in turn.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use isobit_ir::graph::{Buffer, word};
use isobit_ir::plan::{Access, StepKind};

use super::batch::{Batch, Fed, QuickPass, WAITING, as_words};
use crate::fold::estimate::{MOST_LANES, MOST_LINES, Operands, group};
use crate::fold::{Words, on_words};
use crate::stage::cut;
use crate::tiles::Tiles;
use crate::{Memory, Stopped, Team};

/// The most terms that a lane takes while its state is in registers.
const DEEPEST: usize = 256;
/// The same where they are read from rows that are far apart, each a stream for the memory to follow.
const STREAMS: usize = 8;
/// The lanes that a few lines are spread over.
const SPREAD: u64 = 256;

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

impl<'a> QuickPass<'a> {
    /// For long lines with only exact folds, each by itself.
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
        // A lane should have enough terms to repay merging it.
        let turns = 1 << (SPREAD / count).min(length / 32).max(1).ilog2();
        if count == stage.stage.lines && turns > 1 && count * turns >= MOST_LANES as u64 {
            return self.share_places(memory, &Block { lines, turns }, team);
        }
        // The terms of short lines wait in the first-level cache too.
        let width = if length < 16 { MOST_LINES as u64 / 2 } else { MOST_LINES as u64 };
        let run = self.run_of_lines();
        let blocks = move |mut lines: Range<u64>| {
            std::iter::from_fn(move || {
                let start = lines.start;
                lines.start = lines.end.min(start + width.min(run - start % run));
                (start < lines.end).then_some(Block { lines: start..lines.start, turns: 1 })
            })
        };
        let needed = count.div_ceil(width);
        if threads > 1 && needed < 2 * threads && length >= 64 * threads {
            return blocks(lines).try_for_each(|block| self.share_places(memory, &block, team));
        }
        let fair = count.div_ceil(needed.next_multiple_of(threads));
        let grain = stage.lines_in_a_piece().max(fair).next_multiple_of(32);
        self.share_lines(memory, lines, grain, team, blocks)
    }

    /// The lines that a block should keep within, so that each load is evenly spaced in it.
    fn run_of_lines(self) -> u64 {
        let loads = self.stage.stage.loads.iter();
        let runs = loads.filter_map(|load| Some(load.across.leaves().first()?.extent));
        runs.min().filter(|&run| run >= 48).unwrap_or(u64::MAX)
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
                    Tiles::with(self.stage, memory, |tiles| {
                        let all = 0..self.stage.stage.length;
                        cut(all, self.places_in_a_piece(&block) as usize).try_for_each(
                            |(start, count)| {
                                self.add(batch, tiles, memory, &block, start..start + count as u64);
                                watch.count(count * block.count())
                            },
                        )
                    })?;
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
                if pieces.peek().is_none() {
                    return;
                }
                self.with_batch(|own| {
                    self.start(own, block.lanes());
                    Tiles::with(self.stage, memory, |tiles| {
                        pieces.for_each(|places| self.add(own, tiles, memory, block, places));
                    });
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

    /// Adds some places of a block's lines. The first is a multiple of its turns.
    fn add(
        self,
        batch: &mut Batch,
        tiles: &mut Tiles,
        memory: &Memory,
        block: &Block,
        places: Range<u64>,
    ) {
        if block.turns > 1 || block.count() == 1 && block.lanes() >= group(self.stage.cpu.isa) {
            self.add_in_turns(batch, tiles, block, places);
        } else if let Some(pitch) = self.pitch_in_memory(block) {
            self.add_from_memory(batch, memory, block, places, pitch);
        } else {
            self.add_place_by_place(batch, tiles, block, places);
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
        fed.state.estimates.add_band(Operands { x, y, ahead: 0 }, depth, pitch);
    }

    /// The load that a result is, if its elements are the words themselves.
    fn plain_load(self, result: usize) -> Option<&'a Access> {
        let stage = &self.stage.stage;
        let step = &stage.code.steps[stage.code.results[result]];
        let StepKind::Load(index) = step.kind else { return None };
        let load = &stage.loads[index];
        (load.element == word(step.width) && load.buffer != Buffer::Offsets).then_some(load)
    }

    /// The words from each place to the next, if every operand is a matrix in memory whose columns
    /// are the block's lines.
    fn pitch_in_memory(self, block: &Block) -> Option<usize> {
        let count = block.count() as u64;
        let pitch = |result: usize| {
            let load = self.plain_load(result)?;
            let (&[along], &[across, ..]) = (load.along.leaves(), load.across.leaves()) else {
                return None;
            };
            let is_dense =
                across.stride == 1 && block.lines.start % across.extent + count <= across.extent;
            usize::try_from(along.stride).ok().filter(|_| is_dense)
        };
        let first = pitch(0).filter(|_| self.is_all_exact() && block.count() >= MOST_LANES);
        first
            .filter(|_| (1..self.stage.stage.code.results.len()).all(|other| pitch(other) == first))
    }

    fn add_from_memory(
        self,
        batch: &mut Batch,
        memory: &Memory,
        block: &Block,
        places: Range<u64>,
        pitch: usize,
    ) {
        let deepest = (STREAMS * MOST_LINES / pitch.max(1)).clamp(STREAMS, DEEPEST);
        for (place, depth) in cut(places, deepest) {
            for fed in self.fed(batch) {
                let [x, y] = fed.operands.map(|operand| {
                    let load = self.plain_load(operand).expect("it has a pitch in memory");
                    let offset =
                        load.across.offset(block.lines.start) + place as i64 * pitch as i64;
                    let count = (depth - 1) * pitch + block.count();
                    memory.words(load, offset, count, self.stage.width(operand))
                });
                let ahead = depth * pitch * x.word_size();
                fed.state.estimates.add_band(Operands { x, y, ahead }, depth, pitch);
            }
        }
    }
}

/// Copies `words` into `room`, from the word of their width with index `start`.
#[inline]
fn copy(words: Words, room: &mut [i64], start: usize) {
    on_words!(words, words => bytemuck::cast_slice_mut(room)[start..][..words.len()].copy_from_slice(words));
}
