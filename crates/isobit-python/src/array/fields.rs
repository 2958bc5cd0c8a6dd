//! The items of tuples and the parts of slices, read in place.
//!
//! The stable ABI has only calls for these, which are a third of the time of `a[i, :j]`. So an example of
//! each is searched for them at import, and the calls remain for a Python where they are not found.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PySlice, PyTuple};

use super::Object;

/// The bytes before a tuple's items, or 0 if they were not found.
static TUPLE_ITEMS: AtomicUsize = AtomicUsize::new(0);
/// Whether a slice's start, stop and step follow its header.
static HAS_SLICE_PARTS: AtomicBool = AtomicBool::new(false);

type Triple = [*mut PyObject; 3];

pub fn find(py: Python) -> PyResult<()> {
    let tuple = PyTuple::new(py, [1, 2, 3])?;
    let slice = py.get_type::<PySlice>().call1(&tuple)?;
    let wanted: Vec<_> = tuple.iter().map(|item| item.as_ptr()).collect();
    let size = |object: &Object, name| object.get_type().getattr(name)?.extract::<usize>();
    // SAFETY: each is called only where the object's size has room for three pointers there.
    let has_them = |object: &Object, offset: usize| unsafe {
        object.as_ptr().byte_add(offset).cast::<Triple>().read_unaligned() == wanted[..]
    };
    let items = size(&tuple, "__basicsize__")?;
    if size(&tuple, "__itemsize__")? == size_of::<*mut PyObject>() && has_them(&tuple, items) {
        TUPLE_ITEMS.store(items, Relaxed);
    }
    let has_room = size(&slice, "__basicsize__")? >= size_of::<PyObject>() + size_of::<Triple>();
    HAS_SLICE_PARTS.store(has_room && has_them(&slice, size_of::<PyObject>()), Relaxed);
    Ok(())
}

/// # Safety
/// It is a tuple that has this place.
#[inline(always)]
pub unsafe fn tuple_item<'a, 'py>(
    tuple: &'a Object<'py>,
    place: isize,
) -> Borrowed<'a, 'py, PyAny> {
    // SAFETY: the caller's terms. A tuple keeps its items, none of which is null.
    unsafe {
        let item = match TUPLE_ITEMS.load(Relaxed) {
            0 => ffi::PyTuple_GetItem(tuple.as_ptr(), place),
            items => tuple.as_ptr().byte_add(items).cast::<*mut PyObject>().offset(place).read(),
        };
        Borrowed::from_ptr(tuple.py(), item)
    }
}

/// The start, stop and step, if they can be read in place.
///
/// # Safety
/// It is a slice.
#[inline(always)]
pub unsafe fn slice_parts<'a, 'py>(
    slice: &'a Object<'py>,
) -> Option<[Borrowed<'a, 'py, PyAny>; 3]> {
    // SAFETY: the caller's terms. A slice keeps its parts, none of which is null.
    HAS_SLICE_PARTS.load(Relaxed).then(|| unsafe {
        let [start, stop, step] = slice.as_ptr().add(1).cast::<Triple>().read();
        let py = slice.py();
        [Borrowed::from_ptr(py, start), Borrowed::from_ptr(py, stop), Borrowed::from_ptr(py, step)]
    })
}
