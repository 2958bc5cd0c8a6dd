//! Which steps and blocks differ between lanes.

use isobit_ir::graph::Control;
use isobit_ir::plan::{Blocks, Code, StepKind};

/// Where the lanes of a stage's code part ways.
pub struct Flow<'a> {
    pub blocks: Blocks<'a>,
    /// For each step, whether lanes may have different values.
    pub varies: Vec<bool>,
    /// For each block, whether some lanes may be in it while others are not.
    pub diverges: Vec<bool>,
}

impl<'a> Flow<'a> {
    /// `load_varies` says of each load whether lanes may read different elements.
    pub fn new(code: &'a Code, load_varies: &[bool]) -> Self {
        let count = code.steps.len();
        let varies = vec![false; count];
        let diverges = vec![false; count];
        let mut flow = Self { blocks: Blocks::new(code), varies, diverges };
        while flow.spread(code, load_varies) {}
        flow
    }

    /// Marks what varies because of what is already marked, and gives whether that was anything new.
    fn spread(&mut self, code: &Code, load_varies: &[bool]) -> bool {
        let mut changed = false;
        for (index, step) in code.steps.iter().enumerate() {
            let operands = step.kind.operands();
            let inherits = operands.iter().any(|&operand| self.varies[operand]);
            let marked = match step.kind {
                StepKind::Load(load) if load_varies[load] => &mut self.varies[index],
                StepKind::Control(
                    Control::Array(_) | Control::Accumulator(_) | Control::Store(_),
                    _,
                ) => &mut self.varies[index],
                StepKind::Control(Control::Assign, _)
                    if inherits || self.is_masked(index, operands[0]) =>
                {
                    &mut self.varies[operands[0]]
                }
                _ if !inherits => continue,
                StepKind::Control(Control::Loop | Control::If, _) => &mut self.diverges[index],
                StepKind::Control(Control::Leave, _) => {
                    &mut self.diverges[self.blocks.around(index).next().unwrap_or(index)]
                }
                _ => &mut self.varies[index],
            };
            changed |= !std::mem::replace(marked, true);
        }
        changed
    }

    /// Whether some lanes that made `object` may not take part in `step`.
    pub fn is_masked(&self, step: usize, object: usize) -> bool {
        self.blocks.around(step).take_while(|&head| head > object).any(|head| self.diverges[head])
    }
}
