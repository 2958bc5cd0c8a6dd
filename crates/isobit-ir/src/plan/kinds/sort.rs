//! Stages that sort lines, or select from them.

use isobit_layout::Layout;
use isobit_math::Number;

use super::{StageKind, Work};
use crate::error::Result;
use crate::graph::{Buffer, Id, View};
use crate::plan::Stage;
use crate::plan::order::Order;
use crate::plan::schedule::Scheduler;
use crate::sorting::{Gives, Sorting};

pub struct SortKind {
    pub sorting: Sorting,
}

impl SortKind {
    /// Adds the stage of a temporary that sorts the first of `operands` along `axes`.
    pub fn schedule(
        self,
        scheduler: &mut Scheduler,
        temporary: usize,
        operands: &[Id],
        axes: &[usize],
    ) -> Result<()> {
        let graph = scheduler.graph;
        let domain = &graph.nodes[operands[0]].shape;
        let shape = &graph.temporaries[temporary].shape;
        if shape.contains(&0) {
            return Ok(());
        }
        let work = Work::Sort(self.sorting);
        let order = Order::new(domain.len(), axes);
        match self.sorting.gives {
            Gives::Elements | Gives::Places(_) => {
                let store = scheduler.view_of(temporary, Layout::row_major(shape)?);
                scheduler.stage(work, domain, order, operands, &[store])
            }
            Gives::Moving(_) => {
                let first = scheduler.view_of(temporary, Layout::row_major(domain)?);
                let second = View { offset: first.layout.size() as i64, ..first.clone() };
                scheduler.stage(work, domain, order, operands, &[first, second])
            }
            Gives::Selected(count) => {
                let store = scheduler.view_of(temporary, selections(domain, axes, count)?);
                scheduler.stage(work, domain, order, &operands[..1], &[store])?;
                let table = graph.nodes[operands[1]].kind.buffer().expect("the ranks are stored");
                let table = scheduler.home(table);
                let stage = scheduler.plan.stages.last_mut().expect("no line is empty");
                stage.gathers.push((table, Number::U64));
                Ok(())
            }
        }
    }
}

/// The first selection of every line, then the second, and so on, with the axes of `domain`.
fn selections(domain: &[u64], axes: &[usize], count: u64) -> Result<Layout> {
    let mut extents = domain.to_vec();
    axes.iter().for_each(|&axis| extents[axis] = 1);
    let mut strides = vec![0; extents.len()];
    let mut lines = 1;
    for (stride, &extent) in strides.iter_mut().zip(&extents).rev() {
        *stride = lines;
        lines *= extent as i64;
    }
    extents[axes[0]] = count;
    strides[axes[0]] = lines;
    Ok(Layout::strided(&extents, &strides)?)
}

impl Stage {
    /// The buffer of i64 that a stage that [selects](Gives::Selected) reads its ranks from. Like the
    /// store, it has a row for each selection and a column for each line.
    ///
    /// # Panics
    /// If the stage has no gather, as one of another kind may not.
    pub fn table_of_ranks(&self) -> Buffer {
        self.gathers.last().expect("the table is the last gather").0
    }
}

impl StageKind for SortKind {
    /// A key takes part in about as many partitions and steps of a network, whatever the length.
    fn cost(&self) -> u64 {
        match self.sorting.gives {
            Gives::Elements | Gives::Selected(_) => 128,
            Gives::Places(_) => 256,
            Gives::Moving(_) => 1024,
        }
    }

    fn heading(&self, stage: &Stage, _name: &dyn Fn(Buffer) -> String) -> String {
        let lines = stage.show_lines();
        match self.sorting.gives {
            Gives::Elements => format!("sort of {lines}"),
            Gives::Places(count) => format!("first {count} places in the stable order of {lines}"),
            Gives::Selected(count) => format!("selection of {count} ranks from {lines}"),
            Gives::Moving(window) => format!("selection from windows of {window} along {lines}"),
        }
    }

    #[inline]
    fn units(&self, stage: &Stage) -> u64 {
        stage.lines
    }

    /// The ranks of a line's words do not depend on their places.
    fn follows_first_load(&self) -> bool {
        matches!(self.sorting.gives, Gives::Selected(_))
    }
}
