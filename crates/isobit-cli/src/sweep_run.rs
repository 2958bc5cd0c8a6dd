//! A sweep's results on their way out: row by row, summed up, or drawn.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use isobit::{DType, ViewMut};
use isobit_files::{Batch, Field, Format, HeldRows, Output, RowWriter, Table, TableWriter, Texts};
use isobit_sheet::{
    Content, Draws, Others, Outcomes, Scenarios, Statistic, Summarizer, SummaryColumn,
    SummaryTable, Sweep,
};

use crate::recalc::{QUIET_FOR, inert};
use crate::scenarios::ScenarioReader;

/// What `--draws` says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DrawCount {
    /// So many draws of every scenario.
    Every(u64),
    /// A draw of its own for each row of the table.
    Each,
}

impl FromStr for DrawCount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            Ok(count @ 1..) => Ok(Self::Every(count)),
            _ if text == "each" => Ok(Self::Each),
            _ => Err("write a whole number such as 100000, or `each`"),
        }
    }
}

/// What a sweep writes, and where.
pub struct Report<'a> {
    pub output: &'a Path,
    /// The statistics that take the place of the rows.
    pub summary: Option<&'a [Statistic]>,
    pub svg: Option<&'a PathBuf>,
    pub threads: usize,
}

/// A model, and the scenarios and draws to run it on.
pub struct SweepRun<'a> {
    pub sweep: &'a mut Sweep,
    pub table: Option<(&'a mut Table, ScenarioReader)>,
    pub draws: Option<DrawCount>,
}

/// Where the rows of results go.
enum RowSink<'a> {
    /// Each extends its own row of the table.
    Extending(TableWriter),
    /// Each of a scenario's draws repeats its row.
    Repeating(RowWriter<'a>),
}

/// Some rows of results, and where they come from.
struct Part<'a> {
    outcomes: Outcomes,
    batch: Option<&'a Batch>,
    /// The scenarios of earlier batches.
    before: u64,
    draws: Option<&'a Draws>,
}

impl SweepRun<'_> {
    pub fn write(&mut self, report: &Report) -> Result<()> {
        let picture = report.svg.map(|path| Output::create(path)).transpose()?;
        let held = match (&mut self.table, self.draws) {
            (Some((table, _)), Some(DrawCount::Every(_))) => HeldRows::read(report.output, table)?,
            (table, _) => HeldRows::without_columns(report.output, table.as_ref().map(|t| &*t.0))?,
        };
        let summary = match report.summary {
            Some(statistics) => {
                let mut summarizer = self.summarizer(statistics)?;
                self.pass(&mut |part| Ok(summarizer.add(&part.outcomes).map(|()| true)?))?;
                let summary = summarizer.finish()?;
                write_summary(&summary, held, report)?;
                Some(summary)
            }
            None => self.write_rows(&held, report)?,
        };
        if let (Some(mut picture), Some(summary)) = (picture, summary) {
            picture.write_all(summary.svg().as_bytes()).context("--svg")?;
            picture.commit()?;
        }
        Ok(())
    }

    fn summarizer(&self, statistics: &[Statistic]) -> Result<Summarizer> {
        let group_len = match self.draws {
            Some(DrawCount::Every(count)) => Some(count),
            _ => None,
        };
        Ok(Summarizer::new(self.sweep.names(), statistics, group_len)?)
    }

    /// Writes every row, and sums them up if they are to be drawn.
    fn write_rows(&mut self, held: &HeldRows, report: &Report) -> Result<Option<SummaryTable>> {
        // Parquet gets columns for texts only if there are any, which shows as the scenarios run.
        let mut has_texts = Format::of(report.output) != Some(Format::Parquet);
        loop {
            let mut sink = self.sink(held, report, has_texts)?;
            let mut summarizer = report.svg.map(|_| self.summarizer(&[])).transpose()?;
            let is_whole = self.pass(&mut |part| {
                if !has_texts && part.outcomes.others.iter().any(|others| !others.is_empty()) {
                    return Ok(false);
                }
                summarizer.iter_mut().try_for_each(|summarizer| summarizer.add(&part.outcomes))?;
                sink.write(part, report.output).map(|()| true)
            })?;
            if is_whole {
                sink.commit()?;
                return Ok(summarizer.map(Summarizer::finish).transpose()?);
            }
            self.sweep.take_summary();
            has_texts = true;
        }
    }

    fn sink<'h>(
        &mut self,
        held: &'h HeldRows,
        report: &Report,
        has_texts: bool,
    ) -> Result<RowSink<'h>> {
        let draw = self.draws.map(|_| Field::new("draw", DType::I64));
        let results = self.sweep.names().iter().map(|name| Field::new(name, DType::F64));
        let fields: Vec<_> = draw.into_iter().chain(results).collect();
        let path = report.output;
        Ok(match (&mut self.table, self.draws) {
            (Some((table, _)), None | Some(DrawCount::Each)) => {
                RowSink::Extending(match has_texts {
                    true => TableWriter::extend_with_texts(path, table, &fields)?,
                    false => TableWriter::extend(path, table, &fields)?,
                })
            }
            (table, _) => {
                table.iter_mut().try_for_each(|(table, _)| table.rewind())?;
                RowSink::Repeating(RowWriter::create(
                    path, held, &fields, has_texts, report.threads,
                )?)
            }
        })
    }

    /// Runs everything once, unless `take` gives false. Gives whether it got to the end.
    fn pass(&mut self, take: &mut dyn FnMut(Part) -> Result<bool>) -> Result<bool> {
        let progress = Progress::new(self.draws, self.table.is_some())?;
        let draws_after = |before: u64| {
            self.draws.map(|draws| match draws {
                DrawCount::Every(count) => Draws::first(count),
                DrawCount::Each => Draws::Each { first: before + 1 },
            })
        };
        let Some((table, reader)) = &mut self.table else {
            return run_batch(self.sweep, &[], None, 0, draws_after(0), &progress, take);
        };
        let mut before = 0;
        reader.restart();
        while let Some(batch) = reader.next_batch(table)? {
            let columns = reader.columns(&batch, table)?;
            let inputs: Vec<_> = columns
                .iter()
                .map(|input| Scenarios { numbers: input.numbers[..].into(), others: &input.others })
                .collect();
            let draws = draws_after(before);
            if !run_batch(self.sweep, &inputs, Some(&batch), before, draws, &progress, take)? {
                return Ok(false);
            }
            before += batch.rows() as u64;
        }
        Ok(true)
    }
}

/// Runs the scenarios of one batch of the table, or else the one that a run with no table has.
fn run_batch(
    sweep: &mut Sweep,
    inputs: &[Scenarios],
    batch: Option<&Batch>,
    before: u64,
    draws: Option<Draws>,
    progress: &Progress,
    take: &mut dyn FnMut(Part) -> Result<bool>,
) -> Result<bool> {
    let rows_before = before * draws.as_ref().map_or(1, Draws::per_scenario);
    let progress = |done| progress.show(rows_before + done);
    let mut give = |outcomes| take(Part { outcomes, batch, before, draws: draws.as_ref() });
    let Some(batch) = batch.filter(|_| !matches!(draws, Some(Draws::Every(_)))) else {
        for outcomes in sweep.batches(inputs, draws.clone(), &progress)? {
            if !give(outcomes?)? {
                return Ok(false);
            }
        }
        return Ok(true);
    };

    // A batch of the table is extended as a whole.
    let rows = batch.rows();
    let mut numbers = vec![0.0; sweep.names().len() * rows];
    let mut results: Vec<_> = numbers.chunks_mut(rows).map(ViewMut::from).collect();
    let others = match draws.clone() {
        Some(draws) => sweep.run_draws(inputs, draws, &mut results, &progress)?,
        None => sweep.run_with(inputs, &mut results, &progress)?,
    };
    drop(results);
    give(Outcomes { start: 0, rows, numbers, others })
}

impl RowSink<'_> {
    fn write(&mut self, Part { outcomes, batch, before, draws }: Part, path: &Path) -> Result<()> {
        let rows = outcomes.start..outcomes.start + outcomes.rows as u64;
        let numbered: Option<Vec<_>> =
            draws.map(|draws| rows.clone().map(|row| draws.at(row)).collect());
        let results = outcomes.numbers.chunks(outcomes.rows).map(bytemuck::cast_slice);
        let columns: Vec<_> =
            numbered.as_deref().map(bytemuck::cast_slice).into_iter().chain(results).collect();
        let texts = outcomes.others.into_iter().map(|others| texts(others, path));
        let texts = draws.map(|_| Texts::new()).into_iter().chain(texts).collect();
        match self {
            Self::Extending(writer) => {
                let batch = batch.expect("a table that is extended has batches");
                writer.write_batch_with_texts(batch, &columns, texts)?;
            }
            Self::Repeating(writer) => {
                let repeats = draws.map_or(1, Draws::per_scenario);
                let scenarios: Vec<_> = rows.map(|row| (before + row / repeats) as usize).collect();
                writer.write(&scenarios, &columns, texts)?;
            }
        }
        Ok(())
    }

    fn commit(self) -> isobit_files::Result<()> {
        match self {
            Self::Extending(writer) => writer.commit(),
            Self::Repeating(writer) => writer.commit(),
        }
    }
}

pub fn texts(others: Others, path: &Path) -> Texts {
    let is_parquet = Format::of(path) == Some(Format::Parquet);
    let text = |(row, content): (usize, Content)| match content {
        Content::Text(text) if !is_parquet => (row, inert(&text)),
        _ => (row, content.to_string()),
    };
    others.into_iter().map(text).collect()
}

/// A row for each result of each scenario, after the scenario's own columns if they are `held`.
fn write_summary(summary: &SummaryTable, held: HeldRows, report: &Report) -> Result<()> {
    let label = |row: &isobit_sheet::Distribution| (row.group, row.name.clone());
    let held = held.labelled("result", &summary.rows.iter().map(label).collect::<Vec<_>>())?;
    let columns = summary.columns();
    let mut fields = Vec::new();
    let mut elements = Vec::new();
    for (name, column) in &columns {
        let (dtype, bytes) = match column {
            SummaryColumn::Numbers(numbers) => (DType::F64, bytemuck::cast_slice(numbers)),
            SummaryColumn::Counts(counts) => (DType::I64, bytemuck::cast_slice(counts)),
        };
        fields.push(Field::new(name, dtype));
        elements.push(bytes);
    }
    let mut writer = RowWriter::create(report.output, &held, &fields, false, report.threads)?;
    writer.write(&Vec::from_iter(0..summary.rows.len()), &elements, Vec::new())?;
    Ok(writer.commit()?)
}

/// How far a run has got, on a terminal, once it has taken a while.
struct Progress {
    bar: ProgressBar,
    start: Instant,
}

impl Progress {
    fn new(draws: Option<DrawCount>, has_table: bool) -> Result<Self> {
        let (bar, template) = match draws {
            Some(DrawCount::Every(count)) if !has_table => {
                (ProgressBar::new(count), "{wide_bar} {human_pos}/{human_len} draws, {eta} left")
            }
            Some(_) => (ProgressBar::no_length(), "{spinner} {human_pos} draws in {elapsed}"),
            None => (ProgressBar::no_length(), "{spinner} {human_pos} scenarios in {elapsed}"),
        };
        let bar = bar.with_style(ProgressStyle::with_template(template)?);
        Ok(Self { bar: bar.with_finish(ProgressFinish::AndClear), start: Instant::now() })
    }

    /// Gives true, for the run to go on.
    fn show(&self, done: u64) -> bool {
        if self.start.elapsed() > QUIET_FOR {
            self.bar.set_position(done);
        }
        true
    }
}
