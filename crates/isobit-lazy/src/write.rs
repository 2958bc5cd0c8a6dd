//! Writing into views, without changing any result that was asked for earlier.
//!
//! A write goes in place if nothing else reads the storage's value. Otherwise those readers are
//! computed first, or the storage gets a new value and they keep the old one, whichever costs less.
#![allow(unsafe_code)]

use std::rc::{Rc, Weak};

use isobit::{Kind, Result};
use isobit_ir::show_shape;

use crate::fusion::Overlap;
use crate::geometry::Geometry;
use crate::memory::{Memory, Side};
use crate::plan::{Destination, Plan};
use crate::readers::{Readers, Reading};
use crate::run::{Location, Values};
use crate::value::{Node, Operand, Read, Value};
use crate::{Argument, Array, Engine, Shape, Strides, fail};

/// A write cannot be interrupted. One of more operations than this, which take a good part of a
/// second, is computed aside and then copied, unless the copy would take as long.
const LONGEST_WRITE: u64 = 1 << 32;
const OPERATIONS_A_COPY: u64 = 64;
/// Shorter runs of a view are not worth leaving out of a copy.
const LEAST_SKIPPED_RUN: u64 = 128;
/// A smaller source that overlaps its target is stored first. A kernel takes a larger one through a ring.
const LEAST_OVERLAPPING_BYTES: u64 = 1 << 20;

/// What a write does next.
enum Progress {
    Done,
    /// It starts again once these are computed.
    Needs(Values),
}

/// A write of a pending conversion into a view.
pub struct Write<'a> {
    array: &'a Array,
    /// The array's present value and view.
    target: Read,
    pub conversion: Rc<Value>,
    /// The pending value that it converts, if that will be just the view's new elements.
    /// A strong reference would pass for a reader's.
    pub copied: Weak<Value>,
}

/// `source` without the leading axes that `shape` lacks, or the error if it does not broadcast to that.
fn fitted(source: &Array, shape: &[u64]) -> Result<Option<Array>> {
    let (extra, own) = source.shape().split_at(source.shape().len().saturating_sub(shape.len()));
    let mut pairs = own.iter().rev().zip(shape.iter().rev());
    if extra.iter().any(|&extent| extent != 1)
        || pairs.any(|(&own, &other)| own != 1 && own != other)
    {
        let from = show_shape(source.shape());
        let into = show_shape(shape);
        fail!(Shape, "could not broadcast input array from shape {from} into shape {into}");
    }
    let strides = || Strides::from_slice(&source.strides()[extra.len()..]);
    let view = || source.view(source.dtype(), Shape::from_slice(own), strides(), source.offset());
    (!extra.is_empty()).then(view).transpose()
}

impl Engine {
    /// Sets the elements of `target` to `source`, broadcast and cast. The two may overlap.
    pub fn assign(&self, target: &Array, source: &Argument) -> Result<()> {
        if let Argument::Array(array) = source {
            if array.is_same_view(target) {
                return Ok(());
            } else if let Some(fitted) = fitted(array, target.shape())? {
                return self.assign(target, &Argument::Array(&fitted));
            }
        }
        if target.size() == 0 {
            return Ok(());
        }
        while !self.copy_unplanned(target, source)
            && let Progress::Needs(values) = self.try_assign(target, source)?
        {
            self.compute_values(&values)?;
        }
        self.after_recording(std::slice::from_ref(target))
    }

    /// Does the write, with no other thread in between, or says what it needs.
    fn try_assign(&self, array: &Array, source: &Argument) -> Result<Progress> {
        let view = &array.geometry;
        let dense = match view.fills(array.storage_bytes()) {
            true => view.clone(),
            false => Geometry::row_major(view.dtype, view.shape.clone()),
        };
        let conversion = self.conversion(source, dense, array.device())?;
        let operand = conversion.node().and_then(|node| node.reads().next().cloned());
        let target = array.read();
        let old = target.value.clone();
        let is_shared = old.is_shared();
        // Only then can the storage take the conversion as its value, and leave it pending.
        let reads_shared = operand.as_ref().is_some_and(|read| read.value.is_shared());
        let is_whole = !is_shared && !reads_shared && view.fills(old.bytes);
        // Where the source lies as the target does, its value can serve both.
        let is_alike = |read: &&Read| {
            let is_all = read.geometry.is_same(view) && read.value.bytes == old.bytes;
            is_all && read.value.device == old.device
        };
        let alike = operand.as_ref().filter(is_alike).map(|read| Rc::downgrade(&read.value));
        let replace = |conversion: Rc<Value>| {
            array.rebind(alike.as_ref().and_then(Weak::upgrade).unwrap_or(conversion));
            Ok(Progress::Done)
        };
        let source_value = operand
            .as_ref()
            .filter(|read| read.value.is_pending())
            .map(|read| Rc::downgrade(&read.value));
        let is_long = conversion.history().is_some_and(|history| {
            history.work > LONGEST_WRITE && history.work / view.size() > OPERATIONS_A_COPY
        });
        if is_whole && (old.is_pending() || is_long || source_value.is_none()) {
            return replace(conversion);
        } else if let Some(source) = source_value.as_ref().filter(|_| is_long) {
            return Ok(Progress::Needs(source.upgrade().into_iter().collect()));
        }
        let copied = operand.filter(|read| {
            let is_exact = read.geometry.dtype == view.dtype && read.geometry.shape == view.shape;
            let is_new = read.value.node().is_some_and(|node| !node.was_computed.get());
            is_exact && is_new && read.is_plain() && !is_shared && !Rc::ptr_eq(&read.value, &old)
        });
        drop(old);
        let write = Write {
            array,
            target,
            conversion,
            copied: copied.map_or(Weak::new(), |read| Rc::downgrade(&read.value)),
        };
        let readers = self.readers(&write.target, Some(&write));
        let is_alone = !readers.has_others && readers.held.is_empty();
        let old = &write.target.value;
        // A kernel takes the two parts of complex numbers in place only through a ring.
        let is_real = view.dtype.kind() != Kind::Complex;
        if is_whole && !(is_alone && is_real && readers.source == Some(Reading::InPlace)) {
            return replace(write.conversion);
        }
        let rest = old.bytes.saturating_sub(view.bytes());
        let is_most = rest <= view.bytes() / 2;
        if let Some(node) = old.node() {
            let is_blank = node.is_zeros() && is_most && !self.is_gpu(old.device);
            drop(node);
            return if is_blank {
                self.write_aside(&write, &readers)
            } else {
                Ok(Progress::Needs([old.clone()].into_iter().collect()))
            };
        }
        if !is_shared && !is_alone {
            let can_wait = is_most || !readers.are_cheaper_than(rest);
            return if can_wait {
                self.write_aside(&write, &readers)
            } else {
                Ok(Progress::Needs(readers.held))
            };
        }
        match (readers.source, source_value) {
            (Some(Reading::Elsewhere), _) if is_most && !is_shared => {
                self.write_aside(&write, &readers)
            }
            (Some(Reading::Elsewhere), Some(source)) if view.bytes() < LEAST_OVERLAPPING_BYTES => {
                Ok(Progress::Needs(source.upgrade().into_iter().collect()))
            }
            _ => self.write_in_place(&write, &readers),
        }
    }

    /// Runs the write's program into the location that `prepare` gives on the side that it is told.
    fn run_write(
        &self,
        write: &Write,
        overlap: Overlap,
        prepare: &mut dyn FnMut(Side) -> Result<Location>,
    ) -> Result<Progress> {
        let mut program = self.program(std::slice::from_ref(&write.conversion));
        if program.has_selections {
            let selections = program.selections();
            self.recycle(program);
            return Ok(Progress::Needs(selections));
        }
        let side = self.side_for(&program, Some(&write.target));
        let view = &write.target.geometry;
        let to = Some(Destination { view, overlap });
        let plan = match self.known_plan(&mut program, side, to) {
            Some(plan) => plan,
            None if side == Side::Host && self.run_unplanned(&program, program.steps.len() - 1) => {
                self.recycle(program);
                return Ok(Progress::Needs(Values::new()));
            }
            None => self.new_plan(&program, side, to)?,
        };
        let progress = match &*plan {
            Plan::Cut(steps) => Progress::Needs(program.values_of(steps)),
            Plan::Fused(fused) => {
                self.run(&program, fused, side, Some((prepare(side)?, view.offset)))?;
                Progress::Done
            }
        };
        self.recycle(program);
        Ok(progress)
    }

    fn write_in_place(&self, write: &Write, readers: &Readers) -> Result<Progress> {
        let old = &write.target.value;
        let shared_side = old.memory.borrow().shared_side();
        // Another library's array may be this one's memory under another name.
        let may_overlap = readers.source.is_some() || shared_side.is_some();
        let overlap = if may_overlap { Overlap::InPlace } else { Overlap::None };
        let mut written = Side::Host;
        let progress = self.run_write(write, overlap, &mut |side| {
            if shared_side == Some(Side::Gpu) && side == Side::Host {
                fail!(Value, "a GPU cannot write a view that starts in the middle of an element");
            }
            let location = self.locate(old, side, old.device)?;
            written = if matches!(location, Location::Gpu(_)) { Side::Gpu } else { Side::Host };
            Ok(location)
        })?;
        if let Progress::Done = progress {
            old.keep_only(written);
            if shared_side == Some(Side::Gpu) {
                self.device_at(old.device).finish()?;
            }
            self.redefine_source(write, readers)?;
        }
        Ok(progress)
    }

    /// Writes into a copy of the storage's value, which then takes its place.
    fn write_aside(&self, write: &Write, readers: &Readers) -> Result<Progress> {
        let old = &write.target.value;
        let mut new = None;
        let progress = self.run_write(write, Overlap::None, &mut |side| {
            let memory = new.insert(self.copy_of(old, side, Some(&write.target.geometry))?);
            Ok(Location::of(memory))
        })?;
        if let Some(memory) = new {
            write.array.rebind(Value::computed(old.geometry.clone(), old.device, memory));
            self.redefine_source(write, readers)?;
        }
        Ok(progress)
    }

    /// New memory with the bytes of a value that is computed or is zeros. It may lack those of `unwanted`.
    fn copy_of(&self, value: &Value, side: Side, unwanted: Option<&Geometry>) -> Result<Memory> {
        let memory = self.allocate(value.bytes, side, value.device)?;
        let to = Location::of(&memory);
        let from =
            (!value.is_pending()).then(|| self.locate(value, side, value.device)).transpose()?;
        let (to, from) = match (&to, &from) {
            (&Location::Host(to), &Some(Location::Host(from))) => (to, Some(from)),
            (&Location::Host(to), None) => (to, None),
            (_, from) => {
                let from = from.as_ref().expect("a GPU's zeros are computed first");
                return self.copy_bytes(&to, from, value).map(|()| memory);
            }
        };
        // SAFETY: both have the value's size, and each range lies within that.
        let copy = |bytes: std::ops::Range<usize>| unsafe {
            match from {
                Some(from) => {
                    to.add(bytes.start).copy_from_nonoverlapping(from.add(bytes.start), bytes.len())
                }
                None => to.add(bytes.start).write_bytes(0, bytes.len()),
            }
        };
        if !unwanted.is_some_and(|view| view.each_gap(value.bytes, LEAST_SKIPPED_RUN, copy)) {
            copy(0..value.bytes as usize);
        }
        Ok(memory)
    }

    /// Makes a source that has just been written a copy of the view, since what it read may be gone.
    /// Most sources are temporaries, and are dropped before that copy is ever made.
    fn redefine_source(&self, write: &Write, readers: &Readers) -> Result<()> {
        let Some(source) = write.copied.upgrade() else { return Ok(()) };
        let is_costly =
            source.history().is_some_and(|history| history.depth > 1 || history.passes > 0);
        if source.is_pending() && (readers.source.is_some() || is_costly) {
            let signature =
                write.conversion.node().expect("it is never completed").signature.clone();
            let operands = [Operand::Read(write.array.read())].into_iter().collect();
            let node = Node::new(signature, operands, source.geometry.size());
            node.was_computed.set(true);
            let replaced = source.node.replace(Some(node));
            drop(replaced);
        }
        Ok(())
    }

    /// Gives an array's storage a computed value that nothing else reads, if need be a copy on this side.
    pub(crate) fn make_writable(&self, array: &Array, side: Side) -> Result<()> {
        loop {
            self.compute(&[array])?;
            let target = array.read();
            let old = &target.value;
            if old.is_shared() {
                return Ok(());
            }
            let readers = self.readers(&target, None);
            if !readers.held.is_empty() && readers.are_cheaper_than(old.bytes) {
                drop(target);
                self.compute_values(&readers.held)?;
                continue;
            } else if Rc::strong_count(old) > 2 {
                array.rebind(Value::computed(
                    old.geometry.clone(),
                    old.device,
                    self.copy_of(old, side, None)?,
                ));
            }
            return Ok(());
        }
    }

    /// The address of an array's first element, once it may be written on the host.
    #[inline]
    pub fn host_mut(&self, array: &Array) -> Result<*mut u8> {
        if let Some(first) = array.ready_mut() {
            return Ok(first);
        }
        self.make_writable(array, Side::Host)?;
        let value = array.value().clone();
        if value.memory.borrow().shared_side() == Some(Side::Gpu) {
            fail!(
                Value,
                "the array shares a GPU's memory with another library, and cannot be written on the host"
            );
        }
        let start = self.fetch(&value)?;
        value.keep_only(Side::Host);
        Ok(start.wrapping_offset(array.offset() as isize))
    }
}
