//! Work on constants alone, which is done once, on the host.

use isobit::Device;

use super::segment::{Segment, Structure};
use crate::datum::{Array, Datum};
use crate::error::Result;
use crate::known::{Known, MOST_FOLDED, Origin};
use crate::model::{Initializer, Model, Node, Slot, Work};
use crate::run::{Context, run_segment};

/// A result is computed where it is used if it has more than `MOST_GROWN` bytes and is more than
/// `MOST_GROWTH` times as large as its operands. Dequantising bytes to f64 stays within that.
const MOST_GROWN: u64 = 4 << 20;
const MOST_GROWTH: u64 = 8;

/// The values that are the same in every run.
pub struct Constants {
    /// For each slot. One that only other constants need has been dropped.
    values: Vec<Option<Datum<'static>>>,
    is_folded: Vec<bool>,
}

impl Constants {
    /// Those of a model whose inputs at the places `overridden` are fed in spite of their defaults.
    pub fn new(model: &Model, overridden: &[usize], host: &Device) -> Self {
        let model = &*model.0;
        let mut values = vec![None; model.slots];
        for (slot, initializer) in &model.initializers {
            values[*slot] = Some(match initializer {
                Initializer::Known(known) => Datum::Known(known.clone(), Origin::Model),
                Initializer::Weight(weight) => Datum::Array(Array::constant(weight.clone())),
            });
        }
        overridden.iter().for_each(|&place| values[model.input_slots[place]] = None);
        let mut uses = vec![0_usize; model.slots];
        model.graph.outputs.iter().for_each(|&slot| uses[slot] += 1);
        model.graph.for_each_node(&mut |node| {
            node.sources().for_each(|slot| uses[slot] += 1);
            if let Work::Control(_, graphs) = &node.work {
                graphs.iter().flat_map(|graph| &graph.outputs).for_each(|&slot| uses[slot] += 1);
                // The node gives its graphs all their inputs.
                graphs.iter().flat_map(|graph| &graph.inputs).for_each(|&slot| values[slot] = None);
            }
        });

        let mut constants = Self { values, is_folded: vec![false; model.slots] };
        model.graph.for_each_node(&mut |node| {
            // A node that fails is left to fail in a run, since it may be in a branch that none takes.
            let Some(results) = constants.fold(node, host) else { return };
            for (slot, result) in node.results().zip(results) {
                constants.values[slot] = Some(result).filter(|_| uses[slot] > 0);
                constants.is_folded[slot] = true;
            }
            for slot in node.sources() {
                uses[slot] -= 1;
                constants.values[slot].take_if(|_| uses[slot] == 0);
            }
        });
        constants
    }

    pub fn get(&self, slot: Slot) -> Option<&Datum<'static>> {
        self.values[slot].as_ref()
    }

    /// Whether a node's work has been done.
    pub fn has_folded(&self, node: &Node) -> bool {
        node.results().any(|slot| self.is_folded[slot])
    }

    fn fold(&self, node: &Node, host: &Device) -> Option<Vec<Datum<'static>>> {
        if !matches!(node.work, Work::Call(_)) {
            return None;
        }
        let inputs = node.sources().map(|slot| self.get(slot)).collect::<Option<Vec<_>>>()?;
        let (structure, _) = Structure::new(&[node], &node.results().collect::<Vec<_>>(), |_| true);
        let segment = Segment::new(structure, &vec![None; inputs.len()], 1);
        let mut stored_bytes = 0_u64;
        let mut broadcast_bytes = 0_u64;
        for input in &inputs {
            input.for_each_array(&mut |array| {
                let bytes = |count: u64| count.saturating_mul(array.dtype.size() as u64);
                stored_bytes = stored_bytes.saturating_add(bytes(array.layout.filter().size()));
                broadcast_bytes = broadcast_bytes.saturating_add(bytes(array.layout.size()));
            });
        }
        let most_bytes = MOST_GROWN.max(stored_bytes.saturating_mul(MOST_GROWTH));
        // Opening a model cannot be interrupted, so it does no work that its size does not explain.
        if broadcast_bytes > most_bytes {
            return None;
        }
        let context = Context { most_bytes, ..Context::new(host) };
        let results = run_segment(&segment, &inputs, &context).ok()?;
        results.into_iter().map(|result| kept(result, host)).collect::<Result<_>>().ok()
    }
}

/// A result in the form in which a constant is kept.
fn kept(result: Datum<'static>, host: &Device) -> Result<Datum<'static>> {
    Ok(match result {
        Datum::Known(known, _) => Datum::Known(known, Origin::Model),
        Datum::Array(array) if array.layout.size() <= MOST_FOLDED => {
            Datum::Known(Known::read(&array.view()?, host)?, Origin::Model)
        }
        Datum::Array(array) => Datum::Array(array.into_constant()?),
        Datum::Sequence(items) => {
            Datum::Sequence(items.into_iter().map(|item| kept(item, host)).collect::<Result<_>>()?)
        }
    })
}
