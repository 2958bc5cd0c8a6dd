//! The CUDA driver and NVRTC.

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{DriverError, result};
use cudarc::nvrtc;
use smallvec::SmallVec;

use super::{Api, Driver, Grid, Handle, Info};
use crate::staging::Pinned;
use crate::{Error, Result, refuse};

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let cause = error.error_string().unwrap_or(c"unknown error").to_string_lossy();
        Self(format!("CUDA: {cause} ({:?})", error.0))
    }
}

impl From<nvrtc::result::NvrtcError> for Error {
    fn from(error: nvrtc::result::NvrtcError) -> Self {
        Self(format!("NVRTC: {:?}", error.0))
    }
}

pub fn count() -> Result<usize> {
    // SAFETY: this loads the system's driver, as any CUDA program does.
    if !unsafe { sys::is_culib_present() } {
        refuse!("the CUDA driver (libcuda) is not installed");
    }
    result::init()?;
    Ok(result::device::get_count()? as usize)
}

fn compiler_version() -> Result<String> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: the library is asked for before its function, which writes two integers.
    unsafe {
        if !nvrtc::sys::is_culib_present() {
            refuse!("CUDA's compiler (libnvrtc) is not on the library path");
        }
        nvrtc::sys::nvrtcVersion(&raw mut major, &raw mut minor).result()?;
    }
    Ok(format!("NVRTC {major}.{minor}"))
}

/// Compiles CUDA C for a compute capability, such as 90. It needs NVRTC, but no driver or GPU.
pub fn compile_cubin(source: &str, capability: i32, fast_math: bool) -> Result<Vec<u8>> {
    compiler_version()?;
    let mut options = vec![format!("-arch=sm_{capability}"), "-w".into()];
    let exact = ["--fmad=false", "--prec-div=true", "--prec-sqrt=true", "--ftz=false"];
    options.extend(
        if fast_math { &["--use_fast_math"][..] } else { &exact }.iter().map(|&o| o.into()),
    );
    let source = CString::new(source).map_err(|error| Error(error.to_string()))?;
    let program = nvrtc::result::create_program(&source, None)?;
    // SAFETY: `program` lives until the last line, and `cubin` has the size that NVRTC asks for.
    unsafe {
        let build = || {
            if let Err(error) = nvrtc::result::compile_program(program, &options) {
                let log = nvrtc::result::get_program_log(program)?;
                let log = CStr::from_ptr(log.as_ptr()).to_string_lossy();
                refuse!("{}\n{}", Error::from(error), log.trim());
            }
            let mut size = 0;
            nvrtc::sys::nvrtcGetCUBINSize(program, &raw mut size).result()?;
            let mut cubin = vec![0_u8; size];
            nvrtc::sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
            Ok(cubin)
        };
        let cubin = build();
        nvrtc::result::destroy_program(program)?;
        cubin
    }
}

/// A device's primary context, which PyTorch, CuPy and JAX use too. It is kept until the process ends.
pub struct Cuda {
    context: Handle,
    capability: i32,
}

impl Cuda {
    /// `index` is below [`count`].
    pub fn open(index: usize) -> Result<(Self, Info)> {
        let (version, device) = (compiler_version()?, result::device::get(index as i32)?);
        // SAFETY: `device` came from the driver.
        let fact = |which| unsafe { result::device::get_attribute(device, which) };
        // SAFETY: as above.
        let (memory, context) = unsafe {
            (result::device::total_mem(device)? as u64, result::primary_ctx::retain(device)?)
        };
        let capability = 10 * fact(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + fact(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let info = Info {
            api: Api::Cuda,
            index,
            model: result::device::get_name(device)?,
            version: format!("sm_{capability}, {version}"),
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
        Ok((Self { context: context as Handle, capability }, info))
    }

    /// Does `work` with the context current, then gives the thread its own context back.
    fn within<T>(&self, work: impl FnOnce() -> std::result::Result<T, DriverError>) -> Result<T> {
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

impl Driver for Cuda {
    /// The default stream, unless another is given: other libraries' work is ordered with it.
    unsafe fn queue(&self, given: Option<Handle>) -> Result<Handle> {
        Ok(given.unwrap_or(0))
    }

    unsafe fn release_queue(&self, _: Handle) {}

    unsafe fn finish(&self, queue: Handle) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe { result::stream::synchronize(queue as _) })
    }

    fn allocate(&self, bytes: u64) -> Result<Handle> {
        // SAFETY: the context is current.
        self.within(|| unsafe { result::malloc_sync(bytes as usize) }).map(|start| start as Handle)
    }

    unsafe fn free(&self, buffer: Handle) {
        // SAFETY: the trait's terms. The call waits for the device.
        _ = self.within(|| unsafe { result::free_sync(buffer as u64) });
    }

    unsafe fn pin(&self, _: Handle, bytes: usize) -> Result<Pinned> {
        // SAFETY: the context is current.
        let start = self.within(|| unsafe { result::malloc_host(bytes, 0) })? as usize;
        Ok(Pinned(start, start))
    }

    unsafe fn unpin(&self, pinned: Pinned) {
        // SAFETY: the trait's terms.
        _ = self.within(|| unsafe { result::free_host(pinned.0 as _) });
    }

    unsafe fn write(&self, queue: Handle, to: (Handle, u64), from: &[u8]) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe { result::memcpy_htod_async(address(to), from, queue as _) })
    }

    unsafe fn read(
        &self,
        queue: Handle,
        from: (Handle, u64),
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe {
            sys::cuMemcpyDtoHAsync_v2(to.cast(), address(from), bytes, queue as _).result()
        })
    }

    unsafe fn copy(
        &self,
        queue: Handle,
        to: (Handle, u64),
        from: (Handle, u64),
        bytes: u64,
    ) -> Result<()> {
        // SAFETY: the trait's terms.
        self.within(|| unsafe {
            result::memcpy_dtod_async(address(to), address(from), bytes as usize, queue as _)
        })
    }

    fn compile(&self, source: &str, fast_math: bool) -> Result<(Handle, Vec<u8>)> {
        let cubin = compile_cubin(source, self.capability, fast_math)?;
        // SAFETY: it was compiled for this device just now.
        Ok((unsafe { self.load(&cubin, fast_math) }?, cubin))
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

    unsafe fn launch(
        &self,
        queue: Handle,
        function: Handle,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<()> {
        let mut places: SmallVec<[*mut c_void; 64]> =
            arguments.iter().map(|word| std::ptr::from_ref(word).cast_mut().cast()).collect();
        let (groups, group) = ((grid.groups, 1, 1), (grid.group, 1, 1));
        // SAFETY: the trait's terms. The driver only reads the arguments, before it returns.
        self.within(|| unsafe {
            result::launch_kernel(function as _, groups, group, 0, queue as _, &mut places)
        })
    }
}
