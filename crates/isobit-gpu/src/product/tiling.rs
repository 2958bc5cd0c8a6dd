//! How a product is cut into groups and threads. None of it changes a result.

use isobit_ir::product::{LANES, Order, Sizes};
use isobit_math::Width;

use super::fused::FusedProduct;
use crate::print::Target;

/// The numbers after each step of a panel in shared memory, which keep its reads off one bank.
pub const PADDING: u64 = 4;
/// The most steps of a stage.
pub const MOST_DEPTH: u64 = 128;
/// The 32-bit registers of a multiprocessor.
const REGISTERS: u64 = 1 << 16;

/// For gemm: a tile's rows, columns and steps, then a thread's rows and columns.
const LARGE: [Sizes; 17] = [
    [128, 128, 8, 16, 8],
    [128, 128, 8, 8, 8],
    [128, 64, 8, 4, 8],
    [128, 128, 16, 8, 8],
    [128, 128, 16, 16, 8],
    [128, 128, 8, 8, 16],
    [128, 128, 16, 8, 16],
    [128, 256, 8, 8, 16],
    [128, 256, 8, 16, 8],
    [256, 128, 8, 16, 8],
    [128, 64, 8, 8, 8],
    [64, 128, 8, 8, 8],
    [128, 64, 16, 8, 8],
    [128, 128, 8, 4, 16],
    [64, 64, 16, 8, 8],
    [64, 64, 16, 4, 8],
    [64, 64, 8, 8, 4],
];

/// The sizes that are worth timing, if a device [accepts](super::accepts) them. For gemv they are a
/// group's threads, and the loads that each has in flight.
pub fn candidates(order: Order) -> Vec<Sizes> {
    let with_group = |group| [4, 8, 16].map(|depth| [group, depth, 0, 0, 0]);
    match order {
        Order::Gemm => LARGE.to_vec(),
        Order::Gemv => [256, 512, 128].into_iter().flat_map(with_group).collect(),
    }
}

/// The hand-written kernel that a product runs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skeleton {
    Gemv,
    /// gemm and attention.
    Tiles,
    /// A thread for each few elements, where the sums have few terms.
    Short,
    /// The same for a convolution with few filters in a group.
    Depthwise,
}

/// What multiplies and adds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instruction {
    /// Whatever the compiler makes of plain C.
    Portable,
    /// NVIDIA's dot product of four bytes.
    Dp4a,
    /// NVIDIA's tensor cores, for f64 or for bytes.
    Tensor,
}

/// Sizes that fit a device, counted in real lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub skeleton: Skeleton,
    pub group: u64,
    /// The rows and the columns of a group.
    pub tile: [u64; 2],
    /// For gemm, the steps of a stage; for gemv, the loads in flight.
    pub depth: u64,
    /// The rows and the columns of a thread, but for gemv.
    pub each: [u64; 2],
    /// The positions of the summed axis in a step.
    pub packing: u64,
    pub instruction: Instruction,
    /// The groups that a multiprocessor should hold at once.
    pub resident: u64,
}

/// What a thread of gemm keeps in registers, besides its sums and their factors.
#[derive(Clone, Copy)]
pub enum Holds {
    Little,
    /// A stage of bytes, or the values of a costly epilogue.
    Much,
    /// The state of attention's rows. Its groups must all be resident at once, and only CUDA's
    /// compiler can be told how many registers that leaves each.
    Rows {
        caps_registers: bool,
    },
}

/// What a tiling depends on, besides the sizes and the device.
#[derive(Clone, Copy)]
pub struct ProductClass {
    pub order: Order,
    pub width: Width,
    pub parts: u64,
    /// The positions of the summed axis in a word: 4 for bytes, else 1.
    pub packing: u64,
    /// The best that may be used.
    pub instruction: Instruction,
    pub holds: Holds,
}

impl ProductClass {
    pub fn is_attention(self) -> bool {
        matches!(self.holds, Holds::Rows { .. })
    }

    /// The real numbers in 16 bytes.
    pub fn run(self) -> u64 {
        16 / self.width.size() as u64
    }
}

impl Tiling {
    /// `None` if the kernel cannot work with these sizes, or the target has no room for them.
    pub fn new(sizes: Sizes, class: ProductClass, target: Target) -> Option<Self> {
        let sizes = sizes.map(u64::from);
        if sizes.iter().any(|&size| size > 1024 || size.count_ones() > 1) {
            return None;
        }
        let (tiling, words) = match (class.order, sizes) {
            (Order::Gemv, [group @ 32..=1024, depth @ 1..=32, 0, 0, 0]) => {
                Self::of_gemv(group, depth, class)
            }
            (Order::Gemm, [m, n, depth @ 8..=MOST_DEPTH, each_m @ 1..=16, each_n @ 1..=16]) => {
                Self::of_gemm([m, n], depth, [each_m, each_n], class)?
            }
            _ => return None,
        };
        // NVIDIA's OpenCL takes a few bytes for itself.
        let bytes = words * class.width.size() as u64;
        (tiling.group <= target.group && bytes < target.shared).then_some(tiling)
    }

    /// That of a skeleton whose threads share nothing.
    pub fn of_threads(skeleton: Skeleton, each: [u64; 2], target: Target) -> Self {
        Self {
            skeleton,
            group: 1 << target.group.min(if target.stressed { 8 } else { 128 }).ilog2(),
            tile: each,
            depth: 1,
            each,
            packing: 1,
            instruction: Instruction::Portable,
            resident: 1,
        }
    }

    /// The tiling, and its words of shared memory.
    fn of_gemv(group: u64, depth: u64, class: ProductClass) -> (Self, u64) {
        let lanes = LANES as u64;
        let tile = [group / lanes * class.run(), class.parts];
        // A thread needs registers for its loads.
        let registers = (8 * depth).max(64);
        let tiling = Self {
            skeleton: Skeleton::Gemv,
            group,
            tile,
            depth,
            each: [1; 2],
            packing: 1,
            instruction: Instruction::Portable,
            resident: (REGISTERS / (registers * group)).max(1),
        };
        (tiling, lanes * (tile[0] * class.parts + 1))
    }

    /// The tiling, and its words of shared memory.
    fn of_gemm(
        tile: [u64; 2],
        depth: u64,
        each: [u64; 2],
        class: ProductClass,
    ) -> Option<(Self, u64)> {
        let [m, n] = tile;
        let [each_m, each_n] = each;
        let run = class.run();
        let has_warps = |lanes_m: u64| m >= lanes_m * each_m && n >= 32 / lanes_m * each_n;
        let instruction = match class.instruction {
            Instruction::Tensor if has_warps(8) && each_m >= 4 && each_n >= 2 * run => {
                Instruction::Tensor
            }
            _ if !has_warps(4) => return None,
            Instruction::Tensor | Instruction::Dp4a if class.packing > 1 => Instruction::Dp4a,
            _ => Instruction::Portable,
        };
        let group = m * n / (each_m * each_n);
        let sums = each_m * each_n * 4 / run;
        // A thread gets twice its sums' registers, and some more where it holds much else.
        let is_crowded = match class.holds {
            Holds::Little => false,
            Holds::Much => sums >= 64,
            Holds::Rows { caps_registers } => sums >= 32 && (m >= 128 || !caps_registers),
        };
        let least = if is_crowded { 168 } else { 128 };
        let resident = (REGISTERS / ((2 * sums).max(least) * group)).max(1);
        let tiling = Self {
            skeleton: Skeleton::Tiles,
            group,
            tile,
            depth,
            each,
            packing: class.packing,
            instruction,
            resident,
        };
        // Every thread loads a vector of each panel, and bytes come in pieces of 16 steps.
        let works = m.min(n) * depth >= run * group
            && (class.packing == 1 || depth >= 16)
            && sums <= 128
            && sums * group <= REGISTERS / 2
            && !(class.parts > 1 && tiling.has_few_sums())
            && !(class.is_attention() && (each_m < 4 || m > 4 * group));
        let stages = tiling.stages() * depth * (m + n + 2 * PADDING);
        let softmax = if class.is_attention() { group * (each_m + 8) + m } else { 0 };
        works.then_some((tiling, stages.max(2 * group * each_n) + softmax))
    }

    /// The stages that are in shared memory at once.
    pub fn stages(&self) -> u64 {
        if self.depth >= 32 { 1 } else { 2 }
    }

    /// How far the reads of a deep stage are ahead: enough multiply-adds to cover their latency of
    /// about 30 cycles, as far as there are registers.
    pub fn slices_ahead(&self) -> u64 {
        let sums = self.each[0] * self.each[1];
        if self.instruction == Instruction::Tensor {
            u64::from(sums < 128)
        } else {
            (32 / sums).clamp(1, 6)
        }
    }

    /// Whether a thread has too few rows or columns to pass them through shared memory in pairs.
    pub fn has_few_sums(&self) -> bool {
        self.each[0].min(self.each[1]) < 4
    }

    /// The tiles of a result. Those of attention span whole rows.
    pub fn tiles(&self, fused: &FusedProduct) -> u64 {
        let [batch, m, n, _] = fused.product.shape();
        let parts = fused.product.parts();
        let across = if fused.softmax.is_some() { 1 } else { (n * parts).div_ceil(self.tile[1]) };
        batch * (m * parts).div_ceil(self.tile[0]) * across
    }
}
