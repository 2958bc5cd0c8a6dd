//! A formula over files. In: a program, and a table or some arrays. Out: a file of results, with the
//! bits that a run in memory gives, from a heap that does not grow with the data.
//!
//! A table takes one of two routes:
//!
//! - **Streamed.** The compiler's [streaming plan](isobit_ir::plan::stream) cuts the graph wherever
//!   a row needs other rows. The parts run batch by batch on the device, and the host carries a
//!   small state at each cut. A reduction that feeds something else costs a pass over the table.
//! - **Spooled.** Any other formula runs once, on columns that are copied to mapped temporary files.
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

mod arrays;
mod batches;
mod carried;
mod error;
mod explain;
mod in_groups;
mod inputs;
mod memory;
mod part;
mod sink;
mod spooled;
mod stream;
mod whole_columns;

use std::path::{Path, PathBuf};

pub use error::{Error, Result};
use isobit::{Argument, Kernel, Listing, Options, Program};
use isobit_files::Table;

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
    /// The column within whose groups every reduction, scan, window and shift is taken.
    pub group_by: Option<&'a str>,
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
            group_by: None,
            batch_rows: usize::MAX,
            archives: &[],
        }
    }

    /// Runs the formula with the table's columns as variables, into a file of the format that
    /// `output` names. `-` is standard output.
    pub fn run_on_table(&self, table: &mut Table, output: &Path) -> Result<()> {
        sink::check(output, &self.program)?;
        let inputs = Inputs::bind(self, table)?;
        match inputs.passes()? {
            Ok(passes) => stream::run(&inputs, &passes, table, output),
            Err(_) => spooled::run(&inputs, table, output),
        }
    }

    /// Runs the formula on its inputs alone, into a file of the format that `output` names.
    pub fn run(&self, output: &Path) -> Result<()> {
        sink::check(output, &self.program)?;
        let (kernel, arguments) = self.kernel();
        let whole = arrays::Whole { kernel, arguments, job: self };
        whole.write(whole.kernel.outputs(&whole.arguments)?, None, output)
    }

    /// What a run would do: its passes over the table, if there is one, and its kernels.
    pub fn explain(&self, table: Option<&mut Table>) -> Result<String> {
        self.explain_with(table, Listing::GpuSource)
    }

    /// [`Job::explain`], with a choice of the code that is shown for each stage.
    pub fn explain_with(&self, table: Option<&mut Table>, listing: Listing) -> Result<String> {
        if let Some(table) = table {
            return explain::on_table(&Inputs::bind(self, table)?, table, listing);
        }
        let (kernel, arguments) = self.kernel();
        Ok(kernel.explain_with(&arguments, listing)?)
    }

    fn kernel(&self) -> (Kernel, Vec<Argument<'_>>) {
        let (names, arguments): (Vec<_>, Vec<_>) = self.inputs.iter().cloned().unzip();
        (Kernel::unconfigured(&self.program, &names, &self.options), arguments)
    }
}
