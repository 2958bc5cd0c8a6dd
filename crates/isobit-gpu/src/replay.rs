//! Running a plan again on the same addresses, from a record of its launches: in CUDA as one graph.
#![allow(unsafe_code)]

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use isobit_threads::{Cache, hash_of};

use crate::driver::{Handle, Launch};
use crate::gpu::Context;
use crate::{Error, Gpu, Memory, Module, Result, lock};

/// The sets of addresses that a plan remembers: enough for one kernel in each layer of a network.
const KEPT: usize = 64;
/// The run on one set of addresses that is recorded. Making a graph takes about as long as so many
/// replays save.
const RECORDED_RUN: u32 = 8;
/// A graph launches no sooner than one kernel does, and a long one would take much memory.
const WORTH_A_RECORD: std::ops::RangeInclusive<usize> = 2..=1024;

static REPLAYED: AtomicU64 = AtomicU64::new(0);

type LoggedLaunch = (Module, Launch<Vec<u64>>);

/// The launches that a [`Gpu`] has made, or `None` once it has done anything else with its queue.
pub(crate) struct LaunchLog(Mutex<Option<Vec<LoggedLaunch>>>);

impl LaunchLog {
    pub fn add(&self, module: &Module, launch: Launch<&[u64]>) {
        let Launch { function, grid, arguments } = launch;
        let mut log = lock(&self.0);
        log.take_if(|launches| launches.len() == *WORTH_A_RECORD.end());
        if let Some(launches) = &mut *log {
            launches.push((module.clone(), Launch { function, grid, arguments: arguments.into() }));
        }
    }

    pub fn abandon(&self) {
        *lock(&self.0) = None;
    }
}

/// The launches of one run.
struct Record {
    context: Arc<Context>,
    launches: Vec<(Module, Launch<Vec<u64>>)>,
    /// All of them as one, if the driver can do that. Only one thread at a time may launch it.
    graph: Option<Mutex<Handle>>,
}

impl Drop for Record {
    fn drop(&mut self) {
        if let (Some(graph), Ok(driver)) = (&self.graph, self.context.driver()) {
            // SAFETY: `Driver::graph` made it.
            unsafe { driver.release_graph(*lock(graph)) };
        }
    }
}

impl Record {
    fn new(gpu: &Gpu, launches: Vec<(Module, Launch<Vec<u64>>)>) -> Result<Self> {
        let borrowed: Vec<_> = launches.iter().map(|(_, launch)| launch.borrowed()).collect();
        // SAFETY: the launches have been made in this context, and the record keeps their modules.
        let graph = unsafe { gpu.driver()?.graph(&borrowed) }.map(Mutex::new);
        Ok(Self { context: gpu.context().clone(), launches, graph })
    }

    /// # Safety
    /// `gpu` is of the record's context, and the buffers that the launches name are as they were.
    unsafe fn replay(&self, gpu: &Gpu) -> Result<()> {
        REPLAYED.fetch_add(1, Relaxed);
        // SAFETY: the caller's terms.
        unsafe {
            match &self.graph {
                Some(graph) => gpu.driver()?.launch_graph(gpu.driver_queue(), *lock(graph)),
                None => (self.launches.iter())
                    .try_for_each(|(module, launch)| gpu.launch_again(module, launch.borrowed())),
            }
        }
    }
}

/// The runs on one set of addresses and scalars.
struct Recurrence {
    words: Vec<u64>,
    runs: AtomicU32,
    record: OnceLock<Record>,
}

/// The latest runs of one plan in one context.
pub struct Replays {
    latest: Cache<Arc<Recurrence>>,
    /// Whether a record has turned out to be impossible or useless.
    is_futile: AtomicBool,
}

impl Default for Replays {
    fn default() -> Self {
        Self { latest: Cache::new(KEPT), is_futile: AtomicBool::new(false) }
    }
}

impl Replays {
    /// Calls `enqueue`, or repeats the launches that it made for the same `memory`.
    ///
    /// # Safety
    /// At each call, `enqueue` gives all of the same stages that `memory`, on the GPU that it is handed.
    pub unsafe fn enqueue<E: From<Error>>(
        &self,
        gpu: &Gpu,
        memory: &Memory,
        enqueue: impl FnOnce(&Gpu) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        // A stream that is being captured takes no graph, and each stage must see the capture.
        if self.is_futile.load(Relaxed) || gpu.is_capturing()? {
            return enqueue(gpu);
        }
        let recurrence = self.recurrence(&memory.identity(gpu)?);
        if let Some(record) = recurrence.record.get() {
            // SAFETY: the caller's terms, and the buffers have the same handles and sizes.
            return Ok(unsafe { record.replay(gpu) }?);
        }
        if recurrence.runs.fetch_add(1, Relaxed) != RECORDED_RUN - 1 {
            return enqueue(gpu);
        }
        let log = Arc::new(LaunchLog(Mutex::new(Some(Vec::new()))));
        enqueue(&gpu.logging(log.clone()))?;
        let launches = lock(&log.0).take();
        match launches.filter(|launches| WORTH_A_RECORD.contains(&launches.len())) {
            Some(launches) => _ = recurrence.record.set(Record::new(gpu, launches)?),
            None => self.is_futile.store(true, Relaxed),
        }
        Ok(())
    }

    fn recurrence(&self, words: &[u64]) -> Arc<Recurrence> {
        let hash = hash_of(words);
        let same = |known: &Arc<Recurrence>| (known.words == words).then(|| known.clone());
        self.latest.find_hashed(hash, same).unwrap_or_else(|| {
            let new = Recurrence { words: words.into(), runs: 0.into(), record: OnceLock::new() };
            let new = Arc::new(new);
            self.latest.insert_hashed(hash, new.clone());
            new
        })
    }

    /// How many runs this process has replayed.
    pub fn replayed() -> u64 {
        REPLAYED.load(Relaxed)
    }
}
