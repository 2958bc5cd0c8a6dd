//! Convolutions in f32 and f64, in the order of docs/blas-orders.md, one block of the result at a time.
//!
//! Vectors run along the result's positions (`by_positions/`), or for small images with many channels
//! along its filters (`by_filters/`). Complete sums get their bias, and any residual and ReLU, on
//! their way to the result (`finish.rs`).

mod blocking;
mod by_filters;
mod by_positions;
mod finish;
mod grid;
mod transfer;

use std::ops::Range;

pub use blocking::{Lanes, block_order, blocks};
use isobit_ir::plan::chain::Rectifier;
use isobit_ir::plan::{Convolution, Operand};
use isobit_ir::product::BLOCK;
use isobit_math::Width;
use isobit_simd::Span;

use self::by_filters::ByFilters;
use self::by_positions::ByPositions;
use self::finish::Finish;
use self::grid::Grid;
use crate::threads::Watch;
use crate::{Cpu, Memory, Stopped};

/// The axes of the result that are not its columns and rows.
const FILTER: usize = 2;
const GROUP: usize = 3;

#[derive(Debug)]
enum Way {
    ByPositions(ByPositions),
    ByFilters(ByFilters),
}

/// The work of every block of one shape.
#[derive(Debug)]
pub struct ConvolutionBlock {
    of: Convolution,
    rectifier: Rectifier,
    way: Way,
}

/// One block's arrays. The grids have the axes of the result.
struct Operands<'a> {
    of: &'a Convolution,
    width: Width,
    /// The block's first column and row.
    start: [u64; 2],
    weights: Grid<'a, 5>,
    image: Grid<'a, 5>,
    bias: Option<Grid<'a, 5>>,
    residual: Option<Grid<'a, 5>>,
    bounds: [f64; 2],
    result: Grid<'a, 5>,
}

impl ConvolutionBlock {
    /// For a block that is no larger than [`blocks`] gave with these lanes.
    pub fn new(of: Convolution, rectifier: Rectifier, lanes: Lanes, cpu: Cpu) -> Self {
        let way = match lanes {
            Lanes::Positions => Way::ByPositions(ByPositions::new(&of, cpu)),
            Lanes::Filters => Way::ByFilters(ByFilters::new(&of, cpu)),
        };
        Self { of, rectifier, way }
    }

    fn buffers(&self) -> [usize; 4] {
        match &self.way {
            Way::ByPositions(way) => way.buffers,
            Way::ByFilters(way) => way.buffers,
        }
    }

    /// The bytes of the workspace that a run needs.
    pub fn workspace(&self) -> usize {
        self.buffers().iter().sum()
    }

    /// Computes the block that starts at a column and a row of the result. `watch` counts terms.
    pub fn run(
        &self,
        memory: &Memory,
        start: [u64; 2],
        mut workspace: Span,
        watch: &Watch,
    ) -> Result<(), Stopped> {
        let of = &self.of;
        let size = of.dtype.size();
        let grid = |operand: &Operand| {
            let (span, origin) = memory.locate(operand.buffer, size);
            Grid { span, start: origin + operand.offset, strides: operand.strides }
        };
        let operands = Operands {
            of,
            width: Width::holding(size),
            start,
            weights: grid(&of.weights),
            image: grid(&of.image),
            bias: of.bias.as_ref().map(grid),
            residual: self.rectifier.residual.as_ref().map(grid),
            bounds: self.rectifier.bounds,
            result: grid(&of.result),
        };
        let buffers = self.buffers().map(|bytes| {
            let part = workspace.part(0, bytes);
            workspace = workspace.skip(bytes);
            part
        });
        match &self.way {
            Way::ByPositions(way) => way.run(&operands, buffers, watch),
            Way::ByFilters(way) => way.run(&operands, buffers, watch),
        }
    }
}

impl<'a> Operands<'a> {
    /// What stores the complete sums of some filters and groups.
    #[inline]
    fn finish(
        &self,
        sums: Grid<'a, 5>,
        filters: &Range<usize>,
        groups: &Range<usize>,
    ) -> Finish<'a> {
        let here = |grid: Grid<'a, 5>| grid.skip(FILTER, filters.start).skip(GROUP, groups.start);
        let [columns, rows, .., images] = self.of.shape.map(|extent| extent as usize);
        let finish = Finish {
            width: self.width,
            shape: [columns, rows, filters.len(), groups.len(), images],
            sums,
            bias: self.bias.map(here),
            residual: self.residual.map(here),
            bounds: self.bounds,
            result: here(self.result),
        };
        finish.merged()
    }
}

/// If these terms end one of several [`BLOCK`]s, makes the sums and their totals the sum of both.
#[inline]
fn add_to_totals(of: &Convolution, terms: &Range<usize>, sums: Span, totals: Span) {
    let all = of.terms.size();
    let end = terms.end as u64;
    if all <= BLOCK || end < all && !end.is_multiple_of(BLOCK) {
        return;
    }
    let count = if end > BLOCK { sums.len() / of.dtype.size() } else { 0 };
    for index in 0..count {
        match Width::holding(of.dtype.size()) {
            Width::W32 => sums.set(index, totals.get::<f32>(index) + sums.get::<f32>(index)),
            Width::W64 => sums.set(index, totals.get::<f64>(index) + sums.get::<f64>(index)),
        }
    }
    totals.copy_from(sums);
}
