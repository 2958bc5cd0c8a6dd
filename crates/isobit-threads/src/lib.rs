//! What the threads of every isobit crate share: one pool, and locks and a [`Cache`] that survive a
//! fork.
//!
//! Work is offered to the pool and never handed over: the caller does whatever no worker has begun.
//! So everything here also runs with one thread, in a forked child, and when no thread can start.
//! Inside a `rayon` pool, that pool's threads are the workers.

mod address_space;
mod cache;
mod fork;
mod job;
mod pace;
mod parallel;
mod pool;
mod ranks;
mod worker;

pub use cache::{Cache, hash_of};
pub use fork::{LazyLock, Mutex, MutexGuard, NoFork, generation};
pub use job::{cores, limit, polling};
pub use pace::{Pace, threads_for};
pub use parallel::{for_each, join, map, read_ahead};
pub use pool::together;
pub use ranks::in_ranks;
pub use worker::Padded;
