//! Fourier transforms: `kernels/transform.h`. Lines that fit a group's shared memory go through all
//! their passes there. Longer ones take a launch for each pass.

use std::ops::Range;
use std::sync::Arc;

use isobit_ir::plan::{Access, Stage, Work};
use isobit_ir::transform::{Nest, Schedule, Transform, padded};

use super::skeleton::{Inlining, Launcher, SkeletonPrinter, Unrolling, pieces};
use super::{GpuStage, PrintedStage, StageKind, StageRun};
use crate::parameters::{ListArguments, Signature};
use crate::print::{self, Indexing, StageParameters, Target, Unit, word_type};
use crate::{Gpu, Region, Result, parameters, refuse};

/// The threads in a group. A butterfly takes so many registers that larger groups would leave some unused.
const GROUP: u64 = 128;
/// The most elements of a work array or of the tables, which keeps every position within an i32.
const MOST_ELEMENTS: u64 = 1 << 30;
/// The bytes of the lines that go through the passes together. Both work arrays then stay in a large
/// GPU's second-level cache.
const BATCH_BYTES: u64 = 16 << 20;
/// The bytes of a row that lines side by side must fill, for its loads to be worth their sectors.
const LEAST_ROW: u64 = 32;

parameters! {
    struct TransformArguments<'a> {
        stage: &'a ListArguments<'a>,
        /// The work arrays of a launch that is one pass.
        source: Region<'a>,
        target: Region<'a>,
        pass: u64,
        /// The first line, and how many there are.
        first: u64,
        lines: u64,
        /// How many of each the input has in a line.
        real_parts: u64,
        imaginary_parts: u64,
        scale: u64,
    }
}

/// Where the work arrays are, and how many lines they hold.
#[derive(Clone, Copy)]
enum Placement {
    Group(u64),
    Scratch(u64),
    /// In the plan's workspace, which holds one.
    Workspace,
}

struct TransformKernels {
    launcher: Launcher,
    kernel: Signature<TransformArguments<'static>>,
    scale: u64,
    placement: Placement,
    /// For each pass, the butterflies of a line.
    butterflies: Vec<u64>,
    /// The bytes of a line in a work array, and those of the tables.
    line_bytes: u64,
    table_bytes: u64,
}

pub fn print(stage: &Stage, transform: &Transform, target: Target) -> Result<PrintedStage> {
    let schedule = Schedule::new(transform);
    if schedule.longest.max(schedule.table_size()) > MOST_ELEMENTS {
        refuse!("a Fourier transform of {} points is too long for a GPU", transform.length);
    }
    let size = 2 * transform.width.size() as u64;
    let butterflies: Vec<u64> =
        schedule.passes.iter().map(|nests| nests.iter().map(Nest::size).sum()).collect();
    let side_by_side = stage.loads.iter().chain(&stage.stores).any(Access::has_lines_side_by_side);

    // With the gaps of `work_index`, and odd, so that lines start in different banks.
    let shared_pitch = (schedule.longest + schedule.longest / 16) | 1;
    let arrays = if butterflies.len() > 2 { 2 } else { 1 };
    // NVIDIA's OpenCL takes a few bytes for itself.
    let fitting = target.shared.min(48 << 10).saturating_sub(256) / (arrays * shared_pitch * size);
    let least = if side_by_side { LEAST_ROW / size } else { 1 };
    let line_bytes = padded(schedule.longest) * size;
    let batch = if target.stressed { 3 } else { BATCH_BYTES / line_bytes }.clamp(1, stage.lines);
    let placement = if fitting >= least && !target.stressed {
        let fewest = butterflies.iter().copied().fold(u64::MAX, u64::min);
        // Enough to give each thread a butterfly in every pass, and whole cache lines if side by side.
        let wanted = (GROUP / fewest).max(if side_by_side { 4 * least } else { 1 });
        Placement::Group(1 << wanted.min(fitting).ilog2())
    } else if batch == 1 && schedule.has_workspace() {
        Placement::Workspace
    } else {
        Placement::Scratch(batch)
    };

    let mut passes = String::new();
    let code = |unit: &mut Unit, _: &mut StageParameters| {
        passes = print::transform_passes(unit, &schedule);
        format!("typedef {} Word;\n", word_type(transform.width))
    };
    let mut printer = SkeletonPrinter::with_code(
        stage,
        target,
        Inlining::Inline,
        Indexing::ByLine,
        Unrolling::NONE,
        code,
    );
    printer.define("COMPLEX_BYTES", size);
    printer.define("LOADS", stage.loads.len());
    let pads = stage.loads.iter().any(|load| load.along.size() < schedule.inputs);
    printer.define("PADS", u8::from(pads));
    printer.define("SIDE_BY_SIDE", u8::from(side_by_side));
    printer.define("IN_GROUP", u8::from(matches!(placement, Placement::Group(_))));
    if let Placement::Group(lines) = placement {
        printer.define("LINES", lines);
        printer.define("ARRAYS", arrays);
        printer.define("PITCH", shared_pitch);
    } else {
        printer.define("PITCH", padded(schedule.longest));
    }
    printer.push(include_str!("../kernels/transform_arrays.h"));
    printer.push(&passes);
    let kernel = printer.kernel("transform", include_str!("../kernels/transform.h"));
    printer.finish(GROUP, |launcher| TransformKernels {
        launcher,
        kernel,
        scale: transform.scale,
        placement,
        butterflies,
        line_bytes,
        table_bytes: schedule.table_size() * size,
    })
}

impl StageKind for TransformKernels {
    fn scratch(&self, _: &Gpu, _: &Stage) -> u64 {
        match self.placement {
            Placement::Scratch(lines) => 2 * lines * self.line_bytes,
            Placement::Group(_) | Placement::Workspace => 0,
        }
    }

    fn enqueue(&self, run: &StageRun, _: Range<u64>) -> Result<()> {
        if run.tables.map_or(0, |tables| tables.size()) < self.table_bytes {
            refuse!("a Fourier transform was not given its tables");
        }
        let stage = &self.launcher.bind(run)?;
        let given = |part: usize| run.stage.loads.get(part).map_or(0, |load| load.along.size());
        let launch = |lines: &Range<u64>, pass: usize, groups: u64, work: [Region; 2]| {
            let arguments = TransformArguments {
                stage,
                source: work[(pass + 1) % 2],
                target: work[pass % 2],
                pass: pass as u64,
                first: lines.start,
                lines: lines.end - lines.start,
                real_parts: given(0),
                imaginary_parts: given(1),
                scale: self.scale,
            };
            // SAFETY: the lines are the stage's, and the work arrays have room for them. Positions come
            // from the schedule alone, whose tables are checked above.
            unsafe { self.launcher.launch(run, &self.kernel, groups, &arguments) }
        };
        let (first, batch) = match self.placement {
            Placement::Group(in_group) => {
                let mut launches =
                    pieces(0..run.stage.lines, in_group * self.launcher.most_groups());
                return launches.try_for_each(|lines| {
                    let groups = (lines.end - lines.start).div_ceil(in_group);
                    launch(&lines, 0, groups, [run.scratch; 2])
                });
            }
            Placement::Scratch(lines) => (run.scratch, lines),
            Placement::Workspace => (run.memory.locate(run.stage.gathers[0].0)?, 1),
        };
        let bytes = batch * self.line_bytes;
        first.buffer.checked(run.gpu, first.origin, 2 * bytes)?;
        let work = [first, Region { origin: first.origin + bytes, ..first }];
        for lines in pieces(0..run.stage.lines, batch) {
            for (pass, butterflies) in self.butterflies.iter().enumerate() {
                let threads = (lines.end - lines.start) * butterflies;
                launch(&lines, pass, threads.div_ceil(self.launcher.group), work)?;
            }
        }
        Ok(())
    }
}

impl GpuStage {
    /// The Fourier transform that it computes, if any. That runs only once it has been
    /// [given its tables](Self::set_tables), which the host computes.
    pub fn transform(&self) -> Option<Transform> {
        if let Work::Transform(transform) = self.stage.work { Some(transform) } else { None }
    }

    /// Sends the tables of a transform's schedule to the GPU.
    pub fn set_tables(&mut self, gpu: &Gpu, bytes: &[u8]) -> Result<()> {
        if self.transform().is_none() {
            refuse!("only a Fourier transform is given tables");
        }
        self.tables = Some(Arc::new(gpu.upload(bytes)?));
        Ok(())
    }
}
