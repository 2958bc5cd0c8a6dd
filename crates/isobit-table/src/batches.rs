//! One pass over a table, with reading overlapped with the work on what was read.

use std::sync::mpsc::sync_channel;

use isobit_files::{Batch, Table};

use crate::Result;

/// Calls `work` with each batch in turn, and returns the number of rows. With more than one thread,
/// the next batch is read meanwhile, and no more than that one.
pub fn for_each(
    table: &mut Table,
    threads: usize,
    mut work: impl FnMut(&Batch) -> Result<()>,
) -> Result<usize> {
    let mut batches = std::iter::from_fn(|| table.next_batch().transpose());
    let take = |rows: usize, batch: isobit_files::Result<Batch>| {
        let batch = batch?;
        work(&batch).map(|()| rows + batch.rows())
    };
    if threads == 1 {
        return batches.try_fold(0, take);
    }
    std::thread::scope(|scope| {
        let (sender, receiver) = sync_channel(0);
        scope.spawn(move || {
            for batch in batches {
                let failed = batch.is_err();
                if sender.send(batch).is_err() || failed {
                    break;
                }
            }
        });
        receiver.into_iter().try_fold(0, take)
    })
}
