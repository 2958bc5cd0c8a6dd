//! Memory on a device.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::driver::Handle;
use crate::pool::Block;
use crate::{Api, Gpu, Result, refuse};

/// The part of a device's memory that its pool may hold. Other libraries cannot have that back.
const POOLED_PART: u64 = 16;
/// A larger block has just the bytes that are asked for, since they may be all that is free.
const MOST_ROUNDED: u64 = 64 << 20;

/// Bytes on a device. Dropping it gives them up once the work that uses them is done.
#[derive(Debug)]
pub struct Buffer {
    gpu: Gpu,
    handle: Handle,
    len: u64,
    owner: Owner,
    /// Whether earlier work on its own queue may still be using the memory.
    is_reused: AtomicBool,
    /// Complete once another queue or the caller has had access.
    shared: Once,
}

/// Who gets a buffer's memory when it is dropped.
#[derive(Clone, Copy, Debug)]
enum Owner {
    Caller,
    Pool(Block),
    /// The capture of a stream that it was allocated in.
    Capture,
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let Ok(driver) = self.gpu.driver() else { return };
        // SAFETY: `allocate` made it in this way. A block is kept only if no other queue can be using it.
        unsafe {
            match self.owner {
                Owner::Caller => {}
                Owner::Capture => driver.free_on(self.gpu.driver_queue(), self.handle),
                Owner::Pool(_) if self.shared.is_completed() && !driver.finish_all() => {
                    driver.free(self.handle);
                }
                Owner::Pool(block) => {
                    self.gpu.context().pool.keep(driver, block, self.gpu.pool_limit());
                }
            }
        }
    }
}

impl Buffer {
    /// The device and queue that it was made or adopted with.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The `cl_mem` or `CUdeviceptr`.
    pub fn handle(&self) -> usize {
        self.share();
        self.handle
    }

    /// Makes it fit for work that is not ordered with its own queue.
    fn share(&self) {
        self.shared.call_once(|| {
            if self.is_reused.load(Relaxed) {
                // A queue that has failed runs nothing more, and tells whoever next waits for it.
                _ = self.gpu.finish();
            }
        });
    }

    /// Notes that `gpu` has waited for its queue. If that is the buffer's own, nothing has to wait for
    /// it again, so the buffer may outlive a caller's stream.
    pub(crate) fn note_finished(&self, gpu: &Gpu) {
        if gpu.queue() == self.gpu.queue() {
            self.is_reused.store(false, Relaxed);
        }
    }

    /// The number of bytes.
    pub fn size(&self) -> u64 {
        self.len
    }

    /// Where some of its bytes lie: an object, and a range in it. Bytes of two buffers of one device
    /// are the same where both agree.
    pub fn location(&self, bytes: Range<u64>) -> (usize, Range<u64>) {
        match self.gpu.info().api {
            Api::Cuda => (1, self.handle as u64 + bytes.start..self.handle as u64 + bytes.end),
            Api::OpenCl => (self.handle, bytes),
        }
    }

    /// The place `offset`, if `gpu` can use `bytes` from there.
    pub(crate) fn checked(&self, gpu: &Gpu, offset: u64, bytes: u64) -> Result<(Handle, u64)> {
        if !gpu.shares_context(&self.gpu) {
            refuse!(
                "a buffer of another context, on {}, was given to {}",
                self.gpu.name(),
                gpu.name()
            );
        }
        if offset.checked_add(bytes).is_none_or(|end| end > self.len) {
            refuse!("{bytes} bytes from {offset} on do not fit a buffer of {}", self.len);
        }
        if matches!(self.owner, Owner::Pool(_)) && gpu.queue() != self.gpu.queue() {
            self.share();
        }
        Ok((self.handle, offset))
    }
}

/// Up to an eighth more, so that an array that grows at each step, as a decoder's cache does, fits
/// the block of an earlier step.
fn with_room_to_grow(bytes: u64) -> u64 {
    if bytes > MOST_ROUNDED {
        bytes
    } else {
        bytes.next_multiple_of(1 << (bytes.ilog2().saturating_sub(3)))
    }
}

impl Gpu {
    /// A buffer with unspecified contents, aligned for any element.
    pub fn allocate(&self, bytes: u64) -> Result<Buffer> {
        let limit = self.info().largest_buffer;
        // Some drivers give more than they promise.
        if bytes > limit.max(self.info().memory) {
            refuse!(
                "{} cannot hold {bytes} bytes in one buffer; its limit is {limit}",
                self.name()
            );
        }
        let driver = self.driver()?;
        let wanted = bytes.max(1);
        let Some(timeline) = self.timeline()? else {
            // SAFETY: `self` keeps the queue alive.
            let handle = unsafe { driver.allocate_on(self.driver_queue(), wanted) }?;
            return Ok(self.buffer(handle, bytes, Owner::Capture));
        };
        if let Some(block) = self.context().pool.take(wanted, timeline) {
            let mut buffer = self.buffer(block.handle, bytes, Owner::Pool(block));
            // With no bytes there is nothing that earlier work could disturb.
            buffer.is_reused = (bytes > 0).into();
            return Ok(buffer);
        }
        let room = with_room_to_grow(wanted).min(limit).max(wanted);
        let handle = self.making_room(|| driver.allocate(room))?;
        Ok(self.buffer(handle, bytes, Owner::Pool(Block { handle, bytes: room, timeline })))
    }

    fn buffer(&self, handle: Handle, len: u64, owner: Owner) -> Buffer {
        Buffer {
            gpu: self.clone(),
            handle,
            len,
            owner,
            is_reused: false.into(),
            shared: Once::new(),
        }
    }

    fn pool_limit(&self) -> u64 {
        self.info().memory / POOLED_PART
    }

    /// The bytes of dropped buffers that are kept for new ones: at most a sixteenth of the memory.
    pub fn pooled_bytes(&self) -> u64 {
        self.driver().map_or(0, |_| self.context().pool.bytes())
    }

    /// Frees those, and says whether there were any. An allocation that fails does so by itself.
    pub fn release_pool(&self) -> bool {
        // SAFETY: the pool has only this driver's blocks.
        self.driver().is_ok_and(|driver| unsafe { self.context().pool.release(driver) })
    }

    /// The bytes that new buffers could have. OpenCL does not tell what others are using.
    pub fn available_memory(&self) -> Result<u64> {
        let free = self.driver()?.free_memory().map(|free| free + self.pooled_bytes());
        Ok(free.map_or(self.info().memory, |free| free.min(self.info().memory)))
    }

    /// Tries a command, and if it fails tries again with the pool released. OpenCL allocates only at
    /// the first command that uses a buffer.
    pub(crate) fn making_room<T>(&self, command: impl Fn() -> Result<T>) -> Result<T> {
        command().or_else(|error| if self.release_pool() { command() } else { Err(error) })
    }

    /// The caller's own buffer. Dropping the result does not free it.
    ///
    /// # Safety
    /// `handle` is a `cl_mem` or `CUdeviceptr` of this context with at least `bytes` bytes, and
    /// outlives the result and the work that is enqueued on it.
    pub unsafe fn adopt(&self, handle: usize, bytes: u64) -> Buffer {
        self.buffer(handle, bytes, Owner::Caller)
    }

    /// A new buffer that holds `bytes`.
    pub fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.allocate(bytes.len() as u64)?;
        self.write(&buffer, 0, bytes)?;
        Ok(buffer)
    }

    /// Copies `from` into a buffer at `offset`, after the work on the queue, and waits for that.
    pub fn write(&self, to: &Buffer, offset: u64, from: &[u8]) -> Result<()> {
        let place = to.checked(self, offset, from.len() as u64)?;
        if from.is_empty() {
            return Ok(());
        }
        // SAFETY: the range is checked, and the queue finishes before `from` is given back.
        self.making_room(|| unsafe { self.driver()?.write(self.driver_queue(), place, from) })
            .and(self.finish())?;
        to.note_finished(self);
        Ok(())
    }

    /// Fills `to` from a buffer at `offset`, after the work on the queue, and waits for that.
    pub fn read(&self, from: &Buffer, offset: u64, to: &mut [u8]) -> Result<()> {
        let from = from.checked(self, offset, to.len() as u64)?;
        if to.is_empty() {
            return Ok(());
        }
        // SAFETY: the range is checked, and the queue finishes before `to` is given back.
        unsafe { self.driver()?.read(self.driver_queue(), from, to.as_mut_ptr(), to.len()) }
            .and(self.finish())
    }

    /// Enqueues a copy between ranges that do not overlap. Each is a buffer and an offset.
    pub fn copy(&self, to: (&Buffer, u64), from: (&Buffer, u64), bytes: u64) -> Result<()> {
        let (to, from) = (to.0.checked(self, to.1, bytes)?, from.0.checked(self, from.1, bytes)?);
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the ranges are checked.
        self.making_room(|| unsafe { self.driver()?.copy(self.driver_queue(), to, from, bytes) })
    }
}
