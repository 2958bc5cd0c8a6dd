//! Running a [chain](isobit_ir::plan::chain): each thread takes one block at a time through all its
//! stages, with the local temporaries in its own cache.

mod cut;

use std::cell::Cell;
use std::ops::Range;

pub use cut::cut;
use isobit_ir::plan::chain::{Binding, Block, Chain};
use isobit_math::DefaultRounding;
use isobit_simd::{LINE, Span};
use smallvec::SmallVec;

use super::passes::Stages;
use crate::convolution::{self, ConvolutionBlock};
use crate::threads::{Watch, zeros};
use crate::{Cpu, Memory, Region, Stopped, Team};

/// A convolution's terms between two checks for an interrupt.
const CHECKED_TERMS: u64 = 1 << 20;
/// A thread keeps at most so many bytes of workspace between runs.
const KEPT_BYTES: usize = 16 << 20;

thread_local! {
    static WORKSPACE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// The work of every block that has some extents.
#[derive(Debug)]
struct CpuBlock {
    convolution: Option<ConvolutionBlock>,
    stages: Vec<Stages>,
    /// Its convolution and stages have moved out.
    block: Block,
}

/// A chain made ready for the CPU.
#[derive(Debug)]
pub struct CpuChain {
    /// For each axis, its extent and that of a block.
    axes: Vec<(u64, u64)>,
    /// The axes as blocks follow each other, fastest first.
    order: Vec<usize>,
    /// One for each choice of being, or not, the shorter last block of each axis that has one.
    blocks: Vec<CpuBlock>,
    count: u64,
    /// The bytes that any block needs.
    workspace: usize,
}

impl CpuChain {
    pub(super) fn new(chain: &Chain, extents: &[u64], cpu: Cpu) -> Result<Self, isobit_ir::Error> {
        let axes: Vec<_> = chain.axes().map(|axis| axis.1).zip(extents.iter().copied()).collect();
        let mut shapes = vec![extents.to_vec()];
        for (axis, &(all, own)) in axes.iter().enumerate().rev() {
            let shorter =
                |shape: &Vec<u64>| [&shape[..axis], &[all % own], &shape[axis + 1..]].concat();
            if all % own > 0 {
                shapes.extend(shapes.iter().map(shorter).collect::<Vec<_>>());
            }
        }
        let count = cut::count(chain, extents);
        let alone = Cpu { threads: 1, ..cpu };
        let lanes = chain.convolution().and_then(|whole| convolution::blocks(whole, cpu));
        let ready = |shape: &Vec<u64>| {
            let mut block = chain.block(shape)?;
            let convolution = block.convolution.take().zip(lanes).map(|(part, (_, lanes))| {
                ConvolutionBlock::new(part, block.rectifier, lanes, alone)
            });
            let stages = Stages::of_block(&std::mem::take(&mut block.stages), alone);
            Ok(CpuBlock { convolution, stages, block })
        };
        let blocks: Vec<_> = shapes.iter().map(ready).collect::<Result<_, isobit_ir::Error>>()?;
        let bytes = |each: &CpuBlock| {
            each.block.scratch as usize
                + each.convolution.as_ref().map_or(0, ConvolutionBlock::workspace)
        };
        let workspace = blocks.iter().map(bytes).fold(0, usize::max);
        let order = match chain.convolution() {
            Some(whole) => convolution::block_order(whole).to_vec(),
            None => (0..axes.len()).collect(),
        };
        Ok(Self { axes, order, blocks, count, workspace })
    }

    /// The number of blocks. They can run in any order, on any thread.
    pub fn units(&self) -> u64 {
        self.count
    }

    /// Runs some of the blocks.
    pub fn run(&self, memory: &Memory, units: Range<u64>, team: Team) -> Result<(), Stopped> {
        let _rounding = DefaultRounding::enter();
        team.try_share(memory, units, 1, |memory, pieces| {
            let watch = pieces.watch(CHECKED_TERMS);
            let needed = (self.workspace + LINE).div_ceil(8);
            let kept = Some(WORKSPACE.take()).filter(|kept| kept.len() >= needed);
            let mut words = kept.map_or_else(|| zeros(needed), Ok)?;
            let workspace = Span::new_mut(&mut words);
            let workspace = workspace.skip(workspace.as_ptr().align_offset(LINE));
            pieces
                .flatten()
                .try_for_each(|index| self.run_block(memory, index, workspace, &watch))?;
            if self.workspace <= KEPT_BYTES {
                WORKSPACE.set(words);
            }
            Ok(())
        })
    }

    fn run_block<'a>(
        &self,
        whole: &Memory<'a>,
        mut index: u64,
        workspace: Span<'a>,
        watch: &Watch,
    ) -> Result<(), Stopped> {
        let mut starts = SmallVec::<[u64; 8]>::from_elem(0, self.axes.len());
        for &axis in &self.order {
            let (all, own) = self.axes[axis];
            starts[axis] = index % all.div_ceil(own) * own;
            index /= all.div_ceil(own);
        }
        let mut choice = 0;
        for (&(all, own), &start) in self.axes.iter().zip(&starts) {
            if all % own > 0 {
                choice = 2 * choice + usize::from(start + own > all);
            }
        }
        let CpuBlock { convolution, stages, block } = &self.blocks[choice];
        let region = |binding: &Binding| {
            let (span, origin) = whole.locate(binding.buffer, binding.size);
            let origin = ((origin + binding.shift(&starts)) as usize).wrapping_mul(binding.size);
            Region { span, origin }
        };
        let inputs: SmallVec<[_; 16]> = block.inputs.iter().map(region).collect();
        let outputs: SmallVec<[_; 8]> = block.outputs.iter().map(region).collect();
        let mut host = SmallVec::<[u64; 256]>::new();
        if !block.offsets.is_empty() {
            host.extend_from_slice(whole.host);
            host.extend(block.offsets.iter().map(|binding| binding.shift(&starts) as u64));
        }
        let memory = Memory {
            inputs: &inputs,
            outputs: &outputs,
            scratch: workspace.part(0, block.scratch as usize),
            temporaries: &block.temporaries,
            host: if host.is_empty() { whole.host } else { &host },
        };
        if let Some(convolution) = convolution {
            let own = workspace.skip(block.scratch as usize);
            convolution.run(&memory, [starts[0], starts[1]], own, watch)?;
        }
        watch.alone(|team| stages.iter().try_for_each(|each| each.run(&memory, team)))
    }
}
