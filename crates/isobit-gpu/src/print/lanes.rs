//! The control steps of a lane program as C statements.
//!
//! A thread's arrays and exact accumulators are in the stage's own memory: first the arrays, with
//! each word of all threads together, then each thread's slots.

use isobit_ir::graph::Control;
use isobit_ir::plan::{Blocks, Code, LaneOffsets, StepKind};
use isobit_math::exact_sum::Statistic;

use super::{Folds, word_type};

/// Where a code's arrays and accumulators are.
pub struct LaneMemory {
    arrays: LaneOffsets,
    /// In slots.
    sums: LaneOffsets,
    /// The statistics of the accumulators. Each is one of `folds`.
    statistics: Vec<Statistic>,
    pub folds: Folds,
}

impl LaneMemory {
    pub fn new(code: &Code) -> Self {
        let mut statistics = Vec::new();
        for step in &code.steps {
            if let StepKind::Control(Control::Accumulator(statistic), _) = step.kind
                && !statistics.contains(&statistic)
            {
                statistics.push(statistic);
            }
        }
        let blocks = Blocks::new(code);
        let sums =
            blocks.allocate(|control| matches!(control, Control::Accumulator(_)).then_some(1));
        Self { arrays: blocks.arrays(), sums, folds: Folds::of_statistics(&statistics), statistics }
    }

    pub fn has_sums(&self) -> bool {
        self.sums.size > 0
    }

    /// The words of memory that each thread needs.
    pub fn words(&self) -> u64 {
        self.arrays.size as u64 + self.sums.size as u64 * self.folds.slot()
    }

    /// The statements that come before all steps. `memory` points to the stage's own.
    pub(super) fn declarations(&self, memory: &str) -> String {
        let arrays = self.arrays.size;
        let slots = self.sums.size as u64 * self.folds.slot();
        let totals: String =
            (0..self.sums.size).map(|sum| format!("  Total total{sum};\n")).collect();
        format!(
            "  GLOBAL u64 *arrays = {memory} + THREAD;\n  \
               GLOBAL i64 *slots = (GLOBAL i64 *){memory} + THREADS * {arrays} + THREAD * {slots};\n{totals}"
        )
    }

    /// The statement of the step with this index. `target` gives the pointer of a gather.
    pub(super) fn statement(
        &self,
        code: &Code,
        index: usize,
        control: Control,
        target: impl FnOnce(usize) -> String,
    ) -> String {
        let operands = code.steps[index].kind.operands();
        // Each arm below reads only the operands that its step has.
        let [a, b, c, d] = std::array::from_fn(|i| operands.get(i).copied().unwrap_or(usize::MAX));
        let element = || format!("arrays[({} + (i64)v{b}) * THREADS]", self.arrays.starts[a]);
        let accumulator = || {
            let fold = match code.steps[a].kind {
                StepKind::Control(Control::Accumulator(statistic), _) => {
                    self.statistics.iter().position(|&known| known == statistic)
                }
                _ => None,
            };
            let fold = fold.expect("the first operand is one of the code's accumulators");
            format!("{fold}, &total{}", self.sums.starts[a])
        };
        match control {
            Control::Variable => {
                format!("  {} v{index} = v{a};\n", word_type(code.steps[index].width))
            }
            Control::Assign => format!("  v{a} = v{b};\n"),
            Control::Loop => format!(
                "#pragma unroll 1\n  for (u64 v{index} = 0; (i64)v{index} < (i64)v{a}; v{index}++) {{\n"
            ),
            Control::Leave => format!("  if (v{a}) break;\n"),
            Control::If => format!("  if (v{a}) {{\n"),
            Control::End => "  }\n".into(),
            Control::Read => format!("  const u64 v{index} = {};\n", element()),
            Control::Write => format!("  {} = v{c};\n", element()),
            Control::Push => {
                let slot = self.sums.starts[a] as u64 * self.folds.slot();
                format!("  lane_push({}, slots + {slot}, v{b}, v{c}, v{d});\n", accumulator())
            }
            Control::Round => {
                format!("  const u64 v{index} = lane_round({}, v{b});\n", accumulator())
            }
            Control::Store(gather) => format!("  {}[(i64)v{a}] = v{b};\n", target(gather)),
            Control::Array(_) | Control::Accumulator(_) | Control::Result | Control::Stored(_) => {
                String::new()
            }
        }
    }
}
