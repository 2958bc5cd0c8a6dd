//! Cutting a run on host arrays that do not fit a GPU along an axis whose positions are independent.

use std::ops::Range;

use isobit_gpu::Gpu;
use isobit_ir::graph::{Extent, OpenGraph, OpenInput};
use isobit_ir::plan::stream::StreamPlan;
use isobit_layout::Shape;

use super::packing::replaced;
use super::{Argument, GraphSource, Kernel, overlap, prepared};
use crate::{Result, View, ViewMut};

/// Host arrays take at most one part in so many of the memory. The rest is for scratch and copies.
const ARRAYS_PART: u64 = 4;
/// Arrays of up to so many bytes are sent without asking what is free, which would take as long.
const SMALL: u64 = 16 << 20;

/// The arrays of a run: the inputs, with `None` for a number, and then the outputs.
pub fn arrays<'a>(
    inputs: &'a [Argument],
    outputs: &'a [ViewMut],
) -> impl Iterator<Item = Option<&'a View<'a>>> {
    inputs.iter().map(|input| input.array()).chain(outputs.iter().map(|output| Some(&output.0)))
}

/// The bytes that a copy of an array takes on a GPU; none if it is there already.
fn sent_bytes(view: &View) -> u64 {
    let bytes = view.layout().filter().size().saturating_mul(view.dtype().size() as u64);
    if view.buffer().is_none() { bytes } else { 0 }
}

/// The same for all of a run's arrays.
pub fn all_sent_bytes(inputs: &[Argument], outputs: &[ViewMut]) -> u64 {
    arrays(inputs, outputs).flatten().map(sent_bytes).fold(0, u64::saturating_add)
}

/// The most bytes of host arrays that a run which has `wanted` of them sends at once.
pub fn room(gpu: &Gpu, wanted: u64) -> Result<u64> {
    let info = gpu.info();
    let room = info.largest_buffer.min(info.memory / ARRAYS_PART);
    if wanted <= SMALL {
        return Ok(room);
    }
    Ok(room.min((gpu.available_memory()? / ARRAYS_PART).max(SMALL)))
}

/// Which axis of an input runs along with an axis of the largest array. Each is a guess that the
/// compiler then judges.
#[derive(Clone, Copy)]
enum Pairing {
    /// The one that broadcasting pairs it with.
    Broadcast,
    /// That one, or else the first of the same extent, as in `sum(x, axis=1) * w`.
    SameExtent,
}

/// A run in parts, each of which has some positions of one axis of each array.
pub struct Slabs {
    /// For each of the run's [`arrays`], that axis. Without one, each slab has all of the array.
    axes: Vec<Option<usize>>,
    extent: u64,
    step: u64,
}

impl Slabs {
    /// Calls `work` with the inputs and outputs of each slab.
    pub fn for_each(
        &self,
        inputs: &[Argument],
        outputs: &[ViewMut],
        mut work: impl FnMut(&[Argument], &[ViewMut]) -> Result<()>,
    ) -> Result<()> {
        (0..self.extent).step_by(self.step as usize).try_for_each(|start| {
            let positions = start..self.extent.min(start + self.step);
            let parts = arrays(inputs, outputs).zip(&self.axes);
            let parts = parts
                .map(|(view, &axis)| view.map(|view| part(view, axis, &positions)).transpose());
            let mut views = parts.collect::<Result<Vec<_>>>()?;
            let targets: Vec<_> = views.drain(inputs.len()..).flatten().map(ViewMut).collect();
            work(&replaced(inputs, &views), &targets)
        })
    }
}

fn part<'a>(view: &'a View, axis: Option<usize>, positions: &Range<u64>) -> Result<View<'a>> {
    let count = positions.end - positions.start;
    axis.map_or(Ok(view.view()), |axis| view.view().narrow(axis, positions.start, count, 1))
}

/// Whether each axis has one stride, so that any of its positions are a view.
fn is_flat(view: &View) -> bool {
    view.layout().leaves().len() == view.layout().rank()
}

/// Whether no part of a run writes what another reads. `is_cut_alike` says of two of the run's
/// [`arrays`], which are the same, whether each part has the same elements of both.
pub fn parts_are_apart(
    inputs: &[Argument],
    outputs: &[ViewMut],
    is_cut_alike: impl Fn(usize, usize) -> bool,
) -> bool {
    let read = inputs.iter().enumerate().filter_map(|(index, input)| Some((index, input.array()?)));
    read.into_iter().all(|(reader, input)| {
        (inputs.len()..).zip(outputs).all(|(writer, output)| {
            !overlap::may_overlap(input, &output.0)
                || overlap::is_same(input, &output.0) && is_cut_alike(reader, writer)
        })
    })
}

impl Kernel {
    /// The shape of the largest host array, if together they take more than `room` bytes and any part
    /// of the run is one of the same program.
    pub(super) fn shape_to_cut(
        &self,
        inputs: &[Argument],
        outputs: &[ViewMut],
        room: u64,
    ) -> Result<Option<Shape>> {
        if all_sent_bytes(inputs, outputs) <= room || !self.takes_any_layout() {
            return Ok(None);
        }
        // Parts would fail with their own shapes in the message.
        let graph = self.graph(inputs)?;
        prepared::layouts(&graph, Some(outputs))?;
        let all = || arrays(inputs, outputs).flatten();
        let largest = all()
            .filter(|view| sent_bytes(view) > 0)
            .max_by_key(|view| (view.layout().size(), view.layout().rank()));
        Ok(largest.filter(|_| all().all(is_flat)).map(View::shape))
    }

    /// The streaming plan for inputs whose `extents` are not all known, with its outputs' extents.
    /// `extents` gives `None` for an input that is taken as it is.
    pub(super) fn stream_plan(
        &self,
        inputs: &[Argument],
        extents: impl Fn(usize, &View) -> Option<Vec<Extent>>,
    ) -> Option<(StreamPlan, Vec<Vec<Extent>>)> {
        let GraphSource::Program(program, settings) = &self.origin else { return None };
        let describe = |(index, input): (usize, &Argument)| {
            let open = |view: &View| Some(OpenInput::Array(view.dtype(), extents(index, view)?));
            input.array().and_then(open).or_else(|| input.describe().ok().map(OpenInput::Known))
        };
        let described: Option<Vec<_>> = inputs.iter().enumerate().map(describe).collect();
        let named: Vec<_> = self.names.iter().map(String::as_str).zip(described?).collect();
        let graph = OpenGraph::new(program, &named, *settings).ok()?;
        let outputs = graph.outputs().map(|(_, extents)| extents).collect();
        Some((StreamPlan::new(graph), outputs))
    }

    /// Slabs that come nearer to `room` bytes, along the outermost axis of the `largest` array that
    /// has any. Those of C order are then contiguous.
    pub(super) fn slabs(
        &self,
        (inputs, outputs): (&[Argument], &[ViewMut]),
        largest: &[u64],
        room: u64,
    ) -> Option<Slabs> {
        let long_axes = (0..largest.len()).filter(|&axis| largest[axis] > 1);
        let pairings = [Pairing::Broadcast, Pairing::SameExtent];
        let mut guesses = long_axes.flat_map(|axis| pairings.map(|pairing| (axis, pairing)));
        guesses.find_map(|(axis, pairing)| {
            let extent = largest[axis];
            let paired = |view: &View| {
                let shape = view.shape();
                let broadcast = (shape.len() + axis).checked_sub(largest.len());
                let first = shape.iter().position(|&own| own == extent);
                match (broadcast.filter(|&own| shape[own] == extent), pairing) {
                    (None, Pairing::SameExtent) => first,
                    (own, _) => own,
                }
            };
            let mut axes: Vec<_> = inputs.iter().map(|input| paired(input.array()?)).collect();
            axes.extend(self.output_axes(inputs, outputs, &axes)?);
            let has_extent = |(view, axis): (Option<&View>, &Option<usize>)| {
                view.zip(*axis).is_none_or(|(view, axis)| view.shape()[axis] == extent)
            };
            arrays(inputs, outputs).zip(&axes).all(has_extent).then_some(())?;
            let is_cut_alike = |a: usize, b: usize| axes[a].is_some() && axes[a] == axes[b];
            let step = step(inputs, outputs, &axes, extent, room)?;
            parts_are_apart(inputs, outputs, is_cut_alike).then_some(Slabs { axes, extent, step })
        })
    }

    /// The axis of each output that runs along with the inputs' `axes`, unless some element needs
    /// another position of them.
    fn output_axes(
        &self,
        inputs: &[Argument],
        outputs: &[ViewMut],
        axes: &[Option<usize>],
    ) -> Option<Vec<Option<usize>>> {
        let (plan, inferred) = self.stream_plan(inputs, |index, view| {
            let mut extents: Vec<_> = view.shape().into_iter().map(Extent::Known).collect();
            extents[axes[index]?] = Extent::Unknown;
            Some(extents)
        })?;
        // The inferred shape broadcasts to the output's, which may have more axes.
        let only_axis = |(extents, output): (&Vec<Extent>, &ViewMut)| {
            let added = output.layout().rank().checked_sub(extents.len())?;
            let mut unknown = (0..extents.len()).filter(|&axis| extents[axis] == Extent::Unknown);
            let first = unknown.next().map(|axis| added + axis);
            unknown.next().is_none().then_some(first)
        };
        let is_local = plan.cuts().next().is_none();
        inferred.iter().zip(outputs).map(only_axis).collect::<Option<_>>().filter(|_| is_local)
    }
}

/// The positions in a slab, unless cutting these `axes` would not help.
fn step(
    inputs: &[Argument],
    outputs: &[ViewMut],
    axes: &[Option<usize>],
    extent: u64,
    room: u64,
) -> Option<u64> {
    let mut divided = 0_u64;
    let mut repeated = 0_u64;
    for (view, axis) in
        arrays(inputs, outputs).zip(axes).filter_map(|(view, axis)| Some((view?, axis)))
    {
        let moves = axis.is_some_and(|axis| view.layout().leaves()[axis].stride != 0);
        let bytes = if moves { &mut divided } else { &mut repeated };
        *bytes = bytes.saturating_add(sent_bytes(view));
    }
    let wanted = divided.div_ceil((room - repeated.min(room / 2)).max(1)).min(extent);
    // What each slab is sent again must not outweigh the rest many times over.
    let helps = wanted > 1 && repeated.saturating_mul(wanted) / 4 <= divided;
    helps.then(|| extent / wanted)
}
