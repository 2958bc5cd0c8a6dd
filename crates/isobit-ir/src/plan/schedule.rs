//! Cutting a graph into stages.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use isobit_layout::{Layout, Shape};
use isobit_math::op::{Op, Sort};
use isobit_math::{Number, Width};

use super::checkpoints::Checkpoints;
use super::depths::depths;
use super::kinds::product::{self, Destination};
use super::kinds::{linalg, map, reduce};
use super::order::Order;
use super::{Code, Convolution, Plan, Stage, Step, StepKind, Work, scratch};
use crate::error::{Result, fail};
use crate::graph::{
    Buffer, Control, Graph, Id, Node, NodeKind, Output, Source, View, reachable_by_id, word,
};
use crate::show_shape;

/// A plan in the making. The module of each kind of stage adds its stages through this.
pub struct Scheduler<'a> {
    pub graph: &'a Graph,
    /// The buffer that stands for a temporary, where it is not in the scratch memory.
    homes: HashMap<usize, Buffer>,
    /// The index of each host node in the plan's list.
    host: HashMap<Id, usize>,
    /// The buffer and element of each output that `Store` steps fill, while its stage is made.
    filled: HashMap<usize, (Buffer, Number)>,
    /// The output of each product that is stored straight into one, by its temporary.
    pub direct: HashMap<usize, Destination>,
    checkpoints: Checkpoints<'a>,
    pub plan: Plan,
}

impl Plan {
    /// The plan that stores each output through a layout that it broadcasts to.
    pub fn new(graph: &Graph, outputs: &[(&Output, &Layout)]) -> Result<Self> {
        let plan = Plan { sizes: vec![0; graph.temporaries.len()], ..Plan::default() };
        let mut scheduler = Scheduler {
            graph,
            homes: HashMap::default(),
            host: HashMap::default(),
            filled: HashMap::default(),
            direct: HashMap::default(),
            checkpoints: Checkpoints::new(graph),
            plan,
        };
        let mut direct = product::direct(graph, outputs);

        let mut stores = BTreeMap::<Shape, Vec<(Id, View)>>::new();
        let mut filled = HashMap::default();
        let mut fills = Vec::new();
        for (index, &(output, layout)) in outputs.iter().enumerate() {
            let shape = layout.shape();
            if crate::graph::broadcast(&output.shape, &shape).as_ref() != Some(&shape) {
                let name = &output.name;
                let ours = show_shape(&output.shape);
                let theirs = show_shape(&shape);
                fail!(Shape, "`{name}` has shape {ours}, but the array for it has shape {theirs}");
            }
            let part = &graph.nodes[output.parts[0]];
            if let NodeKind::Control(Control::Stored(table), _) = part.kind {
                if shape != output.shape || !layout.is_row_major() {
                    fail!(Shape, "the array for `{}` must be whole and in C order", output.name);
                }
                filled.insert(table, (Buffer::Output(index), output.dtype.in_memory()));
                fills.push(output.parts[0]);
                stores.entry(part.shape.clone()).or_default();
            } else if let Some((temporary, destination)) = direct.remove(&index) {
                scheduler.homes.insert(temporary, Buffer::Output(index));
                scheduler.direct.insert(temporary, destination);
            } else if !scheduler.computes_in_place(index, output, layout) {
                let views = View::parts(Buffer::Output(index), output.dtype, layout)?;
                stores.entry(shape).or_default().extend(output.parts.iter().copied().zip(views));
            }
        }
        let roots: Vec<_> = outputs.iter().flat_map(|(output, _)| output.parts.clone()).collect();
        scheduler.temporaries(&roots)?;
        for (shape, stores) in stores {
            let fills_here = fills.first().is_some_and(|&id| graph.nodes[id].shape == shape);
            scheduler.filled = if fills_here { filled.clone() } else { HashMap::default() };
            map::schedule(&mut scheduler, &shape, stores, if fills_here { &fills } else { &[] })?;
        }
        let uses = scheduler.plan.stages.iter().map(|stage| scratch::temporaries(stage).collect());
        scheduler.plan.place_temporaries(&uses.collect::<Vec<_>>())?;
        Ok(scheduler.plan)
    }
}

/// The bytes of an array of words.
fn bytes(shape: &[u64], width: Width) -> Result<u64> {
    let size = shape.iter().product::<u64>().checked_mul(width.size() as u64);
    match size.filter(|&size| size < scratch::MOST_BYTES) {
        Some(size) => Ok(size),
        None => fail!(Shape, "an array of shape {} is too large", show_shape(shape)),
    }
}

/// The node that this one makes canonical, if its own NaN may have any bits. Arithmetic reads that one.
fn with_any_nan(graph: &Graph, id: Id) -> Option<Id> {
    let NodeKind::Op(Op::Canonical, operands) = &graph.nodes[id].kind else { return None };
    let NodeKind::Op(op, _) = graph.nodes[operands[0]].kind else { return None };
    let row = op.row();
    let is_arithmetic = row.operands.iter().chain([&row.result]).all(|&sort| sort == Sort::Float);
    is_arithmetic.then_some(operands[0])
}

impl Scheduler<'_> {
    /// Lets a temporary live in the output that is a plain copy of it.
    fn computes_in_place(&mut self, index: usize, output: &Output, layout: &Layout) -> bool {
        let NodeKind::Load(view @ View { buffer: Buffer::Temporary(temporary), offset: 0, .. }) =
            &self.graph.nodes[output.parts[0]].kind
        else {
            return false;
        };
        let whole = self.graph.temporaries[*temporary].shape.iter().product::<u64>();
        let is_copy = match output.parts[..] {
            [_, im] => {
                let pairs = Layout::row_major(&layout.shape()).and_then(|dense| dense.scaled(2));
                layout.is_row_major()
                    && 2 * layout.size() == whole
                    && pairs.is_ok_and(|pairs| pairs == view.layout)
                    && self.graph.nodes[im].kind
                        == NodeKind::Load(View { offset: 1, ..view.clone() })
            }
            _ => [layout, &view.layout]
                .iter()
                .all(|each| each.is_row_major() && each.size() == whole),
        };
        let free = is_copy
            && view.element.size() == output.dtype.real().size()
            && !self.homes.contains_key(temporary);
        if free {
            self.homes.insert(*temporary, Buffer::Output(index));
        }
        free
    }

    /// Room for words that one stage uses while it runs.
    pub fn workspace(&mut self, shape: &[u64], width: Width) -> Result<Buffer> {
        self.plan.sizes.push(bytes(shape, width)?);
        Ok(Buffer::Temporary(self.plan.sizes.len() - 1))
    }

    /// A temporary's words through `layout`, wherever it lives.
    pub fn view_of(&self, temporary: usize, layout: Layout) -> View {
        let buffer = self.home(Buffer::Temporary(temporary));
        View { buffer, element: word(self.graph.temporaries[temporary].width), offset: 0, layout }
    }

    /// The buffer itself, or the output that a temporary lives in.
    pub fn home(&self, buffer: Buffer) -> Buffer {
        match buffer {
            Buffer::Temporary(index) => self.homes.get(&index).copied().unwrap_or(buffer),
            _ => buffer,
        }
    }

    /// Schedules the temporaries that `roots` need. Reductions over one domain share a stage when
    /// they are equally far from the inputs.
    fn temporaries(&mut self, roots: &[Id]) -> Result<()> {
        let graph = self.graph;
        let depths = depths(graph, roots);
        self.plan.checks =
            graph.checks.iter().filter(|check| depths.contains_key(&check.0)).cloned().collect();
        self.plan.checked_stacks = linalg::checked_stacks(graph);
        let mut passes = BTreeMap::<_, Vec<_>>::new();
        let mut first_results = HashMap::default();
        for (index, depth) in depths {
            let temporary = &graph.temporaries[index];
            // What cannot be fused has its index for a key, and so a pass of its own. The results of
            // one loop have that of the first.
            let own = match &temporary.source {
                Source::Loop { program, .. } => {
                    *first_results.entry(Arc::as_ptr(program)).or_insert(index)
                }
                _ => linalg::first_sibling(graph, index),
            };
            let key = reduce::fusion_key(&temporary.source).ok_or(own);
            passes.entry((depth, key)).or_default().push(index);
            if !self.homes.contains_key(&index) {
                self.plan.sizes[index] = bytes(&temporary.shape, temporary.width)?;
            }
        }
        let mut stages = passes.iter().flat_map(|((_, key), pass)| {
            pass.chunks(if key.is_ok() { reduce::MOST_FOLDS } else { pass.len() })
        });
        stages.try_for_each(|temporaries| {
            let first = self.plan.stages.len();
            self.schedule(temporaries)?;
            self.note_convolution(temporaries[0], first);
            self.note_epilogue(temporaries[0]);
            Ok(())
        })
    }

    /// Describes the stage at `position`, if there is one and this temporary is a convolution.
    fn note_convolution(&mut self, temporary: usize, position: usize) {
        let sliding = self.graph.convolutions.iter().find(|each| each.product == temporary);
        let found = sliding.zip(self.plan.stages.get(position)).and_then(|(sliding, stage)| {
            Convolution::new(sliding, self.home(sliding.image.buffer), stage)
        });
        self.plan.convolutions.extend(found.map(|convolution| (position, convolution)));
    }

    /// If a temporary holds a value that is computed from a product, lets later stages load it.
    /// They then need no part of the product, which a chain need never store. A residual is such.
    fn note_epilogue(&mut self, temporary: usize) {
        let graph = self.graph;
        let Source::Pieces(pieces) = &graph.temporaries[temporary].source else { return };
        let [(id, layout, 0)] = &pieces[..] else { return };
        let node = &graph.nodes[*id];
        if !matches!(node.kind, NodeKind::Op(..) | NodeKind::Convert(..))
            || node.shape != layout.shape()
        {
            return;
        }
        let loads_product = |id: Id| match graph.nodes[id].kind.buffer() {
            Some(Buffer::Temporary(index)) => {
                matches!(graph.temporaries[index].source, Source::Product { .. })
            }
            _ => false,
        };
        if self.checkpoints.nodes_for(&[*id]).into_iter().any(loads_product) {
            let view = self.view_of(temporary, layout.clone());
            let ids = [*id].into_iter().chain(with_any_nan(graph, *id));
            self.checkpoints.stored.extend(ids.map(|id| (id, view.clone())));
        }
    }

    /// Adds a stage, after the checkpoints that it calls for.
    pub fn stage(
        &mut self,
        work: Work,
        shape: &[u64],
        order: Order,
        results: &[Id],
        stores: &[View],
    ) -> Result<()> {
        let mut ids = self.checkpoints.nodes_for(results);
        let mut due = BTreeMap::<_, Vec<_>>::new();
        for id in self.checkpoints.due(&ids, results) {
            due.entry(&self.graph.nodes[id].shape).or_default().push(id);
        }
        if !due.is_empty() {
            due.into_iter().try_for_each(|(shape, ids)| self.checkpoint(shape, &ids))?;
            ids = self.checkpoints.nodes_for(results);
        }
        self.add_stage(work, shape, order, &ids, results, stores)
    }

    /// Adds a stage that stores nodes of one shape, which later stages then load.
    fn checkpoint(&mut self, shape: &[u64], results: &[Id]) -> Result<()> {
        let mut stores = Vec::new();
        for &id in results {
            let width = self.graph.nodes[id].width;
            let buffer = Buffer::Temporary(self.plan.sizes.len());
            let layout = Layout::row_major(shape)?;
            stores.push(View { buffer, element: word(width), offset: 0, layout });
            self.plan.sizes.push(bytes(shape, width)?);
        }
        let ids = self.checkpoints.nodes_for(results);
        self.add_stage(Work::Map, shape, map::order(shape, &stores), &ids, results, &stores)?;
        self.checkpoints.stored.extend(results.iter().copied().zip(stores));
        Ok(())
    }

    /// Adds the stage whose code is the nodes `ids`.
    fn add_stage(
        &mut self,
        work: Work,
        shape: &[u64],
        mut order: Order,
        ids: &[Id],
        results: &[Id],
        stores: &[View],
    ) -> Result<()> {
        let extents = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<u64>();
        let lines = extents(&order.across);
        let length = extents(&order.along);
        if lines == 0 || length == 0 && !work.stores_empty_lines() {
            return Ok(());
        }
        let nodes = &self.graph.nodes;
        let mut code = Code::default();
        let mut steps = HashMap::default();
        let mut loads = Vec::new();
        let mut gathers = Vec::new();
        let mut parameters = Vec::new();
        fn pushed<T>(list: &mut Vec<T>, item: T) -> usize {
            list.push(item);
            list.len() - 1
        }
        // The place among the gathers of each output that is filled.
        let mut targets = HashMap::default();
        self.checkpoints.count(ids);
        for &id in ids {
            let Node { kind, width, host, .. } = &nodes[id];
            let reload = self.checkpoints.stored.get(&id).cloned().map(NodeKind::Load);
            let kind = match reload.as_ref().unwrap_or(kind) {
                NodeKind::Constant(word) => StepKind::Constant(*word),
                _ if *host => StepKind::Parameter(pushed(&mut parameters, self.host_index(id))),
                NodeKind::Load(view) => {
                    let buffer = self.home(view.buffer);
                    let layout = view.layout.broadcast_to(shape)?;
                    StepKind::Load(pushed(&mut loads, View { buffer, layout, ..*view }))
                }
                &NodeKind::Gather(buffer, element, offset) => StepKind::Gather(
                    pushed(&mut gathers, (self.home(buffer), element)),
                    steps[&offset],
                ),
                NodeKind::Op(op, operands) => {
                    StepKind::Op(*op, operands.iter().map(|id| steps[id]).collect())
                }
                &NodeKind::Convert(from, to, operand) => {
                    StepKind::Convert(from, to, steps[&operand])
                }
                NodeKind::Control(Control::Stored(_), _) => continue,
                NodeKind::Control(control, operands) if *control != Control::Result => {
                    let operands = operands[..control.operands()].iter().map(|id| steps[id]);
                    let control = match control {
                        Control::Store(table) => {
                            let Some(target) = self.filled.get(table) else { continue };
                            let place = targets.entry(*table);
                            Control::Store(*place.or_insert_with(|| pushed(&mut gathers, *target)))
                        }
                        other => *other,
                    };
                    StepKind::Control(control, operands.collect())
                }
                other => {
                    steps.insert(id, steps[&other.operands()[0]]);
                    continue;
                }
            };
            steps.insert(id, pushed(&mut code.steps, Step { kind, width: *width }));
        }
        code.results = results.iter().filter_map(|id| steps.get(id).copied()).collect();
        if stores.is_empty() && !code.has_control() {
            return Ok(());
        }

        if let Some(first) = loads.first()
            && work.follows_first_load()
        {
            order.follow(&first.layout);
        }
        let accesses =
            |views: &[View]| views.iter().map(|view| order.access(view)).collect::<Result<_>>();
        let loads = accesses(&loads)?;
        let stores = accesses(stores)?;
        let shape = shape.into();
        self.plan.stages.push(Stage {
            work,
            code,
            parameters,
            loads,
            gathers,
            stores,
            lines,
            length,
            shape,
        });
        Ok(())
    }

    /// Lists a host node in the plan, after those that it uses.
    pub fn host_index(&mut self, id: Id) -> usize {
        for id in reachable_by_id(&self.graph.nodes, &[id], |id| self.host.contains_key(&id)) {
            if !self.host.contains_key(&id) {
                let node = &self.graph.nodes[id];
                self.plan.host.push((node.kind.with_operands(|id| self.host[&id]), node.width));
                self.host.insert(id, self.plan.host.len() - 1);
            }
        }
        self.host[&id]
    }
}
