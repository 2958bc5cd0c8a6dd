//! `isobit eval` and `isobit explain`.

mod inputs;

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use isobit::{Argument, Listing, Program};
use isobit_files::Table;
use isobit_ir::MAX_FORMULA_BYTES;
use isobit_stream::Job;

use self::inputs::NamedInputs;
use crate::compute::Compute;
use crate::outcome::{print, tell, usage};
use crate::reading::TableReadArgs;

#[derive(clap::Args)]
pub struct EvalArgs {
    /// An expression, or statements such as 'a = x + 1; b = a * y'
    #[arg(allow_hyphen_values = true, required_unless_present = "file")]
    formula: Option<String>,

    /// NAME=FILE.npy, NAME=NUMBER, or FILE.npz for all of its arrays
    #[arg(value_name = "INPUT")]
    inputs: Vec<String>,

    /// Read the formula from a file
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,

    /// A .npy, .npz, .csv, .tsv or .parquet file; - is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,

    #[command(flatten)]
    compute: Compute,

    #[command(flatten)]
    table: TableOptions,
}

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// Show each stage's machine code for this processor, and not its source for a GPU
    #[arg(long)]
    assembly: bool,

    #[command(flatten)]
    eval: EvalArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Tables")]
struct TableOptions {
    /// A CSV, TSV or Parquet file whose columns are variables; - is standard input
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,

    /// Take every reduction, scan, window and shift within the groups of this column
    #[arg(long, value_name = "COLUMN", requires = "table")]
    group_by: Option<String>,

    #[command(flatten)]
    reading: TableReadArgs,
}

pub fn run(arguments: &EvalArgs) -> anyhow::Result<()> {
    arguments.with_job(|job, table| {
        Ok(match table {
            Some(table) => job.run_on_table(table, &arguments.output),
            None => job.run(&arguments.output),
        }?)
    })
}

pub fn explain(arguments: &ExplainArgs) -> anyhow::Result<()> {
    let listing = if arguments.assembly { Listing::Assembly } else { Listing::GpuSource };
    arguments.eval.with_job(|job, table| Ok(print(job.explain_with(table, listing)?.trim_end())?))
}

impl EvalArgs {
    /// Opens everything that the command line names, and calls `work` with it.
    fn with_job(
        &self,
        work: impl FnOnce(&Job, Option<&mut Table>) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (formula, words) = self.formula_and_inputs()?;
        let is_piped = |path: &&PathBuf| *path == Path::new("-");
        let piped = self.file.iter().chain(&self.table.table).filter(is_piped).count();
        if piped + words.iter().filter(|word| word.ends_with("=-")).count() > 1 {
            return Err(usage("only one input can be standard input"));
        }
        let formula = match &self.file {
            Some(path) => read_formula(path).with_context(|| path.display().to_string())?,
            None => formula.to_owned(),
        };
        let program = Program::parse(&formula)?;
        let inputs = NamedInputs::open(&words, &program)?;
        let options = self.compute.options()?;
        let TableOptions { table, group_by, reading } = &self.table;
        let reading = reading.options(options.device.threads());
        let arguments = inputs.arguments()?;
        let is_column = column_names(&program, &arguments, group_by.as_deref());
        let open = |path: &PathBuf| Table::open_with_names(path, &reading, &is_column);
        let mut table = table.as_ref().map(open).transpose()?;
        let job = Job {
            inputs: arguments,
            options,
            group_by: group_by.as_deref(),
            archives: &inputs.archives,
            ..Job::new(program)
        };
        let outcome = work(&job, table.as_mut());
        table.iter().flat_map(Table::notes).for_each(|note| tell(format_args!("note: {note}")));
        outcome
    }

    /// The formula on the command line, and the inputs. With `-f`, every word is an input.
    fn formula_and_inputs(&self) -> anyhow::Result<(&str, Vec<&str>)> {
        let mut words = self.formula.iter().chain(&self.inputs).map(String::as_str).peekable();
        // A formula may start with `-`, so a misspelt option arrives here.
        let is_option = |word: &&&str| {
            let name = word.strip_prefix("--").and_then(|rest| rest.split('=').next());
            name.is_some_and(|name| {
                name.len() > 1 && name.bytes().all(|c| c.is_ascii_lowercase() || c == b'-')
            })
        };
        if let Some(option) = words.peek().filter(is_option) {
            return Err(usage(format_args!("unexpected argument '{option}' found")));
        }
        let formula = words.next_if(|_| self.file.is_none()).unwrap_or_default();
        Ok((formula, words.collect()))
    }
}

/// A test for the names that only a table can give. Those of one letter must match in case.
fn column_names(
    program: &Program,
    inputs: &[(&str, Argument)],
    group_by: Option<&str>,
) -> impl Fn(&str) -> bool + use<> {
    let fold =
        |name: &str| if name.chars().count() > 1 { name.to_lowercase() } else { name.into() };
    let given: HashSet<_> = inputs.iter().map(|input| input.0).collect();
    let is_free = |name: &&str| !given.contains(name) && Program::constant(name).is_none();
    let names: HashSet<_> = program.names().filter(is_free).chain(group_by).map(fold).collect();
    move |name| names.contains(&fold(name))
}

fn read_formula(path: &Path) -> anyhow::Result<String> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(std::io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(MAX_FORMULA_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FORMULA_BYTES {
        bail!("the formula is longer than the limit of {MAX_FORMULA_BYTES} bytes");
    }
    String::from_utf8(bytes).ok().context("it is not UTF-8 text; save it as UTF-8")
}
