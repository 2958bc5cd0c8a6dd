//! Where a run of nodes is cut into segments.
//!
//! A product's operand is stored in any case, so a cut just before a product with weights costs no
//! pass over memory. One is made at the first such product after a residual sum. That gives a
//! transformer's sub-layers and a convolutional network's blocks, and never divides attention, an
//! epilogue or a normalisation. No cut changes a bit.

use foldhash::{HashMap, HashSet};

use super::constants::Constants;
use super::order::measures;
use crate::model::{Node, Slot};

/// The longest chain of products with weights in a segment, for networks with no residual sums.
const MOST_PRODUCTS: u32 = 4;
/// The most nodes in a segment. Planning takes more than linear time.
const MOST_NODES: usize = 1024;

const PRODUCTS: &[&str] = &[
    "Conv", "ConvInteger", "ConvTranspose", "Einsum", "GRU", "Gemm", "LSTM", "MatMul",
    "MatMulInteger", "MatMulNBits", "QLinearConv", "QLinearMatMul", "RNN",
];
/// Operators that move no data.
const VIEWS: &[&str] = &["Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"];

/// What a value has been through since its segment began.
#[derive(Clone, Copy, Default)]
struct History {
    products: u32,
    has_residual: bool,
}

pub fn is_product(node: &Node) -> bool {
    PRODUCTS.contains(&node.operator())
}

/// Finds the cuts of one graph.
pub struct Cutter<'a> {
    constants: &'a Constants,
    /// The values that follow from shapes and constants alone.
    of_shapes: HashSet<Slot>,
}

impl<'a> Cutter<'a> {
    pub fn new(constants: &'a Constants) -> Self {
        Self { constants, of_shapes: HashSet::default() }
    }

    fn is_data(&self, slot: Slot) -> bool {
        self.constants.get(slot).is_none() && !self.of_shapes.contains(&slot)
    }

    fn has_weights(&self, node: &Node) -> bool {
        is_product(node) && node.sources().any(|slot| self.constants.get(slot).is_some())
    }

    /// The number of nodes in the segment that `nodes` start with.
    pub fn first_length(&mut self, nodes: &[&Node]) -> usize {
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
                has_residual: data.iter().any(|each| each.has_residual),
            };
            match node.operator() {
                _ if self.has_weights(node) => {
                    if history.has_residual || history.products == MOST_PRODUCTS {
                        return end_of_work;
                    }
                    history.products += 1;
                }
                "Add" | "Sum" => {
                    history.has_residual |= data.iter().any(|each| each.products < history.products)
                }
                // A sum before it is that of a mask.
                "Softmax" => history.has_residual = false,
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
