//! NumPy's arrays, through its C interface.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr::null_mut;

use isobit::{DType, Layout, Tensor, View, ViewMut};
use numpy::npyffi::{NPY_ARRAY_WRITEABLE, NpyTypes, PY_ARRAY_API, get_type_object};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use smallvec::SmallVec;

use crate::allocation::DeviceArray;
use crate::error::{raise, raised};

/// The numbers of the types that other packages add to NumPy start here.
const FIRST_USER_TYPE: c_int = 256;

/// isobit's type for one of NumPy's, if it has one and the byte order is native.
pub fn dtype_of(descriptor: &Bound<PyArrayDescr>) -> Option<DType> {
    if descriptor.is_native_byteorder() == Some(false) {
        return None;
    }
    if descriptor.num() >= FIRST_USER_TYPE {
        let is_bfloat = descriptor.typeobj().name().is_ok_and(|name| name == "bfloat16");
        return is_bfloat.then_some(DType::BF16);
    }
    Some(match (descriptor.kind(), descriptor.itemsize()) {
        (b'f', 8) => DType::F64,
        (b'f', 4) => DType::F32,
        (b'f', 2) => DType::F16,
        (b'i', 8) => DType::I64,
        (b'i', 4) => DType::I32,
        (b'i', 2) => DType::I16,
        (b'i', 1) => DType::I8,
        (b'u', 8) => DType::U64,
        (b'u', 4) => DType::U32,
        (b'u', 2) => DType::U16,
        (b'u', 1) => DType::U8,
        (b'b', 1) => DType::Bool,
        (b'c', 16) => DType::C128,
        (b'c', 8) => DType::C64,
        _ => return None,
    })
}

pub fn descriptor_of(py: Python<'_>, dtype: DType) -> PyResult<Bound<'_, PyArrayDescr>> {
    const COUNT: usize = DType::ALL.len();
    static KNOWN: [PyOnceLock<Py<PyArrayDescr>>; COUNT] = [const { PyOnceLock::new() }; COUNT];
    let find = || {
        if dtype == DType::BF16 && py.import("ml_dtypes").is_err() {
            raise!(PyTypeError, "a bf16 result needs the package ml_dtypes, or a cast to f32");
        }
        PyArrayDescr::new(py, dtype.numpy_name()).map(Bound::unbind)
    };
    Ok(KNOWN[dtype as usize].get_or_try_init(py, find)?.bind(py).clone())
}

/// The elements of an `ndarray` itself, not of a subclass, if kernels can address them.
#[inline]
pub fn elements(value: &Bound<PyAny>) -> Option<(*mut u8, DType, Layout, c_int)> {
    // SAFETY: the type is NumPy's array type, and the object is live.
    let array = unsafe {
        let array_type = get_type_object(value.py(), NpyTypes::PyArray_Type);
        (value.get_type_ptr() == array_type).then(|| value.cast_unchecked::<PyUntypedArray>())?
    };
    let dtype = dtype_of(&array.dtype()).filter(|_| array.is_aligned())?;
    let shift = dtype.size().trailing_zeros();
    let mut shape = SmallVec::<[u64; 4]>::new();
    let mut strides = SmallVec::<[i64; 4]>::new();
    for (&extent, &bytes) in array.shape().iter().zip(array.strides()) {
        if extent > 1 && bytes.trailing_zeros() < shift {
            return None;
        }
        shape.push(extent as u64);
        strides.push(bytes as i64 >> shift);
    }
    // SAFETY: it is a live array.
    let fields = unsafe { &(*array.as_array_ptr()).fields };
    Some((fields.data.cast(), dtype, Layout::strided(&shape, &strides).ok()?, fields.flags))
}

/// `value` with no copy, if it is an aligned `ndarray` of one of isobit's types.
#[inline]
pub fn view<'a>(value: &'a Bound<PyAny>) -> Option<View<'a>> {
    let (origin, dtype, layout, _) = elements(value)?;
    // SAFETY: the array keeps its memory while it is referred to. As with NumPy's own functions, the
    // program must not write it from another thread during a call.
    unsafe { View::from_raw(origin, dtype, layout) }.ok()
}

/// [`view`], to write.
#[inline]
pub fn view_mut<'a>(value: &'a Bound<PyAny>) -> PyResult<Option<ViewMut<'a>>> {
    let Some((origin, dtype, layout, flags)) = elements(value) else { return Ok(None) };
    if flags & NPY_ARRAY_WRITEABLE == 0 {
        raise!(PyValueError, "`out` is read-only");
    }
    // SAFETY: as in `view`, and the array can be written.
    unsafe { ViewMut::from_raw(origin, dtype, layout) }.map(Some).map_err(raised)
}

/// NumPy's `empty`. Its allocator asks for huge pages from 4 MB on, and reuses freed blocks.
pub fn empty<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[u64],
    fortran: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let mut extents: SmallVec<[isize; 4]> = shape.iter().map(|&extent| extent as isize).collect();
    let descriptor = descriptor_of(py, dtype)?.into_dtype_ptr();
    // SAFETY: the call takes over the descriptor, reads the extents, and gives a new reference or
    // sets an exception. With no strides and no data, its flags only choose the order.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            get_type_object(py, NpyTypes::PyArray_Type),
            descriptor,
            extents.len() as c_int,
            extents.as_mut_ptr(),
            null_mut(),
            null_mut(),
            fortran.into(),
            null_mut(),
        );
        Bound::from_owned_ptr_or_err(py, array)
    }
}

/// A NumPy array that takes over a tensor, which is on the host in C order.
pub fn adopt(py: Python<'_>, tensor: Tensor) -> PyResult<Bound<'_, PyAny>> {
    assert!(tensor.bytes().is_some() && tensor.layout().is_row_major());
    let mut extents: SmallVec<[isize; 4]> =
        tensor.shape().iter().map(|&extent| extent as isize).collect();
    let descriptor = descriptor_of(py, tensor.dtype())?;
    let owner = Bound::new(py, DeviceArray::of(tensor, None))?;
    // SAFETY: as in `empty`. The elements lie in C order from the origin on, and the second call
    // takes over the reference to their owner, even if it fails.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            get_type_object(py, NpyTypes::PyArray_Type),
            descriptor.into_dtype_ptr(),
            extents.len() as c_int,
            extents.as_mut_ptr(),
            null_mut(),
            owner.get().origin(),
            NPY_ARRAY_WRITEABLE,
            null_mut(),
        );
        let array = Bound::from_owned_ptr_or_err(py, array)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_ptr().cast(), owner.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// A NumPy scalar as an array of no axes, which keeps its type. Anything else is left as it is.
#[inline]
pub fn strengthen(value: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    let py = value.py();
    // SAFETY: the object is live, and is converted only if it is one of NumPy's scalars.
    unsafe {
        if value.get_type_ptr() == get_type_object(py, NpyTypes::PyArray_Type) {
            return Ok(value);
        }
        let scalar_type = get_type_object(py, NpyTypes::PyGenericArrType_Type);
        if pyo3::ffi::PyObject_TypeCheck(value.as_ptr(), scalar_type) == 0 {
            return Ok(value);
        }
        let array = PY_ARRAY_API.PyArray_FromScalar(py, value.as_ptr(), null_mut());
        Bound::from_owned_ptr_or_err(py, array)
    }
}
