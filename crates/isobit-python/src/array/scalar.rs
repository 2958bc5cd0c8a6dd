//! Single elements. Each class derives from NumPy's, whose layout, printing and conversions it
//! keeps, and has isobit's arithmetic.
#![allow(unsafe_code)]

use std::ffi::{CString, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use isobit::{DType, Kind};
use isobit_lazy::short::Real;
use isobit_lazy::{Argument, Array, DeviceId, Element, short};
use numpy::PyArrayDescrMethods;
use pyo3::ffi::{self, PyObject, PyTypeObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::object::{Ndarray, wrap};
use super::slots::{Attribute, Class, UnderGil, optional, slot};
use super::spares::Spares;
use super::{Object, creation, engine, operand, operators};
use crate::error::raise;
use crate::ndarray::descriptor_of;

/// The types that have scalars, the commonest first.
const TYPES: [DType; 14] = {
    use DType::*;
    [F64, I64, Bool, I32, F32, C128, U8, U32, U64, I8, I16, U16, F16, C64]
};

type Classes = [AtomicPtr<PyTypeObject>; DType::ALL.len()];

/// For each type, our class and NumPy's.
static OURS: Classes = [const { AtomicPtr::new(null_mut()) }; _];
static NUMPYS: Classes = [const { AtomicPtr::new(null_mut()) }; _];
/// The only two bools.
static TRUTHS: [AtomicPtr<PyObject>; 2] = [const { AtomicPtr::new(null_mut()) }; _];

/// In NumPy's scalars, the value follows the header.
const VALUE: usize = size_of::<PyObject>();
/// No scalar is larger, and one size suits Python's allocator best.
const SIZE: usize = VALUE + 16;

static SPARES: UnderGil<Spares> = Spares::of_size(SIZE);

#[inline(always)]
fn dtype_in(classes: &Classes, class: *mut PyTypeObject) -> Option<DType> {
    TYPES.into_iter().find(|&dtype| classes[dtype as usize].load(Relaxed) == class)
}

/// The type of one of our scalar classes, or of NumPy's.
#[inline]
pub fn dtype_of_class(class: *mut PyTypeObject) -> Option<DType> {
    dtype_in(&OURS, class).or_else(|| dtype_in(&NUMPYS, class))
}

/// The value of one of our scalars, or of NumPy's.
#[inline]
pub fn element_of(object: &Object) -> Option<Element> {
    let dtype = dtype_of_class(object.get_type_ptr())?;
    // SAFETY: that is where NumPy's C interface has a scalar's value.
    Some(unsafe { short::read(dtype, object.as_ptr().cast::<u8>().add(VALUE)) })
}

/// The same, if operators have a quick way for it.
#[inline(always)]
pub fn real_of(object: &Object) -> Option<Real> {
    let dtype = dtype_of_class(object.get_type_ptr())?;
    // SAFETY: as above.
    unsafe { Real::read(dtype, object.as_ptr().cast::<u8>().add(VALUE)) }
}

/// The value of one of our scalars, if it has this type.
#[inline(always)]
pub fn element_if(object: &Object, dtype: DType) -> Option<Element> {
    // SAFETY: as above.
    (object.get_type_ptr() == OURS[dtype as usize].load(Relaxed))
        .then(|| unsafe { short::read(dtype, object.as_ptr().cast::<u8>().add(VALUE)) })
}

/// The value of one of our `float64`.
#[inline(always)]
pub fn double_of(object: &Object) -> Option<f64> {
    element_if(object, DType::F64)
        .map(|element| f64::from_bits(u128::from_le_bytes(element.bytes) as u64))
}

/// The scalar for an element. bf16 has none, and gets an array with no axes.
#[inline(always)]
pub fn scalar<'py>(py: Python<'py>, element: &Element) -> PyResult<Object<'py>> {
    match element.dtype {
        DType::Bool => {
            let truth = TRUTHS[usize::from(element.bytes[0] != 0)].load(Relaxed);
            // SAFETY: the two are never freed.
            Ok(unsafe { Bound::from_borrowed_ptr(py, truth) })
        }
        DType::BF16 => wrap(py, Array::from_element(*element, DeviceId::DEFAULT)),
        _ => new(py, element),
    }
}

#[inline(always)]
fn new<'py>(py: Python<'py>, element: &Element) -> PyResult<Object<'py>> {
    // SAFETY: the size is at least the class's, and `deallocate` frees it.
    unsafe {
        let object = SPARES.0.take(OURS[element.dtype as usize].load(Relaxed))?;
        object
            .cast::<u8>()
            .add(VALUE)
            .cast::<u128>()
            .write_unaligned(u128::from_ne_bytes(element.bytes));
        Ok(Bound::from_owned_ptr(py, object))
    }
}

unsafe extern "C" fn deallocate(object: *mut PyObject) {
    // SAFETY: Python calls this once, with the GIL, for an instance that nothing refers to.
    unsafe { SPARES.0.give(object) }
}

/// An instance that other code makes has the size of ours, since its memory may become one.
unsafe extern "C" fn allocate(class: *mut PyTypeObject, _items: ffi::Py_ssize_t) -> *mut PyObject {
    // SAFETY: Python calls this with the GIL and a live class. Given null, `PyObject_Init` raises MemoryError.
    unsafe { ffi::PyObject_Init(ffi::PyObject_Calloc(1, SIZE).cast(), class) }
}

/// NumPy's own test knows only its own `True_`.
extern "C" fn is_true(object: *mut PyObject) -> c_int {
    (object == TRUTHS[1].load(Relaxed)).into()
}

/// `float64(x)` and the like: a scalar, or for a sequence an array.
fn construct<'py>(
    class: &Object<'py>,
    arguments: &Object<'py>,
    keywords: *mut PyObject,
) -> PyResult<Object<'py>> {
    let py = class.py();
    let Some(dtype) = dtype_of_class(class.as_ptr().cast()) else {
        raise!(PyTypeError, "{class} is no class of scalars");
    };
    let arguments = arguments.cast::<PyTuple>()?;
    let only = arguments.get_item(0).ok().filter(|_| arguments.len() == 1 && keywords.is_null());
    if let Some(element) = only.as_ref().and_then(operand::plain).and_then(|value| match value {
        Argument::Number(number) => super::store::number_in(number, dtype).ok(),
        _ => short::converted(&value, dtype),
    }) {
        return scalar(py, &element);
    }
    // NumPy reads texts and lists, and words the errors.
    let value = match only.filter(|only| Ndarray::of(only).is_some()) {
        Some(array) => array,
        None => {
            // SAFETY: `tp_new` is given a dict or null.
            let keywords = unsafe { optional(py, keywords) };
            let keywords =
                keywords.as_ref().map(|keywords| keywords.cast::<PyDict>()).transpose()?;
            descriptor_of(py, dtype)?.typeobj().call(arguments, keywords)?
        }
    };
    let array = creation::to_array(&value, Some(dtype))?;
    engine::result(
        py,
        creation::copied(py, Ndarray::from(&array)?.array(), dtype, creation::MemoryOrder::Keep)?,
    )
}

/// The real part, or with `index` 1 the imaginary one.
fn part<'py>(this: &Object<'py>, index: usize) -> PyResult<Object<'py>> {
    let Some(Element { dtype, bytes }) = element_of(this) else {
        raise!(PyTypeError, "{this} is no scalar")
    };
    let mut part = Element { dtype: dtype.real(), bytes: [0; 16] };
    let size = part.dtype.size();
    if index == 0 || dtype.kind() == Kind::Complex {
        part.bytes[..size].copy_from_slice(&bytes[index * size..][..size]);
    }
    scalar(this.py(), &part)
}

const ATTRIBUTES: &[Attribute] = &[
    Attribute(c"real", |this| part(this, 0), None),
    Attribute(c"imag", |this| part(this, 1), None),
    Attribute(
        c"device",
        |this| Ok(engine::default_device(this.py())?.into_pyobject(this.py())?.into_any()),
        None,
    ),
];

/// The class for the name of each type.
pub fn create_classes(py: Python<'_>) -> PyResult<Bound<'_, PyDict>> {
    let classes = PyDict::new(py);
    for dtype in TYPES {
        let base = descriptor_of(py, dtype)?.typeobj();
        let size: usize = base.getattr("__basicsize__")?.extract()?;
        if !(VALUE + dtype.size()..=SIZE).contains(&size) {
            raise!(PyImportError, "the scalars of this NumPy are not laid out as those of NumPy 2");
        }
        let mut class = Class::default();
        class.slot(ffi::Py_tp_new, slot!((class, arguments; keywords: *mut PyObject), construct));
        class.slot(ffi::Py_tp_alloc, allocate as *mut c_void);
        class.slot(ffi::Py_tp_dealloc, deallocate as *mut c_void);
        // SAFETY: the base is a live class. One that compares in its own way inherits no hash.
        class.slot(ffi::Py_tp_hash, unsafe {
            ffi::PyType_GetSlot(base.as_type_ptr(), ffi::Py_tp_hash)
        });
        if dtype == DType::Bool {
            class.slot(ffi::Py_nb_bool, is_true as *mut c_void);
        }
        class.attributes(ATTRIBUTES);
        operators::add_operators(&mut class);
        let name = CString::new(format!("isobit.numpy.{}", dtype.numpy_name()))?;
        // SAFETY: the slots take any objects, but for `deallocate`, which suits NumPy's scalars.
        let class = unsafe { class.finish(Box::leak(name.into_boxed_c_str()), 0, 0, &base) }?;
        classes.set_item(dtype.numpy_name(), &class)?;
        OURS[dtype as usize].store(class.into_ptr().cast(), Relaxed);
        NUMPYS[dtype as usize].store(base.into_ptr().cast(), Relaxed);
    }
    for (truth, value) in TRUTHS.iter().zip([0_u128, 1]) {
        let element = Element { dtype: DType::Bool, bytes: value.to_le_bytes() };
        truth.store(new(py, &element)?.into_ptr(), Relaxed);
    }
    Ok(classes)
}
