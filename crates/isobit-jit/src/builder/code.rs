//! A stage's code as vectors.

use isobit_ir::plan::{Code, StepKind};
use isobit_ir::primitive::Nans;
use isobit_math::op::{MAX_OPERANDS, Sort};
use smallvec::SmallVec;

use super::{Builder, Vector};

/// What a stage's code takes from outside, by its index in the stage.
#[derive(Clone, Copy, Debug)]
pub enum Leaf {
    /// A parameter.
    Parameter(usize),
    /// A load.
    Load(usize),
    /// A gather, and its 64-bit offsets.
    Gather(usize, Vector),
}

/// For each step, which NaN it has to give: any, if it is only ever read as a float.
pub fn nans_of(code: &Code) -> Vec<Nans> {
    let mut nans = vec![Nans::Unspecified; code.steps.len()];
    code.results.iter().for_each(|&result| nans[result] = Nans::Canonical);
    for step in &code.steps {
        for (position, &operand) in step.kind.operands().iter().enumerate() {
            let is_float = match step.kind {
                StepKind::Op(op, _) => op.row().operands[position] == Sort::Float,
                StepKind::Convert(from, to, _) => from.is_float() && !to.is_float(),
                _ => false,
            };
            if !is_float {
                nans[operand] = Nans::Canonical;
            }
        }
    }
    nans
}

/// Roughly the instructions that a code takes for each register of lanes, rare branches included.
/// It records no tape, so that work which is never compiled does not pay for one.
pub fn instructions_of(code: &Code) -> usize {
    let instructions = |kind: &StepKind| match kind {
        StepKind::Constant(_) | StepKind::Parameter(_) => 0,
        _ if kind.is_costly() => 60,
        _ => 2,
    };
    code.steps.iter().map(|step| instructions(&step.kind)).sum()
}

impl Builder {
    /// The results of a code that has no control steps. `leaf` gives words of the step's width, and is
    /// asked for each just before its first use. A result that depends on no load has one lane.
    pub fn code(
        &mut self,
        code: &Code,
        mut leaf: impl FnMut(&mut Self, Leaf) -> Vector,
    ) -> Vec<Vector> {
        let nans = nans_of(code);
        let mut values = vec![None; code.steps.len()];
        let mut value = |builder: &mut Self, values: &mut [Option<Vector>], index: usize| {
            if let Some(known) = values[index] {
                return known;
            }
            let step = &code.steps[index];
            let vector = match step.kind {
                StepKind::Constant(word) => builder.constant(step.width, word),
                StepKind::Parameter(parameter) => leaf(builder, Leaf::Parameter(parameter)),
                StepKind::Load(load) => leaf(builder, Leaf::Load(load)),
                StepKind::Gather(gather, offsets) => {
                    let offsets = values[offsets].expect("a step comes after its operands");
                    leaf(builder, Leaf::Gather(gather, offsets))
                }
                _ => unreachable!("a step comes after its operands"),
            };
            assert_eq!(vector.width(), step.width, "the width of {:?}", step.kind);
            *values[index].insert(vector)
        };
        for (index, step) in code.steps.iter().enumerate() {
            let operands: SmallVec<[_; MAX_OPERANDS]> =
                step.kind.operands().iter().map(|&at| value(self, &mut values, at)).collect();
            values[index] = match step.kind {
                StepKind::Op(op, _) => Some(self.operation_with(op, &operands, nans[index])),
                StepKind::Convert(from, to, _) => Some(self.convert(from, to, operands[0])),
                StepKind::Control(..) => panic!("code with control steps is a lane program"),
                _ => None,
            };
        }
        code.results.iter().map(|&result| value(self, &mut values, result)).collect()
    }
}
