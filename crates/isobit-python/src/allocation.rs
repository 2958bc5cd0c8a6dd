//! Results in isobit's own memory, handed to other libraries through DLPack.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use isobit::{Device, Layout};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use crate::dlpack::{self, CudaStream, LEGACY, Legacy, VERSIONED, Versioned};
use crate::error::{dtype_named, raise, raised};

/// An array in C order that another library's `from_dlpack` takes with no copy.
#[pyclass(frozen, module = "isobit")]
pub struct DeviceArray {
    tensor: Arc<isobit::Tensor>,
    origin: usize,
    device: (i32, i32),
}

/// One of DLPack's two structures that hand a tensor over.
pub trait Managed {
    /// The name of its capsule, until a consumer takes it.
    const NAME: &CStr;
    /// The older one has no flags.
    fn new(tensor: dlpack::DlTensor, flags: u64) -> Self;
}

impl Managed for Legacy {
    const NAME: &CStr = LEGACY;
    fn new(tensor: dlpack::DlTensor, _flags: u64) -> Self {
        Self { tensor, manager: null_mut(), deleter: Some(delete) }
    }
}

impl Managed for Versioned {
    const NAME: &CStr = VERSIONED;
    fn new(tensor: dlpack::DlTensor, flags: u64) -> Self {
        Self { major: 1, minor: 0, manager: null_mut(), deleter: Some(delete), flags, tensor }
    }
}

/// The structure, followed by what it points at.
#[repr(C)]
struct Exported<M> {
    managed: M,
    _kept: Box<dyn Send>,
}

/// # Safety
/// `managed` came from `capsule`, and is not used again.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: the caller's terms; it is the first field of an `Exported`.
    drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
}

/// Frees a tensor that no consumer took; one that takes it renames the capsule.
unsafe extern "C" fn delete_unused<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls this once, with what `capsule` made.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::NAME.as_ptr()) != 0 {
            delete::<M>(ffi::PyCapsule_GetPointer(capsule, M::NAME.as_ptr()).cast());
        }
    }
}

#[pymethods]
impl DeviceArray {
    /// Unspecified contents, on the CUDA device with this index or else on the host.
    #[new]
    fn new(py: Python, dtype: &str, shape: Vec<u64>, cuda: Option<i32>) -> PyResult<Self> {
        let dtype = dtype_named(dtype)?;
        let device = match cuda {
            Some(index) => CudaStream::get(py, index, 0)?.gpu.clone().into(),
            None => Device::cpu(),
        };
        let layout = Layout::row_major(&shape).map_err(raised)?;
        Ok(Self::of(isobit::Tensor::unfilled(dtype, layout, &device).map_err(raised)?, cuda))
    }

    /// NumPy's name for the type of the elements.
    #[getter]
    fn dtype(&self) -> &'static str {
        self.tensor.dtype().numpy_name()
    }

    /// The extent of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.tensor.shape())
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        self.device
    }

    /// The array is complete when a call returns it, so no stream has to wait.
    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        _ = stream;
        if copy == Some(true) || dl_device.is_some_and(|wanted| wanted != self.device) {
            raise!(PyBufferError, "isobit hands an array over where it is, with no copy");
        }
        match max_version {
            Some((1.., _)) => self.export::<Versioned>(py),
            _ => self.export::<Legacy>(py),
        }
    }
}

impl DeviceArray {
    /// Takes over a tensor in C order, which is on the CUDA device with this index or else on the host.
    pub fn of(mut tensor: isobit::Tensor, cuda: Option<i32>) -> Self {
        let view = tensor.view_mut();
        let origin = match view.view().buffer() {
            Some((buffer, _)) => buffer.handle(),
            None => view.view().as_ptr().map_or(0, |origin| origin as usize),
        };
        let device = cuda.map_or((dlpack::CPU, 0), |index| (dlpack::CUDA, index));
        Self { tensor: Arc::new(tensor), origin, device }
    }

    /// The address of its first element.
    pub fn origin(&self) -> *mut c_void {
        self.origin as *mut c_void
    }

    fn export<'py, M: Managed>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let dtype = self.tensor.dtype();
        let modes = self.tensor.layout().leaves();
        let shape: Vec<_> = modes.iter().map(|mode| mode.extent as i64).collect();
        let strides: Vec<_> = modes.iter().map(|mode| mode.stride).collect();
        let tensor = dlpack::DlTensor {
            data: self.origin(),
            device_type: self.device.0,
            device_id: self.device.1,
            ndim: modes.len() as i32,
            code: dlpack::code(dtype),
            bits: 8 * dtype.size() as u8,
            lanes: 1,
            shape: shape.as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        capsule::<M>(py, tensor, 0, Box::new((shape, strides, self.tensor.clone())))
    }
}

/// The capsule that hands over a tensor. `kept` holds all that the tensor points at.
pub fn capsule<M: Managed>(
    py: Python<'_>,
    tensor: dlpack::DlTensor,
    flags: u64,
    kept: Box<dyn Send>,
) -> PyResult<Bound<'_, PyCapsule>> {
    let exported = Box::leak(Box::new(Exported { managed: M::new(tensor, flags), _kept: kept }));
    let pointer = NonNull::from(exported).cast();
    // SAFETY: the pointer lives until `delete`, which the consumer or the destructor calls.
    unsafe {
        PyCapsule::new_with_pointer_and_destructor(py, pointer, M::NAME, Some(delete_unused::<M>))
    }
}
