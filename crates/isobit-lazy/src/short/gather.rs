//! Elements picked by arrays of indices or by masks, on the host and at any size.
#![allow(unsafe_code)]

use isobit::{DType, Error, Result};

use super::Real;
use super::walk::{Axis, Direction, Walk, with_unit};
use crate::selection::count_true;
use crate::{Array, DeviceId, Order, Shape};

/// An index that its axis lacks.
pub struct OutOfRange(pub i64);

/// The position on an axis of an index, which counts from the end if it is negative.
#[inline(always)]
pub fn position(index: i64, extent: u64) -> Option<i64> {
    let position = if index < 0 { index + extent as i64 } else { index };
    ((position as u64) < extent).then_some(position)
}

fn on_host(array: &Array) -> Result<*mut u8> {
    let first =
        array.ready().ok_or_else(|| Error::Argument("an array is not on the host".into()))?;
    Ok(first.cast_mut())
}

/// The offsets in elements, in C order, of indices in i64 along an axis. A negative one counts from the end.
pub fn index_offsets(
    indices: &Array,
    extent: u64,
    stride: i64,
    device: DeviceId,
) -> Result<std::result::Result<Array, OutOfRange>> {
    assert_eq!(indices.dtype(), DType::I64);
    let result = Array::unfilled(DType::I64, indices.shape(), Order::C, device)?;
    let from = on_host(indices)?;
    let mut to = on_host(&result)?.cast::<i64>();
    let walk = Walk::in_c_order(indices.shape(), &[Some(indices)]);
    let step = walk.inner().strides[0];
    let mut fault = None;
    walk.runs(0..walk.count(), |[start, ..], len| {
        for place in 0..len as isize {
            // SAFETY: the walk is over the indices, and the result has a place for each.
            unsafe {
                let index = from.offset(start + place * step).cast::<i64>().read_unaligned();
                match position(index, extent) {
                    Some(position) => to.write(position * stride),
                    None => _ = fault.get_or_insert(OutOfRange(index)),
                }
                to = to.add(1);
            }
        }
    });
    Ok(fault.map_or(Ok(result), Err))
}

/// The offsets of a mask's true places in C order, for axes with these strides, as a vector of i64.
pub fn true_offsets(mask: &Array, strides: &[i64], device: DeviceId) -> Result<Array> {
    /// Flags are passed over this many at a time where none is set.
    const BLOCK: usize = 16;
    assert!(mask.dtype() == DType::Bool && mask.shape().len() == strides.len());
    let count = mask.size() as usize;
    let mut copy = Vec::new();
    let mut first = on_host(mask)?;
    if !mask.is_c_contiguous() {
        copy.try_reserve_exact(count).map_err(|_| Error::Memory(count as u64))?;
        let walk = Walk::in_c_order(mask.shape(), &[Some(mask)]);
        // SAFETY: the walk is over the mask, and the copy has room for it.
        unsafe { walk.transfer(Direction::Load, (0, first), 0..count, 1, copy.as_mut_ptr()) };
        first = copy.as_mut_ptr();
    }
    let mut flags = match count {
        0 => &[],
        // SAFETY: so many flags lie there in C order.
        _ => unsafe { std::slice::from_raw_parts(first, count) },
    };
    let total = count_true(flags) as usize;
    // One more place takes the store that follows the last true flag.
    let room = Array::unfilled(DType::I64, &[total as u64 + 1], Order::C, device)?;
    let to = on_host(&room)?.cast::<i64>();
    let axes = mask.shape().iter().zip(strides).rev();
    let walk = Walk::of_axes(axes.map(|(&extent, &stride)| Axis {
        extent: extent as usize,
        strides: [stride as isize, 0, 0, 0],
    }));
    let step = walk.inner().strides[0] as i64;
    let mut found = 0;
    walk.runs(0..count, |[start, ..], len| {
        let (blocks, rest) =
            flags.split_off(..len).expect("a flag for each place").as_chunks::<BLOCK>();
        let mut offset = start as i64;
        let mut take = |flags: &[u8], offset: i64| {
            // Another library may write the mask meanwhile, so the count is not relied on.
            let is_roomy = found + flags.len() <= total;
            for (place, &flag) in flags.iter().enumerate() {
                // SAFETY: `found` is at most `total`.
                unsafe { to.add(found).write(offset + place as i64 * step) };
                found += usize::from(flag != 0 && (is_roomy || found < total));
            }
        };
        for block in blocks {
            if u128::from_ne_bytes(*block) != 0 {
                take(block, offset);
            }
            offset += BLOCK as i64 * step;
        }
        take(rest, offset);
    });
    room.view(DType::I64, Shape::from_slice(&[found as u64]), [1][..].into(), room.offset())
}

/// `vector[indices]` for a vector of legal indices, in one pass.
pub fn taken(vector: &Array, indices: &Array) -> Option<Array> {
    let (&[extent], &[count]) = (vector.shape(), indices.shape()) else { return None };
    let [from, first] = [vector.ready()?, indices.ready()?];
    let dtype = vector.dtype();
    let kind = Some(indices.dtype()).filter(|kind| kind.is_integer())?;
    let stride = vector.strides()[0] as isize;
    let step = indices.strides()[0] as isize * kind.size() as isize;
    let result = Array::unfilled(dtype, &[count], Order::C, vector.device()).ok()?;
    let to = result.ready_mut()?;
    // SAFETY: the indices have so many places, as the new result has, and each is checked.
    unsafe {
        with_unit!(dtype.size(), Unit => for place in 0..count as isize {
            let address = first.offset(place * step);
            let index = match kind {
                DType::I64 => address.cast::<i64>().read_unaligned(),
                _ => Real::read(kind, address)?.integer()?,
            };
            let value = from.cast::<Unit>().offset(position(index, extent)? as isize * stride);
            to.cast::<Unit>().offset(place).write_unaligned(value.read_unaligned());
        })
    }
    Some(result)
}

/// The elements of an array at some offsets from each place of a view of it.
pub struct Picked<'a> {
    /// The view, with the axes that no subscript takes.
    pub rest: &'a Array,
    /// An array of i64, whose axes come before this axis of `rest`.
    pub offsets: (&'a Array, usize),
}

impl Picked<'_> {
    /// The shape of what is picked.
    pub fn shape(&self) -> Shape {
        let (offsets, axis) = self.offsets;
        let (before, after) = self.rest.shape().split_at(axis);
        before.iter().chain(offsets.shape()).chain(after).copied().collect()
    }

    /// A copy of the elements.
    ///
    /// # Safety
    /// Each offset from each place of `rest` is an element of its storage.
    pub unsafe fn gather(&self) -> Result<Array> {
        let result =
            Array::unfilled(self.rest.dtype(), &self.shape(), Order::C, self.rest.device())?;
        // SAFETY: the caller's terms, and the result is new.
        unsafe { self.exchange(Direction::Load, &result) }.map(|()| result)
    }

    /// Overwrites the elements in C order, so that the last value for a place wins.
    ///
    /// # Safety
    /// As for `gather`, and `rest` can be written. `values` has its type and the picked shape. It
    /// and the offsets are apart from what is written.
    pub unsafe fn scatter(&self, values: &Array) -> Result<()> {
        // SAFETY: the caller's terms.
        unsafe { self.exchange(Direction::Store, values) }
    }

    unsafe fn exchange(&self, direction: Direction, other: &Array) -> Result<()> {
        if other.size() == 0 {
            return Ok(());
        }
        let (offsets, at) = self.offsets;
        let size = self.rest.dtype().size() as isize;
        let end = at + offsets.shape().len();
        // The side that is written has slot 0.
        let own = usize::from(direction == Direction::Load);
        let axis = |axis: usize| {
            let mut strides = [0; _];
            strides[1 - own] = other.strides()[axis] as isize * size;
            if (at..end).contains(&axis) {
                strides[2] = offsets.strides()[axis - at] as isize;
            } else {
                let axis = if axis < at { axis } else { axis - (end - at) };
                strides[own] = self.rest.strides()[axis] as isize * size;
            }
            Axis { extent: other.shape()[axis] as usize, strides }
        };
        let outer = Walk::of_axes((0..end).rev().map(axis));
        let inner = Walk::of_axes((end..other.shape().len()).rev().map(axis));
        let mut firsts = [on_host(other)?; 2];
        firsts[own] = on_host(self.rest)?;
        let mut scales = [0; 2];
        scales[own] = size;
        let table = on_host(offsets)?.cast();
        // SAFETY: the callers' terms.
        unsafe {
            with_unit!(size, Unit => copy_picked::<Unit>(&outer, &inner, firsts, scales, table))
        };
        Ok(())
    }
}

/// Copies an `inner` block for each place of `outer`, whose slot 2 is a place in the `table`. Each
/// side is moved by that entry times its scale.
///
/// # Safety
/// Those elements exist, and the sides have none in common.
unsafe fn copy_picked<T: Copy>(
    outer: &Walk,
    inner: &Walk,
    firsts: [*mut u8; 2],
    scales: [isize; 2],
    table: *const i64,
) {
    let steps = outer.inner().strides;
    let is_single = inner.count() == 1;
    outer.runs(0..outer.count(), |starts, len| {
        // SAFETY: the caller's terms.
        let sides = |place: isize| unsafe {
            let offset = table.offset(starts[2] + place * steps[2]).read() as isize;
            [0, 1].map(|side| {
                firsts[side]
                    .wrapping_offset(starts[side] + place * steps[side] + offset * scales[side])
            })
        };
        let places = (0..len as isize).map(sides);
        // SAFETY: likewise.
        unsafe {
            if is_single {
                places.for_each(|[to, from]| {
                    to.cast::<T>().write_unaligned(from.cast::<T>().read_unaligned())
                });
            } else {
                places.for_each(|[to, from]| inner.copy_as::<T>(to, from));
            }
        }
    });
}
