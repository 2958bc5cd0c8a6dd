//! Where the arrays of a GPU are, and where their work runs.
//!
//! The host gives the same bits, so small work stays there and pays no launch. A value may be on both
//! sides until it is written. A large one moves to the host once small pieces of work on the GPU have
//! lost as much time as moving it takes.
#![allow(unsafe_code)]

use std::ptr::null_mut;
use std::sync::Arc;

use isobit::{DType, Layout, Result};

use crate::geometry::Geometry;
use crate::memory::{Block, Memory, Side};
use crate::program::Program;
use crate::run::Location;
use crate::value::{Read, Value};
use crate::{Array, DeviceId, Engine, Order};

/// The operations that the host does in the time of a launch, and of moving small operands and results.
const SMALL_WORK: u64 = 1 << 18;
/// The same for an OpenCL device that is a processor, where no bus has to be crossed.
const SMALL_WORK_WITH_NO_BUS: u64 = 1 << 15;
/// The bytes that cross in the time of a launch and a wait.
const BYTES_A_WAIT: u64 = 128 << 10;

impl Value {
    /// Counts a small use, and gives whether the value has earned its move to the host.
    fn earns_move(&self) -> bool {
        self.small_uses.update(|count| count.saturating_add(1));
        u64::from(self.small_uses.get()) * BYTES_A_WAIT >= self.bytes
            && self.memory.borrow().shared_side() != Some(Side::Gpu)
    }

    /// Forgets the side that has not been written.
    pub fn keep_only(&self, side: Side) {
        let mut memory = self.memory.borrow_mut();
        if side == Side::Host {
            memory.gpu = None;
            return;
        }
        self.address.set(null_mut());
        let stale = memory.host.take();
        // Its owner may run Python's code.
        drop(memory);
        drop(stale);
    }
}

/// Whether a GPU can address the view, which it does in whole elements.
fn is_addressable(view: &Geometry) -> bool {
    view.offset % view.dtype.size() as i64 == 0
}

impl Engine {
    /// The side on which a program runs, with the value and view that it is written into.
    #[inline]
    pub(crate) fn side_for(&self, program: &Program, target: Option<&Read>) -> Side {
        if self.is_gpu(program.last().device) {
            self.side_of_gpu(program, target)
        } else {
            Side::Host
        }
    }

    fn side_of_gpu(&self, program: &Program, target: Option<&Read>) -> Side {
        let mut nodes = program.steps.iter().filter_map(|step| step.value.node());
        if !nodes.all(|node| node.reads().chain(target).all(|read| is_addressable(&read.geometry)))
        {
            return Side::Host;
        }
        let inputs = program.inputs.iter().map(|input| &input.value);
        let written = target.map(|target| &target.value);
        let has_bus =
            self.device_at(program.last().device).gpu().is_some_and(|gpu| gpu.info().is_gpu);
        if program.work() >= if has_bus { SMALL_WORK } else { SMALL_WORK_WITH_NO_BUS } {
            inputs.chain(written).for_each(|value| value.small_uses.set(0));
            return Side::Gpu;
        }
        let written = written.filter(|value| value.memory.borrow().gpu.is_some());
        let moved = inputs.filter(|value| !value.is_on_host()).chain(written);
        if moved.filter(|value| !value.earns_move()).count() == 0 { Side::Host } else { Side::Gpu }
    }

    #[inline]
    pub(crate) fn allocate(&self, bytes: u64, side: Side, device: DeviceId) -> Result<Memory> {
        let mut memory = Memory::default();
        match self.device_at(device).gpu().filter(|_| side == Side::Gpu) {
            Some(gpu) => memory.gpu = Some(Arc::new(gpu.allocate(bytes)?)),
            None => memory.host = Some(Block::unfilled(bytes)?),
        }
        Ok(memory)
    }

    /// Where a run on this side of `device` finds a computed value, which is moved there if it may be.
    /// A kernel sends what stays on the host.
    #[inline]
    pub(crate) fn locate(&self, value: &Value, side: Side, device: DeviceId) -> Result<Location> {
        if side == Side::Gpu
            && value.device == device
            && value.memory.borrow().shared_side() != Some(Side::Host)
        {
            return self.send(value).map(Location::Gpu);
        } else if value.is_on_host() {
            return Ok(Location::Host(value.address.get()));
        }
        self.fetch(value).map(Location::Host)
    }

    /// All the bytes of a value, from one memory to another.
    pub(crate) fn copy_bytes(&self, to: &Location, from: &Location, value: &Value) -> Result<()> {
        if let (Location::Gpu(to), Location::Gpu(from)) = (to, from) {
            return Ok(to.gpu().copy((to, 0), (from, 0), value.bytes)?);
        }
        let layout = Layout::leaf(value.bytes, 1)?;
        // SAFETY: the callers give two memories of the value's size, of which the first is theirs alone.
        let (mut to, from) = unsafe {
            (to.view_mut(DType::U8, layout.clone(), 0)?, from.view(DType::U8, layout, 0)?)
        };
        isobit::copy(&mut to, &from, &self.device_at(value.device))
    }

    /// The buffer of a computed value of a GPU.
    pub(crate) fn send(&self, value: &Value) -> Result<Arc<isobit::gpu::Buffer>> {
        if let Some(buffer) = &value.memory.borrow().gpu {
            return Ok(buffer.clone());
        }
        let buffer =
            self.allocate(value.bytes, Side::Gpu, value.device)?.gpu.expect("its device is a GPU");
        self.copy_bytes(
            &Location::Gpu(buffer.clone()),
            &Location::Host(value.address.get()),
            value,
        )?;
        value.memory.borrow_mut().gpu = Some(buffer.clone());
        Ok(buffer)
    }

    /// The start of a computed value's bytes on the host. Those of a shared buffer are fetched each time.
    pub(crate) fn fetch(&self, value: &Value) -> Result<*mut u8> {
        if value.is_on_host() {
            return Ok(value.address.get());
        }
        let mut memory = value.memory.borrow_mut();
        let start = match &memory.host {
            Some(block) => block.start(),
            None => memory.host.insert(Block::unfilled(value.bytes)?).start(),
        };
        let buffer = memory.gpu.clone().expect("a computed value is somewhere");
        self.copy_bytes(&Location::Host(start), &Location::Gpu(buffer), value)?;
        if memory.shared_side().is_none() {
            value.address.set(start);
        }
        Ok(start)
    }

    /// The address of an array's first element, once all its storage is computed and on the host.
    #[inline]
    pub fn host(&self, array: &Array) -> Result<*const u8> {
        if let Some(first) = array.ready() {
            return Ok(first);
        }
        self.compute(&[array])?;
        Ok(self.fetch(&array.value())?.wrapping_offset(array.offset() as isize))
    }

    /// An array with the same elements that is [ready](Array::ready): itself, or a copy of a small part of
    /// what is on a GPU.
    pub fn fetched(&self, array: &Array) -> Result<Array> {
        self.compute(&[array])?;
        let value = array.value().clone();
        let is_most = 2 * array.geometry.bytes() >= value.bytes && !value.is_shared();
        if value.is_on_host() || is_most || value.earns_move() {
            self.fetch(&value)?;
            return Ok(array.clone());
        }
        let copy = Array::unfilled(array.dtype(), array.shape(), Order::C, array.device())?;
        let side = if is_addressable(&array.geometry) { Side::Gpu } else { Side::Host };
        let source = self.locate(&value, side, value.device)?;
        let target = Location::Host(copy.value().address.get());
        // SAFETY: both are checked views, and the copy is new.
        let (mut to, from) = unsafe {
            let to = target.view_mut(copy.dtype(), copy.geometry.layout()?, 0)?;
            (to, source.view(array.dtype(), array.geometry.layout()?, array.offset())?)
        };
        isobit::copy(&mut to, &from, &self.device_at(value.device))?;
        Ok(copy)
    }

    /// The array if it is on `device`, or else a copy there.
    pub fn to_device(&self, array: &Array, device: DeviceId) -> Result<Array> {
        if array.device() == device {
            return Ok(array.clone());
        }
        let source = self.fetched(array)?;
        let geometry = Order::Like(array).geometry(array.dtype(), array.shape())?;
        let copy =
            Array::of(self.conversion(&crate::Argument::Array(&source), geometry, device)?);
        self.compute(&[&copy])?;
        Ok(copy)
    }
}
