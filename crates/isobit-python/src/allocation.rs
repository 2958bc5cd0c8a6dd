//! Results in isobit's own memory, handed to other libraries through DLPack.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use isobit::Layout;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use crate::dlpack::{self, LEGACY};
use crate::error::{dtype_named, raise, raised};

/// An array in C order that another library's `from_dlpack` takes with no copy.
#[pyclass(frozen, module = "isobit")]
pub struct DeviceArray {
    tensor: Arc<isobit::Tensor>,
    origin: usize,
    device: (i32, i32),
}

/// `DLManagedTensor`, followed by what it points at.
#[repr(C)]
struct Exported {
    tensor: dlpack::Tensor,
    manager: *mut c_void,
    deleter: unsafe extern "C" fn(*mut Exported),
    _shape: Vec<i64>,
    _strides: Vec<i64>,
    _memory: Arc<isobit::Tensor>,
}

/// # Safety
/// `exported` came from `__dlpack__`, and is not used again.
unsafe extern "C" fn delete(exported: *mut Exported) {
    // SAFETY: the caller's terms.
    drop(unsafe { Box::from_raw(exported) });
}

/// Frees a tensor that no consumer took; one that takes it renames the capsule.
unsafe extern "C" fn delete_unused(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls this once, with the capsule that `__dlpack__` made.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, LEGACY.as_ptr()) != 0 {
            delete(ffi::PyCapsule_GetPointer(capsule, LEGACY.as_ptr()).cast());
        }
    }
}

#[pymethods]
impl DeviceArray {
    /// Unspecified contents, on the CUDA device with this index or else on the host.
    #[new]
    fn new(py: Python, dtype: &str, shape: Vec<u64>, cuda: Option<i32>) -> PyResult<Self> {
        let name = cuda.map_or("cpu".into(), |index| format!("cuda:{index}"));
        let (dtype, device) = (dtype_named(dtype)?, crate::plan::open(py, &name, true)?);
        let layout = Layout::row_major(&shape).map_err(raised)?;
        let mut tensor = isobit::Tensor::unfilled(dtype, layout, &device).map_err(raised)?;
        let view = tensor.view_mut();
        let origin = match view.view().buffer() {
            Some((buffer, _)) => buffer.handle(),
            None => view.view().as_ptr().map_or(0, |origin| origin as usize),
        };
        let device = cuda.map_or((dlpack::CPU, 0), |index| (dlpack::CUDA, index));
        Ok(Self { tensor: Arc::new(tensor), origin, device })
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
        max_version: Option<&Bound<PyAny>>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        _ = (stream, max_version);
        if copy == Some(true) || dl_device.is_some_and(|wanted| wanted != self.device) {
            raise!(PyBufferError, "isobit hands an array over where it is, with no copy");
        }
        let (dtype, modes) = (self.tensor.dtype(), self.tensor.layout().leaves());
        let shape: Vec<_> = modes.iter().map(|mode| mode.extent as i64).collect();
        let strides: Vec<_> = modes.iter().map(|mode| mode.stride).collect();
        let tensor = dlpack::Tensor {
            data: self.origin as *mut c_void,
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
        let exported = Box::leak(Box::new(Exported {
            tensor,
            manager: null_mut(),
            deleter: delete,
            _shape: shape,
            _strides: strides,
            _memory: self.tensor.clone(),
        }));
        let pointer = NonNull::from(exported).cast();
        // SAFETY: the pointer lives until `delete`, which the consumer or the destructor calls.
        unsafe {
            PyCapsule::new_with_pointer_and_destructor(py, pointer, LEGACY, Some(delete_unused))
        }
    }
}
