//! Reductions with a line in each lane and about 150 bits in each sum, for lines that are short or lie
//! side by side in memory. It takes what the quick pass cannot, or leaves in doubt.

use std::cell::Cell;
use std::ops::Range;

use isobit_ir::Fold;
use isobit_math::exact_sum::Statistic;
use isobit_math::exact_sum::running::{FIELDS, UNSETTLED};
use isobit_simd::{Kernel, Simd};

use super::{CpuStage, with_operands};
use crate::fold::integers::IntegerLines;
use crate::fold::running::{self, for_statistic};
use crate::fold::{FoldScratch, Word, Words, float_word, on_words};
use crate::threads::Watch;
use crate::tiles::Tiles;
use crate::{Memory, Stopped, Team};

/// The lines that are reduced together.
const WIDTH: usize = 256;
/// The places that an exact fold takes while its state is in registers.
const DEPTH: usize = 4;

/// One fold's state for each line, and the terms that wait to be added.
#[repr(align(64))]
struct ColumnStates {
    fields: [[f64; WIDTH]; FIELDS],
    waiting: [[[f64; WIDTH]; 2]; DEPTH],
    integers: IntegerLines,
}

thread_local! {
    /// The thread's states, kept between runs.
    static COLUMNS: Cell<Vec<ColumnStates>> = const { Cell::new(Vec::new()) };
}

impl CpuStage {
    pub(super) fn prefers_columns(&self, folds: &[Fold]) -> bool {
        self.stage.lines >= 16
            && (self.stage.length <= 128 || self.stage.has_lines_side_by_side())
            && !folds.contains(&Fold::Product)
    }

    pub(super) fn reduce_columns(
        &self,
        folds: &[Fold],
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let fair = (lines.end - lines.start).div_ceil(team.threads as u64).min(WIDTH as u64);
        team.try_share(
            memory,
            lines,
            self.lines_in_a_piece().max(fair).next_multiple_of(32),
            |memory, pieces| {
                let empty = || ColumnStates {
                    fields: [[0.0; WIDTH]; FIELDS],
                    waiting: [[[0.0; WIDTH]; 2]; DEPTH],
                    integers: IntegerLines::new(),
                };
                let mut columns = COLUMNS.take();
                columns.resize_with(columns.len().max(folds.len()), empty);
                let watch = pieces.watch(self.grain);
                let outcome = Tiles::with(self, memory, |tiles| {
                    for piece in pieces {
                        for first in piece.clone().step_by(WIDTH) {
                            let lines = first..piece.end.min(first + WIDTH as u64);
                            self.reduce_together(
                                folds, memory, tiles, &mut columns, lines, &watch,
                            )?;
                        }
                    }
                    Ok(())
                });
                COLUMNS.set(columns);
                outcome
            },
        )
    }

    fn reduce_together(
        &self,
        folds: &[Fold],
        memory: &Memory,
        tiles: &mut Tiles,
        columns: &mut [ColumnStates],
        lines: Range<u64>,
        watch: &Watch,
    ) -> Result<(), Stopped> {
        let first = lines.start;
        let count = (lines.end - lines.start) as usize;
        let length = self.stage.length;
        for ((fold, x, _), columns) in with_operands(folds).zip(columns.iter_mut()) {
            columns
                .fields
                .iter_mut()
                .for_each(|field| field[..count.next_multiple_of(8)].fill(0.0));
            if !matches!(fold, Fold::Exact { .. }) {
                columns.integers.start(fold, self.width(x), count);
            }
        }
        for place in 0..length {
            watch.count(count)?;
            tiles.across(first, place, count);
            for ((fold, x, y), columns) in with_operands(folds).zip(columns.iter_mut()) {
                let x = tiles.words(x, count);
                let y = tiles.words(y, count);
                let last = place + 1 == length;
                match fold {
                    Fold::Exact { statistic, .. } => {
                        self.cpu.isa.run(AddPlace { statistic, columns, x, y, place, last })
                    }
                    _ => columns.integers.add_place(self.cpu.isa, x, place),
                }
            }
        }
        let mut unsettled = [self.cpu.stressed; WIDTH];
        for (index, (&fold, columns)) in folds.iter().zip(columns).enumerate() {
            self.cpu.isa.run(RoundColumns {
                fold,
                columns,
                count,
                length,
                unsettled: &mut unsettled,
            });
            let results = match fold {
                Fold::Exact { .. } => bytemuck::cast_slice_mut(&mut columns.fields[0][..count]),
                _ => columns.integers.results(),
            };
            self.store(memory, index).store_words(first, results);
        }
        let mut scratch = None;
        for line in (0..count).filter(|&lane| unsettled[lane]).map(|lane| first + lane as u64) {
            let mut states = self.empty_states(folds);
            let scratch = scratch.get_or_insert_with(FoldScratch::default);
            watch.in_parts(0..length, |places| {
                self.feed(tiles, scratch, folds, &mut states, line, places)
            })?;
            self.finish_line(memory, line, &states);
        }
        Ok(())
    }
}

/// Takes one place of every line.
struct AddPlace<'a> {
    statistic: Statistic,
    columns: &'a mut ColumnStates,
    x: Words<'a>,
    y: Words<'a>,
    place: u64,
    last: bool,
}

impl Kernel for AddPlace<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        let Self { statistic, columns: ColumnStates { fields, waiting, .. }, x, y, place, last } =
            self;
        let operands = if statistic == Statistic::Dot { 2 } else { 1 };
        let depth = place as usize % DEPTH;
        for (row, words) in waiting[depth].iter_mut().zip([x, y]).take(operands) {
            on_words!(words, words => for (to, word) in row.iter_mut().zip(words) { *to = word.float() });
        }
        if depth + 1 == DEPTH || last {
            for_statistic!(statistic, statistic => for lane in (0..x.count()).step_by(D::LANES) {
                let mut running = running::load::<D, _>(fields, lane);
                for [x, y] in &waiting[..=depth] {
                    running.push(statistic, D::load_float(&x[lane..]), D::load_float(&y[lane..]));
                }
                running::store(running, fields, lane);
            });
        }
    }
}

/// Leaves the results' words in the first field, and marks the lines that are not settled.
struct RoundColumns<'a> {
    fold: Fold,
    columns: &'a mut ColumnStates,
    count: usize,
    length: u64,
    unsettled: &'a mut [bool; WIDTH],
}

impl Kernel for RoundColumns<'_> {
    type Output = ();
    #[inline(always)]
    fn run<S: Simd, D: Simd>(self) {
        let Self { fold, columns: ColumnStates { fields, .. }, count, length, unsettled } = self;
        let Fold::Exact { statistic, precision, skip_nan } = fold else { return };
        for lane in (0..count).step_by(D::LANES) {
            let result = running::load::<D, _>(fields, lane).settle(
                statistic,
                precision,
                skip_nan,
                (length as f64).into(),
            );
            D::store(&mut fields[0][lane..], result);
        }
        for (word, unsettled) in
            bytemuck::cast_slice_mut::<_, i64>(&mut fields[0][..count]).iter_mut().zip(unsettled)
        {
            *unsettled |= *word == UNSETTLED;
            *word = float_word(word.float(), precision);
        }
    }
}
