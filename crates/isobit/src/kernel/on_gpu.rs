//! One run on a GPU.
#![allow(unsafe_code)]

use isobit_cpu::Cpu;
use isobit_gpu::{Gpu, GpuStage, Memory, Region};
use smallvec::SmallVec;

use super::packing::{replaced, with_copies};
use super::prepared::{Prepared, Stages};
use super::{Argument, Kernel, RunOptions, on_host, one_buffer, overlap, slabs, window};
use crate::device::Choice;
use crate::error::reject;
use crate::tensor::{is_compact, transfer};
use crate::{Device, Error, Layout, Result, Tensor, View, ViewMut};

fn is_on_host(view: &&View) -> bool {
    view.buffer().is_none()
}

fn region<'a>(view: &View<'a>) -> Option<Region<'a>> {
    view.buffer().map(|(buffer, origin)| Region { buffer, origin })
}

/// Calls `work` with `bytes` of aligned scratch memory: the caller's, or else the pool's.
pub fn with_scratch(
    gpu: &Gpu,
    given: Option<&ViewMut>,
    bytes: u64,
    work: impl FnOnce(Region) -> Result<()>,
) -> Result<()> {
    if let Some(given) = given.filter(|_| bytes > 0) {
        let Some(Region { buffer, origin }) = region(&given.0) else {
            reject!("the scratch memory is on the host, but the kernel runs on {}", gpu.name());
        };
        let skip = super::aligned_scratch(given, buffer.location(origin..origin).1.start, bytes)?;
        return work(Region { buffer, origin: origin + skip });
    }
    work(Region { buffer: &gpu.allocate(bytes)?, origin: 0 })
}

/// An output as it will be laid out on the GPU. It is for planning only.
fn as_staged<'a>(view: &'a View<'a>) -> Result<View<'a>> {
    let packed = view.buffer().is_none() && !is_compact(view.layout());
    Ok(if packed {
        view.view().relaid((Layout::row_major(&view.shape())?, 0))
    } else {
        view.view()
    })
}

impl Kernel {
    pub(super) fn gpu_scratch_size<'a>(
        &self,
        gpu: &Gpu,
        inputs: &'a [Argument],
        outputs: &[ViewMut],
    ) -> Result<u64> {
        let sent = |input: &'a Argument| match input.array() {
            Some(view) if is_on_host(&view) => {
                Ok(Some(view.view().relaid((self.copied_layout(view)?, 0))))
            }
            _ => Ok(None),
        };
        let views = inputs.iter().map(sent).collect::<Result<Vec<_>>>()?;
        let outputs = outputs
            .iter()
            .map(|output| as_staged(&output.0).map(ViewMut))
            .collect::<Result<Vec<_>>>()?;
        self.with_prepared(&replaced(inputs, &views), &outputs, Some(gpu), |prepared| {
            Ok(prepared.scratch_size())
        })
    }

    /// Sends host inputs to the GPU and fetches host outputs. `written` is set before the first
    /// host output changes.
    pub(super) fn run_on_gpu(
        &self,
        gpu: &Gpu,
        inputs: &[Argument],
        outputs: &[ViewMut],
        options: &RunOptions,
        written: &mut bool,
    ) -> Result<()> {
        let device = Device { choice: Choice::Gpu(gpu.clone()), cpu: self.device.cpu };
        let arrays = inputs
            .iter()
            .filter_map(|input| input.array())
            .chain(outputs.iter().map(|output| &output.0));
        if !arrays.into_iter().any(|view| is_on_host(&view)) {
            return self.with_prepared(inputs, outputs, Some(gpu), |prepared| {
                match self
                    .pack_overwritten(prepared, (inputs, outputs), options, || device.clone())?
                {
                    Some(packed) => self.run_on_gpu(
                        gpu,
                        &with_copies(inputs, &packed)?,
                        outputs,
                        options,
                        written,
                    ),
                    None => enqueue(prepared, &device, inputs, outputs, options),
                }
            });
        }
        overlap::refuse_shared_outputs(outputs)?;
        outputs.iter().try_for_each(overlap::refuse_self_overlap)?;
        let room = slabs::room(gpu, slabs::all_sent_bytes(inputs, outputs))?;
        self.run_within(room, (&device, gpu), (inputs, outputs), options, written)
    }

    /// A run that sends at most `room` bytes of host arrays at once, if it can be cut so.
    fn run_within(
        &self,
        room: u64,
        (device, gpu): (&Device, &Gpu),
        run @ (inputs, outputs): (&[Argument], &[ViewMut]),
        options: &RunOptions,
        written: &mut bool,
    ) -> Result<()> {
        if let Some(largest) = self.shape_to_cut(inputs, outputs, room)? {
            if let Some(slabs) = self.slabs(run, &largest, room) {
                return slabs.for_each(inputs, outputs, |inputs, outputs| {
                    self.run_within(room, (device, gpu), (inputs, outputs), options, written)
                });
            }
            // A scheduler is promised whole stages.
            if let Some(batches) =
                self.batches(run, &largest, room).filter(|_| options.scheduler.is_none())
            {
                return batches.run(device, run, options, written);
            }
        }
        self.run_staged(device, gpu, inputs, outputs, options, written)
    }

    /// A run on copies, on the GPU, of the host's arrays.
    fn run_staged(
        &self,
        device: &Device,
        gpu: &Gpu,
        inputs: &[Argument],
        outputs: &[ViewMut],
        options: &RunOptions,
        written: &mut bool,
    ) -> Result<()> {
        let send = |input: &Argument| {
            input.array().filter(is_on_host).map(|view| self.copy_input(view, device)).transpose()
        };
        let sent = inputs.iter().map(send).collect::<Result<Vec<_>>>()?;
        let room = |output: &ViewMut| {
            Some(&output.0).filter(is_on_host).map(|view| view.room(device)).transpose()
        };
        let rooms = outputs.iter().map(room).collect::<Result<Vec<_>>>()?;

        let targets = rooms
            .iter()
            .zip(outputs)
            .map(|(room, output)| ViewMut(room.as_ref().map_or(output.view(), Tensor::view)));
        self.run_on_gpu(
            gpu,
            &with_copies(inputs, &sent)?,
            &targets.collect::<Vec<_>>(),
            options,
            written,
        )?;
        gpu.finish()?;
        *written = true;
        let mut fetched =
            rooms.iter().zip(outputs).filter_map(|(room, output)| Some((room.as_ref()?, output)));
        fetched.try_for_each(|(room, output)| transfer(output, &room.view(), device))
    }
}

/// Enqueues a run whose arrays are all on the GPU.
fn enqueue(
    prepared: &Prepared,
    device: &Device,
    inputs: &[Argument],
    outputs: &[ViewMut],
    options: &RunOptions,
) -> Result<()> {
    let (Stages::Gpu(_, stages), Some(gpu)) = (&prepared.stages, device.gpu()) else {
        reject!("the plan is not for a GPU")
    };
    let copies = overlap::snapshots(prepared, inputs, outputs, || device.clone())?;
    let plan = &prepared.plan;
    let mut host = SmallVec::new();
    plan.host_values(|index| inputs[index].scalar(), &mut host);
    let run = |sources: &[Option<Region>], targets: &[Region], scratch: Region| {
        // SAFETY: the stages are the plan's, and the plan serves these arrays and scalars. The
        // scratch is isobit's own, or else holds no offset.
        let memory = unsafe { Memory::new(plan, sources, targets, scratch, &host) };
        let launch = |gpu: &Gpu| enqueue_stages(gpu, device.cpu, stages, &memory, options);
        match options.scheduler {
            Some(_) => launch(gpu)?,
            None if options.interrupt.is_some_and(|stop| stop()) => return Err(Error::Interrupted),
            // SAFETY: with no scheduler, each run of this plan enqueues all of its stages.
            None => unsafe { prepared.replays.enqueue(gpu, &memory, launch) }?,
        }
        prepared.check(|byte| {
            let mut word = [0; 4];
            gpu.read(scratch.buffer, scratch.origin + byte, &mut word)?;
            Ok(u32::from_ne_bytes(word))
        })
    };
    let mut views: SmallVec<[_; 8]> =
        inputs.iter().map(|input| input.array().map(View::view)).collect();
    copies.iter().for_each(|(index, copy)| views[*index] = Some(copy.view()));
    if stages.iter().any(GpuStage::needs_one_buffer) {
        return one_buffer::run((device, gpu), &views, outputs, prepared.scratch, run);
    }
    let sources: SmallVec<[_; 16]> =
        views.iter().map(|view| view.as_ref().and_then(region)).collect();
    let targets: SmallVec<[_; 8]> = outputs.iter().filter_map(|output| region(&output.0)).collect();
    if let (Some(&unused), 0) = (targets.first(), prepared.scratch) {
        return run(&sources, &targets, unused);
    }
    if let Some(scratch) = &options.scratch {
        overlap::refuse_shared_scratch(scratch, inputs, outputs)?;
    }
    // The caller can write its device buffer at any time, so no offset is kept there.
    let is_direct = || stages.iter().all(|stage| stage.stage().gathers.is_empty());
    let given = options.scratch.as_ref().filter(|_| is_direct());
    with_scratch(gpu, given, prepared.scratch, |scratch| run(&sources, &targets, scratch))
}

fn enqueue_stages(
    gpu: &Gpu,
    cpu: Cpu,
    stages: &[GpuStage],
    memory: &Memory,
    options: &RunOptions,
) -> Result<()> {
    stages.iter().try_for_each(|stage| match options.scheduler {
        _ if options.interrupt.is_some_and(|stop| stop()) => Err(Error::Interrupted),
        _ if stage.stage().is_for_host() => on_host::run(stage.stage(), cpu, gpu, memory, options),
        Some(scheduler) => window::on_gpu(scheduler, gpu, stage, memory),
        None => Ok(stage.enqueue(gpu, memory, 0..stage.stage().units())?),
    })
}
