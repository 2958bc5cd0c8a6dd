//! How a convolution is cut for the caches and the threads. None of it changes a result.

use isobit_ir::plan::{Convolution, ResultAxes};

use super::{by_filters, by_positions};
use crate::Cpu;

/// The bytes of a block's result, which stay in the second-level cache for the stages after it.
pub const RESULT: u64 = 384 << 10;

/// Lanes of filters are taken if they seem to need less than this share of the time. Near a tie they
/// lose, as their stores do not overlap their sums.
const CLEAR_GAIN: f64 = 0.95;

/// What the lanes of a vector hold.
#[derive(Clone, Copy, Debug)]
pub enum Lanes {
    Positions,
    Filters,
}

/// The shape of the blocks and their lanes, unless the kernel is too large.
pub fn blocks(of: &Convolution, cpu: Cpu) -> Option<(ResultAxes<u64>, Lanes)> {
    let (shape, cycles) = by_positions::block_shape(of, cpu)?;
    // A stressed device takes each way about half the time.
    let is_better =
        |own: f64| if cpu.stressed { of.channels % 2 == 1 } else { own < CLEAR_GAIN * cycles };
    Some(match by_filters::block_shape(of, cpu) {
        Some((shape, own)) if is_better(own) => (shape, Lanes::Filters),
        _ => (shape, Lanes::Positions),
    })
}

/// The axes of the result as blocks follow each other, fastest first. Neighbours go to one thread,
/// so they share the image's rows or the weights, whichever are larger. Rows then also stay in one
/// core's cache from layer to layer.
pub fn block_order(of: &Convolution) -> [usize; 5] {
    let [columns, rows, filters, ..] = of.shape;
    let taps = of.windows[0].taps * of.windows[1].taps;
    if filters.saturating_mul(taps) < columns * rows { [2, 3, 0, 1, 4] } else { [0, 1, 2, 3, 4] }
}

/// Some even pieces of an extent, of at most about `most`, in whole `unit`s. Largest first.
pub fn even_sizes(extent: u64, most: u64, unit: u64) -> Vec<u64> {
    let fewest = extent.div_ceil(most.max(1));
    let counts = [fewest, fewest + 1, fewest + 2, 2 * fewest + 2, 4 * fewest + 4, 8 * fewest + 8];
    let mut sizes =
        counts.map(|count| extent.div_ceil(count).next_multiple_of(unit).min(extent)).to_vec();
    sizes.dedup();
    sizes
}

/// Of some shapes of blocks, the one in which the threads would end soonest, and when that is.
pub fn quickest(
    of: &Convolution,
    shapes: Vec<ResultAxes<u64>>,
    cpu: Cpu,
    cycles: impl Fn(ResultAxes<u64>) -> Option<f64>,
) -> Option<(ResultAxes<u64>, f64)> {
    let timed = |shape: ResultAxes<u64>| {
        let blocks: u64 = of.shape.iter().zip(shape).map(|(all, own)| all.div_ceil(own)).product();
        // Threads seldom keep in step, so one ends a part of a block after another.
        let straggling = if cpu.threads > 1 { 0.2 } else { 0.0 };
        let turns = blocks.div_ceil(cpu.threads as u64) as f64 + straggling;
        Some((shape, turns * cycles(shape)?))
    };
    shapes.into_iter().filter_map(timed).min_by(|a, b| a.1.total_cmp(&b.1))
}
