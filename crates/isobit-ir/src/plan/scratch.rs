//! Placing the temporaries in the scratch memory.

use std::collections::HashMap;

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
    /// Gives each temporary that the stages use a range of as many bytes as `sizes` says.
    ///
    /// One takes over from a dead one of exactly its size. Their rows then coincide, so a back end
    /// may take each block of rows through all the stages, in any order of the blocks.
    pub(super) fn place_temporaries(&mut self, sizes: &[u64]) -> Result<()> {
        let mut last_uses = vec![None; sizes.len()];
        for (position, stage) in self.stages.iter().enumerate() {
            temporaries(stage).for_each(|index| last_uses[index] = Some(position));
        }
        // A check is read after the last stage.
        self.checks.iter().for_each(|check| last_uses[check.0] = None);

        let mut starts = vec![None; sizes.len()];
        let mut free = HashMap::<u64, Vec<u64>>::new();
        for (position, stage) in self.stages.iter().enumerate() {
            for index in temporaries(stage) {
                if starts[index].is_some() {
                    continue;
                }
                starts[index] = free.get_mut(&sizes[index]).and_then(Vec::pop);
                if starts[index].is_none() {
                    starts[index] = Some(self.scratch);
                    self.scratch = (self.scratch + sizes[index]).next_multiple_of(ALIGNMENT);
                }
                if self.scratch >= MOST_BYTES {
                    fail!(Shape, "the formula's intermediate arrays are too large together");
                }
            }
            for index in temporaries(stage) {
                if last_uses[index].take_if(|last| *last == position).is_some() {
                    free.entry(sizes[index]).or_default().extend(starts[index]);
                }
            }
        }
        let range = |(start, size): (Option<u64>, &u64)| start.map_or(0..0, |at| at..at + size);
        self.temporaries = starts.into_iter().zip(sizes).map(range).collect();
        Ok(())
    }
}
