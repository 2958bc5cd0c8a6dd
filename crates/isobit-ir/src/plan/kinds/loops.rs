//! A loop of the formula language as a map with control steps: a lane program.
//!
//! The sequences that it walks are computed inside it. Each of their loads becomes a gather, at the
//! lane's first offset plus the turn times a stride.

use foldhash::HashMap;
use isobit_layout::{Layout, Shape};
use isobit_math::op::Op;
use isobit_math::{Number, Width};

use super::{Work, map};
use crate::error::Result;
use crate::graph::{
    Buffer, Control, Id, Kept, Loop, LoopAxis, NodeKind, Role, Source, View, WalkOrder, reachable,
};
use crate::plan::schedule::Scheduler;
use crate::plan::{Code, Stage, StepKind};

/// The step of each node that has been written.
type Steps = HashMap<Id, usize>;

/// A lane's elements along the loop's axis.
struct Line {
    buffer: Buffer,
    element: Number,
    /// The step of the first one's offset.
    first: usize,
    /// The step of the stride, unless that is 1.
    stride: Option<usize>,
}

/// A stage in the making.
struct Writer<'a, 'g> {
    scheduler: &'a mut Scheduler<'g>,
    program: &'g Loop,
    lanes: Shape,
    code: Code,
    parameters: Vec<usize>,
    loads: Vec<View>,
    gathers: Vec<(Buffer, Number)>,
}

/// Adds the one stage of temporaries that are results of the same loop.
pub fn schedule(scheduler: &mut Scheduler, temporaries: &[usize]) -> Result<()> {
    let graph = scheduler.graph;
    let of = |index: usize| match &graph.temporaries[index].source {
        Source::Loop { program, operands, result } => (program, operands, *result),
        _ => unreachable!("only a loop's results share its stage"),
    };
    let (program, operands, result) = of(temporaries[0]);
    let mut lanes = graph.temporaries[temporaries[0]].shape.clone();
    if let (Kept::Every(_), Some(axis)) = (result, program.axis) {
        lanes.remove(axis.among(lanes.len()));
    }
    if lanes.contains(&0) {
        return Ok(());
    }
    let mut writer = Writer {
        scheduler,
        program,
        lanes,
        code: Code::default(),
        parameters: Vec::new(),
        loads: Vec::new(),
        gathers: Vec::new(),
    };
    let mut lasts = Vec::new();
    let mut histories = Vec::new();
    for &temporary in temporaries {
        let layout = Layout::row_major(&graph.temporaries[temporary].shape)?;
        let view = writer.scheduler.view_of(temporary, layout);
        match of(temporary).2 {
            Kept::Last(index) => lasts.push((index, view)),
            Kept::Every(index) => histories.push((index, view)),
        }
    }
    let last = writer.write_loop(operands, histories)?;
    for &(index, _) in &lasts {
        let result = program.shown(&mut writer.code, index, last[index]);
        writer.code.results.push(result);
    }
    writer.finish(&lasts.into_iter().map(|last| last.1).collect::<Vec<_>>())
}

impl Writer<'_, '_> {
    /// Gives the steps of the last values. Each of `histories` takes a carried value at every turn.
    fn write_loop(&mut self, operands: &[Id], histories: Vec<(usize, View)>) -> Result<Vec<usize>> {
        let program = self.program;
        let graph = self.scheduler.graph;
        let nodes_of = |wanted: &dyn Fn(Role) -> bool| {
            let roles = operands.iter().zip(&program.roles);
            let roots: Vec<_> = roles.filter(|each| wanted(*each.1)).map(|each| *each.0).collect();
            reachable(&graph.nodes, &roots, |node| node.host)
        };
        let mut fixed = Steps::default();
        for id in nodes_of(&|role| role != Role::Walked) {
            fixed.insert(id, self.node(id, &fixed)?);
        }
        let first: Vec<_> = operands[..program.carried()].iter().map(|id| fixed[id]).collect();
        if program.turns == 0 {
            return Ok(first);
        }

        // What the sequences need is written before the loop, unless it moves along the axis.
        let mut walked = Steps::default();
        let mut moving = Vec::new();
        for id in nodes_of(&|role| role == Role::Walked) {
            let node = &graph.nodes[id];
            if let NodeKind::Load(view) = &node.kind {
                match self.at_first_turn(view)? {
                    (start, 0) => _ = walked.insert(id, self.load(&start)?),
                    (start, stride) => moving.push((id, Some(self.line(start, stride)?))),
                }
            } else if node.host || node.kind.operands().iter().all(|id| walked.contains_key(id)) {
                walked.insert(id, self.node(id, &walked)?);
            } else {
                moving.push((id, None));
            }
        }
        let mut stored = Vec::new();
        for (index, view) in histories {
            let (start, stride) = self.at_first_turn(&view)?;
            stored.push((index, self.line(start, stride)?));
        }

        let count = self.argument(program.turns);
        let open = program.begin(&mut self.code, &first, count);
        for (id, line) in moving {
            let step = match line {
                Some(line) => self.read(&line, open.turn),
                None => self.node(id, &walked)?,
            };
            walked.insert(id, step);
        }
        let step_of = |(id, &role)| if role == Role::Walked { walked[id] } else { fixed[id] };
        let others = operands.iter().zip(&program.roles).skip(program.carried());
        let next = open.body(&mut self.code, &others.map(step_of).collect::<Vec<_>>());
        for (index, line) in stored {
            let value = program.shown(&mut self.code, index, next[index]);
            let offset = self.offset(&line, open.turn);
            let store = Control::Store(self.gather(line.buffer, line.element));
            self.code.push_control(store, &[offset, value]);
        }
        Ok(open.end(&mut self.code, &next))
    }

    /// The elements of a view at the loop's first turn, and the stride from turn to turn.
    fn at_first_turn(&self, view: &View) -> Result<(View, i64)> {
        let turns = self.program.turns;
        let along: LoopAxis = self.program.axis.expect("only a loop along an axis has sequences");
        let whole = view.layout.broadcast_to(&along.inserted(&self.lanes, turns))?;
        let axis = along.among(whole.rank());
        let stride = whole.mode(axis)?.coalesce().leaves().first().map_or(0, |leaf| leaf.stride);
        let layout = Layout::tuple(whole.modes().take(axis).chain(whole.modes().skip(axis + 1)))?;
        let (offset, stride) = match along.order {
            WalkOrder::Forward => (view.offset, stride),
            WalkOrder::Backward => (view.offset + stride * (turns as i64 - 1), -stride),
        };
        Ok((View { layout, offset, ..*view }, stride))
    }

    fn line(&mut self, start: View, stride: i64) -> Result<Line> {
        let View { buffer, element, .. } = start;
        let first = self.load(&View { buffer: Buffer::Offsets, element: Number::U64, ..start })?;
        let stride = (stride != 1).then(|| self.argument(stride as u64));
        Ok(Line { buffer, element, first, stride })
    }

    fn offset(&mut self, line: &Line, turn: usize) -> usize {
        let scaled = |stride| self.code.push_op(Op::IntMultiply, &[turn, stride]);
        let distance = line.stride.map_or(turn, scaled);
        self.code.push_op(Op::IntAdd, &[line.first, distance])
    }

    fn read(&mut self, line: &Line, turn: usize) -> usize {
        let offset = self.offset(line, turn);
        if line.buffer == Buffer::Offsets {
            return offset;
        }
        let gather = StepKind::Gather(self.gather(line.buffer, line.element), offset);
        self.code.push(gather, Width::holding(line.element.size()))
    }

    /// Adds a gather, and gives its index.
    fn gather(&mut self, buffer: Buffer, element: Number) -> usize {
        self.gathers.push((self.scheduler.home(buffer), element));
        self.gathers.len() - 1
    }

    fn load(&mut self, view: &View) -> Result<usize> {
        let buffer = self.scheduler.home(view.buffer);
        self.loads.push(View { buffer, layout: view.layout.broadcast_to(&self.lanes)?, ..*view });
        let width = Width::holding(view.element.size());
        Ok(self.code.push(StepKind::Load(self.loads.len() - 1), width))
    }

    fn parameter(&mut self, host_index: usize, width: Width) -> usize {
        self.parameters.push(host_index);
        self.code.push(StepKind::Parameter(self.parameters.len() - 1), width)
    }

    /// A word that follows from a size, and that the code therefore does not hold.
    fn argument(&mut self, word: u64) -> usize {
        let host = &mut self.scheduler.plan.host;
        host.push((NodeKind::Constant(word), Width::W64));
        let index = host.len() - 1;
        self.parameter(index, Width::W64)
    }

    /// Writes a node whose operands are among `steps`.
    fn node(&mut self, id: Id, steps: &Steps) -> Result<usize> {
        let node = &self.scheduler.graph.nodes[id];
        let kind = match &node.kind {
            NodeKind::Constant(word) => StepKind::Constant(*word),
            _ if node.host => {
                let index = self.scheduler.host_index(id);
                return Ok(self.parameter(index, node.width));
            }
            NodeKind::Load(view) => return self.load(view),
            &NodeKind::Gather(buffer, element, offset) => {
                StepKind::Gather(self.gather(buffer, element), steps[&offset])
            }
            NodeKind::Op(op, ids) => StepKind::Op(*op, ids.iter().map(|id| steps[id]).collect()),
            &NodeKind::Convert(from, to, operand) => StepKind::Convert(from, to, steps[&operand]),
            NodeKind::Broadcast(operand) => return Ok(steps[operand]),
            _ => unreachable!("a formula's other nodes are the host's, or inside a loop's body"),
        };
        Ok(self.code.push(kind, node.width))
    }

    /// Adds the stage, whose results go to `stores`.
    fn finish(self, stores: &[View]) -> Result<()> {
        if stores.is_empty() && self.program.turns == 0 {
            return Ok(());
        }
        let order = map::order(&self.lanes, stores);
        let accesses =
            |views: &[View]| views.iter().map(|view| order.access(view)).collect::<Result<_>>();
        self.scheduler.plan.stages.push(Stage {
            work: Work::Map,
            code: self.code,
            parameters: self.parameters,
            loads: accesses(&self.loads)?,
            gathers: self.gathers,
            stores: accesses(stores)?,
            lines: 1,
            length: self.lanes.iter().product(),
            shape: self.lanes,
        });
        Ok(())
    }
}
