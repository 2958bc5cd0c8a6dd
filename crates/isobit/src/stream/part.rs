//! A part of the graph, as one kernel for every batch.

use std::collections::HashMap;

use isobit_ir::graph::{Part, Port};

use super::Series;
use crate::{Argument, Device, Kernel, Layout, Result, ViewMut};

/// What cuts and earlier parts have made.
pub type Made = HashMap<Port, Series>;

/// A part's arguments, from the formula's own and from what has been made.
pub fn arguments<'a>(
    part: &Part,
    own: &[Argument<'a>],
    made: &'a Made,
) -> Result<Vec<Argument<'a>>> {
    let argument = |port: &Port| match *port {
        Port::Input(index) => Ok(own[index].clone()),
        _ => Ok(made[port].view()?.into()),
    };
    part.ports().iter().map(argument).collect()
}

/// Moves the columns that a part keeps from the end of its outputs into `made`.
pub fn keep(part: &Part, outputs: &mut Vec<Series>, made: &mut Made) {
    let kept = outputs.split_off(outputs.len() - part.kept().len());
    made.extend(part.kept().zip(kept));
}

pub struct PartKernel<'a> {
    pub part: &'a Part,
    kernel: Kernel,
}

impl<'a> PartKernel<'a> {
    pub fn new(part: &'a Part, device: &Device) -> Self {
        Self { part, kernel: Kernel::from_part(part.clone(), device) }
    }

    pub fn run(&self, own: &[Argument], made: &Made, outputs: &mut [ViewMut]) -> Result<()> {
        self.kernel.run(&arguments(self.part, own, made)?, outputs)
    }

    /// Computes these rows of each of `columns`.
    pub fn fill<'b>(
        &self,
        rows: std::ops::Range<usize>,
        own: &[Argument],
        made: &Made,
        columns: impl Iterator<Item = &'b mut [u8]>,
    ) -> Result<()> {
        let layout = Layout::row_major(&[rows.len() as u64])?;
        let mut views = Vec::new();
        for (bytes, output) in columns.zip(self.part.outputs()) {
            views.push(ViewMut::from_bytes(
                bytes,
                output.dtype,
                layout.clone(),
                rows.start as u64,
            )?);
        }
        self.run(own, made, &mut views)
    }
}
