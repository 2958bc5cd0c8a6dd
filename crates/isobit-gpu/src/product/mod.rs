//! Matrix products, in the orders of docs/blas-orders.md.
//!
//! A group takes one tile through one block of the summed axis. With one block it stores the
//! elements itself; with more, a second kernel adds the blocks' sums in order.
#![allow(unsafe_code)]

mod source;
mod tensor_cores;
mod tiling;

use std::sync::OnceLock;

use isobit_ir::DType;
use isobit_ir::product::{BLOCK, Matrix, Order, Product, Scales, Sizes, Triangle};
use isobit_math::{DefaultRounding, Width};
pub use tiling::candidates;

use self::source::ProductArguments;
pub(crate) use self::source::ProductKernels;
use self::tiling::{ProductClass, Tiling};
use crate::parameters::ScalarBits;
use crate::print::Target;
use crate::{Gpu, KernelSource, Module, Region, Result};

/// About the most bytes of blocks' sums that are kept at once.
const PARTIAL_BYTES: u64 = 128 << 20;
/// About the most groups in one launch.
const MOST_GROUPS: u64 = 1 << 22;

/// Whether a device can use these sizes. Others are ignored.
pub fn accepts(gpu: &Gpu, order: Order, width: Width, sizes: Sizes) -> bool {
    let tensor = order == Order::Gemm && width == Width::W64 && tensor_cores::are_exact(gpu);
    Tiling::new(sizes, ProductClass { order, width, parts: 1, tensor }, Target::of(gpu)).is_some()
}

/// Whether `a`, and whether `b`, begins on 16 bytes.
type Alignment = [bool; 2];
pub(crate) const ALIGNED: Alignment = [true; 2];

/// Where a product's matrices are.
pub(crate) struct ProductMemory<'a> {
    /// `a`, `b` and `c`.
    pub operands: [Region<'a>; 3],
    pub out: Region<'a>,
    pub scratch: Region<'a>,
}

/// How the tiles are shared among launches.
struct TileBatches {
    tiles: u64,
    per_launch: u64,
    /// The bytes of one launch's partial sums.
    bytes: u64,
}

/// A product made ready for one device.
pub struct GpuProduct {
    /// The product, or its transpose if that stores along its rows.
    product: Product,
    transposed: bool,
    class: ProductClass,
    tiling: Tiling,
    target: Target,
    /// Whether speed is worth a kernel for these very layouts.
    specialised: bool,
    /// By [`Alignment`].
    kernels: [[OnceLock<(Module, ProductKernels)>; 2]; 2],
}

impl GpuProduct {
    /// Chooses how to run it. The kernels are compiled when they are first needed.
    pub fn new(gpu: &Gpu, product: Product) -> Result<Self> {
        let units = if gpu.info().is_gpu { gpu.info().units } else { 0 };
        Self::for_target(product, Target::of(gpu), units, || tensor_cores::are_exact(gpu))
    }

    fn for_target(
        product: Product,
        target: Target,
        units: u64,
        has_tensor_cores: impl Fn() -> bool,
    ) -> Result<Self> {
        let order = product.order;
        let width = product.width();
        let parts = product.parts();
        let transposed =
            order == Order::Gemm && product.out.rows.is_closer_than(&product.out.columns);
        let product = if transposed { product.transposed() } else { product };
        let terms = product.shape().into_iter().fold(1, u64::saturating_mul);
        let specialised =
            units > 0 && terms > 1 << 18 || target.stressed || product.sizes.is_some();
        let tensor = order == Order::Gemm
            && product.dtype.real() == DType::F64
            && specialised
            && has_tensor_cores();
        let class = ProductClass { order, width, parts, tensor };
        let units = if specialised { units } else { 0 };
        let tiling = Tiling::choose(&product, class, target, units)?;
        Ok(Self {
            product,
            transposed,
            class,
            tiling,
            target,
            specialised,
            kernels: Default::default(),
        })
    }

    /// It, as on a large GPU with or without tensor cores.
    pub(crate) fn for_large_gpu(
        product: Product,
        target: Target,
        tensor_cores: bool,
    ) -> Result<Self> {
        Self::for_target(product, target, 128, || tensor_cores)
    }

    /// The source of the kernels for aligned arrays, on a large GPU with or without tensor cores.
    pub fn source(product: Product, target: Target, tensor_cores: bool) -> Result<String> {
        let (source, _) =
            Self::for_large_gpu(product, target, tensor_cores)?.print(ALIGNED, target)?;
        Ok(source.text)
    }

    /// Prints the kernels for its own target, or for the same with smaller groups.
    pub(crate) fn print(
        &self,
        aligned: Alignment,
        target: Target,
    ) -> Result<(KernelSource, ProductKernels)> {
        let tiling = self.tiling.within(self.class, target)?;
        ProductKernels::print(
            &self.product,
            &tiling,
            self.specialised.then_some(aligned),
            self.target,
        )
    }

    fn compiled(&self, gpu: &Gpu, aligned: Alignment) -> Result<(&Module, &ProductKernels)> {
        let known = &self.kernels[usize::from(aligned[0])][usize::from(aligned[1])];
        let (module, kernels) = match known.get() {
            Some(compiled) => compiled,
            None => {
                let compiled = gpu.compile_to_fit(|target| self.print(aligned, target))?;
                known.get_or_init(|| compiled)
            }
        };
        Ok((module, kernels))
    }

    /// Launches whose partial sums take at most `room` bytes, unless one tile needs more.
    fn batches(&self, tiling: &Tiling, room: u64) -> TileBatches {
        let [batch, m, n, k] = self.product.shape();
        let [rows, columns] = tiling.tile;
        let parts = self.product.parts();
        let blocks = k.div_ceil(BLOCK).max(1);
        let tiles = batch * (m * parts).div_ceil(rows) * (n * parts).div_ceil(columns);
        let size = self.product.width().size() as u64;
        let bytes = if blocks > 1 { blocks.saturating_mul(rows * columns * size) } else { 0 };
        let most = if self.target.stressed { 3 } else { MOST_GROUPS / blocks };
        let per_launch = tiles.min(most).min(room.checked_div(bytes).unwrap_or(most)).max(1);
        TileBatches { tiles, per_launch, bytes: per_launch.saturating_mul(bytes) }
    }

    /// The bytes of memory that it needs while it runs.
    pub fn scratch(&self) -> u64 {
        self.batches(&self.tiling, PARTIAL_BYTES).bytes
    }

    /// Enqueues it on the queue of `gpu`, with the memory of `a`, `b` and `c`, and waits for nothing.
    /// No element of `out` is another's, or one of `a` or `b`.
    ///
    /// # Safety
    /// The shapes and types of the product's matrices agree. Only each one's own reach is checked.
    pub unsafe fn enqueue(
        &self,
        gpu: &Gpu,
        scales: Scales,
        operands: [Region; 3],
        out: Region,
        scratch: Region,
    ) -> Result<()> {
        self.enqueue_with(gpu, None, scales, ProductMemory { operands, out, scratch })
    }

    /// The same, for a caller that may have compiled what [`GpuProduct::print`] gives for [`ALIGNED`].
    pub(crate) fn enqueue_with(
        &self,
        gpu: &Gpu,
        for_aligned: Option<(&Module, &ProductKernels)>,
        scales: Scales,
        ProductMemory { operands: [a, b, c], out, scratch }: ProductMemory,
    ) -> Result<()> {
        let product = &self.product;
        if product.shape()[..3].contains(&0) {
            return Ok(());
        }
        let (a, b) = if self.transposed { (b, a) } else { (a, b) };
        for (matrix, region) in
            [(&product.a, a), (&product.b, b), (&product.c, c), (&product.out, out)]
        {
            check(gpu, matrix, region)?;
        }
        let is_aligned = |Region { buffer, origin }: Region| {
            buffer.location(origin..origin).1.start.is_multiple_of(16)
        };
        let (module, kernels) = match ([a, b].map(is_aligned), for_aligned) {
            (ALIGNED, Some(compiled)) => compiled,
            (aligned, _) => self.compiled(gpu, aligned)?,
        };
        let TileBatches { tiles, per_launch, bytes } =
            self.batches(&kernels.tiling, self.scratch());
        scratch.buffer.checked(gpu, scratch.origin, bytes)?;

        let _rounding = DefaultRounding::enter();
        let (Scales { alpha, beta }, k) = product.settle(scales);
        let [_, m, n, _] = product.shape();
        let blocks = k.div_ceil(BLOCK).max(1);
        let triangle = match product.triangle {
            Some(Triangle::Upper) => 1,
            Some(Triangle::Lower) => -1,
            None => 0,
        };
        let [conjugate_a, conjugate_b] = product.conjugate;
        let layouts = &kernels.layouts.bind(gpu, |never| match never {}, Ok)?;
        let Tiling { group, tile: [rows, columns], .. } = kernels.tiling;
        for first_tile in (0..tiles).step_by(per_launch as usize) {
            let tiles = per_launch.min(tiles - first_tile);
            let arguments = ProductArguments {
                layouts,
                a,
                b,
                c,
                out,
                partial_sums: scratch,
                m,
                n,
                k,
                blocks,
                triangle,
                conjugate_a,
                conjugate_b,
                alpha: ScalarBits::new(alpha, product.width()),
                beta: ScalarBits::new(beta, product.width()),
                first_tile,
                tiles,
            };
            // SAFETY: the module is that of these kernels, and the matrices and the scratch are checked.
            unsafe {
                gpu.launch(module, &kernels.multiply, tiles * blocks, group, &arguments)?;
                if blocks > 1 {
                    let groups = (tiles * rows * columns / product.parts().pow(2)).div_ceil(group);
                    gpu.launch(module, &kernels.add_blocks, groups, group, &arguments)?;
                }
            }
        }
        Ok(())
    }
}

/// Refuses a matrix that leaves its buffer.
fn check(gpu: &Gpu, matrix: &Matrix, Region { buffer, origin }: Region) -> Result<()> {
    if matrix.leaves().any(|leaf| leaf.extent == 0) {
        return Ok(());
    }
    let mut low = 0_i64;
    let mut width = 1_u64;
    let size = matrix.storage.size() as u64;
    for leaf in matrix.leaves() {
        let reach = leaf.stride.saturating_mul(leaf.extent as i64 - 1);
        (low, width) =
            (low.saturating_add(reach.min(0)), width.saturating_add(reach.unsigned_abs()));
    }
    let start = origin.wrapping_add_signed(low.saturating_mul(size as i64));
    buffer.checked(gpu, start, width.saturating_mul(size)).map(drop)
}
