//! `isobit.evaluate` and `isobit.compile`.

use isobit::{Device, Listing, Options};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

use crate::casting::Casting;
use crate::error::{raise, raised};
use crate::formula::{Formula, argument, is_plain, parse};
use crate::plan::{CallOptions, open};

/// Runs a formula as one fused kernel. The result has the same bits on every device.
///
/// `local_dict` gives the names: a mapping, a pandas, polars or Arrow table, or a list of these
/// that is searched in order. Without it they are the caller's variables. One output comes back as
/// an array, and several as a dict.
///
/// `out` is an array to write, or for several outputs a dict or tuple of them; `casting` is NumPy's
/// rule for converting to it. `device` is a name such as "cpu" or "cuda:0"; the default is
/// ISOBIT_DEVICE, or else "auto". `threads` limits the CPU's threads. `relaxed` takes the
/// elementary functions' faster forms, which are within 4 ULP.
///
/// With `labels`, a result comes back as the inputs went in: a series with its index or its nulls, a
/// data frame or a DataArray. `group_by` is a key or a list of keys, as names or columns; each group
/// gets the results that its rows would have alone.
#[pyfunction]
#[pyo3(signature = (
    text, local_dict=None, *, out=None, casting="same_kind", device=None, threads=None, relaxed=false,
    labels=false, group_by=None
))]
#[allow(clippy::too_many_arguments)]
pub fn evaluate<'py>(
    text: &Bound<'py, PyString>,
    local_dict: Option<&Bound<'py, PyAny>>,
    out: Option<&Bound<'py, PyAny>>,
    casting: &str,
    device: Option<&str>,
    threads: Option<i64>,
    relaxed: bool,
    labels: bool,
    group_by: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = text.py();
    let formula = parse(text)?;
    let values = formula.get().values(py, local_dict)?;
    let choices = CallOptions { casting: Casting::parse(casting)?, device, threads, relaxed };
    if !labels && group_by.is_none() {
        return Formula::call(&formula, &values, out, choices);
    }
    let choices = (casting, device, threads, relaxed);
    let Some(group_by) = group_by else {
        let outs = formula.get().destinations(out)?;
        let arguments = (formula, &values[..], &outs[..], choices);
        return py.import("isobit._labelled")?.call_method1("run", arguments);
    };
    if out.is_some() {
        raise!(PyValueError, "`out` cannot be given with `group_by`");
    }
    let arguments = (formula, &values[..], keys(group_by, local_dict)?, labels, choices);
    py.import("isobit._labelled")?.call_method1("run_in_groups", arguments)
}

/// Each key of `group_by`, with its name if it is given by one.
fn keys<'py>(
    group_by: &Bound<'py, PyAny>,
    local_dict: Option<&Bound<'py, PyAny>>,
) -> PyResult<Vec<(Option<String>, Bound<'py, PyAny>)>> {
    let py = group_by.py();
    let is_list = group_by.is_instance_of::<PyList>() || group_by.is_instance_of::<PyTuple>();
    let given: Vec<Bound<PyAny>> =
        if is_list { group_by.extract()? } else { vec![group_by.clone()] };
    let find = |key: Bound<'py, PyAny>| {
        let Ok(name) = key.extract::<String>() else { return Ok((None, key)) };
        let alone = parse(&PyString::new(py, &format!("`{name}`")))?;
        Ok((Some(name), alone.get().values(py, local_dict)?.swap_remove(0)))
    };
    given.into_iter().map(find).collect()
}

/// Parses a formula and fixes its options, which are those of `evaluate`, for many calls.
#[pyfunction]
#[pyo3(signature = (text, *, device=None, threads=None, relaxed=false))]
pub fn compile(
    text: Bound<PyString>,
    device: Option<String>,
    threads: Option<i64>,
    relaxed: bool,
) -> PyResult<Kernel> {
    Kernel::new(text, device, threads, relaxed)
}

/// A formula with its options. Call it with arrays of any types and shapes, from any thread:
/// `kernel(x=x, k=2.0)`, `kernel(table, k=2.0)` or `kernel(names, out=y)`.
#[pyclass(frozen, module = "isobit")]
pub struct Kernel {
    /// The formula.
    #[pyo3(get)]
    text: Py<PyString>,
    formula: Py<Formula>,
    device: Option<String>,
    threads: Option<i64>,
    relaxed: bool,
}

#[pymethods]
impl Kernel {
    #[new]
    #[pyo3(signature = (text, device=None, threads=None, relaxed=false))]
    fn new(
        text: Bound<PyString>,
        device: Option<String>,
        threads: Option<i64>,
        relaxed: bool,
    ) -> PyResult<Self> {
        let formula = parse(&text)?.unbind();
        Ok(Self { text: text.unbind(), formula, device, threads, relaxed })
    }

    #[pyo3(signature = (local_dict=None, /, *, out=None, casting="same_kind", **names))]
    fn __call__<'py>(
        &self,
        py: Python<'py>,
        local_dict: Option<&Bound<'py, PyAny>>,
        out: Option<&Bound<'py, PyAny>>,
        casting: &str,
        names: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let formula = self.formula.bind(py);
        let device = self.device.as_deref();
        let threads = self.threads;
        let relaxed = self.relaxed;
        let values = formula.get().values(py, sources(py, local_dict, names)?.as_ref())?;
        Formula::call(
            formula,
            &values,
            out,
            CallOptions { casting: Casting::parse(casting)?, device, threads, relaxed },
        )
    }

    /// What a call would do: the device, the stages, and their source for a GPU or, with `assembly`,
    /// their machine code for this processor.
    #[pyo3(signature = (local_dict=None, /, *, assembly=false, **names))]
    fn explain<'py>(
        &self,
        py: Python<'py>,
        local_dict: Option<&Bound<'py, PyAny>>,
        assembly: bool,
        names: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<String> {
        let formula = self.formula.get();
        let plain = |value: Bound<'py, PyAny>| match is_plain(&value)? {
            true => Ok(value),
            false => py.import("numpy")?.call_method1("asarray", (value,)),
        };
        let values = formula.values(py, sources(py, local_dict, names)?.as_ref())?;
        let values = values.into_iter().map(plain).collect::<PyResult<Vec<_>>>()?;
        let Some(inputs) = values.iter().map(argument).collect::<PyResult<Option<Vec<_>>>>()?
        else {
            raise!(PyTypeError, "an array is of a kind that a kernel cannot take");
        };
        let device = match &self.device {
            Some(name) => open(py, name, false)?,
            None => Device::from_environment().map_err(raised)?,
        };
        let device = device.with_threads(self.threads.map_or(0, |count| count.max(1) as usize));
        let names: Vec<_> = formula.program.names().collect();
        let options = Options { device, relaxed: self.relaxed };
        let listing = if assembly { Listing::Assembly } else { Listing::GpuSource };
        let kernel = isobit::Kernel::unconfigured(&formula.program, &names, &options);
        kernel.explain_with(&inputs, listing).map_err(raised)
    }

    /// The names that it reads, in order of first use.
    #[getter]
    fn names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.formula.get().names)
    }

    /// The names of its outputs.
    #[getter]
    fn outputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.formula.get().outputs)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (&self.text, &self.device, self.threads, self.relaxed).into_pyobject(py)
    }

    fn __repr__(&self, py: Python) -> PyResult<String> {
        Ok(format!("<isobit.Kernel {}>", self.text.bind(py).repr()?))
    }
}

/// Where a kernel's call finds its values: among the keywords, and then in `local_dict`.
#[inline]
fn sources<'py>(
    py: Python<'py>,
    local_dict: Option<&Bound<'py, PyAny>>,
    names: Option<&Bound<'py, PyDict>>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let names = names.map(Bound::as_any);
    let both = names.zip(local_dict).map(|both| both.into_pyobject(py)).transpose()?;
    Ok(both.map(Bound::into_any).or_else(|| names.or(local_dict).cloned()))
}
