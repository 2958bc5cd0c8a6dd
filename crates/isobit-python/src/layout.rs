//! The value of an expression of the layout algebra, which `isobit.Layout` wraps.

use isobit::layout::{Colouring, Value};
use pyo3::prelude::*;

use crate::error::{raise, raised};

/// The result of an expression in CuTe's notation.
#[pyclass(frozen, module = "isobit._native", name = "LayoutValue")]
pub struct Layout(Value);

#[pymethods]
impl Layout {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        isobit::layout::evaluate(text).map(Self).map_err(|error| {
            let mut fault = isobit::ir::Error::from(error.clone());
            fault.place = error.span().map(|span| (text.into(), span));
            raised(fault)
        })
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    /// The offsets as lines of text, if there are any.
    fn grid(&self) -> Option<String> {
        self.0.grid()
    }

    /// A drawing whose colours show each cell's "tile" or "thread".
    fn svg(&self, colour: &str) -> PyResult<String> {
        let colouring = match colour {
            "tile" => Colouring::Tile,
            "thread" => Colouring::Thread,
            _ => raise!(PyValueError, "`colour` is 'tile' or 'thread', not '{colour}'"),
        };
        self.0.svg(colouring).map_err(raised)
    }
}
