//! A stage of either kind: code inside a skeleton, or a matrix product.

use std::ops::Range;

use isobit_ir::plan::{Access, Stage, Work};
use isobit_ir::product::Scales;

use super::text::Text;
use super::{Fused, Memory, Region};
use crate::print::Target;
use crate::product::GpuProduct;
use crate::{Gpu, Result, refuse};

/// A stage's kernels on one device.
pub struct GpuStage(Kind);

enum Kind {
    Fused(Box<Fused>),
    Product(Box<(Stage, GpuProduct)>),
}

impl GpuStage {
    /// The source of a stage's kernels. It holds no size, address or scalar.
    pub fn source(stage: &Stage, target: Target) -> Result<String> {
        match &stage.work {
            Work::Product(product) => GpuProduct::source(*product.clone(), target, false),
            _ => Ok(Text::new(stage, target)?.source),
        }
    }

    /// Prints the kernels, and compiles them unless a cache has them.
    pub fn new(gpu: &Gpu, stage: Stage) -> Result<Self> {
        let Work::Product(product) = &stage.work else {
            return Ok(Self(Kind::Fused(Box::new(Fused::new(gpu, stage)?))));
        };
        let product = GpuProduct::new(gpu, *product.clone())?;
        product.compile(gpu)?;
        Ok(Self(Kind::Product(Box::new((stage, product)))))
    }

    /// The stage.
    pub fn stage(&self) -> &Stage {
        match &self.0 {
            Kind::Fused(fused) => &fused.stage,
            Kind::Product(both) => &both.0,
        }
    }

    /// The bytes of memory that the stage needs while it runs.
    pub fn scratch(&self) -> u64 {
        match &self.0 {
            Kind::Fused(fused) => fused.scratch(),
            Kind::Product(both) => both.1.scratch(),
        }
    }

    /// Enqueues some of the stage's [units](Stage::units) on the queue of `gpu`, and waits for nothing.
    pub fn enqueue(&self, gpu: &Gpu, memory: &Memory, units: Range<u64>) -> Result<()> {
        let count = self.stage().units();
        let (stage, product) = match &self.0 {
            _ if units.end > count => {
                refuse!("a stage of {count} units has none at {}", units.end - 1)
            }
            _ if units.is_empty() => return Ok(()),
            Kind::Fused(fused) => return fused.enqueue(gpu, memory, units),
            Kind::Product(both) => &**both,
        };
        let region = |access: &Access| -> Result<Region> {
            let (whole, size) = (memory.locate(access.buffer)?, access.element.size() as i64);
            Ok(Region { origin: whole.origin.wrapping_add_signed(access.offset * size), ..whole })
        };
        let out = region(&stage.stores[0])?;
        let [a, b, c] = [0, 1, 2].map(|index| stage.loads.get(index).map_or(Ok(out), region));
        let scales = Scales::from_words(|index| memory.host[stage.parameters[index]]);
        let scratch = Region { origin: memory.scratch.origin + memory.work, ..memory.scratch };
        product.enqueue(gpu, scales, [a?, b?, c?], out, scratch)
    }
}
