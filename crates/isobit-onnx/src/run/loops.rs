//! `Loop` and `Scan`.

use isobit::{Argument, DType, Kernel, Layout, Options, Program, Tensor};
use isobit_ir::show_shape;

use super::{Context, Machine};
use crate::datum::{Array, Datum};
use crate::error::{Result, fail};
use crate::known::{Known, Origin};
use crate::lowering::axis_of;
use crate::model::{Dimension, ScanAxes, ScanAxis, ValueInfo};
use crate::program::Block;

const FIRST_AXIS: ScanAxis = ScanAxis { axis: 0, is_reversed: false };

/// A carried value as an array. Were it known, each turn would need a plan of its own.
fn unknown(datum: Datum) -> Result<Datum> {
    match datum {
        Datum::Known(..) => datum.into_array().map(Datum::Array),
        other => Ok(other),
    }
}

impl<'a> Machine<'_, 'a> {
    /// Runs a loop's body once.
    fn turn(
        &mut self,
        body: &Block,
        inputs: impl IntoIterator<Item = Datum<'a>>,
    ) -> Result<Vec<Datum<'a>>> {
        self.context.check_interrupt()?;
        if self.iterations == self.most_iterations {
            fail!(Node, "the run's loops take more than {} turns, the limit", self.most_iterations);
        }
        self.iterations += 1;
        self.call(body, inputs)
    }

    /// `inputs` are the trip count and the condition, which may be left out, and the carried values.
    pub(super) fn run_loop(
        &mut self,
        inputs: Vec<Option<Datum<'a>>>,
        body: &Block,
    ) -> Result<Vec<Datum<'a>>> {
        let host = &self.context.host;
        let mut inputs = inputs.into_iter();
        let count = inputs.next().flatten().map_or(Ok(i64::MAX), |count| count.read_int(host))?;
        let always = || Datum::Known(Known::from_bytes(DType::Bool, &[], &[1]), Origin::Model);
        let mut condition = inputs.next().flatten().unwrap_or_else(always);
        let mut carried = inputs.flatten().map(unknown).collect::<Result<Vec<_>>>()?;
        if let Some(outputs) = self.simple_loop(count, &condition, &carried, body)? {
            return Ok(outputs);
        }
        let infos = &body.output_infos[1 + carried.len()..];
        let mut results = vec![Vec::new(); infos.len()];
        for turn in 0..count {
            if condition.read_int(host)? == 0 {
                break;
            }
            let turn = Datum::Array(Array::copied(DType::I64, &[], &turn.to_ne_bytes())?);
            let states = carried.len();
            let mut outputs =
                self.turn(body, [turn, condition].into_iter().chain(carried))?.into_iter();
            condition = outputs.next().expect("a body gives its condition");
            carried = outputs.by_ref().take(states).map(unknown).collect::<Result<_>>()?;
            results.iter_mut().zip(outputs).for_each(|(all, result)| all.push(result));
        }
        for (items, info) in results.into_iter().zip(infos) {
            carried.push(stacked(items, info, FIRST_AXIS, self.context)?);
        }
        Ok(carried)
    }

    pub(super) fn run_scan(
        &mut self,
        axes: &ScanAxes,
        mut inputs: Vec<Datum<'a>>,
        body: &Block,
    ) -> Result<Vec<Datum<'a>>> {
        let states = inputs.len() - axes.inputs.len();
        let mut sequences = Vec::new();
        let mut count = None;
        for (input, along) in inputs.drain(states..).zip(&axes.inputs) {
            let array = input.into_array()?;
            let axis = axis_of(along.axis, array.layout.rank())?;
            let length = array.layout.shape()[axis];
            if let Some(other) = count.replace(length).filter(|&other| other != length) {
                fail!(Node, "its inputs have {other} and {length} positions to go along");
            }
            sequences.push((array, axis, along.is_reversed));
        }
        let count = count.expect("a scan has an input to go along");
        let mut carried = inputs.into_iter().map(unknown).collect::<Result<Vec<_>>>()?;
        if let Some(outputs) = self.simple_scan(count, &carried, &sequences, &axes.outputs, body)? {
            return Ok(outputs);
        }
        let mut results = vec![Vec::new(); axes.outputs.len()];
        for turn in 0..count {
            for (array, axis, is_reversed) in &sequences {
                let position = if *is_reversed { count - 1 - turn } else { turn };
                carried.push(Datum::Array(array.at(*axis, position)?));
            }
            let mut outputs = self.turn(body, carried)?.into_iter();
            carried = outputs.by_ref().take(states).map(unknown).collect::<Result<_>>()?;
            results.iter_mut().zip(outputs).for_each(|(all, result)| all.push(result));
        }
        let infos = &body.output_infos[states..];
        for ((items, info), &along) in results.into_iter().zip(infos).zip(&axes.outputs) {
            carried.push(stacked(items, info, along, self.context)?);
        }
        Ok(carried)
    }
}

/// The results of all turns, along a new axis. With no turns, their declaration gives the shape.
fn stacked<'a>(
    mut items: Vec<Datum<'a>>,
    info: &ValueInfo,
    along: ScanAxis,
    context: &Context,
) -> Result<Datum<'a>> {
    let extent = |dimension: &Dimension| match dimension {
        Dimension::Fixed(extent) => *extent,
        _ => 0,
    };
    let (dtype, own) = match (items.first(), info.dtype) {
        (Some(first), _) => first.type_and_shape()?,
        (None, Some(dtype)) => (dtype, info.shape.iter().flatten().map(extent).collect()),
        (None, None) => fail!(Model, "no turn gives `{}`, and its type is not declared", info.name),
    };
    let axis = axis_of(along.axis, own.len() + 1)?;
    let mut shape = own.clone();
    shape.insert(axis, items.len() as u64);
    let device = context.device;
    let mut all = Tensor::to_overwrite(dtype, Layout::row_major(&shape)?, device)?;
    let options = Options { device: device.clone(), relaxed: false };
    let copy = Kernel::unconfigured(&Program::parse("x")?, &["x"], &options);
    if along.is_reversed {
        items.reverse();
    }
    for (position, item) in (0..).zip(items) {
        context.check_interrupt()?;
        let item = item.into_array()?;
        if item.dtype != dtype || item.layout.shape() != own {
            let first = format!("{} {}", dtype.numpy_name(), show_shape(&own));
            let later = format!("{} {}", item.dtype.numpy_name(), show_shape(&item.layout.shape()));
            fail!(Node, "`{}` is {first} in one turn and {later} in another", info.name);
        }
        let view = item.view_on(device)?;
        if let (0, Some(from), Some(to)) = (axis, view.dense_bytes(), all.bytes_mut()) {
            to[position as usize * from.len()..][..from.len()].copy_from_slice(from);
            continue;
        }
        let place = all.view_mut().narrow(axis, position, 1, 1)?.reshape(&own)?;
        copy.run(&[Argument::Array(view)], &mut [place])?;
    }
    Ok(Datum::Array(Array::computed(all)))
}
