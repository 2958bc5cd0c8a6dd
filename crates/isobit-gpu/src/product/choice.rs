//! Choosing a product's tiling by its shape: the one with the least estimated time.

use isobit_ir::product::{BLOCK, LANES, Order, Sizes};

use super::fused::FusedProduct;
use super::tiling::{Instruction, ProductClass, Skeleton, Tiling};
use crate::print::Target;
use crate::{Error, Result};

/// About the most bytes of blocks' sums that are kept at once.
pub const PARTIAL_BYTES: u64 = 128 << 20;
/// The most bytes of attention's strips of scores.
pub const STRIP_BYTES: u64 = 256 << 20;
/// An integer product's blocks are multiples of this, which is one of every stage's length.
const INTEGER_BLOCK: u64 = 512;

/// What a device is left with: one warp, and little shared memory.
const SMALLEST: [Sizes; 3] = [[16, 32, 8, 4, 4], [16, 32, 16, 4, 4], [32, 2, 0, 0, 0]];
/// For drivers that allow a kernel fewer threads than the device.
const NARROW: [Sizes; 4] =
    [[64, 64, 16, 8, 4], [32, 32, 16, 4, 4], [8, 16, 16, 2, 2], [16, 8, 16, 4, 1]];
const GEMV: &[Sizes] = &[[256, 8, 0, 0, 0], [128, 8, 0, 0, 0], [32, 8, 0, 0, 0]];
/// From tiles that keep a multiprocessor's arithmetic busy, to those that give a small or thin product
/// a group on each. Those have deep stages, since only a stage's own work hides the next one's loads.
const WORDS: &[Sizes] = &[
    [128, 128, 8, 16, 8],
    [64, 128, 8, 8, 8],
    [128, 64, 8, 8, 8],
    [64, 64, 16, 8, 4],
    [32, 128, 16, 8, 4],
    [128, 32, 16, 8, 4],
    [32, 64, 32, 4, 4],
    [16, 128, 32, 4, 4],
    [32, 32, 16, 4, 4],
    [32, 32, 64, 4, 2],
    [16, 64, 64, 4, 2],
    [16, 32, 64, 2, 2],
    [16, 16, 128, 2, 1],
    [8, 64, 64, 2, 2],
    [8, 32, 128, 2, 1],
    [32, 8, 128, 2, 1],
];
const DOUBLE_WORDS: &[Sizes] = &[
    [128, 128, 8, 8, 8],
    [64, 64, 8, 8, 4],
    [32, 64, 32, 4, 4],
    [16, 32, 16, 4, 4],
    [16, 32, 64, 2, 2],
    [16, 16, 64, 2, 1],
    [8, 32, 64, 2, 1],
    [32, 8, 64, 2, 1],
];
const DOUBLE_WORDS_ON_TENSOR_CORES: &[Sizes] = &[
    [128, 64, 8, 4, 8],
    [32, 32, 16, 4, 4],
    [16, 32, 64, 2, 2],
    [16, 16, 64, 2, 1],
    [8, 32, 64, 2, 1],
    [32, 8, 64, 2, 1],
];
const BYTES: &[Sizes] = &[
    [128, 128, 16, 8, 16],
    [64, 128, 16, 4, 16],
    [64, 64, 32, 4, 8],
    [32, 128, 32, 4, 8],
    [32, 32, 32, 4, 8],
    [32, 32, 32, 4, 2],
    [8, 64, 64, 2, 2],
    [64, 8, 64, 4, 1],
];
const ATTENTION: &[Sizes] = &[
    [64, 64, 16, 8, 4],
    [128, 32, 16, 8, 4],
    [32, 64, 32, 4, 4],
    [32, 32, 32, 4, 2],
    [16, 64, 32, 4, 2],
    [16, 32, 32, 4, 1],
];

/// Where sizes change, the first of these that is about as quick as the best is taken.
const COMMON: [Sizes; 3] = [[32, 32, 64, 4, 2], [64, 64, 16, 8, 4], [128, 128, 8, 16, 8]];
const COMMON_FOR_BYTES: [Sizes; 2] = [[32, 32, 32, 4, 8], [64, 128, 16, 4, 16]];
const COMMON_FOR_ATTENTION: [Sizes; 2] = [[32, 32, 32, 4, 2], [64, 64, 16, 8, 4]];
/// About as quick: within this factor, and then [`BRIEF`].
const TOLERANCE: f64 = 1.1;
/// The cycles in which a host enqueues a kernel or two.
const BRIEF: f64 = 20_000.0;

/// The cycles from a load's issue to its use, when it misses the first-level cache.
const LATENCY: f64 = 600.0;
/// The cycles that a group takes to find its tile, to fill its first stage and to end.
const SET_UP: f64 = 2700.0;

/// A product and a device, as far as its tiling depends on them.
#[derive(Clone, Copy)]
pub struct Setting {
    pub class: ProductClass,
    pub target: Target,
    /// The multiprocessors to fill; 0 where speed is not worth more than one general kernel.
    pub units: u64,
}

fn too_small() -> Error {
    Error::Other("a matrix product needs groups of 32 threads with 8 KiB of shared memory".into())
}

impl Setting {
    /// The product's own sizes if they fit, or else the best for its shape.
    pub fn choose(&self, fused: &FusedProduct) -> Result<Tiling> {
        let Self { class, target, units } = *self;
        let product = &fused.product;
        let fitting = |sizes: &Sizes| Tiling::new(*sizes, class, target);
        if let Some(own) = product.sizes.as_ref().and_then(fitting) {
            return Ok(own);
        }
        if let Some(tiling) = self.of_threads(fused) {
            return Ok(tiling);
        }
        let usual = match class.order {
            _ if units == 0 => &[],
            Order::Gemv => GEMV,
            Order::Gemm if class.is_attention() => ATTENTION,
            Order::Gemm if class.packing > 1 => BYTES,
            Order::Gemm if class.instruction == Instruction::Tensor => DOUBLE_WORDS_ON_TENSOR_CORES,
            Order::Gemm if class.run() == 2 => DOUBLE_WORDS,
            Order::Gemm => WORDS,
        };
        // Large tiles take a processor's compiler long.
        let is_quick = |tiling: &Tiling| target.is_gpu || tiling.each[0] * tiling.each[1] <= 32;
        let mut tilings = usual.iter().filter_map(fitting).filter(is_quick);
        let best = match class.order {
            Order::Gemv => tilings.next(),
            Order::Gemm => tilings.min_by_key(|tiling| self.cycles(fused, tiling) as u64),
        };
        let best = best.map(|best| self.common(fused, usual, best).unwrap_or(best));
        best.or_else(|| SMALLEST.iter().find_map(fitting)).ok_or_else(too_small)
    }

    /// One of the `usual` tilings that serves many sizes, if they change and it is about as quick.
    fn common(&self, fused: &FusedProduct, usual: &[Sizes], best: Tiling) -> Option<Tiling> {
        let Self { class, target, .. } = *self;
        let common: &[Sizes] = match class.order {
            _ if !target.sizes_change || !target.is_gpu => return None,
            Order::Gemv => return None,
            Order::Gemm if class.is_attention() => &COMMON_FOR_ATTENTION,
            Order::Gemm if class.packing > 1 => &COMMON_FOR_BYTES,
            Order::Gemm => &COMMON,
        };
        let most = TOLERANCE * self.cycles(fused, &best) + BRIEF;
        let sizes = common.iter().filter(|sizes| usual.contains(sizes));
        let mut tilings = sizes.filter_map(|&sizes| Tiling::new(sizes, class, target));
        tilings.find(|tiling| self.cycles(fused, tiling) <= most)
    }

    /// Whether a batch of products is so brief that it may read and write single numbers. It is likely
    /// to be attention's, whose lengths divide into vectors only now and then.
    pub fn forgoes_vectors(&self, fused: &FusedProduct, tiling: &Tiling) -> bool {
        self.target.sizes_change
            && tiling.skeleton == Skeleton::Tiles
            && fused.product.shape()[0] > 1
            && self.cycles(fused, tiling) <= 2.0 * BRIEF
    }

    /// A tiling itself if its groups fit the target. Else one that does, with no more rows or
    /// elements in a tile, so that the same scratch memory serves.
    pub fn within(&self, tiling: Tiling, target: Target) -> Result<Tiling> {
        if tiling.group <= target.group {
            return Ok(tiling);
        }
        if matches!(tiling.skeleton, Skeleton::Short | Skeleton::Depthwise) {
            return Ok(Tiling::of_threads(tiling.skeleton, tiling.each, target));
        }
        let area = |tiling: &Tiling| tiling.tile[0] * tiling.tile[1];
        let is_smaller =
            |other: &Tiling| other.tile[0] <= tiling.tile[0] && area(other) <= area(&tiling);
        let sizes = NARROW.iter().chain(GEMV).chain(&SMALLEST);
        let fitting = sizes.filter_map(|&sizes| Tiling::new(sizes, self.class, target));
        fitting.filter(is_smaller).max_by_key(area).ok_or_else(too_small)
    }

    /// A skeleton whose threads share nothing, if tiles would be mostly empty or too brief.
    fn of_threads(&self, fused: &FusedProduct) -> Option<Tiling> {
        let product = &fused.product;
        let [batch, m, n, k] = product.shape();
        if let Some(windows) = &fused.windows {
            let filters = [4, 3, 2, 1].into_iter().find(|&each| m.is_multiple_of(each))?;
            let each = [filters, windows.strip().filter(|_| windows.is_depthwise(product))?];
            return Some(Tiling::of_threads(Skeleton::Depthwise, each, self.target));
        }
        // Neighbouring threads read different rows of `a`, which a cache bears only if they are short.
        let is_thin = k <= 16 && m.min(n) <= 8;
        let is_stack = k <= LANES as u64 && m.max(n) <= 16 && batch > 1;
        // A few such products are as quick in the tiles that larger sizes will need.
        let is_passing = self.target.sizes_change && batch.saturating_mul(m * n) <= 1 << 16;
        let suits =
            self.units > 0 && !is_passing && product.parts() == 1 && fused.softmax.is_none();
        let each = [1, if product.order == Order::Gemm { self.class.run() } else { 1 }];
        (suits && (is_thin || is_stack))
            .then(|| Tiling::of_threads(Skeleton::Short, each, self.target))
    }

    /// The positions of the summed axis that one group takes. Floats have the blocks of their order.
    /// Integers may be cut anywhere, and are as far as that fills the device.
    pub fn block(&self, fused: &FusedProduct, tiling: &Tiling) -> u64 {
        if !fused.product.dtype.is_integer() {
            return BLOCK;
        }
        let k = fused.product.shape()[3];
        let wanted = (2 * self.units / tiling.tiles(fused).max(1)).max(1);
        // A second launch takes about as long as a chain of this many steps.
        let least = if self.target.stressed { INTEGER_BLOCK } else { 512 * tiling.packing };
        k.div_ceil(wanted).next_multiple_of(INTEGER_BLOCK).clamp(least, 1 << 30)
    }

    /// The groups of attention's one launch, if their strips may take `room` bytes, and those bytes.
    pub fn strips(&self, fused: &FusedProduct, tiling: &Tiling, room: u64) -> (u64, u64) {
        let bytes = 4 * tiling.tile[0] * fused.product.shape()[3];
        let most = if self.target.stressed { 3 } else { self.units.max(1) * tiling.resident };
        let tiles = tiling.tiles(fused);
        let groups = tiles.min(most).min(room / bytes).max(1);
        (groups, groups * bytes)
    }

    /// About how long the kernel takes, in cycles of a multiprocessor like NVIDIA's.
    pub fn cycles(&self, fused: &FusedProduct, tiling: &Tiling) -> f64 {
        let [_, _, n, k] = fused.product.shape();
        let stages = |terms: u64| terms.div_ceil(tiling.depth * tiling.packing) as f64;
        let tiles = tiling.tiles(fused);
        let Some(softmax) = &fused.softmax else {
            let block = self.block(fused, tiling);
            let groups = tiles.saturating_mul(k.div_ceil(block).max(1));
            return self.in_waves(groups, tiling.resident, |at_once| {
                self.tile_cycles(fused, tiling, stages(k.min(block)), at_once)
            });
        };
        let across = |columns: u64| columns.div_ceil(tiling.tile[1]) as f64;
        let resident = self.strips(fused, tiling, STRIP_BYTES).0.div_ceil(self.units.max(1));
        self.in_waves(tiles, resident, |at_once| {
            let scores = self.tile_cycles(fused, tiling, stages(softmax.first.shape()[3]), at_once);
            // A term takes about 40 instructions, and a lone warp issues one in three cycles.
            let warps = (at_once * tiling.group) as f64 / 128.0;
            let terms = 40.0 * (k * tiling.tile[0]) as f64 / tiling.group as f64 * warps.max(3.0);
            across(k) * scores
                + terms
                + across(n) * self.tile_cycles(fused, tiling, stages(k), at_once)
        })
    }

    /// The time of the busiest multiprocessor, given that of so many groups at once.
    fn in_waves(&self, groups: u64, resident: u64, cycles: impl Fn(u64) -> f64) -> f64 {
        let each = groups.div_ceil(self.units.max(1));
        let waves = each / resident;
        let last = match each % resident {
            0 => 0.0,
            // After a full wave, groups go to whichever multiprocessor is free first, and so unevenly.
            rest => cycles(rest + u64::from(waves > 0)),
        };
        waves as f64 * cycles(resident) + last
    }

    /// The cycles in which a multiprocessor takes `at_once` tiles through some stages. The weights are
    /// fitted to the times of f32 products and convolutions on an H200.
    fn tile_cycles(&self, fused: &FusedProduct, tiling: &Tiling, stages: f64, at_once: u64) -> f64 {
        let run = self.class.run() as f64;
        let [each_m, each_n] = tiling.each.map(|each| each as f64);
        let sums = each_m * each_n;
        // A warp's instructions in one step, and its cycles of shared memory.
        let (arithmetic, reads, read_cycles) = match tiling.instruction {
            Instruction::Tensor => {
                let reads = (each_m + each_n / 2.0) / run / 4.0;
                (sums / if tiling.packing > 1 { 4.0 } else { 1.0 }, reads, 4.0 * reads)
            }
            instruction => {
                let each_sum = if instruction == Instruction::Dp4a { 2.0 } else { 4.0 / run };
                let reads = (each_m / run).ceil() + (each_n / run).ceil();
                let read_cycles = (2.0 * each_m / run).max(1.0) + (2.0 * each_n / run).max(1.0);
                (sums * each_sum, reads, read_cycles)
            }
        };
        let [rows, columns] = tiling.tile.map(|lines| lines as f64 / tiling.group as f64);
        let loading = 6.0 * rows + if fused.windows.is_some() { 10.0 } else { 4.0 } * columns;
        let warps = (at_once * tiling.group / 32) as f64;
        // Four schedulers share the warps, and one with a single warp often waits.
        let issuing = (arithmetic + 3.0 * reads + loading) * ((warps / 4.0).ceil() + 0.125);
        let sharing = (1.25 * read_cycles + 2.0 * (rows + columns)) * warps;
        let stage = issuing.max(sharing) * tiling.depth as f64;
        // A thread waits for an epilogue's loads once for every 16 elements.
        let has_loads = fused.epilogue.as_ref().is_some_and(|epilogue| !epilogue.loads.is_empty());
        let waits = if has_loads { (sums / 16.0).ceil() } else { 0.0 };
        let storing = 24.0 * sums * (warps / 4.0).ceil() + waits * LATENCY;
        SET_UP + stages * stage.max(LATENCY) + storing
    }
}
