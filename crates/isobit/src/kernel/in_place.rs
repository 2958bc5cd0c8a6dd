//! Runs on the CPU whose outputs lie on inputs, or on shifted views of them, with no copy of those.
#![allow(unsafe_code)]

use std::sync::Arc;

use isobit_cpu::{Cpu, CpuStage, DelayedMap, Memory, Span};
use isobit_ir::Plan;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Stage, Work};
use isobit_threads::Mutex;

use super::on_cpu::{Bindings, with_scratch};
use super::prepared::{self, Prepared};
use super::{Argument, Kernel, RunOptions};
use crate::{Result, ViewMut};

/// A plan in which only the last stage, a map, writes the outputs.
struct InPlacePlan {
    plan: Plan,
    earlier: Vec<CpuStage>,
    last: DelayedMap,
}

/// The [`InPlacePlan`] of a prepared kernel, which is made when outputs first overlap inputs.
#[derive(Default)]
pub struct InPlace(Mutex<Option<Option<Arc<InPlacePlan>>>>);

impl InPlacePlan {
    #[cold]
    fn new(prepared: &Prepared, cpu: Cpu) -> Result<Option<Self>> {
        let outputs: Vec<_> = prepared.graph.outputs().iter().zip(&prepared.layouts).collect();
        let mut plan = Plan::new(&prepared.graph, &outputs)?;
        let mut stages = std::mem::take(&mut plan.stages);
        // Beside a product, a copy is cheap.
        let needs_copies = |stage: &Stage| {
            let mut written = stage.stores.iter().map(|store| store.buffer);
            matches!(stage.work, Work::Product(_))
                || stage.code.has_control()
                || written.any(|buffer| matches!(buffer, Buffer::Output(_)))
        };
        let last = stages.pop().filter(|_| !stages.iter().any(needs_copies));
        let Some(last) = last.and_then(|last| DelayedMap::new(last, cpu)) else { return Ok(None) };
        let earlier = prepared::tiled(stages, false).into_iter();
        let earlier = earlier.map(|stage| CpuStage::new(stage, cpu)).collect();
        Ok(Some(Self { plan, earlier, last }))
    }
}

impl InPlace {
    fn plan(&self, prepared: &Prepared, cpu: Cpu) -> Result<Option<Arc<InPlacePlan>>> {
        if let Some(known) = self.0.lock().clone() {
            return Ok(known);
        }
        let plan = InPlacePlan::new(prepared, cpu)?.map(Arc::new);
        *self.0.lock() = Some(plan.clone());
        Ok(plan)
    }
}

impl Kernel {
    /// Runs it, unless the inputs that outputs would overwrite are better copied. Returns whether it
    /// has run. The outputs are apart from each other.
    pub(super) fn run_in_place(
        &self,
        prepared: &Prepared,
        inputs: &[Argument],
        outputs: &[ViewMut],
        options: &RunOptions,
    ) -> Result<bool> {
        if options.scheduler.is_some() {
            return Ok(false);
        }
        let cpu = self.device.cpu;
        let Some(found) = prepared.delayed.plan(prepared, cpu)? else { return Ok(false) };
        let InPlacePlan { plan, earlier, last } = &*found;
        let mut bindings = Bindings::default();
        bindings.bind(plan, inputs, outputs);
        // The caller's scratch memory was sized for the other plan.
        with_scratch(None, plan.scratch, |scratch| {
            let Bindings { sources, targets, host } = &bindings;
            // SAFETY: the stages are the plan's, and the outputs are apart. Only the last stage writes
            // them, and a `DelayedMap` may have them on its inputs.
            let memory = unsafe { Memory::new(plan, sources, targets, scratch, host) };
            let Some(delay) = last.delay(&memory, cpu.threads) else { return Ok(false) };
            // Stages that work on rows gain more from doing so block by block than a copy costs.
            if !delay.is_shifted() && earlier.iter().any(|each| each.stage().lines > 1) {
                return Ok(false);
            }
            let run = |window: Span| {
                self.with_team(prepared, options, |team| {
                    for stage in earlier {
                        stage.run(&memory, 0..stage.stage().units(), team)?;
                    }
                    prepared::check(plan, |byte| Ok(scratch.skip(byte as usize).get(0)))?;
                    Ok(last.run(&memory, delay, window, team)?)
                })
            };
            with_scratch(None, delay.bytes(), run).map(|()| true)
        })
    }
}
