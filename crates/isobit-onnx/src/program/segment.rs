//! A run of nodes that is planned as one. Runs of one structure share a segment, and so its plans.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::HashMap;
use isobit::Device;
use isobit_threads::Cache;

use crate::datum::{Datum, Description};
use crate::known::Known;
use crate::lowering::lower;
use crate::model::{Call, Node, Slot, Work};
use crate::plan::{Fault, Plan};

/// The number of a value in a segment.
pub type Local = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LocalNode {
    pub call: Arc<Call>,
    pub inputs: Vec<Option<Local>>,
    pub hidden: Vec<Local>,
    pub outputs: Vec<Option<Local>>,
}

/// Nodes, with all that is particular to one layer left out.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Structure {
    pub nodes: Vec<LocalNode>,
    /// The values that come from outside.
    inputs: Vec<Local>,
    outputs: Vec<Local>,
    count: usize,
}

struct Planned {
    is_for_gpu: bool,
    inputs: Vec<Description>,
    answers: Vec<Known>,
    plan: Arc<Plan>,
}

/// A node's known inputs, and its outputs for them.
pub struct Folded {
    pub inputs: Vec<Known>,
    pub outputs: Vec<Option<Known>>,
}

pub struct Segment {
    pub nodes: Vec<LocalNode>,
    /// The values that a run gives.
    pub inputs: Vec<Local>,
    /// The values that are the same wherever the segment is used.
    pub constants: Vec<(Local, Known)>,
    pub outputs: Vec<Local>,
    /// For each value, the place of the last node that uses it; for an output, a place beyond all.
    pub last_uses: Vec<usize>,
    /// For each node, what it was last folded to. Most of the arithmetic on shapes gives the same
    /// again when one extent changes.
    pub folds: Vec<Cache<Folded>>,
    plans: Cache<Planned>,
}

impl LocalNode {
    pub fn sources(&self) -> impl Iterator<Item = Local> {
        self.inputs.iter().flatten().chain(&self.hidden).copied()
    }
}

impl Structure {
    /// That of `nodes`, which all call operators, and the value for each of its inputs. Each use of a
    /// constant is an input of its own, since exporters share equal ones at whim.
    pub fn new(
        nodes: &[&Node],
        outputs: &[Slot],
        is_constant: impl Fn(Slot) -> bool,
    ) -> (Self, Vec<Slot>) {
        let mut structure =
            Self { nodes: Vec::new(), inputs: Vec::new(), outputs: Vec::new(), count: 0 };
        let mut locals = HashMap::default();
        let mut slots = Vec::new();
        for node in nodes {
            let Work::Call(call) = &node.work else { unreachable!("a segment has only calls") };
            let mut source = |slot: Slot| match locals.get(&slot) {
                Some(&local) if !is_constant(slot) => local,
                _ => {
                    let local = structure.new_local();
                    locals.insert(slot, local);
                    structure.inputs.push(local);
                    slots.push(slot);
                    local
                }
            };
            let inputs = node.inputs.iter().map(|slot| slot.map(&mut source)).collect();
            let hidden = node.hidden.iter().copied().map(source).collect();
            let mut result = |slot| *locals.entry(slot).insert_entry(structure.new_local()).get();
            let outputs = node.outputs.iter().map(|slot| slot.map(&mut result)).collect();
            structure.nodes.push(LocalNode { call: call.clone(), inputs, hidden, outputs });
        }
        structure.outputs = outputs.iter().map(|slot| locals[slot]).collect();
        (structure, slots)
    }

    fn new_local(&mut self) -> Local {
        self.count += 1;
        self.count - 1
    }
}

impl Segment {
    /// `constants` has, for each input of the structure, any value that it always has.
    pub fn new(structure: Structure, constants: &[Option<Known>], kept_plans: usize) -> Self {
        let Structure { nodes, inputs, outputs, count } = structure;
        let mut last_uses = vec![0; count];
        for (place, node) in nodes.iter().enumerate() {
            node.sources().for_each(|local| last_uses[local] = place);
        }
        outputs.iter().for_each(|&local| last_uses[local] = usize::MAX);
        let pairs = || inputs.iter().copied().zip(constants);
        Self {
            folds: nodes.iter().map(|_| Cache::new(1)).collect(),
            nodes,
            inputs: pairs().filter(|pair| pair.1.is_none()).map(|pair| pair.0).collect(),
            constants: pairs().filter_map(|(local, known)| Some((local, known.clone()?))).collect(),
            outputs,
            last_uses,
            plans: Cache::new(kept_plans),
        }
    }

    /// The plan for these inputs, from the reads that gave `answers` up to the next one.
    pub fn plan(
        &self,
        inputs: &[&Datum],
        answers: &[Known],
        device: &Device,
    ) -> Result<Arc<Plan>, Fault> {
        let is_for_gpu = device.gpu().is_some();
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        inputs.iter().for_each(|input| input.hash_description(&mut hasher));
        answers.hash(&mut hasher);
        let hash = hasher.finish();
        let serves = |planned: &Planned| {
            let fits = planned.is_for_gpu == is_for_gpu
                && planned.answers == answers
                && inputs.iter().zip(&planned.inputs).all(|(input, then)| input.matches(then));
            fits.then(|| planned.plan.clone())
        };
        if let Some(plan) = self.plans.find_hashed(hash, serves) {
            return Ok(plan);
        }
        let plan = Arc::new(lower(self, inputs, answers, device)?);
        let inputs = inputs.iter().map(|input| input.describe()).collect();
        let planned = Planned { is_for_gpu, inputs, answers: answers.into(), plan: plan.clone() };
        self.plans.insert_hashed(hash, planned);
        Ok(plan)
    }
}
