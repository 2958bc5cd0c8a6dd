//! What other threads see of a worker: whether it sleeps, and the task that is posted to it.
#![allow(unsafe_code)]

use std::ptr::{null_mut, without_provenance_mut};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, fence};
use std::thread::Thread;

use crate::job::Panic;

/// A value with cache lines of its own. Processors fetch lines in pairs.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

/// Work for several workers, each of which is given its rank. It lives on its poster's stack.
pub(crate) struct Task<'a> {
    pub work: &'a (dyn Fn(usize) + Sync),
    pub panic: Panic,
}

/// The mailbox while its task runs, and once the poster has gone to sleep waiting for that.
const RUNNING: *mut Task = without_provenance_mut(1);
const AWAITED: *mut Task = without_provenance_mut(2);

#[derive(Default)]
pub(crate) struct Worker {
    /// Null, a task that has not begun, [`RUNNING`] or [`AWAITED`].
    mailbox: Padded<AtomicPtr<Task<'static>>>,
    is_asleep: AtomicBool,
    thread: OnceLock<Thread>,
    /// The worker that was started after this one.
    pub next: OnceLock<&'static Worker>,
}

impl Worker {
    /// # Safety
    /// The mailbox is empty, and `task` lives until [`Worker::withdraw`] has returned true.
    pub unsafe fn post(&self, task: &Task) {
        self.mailbox.0.store(std::ptr::from_ref(task).cast_mut().cast(), Release);
    }

    /// Takes back a task that has not begun. Returns whether the mailbox is then empty.
    pub fn withdraw(&self) -> bool {
        let mailbox = &self.mailbox.0;
        let task = mailbox.load(Acquire);
        task.is_null()
            || is_task(task) && mailbox.compare_exchange(task, null_mut(), Acquire, Relaxed).is_ok()
    }

    /// Asks to be told when the running task ends, unless it has.
    pub fn await_task(&self) {
        _ = self.mailbox.0.compare_exchange(RUNNING, AWAITED, Relaxed, Relaxed);
    }

    pub fn has_task(&self) -> bool {
        is_task(self.mailbox.0.load(Relaxed))
    }

    /// Runs the posted task, if there is one. Returns whether its poster has to be told.
    pub fn run_task(&self, rank: usize) -> bool {
        let mailbox = &self.mailbox.0;
        let task = mailbox.load(Relaxed);
        if !is_task(task) || mailbox.compare_exchange(task, RUNNING, Acquire, Relaxed).is_err() {
            return false;
        }
        // SAFETY: by the terms of `post`, the task lives until the mailbox is empty.
        let task = unsafe { &*task };
        task.panic.keep(|| crate::limit(1, || (task.work)(rank)));
        mailbox.swap(null_mut(), AcqRel) == AWAITED
    }

    /// Sleeps until [`Worker::wake`], unless `has_work` once others can see that it sleeps.
    pub fn sleep(&self, has_work: impl FnOnce() -> bool) {
        self.thread.get_or_init(std::thread::current);
        self.is_asleep.store(true, Release);
        // With the poster's fence: either it sees this worker asleep, or the worker sees its task.
        fence(SeqCst);
        if has_work() {
            self.is_asleep.store(false, Relaxed);
        }
        while self.is_asleep.load(Acquire) {
            std::thread::park();
        }
    }

    /// [`Worker::wake`], if it has a task.
    pub fn wake_for_task(&self) -> bool {
        self.is_asleep.load(Relaxed) && self.has_task() && self.wake()
    }

    /// Wakes it. Returns whether it was asleep.
    pub fn wake(&self) -> bool {
        let was_asleep = self.is_asleep.load(Relaxed) && self.is_asleep.swap(false, AcqRel);
        if was_asleep {
            self.thread.get().expect("a worker names its thread before it sleeps").unpark();
        }
        was_asleep
    }
}

fn is_task(mail: *mut Task) -> bool {
    mail.addr() > AWAITED.addr()
}
