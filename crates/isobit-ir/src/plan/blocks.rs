//! The loops and branches of a code, and how long its steps live.

use foldhash::HashMap;

use super::{Code, StepKind};
use crate::graph::Control;

/// The structure of a code. A block is named by the index of its `Loop` or `If`.
pub struct Blocks<'a> {
    code: &'a Code,
    /// For each step, the innermost block around it. A head is outside its block, an `End` inside.
    outer: Vec<Option<usize>>,
    /// For each block, its `End`.
    end: Vec<usize>,
}

/// Places in a lane's own memory.
#[derive(Clone, Debug, Default)]
pub struct LaneOffsets {
    /// For each step that takes some, where it starts.
    pub starts: Vec<usize>,
    /// How much there is.
    pub size: usize,
}

impl<'a> Blocks<'a> {
    /// Those of `code`.
    pub fn new(code: &'a Code) -> Self {
        let mut outer = Vec::new();
        let mut end = vec![0; code.steps.len()];
        let mut open = Vec::new();
        for (index, step) in code.steps.iter().enumerate() {
            outer.push(open.last().copied());
            match step.kind {
                StepKind::Control(Control::Loop | Control::If, _) => open.push(index),
                StepKind::Control(Control::End, _) => {
                    open.pop().into_iter().for_each(|head| end[head] = index);
                }
                _ => {}
            }
        }
        Self { code, outer, end }
    }

    /// The blocks around `step`, from the inside out.
    pub fn around(&self, step: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.outer[step], |&head| self.outer[head])
    }

    /// For each step, the last one during which it is needed.
    pub fn last_uses(&self) -> Vec<usize> {
        let steps = &self.code.steps;
        let is_loop =
            |&head: &usize| matches!(steps[head].kind, StepKind::Control(Control::Loop, _));
        let mut last: Vec<_> = (0..steps.len()).collect();
        for (index, step) in steps.iter().enumerate() {
            // A loop looks at its count at every turn.
            let own = if is_loop(&index) { self.end[index] } else { index };
            for &operand in step.kind.operands() {
                let later = self.around(index).take_while(|&head| head > operand);
                let outermost = later.filter(is_loop).last();
                last[operand] = last[operand].max(outermost.map_or(own, |head| self.end[head]));
            }
        }
        self.code.results.iter().for_each(|&result| last[result] = usize::MAX);
        last
    }

    /// Memory for the control steps that have a `size`. One takes over from a dead one of its size.
    pub fn allocate(&self, size: impl Fn(Control) -> Option<usize>) -> LaneOffsets {
        let steps = &self.code.steps;
        let last = self.last_uses();
        let mut offsets = LaneOffsets { starts: vec![0; steps.len()], size: 0 };
        let mut holders = HashMap::<usize, Vec<usize>>::default();
        for (index, step) in steps.iter().enumerate() {
            let StepKind::Control(control, _) = step.kind else { continue };
            let Some(size) = size(control) else { continue };
            let holders = holders.entry(size).or_default();
            if let Some(dead) = holders.iter_mut().find(|holder| last[**holder] < index) {
                offsets.starts[index] = offsets.starts[std::mem::replace(dead, index)];
            } else {
                holders.push(index);
                offsets.starts[index] = offsets.size;
                offsets.size += size;
            }
        }
        offsets
    }

    /// Memory for the arrays, in words.
    pub fn arrays(&self) -> LaneOffsets {
        self.allocate(|control| if let Control::Array(len) = control { Some(len) } else { None })
    }

    /// Numbers for the accumulators.
    pub fn accumulators(&self) -> LaneOffsets {
        self.allocate(|control| matches!(control, Control::Accumulator(_)).then_some(1))
    }
}
