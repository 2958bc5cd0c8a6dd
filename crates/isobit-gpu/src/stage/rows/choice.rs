//! Which stages run as one kernel for rows. The choice changes no result.

use std::collections::HashMap;
use std::ops::Range;

use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Stage, Work};
use isobit_ir::{Fold, Plan};

use super::program::{Merger, RowFold, RowProgram};
use crate::print::Target;
use crate::stage::Preparation;
use crate::{Gpu, GpuStage, Result};

/// Beyond these, a kernel would take too long to compile or run out of registers.
const MOST_STAGES: usize = 16;
const MOST_FOLDS: usize = 10;
const MOST_ACCESSES: usize = 16;
const MOST_COST: u64 = 2048;

/// The maps before a reduction that may join it.
const MOST_LEADING_MAPS: usize = 3;

/// Whether one team for each row is likely to beat the `stages` that it replaces.
fn repays(program: &RowProgram, stages: usize, target: Target) -> bool {
    let stage = &program.stage;
    let is_exact = |fold: &RowFold| matches!(fold.fold, Fold::Exact { .. });
    let fits = program.folds.len() <= MOST_FOLDS
        && stage.loads.len() + stage.stores.len() <= MOST_ACCESSES
        && stage.code.cost() <= MOST_COST
        && (target.f64 || !program.folds.iter().any(is_exact));
    // One group gets through such a row in the time of a few launches.
    let is_brief = stage.length * stage.cost() <= 1 << 22;
    let is_worthwhile = match stages {
        // A processor gains nothing from saving launches, and would compile more.
        1 if !target.is_gpu || target.stressed => false,
        // Only a thread for each line reads adjacent memory then, so they must be many.
        _ if stage.has_lines_side_by_side() => stage.lines >= 1 << 16 || stage.size() <= 1 << 17,
        1 => stage.length <= 1 << 16 && (is_brief || stage.lines >= 512),
        _ => is_brief || stage.lines >= 64,
    };
    fits && is_worthwhile
}

/// The runs of `stages` that have a kernel for rows, in order.
fn runs(
    stages: &[Stage],
    temporaries: &[Range<u64>],
    read_later: &dyn Fn(usize) -> bool,
    target: Target,
) -> Vec<(Range<usize>, RowProgram)> {
    let mut last_reads = HashMap::new();
    for (position, stage) in stages.iter().enumerate() {
        let loaded = stage.loads.iter().map(|load| load.buffer);
        let read = loaded.chain(stage.gathers.iter().map(|gather| gather.0));
        last_reads.extend(read.map(|buffer| (buffer, position)));
    }
    let program = |run: Range<usize>, reduction: &Stage| {
        let mut merger = Merger::new(reduction);
        stages[run.clone()].iter().try_for_each(|stage| merger.add(stage))?;
        let is_read = |index| {
            let last_read = last_reads.get(&Buffer::Temporary(index));
            read_later(index) || last_read.is_some_and(|&position| position >= run.end)
        };
        let program = merger.finish(reduction, temporaries, is_read)?;
        repays(&program, run.len(), target).then_some((run, program))
    };

    let mut runs: Vec<(Range<usize>, RowProgram)> = Vec::new();
    for (seed, reduction) in stages.iter().enumerate() {
        let free = runs.last().map_or(0, |(run, _)| run.end);
        // The exact path takes a longer row too slowly.
        let has_rows = (2..=1 << 18).contains(&reduction.length);
        if seed < free || !matches!(reduction.work, Work::Reduce(_)) || !has_rows {
            continue;
        }
        let before = stages[free..seed].iter().rev().take(MOST_LEADING_MAPS);
        let leading = before.take_while(|stage| stage.work == Work::Map).count();
        let longest_from = |start: usize| {
            let mut merger = Merger::new(reduction);
            let joining = stages[start..].iter().take(MOST_STAGES);
            let end = start + joining.map_while(|stage| merger.add(stage)).count();
            (seed + 1..=end).rev().find_map(|end| program(start..end, reduction))
        };
        // Of those that reach furthest, the one that starts first.
        let candidates = (seed - leading..=seed).rev().filter_map(longest_from);
        runs.extend(candidates.max_by_key(|(run, _)| run.end));
    }
    runs
}

pub fn is_checked(plan: &Plan, temporary: usize) -> bool {
    plan.checks.iter().any(|check| check.0 == temporary)
}

impl GpuStage {
    /// What makes consecutive stages of a plan ready, with one kernel for each run over independent rows.
    /// The plan's temporaries take these bytes. `read_later` says whether anything reads a temporary
    /// after the last of the stages.
    pub(in crate::stage) fn fusing_rows<'a>(
        gpu: &'a Gpu,
        stages: Vec<Stage>,
        temporaries: &[Range<u64>],
        read_later: &dyn Fn(usize) -> bool,
    ) -> Vec<Preparation<'a>> {
        let mut runs =
            runs(&stages, temporaries, read_later, Target::of(gpu)).into_iter().peekable();
        let mut preparations = Vec::<Preparation>::new();
        let mut done = 0;
        for (position, stage) in stages.into_iter().enumerate() {
            if let Some((run, program)) = runs.next_if(|(run, _)| run.start == position) {
                preparations.push(Box::new(move || {
                    let print = |_: &Stage, target| super::print(&program, target);
                    Self::compile(gpu, program.stage.clone(), print)
                }));
                done = run.end;
            }
            if position >= done {
                preparations.push(Box::new(|| Self::new(gpu, stage)));
            }
        }
        preparations
    }

    /// The source of each kernel for stages that are in no chain, with the stages that it runs.
    pub fn sources(
        plan: &Plan,
        stages: &[Stage],
        target: Target,
    ) -> Vec<(Range<usize>, Result<String>)> {
        let runs = runs(stages, &plan.temporaries, &|index| is_checked(plan, index), target);
        let source = |(position, stage)| match runs.iter().find(|(run, _)| run.contains(&position))
        {
            None => Some((position..position + 1, Self::source(stage, target))),
            Some((run, program)) => (run.start == position).then(|| {
                (run.clone(), super::print(program, target).map(|printed| printed.source.text))
            }),
        };
        stages.iter().enumerate().filter_map(source).collect()
    }
}
