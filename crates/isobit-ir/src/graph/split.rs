//! Parts of a graph as graphs of their own.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use isobit_layout::Layout;
use isobit_math::Width;
use isobit_math::op::Op;

use super::{
    Buffer, Graph, Id, Input, Lengths, Node, NodeKind, Output, Part, Port, Source, View, word,
};
use crate::error::Result;
use crate::{DType, Error};

/// A part with more nodes than this hands on those that later parts need. Computing a smaller one
/// again is cheaper than storing, and the limit keeps a long chain of parts linear.
const MOST_RECOMPUTED: usize = 128;

/// Splits a graph into parts that run in turn.
pub(crate) struct Splitter<'a> {
    lengths: Lengths,
    whole: &'a Graph,
    /// The temporaries that the caller makes.
    cuts: &'a dyn Fn(usize) -> bool,
    /// For each node, the uses of it that no part has made yet.
    uses: HashMap<Id, usize>,
    /// The nodes that some part has computed.
    computed: HashSet<Id>,
    kept: HashSet<Id>,
    /// See [`trusted_offsets`].
    trusted: HashSet<Id>,
}

/// What some nodes need, up to the ports.
#[derive(Default)]
struct Needs {
    nodes: BTreeSet<Id>,
    temporaries: BTreeSet<usize>,
    ports: BTreeSet<Port>,
}

impl Output {
    /// The words of a node, broadcast to `shape`.
    pub(crate) fn words(graph: &Graph, name: String, id: Id, shape: &[u64]) -> Self {
        let dtype = DType::word(graph.nodes[id].width);
        Self { name, dtype, shape: shape.into(), parts: [id][..].into() }
    }
}

impl DType {
    /// The type that carries words from one part to another.
    pub fn word(width: Width) -> Self {
        if width == Width::W64 { Self::U64 } else { Self::U32 }
    }
}

impl<'a> Splitter<'a> {
    /// `roots` are all the nodes that parts will be asked for.
    pub fn new(
        whole: &'a Graph,
        lengths: Lengths,
        cuts: &'a dyn Fn(usize) -> bool,
        roots: Vec<Id>,
    ) -> Self {
        let mut splitter = Self {
            whole,
            lengths,
            cuts,
            uses: HashMap::new(),
            computed: HashSet::new(),
            kept: HashSet::new(),
            trusted: trusted_offsets(whole),
        };
        let nodes = splitter.needs(roots.clone(), &[]).nodes;
        for &operand in nodes.iter().flat_map(|&id| whole.nodes[id].kind.operands()).chain(&roots) {
            *splitter.uses.entry(operand).or_default() += 1;
        }
        splitter
    }

    /// The last part, which computes the graph's outputs and makes the checks that are not cuts.
    pub fn last(self) -> Result<Part> {
        let whole = self.whole;
        let checks: Vec<_> =
            whole.checks.iter().filter(|check| !(self.cuts)(check.0)).cloned().collect();
        let needs = self.needs(roots(&whole.outputs), &checks);
        let graph = extract(whole, &needs, whole.outputs.clone(), checks)?;
        Ok(Part::new(graph, self.lengths, needs.ports.into_iter().collect(), Vec::new()))
    }

    /// The next part, which computes `outputs`. It may keep columns besides.
    pub fn part(&mut self, mut outputs: Vec<Output>) -> Result<Part> {
        let whole = self.whole;
        let roots = roots(&outputs);
        let needs = self.needs(roots.clone(), &[]);
        let new = needs.nodes.iter().filter(|&&id| self.computed.insert(id));
        for &used in new.flat_map(|&id| whole.nodes[id].kind.operands()).chain(&roots) {
            self.uses.entry(used).and_modify(|uses| *uses = uses.saturating_sub(1));
        }
        let is_worth_keeping = |id: &Id| {
            let node = &whole.nodes[*id];
            needs.nodes.len() > MOST_RECOMPUTED
                && self.uses.get(id).is_some_and(|&uses| uses > 0)
                && node.shape.len() == 1
                && !node.open.is_empty()
                && !node.kind.operands().is_empty()
                && !self.kept.contains(id)
                && !self.trusted.contains(id)
        };
        let kept: Vec<_> = needs.nodes.iter().copied().filter(is_worth_keeping).collect();
        let output = |&id: &Id| Output::words(whole, format!("%{id}"), id, &whole.nodes[id].shape);
        outputs.extend(kept.iter().map(output));
        let graph = extract(whole, &needs, outputs, Vec::new())?;
        self.kept.extend(&kept);
        Ok(Part::new(graph, self.lengths, needs.ports.into_iter().collect(), kept))
    }

    fn needs(&self, mut stack: Vec<Id>, checks: &[(usize, Error)]) -> Needs {
        let mut needs = Needs::default();
        checks.iter().for_each(|check| self.need_temporary(check.0, &mut needs, &mut stack));
        while let Some(id) = stack.pop() {
            if !needs.nodes.insert(id) {
                continue;
            }
            if self.kept.contains(&id) {
                needs.ports.insert(Port::Node(id));
                continue;
            }
            let kind = &self.whole.nodes[id].kind;
            stack.extend(kind.operands());
            match (kind, kind.buffer()) {
                (&NodeKind::Scalar(index, _), _) | (_, Some(Buffer::Input(index))) => {
                    needs.ports.insert(Port::Input(index));
                }
                (_, Some(Buffer::Temporary(index))) => {
                    self.need_temporary(index, &mut needs, &mut stack);
                }
                _ => {}
            }
        }
        needs
    }

    fn need_temporary(&self, index: usize, needs: &mut Needs, stack: &mut Vec<Id>) {
        if (self.cuts)(index) {
            needs.ports.insert(Port::Temporary(index));
        } else if needs.temporaries.insert(index) {
            stack.extend(self.whole.temporaries[index].source.operands());
        }
    }
}

/// The nodes from each gather's offset back to the clamp that keeps it in range. None may be a
/// port, because the caller can give a port any words.
fn trusted_offsets(graph: &Graph) -> HashSet<Id> {
    let gathers = graph.nodes.iter().filter(|node| matches!(node.kind, NodeKind::Gather(..)));
    let mut stack: Vec<Id> = gathers.flat_map(|node| node.kind.operands()).copied().collect();
    for temporary in &graph.temporaries {
        if let Source::Loop { program, operands, .. } = &temporary.source
            && program.gathers()
        {
            stack.extend(operands);
        }
    }
    let mut trusted = HashSet::new();
    while let Some(id) = stack.pop() {
        if !trusted.insert(id) {
            continue;
        }
        match &graph.nodes[id].kind {
            NodeKind::Op(Op::MinUnsigned, _) => {}
            &NodeKind::Load(View { buffer: Buffer::Temporary(index), .. }) => {
                stack.extend(graph.temporaries[index].source.operands());
            }
            kind => stack.extend(kind.operands()),
        }
    }
    trusted
}

fn roots(outputs: &[Output]) -> Vec<Id> {
    outputs.iter().flat_map(|output| output.parts.clone()).collect()
}

/// Each member's place in the set.
fn numbered<T: Copy + Ord>(set: &BTreeSet<T>) -> BTreeMap<T, usize> {
    set.iter().copied().zip(0..).collect()
}

/// The graph of `needs` alone, with everything numbered from 0.
fn extract(
    whole: &Graph,
    needs: &Needs,
    mut outputs: Vec<Output>,
    mut checks: Vec<(usize, Error)>,
) -> Result<Graph> {
    let new_id = numbered(&needs.nodes);
    let new_temporary = numbered(&needs.temporaries);
    let new_input = numbered(&needs.ports);

    let words = |width, shape| Ok(Input::Array(DType::word(width), Layout::row_major(shape)?));
    let input = |port: &Port| match *port {
        Port::Input(index) => Ok(whole.inputs[index].clone()),
        Port::Temporary(index) => {
            words(whole.temporaries[index].width, &whole.temporaries[index].shape)
        }
        Port::Node(id) => words(whole.nodes[id].width, &whole.nodes[id].shape),
    };
    let new_buffer = |buffer| match buffer {
        Buffer::Input(index) => Buffer::Input(new_input[&Port::Input(index)]),
        Buffer::Temporary(index) => match new_input.get(&Port::Temporary(index)) {
            Some(&place) => Buffer::Input(place),
            None => Buffer::Temporary(new_temporary[&index]),
        },
        Buffer::Output(_) | Buffer::Offsets => buffer,
    };
    let node = |&id: &Id| {
        let node = whole.nodes[id].clone();
        if let Some(&place) = new_input.get(&Port::Node(id)) {
            let layout = Layout::row_major(&node.shape)?;
            let element = word(node.width);
            let view = View { buffer: Buffer::Input(place), element, offset: 0, layout };
            return Ok(Node { kind: NodeKind::Load(view), costly: false, ..node });
        }
        let mut kind = node.kind.with_operands(|id| new_id[&id]);
        match &mut kind {
            NodeKind::Load(View { buffer, .. }) | NodeKind::Gather(buffer, ..) => {
                *buffer = new_buffer(*buffer);
            }
            NodeKind::Scalar(index, _) => *index = new_input[&Port::Input(*index)],
            _ => {}
        }
        Ok(Node { kind, ..node })
    };
    let renumber = |id: &mut Id| *id = new_id[id];
    let temporary = |&index: &usize| {
        let mut temporary = whole.temporaries[index].clone();
        match &mut temporary.source {
            Source::Fold { operands, .. }
            | Source::Sort { operands, .. }
            | Source::Transform { operands, .. }
            | Source::Loop { operands, .. }
            | Source::Product { operands, .. }
            | Source::Linalg { operands, .. }
            | Source::InGroups { operands, .. } => operands.iter_mut().for_each(renumber),
            Source::Shift { operand, .. } => renumber(operand),
            Source::Pieces(pieces) => pieces.iter_mut().for_each(|piece| renumber(&mut piece.0)),
        }
        temporary
    };
    outputs.iter_mut().flat_map(|output| &mut output.parts).for_each(renumber);
    checks.iter_mut().for_each(|check| check.0 = new_temporary[&check.0]);
    Ok(Graph {
        inputs: needs.ports.iter().map(input).collect::<Result<_>>()?,
        nodes: needs.nodes.iter().map(node).collect::<Result<_>>()?,
        temporaries: needs.temporaries.iter().map(temporary).collect(),
        outputs,
        checks,
        convolutions: Vec::new(),
        pins_floats: whole.pins_floats,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Settings;

    #[test]
    fn an_offset_is_trusted_from_its_clamp_on() {
        let vector = |dtype| Input::Array(dtype, Layout::row_major(&[5]).unwrap());
        let inputs = [("x", vector(DType::F64)), ("i", vector(DType::I64))];
        let program = "take(x, i ^ 3)".parse().unwrap();
        let graph = Graph::new(&program, &inputs, Settings::default()).unwrap();
        let trusted = trusted_offsets(&graph);
        let has = |op| {
            trusted
                .iter()
                .any(|&id| matches!(graph.nodes[id].kind, NodeKind::Op(own, _) if own == op))
        };
        assert!(has(Op::IntAdd) && has(Op::MinUnsigned));
        assert!(!has(Op::Xor));
    }
}
