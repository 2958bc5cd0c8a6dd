//! Sharing a range of work between threads.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use isobit_math::DefaultRounding;
use isobit_simd::Shared;
use rayon::ThreadPool;

use crate::Memory;

/// The run was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interrupted;

/// The threads of one run.
#[derive(Clone, Copy)]
pub struct Team<'a> {
    /// How many, the caller's included.
    pub threads: usize,
    /// Asked on the calling thread between pieces of work; true stops the run.
    pub interrupt: Option<&'a dyn Fn() -> bool>,
}

/// Pieces of a range that are handed out on demand.
struct Queue {
    next: AtomicU64,
    end: u64,
    grain: u64,
    stopped: AtomicBool,
}

/// One thread's share of a range.
pub struct Pieces<'a> {
    queue: &'a Queue,
    interrupt: Option<&'a dyn Fn() -> bool>,
    started: bool,
}

impl Iterator for Pieces<'_> {
    type Item = Range<u64>;
    #[inline]
    fn next(&mut self) -> Option<Range<u64>> {
        let queue = self.queue;
        if queue.next.load(Relaxed) >= queue.end {
            return None;
        }
        if std::mem::replace(&mut self.started, true) && self.interrupt.is_some_and(|stop| stop()) {
            queue.stopped.store(true, Relaxed);
        }
        let start = queue.next.fetch_add(queue.grain, Relaxed);
        (start < queue.end && !queue.stopped.load(Relaxed))
            .then(|| start..queue.end.min(start + queue.grain))
    }
}

impl Team<'_> {
    /// The calling thread alone.
    pub const ALONE: Self = Self { threads: 1, interrupt: None };

    /// Runs `work` once on each of some threads, which take `range` from one queue, `grain` at a time.
    ///
    /// `work` writes through `memory` only what belongs to the pieces that it takes.
    #[inline]
    pub fn share<'m>(
        &self,
        memory: &Memory<'m>,
        range: Range<u64>,
        grain: u64,
        work: impl Fn(&Memory<'m>, Pieces) + Sync,
    ) -> Result<(), Interrupted> {
        let grain = grain.max(1);
        let queue =
            Queue { next: range.start.into(), end: range.end, grain, stopped: false.into() };
        let own =
            || work(memory, Pieces { queue: &queue, interrupt: self.interrupt, started: false });
        if self.threads <= 1 || range.end - range.start <= grain {
            own();
        } else {
            let helpers = (range.end - range.start).div_ceil(grain).min(self.threads as u64) - 1;
            // SAFETY: pieces are disjoint, and by `Memory`'s rule so are the elements written for them.
            let memory = unsafe { Shared::new(*memory) };
            let help = || {
                let _rounding = DefaultRounding::enter();
                work(memory.get(), Pieces { queue: &queue, interrupt: None, started: false });
            };
            together(self.threads - 1, helpers, &help, &own);
        }
        if queue.stopped.into_inner() { Err(Interrupted) } else { Ok(()) }
    }
}

/// Runs `own` here and `help` on `helpers` other threads: those of the caller's rayon pool, if it
/// is in one. If no thread can be started, `own` does all the work.
fn together(pool_size: usize, helpers: u64, help: &(dyn Fn() + Sync), own: &dyn Fn()) {
    fn spread<'s>(
        scope: &rayon::Scope<'s>,
        helpers: u64,
        help: &'s (dyn Fn() + Sync),
        own: &dyn Fn(),
    ) {
        (0..helpers).for_each(|_| scope.spawn(move |_| help()));
        own();
    }
    if rayon::current_thread_index().is_some() {
        return rayon::in_place_scope(|scope| spread(scope, helpers, help, own));
    }
    match pool(pool_size) {
        Some(pool) => pool.in_place_scope(|scope| spread(scope, helpers, help, own)),
        None => own(),
    }
}

/// A pool of at least `size` threads. A forked child has none of its parent's, so it gets its own.
fn pool(size: usize) -> Option<Arc<ThreadPool>> {
    static POOL: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let (mut current, process) =
        (POOL.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    std::mem::forget(current.take_if(|(owner, _)| *owner != process));
    if current.as_ref().is_none_or(|(_, pool)| pool.current_num_threads() < size) {
        let builder = rayon::ThreadPoolBuilder::new()
            .num_threads(size)
            .thread_name(|i| format!("isobit-{i}"));
        *current = Some((process, Arc::new(builder.build().ok()?)));
    }
    current.as_ref().map(|(_, pool)| pool.clone())
}
