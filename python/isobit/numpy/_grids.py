"""Grids, ranges written as slices, and matrices with a pattern."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

import isobit.numpy as np
from isobit._arrays import broadcast_to, empty_like
from isobit.numpy._core import Array, ArrayLike, DTypeLike, asarray, call, operand

# A longer diagonal's matrix is too large for the short path, and gains by being fused.
_LONGEST_WRITTEN_DIAGONAL = 45

# These only hand back what is between the brackets.
s_ = numpy.s_
index_exp = numpy.index_exp


def _crossed(vectors: Sequence[Array]) -> tuple[Array, ...]:
    """Each vector along an axis of its own."""
    last = len(vectors) - 1
    return tuple(
        vector.reshape((1,) * axis + (vector.size,) + (1,) * (last - axis))
        for axis, vector in enumerate(vectors)
    )


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Indices that select every combination of the given positions or masks."""
    vectors = [asarray(each) for each in args]
    if any(vector.ndim != 1 for vector in vectors):
        raise ValueError("Cross index must be 1 dimensional")
    is_mask = [vector.dtype.kind == "b" or vector.size == 0 for vector in vectors]
    pairs = zip(vectors, is_mask, strict=True)
    return _crossed([np.flatnonzero(vector) if mask else vector for vector, mask in pairs])


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """Each element's position along each axis."""
    axes = _crossed([np.arange(extent, dtype=dtype) for extent in dimensions])
    if sparse:
        return axes
    return np.stack(np.broadcast_arrays(*axes)) if axes else np.empty(0, dtype)


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike = float, **kwargs: Any
) -> Any:
    """`function` of the arrays of positions along each axis."""
    # Separate arrays fuse into the function's work, where one joined array would be stored.
    axes = indices(shape, dtype, sparse=True)
    return function(*(np.broadcast_to(axis, shape).copy() for axis in axes), **kwargs)


def _range(span: slice) -> Any:
    """`start:stop:step`. An imaginary step is a number of points, of which `stop` is the last."""
    start = 0 if span.start is None else span.start
    step = 1 if span.step is None else span.step
    if np.iscomplexobj(step):
        return np.linspace(start, span.stop, int(abs(step)))
    return np.arange(start, span.stop, step)


class _Grid:
    """`mgrid[a:b, c:d]` gives the coordinates of a grid, and `ogrid` the same unbroadcast."""

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, spans: slice | Sequence[slice]) -> Any:
        if isinstance(spans, slice):
            return _range(spans)
        vectors = [_range(span) for span in spans]
        dtype = np.result_type(*vectors)
        axes = _crossed([vector.astype(dtype, copy=False) for vector in vectors])
        return axes if self.sparse else np.stack(np.broadcast_arrays(*axes))


mgrid = _Grid(sparse=False)
ogrid = _Grid(sparse=True)


class _Joiner:
    """`r_[a, 0, 1:4]` joins arrays, numbers and ranges as rows, and `c_` as columns.

    A text that comes first holds the axis to join along, the least number of axes, and where
    the axes of an array with fewer go.
    """

    def __init__(self, *settings: int) -> None:
        self.settings = settings

    def __getitem__(self, items: Any) -> Any:
        items = items if isinstance(items, tuple) else (items,)
        settings = list(self.settings)
        if items and isinstance(items[0], str):
            given = [int(each) for each in items[0].split(",")]
            settings[: len(given)] = given
            items = items[1:]
        axis, least_axes, place = settings
        parts = [_range(item) if isinstance(item, slice) else operand(item) for item in items]
        dtype = np.result_type(*parts)
        arrays = []
        for part in parts:
            a = asarray(part, dtype)
            added = max(least_axes - a.ndim, 0)
            before = place % (added + 1)
            arrays.append(a.reshape((1,) * before + a.shape + (1,) * (added - before)))
        return np.concatenate(arrays, axis)


r_ = _Joiner(0, 1, -1)
c_ = _Joiner(-1, 2, 0)


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Array:
    """`base` to evenly spaced powers."""
    base = operand(base)
    if np.ndim(base):
        start, stop, base = np.broadcast_arrays(start, stop, base)
    powers = np.power(base, np.linspace(start, stop, num, endpoint))
    return asarray(np.moveaxis(powers, 0, axis), dtype)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike = None,
    axis: int = 0,
) -> Array:
    """Numbers with a constant ratio, whose ends are exactly `start` and `stop`."""
    start, stop = np.broadcast_arrays(start, stop)
    if np.any((start == 0) | (stop == 0)):
        raise ValueError("Geometric sequence cannot include zero")
    working = np.result_type(start, stop, 1.0, *([] if dtype is None else [dtype]))
    start = start.astype(working)
    stop = stop.astype(working)
    direction = np.sign(start)
    values = direction * logspace(
        np.log10(start / direction), np.log10(stop / direction), num, endpoint
    )
    values[:1] = start
    if endpoint and num > 1:
        values[-1] = stop
    return asarray(np.moveaxis(values, 0, axis), dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float) -> Array:
    """A matrix with ones on and below diagonal `k`, and zeros above."""
    return asarray(np.arange(N if M is None else M) <= np.arange(N)[:, None] + k, dtype)


def diag(v: ArrayLike, k: int = 0) -> Array:
    """Of a matrix, a view of diagonal `k`. Of a vector, the matrix that has it there."""
    v = asarray(v)
    if v.ndim not in (1, 2):
        raise ValueError("Input must be 1- or 2-d.")
    if v.ndim == 2:
        return np.diagonal(v, k)
    if k != 0 or len(v) > _LONGEST_WRITTEN_DIAGONAL:
        return call("diag", v, int(k))  # type: ignore[no-any-return]
    # It holds zeros.
    square = empty_like(broadcast_to(v, v.shape * 2), None, "C")
    square.ravel()[:: len(v) + 1] = v
    return square


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """The matrix with the flattened `v` on diagonal `k`."""
    return diag(np.ravel(v), k)


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Any:
    """The matrix whose columns are `N` powers of `x`, by default from the highest to the 0th."""
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    count = len(x) if N is None else N
    x = x.astype(np.promote_types(x.dtype, int), copy=False)
    powers = np.cumprod(np.where(np.arange(count) == 0, 1, x[:, None]), axis=1)
    return powers if increasing else powers[:, ::-1].copy()
