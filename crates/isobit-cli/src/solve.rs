//! `isobit solve`: find the value of one cell at which another has a wanted value.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use isobit::DType;
use isobit_files::{Field, TableWriter};

use crate::links;
use crate::outcome::{tell, usage};
use crate::recalc::{Calculation, assignment, check_format};

#[derive(clap::Args)]
pub struct SolveArgs {
    /// The workbook
    book: PathBuf,

    /// The cell to change; the solution nearest its present value is taken
    #[arg(long, value_name = "REF")]
    vary: String,

    /// A cell and the value that it should have: irr=8%
    #[arg(long, value_name = "REF=VALUE", value_parser = assignment)]
    target: (String, String),

    /// The least value to try
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    min: Option<String>,

    /// The greatest value to try
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    max: Option<String>,

    /// Where to save the solved workbook, in its own format; this may be the workbook itself
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    calculation: Calculation,
}

pub fn run(arguments: &SolveArgs) -> Result<()> {
    let SolveArgs { book, vary, target: (target, wanted), min, max, output, calculation } =
        arguments;
    if let Some(output) = output {
        check_format(book, output)?;
    }
    let mut workbook = calculation.open(book)?;
    workbook.locate(vary).context("--vary")?;
    workbook.locate(target).context("--target")?;
    let mut number = |text: &str| workbook.parse_number(text).map_err(usage);
    let wanted = number(wanted)?;
    let low = min.as_deref().map_or(Ok(f64::NEG_INFINITY), &mut number)?;
    let high = max.as_deref().map_or(Ok(f64::INFINITY), &mut number)?;
    if low > high {
        return Err(usage("--min is above --max"));
    }

    let solution = workbook.solve(vary, target, wanted, low..=high)?;
    links::note_stored_results(&workbook);
    if let Some(reason) = &solution.why_slow {
        tell(format_args!("note: values were tried one at a time, which is slow: {reason}"));
    }
    if let Some(output) = output {
        workbook.save(output)?;
    }
    let fields = [vary, target].map(|name| Field::new(name, DType::F64));
    let mut writer = TableWriter::create(Path::new("-"), &fields, 1)?;
    writer.write(&[bytemuck::bytes_of(&solution.input), bytemuck::bytes_of(&solution.result)])?;
    Ok(writer.commit()?)
}
