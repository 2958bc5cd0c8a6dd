//! A stage that factorises matrices.
#![allow(unsafe_code)]

use std::ops::Range;

use isobit_ir::linalg::Job;
use isobit_ir::plan::Access;
use smallvec::SmallVec;

use super::CpuKind;
use crate::{CpuStage, Memory, Stopped, Team, factorise};

pub struct CpuLinalg<'a> {
    pub job: &'a Job,
    /// For each store, the number of its result.
    pub stored: &'a [usize],
}

impl CpuKind for CpuLinalg<'_> {
    fn run(
        &self,
        stage: &CpuStage,
        memory: &Memory,
        _units: Range<u64>,
        team: Team,
    ) -> Result<(), Stopped> {
        let region = |access: &Access| memory.first_of(access);
        let operands: SmallVec<[_; 2]> = stage.stage.loads.iter().map(region).collect();
        let stores = self.stored.iter().copied().zip(stage.stage.stores.iter().map(region));
        // SAFETY: by the terms of `Memory::new`, what this stage writes overlaps nothing else.
        unsafe { factorise(stage.cpu, self.job, &operands, stores, team) }
    }
}
