//! Arrays joined along an axis, in the usual cases.

use isobit::DType;
use isobit_lazy::{Argument, Array, Order, Shape, Strides};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use smallvec::SmallVec;

use super::engine::{engine, failed};
use super::object::{Ndarray, wrap};
use super::{Object, creation, operand, store};

/// The axis that pieces are joined along. A negative one counts from the end.
#[derive(Clone, Copy)]
enum Seam {
    /// One of theirs.
    Own(i64),
    /// A further one, with a place for each.
    New(i64),
}

/// The items of a list or a tuple.
fn items<'py>(sequence: &Object<'py>) -> Option<SmallVec<[Object<'py>; 4]>> {
    match sequence.cast_exact::<PyList>() {
        Ok(list) => Some(list.iter().collect()),
        Err(_) => Some(sequence.cast_exact::<PyTuple>().ok()?.iter().collect()),
    }
}

/// The shape of the joined pieces and the axis of the seam, if they fit together.
fn joined_shape(pieces: &[&Array], seam: Seam) -> Option<(Shape, usize)> {
    let first = pieces.first()?.shape();
    let place = |axis: i64, rank: usize| {
        isobit_lazy::short::position(axis, rank as u64).map(|place| place as usize)
    };
    let mut shape = Shape::from_slice(first);
    match seam {
        Seam::New(axis) => {
            let axis = place(axis, first.len() + 1)?;
            shape.insert(axis, pieces.len() as u64);
            pieces.iter().all(|piece| piece.shape() == first).then_some((shape, axis))
        }
        Seam::Own(axis) => {
            let axis = place(axis, first.len())?;
            for own in pieces[1..].iter().map(|piece| piece.shape()) {
                let fits = |other: usize| other == axis || own[other] == first[other];
                if own.len() != first.len() || !(0..own.len()).all(fits) {
                    return None;
                }
                shape[axis] = shape[axis].checked_add(own[axis])?;
            }
            Some((shape, axis))
        }
    }
}

/// The type that the pieces promote to, unless they have over two: it then depends on their order.
fn common_type(pieces: &[&Array]) -> Option<DType> {
    let first = pieces.first()?.dtype();
    let mut others = pieces.iter().map(|piece| piece.dtype()).filter(|&dtype| dtype != first);
    let Some(second) = others.next() else { return Some(first) };
    others.all(|dtype| dtype == second).then(|| first.promote(second))
}

/// The pieces in their common type and in C order, if they fit together.
fn joined(py: Python, pieces: &[&Array], seam: Seam) -> PyResult<Option<Array>> {
    let fitting = joined_shape(pieces, seam).filter(|(shape, _)| shape.len() <= operand::MOST_AXES);
    let Some(((shape, axis), dtype)) = fitting.zip(common_type(pieces)) else { return Ok(None) };
    let device = pieces[0].device();
    let engine = engine(py)?;
    let result = match engine.is_gpu(device) {
        true => engine.zeros(dtype, &shape, Order::C, device),
        false => Array::unfilled(dtype, &shape, Order::C, device),
    }
    .map_err(failed)?;
    let mut strides = Strides::from_slice(result.strides());
    let step = strides[axis] * dtype.size() as i64;
    if let Seam::New(_) = seam {
        strides.remove(axis);
    }
    let mut offset = 0;
    for piece in pieces {
        let room = result.view(dtype, Shape::from_slice(piece.shape()), strides.clone(), offset);
        store::store(py, &room.map_err(failed)?, &Argument::Array(piece))?;
        offset += match seam {
            Seam::New(_) => step,
            Seam::Own(_) => step * piece.shape()[axis] as i64,
        };
    }
    Ok(Some(result))
}

/// The array that a list or a tuple of our arrays makes, unless they need a cast to `dtype`.
pub fn of_rows(rows: &Object, dtype: Option<DType>) -> PyResult<Option<Array>> {
    let is_sequence =
        rows.is_exact_instance_of::<PyList>() || rows.is_exact_instance_of::<PyTuple>();
    if !is_sequence || !rows.get_item(0).is_ok_and(|first| Ndarray::of(&first).is_some()) {
        return Ok(None);
    }
    let objects = items(rows).expect("it is a list or a tuple");
    let has_type = |array: &&Array| dtype.is_none_or(|dtype| dtype == array.dtype());
    let own = |object| Ndarray::of(object).map(Ndarray::array).filter(has_type);
    let pieces: Option<SmallVec<[_; 4]>> = objects.iter().map(own).collect();
    pieces.map_or(Ok(None), |pieces| joined(rows.py(), &pieces, Seam::New(0)))
}

/// `stack` or `concatenate` of a list or a tuple. It gives None for anything else, for pieces that
/// do not fit together, and for those whose result is in Fortran order.
#[pyfunction]
#[pyo3(signature = (pieces, axis, stacks, /))]
pub fn join<'py>(
    pieces: &Object<'py>,
    axis: &Object,
    stacks: bool,
) -> PyResult<Option<Object<'py>>> {
    let py = pieces.py();
    let (Some(mut objects), Some(axis)) = (items(pieces), operand::small_integer(axis)) else {
        return Ok(None);
    };
    for object in &mut objects {
        *object = creation::to_array(object, None)?;
    }
    let pieces: SmallVec<[_; 4]> =
        objects.iter().filter_map(Ndarray::of).map(Ndarray::array).collect();
    if !pieces.iter().all(|piece| piece.is_c_contiguous())
        && pieces.iter().all(|piece| piece.is_f_contiguous())
    {
        return Ok(None);
    }
    let seam = if stacks { Seam::New(axis) } else { Seam::Own(axis) };
    joined(py, &pieces, seam)?.map(|array| wrap(py, array)).transpose()
}
