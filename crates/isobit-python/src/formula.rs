//! Parsed formulas, their cache, and one call from values to results.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::sync::Arc;

use isobit::{Argument, DType, Program, Scalar, ViewMut};
use isobit_threads::Cache;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyComplex, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use smallvec::SmallVec;

use crate::casting::Casting;
use crate::dlpack::Borrowed;
use crate::error::{raise, raised};
use crate::ndarray;
use crate::plan::{CallOptions, CallPlan};

/// The formulas that are kept, and the plans that each keeps. The oldest goes first.
const KEPT_FORMULAS: usize = 256;
const KEPT_PLANS: usize = 16;

/// For each output, the caller's array if there is one.
type Destinations<'py> = SmallVec<[Option<Bound<'py, PyAny>>; 4]>;

/// A parsed formula.
#[pyclass(frozen, module = "isobit._native")]
pub struct Formula {
    pub program: Program,
    /// The names that it reads.
    #[pyo3(get)]
    pub names: Vec<Py<PyString>>,
    /// The names of its outputs.
    #[pyo3(get)]
    pub outputs: Vec<Py<PyString>>,
    plans: Cache<Arc<CallPlan>>,
}

/// The formula with this text, from the cache if it is there.
#[pyfunction]
pub fn parse<'py>(text: &Bound<'py, PyString>) -> PyResult<Bound<'py, Formula>> {
    static FORMULAS: Cache<(Py<PyString>, Py<Formula>)> = Cache::new(KEPT_FORMULAS);
    let py = text.py();
    // A string remembers its hash, and a call in a loop passes the same object each time.
    let hash = text.hash()? as u64;
    let is_same = |kept: &Py<PyString>| {
        kept.is(text) || matches!((kept.to_str(py), text.to_str()), (Ok(a), Ok(b)) if a == b)
    };
    let known = FORMULAS
        .find_hashed(hash, |(kept, formula)| is_same(kept).then(|| formula.bind(py).clone()));
    if let Some(formula) = known {
        return Ok(formula);
    }
    let program = Program::parse(text.to_str()?).map_err(raised)?;
    // Interned, they match a dict's keys by identity.
    let names = program.names().map(|name| PyString::intern(py, name).unbind()).collect();
    let outputs = program.outputs().map(|name| PyString::new(py, name).unbind()).collect();
    let plans = Cache::new(KEPT_PLANS);
    let formula = Bound::new(py, Formula { program, names, outputs, plans })?;
    FORMULAS.insert_hashed(hash, (text.clone().unbind(), formula.clone().unbind()));
    Ok(formula)
}

/// One of Python's own numbers, which are weak.
#[inline]
pub fn scalar(value: &Bound<PyAny>) -> PyResult<Option<Scalar>> {
    Ok(Some(if let Ok(number) = value.cast_exact::<PyFloat>() {
        Scalar::Float(number.value())
    } else if value.is_exact_instance_of::<PyInt>() {
        Scalar::Int(value.extract::<i64>().map(i128::from).or_else(|_| value.extract())?)
    } else if let Ok(truth) = value.cast_exact::<PyBool>() {
        Scalar::Bool(truth.is_true())
    } else if let Ok(number) = value.cast_exact::<PyComplex>() {
        Scalar::Complex(number.real(), number.imag())
    } else {
        return Ok(None);
    }))
}

/// What a kernel takes for `value`, if it needs no conversion.
#[inline]
pub fn argument<'a>(value: &'a Bound<PyAny>) -> PyResult<Option<Argument<'a>>> {
    if let Some(view) = ndarray::view(value) {
        return Ok(Some(Argument::Array(view)));
    }
    match value.cast_exact::<Borrowed>() {
        Ok(tensor) => Ok(Some(Argument::Array(tensor.get().elements.view()?))),
        Err(_) => Ok(scalar(value)?.map(Argument::Scalar)),
    }
}

#[inline]
pub fn target<'a>(value: &'a Bound<PyAny>) -> PyResult<Option<ViewMut<'a>>> {
    match value.cast_exact::<Borrowed>() {
        Ok(tensor) => tensor.get().elements.view_mut().map(Some),
        Err(_) => ndarray::view_mut(value),
    }
}

/// Whether a kernel takes `value` as it is.
#[pyfunction]
pub fn is_plain(value: &Bound<PyAny>) -> PyResult<bool> {
    Ok(argument(value)?.is_some())
}

impl Formula {
    /// The whole of a call, once the values are found.
    #[inline]
    pub fn call<'py>(
        this: &Bound<'py, Self>,
        values: &[Bound<'py, PyAny>],
        out: Option<&Bound<'py, PyAny>>,
        choices: CallOptions,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = this.py();
        let formula = this.get();
        let mut results = formula.destinations(out)?;
        if !formula.run_plain(py, values, &mut results, choices)?
            && !formula.run_on_tensors(py, values, &mut results, choices)?
        {
            let CallOptions { casting, device, threads, relaxed } = choices;
            let arguments =
                (this, values, &results[..], (casting.name(), device, threads, relaxed));
            let converted = py.import("isobit._convert")?.call_method1("run", arguments)?;
            results = converted.extract::<Vec<_>>()?.into();
        }
        if let [Some(only)] = &results[..] {
            return Ok(only.clone());
        }
        let dict = PyDict::new(py);
        formula.outputs.iter().zip(results).try_for_each(|(name, x)| dict.set_item(name, x))?;
        Ok(dict.into_any())
    }

    /// `out` is an array, a sequence with one for each output, or a dict with some by name.
    #[inline]
    pub fn destinations<'py>(
        &self,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Destinations<'py>> {
        let count = self.outputs.len();
        let mut all = Destinations::new();
        let listed = || self.program.outputs().collect::<Vec<_>>().join(", ");
        let given = |array: Bound<'py, PyAny>| Some(array).filter(|array| !array.is_none());
        let Some(out) = out else {
            all.resize(count, None);
            return Ok(all);
        };
        if let Ok(dict) = out.cast::<PyDict>() {
            all.resize(count, None);
            let positions: HashMap<_, _> = self.program.outputs().zip(0..).collect();
            for (key, array) in dict {
                let name = key.cast::<PyString>()?.to_str()?;
                match positions.get(name).copied() {
                    Some(index) => all[index] = given(array),
                    None => {
                        raise!(PyValueError, "`out` has `{name}`, but the outputs are {}", listed())
                    }
                }
            }
        } else if out.is_instance_of::<PyTuple>() || out.is_instance_of::<PyList>() {
            all = out.try_iter()?.map(|array| array.map(given)).collect::<PyResult<_>>()?;
        } else {
            all.push(Some(out.clone()));
        }
        if all.len() != count {
            let given = all.len();
            raise!(PyValueError, "`out` has {given} arrays for the {count} outputs {}", listed());
        }
        Ok(all)
    }

    /// Runs it and fills the gaps in `results`, unless a value or a destination needs converting.
    #[inline]
    fn run_plain<'py>(
        &self,
        py: Python<'py>,
        values: &[Bound<'py, PyAny>],
        results: &mut [Option<Bound<'py, PyAny>>],
        choices: CallOptions,
    ) -> PyResult<bool> {
        let mut inputs = SmallVec::<[Argument; 8]>::new();
        for value in values {
            let Some(input) = argument(value)? else { return Ok(false) };
            inputs.push(input);
        }
        let mut new = SmallVec::<[Bound<PyAny>; 4]>::new();
        {
            let mut given = SmallVec::<[Option<DType>; 4]>::new();
            let mut outputs = SmallVec::<[ViewMut; 4]>::new();
            for result in results.iter() {
                match result.as_ref().map(target).transpose()? {
                    Some(None) => return Ok(false),
                    Some(Some(view)) => {
                        given.push(Some(view.dtype()));
                        outputs.push(view);
                    }
                    None => given.push(None),
                }
            }
            let plan = self.plan(py, &inputs, &given, choices)?;
            let gaps = || (0..given.len()).filter(|&index| given[index].is_none());
            for output in gaps().map(|index| &plan.graph.outputs()[index]) {
                new.push(ndarray::empty(py, output.dtype, &output.shape, plan.fortran)?);
            }
            for (index, array) in gaps().zip(&new) {
                let Some(view) = ndarray::view_mut(array)? else { return Ok(false) };
                outputs.insert(index, view);
            }
            plan.run(py, &inputs, &mut outputs)?;
        }
        let gaps = results.iter_mut().filter(|result| result.is_none());
        gaps.zip(new).for_each(|(gap, array)| *gap = Some(array));
        Ok(true)
    }

    #[inline]
    pub fn plan(
        &self,
        py: Python,
        inputs: &[Argument],
        given: &[Option<DType>],
        choices: CallOptions,
    ) -> PyResult<Arc<CallPlan>> {
        let variable = choices.device.map_or_else(|| std::env::var_os("ISOBIT_DEVICE"), |_| None);
        let named = choices.device.map(OsStr::new).or(variable.as_deref());
        let device = named.filter(|name| !name.is_empty()).unwrap_or(OsStr::new("auto"));
        let serves = |plan: &CallPlan| plan.serves(inputs, given, device, choices);
        if let Some(plan) = self.plans.find(|plan| serves(plan).then(|| plan.clone())) {
            return Ok(plan);
        }
        let plan = Arc::new(CallPlan::new(py, &self.program, inputs, given, device, choices)?);
        self.plans.insert(plan.clone());
        Ok(plan)
    }

    /// Runs `work` on the options as Python hands them on, if there is a value for each name.
    fn with_options<'py, T>(
        &self,
        values: &[Bound<'py, PyAny>],
        (casting, device, threads, relaxed): &OptionsTuple,
        work: impl FnOnce(CallOptions) -> PyResult<Option<T>>,
    ) -> PyResult<T> {
        let device = device.as_deref();
        let threads = *threads;
        let relaxed = *relaxed;
        if values.len() != self.names.len() {
            raise!(
                PyValueError,
                "{} values are given for {} names",
                values.len(),
                self.names.len()
            );
        }
        match work(CallOptions { casting: Casting::parse(casting)?, device, threads, relaxed })? {
            Some(outcome) => Ok(outcome),
            None => raise!(PyTypeError, "an array is of a kind that a kernel cannot take"),
        }
    }
}

/// [`CallOptions`] in a tuple.
type OptionsTuple = (String, Option<String>, Option<i64>, bool);

#[pymethods]
impl Formula {
    /// The value of each name in `source`.
    fn find<'py>(&self, source: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        Ok(self.values(source.py(), Some(source))?.into_vec())
    }

    /// Whether `name` is used only as the key of groups.
    fn is_only_a_key(&self, name: &str) -> bool {
        self.program.is_only_a_key(name)
    }

    /// The results for plain values, in `outs` or where that has None in new NumPy arrays.
    fn run<'py>(
        &self,
        values: Vec<Bound<'py, PyAny>>,
        outs: &Bound<'py, PyList>,
        choices: OptionsTuple,
    ) -> PyResult<Vec<Option<Bound<'py, PyAny>>>> {
        let mut results = self.destinations(Some(outs))?.into_vec();
        self.with_options(&values, &choices, |choices| {
            Ok(self.run_plain(outs.py(), &values, &mut results, choices)?.then_some(results))
        })
    }

    /// The type and shape of each output for plain values.
    fn infer(
        &self,
        py: Python,
        values: Vec<Bound<PyAny>>,
        choices: OptionsTuple,
    ) -> PyResult<Vec<crate::describe::Description>> {
        self.with_options(&values, &choices, |choices| {
            let inputs: Option<Vec<_>> = values.iter().map(argument).collect::<PyResult<_>>()?;
            let given = vec![None; self.outputs.len()];
            let plan = inputs.map(|inputs| self.plan(py, &inputs, &given, choices)).transpose()?;
            Ok(plan.map(|plan| crate::describe::outputs(&plan.graph)))
        })
    }

    /// The outputs for inputs that are numbers or pairs of a type and a shape, in which `None` is
    /// an unknown length; and what is carried from chunk to chunk along such axes.
    fn describe(
        &self,
        inputs: Vec<Bound<PyAny>>,
    ) -> PyResult<(Vec<crate::describe::OpenDescription>, Vec<crate::describe::CarryDescription>)>
    {
        crate::describe::describe(&self.program, &inputs)
    }

    /// Its terms, and for each output the index of its term.
    fn terms<'py>(&self, py: Python<'py>) -> PyResult<(Vec<Bound<'py, PyTuple>>, Vec<usize>)> {
        crate::describe::terms(py, &self.program)
    }
}
