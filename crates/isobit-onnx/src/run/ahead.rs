//! Compiling a GPU's kernels side by side. A run that meets a new one first goes on with shapes alone,
//! as far as they depend on no data, and finds those that it will need next.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Context, Machine, Purpose};
use crate::error::Result;
use crate::plan::Plan;
use crate::program::{Step, Task};

/// The steps that one look takes. Each read of data can start another.
const MOST_STEPS: usize = 512;

fn address(step: &Step) -> usize {
    std::ptr::from_ref(step).addr()
}

impl Machine<'_, '_> {
    /// Whether a step has a new kernel for a GPU, and no earlier look has reached it.
    pub(super) fn is_about_to_compile(&self, step: &Step) -> bool {
        let Context { device, purpose, clock, .. } = self.context;
        // A clock gives each step the time of its own compiling.
        let may_look = device.gpu().is_some() && *purpose != Purpose::Validate && clock.is_none();
        let Task::Segment(number) = step.task else { return false };
        if !may_look || self.foreseen.contains(&address(step)) {
            return false;
        }
        // The step itself reports any error.
        let Ok((segment, inputs)) = self.used(number) else { return false };
        segment.plan(&inputs, &[], device).is_ok_and(|plan| plan.unprepared().next().is_some())
    }

    /// Prepares the kernels of these steps, the first of which is about to run.
    pub(super) fn compile_ahead(&mut self, steps: &[Step]) -> Result<()> {
        let mut plans = self.plans_ahead(steps);
        plans.sort_unstable_by_key(Arc::as_ptr);
        plans.dedup_by_key(|plan| Arc::as_ptr(plan));
        let kernels: Vec<_> = plans.iter().flat_map(|plan| plan.unprepared()).collect();
        let device = self.context.device;
        for some in kernels.chunks(2 * device.threads()) {
            self.context.check_interrupt()?;
            isobit_threads::limit(device.threads(), || {
                // A kernel that fails does so again when it is run, where its node is known.
                isobit_threads::for_each(some, |kernel| _ = kernel.prepare_graph(device.gpu()));
            });
        }
        Ok(())
    }

    /// The plans that these steps will take, as far as they can be known without running a kernel.
    fn plans_ahead(&mut self, steps: &[Step]) -> Vec<Arc<Plan>> {
        let met = RefCell::default();
        let context = Context {
            purpose: Purpose::Validate,
            met: Some(&met),
            ..Context::new(self.context.device)
        };
        let mut scout = Machine::new(self.program, &context, self.seed, 0);
        scout.registers.clone_from(&self.registers);
        for step in steps.iter().take(MOST_STEPS) {
            let results = scout.step(step).ok();
            if results.is_some() {
                self.foreseen.insert(address(step));
            }
            // A step that needs data leaves its results unknown.
            scout.keep(step, results.unwrap_or_default());
        }
        met.take()
    }
}
