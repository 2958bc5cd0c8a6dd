//! The route for any formula: whole columns in mapped temporary files, and one run.

use std::path::Path;

use isobit::Argument;
use isobit::stream::Bytes;
use isobit_files::{Scratch, Spool, Table};
use isobit_ir::plan::stream::{ResultRows, WholeColumns};

use crate::alone::Alone;
use crate::arrays::Whole;
use crate::inputs::Inputs;
use crate::sink::{self, RowSink};
use crate::{Error, Result, batches, whole_columns};

/// A table's selected columns.
pub struct Spooled {
    columns: Vec<Scratch>,
    pub rows: usize,
}

impl Spooled {
    pub fn read(inputs: &Inputs, table: &mut Table) -> Result<Self> {
        let spools = (0..inputs.selected_count()).map(|_| Spool::new());
        let mut spools = spools.collect::<isobit_files::Result<Vec<_>>>()?;
        let rows = batches::for_each(table, inputs, |batch| {
            let mut spools = spools.iter_mut().enumerate();
            Ok(spools.try_for_each(|(index, spool)| spool.append(batch.column(index)))?)
        })?;
        let columns = spools.into_iter().map(Spool::finish).collect::<isobit_files::Result<_>>()?;
        Ok(Self { columns, rows })
    }

    /// The elements of the column that was selected at `index`.
    pub fn column(&self, index: usize) -> &[u8] {
        self.columns[index].bytes()
    }

    /// The formula's arguments.
    pub fn arguments<'a>(&'a self, inputs: &'a Inputs) -> Result<Vec<Argument<'a>>> {
        inputs.arguments(0, self.rows, |index| Some(self.column(index)))
    }

    /// The first row of each group. Keys are numbered in the order of their first rows.
    fn first_rows(&self, key: usize) -> Vec<usize> {
        let mut firsts = Vec::new();
        for (row, id) in self.columns[key].bytes().as_chunks().0.iter().enumerate() {
            if u64::from_ne_bytes(*id) == firsts.len() as u64 {
                firsts.push(row);
            }
        }
        firsts
    }
}

pub fn run(inputs: &Inputs, table: &mut Table, path: &Path) -> Result<()> {
    table.allow_rewind()?;
    let spooled = Spooled::read(inputs, table)?;
    let graph = match (inputs.graph(spooled.rows as u64), inputs.selected_key()) {
        (Err(_), Some(key)) => {
            return Alone::new(inputs, &spooled, key, table)?.run(key, table, path);
        }
        (graph, _) => graph?,
    };
    let arguments = spooled.arguments(inputs)?;
    let kind = ResultRows::of(&graph, spooled.rows as u64, inputs.key, inputs.reads_table());
    sink::check_rows(path, kind)?;
    let plan = WholeColumns::new(&graph, spooled.rows as u64)?;
    let made = whole_columns::run_levels(&plan, &arguments, inputs.job)?;
    let whole = whole_columns::bind(&plan.outputs, &arguments, &made, inputs.job)?;
    let whole = Whole { notations: &inputs.notations, ..whole };
    let mut infos = sink::infos(plan.outputs.outputs());
    if matches!(kind, ResultRows::Totals | ResultRows::Other) {
        return whole.write(infos, Some(table), path);
    }
    infos.iter_mut().for_each(|info| info.shape = [spooled.rows as u64][..].into());
    if sink::holds_arrays(path) {
        return whole.write(infos, Some(table), path);
    }
    let results = whole.compute(&infos)?;
    let sized = || results.iter().map(Bytes::get).zip(infos.iter().map(|info| info.dtype.size()));

    if let Some(key) = inputs.selected_key().filter(|_| kind == ResultRows::Groups) {
        let firsts = spooled.first_rows(key);
        let pick = |(bytes, size): (&[u8], usize)| -> Vec<u8> {
            firsts.iter().flat_map(|row| &bytes[row * size..][..size]).copied().collect()
        };
        let picked: Vec<_> = sized().map(pick).collect();
        return sink::write_groups(
            path,
            table,
            key,
            &infos,
            &picked.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            &inputs.notations,
        );
    }
    let mut sink = RowSink::create(path, table, infos.clone(), inputs)?;
    let mut start = 0;
    let rows = batches::for_each(table, inputs, |batch| {
        let end = start + batch.rows();
        let columns: Option<Vec<_>> =
            sized().map(|(bytes, size)| bytes.get(start * size..end * size)).collect();
        start = end;
        sink.write(batch, &columns.ok_or(Error::Changed)?)
    })?;
    if rows == spooled.rows { sink.commit() } else { Err(Error::Changed) }
}
