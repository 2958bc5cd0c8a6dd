//! Other views of an array's storage.

use isobit::{DType, Kind};
use isobit_ir::show_shape;
use isobit_lazy::{Array, Shape, Strides, short};
use pyo3::prelude::*;

use super::creation::{self, MemoryOrder};
use super::engine::failed;
use super::object::{Access, Ndarray};
use super::{Object, operand};
use crate::error::raise;

pyo3::import_exception!(numpy.exceptions, AxisError);

fn relaid(array: &Array, shape: Shape, strides: Strides) -> PyResult<Array> {
    array.view(array.dtype(), shape, strides, array.offset()).map_err(failed)
}

/// An axis that may count from the end.
pub fn axis_of(axis: i64, rank: usize) -> PyResult<usize> {
    let place = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(place)
        .ok()
        .filter(|&place| place < rank)
        .ok_or_else(|| AxisError::new_err((axis, rank)))
}

/// The view whose axes are these of the array.
#[inline]
pub fn permuted(array: &Array, axes: impl Iterator<Item = usize> + Clone) -> PyResult<Array> {
    let shape = axes.clone().map(|axis| array.shape()[axis]).collect();
    relaid(array, shape, axes.map(|axis| array.strides()[axis]).collect())
}

pub fn transposed(array: &Array) -> PyResult<Array> {
    permuted(array, (0..array.shape().len()).rev())
}

pub fn swapped(array: &Array, first: usize, second: usize) -> PyResult<Array> {
    let source = |axis| {
        if axis == first {
            second
        } else if axis == second {
            first
        } else {
            axis
        }
    };
    permuted(array, (0..array.shape().len()).map(source))
}

/// The view with the axes in the order of memory. One that does not move keeps its place.
pub fn in_memory_order(array: &Array) -> PyResult<Array> {
    let all = 0..array.shape().len();
    let moves = |axis: &usize| array.shape()[*axis] > 1 && array.strides()[*axis] != 0;
    let mut moving: Vec<_> = all.clone().filter(moves).collect();
    moving.sort_by_key(|&axis| std::cmp::Reverse(array.strides()[axis].unsigned_abs()));
    let mut axes: Vec<_> = all.clone().collect();
    all.filter(moves).zip(moving).for_each(|(place, axis)| axes[place] = axis);
    permuted(array, axes.into_iter())
}

/// A new shape for `size` elements. One extent may be negative, and then takes what is left.
pub fn resolved(extents: &[i64], size: u64) -> PyResult<Shape> {
    if extents.iter().filter(|&&extent| extent < 0).count() > 1 {
        raise!(PyValueError, "can only specify one unknown dimension");
    }
    let unknown = extents.iter().position(|&extent| extent < 0);
    let known: Strides =
        extents.iter().map(|&extent| if extent < 0 { 1 } else { extent }).collect();
    let mut shape = operand::checked_shape(&known)?;
    let count: u64 = shape.iter().product();
    match unknown {
        Some(axis) if count > 0 && size.is_multiple_of(count) => shape[axis] = size / count,
        None if count == size => {}
        _ => {
            let extents: Vec<_> = extents.iter().map(i64::to_string).collect();
            raise!(
                PyValueError,
                "cannot reshape array of size {size} into shape ({})",
                extents.join(",")
            );
        }
    }
    Ok(shape)
}

/// The same elements in C order under a shape of the same size, if strides can describe that.
pub fn reshaped(array: &Array, shape: &[u64]) -> PyResult<Option<Array>> {
    let mut old =
        array.shape().iter().zip(array.strides()).rev().filter(|(extent, _)| **extent != 1);
    let mut strides = Strides::from_elem(0, shape.len());
    // The evenly spaced elements that the next axes can take, and their distance.
    let mut left = 1;
    let mut step = 1;
    for (&extent, stride) in shape.iter().zip(&mut strides).rev() {
        while array.size() > 0 && left % extent != 0 {
            match old.next() {
                Some((&more, &spacing)) if left == 1 => (left, step) = (more, spacing),
                Some((&more, &spacing)) if spacing == step * left as i64 => left *= more,
                _ => return Ok(None),
            }
        }
        *stride = step;
        step *= extent.max(1) as i64;
        left /= extent.max(1);
    }
    relaid(array, shape.into(), strides).map(Some)
}

/// [`reshaped`] in C or Fortran order.
pub fn reshaped_in(array: &Array, shape: &[u64], order: MemoryOrder) -> PyResult<Option<Array>> {
    if order != MemoryOrder::F {
        return reshaped(array, shape);
    }
    let reversed: Shape = shape.iter().rev().copied().collect();
    reshaped(&transposed(array)?, &reversed)?.as_ref().map(transposed).transpose()
}

/// The view of a shape that the array broadcasts to.
pub fn stretched(array: &Array, shape: Shape) -> PyResult<Array> {
    if !short::stretches(array.shape(), &shape) {
        let [ours, theirs] = [array.shape(), &shape].map(show_shape);
        raise!(PyValueError, "an array of shape {ours} cannot be broadcast to the shape {theirs}");
    }
    let mut strides = Strides::from_elem(0, shape.len() - array.shape().len());
    let own = array.shape().iter().zip(array.strides());
    strides.extend(own.map(|(&extent, &stride)| if extent == 1 { 0 } else { stride }));
    relaid(array, shape, strides)
}

/// The real parts of a complex array, or with `index` 1 the imaginary ones.
pub fn part(array: &Array, index: i64) -> PyResult<Array> {
    assert_eq!(array.dtype().kind(), Kind::Complex);
    let dtype = array.dtype().real();
    let strides = array.strides().iter().map(|stride| 2 * stride).collect();
    let offset = array.offset() + index * dtype.size() as i64;
    array.view(dtype, array.shape().into(), strides, offset).map_err(failed)
}

/// The same bytes as elements of another type. If their size differs, so does the last axis.
pub fn reinterpreted(array: &Array, dtype: DType) -> PyResult<Array> {
    let [old, new] = [array.dtype(), dtype].map(|dtype| dtype.size() as i64);
    let mut shape = Shape::from_slice(array.shape());
    let mut bytes: Strides = array.strides().iter().map(|stride| stride * old).collect();
    if old != new {
        let Some((extent, stride)) = shape.last_mut().zip(bytes.last_mut()) else {
            raise!(
                PyValueError,
                "Changing the dtype of a 0d array is only supported if the itemsize is unchanged"
            );
        };
        if *stride != old && *extent != 1 && array.size() > 0 {
            raise!(
                PyValueError,
                "To change to a dtype of a different size, the last axis must be contiguous"
            );
        }
        if *extent as i64 * old % new != 0 {
            raise!(
                PyValueError,
                "When changing to a larger dtype, its size must be a divisor of the total size in bytes of \
                 the last axis of the array."
            );
        }
        *extent = *extent * old as u64 / new as u64;
        *stride = new;
    }
    let strides = in_elements(&shape, &bytes, dtype)?;
    array.view(dtype, shape, strides, array.offset()).map_err(failed)
}

fn in_elements(shape: &[u64], bytes: &[i64], dtype: DType) -> PyResult<Strides> {
    let size = dtype.size() as i64;
    if shape.iter().zip(bytes).any(|(&extent, stride)| extent > 1 && stride % size != 0) {
        raise!(
            PyValueError,
            "the strides of an array of {} are multiples of {size} bytes",
            dtype.numpy_name()
        );
    }
    Ok(bytes.iter().map(|stride| stride / size).collect())
}

fn read_only(view: Object) -> PyResult<Object> {
    let own = Ndarray::from(&view)?;
    if own.access() == Access::Write {
        own.set_access(Access::Read);
    }
    Ok(view)
}

/// A read-only view of a shape that `x` broadcasts to.
#[pyfunction]
pub fn broadcast_to<'py>(x: &Object<'py>, shape: &Object) -> PyResult<Object<'py>> {
    let x = creation::to_array(x, None)?;
    let x = Ndarray::from(&x)?;
    read_only(x.viewed(stretched(x.array(), operand::shape(shape)?)?)?)
}

/// A view of `x`'s storage. The strides and the offset from `x`'s first element are in bytes.
#[pyfunction]
#[pyo3(signature = (x, shape, strides, offset=0, writeable=true))]
pub fn as_strided<'py>(
    x: &Object<'py>,
    shape: &Object,
    strides: &Object,
    offset: i64,
    writeable: bool,
) -> PyResult<Object<'py>> {
    let x = Ndarray::from(x)?;
    let array = x.array();
    let shape = operand::shape(shape)?;
    let bytes = operand::integers(strides)?;
    if bytes.len() != shape.len() {
        raise!(PyValueError, "mismatch in length of strides and shape");
    }
    let strides = in_elements(&shape, &bytes, array.dtype())?;
    let view = array.view(array.dtype(), shape, strides, array.offset().saturating_add(offset));
    let view = x.viewed(view.map_err(failed)?)?;
    if writeable { Ok(view) } else { read_only(view) }
}

/// A number for an array's storage, and the byte of its first element there.
#[pyfunction]
pub fn extent(x: &Object) -> PyResult<(usize, i64)> {
    let array = Ndarray::from(x)?.array();
    // Two storages may lie in the same memory of another library, so addresses stand for all those.
    Ok(match array.ready().filter(|_| Ndarray::of(x).is_some_and(Ndarray::is_foreign)) {
        Some(first) => (0, first.addr() as i64),
        None => (array.storage_id(), array.offset()),
    })
}
