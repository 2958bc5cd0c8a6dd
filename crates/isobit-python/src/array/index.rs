//! Subscripts: elements and views here, and arrays of indices in `picking`.
#![allow(unsafe_code)]

use std::ffi::c_int;

use isobit::{DType, Kind};
use isobit_lazy::short::position;
use isobit_lazy::{Argument, Array, Element, Shape, Strides, short};
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyEllipsis, PyList, PySlice, PyTuple};
use smallvec::SmallVec;

use super::calls::{self, Known, NoAxes};
use super::engine::{failed, keeping_gil, make_writable, only_element};
use super::object::{Ndarray, wrap};
use super::scalar::{element_if, scalar};
use super::slots::{Class, slot};
use super::{Object, creation, fields, operand, picking, store};
use crate::error::raise;

/// A part of a subscript.
enum Item<'a, 'py> {
    Integer(i64),
    Slice(Borrowed<'a, 'py, PyAny>),
    NewAxis,
    Ellipsis,
    /// Integers or bools.
    Array(Object<'py>),
}

/// An array in a subscript, and the first of the axes that it takes.
pub struct Pick<'py> {
    pub array: Object<'py>,
    pub axis: usize,
}

/// What a subscript selects.
#[derive(Default)]
pub struct Selection<'py> {
    /// The axes that no integer or array takes.
    pub shape: Shape,
    pub strides: Strides,
    /// The elements from the array's first to this view's.
    start: i64,
    pub picks: Vec<Pick<'py>>,
    /// The place of the picks' axes among the others.
    pub place: usize,
    has_ellipsis: bool,
}

#[cold]
pub fn out_of_bounds(index: i64, axis: usize, extent: u64) -> PyErr {
    PyIndexError::new_err(format!(
        "index {index} is out of bounds for axis {axis} with size {extent}"
    ))
}

/// The value of an `int` or of an integer scalar.
#[inline(always)]
fn integer(object: &Object) -> Option<i64> {
    #[inline(never)]
    fn of_scalar(object: &Object) -> Option<i64> {
        operand::real(object)?.integer()
    }
    operand::small_integer(object).or_else(|| of_scalar(object))
}

/// The items of a tuple, or anything else alone.
#[inline(always)]
fn parts<'a, 'py>(
    index: &'a Object<'py>,
) -> impl ExactSizeIterator<Item = Borrowed<'a, 'py, PyAny>> {
    let is_tuple = index.is_exact_instance_of::<PyTuple>()
        || !index.is_exact_instance_of::<pyo3::types::PyInt>()
            && !index.is_exact_instance_of::<PySlice>()
            && index.is_instance_of::<PyTuple>();
    // SAFETY: the places are those of a live tuple, which keeps its items.
    unsafe {
        let count = if is_tuple { ffi::Py_SIZE(index.as_ptr()) } else { 1 };
        (0..count).map(move |place| match is_tuple {
            true => fields::tuple_item(index, place),
            false => index.as_borrowed(),
        })
    }
}

/// The bytes from an array's first element to the one that a subscript of integers alone names.
#[inline(always)]
fn element_at(array: &Array, index: &Object) -> Option<isize> {
    let parts = parts(index);
    if parts.len() != array.shape().len() {
        return None;
    }
    let mut offset = 0;
    for ((part, &extent), &stride) in parts.zip(array.shape()).zip(array.strides()) {
        if part.is_exact_instance_of::<PySlice>() {
            return None;
        }
        offset += position(integer(&part)?, extent)? * stride;
    }
    Some(offset as isize * array.dtype().size() as isize)
}

/// The offset, extent and stride of what a slice leaves of an axis.
#[inline(always)]
fn sliced(slice: &Object, extent: u64, stride: i64) -> PyResult<(i64, u64, i64)> {
    let end = extent as i64;
    let bound = |part: &Object, default: i64| {
        let index = if part.is_none() { default } else { integer(part)? };
        Some(if index < 0 { (index + end).max(0) } else { index.min(end) })
    };
    // SAFETY: it is a slice.
    if let Some([start, stop, step]) = unsafe { fields::slice_parts(slice) }
        && step.is_none()
        && let Some(start) = bound(&start, 0)
        && let Some(stop) = bound(&stop, end)
    {
        return Ok(if start < stop {
            (start * stride, (stop - start) as u64, stride)
        } else {
            (0, 0, stride)
        });
    }
    stepped(slice, extent, stride)
}

/// [`sliced`] for any slice.
#[inline(never)]
fn stepped(slice: &Object, extent: u64, stride: i64) -> PyResult<(i64, u64, i64)> {
    let [mut start, mut stop, mut step] = [0; 3];
    // SAFETY: it is a live slice, and the calls write only these three numbers.
    let count = unsafe {
        if ffi::PySlice_Unpack(slice.as_ptr(), &raw mut start, &raw mut stop, &raw mut step) != 0 {
            return Err(PyErr::fetch(slice.py()));
        }
        ffi::PySlice_AdjustIndices(extent as isize, &raw mut start, &raw mut stop, step)
    };
    let offset = if count > 0 { start as i64 * stride } else { 0 };
    Ok((offset, count as u64, if count > 1 { step as i64 * stride } else { stride }))
}

/// The view for the usual subscript: slices and legal integers, which leave from one to four axes.
#[inline(always)]
fn usual_view(array: &Array, index: &Object) -> PyResult<Option<Array>> {
    let mut parts = parts(index);
    if parts.len() > array.shape().len() {
        return Ok(None);
    }
    let mut shape = [0; 4];
    let mut strides = [0; 4];
    let mut rank = 0;
    let mut start = 0;
    let mut is_empty = false;
    for (&extent, &stride) in array.shape().iter().zip(array.strides()) {
        let (offset, extent, stride) = match parts.next() {
            None => (0, extent, stride),
            Some(part) if part.is_exact_instance_of::<PySlice>() => sliced(&part, extent, stride)?,
            Some(part) => {
                let Some(position) = integer(&part).and_then(|index| position(index, extent))
                else {
                    return Ok(None);
                };
                start += position * stride;
                continue;
            }
        };
        if rank == shape.len() {
            return Ok(None);
        }
        start += offset;
        is_empty |= extent == 0;
        shape[rank] = extent;
        strides[rank] = stride;
        rank += 1;
    }
    if rank == 0 {
        return Ok(None);
    }
    let offset = if is_empty { 0 } else { array.offset() + start * array.dtype().size() as i64 };
    let shape = Shape::from_buf_and_len(shape, rank);
    // SAFETY: each position lies on its axis.
    Ok(Some(unsafe { array.part(shape, Strides::from_buf_and_len(strides, rank), offset) }))
}

impl<'a, 'py> Item<'a, 'py> {
    #[inline(always)]
    fn of(part: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
        Ok(if part.is_exact_instance_of::<PySlice>() {
            Self::Slice(part)
        } else if part.is_none() {
            Self::NewAxis
        } else if let Some(index) = integer(&part) {
            Self::Integer(index)
        } else {
            Self::unusual(&part)?
        })
    }

    #[inline(never)]
    fn unusual(part: &Object<'py>) -> PyResult<Self> {
        const KINDS: &str = "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and \
                             integer or boolean arrays are valid indices";
        let py = part.py();
        if part.is(PyEllipsis::get(py)) {
            return Ok(Self::Ellipsis);
        }
        let is_array =
            Ndarray::of(part).is_some() || part.is_instance_of::<numpy::PyUntypedArray>();
        if !is_array && !part.is_instance_of::<PyList>() && !part.is_instance_of::<PyBool>() {
            match part.extract() {
                Ok(index) => return Ok(Self::Integer(index)),
                Err(_) if part.is_instance_of::<pyo3::types::PyInt>() => {
                    raise!(PyIndexError, "cannot fit 'int' into an index-sized integer")
                }
                Err(_) => {}
            }
        }
        let object = creation::to_array(part, None).map_err(|error| {
            match error.is_instance_of::<PyTypeError>(py) {
                true => PyIndexError::new_err(KINDS),
                false => error,
            }
        })?;
        let array = Ndarray::from(&object)?.array();
        match array.dtype().kind() {
            Kind::Bool | Kind::Signed | Kind::Unsigned => Ok(Self::Array(object)),
            _ if is_array => {
                raise!(PyIndexError, "arrays used as indices must be of integer (or boolean) type")
            }
            _ if array.size() == 0 => Ok(Self::Array(creation::to_array(part, Some(DType::I64))?)),
            _ => raise!(PyIndexError, "{KINDS}"),
        }
    }

    /// The number of the array's axes that it takes.
    #[inline(always)]
    fn axes(&self) -> usize {
        match self {
            Self::Integer(_) | Self::Slice(_) => 1,
            Self::NewAxis | Self::Ellipsis => 0,
            Self::Array(object) => {
                let mask = Ndarray::of(object)
                    .map(Ndarray::array)
                    .filter(|own| own.dtype() == DType::Bool);
                mask.map_or(1, |mask| mask.shape().len())
            }
        }
    }
}

impl<'py> Selection<'py> {
    fn of(array: &Array, index: &Object<'py>) -> PyResult<Self> {
        let (shape, strides) = (array.shape(), array.strides());
        let mut items = SmallVec::<[Item; 8]>::new();
        let mut taken = 0;
        for part in parts(index) {
            let item = Item::of(part)?;
            taken += item.axes();
            items.push(item);
        }
        let Some(spare) = shape.len().checked_sub(taken) else {
            let rank = shape.len();
            raise!(
                PyIndexError,
                "too many indices for array: array is {rank}-dimensional, but {taken} were indexed"
            );
        };
        let mut selection = Self::default();
        let mut axis = 0;
        // Integers count among the picks. If those are not all neighbours, their axes come first.
        let mut last_pick = None;
        for (number, item) in items.iter().enumerate() {
            if matches!(item, Item::Integer(_) | Item::Array(_)) {
                match last_pick.replace(number) {
                    None => selection.place = selection.shape.len(),
                    Some(last) if last + 1 < number => selection.place = 0,
                    Some(_) => {}
                }
            }
            match item {
                Item::Integer(index) => {
                    selection.start += position(*index, shape[axis])
                        .ok_or_else(|| out_of_bounds(*index, axis, shape[axis]))?
                        * strides[axis]
                }
                Item::Slice(slice) => {
                    let (start, extent, stride) = sliced(slice, shape[axis], strides[axis])?;
                    selection.start += start;
                    selection.push(extent, stride);
                }
                Item::NewAxis => selection.push(1, 0),
                Item::Ellipsis if selection.has_ellipsis => {
                    raise!(PyIndexError, "an index can only have a single ellipsis ('...')")
                }
                Item::Ellipsis => {
                    selection.has_ellipsis = true;
                    (axis..axis + spare)
                        .for_each(|axis| selection.push(shape[axis], strides[axis]));
                    axis += spare;
                }
                Item::Array(array) => selection.picks.push(Pick { array: array.clone(), axis }),
            }
            axis += item.axes();
        }
        (axis..shape.len()).for_each(|axis| selection.push(shape[axis], strides[axis]));
        if selection.shape.len() > operand::MOST_AXES {
            raise!(PyIndexError, "number of dimensions must be within [0, {}]", operand::MOST_AXES);
        }
        Ok(selection)
    }

    #[inline(always)]
    fn push(&mut self, extent: u64, stride: i64) {
        self.shape.push(extent);
        self.strides.push(stride);
    }

    /// The view with the axes that no integer or array takes.
    pub fn view(self, array: &Array) -> PyResult<Array> {
        let offset = array.offset() + self.start * array.dtype().size() as i64;
        array.view(array.dtype(), self.shape, self.strides, offset).map_err(failed)
    }
}

#[inline(always)]
pub fn subscript<'py>(this: &Object<'py>, index: &Object<'py>) -> PyResult<Object<'py>> {
    let this = Ndarray::from(this)?;
    let array = this.array();
    if let Some(offset) = element_at(array, index)
        && let Some(first) = array.ready()
    {
        // SAFETY: that is an element of the array, which is on the host.
        return scalar(this.py(), &unsafe { short::read(array.dtype(), first.offset(offset)) });
    }
    selected(this, index)
}

#[inline(never)]
fn selected<'py>(this: Ndarray<'_, 'py>, index: &Object<'py>) -> PyResult<Object<'py>> {
    let array = this.array();
    if let Some(indices) = Ndarray::exactly(index)
        && let Some(taken) = short::taken(array, indices.array())
    {
        return wrap(this.py(), taken);
    }
    match usual_view(array, index)? {
        Some(view) => this.viewed(view),
        None => selected_in_general(this, index),
    }
}

#[inline(never)]
fn selected_in_general<'py>(this: Ndarray<'_, 'py>, index: &Object<'py>) -> PyResult<Object<'py>> {
    let py = this.py();
    let array = this.array();
    let selection = Selection::of(array, index)?;
    if !selection.picks.is_empty() {
        return picking::gather(py, array, selection);
    }
    let is_element = selection.shape.is_empty() && !selection.has_ellipsis;
    let view = selection.view(array)?;
    if is_element { scalar(py, &only_element(py, &view)?) } else { this.viewed(view) }
}

#[inline]
fn assign(this: &Object, index: &Object, value: *mut PyObject) -> PyResult<()> {
    let py = this.py();
    // SAFETY: Python passes a live value, or null to delete.
    let Some(value) = &(unsafe { Borrowed::from_ptr_or_opt(py, value) }) else {
        raise!(PyValueError, "cannot delete array elements");
    };
    let target = Ndarray::from(this)?.target()?;
    let Some(offset) = element_at(target, index) else {
        return assign_selected(target, index, value);
    };
    let is_written = element_if(value, target.dtype())
        .is_some_and(|element| write_at(target, offset, &element))
        || assign_element(target, offset, value)?;
    if is_written { Ok(()) } else { assign_selected(target, index, value) }
}

/// Writes the element that [`element_at`] found, if the array is free to be written on the host.
#[inline(always)]
fn write_at(target: &Array, offset: isize, element: &Element) -> bool {
    // SAFETY: that is an element of the array, which is on the host and has no readers.
    target.ready_mut().map(|first| unsafe { short::write(element, first.offset(offset)) }).is_some()
}

/// [`write_at`] for any number, and for an array that has to be computed first.
#[inline(never)]
fn assign_element(target: &Array, offset: isize, value: &Object) -> PyResult<bool> {
    let Some(source) = operand::plain(value) else { return Ok(false) };
    let Some(element) = store::element_in(&source, target.dtype())? else { return Ok(false) };
    Ok(make_writable(value.py(), target)? && write_at(target, offset, &element))
}

#[inline(never)]
fn assign_selected(target: &Array, index: &Object, value: &Object) -> PyResult<()> {
    if let Some(view) = &usual_view(target, index)? {
        return store::store_object(view, value);
    }
    let selection = Selection::of(target, index)?;
    if selection.picks.is_empty() {
        return store::store_object(&selection.view(target)?, value);
    }
    if target.is_shared() && target.ready().is_none() {
        // The host cannot write another library's memory on a GPU, so it changes a copy.
        let copy = picking::host_copy(index.py(), target, target.dtype())?;
        assign_selected(&copy, index, value)?;
        return store::store(index.py(), target, &Argument::Array(&copy));
    }
    keeping_gil(|| picking::scatter(target, selection, value))
}

fn length(this: &Object) -> PyResult<isize> {
    match Ndarray::from(this)?.array().shape().first() {
        Some(&extent) => Ok(extent as isize),
        None => raise!(PyTypeError, "len() of unsized object"),
    }
}

fn item<'py>(this: &Object<'py>, index: isize) -> PyResult<Object<'py>> {
    subscript(this, index.into_pyobject(this.py())?.as_any())
}

fn iterate<'py>(this: &Object<'py>) -> PyResult<Object<'py>> {
    if Ndarray::from(this)?.array().shape().is_empty() {
        raise!(PyTypeError, "iteration over a 0-d array");
    }
    // SAFETY: the call gives a new reference or sets an exception.
    unsafe { Bound::from_owned_ptr_or_err(this.py(), ffi::PySeqIter_New(this.as_ptr())) }
}

fn contains(this: &Object, value: &Object) -> PyResult<bool> {
    let equal = creation::to_array(&this.rich_compare(value, pyo3::basic::CompareOp::Eq)?, None)?;
    let flags = [Argument::Array(Ndarray::from(&equal)?.array())];
    calls::apply(this.py(), Known::Any.function(), &flags, &[], NoAxes::Scalar)?.is_truthy()
}

pub fn add_subscripts(class: &mut Class) {
    class.slot(ffi::Py_mp_subscript, slot!((this, index), subscript));
    class.slot(
        ffi::Py_mp_ass_subscript,
        slot!((this, index; value: *mut PyObject) -> c_int, assign),
    );
    class.slot(ffi::Py_mp_length, slot!((this) -> isize, length));
    class.slot(ffi::Py_sq_length, slot!((this) -> isize, length));
    class.slot(ffi::Py_sq_item, slot!((this; index: isize), item));
    class.slot(ffi::Py_sq_contains, slot!((this, value) -> c_int, contains));
    class.slot(ffi::Py_tp_iter, slot!((this), iterate));
}
