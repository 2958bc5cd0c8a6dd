//! Locks that a forked child never finds held. A child has only the thread that forked, so a lock
//! that another thread held would stay held for ever. A fork therefore waits for their holders.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::panic::RefUnwindSafe;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{OnceLock, PoisonError};

/// How many [`NoFork`]s exist, or `FORKING`.
static HOLDERS: AtomicUsize = AtomicUsize::new(0);
#[cfg(unix)]
const FORKING: usize = usize::MAX;
/// Greater in a child than in any of its ancestors, and never 0.
static GENERATION: AtomicUsize = AtomicUsize::new(1);

/// A number that differs between a process and each of its ancestors.
#[inline]
pub fn generation() -> usize {
    #[cfg(unix)]
    handlers::register();
    GENERATION.load(Relaxed)
}

/// While it exists, `fork` waits. Its holder is brief, and neither forks nor waits for Python.
pub struct NoFork(());

impl NoFork {
    /// Waits for a fork that has begun, and holds off the next.
    pub fn enter() -> Self {
        #[cfg(unix)]
        handlers::register();
        while HOLDERS.fetch_update(Acquire, Relaxed, |holders| holders.checked_add(1)).is_err() {
            std::thread::yield_now();
        }
        Self(())
    }
}

impl Drop for NoFork {
    fn drop(&mut self) {
        HOLDERS.fetch_sub(1, Release);
    }
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod handlers {
    use std::cell::Cell;
    use std::sync::atomic::AtomicBool;

    use super::{Acquire, FORKING, GENERATION, HOLDERS, Relaxed, Release};

    thread_local! {
        /// Threads that race to register all do, so one fork may call each handler several times.
        static IS_FORKING: Cell<bool> = const { Cell::new(false) };
    }

    extern "C" fn before() {
        if !IS_FORKING.replace(true) {
            while HOLDERS.compare_exchange(0, FORKING, Acquire, Relaxed).is_err() {
                std::thread::yield_now();
            }
        }
    }

    extern "C" fn after() {
        if IS_FORKING.replace(false) {
            HOLDERS.store(0, Release);
        }
    }

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
        after();
    }

    #[inline]
    pub fn register() {
        static REGISTERED: AtomicBool = AtomicBool::new(false);
        if !REGISTERED.load(Acquire) {
            // SAFETY: the handlers take no arguments, and touch only atomics and a plain cell.
            let status = unsafe { libc::pthread_atfork(Some(before), Some(after), Some(in_child)) };
            REGISTERED.store(status == 0, Release);
        }
    }
}

/// A mutex that is held on [`NoFork`]'s terms. A panic does not poison it.
#[derive(Debug, Default)]
pub struct Mutex<T>(std::sync::Mutex<T>);

/// A held [`Mutex`].
pub struct MutexGuard<'a, T> {
    // Fields drop in this order.
    guard: std::sync::MutexGuard<'a, T>,
    _no_fork: NoFork,
}

impl<T> Mutex<T> {
    /// An unlocked mutex.
    pub const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    /// Waits for the lock.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let _no_fork = NoFork::enter();
        MutexGuard { guard: self.0.lock().unwrap_or_else(PoisonError::into_inner), _no_fork }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

/// A lock that costs a reader one atomic exchange, where [`Mutex`] costs four.
///
/// Only a writer holds off a fork. A reader changes nothing, so a child may take the lock from one
/// that was left behind in its parent. Holders are brief, so the others wait by yielding.
pub(crate) struct ReadMostly<T> {
    /// The [`GENERATION`] of its holder, or 0.
    holder: AtomicUsize,
    value: UnsafeCell<T>,
}

#[allow(unsafe_code)]
// SAFETY: one thread at a time reaches the value, as with a mutex.
unsafe impl<T: Send> Sync for ReadMostly<T> {}

/// Like [`Mutex`], it is not poisoned by a panic.
impl<T> RefUnwindSafe for ReadMostly<T> {}

/// Releases a [`ReadMostly`].
struct Held<'a>(&'a AtomicUsize);

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.store(0, Release);
    }
}

#[allow(unsafe_code)]
impl<T> ReadMostly<T> {
    pub const fn new(value: T) -> Self {
        Self { holder: AtomicUsize::new(0), value: UnsafeCell::new(value) }
    }

    #[inline]
    fn hold(&self) -> Held<'_> {
        let generation = generation();
        // Where another thread of this process holds it, the exchange changes nothing.
        while self.holder.swap(generation, Acquire) == generation {
            std::thread::yield_now();
        }
        Held(&self.holder)
    }

    #[inline]
    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        let _held = self.hold();
        // SAFETY: no other thread of this process has the lock.
        look(unsafe { &*self.value.get() })
    }

    pub fn write<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let _no_fork = NoFork::enter();
        let _held = self.hold();
        // SAFETY: no other thread of this process has the lock.
        change(unsafe { &mut *self.value.get() })
    }
}

/// A static that is made on first use, on [`NoFork`]'s terms.
pub struct LazyLock<T> {
    value: OnceLock<T>,
    make: fn() -> T,
}

impl<T> LazyLock<T> {
    /// A value that `make` will give.
    pub const fn new(make: fn() -> T) -> Self {
        Self { value: OnceLock::new(), make }
    }
}

impl<T> Deref for LazyLock<T> {
    type Target = T;
    #[inline]
    fn deref(&self) -> &T {
        self.value.get().unwrap_or_else(|| {
            let _no_fork = NoFork::enter();
            self.value.get_or_init(self.make)
        })
    }
}
