//! The sessions of `isobit.onnx`. The Python package gives them ONNX Runtime's interface.

use std::collections::BTreeMap;
use std::path::PathBuf;

use isobit::{Tensor, View};
use isobit_onnx::{Dimension, ErrorKind, Options, RunOptions, ValueInfo};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{
    PyKeyboardInterrupt, PyMemoryError, PyNotImplementedError, PyRuntimeError, PyValueError,
};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::allocation::DeviceArray;
use crate::dlpack::Borrowed;
use crate::error::raise;
use crate::ndarray;
use crate::plan::{interruptibly, open};
use crate::tensors::with_cuda_tensors;

/// Adds the classes to the native module.
pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(onnx_operators, module)?)?;
    module.add_class::<OnnxModel>()?;
    module.add_class::<OnnxSession>()
}

/// An operator's domain, name, first opset, attributes and limits.
type OperatorRow = (&'static str, &'static str, u32, &'static str, &'static str);

/// The latest opset, and the operators that models may use.
#[pyfunction]
fn onnx_operators() -> (u32, Vec<OperatorRow>) {
    let rows = isobit_onnx::supported_operators()
        .map(|each| (each.domain, each.name, each.since, each.attributes, each.limits));
    (isobit_onnx::LATEST_OPSET, rows.collect())
}

#[cold]
fn raised(isobit_onnx::Error { kind, message }: isobit_onnx::Error) -> PyErr {
    match kind {
        ErrorKind::Io(kind) => std::io::Error::new(kind, message).into(),
        ErrorKind::Unsupported => PyNotImplementedError::new_err(message),
        ErrorKind::Device => PyRuntimeError::new_err(message),
        ErrorKind::Memory => PyMemoryError::new_err(message),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(message),
    }
}

/// A value's name, NumPy's name for its type, and its axes: each a length, a name or `None`.
type Described = (String, Option<&'static str>, Option<Vec<Py<PyAny>>>);

fn described(py: Python, values: &[ValueInfo]) -> PyResult<Vec<Described>> {
    let axis = |axis: &Dimension| match axis {
        Dimension::Fixed(length) => length.into_py_any(py),
        Dimension::Named(name) => name.into_py_any(py),
        Dimension::Unknown => Ok(py.None()),
    };
    let describe = |value: &ValueInfo| {
        let shape = value.shape.as_ref().map(|axes| axes.iter().map(axis).collect()).transpose()?;
        Ok((value.name.clone(), value.dtype.map(|dtype| dtype.numpy_name()), shape))
    };
    values.iter().map(describe).collect()
}

/// A model that has been read and checked.
#[pyclass(frozen, module = "isobit._native")]
struct OnnxModel(isobit_onnx::Model);

#[pymethods]
impl OnnxModel {
    /// From a file's bytes, or else from its path.
    #[new]
    fn new(py: Python, source: &Bound<PyAny>) -> PyResult<Self> {
        let model = if let Ok(bytes) = source.cast::<PyBytes>() {
            let bytes = bytes.as_bytes();
            py.detach(|| isobit_onnx::Model::from_bytes(bytes))
        } else {
            let path: PathBuf = source.extract()?;
            py.detach(|| isobit_onnx::Model::open(path))
        };
        model.map(Self).map_err(raised)
    }

    fn inputs(&self, py: Python) -> PyResult<Vec<Described>> {
        described(py, self.0.inputs())
    }

    fn outputs(&self, py: Python) -> PyResult<Vec<Described>> {
        described(py, self.0.outputs())
    }

    fn overridable(&self, py: Python) -> PyResult<Vec<Described>> {
        described(py, self.0.overridable())
    }

    /// The fields of `isobit.onnx.ModelMetadata`.
    fn metadata<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let metadata = self.0.metadata();
        let properties: BTreeMap<_, _> = metadata.properties.iter().cloned().collect();
        let fields = PyDict::new(py);
        fields.set_item("producer_name", &metadata.producer_name)?;
        fields.set_item("graph_name", &metadata.graph_name)?;
        fields.set_item("graph_description", &metadata.graph_description)?;
        fields.set_item("domain", &metadata.domain)?;
        fields.set_item("description", &metadata.description)?;
        fields.set_item("version", metadata.version)?;
        fields.set_item("custom_metadata_map", properties)?;
        Ok(fields)
    }
}

/// A model on a device.
#[pyclass(frozen, module = "isobit._native")]
struct OnnxSession(isobit_onnx::Session);

#[pymethods]
impl OnnxSession {
    /// A count of 0 threads is one for each core.
    #[new]
    fn new(
        py: Python,
        model: &OnnxModel,
        device: &str,
        threads: usize,
        seed: u64,
    ) -> PyResult<Self> {
        let options = Options { device: open(py, device, false)?.with_threads(threads), seed };
        py.detach(|| isobit_onnx::Session::new(&model.0, &options)).map(Self).map_err(raised)
    }

    #[getter]
    fn device(&self) -> String {
        self.0.device().name()
    }

    /// Each feed is a plain NumPy array or is borrowed. The results are NumPy's arrays; or, if feeds
    /// are on the CUDA device with the index `cuda`, arrays there that their stream has yet to fill.
    fn run<'py>(
        &self,
        py: Python<'py>,
        outputs: Option<Vec<String>>,
        names: Vec<String>,
        feeds: Vec<Bound<'py, PyAny>>,
        seed: Option<u64>,
        cuda: Option<i32>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let views = names.iter().zip(&feeds).map(|(name, feed)| view(name, feed));
        let views = views.collect::<PyResult<_>>()?;
        let hand_over = |result: Tensor| match cuda {
            Some(_) => DeviceArray::of(result, cuda).into_bound_py_any(py),
            None => ndarray::adopt(py, result),
        };
        let results = self.results(py, outputs.as_deref(), &names, views, seed)?;
        results.into_iter().map(hand_over).collect()
    }

    /// The same for the usual CUDA arrays of PyTorch or of CuPy, beside any of NumPy's, with results
    /// of that library. For other feeds it runs nothing, and gives `None`.
    fn run_on_tensors<'py>(
        &self,
        py: Python<'py>,
        outputs: Option<Vec<String>>,
        names: Vec<String>,
        feeds: Vec<Bound<'py, PyAny>>,
        seed: Option<u64>,
    ) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        with_cuda_tensors(&feeds, |views| self.results(py, outputs.as_deref(), &names, views, seed))
    }
}

impl OnnxSession {
    fn results(
        &self,
        py: Python,
        outputs: Option<&[String]>,
        names: &[String],
        views: Vec<View>,
        seed: Option<u64>,
    ) -> PyResult<Vec<Tensor>> {
        let feeds: Vec<_> = names.iter().map(String::as_str).zip(views).collect();
        let outputs: Option<Vec<_>> =
            outputs.map(|names| names.iter().map(String::as_str).collect());
        let results = interruptibly(py, |interrupt| {
            let mut options = RunOptions {
                outputs: outputs.as_deref(),
                interrupt: Some(interrupt),
                seed,
                ..RunOptions::default()
            };
            Ok(self.0.run_with(&feeds, &mut options))
        })?;
        results.map_err(raised)
    }
}

fn view<'a>(name: &str, feed: &'a Bound<PyAny>) -> PyResult<View<'a>> {
    match (ndarray::view(feed), feed.cast::<Borrowed>()) {
        (Some(view), _) => Ok(view),
        (None, Ok(borrowed)) => borrowed.get().elements.view(),
        (None, Err(_)) => raise!(PyTypeError, "`{name}` is not an array that a kernel can read"),
    }
}
