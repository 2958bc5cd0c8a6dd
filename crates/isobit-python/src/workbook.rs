//! Workbooks and their sweeps. The package's `Workbook` wraps these, and converts tables and arrays.

use std::path::PathBuf;
use std::sync::PoisonError;

use isobit::{View, ViewMut};
use isobit_sheet::{
    CellError, Content, Draws, Error, Options, Scenarios, Statistic, Summarizer, SummaryColumn,
    Tolerance, Towards,
};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::dlpack::Borrowed;
use crate::error::raise;
use crate::guarded::Guarded;
use crate::signals::Signals;
use crate::snapshot::{Plain, Source, plain};
use crate::{check, ndarray, plan};

/// A cell's content, other than None. An error is its code in a tuple.
#[derive(FromPyObject)]
enum CellInput {
    Bool(bool),
    Number(f64),
    Text(String),
    Error((String,)),
}

fn content(given: Option<CellInput>) -> PyResult<Content> {
    Ok(match given {
        None => Content::Empty,
        Some(CellInput::Bool(truth)) => truth.into(),
        Some(CellInput::Number(number)) => number.into(),
        Some(CellInput::Text(text)) => text.into(),
        Some(CellInput::Error((code,))) => match CellError::parse(&code) {
            Some(error) => error.into(),
            None => raise!(PyValueError, "`{code}` is not an error value such as #N/A"),
        },
    })
}

pub fn object(py: Python, content: Content) -> PyResult<Py<PyAny>> {
    match content {
        Content::Empty => Ok(py.None()),
        Content::Number(number) => number.into_py_any(py),
        Content::Bool(truth) => truth.into_py_any(py),
        Content::Text(text) => text.into_py_any(py),
        Content::Error(error) => (error.code(),).into_py_any(py),
    }
}

pub fn raised(error: Error) -> PyErr {
    match error {
        Error::Kernel(error) => crate::error::raised(error),
        _ if error.is_out_of_memory() => PyMemoryError::new_err(error.to_string()),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// `work` on a workbook, without the GIL. Ctrl-C stops it.
fn with<R: Send>(
    py: Python,
    lock: &Guarded<isobit_sheet::Workbook>,
    work: impl FnOnce(&mut isobit_sheet::Workbook) -> isobit_sheet::Result<R> + Send,
) -> PyResult<R> {
    let signals = Signals::default();
    locked(py, lock, &signals, |workbook| {
        workbook.set_interrupt(signals.interrupt());
        work(workbook)
    })
}

/// `work` on what a lock guards, without the GIL.
fn locked<T: Send, R: Send>(
    py: Python,
    lock: &Guarded<T>,
    signals: &Signals,
    work: impl FnOnce(&mut T) -> isobit_sheet::Result<R> + Send,
) -> PyResult<R> {
    let lock = lock.mutex(py)?;
    let outcome = py.detach(|| {
        let mut guarded = lock.lock().unwrap_or_else(PoisonError::into_inner);
        signals.during(|| work(&mut guarded))
    });
    outcome?.map_err(raised)
}

#[pyclass(frozen, module = "isobit._native")]
pub struct Workbook(Guarded<isobit_sheet::Workbook>);

#[pymethods]
impl Workbook {
    #[new]
    #[allow(clippy::too_many_arguments)]
    fn new(
        py: Python,
        source: Source,
        device: Option<String>,
        threads: usize,
        seed: u64,
        draw: Option<u64>,
        now: Option<&str>,
        sums: &str,
        locale: Option<&str>,
        iterate: bool,
    ) -> PyResult<Self> {
        let name =
            device.or_else(|| std::env::var("ISOBIT_DEVICE").ok()).filter(|name| !name.is_empty());
        let device = plan::open(py, name.as_deref().unwrap_or("auto"), true)?.with_threads(threads);
        let mut options = Options { device, seed, draw, iterate, ..Options::default() };
        options.sums = sums.parse().map_err(PyValueError::new_err)?;
        if let Some(name) = locale {
            let unknown =
                |error: isobit_sheet::UnknownLocale| PyValueError::new_err(error.to_string());
            options.locale = name.parse().map_err(unknown)?;
        }
        if let Some(time) = now {
            options = options.at(time).map_err(raised)?;
        }
        Ok(Self(source.open(py, options)?.into()))
    }

    fn copy(&self, py: Python) -> PyResult<Self> {
        with(py, &self.0, |workbook| Ok(Self(workbook.clone().into())))
    }

    /// A source from which the same options make the same workbook.
    fn snapshot<'py>(&self, py: Python<'py>) -> PyResult<Plain<'py>> {
        let (snapshot, now) =
            with(py, &self.0, |workbook| Ok((workbook.snapshot()?, workbook.options().now)))?;
        plain(py, snapshot, now)
    }

    fn sheets(&self, py: Python) -> PyResult<Vec<String>> {
        with(py, &self.0, |workbook| Ok(workbook.sheets().into_iter().map(String::from).collect()))
    }

    fn names(&self, py: Python) -> PyResult<Vec<(String, String)>> {
        with(py, &self.0, |workbook| Ok(workbook.names()))
    }

    fn formula(&self, py: Python, reference: &str) -> PyResult<Option<String>> {
        with(py, &self.0, |workbook| workbook.formula(reference))
    }

    fn enter(&self, py: Python, reference: &str, text: &str) -> PyResult<()> {
        with(py, &self.0, |workbook| workbook.enter(reference, text))
    }

    fn enter_spilling(&self, py: Python, reference: &str, formula: &str) -> PyResult<()> {
        with(py, &self.0, |workbook| workbook.enter_spilling(reference, formula))
    }

    /// Gives each cell of a range the one content, or else its own. Returns the first text that
    /// takes the place of a number.
    fn set(
        &self,
        py: Python,
        reference: &str,
        rows: Vec<Vec<Option<CellInput>>>,
    ) -> PyResult<Option<String>> {
        let shape = (rows.len() as u32, rows.first().map_or(0, Vec::len) as u32);
        let contents = rows.into_iter().flatten().map(content).collect::<PyResult<Vec<_>>>()?;
        with(py, &self.0, |workbook| {
            let range = workbook.locate(reference)?;
            let displacing = |workbook: &isobit_sheet::Workbook, range, content: &_| match content {
                Content::Text(text) if workbook.holds_number(range) => Some(text.clone()),
                _ => None,
            };
            if let [only] = &contents[..] {
                let text = displacing(workbook, range, only);
                return workbook.set(reference, only.clone()).map(|()| text);
            }
            let own = (range.area.rows(), range.area.cols());
            if own != shape && (shape.0 != 1 || own != (shape.1, 1)) {
                let message =
                    format!("`{reference}` has the shape {own:?}, and the values {shape:?}");
                return Err(Error::Argument(message));
            }
            let mut text = None;
            for (pos, content) in range.area.cells().zip(contents) {
                let mut place = range.first();
                place.pos = pos;
                text = text.or_else(|| displacing(workbook, place.into(), &content));
                workbook.set(&workbook.book().label(place), content)?;
            }
            Ok(text)
        })
    }

    fn link(&self, py: Python, link: &str, path: PathBuf) -> PyResult<()> {
        with(py, &self.0, |workbook| workbook.link(link, path))
    }

    /// What it takes from the file in place of other workbooks and add-ins.
    fn notes(&self, py: Python) -> PyResult<Vec<String>> {
        with(py, &self.0, |workbook| {
            let copies = workbook.copies_read().into_iter();
            let copies = copies.map(|link| {
                format!("link {link} reads the copy in the file; `links` points it at a workbook")
            });
            Ok(copies.chain(workbook.note_on_stored_results()).collect())
        })
    }

    fn holds_number(&self, py: Python, reference: &str) -> PyResult<bool> {
        with(py, &self.0, |workbook| Ok(workbook.holds_number(workbook.locate(reference)?)))
    }

    /// The serial numbers of days since 1970, with None for a date that a cell cannot hold.
    fn serials(&self, py: Python, days: Vec<i64>) -> PyResult<Vec<Option<i64>>> {
        let dates = with(py, &self.0, |workbook| Ok(workbook.book().settings().dates))?;
        Ok(days.into_iter().map(|day| dates.serial_from_unix(day)).collect())
    }

    /// With `keep_going`, a cell that has no result is None.
    fn get(&self, py: Python, reference: &str, keep_going: bool) -> PyResult<Vec<Vec<Py<PyAny>>>> {
        let rows = with(py, &self.0, |workbook| {
            let rows = workbook.get_range(reference)?;
            if !keep_going && rows.iter().flatten().any(Option::is_none) {
                return Err(Error::Problems(
                    workbook.calculate(&[reference], &mut |_, _| {})?.problems,
                ));
            }
            Ok(rows)
        })?;
        let cell = |cell: Option<Content>| object(py, cell.unwrap_or(Content::Empty));
        rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect()
    }

    /// The summary, and why some cells have no result, if any.
    fn recalculate(&self, py: Python) -> PyResult<(String, Option<String>)> {
        let summary = with(py, &self.0, isobit_sheet::Workbook::recalculate)?;
        let text = summary.to_string();
        let problems = Some(summary.problems).filter(|problems| !problems.is_empty());
        Ok((text, problems.map(|problems| Error::Problems(problems).to_string())))
    }

    fn save(&self, py: Python, path: PathBuf, keep_going: bool) -> PyResult<()> {
        with(py, &self.0, |book| if keep_going { book.save_partial(path) } else { book.save(path) })
    }

    fn check(&self, py: Python, rtol: f64, atol: f64) -> PyResult<check::CheckParts> {
        check::parts(py, with(py, &self.0, |workbook| workbook.check(Tolerance { rtol, atol }))?)
    }

    fn trace(
        &self,
        py: Python,
        reference: &str,
        depth: usize,
        dependents: bool,
    ) -> PyResult<String> {
        let towards = if dependents { Towards::Dependents } else { Towards::Precedents };
        with(py, &self.0, |workbook| Ok(workbook.trace(reference, towards, depth)?.to_string()))
    }

    /// The varied cell's new value, and why the search was slow, if it was.
    fn solve(
        &self,
        py: Python,
        vary: &str,
        target: &str,
        wanted: f64,
        bounds: [f64; 2],
    ) -> PyResult<(f64, Option<String>)> {
        let [low, high] = bounds;
        let found = with(py, &self.0, |workbook| workbook.solve(vary, target, wanted, low..=high))?;
        Ok((found.input, found.why_slow))
    }

    /// The inputs' names, the other columns, and the drawing.
    fn tornado(
        &self,
        py: Python,
        share: f64,
        inputs: Vec<String>,
        results: Vec<String>,
    ) -> PyResult<(Vec<String>, Vec<NamedCells>, String)> {
        let tornado = with(py, &self.0, |workbook| workbook.tornado(share, &inputs, &results))?;
        let column = |(name, cells): (String, Vec<Content>)| {
            Ok((name, cells.into_iter().map(|cell| object(py, cell)).collect::<PyResult<_>>()?))
        };
        let columns = tornado.columns().into_iter().map(column).collect::<PyResult<_>>()?;
        let names = tornado.inputs.iter().map(|input| input.name.clone()).collect();
        Ok((names, columns, tornado.svg()))
    }

    fn input_columns(
        &self,
        py: Python,
        columns: Vec<String>,
        keep: Vec<String>,
    ) -> PyResult<Vec<String>> {
        let hinted =
            |error| Error::Argument(format!("{error}; `keep` lists those that are no inputs"));
        with(py, &self.0, |workbook| workbook.input_columns(&columns, &keep).map_err(hinted))
    }

    fn sweep(&self, py: Python, inputs: Vec<String>, results: Vec<String>) -> PyResult<Sweep> {
        self.compile(py, |workbook| workbook.sweep(&inputs, &results))
    }

    fn simulation(&self, py: Python, inputs: Vec<String>, results: Vec<String>) -> PyResult<Sweep> {
        self.compile(py, |workbook| workbook.simulation(&inputs, &results))
    }
}

impl Workbook {
    fn compile(
        &self,
        py: Python,
        compile: impl FnOnce(&isobit_sheet::Workbook) -> isobit_sheet::Result<isobit_sheet::Sweep>
        + Send,
    ) -> PyResult<Sweep> {
        let signals = Signals::default();
        let sweep = locked(py, &self.0, &signals, |workbook| {
            workbook.set_interrupt(signals.interrupt());
            compile(workbook)
        })?;
        let names = sweep.names().to_vec();
        let why_slow = sweep.why_slow().map(String::from);
        Ok(Sweep { sweep: sweep.into(), signals, names, why_slow })
    }
}

#[pyclass(frozen, module = "isobit._native")]
pub struct Sweep {
    sweep: Guarded<isobit_sheet::Sweep>,
    /// What the sweep's interrupt asks.
    signals: Signals,
    #[pyo3(get)]
    names: Vec<String>,
    #[pyo3(get)]
    why_slow: Option<String>,
}

type NamedCells = (String, Vec<Py<PyAny>>);
type Listed<T> = Vec<(usize, T)>;
/// An input's numbers, and its rows that hold something else.
type InputColumn<'py> = (Bound<'py, PyAny>, Listed<Option<CellInput>>);
/// The first draw, and the one after the last unless each scenario has its own.
type DrawRange = (u64, Option<u64>);
/// Each row's group and result, the other columns by name, and the histograms.
type Summed = (Vec<usize>, Vec<String>, Vec<(String, Py<PyAny>)>, String);

fn draws((first, end): DrawRange) -> Draws {
    end.map_or(Draws::Each { first }, |end| Draws::Every(first..end))
}

/// `work` on the scenarios in some columns.
fn with_scenarios<R>(
    inputs: Vec<InputColumn>,
    work: impl FnOnce(&[Scenarios]) -> PyResult<R>,
) -> PyResult<R> {
    let (arrays, listed): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
    let contents =
        |list: Listed<_>| list.into_iter().map(|(row, x)| Ok((row, content(x)?))).collect();
    let others = listed.into_iter().map(contents).collect::<PyResult<Vec<Listed<_>>>>()?;
    let mut inputs = Vec::new();
    for (array, others) in arrays.iter().zip(&others) {
        inputs.push(Scenarios { numbers: view(array)?, others });
    }
    work(&inputs)
}

#[pymethods]
impl Sweep {
    /// Fills the arrays in `results`, and gives the rows of each that are no numbers.
    fn run(
        &self,
        py: Python,
        inputs: Vec<InputColumn>,
        range: Option<DrawRange>,
        results: Vec<Bound<PyAny>>,
    ) -> PyResult<Vec<Listed<Py<PyAny>>>> {
        let mut results = results.iter().map(view_mut).collect::<PyResult<Vec<_>>>()?;
        let others = with_scenarios(inputs, |inputs| {
            locked(py, &self.sweep, &self.signals, |sweep| {
                let goes_on = |_| !self.signals.have_raised();
                let others = match range {
                    Some(range) => sweep.run_draws(inputs, draws(range), &mut results, &goes_on),
                    None => sweep.run_with(inputs, &mut results, &goes_on),
                };
                sweep.device().finish()?;
                others
            })
        })?;
        let objects =
            |list: Listed<_>| list.into_iter().map(|(row, x)| Ok((row, object(py, x)?))).collect();
        others.into_iter().map(objects).collect()
    }

    /// Sums up a run. `statistics` are names between commas, or None for the usual ones.
    fn summarize(
        &self,
        py: Python,
        inputs: Vec<InputColumn>,
        range: Option<DrawRange>,
        statistics: Option<&str>,
    ) -> PyResult<Summed> {
        let statistics =
            Statistic::list(statistics.unwrap_or(Statistic::DEFAULT)).map_err(raised)?;
        let draws = range.map(draws);
        let every = draws.as_ref().filter(|draws| matches!(draws, Draws::Every(_)));
        let group_len = every.map(Draws::per_scenario);
        let summary = with_scenarios(inputs, |inputs| {
            locked(py, &self.sweep, &self.signals, |sweep| {
                let mut summarizer = Summarizer::new(sweep.names(), &statistics, group_len)?;
                for outcomes in sweep.batches(inputs, draws, &|_| !self.signals.have_raised())? {
                    summarizer.add(&outcomes?)?;
                }
                summarizer.finish()
            })
        })?;
        let listed = |(name, column)| match column {
            SummaryColumn::Numbers(numbers) => Ok((name, numbers.into_py_any(py)?)),
            SummaryColumn::Counts(counts) => Ok((name, counts.into_py_any(py)?)),
        };
        let columns = summary.columns().into_iter().map(listed).collect::<PyResult<_>>()?;
        let (groups, names) = summary.rows.iter().map(|row| (row.group, row.name.clone())).unzip();
        Ok((groups, names, columns, summary.svg()))
    }
}

fn view<'a>(array: &'a Bound<PyAny>) -> PyResult<View<'a>> {
    match array.cast::<Borrowed>() {
        Ok(borrowed) => borrowed.get().elements.view(),
        Err(_) => ndarray::view(array).ok_or_else(not_an_array),
    }
}

fn view_mut<'a>(array: &'a Bound<PyAny>) -> PyResult<ViewMut<'a>> {
    match array.cast::<Borrowed>() {
        Ok(borrowed) => borrowed.get().elements.view_mut(),
        Err(_) => ndarray::view_mut(array)?.ok_or_else(not_an_array),
    }
}

fn not_an_array() -> PyErr {
    PyTypeError::new_err("a sweep takes arrays of float64")
}
