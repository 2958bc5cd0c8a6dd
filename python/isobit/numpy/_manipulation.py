"""Shapes, views and joins. What is a view in NumPy is one here."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy

from isobit import _arrays
from isobit._arrays import as_strided, assign, empty, join, zeros
from isobit.numpy._core import (
    OWN_TYPES,
    WEAK_TYPES,
    Array,
    ArrayLike,
    Axis,
    DTypeLike,
    Shape,
    along,
    asarray,
    deliver,
    integers,
    normalize_axes,
    normalize_axis,
    record,
)

__all__ = [
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "concat", "concatenate", "diagonal",
    "expand_dims", "flip", "matrix_transpose", "moveaxis", "ndim", "permute_dims", "ravel",
    "repeat", "reshape", "roll", "shape", "size", "squeeze", "stack", "swapaxes", "tile",
    "transpose", "unstack",
]  # fmt: skip


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    if type(a) in OWN_TYPES:
        return a.shape  # type: ignore[no-any-return]
    return () if type(a) in WEAK_TYPES else numpy.shape(a)


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: Axis = None) -> int:
    """The number of elements, along some axes or all."""
    lengths = shape(a)
    count = 1
    for each in normalize_axes(axis, len(lengths)):
        count *= lengths[each]
    return count


def reshape(a: ArrayLike, /, shape: Shape, order: str = "C", *, copy: bool | None = None) -> Array:
    """The same elements under another shape: a view if their strides allow one."""
    return asarray(a).reshape(shape, order=order, copy=copy)


def ravel(a: ArrayLike, order: str | None = "C") -> Array:
    """The elements as a vector: a view if they lie in that order."""
    return asarray(a).ravel(order)


def transpose(a: ArrayLike, axes: Axis = None) -> Array:
    """A view with the axes in this order, or reversed."""
    return asarray(a).T if axes is None else asarray(a).transpose(axes)


permute_dims = transpose


def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes exchanged."""
    return asarray(x).mT


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""
    return asarray(a).swapaxes(axis1, axis2)


def moveaxis(a: ArrayLike, source: Axis, destination: Axis) -> Array:
    """A view with some axes moved, and the others in their order."""
    array = asarray(a)
    if type(source) is int and type(destination) is int:
        order = list(range(array.ndim))
        place = normalize_axis(destination, array.ndim)
        order.insert(place, order.pop(normalize_axis(source, array.ndim)))
        return array.transpose(tuple(order))
    sources = normalize_axes(source, array.ndim)
    destinations = normalize_axes(destination, array.ndim)
    if len(sources) != len(destinations):
        raise ValueError("`source` and `destination` must have the same number of elements")
    order = [axis for axis in range(array.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return array.transpose(order)


def squeeze(a: ArrayLike, axis: Axis = None) -> Array:
    """A view without these axes of length 1, or without all such."""
    array = asarray(a)
    if axis is None or (not array.ndim and axis in (0, -1)):
        return array.reshape([length for length in array.shape if length != 1])
    axes = normalize_axes(axis, array.ndim)
    if any(array.shape[each] != 1 for each in axes):
        raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
    return array.reshape([length for each, length in enumerate(array.shape) if each not in axes])


def expand_dims(a: ArrayLike, axis: Shape = 0) -> Array:
    """A view with new axes of length 1 at these places."""
    array = asarray(a)
    lengths = list(array.shape)
    count = len(axis) if isinstance(axis, tuple | list) else 1
    for each in sorted(normalize_axes(axis, len(lengths) + count)):
        lengths.insert(each, 1)
    return array.reshape(lengths)


def flip(m: ArrayLike, axis: Axis = None) -> Any:
    """A view that is reversed along these axes, or along all."""
    array = asarray(m)
    if axis is None and array.ndim == 1:
        return array[::-1]
    axes = normalize_axes(axis, array.ndim)
    return array[tuple(slice(None, None, -1 if each in axes else 1) for each in range(array.ndim))]


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal between two axes, as the last axis."""
    array = asarray(a)
    if array.ndim == 2 and (offset, axis1, axis2) == (0, 0, 1):
        return as_strided(array, (min(array.shape),), (sum(array.strides),), 0, False)
    if array.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    if (axis1, axis2) != (array.ndim - 2, array.ndim - 1):
        array = moveaxis(array, (axis1, axis2), (-2, -1))
    offset = operator.index(offset)
    corner = array[..., offset:] if offset >= 0 else array[..., -offset:, :]
    *stack, rows, columns = corner.shape
    *strides, down, across = corner.strides
    return as_strided(corner, (*stack, min(rows, columns)), (*strides, down + across), 0, False)


def broadcast_to(array: ArrayLike, shape: Shape, subok: bool = False) -> Array:
    """A read-only view that repeats the array along new axes and those of length 1."""
    return _arrays.broadcast_to(array, shape)


broadcast_shapes = numpy.broadcast_shapes


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[Array, ...]:
    """Views of the arrays in the shape that they broadcast to."""
    arrays = [asarray(each) for each in args]
    common = broadcast_shapes(*(each.shape for each in arrays))
    return tuple(each if each.shape == common else broadcast_to(each, common) for each in arrays)


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Any, ...]:
    """A view for each position of an axis."""
    return tuple(moveaxis(x, axis, 0))


def _pieces(arrays: Iterable[ArrayLike], verb: str) -> list[Array]:
    if type(arrays) is not list and not hasattr(arrays, "__getitem__"):
        raise TypeError(f"the arrays to {verb} must be a sequence, such as a list or a tuple")
    pieces = list(map(asarray, arrays))
    if not pieces:
        raise ValueError(f"need at least one array to {verb}")
    return pieces


def _room_for(pieces: list[Array], lengths: Sequence[int], dtype: DTypeLike, out: Any) -> Array:
    """An array to join the pieces in. It is in Fortran order if they all are."""
    if out is not None:
        if dtype is not None:
            raise TypeError("a join takes `out` or `dtype`, and not both")
        dtype = out.dtype
    first = pieces[0]
    if dtype is None:
        dtype = first.dtype
        for piece in pieces:
            if piece.dtype is not dtype:
                dtype = numpy.result_type(*{each.dtype for each in pieces})
                break
    is_fortran = first.ndim > 1 and first._f_contiguous and _are_in_fortran_order(pieces)
    return empty(lengths, dtype, "F" if is_fortran else None, device=first.device)


def _are_in_fortran_order(pieces: list[Array]) -> bool:
    return all(x._f_contiguous for x in pieces) and not all(x._c_contiguous for x in pieces)


def concatenate(
    arrays: Iterable[ArrayLike],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Any:
    """The arrays joined along an axis that they have, or flattened and joined."""
    if out is None and dtype is None and casting == "same_kind":
        if (usual := join(arrays, axis, False)) is not None:
            return usual
    pieces = _pieces(arrays, "concatenate")
    if axis is None:
        pieces = [piece.ravel() for piece in pieces]
        axis = 0
    first = pieces[0].shape
    if not first:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = normalize_axis(axis, len(first))
    before = first[:axis]
    after = first[axis + 1 :]
    ends = [0]
    for place, piece in enumerate(pieces):
        own = piece.shape
        if len(own) != len(first) or own[:axis] != before or own[axis + 1 :] != after:
            raise ValueError(
                f"the arrays must have the same shape but for axis {axis}, "
                f"and that at index 0 has {first} where that at index {place} has {own}"
            )
        ends.append(ends[-1] + own[axis])
    result = _room_for(pieces, (*before, ends[-1], *after), dtype, out)
    joined = result.swapaxes(0, axis) if axis else result
    for place, piece in enumerate(pieces):
        room = joined[ends[place] : ends[place + 1]]
        assign(room.swapaxes(0, axis) if axis else room, piece, casting)
    return result if out is None else deliver(result, out)


concat = concatenate


def stack(
    arrays: Iterable[ArrayLike],
    axis: int = 0,
    out: Any = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Any:
    """The arrays joined along a new axis."""
    if out is None and dtype is None and casting == "same_kind":
        if (usual := join(arrays, axis, True)) is not None:
            return usual
    pieces = _pieces(arrays, "stack")
    first = pieces[0].shape
    if any(piece.shape != first for piece in pieces):
        raise ValueError("all input arrays must have the same shape")
    axis = normalize_axis(axis, len(first) + 1)
    result = _room_for(pieces, (*first[:axis], len(pieces), *first[axis:]), dtype, out)
    for place, piece in enumerate(pieces):
        assign(result[(*along(axis, place), ...)], piece, casting)
    return result if out is None else deliver(result, out)


def roll(a: ArrayLike, shift: Shape, axis: Axis = None) -> Any:
    """The elements moved `shift` places on, with the end coming round to the start."""
    array = asarray(a)
    if axis is None:
        return record("roll", array, integers(shift))
    axes = tuple(normalize_axis(each, array.ndim) for each in integers(axis))
    if not array._c_contiguous:
        # As in NumPy, the result's axes lie in memory as the array's do.
        order = sorted(range(array.ndim), key=lambda each: -abs(array.strides[each]))
        rolled = record(
            "roll", array.transpose(order), integers(shift), tuple(map(order.index, axes))
        )
        return rolled.transpose([order.index(each) for each in range(array.ndim)])
    return record("roll", array, integers(shift), axes)


def tile(A: ArrayLike, reps: Shape) -> Any:
    """The whole array so many times along each of the last axes."""
    return record("tile", asarray(A), integers(reps))


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Any:
    """Each element so many times, along an axis or of the flattened array."""
    array = asarray(a)
    if axis is None or not array.ndim:
        array = array.ravel()
    axis = normalize_axis(axis or 0, array.ndim)
    if type(repeats) is int:
        return record("repeat", array, repeats, axis)
    counts = asarray(repeats)
    counts = counts.astype(numpy.int64, casting="same_kind" if counts is repeats else "unsafe")
    if counts.ndim > 1 or counts.size not in (1, array.shape[axis]):
        raise ValueError(
            f"`repeats` has the shape {counts.shape}, for {array.shape[axis]} positions"
        )
    if counts.size <= 1:
        return record("repeat", array, counts.item() if counts.size else 0, axis)
    if counts.min() < 0:
        raise ValueError("`repeats` cannot be negative")
    ends = record("cumsum", counts)
    # Each run's end is marked with the next run's number. Of empty runs, the last mark stays.
    marks = zeros(ends.item(-1) + 1, numpy.int64, device=array.device)
    marks[ends] = record("arange", 1, len(ends) + 1)
    return array[along(axis, record("cummax", marks[:-1]))]
