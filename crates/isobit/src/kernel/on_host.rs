//! A stage of a GPU's plan that runs on the host. Its operands are fetched, and its results sent back.
#![allow(unsafe_code)]

use isobit_cpu::{Cpu, Region, Span, Team, factorise};
use isobit_gpu::{Gpu, Memory};
use isobit_ir::plan::{Access, Stage, Work};

use super::RunOptions;
use crate::Result;
use crate::error::reject;
use crate::tensor::HostMemory;

/// Room for all that an access reaches.
struct Mirror {
    memory: HostMemory,
    /// The bytes before its first element.
    before: u64,
}

impl Mirror {
    fn new(access: &Access) -> Result<Self> {
        let size = access.element.size() as u64;
        let (low, len) = match access.by_lines().span() {
            Some((low, high)) => (low, high.abs_diff(low) + 1),
            None => (0, 0),
        };
        Ok(Self { memory: HostMemory::unfilled(len * size)?, before: low.unsigned_abs() * size })
    }

    fn region(&mut self) -> Region<'_> {
        Region { span: Span::new_mut(self.memory.bytes_mut()), origin: self.before as usize }
    }
}

/// Runs it once the work on the queue is done.
pub fn run(
    stage: &Stage,
    cpu: Cpu,
    gpu: &Gpu,
    memory: &Memory,
    options: &RunOptions,
) -> Result<()> {
    let Work::Linalg(job, stored) = &stage.work else { reject!("the stage is not for the host") };
    let mirrors =
        |accesses: &[Access]| accesses.iter().map(Mirror::new).collect::<Result<Vec<_>>>();
    let mut operands = mirrors(&stage.loads)?;
    let mut results = mirrors(&stage.stores)?;
    for (load, mirror) in stage.loads.iter().zip(&mut operands) {
        if !mirror.memory.bytes().is_empty() {
            let first = memory.first_of(load)?;
            gpu.read(
                first.buffer,
                first.origin.wrapping_sub(mirror.before),
                mirror.memory.bytes_mut(),
            )?;
        }
    }
    let sources: Vec<_> = operands.iter_mut().map(Mirror::region).collect();
    let targets = stored.iter().copied().zip(results.iter_mut().map(Mirror::region));
    // A caller with a scheduler wants no threads but its own.
    let threads = if options.scheduler.is_some() { 1 } else { cpu.threads };
    // SAFETY: each region has memory of its own.
    unsafe {
        factorise(cpu, job, &sources, targets, Team { threads, interrupt: options.interrupt })
    }?;
    for (store, mirror) in stage.stores.iter().zip(&results) {
        let first = memory.first_of(store)?;
        gpu.write(first.buffer, first.origin, mirror.memory.bytes())?;
    }
    Ok(())
}
