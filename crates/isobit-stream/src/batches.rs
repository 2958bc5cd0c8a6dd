//! One pass over a table, with reading overlapped with the work on what was read.

use isobit_files::{Batch, Table};

use crate::Result;
use crate::inputs::Inputs;

/// Calls `work` with each batch of kept rows in turn, and returns the number of rows. With more than one thread,
/// the next batch is read meanwhile, and no more than that one.
pub fn for_each(
    table: &mut Table,
    inputs: &Inputs,
    mut work: impl FnMut(&Batch) -> Result<()>,
) -> Result<usize> {
    let mut rows = 0;
    let read = || match inputs.condition {
        Some(condition) => table.next_kept(|batch| condition.judge(batch)),
        None => Ok(table.next_batch()?),
    };
    let take = |batch: Batch| {
        rows += batch.rows();
        work(&batch)
    };
    let threads = inputs.job.options.device.threads();
    isobit_threads::limit(threads, || isobit_threads::read_ahead(read, take))?;
    Ok(rows)
}
