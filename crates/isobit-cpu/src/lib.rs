//! The CPU back end. In: the stages of a plan, and the memory that they name. Out: their results,
//! in that memory.
//!
//! A stage's code runs as generated machine code (`generated/`) once that repays compiling, and until
//! then in a plain interpreter (`interpreter/`). Both give the same bits.

pub mod blas;
mod convolution;
mod direct;
pub mod fold;
mod generated;
mod interpreter;
mod lanes;
mod linalg;
mod memory;
mod pages;
mod portions;
pub mod product;
mod sort;
mod stage;
mod threads;
mod tiles;
mod transform;
mod vectors;
mod walk;

pub use direct::LineScan;
pub use isobit_jit::{Compile, eagerly, refuse_executable_memory};
use isobit_jit::{Registers, Target};
pub use isobit_simd::{Isa, Shared, Span};
pub use linalg::factorise;
pub use memory::{Memory, Region};
pub use pages::Pages;
pub use stage::{
    CpuChain, CpuPlan, CpuStage, DelayedMap, RowBlocks, TRANSPOSED_TILE, Task, aligned_inputs,
};
pub use threads::{Stopped, Team};
pub use transform::TransformTables;

/// The elements of a tile.
pub const TILE: usize = 512;

/// How the CPU runs a plan. None of it changes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    /// The instruction set.
    pub isa: Isa,
    /// The most threads that one run uses.
    pub threads: usize,
    /// Makes rare paths common, for tests: reductions skip their fast passes, and the smallest job
    /// is split between threads, compiled with few registers and written past the cache.
    pub stressed: bool,
    /// When machine code is generated for a stage.
    pub compile: Compile,
}

impl Cpu {
    /// `isa` on every core.
    pub fn new(isa: Isa) -> Self {
        // Opening a device by name reports a setting that means nothing.
        let compile = Compile::from_environment().unwrap_or(Compile::WhenItPays);
        Self { isa, threads: isobit_threads::cores(), stressed: false, compile }
    }

    /// What machine code is generated for, unless everything is interpreted.
    pub fn target(&self) -> Option<Target> {
        let registers = if self.stressed { Registers::Few } else { Registers::All };
        Target::new(self.isa, registers).filter(|_| self.compile != Compile::Never)
    }

    /// When it is generated: if stressed, for the smallest job.
    #[inline]
    pub fn compiles(&self) -> Compile {
        match self.compile {
            Compile::WhenItPays if self.stressed => Compile::Always,
            compile => compile,
        }
    }
}
