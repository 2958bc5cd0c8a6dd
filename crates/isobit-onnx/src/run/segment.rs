//! Running a segment's plan.

use std::time::Instant;

use isobit::{Argument, DType, Device, Kernel, Layout, Steps, Tensor, ViewMut};
use smallvec::SmallVec;

use super::recurrence::{Reading, Recurrence};
use super::{Context, Purpose};
use crate::datum::{Array, Datum, Home};
use crate::error::{Error, ErrorKind, Result};
use crate::known::Known;
use crate::plan::{Action, End, Ending, Fault, Launch, Outcome, Part, Plan, Repeat, Source};
use crate::program::Segment;

type Faulty<T> = std::result::Result<T, Fault>;

/// The arrays that a plan's sources name.
struct Arrays<'r, 'a> {
    arguments: SmallVec<[&'r Array<'a>; 32]>,
    made: Vec<Array<'a>>,
}

/// The outputs of a segment.
pub fn run_segment<'a>(
    segment: &Segment,
    inputs: &[&Datum<'a>],
    context: &Context,
) -> Faulty<Vec<Datum<'a>>> {
    let mut arrays = Arrays { arguments: SmallVec::new(), made: Vec::new() };
    inputs.iter().for_each(|input| input.for_each_array(&mut |array| arrays.arguments.push(array)));
    let mut answers = Vec::new();
    loop {
        let plan = context.planning(|| segment.plan(inputs, &answers, context.device))?;
        context.met.inspect(|met| met.borrow_mut().push(plan.clone()));
        arrays.run(&plan, context)?;
        match &plan.end {
            End::Outcomes(outcomes) => return Ok(arrays.outcomes(outcomes)),
            End::Read(part) => {
                answers.push(Known::read(&arrays.part(part).view()?, &context.host)?)
            }
        }
    }
}

/// The one result of a plan for the host that has no inputs and no reads.
pub fn known_result(plan: &Plan, host: &Device) -> Result<Known> {
    let mut arrays = Arrays { arguments: SmallVec::new(), made: Vec::new() };
    arrays.run(plan, &Context::new(host)).map_err(|fault| fault.error)?;
    let End::Outcomes(outcomes) = &plan.end else { unreachable!("the plan has no reads") };
    Known::read(&arrays.outcomes(outcomes).remove(0).into_array()?.view()?, host)
}

impl<'a> Arrays<'_, 'a> {
    fn get<'s>(&'s self, source: &'s Source) -> &'s Array<'a> {
        match source {
            Source::Argument(index) => self.arguments[*index],
            Source::Table(array) => array,
            Source::Made(index) => &self.made[*index],
        }
    }

    fn part(&self, part: &Part) -> Array<'a> {
        self.get(&part.source).part(part.layout.clone(), part.offset)
    }

    fn outcomes(&self, outcomes: &[Outcome]) -> Vec<Datum<'a>> {
        let datum = |outcome: &Outcome| match outcome {
            Outcome::Array(part) => Datum::Array(self.part(part)),
            Outcome::Known(known, origin) => Datum::Known(known.clone(), *origin),
            Outcome::Sequence(items) => Datum::Sequence(self.outcomes(items)),
        };
        outcomes.iter().map(datum).collect()
    }

    fn run(&mut self, plan: &Plan, context: &Context) -> Faulty<()> {
        if context.most_bytes < u64::MAX && plan.bytes_made() > context.most_bytes {
            return Err(Error::new(ErrorKind::Memory, "the results are too large to keep").into());
        }
        for action in &plan.actions {
            match (action, context.purpose) {
                (Action::Launch(launch), Purpose::Run) => {
                    let (kernel, device) = self.placed(launch, context);
                    let mut outputs = tensors(&launch.outputs, device)?;
                    let views = outputs.iter_mut().map(Tensor::view_mut);
                    self.launch(
                        launch,
                        (kernel, device),
                        &mut views.collect::<SmallVec<[_; 8]>>(),
                        context,
                    )?;
                    self.made.extend(outputs.into_iter().map(Array::computed));
                }
                (Action::Repeat(repeat), Purpose::Run) => self.repeat(repeat, context)?,
                (Action::Launch(launch), purpose) => {
                    if purpose == Purpose::Configure {
                        launch.kernel.prepare_graph(context.device.gpu())?;
                    }
                    self.made.extend(launch.outputs.iter().map(absent));
                }
                (Action::Repeat(repeat), _) => {
                    self.start(repeat)?;
                    self.made.extend(repeat.stacked.iter().map(absent));
                }
            }
        }
        Ok(())
    }

    /// The kernel for a launch, and where that runs.
    fn placed<'l>(&self, launch: &'l Launch, context: &'l Context) -> (&'l Kernel, &'l Device) {
        let mut arguments = launch.arguments.iter().flatten();
        match &launch.on_host {
            Some(kernel) if arguments.all(|source| self.get(source).is_on_host()) => {
                (kernel, &context.host)
            }
            _ => (&launch.kernel, context.device),
        }
    }

    fn launch(
        &self,
        launch: &Launch,
        (kernel, device): (&Kernel, &Device),
        outputs: &mut [ViewMut],
        context: &Context,
    ) -> Faulty<()> {
        let mut arguments = Vec::with_capacity(launch.arguments.len());
        for source in &launch.arguments {
            arguments.push(match source {
                Some(source) => Argument::Array(self.get(source).view_on(device)?),
                None => Argument::from(0),
            });
        }
        if let Some(clock) = &context.clock {
            context.planning(|| kernel.prepare_graph(device.gpu()))?;
            let start = Instant::now();
            clock.explain(|| kernel.explain(&arguments))?;
            clock.exclude(start.elapsed());
        }
        let mut options = isobit::RunOptions {
            interrupt: context.interrupt,
            queue: device.gpu(),
            ..Default::default()
        };
        Ok(kernel.run_with(&arguments, outputs, &mut options)?)
    }

    /// Makes a loop's carried values, and room for a position of each sequence.
    fn start(&mut self, repeat: &Repeat) -> Result<()> {
        for part in &repeat.carried {
            self.made.push(self.part(part));
        }
        for part in &repeat.sequences {
            self.made.push(self.part(part).at(0, 0)?);
        }
        Ok(())
    }

    /// What a loop's step reads, whose own arrays were made from `first` on. `None` unless each
    /// sequence is evenly spaced.
    fn readings(&self, repeat: &Repeat, first: usize) -> Result<Option<Vec<Option<Reading<'a>>>>> {
        let carried = self.made[first..].iter().take(repeat.carried.len()).cloned();
        let mut own: Vec<_> =
            carried.zip(0..).map(|(array, at)| Reading::Carried(array, at)).collect();
        for part in &repeat.sequences {
            let Some(reading) = Reading::along(&self.part(part), 0)? else { return Ok(None) };
            own.push(reading);
        }
        let reading = |source: &Source| match *source {
            Source::Made(index) if index >= first => own[index - first].clone(),
            _ => Reading::Fixed(self.get(source).clone()),
        };
        Ok(Some(repeat.step.arguments.iter().map(|source| source.as_ref().map(reading)).collect()))
    }

    fn repeat(&mut self, repeat: &Repeat, context: &Context) -> Faulty<()> {
        let device = context.device;
        let first = self.made.len();
        let carried = repeat.carried.len();
        let sequences: Vec<_> = repeat.sequences.iter().map(|part| self.part(part)).collect();
        self.start(repeat)?;
        let steps = Steps { count: repeat.count, is_reversed: repeat.is_reversed };
        if repeat.ending == Ending::AtLastPosition
            && Recurrence::suits(repeat.count, context)
            && let Some(readings) = self.readings(repeat, first)?
        {
            let is_stacked = |output: usize| output >= carried;
            let run = Recurrence::run(&repeat.step, &readings, is_stacked, steps, context)?;
            for output in 0..carried {
                self.made[first + output] = run.last(output)?;
            }
            self.made.extend((carried..repeat.step.outputs.len()).map(|own| run.stacked(own)));
            return Ok(());
        }
        let mut stacked = tensors(&repeat.stacked, device)?;
        if repeat.ending == Ending::OnceFalse {
            stacked
                .iter_mut()
                .try_for_each(|tensor| isobit::clear(&mut tensor.view_mut(), device))?;
        }
        for turn in 0..repeat.count {
            context.check_interrupt()?;
            if repeat.ending == Ending::OnceFalse
                && Datum::Array(self.made[first].clone()).read_int(&context.host)? == 0
            {
                break;
            }
            let position = steps.position(turn);
            for (element, sequence) in self.made[first + carried..].iter_mut().zip(&sequences) {
                *element = sequence.at(0, position)?;
            }
            let (own, results) = repeat.step.outputs.split_at(carried);
            let mut next = tensors(own, device)?;
            let mut outputs: SmallVec<[_; 8]> = next.iter_mut().map(Tensor::view_mut).collect();
            for (tensor, (_, layout)) in stacked.iter_mut().zip(results) {
                outputs
                    .push(tensor.view_mut().narrow(0, position, 1, 1)?.reshape(&layout.shape())?);
            }
            self.launch(&repeat.step, (&repeat.step.kernel, device), &mut outputs, context)?;
            drop(outputs);
            for (state, tensor) in self.made[first..].iter_mut().zip(next) {
                *state = Array::computed(tensor);
            }
        }
        self.made.extend(stacked.into_iter().map(Array::computed));
        Ok(())
    }
}

fn tensors(outputs: &[(DType, Layout)], device: &Device) -> Result<Vec<Tensor>> {
    let new =
        |(dtype, layout): &(DType, Layout)| Tensor::to_overwrite(*dtype, layout.clone(), device);
    Ok(outputs.iter().map(new).collect::<isobit::Result<_>>()?)
}

fn absent<'a>((dtype, layout): &(DType, Layout)) -> Array<'a> {
    Array::new(Home::Absent, *dtype, layout.clone())
}
