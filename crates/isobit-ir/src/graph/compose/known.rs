//! Small arrays that follow from known inputs, computed on the spot with no plan.

use foldhash::HashMap;
use isobit_layout::Layout;
use isobit_math::{Number, Width};
use smallvec::SmallVec;

use super::{Buffer, GraphBuilder, Id, TermValue, Value, size};
use crate::error::Result;
use crate::graph::{Node, NodeKind, Reach, Source, Temporary, reachable};
use crate::{Fold, Scalar};

/// The most elements of any array on the way. A kernel is quicker for more.
const MOST_ELEMENTS: u64 = 256;
/// The longest chain of temporaries, each of which takes a call on the stack.
const MOST_DEPTH: u32 = 16;

/// Words in C order.
type Words = SmallVec<[u64; 4]>;

/// The word that a load gives for an element with these bits.
pub fn loaded(element: Number, bits: u64) -> u64 {
    let spare = 64 - 8 * element.size();
    let top = bits << spare;
    let extended = if element.is_signed() { (top as i64 >> spare) as u64 } else { top >> spare };
    Width::holding(element.size()).truncate(extended)
}

/// The offset of the element that is number `place` in C order.
fn offset_in(layout: &Layout, shape: &[u64], mut place: u64) -> i64 {
    // A layout's own index runs through its first mode fastest.
    let mut index = 0;
    for &extent in shape.iter().rev() {
        index = index * extent + place % extent;
        place /= extent;
    }
    layout.offset(index)
}

/// The element of an array of shape `own` that is broadcast to number `place` of `shape`.
fn broadcast_place(own: &[u64], shape: &[u64], mut place: u64) -> usize {
    let mut index = 0;
    let mut stride = 1;
    for (&own, &extent) in own.iter().rev().zip(shape.iter().rev()) {
        index += place % extent % own * stride;
        place /= extent;
        stride *= own;
    }
    index as usize
}

struct Interpreter<'a> {
    nodes: &'a [Node],
    temporaries: &'a [Temporary],
    input: &'a dyn Fn(usize, i64) -> Option<u64>,
    words: HashMap<Id, Words>,
    stored: HashMap<usize, Words>,
}

impl Interpreter<'_> {
    fn evaluate(&mut self, root: Id, depth: u32) -> Option<Words> {
        for id in reachable(self.nodes, &[root], |node| size(&node.shape) > MOST_ELEMENTS) {
            if self.words.contains_key(&id) {
                continue;
            }
            let node = &self.nodes[id];
            let count = Some(size(&node.shape)).filter(|&count| count <= MOST_ELEMENTS)?;
            if let Some(Buffer::Temporary(index)) = node.kind.buffer() {
                self.store(index, depth.checked_sub(1)?)?;
            }
            let words = (0..count).map(|place| self.word(node, place)).collect::<Option<_>>()?;
            self.words.insert(id, words);
        }
        Some(self.words[&root].clone())
    }

    fn word(&self, node: &Node, place: u64) -> Option<u64> {
        let operand =
            |id: Id| self.words[&id][broadcast_place(&self.nodes[id].shape, &node.shape, place)];
        match node.kind {
            NodeKind::Load(ref view) => {
                let offset = view.offset + offset_in(&view.layout, &node.shape, place);
                self.element(view.buffer, view.element, offset)
            }
            NodeKind::Gather(buffer, element, offset) => {
                self.element(buffer, element, operand(offset) as i64)
            }
            NodeKind::Broadcast(id) => Some(operand(id)),
            ref kind => kind.evaluate(node.width, operand, |_| Scalar::Int(0)),
        }
    }

    fn element(&self, buffer: Buffer, element: Number, offset: i64) -> Option<u64> {
        match buffer {
            Buffer::Offsets => Some(offset as u64),
            Buffer::Input(index) => Some(loaded(element, (self.input)(index, offset)?)),
            Buffer::Temporary(index) => self.stored[&index].get(offset as usize).copied(),
            Buffer::Output(_) => None,
        }
    }

    /// Computes a temporary, if it is made of pieces.
    fn store(&mut self, index: usize, depth: u32) -> Option<()> {
        if self.stored.contains_key(&index) {
            return Some(());
        }
        let Temporary { source: Source::Pieces(pieces), shape, .. } = &self.temporaries[index]
        else {
            return None;
        };
        let count = Some(size(shape)).filter(|&count| count <= MOST_ELEMENTS)?;
        let mut all = Words::from_elem(0, count as usize);
        for (id, layout, start) in pieces {
            let words = self.evaluate(*id, depth)?;
            let shape = layout.shape();
            for place in 0..layout.size() {
                let word = words[broadcast_place(&self.nodes[*id].shape, &shape, place)];
                all[(start + offset_in(layout, &shape, place)) as usize] = word;
            }
        }
        self.stored.insert(index, all);
        Some(())
    }

    /// Whether the check with this temporary finds no fault.
    fn passes(&mut self, index: usize) -> Option<bool> {
        let Source::Fold { fold: Fold::Max, reach: Reach::Axes(_), operands, .. } =
            &self.temporaries[index].source
        else {
            return None;
        };
        Some(self.evaluate(operands[0], MOST_DEPTH)?.iter().all(|&word| word == 0))
    }
}

impl GraphBuilder {
    /// The bits of each element of a real array, in C order, or the fault that a check finds.
    /// `input` gives the bits at an offset of the input with a number.
    ///
    /// It is `None` if an input is not known, or if the work is large or needs a fold or a product.
    pub fn evaluate(
        &self,
        value: Value,
        input: &dyn Fn(usize, i64) -> Option<u64>,
    ) -> Option<Result<SmallVec<[u64; 4]>>> {
        let real = match value.term_in(self) {
            Ok(TermValue::Complex(_)) => return None,
            Ok(term) => term.dtype().and_then(|dtype| term.to_real(&self.graph, dtype)),
            Err(error) => Err(error),
        };
        let real = match real {
            Ok(real) => real,
            Err(error) => return Some(Err(error)),
        };
        let root = real.encoded();
        let mut interpreter = Interpreter {
            nodes: &self.graph.nodes.borrow(),
            temporaries: &self.graph.temporaries.borrow(),
            input,
            words: HashMap::default(),
            stored: HashMap::default(),
        };
        let words = interpreter.evaluate(root, MOST_DEPTH)?;
        for (index, error) in self.graph.checks.borrow().iter() {
            if !interpreter.passes(*index)? {
                return Some(Err(error.clone()));
            }
        }
        let mask = u64::MAX >> (64 - 8 * real.dtype.size());
        Some(Ok(words.into_iter().map(|word| word & mask).collect()))
    }
}
