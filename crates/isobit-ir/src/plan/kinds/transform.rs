//! The stages of Fourier transforms.

use isobit_layout::Layout;
use isobit_math::Width;

use super::{StageKind, Work};
use crate::error::Result;
use crate::graph::{Buffer, Id, NodeKind, View, word};
use crate::plan::order::Order;
use crate::plan::schedule::Scheduler;
use crate::plan::{Access, Code, Stage};
use crate::transform::{Direction, Form, Schedule, Transform, padded};

pub struct TransformKind {
    pub transform: Transform,
}

/// The even and the odd positions of an axis, as far as it has any.
fn evens_and_odds(view: &View, axis: usize) -> Result<Vec<View>> {
    let length = view.layout.shape()[axis];
    let every_other = |first: u64| {
        let (layout, offset) = view.layout.narrow(axis, first, (length - first).div_ceil(2), 2)?;
        Ok(View { layout, offset: view.offset + offset, ..*view })
    };
    (0..length.min(2)).map(every_other).collect()
}

impl TransformKind {
    /// Adds the stage of a temporary that transforms the parts `operands` along `axis`.
    pub fn schedule(
        self,
        scheduler: &mut Scheduler,
        temporary: usize,
        operands: &[Id],
        axis: usize,
    ) -> Result<()> {
        let transform = self.transform;
        let words = &scheduler.graph.temporaries[temporary].shape;
        let parts = if transform.form == Form::HalfToReal { 1 } else { 2 };
        let shape = &words[..words.len() + 1 - parts as usize];
        let layout = Layout::row_major(shape)?.scaled(parts)?;
        if layout.size() == 0 {
            return Ok(());
        }
        let lines = layout.size() / shape[axis];

        let load = |&id: &Id| match &scheduler.graph.nodes[id].kind {
            NodeKind::Load(view) => View { buffer: scheduler.home(view.buffer), ..view.clone() },
            _ => unreachable!("a transform's operands are in memory"),
        };
        let store = |offset| View { offset, ..scheduler.view_of(temporary, layout.clone()) };
        let mut loads: Vec<_> = operands.iter().map(load).collect();
        let mut stores: Vec<_> = (0..parts).map(store).collect();
        let real = if transform.form == Form::HalfToReal { &mut stores } else { &mut loads };
        if let Some(whole) = real.first().filter(|_| transform.is_packed()) {
            *real = evens_and_odds(whole, axis)?;
        }

        let schedule = Schedule::new(&transform);
        let mut gathers = Vec::new();
        if schedule.has_workspace() {
            let workspace =
                scheduler.workspace(&[2, padded(schedule.longest), 2], transform.width)?;
            gathers.push((workspace, word(transform.width)));
        }
        let order = Order::new(shape.len(), &[axis]);
        let accesses = |views: &[View]| -> Result<Vec<Access>> {
            views.iter().map(|view| order.access(view)).collect()
        };
        scheduler.plan.stages.push(Stage {
            work: Work::Transform(transform),
            code: Code::default(),
            parameters: Vec::new(),
            loads: accesses(&loads)?,
            gathers,
            stores: accesses(&stores)?,
            lines,
            length: transform.length,
            shape: shape.into(),
        });
        Ok(())
    }
}

impl StageKind for TransformKind {
    /// About eight operations for each halving of the length, and twice that in f64.
    fn cost(&self) -> u64 {
        let halvings = u64::from(self.transform.length.ilog2()) + 1;
        halvings << (3 + u32::from(self.transform.width == Width::W64))
    }

    fn heading(&self, stage: &Stage, name: &dyn Fn(Buffer) -> String) -> String {
        let direction = match self.transform.direction {
            Direction::Forward => "forward",
            Direction::Inverse => "inverse",
        };
        let form = match self.transform.form {
            Form::Complex => "complex",
            Form::RealToHalf | Form::RealToWhole => "real to complex",
            Form::HalfToReal => "complex to real",
        };
        let passes = Schedule::new(&self.transform).passes.len();
        let mut sources: Vec<_> = stage.loads.iter().map(|load| name(load.buffer)).collect();
        sources.dedup();
        format!(
            "{direction} Fourier transform, {form}, of {}; passes: {passes}\n  {} -> {}",
            stage.show_lines(),
            sources.join(", "),
            name(stage.stores[0].buffer)
        )
    }
}
