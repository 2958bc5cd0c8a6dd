//! The tree of partial totals, from which reductions and scans get exact results: `kernels/tree.h`.

use std::ops::Range;

use isobit_ir::Fold;
use isobit_ir::plan::Stage;

use super::StageRun;
use super::skeleton::{Launcher, SkeletonPrinter};
use crate::parameters::{ListArguments, Signature};
use crate::print::Folds;
use crate::{Gpu, Region, Result, enum_parameter, parameters};

/// The longest segment. A limb of a `Total` has room for 2^30 terms.
const LONGEST_SEGMENT: u64 = 1 << 28;

parameters! {
    /// The sizes of the tree that each fold of each line has.
    pub struct TreeShape {
        /// The elements of a line.
        length: u64,
        /// The elements of a segment.
        segment_length: u64,
        /// The segments of a block.
        fan_in: u64,
        /// The segments of a line, or 0 if one would hold it all.
        segments: u64,
        /// The blocks of a line, or 0 if one would hold it all.
        blocks: u64,
        /// The threads that take part. Each has a slot.
        workers: u64,
    }
}

parameters! {
    /// The flags that a scan's fast pass sets for lines in doubt: `kernels/doubts.h`.
    pub struct Doubts<'a> {
        pub flags: Region<'a>,
        /// One for each worker, or 0 if every line is to be computed.
        pub count: u64,
    }
}

parameters! {
    /// The trees of some lines.
    pub struct Trees<'a> {
        shape: TreeShape,
        slots: Region<'a>,
        doubts: Doubts<'a>,
        first_line: u64,
        lines: u64,
    }
}

#[derive(Clone, Copy)]
enum TreeLevel {
    Segments,
    Blocks,
    Root,
}
enum_parameter!(TreeLevel: Segments, Blocks, Root);

parameters! {
    struct FoldLevelArguments<'a> {
        stage: &'a ListArguments<'a>,
        trees: Trees<'a>,
        level: TreeLevel,
    }
}

/// The kernel that builds the trees.
pub struct TreeKernel {
    fold_level: Signature<FoldLevelArguments<'static>>,
    /// Whether the fold is a product of floats, whose order is fixed.
    is_product: bool,
    bytes_per_slot: u64,
}

/// Trees whose segments and blocks are enqueued.
pub struct BuiltTrees<'a> {
    pub trees: Trees<'a>,
    /// The groups that hold their workers.
    pub groups: u64,
}

/// The number of trees.
fn tasks(stage: &Stage) -> u64 {
    stage.lines * stage.stores.len() as u64
}

impl TreeKernel {
    pub fn print(printer: &mut SkeletonPrinter, folds: &Folds) -> Self {
        printer.push(include_str!("../kernels/doubts.h"));
        Self {
            fold_level: printer.kernel("fold_level", include_str!("../kernels/tree.h")),
            is_product: folds.has_product(),
            bytes_per_slot: 8 * folds.slot(),
        }
    }

    fn shape(&self, launcher: &Launcher, gpu: &Gpu, stage: &Stage) -> TreeShape {
        let length = stage.length;
        let most_workers = launcher.most_workers(gpu);
        let workers_per_task = (most_workers / tasks(stage)).max(1);
        let even_share =
            length.div_ceil(workers_per_task).clamp(launcher.limit(64, 3), LONGEST_SEGMENT);
        // A product multiplies fixed segments one after another, so it has no blocks.
        let segment_length = if self.is_product { Fold::PRODUCT_BLOCK } else { even_share };
        let segments = if length > segment_length { length.div_ceil(segment_length) } else { 0 };
        let fan_in = if self.is_product { segments.max(1) } else { launcher.limit(64, 3) };
        let blocks = if segments > fan_in { segments.div_ceil(fan_in) } else { 0 };
        let workers = most_workers.min(tasks(stage) * segments.max(1));
        TreeShape { length, segment_length, fan_in, segments, blocks, workers }
    }

    /// The threads that take part.
    pub fn workers(&self, launcher: &Launcher, gpu: &Gpu, stage: &Stage) -> u64 {
        self.shape(launcher, gpu, stage).workers
    }

    /// The bytes of the workers' slots and of all nodes.
    pub fn scratch(&self, launcher: &Launcher, gpu: &Gpu, stage: &Stage) -> u64 {
        let shape = self.shape(launcher, gpu, stage);
        (shape.workers + tasks(stage) * (shape.segments + shape.blocks)) * self.bytes_per_slot
    }

    /// Enqueues the levels below the roots, for some of the stage's lines.
    pub fn build<'a>(
        &self,
        launcher: &Launcher,
        run: &StageRun<'a>,
        stage: &ListArguments,
        lines: Range<u64>,
        doubts: Doubts<'a>,
    ) -> Result<BuiltTrees<'a>> {
        let shape = self.shape(launcher, run.gpu, run.stage);
        let trees = Trees {
            shape,
            slots: run.scratch,
            doubts,
            first_line: lines.start,
            lines: lines.end - lines.start,
        };
        let built = BuiltTrees { trees, groups: launcher.groups_of_workers(shape.workers) };
        if shape.segments > 0 {
            self.fold_level(launcher, run, stage, &built, TreeLevel::Segments)?;
        }
        if shape.blocks > 0 {
            self.fold_level(launcher, run, stage, &built, TreeLevel::Blocks)?;
        }
        Ok(built)
    }

    /// Enqueues the whole trees, whose roots are stored as a reduction's results.
    pub fn reduce(
        &self,
        launcher: &Launcher,
        run: &StageRun,
        stage: &ListArguments,
        lines: Range<u64>,
    ) -> Result<()> {
        // A reduction marks its own results in doubt.
        let doubts = Doubts { flags: run.scratch, count: 0 };
        let built = self.build(launcher, run, stage, lines, doubts)?;
        self.fold_level(launcher, run, stage, &built, TreeLevel::Root)
    }

    fn fold_level(
        &self,
        launcher: &Launcher,
        run: &StageRun,
        stage: &ListArguments,
        built: &BuiltTrees,
        level: TreeLevel,
    ) -> Result<()> {
        let arguments = FoldLevelArguments { stage, trees: built.trees, level };
        // SAFETY: the lines are the stage's, and the scratch memory was sized for this shape.
        unsafe { launcher.launch(run, &self.fold_level, built.groups, &arguments) }
    }
}
