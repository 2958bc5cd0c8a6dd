"""Comparing arrays, and asking what they hold."""

from __future__ import annotations

from typing import Any

import numpy

import isobit.numpy as np
from isobit.numpy._core import Array, ArrayLike, DTypeLike, asarray, call, deliver, operand

iterable = numpy.iterable


def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> Any:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself."""
    a = operand(a)
    b = operand(b) * 1.0
    is_near = np.less_equal(abs(a - b), operand(atol) + operand(rtol) * abs(b))
    is_close = is_near & np.isfinite(b) | np.equal(a, b)
    return is_close | np.isnan(a) & np.isnan(b) if equal_nan else is_close


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Whether `isclose` holds for every element."""
    return bool(np.all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and the elements are equal."""
    if a1 is None or a2 is None:
        return a1 is a2
    a1 = asarray(a1)
    a2 = asarray(a2)
    if a1.shape != a2.shape:
        return False
    return bool(np.all((a1 == a2) | np.isnan(a1) & np.isnan(a2) if equal_nan else a1 == a2))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether the arrays broadcast together, and then are equal."""
    try:
        a1, a2 = np.broadcast_arrays(a1, a2)
    except ValueError:
        return False
    return array_equal(a1, a2)


def iscomplexobj(x: Any) -> bool:
    """Whether the type is a complex one."""
    dtype = x.dtype if hasattr(x, "dtype") else numpy.asarray(x).dtype
    return bool(dtype.kind == "c")


def isrealobj(x: Any) -> bool:
    """Whether the type is not a complex one."""
    return not iscomplexobj(x)


def iscomplex(x: ArrayLike) -> Any:
    """Whether each imaginary part is not 0."""
    return np.not_equal(asarray(x).imag, 0)


def isreal(x: ArrayLike) -> Any:
    """Whether each imaginary part is 0."""
    return np.equal(asarray(x).imag, 0)


def isposinf(x: ArrayLike, out: Any = None) -> Any:
    """Whether each element is positive infinity."""
    return deliver(np.isinf(x) & ~np.signbit(x), out)


def isneginf(x: ArrayLike, out: Any = None) -> Any:
    """Whether each element is negative infinity."""
    return deliver(np.isinf(x) & np.signbit(x), out)


def isfortran(a: Array) -> bool:
    """Whether the array is contiguous in Fortran's order and not in C's."""
    return bool(a.flags.f_contiguous and not a.flags.c_contiguous)


def real_if_close(a: ArrayLike, tol: float = 100) -> Any:
    """The real parts, if all imaginary ones are below `tol`, which above 1 counts epsilons."""
    a = asarray(a)
    if a.dtype.kind != "c":
        return a
    bound = tol * np.finfo(a.dtype).eps if tol > 1 else tol
    return a.real if np.all(abs(a.imag) < bound) else a


def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike = None,
    neginf: ArrayLike = None,
) -> Any:
    """`x` with numbers for NaN and the infinities: by default 0 and the type's extremes."""
    a = asarray(x)
    if a.dtype.kind not in "fc":
        return deliver(a.copy() if copy else a)
    greatest = float(np.finfo(a.dtype).max)

    def mended(part: Array) -> Any:
        result = np.where(np.isnan(part), nan, part)
        result = np.where(part == np.inf, greatest if posinf is None else posinf, result)
        result = np.where(part == -np.inf, -greatest if neginf is None else neginf, result)
        return result.astype(part.dtype, copy=False)

    result = call("complex", mended(a.real), mended(a.imag)) if a.dtype.kind == "c" else mended(a)
    return deliver(result, None if copy or a.ndim == 0 else a)


def asarray_chkfinite(a: ArrayLike, dtype: DTypeLike = None, order: Any = None) -> Any:
    """`asarray`, which refuses NaN and infinities."""
    a = np.asarray(a, dtype, order)
    if not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a


def require(a: ArrayLike, dtype: DTypeLike = None, requirements: Any = None) -> Any:
    """`a`, copied if it is not of this type, `C` or `F` contiguous, `W`riteable or its `O`wn."""
    wanted = {each[0].upper() for each in requirements or ()}
    if {"C", "F"} <= wanted:
        raise ValueError('Cannot specify both "C" and "F" order')
    a = np.asarray(a, dtype, next(iter(wanted & {"C", "F"}), None))
    is_lacking = ("W" in wanted and not a.flags.writeable) or ("O" in wanted and a.base is not None)
    return a.copy("A") if is_lacking else a


def common_type(*arrays: Array) -> Any:
    """The float or complex scalar type that holds all the arrays, with integers as float64."""
    dtypes = [a.dtype if a.dtype.kind in "fc" else np.float64 for a in arrays]
    return getattr(np, np.result_type(*dtypes).name)
