//! Taking a table through a formula's passes, batch by batch.

use std::path::Path;

use isobit::stream::{Bytes, Pass, Stream};
use isobit_files::{Batch, Table};
use isobit_ir::plan::stream::{Level, Passes, ResultRows};

use crate::inputs::Inputs;
use crate::sink::{self, RowSink};
use crate::{Error, Result, batches};

struct TableStream<'a> {
    inputs: &'a Inputs<'a>,
    passes: &'a Passes,
    stream: Stream<'a>,
    /// The table's length, once a pass has ended.
    rows: Option<u64>,
}

pub fn run(inputs: &Inputs, passes: &Passes, table: &mut Table, path: &Path) -> Result<()> {
    sink::check_rows(path, passes.rows)?;
    if passes.levels.len() > 1 {
        table.allow_rewind()?;
    }
    let stream = Stream::new(passes, &inputs.job.options.device);
    let mut stream = TableStream { inputs, passes, stream, rows: None };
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
    stream.summarise(table, path)
}

impl<'a> TableStream<'a> {
    fn pass(
        &mut self,
        levels: &'a [Level],
        table: &mut Table,
        mut sink: Option<&mut RowSink>,
    ) -> Result<()> {
        let mut pass = self.stream.start(levels);
        let rows = batches::for_each(table, self.inputs, |batch| {
            let mut columns = if sink.is_some() { self.allocate(batch.rows()) } else { Vec::new() };
            self.batch(batch, &mut pass, &mut columns)?;
            pass.check()?;
            let columns: Vec<_> = columns.iter().map(Bytes::get).collect();
            sink.as_mut().map_or(Ok(()), |sink| sink.write(batch, &columns))
        })? as u64;
        if *self.rows.get_or_insert(rows) != rows {
            return Err(Error::Changed);
        }
        // Some faults show only in the true length, such as the greatest of no rows. No group
        // is empty.
        if self.inputs.key.is_none() {
            self.inputs.graph(rows)?;
        }
        self.stream.finish(pass);
        Ok(())
    }

    /// Memory for this many rows of each output.
    fn allocate(&self, rows: usize) -> Vec<Bytes> {
        let outputs = self.passes.outputs.outputs().iter();
        outputs.map(|output| Bytes::for_batch(rows * output.dtype.size())).collect()
    }

    /// Takes a batch through every level, and then fills `columns` if there are any.
    fn batch(&mut self, batch: &Batch, pass: &mut Pass, columns: &mut [Bytes]) -> Result<()> {
        let most = self.inputs.job.batch_rows.max(1);
        for start in (0..batch.rows()).step_by(most) {
            let rows = start..start + most.min(batch.rows() - start);
            let own =
                self.inputs.arguments(start, rows.len(), |index| Some(batch.column(index)))?;
            self.stream.advance(pass, rows.len(), &own)?;
            if !columns.is_empty() {
                self.stream.fill(rows, &own, columns)?;
            }
        }
        Ok(())
    }

    /// Writes the one row of totals, or a row for each group.
    fn summarise(mut self, table: &Table, path: &Path) -> Result<()> {
        let key = self.inputs.selected_key().filter(|_| self.passes.rows == ResultRows::Groups);
        let rows = key.map_or(1, |key| table.key_count(key));
        self.stream.list_groups(rows);
        let mut columns = self.allocate(rows);
        let own = self.inputs.arguments(0, rows, |_| None)?;
        self.stream.fill(0..rows, &own, &mut columns)?;
        let infos = sink::infos(self.passes.outputs.outputs());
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
