//! A stage that the host runs between a plan's kernels, on copies of its arrays.

use std::ops::Range;

use isobit_ir::plan::{Access, Stage};

use super::{GpuStage, Memory, StageKind, StageRun};
use crate::{Gpu, Region, Result, refuse};

struct OnHost;

impl StageKind for OnHost {
    fn scratch(&self, _: &Gpu, _: &Stage) -> u64 {
        0
    }

    fn enqueue(&self, _: &StageRun, _: Range<u64>) -> Result<()> {
        refuse!("the stage runs on the host")
    }
}

impl GpuStage {
    /// A stage that [is for the host](Stage::is_for_host). It has no kernels, and cannot be enqueued.
    pub(super) fn for_host(stage: Stage) -> Self {
        Self {
            stage,
            kind: Box::new(OnHost),
            module: None,
            tables: None,
            scratch: 0,
            needs_one_buffer: false,
        }
    }
}

impl<'a> Memory<'a> {
    /// Where the first element of an access lies.
    pub fn first_of(&self, access: &Access) -> Result<Region<'a>> {
        let whole = self.locate(access.buffer)?;
        let bytes = access.offset * access.element.size() as i64;
        Ok(Region { origin: whole.origin.wrapping_add_signed(bytes), ..whole })
    }
}
