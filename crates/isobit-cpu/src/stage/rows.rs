//! Taking several stages through one block of rows at a time, so that only the first reads memory.
//! It applies where no row needs anything of another, as in a softmax.

use std::collections::HashMap;

use isobit_ir::graph::Buffer;
use isobit_ir::plan::Work;
use isobit_layout::Layout;

use super::{CACHED, CpuStage};
use crate::{Interrupted, Memory, Team};

/// The bytes of a block, which with the next one stays in the second-level cache.
const BLOCK: u64 = 128 << 10;

/// How a plan's stages divide into rows.
#[derive(Clone, Copy, Debug)]
pub struct RowBlocks {
    rows: u64,
    /// The rows in a block.
    block: u64,
}

/// The distance between the rows of an access, if each row keeps within that distance of its start.
fn pitch(offsets: &Layout, offset: i64, rows: u64) -> Option<i64> {
    let by_rows =
        Layout::tuple([offsets.clone()]).ok()?.reshape(&[rows, offsets.size() / rows]).ok()?;
    let (across, (low, high)) = (by_rows.mode(0).ok()?.coalesce(), by_rows.mode(1).ok()?.span()?);
    let &[step] = across.leaves() else { return None };
    (offset + low >= 0 && offset + high < step.stride).then_some(step.stride)
}

impl RowBlocks {
    /// The blocks, if these stages have independent rows and do not fit the cache together.
    pub fn new(stages: &mut [CpuStage]) -> Option<Self> {
        let first = stages.iter().find(|each| matches!(each.stage.work, Work::Reduce(_)))?;
        let (rows, cpu) = (first.stage.lines, first.cpu);
        let traffic = stages.iter().map(|each| each.traffic).max()?;
        let block = if cpu.cramped { 2 } else { BLOCK / (traffic / rows).max(1) };
        let pays = traffic > CACHED && block > 0 && rows >= 4 * block * cpu.threads as u64;
        if stages.len() < 2 || !(pays || cpu.cramped && rows > 1) {
            return None;
        }
        // What the stages write has to lie row by row in the same way wherever it is used.
        let mut pitches = HashMap::new();
        for CpuStage { stage, by_lines, .. } in &*stages {
            let divides = match stage.work {
                Work::Map => !stage.code.has_control(),
                Work::Reduce(_) => cpu.cramped || !stage.has_lines_side_by_side(),
                _ => false,
            };
            if !divides || !stage.gathers.is_empty() || !stage.units().is_multiple_of(rows) {
                return None;
            }
            for (access, offsets) in stage.loads.iter().chain(&stage.stores).zip(by_lines) {
                if matches!(access.buffer, Buffer::Temporary(_) | Buffer::Output(_)) {
                    let pitch = pitch(offsets, access.offset, rows)?;
                    (*pitches.entry(access.buffer).or_insert(pitch) == pitch).then_some(())?;
                }
            }
        }
        // The first stage that is slow enough fetches the next block; the others find theirs cached.
        let is_slow = |each: &CpuStage| each.prefetches && each.program.has_slow();
        let fetcher = stages.iter().position(is_slow).unwrap_or(0);
        for (index, each) in stages.iter_mut().enumerate().skip(1) {
            each.prefetches &= index == fetcher;
            each.ahead = (each.stage.size() / rows * block) as usize;
        }
        Some(Self { rows, block })
    }

    /// Runs the stages that [`RowBlocks::new`] was given.
    pub fn run(&self, stages: &[CpuStage], memory: &Memory, team: Team) -> Result<(), Interrupted> {
        let blocks = (self.rows / self.block / (8 * team.threads as u64)).clamp(1, 16);
        team.share(memory, 0..self.rows, blocks * self.block, |memory, pieces| {
            for (first, count) in pieces.flat_map(|piece| super::cut(piece, self.block as usize)) {
                for each in stages {
                    let units = each.stage.units() / self.rows;
                    // A team with no interrupt always finishes.
                    _ = each.run(
                        memory,
                        first * units..(first + count as u64) * units,
                        Team::ALONE,
                    );
                }
            }
        })
    }
}
