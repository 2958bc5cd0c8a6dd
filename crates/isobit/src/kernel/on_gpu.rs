//! One run on a GPU.
#![allow(unsafe_code)]

use std::sync::{Mutex, PoisonError};

use isobit_gpu::{Buffer, Gpu, Memory, Region};
use smallvec::SmallVec;

use super::packing::{replaced, with_copies};
use super::prepared::{Prepared, Stages};
use super::{Argument, Kernel, RunOptions, overlap, window};
use crate::device::Choice;
use crate::error::reject;
use crate::tensor::{is_compact, transfer};
use crate::{Device, Error, Layout, Result, Tensor, View, ViewMut};

/// The scratch of the last runs that had to allocate some, at most [`KEPT_BYTES`] each. Only a later
/// run on the same queue takes it, so the earlier one is done with it by then.
static SPARE: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());
const KEPT_BYTES: u64 = 256 << 20;
const KEPT_BUFFERS: usize = 4;

fn is_on_host(view: &&View) -> bool {
    view.buffer().is_none()
}

fn region<'a>(view: &View<'a>) -> Option<Region<'a>> {
    view.buffer().map(|(buffer, origin)| Region { buffer, origin })
}

/// Calls `work` with `bytes` of aligned scratch memory: the caller's, or else a spare or new buffer.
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
    let spares = || SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    let fits = |spare: &mut Buffer| {
        spare.gpu().shares_context(gpu)
            && spare.gpu().queue() == gpu.queue()
            && spare.size() >= bytes
    };
    let spare = spares().extract_if(.., fits).next();
    let buffer = spare.map_or_else(|| gpu.allocate(bytes), Ok)?;
    let outcome = work(Region { buffer: &buffer, origin: 0 });
    if buffer.size() <= KEPT_BYTES {
        let mut spares = spares();
        spares.insert(0, buffer);
        spares.truncate(KEPT_BUFFERS);
    }
    outcome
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
        let slabs = self.slabs(gpu, inputs, outputs)?;
        if slabs.is_empty() {
            return self.run_staged(&device, gpu, inputs, outputs, options, written);
        }
        slabs.iter().try_for_each(|slab| {
            let views =
                inputs.iter().map(|input| input.array().map(|view| slab.of(view)).transpose());
            let parts = outputs.iter().map(|output| slab.of(&output.0).map(ViewMut));
            let views = views.collect::<Result<Vec<_>>>()?;
            let parts = parts.collect::<Result<Vec<_>>>()?;
            self.run_staged(&device, gpu, &replaced(inputs, &views), &parts, options, written)
        })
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
    let mut sources: SmallVec<[_; 16]> =
        inputs.iter().map(|input| input.array().and_then(region)).collect();
    copies.iter().for_each(|(index, copy)| sources[*index] = region(&copy.view()));
    let targets: SmallVec<[_; 8]> = outputs.iter().filter_map(|output| region(&output.0)).collect();
    let plan = &prepared.plan;
    let mut host = SmallVec::new();
    plan.host_values(|index| inputs[index].scalar(), &mut host);
    let run = |scratch: Region| {
        // SAFETY: the stages are the plan's, and the plan serves these arrays and scalars. The
        // scratch is isobit's own, or else holds no offset.
        let memory = unsafe { Memory::new(plan, &sources, &targets, scratch, &host) };
        for stage in stages {
            match options.scheduler {
                _ if options.interrupt.is_some_and(|stop| stop()) => {
                    return Err(Error::Interrupted);
                }
                _ if stage.stage().is_for_host() => {
                    super::on_host::run(stage.stage(), device.cpu, gpu, &memory, options)?;
                }
                Some(scheduler) => window::on_gpu(scheduler, gpu, stage, &memory)?,
                None => stage.enqueue(gpu, &memory, 0..stage.stage().units())?,
            }
        }
        prepared.check(|byte| {
            let mut word = [0; 4];
            gpu.read(scratch.buffer, scratch.origin + byte, &mut word)?;
            Ok(u32::from_ne_bytes(word))
        })
    };
    if let (Some(&unused), 0) = (targets.first(), prepared.scratch) {
        return run(unused);
    }
    if let Some(scratch) = &options.scratch {
        overlap::refuse_shared_scratch(scratch, inputs, outputs)?;
    }
    // The caller can write its device buffer at any time, so no offset is kept there.
    let is_direct = || stages.iter().all(|stage| stage.stage().gathers.is_empty());
    with_scratch(gpu, options.scratch.as_ref().filter(|_| is_direct()), prepared.scratch, run)
}
