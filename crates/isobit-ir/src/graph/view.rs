//! What is not elementwise: views, folds, gathers and arrays made of pieces.

use std::collections::HashMap;

use isobit_layout::{Layout, Shape};
use isobit_math::{Number, Width};

use super::{
    Buffer, Builder, Id, NodeKind, OpenAxes, Reach, Real, Source, Temporary, View, reachable_up_to,
};
use crate::error::{Result, fail};
use crate::{DType, Error, ErrorKind, Fold};

type Viewed = std::result::Result<(Layout, i64), isobit_layout::Error>;

/// The most nodes that a view copies. A larger expression is stored first, so that views of views
/// cannot make the graph grow exponentially.
const MOST_COPIED: usize = 256;

/// The error for reaching along an open axis.
fn out_of_reach(graph: &Builder) -> Error {
    if graph.settings.group_by.is_none() {
        return Error::new(ErrorKind::Shape, "this needs the length of an axis, which is unknown");
    }
    let message = "with `--group-by`, a row can reach others only through a reduction, a scan, a \
                   window or a `shift` of a column, and not by position";
    Error::new(ErrorKind::Type, message)
}

impl<'g> Real<'g> {
    /// Fails if any axis is open.
    pub fn need_closed(self) -> Result<()> {
        if self.open().is_empty() { Ok(()) } else { Err(out_of_reach(self.graph)) }
    }

    /// Fails if this axis is open.
    pub fn need_closed_axis(self, axis: usize) -> Result<()> {
        if self.open().contains(axis, self.shape().len()) {
            Err(out_of_reach(self.graph))
        } else {
            Ok(())
        }
    }

    /// The i64 vector `0, 1, ..., count - 1`, which takes no memory.
    pub fn positions(graph: &'g Builder, count: u64) -> Result<Self> {
        let layout = Layout::row_major(&[count])?;
        let view = View { buffer: Buffer::Offsets, element: Number::U64, offset: 0, layout };
        Ok(Self::new(graph, DType::I64, graph.load(view)))
    }

    /// The same values, computed once into memory.
    pub fn stored(self) -> Result<Self> {
        Ok(Self::new(self.graph, self.dtype, self.graph.stored(self.exact)?))
    }

    /// The same values, ready for each to be read many times: stored, unless they are cheap.
    pub fn rereadable(self) -> Result<Self> {
        if self.graph.node(self.exact).costly { self.stored() } else { Ok(self) }
    }

    /// Rearranges the elements as `change` rearranges a layout (it also gives the first element's
    /// offset). The change is applied to the arrays that this one is computed from, so it fuses.
    pub fn view(self, change: impl Fn(&Layout) -> Viewed) -> Result<Self> {
        self.need_closed()?;
        self.view_open(OpenAxes::NONE, change)
    }

    /// [`Real::view`] for a change that leaves each open axis whole, and moves them to `open`.
    fn view_open(self, open: OpenAxes, change: impl Fn(&Layout) -> Viewed) -> Result<Self> {
        let shape = change(&Layout::row_major(&self.shape())?)?.0.shape();
        let viewed = self.with_loads(&|view| {
            let (layout, offset) = change(&view.layout)?;
            Ok(self.graph.load_open(View { layout, offset: view.offset + offset, ..view }, open))
        })?;
        Ok(viewed.broadcast_open(&shape, open))
    }

    /// The same expression with other nodes for its loads, each of which is given in this shape.
    fn with_loads(self, replace: &dyn Fn(View) -> Result<Id>) -> Result<Self> {
        // What some operand's layout cannot express, C order can.
        self.push_down(replace).or_else(|_| self.stored()?.push_down(replace))
    }

    fn push_down(self, replace: &dyn Fn(View) -> Result<Id>) -> Result<Self> {
        let graph = self.graph;
        let shape = self.shape();
        let mut moved = HashMap::new();
        let roots = [self.exact, self.raw];
        let is_host = |id: Id| graph.nodes.borrow()[id].host;
        let ids = reachable_up_to(MOST_COPIED, &graph.nodes.borrow(), &roots, is_host);
        if ids.len() > MOST_COPIED {
            fail!(Shape, "the expression is too large to copy");
        }
        for id in ids {
            let node = graph.node(id);
            let new = match &node.kind {
                _ if node.host => id,
                NodeKind::Broadcast(operand) => moved[operand],
                NodeKind::Load(view) => {
                    replace(View { layout: view.layout.broadcast_to(&shape)?, ..*view })?
                }
                kind => graph.add(kind.with_operands(|id| moved[&id]), node.width, Shape::new()),
            };
            moved.insert(id, new);
        }
        Ok(self.map(|id| moved[&id]))
    }

    /// [`Real::view`] of the `count` positions `start`, `start + step`, ... of `axis`.
    pub fn narrow(self, axis: usize, start: u64, count: u64, step: i64) -> Result<Self> {
        self.need_closed_axis(axis)?;
        self.view_open(self.open(), |layout| layout.narrow(axis, start, count, step))
    }

    /// [`Real::view`] with the axes in this order.
    pub fn permute(self, order: &[usize]) -> Result<Self> {
        let flags = order.iter().map(|&axis| self.open().contains(axis, order.len()));
        self.view_open(OpenAxes::from_flags(flags), |layout| Ok((layout.permute(order)?, 0)))
    }

    /// [`Real::view`] with a new axis of extent 1.
    pub fn insert_axis(self, axis: usize) -> Result<Self> {
        let mut flags: Vec<_> = self.open().flags(self.shape().len()).collect();
        flags.insert(axis, false);
        self.view_open(OpenAxes::from_flags(flags), |layout| Ok((layout.insert_axis(axis)?, 0)))
    }

    /// [`Real::view`] without these axes, which have extent 1.
    pub fn squeeze(self, axes: &[usize]) -> Result<Self> {
        let old = self.shape();
        let kept = (0..old.len()).filter(|axis| !axes.contains(axis));
        let shape: Shape = kept.map(|axis| old[axis]).collect();
        let open = self.open().without(axes, old.len());
        self.view_open(open, |layout| Ok((layout.reshape(&shape)?, 0)))
    }

    /// [`Real::view`] of one position of `axis`, without that axis.
    pub fn at(self, axis: usize, position: u64) -> Result<Self> {
        self.narrow(axis, position, 1, 1)?.squeeze(&[axis])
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
        if self.graph.settings.group_by.is_some() {
            let whole = others.iter().fold(self, |x, other| x.broadcast_like(*other));
            match &reach {
                Reach::Axes(axes) => axes.iter().try_for_each(|&axis| whole.need_closed_axis(axis)),
                Reach::Scan { axis, .. } => whole.need_closed_axis(*axis),
                Reach::Group | Reach::Bins(_) => Ok(()),
            }?;
        }
        let (_, load) = self.fold_words(fold, others, reach, keep, Width::holding(dtype.size()))?;
        Ok(Self::new(self.graph, dtype, load))
    }

    /// The same values, broadcast with `other`.
    pub fn broadcast_like(self, other: Self) -> Self {
        self.broadcast_open(&other.shape(), other.open())
    }

    fn fold_words(
        self,
        fold: Fold,
        others: &[Self],
        reach: Reach,
        keep: bool,
        width: Width,
    ) -> Result<(usize, Id)> {
        let graph = self.graph;
        let operands = [self].iter().chain(others).map(|operand| operand.raw).collect();
        let widen = |domain: Shape, other: &Self| {
            super::broadcast(&domain, &other.shape()).unwrap_or(domain)
        };
        let domain = others.iter().fold(self.shape(), widen);
        let open = others.iter().fold(self.open(), |open, other| open | other.open());
        let result_axis = |(axis, &extent): (usize, &u64)| match &reach {
            Reach::Axes(axes) if axes.contains(&axis) => keep.then_some((1, false)),
            _ => Some((extent, open.contains(axis, domain.len()))),
        };
        let (shape, flags): (Shape, Vec<_>) =
            domain.iter().enumerate().filter_map(result_axis).unzip();
        let source = Source::Fold { fold, reach, operands, domain };
        let temporary = Temporary { source, width, shape };
        graph.open_temporary(temporary, OpenAxes::from_flags(flags))
    }

    /// Makes a run fail with `error` if this bool holds anywhere.
    pub fn forbid(self, error: Error) -> Result<()> {
        match self.graph.pin(self.exact) {
            Some(0) => return Ok(()),
            Some(_) => return Err(error),
            None => {}
        }
        let all = Reach::Axes((0..self.shape().len()).collect());
        let (index, _) =
            self.cast(DType::I32).fold_words(Fold::Max, &[], all, false, Width::W32)?;
        self.graph.checks.borrow_mut().push((index, error));
        Ok(())
    }

    /// `parts`, which have one type and shapes that differ only along `axis`, end to end.
    pub fn join(parts: &[Self], axis: usize) -> Result<Self> {
        let mut shape = parts[0].shape();
        shape[axis] = parts.iter().fold(0, |sum, part| part.shape()[axis].saturating_add(sum));
        let whole = Layout::row_major(&shape)?;
        let mut pieces = Vec::new();
        let mut start = 0;
        for &part in parts {
            part.need_closed_axis(axis)?;
            let count = part.shape()[axis];
            let (layout, offset) = whole.narrow(axis, start, count, 1)?;
            pieces.push((part, layout, offset));
            start += count;
        }
        Self::assembled(shape, pieces)
    }

    /// The array that one or more pieces of one type cover once, each through a layout and offset.
    pub fn assembled(shape: Shape, pieces: Vec<(Self, Layout, i64)>) -> Result<Self> {
        let Self { graph, dtype, .. } = pieces[0].0;
        let open = pieces.iter().fold(OpenAxes::NONE, |open, piece| open | piece.0.open());
        let word = |x: Self| if dtype == DType::Bool { x.encoded() } else { x.exact };
        let pieces = pieces.into_iter().filter(|(_, layout, _)| layout.size() > 0);
        let source = Source::Pieces(pieces.map(|(x, to, offset)| (word(x), to, offset)).collect());
        let temporary = Temporary { source, width: Width::holding(dtype.size()), shape };
        Ok(Self::new(graph, dtype, graph.open_temporary(temporary, open)?.1))
    }

    /// The array moved along an axis of unknown length, with NaN moving in.
    pub fn shifted(self, axis: usize, periods: i64) -> Result<Self> {
        if self.graph.settings.group_by.is_some() {
            self.need_closed_axis(axis)?;
        }
        let source = Source::Shift { operand: self.exact, axis, periods };
        let temporary = Temporary { source, width: self.width(), shape: self.shape() };
        Ok(Self::new(self.graph, self.dtype, self.graph.open_temporary(temporary, self.open())?.1))
    }

    /// NumPy's `take`: the elements at `indices` along `axis`. The indices are i64, and in range.
    pub fn take(self, axis: usize, indices: Self) -> Result<Self> {
        let inner = indices.shape();
        let after = self.shape().len() - axis - 1;
        let indices =
            (0..after).try_fold(indices, |indices, _| indices.insert_axis(inner.len()))?;
        self.gather(axis, &inner, indices)
    }

    /// The array with the axes `inner` in the place of `axis`, whose elements come from the
    /// positions `indices` along it. The indices are i64, in range, and broadcast to the result.
    pub fn gather(self, axis: usize, inner: &[u64], indices: Self) -> Result<Self> {
        self.gather_along(axis, inner, &[indices])
    }

    /// [`Real::gather`] along neighbouring axes, from `axis` on, with an array of indices for each.
    pub fn gather_along(self, axis: usize, inner: &[u64], indices: &[Self]) -> Result<Self> {
        self.need_closed()?;
        let graph = self.graph;
        let shape = self.shape();
        let end = axis + indices.len();
        let result = [&shape[..axis], inner, &shape[end..]].concat();
        let open = indices.iter().fold(OpenAxes::NONE, |open, each| open | each.open());
        let grows = Layout::row_major(&result)?.size() > Layout::row_major(&shape)?.size();
        let source = if grows || graph.lacks_lengths(open) { self.rereadable()? } else { self };
        let still = Layout::strided(inner, &vec![0; inner.len()])?;
        let gathered = source.with_loads(&|view| {
            let mut steps = Vec::new();
            for (axis, &indices) in (axis..).zip(indices) {
                match view.layout.mode(axis)?.coalesce().leaves() {
                    [leaf] if leaf.stride == 0 => {}
                    [leaf] => steps.push(indices * indices.argument(leaf.stride)),
                    _ => fail!(Shape, "a tiled axis has no one stride"),
                }
            }
            let modes = || view.layout.modes();
            let layout =
                Layout::tuple(modes().take(axis).chain(still.modes()).chain(modes().skip(end)))?;
            if steps.is_empty() {
                return Ok(graph.load(View { layout, ..view }));
            }
            let base = View { buffer: Buffer::Offsets, element: Number::U64, layout, ..view };
            let base = Self::new(graph, DType::I64, graph.load(base));
            let offset = steps.into_iter().fold(base, |offset, step| offset + step).exact;
            if view.buffer == Buffer::Offsets {
                return Ok(offset);
            }
            let gather = NodeKind::Gather(view.buffer, view.element, offset);
            Ok(graph.add(gather, Width::holding(view.element.size()), Shape::new()))
        })?;
        Ok(gathered.broadcast_open(&result, open))
    }
}
