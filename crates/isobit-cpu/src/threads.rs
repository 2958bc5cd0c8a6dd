//! Sharing a range of work between threads, and stopping them.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;

use isobit_math::DefaultRounding;
use isobit_simd::Shared;

use crate::Memory;
use crate::portions::{Portion, Portions};

/// Why a run ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// It was asked to.
    Interrupted,
    /// There is no room for this many bytes.
    Memory(u64),
}

impl Stopped {
    /// There is no room for `count` elements.
    pub(crate) fn memory<T>(count: usize) -> Self {
        Self::Memory((count as u64).saturating_mul(size_of::<T>() as u64))
    }
}

/// `count` zeros, if there is room for them.
pub(crate) fn zeros<T: bytemuck::Zeroable>(count: usize) -> Result<Vec<T>, Stopped> {
    bytemuck::allocation::try_zeroed_vec(count).map_err(|()| Stopped::memory::<T>(count))
}

/// The threads of one run.
#[derive(Clone, Copy)]
pub struct Team<'a> {
    /// How many, the caller's included.
    pub threads: usize,
    /// Asked on the calling thread now and then, also while it waits; true stops the run.
    pub interrupt: Option<&'a dyn Fn() -> bool>,
}

/// Why the threads of a run stop, once they have to.
#[derive(Default)]
struct Halt(OnceLock<Stopped>);

impl Halt {
    /// Whether the run goes on. Only the calling thread has the `interrupt`.
    #[inline]
    fn check(&self, interrupt: Option<&dyn Fn() -> bool>) -> Result<(), Stopped> {
        if self.0.get().is_none() && interrupt.is_some_and(|stop| stop()) {
            _ = self.0.set(Stopped::Interrupted);
        }
        self.0.get().map_or(Ok(()), |&reason| Err(reason))
    }
}

/// Lets a thread stop inside a piece, for work whose pieces can be of any length.
pub(crate) struct Watch<'a> {
    halt: &'a Halt,
    interrupt: Option<&'a dyn Fn() -> bool>,
    /// The work between two checks, and that since the last.
    period: u64,
    unchecked: Cell<u64>,
}

impl Watch<'_> {
    /// Counts some work, and once in a period checks whether the run goes on.
    #[inline]
    pub fn count(&self, work: usize) -> Result<(), Stopped> {
        self.unchecked.set(self.unchecked.get() + work as u64);
        if self.unchecked.get() <= self.period {
            return Ok(());
        }
        self.unchecked.set(0);
        self.halt.check(self.interrupt)
    }

    /// Calls `work` with `range`, a period at a time.
    #[inline]
    pub fn in_parts(
        &self,
        range: Range<u64>,
        mut work: impl FnMut(Range<u64>),
    ) -> Result<(), Stopped> {
        let mut start = range.start;
        while start < range.end {
            let end = range.end.min(start + self.period);
            work(start..end);
            self.count((end - start) as usize)?;
            start = end;
        }
        Ok(())
    }

    /// Calls `work` with a team of this thread alone, which stops when the run does.
    #[inline]
    pub fn alone<R>(&self, work: impl FnOnce(Team) -> R) -> R {
        work(Team { threads: 1, interrupt: Some(&|| self.halt.check(self.interrupt).is_err()) })
    }
}

/// The pieces that one thread takes. They ascend only if the team has one thread.
pub(crate) struct Pieces<'a> {
    halt: &'a Halt,
    interrupt: Option<&'a dyn Fn() -> bool>,
    started: bool,
    grain: u64,
    /// What this thread has taken and not begun, and where it finds more.
    taken: Range<u64>,
    portion: Option<Portion<'a>>,
}

impl<'a> Pieces<'a> {
    /// A watch that checks after each `period` of work, in whatever unit the caller counts.
    #[inline]
    pub(crate) fn watch(&self, period: u64) -> Watch<'a> {
        Watch { halt: self.halt, interrupt: self.interrupt, period, unchecked: Cell::new(0) }
    }
}

impl Iterator for Pieces<'_> {
    type Item = Range<u64>;
    #[inline]
    fn next(&mut self) -> Option<Range<u64>> {
        if self.taken.is_empty() {
            self.taken = self.portion.as_mut()?.take()?;
        }
        let has_started = std::mem::replace(&mut self.started, true);
        self.halt.check(self.interrupt.filter(|_| has_started)).ok()?;
        let start = self.taken.start;
        self.taken.start = self.taken.end.min(start + self.grain);
        Some(start..self.taken.start)
    }
}

impl Team<'_> {
    /// The calling thread alone.
    pub const ALONE: Self = Self { threads: 1, interrupt: None };

    /// Calls `work` with each piece of `range`, `grain` long, on some threads.
    ///
    /// ```
    /// let sum = std::sync::atomic::AtomicU64::new(0);
    /// let team = isobit_cpu::Team { threads: 2, interrupt: None };
    /// team.for_each(0..8, 1, |piece| _ = sum.fetch_add(piece.start, std::sync::atomic::Ordering::Relaxed))?;
    /// assert_eq!(sum.into_inner(), 28);
    /// # Ok::<(), isobit_cpu::Stopped>(())
    /// ```
    ///
    /// No span reaches those threads:
    ///
    /// ```compile_fail,E0277
    /// let mut sum = [0_u64];
    /// let sum = isobit_cpu::Span::new_mut(&mut sum);
    /// let team = isobit_cpu::Team { threads: 2, interrupt: None };
    /// team.for_each(0..8, 1, |piece| sum.set(0, sum.get::<u64>(0) + piece.start))?;
    /// # Ok::<(), isobit_cpu::Stopped>(())
    /// ```
    pub fn for_each(
        &self,
        range: Range<u64>,
        grain: u64,
        work: impl Fn(Range<u64>) + Sync,
    ) -> Result<(), Stopped> {
        self.share(&Memory::of_regions(&[], &[]), range, grain, |_, pieces| pieces.for_each(&work))
    }

    /// Runs `work` once on each of some threads, which divide `range`, `grain` at a time.
    ///
    /// `work` writes through `memory` only what belongs to the pieces that it takes. Nothing
    /// checks that, so only this crate's stages, which [`Memory::new`] is for, may call it.
    #[inline]
    pub(crate) fn share<'m>(
        &self,
        memory: &Memory<'m>,
        range: Range<u64>,
        grain: u64,
        work: impl Fn(&Memory<'m>, Pieces) + Sync,
    ) -> Result<(), Stopped> {
        self.try_share(memory, range, grain, |memory, pieces| {
            work(memory, pieces);
            Ok(())
        })
    }

    /// [`Team::share`], where one thread's error stops them all.
    #[inline]
    pub(crate) fn try_share<'m>(
        &self,
        memory: &Memory<'m>,
        range: Range<u64>,
        grain: u64,
        work: impl Fn(&Memory<'m>, Pieces) -> Result<(), Stopped> + Sync,
    ) -> Result<(), Stopped> {
        let grain = grain.max(1);
        let halt = Halt::default();
        if self.threads > 1 && range.end - range.start > grain {
            self.share_portions(memory, range, grain, &halt, &work);
        } else {
            let interrupt = self.interrupt;
            let pieces = Pieces {
                halt: &halt,
                interrupt,
                started: false,
                grain,
                taken: range,
                portion: None,
            };
            work(memory, pieces)?;
        }
        halt.0.into_inner().map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn share_portions<'m>(
        &self,
        memory: &Memory<'m>,
        range: Range<u64>,
        grain: u64,
        halt: &Halt,
        work: &SharedWork<'_, 'm>,
    ) {
        let threads = (range.end - range.start).div_ceil(grain).min(self.threads as u64) as usize;
        Portions::with(range, grain, threads, |portions| {
            // SAFETY: pieces are disjoint, and by the terms of `Memory::new` so are the elements written for them.
            let memory = unsafe { Shared::new(*memory) };
            // It holds copies, so that a worker fetches few of this thread's cache lines.
            let run = move |rank: usize, interrupt: Option<&dyn Fn() -> bool>| {
                let portion = Some(portions.of_rank(rank));
                let pieces =
                    Pieces { halt, interrupt, started: false, grain, taken: 0..0, portion };
                if let Err(reason) = work(memory.get(), pieces) {
                    _ = halt.0.set(reason);
                }
            };
            let help = |rank| {
                let _rounding = DefaultRounding::enter();
                run(rank, None);
            };
            let own = || run(0, self.interrupt);
            let poll = || _ = halt.check(self.interrupt);
            isobit_threads::polling(&poll, || isobit_threads::in_ranks(threads - 1, &help, &own));
        });
    }
}

type SharedWork<'a, 'm> = dyn Fn(&Memory<'m>, Pieces) -> Result<(), Stopped> + Sync + 'a;
