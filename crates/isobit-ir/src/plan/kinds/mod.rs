//! The kinds of stage. Each is one module that implements [`StageKind`], and this file alone
//! matches on them: [`Scheduler::schedule`] on the way in from the graph, and `dispatch!` afterwards.

mod group;
pub(super) mod linalg;
mod loops;
pub(super) mod map;
pub(super) mod product;
pub(super) mod reduce;
mod scan;
mod sort;
mod transform;

use super::Stage;
use super::schedule::Scheduler;
use crate::Fold;
use crate::error::{Result, fail};
use crate::graph::{Buffer, Reach, Source};
use crate::product::Product;
use crate::sorting::Sorting;
use crate::transform::Transform;

/// What a stage does with its code's results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    /// Stores them. There is one line.
    Map,
    /// Folds each line into one element. Each fold takes the next [`Fold::operands`] results.
    Reduce(Vec<Fold>),
    /// Stores at each place the fold of the places up to it: the last so many, or all of them.
    /// Until a window is full, a float is NaN, unless the fold leaves NaN out.
    Scan(Fold, Option<u64>),
    /// Stores at each place the fold of the places with its key, which is the last result. There is
    /// one line. With a count of [bins](Reach::Bins), only so many first places need be stored.
    Group(Fold, Option<u64>),
    /// Sorts each line by the first result, or selects from it.
    Sort(Sorting),
    /// Has no code, but takes the Fourier transform of each line. The loads and the stores are the real
    /// and the imaginary parts of its [schedule](crate::transform::Schedule)'s first source and last
    /// target, as far as there are any. Zeros follow a load's end. A gather is the workspace.
    Transform(Transform),
    /// Has no code, but multiplies matrices. The loads are `a`, `b` and any `c`, and the parameters
    /// are the parts of `alpha` and `beta`, as f64. A line is a row of the result.
    Product(Box<Product>),
    /// Has no code, but factorises the matrices of its loads on the host. Each store gets the job's
    /// result with that number. A line is a matrix.
    Linalg(Box<crate::linalg::Job>, Vec<usize>),
}

/// Evaluates `$body` with `$kind` as the [`StageKind`] of a `&Work`. It is a macro so that the calls
/// are static: every run asks for [`Stage::units`].
macro_rules! dispatch {
    ($work:expr, $kind:ident => $body:expr) => {
        match *$work {
            Work::Map => {
                let $kind = map::MapKind;
                $body
            }
            Work::Reduce(ref folds) => {
                let $kind = reduce::ReduceKind { folds };
                $body
            }
            Work::Scan(fold, window) => {
                let $kind = scan::ScanKind { fold, window };
                $body
            }
            Work::Sort(sorting) => {
                let $kind = sort::SortKind { sorting };
                $body
            }
            Work::Transform(transform) => {
                let $kind = transform::TransformKind { transform };
                $body
            }
            Work::Group(fold, bins) => {
                let $kind = group::GroupKind { fold, bins };
                $body
            }
            Work::Linalg(ref job, _) => {
                let $kind = linalg::LinalgKind { job };
                $body
            }
            Work::Product(ref product) => {
                let $kind = product::ProductKind { product };
                $body
            }
        }
    };
}

impl Scheduler<'_> {
    /// Adds the stages of temporaries that are computed together.
    pub(super) fn schedule(&mut self, temporaries: &[usize]) -> Result<()> {
        let first = temporaries[0];
        match &self.graph.temporaries[first].source {
            Source::Loop { .. } => loops::schedule(self, temporaries),
            Source::Pieces(pieces) => map::schedule_pieces(self, first, pieces),
            Source::Fold { reach: Reach::Axes(axes), domain, .. } => {
                reduce::schedule(self, temporaries, domain, axes)
            }
            Source::Fold { reach: Reach::Scan { axis, window }, fold, operands, domain } => {
                let kind = scan::ScanKind { fold: *fold, window: *window };
                kind.schedule(self, first, operands, domain, *axis)
            }
            Source::Fold { reach: Reach::Group, fold, operands, domain } => {
                group::GroupKind { fold: *fold, bins: None }.schedule(self, first, operands, domain)
            }
            Source::Fold { reach: Reach::Bins(count), fold, operands, domain } => {
                let kind = group::GroupKind { fold: *fold, bins: Some(*count) };
                kind.schedule(self, first, operands, domain)
            }
            Source::Sort { sorting, axes, operands } => {
                sort::SortKind { sorting: *sorting }.schedule(self, first, operands, axes)
            }
            &Source::Transform { transform, axis, ref operands } => {
                transform::TransformKind { transform }.schedule(self, first, operands, axis)
            }
            Source::Linalg { task, operands, .. } => {
                linalg::schedule(self, temporaries, task, operands)
            }
            Source::Product { product, operands } => {
                product::schedule(self, first, product, operands)
            }
            Source::InGroups { .. } | Source::Shift { .. } => {
                fail!(Type, "the graph has a cut, which only a stream can make")
            }
        }
    }
}

/// Whether a back end may run a stage on one block of rows at a time, in turn with other stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowBlocking {
    /// The stage runs whole.
    Never,
    /// Its units may be cut wherever the rows end.
    AnyRows,
    /// Its lines are the rows.
    LinesAreRows,
}

/// What the planner and the back ends ask of a kind of stage. Each default is the answer that is
/// always safe, and allows no optimisation.
trait StageKind {
    /// Roughly the machine operations at one place, besides those of the code and the stores.
    fn cost(&self) -> u64;

    /// What the stage does, for `explain`. `name` names the inputs and outputs.
    fn heading(&self, stage: &Stage, name: &dyn Fn(Buffer) -> String) -> String;

    /// See [`Stage::units`].
    fn units(&self, _stage: &Stage) -> u64 {
        1
    }

    /// See [`Stage::is_elementwise`].
    fn is_elementwise(&self) -> bool {
        false
    }

    /// Whether a line with no places still has a result.
    fn stores_empty_lines(&self) -> bool {
        false
    }

    /// Whether a line is best visited in the order in which the first load lies in memory, which
    /// then changes no result.
    fn follows_first_load(&self) -> bool {
        false
    }

    /// Whether the places may be visited tile by tile. See [`Stage::tiled`].
    fn can_tile(&self, _stage: &Stage) -> bool {
        false
    }

    /// See [`Stage::row_blocking`].
    fn row_blocking(&self, _stage: &Stage) -> RowBlocking {
        RowBlocking::Never
    }

    /// See [`Stage::loads_in_place`].
    fn loads_in_place(&self, _stage: &Stage) -> Option<Vec<bool>> {
        None
    }
}

impl Work {
    pub(super) fn stores_empty_lines(&self) -> bool {
        dispatch!(self, kind => kind.stores_empty_lines())
    }

    pub(super) fn follows_first_load(&self) -> bool {
        dispatch!(self, kind => kind.follows_first_load())
    }
}

impl Stage {
    /// Roughly the machine operations at one place.
    pub fn cost(&self) -> u64 {
        let own = dispatch!(&self.work, kind => kind.cost());
        self.code.cost() + own + 4 * self.stores.len() as u64
    }

    /// The number of pieces of work that can run in any order, on any thread.
    #[inline]
    pub fn units(&self) -> u64 {
        dispatch!(&self.work, kind => kind.units(self))
    }

    /// Whether the code's results are stored as they are, each at its own place.
    pub fn is_elementwise(&self) -> bool {
        dispatch!(&self.work, kind => kind.is_elementwise())
    }

    /// Whether it can run on one block of rows at a time, if its accesses keep within the rows.
    pub fn row_blocking(&self) -> RowBlocking {
        dispatch!(&self.work, kind => kind.row_blocking(self))
    }

    /// For each load, whether it reads only the element that is about to be written, so that the
    /// stage's one output may lie on it. `None` if no output may lie on any input.
    pub fn loads_in_place(&self) -> Option<Vec<bool>> {
        dispatch!(&self.work, kind => kind.loads_in_place(self))
    }

    pub(super) fn can_tile(&self) -> bool {
        dispatch!(&self.work, kind => kind.can_tile(self))
    }

    pub(super) fn heading(&self, name: &dyn Fn(Buffer) -> String) -> String {
        dispatch!(&self.work, kind => kind.heading(self, name))
    }
}
