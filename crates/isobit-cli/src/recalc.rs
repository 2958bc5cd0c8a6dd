//! `isobit recalc`: recalculate a workbook, and save, print or check its results.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use isobit_sheet::{
    Check, Content, DateOrder, Error, Locale, Options, Summary, Tolerance, Value, Workbook,
};

use crate::compute::Compute;
use crate::links::Links;
use crate::outcome::{tell, usage};

/// A run that is over sooner shows no progress.
pub const QUIET_FOR: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("work").required(true).multiple(true))]
pub struct RecalcArgs {
    /// The workbook
    book: PathBuf,

    /// Where to save it, in its own format; this may be the workbook itself
    #[arg(short, long, value_name = "FILE", group = "work")]
    output: Option<PathBuf>,

    /// Print a cell or a range, as CSV
    #[arg(long, value_name = "REF", group = "work")]
    get: Vec<String>,

    /// List the cells at which results start to differ from those in the file, and fail if any do
    #[arg(long, group = "work")]
    check: bool,

    /// Numbers agree within this part of the larger, plus --atol [default: 1e-9]
    #[arg(long, value_name = "X", requires = "check")]
    rtol: Option<f64>,

    /// What numbers may differ by besides [default: 1e-12]
    #[arg(long, value_name = "X", requires = "check")]
    atol: Option<f64>,

    /// Save and print what can be calculated, even if some cells cannot
    #[arg(long)]
    keep_going: bool,

    #[command(flatten)]
    calculation: Calculation,
}

/// The options of every command that calculates a workbook.
#[derive(clap::Args)]
pub struct Calculation {
    /// Give a cell, a range or a defined name a constant: Inputs!B1=0.05
    #[arg(long, value_name = "REF=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,

    /// The order of day and month in a typed date such as 1/2/2024 [default: refuse it if unclear]
    #[arg(long, value_name = "dmy|mdy")]
    pub dates: Option<DateOrder>,

    /// How SUM, AVERAGE and their kin add in .xlsx: in Excel's order, or exactly with one rounding
    #[arg(long, value_name = "excel|exact", default_value = "excel")]
    sums: isobit_sheet::Sums,

    /// Where the book was made, such as de-DE: how texts and typed values spell numbers and dates
    #[arg(long, value_name = "NAME")]
    locale: Option<Locale>,

    /// What decides the numbers of RAND
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Give RAND the numbers of this draw of `sweep --draws`, with the same seed
    #[arg(long, value_name = "I", value_parser = clap::value_parser!(u64).range(1..))]
    pub draw: Option<u64>,

    /// What NOW is, such as 2024-01-31T09:30:00 [default: the local time]
    #[arg(long, value_name = "TIME")]
    now: Option<String>,

    /// Iterate cycles even if the workbook has iterative calculation off
    #[arg(long)]
    iterate: bool,

    /// Evaluate every cell on its own, with no kernels
    #[arg(long)]
    no_grouping: bool,

    #[command(flatten)]
    links: Links,

    #[command(flatten)]
    compute: Compute,
}

/// Splits at the first `=` that is not in a sheet's quoted name or a table's brackets.
pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let mut is_quoted = false;
    let mut depth = 0;
    for (index, c) in text.char_indices() {
        match c {
            '\'' if depth == 0 => is_quoted = !is_quoted,
            '[' if !is_quoted => depth += 1,
            ']' if !is_quoted => depth -= 1,
            '=' if !is_quoted && depth == 0 => {
                return Ok((text[..index].into(), text[index + 1..].into()));
            }
            _ => {}
        }
    }
    Err("write a reference, `=` and a value, such as Inputs!B1=0.05")
}

impl Calculation {
    /// The most threads to use, or 0 for one a core.
    pub fn threads(&self) -> usize {
        self.compute.placement.threads
    }

    /// The decimal mark of `--locale`.
    pub fn decimal_mark(&self) -> Option<u8> {
        self.locale.map(|locale| locale.conventions().decimal as u8)
    }

    /// Opens a workbook, and sets its cells.
    pub fn open(&self, path: &Path) -> Result<Workbook> {
        if self.compute.relaxed {
            return Err(usage("workbooks have no relaxed mode"));
        }
        let device = self.compute.options()?.device;
        let grouping = !self.no_grouping;
        let mut options = Options { device, grouping, seed: self.seed, ..Options::default() };
        options.sums = self.sums;
        options.locale = self.locale.unwrap_or_default();
        options.draw = self.draw;
        options.iterate = self.iterate;
        if let Some(time) = &self.now {
            options = options.at(time).map_err(usage)?;
        }
        let mut workbook = Workbook::open(path, options)?;
        self.links.apply(&mut workbook)?;
        workbook.set_date_order(self.dates);
        for (reference, value) in &self.set {
            set(&mut workbook, reference, value).context("--set")?;
        }
        Ok(workbook)
    }
}

fn set(workbook: &mut Workbook, reference: &str, value: &str) -> Result<()> {
    let range = workbook.locate(reference)?;
    let held_number = workbook.holds_number(range);
    workbook.set_parsed(reference, value)?;
    let is_text = matches!(workbook.book().value(range.first()), Some(Value::Text(_)));
    if held_number && is_text {
        note_text(reference, value);
    }
    Ok(())
}

/// Says that a text takes the place of a number.
pub fn note_text(reference: &str, text: &str) {
    let text: String = text.chars().take(40).filter(|c| !c.is_control()).collect();
    tell(format_args!(
        "note: `{reference}` held a number and gets the text `{text}`, which SUM and the like skip"
    ));
}

/// Refuses an output whose extension names another format than the book's.
pub fn check_format(book: &Path, output: &Path) -> Result<()> {
    let format = |path: &Path| {
        let extension = path.extension()?.to_ascii_lowercase();
        ["xlsx", "xlsm", "ods", "csv"].into_iter().find(|known| extension == *known)
    };
    match (format(book), format(output)) {
        (Some(from), Some(to)) if from != to => {
            Err(usage(format!("a workbook is saved in its own format, so -o must end in .{from}")))
        }
        _ => Ok(()),
    }
}

pub fn run(arguments: &RecalcArgs) -> Result<()> {
    if let Some(output) = &arguments.output {
        check_format(&arguments.book, output)?;
    }
    let usual = Tolerance::default();
    let rtol = arguments.rtol.unwrap_or(usual.rtol);
    let atol = arguments.atol.unwrap_or(usual.atol);
    let tolerance = Tolerance { rtol, atol }.checked().map_err(usage)?;
    let mut workbook = arguments.calculation.open(&arguments.book)?;
    for reference in &arguments.get {
        workbook.locate(reference).context("--get")?;
    }
    let is_whole = arguments.output.is_some() || arguments.check;
    let summary = recalculate(&mut workbook, (!is_whole).then_some(&arguments.get))?;
    let problems = Some(summary.problems.clone()).filter(|problems| !problems.is_empty());
    if let Some(problems) = problems.clone().filter(|_| !arguments.keep_going) {
        let problems = Error::Problems(problems);
        bail!(
            "{problems}\nNothing was written. --keep-going leaves only those cells without results."
        );
    }
    tell(&summary);
    if let Some(output) = &arguments.output {
        workbook.save_partial(output)?;
    }
    let check = if arguments.check { workbook.check(tolerance)? } else { Check::default() };
    let printed = print(&mut workbook, &arguments.get, &check);
    match (problems, check.differing) {
        (Some(problems), _) => Err(Error::Problems(problems).into()),
        (None, 0) => printed,
        (None, 1) => bail!("1 result differs from the stored one"),
        (None, count) => bail!("{count} results differ from the stored ones"),
    }
}

/// Calculates everything, or what the `wanted` references need.
pub fn recalculate(workbook: &mut Workbook, wanted: Option<&[String]>) -> Result<Summary> {
    let start = Instant::now();
    let bar = ProgressBar::new(0);
    bar.set_style(ProgressStyle::with_template("{wide_bar} {pos}/{len} formulas, {eta} left")?);
    let mut progress = |done, all| {
        if start.elapsed() > QUIET_FOR {
            bar.set_length(all);
            bar.set_position(done);
        }
    };
    let summary = match wanted {
        Some(references) => workbook.calculate(references, &mut progress),
        None => workbook.recalculate_with(&mut progress),
    };
    bar.finish_and_clear();
    Ok(summary?)
}

fn print(workbook: &mut Workbook, references: &[String], check: &Check) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    for reference in references {
        for row in workbook.get_range(reference)? {
            writeln!(out, "{}", row.iter().map(field).collect::<Vec<_>>().join(","))?;
        }
    }
    write!(out, "{check}")?;
    Ok(out.flush()?)
}

/// A text for CSV. One that a spreadsheet would run as a formula gets a `'` before it.
pub fn inert(text: &str) -> String {
    let mark = if text.starts_with(['=', '+', '-', '@', '\t', '\r', '\'']) { "'" } else { "" };
    format!("{mark}{text}")
}

/// A field of CSV.
fn field(content: &Option<Content>) -> String {
    match content {
        Some(Content::Text(text)) if text.contains([',', '"', '\n', '\r']) => {
            format!("\"{}\"", inert(text).replace('"', "\"\""))
        }
        Some(Content::Text(text)) => inert(text),
        _ => content.as_ref().map(Content::to_string).unwrap_or_default(),
    }
}
