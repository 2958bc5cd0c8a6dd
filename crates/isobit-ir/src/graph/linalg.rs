//! Stacks of matrices in memory, and the temporaries that a factorisation makes of them.

use std::sync::Arc;

use isobit_layout::{Layout, Shape};
use isobit_math::Width;
use smallvec::SmallVec;

use super::{Buffer, Builder, Factor, Id, Reach, Real, Source, Temporary, TermValue, View, word};
use crate::error::{Result, fail};
use crate::linalg::{Job, Operand, Outcome, Task, fault_word};
use crate::{DType, Error, Fold};

/// A stack of float or complex matrices, with one stride for their rows and one for their columns.
pub(crate) struct Matrices<'g> {
    graph: &'g Builder,
    dtype: DType,
    view: View,
    /// The offsets of the matrices, with the stack's axes.
    stack: Layout,
    strides: [i64; 2],
    pub shape: [u64; 2],
}

/// The strides of the last two axes.
fn strides(layout: &Layout) -> Result<[i64; 2]> {
    let stride = |from_end: usize| match layout.mode(layout.rank() - from_end)?.coalesce().leaves()
    {
        [] => Ok(0),
        [leaf] => Ok(leaf.stride),
        _ => fail!(Shape, "a tiled axis has no one stride"),
    };
    Ok([stride(2)?, stride(1)?])
}

impl<'g> Matrices<'g> {
    /// The matrices of `value` in type `dtype`, broadcast to `stack`.
    pub fn new(
        graph: &'g Builder,
        value: &TermValue<'g>,
        dtype: DType,
        stack: &[u64],
    ) -> Result<Self> {
        let Some(&shape) = value.shape().last_chunk() else {
            fail!(Shape, "a matrix needs two axes")
        };
        let whole = [stack, &shape[..]].concat();
        let stacked = |layout: &Layout| {
            strides(layout)?;
            Ok(layout.broadcast_to(&whole)?)
        };
        let view = Factor::new(&value.parts(graph, dtype)?, &stacked)?.into_plain_view()?;
        let stack = Layout::tuple(view.layout.modes().take(stack.len()))?;
        Ok(Self { graph, dtype, strides: strides(&view.layout)?, view, stack, shape })
    }

    /// The parts of one element of each matrix, as f64.
    pub fn element(&self, row: usize, column: usize) -> impl Iterator<Item = Real<'g>> {
        let first =
            self.view.offset + row as i64 * self.strides[0] + column as i64 * self.strides[1];
        let real = self.dtype.real();
        (0..self.dtype.size() / real.size()).map(move |part| {
            let View { buffer, element, .. } = self.view;
            let view =
                View { buffer, element, offset: first + part as i64, layout: self.stack.clone() };
            Real::new(self.graph, real, self.graph.load(view)).cast(DType::F64)
        })
    }

    /// Its description for a [`Job`].
    pub fn operand(&self) -> Result<Operand> {
        let axes: Vec<_> = self.stack.modes().collect();
        let stack = Layout::tuple(axes.into_iter().rev())?.coalesce();
        Ok(Operand { shape: self.shape, strides: self.strides, stack })
    }
}

/// The results of a factorisation.
pub(crate) struct Factorised<'g> {
    pub results: Vec<TermValue<'g>>,
    /// The temporary that holds the [fault word](fault_word), unless there are no matrices.
    fault: Option<usize>,
}

/// Temporaries that are made together.
struct Siblings<'g> {
    graph: &'g Builder,
    task: Arc<Task>,
    operands: SmallVec<[Id; 3]>,
}

impl<'g> Siblings<'g> {
    fn add(&self, result: usize, width: Width, shape: Shape) -> Result<(usize, Id)> {
        let source =
            Source::Linalg { task: self.task.clone(), operands: self.operands.clone(), result };
        self.graph.temporary(Temporary { source, width, shape })
    }

    fn results(&self, stack: &[u64], outcomes: &[Outcome]) -> Result<Vec<TermValue<'g>>> {
        let result = |(result, outcome): (usize, &Outcome)| -> Result<TermValue<'g>> {
            let layout = Layout::row_major(&[stack, &outcome.shape[..]].concat())?;
            let words = [layout.size(), outcome.dtype.size() as u64 / 8];
            let (index, _) = self.add(result, Width::W64, words[..].into())?;
            let views = View::parts(Buffer::Temporary(index), outcome.dtype, &layout)?;
            let load = |view| self.graph.load(View { element: word(Width::W64), ..view });
            let part = |view| Real::new(self.graph, DType::F64, load(view));
            Ok(TermValue::from_parts(&views.into_iter().map(part).collect::<Vec<_>>()))
        };
        outcomes.iter().enumerate().map(result).collect()
    }
}

impl<'g> Factorised<'g> {
    /// What the host makes of the job's `operands`.
    pub fn on_host(job: Job, operands: &[Matrices<'g>]) -> Result<Self> {
        let graph = operands[0].graph;
        let loads = operands.iter().map(|each| graph.load(each.view.clone())).collect();
        let outcomes = job.outcomes();
        let stack = job.stack.clone();
        let siblings = Siblings { graph, task: Arc::new(Task::Host(job)), operands: loads };
        let results = siblings.results(&stack, &outcomes)?;
        let (fault, _) = siblings.add(outcomes.len(), Width::W32, Shape::new())?;
        Ok(Self { results, fault: (!stack.contains(&0)).then_some(fault) })
    }

    /// The results whose parts are `words`, in the order of their memory. The bool `has_failed` has
    /// the shape of the stack.
    pub fn in_lanes(
        outcomes: &[Outcome],
        words: &[Real<'g>],
        has_failed: Real<'g>,
    ) -> Result<Self> {
        let graph = has_failed.graph;
        let stack = has_failed.shape();
        let counts = outcomes.iter().map(|outcome| outcome.words() as usize).chain([1]).collect();
        let operands = words.iter().map(|word| word.canonical().exact);
        let operands = operands.chain([has_failed.cast(DType::I32).exact]).collect();
        let siblings = Siblings { graph, task: Arc::new(Task::Lanes(counts)), operands };
        let results = siblings.results(&stack, outcomes)?;

        let (_, flags) = siblings.add(outcomes.len(), Width::W32, stack.clone())?;
        let index = Real::positions(graph, stack.iter().product())?.reshape(&stack)?;
        let own_word = (f64::from(fault_word(0)) - index).maximum(1.0).cast(DType::I32);
        let words = Real::new(graph, DType::I32, flags) * own_word;
        let all = Reach::Axes((0..stack.len()).collect());
        let greatest = words.fold(Fold::Max, &[], all, false, DType::I32)?;
        let Some(Buffer::Temporary(fault)) = graph.node(greatest.exact).kind.buffer() else {
            unreachable!("a fold is a temporary")
        };
        Ok(Self { results, fault: Some(fault) })
    }

    /// Makes a run fail with `error` if the routine fails on a matrix.
    pub fn forbid_failure(&self, graph: &Builder, error: Error) {
        graph.checks.borrow_mut().extend(self.fault.map(|fault| (fault, error)));
    }
}
