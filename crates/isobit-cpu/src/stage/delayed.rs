//! A map whose outputs lie on shifted views of its inputs, such as a stencil in place.
//!
//! Results go to a ring of blocks, and are stored once no later place reads what they replace. The
//! places are cut into segments, which threads take. Neighbours read both ends of a segment, so those
//! are stored last. The memory that this takes grows with the shift, and not with the array.

use std::ops::{Range, RangeInclusive};

use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Access, Stage};
use isobit_layout::{Layout, Mode};
use isobit_simd::{LINE, Span};
use smallvec::SmallVec;

use super::{CpuStage, cut};
use crate::walk::Walk;
use crate::{Cpu, Memory, Region, Stopped, Team};

/// The bytes of a block's results: enough to repay starting the stage, and well within the cache.
const BLOCK_BYTES: u64 = 32 << 10;
/// Enough that a slow thread leaves the others little to wait for.
const SEGMENTS_A_THREAD: u64 = 4;
/// A segment is at least this many times what it holds back, unless that leaves threads idle.
const SEGMENT_TO_WINDOW: u64 = 8;

/// The places of the shortest row that repays being aligned in the window.
const ALIGNED_ROW: u64 = 256;

/// An elementwise stage that reads all its inputs as they were before it stored anything.
#[derive(Debug)]
pub struct DelayedMap {
    /// The stage, storing each result row by row in the output with that result's index.
    dense: CpuStage,
    /// Where the results belong.
    stores: Vec<Access>,
    /// The places in a block.
    block: u64,
    /// The places that lie together in the window, and the elements from one such row to the next.
    ///
    /// A row lies on cache lines as its output does. The loop aligns its stores, and that aligns the
    /// loads of the rows above and below it too.
    row: u64,
    pitch: u64,
}

/// How one run is divided. Lengths are in blocks.
#[derive(Clone, Copy, Debug)]
pub struct Delay {
    segments: u64,
    segment: u64,
    /// The start of a segment, which the one before it reads.
    head: u64,
    /// How far back a place reads.
    behind: u64,
    block_bytes: u64,
}

impl Delay {
    /// The blocks that a segment holds at once: its head, and a ring.
    fn slots(&self) -> u64 {
        self.segment.min(self.head + self.behind + 1)
    }

    /// The byte of the window that holds the block with this index in its segment.
    fn slot(&self, segment: u64, index: u64) -> usize {
        let in_ring = |after_head| self.head + after_head % (self.behind + 1);
        let slot = index.checked_sub(self.head).map_or(index, in_ring);
        ((segment * self.slots() + slot) * self.block_bytes) as usize
    }

    /// Whether any place reads what another stores.
    pub fn is_shifted(&self) -> bool {
        self.head + self.behind > 0
    }

    /// The bytes of the window, with room to align it.
    pub fn bytes(&self) -> u64 {
        self.segments * self.slots() * self.block_bytes + LINE as u64
    }
}

impl DelayedMap {
    /// `None` unless `stage` is a map that stores only its results.
    pub fn new(mut stage: Stage, cpu: Cpu) -> Option<Self> {
        if !stage.is_elementwise() || stage.code.has_control() {
            return None;
        }
        let stores = stage.stores.clone();
        let place_bytes: u64 = stores.iter().map(|store| store.element.size() as u64).sum();
        let wanted = if cpu.stressed { 5 } else { (BLOCK_BYTES / place_bytes).max(LINE as u64) };
        // Whole rows, where they are short.
        let modes = stores[0].along.leaves();
        let inner = modes.first().map_or(1, |inner| inner.extent);
        let block = if inner <= wanted { wanted / inner * inner } else { wanted }.min(stage.length);
        let (row, pitch, layout) = match modes {
            [_, outer, ..] if inner <= wanted && (inner >= ALIGNED_ROW || cpu.stressed) => {
                let line = (LINE / stores[0].element.size()) as i64;
                let pitch = inner as i64 + (outer.stride - inner as i64).rem_euclid(line);
                let modes =
                    [Layout::leaf(inner, 1).ok()?, Layout::leaf(stage.length / inner, pitch).ok()?];
                (inner, pitch as u64, Layout::tuple(modes).ok()?.coalesce())
            }
            _ => (block, block, Layout::leaf(stage.length, 1).ok()?),
        };
        for (index, store) in stage.stores.iter_mut().enumerate() {
            store.buffer = Buffer::Output(index);
            store.offset = 0;
            store.along = layout.clone();
        }
        let mut dense = CpuStage::new(stage, cpu);
        dense.streams = false;
        Some(Self { dense, stores, block, row, pitch })
    }

    /// How to run on `memory`. `None` if an input meets an output in any other way than by a shift.
    pub fn delay(&self, memory: &Memory, threads: usize) -> Option<Delay> {
        let stage = &self.dense.stage;
        let mut behind = 0;
        let mut ahead = 0;
        for store in &self.stores {
            let (target, written) = addresses(memory, store);
            let meets = |read: &Range<i64>| read.start < written.end && written.start < read.end;
            for &(buffer, element) in &stage.gathers {
                let (span, _) = memory.locate(buffer, element.size());
                let start = span.as_ptr() as i64;
                if meets(&(start..start + span.len() as i64)) {
                    return None;
                }
            }
            for load in stage.loads.iter().filter(|load| load.buffer != Buffer::Offsets) {
                let (source, read) = addresses(memory, load);
                if !meets(&read) {
                    continue;
                }
                let size = store.element.size() as i64;
                let is_alike = load.along == store.along && load.element.size() as i64 == size;
                if !is_alike || (source - target) % size != 0 {
                    return None;
                }
                let reach = distances(store.along.leaves(), (source - target) / size)?;
                behind = behind.max(reach.start().unsigned_abs());
                ahead = ahead.max(reach.end().unsigned_abs());
            }
        }
        let blocks = stage.length.div_ceil(self.block);
        let behind = behind.div_ceil(self.block);
        let head = ahead.div_ceil(self.block);
        let threads = threads as u64;
        let roomy = blocks / (SEGMENT_TO_WINDOW * (head + behind + 1));
        let each = if threads == 1 { 1 } else { (roomy / threads).clamp(1, SEGMENTS_A_THREAD) };
        let segment = blocks.div_ceil(each * threads);
        let block_bytes = self.stores.iter().map(|store| self.bytes_in_a_block(store) as u64).sum();
        Some(Delay { segments: blocks.div_ceil(segment), segment, head, behind, block_bytes })
    }

    /// Runs it. `window` has [`Delay::bytes`], and `delay` is for this `memory`.
    pub fn run(
        &self,
        memory: &Memory,
        delay: Delay,
        window: Span,
        team: Team,
    ) -> Result<(), Stopped> {
        // The window reaches other threads as one more output.
        let mut outputs = SmallVec::<[_; 16]>::from_slice(memory.outputs);
        outputs.push(Region { span: window.skip(window.as_ptr().align_offset(LINE)), origin: 0 });
        let memory = &Memory { outputs: &outputs, ..*memory };
        team.try_share(memory, 0..delay.segments, 1, |memory, segments| {
            let watch = segments.watch(self.dense.grain);
            for segment in segments.flatten() {
                for index in 0..self.blocks_in(delay, segment) {
                    self.compute(memory, delay, segment, index)?;
                    if index >= delay.head + delay.behind {
                        self.store(memory, delay, segment, index - delay.behind);
                    }
                    watch.count(self.block as usize)?;
                }
            }
            Ok(())
        })?;
        team.share(memory, 0..delay.segments, 1, |memory, segments| {
            for segment in segments.flatten() {
                let blocks = self.blocks_in(delay, segment);
                let head = 0..delay.head.min(blocks);
                let tail = blocks.saturating_sub(delay.behind).max(head.end)..blocks;
                head.chain(tail).for_each(|index| self.store(memory, delay, segment, index));
            }
        })
    }

    fn blocks_in(&self, delay: Delay, segment: u64) -> u64 {
        let blocks = self.dense.stage.length.div_ceil(self.block);
        delay.segment.min(blocks - segment * delay.segment)
    }

    /// With room to start anywhere in a cache line.
    fn bytes_in_a_block(&self, store: &Access) -> usize {
        let elements = (self.block / self.row * self.pitch) as usize;
        (elements * store.element.size()).next_multiple_of(LINE) + LINE
    }

    /// The places of a block, and the part of the window that holds each of its results.
    fn block<'a>(
        &self,
        memory: &Memory<'a>,
        delay: Delay,
        segment: u64,
        index: u64,
    ) -> (Range<u64>, impl Iterator<Item = (&Access, Span<'a>)>) {
        let start = (segment * delay.segment + index) * self.block;
        let window = memory.outputs[memory.outputs.len() - 1].span;
        let mut byte = delay.slot(segment, index);
        let results = self.stores.iter().map(move |store| {
            let span = window.part(byte, self.bytes_in_a_block(store));
            byte += span.len();
            let walk = Walk::new(memory, store, &store.along);
            let target = walk.span.as_ptr() as i64
                + (walk.first + store.along.offset(start)) * walk.size as i64;
            (store, span.skip(target as usize % LINE / walk.size * walk.size))
        });
        (start..self.dense.stage.length.min(start + self.block), results)
    }

    fn compute(
        &self,
        memory: &Memory,
        delay: Delay,
        segment: u64,
        index: u64,
    ) -> Result<(), Stopped> {
        let (places, results) = self.block(memory, delay, segment, index);
        let mut outputs = SmallVec::<[_; 16]>::new();
        for (store, span) in results {
            let before = (places.start / self.row * self.pitch) as usize * store.element.size();
            outputs.push(Region { span, origin: before.wrapping_neg() });
        }
        self.dense.run(&Memory { outputs: &outputs, ..*memory }, places, Team::ALONE)
    }

    fn store(&self, memory: &Memory, delay: Delay, segment: u64, index: u64) {
        let (places, results) = self.block(memory, delay, segment, index);
        for (store, span) in results {
            let walk = Walk::new(memory, store, &store.along);
            for (row, (start, count)) in cut(places.clone(), self.row as usize).enumerate() {
                walk.transfer(start, count, span.skip(row * self.pitch as usize * walk.size), true);
            }
        }
    }
}

/// The address of a map's element at its first place, and the addresses that it reaches.
fn addresses(memory: &Memory, access: &Access) -> (i64, Range<i64>) {
    let size = access.element.size() as i64;
    let (span, origin) = memory.locate(access.buffer, size as usize);
    let first = span.as_ptr() as i64 + (origin + access.offset) * size;
    let (low, high) = access.along.span().expect("a map has places");
    (first, first + low * size..first + (high + 1) * size)
}

/// Bounds, with 0 between them, on `j - i` where place `j` lies `shift` elements after place `i`.
/// `None` if the modes interleave: each has to step over all those before it.
fn distances(modes: &[Mode], shift: i64) -> Option<RangeInclusive<i64>> {
    let reach = |mode: &Mode| (mode.extent as i64 - 1) * mode.stride.abs();
    // What is left of the shift, and the distance so far, for each way to take the outer modes' steps.
    let mut ways = SmallVec::<[(i64, i64); 8]>::from_slice(&[(shift, 0)]);
    for (index, mode) in modes.iter().enumerate().rev().filter(|(_, mode)| mode.extent > 1) {
        let inner_reach: i64 = modes[..index].iter().map(reach).sum();
        let inner_places: u64 = modes[..index].iter().map(|mode| mode.extent).product();
        let stride = mode.stride.abs();
        if stride <= inner_reach {
            return None;
        }
        for (left, distance) in std::mem::take(&mut ways) {
            let below = left.div_euclid(stride);
            for steps in [below, below + 1] {
                let left = left - steps * stride;
                if steps.unsigned_abs() < mode.extent && left.abs() <= inner_reach {
                    ways.push((
                        left,
                        distance + steps * mode.stride.signum() * inner_places as i64,
                    ));
                }
            }
        }
    }
    let found = || ways.iter().map(|&(_, distance)| distance);
    Some(found().fold(0, i64::min)..=found().fold(0, i64::max))
}
