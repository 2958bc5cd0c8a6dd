//! What a lane program's generated code calls: the check for an interrupt, and exact accumulators.
#![allow(unsafe_code)]

use isobit_ir::graph::Control;
use isobit_ir::plan::StepKind;
use isobit_jit::Callback;
use isobit_math::exact_sum::Statistic;

use super::Key;
use crate::Stopped;
use crate::interpreter::Accumulators;
use crate::threads::Watch;

/// The vectors in the buffer of a call on an accumulator: the mask as words, then up to three operands.
/// A result replaces the first operand.
pub const VECTORS: usize = 4;

/// One thread's state.
pub struct Context<'a> {
    key: &'a Key,
    watch: Watch<'a>,
    outcome: Result<(), Stopped>,
    accumulators: Accumulators,
}

impl<'a> Context<'a> {
    pub(super) fn new(key: &'a Key, watch: Watch<'a>) -> Self {
        Self { key, watch, outcome: Ok(()), accumulators: Accumulators::default() }
    }

    /// Whether the function ran to its end.
    pub fn outcome(&self) -> Result<(), Stopped> {
        self.outcome
    }

    /// The statistic of the accumulator that a step uses.
    fn statistic(&self, step: usize) -> Statistic {
        let steps = &self.key.code.steps;
        match steps[steps[step].kind.operands()[0]].kind {
            StepKind::Control(Control::Accumulator(statistic), _) => statistic,
            _ => unreachable!("a graph pushes only to accumulators"),
        }
    }

    /// Runs a `Push` or a `Round` on the accumulator with this number.
    fn accumulate(&mut self, step: usize, accumulator: usize, buffer: &mut [u64]) {
        let lanes = self.key.lanes;
        let statistic = self.statistic(step);
        let rounds = matches!(self.key.code.steps[step].kind, StepKind::Control(Control::Round, _));
        for lane in 0..lanes {
            let [is_active, first, x, y] =
                std::array::from_fn(|vector| buffer[vector * lanes + lane]);
            let number = accumulator * lanes + lane;
            match (is_active, rounds) {
                (0, _) => {}
                (_, true) => {
                    buffer[lanes + lane] = self.accumulators.round(number, statistic, first)
                }
                (_, false) => self.accumulators.push(number, statistic, [first, x, y]),
            }
        }
    }
}

/// Gives 1 if the run is to stop, else 0.
pub struct Poll;

impl Callback for Poll {
    /// # Safety
    /// `context` is the address of a [`Context`] that nothing else uses meanwhile.
    unsafe fn call([context, ..]: [u64; 4]) -> u64 {
        // SAFETY: the caller's terms.
        let context = unsafe { &mut *(context as *mut Context) };
        context.outcome = context.watch.count(1);
        context.outcome.is_err().into()
    }
}

/// [`Context::accumulate`].
pub struct Accumulate;

impl Callback for Accumulate {
    /// # Safety
    /// That of [`Poll`], and `buffer` is the address of [`VECTORS`] vectors that have all been written.
    unsafe fn call([context, step, accumulator, buffer]: [u64; 4]) -> u64 {
        // SAFETY: the caller's terms.
        let context = unsafe { &mut *(context as *mut Context) };
        let words = VECTORS * context.key.lanes;
        // SAFETY: the caller's terms.
        let buffer = unsafe { std::slice::from_raw_parts_mut(buffer as *mut u64, words) };
        context.accumulate(step as usize, accumulator as usize, buffer);
        0
    }
}
