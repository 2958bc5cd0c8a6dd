//! Matrix products as stages. BLAS runs them too, so their kernels are in [`crate::product`].

use std::ops::Range;

use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Access, Stage};
use isobit_ir::product::Scales;
use isobit_math::Number;

use super::{PrintedStage, StageKind, StageRun};
use crate::print::Target;
use crate::product::{Alignment, FusedProduct, GpuProduct, ProductKernels, ProductMemory};
use crate::{Gpu, Region, Result};

struct ProductStage {
    product: GpuProduct,
    /// The kernels of the stage's own source, which is for aligned arrays.
    aligned: ProductKernels,
    /// Whether the kernel reads the stage's first load, as `a`.
    loads_a: bool,
    /// Whether it writes the stage's store.
    stores_out: bool,
}

/// The kernels of a product's stage, with whatever is fused with it.
pub fn print(fused: FusedProduct, target: Target, gpu: Option<&Gpu>) -> Result<PrintedStage> {
    let loads_a = fused.softmax.is_none();
    let stores_out = fused.epilogue.is_none();
    let product = GpuProduct::of_fused(fused, target, gpu)?;
    let (source, mut aligned) = product.print(Alignment::ALL, target)?;
    let tables = std::mem::take(&mut aligned.tables);
    Ok(PrintedStage {
        source,
        tables,
        kind: Box::new(ProductStage { product, aligned, loads_a, stores_out }),
    })
}

impl<'a> StageRun<'a> {
    /// Where the element at `offset` from a buffer's origin is.
    pub(crate) fn region(
        &self,
        buffer: Buffer,
        element: Number,
        offset: i64,
    ) -> Result<Region<'a>> {
        let whole = self.memory.locate(buffer)?;
        Ok(Region {
            origin: whole.origin.wrapping_add_signed(offset * element.size() as i64),
            ..whole
        })
    }

    /// A product's scales, from the indices of their host values.
    pub(crate) fn scales(&self, parameters: &[usize]) -> Scales {
        Scales::from_words(|index| self.memory.host[parameters[index]])
    }
}

impl StageKind for ProductStage {
    fn scratch(&self, _: &Gpu, _: &Stage) -> u64 {
        self.product.scratch()
    }

    fn enqueue(&self, run: &StageRun, _: Range<u64>) -> Result<()> {
        let StageRun { gpu, stage, scratch, .. } = *run;
        let region = |access: Option<&Access>| {
            access
                .map(|access| run.region(access.buffer, access.element, access.offset))
                .transpose()
        };
        let matrices = [
            region(stage.loads.first().filter(|_| self.loads_a))?,
            region(stage.loads.get(1))?,
            region(stage.loads.get(2))?,
            region(stage.stores.first().filter(|_| self.stores_out))?,
        ];
        let scales = run.scales(&stage.parameters);
        self.product.enqueue_with(
            gpu,
            Some((run, &self.aligned)),
            scales,
            ProductMemory { matrices, scratch },
        )
    }
}
