//! A graph cut into stages. Each stage is one pass over memory, and one kernel on a GPU.

mod blocks;
pub mod chain;
mod checkpoints;
mod code;
mod convolution;
mod depths;
mod kinds;
mod order;
mod rows;
mod schedule;
mod scratch;
mod sharing;
mod show;
pub mod stream;
mod tiling;

pub use blocks::{Blocks, LaneOffsets};
pub use code::{Code, Step, StepKind};
pub use convolution::{Convolution, Operand, ResultAxes};
use isobit_layout::{Layout, Shape};
use isobit_math::{DefaultRounding, Number, Width};
pub use kinds::{RowBlocking, Work};
pub use rows::RowRun;
pub use sharing::computed_once;
use smallvec::SmallVec;

use crate::graph::{Buffer, NodeKind};
use crate::{Error, Scalar};

/// The stages that compute some of a graph's nodes, in the order in which they run.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The stages.
    pub stages: Vec<Stage>,
    /// For each of the graph's temporaries and then the plan's own, its range of bytes in the scratch
    /// memory. Another may take its place after its last use.
    pub temporaries: Vec<std::ops::Range<u64>>,
    /// The bytes of scratch memory that the temporaries take.
    pub scratch: u64,
    /// The graph's [checks](crate::Graph::checks) that these stages compute.
    pub checks: Vec<(usize, Error)>,
    /// For each check on a stack of matrices, its temporary and the shape of the stack.
    checked_stacks: Vec<(usize, Shape)>,
    /// The host nodes, numbered from 0, each with its width.
    host: Vec<(NodeKind, Width)>,
    /// The bytes of each temporary in the scratch memory: the graph's, then the checkpoints.
    sizes: Vec<u64>,
    /// The temporaries that a chain uses, or that are used on both sides of one.
    beyond_chains: Vec<usize>,
    /// The products that are convolutions, each after the position of its stage.
    convolutions: Vec<(usize, Convolution)>,
}

/// Code that is evaluated at every place of a domain, and what is done with its results.
///
/// The domain is `lines` lines of `length` places. A fold combines along a line.
#[derive(Clone, Debug)]
pub struct Stage {
    /// What becomes of the results.
    pub work: Work,
    /// The code for one place.
    pub code: Code,
    /// For each of the code's parameters, its index in [`Plan::host_values`].
    pub parameters: Vec<usize>,
    /// What the code's loads read.
    pub loads: Vec<Access>,
    /// What the code's gathers read, and what its `Store` steps write.
    pub gathers: Vec<(Buffer, Number)>,
    /// Where the results go: one for each result of a map, else one for each fold.
    pub stores: Vec<Access>,
    /// The number of lines.
    pub lines: u64,
    /// The places in each line.
    pub length: u64,
    /// The domain's shape, for people.
    pub shape: Shape,
}

/// The element of a buffer at each place: `offset + across(line) + along(place in the line)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The buffer.
    pub buffer: Buffer,
    /// The type of its elements.
    pub element: Number,
    /// The offset of the first element from the buffer's origin.
    pub offset: i64,
    /// Coalesced offsets within a line.
    pub along: Layout,
    /// Coalesced offsets of the lines.
    pub across: Layout,
}

impl Access {
    /// The offsets of all places, line after line.
    pub fn by_lines(&self) -> Layout {
        joined(&self.along, &self.across)
    }

    /// The offsets of all places: the first of every line, then the second, and so on.
    pub fn by_places(&self) -> Layout {
        joined(&self.across, &self.along)
    }

    /// Whether each line falls into runs of `width` evenly spaced elements; and if those are
    /// adjacent, whether all runs are aligned as the first is.
    pub fn divides_into(&self, width: u64) -> bool {
        let [first, rest @ ..] = self.along.leaves() else { return true };
        let dense = Layout::leaf(self.along.size(), 1);
        let adjacent = dense.and_then(|dense| self.along.max_common_vector(&dense)).unwrap_or(1);
        let mut others = rest.iter().chain(self.across.leaves());
        (rest.is_empty() || first.extent.is_multiple_of(width))
            && (adjacent <= 1 || others.all(|mode| mode.stride % width as i64 == 0))
    }

    /// The bytes of its elements, counting a broadcast one once.
    pub fn bytes(&self) -> u64 {
        let leaves = self.along.leaves().iter().chain(self.across.leaves());
        let distinct: u64 =
            leaves.filter(|mode| mode.stride != 0).map(|mode| mode.extent).product();
        distinct.saturating_mul(self.element.size() as u64)
    }

    /// Whether neighbouring lines are closer together than a line's own places.
    pub fn has_lines_side_by_side(&self) -> bool {
        let step =
            |layout: &Layout| layout.leaves().first().map_or(0, |mode| mode.stride.unsigned_abs());
        (1..step(&self.along)).contains(&step(&self.across))
    }

    /// Whether every place has the same element.
    pub fn is_uniform(&self) -> bool {
        let mut leaves = self.along.leaves().iter().chain(self.across.leaves());
        leaves.all(|mode| mode.stride == 0 || mode.extent == 1)
    }
}

/// The two are the modes of one valid layout, so joining them cannot fail.
fn joined(fast: &Layout, slow: &Layout) -> Layout {
    Layout::tuple([fast.clone(), slow.clone()])
        .map_or_else(|_| fast.clone(), |both| both.coalesce())
}

impl Stage {
    /// The number of places.
    pub fn size(&self) -> u64 {
        self.lines * self.length
    }

    /// The bytes that it reads and writes, counting a broadcast element once.
    pub fn traffic(&self) -> u64 {
        self.loads.iter().chain(&self.stores).map(Access::bytes).fold(0, u64::saturating_add)
    }

    /// Whether some load has neighbouring lines closer together than a line's own places.
    pub fn has_lines_side_by_side(&self) -> bool {
        self.loads.iter().any(Access::has_lines_side_by_side)
    }
}

impl Plan {
    /// Adds to `values`, which is empty, the words that depend on no array, given the value of each
    /// scalar input.
    #[inline]
    pub fn host_values(&self, scalar: impl Fn(usize) -> Scalar, values: &mut SmallVec<[u64; 256]>) {
        let _rounding = (!self.host.is_empty()).then(DefaultRounding::enter);
        for (kind, width) in &self.host {
            let value = kind.evaluate(*width, |id| values[id], &scalar);
            values.push(value.expect("a host node reads no array"));
        }
    }
}
