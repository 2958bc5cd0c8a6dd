//! The OpenCL driver.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard};

use cl3::device::*;
use cl3::error_codes::{
    CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE, DLOPEN_RUNTIME_LOAD_FAILED, error_text,
};
use cl3::types::{CL_FALSE, CL_TRUE, cl_device_id, cl_event};
use cl3::{command_queue as queues, context, kernel, memory, platform, program};

use super::{Api, Driver, Handle, Info, Launch, Queue, Timeline};
use crate::staging::Pinned;
use crate::{Error, Result, lock, refuse};

/// What the loader says when no driver is registered with it.
const NO_PLATFORM: i32 = -1001;

/// That vendor's number.
const NVIDIA: u64 = 0x10de;

fn checked<T>(outcome: std::result::Result<T, i32>) -> Result<T> {
    outcome.map_err(|code| match code {
        DLOPEN_RUNTIME_LOAD_FAILED => {
            Error::Other("the OpenCL loader (libOpenCL) is not installed".into())
        }
        NO_PLATFORM => Error::Other("no OpenCL driver is installed".into()),
        _ => Error::Other(format!("OpenCL: {}", error_text(code))),
    })
}

/// Watches the event that an enqueued command gives.
fn enqueued(queue: &Queue, outcome: std::result::Result<cl_event, i32>) -> Result<()> {
    let event = checked(outcome)?;
    // SAFETY: the event is new, and nothing else has it.
    unsafe { lock(&queue.events).watch(event) };
    Ok(())
}

/// A number of 4 or 8 bytes; 0 if the device does not know the question.
fn number(device: cl_device_id, which: u32) -> u64 {
    let bytes = get_device_data(device, which).unwrap_or_default();
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn text(device: cl_device_id, which: u32) -> Result<String> {
    Ok(String::from(checked(get_device_info(device, which))?).trim().into())
}

pub fn is_gpu(device: cl_device_id) -> bool {
    number(device, CL_DEVICE_TYPE) & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU) == CL_DEVICE_TYPE_GPU
}

/// The devices of all platforms, GPUs first.
pub fn devices() -> Result<Vec<Handle>> {
    // Some drivers cannot be started from two threads at once.
    static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());
    Api::OpenCl.claim()?;
    let _turn = lock(&ONE_AT_A_TIME);
    let _rounding = isobit_math::DefaultRounding::enter();
    let platforms = checked(platform::get_platform_ids())?;
    let of = |platform| get_device_ids(platform, CL_DEVICE_TYPE_ALL).unwrap_or_default();
    let mut devices: Vec<_> = platforms.into_iter().flat_map(of).collect();
    devices.sort_by_key(|&device| !is_gpu(device));
    Ok(devices.into_iter().map(|device| device as Handle).collect())
}

/// The context and the device of a queue.
///
/// # Safety
/// `queue` is a live `cl_command_queue`.
pub unsafe fn owner(queue: Handle) -> Result<(Handle, Handle)> {
    let handle =
        |which| checked(queues::get_command_queue_info(queue as _, which)).map(isize::from);
    Ok((handle(queues::CL_QUEUE_CONTEXT)? as Handle, handle(queues::CL_QUEUE_DEVICE)? as Handle))
}

pub struct OpenCl {
    context: Handle,
    device: Handle,
    exact_division: bool,
    is_nvidia: bool,
    compiler: Mutex<()>,
}

impl OpenCl {
    /// Takes a share of the `given` context, or makes one.
    ///
    /// # Safety
    /// `device` is a `cl_device_id`, and `given` a live `cl_context` that has it.
    pub unsafe fn open(device: Handle, given: Option<Handle>) -> Result<(Self, Info)> {
        let id = device as cl_device_id;
        let model = text(id, CL_DEVICE_NAME)?;
        let single = number(id, CL_DEVICE_SINGLE_FP_CONFIG);
        if number(id, CL_DEVICE_ENDIAN_LITTLE) == 0 || number(id, CL_DEVICE_ADDRESS_BITS) != 64 {
            refuse!("{model} is not a little-endian device with 64-bit addresses");
        }
        let exact_division = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
        let info = Info {
            api: Api::OpenCl,
            // A caller's queue may be on a sub-device, which is not listed.
            index: devices()?.iter().position(|&each| each == device).unwrap_or(0),
            model,
            version: format!(
                "{}, driver {}",
                text(id, CL_DEVICE_VERSION)?,
                text(id, CL_DRIVER_VERSION)?
            ),
            is_gpu: is_gpu(id),
            f64: number(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
            exact_division,
            units: number(id, CL_DEVICE_MAX_COMPUTE_UNITS).max(1),
            group: number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE).max(1),
            shared: number(id, CL_DEVICE_LOCAL_MEM_SIZE),
            memory: number(id, CL_DEVICE_GLOBAL_MEM_SIZE),
            largest_buffer: number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
            arguments: number(id, CL_DEVICE_MAX_PARAMETER_SIZE) as usize / 8,
        };
        let context = match given {
            Some(given) => {
                // SAFETY: the caller's terms.
                checked(unsafe { context::retain_context(given as _) }).map(|()| given)?
            }
            None => checked(context::create_context(&[id], null(), None, null_mut()))? as Handle,
        };
        let is_nvidia = number(id, CL_DEVICE_VENDOR_ID) == NVIDIA;
        Ok((Self { context, device, exact_division, is_nvidia, compiler: Mutex::new(()) }, info))
    }

    /// Keeps other threads out of the compiler. Oclgrind's crashes on two, and only NVIDIA's has
    /// been seen to gain from them.
    fn compiling_alone(&self) -> Option<MutexGuard<'_, ()>> {
        (!self.is_nvidia).then(|| lock(&self.compiler))
    }

    /// Builds a new program, or releases it.
    fn build(&self, new: Handle, fast_math: bool) -> Result<Handle> {
        let options = match (fast_math, self.exact_division) {
            (true, _) => c"-w -cl-fast-relaxed-math",
            (false, true) => c"-w -cl-fp32-correctly-rounded-divide-sqrt",
            (false, false) => c"-w",
        };
        let device = self.device as cl_device_id;
        let Err(error) =
            checked(program::build_program(new as _, &[device], options, None, null_mut()))
        else {
            return Ok(new);
        };
        let log = program::get_program_build_info(new as _, device, program::CL_PROGRAM_BUILD_LOG);
        // SAFETY: nothing else has the program.
        _ = unsafe { program::release_program(new as _) };
        refuse!("{error}\n{}", log.map(String::from).unwrap_or_default().trim())
    }

    /// On a queue that runs its commands in any order, makes later ones wait for earlier ones.
    ///
    /// # Safety
    /// `queue` is live.
    unsafe fn keep_order(queue: &Queue) -> Result<()> {
        if queue.is_in_order {
            return Ok(());
        }
        // SAFETY: the caller's terms.
        enqueued(queue, unsafe {
            queues::enqueue_barrier_with_wait_list(queue.handle as _, 0, null())
        })
    }
}

impl Drop for OpenCl {
    fn drop(&mut self) {
        // SAFETY: `open` took this share.
        _ = unsafe { context::release_context(self.context as _) };
    }
}

impl Driver for OpenCl {
    unsafe fn queue(&self, given: Option<Handle>) -> Result<Queue> {
        // SAFETY: the trait's terms.
        let handle = checked(unsafe {
            match given {
                Some(given) => queues::retain_command_queue(given as _).map(|()| given),
                #[allow(deprecated)]
                None => queues::create_command_queue(self.context as _, self.device as _, 0)
                    .map(|queue| queue as Handle),
            }
        })?;
        let properties = queues::get_command_queue_info(handle as _, queues::CL_QUEUE_PROPERTIES);
        let any_order = queues::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        Ok(Queue::new(handle, properties.is_ok_and(|bits| u64::from(bits) & any_order == 0)))
    }

    unsafe fn release_queue(&self, queue: &Queue) {
        lock(&queue.events).release_all();
        // SAFETY: the trait's terms.
        _ = unsafe { queues::release_command_queue(queue.handle as _) };
    }

    unsafe fn finish(&self, queue: &Queue) -> Result<()> {
        checked(queues::finish(queue.handle as _))?;
        lock(&queue.events).check()
    }

    /// A released queue lives on, and keeps its handle, until its commands are done.
    unsafe fn timeline(&self, queue: &Queue) -> Result<Option<Timeline>> {
        Ok(Some(Timeline(queue.handle as u64)))
    }

    fn allocate(&self, bytes: u64) -> Result<Handle> {
        let flags = memory::CL_MEM_READ_WRITE;
        // SAFETY: no host memory is given.
        let new =
            unsafe { memory::create_buffer(self.context as _, flags, bytes as usize, null_mut()) };
        Ok(checked(new)? as Handle)
    }

    unsafe fn free(&self, buffer: Handle) {
        // SAFETY: the trait's terms. Commands that use the buffer keep it alive.
        _ = unsafe { memory::release_mem_object(buffer as _) };
    }

    unsafe fn pin(&self, queue: &Queue, bytes: usize) -> Result<Pinned> {
        let mut start = null_mut();
        let access = memory::CL_MAP_READ | memory::CL_MAP_WRITE;
        // SAFETY: the trait's terms; the buffer is new, and stays mapped for as long as it lives.
        unsafe {
            let flags = memory::CL_MEM_ALLOC_HOST_PTR;
            let new = checked(memory::create_buffer(self.context as _, flags, bytes, null_mut()))?;
            let mapped = queues::enqueue_map_buffer(
                queue.handle as _,
                new,
                CL_TRUE,
                access,
                0,
                bytes,
                &mut start,
                0,
                null(),
            );
            enqueued(queue, mapped).inspect_err(|_| self.free(new as Handle))?;
            Ok(Pinned(new as Handle, start as usize))
        }
    }

    unsafe fn unpin(&self, pinned: Pinned) {
        // SAFETY: the trait's terms.
        unsafe { self.free(pinned.0) };
    }

    unsafe fn write(&self, queue: &Queue, (to, at): (Handle, u64), from: &[u8]) -> Result<()> {
        let at = at as usize;
        let bytes = from.len();
        let from = from.as_ptr().cast();
        // SAFETY: the trait's terms.
        enqueued(queue, unsafe {
            Self::keep_order(queue)?;
            queues::enqueue_write_buffer(
                queue.handle as _,
                to as _,
                CL_FALSE,
                at,
                bytes,
                from,
                0,
                null(),
            )
        })?;
        checked(queues::flush(queue.handle as _))
    }

    unsafe fn read(
        &self,
        queue: &Queue,
        (from, at): (Handle, u64),
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        let at = at as usize;
        let to = to.cast();
        // SAFETY: the trait's terms.
        enqueued(queue, unsafe {
            Self::keep_order(queue)?;
            queues::enqueue_read_buffer(
                queue.handle as _,
                from as _,
                CL_FALSE,
                at,
                bytes,
                to,
                0,
                null(),
            )
        })?;
        checked(queues::flush(queue.handle as _))
    }

    unsafe fn copy(
        &self,
        queue: &Queue,
        to: (Handle, u64),
        from: (Handle, u64),
        bytes: u64,
    ) -> Result<()> {
        let [from_at, to_at, bytes] = [from.1, to.1, bytes].map(|number| number as usize);
        // SAFETY: the trait's terms.
        enqueued(queue, unsafe {
            Self::keep_order(queue)?;
            queues::enqueue_copy_buffer(
                queue.handle as _,
                from.0 as _,
                to.0 as _,
                from_at,
                to_at,
                bytes,
                0,
                null(),
            )
        })
    }

    fn compile(&self, source: &str, fast_math: bool) -> Result<(Handle, Vec<u8>)> {
        let _alone = self.compiling_alone();
        let source = CString::new(source).map_err(|error| Error::Other(error.to_string()))?;
        let new =
            program::create_program_with_source(self.context as _, &[&source.to_string_lossy()]);
        let built = self.build(checked(new)? as Handle, fast_math)?;
        // A context of several devices has an empty binary for each of the others.
        let binaries = program::get_program_info(built as _, program::CL_PROGRAM_BINARIES);
        // With no binary, the kernel is only left out of the disk cache.
        let binaries = binaries.map(Vec::<Vec<u8>>::from).unwrap_or_default();
        Ok((built, binaries.into_iter().max_by_key(Vec::len).unwrap_or_default()))
    }

    unsafe fn load(&self, binary: &[u8], fast_math: bool) -> Result<Handle> {
        let _alone = self.compiling_alone();
        // SAFETY: the trait's terms.
        let new = unsafe {
            program::create_program_with_binary(self.context as _, &[self.device as _], &[binary])
        };
        self.build(checked(new)? as Handle, fast_math)
    }

    unsafe fn unload(&self, module: Handle, functions: &[Handle]) {
        let _alone = self.compiling_alone();
        // SAFETY: the trait's terms. Commands that use a kernel keep it alive.
        unsafe {
            functions.iter().for_each(|&function| _ = kernel::release_kernel(function as _));
            _ = program::release_program(module as _);
        }
    }

    unsafe fn function(&self, module: Handle, name: &CStr) -> Result<Handle> {
        let _alone = self.compiling_alone();
        Ok(checked(kernel::create_kernel(module as _, name))? as Handle)
    }

    unsafe fn largest_group(&self, function: Handle) -> Result<u64> {
        let ask = |which| {
            checked(kernel::get_kernel_work_group_info(function as _, self.device as _, which))
        };
        let mut threads = usize::from(ask(kernel::CL_KERNEL_WORK_GROUP_SIZE)?);
        // NVIDIA's driver answers 256 for any kernel, but compiles one to fit the size that it requires.
        if self.is_nvidia {
            let required = Vec::<usize>::from(ask(kernel::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?);
            threads = threads.max(required.iter().product());
        }
        Ok(threads as u64)
    }

    unsafe fn launch(&self, queue: &Queue, launch: Launch<&[u64]>) -> Result<()> {
        let Launch { function, grid, arguments } = launch;
        let all = grid.groups as usize * grid.group as usize;
        let group = grid.group as usize;
        // SAFETY: the trait's terms. A `cl_mem` has 8 bytes, as a number does.
        unsafe {
            for (index, word) in (0..).zip(arguments) {
                checked(kernel::set_kernel_arg(
                    function as _,
                    index,
                    8,
                    std::ptr::from_ref(word).cast(),
                ))?;
            }
            Self::keep_order(queue)?;
        }
        let mut event = null_mut();
        // NVIDIA's `clFinish` reports a failed kernel, and an event there delays the next one.
        let place = if self.is_nvidia { null_mut() } else { &raw mut event };
        let runtime =
            checked(cl3::load_library().as_ref().map_err(|_| DLOPEN_RUNTIME_LOAD_FAILED))?;
        let status = runtime.clEnqueueNDRangeKernel(
            queue.handle as _,
            function as _,
            1,
            null(),
            &raw const all,
            &raw const group,
            0,
            null(),
            place,
        );
        match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS if self.is_nvidia => Ok(()),
            CL_SUCCESS => enqueued(queue, Ok(event)),
            code => checked(Err(code)),
        }
    }
}

/// [`OpenCl::open`], as a driver of any kind.
///
/// # Safety
/// That of [`OpenCl::open`].
pub unsafe fn open(device: Handle, given: Option<Handle>) -> Result<(Box<dyn Driver>, Info)> {
    // SAFETY: the caller's terms.
    unsafe { OpenCl::open(device, given) }.map(|(driver, info)| (Box::new(driver) as _, info))
}
