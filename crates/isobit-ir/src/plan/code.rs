//! The straight-line code of one stage. It holds no size, address or scalar input.

use isobit_math::Number;
use isobit_math::op::{Class, MAX_OPERANDS, Op};
use smallvec::SmallVec;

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
    pub double: bool,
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
}

impl StepKind {
    /// The steps that it uses.
    pub fn operands(&self) -> &[usize] {
        match self {
            Self::Op(_, operands) => operands,
            Self::Convert(.., step) | Self::Gather(_, step) => std::slice::from_ref(step),
            _ => &[],
        }
    }
}

impl Code {
    /// Roughly the machine operations at one place.
    pub fn cost(&self) -> u64 {
        let cost = |step: &Step| match step.kind {
            StepKind::Constant(_) | StepKind::Parameter(_) => 0,
            StepKind::Op(op, _) if op.row().class == Class::Costly => 32,
            StepKind::Op(Op::Divide | Op::Recip | Op::Sqrt, _) | StepKind::Gather(..) => 10,
            _ => 2,
        } << u32::from(step.double);
        self.steps.iter().map(cost).sum()
    }
}
