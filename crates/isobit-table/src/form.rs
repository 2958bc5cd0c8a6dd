//! What the rows of a table's output are.

use isobit::ir::Graph;
use isobit::ir::graph::{Buffer, Id, NodeKind, Reach, Source, View, reachable};

use crate::inputs::Inputs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The table's own rows. A result with one value is repeated on each.
    Rows,
    /// One row for each group.
    Groups,
    /// One row, of totals.
    Totals,
    /// Arrays of other shapes, which have nothing to do with the table's rows.
    Arrays,
}

impl Form {
    /// The form of a graph for a table of this many rows.
    pub fn of(graph: &Graph, inputs: &Inputs, rows: u64) -> Self {
        let shapes = || graph.outputs.iter().map(|output| &output.shape[..]);
        let roots: Vec<_> = graph.outputs.iter().flat_map(|output| output.parts.clone()).collect();
        if !shapes().all(|shape| matches!(shape, [] | [1]) || shape == [rows]) {
            Self::Arrays
        } else if inputs.key.is_some_and(|key| is_one_in_each_group(graph, &roots, key)) {
            Self::Groups
        } else if inputs.column_count() == 0 || shapes().any(|shape| shape == [rows]) {
            Self::Rows
        } else {
            Self::Totals
        }
    }
}

/// Whether a view is all of a vector, in order.
pub fn is_in_order(view: &View) -> bool {
    view.offset == 0 && view.layout.rank() == 1 && view.layout.is_row_major()
}

/// Whether all of a view's elements are one.
pub fn is_uniform(view: &View) -> bool {
    view.layout.leaves().iter().all(|mode| mode.stride == 0)
}

/// Whether these nodes differ between rows only through folds over the groups of input `key`.
fn is_one_in_each_group(graph: &Graph, roots: &[Id], key: usize) -> bool {
    let is_key = |&id: &Id| match &graph.nodes[id].kind {
        NodeKind::Load(view) => view.buffer == Buffer::Input(key) && is_in_order(view),
        _ => false,
    };
    let is_by_key = |buffer| match buffer {
        Buffer::Temporary(index) => matches!(
            &graph.temporaries[index].source,
            Source::Fold { reach: Reach::Group, operands, .. } if operands.last().is_some_and(is_key)
        ),
        _ => false,
    };
    reachable(&graph.nodes, roots, |node| node.host).into_iter().all(|id| {
        match &graph.nodes[id].kind {
            NodeKind::Load(view) => is_uniform(view) || is_in_order(view) && is_by_key(view.buffer),
            _ => true,
        }
    })
}
