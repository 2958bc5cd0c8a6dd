//! Borrowed arrays. This is where the caller's memory, foreign memory too, enters isobit.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ops::Range;

use isobit_cpu::Span;
use isobit_gpu::Buffer;
use isobit_layout::Shape;

use crate::error::{Result, reject};
use crate::{DType, Device, Element, Input, Layout, Tensor};

#[derive(Clone, Copy, Debug)]
pub enum Backing<'a> {
    Host(Span<'a>),
    Device(&'a Buffer),
}

/// Elements to read, on the host or on a GPU, in any layout. Axes are in NumPy's order.
#[derive(Clone, Debug)]
pub struct View<'a> {
    pub(crate) dtype: DType,
    pub(crate) layout: Cow<'a, Layout>,
    pub(crate) place: Backing<'a>,
    /// The byte of `place` at offset 0 of `layout`. Every element lies inside `place`. Only those of
    /// [`Constant::at_any_byte`](crate::Constant::at_any_byte) may be misaligned.
    pub(crate) origin: usize,
}

/// Elements to write.
#[derive(Debug)]
pub struct ViewMut<'a>(pub(crate) View<'a>);

// SAFETY: a `View` is only read, as a `&[T]` is, and a `ViewMut` is written only through `&mut`.
unsafe impl Send for View<'_> {}
// SAFETY: as above.
unsafe impl Sync for View<'_> {}

/// The bytes that a layout reaches, from its origin.
#[inline]
pub fn reach(layout: &Layout, dtype: DType) -> Result<Range<i64>> {
    let Some((low, high)) = layout.span() else { return Ok(0..0) };
    let size = dtype.size() as i64;
    match (high - low).checked_add(1).and_then(|count| count.checked_mul(size)) {
        Some(_) => Ok(low * size..(high + 1) * size),
        None => reject!("an array of {dtype} with the layout {layout} is too large"),
    }
}

#[inline]
fn refuse_misaligned(address: usize, dtype: DType) -> Result<()> {
    let alignment = dtype.real().size();
    if address & (alignment - 1) != 0 {
        reject!("an array of {dtype} is not aligned to {alignment} bytes");
    }
    Ok(())
}

impl<'a> View<'a> {
    fn checked(dtype: DType, layout: Layout, place: Backing<'a>, offset: u64) -> Result<Self> {
        let view = Self::within(dtype, layout, place, offset)?;
        let address = match place {
            Backing::Host(span) => span.as_ptr() as usize,
            Backing::Device(buffer) => buffer.location(0..0).1.start as usize,
        };
        if view.layout.size() > 0 {
            refuse_misaligned(address, dtype)?;
        }
        Ok(view)
    }

    /// [`View::checked`] for a place of any alignment.
    fn within(dtype: DType, layout: Layout, place: Backing<'a>, offset: u64) -> Result<Self> {
        let len = match place {
            Backing::Host(span) => span.len() as u64,
            Backing::Device(buffer) => buffer.size(),
        };
        let reach = reach(&layout, dtype)?;
        let size = dtype.size() as u64;
        if reach.is_empty() {
            return Ok(Self { dtype, layout: Cow::Owned(layout), place, origin: 0 });
        }
        let origin = offset.saturating_mul(size);
        if origin.checked_add_signed(reach.start).is_none()
            || origin.saturating_add_signed(reach.end) > len
        {
            reject!(
                "from element {offset}, the layout {layout} leaves the {} elements that there are",
                len / size
            );
        }
        Ok(Self { dtype, layout: Cow::Owned(layout), place, origin: origin as usize })
    }

    /// `data` in C order with this shape.
    pub fn new<T: Element>(data: &'a [T], shape: &[u64]) -> Result<Self> {
        Self::from(data).reshape(shape)
    }

    /// The elements of `data` at `offset` plus the offsets of `layout`.
    pub fn with_layout<T: Element>(data: &'a [T], layout: Layout, offset: u64) -> Result<Self> {
        Self::checked(T::DTYPE, layout, Self::from(data).place, offset)
    }

    /// [`View::with_layout`] for elements in native byte order, whose type is known at run time.
    pub fn from_bytes(bytes: &'a [u8], dtype: DType, layout: Layout, offset: u64) -> Result<Self> {
        Self::checked(dtype, layout, Backing::Host(Span::new(bytes)), offset)
    }

    /// [`View::with_layout`] for elements in a device buffer.
    pub fn on_device(
        buffer: &'a Buffer,
        dtype: DType,
        layout: Layout,
        offset: u64,
    ) -> Result<Self> {
        Self::checked(dtype, layout, Backing::Device(buffer), offset)
    }

    /// Foreign memory, with `origin` at offset 0 of `layout`.
    ///
    /// # Safety
    /// For `'a`, the elements lie in one allocation and can be read. During a call that takes the
    /// view, only that call's outputs write them.
    pub unsafe fn from_raw(origin: *const u8, dtype: DType, layout: Layout) -> Result<Self> {
        // SAFETY: the caller's terms.
        unsafe { Self::foreign(origin.cast_mut(), dtype, layout, false) }
    }

    unsafe fn foreign(
        origin: *mut u8,
        dtype: DType,
        layout: Layout,
        writable: bool,
    ) -> Result<Self> {
        let Range { start, end } = reach(&layout, dtype)?;
        // SAFETY: the caller's terms; the bytes between the elements are not used.
        let span = unsafe {
            Span::from_raw(origin.wrapping_offset(start as isize), (end - start) as usize, writable)
        };
        if start < end {
            refuse_misaligned(span.as_ptr() as usize, dtype)?;
        }
        let origin = start.unsigned_abs() as usize;
        Ok(Self { dtype, layout: Cow::Owned(layout), place: Backing::Host(span), origin })
    }

    #[inline]
    fn of_slice<T: Element>(start: *mut T, len: usize, writable: bool) -> Self {
        // SAFETY: the callers give a slice that is borrowed for `'a`, uniquely if `writable`. An
        // element has no padding, and kernels store only valid values of its type.
        let span = unsafe { Span::from_raw(start.cast(), len * size_of::<T>(), writable) };
        let layout = Layout::strided(&[len as u64], &[1]).unwrap_or_else(|_| Layout::scalar());
        Self { dtype: T::DTYPE, layout: Cow::Owned(layout), place: Backing::Host(span), origin: 0 }
    }

    /// The device buffer that holds it and the byte of its origin there, unless it is on the host.
    #[inline]
    pub fn buffer(&self) -> Option<(&'a Buffer, u64)> {
        match self.place {
            Backing::Host(_) => None,
            Backing::Device(buffer) => Some((buffer, self.origin as u64)),
        }
    }

    /// The address of its origin, if it is on the host.
    #[inline]
    pub fn as_ptr(&self) -> Option<*const u8> {
        match self.place {
            Backing::Host(span) => Some(span.as_ptr().wrapping_add(self.origin)),
            Backing::Device(_) => None,
        }
    }

    #[inline]
    pub(crate) fn is_aligned(&self) -> bool {
        self.as_ptr().is_none_or(|origin| origin.addr() & (self.dtype.real().size() - 1) == 0)
    }

    /// Its description, for [`validate`](crate::validate) and [`Kernel::configure`](crate::Kernel::configure).
    pub fn describe(&self) -> Input {
        Input::Array(self.dtype, self.layout().clone())
    }

    /// The bytes of its place from its first element to its last.
    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        let Some((low, high)) = self.layout.span() else { return 0..0 };
        let size = self.dtype.size() as isize;
        self.origin.wrapping_add_signed(low as isize * size)
            ..self.origin.wrapping_add_signed((high as isize + 1) * size)
    }

    /// Those bytes, if it is on the host. The layout has no gaps, and no output is being written.
    pub(super) fn compact_bytes(&self) -> Option<&[u8]> {
        let Backing::Host(span) = self.place else { return None };
        let bytes = self.bytes();
        // SAFETY: they are all elements, and nothing writes them while `self` is borrowed.
        Some(unsafe { span.part(bytes.start, bytes.len()).as_slice() })
    }

    /// The same with a borrowed layout.
    #[inline]
    pub fn view(&self) -> View<'_> {
        View { layout: Cow::Borrowed(&*self.layout), ..*self }
    }

    /// Some of the same elements, from `offset` on.
    pub(crate) fn relaid(self, (layout, offset): (Layout, i64)) -> Self {
        let origin = self.origin.wrapping_add_signed(offset as isize * self.dtype.size() as isize);
        Self { layout: Cow::Owned(layout), origin, ..self }
    }

    /// Some of the same elements, from `offset` on. It is an error if they leave its memory.
    #[doc(hidden)]
    pub fn rearranged(&self, layout: Layout, offset: i64) -> Result<Self> {
        let first = ((self.origin / self.dtype.size()) as u64).wrapping_add_signed(offset);
        Self::within(self.dtype, layout, self.place, first)
    }

    /// Its elements' bytes, if it is on the host and in C order. No run is writing them.
    #[doc(hidden)]
    pub fn dense_bytes(&self) -> Option<&[u8]> {
        self.layout.is_row_major().then(|| self.compact_bytes())?
    }

    /// NumPy's `broadcast_to`.
    pub fn broadcast_to(self, shape: &[u64]) -> Result<Self> {
        let layout = self.layout.broadcast_to(shape)?;
        Ok(self.relaid((layout, 0)))
    }

    /// A copy on the GPU if `device` is one, and else on the host. It keeps a layout without gaps;
    /// any other becomes C order.
    pub fn to(&self, device: &Device) -> Result<Tensor> {
        let mut tensor = self.room(device)?;
        super::transfer(&tensor.view_mut(), self, device).map(|()| tensor)
    }

    /// A tensor for [`View::to`] to fill.
    pub(crate) fn room(&self, device: &Device) -> Result<Tensor> {
        let layout = if super::is_compact(&self.layout) {
            self.layout().clone()
        } else {
            Layout::row_major(&self.shape())?
        };
        Tensor::unfilled(self.dtype, layout, device)
    }

    /// A copy of the elements in C order.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype {
            reject!("the array holds {}, not {}", self.dtype, T::DTYPE);
        }
        let mut elements = Vec::new();
        let count = self.layout.size();
        elements
            .try_reserve_exact(count as usize)
            .map_err(|_| crate::Error::Memory(count.saturating_mul(size_of::<T>() as u64)))?;
        elements.resize(count as usize, T::default());
        crate::copy(&mut ViewMut::new(&mut elements, &self.shape())?, self, &Device::auto())?;
        Ok(elements)
    }
}

impl<'a> ViewMut<'a> {
    /// `data` in C order with this shape.
    pub fn new<T: Element>(data: &'a mut [T], shape: &[u64]) -> Result<Self> {
        Self::from(data).reshape(shape)
    }

    /// See [`View::with_layout`]. What lies between the elements is never written.
    pub fn with_layout<T: Element>(data: &'a mut [T], layout: Layout, offset: u64) -> Result<Self> {
        View::checked(T::DTYPE, layout, Self::from(data).0.place, offset).map(Self)
    }

    /// See [`View::from_bytes`].
    pub fn from_bytes(
        bytes: &'a mut [u8],
        dtype: DType,
        layout: Layout,
        offset: u64,
    ) -> Result<Self> {
        View::checked(dtype, layout, Backing::Host(Span::new_mut(bytes)), offset).map(Self)
    }

    /// See [`View::on_device`]. It may overlap a call's inputs.
    pub fn on_device(
        buffer: &'a Buffer,
        dtype: DType,
        layout: Layout,
        offset: u64,
    ) -> Result<Self> {
        View::on_device(buffer, dtype, layout, offset).map(Self)
    }

    /// Foreign memory, with `origin` at offset 0 of `layout`. It may overlap a call's inputs.
    ///
    /// # Safety
    /// For `'a`, the elements lie in one allocation and can be written. During a call that takes the
    /// view, nothing else uses them.
    pub unsafe fn from_raw(origin: *mut u8, dtype: DType, layout: Layout) -> Result<Self> {
        // SAFETY: the caller's terms.
        unsafe { View::foreign(origin, dtype, layout, true) }.map(Self)
    }

    /// The same, for a shorter time.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut(self.0.view())
    }

    /// The same, to read.
    #[inline]
    pub fn view(&self) -> View<'_> {
        self.0.view()
    }

    pub(crate) fn relaid(self, change: (Layout, i64)) -> Self {
        Self(self.0.relaid(change))
    }

    /// [`View::compact_bytes`], to write.
    pub(super) fn with_compact_bytes<R>(&self, work: impl FnOnce(&mut [u8]) -> R) -> Option<R> {
        let Backing::Host(span) = self.0.place else { return None };
        let bytes = self.0.bytes();
        let span = span.part(bytes.start, bytes.len());
        Some(work(if span.is_empty() {
            &mut []
        } else {
            // SAFETY: they are all elements, and the crate has the view to itself during a call.
            unsafe { std::slice::from_raw_parts_mut(span.as_ptr(), span.len()) }
        }))
    }
}

macro_rules! views {
    ($($type:ident [$($inner:tt)?]),+) => {$(
        impl $type<'_> {
            /// The type of the elements.
            pub fn dtype(&self) -> DType {
                self$(.$inner)?.dtype
            }

            /// The offsets of the elements.
            pub fn layout(&self) -> &Layout {
                &self$(.$inner)?.layout
            }

            /// The extent of each axis.
            pub fn shape(&self) -> Shape {
                self.layout().shape()
            }

            /// NumPy's `transpose`: axis `i` of the result is axis `order[i]`.
            pub fn permute(self, order: &[usize]) -> Result<Self> {
                let layout = self.layout().permute(order)?;
                Ok(self.relaid((layout, 0)))
            }

            /// The `count` positions `start`, `start + step`, ... of `axis`. A step of -1 reverses.
            pub fn narrow(self, axis: usize, start: u64, count: u64, step: i64) -> Result<Self> {
                let change = self.layout().narrow(axis, start, count, step)?;
                Ok(self.relaid(change))
            }

            /// The same elements in C order under a new shape. It is an error if that needs a copy.
            pub fn reshape(self, shape: &[u64]) -> Result<Self> {
                let layout = self.layout().reshape(shape)?;
                Ok(self.relaid((layout, 0)))
            }
        }
    )+};
}
views!(View [], ViewMut [0]);

impl<'a, T: Element> From<&'a [T]> for View<'a> {
    #[inline]
    fn from(data: &'a [T]) -> Self {
        Self::of_slice(data.as_ptr().cast_mut(), data.len(), false)
    }
}

impl<'a, T: Element> From<&'a mut [T]> for ViewMut<'a> {
    #[inline]
    fn from(data: &'a mut [T]) -> Self {
        Self(View::of_slice(data.as_mut_ptr(), data.len(), true))
    }
}

macro_rules! like_slices {
    ($([$($generics:tt)*] $type:ty),+) => {$(
        impl<'a, T: Element, $($generics)*> From<&'a $type> for View<'a> {
            #[inline]
            fn from(data: &'a $type) -> Self {
                data[..].into()
            }
        }

        impl<'a, T: Element, $($generics)*> From<&'a mut $type> for ViewMut<'a> {
            #[inline]
            fn from(data: &'a mut $type) -> Self {
                (&mut data[..]).into()
            }
        }
    )+};
}
like_slices!([] Vec<T>, [const N: usize] [T; N]);
