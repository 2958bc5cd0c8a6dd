//! A recurrence on the CPU: one kernel, run for each position of some sequences. The arrays are
//! checked and bound once, which takes longer than a small step does.
#![allow(unsafe_code)]

use isobit_cpu::{Memory, Region};

use super::on_cpu::{Bindings, region, with_scratch};
use super::prepared::{Prepared, Stages};
use super::{Argument, Kernel, RunOptions};
use crate::error::reject;
use crate::{Error, Layout, Result, Tensor, View, ViewMut};

/// What the steps of [`Kernel::run_steps`] give a name.
#[doc(hidden)]
pub enum StepInput<'a> {
    /// The same in each step.
    Fixed(Argument<'a>),
    /// Position 0 of a sequence, and the elements from each position to the next.
    Along(View<'a>, i64),
    /// This in the first step, and then what the step before gave the output with this index.
    Carried(View<'a>, usize),
}

/// The positions that [`Kernel::run_steps`] takes.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Steps {
    /// Their number.
    pub count: u64,
    /// Whether the last comes first.
    pub is_reversed: bool,
}

impl Steps {
    /// The position of the step that comes after so many.
    pub fn position(self, turn: u64) -> u64 {
        if self.is_reversed { self.count - 1 - turn } else { turn }
    }
}

/// Evenly spaced arrays, which the positions take in turn.
struct Places<'a> {
    first: Region<'a>,
    count: u64,
    /// In bytes.
    stride: i64,
}

impl<'a> Places<'a> {
    fn at(&self, position: u64) -> Region<'a> {
        let offset = (position % self.count) as i64 * self.stride;
        Region { origin: self.first.origin.wrapping_add_signed(offset as isize), ..self.first }
    }
}

impl StepInput<'_> {
    fn first(&self) -> Argument<'_> {
        match self {
            Self::Fixed(argument) => argument.clone(),
            Self::Along(first, _) | Self::Carried(first, _) => Argument::Array(first.view()),
        }
    }

    /// All of the caller's elements that so many steps read.
    fn whole(&self, count: u64) -> Result<Option<View<'_>>> {
        Ok(match self {
            Self::Fixed(argument) => argument.array().map(View::view),
            Self::Carried(first, _) => Some(first.view()),
            Self::Along(first, stride) => {
                let layout =
                    Layout::tuple([Layout::leaf(count, *stride)?, first.layout().clone()])?;
                Some(first.rearranged(layout, 0)?)
            }
        })
    }

    /// Whether each later step finds an array like the first step's.
    fn recurs(&self, outputs: &[ViewMut]) -> bool {
        let Self::Carried(first, output) = self else { return true };
        first.layout().is_row_major()
            && outputs
                .get(*output)
                .is_some_and(|next| next.dtype() == first.dtype && next.shape() == first.shape())
    }
}

impl Kernel {
    /// Runs it on the CPU for each position. An output is in C order and has a further first axis,
    /// of at least 2. A step writes at its position modulo that, so 2 keeps only the latest values.
    #[doc(hidden)]
    pub fn run_steps(
        &self,
        inputs: &[StepInput],
        outputs: &mut [Tensor],
        steps: Steps,
        interrupt: Option<&dyn Fn() -> bool>,
    ) -> Result<()> {
        let mut first_outputs = Vec::new();
        let mut lengths = Vec::new();
        for tensor in outputs {
            let shape = tensor.shape();
            let (&[length @ (2..), ref own @ ..], true) =
                (&shape[..], tensor.layout().is_row_major())
            else {
                reject!("an output of steps needs two or more positions, in C order")
            };
            first_outputs.push(tensor.view_mut().narrow(0, 0, 1, 1)?.reshape(own)?);
            lengths.push(length);
        }
        let first_inputs: Vec<_> = inputs.iter().map(StepInput::first).collect();
        if self.gpu_for(&first_inputs, &first_outputs)?.is_some() {
            reject!("steps are bound once only on the CPU");
        } else if !inputs.iter().all(|input| input.recurs(&first_outputs)) {
            reject!("a carried value must be in C order, with its output's type and shape");
        }
        let written = first_outputs.iter().zip(lengths).map(|(ViewMut(first), count)| Places {
            first: region(Some(first)),
            count,
            stride: first.bytes().len() as i64,
        });
        let written: Vec<_> = written.collect();
        let options = RunOptions { interrupt, ..RunOptions::default() };
        self.with_prepared(&first_inputs, &first_outputs, None, |prepared| {
            let wholes = inputs.iter().map(|input| input.whole(steps.count));
            let wholes = wholes.collect::<Result<Vec<_>>>()?;
            let mut copies = Vec::new();
            for &index in &prepared.aligned_inputs {
                if let Some(view) = wholes[index].as_ref().filter(|view| !view.is_aligned()) {
                    copies.push((index, view.snapshot(&self.device.host())?));
                }
            }
            let mut bindings = Bindings::default();
            bindings.bind(&prepared.plan, &first_inputs, &first_outputs);
            for (index, copy) in &copies {
                bindings.sources[*index] = region(Some(&copy.view()));
            }
            self.run_bound_steps(prepared, inputs, &written, &mut bindings, steps, &options)
        })
    }

    /// `bindings` start as those of position 0.
    fn run_bound_steps<'a>(
        &self,
        prepared: &Prepared,
        inputs: &[StepInput],
        written: &[Places<'a>],
        Bindings { sources, targets, host }: &mut Bindings<'a>,
        steps: Steps,
        options: &RunOptions,
    ) -> Result<()> {
        let Stages::Cpu(passes) = &prepared.stages else { reject!("the plan is not for the CPU") };
        let mut sequences = Vec::new();
        let mut carried = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            match input {
                StepInput::Along(first, stride) if first.layout().size() > 0 => {
                    let stride = stride.wrapping_mul(first.dtype.size() as i64);
                    sequences.push((
                        index,
                        Places { first: sources[index], count: steps.count, stride },
                    ));
                }
                StepInput::Carried(_, output) => carried.push((index, *output)),
                _ => {}
            }
        }
        with_scratch(None, prepared.scratch, |scratch| {
            for turn in 0..steps.count {
                if options.interrupt.is_some_and(|stop| stop()) {
                    return Err(Error::Interrupted);
                }
                let position = steps.position(turn);
                for (index, places) in &sequences {
                    sources[*index] = places.at(position);
                }
                for (target, places) in targets.iter_mut().zip(written) {
                    *target = places.at(position);
                }
                // SAFETY: the stages are the plan's, and every position of a sequence was checked.
                // The outputs and the scratch are borrowed uniquely, and a carried value lies at
                // another place of its output than this step writes.
                let memory =
                    unsafe { Memory::new(&prepared.plan, sources, targets, scratch, host) };
                self.with_team(prepared, options, |team| passes.run(&memory, team))?;
                prepared.check(|byte| Ok(scratch.skip(byte as usize).get(0)))?;
                for &(index, output) in &carried {
                    sources[index] = targets[output];
                }
            }
            Ok(())
        })
    }
}
