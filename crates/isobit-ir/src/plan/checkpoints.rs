//! Storing a long expression that stage after stage would compute again.
//!
//! A stage computes its elementwise operands itself, which is quicker than memory. But when
//! `a = a - mean(a)` is repeated, each mean would repeat all the subtractions before it. A checkpoint
//! stores such a value, so that all the stages' code together grows only as the graph does.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::graph::{Graph, Id, Input, Node, NodeKind, View, reachable_by_id};

/// A node is repeated once this many stages have computed it. No one function has so many.
const REPEATED: u8 = 8;
/// The most repeated operations that a stage computes again. They cost about a pass over memory.
const CHEAP: usize = 32;
/// A node that this many stages compute is used at many places along a chain, which checkpoints at
/// the chain's end do not help. A chain that only grows is cut within `REPEATED + CHEAP` stages.
const OVERUSED: u8 = 64;
/// The elements of a checkpoint that is always small enough.
const SMALL: u64 = 1 << 20;

pub struct Checkpoints<'a> {
    nodes: &'a [Node],
    /// The most elements of a checkpoint. What is larger than every array, such as the distances
    /// of all pairs, may fit in no memory.
    largest: u64,
    /// For each node, the stages that have computed it.
    stages: Vec<u8>,
    /// Where the checkpoints are.
    pub stored: HashMap<Id, View>,
}

fn size(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |size, &extent| size.saturating_mul(extent))
}

impl<'a> Checkpoints<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let inputs = graph.inputs.iter().map(|input| match input {
            Input::Array(_, layout) => layout.filter().size(),
            Input::Scalar(_) => 1,
        });
        let temporaries = graph.temporaries.iter().map(|temporary| size(&temporary.shape));
        let outputs = graph.outputs.iter().map(|output| size(&output.shape));
        Self {
            nodes: &graph.nodes,
            largest: inputs.chain(temporaries).chain(outputs).fold(SMALL, u64::max),
            stages: vec![0; graph.nodes.len()],
            stored: HashMap::default(),
        }
    }

    /// Whether a stage is given the node's value, and so needs none of its operands.
    fn is_given(&self, id: Id) -> bool {
        self.nodes[id].host || self.stored.contains_key(&id)
    }

    /// The nodes of a stage with these results, in order.
    pub fn nodes_for(&self, results: &[Id]) -> Vec<Id> {
        reachable_by_id(self.nodes, results, |id| self.is_given(id))
    }

    /// Notes that a stage computes these nodes.
    pub fn count(&mut self, ids: &[Id]) {
        for &id in ids {
            self.stages[id] = self.stages[id].saturating_add(1);
        }
    }

    /// The nodes to store before the stage that has the nodes `ids` and these results.
    pub fn due(&self, ids: &[Id], results: &[Id]) -> BTreeSet<Id> {
        let is_repeated = |id: Id| {
            self.stages[id] >= REPEATED
                && !self.is_given(id)
                && !self.nodes[id].kind.operands().is_empty()
                && size(&self.nodes[id].shape) <= self.largest
        };
        // A lane program's values belong to the turns of its loops.
        let is_control = |&id: &Id| matches!(self.nodes[id].kind, NodeKind::Control(..));
        let mut due = BTreeSet::new();
        if ids.iter().filter(|&&id| is_repeated(id)).count() <= CHEAP || ids.iter().any(is_control)
        {
            return due;
        }

        // The operations behind each repeated node, counting a shared one at each use.
        let mut costs = HashMap::<Id, usize>::default();
        let mut ends = results.to_vec();
        for &id in ids.iter().filter(|&&id| !self.is_given(id)) {
            let operands = self.nodes[id].kind.operands();
            if !is_repeated(id) {
                ends.extend(operands);
                continue;
            }
            let behind = operands.iter().filter_map(|operand| costs.get(operand).copied());
            let cost = behind.fold(1, usize::saturating_add);
            if cost > CHEAP && self.stages[id] >= OVERUSED {
                due.insert(id);
            } else {
                costs.insert(id, cost);
            }
        }
        due.extend(ends.into_iter().filter(|id| costs.get(id).is_some_and(|&cost| cost > CHEAP)));
        due
    }
}
