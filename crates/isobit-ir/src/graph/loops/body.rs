//! From the nodes that a loop's body has added to the graph, to code of its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use isobit_layout::Shape;
use isobit_math::Width;

use super::{Kept, Loop, Role};
use crate::graph::{Buffer, Builder, Control, Id, NodeKind, OpenAxes, Source};
use crate::plan::{Code, StepKind};

/// How a node depends on what changes from turn to turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variation {
    /// It does not.
    Fixed,
    /// Through its own lane alone.
    InLane,
    /// Through other lanes, which no body can.
    AcrossLanes,
}

/// A body under construction. It is first built in the graph, on nodes that stand for operands.
pub struct Body<'g> {
    graph: &'g Builder,
    /// The first node that can vary.
    start: Id,
    /// For each node that stands for an operand, that operand and its role.
    placeholders: HashMap<Id, (Id, Role)>,
    /// One for each node from `start` on, as far as they have been looked at.
    variations: Vec<Variation>,
    pub code: Code,
    steps: HashMap<Id, usize>,
    /// For each inner loop that has been written, the steps of its last values.
    inner: HashMap<*const Loop, Vec<usize>>,
    pub operands: Vec<Id>,
    pub roles: Vec<Role>,
}

impl<'g> Body<'g> {
    pub fn new(graph: &'g Builder) -> Self {
        Self {
            graph,
            start: graph.nodes.borrow().len(),
            placeholders: HashMap::new(),
            variations: Vec::new(),
            code: Code::default(),
            steps: HashMap::new(),
            inner: HashMap::new(),
            operands: Vec::new(),
            roles: Vec::new(),
        }
    }

    /// A new node that stands for the present value of `operand`, in lanes of this shape.
    pub fn placeholder(&mut self, operand: Id, role: Role, shape: &[u64], open: OpenAxes) -> Id {
        // No two pinned words are one node, so neither are two of these.
        let unique = self.graph.fixed(0, Width::W64, true);
        let kind = NodeKind::Control(Control::Variable, vec![unique]);
        let id = self.graph.add_open(kind, self.graph.width(operand), shape.into(), open);
        self.placeholders.insert(id, (operand, role));
        id
    }

    /// The greatest variation of some nodes.
    pub fn variation(&mut self, ids: &[Id]) -> Variation {
        while self.start + self.variations.len() < self.graph.nodes.borrow().len() {
            self.variations.push(self.classify(self.start + self.variations.len()));
        }
        self.greatest(ids)
    }

    fn greatest(&self, ids: &[Id]) -> Variation {
        let own = ids.iter().filter_map(|id| id.checked_sub(self.start));
        own.map(|place| self.variations[place]).max().unwrap_or(Variation::Fixed)
    }

    fn classify(&self, id: Id) -> Variation {
        let kind = self.graph.node(id).kind;
        if let NodeKind::Control(..) = kind {
            // A view of a placeholder makes a copy of it.
            let is_ours = self.placeholders.contains_key(&id);
            return if is_ours { Variation::InLane } else { Variation::AcrossLanes };
        }
        let of_memory = match kind.buffer() {
            Some(Buffer::Temporary(index)) => {
                match self.greatest(&self.graph.temporaries.borrow()[index].source.operands()) {
                    Variation::InLane if self.inner_loop(id).is_none() => Variation::AcrossLanes,
                    variation => variation,
                }
            }
            _ => Variation::Fixed,
        };
        self.greatest(kind.operands()).max(of_memory)
    }

    /// If a node is, lane for lane, a last value of a loop that counts its turns: that loop, its
    /// operands, and the index of the value.
    fn inner_loop(&self, id: Id) -> Option<(Arc<Loop>, Vec<Id>, usize)> {
        let NodeKind::Load(view) = self.graph.node(id).kind else { return None };
        let Buffer::Temporary(index) = view.buffer else { return None };
        let temporary = &self.graph.temporaries.borrow()[index];
        let Source::Loop { program, operands, result: Kept::Last(value) } = &temporary.source
        else {
            return None;
        };
        let is_whole = view.offset == 0
            && view.layout.is_row_major()
            && view.layout.shape() == temporary.shape;
        (is_whole && program.axis.is_none()).then(|| (program.clone(), operands.to_vec(), *value))
    }

    /// The step of a node, which is written now, after those that it needs. Its
    /// [variation](Self::variation) has been found not to be across lanes.
    pub fn step(&mut self, root: Id) -> usize {
        let mut wanted = BTreeSet::new();
        let mut stack = vec![root];
        while let Some(id) = stack.pop() {
            if !self.steps.contains_key(&id) && wanted.insert(id) && self.as_operand(id).is_none() {
                stack.extend(self.graph.node(id).kind.operands());
                stack.extend(self.inner_loop(id).into_iter().flat_map(|inner| inner.1));
            }
        }
        for id in wanted {
            let step = self.write(id);
            self.steps.insert(id, step);
        }
        self.steps[&root]
    }

    /// The operand that a node is, unless the body computes it.
    fn as_operand(&self, id: Id) -> Option<(Id, Role)> {
        let is_fixed = self.greatest(&[id]) == Variation::Fixed;
        self.placeholders.get(&id).copied().or(is_fixed.then_some((id, Role::Fixed)))
    }

    /// Adds an operand, and gives its index.
    fn add_operand(&mut self, id: Id, role: Role) -> usize {
        self.operands.push(id);
        self.roles.push(role);
        self.operands.len() - 1
    }

    fn load(&mut self, id: Id, role: Role) -> usize {
        let operand = self.add_operand(id, role);
        self.code.push(StepKind::Load(operand), self.graph.width(id))
    }

    fn write(&mut self, id: Id) -> usize {
        if let Some((operand, role)) = self.as_operand(id) {
            return self.load(operand, role);
        }
        if let Some((program, operands, value)) = self.inner_loop(id) {
            let last = self.write_inner(&program, &operands)[value];
            return program.shown(&mut self.code, value, last);
        }
        let node = self.graph.node(id);
        let kind = match node.kind {
            NodeKind::Op(op, ids) => {
                StepKind::Op(op, ids.iter().map(|id| self.steps[id]).collect())
            }
            NodeKind::Convert(from, to, id) => StepKind::Convert(from, to, self.steps[&id]),
            NodeKind::Gather(buffer, element, offset) => {
                // The table's first element stands for it, so that the loop's operands name all it reads.
                let first = NodeKind::Gather(buffer, element, self.graph.constant(0, Width::W64));
                let first = self.graph.add(first, node.width, Shape::new());
                StepKind::Gather(self.add_operand(first, Role::Fixed), self.steps[&offset])
            }
            NodeKind::Broadcast(id) => return self.steps[&id],
            _ => unreachable!("nothing else varies within a lane"),
        };
        self.code.push(kind, node.width)
    }

    /// The steps of an inner loop's last values. It is written at the first call.
    fn write_inner(&mut self, program: &Arc<Loop>, operands: &[Id]) -> &[usize] {
        let key = Arc::as_ptr(program);
        if !self.inner.contains_key(&key) {
            let count = self.load(self.graph.fixed(program.turns, Width::W64, true), Role::Fixed);
            let steps: Vec<_> = operands.iter().map(|id| self.steps[id]).collect();
            let (first, others) = steps.split_at(program.carried());
            let open = program.begin(&mut self.code, first, count);
            let next = open.body(&mut self.code, others);
            self.inner.insert(key, open.end(&mut self.code, &next));
        }
        &self.inner[&key]
    }
}
