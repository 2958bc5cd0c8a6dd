//! The worker threads. Offering them work allocates nothing, and the caller never waits for one that
//! has not begun. A worker stays awake for a moment after each job, so a loop of runs wakes nobody.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::address_space::has_room_for_threads;
use crate::fork::generation;
use crate::job::{OfferedWork, current_limit};
use crate::worker::{Padded, Worker};

/// How long a thread spins before it sleeps: a few times what a wake-up takes.
pub(crate) const PATIENCE: Duration = Duration::from_micros(200);
/// After this long, a spinning thread offers its core to any other that wants it.
const YIELDING: Duration = Duration::from_micros(20);
/// The workers that a woken one wakes in its turn.
const WOKEN_BY_A_WORKER: usize = 4;
/// How long a waiting caller sleeps between polls: well under what a person notices.
const POLL_PERIOD: Duration = Duration::from_millis(10);

#[derive(Default)]
struct PoolState {
    /// Each job, and how many more workers it wants.
    jobs: Vec<(&'static OfferedWork<'static>, usize)>,
    workers: usize,
    /// The threads that sleep until a job's workers finish, or offer work of their own.
    waiting: usize,
}

#[derive(Default)]
pub(crate) struct Pool {
    generation: usize,
    first_worker: OnceLock<&'static Worker>,
    /// Whether some thread is using the workers' mailboxes.
    pub is_posting: Padded<AtomicBool>,
    state: Padded<Mutex<PoolState>>,
    /// The length of `jobs`.
    queued: AtomicUsize,
    /// How many of `jobs` have room for a worker within their limits, to spin on.
    on_offer: Padded<AtomicUsize>,
    /// Wakes those that are `waiting`.
    progressed: Condvar,
}

/// Whether `ready` comes true within [`PATIENCE`].
pub(crate) fn spin(ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..64 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        let waited = start.get_or_insert_with(Instant::now).elapsed();
        if waited > PATIENCE {
            return ready();
        }
        if waited > YIELDING {
            std::thread::yield_now();
        }
    }
}

impl Pool {
    /// A forked child has none of its parent's threads, so it gets a pool of its own.
    pub fn current() -> &'static Self {
        static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());
        let known = POOL.load(Acquire);
        let generation = generation();
        // SAFETY: the pointer is null or came from `Box::leak`.
        if let Some(pool) = unsafe { known.as_ref() }.filter(|pool| pool.generation == generation) {
            return pool;
        }
        let new = Box::leak(Box::new(Self { generation, ..Self::default() }));
        _ = POOL.compare_exchange(known, new, AcqRel, Acquire);
        Self::current()
    }

    fn lock(&self) -> MutexGuard<'_, PoolState> {
        self.state.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The workers, by rank.
    pub fn workers(&self) -> impl Iterator<Item = &'static Worker> + use<> {
        let first = self.first_worker.get().copied();
        std::iter::successors(first, |worker| worker.next.get().copied())
    }

    /// Starts workers until there are `count`, or no more can start.
    #[cold]
    pub fn grow_to(&'static self, count: usize) {
        self.grow(&mut self.lock(), count);
    }

    fn grow(&'static self, state: &mut PoolState, count: usize) {
        let before = state.workers;
        while state.workers < count && has_room_for_threads(state.workers - before + 1) {
            let rank = state.workers + 1;
            let builder = std::thread::Builder::new().name(format!("isobit-{}", state.workers));
            if builder.spawn(move || self.serve(rank)).is_err() {
                break;
            }
            let link = self.workers().last().map_or(&self.first_worker, |last| &last.next);
            link.get_or_init(|| Box::leak(Box::default()));
            state.workers += 1;
        }
    }

    /// Wakes up to `count` sleepers that have a task, among the first `helpers` workers.
    pub fn wake_for_tasks(&self, helpers: usize, count: usize) {
        let woken = self.workers().take(helpers).filter(|worker| worker.wake_for_task());
        woken.take(count).for_each(drop);
    }

    /// Sleeps until a worker's progress makes `is_ready` true, or it is time to poll.
    pub fn wait_briefly(&self, is_ready: impl Fn() -> bool) {
        let mut state = self.lock();
        state.waiting += 1;
        (state, _) = self
            .progressed
            .wait_timeout_while(state, POLL_PERIOD, |_| !is_ready())
            .unwrap_or_else(PoisonError::into_inner);
        state.waiting -= 1;
    }

    /// Brings the counts that are read without the lock up to date.
    fn publish(&self, state: &PoolState) {
        let open = state.jobs.iter().filter(|(job, _)| job.budget().spare() > 0);
        self.on_offer.0.store(open.count(), Relaxed);
        self.queued.store(state.jobs.len(), Relaxed);
    }

    /// Joins the oldest job that `accepts`. The oldest is the outermost, and so the longest.
    fn take(
        &self,
        state: &mut PoolState,
        accepts: impl Fn(&OfferedWork) -> bool,
    ) -> Option<&'static OfferedWork<'static>> {
        let taken = state.jobs.iter().position(|(job, _)| accepts(job)).map(|index| {
            let (job, wanted) = state.jobs[index];
            job.active.fetch_add(1, Relaxed);
            match wanted {
                1 => _ = state.jobs.remove(index),
                _ => state.jobs[index].1 -= 1,
            }
            job
        });
        self.publish(state);
        taken
    }

    /// Ends a worker's part in a job, which may be gone as soon as `active` falls.
    fn leave(&self, active: *const AtomicUsize) {
        // SAFETY: the job's `Offer` waits for this decrement.
        let was_last = unsafe { &*active }.fetch_sub(1, Release) == 1;
        // A queued job may have lacked only the room that this worker leaves.
        if was_last || self.queued.load(Relaxed) > 0 {
            let state = self.lock();
            self.publish(&state);
            if was_last && state.waiting > 0 {
                self.progressed.notify_all();
            }
        }
    }

    fn serve(&self, rank: usize) {
        // The thread that started this one holds the lock until it has listed it.
        drop(self.lock());
        let worker = self.workers().nth(rank - 1).expect("a worker that has started is listed");
        let is_any_on_offer = || self.on_offer.0.load(Relaxed) > 0;
        let is_any_open = || self.lock().jobs.iter().any(|(job, _)| job.budget().spare() > 0);
        loop {
            let has_slept = !spin(|| worker.has_task() || is_any_on_offer());
            if has_slept {
                worker.sleep(|| worker.has_task() || is_any_open());
                self.wake_for_tasks(usize::MAX, WOKEN_BY_A_WORKER);
            }
            if worker.run_task(rank) {
                let _state = self.lock();
                self.progressed.notify_all();
            }
            if !has_slept && !is_any_on_offer() {
                continue;
            }
            let Some(job) = self.take(&mut self.lock(), |job| job.budget().admit()) else {
                continue;
            };
            job.help();
            job.budget().release();
            self.leave(&job.active);
        }
    }

    fn offer(&'static self, job: &'static OfferedWork<'static>, helpers: usize) -> Offer {
        let budget = job.budget();
        let mut state = self.lock();
        let demand = budget.demand.fetch_add(helpers, Relaxed) + helpers;
        self.grow(&mut state, demand.min(budget.workers));
        state.jobs.push((job, helpers));
        let is_nested = budget.offers.fetch_add(1, Relaxed) > 0;
        self.publish(&state);
        let wakes_waiting = is_nested && state.waiting > 0;
        let useful = helpers.min(budget.spare());
        drop(state);
        self.workers().filter(|worker| worker.wake()).take(useful).for_each(drop);
        if wakes_waiting {
            self.progressed.notify_all();
        }
        Offer { pool: self, job, helpers }
    }
}

/// Withdraws a job and waits for its workers, even when the offering thread panics.
struct Offer {
    pool: &'static Pool,
    job: &'static OfferedWork<'static>,
    helpers: usize,
}

impl Drop for Offer {
    fn drop(&mut self) {
        let Self { pool, job, helpers } = *self;
        let budget = job.budget();
        let is_done = || job.active.load(Acquire) == 0;
        let mut state = pool.lock();
        state.jobs.retain(|(other, _)| !std::ptr::eq(*other, job));
        loop {
            // Meanwhile it helps with what the job's workers offer. Other work could hold it up, or
            // need a lock that it holds.
            let nested = pool.take(&mut state, |other| other.is_inside(job));
            let offers = budget.offers.load(Relaxed);
            drop(state);
            let has_progressed = || is_done() || budget.offers.load(Relaxed) != offers;
            if let Some(nested) = nested {
                nested.help();
                pool.leave(&nested.active);
            } else if !spin(has_progressed) {
                pool.wait_briefly(has_progressed);
                job.panic.poll();
            }
            if is_done() {
                budget.demand.fetch_sub(helpers, Relaxed);
                return;
            }
            state = pool.lock();
        }
    }
}

/// Runs `own` here, and meanwhile `help` on up to `helpers` other threads, within the caller's
/// [`limit`](crate::limit). `own` can do all the work by itself.
pub fn together(helpers: usize, help: &(dyn Fn() + Sync), own: &dyn Fn()) {
    let limit = current_limit().unwrap_or(helpers + 1);
    let helpers = helpers.min(limit - 1);
    if helpers == 0 {
        return own();
    }
    let job = OfferedWork::new(help, limit);
    if rayon_core::current_thread_index().is_some() {
        let help = || {
            if job.budget().admit() {
                job.help();
                job.budget().release();
            }
        };
        rayon_core::in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| help()));
            job.enter(own);
        });
    } else {
        // SAFETY: workers find the job only in `jobs`, and `Offer` outlasts the last of them.
        let lasting =
            unsafe { std::mem::transmute::<&OfferedWork, &'static OfferedWork<'static>>(&job) };
        let _offer = Pool::current().offer(lasting, helpers);
        job.enter(own);
    }
    job.panic.resume();
}
