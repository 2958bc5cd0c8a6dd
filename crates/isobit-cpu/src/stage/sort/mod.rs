//! Stages that sort lines, or select from them.

mod room;

use std::ops::Range;

use isobit_ir::sorting::{Gives, Masks, Sorting};
use isobit_math::Width;

use self::room::Room;
use super::{CpuKind, CpuStage, cut};
use crate::fold::on_words;
use crate::sort::{Key, MovingWindow, Sorter, Wanted, chunk_length, share_out, vectorised};
use crate::tiles::Tiles;
use crate::{Memory, Span, Stopped, Team};

/// The keys of short lines that are sorted together, in the first-level cache.
const BATCH: u64 = 1 << 11;
/// Lines that lie side by side come in batches that fill cache lines, if that takes no more keys than this.
const LINES_SIDE_BY_SIDE: (u64, u64) = (16, 1 << 17);
/// The shortest line that threads share when they lack lines, and the longest that one takes alone.
const SHARED_LINES: (u64, u64) = (1 << 13, 1 << 20);
/// A span of moving windows has so many keys, which one network orders, or else three windows.
const SHORTEST_SPAN: u64 = 128;

pub struct CpuSort {
    pub sorting: Sorting,
}

impl CpuKind for CpuSort {
    #[inline(never)]
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        match stage.width(0) {
            Width::W32 => SortRun::<i32>::new(stage, self.sorting).run(memory, lines, team),
            Width::W64 => SortRun::<i64>::new(stage, self.sorting).run(memory, lines, team),
        }
    }
}

/// One run of a stage whose keys are `K`.
struct SortRun<'a, K> {
    stage: &'a CpuStage,
    sorter: Sorter<K>,
    gives: Gives,
    masks: Masks,
    length: u64,
}

/// What one thread keeps from batch to batch.
#[derive(Default)]
struct Rooms {
    keys: Room,
    places: Room,
    results: Room,
}

impl<'a, K: Key> SortRun<'a, K> {
    fn new(stage: &'a CpuStage, Sorting { coding, gives }: Sorting) -> Self {
        let masks = coding.masks(stage.width(0));
        Self { stage, sorter: Sorter::new(stage.cpu), gives, masks, length: stage.stage.length }
    }

    fn run(&self, memory: &Memory, mut lines: Range<u64>, team: Team) -> Result<(), Stopped> {
        if let Gives::Moving(window) = self.gives {
            return self.moving(memory, lines, window, team);
        }
        let count = lines.end - lines.start;
        let threads = team.threads as u64;
        let shortest = if self.stage.cpu.stressed { self.stage.grain } else { SHARED_LINES.0 };
        let lacks_lines = count < 2 * threads && !count.is_multiple_of(threads);
        if lacks_lines && self.length >= shortest || self.length > SHARED_LINES.1 {
            let mut rooms = Rooms::default();
            return lines.try_for_each(|line| self.batch(memory, line..line + 1, &mut rooms, team));
        }
        let mut batch = (BATCH / self.length).max(1);
        if self.stage.stage.has_lines_side_by_side() {
            let lines = LINES_SIDE_BY_SIDE.0.min(LINES_SIDE_BY_SIDE.1 / self.length);
            batch = batch.max(lines.min(count / threads));
        }
        let piece = self.stage.lines_in_a_piece().max(1).next_multiple_of(batch);
        team.try_share(memory, lines, piece, |memory, pieces| {
            let mut rooms = Rooms::default();
            pieces.flat_map(|piece| cut(piece, batch as usize)).try_for_each(|(first, count)| {
                self.batch(memory, first..first + count as u64, &mut rooms, Team::ALONE)
            })
        })
    }

    /// Does the work of some lines: one, unless the team is one thread.
    fn batch(
        &self,
        memory: &Memory,
        lines: Range<u64>,
        rooms: &mut Rooms,
        team: Team,
    ) -> Result<(), Stopped> {
        let Self { stage, sorter, .. } = self;
        let length = self.length as usize;
        let start = lines.start * self.length;
        if self.gives == Gives::Elements {
            return stage.make_lines(memory, (lines, self.length), &mut rooms.keys, team, |keys| {
                self.load(memory, start, keys, team)?;
                sorter.sort_lines(keys, length, team, &|keys| self.decode(keys))
            });
        }
        let keys = rooms.keys.words((lines.end - lines.start) as usize * length)?;
        self.load(memory, start, keys, team)?;
        match self.gives {
            Gives::Places(count) => {
                stage.make_lines(memory, (lines, count), &mut rooms.results, team, |places| {
                    self.order(keys, count as usize, places, &mut rooms.places, team)
                })
            }
            Gives::Selected(count) => self.select(memory, lines, keys, count, team),
            Gives::Elements | Gives::Moving(_) => unreachable!("those have been handled"),
        }
    }

    /// Fills `keys` from the place `start` on.
    fn load(&self, memory: &Memory, start: u64, keys: &mut [K], team: Team) -> Result<(), Stopped> {
        let chunk = chunk_length(self.stage.cpu);
        share_out(team, memory, keys.chunks_mut(chunk).enumerate(), &|memory, (index, keys)| {
            Tiles::with(self.stage, memory, |tiles| {
                self.load_tiles(tiles, start + (index * chunk) as u64, keys, None);
            });
        })
    }

    /// [`Self::load`] on this thread, with the code's second result if it is wanted.
    fn load_tiles(
        &self,
        tiles: &mut Tiles,
        start: u64,
        keys: &mut [K],
        mut second: Option<&mut [i64]>,
    ) {
        for (offset, count) in cut(0..keys.len() as u64, self.stage.program.tile) {
            tiles.along(start + offset, count);
            let words: &[K] =
                on_words!(tiles.words(0, count), words => bytemuck::cast_slice(words));
            let keys = &mut keys[offset as usize..][..count];
            let masks = self.masks;
            vectorised(
                self.stage.cpu.isa,
                #[inline(always)]
                move || {
                    keys.iter_mut().zip(words).for_each(|(key, word)| *key = word.encoded(masks))
                },
            );
            if let Some(second) = &mut second {
                let words = on_words!(tiles.words(1, count), words => bytemuck::cast_slice(words));
                second[offset as usize..][..count].copy_from_slice(words);
            }
        }
    }

    fn decode(&self, keys: &mut [K]) {
        let masks = self.masks;
        if masks != Masks::NONE {
            vectorised(
                self.stage.cpu.isa,
                #[inline(always)]
                move || keys.iter_mut().for_each(|key| *key = key.decoded(masks)),
            );
        }
    }

    /// The first `count` places of each line's stable order.
    fn order(
        &self,
        keys: &[K],
        count: usize,
        places: &mut [i64],
        room: &mut Room,
        team: Team,
    ) -> Result<(), Stopped> {
        let length = self.length as usize;
        if count == length {
            return self.sorter.order_lines(keys, length, places, team);
        }
        let mut lines = places.chunks_mut(count);
        // Picking candidates repays itself if it leaves most keys out, and one network would not do.
        if 4 * count <= length && length > SHORTEST_SPAN as usize {
            let first = |(keys, places)| self.sorter.order_first(keys, places, team);
            return keys.chunks(length).zip(&mut lines).try_for_each(first);
        }
        let all = room.words(keys.len())?;
        self.sorter.order_lines(keys, length, all, team)?;
        lines.zip(all.chunks(length)).for_each(|(first, all)| first.copy_from_slice(&all[..count]));
        Ok(())
    }

    /// Stores for each line the `count` elements whose ranks the stage's table has.
    fn select(
        &self,
        memory: &Memory,
        lines: Range<u64>,
        keys: &mut [K],
        count: u64,
        team: Team,
    ) -> Result<(), Stopped> {
        let stage = &self.stage.stage;
        let length = self.length as usize;
        let (table, origin) = memory.locate(stage.table_of_ranks(), size_of::<u64>());
        let store = self.stage.store(memory, 0);
        let entries = |line: u64| (0..count).map(move |index| (index * stage.lines + line) as i64);
        let rank =
            |entry: i64| table.get::<u64>((origin + entry) as usize).min(self.length - 1) as usize;

        let is_short = self.sorter.is_short(length);
        if is_short {
            self.sorter.sort_lines(keys, length, team, &|_| {})?;
        }
        let mut wanted = Vec::new();
        for (line, keys) in lines.zip(keys.chunks_mut(length)) {
            if !is_short {
                wanted.clear();
                wanted.extend(entries(line).map(rank));
                wanted.sort_unstable();
                self.sorter.arrange(keys, Wanted::Places(&wanted), team, &|_| {})?;
            }
            for entry in entries(line) {
                store
                    .span
                    .set((store.first + entry) as usize, keys[rank(entry)].decoded(self.masks));
            }
        }
        Ok(())
    }

    /// Cuts each line into spans, each of which reads almost one window too many.
    fn moving(
        &self,
        memory: &Memory,
        lines: Range<u64>,
        window: u64,
        team: Team,
    ) -> Result<(), Stopped> {
        let stage = self.stage;
        let step = SHORTEST_SPAN.max(3 * window) - (window - 1);
        let spans = self.length.div_ceil(step);
        let all = lines.start * spans..lines.end * spans;
        team.try_share(memory, all, stage.grain / step.min(self.length), |memory, pieces| {
            let mut rooms = Rooms::default();
            let mut moving = MovingWindow::default();
            Tiles::with(stage, memory, |tiles| {
                for span in pieces.flatten() {
                    let first = span % spans * step;
                    let start = span / spans * self.length + first;
                    let lead = first.min(window - 1) as usize;
                    let count = step.min(self.length - first) as usize;
                    let keys = rooms.keys.words(lead + count)?;
                    let (wanted, room) =
                        rooms.places.words(3 * keys.len())?.split_at_mut(keys.len());
                    self.load_tiles(tiles, start - lead as u64, keys, Some(&mut *wanted));

                    let results = rooms.results.words(2 * count)?;
                    let pair = results.split_at_mut(count).into();
                    moving.select(
                        &self.sorter,
                        (keys, &wanted[lead..]),
                        window as usize,
                        room,
                        pair,
                    )?;
                    self.decode(results);
                    for (index, words) in results.chunks(count).enumerate() {
                        stage.store(memory, index).transfer(start, count, Span::new(words), true);
                    }
                }
                Ok(())
            })
        })
    }
}
