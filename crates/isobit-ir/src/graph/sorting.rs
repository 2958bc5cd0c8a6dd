//! Sorting an array along an axis, and selecting from it by rank.

use isobit_layout::Shape;
use isobit_math::Width;
use isobit_math::op::Op;

use super::{Real, Source, Temporary};
use crate::error::Result;
use crate::sorting::{Coding, Gives, Sorting};
use crate::{DType, Kind};

/// Which end of an order comes first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Ascending,
    Descending,
}

impl<'g> Real<'g> {
    /// The result, in this `shape`, of a stage that sorts along `axes`. `ranks` are i64.
    fn sorting(
        self,
        gives: Gives,
        axes: &[usize],
        ranks: Option<Self>,
        shape: Shape,
    ) -> Result<Self> {
        self.need_closed()?;
        let coding = match self.dtype.kind() {
            Kind::Float => Coding::Float,
            Kind::Unsigned => Coding::Unsigned,
            _ => Coding::Signed,
        };
        let words = if self.dtype == DType::Bool { self.encoded() } else { self.exact };
        let operands = [words].into_iter().chain(ranks.map(|ranks| ranks.exact)).collect();
        let source =
            Source::Sort { sorting: Sorting { coding, gives }, axes: axes.into(), operands };
        let dtype = if matches!(gives, Gives::Places(_)) { DType::I64 } else { self.dtype };
        let temporary = Temporary { source, width: Width::holding(dtype.size()), shape };
        Ok(Self::new(self.graph, dtype, self.graph.temporary(temporary)?.1))
    }

    /// The elements in ascending order along `axis`. -0 is below +0, and NaN last with its own bits.
    pub fn sorted(self, axis: usize) -> Result<Self> {
        self.sorting(Gives::Elements, &[axis], None, self.shape())
    }

    /// Signed words that ascend as the elements do in `direction`. The two zeros have one, and so do
    /// all NaNs, which count as the greatest elements.
    pub fn sorting_keys(self, direction: Direction) -> Self {
        let signed = if self.dtype.size() == 8 { DType::I64 } else { DType::I32 };
        let words = |id| Self::new(self.graph, signed, id);
        let keys = match self.dtype.kind() {
            // A negated magnitude keeps its trailing zeros, which a stable sort need not look at.
            Kind::Float => {
                let bits = self.canonical().exact;
                let magnitude = words(self.graph.op(Op::Fabs, &[bits]));
                let keys = words(bits).lt(0.0).select(-magnitude, magnitude);
                return if direction == Direction::Descending { -keys } else { keys };
            }
            Kind::Unsigned => words(self.exact) ^ f64::NEG_INFINITY,
            _ => words(self.encoded()),
        };
        if direction == Direction::Descending { !keys } else { keys }
    }

    /// The first `count` places along `axis`, as i64, in the order of [`Real::sorting_keys`]. Equal
    /// keys keep their order. The axis has at least so many.
    pub fn sorting_order(self, axis: usize, count: u64, direction: Direction) -> Result<Self> {
        let mut shape = self.shape();
        shape[axis] = count;
        self.sorting_keys(direction).sorting(Gives::Places(count), &[axis], None, shape)
    }

    /// The elements at the places `order` along `axis`, whose other axes are this array's.
    pub fn reordered(self, axis: usize, order: Self) -> Result<Self> {
        let Some(last) = self.shape()[axis].checked_sub(1) else { return Ok(self) };
        // A gather's offset must be clamped, since a GPU's temporaries are not out of others' reach.
        let order = order.cast(DType::U64);
        let order = order.minimum(order.argument(last as i64)).cast(DType::I64);
        self.gather(axis, &[order.shape()[axis]], order)
    }

    /// The elements that would be at the i64 `ranks` if the lines along `axes` were sorted. There is
    /// such an axis, and none is empty. The last axes of `ranks` are the others of this array.
    pub fn selected(self, axes: &[usize], ranks: Self) -> Result<Self> {
        ranks.need_closed()?;
        let shape = ranks.shape();
        let count = shape[..shape.len() + axes.len() - self.shape().len()].iter().product();
        self.sorting(Gives::Selected(count), axes, Some(ranks.stored()?), shape)
    }

    /// At each place, the elements of the i64 `ranks` and of the next ranks, among the last `window`
    /// along `axis`. The window is no longer than the axis, and `ranks` has this array's shape.
    pub fn moving(self, axis: usize, window: u64, ranks: Self) -> Result<[Self; 2]> {
        let shape = [2].into_iter().chain(self.shape()).collect();
        let both = self.sorting(Gives::Moving(window), &[axis], Some(ranks), shape)?;
        Ok([both.at(0, 0)?, both.at(0, 1)?])
    }
}
