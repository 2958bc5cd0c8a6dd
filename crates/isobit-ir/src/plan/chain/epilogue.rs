//! The stages after a product as one code over the elements of its result, for a back end that runs
//! them inside the product's kernel.

use foldhash::HashMap;
use isobit_layout::Mode;
use isobit_math::{Number, Width};

use super::{Chain, Nest};
use crate::Fold;
use crate::graph::Buffer;
use crate::plan::{Access, Code, Step, StepKind, Work};
use crate::product::Axis;

/// The element of a buffer that goes with each element of a product's result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placed {
    /// The buffer.
    pub buffer: Buffer,
    /// The type of its elements.
    pub element: Number,
    /// The offset of the first from the buffer's origin.
    pub offset: i64,
    /// The offsets for the result's matrices, its rows and its columns.
    pub axes: [Axis; 3],
}

/// Code for each element of a product's result. It has no gathers and no control steps.
#[derive(Clone, Debug, Default)]
pub struct Epilogue {
    /// Its load 0 is the word that the product would store. The others are `loads`.
    pub code: Code,
    /// For each of the code's parameters, its index among the plan's host values.
    pub parameters: Vec<usize>,
    /// What the code's loads from 1 on read.
    pub loads: Vec<Placed>,
    /// Where the code's results go.
    pub stores: Vec<Placed>,
}

/// What a load of merged code stands for.
#[derive(PartialEq)]
pub(super) enum Origin {
    Product,
    Memory(Placed),
    /// The fold of a step along each row.
    Fold(Fold, usize),
}

/// Stages over a product's result, merged so that equal values are one step. A parameter's index is
/// that of its host value.
pub(super) struct Merged {
    /// The result's matrices, rows and columns.
    shape: [u64; 3],
    pub steps: Vec<Step>,
    known: HashMap<Step, usize>,
    pub origins: Vec<Origin>,
    /// What the stages store, and the step that it is.
    pub stored: Vec<(Placed, usize)>,
}

fn axis(extent: u64, stride: u64) -> Axis {
    Axis::new([Mode { extent, stride: stride as i64 }])
}

/// The axes of an array in C order.
pub(super) fn dense([batch, rows, columns]: [u64; 3]) -> [Axis; 3] {
    [axis(batch, rows * columns), axis(rows, columns), axis(columns, 1)]
}

/// The axes of an array in C order that has one element for each row.
fn per_row([batch, rows, columns]: [u64; 3]) -> [Axis; 3] {
    [axis(batch, rows), axis(rows, 1), axis(columns, 0)]
}

/// Each access of a stage by the axes of an array in C order, if its load `anchor` reads every element
/// of that array once.
fn placed(nest: &Nest, anchor: usize, [batch, rows, columns]: [u64; 3]) -> Option<Vec<Placed>> {
    let mut loops = nest.loops.clone();
    loops.sort_by_key(|each| each.strides[anchor]);
    let ends = [columns, columns * rows, columns * rows * batch];
    let mut parts = [Vec::new(), Vec::new(), Vec::new()];
    let mut size = 1;
    for mut each in loops {
        while each.extent > 1 {
            let axis = ends.iter().position(|&end| size < end)?;
            let taken = each.extent.min(ends[axis] / size);
            let divides = ends[axis].is_multiple_of(size) && each.extent.is_multiple_of(taken);
            if each.strides[anchor] != size as i64 || !divides {
                return None;
            }
            parts[axis].push((taken, each.strides.clone()));
            each.strides.iter_mut().for_each(|stride| *stride = stride.wrapping_mul(taken as i64));
            each.extent /= taken;
            size *= taken;
        }
    }
    let place = |(index, &Access { buffer, element, offset, .. }): (usize, &Access)| {
        let axes = [2, 1, 0].map(|axis| {
            let loops = parts[axis].iter();
            Axis::new(
                loops.map(|(extent, strides)| Mode { extent: *extent, stride: strides[index] }),
            )
        });
        Placed { buffer, element, offset, axes }
    };
    (size == ends[2]).then(|| nest.accesses().enumerate().map(place).collect())
}

impl Merged {
    /// A product that stores words in C order, and the stages that follow it.
    pub fn new(lead: &Nest, followers: &[Nest]) -> Option<Self> {
        let Work::Product(product) = &lead.stage.work else { return None };
        let [batch, rows, columns, _] = product.shape();
        let shape = [batch, rows, columns];
        let Access { buffer, element, offset, .. } = lead.stage.stores[0];
        let out = &product.out;
        let axes = [out.batch.clone(), out.rows.clone(), out.columns.clone()];
        if axes != dense(shape) || element.size() != product.width().size() {
            return None;
        }
        let mut merged = Self {
            shape,
            steps: Vec::new(),
            known: HashMap::default(),
            origins: Vec::new(),
            stored: Vec::new(),
        };
        let word = merged.load(Origin::Product, product.width());
        merged.stored.push((Placed { buffer, element, offset, axes }, word));
        followers.iter().try_for_each(|nest| merged.add(nest))?;
        Some(merged)
    }

    fn step(&mut self, step: Step) -> usize {
        *self.known.entry(step).or_insert_with_key(|step| {
            self.steps.push(step.clone());
            self.steps.len() - 1
        })
    }

    fn load(&mut self, origin: Origin, width: Width) -> usize {
        let index = self.origins.iter().position(|known| *known == origin).unwrap_or_else(|| {
            self.origins.push(origin);
            self.origins.len() - 1
        });
        self.step(Step { kind: StepKind::Load(index), width })
    }

    /// The step that a load reads: a stored one if it reads just what an earlier stage stored there.
    pub fn read(&mut self, from: &Placed, width: Width) -> Option<usize> {
        match self.stored.iter().find(|(stored, _)| stored.buffer == from.buffer) {
            Some((stored, step)) => {
                let is_word = from.element.size() == width.size();
                (stored == from && is_word && self.steps[*step].width == width).then_some(*step)
            }
            None => Some(self.load(Origin::Memory(from.clone()), width)),
        }
    }

    /// The accesses of a stage that has a place for each element of the result, or for each row.
    fn accesses(&self, nest: &Nest) -> Option<Vec<Placed>> {
        let [batch, rows, columns] = self.shape;
        let anchor = |axes: [Axis; 3]| {
            let is_it =
                |buffer| self.stored.iter().any(|(to, _)| to.buffer == buffer && to.axes == axes);
            nest.stage.loads.iter().position(|load| is_it(load.buffer))
        };
        if let Some(anchor) = anchor(dense(self.shape)) {
            return placed(nest, anchor, self.shape);
        }
        let mut accesses = placed(nest, anchor(per_row(self.shape))?, [batch, rows, 1])?;
        accesses.iter_mut().for_each(|access| access.axes[2] = axis(columns, 0));
        (nest.stage.work == Work::Map).then_some(accesses)
    }

    fn add(&mut self, nest: &Nest) -> Option<()> {
        let stage = &nest.stage;
        let mut loads = self.accesses(nest)?;
        let stores = loads.split_off(stage.loads.len());
        let mut own: Vec<usize> = Vec::new();
        for mut step in stage.code.steps.iter().cloned() {
            step.kind.operands_mut().iter_mut().for_each(|operand| *operand = own[*operand]);
            own.push(match step.kind {
                StepKind::Load(load) => self.read(&loads[load], step.width)?,
                StepKind::Parameter(index) => {
                    self.step(Step { kind: StepKind::Parameter(stage.parameters[index]), ..step })
                }
                StepKind::Gather(..) | StepKind::Control(..) => return None,
                _ => self.step(step),
            });
        }
        let results = stage.code.results.iter().map(|&result| own[result]);
        match (&stage.work, &stores[..]) {
            (Work::Map, _) => self.stored.extend(stores.into_iter().zip(results)),
            (Work::Reduce(folds), [store]) if store.axes == per_row(self.shape) => {
                let origin = Origin::Fold(folds[0], own[stage.code.results[0]]);
                let step = self.load(origin, Width::holding(store.element.size()));
                self.stored.push((store.clone(), step));
            }
            _ => return None,
        }
        Some(())
    }

    /// The code of some steps, with no stores, unless it needs a fold.
    pub fn code_of(&self, results: &[usize]) -> Option<Epilogue> {
        let mut needed = vec![false; self.steps.len()];
        results.iter().for_each(|&result| needed[result] = true);
        for (index, step) in self.steps.iter().enumerate().rev() {
            if needed[index] {
                step.kind.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        let mut epilogue = Epilogue::default();
        let mut places = vec![0; self.steps.len()];
        for (index, step) in self.steps.iter().enumerate().filter(|(index, _)| needed[*index]) {
            let mut step = step.clone();
            step.kind.operands_mut().iter_mut().for_each(|operand| *operand = places[*operand]);
            match &mut step.kind {
                StepKind::Parameter(parameter) => {
                    epilogue.parameters.push(*parameter);
                    *parameter = epilogue.parameters.len() - 1;
                }
                StepKind::Load(load) => match &self.origins[*load] {
                    Origin::Product => *load = 0,
                    Origin::Memory(placed) => {
                        epilogue.loads.push(placed.clone());
                        *load = epilogue.loads.len();
                    }
                    Origin::Fold(..) => return None,
                },
                _ => {}
            }
            places[index] = epilogue.code.steps.len();
            epilogue.code.steps.push(step);
        }
        epilogue.code.results = results.iter().map(|&result| places[result]).collect();
        Some(epilogue)
    }
}

impl Chain {
    /// The stages after the first as its epilogue, if they are maps with one place for each element.
    /// It stores all that outlives the chain, and so takes the place of the product's own store.
    pub fn epilogue(&self) -> Option<Epilogue> {
        self.epilogue_of(0)
    }

    /// The same for the product that is this member.
    pub(super) fn epilogue_of(&self, member: usize) -> Option<Epilogue> {
        let followers = &self.members[member + 1..];
        if followers.is_empty() || followers.iter().any(|nest| nest.stage.work != Work::Map) {
            return None;
        }
        let merged = Merged::new(&self.members[member], followers)?;
        let kept = merged.stored.iter().filter(|(store, _)| self.local(store.buffer).is_none());
        let (stores, results): (Vec<_>, Vec<_>) = kept.cloned().unzip();
        let epilogue = Epilogue { stores, ..merged.code_of(&results)? };
        let reads_chain = epilogue.loads.iter().any(|load| self.writer(load.buffer).is_some());
        (!reads_chain && !results.is_empty()).then_some(epilogue)
    }
}
