//! Work on offer, and the limit on threads that it shares with the work nested in it.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

/// What a thread is doing.
#[derive(Clone, Copy)]
struct ThreadContext {
    /// The most threads that may work on it at once.
    limit: Option<usize>,
    /// The innermost job that it is part of. Only [`within`] sets it, so the job is alive.
    job: Option<&'static OfferedWork<'static>>,
    /// What it calls while it waits for workers. That is alive for the same reason.
    poll: Option<&'static dyn Fn()>,
}

thread_local! {
    static CONTEXT: Cell<ThreadContext> = const { Cell::new(ThreadContext { limit: None, job: None, poll: None }) };
}

fn within<R>(context: ThreadContext, work: impl FnOnce() -> R) -> R {
    struct RestoreContext(ThreadContext);
    impl Drop for RestoreContext {
        fn drop(&mut self) {
            CONTEXT.set(self.0);
        }
    }
    let _restore = RestoreContext(CONTEXT.replace(context));
    work()
}

/// How many threads the process can run at once.
pub fn cores() -> usize {
    // Not a `OnceLock`, which a fork could leave half initialised.
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Relaxed) == 0 {
        CORES.store(std::thread::available_parallelism().map_or(1, usize::from), Relaxed);
    }
    CORES.load(Relaxed)
}

/// Runs `work` so that at most `threads` threads, the caller included, work at once on all that it
/// offers to the pool, however deeply nested. 0 is one a core. It never raises an outer limit.
pub fn limit<R>(threads: usize, work: impl FnOnce() -> R) -> R {
    let outer = CONTEXT.get();
    let limit = match (threads, outer.limit) {
        (0, None) => cores(),
        (0, Some(limit)) | (limit, None) => limit,
        (threads, Some(limit)) => threads.min(limit),
    };
    within(ThreadContext { limit: Some(limit), ..outer }, work)
}

/// Runs `work`, and calls `poll` on this thread every few milliseconds that it spends waiting for
/// workers. So a caller whose own share is done can still notice Ctrl-C, and tell them to stop.
pub fn polling<R>(poll: &dyn Fn(), work: impl FnOnce() -> R) -> R {
    // SAFETY: the reference leaves the context when `work` ends.
    let poll = unsafe { std::mem::transmute::<&dyn Fn(), &'static dyn Fn()>(poll) };
    within(ThreadContext { poll: Some(poll), ..CONTEXT.get() }, work)
}

pub(crate) fn current_limit() -> Option<usize> {
    CONTEXT.get().limit
}

pub(crate) fn is_in_a_job() -> bool {
    CONTEXT.get().job.is_some()
}

/// A panic that is kept for the thread that offered some work.
#[derive(Default)]
pub(crate) struct Panic(Mutex<Option<Box<dyn Any + Send>>>);

impl Panic {
    pub fn keep(&self, work: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
    }

    /// Calls what [`polling`] gave this thread. It does not unwind, since workers still use the work.
    pub fn poll(&self) {
        let context = CONTEXT.get();
        if let Some(poll) = context.poll {
            self.keep(|| within(ThreadContext { poll: None, ..context }, poll));
        }
    }

    pub fn resume(self) {
        if let Some(panic) = self.0.into_inner().unwrap_or_else(PoisonError::into_inner) {
            std::panic::resume_unwind(panic);
        }
    }
}

/// Work on offer. It lives on the stack of the thread that offers it.
pub(crate) struct OfferedWork<'a> {
    work: &'a (dyn Fn() + Sync),
    limit: usize,
    /// The job that this one is part of.
    parent: Option<&'a OfferedWork<'a>>,
    /// The workers that have taken it and not finished.
    pub active: AtomicUsize,
    pub panic: Panic,
    /// Only that of a job with no parent is used.
    budget: Budget,
}

/// What a job shares with all the jobs nested in it.
#[derive(Default)]
pub(crate) struct Budget {
    /// The most workers at once.
    pub workers: usize,
    busy: AtomicUsize,
    /// The workers that the unfinished jobs have asked for.
    pub demand: AtomicUsize,
    /// How many of the jobs have been offered.
    pub offers: AtomicUsize,
}

impl Budget {
    pub fn spare(&self) -> usize {
        self.workers - self.busy.load(Relaxed)
    }

    /// Counts one more worker as busy, if the limit allows it.
    pub fn admit(&self) -> bool {
        let one_more = |busy| (busy < self.workers).then_some(busy + 1);
        self.busy.fetch_update(Relaxed, Relaxed, one_more).is_ok()
    }

    pub fn release(&self) {
        self.busy.fetch_sub(1, Relaxed);
    }
}

impl<'a> OfferedWork<'a> {
    /// A job inside whatever the calling thread is doing. It must not outlive the caller's frame.
    pub fn new(work: &'a (dyn Fn() + Sync), limit: usize) -> Self {
        let budget = Budget { workers: limit - 1, ..Budget::default() };
        let parent = CONTEXT.get().job;
        Self { work, limit, parent, active: 0.into(), panic: Panic::default(), budget }
    }

    pub fn budget(&self) -> &Budget {
        self.parent.map_or(&self.budget, OfferedWork::budget)
    }

    pub fn is_inside(&self, outer: &OfferedWork) -> bool {
        self.parent
            .is_some_and(|parent| std::ptr::addr_eq(parent, outer) || parent.is_inside(outer))
    }

    /// Runs `work` as part of this job.
    pub fn enter(&self, work: &dyn Fn()) {
        // SAFETY: the reference leaves the context when `work` ends, and the jobs that copy it as
        // their parent end before that.
        let job =
            unsafe { std::mem::transmute::<&OfferedWork, &'static OfferedWork<'static>>(self) };
        within(ThreadContext { limit: Some(self.limit), job: Some(job), ..CONTEXT.get() }, work);
    }

    /// Does a worker's part, and keeps a panic for the thread that offered the job.
    pub fn help(&self) {
        self.panic.keep(|| self.enter(self.work));
    }
}
