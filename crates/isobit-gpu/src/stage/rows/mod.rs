//! Independent rows, such as those of a softmax, in one kernel: `kernels/rows.h`.

mod choice;
mod program;

use std::ops::Range;

pub use choice::is_checked;
use isobit_ir::plan::Stage;
pub use program::RowProgram;

use super::skeleton::{
    Inlining, Launcher, SkeletonPrinter, Unrolling, WARP, has_fast_folds, pieces,
};
use super::{BRIEF_SIZE, PrintedStage, StageKind, StageRun};
use crate::parameters::{ListArguments, Signature};
use crate::print::{Folds, Indexing, PARTIAL, Target, row_functions};
use crate::{Gpu, Result, parameters};

/// The registers of 32 bits that a thread gives to its share of a row. With more, too few threads fit.
const HELD_REGISTERS: u64 = 32;

/// The threads in a group of the form that serves brief rows where sizes change.
const COMMON_GROUP: u64 = 128;

parameters! {
    struct RowArguments<'a> {
        stage: &'a ListArguments<'a>,
        first_line: u64,
        lines: u64,
        length: u64,
        /// The logarithm of the threads that share a row.
        team_shift: u64,
    }
}

/// How rows are shared out. All but the team is in the source, which so has a few forms for all lengths.
#[derive(Clone, Copy)]
struct RowShape {
    /// Whether a team holds its whole row in registers.
    holds: bool,
    /// The elements that a thread has of a tile.
    elements: u64,
    team: u64,
    group: u64,
    /// Whether it loads adjacent elements at once, where the layouts allow.
    has_runs: bool,
}

impl RowShape {
    fn choose(program: &RowProgram, width: u64, largest_group: u64, target: Target) -> Self {
        let Stage { length, lines, code, .. } = &program.stage;
        let lifetimes = program.lifetimes();
        let held_into = |pass: usize| -> u64 {
            let is_held = |[first, last]: [usize; 2]| first < pass && pass <= last;
            let steps = code.steps.iter().zip(&lifetimes);
            let held = steps.filter(|(_, lifetime)| lifetime.is_some_and(is_held));
            held.map(|(step, _)| step.width.size() as u64 / 4).sum()
        };
        let held = (1..=program.last_pass()).map(held_into).max().unwrap_or(0);
        let loads =
            program.stage.loads.iter().enumerate().filter(|(load, _)| program.is_own(*load));
        let loaded: u64 = loads.map(|(_, load)| load.element.size().div_ceil(4) as u64).sum();
        let operands = program.folds.iter().map(|fold| code.steps[fold.operands[0]].width);
        let folded: u64 = operands.map(|width| width.size() as u64 / 4).sum();
        // Each element has its own copy of the code and of the folds, which must be quick to compile.
        let most_copies = (8192 / code.cost().max(1)).min(96 / folded);
        let most = most_copies.min(HELD_REGISTERS / held.max(loaded).max(1));
        let most = if target.is_gpu { 1 << most.max(width).ilog2() } else { 2 * width };
        // Sixteen elements repay a thread's share of merging, and leave room for many threads.
        let usual = most.min(16);
        let team_for = |elements: u64| length.div_ceil(elements).next_power_of_two();

        let mut team = team_for(usual);
        let common_group = COMMON_GROUP.min(largest_group);
        if target.sizes_change && program.stage.size() <= BRIEF_SIZE && team <= common_group {
            let holds = held > 0;
            return Self { holds, elements: usual, team, group: common_group, has_runs: false };
        }
        if program.stage.has_lines_side_by_side() && *lines >= 1 << 16 {
            team = 1;
        } else if team > WARP {
            // Merging across warps costs more, and more elements repay it.
            team = team_for(most).max(WARP);
        } else if *length >= 4 * width {
            // Two threads' runs fill a sector of memory.
            team = team.max(2);
        }
        if held > 0 && team <= largest_group && team * most >= *length {
            let elements =
                length.div_ceil(team).next_power_of_two().clamp(most.min(2 * width), most);
            let group = team.max(128).min(largest_group);
            return Self { holds: true, elements, team, group, has_runs: true };
        }
        // With large groups few rows are in progress, and a later pass finds its own in the cache.
        let is_large = *length > 8192 && (held > 0 || *lines < 512);
        let group = largest_group.min(if is_large { 1024 } else { 256 });
        // A thread goes through several tiles if that saves a barrier.
        let team = if held == 0 && !is_large { team.min(team_for(128).max(WARP)) } else { team };
        Self { holds: false, elements: usual, team: team.min(group), group, has_runs: true }
    }
}

struct RowKernels {
    launcher: Launcher,
    rows: Signature<RowArguments<'static>>,
    shape: RowShape,
    width: u64,
}

/// The most threads for which a group has the shared memory.
fn largest_group(program: &RowProgram, folds: &Folds, target: Target) -> u64 {
    let partials = 8 * PARTIAL;
    let fast = if target.has_ptx {
        (program.folds.len() as u64 * partials).div_ceil(WARP)
    } else {
        partials
    };
    let exact = 20;
    let room = target.shared.saturating_sub(8 * folds.slot() + 256) / (fast + exact);
    let usual = match target {
        Target { stressed: true, .. } => 8,
        Target { has_ptx: true, .. } => 1024,
        Target { is_gpu: true, .. } => 256,
        _ => 32,
    };
    1 << room.min(target.group).clamp(1, usual).ilog2()
}

fn print(program: &RowProgram, target: Target) -> Result<PrintedStage> {
    let stage = &program.stage;
    let folds: Vec<_> = program.folds.iter().map(|fold| fold.fold).collect();
    let folds = Folds::of_rows(stage, &folds);
    let indexing = Indexing::ByLineInRuns;
    let width = if target.is_gpu { Unrolling::widest_run(stage, indexing) } else { 2 };
    let shape = RowShape::choose(program, width, largest_group(program, &folds, target), target);
    let unrolling = Unrolling { width, depth: shape.elements / width };
    let is_adjacent = shape.has_runs
        && stage.length.is_multiple_of(width)
        && unrolling.fits_layouts(stage, indexing);
    let inlining = match Inlining::by_size(stage) {
        Inlining::Inline if target.is_gpu => Inlining::Speculative,
        inlining => inlining,
    };
    let speculates = inlining == Inlining::Speculative;
    let mut speculating = Vec::new();
    let mut printer = SkeletonPrinter::with_code(
        stage,
        target,
        inlining,
        indexing,
        unrolling,
        |unit, parameters| {
            let functions = row_functions(unit, program, parameters, shape.holds, speculates);
            speculating = functions.speculating;
            functions.text
        },
    );
    printer.partials(&folds);

    let has_fast_pass = has_fast_folds(target) || !folds.has_exact();
    printer.define("HAS_FAST_PASS", u8::from(has_fast_pass));
    printer.define("HOLDS", u8::from(shape.holds));
    printer.define("ADJACENT", u8::from(is_adjacent));
    printer.define("FOLDS", program.folds.len());
    printer.define("ELEMENT_STORES", program.element_stores());
    printer.push(include_str!("../../kernels/rows.h"));
    let mut passes = String::new();
    for (pass, speculates) in speculating.into_iter().enumerate().filter(|_| has_fast_pass) {
        printer.define("PASS", pass);
        printer.define("FIRST_FOLD", program.folds_of(pass).start);
        printer.define("END_FOLD", program.folds_of(pass).end);
        printer.define("PASS_SPECULATES", u8::from(speculates));
        printer.push(include_str!("../../kernels/row_pass.h"));
        passes += &format!(" DO({pass})");
    }
    printer.define("EACH_PASS(DO)", passes);
    let rows = printer.kernel("rows", include_str!("../../kernels/row_kernel.h"));
    printer.finish(shape.group, |launcher| RowKernels { launcher, rows, shape, width })
}

impl StageKind for RowKernels {
    fn scratch(&self, _: &Gpu, _: &Stage) -> u64 {
        0
    }

    fn enqueue(&self, run: &StageRun, rows: Range<u64>) -> Result<()> {
        let stage = &self.launcher.bind(run)?;
        let Stage { length, lines, .. } = *run.stage;
        let group = self.launcher.group;
        // Few rows are done sooner by larger teams, down to one run for each thread.
        let spare = self.launcher.limit(128 * run.gpu.info().units, 0) / lines;
        let useful = spare.min(length.div_ceil(self.width)).next_power_of_two();
        let team = useful.clamp(self.shape.team, group);
        for piece in pieces(rows, self.launcher.most_groups() * group / team) {
            let lines = piece.end - piece.start;
            let team_shift = team.ilog2().into();
            let arguments =
                RowArguments { stage, first_line: piece.start, lines, length, team_shift };
            let groups = (lines * team).div_ceil(group);
            // SAFETY: the rows are the stage's, and the kernel keeps within their length.
            unsafe { self.launcher.launch(run, &self.rows, groups, &arguments) }?;
        }
        Ok(())
    }
}
