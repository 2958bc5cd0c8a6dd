//! A product's launches: their scratch memory, the checks of its arrays, and their arguments.

use isobit_ir::product::{Axis, Matrix, Scales, Triangle};
use isobit_layout::Mode;
use isobit_math::{DefaultRounding, Width};

use super::choice::{PARTIAL_BYTES, STRIP_BYTES};
use super::source::{AttentionArguments, Entry, ProductArguments};
use super::tiling::{Skeleton, Tiling};
use super::{Alignment, GpuProduct, ProductKernels};
use crate::parameters::ScalarBits;
use crate::print::WordBinding;
use crate::stage::StageRun;
use crate::{Gpu, Region, Result};

/// About the most groups in one launch.
const MOST_GROUPS: u64 = 1 << 22;

/// Where a product's matrices are.
pub struct ProductMemory<'a> {
    /// `a`, `b`, `c` and `out`, but for those that the kernel does not touch.
    pub matrices: [Option<Region<'a>>; 4],
    pub scratch: Region<'a>,
}

/// Refuses an array with elements of `size` bytes that leaves its buffer. Says whether it begins on
/// 16 bytes.
fn check<'a>(
    gpu: &Gpu,
    leaves: impl Iterator<Item = &'a Mode>,
    size: usize,
    region: Region,
) -> Result<bool> {
    let Region { buffer, origin } = region;
    let mut low = 0_i64;
    let mut width = 1_u64;
    for leaf in leaves {
        if leaf.extent == 0 {
            return Ok(true);
        }
        let reach = leaf.stride.saturating_mul(leaf.extent as i64 - 1);
        low = low.saturating_add(reach.min(0));
        width = width.saturating_add(reach.unsigned_abs());
    }
    let start = origin.wrapping_add_signed(low.saturating_mul(size as i64));
    buffer.checked(gpu, start, width.saturating_mul(size as u64))?;
    Ok(buffer.location(origin..origin).1.start.is_multiple_of(16))
}

impl GpuProduct {
    /// The bytes of scratch memory for one tile of a launch.
    fn bytes_per_tile(&self, tiling: &Tiling) -> u64 {
        let product = &self.fused.product;
        let blocks = product.shape()[3].div_ceil(self.setting.block(&self.fused, tiling));
        let has_partial_sums =
            blocks > 1 && matches!(tiling.skeleton, Skeleton::Gemv | Skeleton::Tiles);
        let bytes = tiling.tile[0] * tiling.tile[1] * product.width().size() as u64;
        if has_partial_sums { blocks.saturating_mul(bytes) } else { 0 }
    }

    /// The bytes of memory that it needs while it runs.
    pub fn scratch(&self) -> u64 {
        let Self { fused, tiling, setting, .. } = self;
        if fused.softmax.is_some() {
            return setting.strips(fused, tiling, STRIP_BYTES).1;
        }
        let bytes = self.bytes_per_tile(tiling);
        tiling.tiles(fused).saturating_mul(bytes).min(PARTIAL_BYTES).max(bytes)
    }

    /// Checks the arrays, and says which are aligned.
    fn checked(
        &self,
        gpu: &Gpu,
        run: Option<&StageRun>,
        matrices: [Option<Region>; 4],
    ) -> Result<Alignment> {
        let product = &self.fused.product;
        let matrix = |matrix: &Matrix, region: Option<Region>| {
            region.map_or(Ok(true), |region| {
                check(gpu, matrix.leaves(), matrix.storage.size(), region)
            })
        };
        let [a, b, c, out] = matrices;
        let mut others = matrix(&product.c, c)? & matrix(&product.out, out)?;
        if let Some(run) = run {
            for placed in self.fused.placed() {
                let region = run.region(placed.buffer, placed.element, placed.offset)?;
                let leaves = placed.axes.iter().flat_map(Axis::leaves);
                others &= check(gpu, leaves, placed.element.size(), region)?;
            }
            if let Some(softmax) = &self.fused.softmax {
                for (operand, load) in
                    [&softmax.first.a, &softmax.first.b].into_iter().zip(&softmax.loads)
                {
                    others &=
                        matrix(operand, Some(run.region(load.buffer, load.element, load.offset)?))?;
                }
            }
        }
        Ok(Alignment { a: matrix(&product.a, a)?, b: matrix(&product.b, b)?, others })
    }

    /// Enqueues it. A stage gives its run, whose module has the kernels for [`Alignment::ALL`]. Only a
    /// stage has fused work.
    pub(crate) fn enqueue_with(
        &self,
        gpu: &Gpu,
        stage: Option<(&StageRun, &ProductKernels)>,
        scales: Scales,
        ProductMemory { mut matrices, scratch }: ProductMemory,
    ) -> Result<()> {
        let Self { fused, setting, .. } = self;
        let product = &fused.product;
        if product.shape()[..3].contains(&0) {
            return Ok(());
        }
        if self.transposed {
            matrices.swap(0, 1);
        }
        let run = stage.map(|(run, _)| run);
        let (module, kernels) = match (self.checked(gpu, run, matrices)?, stage) {
            (Alignment::ALL, Some((run, kernels))) => (run.module, kernels),
            (aligned, _) => self.compiled(gpu, aligned)?,
        };
        let constant = |binding| match binding {
            WordBinding::Constant(word) => Ok(word),
            _ => unreachable!("only fused code has other words"),
        };
        let list = &match run {
            Some(run) => run.bind(&kernels.parameters)?,
            // The one pointer is to tables, which only fused work reads.
            None => kernels.parameters.list.bind(gpu, |_| Ok(scratch.buffer), constant)?,
        };

        let _rounding = DefaultRounding::enter();
        let (Scales { alpha, beta }, k) = product.settle(scales);
        // An integer product's scales are small, and need no f64.
        let scale_width = if product.dtype.is_integer() { Width::W32 } else { product.width() };
        let [_, m, n, _] = product.shape();
        let tiling = &kernels.tiling;
        let block = setting.block(fused, &self.tiling);
        let [a, b, c, out] = matrices.map(|region| region.unwrap_or(scratch));
        let whole = ProductArguments {
            list,
            a,
            b,
            c,
            out,
            partial_sums: scratch,
            m,
            n,
            k,
            block,
            blocks: k.div_ceil(block).max(1),
            triangle: match product.triangle {
                Some(Triangle::Upper) => 1,
                Some(Triangle::Lower) => -1,
                None => 0,
            },
            conjugate_a: product.conjugate[0],
            conjugate_b: product.conjugate[1],
            alpha: ScalarBits::new(alpha, scale_width),
            beta: ScalarBits::new(beta, scale_width),
            first_tile: 0,
            tiles: kernels.tiles,
        };
        let (multiply, add_blocks) = match &kernels.entry {
            Entry::Whole(multiply) => (multiply, None),
            Entry::InBlocks([multiply, add_blocks]) => {
                (multiply, Some(add_blocks).filter(|_| whole.blocks > 1))
            }
            Entry::Attention(attend) => {
                let (softmax, run) = fused.softmax.as_ref().zip(run).expect("attention is a stage");
                let (Scales { alpha, .. }, first_k) =
                    softmax.first.settle(run.scales(&softmax.parameters));
                let first_alpha = ScalarBits::new(alpha, Width::W32);
                let (groups, bytes) = setting.strips(fused, tiling, self.scratch());
                scratch.buffer.checked(gpu, scratch.origin, bytes)?;
                let arguments = AttentionArguments { second: whole, first_k, first_alpha };
                // SAFETY: the module is that of this kernel, and the arrays and the strips are checked.
                return unsafe { gpu.launch(module, attend, groups, tiling.group, &arguments) };
            }
        };

        let [rows, columns] = tiling.tile;
        let blocks = if add_blocks.is_some() { whole.blocks } else { 1 };
        let mut per_launch =
            if setting.target.stressed { 3 } else { (MOST_GROUPS / blocks).max(1) };
        if add_blocks.is_some() {
            let bytes = blocks.saturating_mul(rows * columns * product.width().size() as u64);
            per_launch = per_launch.min(kernels.tiles).min(self.scratch() / bytes).max(1);
            scratch.buffer.checked(gpu, scratch.origin, per_launch * bytes)?;
        }
        for first_tile in (0..kernels.tiles).step_by(per_launch as usize) {
            let tiles = per_launch.min(kernels.tiles - first_tile);
            let arguments = ProductArguments { first_tile, tiles, ..whole };
            // SAFETY: the module is that of these kernels, and the arrays and the scratch are checked.
            unsafe {
                gpu.launch(module, multiply, tiles * blocks, tiling.group, &arguments)?;
                if let Some(add_blocks) = add_blocks {
                    let groups =
                        (tiles * rows * columns / product.parts().pow(2)).div_ceil(tiling.group);
                    gpu.launch(module, add_blocks, groups, tiling.group, &arguments)?;
                }
            }
        }
        Ok(())
    }
}
