//! Loops whose step is one kernel on the CPU, which is bound once for all turns.

use isobit::{Argument, Layout, StepInput, Steps, Tensor};

use super::Context;
use crate::datum::Array;
use crate::error::{Error, Result};
use crate::plan::{Fault, Launch};

/// An array that the steps read.
#[derive(Clone)]
pub enum Reading<'a> {
    Fixed(Array<'a>),
    /// Position 0 of a sequence, and the elements from each position to the next.
    Along(Array<'a>, i64),
    /// This in the first step, and then what the step before gave the output with this index.
    Carried(Array<'a>, usize),
}

impl<'a> Reading<'a> {
    /// The positions of an axis, if they are evenly spaced.
    pub fn along(sequence: &Array<'a>, axis: usize) -> Result<Option<Self>> {
        Ok(match sequence.layout.mode(axis)?.leaves() {
            [only] => Some(Self::Along(sequence.at(axis, 0)?, only.stride)),
            _ => None,
        })
    }

    /// What the first step reads, but for its position.
    pub fn first(&self) -> &Array<'a> {
        let (Self::Fixed(first) | Self::Along(first, _) | Self::Carried(first, _)) = self;
        first
    }

    fn input(&self) -> Result<StepInput<'_>> {
        let first = self.first().view()?;
        Ok(match *self {
            Self::Fixed(_) => StepInput::Fixed(Argument::Array(first)),
            Self::Along(_, stride) => StepInput::Along(first, stride),
            Self::Carried(_, output) => StepInput::Carried(first, output),
        })
    }
}

/// The outputs of all steps of a kernel.
pub struct Recurrence<'a> {
    outputs: Vec<Array<'a>>,
    steps: Steps,
}

impl<'a> Recurrence<'a> {
    /// Whether so many turns are run in this way. Timings have to see a kernel's arguments.
    pub fn suits(count: u64, context: &Context) -> bool {
        count > 1 && context.device.gpu().is_none() && context.clock.is_none()
    }

    /// There is a reading for each argument of `step` that is an array. Only outputs for which
    /// `is_stacked` holds are kept from every step.
    pub fn run(
        step: &Launch,
        readings: &[Option<Reading>],
        is_stacked: impl Fn(usize) -> bool,
        steps: Steps,
        context: &Context,
    ) -> std::result::Result<Self, Fault> {
        let mut inputs = Vec::new();
        for reading in readings {
            inputs.push(reading.as_ref().map_or(Ok(StepInput::Fixed(0.into())), Reading::input)?);
        }
        let mut outputs = Vec::new();
        for (index, (dtype, layout)) in step.outputs.iter().enumerate() {
            let kept = if is_stacked(index) { steps.count } else { 2 };
            let layout =
                Layout::row_major(&[&[kept], &layout.shape()[..]].concat()).map_err(Error::from)?;
            outputs.push(Tensor::to_overwrite(*dtype, layout, context.device)?);
        }
        step.kernel.run_steps(&inputs, &mut outputs, steps, context.interrupt)?;
        Ok(Self { outputs: outputs.into_iter().map(Array::computed).collect(), steps })
    }

    /// What the last step gave an output.
    pub fn last(&self, output: usize) -> Result<Array<'a>> {
        let all = &self.outputs[output];
        all.at(0, self.steps.position(self.steps.count - 1) % all.layout.shape()[0])
    }

    /// What all steps gave an output that is stacked.
    pub fn stacked(&self, output: usize) -> Array<'a> {
        self.outputs[output].clone()
    }
}
