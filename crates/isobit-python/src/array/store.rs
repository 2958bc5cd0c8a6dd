//! Writing values into a view, with NumPy's rules for shapes and casts.

use isobit::{DType, Kind, Scalar};
use isobit_ir::show_shape;
use isobit_lazy::{Argument, Array, Element, Function, short};
use pyo3::prelude::*;

use super::calls::Known;
use super::engine::{engine, failed, keeping_gil, make_writable};
use super::object::Ndarray;
use super::{Object, calls, creation, exchange, operand, views};
use crate::casting::Casting;
use crate::error::raise;

/// One of Python's numbers in a type. As in NumPy, one that the type cannot hold is an error.
#[inline]
pub fn number_in(number: Scalar, dtype: DType) -> PyResult<Element> {
    let number = match number {
        Scalar::Float(value) if dtype.is_integer() => {
            if value.is_nan() {
                raise!(PyValueError, "cannot convert float NaN to integer");
            }
            if value.is_infinite() {
                raise!(PyOverflowError, "cannot convert float infinity to integer");
            }
            Scalar::Int(value as i128)
        }
        Scalar::Int(value) if dtype.kind() >= Kind::Float => Scalar::Float(value as f64),
        Scalar::Int(value) if dtype == DType::Bool => Scalar::Bool(value != 0),
        _ => number,
    };
    match (short::converted(&Argument::Number(number), dtype), number) {
        (Some(element), _) => Ok(element),
        (None, Scalar::Int(value)) => {
            raise!(
                PyOverflowError,
                "Python integer {value} out of bounds for {}",
                dtype.numpy_name()
            )
        }
        (None, _) => {
            raise!(PyTypeError, "a complex number cannot be converted to {}", dtype.numpy_name())
        }
    }
}

/// A number or an element in a type, unless it is an array or loses its imaginary part.
#[inline]
pub fn element_in(value: &Argument, dtype: DType) -> PyResult<Option<Element>> {
    match *value {
        Argument::Number(number) => number_in(number, dtype).map(Some),
        Argument::Element(_) => Ok(short::converted(value, dtype)),
        _ => Ok(None),
    }
}

/// A source without the leading axes of extent 1 that a target of this rank lacks.
pub fn without_spare_axes(source: &Array, rank: usize) -> PyResult<Array> {
    let spare = source.shape().len().saturating_sub(rank);
    let skipped = source.shape()[..spare].iter().take_while(|&&extent| extent == 1).count();
    let shape = source.shape()[skipped..].into();
    source
        .view(source.dtype(), shape, source.strides()[skipped..].into(), source.offset())
        .map_err(failed)
}

/// Broadcasts and casts `source` into `target`.
pub fn store(py: Python, target: &Array, source: &Argument) -> PyResult<()> {
    let trimmed;
    let converted;
    let source = match *source {
        Argument::Array(array) if array.is_same_view(target) => return Ok(()),
        Argument::Array(array) if array.shape().len() > target.shape().len() => {
            trimmed = without_spare_axes(array, target.shape().len())?;
            converted = Argument::Array(&trimmed);
            &converted
        }
        Argument::Number(number) => {
            converted = Argument::Element(number_in(number, target.dtype())?);
            &converted
        }
        _ => source,
    };
    if target.size() <= short::LIMIT
        && calls::are_short(py, std::slice::from_ref(source))?
        && make_writable(py, target)?
        && short::assign(target, source)
    {
        return Ok(());
    }
    engine(py)?.assign(target, source).map_err(failed)
}

/// [`store`] for any object.
#[inline]
pub fn store_object(target: &Array, value: &Object) -> PyResult<()> {
    if let Some(source) = operand::plain(value) {
        return store(value.py(), target, &source);
    }
    let source = creation::to_array(value, Some(target.dtype()))?;
    store(value.py(), target, &Argument::Array(Ndarray::from(&source)?.array()))
}

pub fn check_cast(from: DType, to: DType, casting: Casting) -> PyResult<()> {
    if !casting.allows(from, to) {
        let [from, to] = [from, to].map(DType::numpy_name);
        let rule = casting.name();
        raise!(
            PyTypeError,
            "Cannot cast from dtype('{from}') to dtype('{to}') with casting rule '{rule}'"
        );
    }
    Ok(())
}

/// Stores a function's result in the array that was given for it.
pub fn store_result(py: Python, target: &Array, result: &Array, casting: Casting) -> PyResult<()> {
    check_cast(result.dtype(), target.dtype(), casting)?;
    if !short::stretches(result.shape(), target.shape()) {
        let [ours, theirs] = [target, result].map(|array| show_shape(array.shape()));
        raise!(
            PyValueError,
            "non-broadcastable output operand with shape {ours} doesn't match the broadcast shape {theirs}"
        );
    }
    store(py, target, &Argument::Array(result))
}

/// An elementwise function with one result, into `target`.
pub fn map_into(
    py: Python,
    target: &Array,
    function: Function,
    arguments: &[Argument],
) -> PyResult<()> {
    let (function, arguments) = calls::simplified(function, arguments);
    if target.size() <= short::LIMIT
        && calls::are_short(py, arguments)?
        && make_writable(py, target)?
        && short::elementwise_into(target, function, arguments)
    {
        return Ok(());
    }
    store_result(py, target, &calls::mapped(py, function, arguments)?, Casting::SameKind)
}

/// An array to write: one of ours, or a view of NumPy's.
pub fn destination<'py>(out: &Object<'py>) -> PyResult<Object<'py>> {
    if Ndarray::of(out).is_some() {
        return Ok(out.clone());
    }
    match exchange::shared_with_numpy(out, None)? {
        Some(shared) => Ok(shared),
        None => raise!(
            PyTypeError,
            "a result is written to an array of numbers, not to {}",
            out.get_type().name()?
        ),
    }
}

/// NumPy's `copyto`, with no mask.
#[pyfunction]
#[pyo3(signature = (destination, value, casting="unsafe"))]
pub fn assign(destination: &Object, value: &Object, casting: &str) -> PyResult<()> {
    let destination = self::destination(destination)?;
    let target = Ndarray::from(&destination)?.target()?;
    let casting = Casting::parse(casting)?;
    if casting == Casting::Unsafe {
        return store_object(target, value);
    }
    operand::with_operands(&[value], |arguments| {
        let own = target.dtype();
        let dtype = match arguments[0] {
            Argument::Array(array) => array.dtype(),
            Argument::Element(element) => element.dtype,
            Argument::Number(Scalar::Int(_)) if own == DType::Bool => DType::I64,
            Argument::Number(Scalar::Float(_)) if own.kind() < Kind::Float => DType::F64,
            Argument::Number(Scalar::Complex(..)) if own.kind() < Kind::Complex => DType::C128,
            _ => own,
        };
        check_cast(dtype, own, casting)?;
        store(value.py(), target, &arguments[0])
    })
}

/// Writes `values`, which have the destination's type, where a mask of bools holds. Both broadcast.
#[pyfunction]
pub fn assign_where(destination: &Object, mask: &Object, values: &Object) -> PyResult<()> {
    let target = Ndarray::from(destination)?.target()?;
    // `where` also rewrites the other elements, which another process may be writing.
    if target.is_shared() {
        let shape = destination.getattr("shape")?;
        let mask = views::broadcast_to(mask, &shape)?;
        return destination.set_item(&mask, views::broadcast_to(values, &shape)?.get_item(&mask)?);
    }
    operand::with_operands(&[mask, values, destination], |choice| {
        keeping_gil(|| map_into(destination.py(), target, Known::Where.function(), choice))
    })
}
