//! A stage that is a Fourier transform.

use std::ops::Range;

use isobit_ir::transform::Transform;
use isobit_jit::Builder;

use super::CpuKind;
use crate::transform::CpuTransform;
use crate::{CpuStage, Memory, Stopped, Team};

pub struct TransformKind {
    pub transform: Transform,
}

impl CpuKind for TransformKind {
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        _units: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        stage.transform.as_ref().expect("the stage was prepared").run(memory, team)
    }

    fn prepare(&self, stage: &mut CpuStage) {
        stage.transform =
            Some(Box::new(CpuTransform::new(self.transform, &stage.stage, stage.cpu)));
    }

    fn assembly(&self, stage: &CpuStage) -> Option<Builder> {
        stage.transform.as_ref()?.assembly()
    }
}
