//! Streaming host arrays that do not fit a GPU through it, where elements depend on each other: as
//! columns, in the passes of a [streaming plan](isobit_ir::plan::stream).

use isobit_ir::graph::Extent;
use isobit_ir::plan::stream::{Passes, ResultRows};

use super::flattening::means_the_same;
use super::packing::replaced;
use super::slabs::{arrays, parts_are_apart};
use super::{Argument, Kernel, RunOptions};
use crate::stream::Stream;
use crate::{DType, Device, Error, Input, Layout, Result, Tensor, View, ViewMut};

/// The most rows in a batch. More would only take more of the host's memory.
const MOST_ROWS: u64 = 1 << 22;

/// A run whose large arrays are taken as columns, in C order.
pub struct Batches {
    passes: Passes,
    /// The shape that each column broadcasts to.
    shape: Vec<u64>,
    /// For each input and then each output, whether it is a column.
    is_column: Vec<bool>,
    most_rows: u64,
}

/// Adjacent elements in C order: for each of the first axes, a position and a count.
struct Batch(Vec<(u64, u64)>);

impl Batch {
    /// Those elements of an array that has the whole shape, in a view of that rank.
    fn of<'a>(&self, whole: View<'a>) -> Result<View<'a>> {
        let mut axes = self.0.iter().enumerate();
        axes.try_fold(whole, |view, (axis, &(start, count))| view.narrow(axis, start, count, 1))
    }
}

/// A view as a dense vector, if it is one.
fn as_vector<'a>(view: &View<'a>) -> Result<Option<View<'a>>> {
    let size = view.layout().size();
    view.layout()
        .is_row_major()
        .then(|| Ok(view.clone().relaid((Layout::row_major(&[size])?, 0))))
        .transpose()
}

/// Room for the elements of a view in C order, unless it has them so.
fn room_to_pack(view: &View, host: &Device) -> Result<Option<Tensor>> {
    let room = || Tensor::to_overwrite(view.dtype(), Layout::row_major(&view.shape())?, host);
    (!view.layout().is_row_major()).then(room).transpose()
}

impl Kernel {
    /// Batches of at most `room` bytes, if the formula can be streamed along its `largest` array.
    pub(super) fn batches(
        &self,
        (inputs, outputs): (&[Argument], &[ViewMut]),
        largest: &[u64],
        room: u64,
    ) -> Option<Batches> {
        let size: u64 = largest.iter().product();
        let is_large_input =
            |view: &View| view.layout().size() > 1 && view.layout().broadcast_to(largest).is_ok();
        let read = inputs.iter().map(|input| input.array().is_some_and(is_large_input));
        let written = outputs.iter().map(|output| output.layout().size() > 1);
        let is_column: Vec<_> = read.chain(written).collect();
        let (plan, extents) =
            self.stream_plan(inputs, |index, _| is_column[index].then(|| vec![Extent::Unknown]))?;
        let passes = plan.passes().ok()?.ok()?;

        let is_as_planned = |(output, extents): (&ViewMut, &Vec<Extent>)| {
            let is_whole = *output.shape() == *largest || *output.shape() == [size];
            if extents.contains(&Extent::Unknown) { is_whole } else { output.layout().size() == 1 }
        };
        let is_cut_alike = |a: usize, b: usize| is_column[a] && is_column[b];
        let can = outputs.iter().zip(&extents).all(is_as_planned)
            && parts_are_apart(inputs, outputs, is_cut_alike)
            && (largest.len() == 1 || self.may_flatten(inputs, &is_column, largest));

        // A part reads at most all columns and all that the host has made, and stores as much.
        let parts = passes.levels.iter().flatten();
        let words: usize = parts.map(|level| level.part.outputs().len() + level.tasks.len()).sum();
        let own: usize = arrays(inputs, outputs).flatten().map(|view| view.dtype().size()).sum();
        let most_rows = (room / (own + words * DType::U64.size()) as u64).clamp(1, MOST_ROWS);
        can.then(|| Batches { passes, shape: largest.into(), is_column, most_rows })
    }

    /// Whether the formula gives the same elements if its columns, broadcast to `shape`, are vectors.
    fn may_flatten(&self, inputs: &[Argument], is_column: &[bool], shape: &[u64]) -> bool {
        let graphs = || -> Result<_> {
            let vector = Layout::row_major(&[shape.iter().product()])?;
            let flatten = |(input, &is_column): (&Argument, &bool)| match input.array() {
                Some(view) if is_column => Ok(Input::Array(view.dtype(), vector.clone())),
                _ => input.describe(),
            };
            let flattened = inputs.iter().zip(is_column).map(flatten).collect::<Result<_>>()?;
            Ok((self.graph(inputs)?, self.graph_for(flattened)?))
        };
        graphs().is_ok_and(|(shaped, flat)| means_the_same(&shaped, &flat, is_column, shape))
    }
}

impl Batches {
    /// All batches, in order.
    fn each(&self) -> impl Iterator<Item = Batch> {
        let shape = &self.shape;
        let inner = |axis: usize| shape[axis + 1..].iter().product::<u64>();
        let last = shape.len() - 1;
        let axis = (0..last).find(|&axis| inner(axis) <= self.most_rows).unwrap_or(last);
        let step = self.most_rows / inner(axis);
        let batch = move |mut outer: u64, start: u64| {
            let mut positions = vec![(start, step.min(shape[axis] - start)); axis + 1];
            for earlier in (0..axis).rev() {
                positions[earlier] = (outer % shape[earlier], 1);
                outer /= shape[earlier];
            }
            Batch(positions)
        };
        (0..shape[..axis].iter().product()).flat_map(move |outer| {
            (0..shape[axis]).step_by(step as usize).map(move |start| batch(outer, start))
        })
    }

    /// Makes the passes on `device`. `written` is set before the first output changes.
    pub fn run(
        &self,
        device: &Device,
        (inputs, outputs): (&[Argument], &[ViewMut]),
        options: &RunOptions,
        written: &mut bool,
    ) -> Result<()> {
        let Passes { levels, rows, .. } = &self.passes;
        let host = device.host();
        let mut stream = Stream::new(&self.passes, device);
        for (number, own_levels) in (1..).zip(levels) {
            let writes = *rows == ResultRows::Table && number == levels.len();
            let mut pass = stream.start(own_levels);
            for batch in self.each() {
                if options.interrupt.is_some_and(|stop| stop()) {
                    return Err(Error::Interrupted);
                }
                self.with_inputs(&batch, inputs, &host, |own, count| {
                    stream.advance(&mut pass, count, own)?;
                    pass.check()?;
                    *written |= writes;
                    if writes { self.write(&stream, &batch, own, outputs, &host) } else { Ok(()) }
                })?;
            }
            stream.finish(pass);
        }
        if *rows == ResultRows::Table {
            return Ok(());
        }
        *written = true;
        // Totals read no column, so any batch will do.
        let first = Batch(vec![(0, 1); self.shape.len()]);
        self.with_inputs(&first, inputs, &host, |own, _| {
            self.write(&stream, &first, own, outputs, &host)
        })
    }

    /// Calls `work` with the formula's arguments for a batch, and with its number of rows.
    fn with_inputs(
        &self,
        batch: &Batch,
        inputs: &[Argument],
        host: &Device,
        work: impl FnOnce(&[Argument], usize) -> Result<()>,
    ) -> Result<()> {
        let mut parts = Vec::new();
        for (input, &is_column) in inputs.iter().zip(&self.is_column) {
            parts.push(match input.array().filter(|_| is_column) {
                Some(view) => {
                    let part = batch.of(view.view().broadcast_to(&self.shape)?)?;
                    let mut packed = room_to_pack(&part, host)?;
                    if let Some(packed) = &mut packed {
                        crate::copy(&mut packed.view_mut(), &part, host)?;
                    }
                    Some((part, packed))
                }
                None => None,
            });
        }
        let columns = vectors(&parts)?;
        let counts = batch.0.iter().map(|&(_, count)| count);
        let rows: u64 = counts.chain(self.shape[batch.0.len()..].iter().copied()).product();
        work(&replaced(inputs, &columns), rows as usize)
    }

    /// Computes a batch of each output that is a column, and all of any other.
    fn write(
        &self,
        stream: &Stream,
        batch: &Batch,
        own: &[Argument],
        outputs: &[ViewMut],
        host: &Device,
    ) -> Result<()> {
        let mut parts = Vec::new();
        for (output, &is_column) in outputs.iter().zip(&self.is_column[own.len()..]) {
            let part = if is_column {
                batch.of(output.view().reshape(&self.shape)?)?
            } else {
                output.view().relaid((Layout::scalar(), 0))
            };
            let packed = room_to_pack(&part, host)?;
            parts.push((part, packed));
        }
        let mut targets = Vec::new();
        for (part, packed) in &mut parts {
            let dense = packed.as_mut().map_or(part.view(), |packed| packed.view_mut().0);
            targets.extend(as_vector(&dense)?.map(ViewMut));
        }
        stream.write(own, &mut targets)?;
        drop(targets);
        parts.into_iter().try_for_each(|(part, packed)| {
            packed.map_or(Ok(()), |packed| crate::copy(&mut ViewMut(part), &packed.view(), host))
        })
    }
}

/// Each part that there is as a dense vector: itself, or its packed copy.
fn vectors<'a>(parts: &'a [Option<(View, Option<Tensor>)>]) -> Result<Vec<Option<View<'a>>>> {
    let vector = |part: &'a Option<(View, Option<Tensor>)>| match part {
        Some((_, Some(packed))) => as_vector(&packed.view()),
        Some((view, None)) => as_vector(&view.view()),
        None => Ok(None),
    };
    parts.iter().map(vector).collect()
}
