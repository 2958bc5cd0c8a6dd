//! Finding consecutive stages in which no row needs anything of another, as in a softmax.
//!
//! A back end may take each row, or block of rows, through all the stages of such a run, in any order
//! of the rows. Row `r` of a stage is the `r`th equal part of its [units](Stage::units).

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use isobit_layout::Layout;

use super::scratch::temporaries;
use super::{Access, Plan, RowBlocking, Stage};
use crate::graph::Buffer;

/// Two or more consecutive stages with independent rows. At least one reduces along them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowRun {
    /// The indices of the stages.
    pub stages: Range<usize>,
    /// The number of rows.
    pub rows: u64,
    /// The temporaries that nothing outside the run uses, each with the bytes of one of its rows.
    /// They need exist only for the rows in progress.
    pub local: BTreeMap<usize, u64>,
}

impl Access {
    /// The elements from one of `rows` rows to the next, if each row keeps within that many of its start.
    pub fn row_pitch(&self, rows: u64) -> Option<u64> {
        let offsets = self.by_lines();
        let shape = [rows, offsets.size() / rows];
        let by_rows = Layout::tuple([offsets]).ok()?.reshape(&shape).ok()?;
        let across = by_rows.mode(0).ok()?.coalesce();
        let (low, high) = by_rows.mode(1).ok()?.span()?;
        let &[step] = across.leaves() else { return None };
        (self.offset + low >= 0 && self.offset + high < step.stride).then_some(step.stride as u64)
    }
}

/// Memory that a stage can write. Temporaries that take each other's place are one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Storage {
    Output(usize),
    /// The scratch memory from this byte.
    Scratch(u64),
}

/// How the stages of a run use one [`Storage`].
#[derive(Clone, Copy)]
struct Usage {
    /// The bytes of a row, if every access keeps to the same rows.
    pitch: Option<u64>,
    is_written: bool,
}

/// A run that is being extended.
struct Candidate<'a> {
    plan: &'a Plan,
    rows: u64,
    usages: HashMap<Storage, Usage>,
}

impl Candidate<'_> {
    fn storage(&self, buffer: Buffer) -> Option<Storage> {
        match buffer {
            Buffer::Output(index) => Some(Storage::Output(index)),
            Buffer::Temporary(index) => Some(Storage::Scratch(self.plan.temporaries[index].start)),
            Buffer::Input(_) | Buffer::Offsets => None,
        }
    }

    /// Adds `stage`, unless the rows would then depend on each other.
    fn admit(&mut self, stage: &Stage) -> bool {
        if stage.row_blocking() == RowBlocking::Never || !stage.units().is_multiple_of(self.rows) {
            return false;
        }
        let usage = |access: &Access, is_written| {
            let storage = self.storage(access.buffer)?;
            let pitch = access.row_pitch(self.rows);
            let pitch = pitch.map(|pitch| pitch * access.element.size() as u64);
            Some((storage, Usage { pitch, is_written }))
        };
        let anywhere = Usage { pitch: None, is_written: false };
        let gathers = stage.gathers.iter().filter_map(|gather| self.storage(gather.0));
        let accesses = (stage.loads.iter().filter_map(|load| usage(load, false)))
            .chain(stage.stores.iter().filter_map(|store| usage(store, true)))
            .chain(gathers.map(|storage| (storage, anywhere)));
        let mut changed = HashMap::default();
        for (storage, mut usage) in accesses {
            if let Some(&before) = changed.get(&storage).or(self.usages.get(&storage)) {
                usage.pitch = usage.pitch.filter(|_| usage.pitch == before.pitch);
                usage.is_written |= before.is_written;
            }
            if usage.is_written && usage.pitch.is_none() && self.rows > 1 {
                return false;
            }
            changed.insert(storage, usage);
        }
        self.usages.extend(changed);
        true
    }
}

impl Plan {
    /// The runs among `stages`, which are all of this plan's or all between two of its chains, in
    /// order and disjoint. `suits` says whether the back end wants a stage in a run of so many rows.
    pub fn row_runs(&self, stages: &[&Stage], suits: impl Fn(&Stage, u64) -> bool) -> Vec<RowRun> {
        let has_rows = |stage: &Stage| stage.row_blocking() == RowBlocking::LinesAreRows;
        let uses = self.uses(stages);
        let mut runs = Vec::new();
        // The stages before it are taken.
        let mut free = 0;
        for seed in 0..stages.len() {
            if seed < free || !has_rows(stages[seed]) {
                continue;
            }
            let around_seed = |rows: u64| {
                let mut candidate = Candidate { plan: self, rows, usages: HashMap::default() };
                let mut admit = |&stage: &&&Stage| suits(stage, rows) && candidate.admit(stage);
                let after = stages[seed..].iter().take_while(&mut admit).count();
                let before = stages[free..seed].iter().rev().take_while(&mut admit).count();
                (seed - before..seed + after, candidate)
            };
            let (mut range, mut best) = around_seed(stages[seed].lines);
            // A reduction of these results can join, if its lines become the rows.
            while let Some(next) = stages.get(range.end)
                && has_rows(next)
                && (2..best.rows).contains(&next.lines)
                && let (longer, coarser) = around_seed(next.lines)
                && longer.end > range.end
            {
                (range, best) = (longer, coarser);
            }
            if range.len() < 2 || !range.contains(&seed) {
                continue;
            }
            let local = |index: usize| {
                let used = uses[&index].clone();
                let usage = best.usages[&best.storage(Buffer::Temporary(index))?];
                let is_local = range.start <= used.start && used.end <= range.end;
                Some((index, usage.pitch.filter(|_| is_local)?))
            };
            let inside = stages[range.clone()].iter().flat_map(|stage| temporaries(stage));
            let local = inside.filter_map(local).collect();
            free = range.end;
            runs.push(RowRun { stages: range, rows: best.rows, local });
        }
        runs
    }

    /// For each temporary, the stages from its first use to its last. A check, or what other passes use, outlives them.
    fn uses(&self, stages: &[&Stage]) -> HashMap<usize, Range<usize>> {
        let by_stages = (stages.iter().enumerate())
            .flat_map(|(position, stage)| temporaries(stage).map(move |index| (index, position)));
        let outliving =
            self.checks.iter().map(|check| check.0).chain(self.beyond_chains.iter().copied());
        let by_checks = outliving.map(|index| (index, stages.len()));
        let mut uses = HashMap::default();
        for (index, position) in by_stages.chain(by_checks) {
            uses.entry(index).or_insert(position..position).end = position + 1;
        }
        uses
    }
}
