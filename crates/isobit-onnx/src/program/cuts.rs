//! Where a run of nodes is cut into segments.
//!
//! A product's operand is stored in any case, so a cut just before a product with weights costs no
//! pass over memory. One is made at the first such product after a residual sum or an embedding.
//! That gives a transformer's sub-layers and a convolutional network's blocks, and never divides
//! attention, an epilogue or a normalisation. No cut changes a bit.

use foldhash::{HashMap, HashSet};

use super::constants::Constants;
use super::order::measures;
use crate::datum::Datum;
use crate::model::{Node, Slot, Work};

/// The longest chain of products with weights in a segment, for networks with no residual sums.
const MOST_PRODUCTS: u32 = 4;
/// The most nodes in a segment. Planning takes more than linear time.
const MOST_NODES: usize = 1024;

const PRODUCTS: &[&str] = &[
    "Conv", "ConvInteger", "ConvTranspose", "DynamicQuantizeLSTM", "Einsum", "FusedMatMul", "GRU",
    "Gemm", "LSTM", "MatMul", "MatMulInteger", "MatMulNBits", "QGemm", "QLinearConv",
    "QLinearMatMul", "RNN",
];
/// Operators that count their results. Each count plans its segment again from the start, so each of
/// these starts one.
const COUNTING: &[&str] = &["Compress", "NonMaxSuppression", "NonZero", "Unique"];
/// Operators that move no data.
const VIEWS: &[&str] = &["Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"];

/// What a value has been through since its segment began.
#[derive(Clone, Copy, Default)]
struct History {
    products: u32,
    /// Whether a residual sum or an embedding is among it.
    is_layer_done: bool,
}

pub fn is_product(node: &Node) -> bool {
    PRODUCTS.contains(&node.operator())
}

/// The nodes of each step: a segment's calls, or one node of another kind.
pub fn groups<'a>(nodes: &[&'a Node], constants: &Constants) -> Vec<Vec<&'a Node>> {
    let is_call = |node: &Node| matches!(node.work, Work::Call(_));
    let mut cutter = Cutter::new(constants);
    let mut groups = Vec::new();
    for mut run in nodes.chunk_by(|a, b| is_call(a) && is_call(b)) {
        while !run.is_empty() {
            let length = if is_call(run[0]) { cutter.first_length(run) } else { 1 };
            groups.extend(run.split_off(..length));
        }
    }
    // For each value, the groups that use it and do not give it.
    let mut readers = HashMap::<Slot, usize>::default();
    for group in &groups {
        let mut seen: HashSet<_> = group.iter().flat_map(|node| node.results()).collect();
        let outside =
            group.iter().flat_map(|node| node.sources()).filter(|&slot| seen.insert(slot));
        outside.for_each(|slot| *readers.entry(slot).or_default() += 1);
    }
    let is_common = |slot| readers.get(&slot).is_some_and(|&count| count > 1);
    let parts = groups.into_iter().flat_map(|group| split_off_common(group, is_common));
    parts.filter(|part| !part.is_empty()).collect()
}

/// The nodes that prepare what many layers use, such as a mask, and the rest of a group. Without
/// them, the first layer has the structure of the others.
fn split_off_common<'a>(
    group: &[&'a Node],
    is_common: impl Fn(Slot) -> bool,
) -> [Vec<&'a Node>; 2] {
    let mut of_products = HashSet::default();
    for node in group {
        if is_product(node) || node.sources().any(|slot| of_products.contains(&slot)) {
            of_products.extend(node.results());
        }
    }
    let mut needed = HashSet::default();
    let mut parts = [Vec::new(), Vec::new()];
    for &node in group.iter().rev() {
        let is_first =
            |slot| needed.contains(&slot) || is_common(slot) && !of_products.contains(&slot);
        let goes_first = !of_products.is_empty() && node.results().any(is_first);
        if goes_first {
            needed.extend(node.sources());
        }
        parts[usize::from(!goes_first)].push(node);
    }
    parts.iter_mut().for_each(|part| part.reverse());
    parts
}

/// Finds the cuts of one graph.
struct Cutter<'a> {
    constants: &'a Constants,
    /// The values that follow from shapes and constants alone.
    of_shapes: HashSet<Slot>,
}

impl<'a> Cutter<'a> {
    fn new(constants: &'a Constants) -> Self {
        Self { constants, of_shapes: HashSet::default() }
    }

    fn is_data(&self, slot: Slot) -> bool {
        self.constants.get(slot).is_none() && !self.of_shapes.contains(&slot)
    }

    fn is_weight(&self, slot: Option<Slot>) -> bool {
        matches!(slot.and_then(|slot| self.constants.get(slot)), Some(Datum::Array(_)))
    }

    fn has_weights(&self, node: &Node) -> bool {
        is_product(node) && node.sources().any(|slot| self.constants.get(slot).is_some())
    }

    /// The number of nodes in the segment that `nodes` start with.
    fn first_length(&mut self, nodes: &[&Node]) -> usize {
        let mut histories = HashMap::<Slot, History>::default();
        let mut end_of_work = 0;
        for (place, &node) in nodes.iter().enumerate().take(MOST_NODES) {
            let data = node.sources().filter(|&slot| self.is_data(slot));
            let data: Vec<_> =
                data.map(|slot| histories.get(&slot).copied().unwrap_or_default()).collect();
            if data.is_empty() || measures(node) {
                self.of_shapes.extend(node.results());
                continue;
            }
            let mut history = History {
                products: data.iter().map(|each| each.products).max().unwrap_or(0),
                is_layer_done: data.iter().any(|each| each.is_layer_done),
            };
            match node.operator() {
                _ if self.has_weights(node) => {
                    if history.is_layer_done || history.products == MOST_PRODUCTS {
                        return end_of_work;
                    }
                    history.products += 1;
                }
                name if COUNTING.contains(&name) && end_of_work > 0 => return end_of_work,
                "Add" | "QLinearAdd" | "SkipLayerNormalization" | "Sum" => {
                    history.is_layer_done |=
                        data.iter().any(|each| each.products < history.products)
                }
                "Gather" if self.is_weight(node.sources().next()) => history.is_layer_done = true,
                // A sum before it is that of a mask.
                "Softmax" => history.is_layer_done = false,
                _ => {}
            }
            histories.extend(node.results().map(|slot| (slot, history)));
            if !VIEWS.contains(&node.operator()) {
                end_of_work = place + 1;
            }
        }
        nodes.len().min(MOST_NODES)
    }
}
