//! Python's operators on arrays and scalars.
#![allow(unsafe_code)]

use std::ffi::c_int;

use isobit::DType;
use isobit_lazy::short::{self, Operator, Real, Term};
use isobit_lazy::{Argument, Array, Element};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use pyo3::{ffi, intern};

use super::calls::{self, Known, NoAxes};
use super::engine::engine;
use super::object::{Ndarray, wrap};
use super::operand::{float, made_plain, overrides, plain, real, with_operands};
use super::slots::{Class, slot};
use super::{Object, creation, scalar, store};
use crate::casting::Casting;

fn not_implemented(py: Python<'_>) -> PyResult<Object<'_>> {
    Ok(py.NotImplemented().into_bound(py))
}

fn unary<'py>(operator: Known, x: &Object<'py>) -> PyResult<Object<'py>> {
    with_operands(&[x], |arguments| calls::elementwise(x.py(), operator.function(), arguments))
}

/// The short path's name for an operator.
#[inline(always)]
fn quick(operator: Known) -> Option<Operator> {
    macro_rules! operators {
        ($($name:ident)+) => {
            match operator {
                $(Known::$name => Some(Operator::$name),)+
                _ => None,
            }
        };
    }
    operators!(Add Subtract Multiply Divide FloorDivide Remainder And Or Xor ShiftLeft
        ShiftRight Less LessEqual Equal NotEqual Greater GreaterEqual)
}

#[inline(always)]
fn of_reals(py: Python<'_>, operator: Known, x: Real, y: Real) -> Option<PyResult<Object<'_>>> {
    let (dtype, bits) = x.operate(quick(operator)?, y)?;
    Some(scalar::scalar(py, &Element { dtype, bytes: u128::from(bits).to_le_bytes() }))
}

/// An operator whose operands may well be single numbers.
#[inline(always)]
fn of_scalars<'py>(operator: Known, a: &Object<'py>, b: &Object<'py>) -> PyResult<Object<'py>> {
    let double = |object: &Object| scalar::double_of(object).or_else(|| float(object));
    // One of the two is ours, so the result is an f64.
    let typed = |value| Real::Float(Some(DType::F64), value);
    if let Some(x) = double(a)
        && let Some(y) = double(b)
        && let Some(outcome) = of_reals(a.py(), operator, typed(x), typed(y))
    {
        return outcome;
    }
    if let Some(x) = real(a)
        && let Some(y) = real(b)
        && let Some(outcome) = of_reals(a.py(), operator, x, y)
    {
        return outcome;
    }
    binary(operator, a, b)
}

#[inline(always)]
fn term<'a>(object: &'a Object) -> Option<Term<'a>> {
    match Ndarray::exactly(object) {
        Some(array) => Some(Term::Array(array.array())),
        None => real(object).map(Term::Real),
    }
}

/// Whether arithmetic on an array is done at its line.
#[inline(always)]
fn is_prompt(py: Python, array: &Array) -> bool {
    array.size() <= short::LIMIT || engine(py).is_ok_and(|engine| engine.skips_recording(array))
}

/// An operator with an array.
#[inline(never)]
fn of_arrays<'py>(operator: Known, a: &Object<'py>, b: &Object<'py>) -> PyResult<Object<'py>> {
    let py = a.py();
    if let Some(quick) = quick(operator)
        && let Some(x) = term(a)
        && let Some(y) = term(b)
        && let Some(result) = short::combined(quick, x, y, |array| is_prompt(py, array))
    {
        return wrap(py, result);
    }
    binary(operator, a, b)
}

fn matrix_product<'py>(a: &Object<'py>, b: &Object<'py>) -> PyResult<Object<'py>> {
    match (Ndarray::exactly(a), Ndarray::exactly(b)) {
        (Some(x), Some(y)) => {
            calls::product(a.py(), &[Argument::Array(x.array()), Argument::Array(y.array())])
        }
        _ => binary(Known::Matmul, a, b),
    }
}

#[inline(never)]
fn binary<'py>(operator: Known, a: &Object<'py>, b: &Object<'py>) -> PyResult<Object<'py>> {
    let py = a.py();
    let (Some(first), Some(second)) = (plain(a), plain(b)) else { return mixed(operator, a, b) };
    let arguments = &[first, second];
    match operator {
        Known::Matmul => calls::product(py, arguments),
        Known::Divmod => {
            let part = |part: Known| calls::elementwise(py, part.function(), arguments);
            Ok(PyTuple::new(py, [part(Known::FloorDivide)?, part(Known::Remainder)?])?.into_any())
        }
        _ => calls::elementwise(py, operator.function(), arguments),
    }
}

/// An operator with a list, another library's array, or something that is no array at all.
#[cold]
fn mixed<'py>(operator: Known, a: &Object<'py>, b: &Object<'py>) -> PyResult<Object<'py>> {
    let py = a.py();
    let (ours, other) = if plain(a).is_some() { (a, b) } else { (b, a) };
    let is_sequence = other.is_instance_of::<PyList>() || other.is_instance_of::<PyTuple>();
    let is_repetition =
        operator == Known::Multiply && is_sequence && scalar::element_of(ours).is_some();
    let is_numpys = other.is_instance_of::<numpy::PyUntypedArray>();
    let has_priority =
        !is_sequence && !is_numpys && other.hasattr(intern!(py, "__array_priority__"))?;
    // On the left, such an object has had its turn.
    if is_repetition || ours.is(a) && (overrides(other)? || has_priority) {
        return not_implemented(py);
    }
    match (made_plain(a), made_plain(b)) {
        (Ok(a), Ok(b)) => binary(operator, &a, &b),
        (Err(error), _) | (_, Err(error)) if !error.is_instance_of::<PyTypeError>(py) => Err(error),
        _ if other.is_none()
            && Ndarray::of(ours).is_some()
            && matches!(operator, Known::Equal | Known::NotEqual) =>
        {
            let answers = creation::empty_like(
                ours,
                Some(&py.get_type::<pyo3::types::PyBool>()),
                None,
                None,
            )?;
            let answer = Argument::Number((operator == Known::NotEqual).into());
            let answers = Ndarray::from(&answers)?.array();
            store::store(py, answers, &answer)?;
            super::engine::result(py, answers.clone())
        }
        _ => not_implemented(py),
    }
}

#[inline(never)]
fn in_place<'py>(
    operator: Known,
    this: &Object<'py>,
    other: &Object<'py>,
) -> PyResult<Object<'py>> {
    let py = this.py();
    let target = Ndarray::from(this)?.target()?;
    if let Some(quick) = quick(operator)
        && let Some(y) = term(other)
        && short::update(target, quick, y, |array| is_prompt(py, array))
    {
        return Ok(this.clone());
    }
    let Some(second) = plain(other) else {
        let refuses =
            other.get_type().getattr_opt("__array_ufunc__")?.is_some_and(|hook| hook.is_none());
        return if refuses {
            not_implemented(py)
        } else {
            in_place(operator, this, &made_plain(other)?)
        };
    };
    let arguments = &[Argument::Array(target), second];
    if operator == Known::Matmul {
        let product = calls::apply(py, operator.function(), arguments, &[], NoAxes::Array)?;
        store::store_result(py, target, Ndarray::from(&product)?.array(), Casting::SameKind)?;
    } else {
        store::map_into(py, target, operator.function(), arguments)?;
    }
    Ok(this.clone())
}

fn power<'py>(a: &Object<'py>, b: &Object<'py>, modulus: &Object<'py>) -> PyResult<Object<'py>> {
    if modulus.is_none() { binary(Known::Power, a, b) } else { not_implemented(a.py()) }
}

fn compare<'py>(a: &Object<'py>, b: &Object<'py>, comparison: c_int) -> PyResult<Object<'py>> {
    let operator = match comparison {
        ffi::Py_LT => Known::Less,
        ffi::Py_LE => Known::LessEqual,
        ffi::Py_EQ => Known::Equal,
        ffi::Py_NE => Known::NotEqual,
        ffi::Py_GT => Known::Greater,
        _ => Known::GreaterEqual,
    };
    either(operator, a, b)
}

#[inline(always)]
fn either<'py>(operator: Known, a: &Object<'py>, b: &Object<'py>) -> PyResult<Object<'py>> {
    let has_array = Ndarray::exactly(a).is_some() || Ndarray::exactly(b).is_some();
    if has_array { of_arrays(operator, a, b) } else { of_scalars(operator, a, b) }
}

/// Fills slots that each call `$body` with an operator and the objects.
macro_rules! operators {
    ($class:ident, $body:ident $objects:tt: $($slot:ident $operator:ident),+) => {
        $(operators!(@one $class, $body $objects $slot $operator);)+
    };
    (@one $class:ident, $body:ident ($($object:ident),+) $slot:ident $operator:ident) => {{
        #[inline(always)]
        fn body<'py>($($object: &Object<'py>),+) -> PyResult<Object<'py>> {
            $body(Known::$operator, $($object),+)
        }
        $class.slot(ffi::$slot, slot!(($($object),+), body));
    }};
}

/// Those of arrays and scalars alike.
pub fn add_operators(class: &mut Class) {
    operators!(class, unary(x): Py_nb_negative Negative, Py_nb_positive Positive,
        Py_nb_absolute Absolute, Py_nb_invert Invert);
    operators!(class, either(a, b): Py_nb_add Add, Py_nb_subtract Subtract, Py_nb_multiply Multiply,
        Py_nb_true_divide Divide, Py_nb_floor_divide FloorDivide, Py_nb_remainder Remainder,
        Py_nb_divmod Divmod, Py_nb_and And, Py_nb_or Or, Py_nb_xor Xor, Py_nb_lshift ShiftLeft,
        Py_nb_rshift ShiftRight);
    class.slot(ffi::Py_nb_power, slot!((a, b, modulus), power));
    class.slot(ffi::Py_tp_richcompare, slot!((a, b; comparison: c_int), compare));
}

/// Those of arrays alone.
pub fn add_array_operators(class: &mut Class) {
    fn power_in_place<'py>(
        this: &Object<'py>,
        other: &Object<'py>,
        _modulus: &Object,
    ) -> PyResult<Object<'py>> {
        in_place(Known::Power, this, other)
    }
    class.slot(ffi::Py_nb_matrix_multiply, slot!((a, b), matrix_product));
    operators!(class, in_place(this, other): Py_nb_inplace_add Add, Py_nb_inplace_subtract Subtract,
        Py_nb_inplace_multiply Multiply, Py_nb_inplace_true_divide Divide,
        Py_nb_inplace_floor_divide FloorDivide, Py_nb_inplace_remainder Remainder,
        Py_nb_inplace_and And, Py_nb_inplace_or Or, Py_nb_inplace_xor Xor,
        Py_nb_inplace_lshift ShiftLeft, Py_nb_inplace_rshift ShiftRight,
        Py_nb_inplace_matrix_multiply Matmul);
    class.slot(ffi::Py_nb_inplace_power, slot!((this, other, modulus), power_in_place));
}
