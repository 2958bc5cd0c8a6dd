//! What the kinds of stage that have code share: the code is printed as C functions, which a
//! skeleton from `kernels/` calls.

use std::ops::Range;

use isobit_ir::plan::{Access, Stage};

use super::{PrintedStage, StageKind, StageRun};
use crate::parameters::{ListArguments, Parameter, Signature, Signatures};
use crate::print::{
    self, BufferBinding, Folds, Indexing, LaneMemory, StageParameters, Target, Unit, WordBinding,
};
use crate::{Gpu, KernelSource, Result};

/// The threads that read adjacent memory together, and on NVIDIA's GPUs exchange words with no barrier.
pub const WARP: u64 = 32;

/// How a stage's costly functions are printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inlining {
    /// Copied into each use.
    Inline,
    /// The same, and once more in `evaluate_usual`, without their branches for rare inputs.
    Speculative,
    /// Called.
    Calls,
}

impl Inlining {
    /// Inline, unless so many copies would take long to compile.
    pub fn by_size(stage: &Stage) -> Self {
        if costly_steps(stage) > 16 { Self::Calls } else { Self::Inline }
    }
}

pub fn costly_steps(stage: &Stage) -> usize {
    stage.code.steps.iter().filter(|step| step.kind.is_costly()).count()
}

/// How many elements a thread loads before it computes.
#[derive(Clone, Copy)]
pub struct Unrolling {
    /// The adjacent elements in a run, which is loaded at once.
    pub width: u64,
    /// The runs in flight.
    pub depth: u64,
}

impl Unrolling {
    pub const NONE: Self = Self { width: 1, depth: 1 };

    /// The elements that the largest access has in 16 bytes.
    pub fn widest_run(stage: &Stage, indexing: Indexing) -> u64 {
        let sizes = indexing.in_runs(stage).map(|access| access.element.size() as u64);
        (16 / sizes.max().unwrap_or(4)).min(8)
    }

    /// 16-byte loads, and enough of them in flight to keep the memory busy, unless that many copies
    /// of the code would crowd the registers. `fold_state` is the words of a reduction's state.
    pub fn choose(
        stage: &Stage,
        indexing: Indexing,
        fold_state: Option<u64>,
        target: Target,
    ) -> Self {
        let width = Self::widest_run(stage, indexing);
        let is_strided =
            |load: &Access| load.along.leaves().first().is_some_and(|first| first.stride.abs() > 1);
        let cost = stage.code.cost();
        let (width, most_elements, most_runs) = match (cost, &stage.loads[..]) {
            _ if stage.code.has_control() => (1, 1, 1),
            (..=96, [_]) if matches!(fold_state, Some(..=5)) => (width, 16, 8),
            (..=96, [only]) if is_strided(only) => (width, 32, 8),
            (..=64, loads) if loads.len() <= 4 => (width, 8, 2),
            (..=96, loads) if loads.len() <= 4 => (width, 8, 4),
            (..=640, loads) if loads.len() <= 4 => (width.min(4), 8, 2),
            (..=640, _) => (width.min(4), 4, 1),
            _ => (1, 1, 1),
        };
        let depth = (most_elements / width).min(most_runs);
        if target.is_gpu {
            Self { width, depth }
        } else {
            // A processor gains little from loads in flight, and its compiler is slow.
            Self { width: width.min(2), depth: if cost > 96 { 1 } else { depth.min(2) } }
        }
    }

    /// Whether runs from the start of a line are runs in every layout.
    pub fn fits_layouts(self, stage: &Stage, indexing: Indexing) -> bool {
        indexing.in_runs(stage).all(|access| access.divides_into(self.width))
    }
}

/// Whether exact folds first run in registers, which needs f64.
pub fn has_fast_folds(target: Target) -> bool {
    target.f64 && !target.stressed
}

/// A stage's source, with its code printed and its skeletons still to come.
pub struct SkeletonPrinter {
    unit: Unit,
    target: Target,
    parameters: StageParameters,
    signatures: Signatures,
    skeletons: String,
}

impl SkeletonPrinter {
    /// Prints the stage's loads, its stores and `evaluate`.
    pub fn new(
        stage: &Stage,
        target: Target,
        inlining: Inlining,
        indexing: Indexing,
        unrolling: Unrolling,
    ) -> Self {
        let code = |unit: &mut Unit, parameters: &mut StageParameters| {
            let lane_memory = LaneMemory::new(&stage.code);
            let mut text = print::evaluate(unit, stage, &lane_memory, parameters);
            if lane_memory.has_sums() {
                let totals = lane_memory.folds.totals(unit);
                text = totals + include_str!("../kernels/lane_total.h") + &text;
            }
            if inlining == Inlining::Speculative {
                text += &print::evaluate_usual(unit, stage, &lane_memory, parameters);
            }
            text + "INLINE Results results_at(const Arguments *a, i64 line, i64 position) {\n  \
                    return evaluate(a, load_one(a, line, position));\n}\n"
        };
        Self::with_code(stage, target, inlining, indexing, unrolling, code)
    }

    /// Prints the stage's loads, its stores, and the functions that `code` gives.
    pub fn with_code(
        stage: &Stage,
        target: Target,
        inlining: Inlining,
        indexing: Indexing,
        unrolling: Unrolling,
        code: impl FnOnce(&mut Unit, &mut StageParameters) -> String,
    ) -> Self {
        let mut unit = Unit::new(target);
        unit.calls = inlining == Inlining::Calls;
        let mut parameters = StageParameters::new();
        let code = code(&mut unit, &mut parameters);
        parameters.print(&mut unit, stage, indexing, unrolling.width, &code);
        unit.define("SPECULATES", u8::from(inlining == Inlining::Speculative));
        unit.define("WIDTH", unrolling.width);
        unit.define("DEPTH", unrolling.depth);
        let signatures = Signatures::with_list(&parameters.list);
        Self { unit, target, parameters, signatures, skeletons: String::new() }
    }

    /// Prints the folds' state in registers, and their `Total`, as far as they have them.
    pub fn folds(&mut self, folds: &Folds) {
        if folds.state > 0 {
            folds.print_state(&mut self.unit);
        }
        if folds.needs_totals() {
            let totals = folds.totals(&mut self.unit);
            self.unit.push(&totals);
        }
    }

    /// Prints [what `folds` does](Self::folds), and then their `Partial`.
    pub fn partials(&mut self, folds: &Folds) {
        self.folds(folds);
        folds.print_partials(&mut self.unit, has_fast_folds(self.target));
    }

    /// Adds a macro for the skeletons that follow.
    pub fn define(&mut self, name: &str, value: impl std::fmt::Display) {
        self.skeletons += &format!("#define {name} {value}\n");
    }

    /// Adds a skeleton, or part of one.
    pub fn push(&mut self, skeleton: &str) {
        self.skeletons += skeleton;
    }

    /// Declares that a skeleton has a kernel of this name, which takes a `P`.
    pub fn declare<P: Parameter>(&mut self, name: &'static str) -> Signature<P> {
        self.signatures.declare(name)
    }

    /// Adds a skeleton, whose kernel has this name and takes a `P`.
    pub fn kernel<P: Parameter>(&mut self, name: &'static str, skeleton: &str) -> Signature<P> {
        self.push(skeleton);
        self.declare(name)
    }

    /// Ends the source, for groups of at most `largest_group` threads.
    pub fn finish<K: StageKind + 'static>(
        self,
        largest_group: u64,
        kind: impl FnOnce(Launcher) -> K,
    ) -> Result<PrintedStage> {
        let Self { mut unit, target, parameters, signatures, skeletons } = self;
        unit.push(&signatures.text());
        unit.push(&skeletons);
        let largest_group = if target.stressed { largest_group.min(8) } else { largest_group };
        let group = 1 << largest_group.min(target.group).ilog2();
        Ok(PrintedStage {
            source: KernelSource { text: unit.source(group)?, signatures, group },
            tables: unit.tables().to_vec(),
            kind: Box::new(kind(Launcher { parameters, group, stressed: target.stressed })),
        })
    }
}

/// What launches the skeletons of one source.
pub struct Launcher {
    parameters: StageParameters,
    /// The threads in a group.
    pub group: u64,
    stressed: bool,
}

impl Launcher {
    /// `usual`, or `small` if the stage was printed for a [stressed](Gpu::stressed) device.
    pub fn limit(&self, usual: u64, small: u64) -> u64 {
        if self.stressed { small } else { usual }
    }

    /// The most groups in one launch.
    pub fn most_groups(&self) -> u64 {
        self.limit(1 << 22, 5)
    }

    /// The most threads that keep a `Total` at once. Each needs a slot of scratch memory.
    pub fn most_workers(&self, gpu: &Gpu) -> u64 {
        self.limit(64 * gpu.info().units, 11)
    }

    /// The groups that hold so many workers.
    pub fn groups_of_workers(&self, workers: u64) -> u64 {
        workers.div_ceil(self.group.min(Folds::CREW))
    }

    /// The arguments of the stage's code. It is an error if an access leaves its buffer.
    pub fn bind<'a>(&self, run: &StageRun<'a>) -> Result<ListArguments<'a>> {
        let StageRun { gpu, stage, memory, .. } = *run;
        stage.loads.iter().chain(&stage.stores).try_for_each(|access| memory.check(gpu, access))?;
        run.bind(&self.parameters)
    }

    /// Enqueues `groups` groups of a kernel.
    ///
    /// # Safety
    /// With these arguments the skeleton keeps to the stage's domain and to its scratch memory. The
    /// rest holds already: [`Launcher::bind`] checks the layouts, and a graph keeps its gathers in range.
    pub unsafe fn launch<P: Parameter>(
        &self,
        run: &StageRun,
        kernel: &Signature<P>,
        groups: u64,
        arguments: &P,
    ) -> Result<()> {
        // SAFETY: the caller's terms.
        unsafe { run.gpu.launch(run.module, kernel, groups, self.group, arguments) }
    }
}

impl<'a> StageRun<'a> {
    /// The values of a source's parameters.
    pub(crate) fn bind(&self, parameters: &StageParameters) -> Result<ListArguments<'a>> {
        let Self { gpu, memory, .. } = *self;
        let buffer = |binding| match binding {
            // With no tables the pointer is never read, so any buffer serves.
            BufferBinding::Tables => Ok(self.tables.unwrap_or(self.scratch.buffer)),
            BufferBinding::Scratch => Ok(self.scratch.buffer),
            BufferBinding::Array(name) => Ok(memory.locate(name)?.buffer),
        };
        let word = |binding| match binding {
            WordBinding::Start(name, bytes) => {
                Ok(memory.locate(name)?.origin.wrapping_add_signed(bytes))
            }
            WordBinding::ScratchStart => Ok(self.scratch.origin),
            WordBinding::Host(index) => Ok(memory.host[index]),
            WordBinding::Zero => Ok(0),
            WordBinding::Constant(word) => Ok(word),
        };
        parameters.list.bind(gpu, buffer, word)
    }
}

/// `range` in pieces of at most `size`.
pub fn pieces(range: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range.step_by(size as usize).map(move |start| start..end.min(start + size))
}
