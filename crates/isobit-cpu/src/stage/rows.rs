//! Taking several stages through one block of rows at a time, so that only the first reads memory,
//! and the threads meet once. It applies where no row needs anything of another, as in a softmax.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isobit_ir::Plan;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::{RowBlocking, RowRun, Stage, computed_once};
use isobit_simd::{LINE, Span};
use smallvec::SmallVec;

use super::{CpuStage, PIECES};
use crate::{Cpu, Memory, Region, Stopped, Team};

/// The bytes that a stage moves in a block, which with the next one stays in the second-level cache.
const BLOCK: u64 = 128 << 10;
/// The most bytes that a thread keeps for a block's own arrays.
const MOST_LOCAL: u64 = 8 << 20;
/// The least cost of a block: enough to repay starting each of its stages.
const LEAST_WORK: u64 = 4 * PIECES.0;

thread_local! {
    /// One block of each array that only the stages of a run use, such as a softmax's exponentials.
    static LOCAL: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// Takes the thread's [`LOCAL`], with room for so many bytes from the start of a cache line.
fn local_memory(bytes: usize) -> Vec<u64> {
    let words = (bytes + LINE).div_ceil(8);
    Some(LOCAL.take()).filter(|own| own.len() >= words).unwrap_or_else(|| vec![0; words])
}

/// Consecutive stages of a plan, divided into rows.
#[derive(Debug)]
pub struct RowBlocks {
    /// The stages' indices in the plan.
    indices: Range<usize>,
    stages: Vec<CpuStage>,
    /// The outputs that they can name. The arrays in [`LOCAL`] stand as further ones.
    outputs: usize,
    /// The bytes of a row of each of those arrays.
    local_rows: Vec<u64>,
    rows: u64,
    /// The rows in a block.
    block: u64,
    /// Whether a run that compiles [eagerly](crate::eagerly) has begun.
    is_warm: AtomicBool,
}

fn buffers(stage: &Stage) -> impl Iterator<Item = Buffer> {
    let accessed = stage.loads.iter().chain(&stage.stores).map(|access| access.buffer);
    accessed.chain(stage.gathers.iter().map(|gather| gather.0))
}

/// The bytes that a block of a local array takes.
fn block_bytes(row: u64, block: u64) -> u64 {
    (row * block).next_multiple_of(LINE as u64)
}

/// The rows in a block, given the bytes that a row brings into the cache.
fn rows_in_a_block(stages: &[Stage], rows: u64, row_bytes: u64, cpu: Cpu) -> u64 {
    let threads = cpu.threads as u64;
    let row_work = |stage: &Stage| (stage.size() / rows).saturating_mul(stage.cost());
    let row_work = stages.iter().map(row_work).fold(1, u64::saturating_add);
    if cpu.stressed {
        rows.min(2)
    } else if rows < 2 * threads && row_work > 4 * LEAST_WORK {
        // Too few to go round: the threads share each stage.
        rows
    } else {
        let share = rows.div_ceil(2 * threads).max(LEAST_WORK / row_work);
        let most = (BLOCK / row_bytes.max(1)).min(if threads > 1 { share } else { rows });
        rows.div_ceil(rows.div_ceil(most.max(1)))
    }
}

/// Has the last reduction that reads the first stage's largest load prefetch the next block of it,
/// since it finds its own in the cache.
fn fetch_ahead(stages: &mut [CpuStage], block: u64, rows: u64) -> Option<()> {
    let (first, later) = stages.split_first_mut()?;
    let largest = first.stage.loads.iter().max_by_key(|load| load.bytes())?.buffer;
    let reads_it =
        |each: &&mut CpuStage| each.stage.loads.iter().any(|load| load.buffer == largest);
    let fetcher = later.iter_mut().filter(reads_it).rfind(|each| each.quick.is_some())?;
    let lines = fetcher.stage.lines / rows * block;
    fetcher.quick.as_mut()?.generated.as_mut()?.prefetch_lines(lines);
    Some(())
}

impl RowBlocks {
    /// The runs of `stages`, which are all of `plan`'s between two chains, that gain by going block
    /// by block. They are disjoint and in order.
    pub fn find(stages: &[CpuStage], plan: &Plan) -> Vec<Self> {
        let [CpuStage { cpu, .. }, _, ..] = stages else { return Vec::new() };
        let plain: Vec<_> = stages.iter().map(CpuStage::stage).collect();
        let suits = |stage: &Stage, rows: u64| {
            // A block of lines that lie side by side would use a part of each cache line.
            let splits_lines = stage.has_lines_side_by_side() && stage.length > 16;
            let has_lines = stage.row_blocking() == RowBlocking::LinesAreRows;
            let has_enough = !has_lines || rows == stage.lines || rows >= 4 * cpu.threads as u64;
            cpu.stressed || has_enough && !(has_lines && splits_lines)
        };
        let runs = plan.row_runs(&plain, suits);
        runs.iter().filter_map(|run| Self::new(&stages[run.stages.clone()], run)).collect()
    }

    /// Stages with no control steps whose arrays are in the cache already, as one block. `None` unless
    /// they have a costly value in common, which is then computed once.
    pub fn cached(stages: &[CpuStage]) -> Option<Self> {
        let run = RowRun { stages: 0..stages.len(), rows: 1, local: Default::default() };
        let mut blocks = Self::new(stages, &run)?;
        blocks.stages.iter_mut().for_each(|each| each.prefetches = false);
        Some(blocks)
    }

    fn new(stages: &[CpuStage], run: &RowRun) -> Option<Self> {
        let cpu = stages.first()?.cpu;
        let rows = run.rows;
        let mut plain: Vec<_> = stages.iter().map(|each| each.stage.clone()).collect();
        let output = |buffer| if let Buffer::Output(index) = buffer { index + 1 } else { 0 };
        let outputs = plain.iter().flat_map(buffers).map(output).max()?;

        let mut local_rows = Vec::new();
        let mut is_shared = false;
        if let Some((shared, producer)) = computed_once(&plain, Buffer::Output(outputs)) {
            let row = shared[producer].stores[0].bytes() / rows;
            if row.saturating_mul(rows_in_a_block(&shared, rows, row, cpu)) <= MOST_LOCAL {
                plain = shared;
                local_rows.push(row);
                is_shared = true;
            }
        }
        let traffic = stages.iter().map(|each| each.traffic).max()?;
        let row_bytes = (traffic / rows).max(local_rows.iter().sum());
        let block = rows_in_a_block(&plain, rows, row_bytes, cpu);
        if block == rows && !is_shared {
            return None;
        }
        for (&temporary, &row) in run.local.iter().filter(|_| block < rows) {
            if (local_rows.iter().sum::<u64>() + row).saturating_mul(block) > MOST_LOCAL {
                continue;
            }
            let accesses =
                plain.iter_mut().flat_map(|it| it.loads.iter_mut().chain(&mut it.stores));
            for access in accesses.filter(|access| access.buffer == Buffer::Temporary(temporary)) {
                access.buffer = Buffer::Output(outputs + local_rows.len());
            }
            local_rows.push(row);
        }

        let read: Vec<_> = plain.iter().flat_map(|it| &it.loads).map(|load| load.buffer).collect();
        let mut stages: Vec<_> = plain.into_iter().map(|each| CpuStage::new(each, cpu)).collect();
        // The first stage that is slow enough fetches the next block; the others find theirs cached.
        let is_slow = |each: &CpuStage| each.prefetches && each.program.has_slow();
        let fetcher = stages.iter().position(is_slow).unwrap_or(0);
        for (index, each) in stages.iter_mut().enumerate() {
            each.streams &= !each.stage.stores.iter().any(|store| read.contains(&store.buffer));
            each.prefetches &= index == fetcher;
            if index > 0 {
                each.ahead = (each.stage.size() / rows * block) as usize;
            }
        }
        fetch_ahead(&mut stages, block, rows);
        let indices = run.stages.clone();
        let is_warm = AtomicBool::new(false);
        let blocks = Self { indices, stages, outputs, local_rows, rows, block, is_warm };
        LOCAL.set(local_memory(blocks.local_bytes()));
        Some(blocks)
    }

    /// The indices of the stages that it stands for.
    pub fn stages(&self) -> Range<usize> {
        self.indices.clone()
    }

    fn local_bytes(&self) -> usize {
        self.local_rows.iter().map(|&row| block_bytes(row, self.block)).sum::<u64>() as usize
    }

    /// Runs a plan's `stages`: block by block those that `found` stand for, and the others whole.
    #[inline]
    pub fn run_among(
        found: &[Self],
        stages: &[CpuStage],
        memory: &Memory,
        team: Team,
    ) -> Result<(), Stopped> {
        let whole = |stages: &[CpuStage]| {
            stages.iter().try_for_each(|each| each.run(memory, 0..each.stage.units(), team))
        };
        let mut done = 0;
        for blocks in found {
            whole(&stages[done..blocks.indices.start])?;
            blocks.run(memory, team)?;
            done = blocks.indices.end;
        }
        whole(&stages[done..])
    }

    /// Runs all the stages.
    pub fn run(&self, memory: &Memory, team: Team) -> Result<(), Stopped> {
        let with_local = |work: &mut dyn FnMut(Span) -> Result<(), Stopped>| {
            let mut words = local_memory(self.local_bytes());
            let span = Span::new_mut(&mut words);
            let outcome = work(span.skip(span.as_ptr().align_offset(LINE)));
            LOCAL.set(words);
            outcome
        };
        if self.block == self.rows {
            return with_local(&mut |local| self.run_block(memory, local, 0..self.rows, team));
        }
        let blocks = (self.rows / self.block / (8 * team.threads as u64)).clamp(1, 16);
        // Only this thread is eager. It takes a block before the others can take them all, so that it
        // has compiled and allocated what later runs need.
        let mut first = 0;
        if isobit_jit::is_eager() && !self.is_warm.swap(true, Relaxed) {
            first = self.block;
            with_local(&mut |local| {
                self.run_block(memory, local, 0..first, Team { threads: 1, ..team })
            })?;
        }
        team.try_share(memory, first..self.rows, blocks * self.block, |memory, pieces| {
            let watch = pieces.watch(self.block);
            let mut blocks = pieces.flat_map(|piece| super::cut(piece, self.block as usize));
            with_local(&mut |local| {
                blocks.try_for_each(|(first, count)| {
                    let rows = first..first + count as u64;
                    watch.alone(|team| self.run_block(memory, local, rows, team))
                })
            })
        })
    }

    fn run_block(
        &self,
        memory: &Memory,
        mut local: Span,
        rows: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let mut outputs = SmallVec::<[_; 16]>::from_slice(&memory.outputs[..self.outputs]);
        for &row in &self.local_rows {
            let bytes = block_bytes(row, self.block) as usize;
            let origin = ((rows.start * row) as usize).wrapping_neg();
            outputs.push(Region { span: local.part(0, bytes), origin });
            local = local.skip(bytes);
        }
        let memory = Memory { outputs: &outputs, ..*memory };
        for each in &self.stages {
            let units = each.stage.units() / self.rows;
            each.run(&memory, rows.start * units..rows.end * units, team)?;
        }
        Ok(())
    }
}
