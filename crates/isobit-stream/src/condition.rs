//! The condition that a table's rows have to meet.

use isobit::stream::Bytes;
use isobit::{DType, Kernel, Layout, Options, Program, ViewMut};
use isobit_files::{Array, Batch, Table, Wanted};
use isobit_ir::plan::stream::Passes;
use isobit_ir::{ErrorKind, Scalar, Term};

use crate::inputs::Inputs;
use crate::{Error, Job, Result};

/// How each row is judged.
pub enum Condition<'a> {
    /// By its own cells, as it is read.
    RowByRow(Box<(Inputs<'a>, Kernel)>),
    /// By a bool for each row, from earlier passes.
    Stored(Array),
}

/// The job that judges the rows of another, if that has a condition.
pub fn job_for<'a>(job: &Job<'a>) -> Result<Option<Job<'a>>> {
    let Some(condition) = &job.condition else { return Ok(None) };
    let root = condition.roots().next().expect("a program has an output");
    if !condition.outputs().eq(["result"]) {
        let message = "a condition is one expression; `==` compares".into();
        return Err(in_condition(condition.error_at(root, ErrorKind::Syntax, message).into()));
    }
    let program = as_truth(condition, root)?;
    Ok(Some(Job { program, condition: None, archives: &[], ..job.clone() }))
}

/// The program with a bool for a result. As a missing cell is not true, NaN is not.
fn as_truth(program: &Program, root: usize) -> Result<Program> {
    let mut terms: Vec<_> = program.terms().cloned().zip(0..).collect();
    let call = |function: &str, operands: &[usize]| Term::Call {
        function: function.into(),
        arguments: operands.iter().map(|&operand| (None, operand)).collect(),
    };
    let end = terms.len();
    let more = [call("abs", &[root]), Term::Number(Scalar::Int(0)), call(">", &[end, end + 1])];
    terms.extend(more.map(|term| (term, root)));
    Ok(program.rewritten(terms, &[end + 2])?)
}

fn in_condition(error: Error) -> Error {
    match error {
        Error::File(_) => error,
        _ => Error::Within("--where".into(), error.into()),
    }
}

impl<'a> Condition<'a> {
    /// Prepares the table to have its rows judged by the result of `job`.
    pub fn bind(job: &'a Job<'a>, table: &mut Table) -> Result<Self> {
        let condition = Self::prepare(job, table).map_err(in_condition)?;
        table.test_selected();
        Ok(condition)
    }

    fn prepare(job: &'a Job<'a>, table: &mut Table) -> Result<Self> {
        let inputs = Inputs::bind_ungrouped(job, table)?;
        let is_local = |passes: Passes| passes.levels.iter().all(Vec::is_empty);
        if inputs.passes()?.is_ok_and(is_local) {
            // The host reads the rows, and has the bits of any device.
            let options = Options { device: job.options.device.host(), ..job.options.clone() };
            let kernel = inputs.kernel(&options);
            return Ok(Self::RowByRow((inputs, kernel).into()));
        }
        table.allow_rewind()?;
        let folder = tempfile::tempdir()
            .map_err(|error| Error::Format(format!("a temporary folder: {error}")))?;
        let path = folder.path().join("kept.npy");
        let inputs = Inputs::bind_for_each_row(job, table)?;
        crate::run_bound(&inputs, table, &path)?;
        let truths = Array::open(&path)?;
        table.select(&[Wanted::RowNumber])?;
        Ok(Self::Stored(truths))
    }

    /// Whether each row of a batch of the tested columns is kept.
    pub fn judge(&self, batch: &Batch) -> Result<Vec<bool>> {
        let rows = batch.rows();
        let truths = |bytes: &[u8]| bytes.iter().map(|&truth| truth != 0).collect();
        match self {
            Self::RowByRow(bound) => {
                let (inputs, kernel) = &**bound;
                let arguments = inputs.arguments(0, rows, |index| Some(batch.column(index)))?;
                let mut bytes = Bytes::for_batch(rows);
                let layout = Layout::row_major(&[rows as u64])?;
                let output = ViewMut::from_bytes(bytes.get_mut(), DType::Bool, layout, 0)?;
                kernel
                    .run(&arguments, &mut [output])
                    .map_err(|error| in_condition(error.into()))?;
                Ok(truths(bytes.get()))
            }
            Self::Stored(all) => {
                let first = bytemuck::cast_slice::<u8, u64>(batch.column(0))[0] as usize;
                let own = all.bytes().get(first..first + rows).filter(|_| all.shape().len() == 1);
                own.map(truths).ok_or(Error::Changed)
            }
        }
    }

    /// A line for `explain`.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::RowByRow(_) => "where: the host judges each row as it is read\n",
            Self::Stored(_) => {
                "where: it needs other rows, so earlier passes store a bool for each\n"
            }
        }
    }
}
