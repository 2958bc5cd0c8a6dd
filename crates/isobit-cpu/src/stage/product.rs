//! A stage that is a matrix product.

use std::ops::Range;

use isobit_ir::plan::Access;
use isobit_ir::product::{Product, Scales};

use super::CpuKind;
use crate::product::multiply;
use crate::{CpuStage, Memory, Stopped, Team};

pub struct CpuProduct<'a> {
    pub product: &'a Product,
}

impl CpuKind for CpuProduct<'_> {
    #[inline]
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        _units: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        stage.product(self.product, memory, team)
    }
}

impl CpuStage {
    fn product(&self, product: &Product, memory: &Memory, team: Team) -> Result<(), Stopped> {
        let region = |access: &Access| memory.first_of(access);
        let stage = &self.stage;
        let out = region(&self.stage.stores[0]);
        let inputs = [0, 1, 2].map(|index| stage.loads.get(index).map_or(out, region));
        let scales = Scales::from_words(|index| memory.host[stage.parameters[index]]);
        multiply(self.cpu, product, scales, inputs, out, team)
    }
}
