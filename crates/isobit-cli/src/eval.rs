//! `isobit eval` and `isobit explain`.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use isobit::{Listing, Program};
use isobit_files::{DateOrder, ReadOptions, Table};
use isobit_ir::MAX_FORMULA_BYTES;
use isobit_stream::Job;

use crate::compute::Compute;
use crate::inputs::NamedInputs;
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
    /// A CSV, TSV or Parquet file whose columns are variables; - is standard input. Several are one
    /// table, one after the other
    #[arg(long, value_name = "FILE")]
    table: Vec<PathBuf>,

    /// Keep only the rows where this is true, such as '(shop != "c") & (year(date) == 2023)'
    #[arg(
        long = "where",
        value_name = "CONDITION",
        requires = "table",
        allow_hyphen_values = true
    )]
    condition: Option<String>,

    /// Give each group of rows its own results. A key is a column, or a part of its dates:
    /// 'shop,year(date)'
    #[arg(long, value_name = "KEYS", requires = "table")]
    group_by: Vec<String>,

    /// The order of day and month in a date such as 1/2/2024 [default: found from the column]
    #[arg(long, value_name = "dmy|mdy", requires = "table", value_parser = date_order)]
    dates: Option<DateOrder>,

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
        let condition = self.table.condition.as_deref().map(Program::parse);
        let condition = condition.transpose().context("--where")?;
        let used = condition.iter().chain([&program]).flat_map(Program::names).collect();
        let inputs = NamedInputs::open(&words, &used)?;
        let options = self.compute.options()?;
        let job = Job {
            inputs: inputs.arguments()?,
            options,
            group_by: self.table.group_by.iter().map(String::as_str).collect(),
            condition,
            archives: &inputs.archives,
            ..Job::new(program)
        };
        let mut table = self.table.open(&job)?;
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

impl TableOptions {
    fn open(&self, job: &Job) -> anyhow::Result<Option<Table>> {
        let Some((first, others)) = self.table.split_first() else { return Ok(None) };
        let reading =
            ReadOptions { dates: self.dates, ..self.reading.options(job.options.device.threads()) };
        // Names of one letter must match in case.
        let fold =
            |name: &str| if name.chars().count() > 1 { name.to_lowercase() } else { name.into() };
        let names: HashSet<_> = job.column_names().into_iter().map(fold).collect();
        let mut table =
            Table::open_with_names(first, &reading, &|name| names.contains(&fold(name)))?;
        others.iter().try_for_each(|path| table.append(path, &reading))?;
        Ok(Some(table))
    }
}

fn date_order(text: &str) -> Result<DateOrder, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "dmy" => Ok(DateOrder::Dmy),
        "mdy" => Ok(DateOrder::Mdy),
        _ => Err("the order is dmy or mdy"),
    }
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
