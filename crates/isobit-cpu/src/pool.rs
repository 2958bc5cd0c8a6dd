//! The worker threads. Offering them work allocates nothing, and the caller never waits for one that
//! has not begun. A worker stays awake for a moment after each job, so a loop of runs wakes nobody.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long a thread spins before it sleeps: about what two wake-ups cost.
const PATIENCE: Duration = Duration::from_micros(100);

/// Work on offer. It lives on the stack of the thread that offers it.
struct Job<'a> {
    work: &'a (dyn Fn() + Sync),
    /// The workers that have taken it and not finished.
    active: AtomicUsize,
    panicked: AtomicBool,
}

#[derive(Default)]
struct State {
    /// Each job, and how many more workers it wants.
    jobs: Vec<(&'static Job<'static>, usize)>,
    workers: usize,
    sleeping: usize,
    /// The threads that sleep until a job's workers finish.
    waiting: usize,
}

#[derive(Default)]
struct Pool {
    process: u32,
    state: Mutex<State>,
    /// The length of `jobs`, to spin on.
    on_offer: AtomicUsize,
    offered: Condvar,
    finished: Condvar,
}

/// Whether `ready` comes true within [`PATIENCE`].
fn spin(ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..64 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            return false;
        }
    }
}

impl Pool {
    /// A forked child has none of its parent's threads, so it gets a pool of its own.
    fn current() -> &'static Self {
        static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());
        let (known, process) = (POOL.load(Acquire), std::process::id());
        // SAFETY: the pointer is null or came from `Box::leak`.
        if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.process == process) {
            return pool;
        }
        let new = Box::leak(Box::new(Self { process, ..Self::default() }));
        _ = POOL.compare_exchange(known, new, AcqRel, Acquire);
        Self::current()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self) {
        loop {
            let seen = spin(|| self.on_offer.load(Relaxed) > 0);
            let mut state = self.lock();
            if !seen && state.jobs.is_empty() {
                state.sleeping += 1;
                state = self.offered.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.sleeping -= 1;
            }
            let Some((job, wanted)) = state.jobs.last_mut() else { continue };
            let job = *job;
            job.active.fetch_add(1, Relaxed);
            *wanted -= 1;
            state.jobs.pop_if(|(_, wanted)| *wanted == 0);
            self.on_offer.store(state.jobs.len(), Relaxed);
            drop(state);
            if catch_unwind(AssertUnwindSafe(job.work)).is_err() {
                job.panicked.store(true, Relaxed);
            }
            // From here on the job may be gone.
            if job.active.fetch_sub(1, Release) == 1 && self.lock().waiting > 0 {
                self.finished.notify_all();
            }
        }
    }
}

/// Withdraws a job and waits for its workers, even when the offering thread panics.
struct Offer(&'static Pool, &'static Job<'static>);

impl Drop for Offer {
    fn drop(&mut self) {
        let Self(pool, job) = *self;
        let mut state = pool.lock();
        state.jobs.retain(|(other, _)| !std::ptr::eq(*other, job));
        pool.on_offer.store(state.jobs.len(), Relaxed);
        drop(state);
        let is_done = || job.active.load(Acquire) == 0;
        if !spin(is_done) {
            let mut state = pool.lock();
            state.waiting += 1;
            state = pool
                .finished
                .wait_while(state, |_| !is_done())
                .unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
    }
}

/// Runs `own` here, and meanwhile `help` on up to `helpers` other threads: those of the caller's
/// rayon pool, if it is in one. `own` can do all the work by itself.
pub fn together(helpers: usize, help: &(dyn Fn() + Sync), own: &dyn Fn()) {
    if rayon::current_thread_index().is_some() {
        return rayon::in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(move |_| help()));
            own();
        });
    }
    let (pool, job) =
        (Pool::current(), Job { work: help, active: 0.into(), panicked: false.into() });
    // SAFETY: workers find the job only in `jobs`, and `Offer` outlasts the last of them.
    let offer = Offer(pool, unsafe { std::mem::transmute::<&Job, &'static Job<'static>>(&job) });
    let mut state = pool.lock();
    while state.workers < helpers {
        let builder = std::thread::Builder::new().name(format!("isobit-{}", state.workers));
        if builder.spawn(|| pool.serve()).is_err() {
            break;
        }
        state.workers += 1;
    }
    state.jobs.push((offer.1, helpers));
    pool.on_offer.store(state.jobs.len(), Relaxed);
    let asleep = state.sleeping;
    drop(state);
    if helpers >= asleep && asleep > 0 {
        pool.offered.notify_all();
    } else {
        (0..helpers.min(asleep)).for_each(|_| pool.offered.notify_one());
    }
    own();
    drop(offer);
    assert!(!job.panicked.load(Relaxed), "a worker thread panicked");
}
