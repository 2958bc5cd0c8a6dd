//! Rust functions as the slots, methods and attributes of a Python class.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_uint, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use pyo3::ffi::{self, PyObject};
use pyo3::panic::PanicException;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use super::Object;
use crate::error::raise;

/// What a slot gives, and how Python receives that or learns of an exception.
pub trait Outcome {
    type Raw;
    const FAILURE: Self::Raw;
    fn into_raw(self) -> Self::Raw;
}

impl Outcome for Object<'_> {
    type Raw = *mut PyObject;
    const FAILURE: Self::Raw = std::ptr::null_mut();
    #[inline(always)]
    fn into_raw(self) -> Self::Raw {
        self.into_ptr()
    }
}

macro_rules! outcomes {
    ($($type:ty => $raw:ty = $convert:expr;)+) => {$(
        impl Outcome for $type {
            type Raw = $raw;
            const FAILURE: $raw = -1;
            #[inline(always)]
            fn into_raw(self) -> $raw {
                $convert(self)
            }
        }
    )+};
}
outcomes! {
    () => c_int = |()| 0;
    bool => c_int = c_int::from;
    isize => isize = |length| length;
}

/// Runs the body of a slot, and sets any exception.
///
/// # Safety
/// The thread holds the GIL.
#[inline(always)]
pub unsafe fn guarded<'py, T: Outcome>(body: impl FnOnce(Python<'py>) -> PyResult<T>) -> T::Raw {
    #[cold]
    fn restore(error: Option<PyErr>) {
        let error =
            error.unwrap_or_else(|| PanicException::new_err("isobit has met a fault of its own"));
        Python::attach(|py| error.restore(py));
    }
    // Not knowing that the GIL is held, PyO3 puts off freeing what a slot drops until it next attaches.
    static CALLS: AtomicU8 = AtomicU8::new(0);
    CALLS.store(CALLS.load(Relaxed).wrapping_add(1), Relaxed);
    if CALLS.load(Relaxed) == 0 {
        Python::attach(|_| ());
    }
    // SAFETY: the caller's terms.
    let py = unsafe { Python::assume_attached() };
    let run = || body(py).map(T::into_raw).map_err(|error| restore(Some(error)));
    let outcome = catch_unwind(AssertUnwindSafe(run)).map_err(|_| restore(None));
    outcome.flatten().unwrap_or(T::FAILURE)
}

/// A slot that calls `$body` with its objects, and then with any other parameters as they are.
macro_rules! slot {
    (($($object:ident),+ $(; $($other:ident: $type:ty),+)?) -> $raw:ty, $body:expr) => {{
        unsafe extern "C" fn slot($($object: *mut pyo3::ffi::PyObject),+ $($(, $other: $type)+)?) -> $raw {
            let body = $body;
            // SAFETY: Python calls a slot with the GIL and with live objects.
            unsafe {
                $crate::array::slots::guarded(|py| {
                    body($(&*pyo3::Borrowed::from_ptr(py, $object)),+ $($(, $other)+)?)
                })
            }
        }
        slot as *mut std::ffi::c_void
    }};
    (($($parameters:tt)+), $body:expr) => {
        $crate::array::slots::slot!(($($parameters)+) -> *mut pyo3::ffi::PyObject, $body)
    };
}
pub(super) use slot;

/// An object that Python has passed, unless it passed null.
///
/// # Safety
/// The pointer is null or live.
#[inline]
pub unsafe fn optional(py: Python<'_>, pointer: *mut PyObject) -> Option<Object<'_>> {
    // SAFETY: the caller's terms.
    unsafe { Bound::from_borrowed_ptr_or_opt(py, pointer) }
}

/// The arguments of a method.
pub struct Arguments<'a, 'py> {
    pub positional: &'a [Object<'py>],
    names: Option<Object<'py>>,
    named: &'a [Object<'py>],
}

impl<'a, 'py> Arguments<'a, 'py> {
    /// # Safety
    /// These are the parameters of a `METH_FASTCALL | METH_KEYWORDS` function, during its call.
    #[inline]
    pub unsafe fn new(
        py: Python<'py>,
        values: *const *mut PyObject,
        count: isize,
        names: *mut PyObject,
    ) -> Self {
        // SAFETY: the caller's terms. A `Bound` is a transparent pointer, and these are never dropped.
        unsafe {
            let total = count + if names.is_null() { 0 } else { ffi::PyTuple_Size(names) };
            let all = if total == 0 {
                &[]
            } else {
                std::slice::from_raw_parts(values.cast(), total as usize)
            };
            let (positional, named) = all.split_at(count as usize);
            Self { positional, names: optional(py, names), named }
        }
    }

    /// The same without the positional ones.
    pub fn keywords(&self) -> Self {
        Self { positional: &[], names: self.names.clone(), named: self.named }
    }

    /// The argument for each parameter, unless it is missing or `None`.
    pub fn bind<const N: usize>(
        &self,
        parameters: [&str; N],
    ) -> PyResult<[Option<&'a Object<'py>>; N]> {
        let mut bound = [None; N];
        self.fill(&parameters, &mut bound).map(|()| bound)
    }

    fn fill(&self, parameters: &[&str], bound: &mut [Option<&'a Object<'py>>]) -> PyResult<()> {
        let given = |value: &'a Object<'py>| Some(value).filter(|value| !value.is_none());
        let count = self.positional.len();
        if count > parameters.len() {
            raise!(
                PyTypeError,
                "the method takes at most {} arguments ({count} given)",
                parameters.len()
            );
        }
        bound.iter_mut().zip(self.positional).for_each(|(own, value)| *own = given(value));
        let Some(names) = &self.names else { return Ok(()) };
        for (name, value) in names.cast::<PyTuple>()?.iter().zip(self.named) {
            let name = name.cast::<PyString>()?.to_str()?;
            match parameters.iter().position(|&own| own == name) {
                Some(place) if place >= count => bound[place] = given(value),
                Some(_) => {
                    raise!(PyTypeError, "the method got multiple values for argument '{name}'")
                }
                None => {
                    raise!(PyTypeError, "the method got an unexpected keyword argument '{name}'")
                }
            }
        }
        Ok(())
    }
}

/// The definition of a method whose body takes the object and its [`Arguments`].
macro_rules! method {
    ($name:literal, $body:path, $doc:literal) => {{
        use pyo3::ffi::{self, PyObject};
        unsafe extern "C" fn method(
            this: *mut PyObject,
            values: *const *mut PyObject,
            count: isize,
            names: *mut PyObject,
        ) -> *mut PyObject {
            // SAFETY: Python calls a method with the GIL, in the convention that its flags name.
            unsafe {
                $crate::array::slots::guarded(|py| {
                    let arguments = $crate::array::slots::Arguments::new(py, values, count, names);
                    $body(&pyo3::Borrowed::from_ptr(py, this), &arguments)
                })
            }
        }
        ffi::PyMethodDef {
            ml_name: $name.as_ptr(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: method },
            ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
            ml_doc: $doc.as_ptr(),
        }
    }};
}
pub(super) use method;

pub type Getter = for<'py> fn(&Object<'py>) -> PyResult<Object<'py>>;
pub type Setter = for<'py> fn(&Object<'py>, &Object<'py>) -> PyResult<()>;

/// An attribute's name, how it is read, and how it is set if it can be.
pub struct Attribute(pub &'static CStr, pub Getter, pub Option<Setter>);

impl Attribute {
    fn definition(&'static self) -> ffi::PyGetSetDef {
        unsafe extern "C" fn get(this: *mut PyObject, attribute: *mut c_void) -> *mut PyObject {
            // SAFETY: Python calls it with the GIL, a live object, and the definition's closure.
            unsafe {
                guarded(|py| (*attribute.cast::<Attribute>()).1(&Borrowed::from_ptr(py, this)))
            }
        }
        unsafe extern "C" fn set(
            this: *mut PyObject,
            value: *mut PyObject,
            attribute: *mut c_void,
        ) -> c_int {
            // SAFETY: likewise.
            unsafe {
                guarded(|py| match ((*attribute.cast::<Attribute>()).2, optional(py, value)) {
                    (Some(set), Some(value)) => set(&Borrowed::from_ptr(py, this), &value),
                    _ => raise!(PyAttributeError, "an array's attribute cannot be deleted"),
                })
            }
        }
        ffi::PyGetSetDef {
            name: self.0.as_ptr(),
            get: Some(get),
            set: self.2.map(|_| set as ffi::setter),
            doc: std::ptr::null(),
            closure: std::ptr::from_ref(self).cast_mut().cast(),
        }
    }
}

/// A class in the making. Its tables last as long as the process.
#[derive(Default)]
pub struct Class(Vec<ffi::PyType_Slot>);

impl Class {
    pub fn slot(&mut self, slot: c_int, pfunc: *mut c_void) {
        self.0.push(ffi::PyType_Slot { slot, pfunc });
    }

    /// A slot that is a table, which an empty entry ends.
    pub fn table<T: Default>(&mut self, slot: c_int, entries: impl IntoIterator<Item = T>) {
        let table: Vec<_> = entries.into_iter().chain([T::default()]).collect();
        self.slot(slot, table.leak().as_mut_ptr().cast());
    }

    pub fn attributes(&mut self, attributes: &'static [Attribute]) {
        self.table(ffi::Py_tp_getset, attributes.iter().map(Attribute::definition));
    }

    /// The class, whose instances have `size` bytes, or with 0 as many as those of its base.
    ///
    /// # Safety
    /// Each slot has the signature that Python calls it with, and suits such instances.
    pub unsafe fn finish<'py>(
        mut self,
        name: &'static CStr,
        size: usize,
        flags: std::ffi::c_ulong,
        base: &Object<'py>,
    ) -> PyResult<Object<'py>> {
        self.slot(0, std::ptr::null_mut());
        let mut specification = ffi::PyType_Spec {
            name: name.as_ptr(),
            basicsize: size as c_int,
            itemsize: 0,
            flags: (ffi::Py_TPFLAGS_DEFAULT | flags) as c_uint,
            slots: self.0.as_mut_ptr(),
        };
        // SAFETY: the caller's terms. The call gives a new reference or sets an exception.
        unsafe {
            let class = ffi::PyType_FromSpecWithBases(&raw mut specification, base.as_ptr());
            Bound::from_owned_ptr_or_err(base.py(), class)
        }
    }
}

/// A new instance of a class with no garbage collection. All but its header is left to fill.
///
/// # Safety
/// Its instances have `size` bytes, and `PyObject_Free` frees them.
#[inline(always)]
pub unsafe fn allocate(class: *mut ffi::PyTypeObject, size: usize) -> PyResult<*mut PyObject> {
    // SAFETY: the caller's terms.
    unsafe {
        let object = ffi::PyObject_Malloc(size);
        if object.is_null() {
            return Err(crate::error::out_of_memory());
        }
        Ok(ffi::PyObject_Init(object.cast(), class))
    }
}

/// A value that only the holder of the GIL uses.
pub struct UnderGil<T>(pub T);

// SAFETY: each use takes a `Python` or an object that is bound to one, and the module's ABI has a GIL.
unsafe impl<T> Send for UnderGil<T> {}
// SAFETY: likewise.
unsafe impl<T> Sync for UnderGil<T> {}
