//! Memory that is shared with other libraries: NumPy's arrays, buffers and DLPack.
#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use isobit::gpu::{Api, Gpu};
use isobit_lazy::{Argument, Array, DeviceId, Export, Order, Shape, Sharing, Strides, short};
use numpy::npyffi::{NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, get_type_object};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyMemoryView};
use pyo3::{IntoPyObjectExt, ffi, intern};
use smallvec::SmallVec;

use super::creation::{self, MemoryOrder, Request};
use super::engine::{device_named, engine, failed, fetched};
use super::object::{Access, Ndarray, wrap_foreign};
use super::slots::{Arguments, Class, slot};
use super::{Object, operand};
use crate::allocation::capsule;
use crate::dlpack::{self, Borrowed, DlTensor, Legacy, Versioned};
use crate::error::raise;
use crate::ndarray;

const ON_HOST: (i32, i32) = (dlpack::CPU, 0);

/// The object that keeps foreign memory.
struct Owner(ManuallyDrop<Py<PyAny>>);

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        let object = unsafe { ManuallyDrop::take(&mut self.0) };
        // Left to PyO3, the memory would stay until the next call that goes through PyO3.
        Python::try_attach(|py| object.drop_ref(py));
    }
}

/// What keeps the memory of another library's array.
fn owner(object: &Object) -> Arc<dyn Any + Send + Sync> {
    match export_behind(object) {
        Some(export) => export.get().0.owner(),
        None => Arc::new(Owner(ManuallyDrop::new(object.clone().unbind()))),
    }
}

/// Our own export, if that is what one of NumPy's arrays views.
fn export_behind<'py>(object: &Object<'py>) -> Option<Bound<'py, ExportedMemory>> {
    let py = object.py();
    let mut holder = object.clone();
    loop {
        let link = if holder.is_exact_instance_of::<PyUntypedArray>() {
            intern!(py, "base")
        } else if holder.is_exact_instance_of::<PyMemoryView>() {
            intern!(py, "obj")
        } else {
            return holder.cast_into().ok();
        };
        holder = holder.getattr(link).ok()?;
    }
}

/// What keeps the memory of NumPy's view of one of our arrays.
#[pyclass(frozen, module = "isobit._arrays")]
struct ExportedMemory(Export);

fn shape_and_strides(layout: &isobit::Layout) -> (Shape, Strides) {
    layout.leaves().iter().map(|mode| (mode.extent, mode.stride)).unzip()
}

/// An array in the memory of one of NumPy's, if kernels can address its elements.
fn in_numpys(
    object: &Object,
    sharing: Sharing,
    device: DeviceId,
) -> PyResult<Option<(Array, Access)>> {
    let Some((first, dtype, layout, flags)) = ndarray::elements(object) else { return Ok(None) };
    let (shape, strides) = shape_and_strides(&layout);
    // SAFETY: the array keeps its memory while it is referred to.
    let array =
        unsafe { Array::foreign(first, dtype, shape, strides, owner(object), sharing, device) };
    let is_writable = flags & NPY_ARRAY_WRITEABLE != 0;
    Ok(Some((array.map_err(failed)?, if is_writable { Access::Write } else { Access::NeverWrite })))
}

/// Our view of one of NumPy's arrays, if kernels can address its elements.
pub fn shared_with_numpy<'py>(
    object: &Object<'py>,
    device: Option<DeviceId>,
) -> PyResult<Option<Object<'py>>> {
    let shared = in_numpys(object, Sharing::Shared, device.unwrap_or(DeviceId::DEFAULT))?;
    shared.map(|(array, access)| wrap_foreign(object, array, access)).transpose()
}

/// The elements of a new array of NumPy's, which nothing else refers to.
pub fn taken_from_numpy(object: &Object, device: DeviceId) -> PyResult<Array> {
    let dtype = operand::dtype_described(&object.cast::<PyUntypedArray>()?.dtype())?;
    match in_numpys(object, Sharing::Sole, device)? {
        Some((array, _)) => Ok(array),
        None => taken_from_numpy(
            &object.call_method1("astype", (ndarray::descriptor_of(object.py(), dtype)?,))?,
            device,
        ),
    }
}

/// A copy as one of NumPy's arrays, which leaves work on `x` free to wait.
#[pyfunction]
pub fn to_numpy<'py>(x: &Object<'py>) -> PyResult<Object<'py>> {
    let py = x.py();
    let x = creation::to_array(x, None)?;
    let source = fetched(py, Ndarray::from(&x)?.array())?;
    let copy =
        Array::unfilled(source.dtype(), source.shape(), Order::Like(&source), DeviceId::DEFAULT)
            .map_err(failed)?;
    assert!(short::assign(&copy, &Argument::Array(&source)), "both are on the host");
    numpy_view(py, &copy, Access::Write)
}

fn numpy_view<'py>(py: Python<'py>, array: &Array, access: Access) -> PyResult<Object<'py>> {
    let export = engine(py)?.export(array).map_err(failed)?;
    let first = export.first;
    let is_writable = access == Access::Write && !export.is_copy;
    let descriptor = ndarray::descriptor_of(py, array.dtype())?;
    let size = array.dtype().size() as isize;
    let mut extents: SmallVec<[isize; 4]> =
        array.shape().iter().map(|&extent| extent as isize).collect();
    let mut strides: SmallVec<[isize; 4]> =
        export.strides.iter().map(|&stride| stride as isize * size).collect();
    let keeper = Bound::new(py, ExportedMemory(export))?;
    // SAFETY: the first call takes over the descriptor, and gives a new reference or sets an exception.
    // The second takes over the keeper, which holds the elements in their place.
    unsafe {
        let view = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            get_type_object(py, NpyTypes::PyArray_Type),
            descriptor.into_dtype_ptr(),
            extents.len() as c_int,
            extents.as_mut_ptr(),
            strides.as_mut_ptr(),
            first.cast(),
            if is_writable { NPY_ARRAY_WRITEABLE } else { 0 },
            std::ptr::null_mut(),
        );
        let view = Bound::from_owned_ptr_or_err(py, view)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, view.as_ptr().cast(), keeper.into_ptr()) {
            0 => Ok(view),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

fn shared_view<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    let this = Ndarray::from(this)?;
    numpy_view(this.py(), this.array(), this.access())
}

/// `__array__`.
pub fn array_protocol<'py>(
    this: &Object<'py>,
    arguments: &Arguments<'_, 'py>,
) -> PyResult<Object<'py>> {
    let py = this.py();
    let [dtype, copy] = arguments.bind(["dtype", "copy"])?;
    let copy = copy.map(Object::is_truthy).transpose()?;
    let array = if copy == Some(true) { to_numpy(this) } else { shared_view(this) }?;
    let Some(dtype) = dtype else { return Ok(array) };
    let keywords = [("copy", copy.filter(|copy| !copy))].into_py_dict(py)?;
    py.import("numpy")?.call_method("asarray", (array, dtype), Some(&keywords))
}

/// NumPy's view fills the buffer, and so keeps the memory until the buffer is released.
fn fill_buffer(this: &Object, buffer: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
    let view = shared_view(this)?;
    // SAFETY: these are the arguments of `bf_getbuffer`.
    match unsafe { ffi::PyObject_GetBuffer(view.as_ptr(), buffer, flags) } {
        0 => Ok(()),
        _ => Err(PyErr::fetch(this.py())),
    }
}

pub fn add_buffer(class: &mut Class) {
    let fill = slot!((this; buffer: *mut ffi::Py_buffer, flags: c_int) -> c_int, fill_buffer);
    class.slot(ffi::Py_bf_getbuffer, fill);
}

/// DLPack's type and index for a device. An OpenCL device's arrays are handed over on the host.
fn dlpack_place(py: Python, device: DeviceId) -> PyResult<(i32, i32)> {
    let device = engine(py)?.device(device);
    let prefix = format!("{}:", Api::Cuda.name());
    let index =
        device.gpu().map(Gpu::name).and_then(|name| name.strip_prefix(&prefix)?.parse().ok());
    Ok(index.map_or(ON_HOST, |index| (dlpack::CUDA, index)))
}

/// `__dlpack_device__`.
pub fn dlpack_device<'py>(
    this: &Object<'py>,
    arguments: &Arguments<'_, 'py>,
) -> PyResult<Object<'py>> {
    arguments.bind([])?;
    dlpack_place(this.py(), Ndarray::from(this)?.array().device())?.into_bound_py_any(this.py())
}

/// `__dlpack__`. The array is complete when it is handed over, so no stream has to wait.
pub fn dlpack<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let py = this.py();
    let this = Ndarray::from(this)?;
    let [_, version, asked, copy] =
        arguments.bind(["stream", "max_version", "dl_device", "copy"])?;
    let version = version.map(|version| version.extract::<(u32, u32)>()).transpose()?;
    let copy = copy.map(Object::is_truthy).transpose()?;
    let own = dlpack_place(py, this.array().device())?;
    let device = asked.map_or(Ok(own), |asked| asked.extract())?;
    if device != own && (device != ON_HOST || copy == Some(false)) {
        raise!(
            PyBufferError,
            "an array is handed over on its own device, or as a copy on the host"
        );
    }
    let is_copied = copy == Some(true) || device != own;
    let mut array = this.array().clone();
    if is_copied {
        array = creation::copied(py, &array, array.dtype(), MemoryOrder::Keep)?;
    }
    let is_read_only = !is_copied && this.access() != Access::Write;
    let engine = engine(py)?;
    let export =
        if device == ON_HOST { engine.export(&array) } else { engine.export_on_gpu(&array) }
            .map_err(failed)?;
    let shape: Vec<_> = array.shape().iter().map(|&extent| extent as i64).collect();
    let strides = export.strides.to_vec();
    let tensor = DlTensor {
        data: export.first.cast(),
        device_type: device.0,
        device_id: device.1,
        ndim: shape.len() as i32,
        code: dlpack::code(array.dtype()),
        bits: 8 * array.dtype().size() as u8,
        lanes: 1,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        byte_offset: 0,
    };
    let flags = if is_copied {
        dlpack::IS_COPIED
    } else if is_read_only {
        dlpack::READ_ONLY
    } else {
        0
    };
    let kept = Box::new((shape, strides, export));
    Ok(match version {
        Some((1.., _)) => capsule::<Versioned>(py, tensor, flags, kept),
        _ if is_read_only => {
            raise!(PyBufferError, "a read-only array needs DLPack 1, which can say that it is one")
        }
        _ => capsule::<Legacy>(py, tensor, flags, kept),
    }?
    .into_any())
}

/// The index of the CUDA device that another library's array is on.
fn cuda_index(object: &Object) -> PyResult<Option<i32>> {
    object.py().import("isobit._dlpack")?.call_method1("_cuda_index", (object,))?.extract()
}

pub fn is_on_cuda(object: &Object) -> PyResult<bool> {
    let has_protocol = object.get_type().hasattr(intern!(object.py(), "__dlpack_device__"))?;
    Ok(has_protocol && cuda_index(object)?.is_some())
}

/// Our view of another library's array. One on the host is put on `device`.
pub fn shared_by_dlpack<'py>(
    object: &Object<'py>,
    device: Option<DeviceId>,
) -> PyResult<Object<'py>> {
    let py = object.py();
    let engine = engine(py)?;
    let name = cuda_index(object)?
        .map(|index| format!("cuda:{index}").into_bound_py_any(py))
        .transpose()?;
    let cuda = device_named(py, name.as_ref())?;
    let gpu = cuda.and_then(|device| engine.device(device).gpu().cloned());
    // The producer orders its work before our stream.
    let stream = gpu.as_ref().map_or(0, Gpu::queue);
    let (lent, is_immutable): (Object, bool) =
        py.import("isobit._dlpack")?.call_method1("lend", (object, stream))?.extract()?;
    let elements = &lent.cast::<Borrowed>()?.get().elements;
    let view = elements.view()?;
    let dtype = view.dtype();
    let (shape, strides) = shape_and_strides(view.layout());
    let array = match (cuda.zip(gpu), view.buffer(), view.as_ptr()) {
        (Some((device, gpu)), Some((buffer, first)), _) => {
            // SAFETY: the memory is of the device's primary context, and the owner keeps it.
            let buffer = unsafe { gpu.adopt(buffer.handle(), buffer.size()) };
            Array::foreign_on_gpu(buffer, first, dtype, shape, strides, owner(&lent), device)
        }
        (_, _, Some(first)) => {
            let device = device.unwrap_or(DeviceId::DEFAULT);
            // SAFETY: the owner keeps the memory.
            unsafe {
                Array::foreign(
                    first.cast_mut(),
                    dtype,
                    shape,
                    strides,
                    owner(&lent),
                    Sharing::Shared,
                    device,
                )
            }
        }
        _ => raise!(PyBufferError, "an array is not on the device that it names"),
    };
    let access =
        if elements.is_writable() && !is_immutable { Access::Write } else { Access::NeverWrite };
    wrap_foreign(object, array.map_err(failed)?, access)
}

/// An array in the memory of any library's that has `__dlpack__`, or a copy if that is asked for.
#[pyfunction]
#[pyo3(signature = (x, /, *, device=None, copy=None))]
pub fn from_dlpack<'py>(
    x: &Object<'py>,
    device: Option<&Object>,
    copy: Option<bool>,
) -> PyResult<Object<'py>> {
    let device = device_named(x.py(), device)?;
    let shared = match Ndarray::of(x) {
        Some(own) => own.viewed(own.array().clone())?,
        None => shared_by_dlpack(x, device)?,
    };
    Request { device, copy, ..Request::ANY }.of_array(&shared)
}
