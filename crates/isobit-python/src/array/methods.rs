//! The array's native methods. The package adds the others.
#![allow(unsafe_code)]

use isobit_lazy::Array;
use pyo3::ffi::PyMethodDef;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyTuple};
use smallvec::SmallVec;

use super::creation::{MemoryOrder, Request, copied};
use super::engine::device_named;
use super::object::{Ndarray, is_array_class, of_class, wrap};
use super::slots::{Arguments, method};
use super::{Object, attributes, exchange, operand, store, views};
use crate::casting::Casting;
use crate::error::raise;

pub fn definitions() -> impl IntoIterator<Item = PyMethodDef> {
    [
        method!(
            c"reshape",
            reshape,
            c"The same elements under a new shape: a view if there is one, and else a copy."
        ),
        method!(
            c"ravel",
            ravel,
            c"The elements as a contiguous vector, which is a view if they lie so."
        ),
        method!(c"flatten", flatten, c"A copy of the elements as a vector."),
        method!(c"transpose", transpose, c"The view with the axes reversed, or in a given order."),
        method!(c"swapaxes", swapaxes, c"The view with two axes exchanged."),
        method!(c"copy", copy, c"A copy, by default in C order."),
        method!(c"astype", astype, c"A copy in another type."),
        method!(c"view", view, c"Another view of the same bytes, which may have another type."),
        method!(c"fill", fill, c"Sets every element to a value."),
        method!(c"item", item, c"An element as one of Python's numbers."),
        method!(c"tolist", tolist, c"The elements as nested lists of Python's numbers."),
        method!(
            c"to_device",
            to_device,
            c"The array on a device: itself if it is there, and else a copy."
        ),
        method!(c"__complex__", to_complex, c"complex(self)"),
        method!(c"__array__", exchange::array_protocol, c"NumPy's view of the same memory."),
        method!(c"__dlpack__", exchange::dlpack, c"A DLPack capsule for the same memory."),
        method!(
            c"__dlpack_device__",
            exchange::dlpack_device,
            c"DLPack's type and index of the device."
        ),
    ]
}

/// Integers that are given one by one, or as one sequence.
fn integers(objects: &[Object]) -> PyResult<SmallVec<[i64; 4]>> {
    match objects {
        [only] => operand::integers(only),
        _ => objects.iter().map(|object| object.extract()).collect(),
    }
}

fn required<'a, 'py>(argument: Option<&'a Object<'py>>, name: &str) -> PyResult<&'a Object<'py>> {
    match argument {
        Some(argument) => Ok(argument),
        None => raise!(PyTypeError, "the method needs the argument '{name}'"),
    }
}

/// A copy under a shape of the same size, in C or Fortran order.
fn copied_as<'py>(
    py: Python<'py>,
    array: &Array,
    shape: &[u64],
    order: MemoryOrder,
) -> PyResult<Object<'py>> {
    let copy = copied(py, array, array.dtype(), order)?;
    wrap(py, views::reshaped_in(&copy, shape, order)?.expect("a contiguous array takes any shape"))
}

fn reshape<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let this = Ndarray::from(this)?;
    let array = this.array();
    let [order, copy] = arguments.keywords().bind(["order", "copy"])?;
    required(arguments.positional.first(), "shape")?;
    let shape = views::resolved(&integers(arguments.positional)?, array.size())?;
    let order = MemoryOrder::parse(order, MemoryOrder::C)?.decided(array);
    if order == MemoryOrder::Keep {
        raise!(PyValueError, "order 'K' is not permitted for reshaping");
    }
    match (views::reshaped_in(array, &shape, order)?, copy.map(Object::is_truthy).transpose()?) {
        (Some(view), None | Some(false)) => this.viewed(view),
        (None, Some(false)) => {
            raise!(PyValueError, "Unable to avoid creating a copy while reshaping.")
        }
        _ => copied_as(this.py(), array, &shape, order),
    }
}

/// The view whose elements in C order are the array's in the order that is asked for.
fn in_order(array: &Array, arguments: &Arguments) -> PyResult<Array> {
    let [order] = arguments.bind(["order"])?;
    match MemoryOrder::parse(order, MemoryOrder::C)?.decided(array) {
        MemoryOrder::F => views::transposed(array),
        MemoryOrder::Keep => views::in_memory_order(array),
        _ => Ok(array.clone()),
    }
}

fn ravel<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let this = Ndarray::from(this)?;
    let array = in_order(this.array(), arguments)?;
    match views::reshaped(&array, &[array.size()])?.filter(Array::is_c_contiguous) {
        Some(view) => this.viewed(view),
        None => copied_as(this.py(), &array, &[array.size()], MemoryOrder::C),
    }
}

fn flatten<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let array = in_order(Ndarray::from(this)?.array(), arguments)?;
    copied_as(this.py(), &array, &[array.size()], MemoryOrder::C)
}

fn transpose<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let this = Ndarray::from(this)?;
    let array = this.array();
    arguments.keywords().bind([])?;
    if arguments.positional.iter().all(Object::is_none) {
        return this.viewed(views::transposed(array)?);
    }
    let rank = array.shape().len();
    let given = integers(arguments.positional)?;
    if given.len() != rank {
        raise!(PyValueError, "axes don't match array");
    }
    let axes = given
        .iter()
        .map(|&axis| views::axis_of(axis, rank))
        .collect::<PyResult<SmallVec<[_; 4]>>>()?;
    if (0..rank).any(|axis| !axes.contains(&axis)) {
        raise!(PyValueError, "repeated axis in transpose");
    }
    this.viewed(views::permuted(array, axes.iter().copied())?)
}

fn swapaxes<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let this = Ndarray::from(this)?;
    let [first, second] = arguments.bind(["axis1", "axis2"])?;
    let axis =
        |axis, name| views::axis_of(required(axis, name)?.extract()?, this.array().shape().len());
    this.viewed(views::swapped(this.array(), axis(first, "axis1")?, axis(second, "axis2")?)?)
}

fn copy<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let array = Ndarray::from(this)?.array();
    let [order] = arguments.bind(["order"])?;
    wrap(
        this.py(),
        copied(this.py(), array, array.dtype(), MemoryOrder::parse(order, MemoryOrder::C)?)?,
    )
}

fn astype<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let [dtype, order, casting, _, copy, device] =
        arguments.bind(["dtype", "order", "casting", "subok", "copy", "device"])?;
    let dtype = dtype.map_or(Ok(isobit::DType::F64), operand::dtype)?;
    if let Some(casting) = casting {
        store::check_cast(
            Ndarray::from(this)?.array().dtype(),
            dtype,
            Casting::parse(casting.extract()?)?,
        )?;
    }
    let request = Request {
        dtype: Some(dtype),
        order: MemoryOrder::parse(order, MemoryOrder::Keep)?,
        device: device_named(this.py(), device)?,
        copy: copy.map_or(Ok(true), Object::is_truthy)?.then_some(true),
    };
    request.of_array(this)
}

fn view<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let [mut dtype, mut class] = arguments.bind(["dtype", "type"])?;
    if dtype.is_some_and(is_array_class) {
        class = dtype.take();
    }
    let this = Ndarray::from(this)?;
    let dtype = dtype.map_or(Ok(this.array().dtype()), operand::dtype)?;
    let view = this.viewed(views::reinterpreted(this.array(), dtype)?)?;
    match class {
        Some(class) => of_class(class, Ndarray::from(&view)?),
        None => Ok(view),
    }
}

fn fill<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let [value] = arguments.bind(["value"])?;
    store::store_object(Ndarray::from(this)?.target()?, required(value, "value")?)?;
    Ok(this.py().None().into_bound(this.py()))
}

fn item<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let py = this.py();
    let array = Ndarray::from(this)?.array();
    arguments.keywords().bind([])?;
    let mut index = integers(arguments.positional)?;
    let rank = array.shape().len();
    let size = array.size() as i64;
    match index[..] {
        [] if size == 1 => return attributes::number(this),
        [] => raise!(PyValueError, "can only convert an array of size 1 to a Python scalar"),
        [flat] if !(-size..size).contains(&flat) => {
            raise!(PyIndexError, "index {flat} is out of bounds for size {size}")
        }
        [flat] => {
            let mut rest = flat.rem_euclid(size);
            index = SmallVec::from_elem(0, rank);
            for (position, &extent) in index.iter_mut().zip(array.shape()).rev() {
                *position = rest % extent as i64;
                rest /= extent as i64;
            }
        }
        _ if index.len() != rank => raise!(PyValueError, "incorrect number of indices for array"),
        _ => {}
    }
    this.get_item(PyTuple::new(py, index)?)?.call_method0("item")
}

fn tolist<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    arguments.bind([])?;
    exchange::to_numpy(this)?.call_method0("tolist")
}

fn to_device<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    let [device, stream] = arguments.bind(["device", "stream"])?;
    if stream.is_some() {
        raise!(PyValueError, "the stream argument in to_device() is not supported");
    }
    Request { device: device_named(this.py(), Some(required(device, "device")?))?, ..Request::ANY }
        .of_array(this)
}

fn to_complex<'py>(this: &Object<'py>, arguments: &Arguments<'_, 'py>) -> PyResult<Object<'py>> {
    arguments.bind([])?;
    this.py().get_type::<PyComplex>().call1((attributes::number(this)?,))
}
