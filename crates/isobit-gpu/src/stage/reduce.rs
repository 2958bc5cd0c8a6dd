//! Reductions. A fast pass in registers (`kernels/reduce.h`) settles nearly all results, and the
//! [tree](super::tree) gives the others.

use std::ops::Range;

use isobit_ir::Fold;
use isobit_ir::plan::Stage;
use isobit_math::Width;

use super::skeleton::{
    Inlining, Launcher, SkeletonPrinter, Unrolling, WARP, costly_steps, has_fast_folds, pieces,
};
use super::tree::TreeKernel;
use super::{PrintedStage, StageKind, StageRun};
use crate::parameters::{ListArguments, Signature};
use crate::print::{Folds, Indexing, Target};
use crate::{Api, Gpu, Region, Result, enum_parameter, parameters};

#[derive(Clone, Copy)]
enum ReducePass {
    /// Folds the elements of each chunk.
    Elements,
    /// Merges the states of each line's chunks.
    Chunks,
}
enum_parameter!(ReducePass: Elements, Chunks);

parameters! {
    /// How a pass shares out a line.
    struct LineSplit {
        /// The chunks of a line. With several, their states are saved for a second pass.
        chunks: u64,
        /// A power of two, and no more than a group.
        threads_per_chunk: u64,
        /// The lines that neighbouring threads take, so that a chunk's threads are this far apart. A
        /// power of two, of which a group has room for all the threads.
        abreast: u64,
    }
}

parameters! {
    struct ReduceArguments<'a> {
        stage: &'a ListArguments<'a>,
        saved_states: Region<'a>,
        first_line: u64,
        lines: u64,
        length: u64,
        /// Whether runs from the start of a line are runs in every layout.
        runs_fit: bool,
        pass: ReducePass,
        split: LineSplit,
        /// The states that the first pass saves for each line, if there is a second.
        saved_per_line: u64,
    }
}

struct FastPass {
    reduce: Signature<ReduceArguments<'static>>,
    unrolling: Unrolling,
    runs_fit: bool,
    bytes_per_state: u64,
}

struct ReduceKernels {
    launcher: Launcher,
    /// `None` if no fold has a state in registers.
    fast: Option<FastPass>,
    /// `None` if the fast pass settles every result.
    tree: Option<TreeKernel>,
}

pub fn print(stage: &Stage, folds: &[Fold], target: Target) -> Result<PrintedStage> {
    let folds = Folds::of_reduction(stage, folds, has_fast_folds(target));
    let unrolling = Unrolling::choose(stage, Indexing::ByLine, Some(folds.state), target);
    let inlining = Inlining::by_size(stage);
    let mut printer = SkeletonPrinter::new(stage, target, inlining, Indexing::ByLine, unrolling);
    printer.folds(&folds);
    // Such a pass is bound by memory alone, and 64 registers hold all that it has in flight.
    let is_narrow =
        matches!(stage.code.results[..], [only] if stage.code.steps[only].width == Width::W32);
    let is_light = is_narrow && folds.state <= 5 && unrolling.depth > 2 && costly_steps(stage) == 0;
    printer.define("IS_LIGHT", u8::from(is_light));
    // Through NVIDIA's OpenCL, one more copy of such code slows the main loop by a third.
    let is_wide = stage.code.steps.iter().any(|step| step.width == Width::W64);
    printer.define("IS_HEAVY", u8::from(is_wide && costly_steps(stage) > 0));
    let fast = (folds.state > 0).then(|| FastPass {
        reduce: printer.kernel("reduce", include_str!("../kernels/reduce.h")),
        unrolling,
        runs_fit: unrolling.fits_layouts(stage, Indexing::ByLine),
        bytes_per_state: 8 * folds.state,
    });
    let tree = folds.needs_totals().then(|| TreeKernel::print(&mut printer, &folds));
    // Each thread's state passes through shared memory.
    let states_that_fit = target.shared.min(32 << 10) / (8 * folds.state.max(1));
    printer.finish(states_that_fit.clamp(1, 256), |launcher| ReduceKernels { launcher, fast, tree })
}

impl FastPass {
    /// Enough threads to fill the device, as far as the lines can keep them busy.
    fn split(&self, launcher: &Launcher, gpu: &Gpu, stage: &Stage) -> LineSplit {
        let useful_per_line = (stage.length / (self.unrolling.width * self.unrolling.depth)).max(1);
        // All groups must run at once. Strided loads take registers for their addresses, and only CUDA
        // can be told to fit four groups on a unit even so.
        let is_crowded = stage.has_lines_side_by_side() && gpu.info().api == Api::OpenCl;
        let groups_per_unit = if is_crowded { 3 } else { 4 };
        let wanted = launcher.limit(groups_per_unit * gpu.info().units, 4) * launcher.group;
        // Where lines lie side by side, neighbouring threads read adjacent memory if each has a line.
        let neighbours = if stage.has_lines_side_by_side() { stage.lines } else { 1 };
        let abreast = neighbours.next_power_of_two().min(WARP).min(launcher.group);
        let threads = 1 << useful_per_line.min(launcher.group / abreast).ilog2();
        let needed = (wanted / stage.lines).max(WARP / abreast).next_power_of_two();
        let threads_per_chunk = needed.min(threads);
        // A second pass is repaid only if each thread of the first goes round its loop twice.
        let most_chunks = useful_per_line / threads_per_chunk / 2;
        let chunks = (wanted / (stage.lines * threads_per_chunk)).min(most_chunks).max(1);
        LineSplit { chunks, threads_per_chunk, abreast }
    }

    fn scratch(&self, launcher: &Launcher, gpu: &Gpu, stage: &Stage) -> u64 {
        match self.split(launcher, gpu, stage).chunks {
            1 => 0,
            chunks => stage.lines * chunks * self.bytes_per_state,
        }
    }

    fn enqueue(
        &self,
        launcher: &Launcher,
        run: &StageRun,
        stage: &ListArguments,
        lines: Range<u64>,
    ) -> Result<()> {
        let first_split = self.split(launcher, run.gpu, run.stage);
        let LineSplit { chunks, threads_per_chunk, .. } = first_split;
        // Lines are cut into chunks only if they are few.
        let lines_per_launch = match chunks {
            1 => launcher.most_groups() * launcher.group / threads_per_chunk,
            _ => run.stage.lines,
        };
        for piece in pieces(lines, lines_per_launch) {
            let lines = piece.end - piece.start;
            let launch = |pass, split: LineSplit| {
                let arguments = ReduceArguments {
                    stage,
                    saved_states: run.scratch,
                    first_line: piece.start,
                    lines,
                    length: run.stage.length,
                    runs_fit: self.runs_fit,
                    pass,
                    split,
                    saved_per_line: chunks,
                };
                let groups =
                    (lines * split.chunks * split.threads_per_chunk).div_ceil(launcher.group);
                // SAFETY: the lines are the stage's, and the scratch memory was sized for these chunks.
                unsafe { launcher.launch(run, &self.reduce, groups, &arguments) }
            };
            launch(ReducePass::Elements, first_split)?;
            if chunks > 1 {
                // Each thread merges about four states.
                let threads_per_chunk = (chunks / 4).next_power_of_two().min(launcher.group);
                let split = LineSplit { chunks: 1, threads_per_chunk, abreast: 1 };
                launch(ReducePass::Chunks, split)?;
            }
        }
        Ok(())
    }
}

impl StageKind for ReduceKernels {
    /// The tree runs after the fast pass, in the same memory.
    fn scratch(&self, gpu: &Gpu, stage: &Stage) -> u64 {
        let fast = self.fast.as_ref().map_or(0, |fast| fast.scratch(&self.launcher, gpu, stage));
        let tree = self.tree.as_ref().map_or(0, |tree| tree.scratch(&self.launcher, gpu, stage));
        fast.max(tree)
    }

    fn enqueue(&self, run: &StageRun, lines: Range<u64>) -> Result<()> {
        let stage = &self.launcher.bind(run)?;
        if let Some(fast) = &self.fast {
            fast.enqueue(&self.launcher, run, stage, lines.clone())?;
        }
        if let Some(tree) = &self.tree {
            tree.reduce(&self.launcher, run, stage, lines)?;
        }
        Ok(())
    }
}
