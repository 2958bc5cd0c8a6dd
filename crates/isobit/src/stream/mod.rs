//! Running a [streaming plan](isobit_ir::plan::stream)'s passes on batches of rows, wherever they
//! come from. The parts run on the device, and the host carries an exact state at each cut.

mod carried;
mod in_groups;
pub mod part;
mod recurrences;
mod series;

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use carried::ByKey;
pub use carried::{Carried, host_of};
use isobit_cpu::Cpu;
use isobit_ir::graph::{Output, Port};
use isobit_ir::plan::stream::{Cut, Level, Passes, Task};
use isobit_math::DefaultRounding;
use part::{Made, PartKernel};
pub use series::{Bytes, Mapping, Series};

use crate::{Argument, Device, Result, ViewMut};

/// What a formula's passes have found so far.
pub struct Stream<'a> {
    device: &'a Device,
    outputs: PartKernel<'a>,
    cpu: Cpu,
    /// A total once it is known, and for anything else the rows in hand.
    made: Made,
    /// The groups that are known, by their cut's temporary.
    groups: HashMap<usize, (&'a Cut, ByKey)>,
}

/// The levels of one pass, while it goes through the rows.
pub struct Pass<'a>(Vec<ActiveLevel<'a>>);

struct ActiveLevel<'a> {
    kernel: PartKernel<'a>,
    tasks: Vec<(&'a Task, Carried)>,
}

impl<'a> Stream<'a> {
    /// Before the first pass.
    pub fn new(passes: &'a Passes, device: &'a Device) -> Self {
        Self {
            device,
            outputs: PartKernel::new(&passes.outputs, device),
            cpu: host_of(device),
            made: Made::new(),
            groups: HashMap::new(),
        }
    }

    /// The pass with these levels, before its first row.
    pub fn start(&self, levels: &'a [Level]) -> Pass<'a> {
        let start = |task: &'a Task| match self.groups.get(&task.cut.temporary) {
            Some((_, by_key)) => (task, Carried::Lookup(by_key.clone())),
            None => (task, Carried::new(&task.cut)),
        };
        let activate = |level: &'a Level| ActiveLevel {
            kernel: PartKernel::new(&level.part, self.device),
            tasks: level.tasks.iter().map(start).collect(),
        };
        Pass(levels.iter().map(activate).collect())
    }

    /// Takes the next rows, for which the formula has the arguments `own`, through every level.
    pub fn advance(&mut self, pass: &mut Pass, rows: usize, own: &[Argument]) -> Result<()> {
        let allocate = |output: &Output| {
            Series::of_words(output.dtype, Bytes::for_batch(rows * output.dtype.size()))
        };
        for level in &mut pass.0 {
            let mut computed: Vec<_> = level.kernel.part.outputs().iter().map(allocate).collect();
            let targets = computed.iter_mut().map(|series| series.bytes.get_mut());
            level.kernel.fill(0..rows, own, &self.made, targets)?;
            part::keep(level.kernel.part, &mut computed, &mut self.made);
            for (task, carried) in &mut level.tasks {
                let operands: Vec<_> =
                    task.operands.iter().map(|&place| &computed[place]).collect();
                let given = carried.advance(task.cut.width, &operands, &self.cpu)?;
                self.made.extend(given.map(|series| (Port::Temporary(task.cut.temporary), series)));
            }
        }
        Ok(())
    }

    /// Computes the formula's outputs for the rows in hand.
    pub fn write(&self, own: &[Argument], outputs: &mut [ViewMut]) -> Result<()> {
        self.outputs.run(own, &self.made, outputs)
    }

    /// [`Stream::write`], into these rows of each of `columns`.
    pub fn fill(&self, rows: Range<usize>, own: &[Argument], columns: &mut [Bytes]) -> Result<()> {
        self.outputs.fill(rows, own, &self.made, columns.iter_mut().map(Bytes::get_mut))
    }

    /// Keeps the totals and groups of a pass that has had its last row.
    pub fn finish(&mut self, pass: Pass<'a>) {
        let _rounding = DefaultRounding::enter();
        for (Task { cut, .. }, carried) in pass.0.into_iter().flat_map(|level| level.tasks) {
            match carried {
                Carried::Total(partial) => {
                    let total = Series::from_fn(cut.width, 1, |_| partial.result());
                    self.made.insert(Port::Temporary(cut.temporary), total);
                }
                Carried::Groups(groups) => {
                    self.groups.insert(cut.temporary, (cut, Rc::new(groups.results())));
                }
                _ => {}
            }
        }
    }

    /// Makes the groups with the keys `0..count` the rows in hand.
    pub fn list_groups(&mut self, count: usize) {
        for (cut, by_key) in self.groups.values() {
            let results = Series::from_fn(cut.width, count, |key| by_key(key as i64));
            self.made.insert(Port::Temporary(cut.temporary), results);
        }
    }
}

impl Pass<'_> {
    /// Fails as soon as some row has failed one of the graph's checks.
    pub fn check(&self) -> Result<()> {
        for (task, carried) in self.0.iter().flat_map(|level| &level.tasks) {
            if let (Some(error), Carried::Total(partial)) = (&task.cut.check, carried)
                && partial.result() == 1
            {
                return Err(error.clone().into());
            }
        }
        Ok(())
    }
}
