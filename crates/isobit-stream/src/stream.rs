//! Running a formula's passes, batch by batch.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use isobit::Argument;
use isobit_cpu::Cpu;
use isobit_files::{Batch, Table};
use isobit_ir::graph::{Output, Port};
use isobit_ir::plan::stream::{Cut, Level, Passes, ResultRows, Task};
use isobit_math::DefaultRounding;

use crate::carried::{ByKey, Carried, host_of};
use crate::inputs::Inputs;
use crate::memory::{Bytes, Series};
use crate::part::{self, Made, PartKernel};
use crate::sink::{self, RowSink};
use crate::{Error, Result, batches};

struct Stream<'a> {
    inputs: &'a Inputs<'a>,
    outputs: PartKernel<'a>,
    cpu: Cpu,
    /// The table's length, once a pass has ended.
    rows: Option<u64>,
    /// A total once it is known, and for anything else the rows in hand.
    made: Made,
    /// The groups that are known, by their cut's temporary.
    groups: HashMap<usize, (&'a Cut, ByKey)>,
}

/// A level during its pass.
struct ActiveLevel<'a> {
    kernel: PartKernel<'a>,
    tasks: Vec<(&'a Task, Carried)>,
}

pub fn run(inputs: &Inputs, passes: &Passes, table: &mut Table, path: &Path) -> Result<()> {
    sink::check_rows(path, passes.rows)?;
    if passes.levels.len() > 1 {
        table.allow_rewind()?;
    }
    let device = &inputs.job.options.device;
    let mut stream = Stream {
        inputs,
        outputs: PartKernel::new(&passes.outputs, device),
        cpu: host_of(device),
        rows: None,
        made: Made::new(),
        groups: HashMap::new(),
    };
    for (number, levels) in (1..).zip(&passes.levels) {
        table.rewind()?;
        if passes.rows == ResultRows::Table && number == passes.levels.len() {
            let mut sink =
                RowSink::create(path, table, sink::infos(passes.outputs.outputs()), inputs)?;
            stream.pass(levels, table, Some(&mut sink))?;
            return sink.commit();
        }
        stream.pass(levels, table, None)?;
    }
    stream.summarise(passes.rows, table, path)
}

impl<'a> Stream<'a> {
    fn pass(
        &mut self,
        levels: &'a [Level],
        table: &mut Table,
        mut sink: Option<&mut RowSink>,
    ) -> Result<()> {
        let mut levels: Vec<_> = levels.iter().map(|level| self.start(level)).collect();
        let rows = batches::for_each(table, self.inputs, |batch| {
            let mut columns = if sink.is_some() { self.allocate(batch.rows()) } else { Vec::new() };
            self.batch(batch, &mut levels, &mut columns)?;
            check(&levels)?;
            let columns: Vec<_> = columns.iter().map(Bytes::get).collect();
            sink.as_mut().map_or(Ok(()), |sink| sink.write(batch, &columns))
        })? as u64;
        if *self.rows.get_or_insert(rows) != rows {
            return Err(Error::Changed);
        }
        // Some faults show only in the true length, such as the greatest of no rows.
        self.inputs.graph(rows)?;
        let _rounding = DefaultRounding::enter();
        for (Task { cut, .. }, carried) in levels.into_iter().flat_map(|level| level.tasks) {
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
        Ok(())
    }

    /// A level before the first row.
    fn start(&self, level: &'a Level) -> ActiveLevel<'a> {
        let start = |task: &'a Task| match self.groups.get(&task.cut.temporary) {
            Some((_, by_key)) => (task, Carried::Lookup(by_key.clone())),
            None => (task, Carried::new(&task.cut)),
        };
        let kernel = PartKernel::new(&level.part, &self.inputs.job.options.device);
        ActiveLevel { kernel, tasks: level.tasks.iter().map(start).collect() }
    }

    /// Memory for this many rows of each output.
    fn allocate(&self, rows: usize) -> Vec<Bytes> {
        let outputs = self.outputs.part.outputs().iter();
        outputs.map(|output| Bytes::for_batch(rows * output.dtype.size())).collect()
    }

    /// Takes a batch through every level, and then fills `columns` if there are any.
    fn batch(
        &mut self,
        batch: &Batch,
        levels: &mut [ActiveLevel],
        columns: &mut [Bytes],
    ) -> Result<()> {
        let most = self.inputs.job.batch_rows.max(1);
        for start in (0..batch.rows()).step_by(most) {
            let rows: Range<_> = start..start + most.min(batch.rows() - start);
            let own =
                self.inputs.arguments(start, rows.len(), |index| Some(batch.column(index)))?;
            for level in &mut *levels {
                self.advance(level, rows.len(), &own)?;
            }
            if !columns.is_empty() {
                self.outputs.run(rows, &own, &self.made, columns.iter_mut().map(Bytes::get_mut))?;
            }
        }
        Ok(())
    }

    /// Computes a level's operands for some rows, and takes its cuts through them.
    fn advance(&mut self, level: &mut ActiveLevel, rows: usize, own: &[Argument]) -> Result<()> {
        let allocate = |output: &Output| {
            Series::of_words(output.dtype, Bytes::for_batch(rows * output.dtype.size()))
        };
        let mut computed: Vec<_> = level.kernel.part.outputs().iter().map(allocate).collect();
        let targets = computed.iter_mut().map(|series| series.bytes.get_mut());
        level.kernel.run(0..rows, own, &self.made, targets)?;
        part::keep(level.kernel.part, &mut computed, &mut self.made);
        for (task, carried) in &mut level.tasks {
            let operands: Vec<_> = task.operands.iter().map(|&place| &computed[place]).collect();
            let given = carried.advance(task.cut.width, &operands, &self.cpu)?;
            self.made.extend(given.map(|series| (Port::Temporary(task.cut.temporary), series)));
        }
        Ok(())
    }

    /// Writes the one row of totals, or a row for each group.
    fn summarise(mut self, kind: ResultRows, table: &Table, path: &Path) -> Result<()> {
        let key = self.inputs.selected_key().filter(|_| kind == ResultRows::Groups);
        let rows = key.map_or(1, |key| table.key_count(key));
        // The keys are 0, 1, 2 and so on.
        for (cut, by_key) in self.groups.values() {
            let results = Series::from_fn(cut.width, rows, |id| by_key(id as i64));
            self.made.insert(Port::Temporary(cut.temporary), results);
        }
        let mut columns = self.allocate(rows);
        let own = self.inputs.arguments(0, rows, |_| None)?;
        self.outputs.run(0..rows, &own, &self.made, columns.iter_mut().map(Bytes::get_mut))?;
        let infos = sink::infos(self.outputs.part.outputs());
        let columns: Vec<_> = columns.iter().map(Bytes::get).collect();
        let notations = &self.inputs.notations;
        match key {
            Some(key) => sink::write_groups(path, table, key, &infos, &columns, notations),
            None => {
                sink::write_whole(path, Some(table), &infos, &columns, self.inputs.job, notations)
            }
        }
    }
}

/// Fails as soon as some row has failed one of the graph's checks.
fn check(levels: &[ActiveLevel]) -> Result<()> {
    for (task, carried) in levels.iter().flat_map(|level| &level.tasks) {
        if let (Some(error), Carried::Total(partial)) = (&task.cut.check, carried)
            && partial.result() == 1
        {
            return Err(error.clone().into());
        }
    }
    Ok(())
}
