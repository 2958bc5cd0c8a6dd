//! The loops of the formula language: values that are carried from turn to turn, in each lane alone.
//!
//! A [`Loop`] is self-contained. It reads the rest of the graph only through the operands of its
//! [`Source::Loop`](super::Source::Loop), and runs as one lane program.

mod body;
mod build;
mod resume;

pub(crate) use build::{Course, Finished, LoopRequest};
use isobit_layout::{Layout, Shape};
use isobit_math::op::Op;
pub use resume::Recurrence;

use super::Control;
use crate::DType;
use crate::error::Result;
use crate::plan::{Code, StepKind};

/// What a loop does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// It carries a value of this real type, and the operand is the first.
    Carried(DType),
    /// Each turn takes the next element along the loop's axis.
    Walked,
    /// It is the same at every turn.
    Fixed,
}

/// The order in which an axis is walked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WalkOrder {
    /// From the first element.
    Forward,
    /// From the last.
    Backward,
}

/// The axis that a recurrence walks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopAxis {
    /// The number of axes after it, which broadcasting does not change.
    pub from_last: usize,
    /// The order.
    pub order: WalkOrder,
}

/// Which values of a carried operand, by its index, a temporary holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kept {
    /// The one after the last turn.
    Last(usize),
    /// The one after each turn, along the loop's axis.
    Every(usize),
}

/// A loop, apart from its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    /// One turn, whose results are the next carried values. A load is the present value of the operand
    /// with its index. A gather reads the buffer that its operand, a gather too, reads. It may leave
    /// the loop, and have loops of its own.
    pub body: Code,
    /// One for each operand. The carried ones come first.
    pub roles: Vec<Role>,
    /// The most turns.
    pub turns: u64,
    /// `None` if it only counts its turns.
    pub axis: Option<LoopAxis>,
}

impl LoopAxis {
    /// Its index among so many axes.
    pub fn among(self, rank: usize) -> usize {
        rank - 1 - self.from_last
    }

    /// The shape of `lanes`, with `turns` positions along this axis.
    pub(crate) fn inserted(self, lanes: &[u64], turns: u64) -> Shape {
        let mut shape = Shape::from_slice(lanes);
        shape.insert(self.among(lanes.len() + 1), turns);
        shape
    }

    /// Whether this axis of `layout` has one stride.
    fn is_even(self, layout: &Layout) -> Result<bool> {
        Ok(layout.mode(self.among(layout.rank()))?.coalesce().leaves().len() <= 1)
    }
}

/// A loop that is being written into some code.
pub(crate) struct OpenLoop<'a> {
    program: &'a Loop,
    /// The step of each carried value.
    pub variables: Vec<usize>,
    /// The step that counts the turns.
    pub turn: usize,
}

impl Loop {
    /// The number of carried values.
    pub fn carried(&self) -> usize {
        self.body.results.len()
    }

    /// Whether its body reads memory at offsets that it computes, and so must trust its operands.
    pub fn gathers(&self) -> bool {
        self.body.steps.iter().any(|step| matches!(step.kind, StepKind::Gather(..)))
    }

    /// Begins the loop in `code`, given the steps of the first values and of the count of turns.
    pub(crate) fn begin(&self, code: &mut Code, first: &[usize], count: usize) -> OpenLoop<'_> {
        let declare = |&step: &usize| {
            let width = code.steps[step].width;
            code.push(StepKind::Control(Control::Variable, [step][..].into()), width)
        };
        let variables = first.iter().map(declare).collect();
        let turn = code.push_control(Control::Loop, &[count]);
        OpenLoop { program: self, variables, turn }
    }

    /// A step with a value of the carried operand `index`, as others may see it. Inside the loop, a NaN
    /// may have any bits.
    pub(crate) fn shown(&self, code: &mut Code, index: usize, step: usize) -> usize {
        match self.roles[index] {
            Role::Carried(dtype) if dtype.is_float() => code.push_op(Op::Canonical, &[step]),
            _ => step,
        }
    }
}

impl OpenLoop<'_> {
    /// Writes one turn, and gives the steps of the next carried values. `others` are the steps of the
    /// operands that are not carried.
    pub fn body(&self, code: &mut Code, others: &[usize]) -> Vec<usize> {
        let operands = [&self.variables, others].concat();
        let body = &self.program.body;
        let mut places = Vec::with_capacity(body.steps.len());
        for step in &body.steps {
            let mut kind = step.kind.clone();
            kind.operands_mut().iter_mut().for_each(|operand| *operand = places[*operand]);
            if let StepKind::Gather(table, _) = &mut kind {
                *table = match code.steps[operands[*table]].kind {
                    // In a stage it is one of the gathers, and in an outer loop's body an operand.
                    StepKind::Gather(index, _) | StepKind::Load(index) => index,
                    _ => unreachable!("a gather's operand is a gather"),
                };
            }
            places.push(match kind {
                StepKind::Load(operand) => operands[operand],
                kind => code.push(kind, step.width),
            });
        }
        body.results.iter().map(|&result| places[result]).collect()
    }

    /// Assigns the `next` values, and ends the loop. Gives the steps of the last values.
    pub fn end(self, code: &mut Code, next: &[usize]) -> Vec<usize> {
        // Assignments happen one by one, so a value that is itself a variable is copied beforehand.
        let copied = |&step: &usize| match self.variables.contains(&step) {
            true => code.push_op(Op::Or, &[step, step]),
            false => step,
        };
        let next: Vec<_> = next.iter().map(copied).collect();
        for (&variable, value) in self.variables.iter().zip(next) {
            code.push_control(Control::Assign, &[variable, value]);
        }
        code.push_control(Control::End, &[]);
        self.variables
    }
}
