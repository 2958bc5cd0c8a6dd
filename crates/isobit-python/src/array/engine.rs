//! The one engine of the process, its devices, and values that are fetched from it.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::OnceLock;

use isobit::{Device, Error, Isa};
use isobit_lazy::{Array, DeviceId, Element, Engine, short};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::Object;
use super::object::{Ndarray, wrap};
use super::scalar::scalar;
use super::slots::UnderGil;
use crate::error::raised;
use crate::plan::{interruptibly, open, watched};

/// A GPU's array of at most so many bytes comes to the host for short work, since fetching all of
/// it takes little longer than one launch and wait.
const FETCHED_WHOLE: u64 = 1 << 16;

static ENGINE: OnceLock<UnderGil<Engine>> = OnceLock::new();

thread_local! {
    /// What a signal handler raised, on its way past the engine.
    static INTERRUPTION: Cell<Option<PyErr>> = const { Cell::new(None) };
    /// Whether the thread is within [`keeping_gil`].
    static KEEPS_GIL: Cell<bool> = const { Cell::new(false) };
}

/// The engine, which opens the device of `ISOBIT_DEVICE` when it is first needed.
#[inline]
pub fn engine(py: Python) -> PyResult<&'static Engine> {
    ENGINE.get().map_or_else(|| start(py), |engine| Ok(&engine.0))
}

#[cold]
fn start(py: Python) -> PyResult<&'static Engine> {
    let name = std::env::var_os("ISOBIT_DEVICE").filter(|name| !name.is_empty());
    let device =
        opened(py, &name.map_or("cpu".into(), |name| name.to_string_lossy().into_owned()))?;
    short::use_host_of(&device);
    Ok(&ENGINE.get_or_init(|| UnderGil(Engine::new(device, detach))).0)
}

/// An array lives on one device, so `auto` is the processor.
fn opened(py: Python, name: &str) -> PyResult<Device> {
    open(py, name, false).map(|device| if device.is_auto() { device.host() } else { device })
}

fn detach(work: &mut (dyn FnMut(&dyn Fn() -> bool) + Send)) {
    let run = |interrupt: &dyn Fn() -> bool| {
        work(interrupt);
        Ok(())
    };
    let outcome =
        if KEEPS_GIL.get() { watched(run) } else { Python::attach(|py| interruptibly(py, run)) };
    INTERRUPTION.set(outcome.err());
}

/// Does a write of several steps with no other thread in between. It can still be interrupted.
pub fn keeping_gil<T>(write: impl FnOnce() -> T) -> T {
    let before = KEEPS_GIL.replace(true);
    let outcome = write();
    KEEPS_GIL.set(before);
    outcome
}

/// The exception for one of the engine's errors.
#[cold]
pub fn failed(error: Error) -> PyErr {
    INTERRUPTION.take().unwrap_or_else(|| raised(error))
}

/// The device that an argument names.
pub fn device_named(py: Python, name: Option<&Object>) -> PyResult<Option<DeviceId>> {
    let engine = engine(py)?;
    let Some(name) = name else { return Ok(None) };
    let name = name.str()?;
    Ok(Some(engine.device_id(opened(py, name.to_str()?)?)))
}

pub fn name_of(py: Python, device: DeviceId) -> PyResult<String> {
    let device = engine(py)?.device(device);
    let is_best = device.gpu().is_none() && device.isa() == Isa::best();
    Ok(if is_best { "cpu".into() } else { device.name() })
}

/// Whether short work on an array is best done where the array is, and not on the host.
pub fn stays_on_gpu(py: Python, array: &Array) -> PyResult<bool> {
    let is_large = array.storage_bytes() > FETCHED_WHOLE || array.is_shared();
    Ok(is_large && engine(py)?.is_gpu(array.device()))
}

/// Computes an array for short work, and gives whether it is on the host.
#[inline]
pub fn make_ready(py: Python, array: &Array) -> PyResult<bool> {
    #[cold]
    fn fetch(py: Python, array: &Array) -> PyResult<bool> {
        Ok(!stays_on_gpu(py, array)? && engine(py)?.host(array).map(|_| true).map_err(failed)?)
    }
    if array.ready().is_some() { Ok(true) } else { fetch(py, array) }
}

/// [`make_ready`], to write.
#[inline]
pub fn make_writable(py: Python, array: &Array) -> PyResult<bool> {
    #[cold]
    fn settle(py: Python, array: &Array) -> PyResult<bool> {
        Ok(!stays_on_gpu(py, array)?
            && engine(py)?.host_mut(array).map(|_| true).map_err(failed)?)
    }
    if array.ready_mut().is_some() { Ok(true) } else { settle(py, array) }
}

/// The same values, computed and on the host.
pub fn fetched(py: Python, array: &Array) -> PyResult<Array> {
    match array.ready() {
        Some(_) => Ok(array.clone()),
        None => engine(py)?.fetched(array).map_err(failed),
    }
}

/// The value of an array that has exactly one.
pub fn only_element(py: Python, array: &Array) -> PyResult<Element> {
    assert_eq!(array.size(), 1);
    let array = fetched(py, array)?;
    // SAFETY: it has an element, on the host.
    Ok(unsafe { short::read(array.dtype(), array.ready().expect("a fetched array is ready")) })
}

/// A function's result as NumPy gives it: a scalar if it has no axes.
#[inline]
pub fn result(py: Python<'_>, array: Array) -> PyResult<Object<'_>> {
    if array.shape().is_empty() { scalar(py, &only_element(py, &array)?) } else { wrap(py, array) }
}

/// Computes the arrays, together.
#[pyfunction]
#[pyo3(signature = (*arrays))]
pub fn compute(arrays: &Bound<PyTuple>) -> PyResult<()> {
    let objects: Vec<_> = arrays.iter().collect();
    let own: Vec<_> = objects.iter().filter_map(Ndarray::of).map(Ndarray::array).collect();
    engine(arrays.py())?.compute(&own).map_err(failed)
}

/// What is pending for an array, as text.
#[pyfunction]
pub fn explain(x: &Object) -> PyResult<String> {
    let array = super::creation::to_array(x, None)?;
    Ok(engine(x.py())?.explain(Ndarray::from(&array)?.array()))
}

/// Whether it is an array that is yet to be computed.
#[pyfunction]
pub fn is_pending(x: &Object) -> bool {
    Ndarray::of(x).is_some_and(|x| x.array().is_pending())
}

/// Says whether each step is computed at its line, and gives the setting before.
#[pyfunction]
pub fn set_stepwise(py: Python, stepwise: bool) -> PyResult<bool> {
    Ok(engine(py)?.set_stepwise(stepwise))
}

/// Begins to note each fused program that runs.
#[pyfunction]
pub fn start_log(py: Python) -> PyResult<()> {
    engine(py).map(Engine::start_log)
}

/// The programs that have run since `start_log`.
#[pyfunction]
pub fn take_log(py: Python) -> PyResult<Vec<String>> {
    Ok(engine(py)?.take_log())
}

/// The numbers of pending values, of plans made and of their runs.
#[pyfunction]
pub fn statistics(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let statistics = engine(py)?.statistics();
    let counts = PyDict::new(py);
    counts.set_item("pending", statistics.pending)?;
    counts.set_item("plans_made", statistics.plans_made)?;
    counts.set_item("runs", statistics.runs)?;
    Ok(counts)
}

/// The device of arrays that are given none.
#[pyfunction]
pub fn default_device(py: Python) -> PyResult<String> {
    name_of(py, DeviceId::DEFAULT)
}
