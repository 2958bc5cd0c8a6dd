//! What the graph can tell of an integer node before it runs: its range, and where it is constant.

use isobit_math::op::Op;

use super::{Buffer, Builder, Id, NodeKind, Source, reachable};

/// How many operands deep a range is followed. It bounds the time, as operands may be shared.
const DEPTH: u32 = 10;

/// The least and the greatest value of a word, read as a signed number.
type Bounds = (i128, i128);

fn union(a: Bounds, b: Bounds) -> Bounds {
    (a.0.min(b.0), a.1.max(b.1))
}

fn of_size(bytes: usize, is_signed: bool) -> Bounds {
    let count = 1_i128 << (8 * bytes);
    if is_signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}

impl Builder {
    /// Bounds on the words of an integer node, read as signed numbers.
    pub fn bounds(&self, id: Id) -> (i128, i128) {
        self.bounds_within(id, DEPTH)
    }

    fn bounds_within(&self, id: Id, depth: u32) -> Bounds {
        let node = self.node(id);
        let any = of_size(node.width.size(), true);
        let Some(depth) = depth.checked_sub(1) else { return any };
        let of = |id: Id| self.bounds_within(id, depth);
        let known = match node.kind {
            NodeKind::Constant(word) | NodeKind::Pinned(word, _) => {
                let spare = 64 - 8 * node.width.size();
                let value = i128::from((word << spare) as i64 >> spare);
                (value, value)
            }
            NodeKind::Load(super::View { buffer, element, .. })
            | NodeKind::Gather(buffer, element, _) => match buffer {
                Buffer::Temporary(index) => match &self.temporaries.borrow()[index].source {
                    Source::Pieces(pieces) => {
                        pieces.iter().map(|piece| of(piece.0)).reduce(union).unwrap_or(any)
                    }
                    _ => any,
                },
                _ => of_size(element.size(), element.is_signed()),
            },
            NodeKind::Broadcast(operand) => of(operand),
            NodeKind::Convert(from, to, operand) if !from.is_float() && !to.is_float() => {
                Some(of(operand)).filter(|bounds| from.is_signed() || bounds.0 >= 0).unwrap_or(any)
            }
            NodeKind::Op(Op::Select, ids) => union(of(ids[1]), of(ids[2])),
            NodeKind::Op(op, ids) if ids.len() == 2 => match (op, of(ids[0]), of(ids[1])) {
                (Op::IntAdd, a, b) => (a.0 + b.0, a.1 + b.1),
                (Op::IntSubtract, a, b) => (a.0 - b.1, a.1 - b.0),
                (Op::IntMin, a, b) => (a.0.min(b.0), a.1.min(b.1)),
                (Op::IntMax, a, b) => (a.0.max(b.0), a.1.max(b.1)),
                (Op::And | Op::MinUnsigned, _, (0.., most)) => (0, most),
                (Op::ShiftRight, a, (count @ 0..32, same)) if count == same => {
                    (a.0 >> count, a.1 >> count)
                }
                _ => any,
            },
            _ => any,
        };
        // A result that may leave the word wraps.
        if known.0 >= any.0 && known.1 <= any.1 { known } else { any }
    }

    /// Whether a node has the same value all along an axis, which is counted from the last.
    pub fn is_constant_along(&self, id: Id, from_last: usize) -> bool {
        let nodes = self.nodes.borrow();
        reachable(&nodes, &[id], |node| node.host).into_iter().all(|id| match &nodes[id].kind {
            NodeKind::Load(view) => {
                let axis = view.layout.rank().checked_sub(from_last + 1);
                axis.and_then(|axis| view.layout.modes().nth(axis)).is_none_or(|mode| {
                    mode.leaves().iter().all(|leaf| leaf.stride == 0 || leaf.extent == 1)
                })
            }
            NodeKind::Control(..) => false,
            _ => true,
        })
    }
}
