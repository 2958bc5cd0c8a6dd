//! The passes that a formula makes over columns, and what each does with a batch of rows.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Carry, Cut, ResultRows, StreamPlan};
use crate::error::Result;
use crate::graph::{
    Buffer, Graph, Id, Lengths, NodeKind, OpenAxes, Output, Part, Source, Splitter, Temporary, View,
};

/// Past this, reading a table once into temporary files is clearly the cheaper way.
const MOST_PASSES: usize = 8;
/// The most rows that are carried for a window or a shift, since each batch reads them again.
const MOST_CARRIED: u64 = 1 << 20;

/// How to run a formula on columns that are read from the first row to the last.
#[derive(Clone, Debug)]
pub struct Passes {
    /// For each pass, the levels that run in turn on each batch.
    pub levels: Vec<Vec<Level>>,
    /// The formula's outputs: for each batch of the last pass if they have the table's rows, or
    /// else once after it.
    pub outputs: Part,
    /// What the rows of the outputs are.
    pub rows: ResultRows,
}

/// Cuts that do not depend on each other.
#[derive(Clone, Debug)]
pub struct Level {
    /// What computes their operands.
    pub part: Part,
    /// The work at each.
    pub tasks: Vec<Task>,
}

/// The work at one cut in one pass.
#[derive(Clone, Debug)]
pub struct Task {
    /// The cut.
    pub cut: Cut,
    /// What this pass does there.
    pub role: Role,
    /// Its operands among the outputs of the level's part.
    pub operands: Vec<usize>,
}

/// What a pass does at a cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Gives each row its result. For a [`Carry::Group`], the one operand is the key.
    Give,
    /// Takes in the rows, for a result after the last.
    Gather,
}

/// Why a formula has no [`Passes`]. Its text can follow "because".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unstreamable {
    /// It has no [`OpenGraph`](crate::graph::OpenGraph).
    NeedsLength,
    /// Some array has other axes besides the rows, or an output has another length.
    NotColumns,
    /// It has a shift by a negative count.
    LooksAhead,
    /// A window or a shift is too long.
    LooksFarBack,
    /// It needs too many passes.
    NestsDeeply,
}

impl std::fmt::Display for Unstreamable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NeedsLength => {
                f.write_str("it reads rows by position, or depends on their number")
            }
            Self::NotColumns => f.write_str("it has arrays that are not columns"),
            Self::LooksAhead => f.write_str("it looks ahead"),
            Self::LooksFarBack => write!(f, "it looks more than {MOST_CARRIED} rows back"),
            Self::NestsDeeply => write!(f, "it would take more than {MOST_PASSES} passes"),
        }
    }
}

/// The passes that come before something, and the cuts in the longest chain that leads to it.
#[derive(Clone, Copy, Default)]
struct Time {
    pass: usize,
    depth: usize,
}

impl Time {
    fn latest(self, other: Self) -> Self {
        Self { pass: self.pass.max(other.pass), depth: self.depth.max(other.depth) }
    }
}

/// When each needed node can be computed.
struct Times(Vec<Time>);

impl Times {
    fn new(plan: &StreamPlan) -> Self {
        let graph = &plan.open.graph;
        let mut times = Self(vec![Time::default(); graph.nodes.len()]);
        for (id, node) in graph.nodes.iter().enumerate().filter(|&(id, _)| plan.needed[id]) {
            let mut time = times.of(node.kind.operands());
            if let Some(Buffer::Temporary(index)) = node.kind.buffer() {
                let mut made = times.of(&graph.temporaries[index].source.operands());
                if let Some(cut) = plan.cuts.get(&index) {
                    made.pass += usize::from(cut.carry.takes_a_pass());
                    // A total is at hand before its readers' pass begins.
                    made.depth = if is_total(cut) { 0 } else { made.depth + 1 };
                }
                time = time.latest(made);
            }
            times.0[id] = time;
        }
        times
    }

    /// When all of these nodes can be computed.
    fn of(&self, ids: &[Id]) -> Time {
        ids.iter().map(|&id| self.0[id]).fold(Time::default(), Time::latest)
    }
}

/// Whether a temporary is a column that a loop makes row by row, so that a part can hold it.
fn is_elementwise(graph: &Graph, temporary: usize) -> bool {
    let Temporary { source, shape, .. } = &graph.temporaries[temporary];
    shape.len() == 1 && matches!(source, Source::Loop { program, .. } if program.axis.is_none())
}

fn is_total(cut: &Cut) -> bool {
    matches!(cut.carry, Carry::Total(_))
}

impl StreamPlan {
    /// The passes over inputs whose one unknown axis is the rows of a table, or why there are none.
    pub fn passes(&self) -> Result<std::result::Result<Passes, Unstreamable>> {
        let graph = &self.open.graph;
        let rows = ResultRows::of_open(&self.open);
        if let Some(reason) = self.obstacle(rows) {
            return Ok(Err(reason));
        }
        let times = Times::new(self);
        let results: Vec<_> =
            graph.outputs.iter().flat_map(|output| output.parts.clone()).collect();
        let gathering = self.cuts().filter(|cut| cut.carry.takes_a_pass());
        let writing = (rows == ResultRows::Table).then(|| times.of(&results).pass);
        let last =
            gathering.map(|cut| times.of(&cut.operands).pass).chain(writing).fold(0, usize::max);
        if last >= MOST_PASSES {
            return Ok(Err(Unstreamable::NestsDeeply));
        }

        let is_cut = |index| self.cuts.contains_key(&index);
        let new_splitter = |roots| Splitter::new(graph, Lengths::Unknown, &is_cut, roots);
        let mut levels = Vec::new();
        let mut writer = new_splitter(Vec::new());
        for pass in 0..=last {
            let writes = rows == ResultRows::Table && pass == last;
            let written = if writes { results.clone() } else { Vec::new() };
            let by_depth = self.tasks(&times, pass, written.clone());
            let tasks = by_depth.iter().flatten();
            let operands = tasks.flat_map(|&(cut, role)| operands(cut, role)).copied();
            let mut splitter = new_splitter(operands.chain(written).collect());
            let own = by_depth.iter().map(|tasks| Level::new(graph, &mut splitter, tasks, &[1]));
            levels.push(own.collect::<Result<_>>()?);
            if writes {
                writer = splitter;
            }
        }
        Ok(Ok(Passes { levels, outputs: writer.last()?, rows }))
    }

    fn obstacle(&self, rows: ResultRows) -> Option<Unstreamable> {
        let graph = &self.open.graph;
        let nodes = graph.nodes.iter().zip(&self.needed).filter(|(_, is_needed)| **is_needed);
        let are_columns = nodes.filter(|(node, _)| !node.open.is_empty()).all(|(node, _)| {
            let is_at_hand = match node.kind {
                NodeKind::Load(View { buffer: Buffer::Temporary(index), .. }) => {
                    self.cuts.contains_key(&index) || is_elementwise(graph, index)
                }
                _ => true,
            };
            node.open == OpenAxes::LAST && *node.shape == [1] && is_at_hand
        });
        let is_of_columns =
            |cut: &Cut| cut.operands.iter().all(|&id| graph.nodes[id].shape.len() <= 1);
        if rows == ResultRows::Other || !are_columns || !self.cuts().all(is_of_columns) {
            return Some(Unstreamable::NotColumns);
        }
        self.cuts().find_map(|cut| match cut.carry {
            carry if carry.looks_ahead() => Some(Unstreamable::LooksAhead),
            Carry::Window(_, rows) if rows > MOST_CARRIED => Some(Unstreamable::LooksFarBack),
            Carry::Shift(rows) if rows.unsigned_abs() > MOST_CARRIED => {
                Some(Unstreamable::LooksFarBack)
            }
            _ => None,
        })
    }

    /// By depth, the work of a pass that gathers all that it can, and gives each row of `wanted`.
    fn tasks(&self, times: &Times, pass: usize, mut wanted: Vec<Id>) -> Vec<Vec<(&Cut, Role)>> {
        let mut by_depth = BTreeMap::<_, BTreeMap<_, _>>::new();
        let mut add = |index: usize, role: Role, wanted: &mut Vec<Id>| {
            let cut = &self.cuts[&index];
            let depth = times.of(&cut.operands).depth;
            by_depth.entry(depth).or_default().insert(index, (cut, role));
            wanted.extend(operands(cut, role));
        };
        for cut in self.cuts() {
            if cut.carry.takes_a_pass() && times.of(&cut.operands).pass == pass {
                add(cut.temporary, Role::Gather, &mut wanted);
            }
        }
        let mut seen = HashSet::new();
        while let Some(id) = wanted.pop() {
            if !seen.insert(id) {
                continue;
            }
            let kind = &self.open.graph.nodes[id].kind;
            wanted.extend(kind.operands());
            if let Some(Buffer::Temporary(index)) = kind.buffer()
                && self.cuts.get(&index).is_some_and(|cut| !is_total(cut))
            {
                add(index, Role::Give, &mut wanted);
            } else if let Some(Buffer::Temporary(index)) = kind.buffer()
                && is_elementwise(&self.open.graph, index)
            {
                wanted.extend(self.open.graph.temporaries[index].source.operands());
            }
        }
        by_depth.into_values().map(|tasks| tasks.into_values().collect()).collect()
    }
}

/// The nodes that a cut needs in this role.
fn operands(cut: &Cut, role: Role) -> &[Id] {
    match (cut.carry, role) {
        (Carry::Group(_), Role::Give) => &cut.operands[cut.operands.len() - 1..],
        _ => &cut.operands,
    }
}

impl Level {
    /// The splitter's next part, for these cuts. Each operand is broadcast to the shape `column`.
    pub(super) fn new(
        graph: &Graph,
        splitter: &mut Splitter,
        cuts: &[(&Cut, Role)],
        column: &[u64],
    ) -> Result<Self> {
        let mut outputs = Vec::new();
        let mut places = HashMap::new();
        let mut place = |&id: &Id| {
            *places.entry(id).or_insert_with(|| {
                let name = format!("operand {}", outputs.len());
                outputs.push(Output::words(graph, name, id, column));
                outputs.len() - 1
            })
        };
        let task = |&(cut, role): &(&Cut, Role)| {
            let operands = operands(cut, role).iter().map(&mut place).collect();
            Task { cut: cut.clone(), role, operands }
        };
        let tasks = cuts.iter().map(task).collect();
        Ok(Self { part: splitter.part(outputs)?, tasks })
    }
}
