//! A product and the stages that follow it: as one kernel, or else block by block.

use std::collections::HashMap;
use std::ops::Range;

use isobit_ir::Plan;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::chain::{Binding, Block, Chain, Pass};
use isobit_ir::plan::{Stage, Work};
use isobit_ir::product::Product;
use smallvec::SmallVec;

use super::rows::is_checked;
use super::{BRIEF_SIZE, GpuStage, Memory, StageKind, StageRun, prepare_all, product};
use crate::print::Target;
use crate::product::{FusedProduct, GpuProduct, LARGE_GPU};
use crate::{Error, Gpu, Region, Result};

/// The most bytes of a chain's own temporaries that exist at once. A block of this size fills a device.
const BLOCK_BYTES: u64 = 256 << 20;
const STRESSED_BLOCK_BYTES: u64 = 2 << 10;
/// With fewer rows than this for each multiprocessor, attention's groups would leave most of them idle,
/// which costs more than separate stages do unless the rows are short.
const FEWEST_ROWS: u64 = 4;
const SHORT_ROW: u64 = 256;

/// Cuts the transpositions among some stages into tiles.
pub type Tile = fn(Vec<Stage>) -> Vec<Stage>;

/// How a GPU runs a chain.
pub struct Fusion(Way);

enum Way {
    /// In the kernel of the product that is this stage.
    Kernel(Box<(Stage, FusedProduct)>),
    /// In blocks of these extents, one after another.
    Blocks(Vec<u64>),
}

fn product_of(stage: &Stage) -> Option<&Product> {
    if let Work::Product(product) = &stage.work { Some(product) } else { None }
}

/// The chain as one kernel, and the stage of that kernel's last product.
fn one_kernel(chain: &Chain, target: Target, units: u64) -> Option<(Stage, FusedProduct)> {
    let lead = chain.stages().next()?;
    let has_followers = chain.stages().nth(1).is_some();
    // On a processor, compiling a product again for each formula costs more than it saves.
    if has_followers && !target.is_gpu && !target.stressed {
        return None;
    }
    if let Some(attention) = chain.attention() {
        let (stage, second) = attention.second;
        let [batch, m, _, length] = second.shape();
        let fills = batch * m >= FEWEST_ROWS * units || length <= SHORT_ROW;
        return FusedProduct::of_attention(attention)
            .filter(|_| fills)
            .map(|fused| (stage.clone(), fused));
    }
    let epilogue = if has_followers { Some(chain.epilogue()?) } else { None };
    let product = product_of(lead)?;
    let fused = match chain.convolution() {
        Some(convolution) => FusedProduct::of_convolution(product, convolution)?,
        None => product.clone().into(),
    };
    Some((lead.clone(), FusedProduct { epilogue, ..fused }))
}

/// The extents of a chain's blocks, if it folds the rows of one product for another, as attention does,
/// and keeps too much between them. Only the slowest axis that is cut can have a shorter last block.
fn block_extents(chain: &Chain, target: Target) -> Option<Vec<u64>> {
    let most = if target.stressed { STRESSED_BLOCK_BYTES } else { BLOCK_BYTES };
    let is_like_attention = chain.stages().filter_map(product_of).count() == 2
        && chain.stages().last().and_then(product_of).is_some()
        && chain.stages().any(|stage| matches!(stage.work, Work::Reduce(_)));
    let has_gathers = chain.stages().any(|stage| !stage.gathers.is_empty());
    if !is_like_attention || has_gathers || chain.local_bytes() <= most {
        return None;
    }
    let positions: u64 = chain.axes().map(|(_, extent)| extent).product();
    let mut room = (most / chain.local_bytes().div_ceil(positions)).max(1);
    let cut = |(_, extent): (_, u64)| {
        let kept = extent.div_ceil(extent.div_ceil(room));
        room = (room / extent).max(1);
        // Blocks then begin on whole vectors and tiles.
        if kept < extent && kept > 128 { kept / 128 * 128 } else { kept }
    };
    Some(chain.axes().map(cut).collect())
}

impl Fusion {
    /// Takes the stages out of a plan, as the passes that a GPU makes. `gpu` is the one that will.
    pub fn passes(plan: &mut Plan, target: Target, gpu: Option<&Gpu>) -> Result<Vec<Pass<Self>>> {
        let units = gpu.map_or(LARGE_GPU, |gpu| gpu.info().units);
        // Printing takes long, and fails only for want of a tiling or of f64.
        let can_run = |(_, fused): &(Stage, FusedProduct)| match target.f64 {
            true => GpuProduct::of_fused(fused.clone(), target, gpu).is_ok(),
            false => product::print(fused.clone(), target, gpu).is_ok(),
        };
        let way = |chain: &Chain| match one_kernel(chain, target, units).filter(can_run) {
            Some(kernel) => Some(Self(Way::Kernel(Box::new(kernel)))),
            None => block_extents(chain, target).map(|extents| Self(Way::Blocks(extents))),
        };
        plan.take_passes(way).map_err(|error| Error::Other(error.to_string()))
    }

    /// The extents of its blocks, or `None` if it is one kernel.
    pub fn blocks(&self) -> Option<&[u64]> {
        if let Way::Blocks(extents) = &self.0 { Some(extents) } else { None }
    }

    /// The source of its kernel, if it is one.
    pub fn source(&self, target: Target) -> Option<Result<String>> {
        let Way::Kernel(kernel) = &self.0 else { return None };
        Some(product::print(kernel.1.clone(), target, None).map(|printed| printed.source.text))
    }
}

impl GpuStage {
    /// Takes the stages out of a plan and makes them ready. Each chain becomes one stage, of one unit.
    pub fn of_plan(gpu: &Gpu, plan: &mut Plan, tiled: Tile) -> Result<Vec<Self>> {
        let target = Target::of(gpu);
        let passes = Fusion::passes(plan, target, Some(gpu))?;
        let mut last_reads = HashMap::new();
        for (position, pass) in passes.iter().enumerate() {
            last_reads.extend(pass.reads().map(|buffer| (buffer, position)));
        }
        // The stages that are in no chain, and come just before the pass at `end`.
        let between_chains = |stages: Vec<Stage>, end: usize| {
            let read_later = |index| {
                let last_read = last_reads.get(&Buffer::Temporary(index));
                is_checked(plan, index) || last_read.is_some_and(|&position| position >= end)
            };
            // Tiles at the edges take kernels of their own, which come and go with the sizes.
            let is_brief = stages.iter().all(|stage| stage.size() <= BRIEF_SIZE);
            let stages = if target.sizes_change && is_brief { stages } else { tiled(stages) };
            Self::fusing_rows(gpu, stages, &plan.temporaries, &read_later)
        };
        let count = passes.len();
        let mut preparations = Vec::new();
        let mut waiting = Vec::new();
        for (position, pass) in passes.into_iter().enumerate() {
            match pass {
                Pass::Stage(stage) => waiting.push(stage),
                Pass::Chain(chain, Fusion(way)) => {
                    preparations.extend(between_chains(std::mem::take(&mut waiting), position));
                    preparations.push(Box::new(move || match way {
                        Way::Kernel(kernel) => {
                            let (stage, fused) = *kernel;
                            Self::compile(gpu, stage, |_, target| {
                                product::print(fused.clone(), target, Some(gpu))
                            })
                        }
                        Way::Blocks(extents) => in_blocks(gpu, &chain, extents, tiled),
                    }));
                }
            }
        }
        preparations.extend(between_chains(waiting, count));
        prepare_all(preparations)
    }
}

/// The stages of the blocks that have some extents.
struct BlockStages {
    extents: Vec<u64>,
    block: Block,
    stages: Vec<GpuStage>,
}

struct InBlocks {
    /// The extents of the chain's axes.
    whole: Vec<u64>,
    /// Those of a full block, and then of a shorter one if there is any.
    kinds: Vec<BlockStages>,
}

fn in_blocks(gpu: &Gpu, chain: &Chain, extents: Vec<u64>, tiled: Tile) -> Result<GpuStage> {
    let whole: Vec<_> = chain.axes().map(|(_, extent)| extent).collect();
    let last = whole.iter().zip(&extents).map(|(whole, kept)| (whole - 1) % kept + 1).collect();
    let mut shapes = vec![extents, last];
    shapes.dedup();
    let ready = |extents: Vec<u64>| {
        let mut block = chain.block(&extents).map_err(|error| Error::Other(error.to_string()))?;
        let stages = tiled(std::mem::take(&mut block.stages));
        let stages =
            prepare_all(GpuStage::fusing_rows(gpu, stages, &block.temporaries, &|_| false))?;
        Ok(BlockStages { extents, block, stages })
    };
    let kinds = shapes.into_iter().map(ready).collect::<Result<Vec<_>>>()?;
    let stage = chain.stages().next().expect("a chain has a product").clone();
    // It launches nothing itself, so any module serves.
    let module = kinds[0].stages[0].module.clone();
    let needs_one_buffer =
        kinds.iter().flat_map(|kind| &kind.stages).any(GpuStage::needs_one_buffer);
    let kind = InBlocks { whole, kinds };
    Ok(GpuStage {
        stage,
        module,
        tables: None,
        scratch: kind.bytes(),
        needs_one_buffer,
        kind: Box::new(kind),
    })
}

impl InBlocks {
    /// The bytes of a block's temporaries, and of what its stages need after them.
    fn bytes(&self) -> u64 {
        let stages =
            self.kinds.iter().flat_map(|kind| kind.stages.iter().map(move |stage| (kind, stage)));
        stages.map(|(kind, stage)| kind.block.scratch + stage.scratch()).max().unwrap_or(0)
    }
}

impl BlockStages {
    /// Enqueues the block that begins at these positions.
    fn enqueue(&self, run: &StageRun, starts: &[u64]) -> Result<()> {
        let Self { block, stages, .. } = self;
        let region = |binding: &Binding| {
            let whole = run.memory.locate(binding.buffer)?;
            let origin =
                whole.origin.wrapping_add_signed(binding.shift(starts) * binding.size as i64);
            Ok(Region { origin, ..whole })
        };
        let inputs = block.inputs.iter().map(|binding| region(binding).map(Some));
        let inputs = inputs.collect::<Result<SmallVec<[_; 8]>>>()?;
        let outputs = block.outputs.iter().map(region).collect::<Result<SmallVec<[_; 4]>>>()?;
        let shifts = block.offsets.iter().map(|binding| binding.shift(starts) as u64);
        let host: Vec<_> = run.memory.host.iter().copied().chain(shifts).collect();
        let memory = Memory {
            inputs: &inputs,
            outputs: &outputs,
            scratch: run.scratch,
            temporaries: &block.temporaries,
            work: block.scratch,
            host: &host,
        };
        stages
            .iter()
            .try_for_each(|stage| stage.enqueue(run.gpu, &memory, 0..stage.stage().units()))
    }
}

impl StageKind for InBlocks {
    fn scratch(&self, _: &Gpu, _: &Stage) -> u64 {
        self.bytes()
    }

    fn enqueue(&self, run: &StageRun, _: Range<u64>) -> Result<()> {
        let full = &self.kinds[0];
        let axes = || self.whole.iter().zip(&full.extents);
        let count: u64 = axes().map(|(whole, &kept)| whole.div_ceil(kept)).product();
        for mut index in 0..count {
            let start = |(whole, &kept): (&u64, &u64)| {
                let blocks = whole.div_ceil(kept);
                let start = index % blocks * kept;
                index /= blocks;
                start
            };
            let starts: Vec<_> = axes().map(start).collect();
            let is_short = axes().zip(&starts).any(|((&whole, kept), start)| start + kept > whole);
            self.kinds[usize::from(is_short)].enqueue(run, &starts)?;
        }
        Ok(())
    }
}
