//! Calls of the formula language's functions: at once where the work is short, and else recorded.

use std::sync::OnceLock;

use isobit::{DType, Kind, Scalar};
use isobit_lazy::short::{self, Reduction, Value};
use isobit_lazy::{Argument, Array, DeviceId, Function};
use numpy::PyArrayDescr;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyEllipsis, PySlice, PyString, PyTuple, PyType};
use smallvec::SmallVec;

use super::engine::{engine, failed, make_ready, result};
use super::object::wrap;
use super::scalar::scalar;
use super::{Object, creation, operand};
use crate::error::{raise, raised};

macro_rules! known {
    ($($variant:ident $name:literal),+) => {
        /// The functions that this module calls itself.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Known { $($variant),+ }

        const NAMES: [&str; [$($name),+].len()] = [$($name),+];
    };
}
known!(
    Add "add", Subtract "subtract", Multiply "multiply", Divide "divide", FloorDivide "floor_divide",
    Remainder "remainder", Divmod "divmod", Power "pow", Matmul "matmul", And "bitwise_and",
    Or "bitwise_or", Xor "bitwise_xor", ShiftLeft "left_shift", ShiftRight "right_shift", Less "less",
    LessEqual "less_equal", Equal "equal", NotEqual "not_equal", Greater "greater",
    GreaterEqual "greater_equal", Negative "negative", Positive "positive", Absolute "abs",
    Invert "invert", Square "square", Sqrt "sqrt", Reciprocal "reciprocal", Where "where", Take "take",
    Any "any", Dot "dot"
);

impl Known {
    #[inline]
    pub fn function(self) -> Function {
        static FUNCTIONS: OnceLock<[Function; NAMES.len()]> = OnceLock::new();
        let find =
            || NAMES.map(|name| Function::named(name).expect("the language has these functions"));
        FUNCTIONS.get_or_init(find)[self as usize]
    }
}

/// As in NumPy, some powers of floats are the cheaper functions that they stand for.
#[inline]
pub fn simplified<'a, 'b>(
    function: Function,
    arguments: &'a [Argument<'b>],
) -> (Function, &'a [Argument<'b>]) {
    let ([base, Argument::Number(exponent)], true) =
        (arguments, function == Known::Power.function())
    else {
        return (function, arguments);
    };
    let kind = match base {
        Argument::Array(array) => array.dtype().kind(),
        Argument::Element(element) => element.dtype.kind(),
        _ => Kind::Bool,
    };
    let simpler = match (kind, *exponent) {
        (Kind::Bool, _) => None,
        (_, Scalar::Int(2)) | (Kind::Float | Kind::Complex, Scalar::Float(2.0)) => {
            Some(Known::Square)
        }
        (Kind::Float, Scalar::Float(0.5)) => Some(Known::Sqrt),
        (Kind::Float, Scalar::Int(-1) | Scalar::Float(-1.0)) => Some(Known::Reciprocal),
        (Kind::Float, Scalar::Int(1) | Scalar::Float(1.0)) => Some(Known::Positive),
        _ => None,
    };
    simpler.map_or((function, arguments), |simpler| (simpler.function(), &arguments[..1]))
}

/// Whether the arguments are short, in which case their arrays are computed and on the host.
#[inline]
pub fn are_short(py: Python, arguments: &[Argument]) -> PyResult<bool> {
    if !short::is_short(arguments) {
        return Ok(false);
    }
    for array in short::arrays(arguments) {
        if !make_ready(py, array)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// An elementwise function with one result, as an array.
#[inline]
pub fn mapped(py: Python, function: Function, arguments: &[Argument]) -> PyResult<Array> {
    let (function, arguments) = simplified(function, arguments);
    if are_short(py, arguments)?
        && let Some(array) = short::elementwise(function, arguments)
    {
        return Ok(array);
    }
    engine(py)?.elementwise(function, arguments).map_err(failed)
}

/// [`mapped`], as NumPy gives it.
#[inline]
pub fn elementwise<'py>(
    py: Python<'py>,
    function: Function,
    arguments: &[Argument],
) -> PyResult<Object<'py>> {
    if short::arrays(arguments).next().is_none() {
        let (function, arguments) = simplified(function, arguments);
        if let Some(element) = short::element(function, arguments) {
            return scalar(py, &element);
        }
    }
    result(py, mapped(py, function, arguments)?)
}

/// What becomes of a result with no axes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoAxes {
    Scalar,
    Array,
}

impl NoAxes {
    #[inline]
    fn deliver(self, py: Python<'_>, value: Value) -> PyResult<Object<'_>> {
        match (value, self) {
            (Value::Element(element), Self::Scalar) => scalar(py, &element),
            (Value::Element(element), Self::Array) => {
                wrap(py, Array::from_element(element, DeviceId::DEFAULT))
            }
            (Value::Array(array), Self::Scalar) => result(py, array),
            (Value::Array(array), Self::Array) => wrap(py, array),
        }
    }
}

/// `a @ b` at once, if it is brief and neither operand is large and pending.
#[inline]
fn short_product(py: Python, a: &Array, b: &Array) -> PyResult<Option<Value>> {
    /// Fusing a smaller operand saves less than planning for its shape would cost.
    const MOST_COMPUTED: u64 = 1 << 14;
    for array in [a, b] {
        if array.ready().is_none() && !(array.size() <= MOST_COMPUTED && make_ready(py, array)?) {
            return Ok(None);
        }
    }
    if a.dtype() == b.dtype() {
        return Ok(short::product(a, b));
    }
    let dtype = a.dtype().promote(b.dtype());
    let is_brief = |array: &Array| array.dtype() == dtype || array.size() <= short::LIMIT;
    if dtype.kind() < Kind::Float || !is_brief(a) || !is_brief(b) {
        return Ok(None);
    }
    let promoted = |array: &Array| match array.dtype() == dtype {
        true => Ok(array.clone()),
        false => creation::copied(py, array, dtype, creation::MemoryOrder::C),
    };
    Ok(short::product(&promoted(a)?, &promoted(b)?))
}

/// `a @ b`.
#[inline]
pub fn product<'py>(py: Python<'py>, arguments: &[Argument]) -> PyResult<Object<'py>> {
    if let [Argument::Array(a), Argument::Array(b)] = *arguments
        && let Some(value) = short_product(py, a, b)?
    {
        return NoAxes::Scalar.deliver(py, value);
    }
    planned(py, Known::Matmul.function(), arguments, &[], NoAxes::Scalar)
}

/// The axes that a reduction's `axis` names, as bits, if it is legal.
fn axes_of(axis: &Argument, rank: usize) -> Option<u64> {
    let bit = |axis: &Argument| match *axis {
        Argument::Number(Scalar::Int(axis)) if (-(rank as i128)..rank as i128).contains(&axis) => {
            Some(1_u64 << if axis < 0 { axis + rank as i128 } else { axis })
        }
        _ => None,
    };
    match axis {
        Argument::None => Some(u64::MAX),
        Argument::Tuple(axes) => axes.iter().try_fold(0, |bits, axis| {
            bit(axis).filter(|bit| bits & bit == 0).map(|bit| bits | bit)
        }),
        _ => bit(axis),
    }
}

fn short_reduction(
    py: Python,
    function: Function,
    arguments: &[Argument],
    keywords: &[(&str, Argument)],
) -> PyResult<Option<Value>> {
    let name = function.name();
    let (x, mut axis) = match arguments {
        [Argument::Array(x)] => (*x, &Argument::None),
        [Argument::Array(x), axis] if name != "nrm2" => (*x, axis),
        _ => return Ok(None),
    };
    let mut keepdims = false;
    let mut ddof = 0;
    for (keyword, value) in keywords {
        match (*keyword, value) {
            ("axis", _) if arguments.len() == 1 => axis = value,
            ("keepdims", &Argument::Number(Scalar::Bool(truth))) => keepdims = truth,
            ("ddof", &Argument::Number(Scalar::Int(count @ 0..=0xffff)))
                if matches!(name, "var" | "std") =>
            {
                ddof = count as u64;
            }
            _ => return Ok(None),
        }
    }
    let reduction = Reduction::named(name, ddof);
    let Some((reduction, axes)) = reduction.zip(axes_of(axis, x.shape().len())) else {
        return Ok(None);
    };
    if !reduction.suits(x, axes) {
        return engine(py)?
            .reduce_new_shape(function, reduction, x, axes, keepdims)
            .map_err(failed);
    }
    // What is pending and not short is better fused into the reduction.
    let is_ready = x.ready().is_some() || x.size() <= short::LIMIT && make_ready(py, x)?;
    Ok(is_ready.then(|| short::reduce(reduction, x, axes, keepdims)).flatten())
}

/// Any function.
pub fn apply<'py>(
    py: Python<'py>,
    function: Function,
    arguments: &[Argument],
    keywords: &[(&str, Argument)],
    no_axes: NoAxes,
) -> PyResult<Object<'py>> {
    let is_vector = |array: &Array| array.shape().len() == 1;
    let quick = match *arguments {
        _ if function.is_elementwise() => {
            let (function, arguments) = simplified(function, arguments);
            let suits = keywords.is_empty() && are_short(py, arguments)?;
            match suits.then(|| short::elementwise(function, arguments)).flatten() {
                None => return planned(py, function, arguments, keywords, no_axes),
                array => array.map(Value::Array),
            }
        }
        [Argument::Array(a), Argument::Array(b)] if keywords.is_empty() => {
            let is_dot = function == Known::Dot.function() && is_vector(a) && is_vector(b);
            if is_dot || function == Known::Matmul.function() {
                short_product(py, a, b)?
            } else {
                None
            }
        }
        _ => short_reduction(py, function, arguments, keywords)?,
    };
    match quick {
        Some(value) => no_axes.deliver(py, value),
        None => planned(py, function, arguments, keywords, no_axes),
    }
}

#[inline(never)]
fn planned<'py>(
    py: Python<'py>,
    function: Function,
    arguments: &[Argument],
    keywords: &[(&str, Argument)],
    no_axes: NoAxes,
) -> PyResult<Object<'py>> {
    let arrays = engine(py)?.call(function, arguments, keywords, None).map_err(failed)?;
    let objects = arrays.into_iter().map(|array| no_axes.deliver(py, Value::Array(array)));
    let mut objects = objects.collect::<PyResult<SmallVec<[_; 2]>>>()?;
    if objects.len() == 1 {
        Ok(objects.remove(0))
    } else {
        Ok(PyTuple::new(py, objects)?.into_any())
    }
}

/// An argument of any kind, with the objects that it borrows from.
enum Prepared<'py> {
    Plain(Object<'py>),
    Text(Bound<'py, PyString>),
    Type(DType),
    Tuple(Vec<Prepared<'py>>),
    Slice([Option<i64>; 3]),
    Ellipsis,
    None,
}

impl<'py> Prepared<'py> {
    fn of(object: Object<'py>, depth: usize) -> PyResult<Self> {
        let py = object.py();
        Ok(if object.is_none() {
            Self::None
        } else if operand::plain(&object).is_some() {
            Self::Plain(object)
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            if depth > operand::MOST_AXES {
                raise!(PyValueError, "an argument's tuples are nested too deeply");
            }
            Self::Tuple(
                tuple.iter().map(|item| Self::of(item, depth + 1)).collect::<PyResult<_>>()?,
            )
        } else if let Ok(text) = object.cast::<PyString>() {
            Self::Text(text.clone())
        } else if object.is_instance_of::<PyArrayDescr>() || object.is_instance_of::<PyType>() {
            Self::Type(operand::dtype(&object)?)
        } else if object.is_instance_of::<PySlice>() {
            let part = |name| object.getattr(name)?.extract();
            Self::Slice([part("start")?, part("stop")?, part("step")?])
        } else if object.is(PyEllipsis::get(py)) {
            Self::Ellipsis
        } else {
            Self::Plain(creation::to_array(&object, None)?)
        })
    }

    fn argument(&self) -> PyResult<Argument<'_>> {
        Ok(match self {
            Self::Plain(object) => operand::plain(object).expect("it was found or made plain"),
            Self::Text(text) => Argument::Text(text.to_str()?),
            Self::Type(dtype) => Argument::Text(dtype.numpy_name()),
            Self::Tuple(items) => {
                Argument::Tuple(items.iter().map(Self::argument).collect::<PyResult<_>>()?)
            }
            Self::Slice(parts) => Argument::Slice(*parts),
            Self::Ellipsis => Argument::Ellipsis,
            Self::None => Argument::None,
        })
    }
}

fn by_name<'py>(
    name: &str,
    objects: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
    no_axes: NoAxes,
) -> PyResult<Object<'py>> {
    let function = Function::named(name).map_err(raised)?;
    let mut positional = SmallVec::<[Prepared; 4]>::new();
    for object in objects {
        positional.push(Prepared::of(object, 0)?);
    }
    let mut named = SmallVec::<[(Bound<PyString>, Prepared); 4]>::new();
    for (keyword, object) in keywords.into_iter().flatten() {
        named.push((keyword.cast_into()?, Prepared::of(object, 0)?));
    }
    let mut arguments = SmallVec::<[Argument; 4]>::new();
    for prepared in &positional {
        arguments.push(prepared.argument()?);
    }
    let mut keywords = SmallVec::<[(&str, Argument); 4]>::new();
    for (keyword, prepared) in &named {
        keywords.push((keyword.to_str()?, prepared.argument()?));
    }
    apply(objects.py(), function, &arguments, &keywords, no_axes)
}

/// A function of the formula language. A result with no axes is a scalar.
#[pyfunction]
#[pyo3(signature = (name, /, *arguments, **keywords))]
pub fn call<'py>(
    name: &str,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    by_name(name, arguments, keywords, NoAxes::Scalar)
}

/// `call` whose results are always arrays.
#[pyfunction]
#[pyo3(signature = (name, /, *arguments, **keywords))]
pub fn record<'py>(
    name: &str,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Object<'py>> {
    by_name(name, arguments, keywords, NoAxes::Array)
}

/// NumPy's `dot` of operands with up to two axes, or else NotImplemented.
#[pyfunction]
#[pyo3(signature = (a, b, /))]
pub fn dot<'py>(a: &Object<'py>, b: &Object<'py>) -> PyResult<Object<'py>> {
    let py = a.py();
    let rank = |argument: &Argument| {
        if let Argument::Array(array) = argument { array.shape().len() } else { 0 }
    };
    operand::with_operands(&[a, b], |arguments| match [rank(&arguments[0]), rank(&arguments[1])] {
        [1 | 2, 1 | 2] => product(py, arguments),
        [0, _] | [_, 0] => {
            // Unlike a ufunc, `dot` gives Python's numbers their default types.
            let [a, b] = [creation::to_array(a, None)?, creation::to_array(b, None)?];
            operand::with_operands(&[&a, &b], |strong| {
                elementwise(py, Known::Multiply.function(), strong)
            })
        }
        _ => Ok(py.NotImplemented().into_bound(py)),
    })
}
