"""Joining, splitting and turning arrays, and adding or removing elements."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import isobit.numpy as np
from isobit.numpy._core import (
    Array,
    ArrayLike,
    along,
    asarray,
    integers,
    normalize_axes,
    normalize_axis,
)
from isobit.numpy._indexing import flat_or_along


def _with_axes(a: ArrayLike, count: int) -> Any:
    """`a` with leading axes of length 1, until it has `count` axes."""
    a = asarray(a)
    return a if a.ndim >= count else a[(None,) * (count - a.ndim)]


def _as_volume(a: ArrayLike) -> Any:
    a = _with_axes(a, 2)
    return a if a.ndim > 2 else a[:, :, None]


def _as_columns(a: ArrayLike) -> Any:
    a = asarray(a)
    return a if a.ndim > 1 else a.reshape(a.size, 1)


def _one_or_all(change: Callable[[ArrayLike], Array], arrays: tuple[ArrayLike, ...]) -> Any:
    return change(arrays[0]) if len(arrays) == 1 else tuple(map(change, arrays))


def atleast_1d(*arys: ArrayLike) -> Any:
    """Each argument as an array of one or more axes."""
    return _one_or_all(lambda a: _with_axes(a, 1), arys)


def atleast_2d(*arys: ArrayLike) -> Any:
    """Each argument as an array of two or more axes. A vector becomes a row."""
    return _one_or_all(lambda a: _with_axes(a, 2), arys)


def atleast_3d(*arys: ArrayLike) -> Any:
    """Each argument as an array of three or more axes. A matrix gains the last."""
    return _one_or_all(_as_volume, arys)


def vstack(tup: Iterable[ArrayLike], **options: Any) -> Any:
    """The arrays joined as rows."""
    return np.concatenate([_with_axes(a, 2) for a in tup], 0, **options)


row_stack = vstack


def hstack(tup: Iterable[ArrayLike], **options: Any) -> Any:
    """The arrays side by side. Vectors are joined end to end."""
    arrays = [_with_axes(a, 1) for a in tup]
    return np.concatenate(arrays, 1 if arrays and arrays[0].ndim > 1 else 0, **options)


def dstack(tup: Iterable[ArrayLike]) -> Any:
    """The arrays joined along the third axis."""
    return np.concatenate([_as_volume(a) for a in tup], 2)


def column_stack(tup: Iterable[ArrayLike]) -> Any:
    """The arrays side by side, with vectors as columns."""
    return np.concatenate([_as_columns(a) for a in tup], 1)


def _depth(blocks: Any) -> int:
    """How deep the lists nest."""
    if isinstance(blocks, tuple):
        raise TypeError("`block` arranges lists, and not tuples")
    if not isinstance(blocks, list):
        return 0
    depths = set(map(_depth, blocks))
    if len(depths) != 1:
        raise ValueError("the lists of `block` must have items, and nest equally deep")
    return depths.pop() + 1


def _assembled(blocks: Any, depth: int) -> Any:
    if depth == 0:
        return asarray(blocks)
    parts = [_assembled(each, depth - 1) for each in blocks]
    count = max(depth, *(part.ndim for part in parts))
    return np.concatenate([_with_axes(part, count) for part in parts], -depth)


def block(arrays: Any) -> Array:
    """One array from nested lists of blocks. The innermost lists lie along the last axis."""
    depth = _depth(arrays)
    return _assembled(arrays, depth) if depth else np.array(arrays)


def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views between the given positions, or so many views of nearly equal length."""
    a = asarray(ary)
    axis = normalize_axis(axis, a.ndim)
    if np.ndim(indices_or_sections):
        cuts = [0, *asarray(indices_or_sections).tolist(), a.shape[axis]]
    else:
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        length, longer = divmod(a.shape[axis], count)
        cuts = [part * length + min(part, longer) for part in range(count + 1)]
    return [a[along(axis, slice(start, stop))] for start, stop in itertools.pairwise(cuts)]


def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views between the given positions, or so many views of equal length."""
    a = asarray(ary)
    if not np.ndim(indices_or_sections) and a.shape[axis] % int(indices_or_sections):
        raise ValueError("array split does not result in an equal division")
    return array_split(a, indices_or_sections, axis)


def _needing_axes(a: ArrayLike, count: int, name: str) -> Any:
    a = asarray(a)
    if a.ndim < count:
        raise ValueError(f"`{name}` needs an array of {count} or more axes")
    return a


def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` between columns."""
    a = _needing_axes(ary, 1, "hsplit")
    return split(a, indices_or_sections, min(a.ndim - 1, 1))


def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` between rows."""
    return split(_needing_axes(ary, 2, "vsplit"), indices_or_sections, 0)


def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return split(_needing_axes(ary, 3, "dsplit"), indices_or_sections, 2)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Any:
    """A copy of `arr` with `values` after it. Without `axis`, both are flattened."""
    if axis is None:
        return np.concatenate((asarray(arr).ravel(), asarray(values).ravel()))
    return np.concatenate([arr, values], axis)


def _index_array(positions: ArrayLike) -> Any:
    """An empty list is no array of floats here."""
    positions = asarray(positions)
    return positions if positions.size else positions.astype(np.intp)


def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Any:
    """A copy without the positions that an index, a slice, a list or a mask selects."""
    a, axis = flat_or_along(arr, axis)
    if isinstance(obj, int | np.integer) and -a.shape[axis] <= obj < a.shape[axis]:
        place = int(obj) % a.shape[axis]
        sides = [a[along(axis, slice(place))], a[along(axis, slice(place + 1, None))]]
        return np.concatenate(sides, axis)
    kept = np.ones(a.shape[axis], bool)
    kept[obj if isinstance(obj, slice | int) else _index_array(obj)] = False
    return np.compress(kept, a, axis)


def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Any:
    """A copy with `values` before the given positions."""
    a, axis = flat_or_along(arr, axis)
    length = a.shape[axis]
    positions = np.arange(*obj.indices(length)) if isinstance(obj, slice) else _index_array(obj)
    if positions.dtype.kind == "b":
        positions = np.flatnonzero(positions)
    if positions.ndim > 1:
        raise ValueError("`obj` of `insert` must be a number or a vector")
    if np.any((positions < -length) | (positions > length)):
        raise IndexError(f"index {obj} is out of bounds for axis {axis} with size {length}")
    values = _with_axes(asarray(values, a.dtype), a.ndim)
    if positions.ndim == 0:
        values = np.moveaxis(values, 0, axis)
    count = values.shape[axis] if positions.size == 1 else positions.size
    values = np.broadcast_to(values, (*a.shape[:axis], count, *a.shape[axis + 1 :]))
    if positions.size == 1:
        head, tail = array_split(a, positions.reshape(1), axis)
        return np.concatenate([head, values, tail], axis)
    # A stable sort puts each new element before the old one of its position.
    positions = np.where(positions < 0, positions + length, positions)
    order = np.argsort(np.concatenate([positions, np.arange(length)]))
    return np.take(np.concatenate([values, a], axis), order, axis)


def resize(a: ArrayLike, new_shape: Any) -> Any:
    """An array of the new shape, filled with the elements of `a` over and over."""
    flat = np.ravel(a)
    shape = integers(new_shape)
    if flat.size == 0 or min(shape, default=1) <= 0:
        return np.zeros(shape, flat.dtype)
    return flat[np.arange(math.prod(shape)) % flat.size].reshape(shape)


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Any = None) -> Any:
    """A view without the zeros at the front (`f`) and at the back (`b`)."""
    trim = trim.lower()
    if trim not in ("f", "b", "fb", "bf"):
        raise ValueError(f"unexpected character(s) in `trim`: {trim!r}")
    a = asarray(filt)
    positions = np.nonzero(a)
    window = [slice(None)] * a.ndim
    for each in normalize_axes(axis, a.ndim):
        if positions[each].size == 0:
            window[each] = slice(0)
            continue
        start = int(positions[each].min()) if "f" in trim else None
        stop = int(positions[each].max()) + 1 if "b" in trim else None
        window[each] = slice(start, stop)
    return filt[window[0]] if a.ndim == 1 else a[tuple(window)]


def kron(a: ArrayLike, b: ArrayLike) -> Any:
    """The Kronecker product: a block `a[i, j] * b` for each element of `a`."""
    count = max(np.ndim(a), np.ndim(b))
    a = _with_axes(a, count)
    b = _with_axes(b, count)
    blocks = a[(slice(None), None) * count] * b[(None, slice(None)) * count]
    return blocks.reshape(tuple(map(operator.mul, a.shape, b.shape))) if count else blocks


def fliplr(m: ArrayLike) -> Any:
    """A view with the columns reversed."""
    return _needing_axes(m, 2, "fliplr")[:, ::-1]


def flipud(m: ArrayLike) -> Any:
    """A view with the rows reversed."""
    return _needing_axes(m, 1, "flipud")[::-1]


def rot90(m: ArrayLike, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Any:
    """A view turned by `k` right angles, from the first of `axes` towards the second."""
    turned = asarray(m)[...]
    first, second = normalize_axes(tuple(axes), turned.ndim)
    for _ in range(k % 4):
        turned = np.swapaxes(np.flip(turned, second), first, second)
    return turned


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """A view with `axis` moved to lie before the axis `start`."""
    a = asarray(a)
    axis = normalize_axis(axis, a.ndim)
    start = a.ndim if start == a.ndim else normalize_axis(start, a.ndim)
    return np.moveaxis(a, axis, start - 1 if axis < start else start)
