//! An array's attributes, and its conversions to Python's numbers.
#![allow(unsafe_code)]

use std::ffi::c_int;

use isobit::Kind;
use isobit_lazy::Array;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyTuple};
use pyo3::{IntoPyObjectExt, ffi, intern};

use super::engine::{name_of, only_element};
use super::object::{Access, Ndarray};
use super::scalar::scalar;
use super::slots::{Attribute, Class, slot};
use super::{Object, creation, exchange, operand, store, views};
use crate::error::raise;
use crate::ndarray::descriptor_of;

/// A getter that gives `$value`, in which `$array` is the array.
macro_rules! getter {
    (|$array:ident| $value:expr) => {
        |this| {
            let $array = Ndarray::from(this)?.array();
            $value.into_bound_py_any(this.py())
        }
    };
}

pub const ATTRIBUTES: &[Attribute] = &[
    Attribute(c"shape", shape, Some(set_shape)),
    Attribute(c"dtype", dtype, None),
    Attribute(c"ndim", getter!(|array| array.shape().len()), None),
    Attribute(c"size", getter!(|array| array.size()), None),
    Attribute(c"strides", strides, None),
    Attribute(c"itemsize", getter!(|array| array.dtype().size()), None),
    Attribute(c"nbytes", getter!(|array| array.size() * array.dtype().size() as u64), None),
    Attribute(c"device", device, None),
    Attribute(c"base", |this| Ndarray::from(this)?.base().into_bound_py_any(this.py()), None),
    Attribute(c"T", |this| view(this, views::transposed), None),
    Attribute(c"mT", |this| view(this, matrix_transposed), None),
    Attribute(c"real", real, Some(|this, value| set_part(&real(this)?, value))),
    Attribute(c"imag", imaginary, Some(set_imaginary)),
    Attribute(c"_writeable", is_writeable, Some(set_writeable)),
    Attribute(c"_c_contiguous", getter!(|array| array.is_c_contiguous()), None),
    Attribute(c"_f_contiguous", getter!(|array| array.is_f_contiguous()), None),
];

fn shape<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    Ok(PyTuple::new(this.py(), Ndarray::from(this)?.array().shape())?.into_any())
}

fn set_shape(this: &Object, extents: &Object) -> PyResult<()> {
    let this = Ndarray::from(this)?;
    let shape = views::resolved(&operand::integers(extents)?, this.array().size())?;
    let Some(view) = views::reshaped(this.array(), &shape)? else {
        raise!(
            PyAttributeError,
            "Incompatible shape for in-place modification. Use `.reshape()` to make a copy with the desired shape."
        );
    };
    // SAFETY: this call borrows the array no longer.
    unsafe { this.replace(view) };
    Ok(())
}

fn dtype<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    Ok(descriptor_of(this.py(), Ndarray::from(this)?.array().dtype())?.into_any())
}

fn strides<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    let array = Ndarray::from(this)?.array();
    let bytes = array.strides().iter().map(|stride| stride * array.dtype().size() as i64);
    Ok(PyTuple::new(this.py(), bytes)?.into_any())
}

fn device<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    name_of(this.py(), Ndarray::from(this)?.array().device())?.into_bound_py_any(this.py())
}

fn view<'py>(this: &Object<'py>, change: fn(&Array) -> PyResult<Array>) -> PyResult<Object<'py>> {
    let this = Ndarray::from(this)?;
    this.viewed(change(this.array())?)
}

fn matrix_transposed(array: &Array) -> PyResult<Array> {
    match array.shape().len() {
        0 | 1 => raise!(PyValueError, "matrix transpose with ndim < 2 is undefined"),
        rank => views::swapped(array, rank - 2, rank - 1),
    }
}

fn is_complex(this: &Object) -> PyResult<bool> {
    Ok(Ndarray::from(this)?.array().dtype().kind() == Kind::Complex)
}

fn real<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    if is_complex(this)? { view(this, |array| views::part(array, 0)) } else { Ok(this.clone()) }
}

fn imaginary<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    if is_complex(this)? {
        return view(this, |array| views::part(array, 1));
    }
    let order = intern!(this.py(), "A").as_any();
    let zeros = creation::empty_like(this, None, Some(order), None)?;
    Ndarray::from(&zeros)?.set_access(Access::Read);
    Ok(zeros)
}

fn set_part(part: &Object, value: &Object) -> PyResult<()> {
    store::store_object(Ndarray::from(part)?.target()?, value)
}

fn set_imaginary(this: &Object, value: &Object) -> PyResult<()> {
    if !is_complex(this)? {
        raise!(PyTypeError, "array does not have imaginary part to set");
    }
    set_part(&imaginary(this)?, value)
}

fn is_writeable<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    (Ndarray::from(this)?.access() == Access::Write).into_bound_py_any(this.py())
}

fn set_writeable(this: &Object, value: &Object) -> PyResult<()> {
    let this = Ndarray::from(this)?;
    let of_base = this.base().and_then(|base| Ndarray::of(&base).map(Ndarray::access));
    match (value.is_truthy()?, this.access()) {
        (false, Access::Write) => this.set_access(Access::Read),
        (true, Access::Read) if of_base.is_none_or(|access| access == Access::Write) => {
            this.set_access(Access::Write);
        }
        (false, _) | (true, Access::Write) => {}
        (true, _) => raise!(PyValueError, "cannot set WRITEABLE flag to True of this array"),
    }
    Ok(())
}

/// The element of an array that has one, as one of Python's numbers.
pub fn number<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    let py = this.py();
    let array = Ndarray::from(this)?.array();
    if array.size() != 1 {
        raise!(PyTypeError, "only length-1 arrays can be converted to Python scalars");
    }
    let element = scalar(py, &only_element(py, array)?)?;
    if Ndarray::of(&element).is_some() { exchange::to_numpy(&element)? } else { element }
        .call_method0(intern!(py, "item"))
}

fn truth(this: &Object) -> PyResult<bool> {
    match Ndarray::from(this)?.array().size() {
        1 => number(this)?.is_truthy(),
        0 => raise!(
            PyValueError,
            "The truth value of an empty array is ambiguous. Use `array.size > 0` to check that an array is not empty."
        ),
        _ => raise!(
            PyValueError,
            "The truth value of an array with more than one element is ambiguous. Use a.any() or a.all()"
        ),
    }
}

fn to_int<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    this.py().get_type::<PyInt>().call1((number(this)?,))
}

fn to_float<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    this.py().get_type::<PyFloat>().call1((number(this)?,))
}

fn to_index<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    let array = Ndarray::from(this)?.array();
    if !array.dtype().is_integer() || !array.shape().is_empty() {
        raise!(PyTypeError, "only integer scalar arrays can be converted to a scalar index");
    }
    number(this)
}

pub fn add_conversions(class: &mut Class) {
    class.slot(ffi::Py_nb_bool, slot!((this) -> c_int, truth));
    class.slot(ffi::Py_nb_int, slot!((this), to_int));
    class.slot(ffi::Py_nb_float, slot!((this), to_float));
    class.slot(ffi::Py_nb_index, slot!((this), to_index));
}
