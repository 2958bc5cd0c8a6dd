//! Running the parts of a spooled formula. Each cut is made in turn for the whole table, from
//! operands that a kernel stores.

use std::collections::HashMap;
use std::rc::Rc;

use isobit::stream::part::{self, Made};
use isobit::stream::{Carried, Series, host_of};
use isobit::{Argument, Kernel};
use isobit_cpu::Cpu;
use isobit_ir::graph::{Output, Part, Port};
use isobit_ir::plan::stream::{Cut, Level, WholeColumns};
use isobit_math::DefaultRounding;

use crate::arrays::Whole;
use crate::{Job, Result, memory, sink};

/// The rows that the host takes at a time.
const BATCH_ROWS: usize = 1 << 16;

/// Runs every level, and gives what the outputs' part reads.
pub fn run_levels(plan: &WholeColumns, own: &[Argument], job: &Job) -> Result<Made> {
    let parts = plan.levels.iter().map(|level| &level.part).chain([&plan.outputs]);
    let mut last_reader = HashMap::new();
    for (place, part) in parts.enumerate() {
        last_reader.extend(part.ports().iter().map(|&port| (port, place)));
    }
    let cpu = host_of(&job.options.device);
    let mut made = Made::new();
    for (place, Level { part, tasks }) in plan.levels.iter().enumerate() {
        let computed = bind(part, own, &made, job)?.compute(&sink::infos(part.outputs()))?;
        let series = |(bytes, output): (_, &Output)| Series::of_words(output.dtype, bytes);
        let mut computed: Vec<_> = computed.into_iter().zip(part.outputs()).map(series).collect();
        for port in part.ports().iter().filter(|&port| last_reader[port] == place) {
            made.remove(port);
        }
        part::keep(part, &mut computed, &mut made);
        for task in tasks {
            let operands: Vec<_> = task.operands.iter().map(|&place| &computed[place]).collect();
            made.insert(Port::Temporary(task.cut.temporary), make(&task.cut, &operands, &cpu)?);
        }
    }
    Ok(made)
}

/// A part's kernel and arguments, from the formula's own and from what has been made.
pub fn bind<'a>(
    part: &Part,
    own: &[Argument<'a>],
    made: &'a Made,
    job: &'a Job<'a>,
) -> Result<Whole<'a>> {
    let kernel = Kernel::from_part(part.clone(), &job.options.device);
    Ok(Whole { kernel, arguments: part::arguments(part, own, made)?, job, notations: &[] })
}

/// A cut's temporary.
fn make(cut: &Cut, operands: &[&Series], cpu: &Cpu) -> Result<Series> {
    let rows = operands[0].words().count();
    let row = |place: usize| if cut.carry.looks_ahead() { rows - 1 - place } else { place };
    let mut made = Series { width: cut.width, bytes: memory::for_whole(rows * cut.width.size())? };
    let mut pass = |carried: &mut Carried, operands: &[&Series]| {
        for start in (0..rows).step_by(BATCH_ROWS) {
            let count = BATCH_ROWS.min(rows - start);
            let batch = |whole: &&Series| {
                let words = whole.words();
                Series::from_fn(whole.width, count, |i| words.integer(row(start + i)))
            };
            let batch: Vec<_> = operands.iter().map(batch).collect();
            let given = carried.advance(cut.width, &batch.iter().collect::<Vec<_>>(), cpu)?;
            for (place, word) in (start..).zip(given.iter().flat_map(Series::integers)) {
                made.set(row(place), word);
            }
        }
        Result::Ok(())
    };
    let mut carried = Carried::new(cut);
    pass(&mut carried, operands)?;
    if let Carried::Groups(groups) = carried {
        let _rounding = DefaultRounding::enter();
        let keys = &operands[operands.len() - 1..];
        pass(&mut Carried::Lookup(Rc::new(groups.results())), keys)?;
    }
    Ok(made)
}
