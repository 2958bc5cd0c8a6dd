//! New arrays, copies, and arrays from any of Python's objects.

use isobit::{DType, Scalar};
use isobit_lazy::{Argument, Array, DeviceId, Order, short};
use numpy::{PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyTuple};

use super::engine::{device_named, engine, failed, make_ready};
use super::object::{Ndarray, wrap};
use super::{Object, exchange, joining, lists, operand, store};
use crate::error::raise;
use crate::ndarray::descriptor_of;

/// NumPy's `order`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryOrder {
    C,
    F,
    /// Fortran's if the array has that, and else C's.
    Any,
    /// As near to the array's own as can be.
    Keep,
}

impl MemoryOrder {
    pub fn parse(order: Option<&Object>, default: Self) -> PyResult<Self> {
        let Some(order) = order else { return Ok(default) };
        Ok(match order.extract()? {
            "C" | "c" => Self::C,
            "F" | "f" => Self::F,
            "A" | "a" => Self::Any,
            "K" | "k" => Self::Keep,
            other => {
                raise!(PyValueError, "order must be one of 'C', 'F', 'A', or 'K' (got '{other}')")
            }
        })
    }

    /// The same, with `Any` decided for an array.
    pub fn decided(self, array: &Array) -> Self {
        match self {
            Self::Any if array.is_f_contiguous() && !array.is_c_contiguous() => Self::F,
            Self::Any => Self::C,
            _ => self,
        }
    }

    fn like(self, array: &Array) -> Order<'_> {
        match self.decided(array) {
            Self::F => Order::F,
            Self::Keep => Order::Like(array),
            _ => Order::C,
        }
    }

    /// Whether an array needs no copy to have this order.
    pub fn holds_for(self, array: &Array) -> bool {
        match self {
            Self::C => array.is_c_contiguous(),
            Self::F => array.is_f_contiguous(),
            Self::Any | Self::Keep => true,
        }
    }
}

/// A copy in a type and order.
pub fn copied(py: Python, array: &Array, dtype: DType, order: MemoryOrder) -> PyResult<Array> {
    let order = || order.like(array);
    if array.size() <= short::LIMIT && make_ready(py, array)? {
        let copy =
            Array::unfilled(dtype, array.shape(), order(), array.device()).map_err(failed)?;
        if short::assign(&copy, &Argument::Array(array)) {
            return Ok(copy);
        }
    }
    engine(py)?.convert(array, dtype, order()).map_err(failed)
}

/// What `asarray` is asked for.
#[derive(Clone, Copy)]
pub struct Request {
    pub dtype: Option<DType>,
    pub order: MemoryOrder,
    pub device: Option<DeviceId>,
    /// Whether a copy is needed or forbidden.
    pub copy: Option<bool>,
}

impl Request {
    pub const ANY: Self = Self { dtype: None, order: MemoryOrder::Keep, device: None, copy: None };

    fn check_copy(self) -> PyResult<()> {
        if self.copy == Some(false) {
            raise!(PyValueError, "Unable to avoid copy while creating an array as requested.");
        }
        Ok(())
    }

    /// One of our arrays, or a copy if it is not as asked.
    pub fn of_array<'py>(self, object: &Object<'py>) -> PyResult<Object<'py>> {
        let py = object.py();
        let array = Ndarray::from(object)?.array();
        let dtype = self.dtype.unwrap_or(array.dtype());
        let device = self.device.filter(|&device| device != array.device());
        let is_as_asked = dtype == array.dtype() && self.order.holds_for(array);
        if is_as_asked && device.is_none() && self.copy != Some(true) {
            return Ok(object.clone());
        }
        self.check_copy()?;
        let Some(device) = device else { return wrap(py, copied(py, array, dtype, self.order)?) };
        let moved = engine(py)?.to_device(array, device).map_err(failed)?;
        wrap(py, if is_as_asked { moved } else { copied(py, &moved, dtype, self.order)? })
    }

    fn of_any<'py>(self, object: &Object<'py>) -> PyResult<Object<'py>> {
        let py = object.py();
        if Ndarray::of(object).is_some() {
            return self.of_array(object);
        }
        let device = self.device.unwrap_or(DeviceId::DEFAULT);
        let element = match operand::plain(object) {
            Some(Argument::Number(number)) => {
                Some(store::number_in(number, self.dtype.unwrap_or(default_type(number)))?)
            }
            Some(Argument::Element(own)) => {
                short::converted(&Argument::Element(own), self.dtype.unwrap_or(own.dtype))
            }
            _ => None,
        };
        if let Some(element) = element {
            self.check_copy()?;
            return wrap(py, Array::from_element(element, device));
        }
        let listed = match lists::array(object, self.dtype, device) {
            None => joining::of_rows(object, self.dtype)?,
            numbers => numbers,
        };
        if let Some(array) = listed {
            self.check_copy()?;
            return Self { copy: None, ..self }.of_array(&wrap(py, array)?);
        }
        if let Some(shared) = exchange::shared_with_numpy(object, self.device)? {
            return self.of_array(&shared);
        }
        let is_sequence = object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>();
        if !is_sequence && exchange::is_on_cuda(object)? {
            return self.of_array(&exchange::shared_by_dlpack(object, None)?);
        }
        // NumPy reads sequences, buffers and other libraries' arrays.
        static ASARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let asarray = ASARRAY.import(py, "numpy", "asarray")?;
        let asked = self.dtype.filter(|_| is_sequence || !object.hasattr("dtype").unwrap_or(false));
        let mut parsed =
            asarray.call1((object, asked.map(|dtype| descriptor_of(py, dtype)).transpose()?))?;
        if !is_sequence && let Some(shared) = exchange::shared_with_numpy(&parsed, self.device)? {
            return self.of_array(&shared);
        }
        self.check_copy()?;
        if !is_sequence {
            // Its elements are misaligned, in the other byte order, or objects and texts to convert.
            let own = operand::dtype_described(&parsed.cast::<PyUntypedArray>()?.dtype());
            let dtype = own.or_else(|error| self.dtype.ok_or(error))?;
            parsed = parsed.call_method1("astype", (descriptor_of(py, dtype)?,))?;
        }
        Self { copy: None, ..self }
            .of_array(&wrap(py, exchange::taken_from_numpy(&parsed, device)?)?)
    }
}

fn default_type(number: Scalar) -> DType {
    match number {
        Scalar::Bool(_) => DType::Bool,
        Scalar::Int(value) if value > i64::MAX.into() => DType::U64,
        Scalar::Int(_) => DType::I64,
        Scalar::Float(_) => DType::F64,
        Scalar::Complex(..) => DType::C128,
    }
}

/// Any object as one of our arrays. One that is not an array already is read in `dtype`.
#[inline]
pub fn to_array<'py>(object: &Object<'py>, dtype: Option<DType>) -> PyResult<Object<'py>> {
    if Ndarray::of(object).is_some() {
        return Ok(object.clone());
    }
    engine(object.py())?;
    Request { dtype, ..Request::ANY }.of_any(object)
}

/// The input as an array, with no copy if it is one that is as asked.
///
/// An array of NumPy's is shared, so work on it is done at once; `copy=True` lets it be fused.
#[pyfunction]
#[pyo3(signature = (a, dtype=None, order=None, *, device=None, copy=None))]
pub fn asarray<'py>(
    a: &Object<'py>,
    dtype: Option<&Object>,
    order: Option<&Object>,
    device: Option<&Object>,
    copy: Option<bool>,
) -> PyResult<Object<'py>> {
    let dtype = dtype.map(operand::dtype).transpose()?;
    let order = MemoryOrder::parse(order, MemoryOrder::Keep)?;
    Request { dtype, order, device: device_named(a.py(), device)?, copy }.of_any(a)
}

/// A new array of zeros.
#[pyfunction]
#[pyo3(signature = (shape, dtype=None, order=None, *, device=None))]
pub fn zeros<'py>(
    shape: &Object<'py>,
    dtype: Option<&Object>,
    order: Option<&Object>,
    device: Option<&Object>,
) -> PyResult<Object<'py>> {
    let py = shape.py();
    let dtype = dtype.map_or(Ok(DType::F64), operand::dtype)?;
    let order = match MemoryOrder::parse(order, MemoryOrder::C)? {
        MemoryOrder::C => Order::C,
        MemoryOrder::F => Order::F,
        _ => raise!(PyValueError, "only 'C' or 'F' order is permitted"),
    };
    let device = device_named(py, device)?.unwrap_or(DeviceId::DEFAULT);
    wrap(py, engine(py)?.zeros(dtype, &operand::shape(shape)?, order, device).map_err(failed)?)
}

/// A new array to be filled. It holds zeros, so that a program's results depend on its inputs alone.
#[pyfunction]
#[pyo3(signature = (shape, dtype=None, order=None, *, device=None))]
pub fn empty<'py>(
    shape: &Object<'py>,
    dtype: Option<&Object>,
    order: Option<&Object>,
    device: Option<&Object>,
) -> PyResult<Object<'py>> {
    zeros(shape, dtype, order, device)
}

/// The constructor's parameters.
#[pyfunction]
#[pyo3(signature = (shape, dtype=None, *, order=None))]
pub fn ndarray<'py>(
    shape: &Object<'py>,
    dtype: Option<&Object>,
    order: Option<&Object>,
) -> PyResult<Object<'py>> {
    zeros(shape, dtype, order, None)
}

/// `empty` with the shape of an array, and by default its type, order and device.
#[pyfunction]
#[pyo3(signature = (x, dtype=None, order=None, *, device=None))]
pub fn empty_like<'py>(
    x: &Object<'py>,
    dtype: Option<&Object>,
    order: Option<&Object>,
    device: Option<&Object>,
) -> PyResult<Object<'py>> {
    let py = x.py();
    let x = to_array(x, None)?;
    let model = Ndarray::from(&x)?.array();
    let dtype = dtype.map_or(Ok(model.dtype()), operand::dtype)?;
    let order = MemoryOrder::parse(order, MemoryOrder::Keep)?.like(model);
    let device = device_named(py, device)?.unwrap_or(model.device());
    wrap(py, engine(py)?.zeros(dtype, model.shape(), order, device).map_err(failed)?)
}
