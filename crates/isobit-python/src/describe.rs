//! What Python needs to know of a formula to share it out between chunks.

use isobit::{Input, Program, Scalar};
use isobit_ir::graph::{Extent, OpenGraph, OpenInput};
use isobit_ir::plan::stream::{Carry, Cut, StreamPlan};
use isobit_ir::{Graph, Settings, Term};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyTuple};

use crate::error::{dtype_named, raised};
use crate::formula::scalar;

/// NumPy's name for a type, and a shape.
pub type Description = (&'static str, Vec<u64>);

pub fn outputs(graph: &Graph) -> Vec<Description> {
    graph
        .outputs()
        .iter()
        .map(|output| (output.dtype.numpy_name(), output.shape.to_vec()))
        .collect()
}

/// A [`Description`] in which `None` is an unknown length.
pub type OpenDescription = (&'static str, Vec<Option<u64>>);

/// What a cut carries: its kind, its axes counted from the end, and a window's or a shift's count.
pub type CarryDescription = (&'static str, Vec<isize>, i64);

/// The outputs, and what the streaming plan carries along the unknown axes.
pub fn describe(
    program: &Program,
    inputs: &[Bound<PyAny>],
) -> PyResult<(Vec<OpenDescription>, Vec<CarryDescription>)> {
    let inputs = inputs.iter().map(open_input).collect::<PyResult<Vec<_>>>()?;
    let named: Vec<_> = program.names().zip(inputs).collect();
    let graph = OpenGraph::new(program, &named, Settings::default()).map_err(raised)?;
    let length = |extent| if let Extent::Known(length) = extent { Some(length) } else { None };
    let outputs = graph.outputs();
    let outputs = outputs
        .map(|(dtype, shape)| (dtype.numpy_name(), shape.into_iter().map(length).collect()))
        .collect();
    let plan = StreamPlan::new(graph);
    // Each chunk makes its own checks.
    Ok((outputs, plan.cuts().filter(|cut| cut.check.is_none()).map(carry).collect()))
}

fn open_input(value: &Bound<PyAny>) -> PyResult<OpenInput> {
    if let Some(number) = scalar(value)? {
        return Ok(OpenInput::Known(Input::Scalar(number)));
    }
    let (dtype, shape): (String, Vec<Option<u64>>) = value.extract()?;
    let extents = shape.into_iter().map(|length| length.map_or(Extent::Unknown, Extent::Known));
    Ok(OpenInput::Array(dtype_named(&dtype)?, extents.collect()))
}

fn carry(cut: &Cut) -> CarryDescription {
    let (kind, count) = match cut.carry {
        Carry::Total(_) => ("total", 0),
        Carry::Running(_) => ("running", 0),
        Carry::Window(_, window) => ("window", window as i64),
        Carry::Shift(periods) => ("shift", periods),
        Carry::Group(_) | Carry::InGroups(_) | Carry::Recurrence => ("groups", 0),
    };
    (kind, cut.axes.counted_from_end().collect(), count)
}

/// Each term as its kind, its own content, and its parts with their keywords.
pub fn terms<'py>(
    py: Python<'py>,
    program: &Program,
) -> PyResult<(Vec<Bound<'py, PyTuple>>, Vec<usize>)> {
    let row = |term: &Term| {
        let unnamed = |ids: &[usize]| ids.iter().map(|&id| (None, id)).collect::<Vec<_>>();
        let (kind, content, parts) = match term {
            Term::Name(name) => ("name", name.into_bound_py_any(py)?, Vec::new()),
            Term::Number(number) => ("number", number_of(py, *number)?, Vec::new()),
            Term::None => ("none", py.None().into_bound(py), Vec::new()),
            Term::Text(text) => ("text", (&**text).into_bound_py_any(py)?, Vec::new()),
            Term::Ellipsis => ("ellipsis", py.None().into_bound(py), Vec::new()),
            Term::Slice(parts) => ("slice", py.None().into_bound(py), unnamed(parts)),
            Term::Lambda { arity, body, captures } => {
                let (rows, roots) = terms(py, body)?;
                ("lambda", (arity, rows, roots[0]).into_bound_py_any(py)?, unnamed(captures))
            }
            Term::Tuple(parts) => ("tuple", py.None().into_bound(py), unnamed(parts)),
            Term::Part { of, index, count } => {
                ("part", (index, count).into_bound_py_any(py)?, unnamed(&[*of]))
            }
            Term::Call { function, arguments } => {
                ("call", function.into_bound_py_any(py)?, arguments.clone())
            }
        };
        (kind, content, parts).into_pyobject(py)
    };
    Ok((program.terms().map(row).collect::<PyResult<_>>()?, program.roots().collect()))
}

fn number_of(py: Python<'_>, number: Scalar) -> PyResult<Bound<'_, PyAny>> {
    match number {
        Scalar::Bool(value) => value.into_bound_py_any(py),
        Scalar::Int(value) => value.into_bound_py_any(py),
        Scalar::Float(value) => value.into_bound_py_any(py),
        Scalar::Complex(re, im) => Ok(PyComplex::from_doubles(py, re, im).into_any()),
    }
}
