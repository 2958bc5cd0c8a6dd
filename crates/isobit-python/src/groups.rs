//! A formula over columns in groups, by its streaming plan: no group is gathered or visited alone.

use isobit::stream::Stream;
use isobit::{Argument, Device, Error, Program, ViewMut};
use isobit_ir::Settings;
use isobit_ir::graph::{Extent, OpenGraph, OpenInput};
use isobit_ir::plan::stream::{Passes, ResultRows, StreamPlan};
use pyo3::prelude::*;

use crate::error::{raise, raised};
use crate::formula::{Formula, argument};
use crate::ndarray;
use crate::plan::{interruptibly, open};

/// The rows of a batch, whose columns then stay in the second-level cache.
const BATCH_ROWS: u64 = 1 << 15;
/// The name of the groups' numbers. No formula can spell it.
const KEY: &str = "key`";

/// The inputs of a formula, and last the number of each row's group.
struct Table<'a> {
    arguments: Vec<Argument<'a>>,
    is_column: Vec<bool>,
    rows: u64,
}

impl Table<'_> {
    /// The passes, unless the formula needs each group's rows together or has a fault.
    fn passes(&self, program: &Program, relaxed: bool) -> Option<Passes> {
        let describe = |(argument, &is_column): (&Argument, &bool)| match argument {
            Argument::Array(view) if is_column => {
                Some(OpenInput::Array(view.dtype(), vec![Extent::Unknown]))
            }
            Argument::Array(view) => Some(OpenInput::Known(view.describe())),
            Argument::Scalar(number) => Some(OpenInput::Known(isobit::Input::Scalar(*number))),
            Argument::Output(_) => None,
        };
        let inputs = self.arguments.iter().zip(&self.is_column).filter_map(describe);
        let named: Vec<_> = program.names().chain([KEY]).zip(inputs).collect();
        let group_by = Some(named.len() - 1);
        let settings = Settings { relaxed, group_by, carries_recurrences: true };
        let passes = StreamPlan::new(OpenGraph::new(program, &named, settings).ok()?).passes();
        let fits = |passes: &Passes| matches!(passes.rows, ResultRows::Table | ResultRows::Groups);
        passes.ok()?.ok().filter(fits)
    }

    /// The arguments for `count` rows.
    fn batch(&self, start: u64, count: u64) -> isobit::Result<Vec<Argument<'_>>> {
        let mut own = self.arguments.clone();
        for (argument, &is_column) in own.iter_mut().zip(&self.is_column) {
            if let (Argument::Array(view), true) = (argument, is_column) {
                *view = view.clone().narrow(0, start, count, 1)?;
            }
        }
        Ok(own)
    }

    fn run(
        &self,
        passes: &Passes,
        groups: u64,
        device: &Device,
        outputs: &mut [ViewMut],
        interrupt: &dyn Fn() -> bool,
    ) -> isobit::Result<()> {
        let mut stream = Stream::new(passes, device);
        for (number, levels) in (1..).zip(&passes.levels) {
            let writes = passes.rows == ResultRows::Table && number == passes.levels.len();
            let mut pass = stream.start(levels);
            for start in (0..self.rows).step_by(BATCH_ROWS as usize) {
                if interrupt() {
                    return Err(Error::Interrupted);
                }
                let count = BATCH_ROWS.min(self.rows - start);
                let own = self.batch(start, count)?;
                stream.advance(&mut pass, count as usize, &own)?;
                pass.check()?;
                if writes {
                    let parts =
                        outputs.iter_mut().map(|all| all.view_mut().narrow(0, start, count, 1));
                    stream.write(&own, &mut parts.collect::<isobit::Result<Vec<_>>>()?)?;
                }
            }
            stream.finish(pass);
        }
        if passes.rows == ResultRows::Table {
            return Ok(());
        }
        stream.list_groups(groups as usize);
        // These results read no column, so any rows will do.
        stream.write(&self.batch(0, groups)?, outputs)
    }
}

/// The results of a formula in groups and whether they have a value for each row, or None if it
/// cannot be streamed. The last value numbers the groups from 0, and columns are dense vectors.
#[pyfunction]
pub fn stream_in_groups<'py>(
    formula: &Bound<'py, Formula>,
    values: Vec<Bound<'py, PyAny>>,
    is_column: Vec<bool>,
    groups: u64,
    options: (Option<String>, Option<usize>, bool),
) -> PyResult<Option<(Vec<Bound<'py, PyAny>>, bool)>> {
    let py = formula.py();
    let (device, threads, relaxed) = options;
    let Some(arguments) = values.iter().map(argument).collect::<PyResult<Option<Vec<_>>>>()? else {
        raise!(PyTypeError, "an array is of a kind that a kernel cannot take");
    };
    let Some(Argument::Array(key)) = arguments.last() else {
        raise!(PyTypeError, "the last value is an array of the groups' numbers");
    };
    let rows = key.layout().size();
    let table = Table { arguments, is_column, rows };
    let Some(passes) = table.passes(&formula.get().program, relaxed) else { return Ok(None) };
    let device = match device {
        Some(name) => open(py, &name, false)?,
        None => Device::from_environment().map_err(raised)?,
    };
    let device = device.with_threads(threads.unwrap_or(0));
    let has_rows = passes.rows == ResultRows::Table;
    let length = if has_rows { rows } else { groups };
    let mut results = Vec::new();
    for output in passes.outputs.outputs() {
        results.push(ndarray::empty(py, output.dtype, &[length], false)?);
    }
    let outputs = results.iter().filter_map(|result| ndarray::view_mut(result).transpose());
    let mut outputs = outputs.collect::<PyResult<Vec<_>>>()?;
    interruptibly(py, |interrupt| table.run(&passes, groups, &device, &mut outputs, interrupt))?;
    drop(outputs);
    Ok(Some((results, has_rows)))
}
