//! From a trace to nodes of a graph.
//!
//! A stage computes its nodes in the order of their ids, and each control node uses the one before
//! it. So code with loops or branches is written out in order, with nothing shared.

use std::collections::HashMap;

use isobit_layout::{Layout, Shape};
use isobit_math::{Number, Width};

use super::Word;
use super::column::ColumnData;
use super::trace::{StepKind, Trace, TraceStep};
use crate::DType;
use crate::error::{Result, fail};
use crate::graph::{Buffer, Control, Graph, Id, NodeKind, Output, View};

/// What an output holds.
pub enum DeclaredOutput {
    /// A word for each lane.
    Lanes(Word),
    /// So many rows, which `Store`s fill.
    Rows(u64),
}

impl Trace {
    pub fn finish(
        mut self,
        lanes: u64,
        wanted: Vec<(String, DType, DeclaredOutput)>,
    ) -> Result<Graph> {
        if !self.is_closed() {
            fail!(Value, "a loop or branch was left unfinished");
        }
        let word = |output: &(_, _, DeclaredOutput)| match output.2 {
            DeclaredOutput::Lanes(word) => word,
            DeclaredOutput::Rows(_) => Word::new(0),
        };
        let (ids, last) = self.lower(lanes, &wanted.iter().map(word).collect::<Vec<_>>(), true)?;
        let mut outputs = Vec::new();
        for ((name, dtype, wanted), id) in wanted.into_iter().zip(ids) {
            let (shape, part) = match wanted {
                DeclaredOutput::Lanes(_) if dtype.size() == 8 => (vec![lanes], id),
                DeclaredOutput::Lanes(_) => {
                    (vec![lanes], self.graph.convert(Number::U64, Number::U32, id))
                }
                DeclaredOutput::Rows(rows) => {
                    let kind =
                        NodeKind::Control(Control::Stored(outputs.len()), vec![last.unwrap_or(id)]);
                    (vec![rows, lanes], self.graph.append(kind, Width::W64, lanes))
                }
            };
            Layout::row_major(&shape)?;
            outputs.push(Output { name, dtype, shape: shape.into(), parts: [part][..].into() });
        }
        Ok(Graph {
            nodes: self.graph.nodes.take(),
            temporaries: self.graph.temporaries.take(),
            inputs: self.graph.inputs,
            outputs,
            checks: Vec::new(),
            convolutions: Vec::new(),
            pins_floats: false,
        })
    }

    /// The nodes of `words` at `lanes` lanes, and the last control node that they need. The
    /// program's stores are among those if `stores`.
    pub fn lower(
        &mut self,
        lanes: u64,
        words: &[Word],
        stores: bool,
    ) -> Result<(Vec<Id>, Option<Id>)> {
        let results: Vec<_> = words.iter().map(|&word| self.step(word)).collect();
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        if results.iter().any(|&step| self.steps[step].scope != 0) {
            fail!(Value, "a value inside a loop or branch cannot be folded across lanes");
        }
        let is_store =
            |&step: &usize| matches!(self.steps[step].kind, StepKind::Control(Control::Store(_)));
        let mut roots = results.clone();
        roots.extend((0..if stores { self.steps.len() } else { 0 }).filter(is_store));
        let needed = self.needed(roots, lanes);
        let order = self.scopes[0].steps.iter().copied().filter(|&step| needed[step]);
        let ordered =
            order.clone().any(|step| matches!(self.steps[step].kind, StepKind::Control(_)));

        let mut writer =
            NodeWriter { trace: self, lanes, ordered: false, ids: HashMap::new(), last: None };
        // What the host computes is shared by all scopes, so it comes before them.
        for everything in [false, true] {
            writer.ordered = everything && ordered;
            for index in order.clone() {
                let step = &self.steps[index];
                if !writer.ids.contains_key(&index) && (everything || writer.is_host(step)) {
                    let id = writer.step(step)?;
                    writer.ids.insert(index, id);
                }
            }
        }
        let result = |step: &usize| match (writer.ids[step], writer.last) {
            (id, None) => id,
            (id, Some(last)) => {
                writer.add(NodeKind::Control(Control::Result, vec![id, last]), Width::W64)
            }
        };
        Ok((results.iter().map(result).collect(), writer.last))
    }

    /// Whether each step is needed for `roots`.
    fn needed(&self, mut roots: Vec<usize>, lanes: u64) -> Vec<bool> {
        let mut needed = vec![false; self.steps.len()];
        while let Some(index) = roots.pop() {
            let step = &self.steps[index];
            if std::mem::replace(&mut needed[index], true) || is_load(step.kind, lanes) {
                continue;
            }
            roots.extend(step.operands.iter().chain(&step.attached));
            let scope = &self.scopes[step.scope];
            roots.extend(scope.head.into_iter().chain(self.scopes[scope.outer].head));
        }
        needed
    }
}

/// Whether this is a strided read that stays inside its column.
fn is_load(kind: StepKind, lanes: u64) -> bool {
    let StepKind::Strided { data, first, stride } = kind else { return false };
    let last = i128::from(first) + i128::from(stride) * i128::from(lanes.saturating_sub(1));
    [first.into(), last].iter().all(|index| (0..i128::from(data.len)).contains(index))
}

struct NodeWriter<'a> {
    trace: &'a Trace,
    lanes: u64,
    /// Whether nodes must keep their order.
    ordered: bool,
    ids: HashMap<usize, Id>,
    last: Option<Id>,
}

impl NodeWriter<'_> {
    fn is_host(&self, step: &TraceStep) -> bool {
        let nodes = self.trace.graph.nodes.borrow();
        matches!(step.kind, StepKind::Node(_) | StepKind::Op(_) | StepKind::Convert(..))
            && step.operands.iter().all(|step| self.ids.get(step).is_some_and(|&id| nodes[id].host))
    }

    fn add(&self, kind: NodeKind, width: Width) -> Id {
        match self.ordered {
            true => self.trace.graph.append(kind, width, self.lanes),
            false => self.trace.graph.add(kind, width, Shape::new()),
        }
    }

    /// A loaded element as 64 bits.
    fn widened(&self, id: Id, element: Number) -> Id {
        let from = if element.is_signed() { Number::I32 } else { Number::U32 };
        if element.size() == 8 {
            id
        } else {
            self.add(NodeKind::Convert(from, Number::I64, id), Width::W64)
        }
    }

    fn load(&self, buffer: Buffer, element: Number, offset: i64, stride: i64) -> Result<Id> {
        let layout = Layout::strided(&[self.lanes], &[stride])?;
        Ok(self.widened(self.trace.graph.load(View { buffer, element, offset, layout }), element))
    }

    fn step(&mut self, step: &TraceStep) -> Result<Id> {
        let operands = step.operands.iter().map(|operand| self.ids[operand]);
        let first = || self.ids[&step.operands[0]];
        Ok(match step.kind {
            StepKind::Node(id) => id,
            StepKind::Lane => self.load(Buffer::Offsets, Number::U64, 0, 1)?,
            StepKind::Strided { data, first, stride } if is_load(step.kind, self.lanes) => {
                self.load(data.buffer, data.element, first, stride)?
            }
            StepKind::Strided { .. } | StepKind::Final => first(),
            StepKind::Gather(ColumnData { buffer, element, .. }) => {
                let id = self.add(
                    NodeKind::Gather(buffer, element, first()),
                    Width::holding(element.size()),
                );
                self.widened(id, element)
            }
            StepKind::Op(op) => self.add(NodeKind::Op(op, operands.collect()), Width::W64),
            StepKind::Convert(from, to) => {
                self.add(NodeKind::Convert(from, to, first()), Width::W64)
            }
            StepKind::Control(control) => {
                let id = self.add(
                    NodeKind::Control(control, operands.chain(self.last).collect()),
                    Width::W64,
                );
                *self.last.insert(id)
            }
        })
    }
}
