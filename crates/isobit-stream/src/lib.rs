//! A formula over files. In: a program, and a table or some arrays. Out: a file of results, with the
//! bits that a run in memory gives, from a heap that does not grow with the data.
//!
//! A table takes one of three routes:
//!
//! - **Streamed.** The compiler's [streaming plan](isobit_ir::plan::stream) cuts the graph wherever
//!   a row needs other rows. The parts run batch by batch on the device, and the host carries a
//!   small state at each cut. A reduction that feeds something else costs a pass over the table.
//! - **Spooled.** Any other formula runs once, on columns that are copied to mapped temporary files.
//! - **Group by group.** One whose groups no graph can keep apart, as with a median,
//!   runs on each group's spooled rows alone.
//!
//! ```
//! use isobit_files::{ReadOptions, Table};
//! use isobit_stream::Job;
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("x.csv");
//! std::fs::write(&path, "x\n1\n3\n")?;
//!
//! let job = Job::new("z = (x - mean(x)) / std(x)".parse()?);
//! job.run_on_table(&mut Table::open(&path, &ReadOptions::default())?, &path)?;
//! assert_eq!(std::fs::read_to_string(&path)?, "x,z\n1,-1.0\n3,1.0\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod alone;
mod arrays;
mod batches;
mod condition;
mod error;
mod explain;
mod inputs;
mod memory;
mod names;
mod rewrite;
mod sink;
mod spooled;
mod stream;
mod whole_columns;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use error::{Error, Result};
use isobit::{Argument, Kernel, Listing, Options, Program};
use isobit_files::Table;

use crate::condition::Condition;
use crate::inputs::Inputs;

/// A formula, and all that it needs besides a table.
#[derive(Clone, Debug)]
pub struct Job<'a> {
    /// The formula.
    pub program: Program,
    /// Numbers and arrays by name. One of these hides a column of the same name.
    pub inputs: Vec<(&'a str, Argument<'a>)>,
    /// The device and the mode.
    pub options: Options,
    /// The keys of the groups, each of which gets the results that its rows would have alone. An
    /// entry is a column, a part of its dates such as `year(date)`, or several with commas between.
    pub group_by: Vec<&'a str>,
    /// One expression. The formula sees only the rows where it is true. Messages call it `--where`.
    pub condition: Option<Program>,
    /// The most rows that are computed at a time. It changes no result.
    pub batch_rows: usize,
    /// The .npz files that inputs come from. One that is also the output keeps its other arrays.
    pub archives: &'a [PathBuf],
}

impl Job<'_> {
    /// A job with no inputs, on the device `auto`.
    pub fn new(program: Program) -> Self {
        let options = Options::default();
        Self {
            program,
            inputs: Vec::new(),
            options,
            group_by: Vec::new(),
            condition: None,
            batch_rows: usize::MAX,
            archives: &[],
        }
    }

    /// Runs the formula with the table's columns as variables, into a file of the format that
    /// `output` names. `-` is standard output.
    pub fn run_on_table(&self, table: &mut Table, output: &Path) -> Result<()> {
        sink::check(output, &self.program)?;
        sink::check_condition(output, table, self)?;
        self.with_inputs(table, |inputs, table| run_bound(inputs, table, output))
    }

    /// The names that may be a table's columns.
    pub fn column_names(&self) -> Vec<&str> {
        let given: HashSet<_> = self.inputs.iter().map(|input| input.0).collect();
        let is_free = |name: &&str| !given.contains(name) && Program::constant(name).is_none();
        let used = self.condition.iter().chain([&self.program]).flat_map(Program::names);
        let keys = self.group_by.iter().flat_map(|list| names::split_keys(list, &|_| false));
        used.filter(is_free).chain(keys.map(|key| key.column)).collect()
    }

    fn with_inputs<R>(
        &self,
        table: &mut Table,
        work: impl FnOnce(&Inputs, &mut Table) -> Result<R>,
    ) -> Result<R> {
        let judging = condition::job_for(self)?;
        let condition = judging.as_ref().map(|job| Condition::bind(job, table)).transpose()?;
        let mut inputs = Inputs::bind(self, table)?;
        inputs.condition = condition.as_ref();
        work(&inputs, table)
    }

    /// Runs the formula on its inputs alone, into a file of the format that `output` names.
    pub fn run(&self, output: &Path) -> Result<()> {
        sink::check(output, &self.program)?;
        let (kernel, arguments) = self.kernel();
        let whole = arrays::Whole { kernel, arguments, job: self, notations: &[] };
        whole.write(whole.kernel.outputs(&whole.arguments)?, None, output)
    }

    /// What a run would do: its passes over the table, if there is one, and its kernels.
    pub fn explain(&self, table: Option<&mut Table>) -> Result<String> {
        self.explain_with(table, Listing::GpuSource)
    }

    /// [`Job::explain`], with a choice of the code that is shown for each stage.
    pub fn explain_with(&self, table: Option<&mut Table>, listing: Listing) -> Result<String> {
        if let Some(table) = table {
            return self
                .with_inputs(table, |inputs, table| explain::on_table(inputs, table, listing));
        }
        let (kernel, arguments) = self.kernel();
        Ok(kernel.explain_with(&arguments, listing)?)
    }

    fn kernel(&self) -> (Kernel, Vec<Argument<'_>>) {
        let (names, arguments): (Vec<_>, Vec<_>) = self.inputs.iter().cloned().unzip();
        (Kernel::unconfigured(&self.program, &names, &self.options), arguments)
    }
}

/// Runs a formula whose columns are selected.
fn run_bound(inputs: &Inputs, table: &mut Table, output: &Path) -> Result<()> {
    match inputs.passes()? {
        Ok(passes) => stream::run(inputs, &passes, table, output),
        Err(_) => spooled::run(inputs, table, output),
    }
}
