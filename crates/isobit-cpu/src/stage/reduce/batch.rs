//! The quick pass: the states of every fold for a batch of lines, and what becomes of them.

use std::cell::RefCell;
use std::ops::Range;

use isobit_ir::Fold;
use isobit_jit::Function;
use isobit_math::Width;
use isobit_math::exact_sum::running::UNSETTLED;
use isobit_simd::Span;

use super::generated::Generated;
use super::{CpuStage, Quick, with_operands};
use crate::fold::estimate::{Estimates, MOST_LANES, MOST_LINES, Operands};
use crate::fold::integers::IntegerLines;
use crate::fold::{Word, Words, on_words};
use crate::tiles::Tiles;
use crate::{Memory, Stopped, Team};

/// The words of one operand that can wait to be added.
pub const WAITING: usize = 2048;
/// A batch is done again side by side if more than one line in so many is in doubt.
const MANY_DOUBTS: usize = 16;

thread_local! {
    /// The thread's batches that are not in use.
    static SPARE: RefCell<Vec<Batch>> = const { RefCell::new(Vec::new()) };
}

/// Words that start on a cache line.
#[repr(align(64))]
pub struct Aligned<const N: usize>(pub [i64; N]);

/// What one fold works in, whichever its kind.
pub struct State {
    pub estimates: Estimates,
    pub integers: Box<IntegerLines>,
    /// Copies of each operand, for terms that are added some at a time.
    pub waiting: Box<[Aligned<WAITING>; 2]>,
    results: Box<Aligned<{ MOST_LINES + MOST_LANES }>>,
}

impl State {
    #[cold]
    fn new() -> Self {
        Self {
            estimates: Estimates::new(),
            integers: Box::new(IntegerLines::new()),
            waiting: Box::new([const { Aligned([0; _]) }; 2]),
            results: Box::new(Aligned([0; _])),
        }
    }
}

/// A state for each fold, or more.
pub type Batch = Vec<State>;

/// A fold that keeps a state of its own, with the indices of its operands among the results.
pub struct Fed<'a> {
    pub fold: Fold,
    pub operands: [usize; 2],
    pub state: &'a mut State,
}

impl Fed<'_> {
    #[inline]
    pub fn is_exact(&self) -> bool {
        matches!(self.fold, Fold::Exact { .. })
    }

    /// Its operands in the tile of `count` places that was just evaluated.
    #[inline]
    pub fn in_tile<'t>(&self, tiles: &'t Tiles, count: usize) -> Operands<'t> {
        let [x, y] = self.operands.map(|operand| tiles.words(operand, count));
        Operands { x, y }
    }
}

/// One run of a reduction whose folds all have a quick pass.
#[derive(Clone, Copy)]
pub struct QuickPass<'a> {
    pub stage: &'a CpuStage,
    pub folds: &'a [Fold],
    pub quick: &'a Quick,
    /// The generated loop, if this run uses it.
    pub generated: Option<(&'a Generated, &'a Function)>,
}

impl<'a> QuickPass<'a> {
    /// Calls `work` with one of the thread's batches.
    #[inline]
    pub fn with_batch<R>(self, work: impl FnOnce(&mut Batch) -> R) -> R {
        let mut batch = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        batch.resize_with(batch.len().max(self.folds.len()), State::new);
        let result = work(&mut batch);
        SPARE.with_borrow_mut(|spare| spare.push(batch));
        result
    }

    /// The folds that take terms. The others read their states.
    #[inline]
    pub fn fed<'b>(self, batch: &'b mut Batch) -> impl Iterator<Item = Fed<'b>> + use<'a, 'b> {
        let all = with_operands(self.folds).zip(batch).enumerate();
        all.filter(move |(index, _)| self.stage.state_owners[*index] == *index)
            .map(|(_, ((fold, x, y), state))| Fed { fold, operands: [x, y], state })
    }

    /// Starts again with no terms in so many lanes.
    pub fn start(self, batch: &mut Batch, lanes: usize) {
        for Fed { fold, operands: [x, _], state } in self.fed(batch) {
            let width = self.stage.width(x);
            match fold {
                Fold::Exact { statistic, .. } => {
                    state.estimates.start(self.stage.cpu.isa, statistic, width, lanes)
                }
                _ => state.integers.start(fold, width, lanes),
            }
        }
    }

    /// Stores the results of `lines`, each of which has a lane. Those in doubt are computed again.
    pub fn finish(
        self,
        batch: &mut Batch,
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let Self { stage, folds, .. } = self;
        let count = (lines.end - lines.start) as usize;
        let mut doubts = None;
        for (index, (fold, x, _)) in with_operands(folds).enumerate() {
            let store = stage.store(memory, index);
            let state = &mut batch[stage.state_owners[index]];
            let Fold::Exact { statistic, .. } = fold else {
                store.store_words(lines.start, state.integers.results());
                continue;
            };
            let results = &mut state.results.0;
            let has_doubts = state.estimates.round(statistic, stage.stage.length, results);
            store.transfer(lines.start, count, Span::new(results), true);
            if has_doubts {
                let doubts = doubts.get_or_insert([false; MOST_LINES]);
                on_words!(as_words(results, stage.width(x)), words => {
                    for (doubt, word) in doubts[..count].iter_mut().zip(words) {
                        *doubt |= word.integer() == UNSETTLED;
                    }
                });
            }
        }
        doubts.as_ref().map_or(Ok(()), |doubts| self.resolve(&doubts[..count], memory, lines, team))
    }

    #[cold]
    fn resolve(
        self,
        doubts: &[bool],
        memory: &Memory,
        lines: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let Self { stage, folds, .. } = self;
        let doubtful = doubts.iter().filter(|&&doubt| doubt).count();
        if doubtful > doubts.len().div_ceil(MANY_DOUBTS) && stage.prefers_columns(folds) {
            return stage.reduce_columns(folds, memory, lines, team);
        }
        let mut doubtful = lines.zip(doubts).filter(|(_, doubt)| **doubt);
        doubtful.try_for_each(|(line, _)| stage.reduce_lines(folds, memory, line..line + 1, team))
    }
}

/// `memory` as words of this width.
#[inline]
pub fn as_words(memory: &[i64], width: Width) -> Words<'_> {
    Words::new(bytemuck::cast_slice(memory), width)
}
