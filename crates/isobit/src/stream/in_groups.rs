//! Scans, windows and shifts within groups whose rows are interleaved.
//!
//! Keys are numbered from 0. A group keeps no more than its own rows, and each row costs the same
//! however long the window and however many the groups.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use isobit_cpu::Cpu;
use isobit_cpu::fold::{FoldScratch, Partial};
use isobit_ir::Fold;
use isobit_ir::graph::InGroups;
use isobit_math::Width;

use super::carried::scan;
use super::series::{Series, nan_word};
use crate::Result;

/// Up to this many rows take less memory than their exact sum, so a group keeps them as they are.
const FEW_ROWS: usize = 16;
/// From this many rows of one group in a batch, a vector scan repays its setting up.
const WORTH_A_SCAN: usize = 512;
/// A vector scan takes about this many rows in the time that one is rounded on its own. So it is
/// quicker while it has to read at most this many kept rows again for each new one.
const REREAD_ROWS: usize = 8;

/// What each group keeps from one batch to the next.
pub struct GroupStates {
    work: InGroups,
    groups: Vec<GroupState>,
    /// For [`InGroups::Number`], the number of each key and value.
    numbers: HashMap<(i64, i64), i64>,
}

#[derive(Default)]
struct GroupState {
    /// The last rows' words. A running fold of integers keeps its result here instead.
    tail: VecDeque<i64>,
    /// For a window, the fold of `tail`; for a running sum, of the rows before `tail`.
    summary: Option<Box<SlidingFold>>,
    /// Its place among the runs of the batch in hand.
    run: Option<usize>,
}

/// A fold that takes rows one by one.
#[expect(clippy::large_enum_variant, reason = "each is in a box of its own")]
enum SlidingFold {
    Exact(Partial),
    /// The rows that no later one exceeds, greatest first.
    Max(VecDeque<i64>),
}

/// One batch: its operand, and the results so far.
struct SortedBatch<'a> {
    x: &'a Series,
    /// The rows, group by group.
    order: Vec<usize>,
    /// For each group that has rows here, its key and their places in `order`.
    runs: Vec<(usize, Range<usize>)>,
    results: Vec<i64>,
    /// Whether a result has 64 bits.
    width: Width,
    cpu: &'a Cpu,
}

impl GroupStates {
    pub fn new(work: InGroups) -> Self {
        Self { work, groups: Vec::new(), numbers: HashMap::new() }
    }

    /// The results of the next rows, in words of this `width`. A shift by a negative
    /// count has to be given the table backwards.
    pub fn advance(
        &mut self,
        x: &Series,
        keys: &Series,
        width: Width,
        cpu: &Cpu,
    ) -> Result<Series> {
        let results = match self.work {
            InGroups::Number => self.number(x, keys),
            InGroups::Shift(periods) => self.shift(x, keys, periods.unsigned_abs()),
            InGroups::Running(fold @ Fold::Exact { .. }) => {
                let mut batch = self.sort(x, keys, width, cpu);
                batch.running_sums(fold, &mut self.groups)?;
                batch.results
            }
            InGroups::Running(fold) => self.running_words(fold, x, keys),
            InGroups::Window(fold, window) => {
                let mut batch = self.sort(x, keys, width, cpu);
                batch.windows(fold, window.try_into().unwrap_or(usize::MAX), &mut self.groups)?;
                batch.results
            }
        };
        Ok(Series::from_fn(width, results.len(), |row| results[row]))
    }

    fn group(&mut self, key: i64) -> &mut GroupState {
        let key = key as usize;
        if key >= self.groups.len() {
            self.groups.resize_with(key + 1, GroupState::default);
        }
        &mut self.groups[key]
    }

    fn number(&mut self, x: &Series, keys: &Series) -> Vec<i64> {
        let number = |pair| {
            let next = self.numbers.len() as i64;
            *self.numbers.entry(pair).or_insert(next)
        };
        keys.integers().zip(x.integers()).map(number).collect()
    }

    fn shift(&mut self, x: &Series, keys: &Series, periods: u64) -> Vec<i64> {
        let shifted = |(key, word)| {
            let tail = &mut self.group(key).tail;
            tail.push_back(word);
            let is_due = tail.len() as u64 > periods;
            tail.pop_front_if(|_| is_due).unwrap_or(nan_word(x.width))
        };
        keys.integers().zip(x.integers()).map(shifted).collect()
    }

    fn running_words(&mut self, fold: Fold, x: &Series, keys: &Series) -> Vec<i64> {
        let combined = |(key, word): (i64, i64)| {
            let tail = &mut self.group(key).tail;
            let result = match (tail.pop_back(), fold) {
                (None, _) => word,
                (Some(before), Fold::Max) => before.max(word),
                (Some(before), Fold::IntSum) => before.wrapping_add(word),
                (Some(_), _) => unreachable!("no scan has the fold {fold:?}"),
            };
            tail.push_back(result);
            result
        };
        keys.integers().zip(x.integers()).map(combined).collect()
    }

    /// A counting sort of the rows by group, which looks only at the groups that have rows here.
    fn sort<'a>(
        &mut self,
        x: &'a Series,
        keys: &Series,
        width: Width,
        cpu: &'a Cpu,
    ) -> SortedBatch<'a> {
        let mut runs = Vec::<(usize, Range<usize>)>::new();
        let mut run_of_row = Vec::with_capacity(x.len());
        for key in keys.integers() {
            let run = *self.group(key).run.get_or_insert_with(|| {
                runs.push((key as usize, 0..0));
                runs.len() - 1
            });
            runs[run].1.end += 1;
            run_of_row.push(run);
        }
        let mut start = 0;
        for (key, places) in &mut runs {
            self.groups[*key].run = None;
            start += std::mem::replace(places, start..start).len();
        }
        let mut order = vec![0; x.len()];
        for (row, run) in run_of_row.into_iter().enumerate() {
            let places = &mut runs[run].1;
            order[places.end] = row;
            places.end += 1;
        }
        SortedBatch { x, order, runs, results: vec![0; x.len()], width, cpu }
    }
}

impl SortedBatch<'_> {
    fn running_sums(&mut self, fold: Fold, groups: &mut [GroupState]) -> Result<()> {
        let words = self.x.words();
        for (key, places) in &self.runs {
            let group = &mut groups[*key];
            let rows = &self.order[places.clone()];
            let mut sum = group.take_summary(fold, self.x.width);
            match &mut *sum {
                SlidingFold::Exact(before) if rows.len() >= WORTH_A_SCAN => {
                    let own = Series::from_fn(self.x.width, rows.len(), |i| words.integer(rows[i]));
                    let results = scan(fold, None, Some(before), &own, self.width, self.cpu)?;
                    for (&row, result) in rows.iter().zip(results.integers()) {
                        self.results[row] = result;
                    }
                    before.feed(self.cpu, &mut FoldScratch::default(), 0, own.words(), own.words());
                }
                sum => {
                    for &row in rows {
                        sum.push(fold, words.integer(row), self.x.width);
                        self.results[row] = sum.result();
                    }
                }
            }
            if matches!(&*sum, SlidingFold::Exact(sum) if sum.moments.count <= FEW_ROWS as u64) {
                group.tail.extend(rows.iter().map(|&row| words.integer(row)));
            } else {
                group.tail = VecDeque::new();
                group.summary = Some(sum);
            }
        }
        Ok(())
    }

    /// Most groups are laid end to end, each after its kept rows, and one vector scan serves them
    /// all. A group that has kept many more rows than it gets goes row by row, as does
    /// one that has results before its window is full.
    fn windows(&mut self, fold: Fold, window: usize, groups: &mut [GroupState]) -> Result<()> {
        let words = self.x.words();
        self.results.fill(match fold {
            Fold::Max if self.width == Width::W64 => i64::MAX,
            Fold::Max => i32::MAX.into(),
            _ => nan_word(self.width),
        });
        let mut joined = Vec::new();
        // Each row whose window is full, and its place in `joined`.
        let mut wanted = Vec::new();
        for (key, places) in &self.runs {
            let group = &mut groups[*key];
            let rows = &self.order[places.clone()];
            let new = rows.iter().map(|&row| words.integer(row));
            let gives_early =
                matches!(fold, Fold::Exact { skip_nan: true, .. }) && group.tail.len() + 1 < window;
            if !gives_early && group.tail.len() + rows.len() < window {
                group.tail.extend(new);
            } else if !gives_early && group.tail.len() <= FEW_ROWS.max(REREAD_ROWS * rows.len()) {
                let unfilled = window - 1 - group.tail.len();
                joined.extend(group.tail.drain(..));
                wanted.extend(rows.iter().copied().zip(joined.len()..).skip(unfilled));
                joined.extend(new);
                group.tail.extend(&joined[joined.len() - (window - 1)..]);
                group.summary = None;
            } else {
                let mut summary = group.take_summary(fold, self.x.width);
                for (&row, word) in rows.iter().zip(new) {
                    summary.push(fold, word, self.x.width);
                    group.tail.push_back(word);
                    let is_full = group.tail.len() == window;
                    if is_full || gives_early {
                        self.results[row] = summary.result();
                    }
                    if let Some(oldest) = group.tail.pop_front_if(|_| is_full) {
                        summary.pop(fold, oldest, self.x.width);
                    }
                }
                group.summary = (group.tail.len() > FEW_ROWS).then_some(summary);
            }
        }
        if !joined.is_empty() {
            let all = Series::from_fn(self.x.width, joined.len(), |place| joined[place]);
            let results = scan(fold, Some(window as u64), None, &all, self.width, self.cpu)?;
            let results = results.words();
            wanted.into_iter().for_each(|(row, place)| self.results[row] = results.integer(place));
        }
        Ok(())
    }
}

impl GroupState {
    /// Its summary, or else a new one of its tail.
    fn take_summary(&mut self, fold: Fold, width: Width) -> Box<SlidingFold> {
        self.summary.take().unwrap_or_else(|| {
            let mut summary = Box::new(match fold {
                Fold::Max => SlidingFold::Max(VecDeque::new()),
                _ => SlidingFold::Exact(Partial::new(fold, width)),
            });
            self.tail.iter().for_each(|&word| summary.push(fold, word, width));
            summary
        })
    }
}

/// The float in a word of this `width`.
fn float(word: i64, width: Width) -> f64 {
    if width == Width::W64 {
        f64::from_bits(word as u64)
    } else {
        f32::from_bits(word as u32).into()
    }
}

impl SlidingFold {
    fn push(&mut self, fold: Fold, word: i64, width: Width) {
        match (self, fold) {
            (Self::Exact(partial), Fold::Exact { statistic, .. }) => {
                partial.moments.push(statistic, float(word, width), 1.0);
            }
            (Self::Max(leaders), _) => {
                while leaders.pop_back_if(|last| *last < word).is_some() {}
                leaders.push_back(word);
            }
            _ => unreachable!("no window has the fold {fold:?}"),
        }
    }

    /// Takes away the oldest row, which is `word`.
    fn pop(&mut self, fold: Fold, word: i64, width: Width) {
        match (self, fold) {
            (Self::Exact(partial), Fold::Exact { statistic, .. }) => {
                partial.moments.pop(statistic, float(word, width));
            }
            (Self::Max(leaders), _) => _ = leaders.pop_front_if(|first| *first == word),
            _ => unreachable!("no window has the fold {fold:?}"),
        }
    }

    /// The fold of its rows, of which there is at least one.
    fn result(&self) -> i64 {
        match self {
            Self::Exact(partial) => partial.result(),
            Self::Max(leaders) => leaders[0],
        }
    }
}
