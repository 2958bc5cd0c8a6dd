//! The stages of factorisations: one on the host, or a map with a matrix in each lane.

use isobit_layout::{Layout, Shape};

use super::{StageKind, Work, map};
use crate::error::Result;
use crate::graph::{Buffer, Graph, Id, NodeKind, Source, View};
use crate::linalg::{Job, Routine, Task, Vectors, fault_position};
use crate::plan::schedule::Scheduler;
use crate::plan::{Access, Code, Plan, Stage};
use crate::{Error, ErrorKind, show_shape};

pub struct LinalgKind<'a> {
    pub job: &'a Job,
}

/// The first of the temporaries that are made together with this one.
pub fn first_sibling(graph: &Graph, temporary: usize) -> usize {
    let Source::Linalg { task, operands, .. } = &graph.temporaries[temporary].source else {
        return temporary;
    };
    let is_sibling = |&index: &usize| {
        matches!(&graph.temporaries[index].source,
            Source::Linalg { task: its_task, operands: its_operands, .. }
                if its_operands == operands && its_task == task)
    };
    (0..temporary).find(is_sibling).unwrap_or(temporary)
}

/// Adds the one stage of these temporaries, which are siblings.
pub fn schedule(
    scheduler: &mut Scheduler,
    temporaries: &[usize],
    task: &Task,
    operands: &[Id],
) -> Result<()> {
    let graph = scheduler.graph;
    let result_of = |&temporary: &usize| match graph.temporaries[temporary].source {
        Source::Linalg { result, .. } => (temporary, result),
        _ => unreachable!("siblings have one kind of source"),
    };
    let wanted: Vec<_> = temporaries.iter().map(result_of).collect();
    match task {
        Task::Host(job) => on_host(scheduler, job, &wanted, operands),
        Task::Lanes(counts) => in_lanes(scheduler, counts, &wanted, operands),
    }
}

/// `wanted` has each temporary with the number of its result.
fn in_lanes(
    scheduler: &mut Scheduler,
    counts: &[usize],
    wanted: &[(usize, usize)],
    nodes: &[Id],
) -> Result<()> {
    let stack = &scheduler.graph.nodes[nodes[0]].shape;
    let mut stores = Vec::new();
    for &(temporary, result) in wanted {
        let layout = Layout::row_major(stack)?.scaled(counts[result] as i64)?;
        let first = scheduler.view_of(temporary, layout);
        let own = &nodes[counts[..result].iter().sum::<usize>()..][..counts[result]];
        stores.extend(
            own.iter().zip(0..).map(|(&id, offset)| (id, View { offset, ..first.clone() })),
        );
    }
    map::schedule(scheduler, stack, stores, &[])
}

fn on_host(
    scheduler: &mut Scheduler,
    job: &Job,
    wanted: &[(usize, usize)],
    operands: &[Id],
) -> Result<()> {
    let graph = scheduler.graph;
    let access = |view: &View, parts: u64| -> Result<Access> {
        Ok(Access {
            buffer: scheduler.home(view.buffer),
            element: view.element,
            offset: view.offset,
            along: view.layout.coalesce(),
            across: Layout::leaf(parts, 1)?,
        })
    };
    let parts = (job.dtype.size() / job.dtype.real().size()) as u64;
    let load = |&id: &Id| match &graph.nodes[id].kind {
        NodeKind::Load(view) => access(view, parts),
        _ => unreachable!("the host's operands are loads"),
    };
    let loads = operands.iter().map(load).collect::<Result<_>>()?;
    let mut stores = Vec::new();
    let mut stored = Vec::new();
    for &(temporary, result) in wanted {
        let layout = Layout::row_major(&graph.temporaries[temporary].shape)?;
        if layout.size() > 0 {
            stores.push(access(&scheduler.view_of(temporary, Layout::leaf(layout.size(), 1)?), 1)?);
            stored.push(result);
        }
    }
    if !stores.is_empty() {
        let [m, n] = job.operands[0].shape;
        scheduler.plan.stages.push(Stage {
            work: Work::Linalg(Box::new(job.clone()), stored),
            code: Code::default(),
            parameters: Vec::new(),
            loads,
            gathers: Vec::new(),
            stores,
            lines: job.count(),
            length: (m * n).max(1),
            shape: job.stack.iter().copied().chain([m, n]).collect(),
        });
    }
    Ok(())
}

impl StageKind for LinalgKind<'_> {
    /// A core does about 60 operations in a nanosecond.
    fn cost(&self) -> u64 {
        let [m, n] = self.job.operands[0].shape;
        ((60.0 * self.job.nanoseconds() / (m * n).max(1) as f64) as u64).clamp(1, 1 << 32)
    }

    fn heading(&self, stage: &Stage, name: &dyn Fn(Buffer) -> String) -> String {
        let what = match self.job.routine {
            Routine::Solve => "LU factorisation and solve",
            Routine::Inverse => "LU factorisation and inverse",
            Routine::Determinant => "LU factorisation and determinant",
            Routine::Cholesky => "Cholesky factorisation",
            Routine::Qr(_) => "QR factorisation",
            Routine::LeastSquares { .. } => "least squares",
            Routine::Eigen(Vectors::Omitted) | Routine::GeneralEigen(Vectors::Omitted) => {
                "eigenvalues"
            }
            Routine::Eigen(_) | Routine::GeneralEigen(_) => "eigenvalues and eigenvectors",
            Routine::Svd(Vectors::Omitted) => "singular values",
            Routine::Svd(_) => "singular value decomposition",
        };
        let names = |accesses: &[Access]| {
            accesses.iter().map(|access| name(access.buffer)).collect::<Vec<_>>().join(", ")
        };
        format!(
            "{what} of {}, for a stack of {}; it runs on the host, with copies from and to a GPU\n  {} -> {}",
            show_shape(&self.job.operands[0].shape),
            self.job.count(),
            names(&stage.loads),
            names(&stage.stores)
        )
    }
}

impl Stage {
    /// Whether it runs on the host even if the plan's other stages run on a GPU.
    pub fn is_for_host(&self) -> bool {
        matches!(self.work, Work::Linalg(..))
    }
}

/// For each check on a stack of matrices, its temporary and the shape of that stack.
pub fn checked_stacks(graph: &Graph) -> Vec<(usize, Shape)> {
    let stack = |&(temporary, _): &(usize, Error)| match &graph.temporaries[temporary].source {
        Source::Fold { domain, .. } => Some((temporary, domain.clone())),
        Source::Linalg { task, .. } => match &**task {
            Task::Host(job) => Some((temporary, job.stack.clone())),
            Task::Lanes(_) => None,
        },
        _ => None,
    };
    graph
        .checks
        .iter()
        .filter(|check| check.1.kind == ErrorKind::LinAlg)
        .filter_map(stack)
        .collect()
}

impl Plan {
    /// The error of one of its [checks](Plan::checks), whose word is positive.
    #[cold]
    pub fn failure(&self, (temporary, error): &(usize, Error), word: i32) -> Error {
        let mut error = error.clone();
        let stack = self.checked_stacks.iter().find(|each| each.0 == *temporary);
        let index = match stack.map(|(_, stack)| fault_position(word, stack)).as_deref() {
            None | Some([]) => return error,
            Some([only]) => only.to_string(),
            Some(position) => show_shape(position),
        };
        error.message += &format!(", at index {index} of the stack");
        error
    }
}
