//! The places of a shape in one order, with their offsets in several arrays, and copies along it.
#![allow(unsafe_code)]

use std::ops::Range;

use smallvec::SmallVec;

use crate::geometry::{broadcast_with, inline};
use crate::{Array, Shape};

/// The most arrays of one walk: a result and its operands.
pub const SLOTS: usize = 4;

/// The shape that these broadcast to.
#[inline]
pub fn broadcast<'a>(mut shapes: impl Iterator<Item = &'a [u64]>) -> Option<Shape> {
    let mut whole = inline(shapes.next().unwrap_or(&[]));
    shapes.try_for_each(|shape| broadcast_with(&mut whole, shape))?;
    Some(whole)
}

/// Whether `from` broadcasts to `to`.
#[inline]
pub fn stretches(from: &[u64], to: &[u64]) -> bool {
    let fits = |(&from, &to): (&u64, &u64)| from == to || from == 1;
    from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(fits)
}

/// The bytes that an array with elements reaches, from its first.
#[inline]
pub fn reach(array: &Array) -> Range<isize> {
    let bytes = array.geometry.reach().expect("a view lies in its storage");
    (bytes.start - array.offset()) as isize..(bytes.end - array.offset()) as isize
}

/// Whether the bytes that two computed arrays reach have any in common.
#[inline]
pub fn may_overlap(a: &Array, b: &Array) -> bool {
    let (Some(ours), Some(theirs)) = (a.ready(), b.ready()) else { return true };
    if a.size() == 0 || b.size() == 0 {
        return false;
    }
    let distance = theirs.addr().wrapping_sub(ours.addr()) as isize;
    let (ours, theirs) = (reach(a), reach(b));
    ours.start < distance + theirs.end && distance + theirs.start < ours.end
}

/// The bytes between all neighbouring places of `shape` in C order, if they are the same in an array
/// that broadcasts to it.
#[inline(always)]
pub fn even_step(array: &Array, shape: &[u64]) -> Option<isize> {
    let mut own = array.shape().iter().zip(array.strides()).rev();
    let mut step = 0;
    let mut places = 1;
    for &extent in shape.iter().rev() {
        let stride = own.next().filter(|mode| *mode.0 != 1).map_or(0, |mode| *mode.1);
        if places == 1 {
            step = stride;
        } else if extent != 1 && stride != step * places {
            return None;
        }
        places *= extent as i64;
    }
    Some(step as isize * array.dtype().size() as isize)
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub extent: usize,
    /// In bytes, for each array.
    pub strides: [isize; SLOTS],
}

/// Axes, fastest first, of which no two continue each other in every array. There is at least one.
pub struct Walk {
    axes: SmallVec<[Axis; 4]>,
}

/// Which way a copy goes between an array and a dense buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Load,
    Store,
}

impl Walk {
    /// The places of `shape` in C order, in arrays that broadcast to it.
    #[inline(always)]
    pub fn in_c_order(shape: &[u64], arrays: &[Option<&Array>]) -> Self {
        Self::of_axes(axes(shape, arrays))
    }

    /// The same in the order of the first array's memory.
    #[inline(always)]
    pub fn in_memory_order(shape: &[u64], arrays: &[Option<&Array>]) -> Self {
        let mut walk = Self::in_c_order(shape, arrays);
        if !walk.axes.is_sorted_by_key(|axis| axis.strides[0].unsigned_abs()) {
            walk.sort();
        }
        walk
    }

    #[inline(never)]
    fn sort(&mut self) {
        self.axes.sort_by_key(|axis| axis.strides[0].unsigned_abs());
        *self = Self::of_axes(self.axes.iter().copied());
    }

    /// From axes that come fastest first.
    #[inline(always)]
    pub fn of_axes(given: impl Iterator<Item = Axis>) -> Self {
        let mut axes = SmallVec::<[Axis; 4]>::new();
        for axis in given.filter(|axis| axis.extent != 1) {
            match axes.last_mut() {
                Some(last)
                    if last.strides.map(|stride| stride * last.extent as isize) == axis.strides =>
                {
                    last.extent *= axis.extent;
                }
                _ => axes.push(axis),
            }
        }
        if axes.is_empty() {
            axes.push(Axis { extent: 1, strides: [0; SLOTS] });
        }
        Self { axes }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.extent).product()
    }

    /// The fastest axis.
    #[inline]
    pub fn inner(&self) -> &Axis {
        &self.axes[0]
    }

    /// The bytes between all neighbouring places in an array, if they are the same.
    #[inline]
    pub fn step(&self, slot: usize) -> Option<isize> {
        let continues = |pair: &[Axis]| {
            pair[0].strides[slot] * pair[0].extent as isize == pair[1].strides[slot]
        };
        self.axes.windows(2).all(continues).then(|| self.axes[0].strides[slot])
    }

    /// Calls `visit` with the offsets and the length of each run of some places along the fastest axis.
    #[inline(always)]
    pub fn runs(&self, places: Range<usize>, mut visit: impl FnMut([isize; SLOTS], usize)) {
        let (inner, outer) = self.axes.split_first().expect("a walk has an axis");
        let advance = |offsets: &mut [isize; SLOTS], axis: &Axis, steps: isize| {
            (0..SLOTS).for_each(|slot| offsets[slot] += steps * axis.strides[slot]);
        };
        let mut offsets = [0; SLOTS];
        let mut index = SmallVec::<[usize; 4]>::from_elem(0, outer.len());
        let index = &mut index[..];
        let mut skipped = places.start;
        if skipped > 0 && !outer.is_empty() {
            let mut rest = skipped / inner.extent;
            skipped %= inner.extent;
            for (index, axis) in index.iter_mut().zip(outer) {
                *index = rest % axis.extent;
                rest /= axis.extent;
                advance(&mut offsets, axis, *index as isize);
            }
        }
        let mut left = places.len();
        while left > 0 {
            let len = left.min(inner.extent - skipped);
            let mut start = offsets;
            advance(&mut start, inner, skipped as isize);
            visit(start, len);
            left -= len;
            skipped = 0;
            for (index, axis) in index.iter_mut().zip(outer) {
                *index += 1;
                advance(&mut offsets, axis, 1);
                if *index < axis.extent {
                    break;
                }
                *index = 0;
                advance(&mut offsets, axis, -(axis.extent as isize));
            }
        }
    }

    /// Copies `size` bytes at each of some places between an array and a dense buffer.
    ///
    /// # Safety
    /// `first` is in the array's first element, the buffer is as long, and the two do not overlap.
    #[inline]
    pub unsafe fn transfer(
        &self,
        direction: Direction,
        (slot, first): (usize, *mut u8),
        places: Range<usize>,
        size: usize,
        buffer: *mut u8,
    ) {
        // SAFETY: the caller's terms.
        unsafe {
            with_unit!(size, Unit => self.transfer_as::<Unit>(direction, (slot, first), places, buffer.cast()))
        }
    }

    unsafe fn transfer_as<T: Copy>(
        &self,
        direction: Direction,
        (slot, first): (usize, *mut u8),
        places: Range<usize>,
        mut buffer: *mut T,
    ) {
        /// A shorter run of one value is loaded as this many, of which the next run overwrites the rest.
        const SHORT: usize = 8;
        let end = buffer.wrapping_add(places.len());
        let mut run = |offset: isize, step: isize, len: usize| {
            if direction == Direction::Load
                && step == 0
                && (1..=SHORT).contains(&len)
                && buffer.wrapping_add(SHORT) <= end
            {
                // SAFETY: the terms of `transfer`, and the buffer has room.
                unsafe {
                    let value = first.wrapping_offset(offset).cast::<T>().read_unaligned();
                    buffer.cast::<[T; SHORT]>().write_unaligned([value; SHORT]);
                }
                buffer = buffer.wrapping_add(len);
                return;
            }
            let strided = (first.wrapping_offset(offset), step);
            let dense = (buffer.cast(), size_of::<T>() as isize);
            let (to, from) =
                if direction == Direction::Load { (dense, strided) } else { (strided, dense) };
            // SAFETY: the terms of `transfer`.
            unsafe { copy_run::<T>(to, from, len) };
            buffer = buffer.wrapping_add(len);
        };
        if let Some(step) = self.step(slot) {
            return run(places.start as isize * step, step, places.len());
        }
        // Alone, the array may have longer runs.
        let alone =
            |axis: &Axis| Axis { extent: axis.extent, strides: [axis.strides[slot], 0, 0, 0] };
        let walk = Self::of_axes(self.axes.iter().map(alone));
        let step = walk.inner().strides[0];
        walk.runs(places, |offsets, len| run(offsets[0], step, len));
    }

    /// Copies each element, of `size` bytes, from the array in slot 1 to that in slot 0.
    ///
    /// # Safety
    /// These are their first elements, and they have none in common.
    #[inline]
    pub unsafe fn copy(&self, size: usize, to: *mut u8, from: *const u8) {
        // SAFETY: the caller's terms.
        unsafe { with_unit!(size, Unit => self.copy_as::<Unit>(to, from.cast_mut())) }
    }

    /// [`Walk::copy`] for elements of the size of `T`.
    pub unsafe fn copy_as<T: Copy>(&self, to: *mut u8, from: *mut u8) {
        let Axis { extent, strides } = self.axes[0];
        let run = |offsets: [isize; SLOTS], len| {
            let to = (to.wrapping_offset(offsets[0]), strides[0]);
            // SAFETY: the terms of `copy`.
            unsafe { copy_run::<T>(to, (from.wrapping_offset(offsets[1]), strides[1]), len) }
        };
        if self.axes.len() == 1 { run([0; SLOTS], extent) } else { self.runs(0..self.count(), run) }
    }
}

/// The axes of `shape` from the last to the first, with the strides of arrays that broadcast to it.
#[inline(always)]
fn axes(shape: &[u64], arrays: &[Option<&Array>]) -> impl Iterator<Item = Axis> {
    shape.iter().rev().enumerate().map(move |(back, &extent)| {
        let mut strides = [0; SLOTS];
        for (stride, array) in strides.iter_mut().zip(arrays) {
            if let Some(array) = array
                && let Some(axis) = array.shape().len().checked_sub(back + 1)
                && array.shape()[axis] != 1
            {
                *stride = array.strides()[axis] as isize * array.dtype().size() as isize;
            }
        }
        Axis { extent: extent as usize, strides }
    })
}

/// Evaluates `$work` with `$unit` as a plain type of `$size` bytes.
macro_rules! with_unit {
    ($size:expr, $unit:ident => $work:expr) => {
        match $size {
            8 => {
                type $unit = u64;
                $work
            }
            4 => {
                type $unit = u32;
                $work
            }
            2 => {
                type $unit = u16;
                $work
            }
            1 => {
                type $unit = u8;
                $work
            }
            _ => {
                type $unit = [u64; 2];
                $work
            }
        }
    };
}
pub(super) use with_unit;

/// Copies `len` values. Each side is an address and a step in bytes.
///
/// # Safety
/// The values can be read and written, and the sides have none in common.
#[inline(always)]
pub unsafe fn copy_run<T: Copy>(
    (to, ahead): (*mut u8, isize),
    (from, step): (*mut u8, isize),
    len: usize,
) {
    /// A shorter run is over before `memcpy` has chosen its method.
    const LONG: usize = 12;
    let size = size_of::<T>() as isize;
    // SAFETY: the caller's terms.
    unsafe {
        if len >= LONG && ahead == size && step == size {
            to.copy_from_nonoverlapping(from, len * size_of::<T>());
        } else if len >= LONG && ahead == size && step == -size {
            (0..len).for_each(|index| {
                to.cast::<T>()
                    .add(index)
                    .write_unaligned(from.cast::<T>().sub(index).read_unaligned())
            });
        } else if len > 0 && ahead == size && step == 0 {
            let value = from.cast::<T>().read_unaligned();
            (0..len).for_each(|index| to.cast::<T>().add(index).write_unaligned(value));
        } else {
            for index in 0..len as isize {
                let value = from.offset(index * step).cast::<T>().read_unaligned();
                to.offset(index * ahead).cast::<T>().write_unaligned(value);
            }
        }
    }
}
