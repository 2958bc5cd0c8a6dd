//! The part of a graph between cuts, as a kernel for any number of rows.

use std::collections::{BTreeMap, BTreeSet};

use isobit::ir::Graph;
use isobit::ir::graph::{Buffer, Id, NodeKind, Output, Source};
use isobit::{Argument, Device, Kernel, Layout, ViewMut};

use crate::Result;
use crate::cuts::{Cuts, ROWS};
use crate::form::is_uniform;
use crate::inputs::describe;

pub struct Piece {
    /// For [`ROWS`] rows. Its inputs are the whole graph's, and then those that are `supplied`.
    graph: Graph,
    /// The cuts that it reads.
    pub supplied: Vec<usize>,
}

impl Piece {
    /// What computes `outputs` of `whole`, and makes these of its checks, without crossing a cut.
    pub fn new(
        whole: &Graph,
        cuts: &Cuts,
        mut outputs: Vec<Output>,
        mut checks: Vec<(usize, isobit::ir::Error)>,
    ) -> Self {
        let (mut ids, mut own, mut supplied) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut stack: Vec<_> = outputs.iter().flat_map(|output| output.parts.clone()).collect();
        let mut visit = |index: usize, stack: &mut Vec<Id>| {
            if cuts.cuts.contains_key(&index) {
                supplied.insert(index);
            } else if own.insert(index) {
                stack.extend(whole.temporaries[index].source.operands());
            }
        };
        checks.iter().for_each(|check| visit(check.0, &mut stack));
        while let Some(id) = stack.pop() {
            let kind = &whole.nodes[id].kind;
            if ids.insert(id) {
                stack.extend(kind.operands());
                if let Some(Buffer::Temporary(index)) = kind.buffer() {
                    visit(index, &mut stack);
                }
            }
        }

        let numbered =
            |set: &BTreeSet<usize>| set.iter().copied().zip(0..).collect::<BTreeMap<_, usize>>();
        let (new_id, new_temporary, new_input) =
            (numbered(&ids), numbered(&own), numbered(&supplied));
        let node = |&id: &Id| {
            let mut node = whole.nodes[id].clone();
            node.kind = node.kind.with_operands(|id| new_id[&id]);
            if let NodeKind::Load(isobit::ir::graph::View { buffer, .. })
            | NodeKind::Gather(buffer, ..) = &mut node.kind
                && let Buffer::Temporary(index) = *buffer
            {
                *buffer = match new_input.get(&index) {
                    Some(place) => Buffer::Input(whole.inputs.len() + place),
                    None => Buffer::Temporary(new_temporary[&index]),
                };
            }
            node
        };
        let renumber = |id: &mut Id| *id = new_id[id];
        let temporary = |&index: &usize| {
            let mut temporary = whole.temporaries[index].clone();
            match &mut temporary.source {
                Source::Fold { operands, .. } | Source::Product { operands, .. } => {
                    operands.iter_mut().for_each(renumber)
                }
                Source::Pieces(pieces) => {
                    pieces.iter_mut().for_each(|piece| renumber(&mut piece.0))
                }
            }
            temporary.shift = None;
            temporary
        };
        outputs.iter_mut().flat_map(|output| &mut output.parts).for_each(renumber);
        checks.iter_mut().for_each(|check| check.0 = new_temporary[&check.0]);
        let graph = Graph {
            inputs: Vec::new(),
            nodes: ids.iter().map(node).collect(),
            temporaries: own.iter().map(temporary).collect(),
            outputs,
            checks,
            pins_floats: whole.pins_floats,
        };
        Self { graph, supplied: supplied.into_iter().collect() }
    }

    pub fn outputs(&self) -> &[Output] {
        &self.graph.outputs
    }

    /// The kernel for this many rows, with every output a column.
    pub fn kernel(&self, rows: usize, arguments: &[Argument], device: &Device) -> Result<Kernel> {
        let (mut graph, rows) = (self.graph.clone(), rows as u64);
        for node in graph.nodes.iter_mut().filter(|node| *node.shape == [ROWS]) {
            node.shape[0] = rows;
            if let NodeKind::Load(view) = &mut node.kind {
                view.layout = Layout::strided(&[rows], &[(!is_uniform(view)).into()])?;
            }
        }
        graph.outputs.iter_mut().for_each(|output| output.shape = [rows][..].into());
        graph.inputs = arguments.iter().map(describe).collect::<std::result::Result<_, _>>()?;
        Ok(Kernel::from_graph(graph, device))
    }

    /// Computes `rows` rows into each of `columns`, from row `start` on.
    pub fn run<'a>(
        &self,
        (start, rows): (usize, usize),
        arguments: &[Argument],
        columns: impl Iterator<Item = &'a mut [u8]>,
        device: &Device,
    ) -> Result<()> {
        let (layout, mut views) = (Layout::row_major(&[rows as u64])?, Vec::new());
        for (bytes, output) in columns.zip(self.outputs()) {
            views.push(ViewMut::from_bytes(bytes, output.dtype, layout.clone(), start as u64)?);
        }
        Ok(self.kernel(rows, arguments, device)?.run(arguments, &mut views)?)
    }
}
