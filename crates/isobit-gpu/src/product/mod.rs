//! Matrix products, in the orders of docs/blas-orders.md.
//!
//! A group takes one tile through one block of the summed axis. With one block it stores the
//! elements itself; with more, a second kernel adds the blocks' sums in order. The same kernels read
//! a convolution's windows and run an epilogue, and two of their loops make attention.
#![allow(unsafe_code)]

mod choice;
mod fused;
mod instructions;
mod launch;
mod printer;
mod source;
mod tiling;
mod windows;

use std::sync::OnceLock;

use isobit_ir::DType;
use isobit_ir::product::{Order, Product, Scales, Sizes};
use isobit_math::Width;
pub use tiling::candidates;

use self::choice::Setting;
pub(crate) use self::fused::FusedProduct;
pub(crate) use self::launch::ProductMemory;
pub(crate) use self::source::{Alignment, ProductKernels};
use self::tiling::{Holds, Instruction, ProductClass, Tiling};
use crate::print::Target;
use crate::{Api, Gpu, KernelSource, Module, Region, Result};

/// The multiprocessors that are assumed where there is no device to ask.
pub(crate) const LARGE_GPU: u64 = 128;
/// Those that a stressed device counts as having, so that small products get several kinds of tile.
const STRESSED_UNITS: u64 = 4;

/// Whether a device can use these sizes. Others are ignored.
pub fn accepts(gpu: &Gpu, order: Order, width: Width, sizes: Sizes) -> bool {
    let instruction = match (order, width) {
        (Order::Gemm, Width::W64) => instructions::best(gpu, DType::F64),
        _ => Instruction::Portable,
    };
    let class =
        ProductClass { order, width, parts: 1, packing: 1, instruction, holds: Holds::Little };
    Tiling::new(sizes, class, Target::of(gpu)).is_some()
}

/// A product made ready for one device.
pub struct GpuProduct {
    /// The product as the kernels walk it.
    fused: FusedProduct,
    /// Whether `a` and `b` have changed places in that.
    transposed: bool,
    setting: Setting,
    tiling: Tiling,
    /// By [`Alignment::index`].
    kernels: [OnceLock<(Module, ProductKernels)>; Alignment::KINDS],
}

impl GpuProduct {
    /// Chooses how to run it. The kernels are compiled when they are first needed.
    pub fn new(gpu: &Gpu, product: Product) -> Result<Self> {
        Self::of_fused(product.into(), Target::of(gpu), Some(gpu))
    }

    /// The same with fused work. With no `gpu` it is for a large one, and plain C.
    pub(crate) fn of_fused(fused: FusedProduct, target: Target, gpu: Option<&Gpu>) -> Result<Self> {
        let Some(gpu) = gpu else {
            return Self::for_target(fused, target, Api::Cuda, LARGE_GPU, |_| {
                Instruction::Portable
            });
        };
        let units = if gpu.info().is_gpu { gpu.info().units } else { 0 };
        Self::for_target(fused, Target::of(gpu), gpu.info().api, units, |operands| {
            instructions::best(gpu, operands)
        })
    }

    /// `best` gives the best instruction for operands of f64 or of bytes.
    fn for_target(
        fused: FusedProduct,
        target: Target,
        api: Api,
        units: u64,
        best: impl Fn(DType) -> Instruction,
    ) -> Result<Self> {
        let (fused, transposed) = fused.arranged();
        let product = &fused.product;
        let order = product.order;
        let terms = product.shape().into_iter().fold(1, u64::saturating_mul);
        // Tiny products share one kernel, whatever their layouts. Its stages are too shallow for long sums.
        let is_tiny = terms <= 1 << 18 && product.shape()[3] <= 64 && fused.softmax.is_none();
        let units = match product.sizes {
            _ if target.stressed => STRESSED_UNITS,
            Some(_) => units.max(1),
            None if is_tiny && !target.sizes_change => 0,
            None => units,
        };
        let packing = if fused.has_bytes() { 4 } else { 1 };
        let instruction = match product.dtype.real() {
            _ if units == 0 || order == Order::Gemv => Instruction::Portable,
            _ if packing > 1 => best(DType::I8),
            DType::F64 => best(DType::F64),
            _ => Instruction::Portable,
        };
        let holds = match fused.softmax {
            Some(_) => Holds::Rows { caps_registers: api == Api::Cuda },
            None if packing > 1 || fused.has_costly_epilogue() => Holds::Much,
            None => Holds::Little,
        };
        let class = ProductClass {
            order,
            width: product.width(),
            parts: product.parts(),
            packing,
            instruction,
            holds,
        };
        let setting = Setting { class, target, units };
        let tiling = setting.choose(&fused)?;
        Ok(Self { fused, transposed, setting, tiling, kernels: Default::default() })
    }

    /// The source of the kernels for aligned arrays, on a large GPU with or without tensor cores.
    pub fn source(product: Product, target: Target, tensor_cores: bool) -> Result<String> {
        let best = if tensor_cores { Instruction::Tensor } else { Instruction::Portable };
        let product = Self::for_target(product.into(), target, Api::Cuda, LARGE_GPU, |_| best)?;
        Ok(product.print(Alignment::ALL, target)?.0.text)
    }

    /// Prints the kernels for its own target, or for the same with smaller groups.
    pub(crate) fn print(
        &self,
        aligned: Alignment,
        target: Target,
    ) -> Result<(KernelSource, ProductKernels)> {
        let tiling = self.setting.within(self.tiling, target)?;
        let is_plain = self.setting.forgoes_vectors(&self.fused, &tiling);
        let aligned = if is_plain { Alignment::NONE } else { aligned };
        let aligned = (self.setting.units > 0).then_some(aligned);
        ProductKernels::print(&self.fused, &tiling, aligned, self.setting.target)
    }

    fn compiled(&self, gpu: &Gpu, aligned: Alignment) -> Result<(&Module, &ProductKernels)> {
        let known = &self.kernels[aligned.index()];
        let (module, kernels) = match known.get() {
            Some(compiled) => compiled,
            None => {
                let compiled = gpu.compile_to_fit(|target| self.print(aligned, target))?;
                known.get_or_init(|| compiled)
            }
        };
        Ok((module, kernels))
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
        let [a, b, c] = operands.map(Some);
        self.enqueue_with(
            gpu,
            None,
            scales,
            ProductMemory { matrices: [a, b, c, Some(out)], scratch },
        )
    }
}
