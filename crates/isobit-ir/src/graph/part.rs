//! The part of a graph between cuts, for any number of rows.

use isobit_layout::Layout;

use super::{Buffer, Graph, Id, Input, NodeKind, Output, View};
use crate::Kind;
use crate::error::{Result, fail};

/// Where an input of a [`Part`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Port {
    /// An input of the whole graph.
    Input(usize),
    /// A temporary of the whole graph, which the caller makes.
    Temporary(usize),
    /// A node that an earlier part has [kept](Part::kept).
    Node(Id),
}

/// Whether the lengths of a graph's open axes are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lengths {
    Known,
    /// Every open node is then a column, which stands for one row.
    Unknown,
}

/// What computes some of a graph's nodes without crossing a cut.
#[derive(Clone, Debug)]
pub struct Part {
    graph: Graph,
    ports: Vec<Port>,
    /// For each port, whether it is a column of any length.
    is_column: Vec<bool>,
    lengths: Lengths,
    kept: Vec<Id>,
}

impl Part {
    pub(super) fn new(graph: Graph, lengths: Lengths, ports: Vec<Port>, kept: Vec<Id>) -> Self {
        let mut is_column = vec![false; ports.len()];
        for node in graph.nodes.iter().filter(|node| !node.open.is_empty()) {
            if let NodeKind::Load(View { buffer: Buffer::Input(index), .. }) = node.kind {
                is_column[index] = lengths == Lengths::Unknown;
            }
        }
        Self { graph, ports, is_column, lengths, kept }
    }

    /// For each of its inputs, where that comes from.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// The outputs that it was asked for, and then the words of each node that it keeps. A column
    /// of unknown length has the shape of one row.
    pub fn outputs(&self) -> &[Output] {
        &self.graph.outputs
    }

    /// The nodes of the whole graph that it hands on to later parts.
    pub fn kept(&self) -> impl ExactSizeIterator<Item = Port> {
        self.kept.iter().map(|&id| Port::Node(id))
    }

    /// Its inputs, with dense columns of this many rows where the length is unknown.
    pub fn inputs(&self, rows: u64) -> Result<Vec<Input>> {
        let sized = |(input, is_column): (&Input, &bool)| match input {
            Input::Array(dtype, _) if *is_column => {
                Ok(Input::Array(*dtype, Layout::row_major(&[rows])?))
            }
            _ => Ok(input.clone()),
        };
        self.graph.inputs.iter().zip(&self.is_column).map(sized).collect()
    }

    /// Its graph for these inputs, whose columns may have any one length and any layouts.
    pub fn graph(&self, inputs: Vec<Input>) -> Result<Graph> {
        let rows = self.rows(&inputs)?;
        let mut graph = Graph { inputs, ..self.graph.clone() };
        if self.lengths == Lengths::Known {
            return Ok(graph);
        }
        for node in graph.nodes.iter_mut().filter(|node| !node.open.is_empty()) {
            node.shape[0] = rows;
            if let NodeKind::Load(View { buffer: Buffer::Input(index), layout, .. }) =
                &mut node.kind
                && let Input::Array(dtype, given) = &graph.inputs[*index]
            {
                *layout = given.scaled(if dtype.kind() == Kind::Complex { 2 } else { 1 })?;
            }
            // The result of an elementwise loop.
            if let NodeKind::Load(View { buffer: Buffer::Temporary(index), layout, .. }) =
                &mut node.kind
            {
                graph.temporaries[*index].shape[0] = rows;
                *layout = Layout::row_major(&[rows])?;
            }
        }
        for output in &mut graph.outputs {
            if output.parts.iter().any(|&id| !graph.nodes[id].open.is_empty()) {
                output.shape[0] = rows;
            }
        }
        Ok(graph)
    }

    /// Checks the inputs, and gives the length of their columns. Without any, one row will do: it
    /// broadcasts to all.
    fn rows(&self, inputs: &[Input]) -> Result<u64> {
        if inputs.len() != self.ports.len() {
            fail!(Value, "the part takes {} inputs, not {}", self.ports.len(), inputs.len());
        }
        let mut rows = None;
        for (index, pair) in self.graph.inputs.iter().zip(inputs).enumerate() {
            match pair {
                (Input::Array(own, _), Input::Array(dtype, layout)) if self.is_column[index] => {
                    let length = *rows.get_or_insert(layout.size());
                    if own != dtype || *layout.shape() != [length] {
                        fail!(Value, "input {index} must be a column of {length} {own}");
                    }
                }
                // With one element, as a total has, the layout says nothing.
                (Input::Array(own, ours), Input::Array(dtype, layout))
                    if own == dtype && ours.size() == 1 && layout.size() == 1 => {}
                (_, given) => self.graph.check_input(index, given)?,
            }
        }
        Ok(rows.unwrap_or(1))
    }
}
