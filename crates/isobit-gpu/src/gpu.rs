//! An open device, and a queue on it.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use isobit_threads::generation;

use crate::driver::{Driver, Queue, Timeline, cuda, opencl};
use crate::module::ModuleCache;
use crate::pool::Pool;
use crate::replay::LaunchLog;
use crate::staging::Pinned;
use crate::{Api, Info, Result, known_answers, lock, refuse};

/// A driver's context, which buffers and modules keep alive.
pub(crate) struct Context {
    driver: Box<dyn Driver>,
    /// The [`generation`] of the process that opened it.
    generation: usize,
    pub pool: Pool,
    /// Made for the first large transfer.
    pub pinned: Mutex<Option<Pinned>>,
}

impl Drop for Context {
    fn drop(&mut self) {
        let Ok(driver) = self.driver() else { return };
        // SAFETY: the pool has only this driver's blocks.
        unsafe { self.pool.release(driver) };
        if let Some(pinned) = *lock(&self.pinned) {
            // SAFETY: `Driver::pin` made it, and every transfer through it has ended.
            unsafe { driver.unpin(pinned) };
        }
    }
}

impl Context {
    pub fn driver(&self) -> Result<&dyn Driver> {
        if self.generation != generation() {
            refuse!("a GPU that was opened before `fork` cannot be used after it");
        }
        Ok(&*self.driver)
    }
}

/// A share of a queue, which keeps its context alive.
struct OwnedQueue {
    context: Arc<Context>,
    queue: Queue,
}

impl OwnedQueue {
    fn new(context: Arc<Context>, queue: Queue) -> Arc<Self> {
        Arc::new(Self { context, queue })
    }
}

impl Drop for OwnedQueue {
    fn drop(&mut self) {
        if let Ok(driver) = self.context.driver() {
            // SAFETY: `Driver::queue` gave this share.
            unsafe { driver.release_queue(&self.queue) };
        }
    }
}

/// A device that has passed the known-answer test, and the queue that its work goes on.
///
/// Clones share the queue. Work on one queue runs in the order in which it was enqueued.
#[derive(Clone)]
pub struct Gpu {
    queue: Arc<OwnedQueue>,
    info: Arc<Info>,
    pub(crate) modules: Arc<ModuleCache>,
    stressed: bool,
    /// See [`Gpu::for_changing_sizes`].
    pub(crate) sizes_change: bool,
    /// See [`Gpu::with_kernel_group_limit`].
    pub(crate) kernel_group_limit: u64,
    /// Where its launches are noted, while a run is being recorded.
    pub(crate) log: Option<Arc<LaunchLog>>,
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.info.fmt(f)
    }
}

type Opened = Mutex<BTreeMap<usize, Result<Gpu>>>;

/// The devices of an interface that have been tried, by index.
fn opened(api: Api) -> &'static Opened {
    static OPENED: [Opened; 2] = [const { Mutex::new(BTreeMap::new()) }; 2];
    &OPENED[api as usize]
}

impl Gpu {
    /// The device with this index. It is opened once, and stays open.
    pub fn open(api: Api, index: usize) -> Result<Self> {
        let open = || {
            let count = api.count()?;
            match api {
                _ if count == 0 => refuse!("there is no {} device", api.name()),
                _ if index >= count => {
                    refuse!("the last such device is {}:{}", api.name(), count - 1)
                }
                Api::Cuda => Self::tested(cuda::open(index)?),
                Api::OpenCl => {
                    // SAFETY: the device came from the driver.
                    Self::tested(unsafe { opencl::open(opencl::devices()?[index], None) }?)
                }
            }
        };
        api.claim()?;
        lock(opened(api)).entry(index).or_insert_with(open).clone()
    }

    /// Whether [`Gpu::open`] has been tried for this device, so that it now costs nothing.
    pub fn was_opened(api: Api, index: usize) -> bool {
        api.is_claimed_here() && lock(opened(api)).contains_key(&index)
    }

    /// The device and context of the caller's OpenCL queue, with work going on that queue.
    /// [`Gpu::with_queue`] is cheaper for further queues of the context.
    ///
    /// # Safety
    /// `queue` is a live `cl_command_queue`.
    pub unsafe fn from_opencl_queue(queue: usize) -> Result<Self> {
        // SAFETY: the caller's terms; a queue's context has the queue's device.
        unsafe {
            let (context, device) = opencl::owner(queue)?;
            // The test waits for its results, so it runs on a queue of its own.
            Self::tested(opencl::open(device, Some(context))?)?.with_queue(queue)
        }
    }

    /// The same device and context, with work going on the caller's queue or stream.
    ///
    /// # Safety
    /// `queue` is a `cl_command_queue` of this device and context, or a `CUstream` of the device's
    /// primary context that outlives the result. With the per-thread stream, each buffer that the
    /// result allocates stays on one thread.
    pub unsafe fn with_queue(&self, queue: usize) -> Result<Self> {
        // SAFETY: the caller's terms.
        let queue = unsafe { self.driver()?.queue(Some(queue)) }?;
        Ok(Self { queue: OwnedQueue::new(self.context().clone(), queue), ..self.clone() })
    }

    fn tested((driver, info): (Box<dyn Driver>, Info)) -> Result<Self> {
        // SAFETY: no queue is given.
        let queue = unsafe { driver.queue(None) }?;
        let context = Arc::new(Context {
            driver,
            generation: generation(),
            pool: Pool::default(),
            pinned: Mutex::default(),
        });
        known_answers::check(Self {
            queue: OwnedQueue::new(context, queue),
            info: Arc::new(info),
            modules: Arc::default(),
            stressed: false,
            sizes_change: false,
            kernel_group_limit: u64::MAX,
            log: None,
        })
    }

    /// The same for work whose sizes change from run to run, as a model's do. Brief kernels then take
    /// a form that serves many sizes, where the best for each would save a few microseconds and take
    /// up to a second to compile.
    pub fn for_changing_sizes(&self) -> Self {
        Self { sizes_change: true, ..self.clone() }
    }

    /// The same, as if it had no f64.
    #[doc(hidden)]
    pub fn without_f64(&self) -> Self {
        self.with_info(Info { f64: false, ..self.info().clone() })
    }

    /// The same, as if it had only so much memory.
    #[doc(hidden)]
    pub fn with_memory(&self, bytes: u64) -> Self {
        self.with_info(Info { memory: bytes, largest_buffer: bytes, ..self.info().clone() })
    }

    /// The same, as if its kernels took only so many arguments.
    #[doc(hidden)]
    pub fn with_argument_limit(&self, arguments: usize) -> Self {
        self.with_info(Info { arguments, ..self.info().clone() })
    }

    fn with_info(&self, info: Info) -> Self {
        Self { info: Arc::new(info), ..self.clone() }
    }

    /// The same, noting each launch in `log`.
    pub(crate) fn logging(&self, log: Arc<LaunchLog>) -> Self {
        Self { log: Some(log), ..self.clone() }
    }

    /// The same with rare paths made common, for tests: reductions skip their fast passes, and
    /// small jobs are split as large ones are.
    #[doc(hidden)]
    pub fn stressed(&self) -> Self {
        Self { stressed: true, ..self.clone() }
    }

    /// The same, as if its driver allowed no kernel a larger group than this, for tests.
    #[doc(hidden)]
    pub fn with_kernel_group_limit(&self, threads: u64) -> Self {
        Self { kernel_group_limit: threads, ..self.clone() }
    }

    /// Whether [`Gpu::stressed`] made it.
    #[doc(hidden)]
    pub fn is_stressed(&self) -> bool {
        self.stressed
    }

    /// Facts about the device.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// Its name for `--device`.
    pub fn name(&self) -> String {
        format!("{}:{}", self.info.api.name(), self.info.index)
    }

    /// The `cl_command_queue` or `CUstream`.
    pub fn queue(&self) -> usize {
        self.queue.queue.handle
    }

    /// Whether the two can use each other's buffers and kernels.
    pub fn shares_context(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.context(), other.context())
    }

    /// Waits for all that is on the queue. Once a command has failed there, this is an error.
    pub fn finish(&self) -> Result<()> {
        // SAFETY: `self` keeps the queue alive.
        unsafe { self.driver()?.finish(self.driver_queue()) }
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.queue.context
    }

    /// The queue, for anything but the launch of a kernel. A record cannot repeat that.
    pub(crate) fn driver_queue(&self) -> &Queue {
        if let Some(log) = &self.log {
            log.abandon();
        }
        self.launch_queue()
    }

    pub(crate) fn launch_queue(&self) -> &Queue {
        &self.queue.queue
    }

    /// See [`Driver::timeline`].
    pub(crate) fn timeline(&self) -> Result<Option<Timeline>> {
        // SAFETY: `self` keeps the queue alive.
        unsafe { self.driver()?.timeline(self.driver_queue()) }
    }

    /// Whether the queue's owner is capturing its commands, to run them later and again.
    pub(crate) fn is_capturing(&self) -> Result<bool> {
        // SAFETY: `self` keeps the queue alive.
        let timeline = unsafe { self.driver()?.timeline(self.launch_queue()) }?;
        Ok(timeline.is_none())
    }

    pub(crate) fn driver(&self) -> Result<&dyn Driver> {
        self.context().driver()
    }
}
