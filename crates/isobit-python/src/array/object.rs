//! The class `ndarray`, and its instances.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use isobit_lazy::Array;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};

use super::slots::{Class, UnderGil, optional, slot};
use super::spares::Spares;
use super::{Object, attributes, creation, exchange, index, methods, operators};
use crate::error::raise;

static CLASS: AtomicPtr<PyTypeObject> = AtomicPtr::new(null_mut());
static SPARES: UnderGil<Spares> = Spares::of_size(size_of::<Instance>());

#[repr(C)]
struct Instance {
    header: PyObject,
    weak_references: *mut PyObject,
    /// The object whose memory it views, or null.
    base: *mut PyObject,
    access: Access,
    array: Array,
}

/// Whether an array may be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Write,
    Read,
    /// Its memory is another library's, which does not let it be written.
    NeverWrite,
}

/// An instance of `ndarray` or of a subclass.
#[derive(Clone, Copy)]
pub struct Ndarray<'a, 'py>(&'a Object<'py>);

impl<'a, 'py> Ndarray<'a, 'py> {
    /// An object of exactly the class.
    #[inline(always)]
    pub fn exactly(object: &'a Object<'py>) -> Option<Self> {
        (object.get_type_ptr() == CLASS.load(Relaxed)).then_some(Self(object))
    }

    #[inline]
    pub fn of(object: &'a Object<'py>) -> Option<Self> {
        // SAFETY: the object and the class are live.
        (unsafe { ffi::PyObject_TypeCheck(object.as_ptr(), CLASS.load(Relaxed)) } != 0)
            .then_some(Self(object))
    }

    /// [`Ndarray::of`], where anything else is an error.
    #[inline(always)]
    pub fn from(object: &'a Object<'py>) -> PyResult<Self> {
        Self::exactly(object).map_or_else(|| Self::from_other(object), Ok)
    }

    #[cold]
    fn from_other(object: &'a Object<'py>) -> PyResult<Self> {
        match Self::of(object) {
            Some(array) => Ok(array),
            None => raise!(
                PyTypeError,
                "an isobit.numpy array is needed, not {}",
                object.get_type().name()?
            ),
        }
    }

    #[inline(always)]
    fn instance(self) -> *mut Instance {
        self.0.as_ptr().cast()
    }

    #[inline(always)]
    pub fn py(self) -> Python<'py> {
        self.0.py()
    }

    #[inline(always)]
    pub fn array(self) -> &'a Array {
        // SAFETY: it is a live instance.
        unsafe { &(*self.instance()).array }
    }

    /// The array, if it may be written.
    #[inline(always)]
    pub fn target(self) -> PyResult<&'a Array> {
        if self.access() != Access::Write {
            raise!(PyValueError, "assignment destination is read-only");
        }
        Ok(self.array())
    }

    #[inline(always)]
    pub fn access(self) -> Access {
        // SAFETY: it is a live instance.
        unsafe { (*self.instance()).access }
    }

    pub fn set_access(self, access: Access) {
        // SAFETY: it is a live instance, and nothing borrows this field.
        unsafe { (*self.instance()).access = access }
    }

    /// Makes it another view of its storage.
    ///
    /// # Safety
    /// Nothing that [`Ndarray::array`] gave is in use. As with NumPy, the program must not set an
    /// array's shape while another thread computes with it.
    pub unsafe fn replace(self, view: Array) {
        // SAFETY: the caller's terms.
        unsafe { (*self.instance()).array = view }
    }

    pub fn base(self) -> Option<Object<'py>> {
        // SAFETY: the instance holds a reference to any base.
        unsafe { optional(self.py(), (*self.instance()).base) }
    }

    /// Whether its memory is another library's.
    pub fn is_foreign(self) -> bool {
        self.base().is_some_and(|base| Ndarray::of(&base).is_none())
    }

    /// An object for another view of its storage.
    #[inline(always)]
    pub fn viewed(self, view: Array) -> PyResult<Object<'py>> {
        // SAFETY: it is a live instance.
        let base = Some(unsafe { (*self.instance()).base }).filter(|base| !base.is_null());
        new(self.py(), view, base.unwrap_or(self.0.as_ptr()), self.access())
    }
}

#[inline(always)]
fn new(py: Python<'_>, array: Array, base: *mut PyObject, access: Access) -> PyResult<Object<'_>> {
    // SAFETY: that is the size of the class, and callers pass a live base or null.
    unsafe {
        let object = SPARES.0.take(CLASS.load(Relaxed))?;
        initialise(object.cast(), array, base, access);
        Ok(Bound::from_owned_ptr(py, object))
    }
}

#[inline(always)]
unsafe fn initialise(instance: *mut Instance, array: Array, base: *mut PyObject, access: Access) {
    // SAFETY: callers pass a new instance, and a live base or null.
    unsafe {
        ffi::Py_XINCREF(base);
        (&raw mut (*instance).weak_references).write(null_mut());
        (&raw mut (*instance).base).write(base);
        (&raw mut (*instance).access).write(access);
        (&raw mut (*instance).array).write(array);
    }
}

/// An object for a new array.
#[inline(always)]
pub fn wrap(py: Python<'_>, array: Array) -> PyResult<Object<'_>> {
    new(py, array, null_mut(), Access::Write)
}

/// An object for an array in the memory of another library's.
pub fn wrap_foreign<'py>(
    base: &Object<'py>,
    array: Array,
    access: Access,
) -> PyResult<Object<'py>> {
    new(base.py(), array, base.as_ptr(), access)
}

/// Whether it is `ndarray` or a subclass.
pub fn is_array_class(object: &Object) -> bool {
    // SAFETY: both are live classes.
    object.is_instance_of::<PyType>()
        && unsafe { ffi::PyType_IsSubtype(object.as_ptr().cast(), CLASS.load(Relaxed)) } != 0
}

/// An instance of `class`, which may be a subclass, for the same view as `model`.
pub fn of_class<'py>(class: &Object<'py>, model: Ndarray<'_, 'py>) -> PyResult<Object<'py>> {
    if !is_array_class(class) {
        raise!(PyValueError, "the type must be a subclass of isobit.numpy.ndarray");
    }
    // SAFETY: an instance of a subclass begins with an `Instance`, and its allocator zeroes it.
    unsafe {
        let class = class.as_ptr().cast();
        let object = Bound::from_owned_ptr_or_err(model.py(), ffi::PyType_GenericAlloc(class, 0))?;
        let base = (*model.instance()).base;
        initialise(object.as_ptr().cast(), model.array().clone(), base, model.access());
        Ok(object)
    }
}

unsafe extern "C" fn deallocate(object: *mut PyObject) {
    // SAFETY: Python calls this once, with the GIL, for an instance that nothing refers to.
    unsafe {
        let instance = object.cast::<Instance>();
        let class = ffi::Py_TYPE(object);
        if !(*instance).weak_references.is_null() {
            ffi::PyObject_ClearWeakRefs(object);
        }
        (&raw mut (*instance).array).read().recycle();
        ffi::Py_XDECREF((*instance).base);
        if class == CLASS.load(Relaxed) {
            return SPARES.0.give(object);
        }
        let free = ffi::PyType_GetSlot(class, ffi::Py_tp_free);
        std::mem::transmute::<*mut c_void, ffi::freefunc>(free)(object.cast());
        ffi::Py_DECREF(class.cast());
    }
}

fn construct<'py>(
    class: &Object<'py>,
    arguments: &Object<'py>,
    keywords: *mut PyObject,
) -> PyResult<Object<'py>> {
    let py = class.py();
    // SAFETY: `tp_new` is given a dict or null.
    let keywords = unsafe { optional(py, keywords) };
    let keywords = keywords.as_ref().map(|keywords| keywords.cast::<PyDict>()).transpose()?;
    let constructor = wrap_pyfunction!(creation::ndarray, py)?;
    of_class(class, Ndarray::from(&constructor.call(arguments.cast::<PyTuple>()?, keywords)?)?)
}

pub fn create_class(py: Python<'_>) -> PyResult<Object<'_>> {
    let mut class = Class::default();
    let summary =
        c"A view of memory on a device, or of a value that is computed when it is needed.";
    class.slot(ffi::Py_tp_doc, summary.as_ptr().cast_mut().cast());
    class.slot(ffi::Py_tp_new, slot!((class, arguments; keywords: *mut PyObject), construct));
    class.slot(ffi::Py_tp_dealloc, deallocate as *mut c_void);
    class.slot(ffi::Py_tp_hash, ffi::PyObject_HashNotImplemented as *mut c_void);
    let weak_references = ffi::PyMemberDef {
        name: c"__weaklistoffset__".as_ptr(),
        type_code: ffi::Py_T_PYSSIZET,
        offset: offset_of!(Instance, weak_references) as isize,
        flags: ffi::Py_READONLY,
        doc: std::ptr::null(),
    };
    class.table(ffi::Py_tp_members, [weak_references]);
    class.attributes(attributes::ATTRIBUTES);
    class.table(ffi::Py_tp_methods, methods::definitions());
    attributes::add_conversions(&mut class);
    exchange::add_buffer(&mut class);
    index::add_subscripts(&mut class);
    operators::add_operators(&mut class);
    operators::add_array_operators(&mut class);
    let base = py.get_type::<PyAny>().into_any();
    // SAFETY: the slots are those of an `Instance`.
    let class = unsafe {
        class.finish(
            c"isobit.numpy.ndarray",
            size_of::<Instance>(),
            ffi::Py_TPFLAGS_BASETYPE,
            &base,
        )
    }?;
    CLASS.store(class.clone().into_ptr().cast(), Relaxed);
    Ok(class)
}
