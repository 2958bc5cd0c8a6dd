//! Running a program's steps.

mod ahead;
mod loops;
mod recurrence;
mod segment;
mod simple_loops;
mod timing;

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use isobit::{DType, Device};
pub use segment::{known_result, run_segment};
use smallvec::SmallVec;
pub use timing::{Clock, Timing};

use crate::datum::{Array, Datum};
use crate::error::{ErrorKind, Result, fail};
use crate::model::Control;
use crate::plan::{Fault, Plan};
use crate::program::{Block, Operand, Program, Segment, Step, Task};

/// The most turns that all of a run's `Loop` and `Scan` nodes take together, unless
/// [`RunOptions::max_iterations`](crate::RunOptions::max_iterations) gives another.
pub const MAX_ITERATIONS: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To infer shapes, as far as they depend on no data.
    Validate,
    /// The same, and to prepare the kernels.
    Configure,
    Run,
}

/// How kernels are run.
pub struct Context<'r> {
    pub device: &'r Device,
    pub host: Device,
    pub purpose: Purpose,
    pub interrupt: Option<&'r dyn Fn() -> bool>,
    pub clock: Option<&'r Clock>,
    /// A plan whose results take more is refused.
    pub most_bytes: u64,
    /// A list that each plan is added to as it is met.
    pub met: Option<&'r RefCell<Vec<Arc<Plan>>>>,
}

impl<'r> Context<'r> {
    pub fn new(device: &'r Device) -> Self {
        Self {
            device,
            host: device.host(),
            purpose: Purpose::Run,
            interrupt: None,
            clock: None,
            most_bytes: u64::MAX,
            met: None,
        }
    }

    fn check_interrupt(&self) -> Result<()> {
        if self.interrupt.is_some_and(|stop| stop()) {
            fail!(Interrupted, "interrupted");
        }
        Ok(())
    }

    fn planning<R>(&self, work: impl FnOnce() -> R) -> R {
        let Some(clock) = self.clock else { return work() };
        let start = Instant::now();
        let outcome = work();
        clock.add_planning(start.elapsed());
        outcome
    }
}

/// The state of one run.
pub struct Machine<'r, 'a> {
    program: &'r Program,
    context: &'r Context<'r>,
    registers: Vec<Option<Datum<'a>>>,
    seed: u64,
    /// How often each random node has run, by its step's address.
    draws: HashMap<usize, u64>,
    /// The addresses of the steps whose kernels have been compiled ahead.
    foreseen: HashSet<usize>,
    iterations: u64,
    most_iterations: u64,
}

impl<'r, 'a> Machine<'r, 'a> {
    pub fn new(
        program: &'r Program,
        context: &'r Context<'r>,
        seed: u64,
        most_iterations: u64,
    ) -> Self {
        let registers = vec![None; program.registers];
        Self {
            program,
            context,
            registers,
            seed,
            draws: HashMap::default(),
            foreseen: HashSet::default(),
            iterations: 0,
            most_iterations,
        }
    }

    /// The program's outputs. Unless the purpose is to run, those that depend on data are `None`.
    pub fn run(mut self, inputs: Vec<Option<Datum<'a>>>) -> Result<Vec<Option<Datum<'a>>>> {
        let main = &self.program.main;
        main.inputs
            .iter()
            .zip(inputs)
            .for_each(|(&register, input)| self.registers[register] = input);
        self.steps(main)?;
        Ok(main.outputs.iter().map(|output| self.get(output).ok().cloned()).collect())
    }

    fn get<'s>(&'s self, operand: &'s Operand) -> Result<&'s Datum<'a>> {
        match operand {
            Operand::Constant(datum) => Ok(datum),
            Operand::Register(register) => match &self.registers[*register] {
                Some(datum) => Ok(datum),
                None if self.context.purpose == Purpose::Run => {
                    unreachable!("a value outlives its uses")
                }
                None => fail!(Interrupted, "the shapes depend on data"),
            },
        }
    }

    /// The outputs of an inner graph.
    fn call(
        &mut self,
        block: &Block,
        inputs: impl IntoIterator<Item = Datum<'a>>,
    ) -> Result<Vec<Datum<'a>>> {
        block
            .inputs
            .iter()
            .zip(inputs)
            .for_each(|(&register, input)| self.registers[register] = Some(input));
        self.steps(block)?;
        let outputs = block.outputs.iter().map(|output| self.get(output).cloned()).collect();
        block.frees.iter().for_each(|&register| self.registers[register] = None);
        outputs
    }

    fn steps(&mut self, block: &Block) -> Result<()> {
        for (place, step) in block.steps.iter().enumerate() {
            self.context.check_interrupt()?;
            if self.is_about_to_compile(step) {
                self.compile_ahead(&block.steps[place..])?;
            }
            let results = match self.step(step) {
                // With no data to read, this step's results stay unknown.
                Err(error)
                    if error.kind == ErrorKind::Interrupted
                        && self.context.purpose != Purpose::Run =>
                {
                    Vec::new()
                }
                results => results?,
            };
            self.keep(step, results);
        }
        Ok(())
    }

    /// Drops what a step was the last to need, and keeps its results.
    fn keep(&mut self, step: &Step, results: Vec<Datum<'a>>) {
        step.frees.iter().for_each(|&register| self.registers[register] = None);
        for (register, result) in step.outputs.iter().zip(results) {
            if let Some(register) = *register {
                self.registers[register] = Some(result);
            }
        }
    }

    fn step(&mut self, step: &Step) -> Result<Vec<Datum<'a>>> {
        match &step.task {
            Task::Segment(number) => self.segment(step, *number),
            Task::Seed(stream) => {
                let draws = self.draws.entry(std::ptr::from_ref(step).addr()).or_default();
                *draws += 1;
                let seed = [*stream, *draws]
                    .into_iter()
                    .fold(mixed(self.seed), |seed, word| mixed(seed ^ word));
                Ok(vec![Datum::Array(Array::copied(DType::U64, &[], &seed.to_ne_bytes())?)])
            }
            Task::Control(control, inputs, blocks) => {
                self.control(control, inputs, blocks).map_err(|error| error.at(&step.labels[0]))
            }
        }
    }

    /// The segment of the use with this number, and its inputs.
    fn used(&self, number: usize) -> Result<(&Segment, SmallVec<[&Datum<'a>; 32]>)> {
        let used = &self.program.uses[number];
        let inputs = used.inputs.iter().map(|input| self.get(input)).collect::<Result<_>>()?;
        Ok((&self.program.segments[used.segment], inputs))
    }

    fn segment(&self, step: &Step, number: usize) -> Result<Vec<Datum<'a>>> {
        let context = self.context;
        let (segment, inputs) = self.used(number)?;
        let run = || run_segment(segment, &inputs, context);
        let outcome = match context.clock {
            Some(clock) => clock.time(step, || {
                let results = run()?;
                context.device.finish()?;
                Ok(results)
            }),
            None => run(),
        };
        outcome.map_err(|Fault { node, error }| match (node, &step.labels[..]) {
            (Some(place), labels) => error.at(&labels[place]),
            (None, [first, .., last]) => {
                error.at(format!("nodes `{}` to `{}`", first.name, last.name))
            }
            (None, labels) => error.at(&labels[0]),
        })
    }

    fn control(
        &mut self,
        control: &Control,
        inputs: &[Option<Operand>],
        blocks: &[Block],
    ) -> Result<Vec<Datum<'a>>> {
        let input = |input: &Option<Operand>| {
            input.as_ref().map(|input| self.get(input).cloned()).transpose()
        };
        let inputs = inputs.iter().map(input).collect::<Result<Vec<_>>>()?;
        match control {
            Control::If => {
                let condition = inputs[0].as_ref().expect("an `If` has its condition");
                let is_true = condition.read_int(&self.context.host)? != 0;
                self.call(&blocks[usize::from(!is_true)], [])
            }
            _ if self.context.purpose != Purpose::Run => {
                fail!(Interrupted, "the shapes depend on data")
            }
            Control::Loop => self.run_loop(inputs, &blocks[0]),
            Control::Scan(axes) => {
                self.run_scan(axes, inputs.into_iter().flatten().collect(), &blocks[0])
            }
        }
    }
}

/// One step of SplitMix64 (Steele, Lea and Flood, 2014), which gives near seeds unrelated ones.
fn mixed(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
