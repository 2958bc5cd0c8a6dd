"""Elementwise functions that are no ufuncs in NumPy."""

import operator
from typing import Any

import numpy

from isobit._arrays import nonzero
from isobit.numpy._core import WEAK_TYPES, ArrayLike, asarray, call, deliver, operand, record
from isobit.numpy._ufuncs import positive

__all__ = ["around", "clip", "imag", "real", "round", "where"]

_ABSENT: Any = object()


def where(condition: ArrayLike, x: ArrayLike = _ABSENT, y: ArrayLike = _ABSENT, /) -> Any:
    """`x` where the condition holds, else `y`. Without them, its `nonzero`."""
    if x is _ABSENT:
        return nonzero(condition)
    if y is _ABSENT:
        raise ValueError("either both or neither of x and y should be given")
    return record("where", asarray(condition), operand(x), operand(y))


def clip(
    a: ArrayLike,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: Any = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
    **options: Any,
) -> Any:
    """`a`, held between two bounds. `None` is no bound."""
    low = min if a_min is None else a_min
    high = max if a_max is None else a_max
    low = None if low is None else operand(low)
    high = None if high is None else operand(high)
    result = call("clip", asarray(a), low, high)
    if out is None and not options:
        return result
    return positive(result, out=out, **options)


def round(a: ArrayLike, decimals: int = 0, out: Any = None) -> Any:
    """`a` to so many decimals, with ties to even."""
    array = asarray(a)
    if array.dtype.kind == "b":
        array = array.astype(numpy.float16)
    return deliver(call("round", array, operator.index(decimals)), out)


around = round


def real(val: ArrayLike) -> Any:
    """The real part, which of a complex array is a view."""
    return val.real if type(val) in WEAK_TYPES else deliver(asarray(val).real)


def imag(val: ArrayLike) -> Any:
    """The imaginary part, which of a complex array is a view."""
    return val.imag if type(val) in WEAK_TYPES else deliver(asarray(val).imag)
