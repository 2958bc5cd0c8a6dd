//! What follows from a code's blocks: which steps differ between lanes, and how long each lives.

use isobit_ir::graph::Control;
use isobit_ir::plan::{Stage, StepKind};

/// The structure of a stage's code. A block is named by the index of its `Loop` or `If`.
pub struct Flow {
    /// For each step, the innermost block around it. A head is outside its block, an `End` inside.
    pub block: Vec<Option<usize>>,
    /// For each block, its `End`.
    pub end: Vec<usize>,
    /// For each step, whether lanes may have different values.
    pub varies: Vec<bool>,
    /// For each block, whether some lanes may be in it while others are not.
    pub diverges: Vec<bool>,
}

impl Flow {
    /// If `single`, the code is run for one lane at a time, so nothing varies.
    pub fn new(stage: &Stage, single: bool) -> Self {
        let count = stage.code.steps.len();
        let (mut block, mut end, mut open) = (Vec::new(), vec![0; count], Vec::new());
        for (index, step) in stage.code.steps.iter().enumerate() {
            block.push(open.last().copied());
            match step.kind {
                StepKind::Control(Control::Loop | Control::If, _) => open.push(index),
                StepKind::Control(Control::End, _) => {
                    open.pop().into_iter().for_each(|head| end[head] = index);
                }
                _ => {}
            }
        }
        let mut flow =
            Self { block, end, varies: vec![false; count], diverges: vec![false; count] };
        while !single && flow.spread(stage) {}
        flow
    }

    /// Marks what varies because of what is already marked, and gives whether that was anything new.
    fn spread(&mut self, stage: &Stage) -> bool {
        let mut changed = false;
        for (index, step) in stage.code.steps.iter().enumerate() {
            let operands = step.kind.operands();
            let inherits = operands.iter().any(|&operand| self.varies[operand]);
            let marked = match step.kind {
                StepKind::Load(load) if !stage.loads[load].is_uniform() => &mut self.varies[index],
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
                    &mut self.diverges[self.block[index].unwrap_or(index)]
                }
                _ => &mut self.varies[index],
            };
            changed |= !std::mem::replace(marked, true);
        }
        changed
    }

    /// The blocks around `step` that began after `since`, from the inside out.
    fn blocks_since(&self, step: usize, since: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.block[step], |&head| self.block[head])
            .take_while(move |&head| head > since)
    }

    /// Whether some lanes that made `object` may not take part in `step`.
    pub fn is_masked(&self, step: usize, object: usize) -> bool {
        self.blocks_since(step, object).any(|head| self.diverges[head])
    }

    /// For each step, the last one during which it is needed. `steps` are the code's, as paired.
    pub fn last_uses(&self, steps: &[Option<StepKind>], results: &[usize]) -> Vec<usize> {
        let is_loop =
            |&head: &usize| matches!(steps[head], Some(StepKind::Control(Control::Loop, _)));
        let mut last: Vec<_> = (0..steps.len()).collect();
        for (index, step) in steps.iter().enumerate() {
            // A loop looks at its count at every turn.
            let own = if is_loop(&index) { self.end[index] } else { index };
            for &operand in step.iter().flat_map(StepKind::operands) {
                let outermost = self.blocks_since(index, operand).filter(is_loop).last();
                last[operand] = last[operand].max(outermost.map_or(own, |head| self.end[head]));
            }
        }
        results.iter().for_each(|&result| last[result] = usize::MAX);
        last
    }
}
