//! The steps that compute some of a model's outputs, for inputs of any shape.

mod constants;
mod cuts;
mod order;
mod segment;
mod sharing;

pub use constants::Constants;
use cuts::{groups, is_product};
use foldhash::HashMap;
use segment::Structure;
pub use segment::{Folded, Local, LocalNode, Segment};
use sharing::Uses;

use crate::datum::Datum;
use crate::error::Result;
use crate::model::{Control, Graph, Label, Model, Node, Slot, ValueInfo, Work};

/// The place of a value that passes from step to step.
pub type Register = usize;

pub enum Operand {
    Constant(Datum<'static>),
    Register(Register),
}

pub enum Task {
    /// The use of a segment with this number.
    Segment(usize),
    /// The seed of a random operator, from this number.
    Seed(u64),
    Control(Control, Vec<Option<Operand>>, Vec<Block>),
}

pub struct Step {
    pub task: Task,
    /// Those of its nodes.
    pub labels: Vec<Label>,
    pub outputs: Vec<Option<Register>>,
    /// The values that no later step needs.
    pub frees: Vec<Register>,
}

/// The steps of one graph.
pub struct Block {
    pub inputs: Vec<Register>,
    pub steps: Vec<Step>,
    pub outputs: Vec<Operand>,
    pub output_infos: Vec<ValueInfo>,
    /// Its own values that are left once its outputs have been taken.
    pub frees: Vec<Register>,
}

/// A segment with the inputs that it has at one place.
pub struct SegmentUse {
    pub segment: usize,
    pub inputs: Vec<Operand>,
}

pub struct Program {
    /// Its inputs are all of the model's, in the order of the model's own list.
    pub main: Block,
    pub segments: Vec<Segment>,
    pub uses: Vec<SegmentUse>,
    pub registers: usize,
}

struct Compiler<'a> {
    constants: &'a Constants,
    registers: HashMap<Slot, Register>,
    uses: Uses,
}

impl Program {
    /// The program for the model's outputs at these places.
    pub fn new(model: &Model, constants: &Constants, wanted: &[usize]) -> Result<Self> {
        let graph = &model.0.graph;
        let mut compiler =
            Compiler { constants, registers: HashMap::default(), uses: Uses::default() };
        let main = compiler.block(graph, &model.0.input_slots, wanted);
        let uses = std::mem::take(&mut compiler.uses);
        let (segments, uses) = uses.share(|slot| compiler.operand(slot))?;
        Ok(Self { main, segments, uses, registers: compiler.registers.len() })
    }
}

impl Compiler<'_> {
    fn register(&mut self, slot: Slot) -> Register {
        let next = self.registers.len();
        *self.registers.entry(slot).or_insert(next)
    }

    fn operand(&mut self, slot: Slot) -> Operand {
        match self.constants.get(slot) {
            Some(datum) => Operand::Constant(datum.clone()),
            None => Operand::Register(self.register(slot)),
        }
    }

    fn block(&mut self, graph: &Graph, inputs: &[Slot], wanted: &[usize]) -> Block {
        let outputs: Vec<_> = wanted.iter().map(|&place| graph.outputs[place]).collect();
        let nodes: Vec<_> =
            graph.nodes.iter().filter(|node| !self.constants.has_folded(node)).collect();
        let mut nodes = order::ordered(&nodes, &outputs, is_product);
        // Seeds come first, where they divide no segment.
        nodes.sort_by_key(|node| !matches!(node.work, Work::Seed(_)));
        let groups = groups(&nodes, self.constants);

        let mut last_uses = HashMap::default();
        for (position, group) in groups.iter().enumerate() {
            last_uses
                .extend(group.iter().flat_map(|node| node.sources()).map(|slot| (slot, position)));
        }
        last_uses.extend(outputs.iter().map(|&slot| (slot, groups.len())));
        let mut own = inputs.to_vec();
        let mut steps = Vec::new();
        for (position, group) in groups.iter().enumerate() {
            let is_needed = |slot: &Slot| last_uses.get(slot).is_some_and(|&last| last > position);
            let (task, results) = self.task(group, &is_needed);
            own.extend(results.iter().flatten());
            steps.push(Step {
                task,
                labels: group.iter().map(|node| node.label.clone()).collect(),
                outputs: results.into_iter().map(|slot| Some(self.register(slot?))).collect(),
                frees: Vec::new(),
            });
        }
        let mut frees = Vec::new();
        for slot in own {
            let step = last_uses.get(&slot).and_then(|&last| steps.get_mut(last));
            step.map_or(&mut frees, |step| &mut step.frees).push(self.register(slot));
        }
        Block {
            inputs: inputs.iter().map(|&slot| self.register(slot)).collect(),
            steps,
            outputs: outputs.iter().map(|&slot| self.operand(slot)).collect(),
            output_infos: wanted.iter().map(|&place| graph.output_infos[place].clone()).collect(),
            frees,
        }
    }

    /// What a group of nodes does, and the value that each of its results is, if that is needed.
    fn task(
        &mut self,
        group: &[&Node],
        is_needed: &dyn Fn(&Slot) -> bool,
    ) -> (Task, Vec<Option<Slot>>) {
        let node = group[0];
        let task = match &node.work {
            Work::Call(_) => {
                let results = group.iter().flat_map(|node| node.results());
                let results: Vec<_> = results.filter(is_needed).collect();
                let is_constant = |slot| self.constants.get(slot).is_some();
                let (structure, inputs) = Structure::new(group, &results, is_constant);
                let task = Task::Segment(self.uses.add(structure, inputs));
                return (task, results.into_iter().map(Some).collect());
            }
            Work::Seed(stream) => Task::Seed(*stream),
            Work::Control(control, graphs) => {
                let inputs = node.inputs.iter().map(|slot| Some(self.operand((*slot)?))).collect();
                let blocks = graphs.iter().map(|graph| {
                    self.block(graph, &graph.inputs, &(0..graph.outputs.len()).collect::<Vec<_>>())
                });
                Task::Control(control.clone(), inputs, blocks.collect())
            }
        };
        (task, node.outputs.iter().map(|slot| slot.filter(is_needed)).collect())
    }
}
