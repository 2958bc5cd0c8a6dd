//! Reductions. Most take a quick pass over a batch of lines: [`along`] rows, or [`across`] them. The
//! rest, and the lines that it leaves in doubt, go to [`columns`], or one by one into exact accumulators.

mod across;
mod along;
mod batch;
mod columns;
mod generated;
mod method;

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use isobit_ir::Fold;
use isobit_ir::plan::{Access, Stage};
use isobit_jit::Builder;
use isobit_math::exact_sum::Statistic;
use smallvec::SmallVec;

use self::batch::QuickPass;
use self::method::Method;
pub use self::method::Quick;
use super::{CpuKind, CpuStage, cut};
use crate::fold::{FoldScratch, Partial};
use crate::tiles::Tiles;
use crate::{Memory, Stopped, Team};

pub type States = SmallVec<[Partial; 8]>;

pub struct CpuReduce<'a> {
    pub folds: &'a [Fold],
}

impl CpuKind for CpuReduce<'_> {
    fn prepare(&self, stage: &mut CpuStage) {
        stage.by_places = stage.stage.loads.iter().map(Access::by_places).collect();
        stage.state_owners = state_owners(&stage.stage, self.folds);
        stage.quick = Quick::new(stage, self.folds);
    }

    /// Only the loop of an exact sum has a prefetch in it.
    fn assembly(&self, stage: &CpuStage) -> Option<Builder> {
        match stage.quick.as_ref().and_then(|quick| quick.generated.as_ref()) {
            Some(generated) => Some(generated.builder()),
            None => stage.along.as_ref()?.builder(),
        }
    }

    #[inline]
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        stage.reduce(self.folds, memory, lines, team)
    }
}

/// Each fold with the indices of its first and last operand among the results.
fn with_operands(folds: &[Fold]) -> impl Iterator<Item = (Fold, usize, usize)> {
    folds.iter().scan(0, |next, &fold| {
        *next += fold.operands();
        Some((fold, *next - fold.operands(), *next - 1))
    })
}

/// `range` in parts of at most `most`, none of which crosses a multiple of `run`.
#[inline]
fn within_runs(mut range: Range<u64>, run: u64, most: u64) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let start = range.start;
        range.start += (range.end - start).min(most).min(run - start % run);
        (start < range.end).then_some(start..range.start)
    })
}

/// For each fold of a reduction, the one whose state it reads: a variance of the same operand has
/// all that a sum, mean, norm or other variance needs.
fn state_owners(stage: &Stage, folds: &[Fold]) -> Vec<usize> {
    let exact = |(fold, x, _): (Fold, usize, usize)| match fold {
        Fold::Exact { statistic, .. } if statistic != Statistic::Dot => {
            Some((statistic, stage.code.results[x]))
        }
        _ => None,
    };
    let all: Vec<_> = with_operands(folds).map(exact).collect();
    let has_all_of = |step: usize| {
        all.iter().position(|other| {
            other.is_some_and(|(it, its)| its == step && it.needs_sum() && it.needs_squares())
        })
    };
    (0..all.len())
        .map(|index| all[index].and_then(|(_, step)| has_all_of(step)).unwrap_or(index))
        .collect()
}

impl CpuStage {
    fn reduce(
        &self,
        folds: &[Fold],
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let count = lines.end - lines.start;
        if let Some(quick) = &self.quick {
            let places = count.saturating_mul(self.stage.length);
            let generated =
                quick.generated.as_ref().and_then(|it| Some((it, it.function(self, places)?)));
            let pass = QuickPass { stage: self, folds, quick, generated };
            // The precompiled folds of integers are faster along a whole tile than in a few lanes.
            let is_exact = |fold: &Fold| matches!(fold, Fold::Exact { .. });
            match quick.method {
                Method::Rows => return pass.along_rows(memory, lines, team),
                Method::Across => return pass.across_lines(memory, lines, team),
                Method::InTurns(turns) if count == self.stage.lines => {
                    return pass.in_turns(memory, turns, team);
                }
                Method::Long if generated.is_some() || folds.iter().all(is_exact) => {
                    return pass.long_lines(memory, lines, team);
                }
                Method::InTurns(_) | Method::Long => {}
            }
        }
        match self.prefers_columns(folds) {
            true => self.reduce_columns(folds, memory, lines, team),
            false => self.reduce_lines(folds, memory, lines, team),
        }
    }

    /// Takes each line into exact accumulators.
    fn reduce_lines(
        &self,
        folds: &[Fold],
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let length = self.stage.length;
        if length <= self.grain {
            return team.share(memory, lines, self.lines_in_a_piece(), |memory, pieces| {
                let mut scratch = FoldScratch::default();
                Tiles::with(self, memory, |tiles| {
                    for line in pieces.flatten() {
                        let mut states = self.empty_states(folds);
                        self.feed(tiles, &mut scratch, folds, &mut states, line, 0..length);
                        self.finish_line(memory, line, &states);
                    }
                });
            });
        }
        // Long lines: all threads share each, unless there are enough lines to go round.
        let ordered = folds.contains(&Fold::Product);
        if (ordered || lines.end - lines.start >= 8 * team.threads as u64)
            && team.threads > 1
            && lines.end - lines.start > 1
        {
            return team.try_share(memory, lines, 1, |memory, mut pieces| {
                let watch = pieces.watch(self.grain);
                watch.alone(|team| {
                    pieces.try_for_each(|lines| self.reduce_lines(folds, memory, lines, team))
                })
            });
        }
        let team = if ordered { Team { threads: 1, ..team } } else { team };
        for line in lines {
            let total = Mutex::new(None::<States>);
            team.share(memory, 0..length, self.grain, |memory, pieces| {
                let mut scratch = FoldScratch::default();
                let mut states = self.empty_states(folds);
                Tiles::with(self, memory, |tiles| {
                    pieces.for_each(|places| {
                        self.feed(tiles, &mut scratch, folds, &mut states, line, places)
                    });
                });
                match &mut *total.lock().unwrap_or_else(PoisonError::into_inner) {
                    Some(total) => {
                        total.iter_mut().zip(&states).for_each(|(total, state)| total.merge(state))
                    }
                    first => *first = Some(states),
                }
            })?;
            let total = total.into_inner().unwrap_or_else(PoisonError::into_inner);
            self.finish_line(memory, line, &total.expect("the calling thread takes a share"));
        }
        Ok(())
    }

    pub(super) fn empty_states(&self, folds: &[Fold]) -> States {
        with_operands(folds).map(|(fold, x, _)| Partial::new(fold, self.width(x))).collect()
    }

    /// Feeds some places of one line to the state of each fold.
    pub(super) fn feed(
        &self,
        tiles: &mut Tiles,
        scratch: &mut FoldScratch,
        folds: &[Fold],
        states: &mut [Partial],
        line: u64,
        places: Range<u64>,
    ) {
        for (start, count) in cut(places, self.program.tile) {
            tiles.along(line * self.stage.length + start, count);
            scratch.ahead = tiles.prefetched_by_fold();
            for (index, ((_, x, y), state)) in
                with_operands(folds).zip(states.iter_mut()).enumerate()
            {
                if self.state_owners.get(index).is_none_or(|&owner| owner == index) {
                    state.feed(
                        &self.cpu,
                        scratch,
                        start,
                        tiles.words(x, count),
                        tiles.words(y, count),
                    );
                }
            }
        }
    }

    fn finish_line(&self, memory: &Memory, line: u64, states: &[Partial]) {
        for (index, state) in states.iter().enumerate() {
            self.store(memory, index)
                .store_words(line, &mut [state.result_from(&states[self.state_owners[index]])]);
        }
    }
}
