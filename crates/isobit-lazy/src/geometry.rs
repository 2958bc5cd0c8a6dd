//! Where an array's elements lie in its storage.

use std::ops::Range;

use isobit::{DType, Layout, Result};
use isobit_ir::show_shape;
use smallvec::{SmallVec, smallvec};

use crate::fail;

/// The extent of each axis.
pub type Shape = SmallVec<[u64; 4]>;
/// The elements between neighbours along each axis.
pub type Strides = SmallVec<[i64; 4]>;
/// Some of an array's axes, in some order.
pub type Axes = SmallVec<[usize; 4]>;

/// A view's type and places.
#[derive(Debug)]
pub struct Geometry {
    pub dtype: DType,
    pub shape: Shape,
    pub strides: Strides,
    /// The bytes before the first element.
    pub offset: i64,
}

impl Clone for Geometry {
    #[inline]
    fn clone(&self) -> Self {
        Self { shape: inline(&self.shape), strides: inline(&self.strides), ..*self }
    }
}

/// A copy of a few numbers, made in registers. `SmallVec` would call `memcpy`, or push one at a time.
#[inline(always)]
pub fn inline<T: Copy + Default>(items: &[T]) -> SmallVec<[T; 4]> {
    if items.len() > 4 {
        return SmallVec::from_slice(items);
    }
    let item = |index: usize| items.get(index).copied().unwrap_or_default();
    SmallVec::from_buf_and_len([item(0), item(1), item(2), item(3)], items.len())
}

/// The positions that a view takes of one axis of a dense array.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: u64,
    /// The view's axis that walks along it, and its step. With none, `start` is the only position.
    pub walk: Option<(usize, i64)>,
}

/// The bytes of a dense array.
#[inline]
pub fn dense_bytes(dtype: DType, shape: &[u64]) -> Result<u64> {
    let nonzero = |bytes: u64, &extent: &u64| bytes.checked_mul(extent.max(1));
    match shape.iter().try_fold(dtype.size() as u64, nonzero).filter(|&bytes| bytes < 1 << 63) {
        Some(_) if shape.contains(&0) => Ok(0),
        Some(bytes) => Ok(bytes),
        None => fail!(Shape, "an array of shape {} is too big", show_shape(shape)),
    }
}

/// Widens `shape` so that `other` broadcasts to it too, unless they do not fit.
#[inline]
pub fn broadcast_with(shape: &mut Shape, other: &[u64]) -> Option<()> {
    if other.len() > shape.len() {
        shape.insert_from_slice(0, &other[..other.len() - shape.len()]);
    }
    for (extent, &other) in shape.iter_mut().rev().zip(other.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            return None;
        }
    }
    Some(())
}

impl Geometry {
    /// A dense array whose axes lie in this order, the fastest first. Its size has been checked.
    #[inline]
    pub fn dense(dtype: DType, shape: Shape, axes: impl Iterator<Item = usize>) -> Self {
        let mut strides: Strides = smallvec![0; shape.len()];
        let mut next = 1;
        for axis in axes {
            strides[axis] = next;
            next *= shape[axis].max(1) as i64;
        }
        Self { dtype, shape, strides, offset: 0 }
    }

    #[inline(always)]
    pub fn row_major(dtype: DType, shape: Shape) -> Self {
        if shape.len() <= 4 {
            let extent = |axis: usize| shape.get(axis).map_or(1, |&extent| extent.max(1) as i64);
            let strides = [extent(1) * extent(2) * extent(3), extent(2) * extent(3), extent(3), 1];
            return Self {
                dtype,
                strides: Strides::from_buf_and_len(strides, shape.len()),
                shape,
                offset: 0,
            };
        }
        let axes = (0..shape.len()).rev();
        Self::dense(dtype, shape, axes)
    }

    /// A dense array in NumPy's K order: as the operands lie, and in C order where they disagree.
    #[inline]
    pub fn like(dtype: DType, shape: Shape, operands: &[&Self]) -> Self {
        let rank = shape.len();
        if operands.iter().all(|operand| operand.strides.is_sorted_by(|a, b| a >= b && *b >= 0)) {
            return Self::row_major(dtype, shape);
        }
        let step = |operand: &Self, axis: usize| match (axis + operand.rank()).checked_sub(rank) {
            Some(own) if operand.shape[own] > 1 => operand.strides[own].unsigned_abs(),
            _ => 0,
        };
        let mut axes: Axes = (0..rank).rev().collect();
        for next in 1..rank {
            let mut place = next;
            for earlier in (0..next).rev() {
                let pairs = operands.iter().map(|x| [step(x, axes[next]), step(x, axes[earlier])]);
                let mut pairs = pairs.filter(|pair| !pair.contains(&0)).peekable();
                if pairs.peek().is_none() {
                    continue;
                } else if !pairs.all(|[ours, theirs]| ours < theirs) {
                    break;
                }
                place = earlier;
            }
            axes[place..=next].rotate_right(1);
        }
        Self::dense(dtype, shape, axes.into_iter())
    }

    #[inline]
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    #[inline]
    pub fn size(&self) -> u64 {
        self.shape.iter().product()
    }

    #[inline]
    pub fn bytes(&self) -> u64 {
        self.size() * self.dtype.size() as u64
    }

    /// The extent and stride of each axis. One of a single position has stride 0.
    #[inline]
    pub fn modes(&self) -> impl DoubleEndedIterator<Item = (u64, i64)> {
        let pairs = self.shape.iter().zip(&self.strides);
        pairs.map(|(&extent, &stride)| (extent, if extent > 1 { stride } else { 0 }))
    }

    /// The elements, counting a broadcast one once.
    pub fn distinct(&self) -> u64 {
        self.modes().filter(|mode| mode.1 != 0).map(|mode| mode.0).product()
    }

    pub fn layout(&self) -> Result<Layout> {
        let strides: Strides = self.modes().map(|mode| mode.1).collect();
        Ok(Layout::strided(&self.shape, &strides)?)
    }

    /// The bytes from its lowest element to the end of its highest, unless they overflow. It has some.
    #[inline]
    pub fn reach(&self) -> Option<Range<i64>> {
        let size = self.dtype.size() as i64;
        let mut reach = self.offset..self.offset.checked_add(size)?;
        for (extent, stride) in self.modes() {
            let distance = stride.checked_mul(size)?.checked_mul(extent as i64 - 1)?;
            let end = if distance < 0 { &mut reach.start } else { &mut reach.end };
            *end = end.checked_add(distance)?;
        }
        Some(reach)
    }

    /// Whether each index is the same element in both.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        self.offset == other.offset && self.dtype == other.dtype && self.modes().eq(other.modes())
    }

    /// The axes of several positions, the one with the shortest step first.
    pub fn axes_by_step(&self) -> Axes {
        let mut axes: Axes = (0..self.rank()).filter(|&axis| self.shape[axis] > 1).collect();
        axes.sort_unstable_by_key(|&axis| self.strides[axis].unsigned_abs());
        axes
    }

    /// Whether it is dense with its axes in this order, the fastest first.
    #[inline]
    pub fn is_dense_in(&self, mut axes: impl Iterator<Item = usize>) -> bool {
        let mut next = 1;
        axes.all(|axis| {
            let fits = self.shape[axis] == 1 || self.strides[axis] == next;
            next *= self.shape[axis] as i64;
            fits
        }) || self.shape.contains(&0)
    }

    /// Whether it is a dense array, in any order of its axes, that fills a storage of this size.
    #[inline]
    pub fn fills(&self, bytes: u64) -> bool {
        self.offset == 0
            && self.bytes() == bytes
            && self.is_dense_in(self.axes_by_step().into_iter())
    }

    /// For each axis of the dense array `base`, the positions that this view takes, if it is made by
    /// slicing, transposing and broadcasting.
    pub fn spans_of(&self, base: &Self) -> Option<SmallVec<[Span; 4]>> {
        let size = self.dtype.size() as i64;
        if self.dtype != base.dtype || self.offset % size != 0 {
            return None;
        }
        let start = |(extent, stride): (u64, i64)| match stride {
            0 => 0,
            _ => (self.offset / size / stride) as u64 % extent,
        };
        let mut spans: SmallVec<[_; 4]> =
            base.modes().map(|mode| Span { start: start(mode), walk: None }).collect();
        let base_axes = base.axes_by_step();
        for (axis, (extent, stride)) in self.modes().enumerate().filter(|(_, mode)| mode.1 != 0) {
            let along = *base_axes.iter().rfind(|&&each| base.strides[each] <= stride.abs())?;
            let step = stride / base.strides[along];
            let last = spans[along].start.checked_add_signed(step * (extent as i64 - 1))?;
            let is_inside = stride % base.strides[along] == 0 && last < base.shape[along];
            if !is_inside || spans[along].walk.replace((axis, step)).is_some() {
                return None;
            }
        }
        Some(spans)
    }

    /// Whether two views of a storage that holds `base` surely have no element in common.
    pub fn is_apart_from(&self, other: &Self, base: &Self) -> bool {
        if let (Some(ours), Some(theirs)) = (self.reach(), other.reach())
            && (ours.end <= theirs.start || theirs.end <= ours.start)
        {
            return true;
        }
        let (Some(ours), Some(theirs)) = (self.spans_of(base), other.spans_of(base)) else {
            return false;
        };
        let ends = |view: &Self, span: &Span| {
            let distance = span.walk.map_or(0, |(axis, step)| step * (view.shape[axis] as i64 - 1));
            [span.start as i64 + distance.min(0), span.start as i64 + distance.max(0)]
        };
        ours.iter().zip(&theirs).any(|(ours, theirs)| {
            let [ours, theirs] = [ends(self, ours), ends(other, theirs)];
            ours[1] < theirs[0] || theirs[1] < ours[0]
        })
    }

    /// Calls `found` with each range of bytes, in a storage of this size, that the view leaves out.
    /// Gives false, and calls nothing, unless it is made of runs of at least `least` bytes in order.
    pub fn each_gap(&self, bytes: u64, least: u64, mut found: impl FnMut(Range<usize>)) -> bool {
        let size = self.dtype.size() as i64;
        let mut run = size;
        let mut reach = size;
        let mut outer = SmallVec::<[(u64, i64); 4]>::new();
        for axis in self.axes_by_step() {
            let extent = self.shape[axis];
            let step = self.strides[axis] * size;
            if step < reach {
                return false;
            } else if step == run && outer.is_empty() {
                run *= extent as i64;
            } else {
                outer.push((extent, step));
            }
            reach += step * (extent as i64 - 1);
        }
        if (run as u64) < least {
            return false;
        }
        let mut counts: Shape = smallvec![0; outer.len()];
        let mut start = self.offset;
        let mut done = 0;
        'runs: loop {
            found(done..start as usize);
            done = (start + run) as usize;
            for (count, &(extent, step)) in counts.iter_mut().zip(&outer) {
                *count += 1;
                start += step;
                if *count < extent {
                    continue 'runs;
                }
                *count = 0;
                start -= step * extent as i64;
            }
            found(done..bytes as usize);
            return true;
        }
    }
}
