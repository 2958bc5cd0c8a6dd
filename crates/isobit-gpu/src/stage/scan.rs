//! Scans and windows. A fast pass in registers (`kernels/scan.h`) settles nearly all results. The
//! others come from `kernels/exact_scan.h`, whose segments start from what the [tree](super::tree) gives.

use std::ops::Range;

use isobit_ir::Fold;
use isobit_ir::plan::Stage;

use super::skeleton::{
    Inlining, Launcher, SkeletonPrinter, Unrolling, WARP, has_fast_folds, pieces,
};
use super::tree::{BuiltTrees, Doubts, TreeKernel, Trees};
use super::{PrintedStage, StageKind, StageRun};
use crate::parameters::{ListArguments, Signature};
use crate::print::{Folds, Indexing, PARTIAL, Target, division};
use crate::{Gpu, Region, Result, enum_parameter, parameters, refuse};

#[derive(Clone, Copy)]
enum Direction {
    Forward,
    Backward,
}
enum_parameter!(Direction: Forward, Backward);

parameters! {
    /// How a line is cut into chunks. The steps are whole tiles.
    struct ScanCut {
        chunks: u64,
        chunk_steps: u64,
        /// How far before its own start a chunk begins. If 0, chunks start from their carries.
        early_steps: u64,
    }
}

parameters! {
    struct ScanArguments<'a> {
        stage: &'a ListArguments<'a>,
        /// The chunks' totals or carries.
        saved: Region<'a>,
        doubts: Doubts<'a>,
        first_line: u64,
        lines: u64,
        length: u64,
        /// The places that a scan goes through. A backward one starts beyond the line.
        steps: u64,
        /// Whether runs from the start of a line are runs in every layout.
        runs_fit: bool,
        direction: Direction,
        /// The elements in a window, and what divides by that.
        window: u64,
        window_multiplier: u64,
        window_shift: u64,
        cut: ScanCut,
        /// The logarithm of the threads in a team.
        team_shift: u64,
    }
}

parameters! {
    struct SegmentArguments<'a> {
        stage: &'a ListArguments<'a>,
        trees: Trees<'a>,
        /// The elements in a window. With no window it exceeds the length.
        window: u64,
        /// The elements that a result needs.
        needed: u64,
    }
}

struct FastPass {
    total_chunks: Signature<ScanArguments<'static>>,
    carry_totals: Signature<ScanArguments<'static>>,
    scan_chunks: Signature<ScanArguments<'static>>,
    /// The terms that a thread has of a tile.
    terms: u64,
    runs_fit: bool,
    directions: &'static [Direction],
}

struct ExactPass {
    tree: TreeKernel,
    scan_segments: Signature<SegmentArguments<'static>>,
}

struct ScanKernels {
    launcher: Launcher,
    /// `None` for an exact fold that has no bounds.
    fast: Option<FastPass>,
    /// `None` for a fold of integers.
    exact: Option<ExactPass>,
    /// All windows that are longer than the line act alike, so this is at most one longer.
    window: Option<u64>,
}

/// Enough terms to repay a team's exchanges, and few enough for the registers.
fn unrolling(stage: &Stage, fold: Fold, target: Target) -> Unrolling {
    let width = Unrolling::widest_run(stage, Indexing::ByLineInRuns);
    let is_heavy = match fold {
        Fold::Exact { statistic, .. } if statistic.needs_squares() => true,
        _ => stage.loads.len() > 4 || stage.code.cost() > 256,
    };
    match (target.is_gpu, is_heavy) {
        (false, _) => Unrolling { width: 2, depth: 1 },
        (true, true) => Unrolling { width, depth: 4 / width },
        (true, false) => Unrolling { width, depth: 2 },
    }
}

pub fn print(
    stage: &Stage,
    fold: Fold,
    window: Option<u64>,
    target: Target,
) -> Result<PrintedStage> {
    let directions: &[_] = match (fold, window) {
        (Fold::Max, Some(_)) => &[Direction::Backward, Direction::Forward],
        (Fold::Exact { .. }, _) | (Fold::Max | Fold::IntSum, None) => &[Direction::Forward],
        _ => refuse!("the {fold} has no such running form"),
    };
    let folds = Folds::of_scan(stage, fold, window, has_fast_folds(target));
    let unrolling = unrolling(stage, fold, target);
    let indexing = Indexing::ByLineInRuns;
    // The skeletons evaluate the code in many places.
    let mut printer = SkeletonPrinter::new(stage, target, Inlining::Calls, indexing, unrolling);
    printer.partials(&folds);
    let exact = folds.has_exact().then(|| ExactPass {
        tree: TreeKernel::print(&mut printer, &folds),
        scan_segments: printer.kernel("scan_segments", include_str!("../kernels/exact_scan.h")),
    });
    let fast = (exact.is_none() || has_fast_folds(target)).then(|| FastPass {
        total_chunks: printer.kernel("total_chunks", include_str!("../kernels/scan.h")),
        carry_totals: printer.declare("carry_totals"),
        scan_chunks: printer.declare("scan_chunks"),
        terms: unrolling.width * unrolling.depth,
        runs_fit: unrolling.fits_layouts(stage, indexing),
        directions,
    });
    let window = window.map(|window| window.min(stage.length + 1));
    // Each thread's `Partial` passes through shared memory.
    let largest_group =
        (target.shared / (8 * PARTIAL)).clamp(1, if target.has_ptx { 256 } else { 64 });
    printer.finish(largest_group, |launcher| ScanKernels { launcher, fast, exact, window })
}

/// How the fast pass shares out a stage.
struct Sharing {
    team: u64,
    steps: u64,
    cut: ScanCut,
}

impl Sharing {
    fn is_carried(&self) -> bool {
        self.cut.chunks > 1 && self.cut.early_steps == 0
    }
}

impl ScanKernels {
    fn sharing(&self, fast: &FastPass, gpu: &Gpu, stage: &Stage) -> Sharing {
        let beyond = if fast.directions.len() > 1 { self.window.unwrap_or(0) } else { 0 };
        let steps = (stage.length + beyond).next_multiple_of(fast.terms);
        // Where lines lie side by side, a warp reads adjacent memory if it takes many of them.
        let neighbours = if stage.has_lines_side_by_side() { stage.lines } else { 1 };
        let most_threads = (WARP / neighbours.next_power_of_two()).clamp(1, self.launcher.group);
        let team = (steps / fast.terms).next_power_of_two().min(most_threads);
        let tile = team * fast.terms;
        let tiles = steps.div_ceil(tile);

        // These threads all run at once. More chunks only lengthen the carrying.
        let wanted = self.launcher.limit(1024 * gpu.info().units, 64);
        let most_chunks = wanted / (stage.lines * team);
        let is_cut = most_chunks >= 2 && tiles > self.launcher.limit(8, 2);
        let chunk_tiles = if is_cut { tiles.div_ceil(most_chunks).max(2) } else { tiles };
        let early_tiles = self.window.map(|window| window.div_ceil(tile));
        let early_tiles = early_tiles.filter(|&early| is_cut && early <= chunk_tiles).unwrap_or(0);
        let cut = ScanCut {
            chunks: tiles.div_ceil(chunk_tiles),
            chunk_steps: chunk_tiles * tile,
            early_steps: early_tiles * tile,
        };
        Sharing { team, steps, cut }
    }

    /// The flags of doubt, and where they begin in the scratch memory. Before them are the chunks'
    /// totals, and later the trees.
    fn flags(&self, gpu: &Gpu, stage: &Stage) -> (u64, u64) {
        let launcher = &self.launcher;
        let sharing = self.fast.as_ref().map(|fast| self.sharing(fast, gpu, stage));
        let saved = sharing.filter(Sharing::is_carried).map_or(0, |sharing| sharing.cut.chunks);
        let totals = 8 * PARTIAL * saved * stage.lines;
        let Some(ExactPass { tree, .. }) = &self.exact else { return (0, totals) };
        let count = if self.fast.is_some() { tree.workers(launcher, gpu, stage) } else { 0 };
        (count, totals.max(tree.scratch(launcher, gpu, stage)))
    }

    fn enqueue_fast(
        &self,
        fast: &FastPass,
        run: &StageRun,
        stage: &ListArguments,
        lines: Range<u64>,
        doubts: Doubts,
    ) -> Result<()> {
        let launcher = &self.launcher;
        let sharing = self.sharing(fast, run.gpu, run.stage);
        let Sharing { team, steps, cut } = sharing;
        let [window, window_multiplier, window_shift] = division(self.window.unwrap_or(1));
        let whole = ScanArguments {
            stage,
            saved: run.scratch,
            doubts,
            first_line: lines.start,
            lines: lines.end - lines.start,
            length: run.stage.length,
            steps,
            runs_fit: fast.runs_fit,
            direction: Direction::Forward,
            window,
            window_multiplier,
            window_shift,
            cut,
            team_shift: team.ilog2().into(),
        };
        let launch = |kernel, threads: u64, arguments: ScanArguments<'_>| {
            // SAFETY: the lines are the stage's, and the scratch memory was sized for this cut.
            unsafe { launcher.launch(run, kernel, threads.div_ceil(launcher.group), &arguments) }
        };
        for &direction in fast.directions {
            let whole = ScanArguments { direction, ..whole };
            if sharing.is_carried() {
                launch(&fast.total_chunks, whole.lines * cut.chunks * team, whole)?;
                // Each thread carries about four totals.
                let team = (cut.chunks / 4).next_power_of_two().min(launcher.group);
                let carrying = ScanArguments { team_shift: team.ilog2().into(), ..whole };
                launch(&fast.carry_totals, whole.lines * team, carrying)?;
            } else if doubts.count > 0 {
                let clearing = ScanArguments { lines: 0, team_shift: 0, ..whole };
                launch(&fast.carry_totals, doubts.count, clearing)?;
            }
            // Lines are cut into chunks only if they are few.
            let lines_per_launch = match cut.chunks {
                1 => launcher.most_groups() * launcher.group / team,
                _ => whole.lines,
            };
            for piece in pieces(lines.clone(), lines_per_launch) {
                let lines = piece.end - piece.start;
                let arguments = ScanArguments { first_line: piece.start, lines, ..whole };
                launch(&fast.scan_chunks, lines * cut.chunks * team, arguments)?;
            }
        }
        Ok(())
    }
}

impl StageKind for ScanKernels {
    fn scratch(&self, gpu: &Gpu, stage: &Stage) -> u64 {
        let (flags, start) = self.flags(gpu, stage);
        start + 4 * flags
    }

    fn enqueue(&self, run: &StageRun, lines: Range<u64>) -> Result<()> {
        let stage = &self.launcher.bind(run)?;
        let (count, start) = self.flags(run.gpu, run.stage);
        let flags = Region { origin: run.scratch.origin + start, ..run.scratch };
        let doubts = Doubts { flags, count };
        if let Some(fast) = &self.fast {
            self.enqueue_fast(fast, run, stage, lines.clone(), doubts)?;
        }
        let Some(ExactPass { tree, scan_segments }) = &self.exact else { return Ok(()) };
        let BuiltTrees { trees, groups } = tree.build(&self.launcher, run, stage, lines, doubts)?;
        let window = self.window.unwrap_or(run.stage.length + 1);
        let arguments = SegmentArguments { stage, trees, window, needed: self.window.unwrap_or(1) };
        // SAFETY: the kernel keeps to the trees' lines and slots.
        unsafe { self.launcher.launch(run, scan_segments, groups, &arguments) }
    }
}
