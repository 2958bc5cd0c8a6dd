//! Stages that give each place the fold of all places with its key.

use isobit_layout::Layout;

use super::{StageKind, Work};
use crate::error::Result;
use crate::graph::{Buffer, Id};
use crate::plan::Stage;
use crate::plan::order::Order;
use crate::plan::schedule::Scheduler;
use crate::{Fold, show_shape};

pub struct GroupKind {
    pub fold: Fold,
    pub bins: Option<u64>,
}

impl GroupKind {
    /// Adds the stage of a temporary that folds `operands` by the last of them. All of `domain` is one line.
    pub fn schedule(
        self,
        scheduler: &mut Scheduler,
        temporary: usize,
        operands: &[Id],
        domain: &[u64],
    ) -> Result<()> {
        let store = scheduler.view_of(temporary, Layout::row_major(domain)?);
        let order = Order::new(domain.len(), &(0..domain.len()).collect::<Vec<_>>());
        scheduler.stage(Work::Group(self.fold, self.bins), domain, order, operands, &[store])
    }
}

impl StageKind for GroupKind {
    /// Each place looks its key up twice: to add to its group, and to read the result. A bin needs
    /// no looking up.
    fn cost(&self) -> u64 {
        if self.bins.is_some() { 64 } else { 256 }
    }

    fn heading(&self, stage: &Stage, _name: &dyn Fn(Buffer) -> String) -> String {
        format!("{} by key over {}", self.fold, show_shape(&stage.shape))
    }
}
