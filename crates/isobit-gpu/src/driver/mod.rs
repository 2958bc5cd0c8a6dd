//! What isobit needs of OpenCL and of CUDA, behind one trait.
#![allow(unsafe_code)]

#[cfg(not(feature = "drivers"))]
mod absent;
#[cfg(feature = "drivers")]
pub(crate) mod cuda;
#[cfg(feature = "drivers")]
mod events;
#[cfg(feature = "drivers")]
mod nvrtc;
#[cfg(feature = "drivers")]
pub(crate) mod opencl;

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

#[cfg(not(feature = "drivers"))]
pub(crate) use absent::{cuda, opencl};
#[cfg(feature = "drivers")]
pub use nvrtc::compile_cubin;

use crate::staging::Pinned;
use crate::{Result, refuse};

/// For each [`Api`], the process that first used its driver, or 0.
static OWNERS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

/// A way to reach GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// CUDA, with NVRTC as its compiler.
    Cuda,
    /// OpenCL 1.2 or later.
    OpenCl,
}

impl Api {
    /// The name in `NAME:N`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
        }
    }

    /// Whether its first device is a GPU. This opens none.
    pub fn has_gpu(self) -> bool {
        match self {
            Self::Cuda => self.count().is_ok_and(|count| count > 0),
            Self::OpenCl => opencl::devices()
                .is_ok_and(|all| all.iter().any(|&device| opencl::is_gpu(device as _))),
        }
    }

    /// How many devices it has. It is an error if its driver cannot be loaded.
    pub fn count(self) -> Result<usize> {
        match self {
            Self::Cuda => cuda::count(),
            Self::OpenCl => opencl::devices().map(|devices| devices.len()),
        }
    }

    /// Makes this process the one that uses the driver, unless it was forked from one that did. A
    /// driver's threads do not survive `fork`, so the child's first command would wait for ever.
    /// Call it before the driver, and before any lock that is held around the driver.
    pub(crate) fn claim(self) -> Result<()> {
        let process = std::process::id();
        match OWNERS[self as usize].compare_exchange(0, process, SeqCst, SeqCst) {
            Err(owner) if owner != process => refuse!(
                "the parent process used {} before `fork`, and a driver does not work after it; \
                 start workers with `spawn`",
                self.name()
            ),
            _ => Ok(()),
        }
    }

    /// Whether this process has made that claim.
    pub(crate) fn is_claimed_here(self) -> bool {
        OWNERS[self as usize].load(SeqCst) == std::process::id()
    }
}

/// Facts about a device.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    /// How it is reached.
    pub api: Api,
    /// Its place among that interface's devices.
    pub index: usize,
    /// Its model.
    pub model: String,
    /// The versions of its driver and compiler.
    pub version: String,
    /// Whether it is a GPU rather than, say, the host's processor.
    pub is_gpu: bool,
    /// Whether it has f64 that keeps the contract.
    pub f64: bool,
    /// Whether its f32 division and square root are correctly rounded.
    pub exact_division: bool,
    /// Its multiprocessors.
    pub units: u64,
    /// The most threads in a group.
    pub group: u64,
    /// The bytes of memory that a group can share.
    pub shared: u64,
    /// The bytes of its memory.
    pub memory: u64,
    /// The bytes of its largest buffer.
    pub largest_buffer: u64,
    /// The most 8-byte arguments that a kernel takes.
    pub arguments: usize,
}

/// A driver's pointer to one of its objects.
pub(crate) type Handle = usize;

/// A `cl_command_queue` or a `CUstream`.
pub(crate) struct Queue {
    pub handle: Handle,
    /// Only OpenCL has any: CUDA's own calls report an earlier failure.
    #[cfg(feature = "drivers")]
    events: std::sync::Mutex<events::Events>,
    /// Whether it runs its commands one after another by itself.
    is_in_order: bool,
}

#[cfg(feature = "drivers")]
impl Queue {
    fn new(handle: Handle, is_in_order: bool) -> Self {
        Self { handle, events: Default::default(), is_in_order }
    }
}

/// A sequence of commands that run in order. No other has its number while any of them is pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Timeline(u64);

/// A context on one device.
///
/// The unsafe methods need live handles of this context, and ranges inside their buffers.
pub(crate) trait Driver: Send + Sync {
    /// Makes a queue, or takes a share of the `given` one.
    unsafe fn queue(&self, given: Option<Handle>) -> Result<Queue>;
    unsafe fn release_queue(&self, queue: &Queue);
    /// Waits for all that is on the queue. It is an error if any of it failed.
    unsafe fn finish(&self, queue: &Queue) -> Result<()>;
    /// Waits for all queues of the context, if the driver can, and says whether it has.
    fn finish_all(&self) -> bool {
        false
    }
    /// `None` while the queue's owner is capturing its commands, to run them later and again.
    unsafe fn timeline(&self, queue: &Queue) -> Result<Option<Timeline>>;

    /// The bytes that nobody has allocated, if the driver tells.
    fn free_memory(&self) -> Option<u64> {
        None
    }
    fn allocate(&self, bytes: u64) -> Result<Handle>;
    /// Allocates as a command on the queue, so that a capture of it owns the memory.
    unsafe fn allocate_on(&self, _: &Queue, bytes: u64) -> Result<Handle> {
        self.allocate(bytes)
    }
    /// Frees what [`Driver::allocate_on`] gave.
    unsafe fn free_on(&self, _: &Queue, buffer: Handle) {
        // SAFETY: the trait's terms.
        unsafe { self.free(buffer) }
    }
    /// Frees a buffer once the work that uses it is done.
    unsafe fn free(&self, buffer: Handle);
    /// Host memory that the device can reach by itself.
    unsafe fn pin(&self, queue: &Queue, bytes: usize) -> Result<Pinned>;
    unsafe fn unpin(&self, pinned: Pinned);
    /// Starts a copy. `from` is left alone until the queue has finished.
    unsafe fn write(&self, queue: &Queue, to: (Handle, u64), from: &[u8]) -> Result<()>;
    /// Starts a copy. `to` has room for it, and is left alone until the queue has finished.
    unsafe fn read(
        &self,
        queue: &Queue,
        from: (Handle, u64),
        to: *mut u8,
        bytes: usize,
    ) -> Result<()>;
    unsafe fn copy(
        &self,
        queue: &Queue,
        to: (Handle, u64),
        from: (Handle, u64),
        bytes: u64,
    ) -> Result<()>;

    /// A module, and the binary that [`Driver::load`] makes it from again.
    fn compile(&self, source: &str, fast_math: bool) -> Result<(Handle, Vec<u8>)>;
    /// `binary` came from [`Driver::compile`] on such a device.
    unsafe fn load(&self, binary: &[u8], fast_math: bool) -> Result<Handle>;
    unsafe fn unload(&self, module: Handle, functions: &[Handle]);
    unsafe fn function(&self, module: Handle, name: &std::ffi::CStr) -> Result<Handle>;
    /// The most threads in a group of this kernel. One that needs many registers gets fewer than
    /// the device's limit.
    unsafe fn largest_group(&self, function: Handle) -> Result<u64>;
    /// No other thread launches the function meanwhile.
    unsafe fn launch(&self, queue: &Queue, launch: Launch<&[u64]>) -> Result<()>;

    /// These launches, one after another, as a single command. `None` if the driver cannot make one.
    unsafe fn graph(&self, _: &[Launch<&[u64]>]) -> Option<Handle> {
        None
    }
    /// No other thread launches the graph meanwhile.
    unsafe fn launch_graph(&self, _: &Queue, _graph: Handle) -> Result<()> {
        refuse!("the driver has no graphs")
    }
    /// Frees a graph once its launches are done.
    unsafe fn release_graph(&self, _graph: Handle) {}
}

/// A kernel and what it is given.
#[derive(Clone, Copy)]
pub(crate) struct Launch<Words> {
    pub function: Handle,
    pub grid: Grid,
    /// Each is a buffer's handle or a number.
    pub arguments: Words,
}

impl Launch<Vec<u64>> {
    pub fn borrowed(&self) -> Launch<&[u64]> {
        Launch { function: self.function, grid: self.grid, arguments: &self.arguments }
    }
}

/// The threads of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub groups: u32,
    pub group: u32,
}
