//! One run on the CPU.
#![allow(unsafe_code)]

use isobit_cpu::{Memory, Region, Span, Team};
use isobit_ir::Plan;
use smallvec::SmallVec;

use super::prepared::{Prepared, Stages};
use super::{Argument, Kernel, RunOptions, overlap, packing, window};
use crate::error::reject;
use crate::tensor::{Backing, HostMemory};
use crate::{Result, View, ViewMut};

/// What a plan's buffers and parameters stand for. It is large, so it is filled where it lies.
#[derive(Default)]
pub(super) struct Bindings<'a> {
    pub sources: SmallVec<[Region<'a>; 64]>,
    pub targets: SmallVec<[Region<'a>; 16]>,
    pub host: SmallVec<[u64; 256]>,
}

impl<'a> Bindings<'a> {
    #[inline]
    pub fn bind(&mut self, plan: &Plan, inputs: &[Argument<'a>], outputs: &[ViewMut<'a>]) {
        inputs.iter().for_each(|input| self.sources.push(region(input.array())));
        outputs.iter().for_each(|output| self.targets.push(region(Some(&output.0))));
        plan.host_values(|index| inputs[index].scalar(), &mut self.host);
    }
}

#[inline]
pub(super) fn region<'a>(view: Option<&View<'a>>) -> Region<'a> {
    match view {
        Some(&View { place: Backing::Host(span), origin, .. }) => Region { span, origin },
        _ => Region { span: Span::EMPTY, origin: 0 },
    }
}

/// Calls `work` with `bytes` of aligned scratch memory: the caller's, the stack's, or the heap's.
#[inline]
pub(super) fn with_scratch<R>(
    given: Option<&ViewMut>,
    bytes: u64,
    work: impl FnOnce(Span) -> Result<R>,
) -> Result<R> {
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
    work(Span::new_mut(HostMemory::unfilled(bytes)?.bytes_mut()))
}

impl Kernel {
    /// Calls `work` with as many threads as repay this run.
    #[inline]
    pub(super) fn with_team<R>(
        &self,
        prepared: &Prepared,
        options: &RunOptions,
        work: impl Fn(Team) -> R,
    ) -> R {
        let most = self.device.cpu.threads;
        let run = |threads| work(Team { threads, interrupt: options.interrupt });
        // A pace may first start threads in a later run, which with the caller's scratch must not allocate.
        match prepared.pace.as_ref().filter(|_| options.scratch.is_none()) {
            Some(pace) => pace.run(most, &run as &dyn Fn(usize) -> R),
            None => run(most),
        }
    }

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
        if overlap::overwrites(prepared, inputs, outputs)? {
            let is_aligned = inputs.iter().filter_map(Argument::array).all(View::is_aligned);
            if is_aligned && self.run_in_place(prepared, inputs, outputs, options)? {
                return Ok(());
            }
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
        for &index in &prepared.aligned_inputs {
            if let Some(view) = inputs[index].array().filter(|view| !view.is_aligned()) {
                copies.push((index, view.snapshot(&self.device.host())?));
            }
        }
        let mut bindings = Bindings::default();
        bindings.bind(&prepared.plan, inputs, outputs);
        let Bindings { sources, targets, host } = &mut bindings;
        copies.iter().for_each(|(index, copy)| sources[*index] = region(Some(&copy.view())));
        with_scratch(options.scratch.as_ref(), prepared.scratch, |scratch| {
            // SAFETY: the stages are the plan's. Outputs that overlap were refused, inputs that they
            // would overwrite were copied, and the scratch is borrowed uniquely.
            let memory = unsafe { Memory::new(&prepared.plan, sources, targets, scratch, host) };
            self.with_team(prepared, options, |team| match options.scheduler {
                Some(scheduler) => {
                    passes.tasks().try_for_each(|task| window::on_cpu(scheduler, task, &memory))
                }
                None => Ok(passes.run(&memory, team)?),
            })?;
            prepared.check(|byte| Ok(scratch.skip(byte as usize).get(0)))
        })
    }
}
