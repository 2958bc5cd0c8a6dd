//! From messages to graphs: names become slots, and functions are inlined.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::graph::{Graph, Label, Node, Slot, sorted};
use super::messages::{
    AttributeValue, Callee, FunctionMessage, GraphMessage, NodeMessage, Unread, name_of,
};
use super::scope::{Bound, Frame, Scope};
use super::tensor::{Initializer, TensorReader, sparse_tensor_name, tensor_name};
use super::{MAX_NESTING, MAX_NODES, ValueInfo};
use crate::error::{ErrorKind, Result, fail};

/// The bytes of nodes that calls of functions may add to twice the model's own.
const MOST_INLINED_BYTES: usize = 1 << 28;
/// The places that a message names for one cause.
const MOST_NAMED: usize = 8;
/// The characters of a call's name that the names of its nodes start with.
const LONGEST_PREFIX: usize = 200;

pub struct Resolver<'m, 'a> {
    functions: HashMap<Callee<'a>, &'m FunctionMessage<'a>>,
    pub tensors: TensorReader,
    pub initializers: Vec<(Slot, Initializer)>,
    pub slots: usize,
    pub random_nodes: u64,
    node_count: usize,
    bytes_left: usize,
    depth: usize,
    /// Each thing that is not supported, with the places that need it.
    lacks: BTreeMap<String, Vec<String>>,
}

/// A node whose inputs and outputs are resolved.
pub struct Site<'s, 'a> {
    pub label: Label,
    pub callee: Callee<'a>,
    pub frame: &'s Frame<'s, 'a>,
    pub inputs: Vec<Option<Slot>>,
    pub outputs: Vec<Option<Slot>>,
    pub attributes: Vec<(&'a str, Bound<'s, 'a>)>,
}

impl<'m, 'a> Resolver<'m, 'a> {
    pub fn new(functions: &'m [FunctionMessage<'a>], tensors: TensorReader, bytes: usize) -> Self {
        Self {
            functions: functions.iter().map(|function| (function.callee, function)).collect(),
            tensors,
            initializers: Vec::new(),
            slots: 0,
            random_nodes: 0,
            node_count: 0,
            bytes_left: 2 * bytes + MOST_INLINED_BYTES,
            depth: 0,
            lacks: BTreeMap::new(),
        }
    }

    pub fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    /// Counts bytes of the model that are read, which functions may do many times.
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        match self.bytes_left.checked_sub(bytes) {
            Some(left) => self.bytes_left = left,
            None => fail!(Model, "its functions add over {MOST_INLINED_BYTES} bytes, the limit"),
        }
        Ok(())
    }

    /// Notes an outcome that is unsupported and goes on, so that one message can name them all.
    pub fn tolerate<T>(&mut self, outcome: Result<T>, place: &str) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.kind == ErrorKind::Unsupported => {
                self.lacks.entry(error.message).or_default().push(place.into());
                Ok(None)
            }
            Err(error) => Err(error.at(place)),
        }
    }

    /// Fails if anything is unsupported.
    pub fn check_support(&self) -> Result<()> {
        let line = |(cause, places): (&String, &Vec<String>)| {
            let named = places[..places.len().min(MOST_NAMED)].join(", ");
            match places.len().saturating_sub(MOST_NAMED) {
                0 => format!("\n  {cause} ({named})"),
                others => format!("\n  {cause} ({named} and {others} more)"),
            }
        };
        if !self.lacks.is_empty() {
            fail!(
                Unsupported,
                "the model cannot run:{}",
                self.lacks.iter().map(line).collect::<String>()
            );
        }
        Ok(())
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_NESTING {
            fail!(Model, "graphs and functions nest more than {MAX_NESTING} deep, the limit");
        }
        self.depth += 1;
        let outcome = work(self);
        self.depth -= 1;
        outcome
    }

    pub fn graph(&mut self, message: &GraphMessage<'a>, mut scope: Scope<'_, 'a>) -> Result<Graph> {
        let mut inputs = Vec::new();
        for &input in &message.inputs {
            self.charge(input.len() + 1)?;
            inputs.push(self.new_slot());
            scope.define(name_of(input)?, inputs.last().copied())?;
        }
        self.initializers(message, &inputs, &mut scope)?;
        let nodes = sorted(self.nested(|resolver| resolver.nodes(&message.nodes, &mut scope))?)?;
        let mut outputs = Vec::new();
        let mut output_infos = Vec::new();
        for &output in &message.outputs {
            self.charge(output.len() + 1)?;
            let name = name_of(output)?;
            let Some(slot) = scope.find(name)? else { fail!(Model, "an output is left out") };
            outputs.push(slot);
            // An inner graph may give sequences. The model's own outputs are checked apart.
            output_infos.push(ValueInfo::read(output).unwrap_or_else(|_| ValueInfo::open(name)));
        }
        Ok(Graph { inputs, nodes, outputs, output_infos })
    }

    fn initializers(
        &mut self,
        message: &GraphMessage<'a>,
        inputs: &[Slot],
        scope: &mut Scope<'_, 'a>,
    ) -> Result<()> {
        let dense = message.initializers.iter().map(|&tensor| (tensor, false));
        let sparse = message.sparse_initializers.iter().map(|&tensor| (tensor, true));
        for (tensor, is_sparse) in dense.chain(sparse) {
            self.charge(tensor.len() + 1)?;
            let (name, read) = match is_sparse {
                true => (sparse_tensor_name(tensor)?, self.tensors.sparse(tensor)),
                false => (tensor_name(tensor)?, self.tensors.dense(tensor)),
            };
            // One with the name of an input is that input's default.
            let slot = match scope.names.get(name) {
                Some(&Some(slot)) if inputs.binary_search(&slot).is_ok() => slot,
                _ => {
                    let slot = self.new_slot();
                    scope.define(name, Some(slot))?;
                    slot
                }
            };
            let read = self.tolerate(read, &format!("initializer `{name}`"))?;
            self.initializers.extend(read.map(|initializer| (slot, initializer)));
        }
        Ok(())
    }

    fn nodes(&mut self, messages: &[Unread<'a>], scope: &mut Scope<'_, 'a>) -> Result<Vec<Node>> {
        self.node_count += messages.len();
        if self.node_count > MAX_NODES {
            fail!(
                Model,
                "it has more than {MAX_NODES} nodes with its functions inlined, the limit"
            );
        }
        let mut parsed = Vec::new();
        for &message in messages {
            let node = NodeMessage::read(message)?;
            let in_attributes: usize = node.attributes.iter().map(|each| each.len()).sum();
            self.charge(message.len() - in_attributes)?;
            for name in node.outputs.iter().filter(|name| !name.is_empty()) {
                scope.define(name, Some(self.new_slot()))?;
            }
            parsed.push(node);
        }
        let mut nodes = Vec::new();
        for node in &parsed {
            let site = self.site(node, scope)?;
            match self.functions.get(&node.callee) {
                Some(function) => self.inline(site, function, &mut nodes)?,
                None => self.operator(&site, &mut nodes)?,
            }
        }
        Ok(nodes)
    }

    fn site<'s>(
        &mut self,
        node: &NodeMessage<'a>,
        scope: &'s Scope<'s, 'a>,
    ) -> Result<Site<'s, 'a>> {
        let Callee { domain, name: operator, .. } = node.callee;
        let operator =
            if domain.is_empty() { operator.into() } else { format!("{domain}.{operator}") };
        // A node with no name goes by its first output.
        let mut names = [node.name].into_iter().chain(node.outputs.iter().copied());
        let name = names.find(|name| !name.is_empty()).unwrap_or("");
        let label = Label {
            operator: operator.into(),
            name: format!("{}{name}", scope.frame.prefix).into(),
        };
        let slots = |names: &[&str]| {
            let slots = names.iter().map(|name| scope.find(name));
            slots.collect::<Result<Vec<_>>>().map_err(|error| error.at(&label))
        };
        let mut attributes = Vec::new();
        for &message in &node.attributes {
            let bound = match self.attribute(message)? {
                AttributeValue::Reference(name) => scope.frame.attributes.get(name).copied(),
                _ => Some(Bound { message, scope }),
            };
            attributes.extend(name_of(message).map(|name| bound.map(|bound| (name, bound)))?);
        }
        Ok(Site {
            inputs: slots(&node.inputs)?,
            outputs: slots(&node.outputs)?,
            label,
            callee: node.callee,
            frame: scope.frame,
            attributes,
        })
    }

    pub fn attribute(&mut self, message: Unread<'a>) -> Result<AttributeValue<'a>> {
        let value = AttributeValue::read(message)?;
        // What a graph holds is counted when that is read.
        self.charge(if matches!(value, AttributeValue::Graph(_)) { 1 } else { message.len() })?;
        Ok(value)
    }

    fn inline(
        &mut self,
        site: Site<'_, 'a>,
        function: &FunctionMessage<'a>,
        nodes: &mut Vec<Node>,
    ) -> Result<()> {
        let label = &site.label;
        if site.frame.is_inside(function.callee) {
            fail!(Model, "{label}: the function calls itself");
        } else if site.inputs.len() > function.inputs.len()
            || site.outputs.len() > function.outputs.len()
        {
            fail!(Model, "{label}: the function has fewer inputs or outputs than the node");
        }
        self.charge(function.inputs.len() + function.defaults.len())?;
        let name: String = label.name.chars().take(LONGEST_PREFIX).collect();
        let bare = Frame {
            opsets: &function.opsets,
            attributes: HashMap::default(),
            prefix: format!("{name}/"),
            call: Some((function.callee, site.frame)),
        };
        let of_defaults = Scope::new(&bare, None);
        let mut attributes = HashMap::default();
        for &message in &function.defaults {
            attributes.insert(name_of(message)?, Bound { message, scope: &of_defaults });
        }
        attributes.extend(site.attributes.iter().copied());
        let frame = Frame { attributes, prefix: bare.prefix.clone(), ..bare };
        let mut scope = Scope::new(&frame, None);
        for (index, name) in function.inputs.iter().enumerate() {
            scope.define(name, site.inputs.get(index).copied().flatten())?;
        }
        nodes.extend(self.nested(|resolver| resolver.nodes(&function.nodes, &mut scope))?);
        for (name, output) in function.outputs.iter().zip(&site.outputs) {
            match (scope.find(name).map_err(|error| error.at(label))?, output) {
                (Some(own), Some(output)) => {
                    nodes.push(Node::identity(label.name.clone(), own, *output))
                }
                (None, Some(_)) => fail!(Model, "{label}: the output `{name}` is left out"),
                (_, None) => {}
            }
        }
        Ok(())
    }
}
