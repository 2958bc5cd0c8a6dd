"""Reductions, scans and differences. Sums, means and variances are exact, and rounded once."""

import builtins
import math
import operator
from typing import Any

import numpy

from isobit._arrays import broadcast_to
from isobit.numpy._core import (
    Array,
    ArrayLike,
    Axis,
    DTypeLike,
    along,
    asarray,
    call,
    deliver,
    in_own_order,
    inexact,
    normalize_axes,
    normalize_axis,
    record,
)
from isobit.numpy._creation import full
from isobit.numpy._indexing import flat_or_along
from isobit.numpy._manipulation import concatenate, diagonal

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum",
    "cumulative_prod", "cumulative_sum", "diff", "max", "mean", "min", "prod", "std", "sum",
    "trace", "var",
]  # fmt: skip


def _is_plain(axes: tuple[Any, ...], ndim: int) -> bool:
    """Whether these are rising `int`s that name axes, and so are normal already."""
    last = -1
    for axis in axes:
        if type(axis) is not int or axis <= last:
            return False
        last = axis
    return last < ndim


def reduced_axes(axis: Axis, ndim: int) -> tuple[int, ...]:
    """`normalize_axes`, but a single element may be reduced along axis 0."""
    if type(axis) is tuple and _is_plain(axis, ndim):
        return axis
    return () if not ndim and axis in (0, -1) else normalize_axes(axis, ndim)


def reduced_shape(shape: tuple[int, ...], axes: tuple[int, ...], keepdims: bool) -> list[int]:
    if keepdims:
        return [1 if axis in axes else length for axis, length in enumerate(shape)]
    return [length for axis, length in enumerate(shape) if axis not in axes]


def as_lines(a: Array, axes: tuple[int, ...]) -> Array:
    """`a` with these axes made one, which is the last."""
    others = [axis for axis in range(a.ndim) if axis not in axes]
    length = math.prod(a.shape[axis] for axis in axes)
    return a.transpose([*others, *sorted(axes)]).reshape([*(a.shape[i] for i in others), length])


def _reduced(name: str, a: Array, axis: Axis, keepdims: bool) -> Any:
    """One of the language's reductions."""
    if axis is None:
        return call(name, a, keepdims=True) if keepdims else call(name, a)
    ndim = a.ndim
    axes = axis if type(axis) is int and -ndim <= axis < ndim else reduced_axes(axis, ndim)
    result = call(name, a, axis=axes, keepdims=True) if keepdims else call(name, a, axis=axes)
    if ndim > 2 and a._f_contiguous and not a._c_contiguous and result.ndim > 1:
        return asarray(result, order="F")
    return result


def _masked(a: Array, where: ArrayLike, neutral: Any) -> Any:
    """`a`, with `neutral` in place of the elements that `where` leaves out."""
    if where is True:
        return a
    return record("where", broadcast_to(where, a.shape), a, asarray(neutral, a.dtype))


def _total(
    function: str,
    a: Array,
    axis: Axis,
    dtype: DTypeLike,
    out: Any,
    keepdims: bool,
    initial: Any,
    where: ArrayLike,
) -> Any:
    """A sum or a product with all its options."""
    if dtype is None and isinstance(out, Array | numpy.ndarray):
        dtype = out.dtype
    if dtype is not None:
        a = a.astype(dtype, copy=False)
    result = _reduced(function, _masked(a, where, int(function == "prod")), axis, keepdims)
    if initial is not None:
        first = asarray(initial).astype(result.dtype if dtype is None else dtype)
        result = call("multiply" if function == "prod" else "add", first, result)
    return deliver(result if dtype is None else asarray(result, dtype), out, "unsafe")


def sum(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Any:
    """The sum along some axes, or all. That of floats is correctly rounded."""
    if dtype is None and out is None and initial is None and where is True:
        return _reduced("sum", asarray(a), axis, keepdims)
    return _total("sum", asarray(a), axis, dtype, out, keepdims, initial, where)


def prod(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Any:
    """The product along some axes, or all."""
    return _total("prod", asarray(a), axis, dtype, out, keepdims, initial, where)


def _place_of_complex(function: str, lines: Array) -> Any:
    """The first extreme of each line, by real and then imaginary parts; or else the first NaN."""
    is_tied = lines.real == record(function, lines.real, -1, keepdims=True)
    contenders = record("where", is_tied, lines.imag, -math.inf if function == "max" else math.inf)
    is_best = is_tied & (contenders == record(function, contenders, -1, keepdims=True))
    is_nan = record("isnan", lines)
    flags = record("where", record("any", is_nan, -1, keepdims=True), is_nan, is_best)
    return record("argmax", flags, -1, keepdims=True)


def _extreme(
    function: str, a: Array, axis: Axis, out: Any, keepdims: bool, initial: Any, where: ArrayLike
) -> Any:
    """`max` or `min` with all its options."""
    if initial is not None:
        first = asarray(initial).astype(a.dtype)
        if not a.size:
            kept = reduced_shape(a.shape, reduced_axes(axis, a.ndim), keepdims)
            return deliver(full(kept, first, device=a.device), out, "unsafe")
        a = asarray(call(f"{function}imum", first, _masked(a, where, first)))
    elif where is not True:
        raise ValueError(f"`{function}` has no identity, so `where` needs `initial`")
    if a.dtype.kind != "c":
        result = _reduced(function, a, axis, keepdims)
        return result if out is None else deliver(result, out, "unsafe")
    axes = reduced_axes(axis, a.ndim)
    lines = as_lines(a, axes)
    result = record("take_along_axis", lines, _place_of_complex(function, lines))
    return deliver(result.reshape(reduced_shape(a.shape, axes, keepdims)), out, "unsafe")


def max(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Any:
    """The greatest element along some axes, or all. NaN wins."""
    return _extreme("max", asarray(a), axis, out, keepdims, initial, where)


def min(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Any:
    """The least element along some axes, or all. NaN wins."""
    return _extreme("min", asarray(a), axis, out, keepdims, initial, where)


amax = max
amin = min


def _place(function: str, a: Array, axis: int | None, out: Any, keepdims: bool) -> Any:
    axis = None if axis is None else operator.index(axis)
    if a.dtype.kind != "c":
        result = _reduced(function, a, axis, keepdims)
        return result if out is None else deliver(result, out)
    axes = reduced_axes(axis, a.ndim)
    places = _place_of_complex(function.removeprefix("arg"), as_lines(a, axes))
    return deliver(places.reshape(reduced_shape(a.shape, axes, keepdims)), out)


def argmax(
    a: ArrayLike, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Any:
    """The index of the first greatest element, along an axis or of the flattened array."""
    return _place("argmax", asarray(a), axis, out, keepdims)


def argmin(
    a: ArrayLike, axis: int | None = None, out: Any = None, *, keepdims: bool = False
) -> Any:
    """The index of the first least element, along an axis or of the flattened array."""
    return _place("argmin", asarray(a), axis, out, keepdims)


def any(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether any element is not zero."""
    return deliver(_reduced("any", _masked(asarray(a), where, False), axis, keepdims), out)


def all(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """Whether no element is zero."""
    return deliver(_reduced("all", _masked(asarray(a), where, True), axis, keepdims), out)


def count_nonzero(a: ArrayLike, axis: Axis = None, *, keepdims: bool = False) -> Any:
    """The number of elements that are not zero."""
    return _reduced("count_nonzero", asarray(a), axis, keepdims)


def _count(a: Array, axis: Axis, keepdims: bool, where: ArrayLike) -> Any:
    """The number of elements that each result of a reduction has."""
    if where is True:
        return math.prod(a.shape[each] for each in reduced_axes(axis, a.ndim))
    return _reduced("count_nonzero", broadcast_to(where, a.shape), axis, keepdims)


def _finished(result: Any, dtype: DTypeLike, out: Any) -> Any:
    return deliver(result if dtype is None else asarray(result, dtype), out, "unsafe")


def mean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """The mean along some axes, or all. Without `where` it is correctly rounded."""
    terms = asarray(a) if dtype is None else asarray(a).astype(dtype, copy=False)
    if where is True:
        result = _reduced("mean", terms, axis, keepdims)
        return result if dtype is None and out is None else _finished(result, dtype, out)
    terms = inexact(terms)
    wide = terms.astype(numpy.promote_types(terms.dtype, numpy.float64), copy=False)
    result = sum(wide, axis, keepdims=keepdims, where=where) / _count(terms, axis, keepdims, where)
    return _finished(result, terms.dtype if dtype is None else dtype, out)


def _spread(
    function: str,
    a: Array,
    axis: Axis,
    dtype: DTypeLike,
    out: Any,
    ddof: Any,
    keepdims: bool,
    where: ArrayLike,
    centre: ArrayLike,
    correction: Any,
) -> Any:
    """`var` or `std` with all its options."""
    if correction is not None:
        if ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = correction
    if dtype is not None and numpy.can_cast(a.dtype, dtype):
        a = a.astype(dtype, copy=False)
    if where is True and centre is None and 0 <= ddof < 2**53 and ddof == int(ddof):
        axes = None if axis is None else reduced_axes(axis, a.ndim)
        result = call(function, a, axes, ddof=int(ddof), keepdims=bool(keepdims))
        return _finished(result, dtype, out)
    a = inexact(a)
    wide = a.astype(numpy.promote_types(a.dtype, numpy.float64), copy=False)
    gaps = wide - (mean(wide, axis, keepdims=True, where=where) if centre is None else centre)
    squares = sum((gaps * gaps.conj()).real, axis, keepdims=keepdims, where=where)
    freedom = _count(a, axis, keepdims, where) - float(ddof)
    result = squares / call("where", freedom > 0, freedom, math.nan)
    result = call("sqrt", result) if function == "std" else result
    return _finished(result, a.real.dtype if dtype is None else dtype, out)


def var(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Any:
    """The variance, whose divisor is the count less `ddof`. It is NaN unless that is positive."""
    return _spread("var", asarray(a), axis, dtype, out, ddof, keepdims, where, mean, correction)


def std(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    mean: ArrayLike = None,
    correction: float | None = None,
) -> Any:
    """The square root of `var`."""
    return _spread("std", asarray(a), axis, dtype, out, ddof, keepdims, where, mean, correction)


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """The sum of a diagonal between two axes."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)


def _scan(function: str, a: ArrayLike, axis: int | None, dtype: DTypeLike, out: Any) -> Any:
    terms, axis = flat_or_along(a, axis)
    if dtype is not None:
        terms = terms.astype(dtype, copy=False)
    return _finished(in_own_order(function, terms, axis), dtype, out)


def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Any:
    """The sum of each start of every line, or of the flattened array, correctly rounded."""
    return _scan("cumsum", a, axis, dtype, out)


def cumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Any:
    """The product of each start of every line, or of the flattened array."""
    return _scan("cumprod", a, axis, dtype, out)


def _cumulative(
    function: str, x: Array, axis: int | None, dtype: DTypeLike, out: Any, include_initial: bool
) -> Any:
    if axis is None and x.ndim > 1:
        raise ValueError("an array with more than one axis needs `axis`")
    result = _scan(function, x, axis, dtype, None)
    if include_initial:
        axis = normalize_axis(axis or 0, result.ndim)
        shape = reduced_shape(result.shape, (axis,), keepdims=True)
        first = full(shape, int(function == "cumprod"), result.dtype, device=x.device)
        result = concatenate([first, result], axis)
    return deliver(result, out, "unsafe")


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    include_initial: bool = False,
) -> Any:
    """`cumsum` along an axis, after a 0 if `include_initial`."""
    return _cumulative("cumsum", asarray(x), axis, dtype, out, include_initial)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike = None,
    out: Any = None,
    include_initial: bool = False,
) -> Any:
    """`cumprod` along an axis, after a 1 if `include_initial`."""
    return _cumulative("cumprod", asarray(x), axis, dtype, out, include_initial)


def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: ArrayLike = None, append: ArrayLike = None
) -> Any:
    """Each element less the one before it, `n` times over. Of bools, whether they differ."""
    result = asarray(a)
    if n == 0:
        return result
    if n < 0 or not result.ndim:
        raise ValueError("`diff` needs an array with an axis, and an `n` that is not negative")
    axis = normalize_axis(axis, result.ndim)
    if prepend is not None or append is not None:
        edge = reduced_shape(result.shape, (axis,), keepdims=True)
        pieces = [asarray(piece) for piece in (prepend, result, append) if piece is not None]
        result = concatenate([x if x.ndim else broadcast_to(x, edge) for x in pieces], axis)
    subtract = operator.ne if result.dtype.kind == "b" else operator.sub
    for _ in range(builtins.min(n, result.shape[axis] + 1)):
        result = subtract(result[along(axis, slice(1, None))], result[along(axis, slice(-1))])
    return result
