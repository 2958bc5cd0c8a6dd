//! What is not elementwise: views, folds, gathers and arrays made of pieces.

use std::collections::HashMap;

use isobit_layout::{Layout, Shape};
use isobit_math::Number;
use isobit_math::op::Op;

use super::{Buffer, Id, NodeKind, Reach, Real, Source, Temporary, View, reachable};
use crate::error::Result;
use crate::{DType, Error, Fold};

type Viewed = std::result::Result<(Layout, i64), isobit_layout::Error>;

impl<'g> Real<'g> {
    /// The same values, computed once into memory.
    pub fn stored(self) -> Result<Self> {
        Ok(Self::new(self.graph, self.dtype, self.graph.stored(self.exact)?))
    }

    /// Rearranges the elements as `change` rearranges a layout (it also gives the first element's
    /// offset). The change is applied to the arrays that this one is computed from, so it fuses.
    pub fn view(self, change: impl Fn(&Layout) -> Viewed) -> Result<Self> {
        let shape = change(&Layout::row_major(&self.shape())?)?.0.shape();
        match self.push_down(&change) {
            Ok(viewed) => Ok(viewed),
            // Some operand's layout cannot express it, but C order can.
            Err(_) => self.stored()?.push_down(&change),
        }
        .map(|viewed| viewed.broadcast(&shape))
    }

    fn push_down(self, change: &impl Fn(&Layout) -> Viewed) -> Result<Self> {
        let (graph, shape, mut moved) = (self.graph, self.shape(), HashMap::new());
        let ids = reachable(&graph.nodes.borrow(), &[self.exact, self.loose], |node| node.host);
        for id in ids {
            let node = graph.node(id);
            let new = match &node.kind {
                _ if node.host => id,
                NodeKind::Broadcast(operand) => moved[operand],
                NodeKind::Load(view) => {
                    let (layout, offset) = change(&view.layout.broadcast_to(&shape)?)?;
                    graph.load(View { layout, offset: view.offset + offset, ..view.clone() })
                }
                kind => graph.add(kind.with_operands(|id| moved[&id]), node.double, Shape::new()),
            };
            moved.insert(id, new);
        }
        Ok(self.map(|id| moved[&id]))
    }

    /// [`Real::view`] with this shape, in C order.
    pub fn reshape(self, shape: &[u64]) -> Result<Self> {
        if *self.shape() == *shape {
            return Ok(self);
        }
        self.view(|layout| Ok((layout.reshape(shape)?, 0)))
    }

    /// Folds `operands`, of which this array is the first, into words of type `dtype`. Reduced axes
    /// stay, with extent 1, if `keep`.
    pub fn fold(
        self,
        fold: Fold,
        others: &[Self],
        reach: Reach,
        keep: bool,
        dtype: DType,
    ) -> Result<Self> {
        Ok(Self::new(
            self.graph,
            dtype,
            self.fold_words(fold, others, reach, keep, dtype.size() == 8)?.1,
        ))
    }

    fn fold_words(
        self,
        fold: Fold,
        others: &[Self],
        reach: Reach,
        keep: bool,
        double: bool,
    ) -> Result<(usize, Id)> {
        let graph = self.graph;
        let operands = [self].iter().chain(others).map(|operand| operand.loose).collect();
        let widen = |domain: Shape, other: &Self| {
            super::broadcast(&domain, &other.shape()).unwrap_or(domain)
        };
        let domain = others.iter().fold(self.shape(), widen);
        let extent = |(axis, &extent): (usize, &u64)| match &reach {
            Reach::Axes(axes) if axes.contains(&axis) => keep.then_some(1),
            _ => Some(extent),
        };
        let shape = domain.iter().enumerate().filter_map(extent).collect();
        let source = Source::Fold { fold, reach, operands, domain };
        graph.temporary(Temporary { source, double, shape, shift: None })
    }

    /// Makes a run fail with `error` if this bool holds anywhere.
    pub fn forbid(self, error: Error) -> Result<()> {
        match self.graph.pin(self.exact) {
            Some(0) => return Ok(()),
            Some(_) => return Err(error),
            None => {}
        }
        let all = Reach::Axes((0..self.shape().len()).collect());
        let (index, _) = self.cast(DType::I32).fold_words(Fold::Max, &[], all, false, false)?;
        self.graph.checks.borrow_mut().push((index, error));
        Ok(())
    }

    /// `parts`, which have one type and shapes that differ only along `axis`, end to end. `shift`
    /// is [`Temporary::shift`].
    pub fn join(parts: &[Self], axis: usize, shift: Option<(Id, i64)>) -> Result<Self> {
        let (graph, dtype, mut shape) = (parts[0].graph, parts[0].dtype, parts[0].shape());
        shape[axis] = parts.iter().fold(0, |sum, part| part.shape()[axis].saturating_add(sum));
        let (whole, double) = (Layout::row_major(&shape)?, dtype.size() == 8);
        let (mut pieces, mut start) = (Vec::new(), 0);
        for part in parts {
            let count = part.shape()[axis];
            let id = if dtype == DType::Bool { part.encoded() } else { part.exact };
            if count > 0 {
                let (layout, offset) = whole.narrow(axis, start, count, 1)?;
                pieces.push((id, layout, offset));
            }
            start += count;
        }
        let temporary = Temporary { source: Source::Pieces(pieces), double, shape, shift };
        Ok(Self::new(graph, dtype, graph.temporary(temporary)?.1))
    }

    /// NumPy's `take`: the elements at `indices` along `axis`. The indices are i64, and in range.
    pub fn take(self, axis: usize, indices: Self) -> Result<Self> {
        let (graph, shape) = (self.graph, self.shape());
        let view = match graph.node(self.exact).kind {
            NodeKind::Load(view)
                if view.layout.leaves().len() == shape.len() && view.buffer != Buffer::Offsets =>
            {
                view
            }
            _ => return self.stored()?.take(axis, indices),
        };
        // The result's axes are ours, with those of `indices` in the place of `axis`.
        let (modes, inner) = (view.layout.leaves(), indices.shape());
        let stride = |range: std::ops::Range<usize>| modes[range].iter().map(|mode| mode.stride);
        let strides: Vec<_> = stride(0..axis)
            .chain(inner.iter().map(|_| 0))
            .chain(stride(axis + 1..shape.len()))
            .collect();
        let layout =
            Layout::strided(&[&shape[..axis], &inner, &shape[axis + 1..]].concat(), &strides)?;
        let base =
            graph.load(View { buffer: Buffer::Offsets, element: Number::U64, layout, ..view });
        let indices = indices.reshape(&[&inner[..], &vec![1; shape.len() - axis - 1]].concat())?;
        let step = graph.fixed(modes[axis].stride as u64, true, true);
        let offset =
            graph.op(Op::IntAdd, &[base, graph.op(Op::IntMultiply, &[indices.exact, step])]);
        let gather = NodeKind::Gather(view.buffer, view.element, offset);
        Ok(Self::new(graph, self.dtype, graph.add(gather, self.is_double(), Shape::new())))
    }
}
