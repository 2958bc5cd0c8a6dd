//! Whether a formula cares about the shape of its arrays. `sum(x)` does not, and `sum(x * x.T)` does.

use std::collections::HashSet;

use isobit_ir::graph::{Buffer, Id, NodeKind, Reach, Source, View};
use isobit_ir::{Graph, Input, Kind};

use crate::Layout;

/// Two graphs of one program, which are compared node by node.
struct Comparison<'a> {
    shaped: &'a Graph,
    flat: &'a Graph,
    is_column: &'a [bool],
    shape: &'a [u64],
    /// Pairs of nodes that have to match, and all that ever had to.
    pending: Vec<(Id, Id)>,
    met: HashSet<(Id, Id)>,
}

/// Whether each output of `shaped`, in C order, is that of `flat`. The inputs that are columns
/// broadcast to `shape` in the first graph, and are dense vectors of its size in the second.
pub fn means_the_same(shaped: &Graph, flat: &Graph, is_column: &[bool], shape: &[u64]) -> bool {
    let mut comparison =
        Comparison { shaped, flat, is_column, shape, pending: Vec::new(), met: HashSet::new() };
    let mut outputs = shaped.outputs().iter().zip(flat.outputs());
    let mut checks = shaped.checks().iter().zip(flat.checks());
    shaped.checks().len() == flat.checks().len()
        && outputs.all(|(ours, theirs)| comparison.expect(&ours.parts, &theirs.parts))
        && checks.all(|(ours, theirs)| comparison.temporaries_match(ours.0, theirs.0))
        && comparison.all_match()
}

impl Comparison<'_> {
    /// Notes that two lists of nodes have to match, and says whether they can.
    fn expect(&mut self, ours: &[Id], theirs: &[Id]) -> bool {
        let pairs = ours.iter().copied().zip(theirs.iter().copied());
        self.pending.extend(pairs.filter(|&pair| self.met.insert(pair)));
        ours.len() == theirs.len()
    }

    fn all_match(&mut self) -> bool {
        while let Some((ours, theirs)) = self.pending.pop() {
            if !self.nodes_match(ours, theirs) {
                return false;
            }
        }
        true
    }

    /// Whether a shape holds each element once, in C order.
    fn is_whole(&self, shape: &[u64]) -> bool {
        shape == self.shape || shape == [self.shape.iter().product()]
    }

    fn nodes_match(&mut self, ours: Id, theirs: Id) -> bool {
        let ours = &self.shaped.nodes()[ours];
        let theirs = &self.flat.nodes()[theirs];
        let broadcasts =
            Layout::row_major(&ours.shape).and_then(|own| own.broadcast_to(self.shape));
        if ours.width != theirs.width || !(self.is_whole(&ours.shape) || broadcasts.is_ok()) {
            return false;
        }
        match (&ours.kind, &theirs.kind) {
            (NodeKind::Load(ours), NodeKind::Load(theirs)) => self.loads_match(ours, theirs),
            (NodeKind::Pinned(ours, _), NodeKind::Pinned(theirs, _)) => ours == theirs,
            (NodeKind::Gather(Buffer::Input(index), ..), _) if self.is_column[*index] => false,
            (NodeKind::Gather(Buffer::Temporary(_), ..), _) => false,
            (ours, theirs) => {
                ours.with_operands(|_| 0) == theirs.with_operands(|_| 0)
                    && self.expect(ours.operands(), theirs.operands())
            }
        }
    }

    fn loads_match(&mut self, ours: &View, theirs: &View) -> bool {
        if (ours.element, ours.offset) != (theirs.element, theirs.offset) {
            return false;
        }
        let are_uniform = [ours, theirs].iter().all(|view| view.layout.filter().size() == 1);
        match (ours.buffer, theirs.buffer) {
            (Buffer::Temporary(own), Buffer::Temporary(other)) => {
                let is_in_order =
                    |view: &View| self.is_whole(&view.layout.shape()) && view.layout.is_row_major();
                (are_uniform || is_in_order(ours) && is_in_order(theirs))
                    && self.temporaries_match(own, other)
            }
            (own, other) if own != other => false,
            (Buffer::Input(index), _) if self.is_column[index] => {
                self.reads_in_order(&self.shaped.inputs()[index], ours, self.shape)
                    && self.reads_in_order(
                        &self.flat.inputs()[index],
                        theirs,
                        &theirs.layout.shape(),
                    )
            }
            _ => are_uniform,
        }
    }

    /// Whether a load gives the elements of an input, broadcast to the whole `shape`, in C order.
    fn reads_in_order(&self, input: &Input, load: &View, shape: &[u64]) -> bool {
        let Input::Array(dtype, layout) = input else { return false };
        let parts = if dtype.kind() == Kind::Complex { 2 } else { 1 };
        let Ok(whole) = layout.scaled(parts).and_then(|own| own.broadcast_to(shape)) else {
            return false;
        };
        let own_shape = load.layout.shape();
        self.is_whole(shape)
            && (load.layout.broadcast_to(shape).is_ok_and(|own| own == whole)
                || self.is_whole(&own_shape)
                    && whole.reshape(&own_shape).is_ok_and(|own| own == load.layout))
    }

    /// Whether both are the same fold, over all elements in C order.
    fn temporaries_match(&mut self, ours: usize, theirs: usize) -> bool {
        let sources =
            (&self.shaped.temporaries()[ours].source, &self.flat.temporaries()[theirs].source);
        let (
            Source::Fold { fold, reach, operands, domain },
            Source::Fold {
                fold: flat_fold,
                reach: flat_reach,
                operands: flat_operands,
                domain: flat_domain,
            },
        ) = sources
        else {
            return false;
        };
        let spans_all = |axes: &[usize]| {
            (0..domain.len()).all(|axis| domain[axis] == 1 || axes.contains(&axis))
        };
        let reaches_alike = match (reach, flat_reach) {
            (Reach::Axes(axes), Reach::Axes(flat_axes)) => spans_all(axes) && flat_axes.len() == 1,
            (Reach::Scan { axis, window }, Reach::Scan { window: flat_window, .. }) => {
                spans_all(&[*axis]) && window == flat_window
            }
            (reach, flat_reach) => reach == flat_reach,
        };
        fold == flat_fold
            && reaches_alike
            && self.is_whole(domain)
            && self.is_whole(flat_domain)
            && self.expect(operands, flat_operands)
    }
}
