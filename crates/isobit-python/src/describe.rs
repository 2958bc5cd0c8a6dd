//! What Python needs to know of a formula to share it out between chunks.

use isobit::ir::graph::{Buffer, NodeKind};
use isobit::ir::{Graph, Term};
use isobit::{Input, Kind, Layout, Program, Scalar};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyTuple};

use crate::error::{dtype_named, raised};
use crate::formula::scalar;
use crate::plan::graph_of;

/// NumPy's name for a type, and a shape.
pub type Description = (&'static str, Vec<u64>);

pub fn outputs(graph: &Graph) -> Vec<Description> {
    graph.outputs.iter().map(|output| (output.dtype.numpy_name(), output.shape.to_vec())).collect()
}

pub fn describe(program: &Program, inputs: &[Bound<PyAny>]) -> PyResult<(Vec<Description>, bool)> {
    let input = |value: &Bound<PyAny>| {
        if let Some(number) = scalar(value)? {
            return Ok(Input::Scalar(number));
        }
        let (dtype, shape): (String, Vec<u64>) = value.extract()?;
        Ok(Input::Array(dtype_named(&dtype)?, Layout::row_major(&shape).map_err(raised)?))
    };
    let graph = graph_of(program, inputs.iter().map(input).collect::<PyResult<Vec<_>>>()?, false)?;
    Ok((outputs(&graph), is_elementwise(&graph)))
}

/// Whether the graph reads nothing but whole inputs as they lie, and stores nothing but its checks.
fn is_elementwise(graph: &Graph) -> bool {
    let is_whole = |index: usize, read: &Layout| {
        let Input::Array(dtype, layout) = &graph.inputs[index] else { return false };
        let parts = if dtype.kind() == Kind::Complex { 2 } else { 1 };
        let whole = layout.scaled(parts);
        whole.as_ref() == Ok(read)
            || whole.and_then(|whole| whole.broadcast_to(&read.shape())).as_ref() == Ok(read)
    };
    let is_local = |kind: &NodeKind| match kind {
        NodeKind::Load(view) => match view.buffer {
            Buffer::Input(index) => is_whole(index, &view.layout),
            Buffer::Temporary(index) => graph.checks.iter().any(|check| check.0 == index),
            _ => false,
        },
        other => other.buffer().is_none(),
    };
    graph.nodes.iter().all(|node| is_local(&node.kind))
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
