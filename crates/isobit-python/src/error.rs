//! isobit's errors as Python's own exceptions.

use isobit::Error;
use isobit::ir::ErrorKind;
use pyo3::exceptions::{
    PyIndexError, PyKeyboardInterrupt, PyMemoryError, PyNameError, PyOverflowError, PyRuntimeError,
    PySyntaxError, PyTypeError, PyValueError,
};
use pyo3::prelude::*;

pyo3::import_exception!(numpy.linalg, LinAlgError);

/// The exception for an error. A formula's has the place in its text.
#[cold]
pub fn raised(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let text = error.to_string();
    match error {
        Error::Formula(fault) => match fault.kind {
            ErrorKind::Syntax => PySyntaxError::new_err(text),
            ErrorKind::Name => PyNameError::new_err(text),
            ErrorKind::Type => PyTypeError::new_err(text),
            ErrorKind::Overflow => PyOverflowError::new_err(text),
            ErrorKind::LinAlg => LinAlgError::new_err(text),
            ErrorKind::Index => PyIndexError::new_err(text),
            ErrorKind::Shape | ErrorKind::Value => PyValueError::new_err(text),
        },
        Error::Device(_) => PyRuntimeError::new_err(text),
        Error::Memory(_) => PyMemoryError::new_err(text),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(text),
    }
}

/// The exception for work that a [`MemoryWatch`](isobit_cli::memory::MemoryWatch) has stopped.
pub fn out_of_memory() -> PyErr {
    PyMemoryError::new_err("there is no memory left")
}

/// Returns an exception of a class, with a formatted message.
macro_rules! raise {
    ($class:ident, $($message:tt)+) => {
        return Err(pyo3::exceptions::$class::new_err(format!($($message)+)))
    };
}
pub(crate) use raise;

/// The type with this name.
pub fn dtype_named(name: &str) -> PyResult<isobit::DType> {
    match isobit::DType::from_name(name) {
        Some(dtype) => Ok(dtype),
        None => raise!(PyTypeError, "isobit has no type {name}"),
    }
}
