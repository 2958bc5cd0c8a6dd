//! Consecutive maps and reductions, merged into one program for a row.
//!
//! A stage joins only if each word that it loads from an earlier one was stored for the same place, or
//! for the same row. It then takes the word from the step that computed it, so rows are independent.

use std::collections::HashMap;
use std::ops::Range;

use isobit_ir::Fold;
use isobit_ir::graph::Buffer;
use isobit_ir::plan::{Access, Code, Stage, Step, StepKind, Work};
use isobit_layout::Layout;
use isobit_math::Width;

/// What stands in the code for a fold's result. No stage has such a parameter.
const FOLD_RESULT: StepKind = StepKind::Parameter(usize::MAX);

/// A fold along the row.
#[derive(Clone)]
pub struct RowFold {
    pub fold: Fold,
    /// The steps that it folds.
    pub operands: Vec<usize>,
    /// The step that stands for its result.
    pub result: usize,
    /// The pass over the row that computes it.
    pub pass: usize,
}

impl RowFold {
    /// Whether it is a variance, or the root of one.
    pub fn is_variance(&self) -> bool {
        matches!(self.fold, Fold::Exact { statistic, .. } if statistic.needs_sum() && statistic.needs_squares())
    }
}

/// The work of some stages on one row.
pub struct RowProgram {
    /// A reduction whose lines are the rows. Its results are the stores' words and then the folds'
    /// operands. Stores with a word for each place come before those with one for the row.
    pub stage: Stage,
    /// In the order of their passes.
    pub folds: Vec<RowFold>,
    /// For each step, the first pass that can compute it.
    pub earliest: Vec<usize>,
    /// For each step, whether it has one word for the whole row.
    pub is_per_row: Vec<bool>,
}

impl RowProgram {
    /// The pass that stores, after all those that fold.
    pub fn last_pass(&self) -> usize {
        self.folds.last().map_or(0, |fold| fold.pass + 1)
    }

    /// The folds of a pass.
    pub fn folds_of(&self, pass: usize) -> Range<usize> {
        let start = self.folds.partition_point(|fold| fold.pass < pass);
        start..self.folds.partition_point(|fold| fold.pass <= pass)
    }

    /// The stores that have a word for each place.
    pub fn element_stores(&self) -> usize {
        self.stage.stores.iter().take_while(|store| !is_constant(&store.along)).count()
    }

    /// The places among the results of the words that a pass needs for each element.
    pub fn results_of(&self, pass: usize) -> Range<usize> {
        if pass == self.last_pass() {
            return 0..self.element_stores();
        }
        let place = |fold: usize| {
            let before: usize = self.folds[..fold].iter().map(|fold| fold.operands.len()).sum();
            self.stage.stores.len() + before
        };
        let folds = self.folds_of(pass);
        place(folds.start)..place(folds.end)
    }

    /// For each step, whether the results at these places need it, given the words of the row and the
    /// steps that `is_known`.
    pub fn needed(&self, results: &[usize], is_known: impl Fn(usize) -> bool) -> Vec<bool> {
        let code = &self.stage.code;
        let mut needed = vec![false; code.steps.len()];
        results.iter().for_each(|&place| needed[code.results[place]] = true);
        for (index, step) in code.steps.iter().enumerate().rev() {
            if needed[index] && !self.is_per_row[index] && !is_known(index) {
                step.kind.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        needed
    }

    /// Whether a load has elements of its own in each row, which are worth loading early and holding.
    pub fn is_own(&self, load: usize) -> bool {
        let Access { buffer, along, across, .. } = &self.stage.loads[load];
        let is_shared = self.stage.lines > 1 && is_constant(across);
        *buffer != Buffer::Offsets && !is_constant(along) && !is_shared
    }

    /// For each step that is computed for each element, the first and the last pass that use it, if
    /// what a pass computes is kept. Loads of the row's own elements count from the first pass.
    pub fn lifetimes(&self) -> Vec<Option<[usize; 2]>> {
        let steps = &self.stage.code.steps;
        let mut lifetimes: Vec<Option<[usize; 2]>> = vec![None; steps.len()];
        for pass in 0..=self.last_pass() {
            let results: Vec<_> = self.results_of(pass).collect();
            let needed = self.needed(&results, |step| lifetimes[step].is_some());
            for step in (0..steps.len()).filter(|&step| needed[step] && !self.is_per_row[step]) {
                let first = match steps[step].kind {
                    StepKind::Load(load) if self.is_own(load) => 0,
                    StepKind::Load(_) => continue,
                    _ => lifetimes[step].map_or(pass, |[first, _]| first),
                };
                lifetimes[step] = Some([first, pass]);
            }
        }
        lifetimes
    }
}

fn is_constant(layout: &Layout) -> bool {
    layout.leaves().iter().all(|leaf| leaf.stride == 0 || leaf.extent == 1)
}

/// The index of `item` in `list`, to which it is added if it is new.
fn index_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// A [`RowProgram`] in the making.
pub struct Merger {
    rows: u64,
    length: u64,
    steps: Vec<Step>,
    known: HashMap<Step, usize>,
    earliest: Vec<usize>,
    is_per_row: Vec<bool>,
    parameters: Vec<usize>,
    loads: Vec<Access>,
    /// Each with the step that it stores.
    stores: Vec<(Access, usize)>,
    folds: Vec<RowFold>,
}

impl Merger {
    /// No stage yet, for the lines of this reduction.
    pub fn new(reduction: &Stage) -> Self {
        Self {
            rows: reduction.lines,
            length: reduction.length,
            steps: Vec::new(),
            known: HashMap::new(),
            earliest: Vec::new(),
            is_per_row: Vec::new(),
            parameters: Vec::new(),
            loads: Vec::new(),
            stores: Vec::new(),
            folds: Vec::new(),
        }
    }

    /// An access of `stage`, with a line for each row and a place for each of its elements.
    fn by_rows(&self, stage: &Stage, access: &Access) -> Option<Access> {
        let (along, across) = match stage.work {
            Work::Reduce(_) => (access.along.clone(), access.across.clone()),
            _ if stage.length == self.rows => (Layout::scalar(), access.along.clone()),
            _ => {
                let flat = Layout::tuple([access.along.clone()]).ok()?;
                let both = flat.reshape(&[self.rows, self.length]).ok()?;
                (both.mode(1).ok()?, both.mode(0).ok()?)
            }
        };
        // One form for layouts that stay in place, so that equal accesses compare equal.
        let plain = |layout: Layout, extent| match is_constant(&layout) {
            true => Layout::leaf(extent, 0).ok(),
            false => Some(layout.coalesce()),
        };
        let along = plain(along, self.length)?;
        let across = plain(across, self.rows)?;
        Some(Access { along, across, ..*access })
    }

    fn push(&mut self, step: Step, earliest: usize, is_per_row: bool) -> usize {
        self.steps.push(step);
        self.earliest.push(earliest);
        self.is_per_row.push(is_per_row);
        self.steps.len() - 1
    }

    fn is_stored(&self, buffer: Buffer) -> bool {
        self.stores.iter().any(|(store, _)| store.buffer == buffer)
    }

    /// The step whose word a load gives, if a stage has stored exactly that.
    fn forwarded(&self, load: &Access, step: &Step) -> Option<usize> {
        let (_, stored) = self.stores.iter().find(|(store, _)| {
            let sizes = [store.element.size(), load.element.size()];
            sizes == [step.width.size(); 2]
                && Access { element: load.element, ..store.clone() } == *load
        })?;
        (self.steps[*stored].width == step.width).then_some(*stored)
    }

    /// Adds a step of `stage`, whose earlier steps have these indices.
    fn add_step(&mut self, stage: &Stage, step: &Step, indices: &[usize]) -> Option<usize> {
        let mut is_per_row = true;
        let kind = match &step.kind {
            StepKind::Constant(word) => StepKind::Constant(*word),
            StepKind::Parameter(index) => {
                StepKind::Parameter(index_in(&mut self.parameters, stage.parameters[*index]))
            }
            StepKind::Load(index) => {
                let load = self.by_rows(stage, &stage.loads[*index])?;
                if self.is_stored(load.buffer) {
                    return self.forwarded(&load, step);
                }
                is_per_row = is_constant(&load.along);
                StepKind::Load(index_in(&mut self.loads, load))
            }
            StepKind::Op(op, operands) => {
                StepKind::Op(*op, operands.iter().map(|&operand| indices[operand]).collect())
            }
            StepKind::Convert(from, to, operand) => {
                StepKind::Convert(*from, *to, indices[*operand])
            }
            // A row in doubt goes on with a wrong word, which must not become an offset.
            StepKind::Gather(..) | StepKind::Control(..) => return None,
        };
        let step = Step { kind, width: step.width };
        if let Some(&known) = self.known.get(&step) {
            return Some(known);
        }
        is_per_row &= step.kind.operands().iter().all(|&operand| self.is_per_row[operand]);
        let earliest = self.first_pass(step.kind.operands());
        self.known.insert(step.clone(), self.steps.len());
        Some(self.push(step, earliest, is_per_row))
    }

    fn first_pass(&self, operands: &[usize]) -> usize {
        operands.iter().map(|&operand| self.earliest[operand]).max().unwrap_or(0)
    }

    /// Adds a fold, and gives the step for its result.
    fn add_fold(&mut self, fold: Fold, operands: &[usize]) -> usize {
        let width = match fold {
            Fold::ArgMax => Width::W64,
            _ => self.steps[operands[0]].width,
        };
        let pass = self.first_pass(operands);
        let result = self.push(Step { kind: FOLD_RESULT, width }, pass + 1, true);
        self.folds.push(RowFold { fold, operands: operands.into(), result, pass });
        result
    }

    /// Adds a stage. After `None` the merger is of no more use.
    pub fn add(&mut self, stage: &Stage) -> Option<()> {
        let fits = match &stage.work {
            Work::Map => [self.rows, self.rows * self.length].contains(&stage.length),
            Work::Reduce(folds) => {
                [stage.lines, stage.length] == [self.rows, self.length]
                    && !folds.contains(&Fold::Product)
            }
            _ => false,
        };
        if !fits || stage.stores.iter().any(|store| self.is_stored(store.buffer)) {
            return None;
        }
        let mut indices = Vec::new();
        for step in &stage.code.steps {
            indices.push(self.add_step(stage, step, &indices)?);
        }
        let mut words: Vec<_> = stage.code.results.iter().map(|&step| indices[step]).collect();
        if let Work::Reduce(folds) = &stage.work {
            let mut rest = &std::mem::take(&mut words)[..];
            for &fold in folds {
                words.push(self.add_fold(fold, rest.split_off(..fold.operands())?));
            }
        }
        for (store, word) in stage.stores.iter().zip(words) {
            self.stores.push((self.by_rows(stage, store)?, word));
        }
        Some(())
    }

    /// The program, which stores the outputs and the temporaries that are `read_later`. `None` if it
    /// would write where it loads: the rows, and the threads of a row, run in any order.
    pub fn finish(
        self,
        reduction: &Stage,
        temporaries: &[Range<u64>],
        read_later: impl Fn(usize) -> bool,
    ) -> Option<RowProgram> {
        let Self { steps, earliest, is_per_row, parameters, loads, mut stores, mut folds, .. } =
            self;
        stores.retain(|(store, _)| match store.buffer {
            Buffer::Temporary(index) => read_later(index),
            _ => true,
        });
        let overlaps = |store: &Access, load: &Access| match (store.buffer, load.buffer) {
            (Buffer::Temporary(stored), Buffer::Temporary(loaded)) => {
                let [stored, loaded] = [&temporaries[stored], &temporaries[loaded]];
                stored.start < loaded.end && loaded.start < stored.end
            }
            (stored, loaded) => stored == loaded,
        };
        if stores.iter().any(|(store, _)| loads.iter().any(|load| overlaps(store, load))) {
            return None;
        }
        stores.sort_by_key(|(store, _)| is_constant(&store.along));
        folds.sort_by_key(|fold| fold.pass);
        let (stores, mut results): (Vec<_>, Vec<_>) = stores.into_iter().unzip();
        results.extend(folds.iter().flat_map(|fold| &fold.operands));
        let stage = Stage {
            work: Work::Reduce(folds.iter().map(|fold| fold.fold).collect()),
            code: Code { steps, results },
            parameters,
            loads,
            stores,
            ..reduction.clone()
        };
        Some(RowProgram { stage, folds, earliest, is_per_row })
    }
}
