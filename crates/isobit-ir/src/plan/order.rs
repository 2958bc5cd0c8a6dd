//! The order in which a stage visits its domain. It never changes a result, only the speed.

use isobit_layout::Layout;
use smallvec::SmallVec;

use super::Access;
use crate::error::Result;
use crate::graph::View;

pub type Axes = SmallVec<[usize; 4]>;

/// The axes within a line and the axes that number the lines, each fastest first.
pub struct Order {
    pub along: Axes,
    pub across: Axes,
}

impl Order {
    /// C order, with the axes `along` making the lines.
    pub fn new(rank: usize, along: &[usize]) -> Self {
        let (along, across) = (0..rank).rev().partition(|axis| along.contains(axis));
        Self { along, across }
    }

    /// Visits each line in the order in which `layout` lies in memory.
    pub fn follow(&mut self, layout: &Layout) {
        let step = |axis: usize| {
            let first =
                layout.mode(axis).ok().and_then(|mode| mode.coalesce().leaves().first().copied());
            first
                .map(|mode| mode.stride.unsigned_abs())
                .filter(|&step| step != 0)
                .unwrap_or(u64::MAX)
        };
        self.along.sort_by_key(|&axis| step(axis));
    }

    /// A view with the domain's axes, in this order.
    pub fn access(&self, view: &View) -> Result<Access> {
        let walk = |axes: &Axes| -> Result<Layout> {
            let modes = axes.iter().map(|&axis| view.layout.mode(axis));
            Ok(Layout::tuple(modes.collect::<std::result::Result<SmallVec<[_; 4]>, _>>()?)?
                .coalesce())
        };
        let &View { buffer, element, offset, .. } = view;
        Ok(Access {
            buffer,
            element,
            offset,
            along: walk(&self.along)?,
            across: walk(&self.across)?,
        })
    }
}
