//! Recognising a `Loop` or `Scan` whose body is one kernel, and whose turns are known beforehand.

use isobit::{DType, Steps};

use super::recurrence::{Reading, Recurrence};
use super::{MAX_ITERATIONS, Machine};
use crate::datum::{Array, Datum};
use crate::error::{ErrorKind, Result};
use crate::known::Known;
use crate::model::ScanAxis;
use crate::plan::{Action, End, Launch, Outcome, Source};
use crate::program::{Block, Operand, Task};

/// What a body's input is from turn to turn.
enum Turning<'a> {
    /// A `Loop`'s number of the turn, as the first has it.
    Counter(Array<'a>),
    /// A `Loop`'s condition, which has to stay true.
    Condition(Datum<'a>),
    Along(Reading<'a>),
    /// The carried value with this number, as the first turn has it.
    Carried(usize, Datum<'a>),
}

/// A loop, as its body sees it.
struct Loop<'b, 'a> {
    body: &'b Block,
    inputs: Vec<Turning<'a>>,
    states: usize,
    steps: Steps,
}

fn is_true(known: &Known) -> bool {
    known.dtype == DType::Bool && known.words[..] == [1]
}

fn carrying<'a>(carried: &[Datum<'a>]) -> impl Iterator<Item = Turning<'a>> {
    carried.iter().cloned().enumerate().map(|(number, datum)| Turning::Carried(number, datum))
}

/// The output of a segment's one kernel that an outcome is the whole of.
fn whole_output(outcome: &Outcome, launch: &Launch) -> Option<usize> {
    let Outcome::Array(part) = outcome else { return None };
    let Source::Made(index) = part.source else { return None };
    (part.offset == 0 && part.layout == launch.outputs[index].1).then_some(index)
}

impl<'a> Machine<'_, 'a> {
    fn may_take(&self, count: u64) -> bool {
        Recurrence::suits(count, self.context)
            && count <= MAX_ITERATIONS.min(self.most_iterations - self.iterations)
    }

    /// The outputs of a `Loop`, if it is simple.
    pub(super) fn simple_loop(
        &mut self,
        count: i64,
        condition: &Datum<'a>,
        carried: &[Datum<'a>],
        body: &Block,
    ) -> Result<Option<Vec<Datum<'a>>>> {
        let steps = Steps { count: count.max(0) as u64, is_reversed: false };
        let starts = matches!(condition, Datum::Known(known, _) if is_true(known));
        if !starts || !self.may_take(steps.count) {
            return Ok(None);
        }
        let turn = Array::copied(DType::I64, &[], &0_i64.to_ne_bytes())?;
        let mut inputs = vec![Turning::Counter(turn), Turning::Condition(condition.clone())];
        inputs.extend(carrying(carried));
        self.run_simple(&Loop { body, inputs, states: carried.len(), steps })
    }

    /// The outputs of a `Scan`, if it is simple: all its arrays go one way, and results are stacked
    /// along their first axis.
    pub(super) fn simple_scan(
        &mut self,
        count: u64,
        carried: &[Datum<'a>],
        sequences: &[(Array<'a>, usize, bool)],
        results: &[ScanAxis],
        body: &Block,
    ) -> Result<Option<Vec<Datum<'a>>>> {
        let is_reversed = sequences[0].2;
        let is_in_step = sequences.iter().all(|sequence| sequence.2 == is_reversed)
            && results.iter().all(|along| along.axis == 0 && along.is_reversed == is_reversed);
        if !is_in_step || !self.may_take(count) {
            return Ok(None);
        }
        let mut inputs: Vec<_> = carrying(carried).collect();
        for (array, axis, _) in sequences {
            let Some(reading) = Reading::along(array, *axis)? else { return Ok(None) };
            inputs.push(Turning::Along(reading));
        }
        let steps = Steps { count, is_reversed };
        self.run_simple(&Loop { body, inputs, states: carried.len(), steps })
    }

    /// A fault gives `None`, so that the turns are taken one by one and it is named as usual.
    fn run_simple(&mut self, whole: &Loop<'_, 'a>) -> Result<Option<Vec<Datum<'a>>>> {
        match self.try_simple(whole) {
            Some(Err(error)) if error.kind != ErrorKind::Interrupted => Ok(None),
            outputs => outputs.transpose(),
        }
    }

    fn try_simple(&mut self, whole: &Loop<'_, 'a>) -> Option<Result<Vec<Datum<'a>>>> {
        let Loop { body, states, steps, .. } = *whole;
        let [step] = &body.steps[..] else { return None };
        let Task::Segment(number) = step.task else { return None };
        let used = &self.program.uses[number];
        let turning = |operand: &Operand| {
            let Operand::Register(register) = operand else { return None };
            Some(&whole.inputs[body.inputs.iter().position(|own| own == register)?])
        };
        let first = |operand: &Operand| match turning(operand) {
            Some(Turning::Condition(datum) | Turning::Carried(_, datum)) => Some(datum.clone()),
            Some(Turning::Counter(zero)) => Some(Datum::Array(zero.clone())),
            Some(Turning::Along(reading)) => Some(Datum::Array(reading.first().clone())),
            None => self.get(operand).ok().cloned(),
        };
        let inputs = used.inputs.iter().map(first).collect::<Option<Vec<_>>>()?;
        let segment = &self.program.segments[used.segment];
        let plan = segment.plan(&Vec::from_iter(&inputs), &[], self.context.device).ok()?;
        let ([Action::Launch(launch)], End::Outcomes(outcomes)) = (&plan.actions[..], &plan.end)
        else {
            return None;
        };

        let outcome = |operand: &Operand| {
            let Operand::Register(register) = *operand else { return None };
            Some(&outcomes[step.outputs.iter().position(|own| *own == Some(register))?])
        };
        let stays_true = |operand: &Operand| match (outcome(operand), turning(operand)) {
            (Some(Outcome::Known(known, _)), _) => is_true(known),
            (None, Some(Turning::Condition(_))) => true,
            (None, None) => {
                matches!(self.get(operand), Ok(Datum::Known(known, _)) if is_true(known))
            }
            _ => false,
        };
        let has_condition = whole.inputs.iter().any(|input| matches!(input, Turning::Condition(_)));
        let (conditions, values) = body.outputs.split_at(usize::from(has_condition));
        let outputs = values.iter().map(|operand| whole_output(outcome(operand)?, launch));
        let outputs = outputs.collect::<Option<Vec<_>>>()?;
        let (next, results) = outputs.split_at(states);
        let recurs = |input: &Turning| match input {
            Turning::Carried(number, Datum::Array(first)) => {
                let (dtype, layout) = &launch.outputs[next[*number]];
                first.dtype == *dtype
                    && first.layout.is_row_major()
                    && first.layout.shape() == layout.shape()
            }
            Turning::Carried(..) => false,
            _ => true,
        };
        if !conditions.iter().all(stays_true) || !whole.inputs.iter().all(recurs) {
            return None;
        }

        let mut arguments = Vec::new();
        for (operand, datum) in used.inputs.iter().zip(&inputs) {
            match (turning(operand), datum) {
                (Some(Turning::Counter(_)), _) => arguments.push(counter(steps.count).ok()?),
                (Some(Turning::Along(reading)), _) => arguments.push(reading.clone()),
                (Some(Turning::Carried(number, _)), Datum::Array(first)) => {
                    arguments.push(Reading::Carried(first.clone(), next[*number]));
                }
                _ => {
                    datum.for_each_array(&mut |array| arguments.push(Reading::Fixed(array.clone())))
                }
            }
        }
        let reading = |source: &Source| match source {
            Source::Argument(index) => arguments[*index].clone(),
            Source::Table(array) => Reading::Fixed(array.clone()),
            Source::Made(_) => unreachable!("no action comes before the first"),
        };
        let readings: Vec<_> =
            launch.arguments.iter().map(|own| own.as_ref().map(reading)).collect();
        let is_stacked = |output: usize| results.contains(&output);
        let run = Recurrence::run(launch, &readings, is_stacked, steps, self.context);
        Some(run.map_err(|fault| fault.error).and_then(|run| {
            self.iterations += steps.count;
            let last = next.iter().map(|&output| run.last(output));
            let stacked = results.iter().map(|&output| Ok(run.stacked(output)));
            last.chain(stacked).map(|array| array.map(Datum::Array)).collect()
        }))
    }
}

/// The numbers of so many turns.
fn counter<'a>(count: u64) -> Result<Reading<'a>> {
    let bytes: Vec<_> = (0..count).flat_map(u64::to_ne_bytes).collect();
    Ok(Reading::Along(Array::copied(DType::I64, &[count], &bytes)?.at(0, 0)?, 1))
}
