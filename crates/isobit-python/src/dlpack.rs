//! DLPack's structures, and other libraries' arrays seen through them.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use isobit::gpu::{Buffer, Gpu};
use isobit::{DType, Kind, Layout, View, ViewMut};
use isobit_threads::Cache;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::{raise, raised};

pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
const PINNED: i32 = 3;
const MANAGED: i32 = 13;
pub const READ_ONLY: u64 = 1;
/// The producer made a copy, so that a write would not reach its array.
pub const IS_COPIED: u64 = 2;
/// PyTorch has 32 streams of each priority on a device.
const KEPT_STREAMS: usize = 128;
pub const LEGACY: &CStr = c"dltensor";
pub const VERSIONED: &CStr = c"dltensor_versioned";

/// `DLTensor`.
#[repr(C)]
pub struct DlTensor {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
    pub shape: *const i64,
    pub strides: *const i64,
    pub byte_offset: u64,
}

/// `DLManagedTensor`.
#[repr(C)]
pub struct Legacy {
    pub tensor: DlTensor,
    pub manager: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// `DLManagedTensorVersioned`.
#[repr(C)]
pub struct Versioned {
    pub major: u32,
    pub minor: u32,
    pub manager: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: DlTensor,
}

/// A type's `DLDataTypeCode`.
pub fn code(dtype: DType) -> u8 {
    match dtype.kind() {
        _ if dtype == DType::BF16 => 4,
        Kind::Signed => 0,
        Kind::Unsigned => 1,
        Kind::Float => 2,
        Kind::Complex => 5,
        Kind::Bool => 6,
    }
}

impl DlTensor {
    /// The tensor in a capsule that nobody has consumed, and its flags.
    pub fn of<'a>(capsule: &'a Bound<PyCapsule>) -> PyResult<(&'a Self, u64)> {
        // SAFETY: a capsule with one of DLPack's names holds that structure. Every version of
        // the new one begins with its number.
        unsafe {
            if !capsule.is_valid_checked(Some(VERSIONED)) {
                let managed = capsule.pointer_checked(Some(LEGACY))?.cast::<Legacy>().as_ref();
                return Ok((&managed.tensor, 0));
            }
            let pointer = capsule.pointer_checked(Some(VERSIONED))?;
            let major = pointer.cast::<u32>().read();
            if major != 1 {
                raise!(PyBufferError, "the array has DLPack version {major}; isobit reads 1");
            }
            let managed = pointer.cast::<Versioned>().as_ref();
            Ok((&managed.tensor, managed.flags))
        }
    }

    fn dtype(&self) -> PyResult<DType> {
        let kind = self.code;
        let bits = usize::from(self.bits);
        let is_it = |dtype: &DType| (code(*dtype), 8 * dtype.size(), 1) == (kind, bits, self.lanes);
        match DType::ALL.into_iter().find(is_it) {
            Some(dtype) => Ok(dtype),
            None => {
                raise!(PyTypeError, "isobit has no type for DLPack's code {kind} of {bits} bits")
            }
        }
    }

    /// # Safety
    /// `shape` and `strides` are null or point at `ndim` numbers.
    unsafe fn layout(&self) -> PyResult<Layout> {
        let Ok(rank @ 1..) = usize::try_from(self.ndim) else { return Ok(Layout::scalar()) };
        if self.shape.is_null() {
            raise!(PyValueError, "an array of {rank} axes has a null pointer for its shape");
        }
        // CuPy divides a stride in bytes by the element's size as if it were unsigned, so a negative
        // one arrives as a huge one. Going back to bytes restores its sign, and changes no other.
        let size = i64::from(self.bits / 8).max(1);
        let signed = |stride: &i64| stride.wrapping_mul(size) / size;
        // SAFETY: the caller's terms. A negative extent reads as a huge one, which is refused.
        let layout = unsafe {
            let shape = std::slice::from_raw_parts(self.shape.cast(), rank);
            match self.strides.is_null() {
                true => Layout::row_major(shape),
                false => {
                    let strides = std::slice::from_raw_parts(self.strides, rank);
                    Layout::strided(
                        shape,
                        &strides.iter().map(signed).collect::<smallvec::SmallVec<[_; 8]>>(),
                    )
                }
            }
        };
        layout.map_err(raised)
    }
}

/// A stream of a CUDA device's primary context.
pub struct CudaStream {
    index: i32,
    /// The device's name.
    pub device: String,
    pub gpu: Gpu,
}

impl CudaStream {
    /// The one with this `CUstream`, which a library has just named as its current one.
    pub fn get(py: Python, index: i32, stream: usize) -> PyResult<Arc<Self>> {
        static KNOWN: Cache<Arc<CudaStream>> = Cache::new(KEPT_STREAMS);
        let is_it = |known: &Self| known.index == index && known.gpu.queue() == stream;
        if let Some(known) = KNOWN.find(|known| is_it(known).then(|| known.clone())) {
            return Ok(known);
        }
        let device = format!("cuda:{index}");
        let opened = crate::plan::open(py, &device, true)?;
        let Some(gpu) = opened.gpu() else { raise!(PyBufferError, "{device} is no GPU") };
        // SAFETY: the stream is of the primary context, and is used only during calls that name it.
        let gpu = unsafe { gpu.with_queue(stream) }.map_err(raised)?;
        let new = Arc::new(Self { index, device, gpu });
        KNOWN.insert(new.clone());
        Ok(new)
    }
}

/// Where the elements of another library's array are.
pub struct Elements {
    dtype: DType,
    layout: Layout,
    origin: usize,
    /// On a GPU: the bytes that the layout reaches, and the element of them that is its origin.
    buffer: Option<(Buffer, u64)>,
    writable: bool,
}

/// The memory behind a DLPack capsule, for as long as this lives.
///
/// The capsule is kept and not renamed, so that its own destructor calls the producer's deleter.
#[pyclass(frozen, module = "isobit._native")]
pub struct Borrowed {
    pub elements: Elements,
    _capsule: Py<PyCapsule>,
}

#[pymethods]
impl Borrowed {
    /// `stream` is the `CUstream` that was named to the producer; work on the array goes on it.
    #[new]
    fn new(capsule: Bound<PyCapsule>, stream: usize) -> PyResult<Self> {
        let (tensor, flags) = DlTensor::of(&capsule)?;
        let stream = || CudaStream::get(capsule.py(), tensor.device_id, stream);
        // SAFETY: DLPack's terms, and the capsule is kept.
        let elements =
            unsafe { Elements::new(tensor, flags & (READ_ONLY | IS_COPIED) == 0, stream) }?;
        Ok(Self { elements, _capsule: capsule.unbind() })
    }

    /// Waits for the work on its stream.
    fn wait(&self, py: Python) -> PyResult<()> {
        let Some((buffer, _)) = &self.elements.buffer else { return Ok(()) };
        py.detach(|| buffer.gpu().finish()).map_err(raised)
    }
}

impl Elements {
    /// Those of a tensor. If it is on a GPU, work on it goes on the `stream`.
    ///
    /// # Safety
    /// The tensor keeps DLPack's terms, and its memory outlives the result.
    pub unsafe fn new(
        tensor: &DlTensor,
        writable: bool,
        stream: impl FnOnce() -> PyResult<Arc<CudaStream>>,
    ) -> PyResult<Self> {
        let dtype = tensor.dtype()?;
        // SAFETY: DLPack's terms.
        let layout = unsafe { tensor.layout() }?;
        if tensor.data.is_null() && layout.size() > 0 {
            raise!(PyValueError, "an array has elements but no memory: its data pointer is null");
        }
        let origin = (tensor.data as usize).wrapping_add(tensor.byte_offset as usize);
        let buffer = match tensor.device_type {
            CPU | PINNED => None,
            CUDA | MANAGED => {
                let (low, high) = layout.span().unwrap_or((0, -1));
                let size = dtype.size() as i64;
                let start = origin.wrapping_add_signed(low.wrapping_mul(size) as isize);
                let bytes = (high - low + 1).saturating_mul(size) as u64;
                // SAFETY: the producer's memory and stream are of the device's primary context.
                // The package keeps the memory until the work is done, or frees it in stream order.
                let buffer = unsafe { stream()?.gpu.adopt(start, bytes) };
                Some((buffer, low.unsigned_abs()))
            }
            other => {
                raise!(PyBufferError, "isobit cannot use memory of DLPack device type {other}")
            }
        };
        Ok(Self { dtype, layout, origin, buffer, writable })
    }

    /// Whether it has this type and shape, in C order.
    pub fn is_dense(&self, dtype: DType, shape: &[u64]) -> bool {
        self.dtype == dtype && self.layout.is_row_major() && *self.layout.shape() == *shape
    }

    pub fn is_writable(&self) -> bool {
        self.writable
    }

    /// The bytes from its origin to the end of its last element.
    pub fn reach(&self) -> i64 {
        let size = self.dtype.size() as i64;
        self.layout.span().map_or(0, |(_, high)| (high + 1).saturating_mul(size))
    }

    pub fn view(&self) -> PyResult<View<'_>> {
        let dtype = self.dtype;
        let layout = self.layout.clone();
        match &self.buffer {
            Some((buffer, offset)) => View::on_device(buffer, dtype, layout, *offset),
            // SAFETY: the terms of `new`.
            None => unsafe { View::from_raw(self.origin as *const u8, dtype, layout) },
        }
        .map_err(raised)
    }

    pub fn view_mut(&self) -> PyResult<ViewMut<'_>> {
        if !self.writable {
            raise!(PyValueError, "`out` is read-only, or its library hands over only a copy");
        }
        let dtype = self.dtype;
        let layout = self.layout.clone();
        match &self.buffer {
            Some((buffer, offset)) => ViewMut::on_device(buffer, dtype, layout, *offset),
            // SAFETY: the terms of `new`, and the producer lets it be written.
            None => unsafe { ViewMut::from_raw(self.origin as *mut u8, dtype, layout) },
        }
        .map_err(raised)
    }
}
