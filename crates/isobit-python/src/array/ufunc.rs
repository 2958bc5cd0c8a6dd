//! The class `ufunc`.

use isobit_lazy::Function;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;

use super::calls::{self, NoAxes};
use super::object::Ndarray;
use super::operand::{overrides, real, with_operands};
use super::{Object, creation, store};
use crate::casting::Casting;
use crate::error::{raise, raised};

/// An elementwise function: one of the formula language, or a Python function of its inputs.
///
/// A call with any keyword but `out`, or with another library's operand, goes to `general`.
#[pyclass(frozen, dict, subclass, name = "ufunc", module = "isobit.numpy")]
pub struct Ufunc {
    #[pyo3(get, name = "__name__")]
    name: String,
    /// The name in the formula language, or the Python function.
    #[pyo3(get)]
    function: Py<PyAny>,
    /// The number of inputs.
    #[pyo3(get)]
    nin: usize,
    /// The number of outputs.
    #[pyo3(get)]
    nout: usize,
    native: Option<Function>,
    general: Py<PyAny>,
}

#[pymethods]
impl Ufunc {
    #[new]
    fn new(
        name: String,
        function: Object,
        nin: usize,
        nout: usize,
        general: Py<PyAny>,
    ) -> PyResult<Self> {
        let named = |name: &Bound<PyString>| Function::named(name.to_str()?).map_err(raised);
        let native = function.cast().ok().map(named).transpose()?;
        Ok(Self { name, function: function.unbind(), nin, nout, native, general })
    }

    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__<'py>(
        slf: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let py = slf.py();
        let this = slf.get();
        let plain_call = |inputs: &[&Object<'py>]| {
            let is_usual = keywords.is_none()
                && inputs
                    .iter()
                    .all(|input| Ndarray::exactly(input).is_some() || real(input).is_some());
            is_usual.then(|| this.compute(py, inputs))
        };
        let quick = match (this.nin, arguments.len()) {
            (1, 1) => plain_call(&[&*arguments.get_borrowed_item(0)?]),
            (2, 2) => {
                plain_call(&[&*arguments.get_borrowed_item(0)?, &*arguments.get_borrowed_item(1)?])
            }
            _ => None,
        };
        if let Some(outcome) = quick {
            return outcome;
        }
        let mut objects: SmallVec<[Object; 4]> = arguments.iter().collect();
        if !(this.nin..=this.nin + this.nout).contains(&objects.len()) {
            let Self { name, nin, nout, .. } = this;
            let given = objects.len();
            raise!(
                PyTypeError,
                "{name}() takes from {nin} to {} positional arguments but {given} were given",
                nin + nout
            );
        }
        let mut is_usual = true;
        if let Some(keywords) = keywords.filter(|keywords| !keywords.is_empty()) {
            let out = keywords.get_item(intern!(py, "out"))?;
            is_usual = out.is_some() && keywords.len() == 1 && objects.len() == this.nin;
            objects.extend(out.map(|out| match out.cast::<PyTuple>() {
                Ok(tuple) if tuple.len() == 1 => tuple.iter().next().unwrap_or(out),
                _ => out,
            }));
        }
        let (inputs, outputs) = objects.split_at(this.nin);
        let out = outputs.iter().find(|out| !out.is_none());
        is_usual &= out.is_none() || this.nout == 1;
        for object in inputs.iter().chain(out) {
            is_usual = is_usual && !overrides(object)?;
        }
        if !is_usual {
            let all: Vec<_> = [slf.clone().into_any()].into_iter().chain(arguments).collect();
            return this.general.bind(py).call(PyTuple::new(py, all)?, keywords);
        }
        let inputs: SmallVec<[&Object; 3]> = inputs.iter().collect();
        match out {
            Some(out) => this.write(&inputs, out).map(|()| out.clone()),
            None => this.compute(py, &inputs),
        }
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.function).and_then(|()| visit.call(&self.general))
    }
}

impl Ufunc {
    fn simple(&self) -> Option<Function> {
        self.native.filter(|function| self.nout == 1 && function.is_elementwise())
    }

    fn compute<'py>(&self, py: Python<'py>, inputs: &[&Object<'py>]) -> PyResult<Object<'py>> {
        let Some(function) = self.native else {
            return self.function.bind(py).call1(PyTuple::new(py, inputs)?);
        };
        with_operands(inputs, |arguments| match self.simple() {
            Some(_) => calls::elementwise(py, function, arguments),
            None => calls::apply(py, function, arguments, &[], NoAxes::Scalar),
        })
    }

    fn write<'py>(&self, inputs: &[&Object<'py>], out: &Object<'py>) -> PyResult<()> {
        let py = out.py();
        let out = store::destination(out)?;
        let target = Ndarray::from(&out)?.target()?;
        if let Some(function) = self.simple() {
            return with_operands(inputs, |arguments| {
                store::map_into(py, target, function, arguments)
            });
        }
        let result = creation::to_array(&self.compute(py, inputs)?, None)?;
        store::store_result(py, target, Ndarray::from(&result)?.array(), Casting::SameKind)
    }
}
