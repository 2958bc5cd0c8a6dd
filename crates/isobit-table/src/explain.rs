//! A table's route, in words.

use isobit::ir::Fold;
use isobit::{Argument, Kernel};
use isobit_files::Table;

use crate::Result;
use crate::cuts::Link;
use crate::form::Form;
use crate::inputs::Inputs;
use crate::memory::{Bytes, Series};
use crate::piece::Piece;
use crate::schedule::{Schedule, Step};
use crate::spooled::Spooled;

/// The batch that the kernels are shown for.
const SHOWN_ROWS: usize = 1 << 16;

pub fn on_table(inputs: &Inputs, table: &mut Table) -> Result<String> {
    let schedule = match Schedule::new(inputs)? {
        Ok(schedule) => schedule,
        Err(why) => {
            let spooled = Spooled::read(inputs, table)?;
            let (graph, arguments) = spooled.bind(inputs)?;
            let kernel = Kernel::from_graph(graph, &inputs.job.options.device);
            let text = with_names(kernel.explain(&arguments)?, inputs, &[]);
            return Ok(format!(
                "table: spooled to temporary files and computed whole, because {why}\n\n{text}"
            ));
        }
    };
    let count = schedule.passes.len();
    let (plural, rows) = (
        if count == 1 { "" } else { "es" },
        match schedule.form {
            Form::Groups => "a row for each group",
            Form::Totals => "one row",
            Form::Rows | Form::Arrays => "each row",
        },
    );
    let mut text = format!(
        "table: streamed in {count} pass{plural}; kernels are shown for {SHOWN_ROWS} rows\n"
    );
    for (number, levels) in (1..).zip(&schedule.passes) {
        for level in levels {
            text += &format!("\n== pass {number}: operands for the host\n");
            level.steps.iter().for_each(|step| text += &describe(&schedule, step));
            text += &kernel(inputs, &schedule, &level.piece)?;
        }
    }
    let when = if schedule.form == Form::Rows { "pass" } else { "after pass" };
    text += &format!("\n== {when} {count}: write {rows}\n");
    Ok(text + &kernel(inputs, &schedule, &schedule.outputs)?)
}

fn describe(schedule: &Schedule, step: &Step) -> String {
    let name = |fold| match fold {
        Fold::Exact { statistic, .. } => statistic.to_string(),
        Fold::IntSum => "sum".into(),
        Fold::Product | Fold::IntProduct => "product".into(),
        Fold::Max => "extreme".into(),
        Fold::ArgMax => "place of the extreme".into(),
    };
    let what = match schedule.cuts[&step.cut].link {
        Link::Total(fold) => format!("the {} of", name(fold)),
        Link::Group(fold) if step.gathers => format!("each group's {} of", name(fold)),
        Link::Group(_) => "the result of the group with the key in".into(),
        Link::Running(fold) => format!("the running {} of", name(fold)),
        Link::Window(fold, window) => format!("the {} of the last {window} rows of", name(fold)),
        Link::Shift(periods) => format!("a shift by {periods} of"),
    };
    let operands: Vec<_> = step.operands.iter().map(|place| format!("operand {place}")).collect();
    format!("host: `@{}` is {what} {}\n", step.cut, operands.join(", "))
}

fn kernel(inputs: &Inputs, schedule: &Schedule, piece: &Piece) -> Result<String> {
    let zeros = Bytes::for_batch(SHOWN_ROWS * size_of::<u64>());
    let supplied =
        piece.supplied.iter().map(|cut| Series::zeros(schedule.cuts[cut].double, SHOWN_ROWS));
    let supplied: Vec<_> = supplied.collect();
    let mut arguments = inputs.arguments(0, SHOWN_ROWS, |_| Some(zeros.get()))?;
    for series in &supplied {
        arguments.push(Argument::Array(series.view()?));
    }
    let text =
        piece.kernel(SHOWN_ROWS, &arguments, &inputs.job.options.device)?.explain(&arguments)?;
    Ok(with_names(text, inputs, &piece.supplied))
}

/// A kernel that comes from a graph knows its inputs only by number.
fn with_names(text: String, inputs: &Inputs, supplied: &[usize]) -> String {
    let own = inputs.names.iter().map(|name| name.trim_matches('`').to_owned());
    let names: Vec<_> = own.chain(supplied.iter().map(|cut| format!("@{cut}"))).collect();
    let name = |quoted: &str| names.get(quoted.strip_prefix("input ")?.parse::<usize>().ok()?);
    text.split('`')
        .map(|part| name(part).map_or(part, String::as_str))
        .collect::<Vec<_>>()
        .join("`")
}
