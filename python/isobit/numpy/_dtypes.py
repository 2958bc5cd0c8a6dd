"""Types. A dtype is NumPy's own, and each class of scalars derives from NumPy's."""

import builtins
from typing import Any

import numpy
from numpy import (
    complexfloating,
    dtype,
    dtypes,
    floating,
    generic,
    inexact,
    integer,
    isscalar,
    number,
    signedinteger,
    typecodes,
    unsignedinteger,
)

from isobit._arrays import SCALAR_TYPES
from isobit.numpy._core import OWN_TYPES, Array, ArrayLike, DTypeLike, asarray, deliver

__all__ = [
    "astype", "bool", "bool_", "byte", "can_cast", "cdouble", "complex64", "complex128",
    "complexfloating", "csingle", "double", "dtype", "dtypes", "finfo", "float16", "float32",
    "float64", "floating", "generic", "half", "iinfo", "inexact", "int8", "int16", "int32", "int64",
    "int_", "intc", "integer", "intp", "isdtype", "isscalar", "issubdtype", "long", "longlong",
    "min_scalar_type", "number", "promote_types", "result_type", "short", "signedinteger", "single",
    "typecodes", "ubyte", "uint", "uint8", "uint16", "uint32", "uint64", "uintc", "uintp", "ulong",
    "ulonglong", "unsignedinteger", "ushort",
]  # fmt: skip

bool = bool_ = SCALAR_TYPES["bool"]
int8 = byte = SCALAR_TYPES["int8"]
int16 = short = SCALAR_TYPES["int16"]
int32 = intc = SCALAR_TYPES["int32"]
int64 = int_ = intp = longlong = SCALAR_TYPES["int64"]
uint8 = ubyte = SCALAR_TYPES["uint8"]
uint16 = ushort = SCALAR_TYPES["uint16"]
uint32 = uintc = SCALAR_TYPES["uint32"]
uint64 = uint = uintp = ulonglong = SCALAR_TYPES["uint64"]
long = SCALAR_TYPES[dtype(numpy.long).name]
ulong = SCALAR_TYPES[dtype(numpy.ulong).name]
float16 = half = SCALAR_TYPES["float16"]
float32 = single = SCALAR_TYPES["float32"]
float64 = double = SCALAR_TYPES["float64"]
complex64 = csingle = SCALAR_TYPES["complex64"]
complex128 = cdouble = SCALAR_TYPES["complex128"]


def _described(value: Any) -> Any:
    """The dtype of one of our arrays, scalars or scalar classes. Anything else stays as it is."""
    if type(value) in OWN_TYPES:
        return value.dtype
    return dtype(value) if isinstance(value, type) and value in OWN_TYPES else value


class finfo:
    """The limits of a float or complex type, with the attributes of `numpy.finfo`."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._limits = numpy.finfo(_described(dtype))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._limits, name)
        return asarray(value)[()] if isinstance(value, floating) else value

    def __repr__(self) -> str:
        return repr(self._limits)

    def __str__(self) -> str:
        return str(self._limits)


def iinfo(int_type: DTypeLike) -> "numpy.iinfo[Any]":
    """The limits of an integer type."""
    return numpy.iinfo(_described(int_type))


def result_type(*arrays_and_dtypes: Any) -> "dtype[Any]":
    """The type that these arrays, numbers and types promote to."""
    return numpy.result_type(*map(_described, arrays_and_dtypes))


promote_types = numpy.promote_types


def min_scalar_type(a: ArrayLike, /) -> "dtype[Any]":
    """The smallest type that holds a single number, or an array's own."""
    return a.dtype if getattr(a, "ndim", 0) else numpy.min_scalar_type(numpy.asarray(a))


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> builtins.bool:
    """Whether the rule `casting` allows the cast."""
    return numpy.can_cast(_described(from_), to, casting)


def issubdtype(arg1: DTypeLike, arg2: DTypeLike) -> builtins.bool:
    """Whether the first type is the second, or one of its kind."""
    return numpy.issubdtype(_described(arg1), _described(arg2))


def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Whether a type is `kind`: a type, a name such as `"real floating"`, or one of a tuple."""
    kinds = kind if isinstance(kind, tuple) else (kind,)
    return numpy.isdtype(_described(dtype), tuple(map(_described, kinds)))


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: str | None = None
) -> Any:
    """`x` in another type."""
    result = asarray(x).astype(dtype, copy=copy, device=device)
    return deliver(result) if isinstance(x, generic) else result
