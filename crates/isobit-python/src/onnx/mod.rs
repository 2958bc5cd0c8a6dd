//! The sessions of `isobit.onnx`.

use pyo3::prelude::*;

/// Adds the classes and functions to the native module.
pub fn register(_module: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}
