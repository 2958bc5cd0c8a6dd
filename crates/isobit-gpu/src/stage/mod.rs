//! A stage made ready for a GPU: printed, compiled, and enqueued.
//!
//! Each kind of work is a module here, with its source, parameters, launches and scratch memory.
//! How work is cut into launches never changes a result.
#![allow(unsafe_code)]

mod chain;
mod group;
mod host;
mod lane_program;
mod map;
mod memory;
mod product;
mod reduce;
mod rows;
mod scan;
mod skeleton;
mod sort;
mod transform;
mod tree;

use std::ops::Range;
use std::sync::Arc;

pub use chain::Fusion;
use isobit_ir::plan::{Stage, Work};
pub use memory::Memory;
pub(crate) use rows::RowProgram;

use crate::print::Target;
use crate::{Buffer, Gpu, KernelSource, Module, Region, Result, refuse};

/// A stage with at most so many places takes about as long as a launch, whatever its kernel's form.
const BRIEF_SIZE: u64 = 1 << 20;

/// The printed kernels of one kind of work.
trait StageKind: Send + Sync {
    /// The bytes of memory that all the stage's units need. Some of them need no more.
    fn scratch(&self, gpu: &Gpu, stage: &Stage) -> u64;

    /// Enqueues a range of the stage's units, which is not empty.
    fn enqueue(&self, run: &StageRun, units: Range<u64>) -> Result<()>;
}

/// What printing a stage gives.
struct PrintedStage {
    source: KernelSource,
    /// The bytes that the functions' look-ups read.
    tables: Vec<u8>,
    kind: Box<dyn StageKind>,
}

/// The printing and compiling of one stage, which any thread may do.
type Preparation<'a> = Box<dyn FnOnce() -> Result<GpuStage> + Send + 'a>;

/// Makes stages ready side by side, since compiling one can take a second.
fn prepare_all(preparations: Vec<Preparation>) -> Result<Vec<GpuStage>> {
    isobit_threads::map(preparations, |prepare| prepare()).into_iter().collect()
}

/// Prints a stage's kernels. `gpu` is the device that will run them, if any will.
fn print(stage: &Stage, target: Target, gpu: Option<&Gpu>) -> Result<PrintedStage> {
    match &stage.work {
        Work::Map if stage.code.has_control() => lane_program::print(stage, target),
        Work::Map => map::print(stage, target),
        Work::Reduce(folds) => reduce::print(stage, folds, target),
        Work::Scan(fold, window) => scan::print(stage, *fold, *window, target),
        Work::Sort(sorting) => sort::print(stage, *sorting, target),
        Work::Transform(kind) => transform::print(stage, kind, target),
        Work::Group(fold, _) => group::print(stage, *fold, target),
        Work::Linalg(..) => refuse!("it runs on the host"),
        Work::Product(matrices) => product::print(matrices.as_ref().clone().into(), target, gpu),
    }
}

/// What one run of a stage works with.
pub(crate) struct StageRun<'a> {
    gpu: &'a Gpu,
    stage: &'a Stage,
    pub module: &'a Module,
    tables: Option<&'a Buffer>,
    memory: &'a Memory<'a>,
    /// The stage's own memory, which has the bytes that [`StageKind::scratch`] asked for.
    scratch: Region<'a>,
}

/// A stage's kernels on one device.
pub struct GpuStage {
    stage: Stage,
    kind: Box<dyn StageKind>,
    /// `None` if it runs on the host.
    module: Option<Module>,
    /// `None` if its functions look nothing up.
    tables: Option<Arc<Buffer>>,
    scratch: u64,
    needs_one_buffer: bool,
}

impl GpuStage {
    /// The source of a stage's kernels. It holds no address or scalar, and no size but a transform's.
    pub fn source(stage: &Stage, target: Target) -> Result<String> {
        Ok(print(stage, target, None)?.source.text)
    }

    /// Prints the kernels, and compiles them unless a cache has them.
    pub fn new(gpu: &Gpu, stage: Stage) -> Result<Self> {
        if stage.is_for_host() {
            return Ok(Self::for_host(stage));
        }
        Self::compile(gpu, stage, |stage, target| print(stage, target, Some(gpu)))
    }

    fn compile(
        gpu: &Gpu,
        stage: Stage,
        print: impl Fn(&Stage, Target) -> Result<PrintedStage>,
    ) -> Result<Self> {
        let (module, (kind, tables, needs_one_buffer)) = gpu.compile_to_fit(|target| {
            let PrintedStage { source, tables, kind } = print(&stage, target)?;
            let needs_one_buffer = source.signatures.needs_one_buffer;
            Ok((source, (kind, tables, needs_one_buffer)))
        })?;
        let tables = (!tables.is_empty()).then(|| module.tables(gpu, &tables)).transpose()?;
        let scratch = kind.scratch(gpu, &stage);
        Ok(Self { stage, kind, module: Some(module), tables, scratch, needs_one_buffer })
    }

    /// The stage.
    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// The bytes of memory that the stage needs while it runs.
    pub fn scratch(&self) -> u64 {
        self.scratch
    }

    /// Whether its arrays and the scratch memory have to lie in one buffer, because they are more than
    /// a kernel has arguments, and the device has no addresses.
    pub fn needs_one_buffer(&self) -> bool {
        self.needs_one_buffer
    }

    /// Enqueues some of the stage's [units](Stage::units) on the queue of `gpu`, and waits for nothing.
    pub fn enqueue(&self, gpu: &Gpu, memory: &Memory, units: Range<u64>) -> Result<()> {
        let Self { stage, module: Some(module), .. } = self else {
            refuse!("the stage runs on the host")
        };
        let count = stage.units();
        if units.end > count {
            refuse!("a stage of {count} units has none at {}", units.end - 1);
        }
        if units.is_empty() {
            return Ok(());
        }
        let scratch = Region { origin: memory.scratch.origin + memory.work, ..memory.scratch };
        scratch.buffer.checked(gpu, scratch.origin, self.scratch)?;
        if gpu.is_capturing()? {
            // The caller's graph may outlive the stage, and nothing tells when it has gone.
            std::mem::forget((module.clone(), self.tables.clone()));
        }
        let tables = self.tables.as_deref();
        self.kind.enqueue(&StageRun { gpu, stage, module, tables, memory, scratch }, units)
    }
}
