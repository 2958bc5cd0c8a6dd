//! Arrays: those that own their memory, and views of anybody's.

mod element;
mod host;
#[cfg(feature = "ndarray")]
mod ndarray;
mod transfer;
mod view;

use std::borrow::Cow;

pub use element::Element;
pub(crate) use host::HostMemory;
use isobit_cpu::Span;
use isobit_gpu::Buffer;
pub(crate) use transfer::{is_compact, transfer};
pub(crate) use view::{Backing, reach};
pub use view::{View, ViewMut};

use crate::error::{Result, reject};
use crate::{DType, Device, Layout};

/// An array that owns its memory, on the host or on a GPU. It has no padding.
#[derive(Debug)]
pub struct Tensor {
    dtype: DType,
    layout: Layout,
    /// The byte at offset 0 of the layout.
    origin: usize,
    storage: TensorMemory,
}

#[derive(Debug)]
enum TensorMemory {
    Host(HostMemory),
    Device(Buffer),
}

impl Tensor {
    /// Zeros in C order, on the GPU if `device` is one and else on the host.
    pub fn zeros(dtype: DType, shape: &[u64], device: &Device) -> Result<Self> {
        Self::with_layout(dtype, Layout::row_major(shape)?, device)
    }

    /// Zeros in any layout, with memory from its least offset to its greatest.
    pub fn with_layout(dtype: DType, layout: Layout, device: &Device) -> Result<Self> {
        let mut tensor = Self::unfilled(dtype, layout, device)?;
        if device.gpu().is_some() {
            let distinct = tensor.layout.filter();
            crate::clear(&mut tensor.view_mut().relaid((distinct, 0)), device)?;
        }
        Ok(tensor)
    }

    /// [`Tensor::with_layout`] for an output: on a GPU, its contents are unspecified.
    pub fn unfilled(dtype: DType, layout: Layout, device: &Device) -> Result<Self> {
        Self::allocate(dtype, layout, device, HostMemory::new)
    }

    /// [`Tensor::unfilled`], with unspecified contents on the host too. All of it is to be written.
    #[doc(hidden)]
    pub fn to_overwrite(dtype: DType, layout: Layout, device: &Device) -> Result<Self> {
        Self::allocate(dtype, layout, device, HostMemory::unfilled)
    }

    fn allocate(
        dtype: DType,
        layout: Layout,
        device: &Device,
        on_host: fn(u64) -> Result<HostMemory>,
    ) -> Result<Self> {
        let reach = view::reach(&layout, dtype)?;
        let bytes = reach.end.abs_diff(reach.start);
        let storage = match device.gpu() {
            Some(gpu) => TensorMemory::Device(gpu.allocate(bytes)?),
            None => TensorMemory::Host(on_host(bytes)?),
        };
        Ok(Self { dtype, layout, origin: reach.start.unsigned_abs() as usize, storage })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The offsets of the elements.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The extent of each axis.
    pub fn shape(&self) -> isobit_layout::Shape {
        self.layout.shape()
    }

    /// Its elements, to read.
    #[inline]
    pub fn view(&self) -> View<'_> {
        let place = match &self.storage {
            TensorMemory::Host(memory) => Backing::Host(Span::new(memory.bytes())),
            TensorMemory::Device(buffer) => Backing::Device(buffer),
        };
        View { dtype: self.dtype, layout: Cow::Borrowed(&self.layout), place, origin: self.origin }
    }

    /// Its elements, to write.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let place = match &mut self.storage {
            TensorMemory::Host(memory) => Backing::Host(Span::new_mut(memory.bytes_mut())),
            TensorMemory::Device(buffer) => Backing::Device(buffer),
        };
        ViewMut(View {
            dtype: self.dtype,
            layout: Cow::Borrowed(&self.layout),
            place,
            origin: self.origin,
        })
    }

    /// Its memory, if it is on the host.
    pub fn bytes(&self) -> Option<&[u8]> {
        match &self.storage {
            TensorMemory::Host(memory) => Some(memory.bytes()),
            TensorMemory::Device(_) => None,
        }
    }

    /// Its memory, to write, if it is on the host.
    pub fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        match &mut self.storage {
            TensorMemory::Host(memory) => Some(memory.bytes_mut()),
            TensorMemory::Device(_) => None,
        }
    }

    /// Its elements, if it is on the host and in C order. For bools, use [`Tensor::to_vec`].
    pub fn as_slice<T: Element + bytemuck::Pod>(&self) -> Result<&[T]> {
        match self.bytes() {
            _ if T::DTYPE != self.dtype => {
                reject!("the tensor holds {}, not {}", self.dtype, T::DTYPE)
            }
            Some([]) => Ok(&[]),
            Some(bytes) if self.layout.is_row_major() => Ok(bytemuck::cast_slice(bytes)),
            _ => reject!("the tensor is not on the host in C order; `to_vec` copies it"),
        }
    }

    /// A copy of its elements in C order.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }
}

impl<'a> From<&'a Tensor> for View<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        tensor.view()
    }
}

impl<'a> From<&'a mut Tensor> for ViewMut<'a> {
    fn from(tensor: &'a mut Tensor) -> Self {
        tensor.view_mut()
    }
}
