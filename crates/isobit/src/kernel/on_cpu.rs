//! One run on the CPU.
#![allow(unsafe_code)]

use isobit_cpu::{Memory, Region, Span, Team};
use isobit_threads::Mutex;
use smallvec::SmallVec;

use super::prepared::{Prepared, Stages};
use super::{Argument, Kernel, RunOptions, overlap, packing, window};
use crate::error::reject;
use crate::tensor::{Backing, HostMemory};
use crate::{Result, View, ViewMut};

/// The scratch of the last run that had to allocate some, if it was at most [`KEPT_BYTES`].
static SPARE: Mutex<Option<HostMemory>> = Mutex::new(None);
const KEPT_BYTES: usize = 256 << 20;

#[inline]
fn region<'a>(view: Option<&View<'a>>) -> Region<'a> {
    match view {
        Some(&View { place: Backing::Host(span), origin, .. }) => Region { span, origin },
        _ => Region { span: Span::EMPTY, origin: 0 },
    }
}

/// Calls `work` with `bytes` of aligned scratch memory: the caller's, the stack's, or the heap's.
#[inline]
fn with_scratch(
    given: Option<&ViewMut>,
    bytes: u64,
    work: impl FnOnce(Span) -> Result<()>,
) -> Result<()> {
    if bytes == 0 {
        return work(Span::EMPTY);
    }
    if let Some(given) = given {
        let range = given.0.bytes();
        let Backing::Host(span) = given.0.place else {
            reject!("the scratch memory is on a GPU, but the kernel runs on the CPU");
        };
        let span = span.part(range.start, range.len());
        return work(
            span.skip(super::aligned_scratch(given, span.as_ptr() as u64, bytes)? as usize),
        );
    }
    if bytes <= 2048 {
        return work(Span::new_mut(&mut [0_u64; 256]));
    }
    let spare = SPARE.lock().take_if(|spare| spare.bytes().len() as u64 >= bytes);
    let mut memory = spare.map_or_else(|| HostMemory::new(bytes), Ok)?;
    let outcome = work(Span::new_mut(memory.bytes_mut()));
    if memory.bytes().len() <= KEPT_BYTES {
        // Bound to a name, the one before it is freed outside the lock.
        let _replaced = SPARE.lock().replace(memory);
    }
    outcome
}

impl Kernel {
    #[inline]
    pub(super) fn run_on_cpu(
        &self,
        prepared: &Prepared,
        inputs: &[Argument],
        outputs: &[ViewMut],
        options: &RunOptions,
    ) -> Result<()> {
        let Stages::Cpu(passes) = &prepared.stages else { reject!("the plan is not for the CPU") };
        let mut copies = Vec::new();
        if !overlap::is_apart(prepared, inputs, outputs) {
            let host = || self.device.host();
            if let Some(packed) =
                self.pack_overwritten(prepared, (inputs, outputs), options, host)?
            {
                let inputs = packing::with_copies(inputs, &packed)?;
                return self.with_prepared(&inputs, outputs, None, |prepared| {
                    self.run_on_cpu(prepared, &inputs, outputs, options)
                });
            }
            copies = overlap::snapshots(prepared, inputs, outputs, host)?;
        }
        let mut sources = SmallVec::<[Region; 64]>::new();
        let mut targets = SmallVec::<[Region; 16]>::new();
        inputs.iter().for_each(|input| sources.push(region(input.array())));
        outputs.iter().for_each(|output| targets.push(region(Some(&output.0))));
        copies.iter().for_each(|(index, copy)| sources[*index] = region(Some(&copy.view())));
        let mut host = SmallVec::new();
        prepared.plan.host_values(|index| inputs[index].scalar(), &mut host);
        with_scratch(options.scratch.as_ref(), prepared.scratch, |scratch| {
            // SAFETY: the stages are the plan's. Outputs that overlap were refused, inputs that they
            // would overwrite were copied, and the scratch is borrowed uniquely.
            let memory = unsafe { Memory::new(&prepared.plan, &sources, &targets, scratch, &host) };
            let team = Team { threads: self.device.cpu.threads, interrupt: options.interrupt };
            match options.scheduler {
                Some(scheduler) => {
                    passes.tasks().try_for_each(|task| window::on_cpu(scheduler, task, &memory))?
                }
                None => passes.run(&memory, team)?,
            }
            prepared.check(|byte| Ok(scratch.skip(byte as usize).get(0)))
        })
    }
}
