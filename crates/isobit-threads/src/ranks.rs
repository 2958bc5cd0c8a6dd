//! The quick way to the workers, for work that has no work nested in it: a task goes straight to
//! each worker's mailbox, with no lock. The same worker always has the same rank, so it finds the
//! data of its last task in its own cache.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicUsize, fence};

use crate::job::{Panic, current_limit, is_in_a_job};
use crate::pool::{Pool, spin};
use crate::worker::Task;
use crate::{limit, together};

/// The workers that the caller wakes, at a system call each. They wake the others.
const WOKEN_BY_THE_CALLER: usize = 2;

/// Withdraws a task and waits for its workers, even when the posting thread panics.
struct Posted<'a> {
    pool: &'static Pool,
    task: &'a Task<'a>,
    helpers: usize,
}

impl Drop for Posted<'_> {
    fn drop(&mut self) {
        let workers = || self.pool.workers().take(self.helpers);
        let is_done = || workers().filter(|worker| !worker.withdraw()).count() == 0;
        if !spin(is_done) {
            for worker in workers() {
                while !worker.withdraw() {
                    worker.await_task();
                    self.pool.wait_briefly(|| worker.withdraw());
                    self.task.panic.poll();
                }
            }
        }
        self.pool.is_posting.0.store(false, Release);
    }
}

/// Runs `own` here, and meanwhile `help` on up to `helpers` other threads, within the caller's
/// [`limit`]. Each is given its rank, from 1 to `helpers`. `own` can do all the work by itself.
/// Whatever either offers to the pool runs on its own thread.
pub fn in_ranks(helpers: usize, help: &(dyn Fn(usize) + Sync), own: &dyn Fn()) {
    let helpers = current_limit().map_or(helpers, |limit| helpers.min(limit - 1));
    let own = || limit(1, own);
    if helpers == 0 {
        return own();
    }
    let pool = Pool::current();
    let is_nested = is_in_a_job() || rayon_core::current_thread_index().is_some();
    if is_nested || pool.is_posting.0.swap(true, Acquire) {
        let ranks = AtomicUsize::new(1);
        return together(helpers, &|| limit(1, || help(ranks.fetch_add(1, Relaxed))), &own);
    }
    let task = Task { work: help, panic: Panic::default() };
    let posted = Posted { pool, task: &task, helpers };
    if pool.workers().nth(helpers - 1).is_none() {
        pool.grow_to(helpers);
    }
    for worker in pool.workers().take(helpers) {
        // SAFETY: only the thread that set `is_posting` posts, and its `Posted` empties the mailboxes.
        unsafe { worker.post(&task) };
    }
    // See `Worker::sleep`.
    fence(SeqCst);
    pool.wake_for_tasks(helpers, WOKEN_BY_THE_CALLER);
    own();
    drop(posted);
    task.panic.resume();
}
