//! The time that each stage of a run takes.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::model::census;
use crate::program::Step;

/// The time of one stage: nodes that are planned together. That of a loop's body is for all turns.
#[derive(Clone, Debug)]
pub struct Timing {
    /// Its first and last node, and its operators.
    pub stage: String,
    /// The time to find or make its plan. It is long only for new shapes.
    pub planning: Duration,
    /// The time of its kernels.
    pub running: Duration,
    /// What its kernels do, as [`isobit::Kernel::explain`] says it.
    pub explanation: String,
}

#[derive(Default)]
pub struct Clock {
    pub timings: RefCell<Vec<Timing>>,
    /// The place of each step's timing, by the step's address.
    places: RefCell<HashMap<usize, usize>>,
    /// These three are for the step that is running. A step is explained only the first time.
    planning: Cell<Duration>,
    excluded: Cell<Duration>,
    explanations: RefCell<Option<Vec<String>>>,
}

impl Clock {
    /// The kernels of a step that are explained. A loop inside an operator runs one many times.
    const MOST_EXPLAINED: usize = 8;

    pub fn add_planning(&self, time: Duration) {
        self.planning.set(self.planning.get() + time);
    }

    /// Leaves the clock's own work out of the step's time.
    pub fn exclude(&self, time: Duration) {
        self.excluded.set(self.excluded.get() + time);
    }

    pub fn explain(&self, explain: impl FnOnce() -> isobit::Result<String>) -> isobit::Result<()> {
        let mut explanations = self.explanations.borrow_mut();
        if let Some(all) = explanations.as_mut().filter(|all| all.len() < Self::MOST_EXPLAINED) {
            all.push(explain()?);
        }
        Ok(())
    }

    pub fn time<R>(&self, step: &Step, work: impl FnOnce() -> R) -> R {
        let mut places = self.places.borrow_mut();
        let mut timings = self.timings.borrow_mut();
        let place = *places.entry(std::ptr::from_ref(step).addr()).or_insert_with(|| {
            let names = match &step.labels[..] {
                [first, .., last] => format!("{} to {}", first.name, last.name),
                labels => labels[0].name.to_string(),
            };
            timings.push(Timing {
                stage: format!("{names} ({})", census(&step.labels)),
                planning: Duration::ZERO,
                running: Duration::ZERO,
                explanation: String::new(),
            });
            self.explanations.replace(Some(Vec::new()));
            timings.len() - 1
        });
        let start = Instant::now();
        let outcome = work();
        let timing = &mut timings[place];
        let planning = self.planning.take();
        timing.running += start.elapsed().saturating_sub(planning + self.excluded.take());
        timing.planning += planning;
        if let Some(mut explanations) = self.explanations.take() {
            explanations.dedup();
            timing.explanation = explanations.join("\n");
        }
        outcome
    }
}
