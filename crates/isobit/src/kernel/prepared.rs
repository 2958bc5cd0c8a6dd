//! A kernel's plans, one for each combination of layouts and device that it has met.

use std::ops::Range;
use std::sync::Arc;

use isobit_cpu::{Cpu, CpuPlan, TRANSPOSED_TILE, Team, TransformTables};
use isobit_gpu::{Gpu, GpuStage, Replays};
use isobit_ir::graph::Buffer;
use isobit_ir::plan::Stage;
use isobit_ir::transform::Schedule;
use isobit_ir::{Graph, Plan};
use isobit_threads::{NoFork, Pace};

use super::auto::{self, AutoChoice};
use super::in_place::InPlace;
use super::{Argument, GraphSource, Kernel};
use crate::device::Choice;
use crate::error::reject;
use crate::tensor::reach;
use crate::{Input, Layout, Result, ViewMut};

/// The plans that a kernel keeps besides its first.
pub const KEPT: usize = 16;

pub enum Stages {
    Cpu(CpuPlan),
    Gpu(Gpu, Vec<GpuStage>),
}

pub struct Prepared {
    pub graph: Arc<Graph>,
    /// The outputs' layouts.
    pub layouts: Vec<Layout>,
    /// The plan, whose stages have moved to `stages`.
    pub plan: Plan,
    pub stages: Stages,
    /// The bytes of the temporaries, and of what a GPU's stages need after them.
    pub scratch: u64,
    /// For each input, whether the one output may lie exactly on it.
    pub in_place: Vec<bool>,
    /// The inputs that the CPU's stages can read only at aligned addresses.
    pub aligned_inputs: Vec<usize>,
    /// The bytes that each input and then each output reaches, from its origin.
    pub reaches: Vec<Range<i64>>,
    /// For `auto`, the choice between these CPU stages and a GPU, unless it has no chance.
    pub auto_choice: Option<AutoChoice>,
    /// For a brief run on the CPU, the choice of how many threads it takes.
    pub pace: Option<Pace>,
    /// The plan for outputs that lie on inputs.
    pub delayed: InPlace,
    /// On a GPU, the launches of runs that recur.
    pub replays: Replays,
}

/// Whether a graph was built for such inputs.
#[inline]
fn accepts(graph: &Graph, inputs: &[Argument]) -> bool {
    let fits = |(index, (then, now)): (usize, (&Input, &Argument))| match (then, now) {
        (Input::Array(dtype, layout), Argument::Array(view)) => {
            // With at most one element, strides say nothing.
            let is_alike = || layout.size() <= 1 && layout.shape() == view.layout.shape();
            *dtype == view.dtype && (*layout == *view.layout || is_alike())
        }
        (_, Argument::Scalar(number)) => graph.accepts_scalar(index, *number),
        _ => false,
    };
    graph.inputs().len() == inputs.len() && graph.inputs().iter().zip(inputs).enumerate().all(fits)
}

/// For each of `count` inputs, whether the stages read it only at the place that they are about to write.
fn read_in_place(stages: &[Stage], count: usize) -> Vec<bool> {
    let [stage] = stages else { return vec![false; count] };
    let Some(loads_in_place) = stage.loads_in_place() else { return vec![false; count] };
    let mut elsewhere: Vec<_> = stage.gathers.iter().map(|gather| gather.0).collect();
    for (load, is_in_place) in stage.loads.iter().zip(loads_in_place) {
        if !is_in_place {
            elsewhere.push(load.buffer);
        }
    }
    let mut in_place = vec![true; count];
    for buffer in elsewhere {
        if let Buffer::Input(input) = buffer {
            in_place[input] = false;
        }
    }
    in_place
}

/// The stages with transpositions in tiles: on a GPU, whole sectors for a warp's loads and stores; on
/// the CPU, whole cache lines.
pub fn tiled(stages: Vec<Stage>, on_gpu: bool) -> Vec<Stage> {
    let (columns, rows) = if on_gpu { (16, 64) } else { TRANSPOSED_TILE };
    stages.into_iter().flat_map(|stage| stage.tiled(columns, rows)).collect()
}

/// Gives a Fourier transform on a GPU its tables, which the host computes.
fn send_tables(stage: &mut GpuStage, gpu: &Gpu, cpu: Cpu) -> Result<()> {
    let Some(transform) = stage.transform() else { return Ok(()) };
    let team = Team { threads: cpu.threads, interrupt: None };
    let tables = TransformTables::of(&Schedule::new(&transform), transform.width, cpu, team)?;
    Ok(stage.set_tables(gpu, tables.bytes())?)
}

impl Prepared {
    #[inline]
    fn serves(&self, inputs: &[Argument], outputs: &[ViewMut], gpu: Option<&Gpu>) -> bool {
        let is_there = match (&self.stages, gpu) {
            (Stages::Gpu(ours, _), Some(gpu)) => ours.shares_context(gpu),
            (stages, _) => matches!(stages, Stages::Cpu(..)) && gpu.is_none(),
        };
        let mut ours = self.graph.outputs().iter().zip(&self.layouts).zip(outputs);
        is_there
            && outputs.len() == self.layouts.len()
            && ours.all(|((output, layout), view)| {
                output.dtype == view.dtype() && layout == view.layout()
            })
            && accepts(&self.graph, inputs)
    }

    /// [`Prepared::scratch`], with room to align it.
    pub fn scratch_size(&self) -> u64 {
        if self.scratch == 0 { 0 } else { self.scratch + 16 }
    }

    /// Fails with the first check whose word, which `read` gives by its byte in the scratch, is positive.
    #[inline]
    pub fn check(&self, read: impl Fn(u64) -> Result<u32>) -> Result<()> {
        check(&self.plan, read)
    }
}

/// [`Prepared::check`] for any plan.
#[inline]
pub fn check(plan: &Plan, read: impl Fn(u64) -> Result<u32>) -> Result<()> {
    for check in &plan.checks {
        let word = read(plan.temporaries[check.0].start)? as i32;
        if word > 0 {
            return Err(plan.failure(check, word).into());
        }
    }
    Ok(())
}

impl Kernel {
    fn find(&self, wanted: impl Fn(&Prepared) -> bool) -> Option<Arc<Prepared>> {
        let pick = |prepared: &Arc<Prepared>| wanted(prepared).then(|| prepared.clone());
        self.first.get().and_then(pick).or_else(|| self.others.find(pick))
    }

    /// The graph for these inputs.
    pub(super) fn graph(&self, inputs: &[Argument]) -> Result<Arc<Graph>> {
        match (self.find(|prepared| accepts(&prepared.graph, inputs)), &self.origin) {
            (Some(prepared), _) => Ok(prepared.graph.clone()),
            (None, GraphSource::Graph(graph)) if accepts(graph, inputs) => Ok(graph.clone()),
            (None, _) => {
                let pick = |graph: &Arc<Graph>| accepts(graph, inputs).then(|| graph.clone());
                if let Some(graph) = self.unplanned.find(pick) {
                    return Ok(graph);
                }
                let described = inputs.iter().map(|input| input.describe());
                let graph = self.graph_for(described.collect::<Result<_>>()?)?;
                self.unplanned.insert(graph.clone());
                Ok(graph)
            }
        }
    }

    pub(super) fn graph_for(&self, inputs: Vec<Input>) -> Result<Arc<Graph>> {
        if inputs.len() != self.names.len() {
            reject!(
                "the kernel takes {} inputs ({}), not {}",
                self.names.len(),
                self.names.join(", "),
                inputs.len()
            );
        }
        Ok(Arc::new(match &self.origin {
            GraphSource::Program(program, settings) => {
                let named: Vec<_> = self.names.iter().map(String::as_str).zip(inputs).collect();
                Graph::new(program, &named, *settings)?
            }
            GraphSource::Part(part) => part.graph(inputs)?,
            GraphSource::Graph(graph) => {
                let mut given = inputs.iter().enumerate();
                given.try_for_each(|(index, input)| graph.check_input(index, input))?;
                return Ok(graph.clone());
            }
        }))
    }

    /// Calls `work` with the plan for these arrays, on `gpu` or else on the CPU.
    #[inline]
    pub(super) fn with_prepared<R>(
        &self,
        inputs: &[Argument],
        outputs: &[ViewMut],
        gpu: Option<&Gpu>,
        work: impl FnOnce(&Prepared) -> Result<R>,
    ) -> Result<R> {
        let found;
        work(match self.first.get() {
            Some(first) if first.serves(inputs, outputs, gpu) => first,
            _ => {
                found = match self.find(|prepared| prepared.serves(inputs, outputs, gpu)) {
                    Some(prepared) => prepared,
                    None => self.prepare(self.graph(inputs)?, Some(outputs), gpu)?,
                };
                &found
            }
        })
    }

    /// Makes and keeps a plan: for these outputs, or for new ones in C order.
    #[cold]
    pub(super) fn prepare(
        &self,
        graph: Arc<Graph>,
        outputs: Option<&[ViewMut]>,
        gpu: Option<&Gpu>,
    ) -> Result<Arc<Prepared>> {
        let layouts = layouts(&graph, outputs)?;
        let mut plan =
            Plan::new(&graph, &graph.outputs().iter().zip(&layouts).collect::<Vec<_>>())?;
        let is_auto = matches!(self.device.choice, Choice::Auto) && gpu.is_none();
        let auto_choice = is_auto.then(|| AutoChoice::new(&plan, &self.device.cpu).0).flatten();
        let pace = auto::pace(&plan, &self.device.cpu);
        let in_place = read_in_place(&plan.stages, graph.inputs().len());
        let aligned_inputs = isobit_cpu::aligned_inputs(&plan.stages);
        for stage in &mut plan.stages {
            if let Some(product) = stage.product_mut() {
                crate::tuning::apply(product, || {
                    gpu.map_or(self.device.host(), |gpu| gpu.clone().into())
                });
            }
        }
        let (stages, own) = match gpu {
            None => (Stages::Cpu(CpuPlan::new(&mut plan, self.device.cpu)?), 0),
            Some(gpu) => {
                let compile = || GpuStage::of_plan(gpu, &mut plan, |stages| tiled(stages, true));
                let mut stages = isobit_threads::limit(self.device.threads(), compile)?;
                stages.iter_mut().try_for_each(|stage| send_tables(stage, gpu, self.device.cpu))?;
                let own = stages.iter().map(GpuStage::scratch).max().unwrap_or(0);
                (Stages::Gpu(gpu.clone(), stages), own)
            }
        };
        let inputs = graph.inputs().iter().map(|input| match input {
            Input::Array(dtype, layout) => reach(layout, *dtype),
            Input::Scalar(_) => Ok(0..0),
        });
        let outputs = graph
            .outputs()
            .iter()
            .zip(&layouts)
            .map(|(output, layout)| reach(layout, output.dtype));
        let reaches = inputs.chain(outputs).collect::<Result<_>>()?;
        let prepared = Arc::new(Prepared {
            reaches,
            graph,
            layouts,
            scratch: plan.scratch + own,
            plan,
            stages,
            in_place,
            aligned_inputs,
            auto_choice,
            pace,
            delayed: InPlace::default(),
            replays: Replays::default(),
        });
        let is_first = {
            // A forked child must not find `first` half set.
            let _no_fork = NoFork::enter();
            self.first.set(prepared.clone()).is_ok()
        };
        if !is_first {
            self.others.insert(prepared.clone());
        }
        Ok(prepared)
    }
}

/// The layouts of the outputs, which are checked.
pub fn layouts(graph: &Graph, outputs: Option<&[ViewMut]>) -> Result<Vec<Layout>> {
    let Some(views) = outputs else {
        return graph
            .outputs()
            .iter()
            .map(|output| Ok(Layout::row_major(&output.shape)?))
            .collect();
    };
    if views.len() != graph.outputs().len() {
        let names: Vec<_> = graph.outputs().iter().map(|output| output.name.as_str()).collect();
        reject!(
            "the kernel has {} outputs ({}), not {}",
            names.len(),
            names.join(", "),
            views.len()
        );
    }
    for (output, view) in graph.outputs().iter().zip(views) {
        if view.dtype() != output.dtype {
            reject!(
                "`{}` is {}, but the array for it holds {}",
                output.name,
                output.dtype,
                view.dtype()
            );
        }
        super::overlap::refuse_self_overlap(view)?;
    }
    Ok(views.iter().map(|view| view.layout().clone()).collect())
}
