//! Running a stage piece by piece, from the caller's own threads.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use isobit_cpu::{Shared, Task, Team};
use isobit_gpu::{Gpu, GpuStage};

use crate::Result;
use crate::error::reject;

/// Part of a stage's work: elements of an elementwise stage, lines of a reduction or scan, or blocks
/// of stages that are fused.
///
/// Windows come only from splitting, so no two overlap. They may run in any order and at once.
///
/// ```
/// use isobit::{Kernel, Options, RunOptions, Window};
///
/// let kernel = Kernel::unconfigured(&"x * x".parse()?, &["x"], &Options::default());
/// let (x, mut y) = (vec![3.0; 1000], vec![0.0; 1000]);
/// let on_four_threads = |stage: Window| {
///     std::thread::scope(|scope| stage.split(4).for_each(|part| _ = scope.spawn(|| part.run())));
/// };
/// let mut options = RunOptions { scheduler: Some(&on_four_threads), ..RunOptions::default() };
/// kernel.run_with(&[(&x).into()], &mut [(&mut y).into()], &mut options)?;
/// assert_eq!(y, [9.0; 1000]);
/// # Ok::<(), isobit::Error>(())
/// ```
pub struct Window<'a> {
    units: Range<u64>,
    work: &'a (dyn Fn(Range<u64>) -> Result<()> + Sync),
}

impl Window<'_> {
    /// Its share of the stage's units of work.
    pub fn units(&self) -> Range<u64> {
        self.units.clone()
    }

    /// Its first `count` units, and the rest.
    pub fn split_at(self, count: u64) -> (Self, Self) {
        let middle = self.units.end.min(self.units.start.saturating_add(count));
        (
            Self { units: self.units.start..middle, ..self },
            Self { units: middle..self.units.end, ..self },
        )
    }

    /// At most `count` windows of about one size, none empty.
    pub fn split(self, count: usize) -> impl Iterator<Item = Self> {
        let size = (self.units.end - self.units.start).div_ceil(count.max(1) as u64);
        let end = self.units.end;
        // Whole tiles, where there are enough to go round.
        let size = if size >= 2048 { size.next_multiple_of(512) } else { size.max(1) };
        self.units()
            .step_by(size as usize)
            .map(move |start| Self { units: start..end.min(start + size), ..self })
    }

    /// Runs it on this thread; on a GPU, enqueues it.
    pub fn run(self) -> Result<()> {
        (self.work)(self.units)
    }
}

fn schedule(
    scheduler: &dyn Fn(Window),
    units: u64,
    run: impl Fn(Range<u64>) -> Result<()> + Sync,
) -> Result<()> {
    let done = AtomicU64::new(0);
    let work = |part: Range<u64>| {
        run(part.clone()).map(|()| _ = done.fetch_add(part.end - part.start, Ordering::Release))
    };
    scheduler(Window { units: 0..units, work: &work });
    match done.load(Ordering::Acquire) {
        done if done < units => reject!("the scheduler ran {done} of a stage's {units} units"),
        _ => Ok(()),
    }
}

pub fn on_cpu(scheduler: &dyn Fn(Window), task: Task, memory: &isobit_cpu::Memory) -> Result<()> {
    // SAFETY: windows are disjoint, and by the terms of `Memory::new` so are the elements written for them.
    let memory = unsafe { Shared::new(*memory) };
    schedule(scheduler, task.units(), |units| Ok(task.run(memory.get(), units, Team::ALONE)?))
}

pub fn on_gpu(
    scheduler: &dyn Fn(Window),
    gpu: &Gpu,
    stage: &GpuStage,
    memory: &isobit_gpu::Memory,
) -> Result<()> {
    // A window's launches share the stage's scratch, so another's must not come between them.
    let turn = Mutex::new(());
    schedule(scheduler, stage.stage().units(), |units| {
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(stage.enqueue(gpu, memory, units)?)
    })
}
