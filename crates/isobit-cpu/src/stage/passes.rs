//! A whole plan made ready for the CPU: its stages, some of them fused.

use std::ops::Range;

use isobit_ir::Plan;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::chain::Pass;
use isobit_ir::plan::{Stage, StepKind, Work};

use super::chain::{CpuChain, cut};
use super::{CpuStage, RowBlocks};
use crate::{Cpu, Memory, Stopped, Team};

/// The columns and rows of the tiles of a transposition: whole cache lines.
pub const TRANSPOSED_TILE: (u64, u64) = (32, 16);

/// Stages that run one after another, or by blocks of rows.
#[derive(Debug)]
pub(super) struct Stages {
    stages: Vec<CpuStage>,
    blocks: Vec<RowBlocks>,
}

fn ready(stages: Vec<Stage>, cpu: Cpu) -> Vec<CpuStage> {
    let (columns, rows) = TRANSPOSED_TILE;
    let tiled = stages.into_iter().flat_map(|stage| stage.tiled(columns, rows));
    tiled.map(|stage| CpuStage::new(stage, cpu)).collect()
}

/// The inputs that these stages can read only at aligned addresses. Products, gathers and
/// straight-line code load from any address, but a fold takes a plain load as a slice of words.
pub fn aligned_inputs(stages: &[Stage]) -> Vec<usize> {
    let mut inputs = Vec::new();
    for Stage { work, code, loads, gathers, .. } in stages {
        let is_result = |load: usize| {
            code.results.iter().any(|&result| code.steps[result].kind == StepKind::Load(load))
        };
        let needs_alignment = |load: usize| match work {
            _ if code.has_control() => true,
            Work::Product(_) | Work::Map => false,
            Work::Reduce(_) => is_result(load),
            _ => true,
        };
        let loads = loads.iter().enumerate().filter(|&(load, _)| needs_alignment(load));
        let gathers = gathers.iter().filter(|_| code.has_control()).map(|gather| gather.0);
        for buffer in loads.map(|(_, load)| load.buffer).chain(gathers) {
            if let Buffer::Input(input) = buffer {
                inputs.push(input);
            }
        }
    }
    inputs.sort_unstable();
    inputs.dedup();
    inputs
}

impl Stages {
    fn new(stages: Vec<Stage>, plan: &Plan, cpu: Cpu) -> Self {
        let stages = ready(stages, cpu);
        Self { blocks: RowBlocks::find(&stages, plan), stages }
    }

    /// The stages of a chain's block: each product, and those between two.
    pub fn of_block(stages: &[Stage], cpu: Cpu) -> Vec<Self> {
        let has_code = |stage: &Stage| !matches!(stage.work, Work::Product(_));
        let cached = |stages: &[Stage]| {
            let stages = ready(stages.to_vec(), cpu);
            Self { blocks: RowBlocks::cached(&stages).into_iter().collect(), stages }
        };
        stages.chunk_by(|a, b| has_code(a) && has_code(b)).map(cached).collect()
    }

    #[inline]
    pub fn run(&self, memory: &Memory, team: Team) -> Result<(), Stopped> {
        RowBlocks::run_among(&self.blocks, &self.stages, memory, team)
    }
}

#[derive(Debug)]
enum CpuPass {
    Stages(Stages),
    Chain(CpuChain),
}

/// A stage or a chain: units of work that can run in any order, on any thread.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    /// A stage.
    Stage(&'a CpuStage),
    /// A chain, whose units are its blocks.
    Chain(&'a CpuChain),
}

impl Task<'_> {
    /// The number of units.
    pub fn units(self) -> u64 {
        match self {
            Self::Stage(stage) => stage.stage.units(),
            Self::Chain(chain) => chain.units(),
        }
    }

    /// Runs some of them.
    pub fn run(self, memory: &Memory, units: Range<u64>, team: Team) -> Result<(), Stopped> {
        match self {
            Self::Stage(stage) => stage.run(memory, units, team),
            Self::Chain(chain) => chain.run(memory, units, team),
        }
    }
}

/// All the work of a plan.
#[derive(Debug)]
pub struct CpuPlan {
    passes: Vec<CpuPass>,
}

impl CpuPlan {
    /// Takes the stages out of `plan`, which then needs scratch memory only for what is not fused away.
    pub fn new(plan: &mut Plan, cpu: Cpu) -> Result<Self, isobit_ir::Error> {
        let mut passes = Vec::new();
        let mut taken = Self::passes(plan, cpu)?.into_iter().peekable();
        while let Some(pass) = taken.next() {
            passes.push(match pass {
                Pass::Chain(chain, extents) => {
                    CpuPass::Chain(CpuChain::new(&chain, &extents, cpu)?)
                }
                Pass::Stage(first) => {
                    let mut stages = vec![first];
                    while let Some(Pass::Stage(next)) =
                        taken.next_if(|next| matches!(next, Pass::Stage(_)))
                    {
                        stages.push(next);
                    }
                    CpuPass::Stages(Stages::new(stages, plan, cpu))
                }
            });
        }
        Ok(Self { passes })
    }

    /// The passes that [`CpuPlan::new`] would make ready. A chain has the extents of its blocks.
    pub fn passes(plan: &mut Plan, cpu: Cpu) -> Result<Vec<Pass<Vec<u64>>>, isobit_ir::Error> {
        plan.take_passes(|chain| cut(chain, cpu))
    }

    /// Runs it all.
    #[inline]
    pub fn run(&self, memory: &Memory, team: Team) -> Result<(), Stopped> {
        self.passes.iter().try_for_each(|pass| match pass {
            CpuPass::Stages(stages) => stages.run(memory, team),
            CpuPass::Chain(chain) => chain.run(memory, 0..chain.units(), team),
        })
    }

    /// The same work for a caller's own threads, in order.
    pub fn tasks(&self) -> impl Iterator<Item = Task<'_>> {
        self.passes.iter().flat_map(|pass| {
            let (stages, chain) = match pass {
                CpuPass::Stages(stages) => (&stages.stages[..], None),
                CpuPass::Chain(chain) => (&[][..], Some(Task::Chain(chain))),
            };
            stages.iter().map(Task::Stage).chain(chain)
        })
    }
}
