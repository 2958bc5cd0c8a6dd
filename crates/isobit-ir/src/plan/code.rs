//! The code of one stage. It holds no size, address or scalar input.

use isobit_math::op::{Class, MAX_OPERANDS, Op};
use isobit_math::{Number, Width};
use smallvec::SmallVec;

use crate::graph::Control;

/// The turns that a loop is taken to make if its count is not a constant.
const USUAL_TURNS: u64 = 64;

/// Steps, each after those that it uses, and which of them are the results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code {
    /// The steps.
    pub steps: Vec<Step>,
    /// The results.
    pub results: Vec<usize>,
}

/// One word at each place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// How it is computed.
    pub kind: StepKind,
    /// Whether it has 64 bits rather than 32.
    pub width: Width,
}

/// How a step is computed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StepKind {
    /// A constant.
    Constant(u64),
    /// The stage's parameter with this index.
    Parameter(usize),
    /// The stage's load with this index, extended to a word.
    Load(usize),
    /// The stage's gather with this index, at the offset that a step gives, extended to a word.
    Gather(usize, usize),
    /// An operation of the table.
    Op(Op, SmallVec<[usize; MAX_OPERANDS]>),
    /// A conversion.
    Convert(Number, Number, usize),
    /// A step of a lane program. Only a map has them.
    Control(Control, SmallVec<[usize; MAX_OPERANDS]>),
}

impl StepKind {
    /// The steps that it uses.
    pub fn operands(&self) -> &[usize] {
        match self {
            Self::Op(_, operands) | Self::Control(_, operands) => operands,
            Self::Convert(.., step) | Self::Gather(_, step) => std::slice::from_ref(step),
            _ => &[],
        }
    }

    /// Whether it is one of the table's costly operations, such as `exp`.
    pub fn is_costly(&self) -> bool {
        matches!(self, Self::Op(op, _) if op.row().class == Class::Costly)
    }

    pub(crate) fn operands_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Op(_, operands) | Self::Control(_, operands) => operands,
            Self::Convert(.., step) | Self::Gather(_, step) => std::slice::from_mut(step),
            _ => &mut [],
        }
    }
}

impl Code {
    /// Adds a step, and gives its index.
    pub(crate) fn push(&mut self, kind: StepKind, width: Width) -> usize {
        self.steps.push(Step { kind, width });
        self.steps.len() - 1
    }

    /// [`Code::push`] of an operation on steps of one width.
    pub(crate) fn push_op(&mut self, op: Op, operands: &[usize]) -> usize {
        self.push(StepKind::Op(op, operands.into()), self.steps[operands[0]].width)
    }

    /// [`Code::push`] of a control step whose value, if it has one, has 64 bits.
    pub(crate) fn push_control(&mut self, control: Control, operands: &[usize]) -> usize {
        self.push(StepKind::Control(control, operands.into()), Width::W64)
    }

    /// Whether it has control steps, so that the order of its steps matters.
    pub fn has_control(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.kind, StepKind::Control(..)))
    }

    /// Roughly the machine operations at one place.
    pub fn cost(&self) -> u64 {
        let cost = |step: &Step| match step.kind {
            StepKind::Constant(_) | StepKind::Parameter(_) => 0,
            _ if step.kind.is_costly() => 32,
            StepKind::Op(Op::Divide | Op::Recip | Op::Sqrt, _) | StepKind::Gather(..) => 10,
            _ => 2,
        } << u32::from(step.width == Width::W64);
        let mut total = 0_u64;
        let mut turns = 1_u64;
        let mut outer = Vec::new();
        for step in &self.steps {
            total = total.saturating_add(turns.saturating_mul(cost(step)));
            match &step.kind {
                StepKind::Control(Control::If, _) => outer.push(turns),
                StepKind::Control(Control::Loop, count) => {
                    outer.push(turns);
                    turns = turns.saturating_mul(match self.steps[count[0]].kind {
                        StepKind::Constant(count) => (count as i64).max(0) as u64,
                        _ => USUAL_TURNS,
                    });
                }
                StepKind::Control(Control::End, _) => turns = outer.pop().unwrap_or(1),
                _ => {}
            }
        }
        total.min(1 << 32)
    }
}
