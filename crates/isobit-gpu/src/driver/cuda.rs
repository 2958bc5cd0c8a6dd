//! The CUDA driver.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{DriverError, result};
use smallvec::SmallVec;

use super::nvrtc::{Compiler, Version};
use super::{Api, Driver, Handle, Info, Launch, Queue, Timeline};
use crate::staging::Pinned;
use crate::{Error, Result, refuse};

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let cause = error.error_string().unwrap_or(c"unknown error").to_string_lossy();
        Self::Other(format!("CUDA: {cause} ({:?})", error.0))
    }
}

pub fn count() -> Result<usize> {
    Api::Cuda.claim()?;
    // SAFETY: this loads the system's driver, as any CUDA program does.
    if !unsafe { sys::is_culib_present() } {
        refuse!("the CUDA driver (libcuda) is not installed");
    }
    result::init()?;
    Ok(result::device::get_count()? as usize)
}

/// The newest CUDA that the driver knows.
fn driver_version() -> Result<Version> {
    let mut encoded = 0;
    // SAFETY: it writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut encoded) }.result()?;
    Ok(Version { major: encoded / 1000, minor: encoded % 1000 / 10 })
}

/// A device's primary context, which PyTorch, CuPy and JAX use too. It is kept until the process ends.
pub struct Cuda {
    context: Handle,
    compiler: Compiler,
    driver: Version,
}

impl Cuda {
    /// `index` is below [`count`].
    fn open(index: usize) -> Result<(Self, Info)> {
        let device = result::device::get(index as i32)?;
        // SAFETY: `device` came from the driver.
        let fact = |which| unsafe { result::device::get_attribute(device, which) };
        let capability = 10 * fact(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + fact(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let driver = driver_version()?;
        let compiler = Compiler::for_gpu(capability, driver)?;
        // SAFETY: as above.
        let memory = unsafe { result::device::total_mem(device) }? as u64;
        let info = Info {
            api: Api::Cuda,
            index,
            model: result::device::get_name(device)?,
            version: format!("sm_{capability}, CUDA {driver}, {compiler}"),
            is_gpu: true,
            f64: true,
            exact_division: true,
            units: fact(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u64,
            group: fact(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as u64,
            shared: fact(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)? as u64,
            memory,
            largest_buffer: memory,
            arguments: 4096 / 8,
        };
        // SAFETY: as above.
        let context = unsafe { result::primary_ctx::retain(device) }? as Handle;
        Ok((Self { context, compiler, driver }, info))
    }

    /// Does `work` with the context current, then gives the thread its own context back.
    fn within<T>(&self, work: impl FnOnce() -> std::result::Result<T, DriverError>) -> Result<T> {
        if result::ctx::get_current()? == Some(self.context as _) {
            return Ok(work()?);
        }
        // SAFETY: the context is retained.
        unsafe { sys::cuCtxPushCurrent_v2(self.context as _) }.result()?;
        let outcome = work();
        // SAFETY: it was pushed above, and the driver accepts a null place for it.
        unsafe { sys::cuCtxPopCurrent_v2(null_mut()) }.result()?;
        Ok(outcome?)
    }
}

fn address((buffer, offset): (Handle, u64)) -> sys::CUdeviceptr {
    buffer as u64 + offset
}

/// The address of each argument, as the driver takes them. It only reads there.
fn places(arguments: &[u64]) -> SmallVec<[*mut c_void; 64]> {
    arguments.iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect()
}

/// Adds each launch to an empty graph, after the one before, and gives the graph's executable form.
///
/// # Safety
/// The graph is live, and the launches' context is current.
unsafe fn instantiate(
    graph: sys::CUgraph,
    launches: &[Launch<&[u64]>],
) -> std::result::Result<Handle, DriverError> {
    let mut last = None;
    for Launch { function, grid, arguments } in launches {
        let mut places = places(arguments);
        let kernel = sys::CUDA_KERNEL_NODE_PARAMS {
            func: *function as _,
            gridDimX: grid.groups,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: grid.group,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            kernelParams: places.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        };
        let before = last.as_ref().map_or(null(), std::ptr::from_ref);
        let count = usize::from(last.is_some());
        let mut node = null_mut();
        // SAFETY: the caller's terms. The driver copies the arguments.
        unsafe {
            sys::cuGraphAddKernelNode_v2(&raw mut node, graph, before, count, &raw const kernel)
        }
        .result()?;
        last = Some(node);
    }
    let mut executable = null_mut();
    // SAFETY: the caller's terms.
    unsafe { sys::cuGraphInstantiateWithFlags(&raw mut executable, graph, 0) }.result()?;
    Ok(executable as Handle)
}

impl Driver for Cuda {
    /// The default stream, unless another is given: other libraries' work is ordered with it.
    unsafe fn queue(&self, given: Option<Handle>) -> Result<Queue> {
        Ok(Queue::new(given.unwrap_or(0), true))
    }

    unsafe fn release_queue(&self, _: &Queue) {}

    unsafe fn finish(&self, queue: &Queue) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe { result::stream::synchronize(queue.handle as _) })
    }

    fn finish_all(&self) -> bool {
        self.within(result::ctx::synchronize).is_ok()
    }

    /// A stream's handle would not do: each thread has a stream of its own behind one of them.
    unsafe fn timeline(&self, queue: &Queue) -> Result<Option<Timeline>> {
        let stream = queue.handle as _;
        // SAFETY: the trait's terms, and the second call writes one integer.
        self.within(|| unsafe {
            let status = result::stream::is_capturing(stream)?;
            if status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE {
                return Ok(None);
            }
            let mut id = 0;
            sys::cuStreamGetId(stream, &raw mut id).result().map(|()| Some(Timeline(id)))
        })
    }

    fn free_memory(&self) -> Option<u64> {
        self.within(result::mem_get_info).ok().map(|(free, _)| free as u64)
    }

    unsafe fn allocate_on(&self, queue: &Queue, bytes: u64) -> Result<Handle> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe { result::malloc_async(queue.handle as _, bytes as usize) })
            .map(|start| start as Handle)
    }

    unsafe fn free_on(&self, queue: &Queue, buffer: Handle) {
        // SAFETY: the trait's terms.
        _ = self.within(|| unsafe { result::free_async(buffer as u64, queue.handle as _) });
    }

    fn allocate(&self, bytes: u64) -> Result<Handle> {
        // SAFETY: the context is current.
        self.within(|| unsafe { result::malloc_sync(bytes as usize) }).map(|start| start as Handle)
    }

    unsafe fn free(&self, buffer: Handle) {
        // SAFETY: the trait's terms. The call waits for the device.
        _ = self.within(|| unsafe { result::free_sync(buffer as u64) });
    }

    unsafe fn pin(&self, _: &Queue, bytes: usize) -> Result<Pinned> {
        // SAFETY: the context is current.
        let start = self.within(|| unsafe { result::malloc_host(bytes, 0) })? as usize;
        Ok(Pinned(start, start))
    }

    unsafe fn unpin(&self, pinned: Pinned) {
        // SAFETY: the trait's terms.
        _ = self.within(|| unsafe { result::free_host(pinned.0 as _) });
    }

    unsafe fn write(&self, queue: &Queue, to: (Handle, u64), from: &[u8]) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe { result::memcpy_htod_async(address(to), from, queue.handle as _) })
    }

    unsafe fn read(
        &self,
        queue: &Queue,
        from: (Handle, u64),
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe {
            sys::cuMemcpyDtoHAsync_v2(to.cast(), address(from), bytes, queue.handle as _).result()
        })
    }

    unsafe fn copy(
        &self,
        queue: &Queue,
        to: (Handle, u64),
        from: (Handle, u64),
        bytes: u64,
    ) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe {
            result::memcpy_dtod_async(address(to), address(from), bytes as usize, queue.handle as _)
        })
    }

    fn compile(&self, source: &str, fast_math: bool) -> Result<(Handle, Vec<u8>)> {
        let image = self.compiler.compile(source, fast_math)?;
        // SAFETY: it was compiled for this device just now.
        match unsafe { self.load(&image, fast_math) } {
            Ok(module) => Ok((module, image)),
            Err(error) => refuse!(
                "{error}: a driver with CUDA {} did not load the code of {}",
                self.driver,
                self.compiler
            ),
        }
    }

    unsafe fn load(&self, binary: &[u8], _: bool) -> Result<Handle> {
        // SAFETY: the trait's terms.
        let module =
            self.within(|| unsafe { result::module::load_data(binary.as_ptr().cast()) })?;
        Ok(module as Handle)
    }

    unsafe fn unload(&self, module: Handle, _: &[Handle]) {
        // SAFETY: the trait's terms, and no kernel of it is still running.
        _ = self.within(|| unsafe {
            result::ctx::synchronize()?;
            result::module::unload(module as _)
        });
    }

    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<Handle> {
        // SAFETY: the trait's terms.
        let found =
            self.within(|| unsafe { result::module::get_function(module as _, name.into()) })?;
        Ok(found as Handle)
    }

    unsafe fn largest_group(&self, function: Handle) -> Result<u64> {
        let which = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        let mut threads = 0;
        // SAFETY: the trait's terms, and it writes one integer.
        self.within(|| unsafe {
            sys::cuFuncGetAttribute(&raw mut threads, which, function as _).result()
        })?;
        Ok(threads as u64)
    }

    unsafe fn launch(&self, queue: &Queue, launch: Launch<&[u64]>) -> Result<()> {
        let Launch { function, grid, arguments } = launch;
        let mut places = places(arguments);
        let groups = (grid.groups, 1, 1);
        let group = (grid.group, 1, 1);
        // SAFETY: the trait's terms. The driver only reads the arguments, before it returns.
        self.within(|| unsafe {
            result::launch_kernel(function as _, groups, group, 0, queue.handle as _, &mut places)
        })
    }

    unsafe fn graph(&self, launches: &[Launch<&[u64]>]) -> Option<Handle> {
        // SAFETY: the trait's terms. The executable form does not need the graph that it came from.
        let made = self.within(|| unsafe {
            let mut graph = null_mut();
            sys::cuGraphCreate(&raw mut graph, 0).result()?;
            let executable = instantiate(graph, launches);
            _ = sys::cuGraphDestroy(graph);
            executable
        });
        made.ok()
    }

    unsafe fn launch_graph(&self, queue: &Queue, graph: Handle) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe { sys::cuGraphLaunch(graph as _, queue.handle as _) }.result())
    }

    unsafe fn release_graph(&self, graph: Handle) {
        // SAFETY: the trait's terms.
        _ = self.within(|| unsafe { sys::cuGraphExecDestroy(graph as _) }.result());
    }
}

/// The primary context of the device with this index.
pub fn open(index: usize) -> Result<(Box<dyn Driver>, Info)> {
    Cuda::open(index).map(|(driver, info)| (Box::new(driver) as _, info))
}
