//! Subscripts with arrays of indices or masks.
//!
//! The host turns them into offsets, so that a fault is raised at its line and before any write.
#![allow(unsafe_code)]

use isobit::{DType, Scalar};
use isobit_ir::show_shape;
use isobit_lazy::short::{self, OutOfRange, Picked};
use isobit_lazy::{Argument, Array, Order, Shape, Strides};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::calls::{self, Known};
use super::engine::{engine, failed, fetched, make_ready, make_writable, result};
use super::index::{Pick, Selection, out_of_bounds};
use super::object::{Ndarray, wrap};
use super::{Object, creation, operand, store, views};
use crate::error::raise;

/// The same values on the host in a type, in memory of their own.
pub fn host_copy(py: Python, source: &Array, dtype: DType) -> PyResult<Array> {
    let source = fetched(py, source)?;
    let copy = Array::unfilled(dtype, source.shape(), Order::C, source.device()).map_err(failed)?;
    if !short::assign(&copy, &Argument::Array(&source)) {
        engine(py)?.assign(&copy, &Argument::Array(&source)).map_err(failed)?;
    }
    fetched(py, &copy)
}

impl Pick<'_> {
    /// Its mask, if it is one and fits the array.
    fn mask(&self, array: &Array) -> PyResult<Option<&Array>> {
        let mask = Ndarray::from(&self.array)?.array();
        if mask.dtype() != DType::Bool {
            return Ok(None);
        }
        for (axis, &theirs) in (self.axis..).zip(mask.shape()) {
            let ours = array.shape()[axis];
            if ours != theirs && mask.size() > 0 {
                raise!(
                    PyIndexError,
                    "boolean index did not match indexed array along axis {axis}; size of axis is {ours} \
                     but size of corresponding boolean axis is {theirs}"
                );
            }
        }
        Ok(Some(mask))
    }

    fn offsets(&self, array: &Array) -> PyResult<Array> {
        let py = self.array.py();
        let own = Ndarray::from(&self.array)?.array();
        if let Some(mask) = self.mask(array)? {
            let strides = &array.strides()[self.axis..][..mask.shape().len()];
            return short::true_offsets(&fetched(py, mask)?, strides, array.device())
                .map_err(failed);
        }
        let indices = if own.dtype() == DType::I64 {
            fetched(py, own)
        } else {
            host_copy(py, own, DType::I64)
        }?;
        let extent = array.shape()[self.axis];
        let offsets =
            short::index_offsets(&indices, extent, array.strides()[self.axis], array.device())
                .map_err(failed)?;
        offsets.map_err(|OutOfRange(index)| out_of_bounds(index, self.axis, extent))
    }
}

/// The sums of the picks' offsets, and the shape of what they select.
fn offsets(array: &Array, selection: &Selection) -> PyResult<(Array, Shape)> {
    let mut sum = selection.picks[0].offsets(array)?;
    for pick in &selection.picks[1..] {
        let next = pick.offsets(array)?;
        let terms = [Argument::Array(&sum), Argument::Array(&next)];
        let Some(total) = short::elementwise(Known::Add.function(), &terms) else {
            if short::broadcast([sum.shape(), next.shape()].into_iter()).is_some() {
                return Err(crate::error::out_of_memory());
            }
            let [ours, theirs] = [&sum, &next].map(|each| show_shape(each.shape()));
            raise!(
                PyIndexError,
                "shape mismatch: indexing arrays could not be broadcast together with shapes {ours} {theirs}"
            );
        };
        sum = total;
    }
    let (before, after) = selection.shape.split_at(selection.place);
    let extents = before.iter().chain(sum.shape()).chain(after).map(|&extent| extent as i64);
    let shape = operand::checked_shape(&extents.collect::<Strides>())?;
    Ok((sum, shape))
}

/// The mask, if the subscript is just one that has a flag for each element.
fn whole_mask<'a>(array: &Array, selection: &'a Selection) -> PyResult<Option<&'a Array>> {
    let ([only], []) = (&selection.picks[..], &selection.shape[..]) else { return Ok(None) };
    Ok(only.mask(array)?.filter(|mask| mask.shape() == array.shape()))
}

/// `array[subscript]`.
pub fn gather<'py>(py: Python<'py>, array: &Array, selection: Selection) -> PyResult<Object<'py>> {
    if let Some(mask) = whole_mask(array, &selection)?
        && let Some(selected) = engine(py)?.select(array, mask).map_err(failed)?
    {
        return wrap(py, selected);
    }
    let (offsets, shape) = offsets(array, &selection)?;
    if shape.contains(&0) {
        return wrap(
            py,
            Array::unfilled(array.dtype(), &shape, Order::C, array.device()).map_err(failed)?,
        );
    }
    let place = selection.place;
    let rest = &selection.view(array)?;
    let picked = match make_ready(py, rest)? {
        // SAFETY: each offset is a sum of checked positions along the axes that `rest` lacks.
        true => unsafe { Picked { rest, offsets: (&offsets, place) }.gather() }.map_err(failed)?,
        false => gather_on_gpu(py, array, rest, (&offsets, place))?,
    };
    result(py, picked)
}

/// `take` along a new axis of `rest`, which has a place for every offset that picks can give.
fn gather_on_gpu(
    py: Python,
    array: &Array,
    rest: &Array,
    (offsets, place): (&Array, usize),
) -> PyResult<Array> {
    let size = array.dtype().size() as i64;
    let bytes = |view: &Array| {
        let reach = short::reach(view);
        (view.offset() + reach.start as i64, view.offset() + reach.end as i64)
    };
    let (whole, own) = (bytes(array), bytes(rest));
    let least = (whole.0 - own.0) / size;
    let greatest = (whole.1 - own.1) / size;
    let mut shape = Shape::from_slice(rest.shape());
    let mut strides = Strides::from_slice(rest.strides());
    shape.insert(place, (greatest - least + 1) as u64);
    strides.insert(place, 1);
    let spread =
        rest.view(rest.dtype(), shape, strides, rest.offset() + least * size).map_err(failed)?;
    let shift = [Argument::Array(offsets), Argument::Number(least.into())];
    let indices = calls::mapped(py, Known::Subtract.function(), &shift)?;
    let axis = Argument::Number(Scalar::Int(place as i128));
    let arguments = [Argument::Array(&spread), Argument::Array(&indices), axis];
    Ok(engine(py)?.call(Known::Take.function(), &arguments, &[], None).map_err(failed)?.remove(0))
}

/// `target[subscript] = value`. Where a place is picked twice, the last value stays. The caller keeps
/// the GIL throughout.
pub fn scatter(target: &Array, selection: Selection, value: &Object) -> PyResult<()> {
    let py = value.py();
    let dtype = target.dtype();
    let element =
        operand::plain(value).map(|value| store::element_in(&value, dtype)).transpose()?.flatten();
    // `where` also rewrites the other elements, which another process may be writing.
    let mask = whole_mask(target, &selection)?.filter(|_| !target.is_shared());
    match (mask, element, Ndarray::of(value)) {
        (Some(mask), Some(element), _) if !target.strides().contains(&0) => {
            let choice =
                [Argument::Array(mask), Argument::Element(element), Argument::Array(target)];
            return store::map_into(py, target, Known::Where.function(), &choice);
        }
        (Some(mask), _, Some(source))
            if engine(py)?.assign_selected(target, mask, source.array()).map_err(failed)? =>
        {
            return Ok(());
        }
        _ => {}
    }
    let (offsets, shape) = offsets(target, &selection)?;
    let mut values = match element {
        Some(element) => Array::from_element(element, target.device()),
        None => {
            let values = creation::to_array(value, Some(dtype))?;
            fetched(py, &store::without_spare_axes(Ndarray::from(&values)?.array(), shape.len())?)?
        }
    };
    if !short::stretches(values.shape(), &shape) {
        let [ours, theirs] = [values.shape(), &shape].map(show_shape);
        raise!(
            PyValueError,
            "shape mismatch: value array of shape {ours} could not be broadcast to indexing result of shape {theirs}"
        );
    }
    if shape.contains(&0) {
        return Ok(());
    }
    let may_overlap =
        values.storage_id() == target.storage_id() || values.is_shared() || target.is_shared();
    if may_overlap || values.dtype() != dtype {
        values = host_copy(py, &values, dtype)?;
    }
    let place = selection.place;
    let rest = &selection.view(target)?;
    let values = views::stretched(&values, shape)?;
    if rest.ready_mut().is_none() {
        engine(py)?.host_mut(rest).map_err(failed)?;
    }
    // SAFETY: the offsets are checked as in `gather`, they are new, and the values lie apart.
    unsafe { Picked { rest, offsets: (&offsets, place) }.scatter(&values) }.map_err(failed)
}

/// Adds rows of `values` to the rows of `target` that a vector of indices names, if the host can do so
/// at once. Gives whether it has.
#[pyfunction]
pub fn add_at(target: &Object, indices: &Object, values: &Object) -> PyResult<bool> {
    /// More values are worth threads, and must not keep the caller from being interrupted.
    const MOST_VALUES: u64 = 1 << 22;
    let py = target.py();
    let target = Ndarray::from(target)?.target()?;
    let indices = Ndarray::from(indices)?.array();
    let values = Ndarray::from(values)?.array();
    let (&[count], [_, row @ ..]) = (indices.shape(), target.shape()) else { return Ok(false) };
    let shape: Shape = [count].iter().chain(row).copied().collect();
    if shape.iter().copied().fold(1, u64::saturating_mul) > MOST_VALUES
        || !short::stretches(values.shape(), &shape)
        || !(make_ready(py, indices)? && make_ready(py, values)? && make_writable(py, target)?)
    {
        return Ok(false);
    }
    let mut values = views::stretched(values, shape)?;
    if !row.is_empty() && !values.is_c_contiguous() {
        values = host_copy(py, &values, values.dtype())?;
    }
    Ok(short::add_at(target, indices, &values))
}

/// For each axis, the indices of the elements that are not 0.
#[pyfunction]
pub fn nonzero<'py>(x: &Object<'py>) -> PyResult<Bound<'py, PyTuple>> {
    let py = x.py();
    let x = creation::to_array(x, None)?;
    let x = Ndarray::from(&x)?.array();
    let rank = x.shape().len();
    if rank == 0 {
        raise!(
            PyValueError,
            "Calling nonzero on 0d arrays is not allowed. Use np.atleast_1d(scalar).nonzero() instead"
        );
    }
    let mask = match x.dtype() {
        DType::Bool => fetched(py, x),
        _ => fetched(py, &creation::copied(py, x, DType::Bool, creation::MemoryOrder::C)?),
    }?;
    let along = |axis: usize| {
        let strides: Strides = (0..rank).map(|other| (other == axis).into()).collect();
        wrap(py, short::true_offsets(&mask, &strides, x.device()).map_err(failed)?)
    };
    PyTuple::new(py, (0..rank).map(along).collect::<PyResult<Vec<_>>>()?)
}
