//! The memory behind `isobit.constant`.

use isobit::{Constant, Device};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{raise, raised};
use crate::ndarray;

/// A copy of an array's bytes that never changes. NumPy sees it as read-only bytes.
#[pyclass(frozen, module = "isobit._native")]
pub struct ConstantMemory(Constant);

#[pymethods]
impl ConstantMemory {
    #[new]
    fn new(array: &Bound<PyAny>) -> PyResult<Self> {
        let Some(view) = ndarray::view(array).filter(|view| view.layout().is_row_major()) else {
            raise!(PyTypeError, "a constant is copied from a NumPy array of numbers in C order");
        };
        view.to(&Device::cpu()).and_then(Constant::new).map(Self).map_err(raised)
    }

    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let view = self.0.view();
        let address = view.as_ptr().expect("a constant is on the host").expose_provenance();
        let is_read_only = true;
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("typestr", "|u1")?;
        interface.set_item("shape", (view.layout().size() * view.dtype().size() as u64,))?;
        interface.set_item("data", (address, is_read_only))?;
        Ok(interface)
    }

    /// The bytes that its packed forms take.
    #[getter]
    fn packed_bytes(&self) -> u64 {
        self.0.packed_bytes()
    }
}
