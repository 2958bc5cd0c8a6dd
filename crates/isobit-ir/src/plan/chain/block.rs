//! The stages of one block of a chain: ordinary stages, over buffers that move with the block.

use std::ops::Range;

use isobit_layout::Mode;
use isobit_math::Width;
use isobit_math::op::Op;
use smallvec::{SmallVec, smallvec};

use super::{Chain, Nest, Rectifier};
use crate::error::Result;
use crate::graph::Buffer;
use crate::plan::{Convolution, Stage, Step, StepKind, scratch};

/// A buffer of the plan, as a block sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The plan's buffer.
    pub buffer: Buffer,
    /// The bytes of an element.
    pub size: usize,
    /// For each of the chain's axes, the elements by which the origin moves with each position.
    pub strides: SmallVec<[i64; 6]>,
}

impl Binding {
    /// The elements by which the origin moves for the block that starts at these positions.
    #[inline]
    pub fn shift(&self, starts: &[u64]) -> i64 {
        self.strides.iter().zip(starts).map(|(stride, &start)| stride * start as i64).sum()
    }
}

/// The work of every block that has some extents. It has buffers of its own.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// What comes before the stages. Its image does not move with the block's rows and columns.
    pub convolution: Option<Convolution>,
    /// What the convolution does as it stores its sums, in the place of a stage.
    pub rectifier: Rectifier,
    /// The stages.
    pub stages: Vec<Stage>,
    /// What each [`Buffer::Input`] stands for.
    pub inputs: Vec<Binding>,
    /// What each [`Buffer::Output`] stands for.
    pub outputs: Vec<Binding>,
    /// Bindings of [`Buffer::Offsets`]. Their shifts are host values, after the plan's own.
    pub offsets: Vec<Binding>,
    /// Where each [`Buffer::Temporary`] lies in the block's scratch memory.
    pub temporaries: Vec<Range<u64>>,
    /// The bytes of that memory.
    pub scratch: u64,
}

/// The index of an item, which is added if it is new.
fn listed(list: &mut Vec<Binding>, item: Binding) -> usize {
    list.iter().position(|each| *each == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// What a distance in a dense array becomes when some axes, slowest first, keep only so many positions.
fn compacted(distance: i64, axes: &[(Mode, u64)]) -> i64 {
    let shorten = |distance: i64, &(axis, kept): &(Mode, u64)| {
        let period = axis.stride * axis.extent as i64;
        distance / period * axis.stride * kept as i64 + distance % period
    };
    axes.iter().fold(distance, shorten)
}

/// Adds a host value to all that a stage gets from one load.
fn shift_load(stage: &mut Stage, load: usize, host_value: usize) {
    let steps = &mut stage.code.steps;
    let at = steps.iter().position(|step| step.kind == StepKind::Load(load));
    let at = at.expect("every load has a step");
    let operands = steps.iter_mut().flat_map(|step| step.kind.operands_mut());
    operands.chain(&mut stage.code.results).filter(|step| **step >= at).for_each(|step| *step += 2);
    let shift = StepKind::Parameter(stage.parameters.len());
    let sum = StepKind::Op(Op::IntAdd, smallvec![at, at + 1]);
    steps.splice(at + 1..at + 1, [shift, sum].map(|kind| Step { kind, width: Width::W64 }));
    stage.parameters.push(host_value);
}

impl Chain {
    /// The work of a block with so many positions of each [axis](Self::axes).
    pub fn block(&self, extents: &[u64]) -> Result<Block> {
        let axes: Vec<_> =
            self.numbered_axes().map(|axis| axis.0).zip(extents.iter().copied()).collect();
        let mut block = Block::default();
        for (index, member) in self.members.iter().enumerate() {
            let (nest, shifted) = self.narrowed(member, &axes, &mut block);
            if let Some(whole) = self.convolution.as_ref().filter(|_| index == 0) {
                let mut part = whole.clone();
                part.shape.copy_from_slice(extents);
                for (index, (operand, access)) in
                    part.operands_mut().zip(nest.accesses()).enumerate()
                {
                    operand.buffer = access.buffer;
                    operand.offset = access.offset;
                    operand.strides = std::array::from_fn(|axis| nest.loops[axis].strides[index]);
                }
                block.convolution = Some(part);
            } else if let Some(convolution) = &mut block.convolution
                && self.members.len() == 2
                && matches!(convolution.result.buffer, Buffer::Temporary(_))
                && shifted.is_empty()
                && let Some((rectifier, result)) = Rectifier::of(&nest, convolution, &axes)
            {
                convolution.result = result;
                block.rectifier = rectifier;
            } else {
                let mut stage = nest.into_stage();
                for (load, binding) in shifted {
                    shift_load(&mut stage, load, self.host_values + binding);
                }
                block.stages.push(stage);
            }
        }
        let size = |(&index, &bytes): (&usize, &u64)| {
            let axes = self.stored_axes(Buffer::Temporary(index), &axes);
            axes.iter().fold(bytes, |bytes, (axis, kept)| bytes / axis.extent * kept)
        };
        let sizes: Vec<_> = self.locals.iter().map(size).collect();
        let uses = |stage: &Stage| {
            scratch::temporaries(stage)
                .filter_map(|index| self.local(Buffer::Temporary(index)))
                .collect()
        };
        let uses: Vec<_> = self.stages().map(uses).collect();
        (block.temporaries, block.scratch) = scratch::place(&uses, &sizes, &[])?;
        Ok(block)
    }

    /// A buffer's index among the local temporaries.
    pub(super) fn local(&self, buffer: Buffer) -> Option<usize> {
        self.locals.keys().position(|&index| Buffer::Temporary(index) == buffer)
    }

    /// The chain's axes in a local temporary, slowest first, with the positions that a block has.
    fn stored_axes(&self, buffer: Buffer, axes: &[(usize, u64)]) -> Vec<(Mode, u64)> {
        let (member, store) = self.writer(buffer).expect("a member writes each local temporary");
        let writer = &self.members[member];
        let stored = |&(axis, kept): &(usize, u64)| {
            let each = &writer.loops[writer.find(axis)?];
            (each.extent > 1)
                .then_some((Mode { extent: each.extent, stride: each.strides[store] }, kept))
        };
        let mut stored: Vec<_> = axes.iter().filter_map(stored).collect();
        stored.sort_by_key(|(axis, _)| -axis.stride);
        stored
    }

    /// A member's part of a block, over the block's buffers; and its loads of offsets, each with
    /// the index of its binding.
    fn narrowed(
        &self,
        member: &Nest,
        axes: &[(usize, u64)],
        block: &mut Block,
    ) -> (Nest, Vec<(usize, usize)>) {
        let mut nest = member.clone();
        let mut shifted = Vec::new();
        let Nest { stage, loops, .. } = &mut nest;
        for (index, access) in stage.loads.iter_mut().chain(&mut stage.stores).enumerate() {
            let buffer = access.buffer;
            if let Some(local) = self.local(buffer) {
                let stored = self.stored_axes(buffer, axes);
                access.buffer = Buffer::Temporary(local);
                access.offset = compacted(access.offset, &stored);
                for each in loops.iter_mut() {
                    each.strides[index] = compacted(each.strides[index], &stored);
                }
                continue;
            }
            let stride = |&(axis, _): &(usize, u64)| {
                member
                    .find(axis)
                    .filter(|&at| loops[at].extent > 1)
                    .map_or(0, |at| loops[at].strides[index])
            };
            let strides = axes.iter().map(stride).collect();
            let binding = Binding { buffer, size: access.element.size(), strides };
            if buffer == Buffer::Offsets {
                shifted.push((index, listed(&mut block.offsets, binding)));
            } else if self.writer(buffer).is_some() {
                access.buffer = Buffer::Output(listed(&mut block.outputs, binding));
            } else {
                access.buffer = Buffer::Input(listed(&mut block.inputs, binding));
            }
        }
        for (buffer, element) in &mut stage.gathers {
            let fixed = Binding { buffer: *buffer, size: element.size(), strides: SmallVec::new() };
            *buffer = Buffer::Input(listed(&mut block.inputs, fixed));
        }
        for &(axis, kept) in axes {
            member.find(axis).into_iter().for_each(|at| loops[at].extent = kept);
        }
        (nest, shifted)
    }
}
