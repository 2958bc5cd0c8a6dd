//! The device memory that a plan's buffers stand for.

use std::ops::Range;

use isobit_ir::Plan;
use isobit_ir::graph::Buffer as Name;
use isobit_ir::plan::Access;
use smallvec::SmallVec;

use crate::{Gpu, Region, Result};

/// What a plan's buffers and parameters stand for. The rules on overlap are the CPU's.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    /// The inputs; a scalar has none.
    pub(crate) inputs: &'a [Option<Region<'a>>],
    /// The outputs.
    pub(crate) outputs: &'a [Region<'a>],
    /// The memory of the temporaries, aligned to 16 bytes.
    pub(crate) scratch: Region<'a>,
    /// Where in it each temporary lies.
    pub(crate) temporaries: &'a [Range<u64>],
    /// Where in it the stage's [own memory](super::GpuStage::scratch) begins.
    pub(crate) work: u64,
    /// The plan's host values.
    pub(crate) host: &'a [u64],
}

impl<'a> Memory<'a> {
    /// The memory for a run of `plan`. The stages' own memory follows the plan's in `scratch`.
    ///
    /// # Safety
    /// A gather is kept in range by its own code, which trusts what it is given. So:
    /// - Only the stages of `plan` are enqueued on it, in order, as the compiler made or tiled them.
    /// - The arrays are those that the plan's graph describes, and `host` is the plan's
    ///   [host values](Plan::host_values) for scalars that the graph accepts.
    /// - Nothing else writes `scratch` until the stages have run.
    pub unsafe fn new(
        plan: &'a Plan,
        inputs: &'a [Option<Region<'a>>],
        outputs: &'a [Region<'a>],
        scratch: Region<'a>,
        host: &'a [u64],
    ) -> Self {
        Self { inputs, outputs, scratch, temporaries: &plan.temporaries, work: plan.scratch, host }
    }

    /// Words that are equal for two runs of a plan only if they make the same launches on one queue.
    pub(crate) fn identity(&self, gpu: &Gpu) -> Result<SmallVec<[u64; 32]>> {
        let mut words = SmallVec::new();
        words.push(gpu.queue() as u64);
        for region in self.inputs.iter().flatten().chain(self.outputs).chain([&self.scratch]) {
            let (handle, _) = region.buffer.checked(gpu, 0, 0)?;
            words.extend_from_slice(&[handle as u64, region.buffer.size(), region.origin]);
        }
        words.extend_from_slice(self.host);
        Ok(words)
    }

    pub(super) fn locate(&self, name: Name) -> Result<Region<'a>> {
        let region = match name {
            Name::Input(index) => self.inputs.get(index).copied().flatten(),
            Name::Output(index) => self.outputs.get(index).copied(),
            Name::Temporary(index) => self
                .temporaries
                .get(index)
                .map(|bytes| Region { origin: self.scratch.origin + bytes.start, ..self.scratch }),
            Name::Offsets => None,
        };
        region.ok_or_else(|| crate::Error::Other(format!("no buffer was given for {name:?}")))
    }

    /// Refuses an access that leaves its buffer.
    pub(super) fn check(&self, gpu: &Gpu, access: &Access) -> Result<()> {
        let (Some(along), Some(across)) = (access.along.span(), access.across.span()) else {
            return Ok(());
        };
        if access.buffer == Name::Offsets {
            return Ok(());
        }
        let region = self.locate(access.buffer)?;
        let size = access.element.size() as i64;
        let low = access.offset + along.0 + across.0;
        let high = access.offset + along.1 + across.1;
        let start = region.origin.wrapping_add_signed(low.saturating_mul(size));
        region.buffer.checked(gpu, start, (high - low + 1).saturating_mul(size) as u64).map(drop)
    }
}
