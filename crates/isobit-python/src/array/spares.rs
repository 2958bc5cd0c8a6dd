//! Objects that were freed lately. A loop makes and drops several at each step, and Python's
//! allocator takes as long over one as its arithmetic does.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::null_mut;

use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;

use super::slots::{UnderGil, allocate};

/// More than the temporaries that one statement has alive.
const KEPT: usize = 16;

/// Objects of one size, whose classes have no garbage collection. Each still holds its class.
pub struct Spares {
    size: usize,
    count: Cell<usize>,
    objects: [Cell<*mut PyObject>; KEPT],
}

impl Spares {
    pub const fn of_size(size: usize) -> UnderGil<Self> {
        UnderGil(Self {
            size,
            count: Cell::new(0),
            objects: [const { Cell::new(null_mut()) }; KEPT],
        })
    }

    /// [`allocate`].
    ///
    /// # Safety
    /// The thread holds the GIL, and the class is live and has instances of at most this size.
    #[inline(always)]
    pub unsafe fn take(&self, class: *mut PyTypeObject) -> PyResult<*mut PyObject> {
        // SAFETY: the caller's terms, and nothing refers to a kept object.
        unsafe {
            let last = self.count.get().wrapping_sub(1);
            let Some(object) = self.objects.get(last).map(Cell::get) else {
                return allocate(class, self.size);
            };
            self.count.set(last);
            let former = ffi::Py_TYPE(object);
            if former == class {
                // In the stable ABI, an object begins with its count of references.
                object.cast::<ffi::Py_ssize_t>().write(1);
            } else {
                ffi::PyObject_Init(object, class);
                ffi::Py_DECREF(former.cast());
            }
            Ok(object)
        }
    }

    /// Frees an object, or keeps it.
    ///
    /// # Safety
    /// The thread holds the GIL. The object has this size, `PyObject_Free` frees it, nothing refers to
    /// it, and it holds nothing but its class.
    #[inline(always)]
    pub unsafe fn give(&self, object: *mut PyObject) {
        if let Some(place) = self.objects.get(self.count.get()) {
            place.set(object);
            return self.count.update(|count| count + 1);
        }
        // SAFETY: the caller's terms.
        unsafe {
            let class = ffi::Py_TYPE(object);
            ffi::PyObject_Free(object.cast());
            ffi::Py_DECREF(class.cast());
        }
    }
}
