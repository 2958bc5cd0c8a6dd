//! A table's route, in words.

use isobit::stream::Bytes;
use isobit::{Argument, Input, Kernel, Listing, View};
use isobit_files::Table;
use isobit_ir::graph::{InGroups, Part, Port};
use isobit_ir::plan::stream::{Carry, Level, Passes, ResultRows, Role, Task, WholeColumns};
use isobit_ir::{Fold, Graph};

use crate::alone::{Alone, MOST_ON_A_GPU};
use crate::inputs::Inputs;
use crate::spooled::Spooled;
use crate::{Result, memory};

/// The batch that the kernels are shown for.
const SHOWN_ROWS: usize = 1 << 16;

pub fn on_table(inputs: &Inputs, table: &mut Table, listing: Listing) -> Result<String> {
    let route = match inputs.passes()? {
        Ok(passes) => streamed(inputs, &passes, listing)?,
        Err(why) => {
            let spooled = Spooled::read(inputs, table)?;
            match (inputs.graph(spooled.rows as u64), inputs.selected_key()) {
                (Err(_), Some(key)) => alone(&Alone::new(inputs, &spooled, key, table)?, listing)?,
                (graph, _) => format!(
                    "table: spooled to temporary files and computed whole, because {why}\n\n{}",
                    whole(inputs, &spooled, &graph?, listing)?
                ),
            }
        }
    };
    let (first, rest) = route.split_once('\n').expect("a route has a heading");
    Ok(format!("{first}\n{}{rest}", inputs.condition.map_or("", |condition| condition.describe())))
}

fn alone(alone: &Alone, listing: Listing) -> Result<String> {
    let rows = alone.longest();
    Ok(format!(
        "table: spooled to temporary files and computed group by group, on the host if there are over \
         {MOST_ON_A_GPU}; kernels are shown for {rows} rows\n\n{}",
        alone.with_zeros(rows, |arguments| alone.kernel.explain_with(arguments, listing))?
    ))
}

fn streamed(inputs: &Inputs, passes: &Passes, listing: Listing) -> Result<String> {
    let zeros = Bytes::for_batch(SHOWN_ROWS * size_of::<u64>());
    let own = inputs.arguments(0, SHOWN_ROWS, |_| Some(zeros.get()))?;
    let kernels = Kernels { inputs, own: &own, rows: SHOWN_ROWS, zeros: &zeros, listing };
    let count = passes.levels.len();
    let plural = if count == 1 { "" } else { "es" };
    let mut text = format!(
        "table: streamed in {count} pass{plural}; kernels are shown for {SHOWN_ROWS} rows\n"
    );
    for (number, levels) in (1..).zip(&passes.levels) {
        for level in levels {
            text +=
                &format!("\n== pass {number}: operands for the host\n{}", kernels.level(level)?);
        }
    }
    text += &match passes.rows {
        ResultRows::Groups => format!("\n== after pass {count}: write a row for each group\n"),
        ResultRows::Totals => format!("\n== after pass {count}: write one row\n"),
        ResultRows::Table | ResultRows::Other => format!("\n== pass {count}: write each row\n"),
    };
    Ok(text + &kernels.part(&passes.outputs)?)
}

fn whole(inputs: &Inputs, spooled: &Spooled, graph: &Graph, listing: Listing) -> Result<String> {
    let own = spooled.arguments(inputs)?;
    let plan = WholeColumns::new(graph, spooled.rows as u64)?;
    let zeros = memory::for_whole(spooled.rows * size_of::<u64>())?;
    let kernels = Kernels { inputs, own: &own, rows: spooled.rows, zeros: &zeros, listing };
    let mut text = String::new();
    for level in &plan.levels {
        text += &format!("== operands for the host\n{}\n", kernels.level(level)?);
    }
    if !plan.levels.is_empty() {
        text += "== write the results\n";
    }
    Ok(text + &kernels.part(&plan.outputs)?)
}

/// What the kernels are shown for.
struct Kernels<'a> {
    inputs: &'a Inputs<'a>,
    /// The formula's own arguments.
    own: &'a [Argument<'a>],
    rows: usize,
    /// Stands for whatever the host makes.
    zeros: &'a Bytes,
    listing: Listing,
}

impl Kernels<'_> {
    fn level(&self, level: &Level) -> Result<String> {
        Ok(level.tasks.iter().map(describe).collect::<String>() + &self.part(&level.part)?)
    }

    fn part(&self, part: &Part) -> Result<String> {
        let argument = |(port, input): (&Port, Input)| match (port, input) {
            (Port::Input(index), _) => Ok(self.own[*index].clone()),
            (_, Input::Array(dtype, layout)) => {
                Ok(View::from_bytes(self.zeros.get(), dtype, layout, 0)?.into())
            }
            (_, Input::Scalar(number)) => Ok(Argument::Scalar(number)),
        };
        let arguments = part.ports().iter().zip(part.inputs(self.rows as u64)?).map(argument);
        let kernel = Kernel::from_part(part.clone(), &self.inputs.job.options.device);
        let text = kernel.explain_with(&arguments.collect::<Result<Vec<_>>>()?, self.listing)?;
        Ok(with_names(text, self.inputs, part.ports()))
    }
}

fn describe(task: &Task) -> String {
    let name = |fold| match fold {
        Fold::Exact { statistic, .. } => statistic.to_string(),
        Fold::IntSum => "sum".into(),
        Fold::Product | Fold::IntProduct => "product".into(),
        Fold::Max => "extreme".into(),
        Fold::ArgMax => "place of the extreme".into(),
    };
    let what = match task.cut.carry {
        Carry::Total(fold) => format!("the {} of", name(fold)),
        Carry::Group(fold) if task.role == Role::Gather => {
            format!("each group's {} of", name(fold))
        }
        Carry::Group(_) => "the result of the group with the key in".into(),
        Carry::Running(fold) => format!("the running {} of", name(fold)),
        Carry::Window(fold, window) => format!("the {} of the last {window} rows of", name(fold)),
        Carry::Shift(periods) => format!("a shift by {periods} of"),
        Carry::Recurrence => "a recurrence over".into(),
        Carry::InGroups(work) => match work {
            InGroups::Running(fold) => format!("each group's running {} of", name(fold)),
            InGroups::Window(fold, window) => {
                format!("the {} of each group's last {window} rows of", name(fold))
            }
            InGroups::Shift(periods) => format!("a shift by {periods} in each group of"),
            InGroups::Number => "a number for each distinct pair of".into(),
        },
    };
    let operands: Vec<_> = task.operands.iter().map(|place| format!("operand {place}")).collect();
    format!("host: `@{}` is {what} {}\n", task.cut.temporary, operands.join(", "))
}

/// A kernel that comes from a graph knows its inputs only by number.
fn with_names(text: String, inputs: &Inputs, ports: &[Port]) -> String {
    let name = |port: &Port| match *port {
        Port::Input(index) => inputs.names[index].trim_matches('`').to_owned(),
        Port::Temporary(cut) => format!("@{cut}"),
        Port::Node(id) => format!("%{id}"),
    };
    let names: Vec<_> = ports.iter().map(name).collect();
    let name = |quoted: &str| names.get(quoted.strip_prefix("input ")?.parse::<usize>().ok()?);
    text.split('`')
        .map(|part| name(part).map_or(part, String::as_str))
        .collect::<Vec<_>>()
        .join("`")
}
