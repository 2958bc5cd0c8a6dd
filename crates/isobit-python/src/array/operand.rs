//! Python's objects as the operands of a function, and as types and shapes.
#![allow(unsafe_code)]

use isobit::{DType, Scalar};
use isobit_lazy::short::Real;
use isobit_lazy::{Argument, Shape};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt, PyList, PyTuple};
use pyo3::{ffi, intern};
use smallvec::SmallVec;

use super::object::Ndarray;
use super::{Object, creation, scalar};
use crate::error::raise;
use crate::ndarray::dtype_of;

/// NumPy's limit.
pub const MOST_AXES: usize = 64;

/// An operand that needs no conversion: one of our arrays, a scalar, or one of Python's numbers.
#[inline(always)]
pub fn plain<'a>(object: &'a Object) -> Option<Argument<'a>> {
    if let Some(array) = Ndarray::exactly(object) {
        Some(Argument::Array(array.array()))
    } else if let Some(number) = float(object) {
        Some(Argument::Number(Scalar::Float(number)))
    } else if let Some(number) = small_integer(object) {
        Some(Argument::Number(Scalar::Int(number.into())))
    } else if let Some(element) = scalar::element_of(object) {
        Some(Argument::Element(element))
    } else {
        unusual(object)
    }
}

/// One of Python's real numbers or of our scalars, if operators have a quick way for it.
#[inline(always)]
pub fn real(object: &Object) -> Option<Real> {
    if let Some(number) = float(object) {
        Some(Real::Float(None, number))
    } else if object.is_exact_instance_of::<PyInt>() {
        Some(Real::Integer(None, small_integer(object)?))
    } else {
        scalar::real_of(object)
    }
}

/// The value of a `float`. A cast that fails would take a reference to the class, for its error.
#[inline(always)]
pub fn float(object: &Object) -> Option<f64> {
    // SAFETY: it is a live `float`, for which the call cannot fail.
    object
        .is_exact_instance_of::<PyFloat>()
        .then(|| unsafe { ffi::PyFloat_AsDouble(object.as_ptr()) })
}

/// The value of an `int` that fits in 64 bits.
#[inline(always)]
pub fn small_integer(object: &Object) -> Option<i64> {
    if !object.is_exact_instance_of::<PyInt>() {
        return None;
    }
    let mut overflow = 0;
    // SAFETY: it is a live `int`, for which the call cannot fail.
    let value = unsafe { ffi::PyLong_AsLongLongAndOverflow(object.as_ptr(), &raw mut overflow) };
    (overflow == 0).then_some(value)
}

#[inline(never)]
fn unusual<'a>(object: &'a Object) -> Option<Argument<'a>> {
    Some(Argument::Number(if let Ok(truth) = object.cast_exact::<PyBool>() {
        Scalar::Bool(truth.is_true())
    } else if let Ok(number) = object.cast_exact::<PyComplex>() {
        Scalar::Complex(number.real(), number.imag())
    } else if object.is_exact_instance_of::<PyInt>() {
        object.extract().map(Scalar::Int).or_else(|_| object.extract().map(Scalar::Float)).ok()?
    } else {
        return Ndarray::of(object).map(|array| Argument::Array(array.array()));
    }))
}

/// The object if it is [`plain`], and else an array of its values.
pub fn made_plain<'py>(object: &Object<'py>) -> PyResult<Object<'py>> {
    if plain(object).is_some() { Ok(object.clone()) } else { creation::to_array(object, None) }
}

/// Calls `work` with the objects as operands.
#[inline]
pub fn with_operands<R>(
    objects: &[&Object],
    work: impl FnOnce(&[Argument]) -> PyResult<R>,
) -> PyResult<R> {
    if let [x] = *objects
        && let Some(x) = plain(x)
    {
        return work(&[x]);
    }
    if let [x, y] = *objects
        && let Some(x) = plain(x)
        && let Some(y) = plain(y)
    {
        return work(&[x, y]);
    }
    let converted: Vec<_>;
    let mut arguments = SmallVec::<[Argument; 3]>::new();
    for object in objects {
        let Some(argument) = plain(object) else { break };
        arguments.push(argument);
    }
    if arguments.len() < objects.len() {
        converted = objects.iter().map(|object| made_plain(object)).collect::<PyResult<_>>()?;
        arguments = converted.iter().filter_map(plain).collect();
    }
    work(&arguments)
}

/// Whether it is another library's object that takes over the operators and ufuncs that it is in.
pub fn overrides(object: &Object) -> PyResult<bool> {
    let py = object.py();
    if plain(object).is_some()
        || object.is_instance_of::<PyList>()
        || object.is_instance_of::<PyTuple>()
    {
        return Ok(false);
    }
    if object.is_instance_of::<PyUntypedArray>() {
        return Ok(!object.is_exact_instance_of::<PyUntypedArray>()
            && object.hasattr(intern!(py, "mask"))?);
    }
    object.get_type().hasattr(intern!(py, "__array_ufunc__"))
}

/// The type that anything which `numpy.dtype` takes stands for.
pub fn dtype(object: &Object) -> PyResult<DType> {
    if let Some(dtype) = scalar::dtype_of_class(object.as_ptr().cast()) {
        return Ok(dtype);
    }
    match object.cast::<PyArrayDescr>() {
        Ok(descriptor) => dtype_described(descriptor),
        Err(_) => dtype_described(&PyArrayDescr::new(object.py(), object)?),
    }
}

/// Our type for one of NumPy's in either byte order.
pub fn dtype_described(descriptor: &Bound<PyArrayDescr>) -> PyResult<DType> {
    if descriptor.is_native_byteorder() == Some(false) {
        return dtype_described(descriptor.call_method1("newbyteorder", ("=",))?.cast()?);
    }
    match dtype_of(descriptor) {
        Some(dtype) => Ok(dtype),
        None => raise!(
            PyTypeError,
            "isobit.numpy has no arrays of {descriptor}: it takes bools, integers of up to 64 bits, and \
             real or complex floats of up to double precision. Keep other data in NumPy's own arrays"
        ),
    }
}

/// An integer, or a sequence of them.
pub fn integers(object: &Object) -> PyResult<SmallVec<[i64; 4]>> {
    let one = |object: &Object| small_integer(object).map_or_else(|| object.extract(), Ok);
    if let Ok(tuple) = object.cast::<PyTuple>() {
        return tuple.iter().map(|item| one(&item)).collect();
    }
    if object.is_instance_of::<PyInt>() {
        return Ok([one(object)?][..].into());
    }
    match object.try_iter() {
        Ok(items) => items.map(|item| one(&item?)).collect(),
        Err(_) => Ok([one(object)?][..].into()),
    }
}

pub fn shape(object: &Object) -> PyResult<Shape> {
    checked_shape(&integers(object)?)
}

pub fn checked_shape(extents: &[i64]) -> PyResult<Shape> {
    if extents.iter().any(|&extent| extent < 0) {
        raise!(PyValueError, "negative dimensions are not allowed");
    }
    if extents.len() > MOST_AXES {
        raise!(PyValueError, "an array has at most {MOST_AXES} dimensions, not {}", extents.len());
    }
    // With room for the bytes of the largest element.
    if extents.iter().try_fold(16_i64, |size, &extent| size.checked_mul(extent.max(1))).is_none() {
        raise!(PyValueError, "array is too big");
    }
    Ok(extents.iter().map(|&extent| extent as u64).collect())
}
