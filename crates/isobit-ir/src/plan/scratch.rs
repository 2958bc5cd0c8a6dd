//! Placing the temporaries in the scratch memory.

use std::ops::Range;

use foldhash::HashMap;

use super::{Plan, Stage};
use crate::error::{Result, fail};
use crate::graph::Buffer;

/// The most bytes of scratch memory, which keeps every offset within an i64.
pub const MOST_BYTES: u64 = 1 << 62;
/// What a GPU asks of the start of an array.
const ALIGNMENT: u64 = 256;

/// The temporaries that a stage reads or writes.
pub(super) fn temporaries(stage: &Stage) -> impl Iterator<Item = usize> {
    let accessed = stage.loads.iter().chain(&stage.stores).map(|access| access.buffer);
    let buffers = accessed.chain(stage.gathers.iter().map(|gather| gather.0));
    buffers.filter_map(|buffer| match buffer {
        Buffer::Temporary(index) => Some(index),
        _ => None,
    })
}

impl Plan {
    /// Places the temporaries for passes that each use some of them.
    pub(super) fn place_temporaries(&mut self, uses: &[Vec<usize>]) -> Result<()> {
        // A check is read after the last stage.
        let checked: Vec<_> = self.checks.iter().map(|check| check.0).collect();
        (self.temporaries, self.scratch) = place(uses, &self.sizes, &checked)?;
        Ok(())
    }
}

/// Gives each temporary that the passes use a range of as many bytes as `sizes` says, and counts the
/// bytes of them all. Those that are `kept` outlive the passes.
///
/// One takes over from a dead one of exactly its size. Their rows then coincide, so a back end
/// may take each block of rows through all the stages, in any order of the blocks.
pub fn place(uses: &[Vec<usize>], sizes: &[u64], kept: &[usize]) -> Result<(Vec<Range<u64>>, u64)> {
    let mut last_uses = vec![None; sizes.len()];
    for (position, used) in uses.iter().enumerate() {
        used.iter().for_each(|&index| last_uses[index] = Some(position));
    }
    kept.iter().for_each(|&index| last_uses[index] = None);

    let mut bytes = 0;
    let mut starts = vec![None; sizes.len()];
    let mut free = HashMap::<u64, Vec<u64>>::default();
    for (position, used) in uses.iter().enumerate() {
        for &index in used {
            if starts[index].is_some() {
                continue;
            }
            starts[index] = free.get_mut(&sizes[index]).and_then(Vec::pop);
            if starts[index].is_none() {
                starts[index] = Some(bytes);
                bytes = (bytes + sizes[index]).next_multiple_of(ALIGNMENT);
            }
            if bytes >= MOST_BYTES {
                fail!(Shape, "the formula's intermediate arrays are too large together");
            }
        }
        for &index in used {
            if last_uses[index].take_if(|last| *last == position).is_some() {
                free.entry(sizes[index]).or_default().extend(starts[index]);
            }
        }
    }
    let range = |(start, size): (Option<u64>, &u64)| start.map_or(0..0, |at| at..at + size);
    Ok((starts.into_iter().zip(sizes).map(range).collect(), bytes))
}
