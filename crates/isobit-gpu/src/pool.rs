//! Device memory that has been dropped and is kept for use again. A driver takes longer to allocate
//! than most kernels take to run, and CUDA waits for the whole device to free.
#![allow(unsafe_code)]

use std::sync::Mutex;

use crate::driver::{Driver, Handle, Timeline};
use crate::lock;

/// The most blocks that are kept. Each allocation looks through them.
const MOST_BLOCKS: usize = 64;
/// A block may be this many bytes larger than twice what is asked for.
const SLACK: u64 = 4 << 10;

/// One of a driver's allocations.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub handle: Handle,
    pub bytes: u64,
    /// Work there may still be using it, so only later work there can have it next.
    pub timeline: Timeline,
}

/// The spare blocks of one context, the oldest first.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<Block>>);

impl Pool {
    /// The smallest block that suits. The choice does not depend on the order in which blocks came
    /// back, so a loop meets the same addresses at each turn.
    pub fn take(&self, bytes: u64, timeline: Timeline) -> Option<Block> {
        // A result may be kept for long, so it takes no block that is much too large.
        let sizes = bytes..=bytes.saturating_mul(2).saturating_add(SLACK);
        let suits = |block: &Block| block.timeline == timeline && sizes.contains(&block.bytes);
        let mut blocks = lock(&self.0);
        let suitable = (0..blocks.len()).filter(|&index| suits(&blocks[index]));
        let best = suitable.min_by_key(|&index| (blocks[index].bytes, blocks[index].handle));
        best.map(|index| blocks.remove(index))
    }

    /// Keeps a block, and frees the oldest beyond `limit` bytes.
    ///
    /// # Safety
    /// All blocks are from `driver`, and only work that is already on its timeline uses this one.
    pub unsafe fn keep(&self, driver: &dyn Driver, block: Block, limit: u64) {
        let mut surplus = Vec::new();
        if block.bytes > limit {
            surplus.push(block);
        } else {
            let mut blocks = lock(&self.0);
            blocks.push(block);
            while blocks.len() > MOST_BLOCKS || bytes_of(&blocks) > limit {
                surplus.push(blocks.remove(0));
            }
        }
        // SAFETY: the caller's terms.
        surplus.iter().for_each(|block| unsafe { driver.free(block.handle) });
    }

    /// Frees all, and says whether there were any.
    ///
    /// # Safety
    /// All blocks are from `driver`.
    pub unsafe fn release(&self, driver: &dyn Driver) -> bool {
        let blocks = std::mem::take(&mut *lock(&self.0));
        // SAFETY: the caller's terms.
        blocks.iter().for_each(|block| unsafe { driver.free(block.handle) });
        !blocks.is_empty()
    }

    pub fn bytes(&self) -> u64 {
        bytes_of(&lock(&self.0))
    }
}

fn bytes_of(blocks: &[Block]) -> u64 {
    blocks.iter().map(|block| block.bytes).sum()
}
