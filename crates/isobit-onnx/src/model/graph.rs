//! A model's graphs once their names are resolved and their functions inlined.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::ValueInfo;
use crate::attributes::Attributes;
use crate::error::{Result, fail};
use crate::lowering;
use crate::operators::{self, Operator};

/// The number of a value. It is unique in the whole model.
pub type Slot = usize;

/// Which part of an operator a node stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Derivation,
    Main,
}

/// An operator with its attributes.
pub struct Call {
    pub operator: &'static Operator,
    pub phase: Phase,
    pub attributes: Attributes,
}

/// An axis that a `Scan` goes along.
#[derive(Clone, Copy)]
pub struct ScanAxis {
    pub axis: i64,
    pub is_reversed: bool,
}

/// The axes of a `Scan`'s last inputs, and those of its last outputs.
#[derive(Clone)]
pub struct ScanAxes {
    pub inputs: Vec<ScanAxis>,
    pub outputs: Vec<ScanAxis>,
}

/// An operator that runs graphs: `If` has two, and the others one.
#[derive(Clone)]
pub enum Control {
    If,
    Loop,
    Scan(ScanAxes),
}

pub enum Work {
    Call(Arc<Call>),
    /// It gives the seed of a random operator, from this number and the run's seed.
    Seed(u64),
    Control(Control, Vec<Graph>),
}

/// What a node is called in messages.
#[derive(Clone)]
pub struct Label {
    pub operator: Arc<str>,
    pub name: Arc<str>,
}

pub struct Node {
    pub label: Label,
    pub work: Work,
    pub inputs: Vec<Option<Slot>>,
    /// What it uses besides: derived values and a seed, or what its graphs take from outside.
    pub hidden: Vec<Slot>,
    pub outputs: Vec<Option<Slot>>,
}

pub struct Graph {
    pub inputs: Vec<Slot>,
    /// Each comes after those whose outputs it uses.
    pub nodes: Vec<Node>,
    pub outputs: Vec<Slot>,
    pub output_infos: Vec<ValueInfo>,
}

impl Call {
    pub fn lower(&self, node: &lowering::Node) -> Result<()> {
        match (self.phase, self.operator.derivation) {
            (Phase::Derivation, Some(derivation)) => (derivation.lower)(node),
            _ => (self.operator.lower)(node),
        }
    }
}

impl PartialEq for Call {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.operator, other.operator)
            && self.phase == other.phase
            && self.attributes == other.attributes
    }
}

impl Eq for Call {}

impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.operator.name, &self.attributes).hash(state);
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in node `{}`", self.operator, self.name)
    }
}

impl Node {
    /// A node that gives a value another number.
    pub fn identity(name: Arc<str>, input: Slot, output: Slot) -> Self {
        let operator = operators::rows("", "Identity").next().expect("it has a row");
        let attributes = Attributes { opset: operator.since, all: Vec::new() };
        Self {
            label: Label { operator: operator.name.into(), name },
            work: Work::Call(Arc::new(Call { operator, phase: Phase::Main, attributes })),
            inputs: vec![Some(input)],
            hidden: Vec::new(),
            outputs: vec![Some(output)],
        }
    }

    /// Every value that it uses.
    pub fn sources(&self) -> impl Iterator<Item = Slot> {
        self.inputs.iter().flatten().chain(&self.hidden).copied()
    }

    pub fn results(&self) -> impl Iterator<Item = Slot> {
        self.outputs.iter().flatten().copied()
    }

    /// Its operator's name, if that is a row of a table.
    pub fn operator(&self) -> &str {
        match &self.work {
            Work::Call(call) if call.phase == Phase::Main => call.operator.name,
            _ => "",
        }
    }
}

impl Graph {
    /// The values that it uses and that neither its inputs nor its nodes give.
    pub fn captures(&self) -> Vec<Slot> {
        let own = self.inputs.iter().copied().chain(self.nodes.iter().flat_map(Node::results));
        let mut seen: HashSet<_> = own.collect();
        let used = self.nodes.iter().flat_map(Node::sources).chain(self.outputs.iter().copied());
        used.filter(|&slot| seen.insert(slot)).collect()
    }

    /// Calls `visit` with each node, in inner graphs too.
    pub fn for_each_node<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        for node in &self.nodes {
            visit(node);
            if let Work::Control(_, graphs) = &node.work {
                graphs.iter().for_each(|graph| graph.for_each_node(visit));
            }
        }
    }
}

/// For each value that one of `nodes` gives, that node's place.
pub fn producers<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> HashMap<Slot, usize> {
    let results = |(place, node): (usize, &'a Node)| node.results().map(move |slot| (slot, place));
    nodes.into_iter().enumerate().flat_map(results).collect()
}

/// The places that `roots` lead to, each after its `children`, which are visited in order. A cycle
/// gives a place in it.
pub fn post_order(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    children: impl Fn(usize) -> Vec<usize>,
) -> std::result::Result<Vec<usize>, usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        Open,
        Done,
    }
    let mut states = vec![State::New; count];
    let mut order = Vec::new();
    let mut path = vec![(None, roots.into_iter().collect::<Vec<_>>().into_iter())];
    while let Some((place, rest)) = path.last_mut() {
        match rest.next().map(|child| (child, states[child])) {
            Some((_, State::Done)) => {}
            Some((child, State::Open)) => return Err(child),
            Some((child, State::New)) => {
                states[child] = State::Open;
                path.push((Some(child), children(child).into_iter()));
            }
            None => {
                if let Some(place) = *place {
                    states[place] = State::Done;
                    order.push(place);
                }
                path.pop();
            }
        }
    }
    Ok(order)
}

/// The nodes, each after those that it needs. Some tools write them in another order.
pub fn sorted(nodes: Vec<Node>) -> Result<Vec<Node>> {
    let producers = producers(&nodes);
    let children = |place: usize| {
        nodes[place].sources().filter_map(|slot| producers.get(&slot).copied()).collect()
    };
    let order = match post_order(nodes.len(), 0..nodes.len(), children) {
        Ok(order) => order,
        Err(place) => fail!(Model, "the graph has a cycle through {}", nodes[place].label),
    };
    let mut nodes: Vec<_> = nodes.into_iter().map(Some).collect();
    Ok(order.into_iter().filter_map(|place| nodes[place].take()).collect())
}
