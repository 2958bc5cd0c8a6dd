//! A recurrence down a column that comes in batches, and whose groups may be interleaved.

use std::sync::Arc;

use isobit_layout::Layout;
use isobit_math::Width;
use isobit_math::op::Op;

use super::{Kept, Loop, Role};
use crate::DType;
use crate::error::Result;
use crate::graph::{Builder, Graph, Input, Output, Settings, Source, Temporary};
use crate::plan::{Code, StepKind};

/// A loop at a cut. The cut's operands are the loop's, and then the rows' keys.
#[derive(Clone, Debug)]
pub struct Recurrence {
    pub(crate) program: Arc<Loop>,
    /// The carried value that the cut's temporary holds.
    pub result: usize,
    /// The width of each of the loop's operands.
    pub(crate) widths: Vec<Width>,
}

impl Recurrence {
    /// The number of carried values, whose operands come first.
    pub fn carried(&self) -> usize {
        self.program.carried()
    }

    /// Whether an operand has the same word in every row.
    pub fn is_fixed(&self, operand: usize) -> bool {
        self.program.roles[operand] == Role::Fixed
    }

    /// The graph for so many rows, laid out group by group. Its outputs are the carried words after
    /// each row.
    ///
    /// It takes the words of each of the loop's operands: one if that is fixed, and else one a row.
    /// A last column of bools marks the rows where a group starts, and there the carried operands
    /// give the values to go on from.
    pub fn graph(&self, rows: u64) -> Result<Graph> {
        let carried = self.carried();
        let column = Layout::row_major(&[rows])?;
        let mut inputs = Vec::new();
        for (operand, &width) in self.widths.iter().enumerate() {
            let layout =
                if self.is_fixed(operand) { Layout::row_major(&[])? } else { column.clone() };
            inputs.push(Input::Array(DType::word(width), layout));
        }
        inputs.push(Input::Array(DType::Bool, column.clone()));
        let graph = Builder::new(inputs, Settings::default());
        // The first row starts a group, so nothing sees these first values.
        let mut operands: Vec<_> =
            self.widths[..carried].iter().map(|&width| graph.constant(0, width)).collect();
        for (operand, &width) in self.widths.iter().enumerate() {
            operands.push(graph.input(operand)?.to_real(&graph, DType::word(width))?.exact);
        }
        let starts = graph.input(self.widths.len())?.to_real(&graph, DType::Bool)?.exact;
        operands.extend([Width::W32, Width::W64].map(|width| graph.truth(starts, width)));

        let program = Arc::new(self.restarting(rows));
        let output = |(index, &width): (usize, &Width)| {
            let source = Source::Loop {
                program: program.clone(),
                operands: operands[..].into(),
                result: Kept::Every(index),
            };
            let (_, words) = graph.temporary(Temporary { source, width, shape: column.shape() })?;
            let name = format!("carried {index}");
            Ok(Output {
                name,
                dtype: DType::word(width),
                shape: column.shape(),
                parts: [words][..].into(),
            })
        };
        let outputs =
            self.widths[..carried].iter().enumerate().map(output).collect::<Result<_>>()?;
        Ok(graph.finish(outputs))
    }

    /// The loop whose operands are new carried ones, all of this one's, and whether a group starts,
    /// in each width.
    fn restarting(&self, turns: u64) -> Loop {
        let Loop { body: old, roles, axis, .. } = &*self.program;
        let carried = self.carried();
        let mut body = Code::default();
        let mut places = Vec::new();
        for step in &old.steps {
            let mut kind = step.kind.clone();
            kind.operands_mut().iter_mut().for_each(|operand| *operand = places[*operand]);
            places.push(match kind {
                StepKind::Load(operand) if operand < carried => {
                    let starts = carried + roles.len() + usize::from(step.width == Width::W64);
                    let choice = [starts, carried + operand, operand]
                        .map(|load| body.push(StepKind::Load(load), step.width));
                    body.push_op(Op::Select, &choice)
                }
                StepKind::Load(operand) => body.push(StepKind::Load(carried + operand), step.width),
                kind => body.push(kind, step.width),
            });
        }
        body.results = old.results.iter().map(|&result| places[result]).collect();
        let given = roles.iter().map(|&role| if role == Role::Fixed { role } else { Role::Walked });
        let roles =
            roles[..carried].iter().copied().chain(given).chain([Role::Walked; 2]).collect();
        Loop { body, roles, turns, axis: *axis }
    }
}
