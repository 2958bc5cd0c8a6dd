"""New arrays."""

import functools
import operator
from typing import Any

import numpy

from isobit import _arrays
from isobit._arrays import asarray, assign, broadcast_to, empty, from_dlpack, zeros
from isobit.numpy._core import (
    WEAK_TYPES,
    Array,
    ArrayLike,
    DTypeLike,
    Shape,
    deliver,
    operand,
    record,
)

__all__ = [
    "arange", "array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "copy",
    "copyto", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like", "identity",
    "linspace", "meshgrid", "ones", "ones_like", "tril", "triu", "zeros", "zeros_like",
]  # fmt: skip

_KEPT_POSITIONS = 2048
"""Past so many elements, a range gains more by being fused than a plan costs."""

asanyarray = asarray


def array(
    object: ArrayLike,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    like: Any = None,
    device: str | None = None,
) -> Array:
    """An array of these values, with memory of its own unless `copy` says otherwise."""
    result = asarray(object, dtype, order, device=device, copy=copy)
    if ndmin and result.ndim < ndmin:
        return result.reshape((1,) * (ndmin - result.ndim) + result.shape)
    return result


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None, *, like: Any = None) -> Array:
    """`a` in C order, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike = None, *, like: Any = None) -> Array:
    """`a` in Fortran order, with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def copy(a: ArrayLike, order: str | None = "K", subok: bool = False) -> Array:
    """A copy of `a`."""
    return asarray(a, None, order, copy=True)


def copyto(dst: Array, src: ArrayLike, casting: str = "same_kind", where: ArrayLike = True) -> None:
    """Writes `src` into `dst` where `where` holds. Both broadcast."""
    if not isinstance(dst, Array | numpy.ndarray):
        raise TypeError(f"`dst` must be an array, not {type(dst).__name__}")
    target = asarray(dst)
    if where is True:
        return assign(target, operand(src), casting)
    values = _arrays.empty_like(target)
    assign(values, operand(src), casting)
    _arrays.assign_where(target, asarray(where, bool), values)


def ones(
    shape: Shape,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array of ones."""
    result = empty(shape, dtype, order, device=device)
    result.fill(1)
    return result


def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array of `fill_value`, which broadcasts."""
    if dtype is None:
        fill_value = asarray(fill_value)
        dtype = fill_value.dtype
    return _filled(empty(shape, dtype, order, device=device), fill_value)


def _filled(result: Array, value: ArrayLike) -> Array:
    # Unlike an assignment, this casts NaN to an integer.
    is_cast = type(value) is float and result.dtype.kind in "iu"
    assign(result, asarray(value) if is_cast else operand(value))
    return result


def empty_like(
    prototype: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """An array with the shape, type, order and device of another, to be filled."""
    if shape is None:
        return _arrays.empty_like(prototype, dtype, order, device=device)
    model = asarray(prototype)
    if order not in ("C", "F"):
        order = "F" if model._f_contiguous and not model._c_contiguous else "C"
    dtype = model.dtype if dtype is None else dtype
    return empty(shape, dtype, order, device=device or model.device)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """`empty_like`, filled with `fill_value`."""
    return _filled(empty_like(a, dtype, order, subok, shape, device=device), fill_value)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """`empty_like`, filled with zeros."""
    result = empty_like(a, dtype, order, subok, shape, device=device)
    result.fill(0)
    return result


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """`empty_like`, filled with ones."""
    result = empty_like(a, dtype, order, subok, shape, device=device)
    result.fill(1)
    return result


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """A matrix with ones on diagonal `k`, and zeros elsewhere."""
    result = zeros((N, N if M is None else M), dtype, order, device=device)
    if M is None and type(k) is int and k == 0 and type(N) is int:
        result.ravel(order)[:: N + 1] = 1
        return result
    k = operator.index(k)
    corner = result[:, k:] if k >= 0 else result[-k:]
    if corner.size:
        _arrays.as_strided(corner, (min(corner.shape),), (sum(corner.strides),)).fill(1)
    return result


def identity(n: int, dtype: DTypeLike = None, *, like: Any = None) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype)


def _number(value: Any) -> Any:
    """A single element as Python's number."""
    return value if type(value) in WEAK_TYPES else asarray(value).item()


def _placed(result: Array, device: str | None) -> Array:
    return result if device is None else result.to_device(device)


@functools.cache
def _positions() -> Array:
    """0, 1, 2 and so on. A loop takes short ranges from here, and needs no plan for each length."""
    positions: Array = record("arange", _KEPT_POSITIONS)
    _arrays.compute(positions)
    return positions


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike = None,
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """`start`, `start + step` and so on, before `stop`. With one argument, from 0."""
    if stop is None:
        start, stop = 0, start
    if stop is None:
        raise TypeError("`arange` needs `stop`")
    start = 0 if start is None else _number(start)
    step = 1 if step is None else _number(step)
    if step == 0:
        raise ZeroDivisionError("`step` of `arange` cannot be 0")
    stop = _number(stop)
    are_integers = type(start) is type(stop) is type(step) is int
    if are_integers and dtype is None and step > 0 and 0 <= start <= stop <= _KEPT_POSITIONS:
        return _placed(_positions()[start:stop:step].copy(), device)
    dtype = None if dtype is None else numpy.dtype(dtype)
    return _placed(record("arange", start, stop, step, dtype), device)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: str | None = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`; with `retstep`, their distance too."""
    start = operand(start)
    stop = operand(stop)
    num = operator.index(num)
    dtype = None if dtype is None else numpy.dtype(dtype)
    values = record("linspace", start, stop, num, bool(endpoint), dtype=dtype, axis=axis)
    values = _placed(values, device)
    if not retstep:
        return values
    steps = num - bool(endpoint)
    distance = record("subtract", stop * 1.0, start)
    return values, deliver(distance / steps) if steps > 0 else numpy.nan


def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """Each vector's coordinate at every point of their grid."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"`indexing` is 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grids = [
        asarray(x).reshape([-1 if axis == own else 1 for axis in range(len(xi))])
        for x, own in zip(xi, axes, strict=True)
    ]
    if not sparse:
        shape = numpy.broadcast_shapes(*(grid.shape for grid in grids))
        grids = [grid if grid.shape == shape else broadcast_to(grid, shape) for grid in grids]
    return tuple(grid.copy() if copy else grid for grid in grids)


def tril(m: ArrayLike, k: int = 0) -> Any:
    """Each matrix with zeros above diagonal `k`."""
    return record("tril", asarray(m), operator.index(k))


def triu(m: ArrayLike, k: int = 0) -> Any:
    """Each matrix with zeros below diagonal `k`."""
    return record("triu", asarray(m), operator.index(k))
