"""Elements that are read or written by index."""

from collections.abc import Iterable
from typing import Any

import numpy

from isobit._arrays import nonzero
from isobit.numpy._core import (
    Array,
    ArrayLike,
    along,
    asarray,
    call,
    deliver,
    normalize_axis,
    operand,
    record,
)

__all__ = ["choose", "compress", "nonzero", "put", "take", "take_along_axis"]


def _positions(indices: ArrayLike, length: int, mode: str | None) -> Any:
    """Indices as integers, brought into range as `mode` says."""
    given = asarray(indices)
    if given.dtype.kind not in "iu":
        is_array = isinstance(indices, Array | numpy.ndarray)
        given = given.astype(numpy.int64, casting="same_kind" if is_array else "unsafe")
    if mode in ("raise", None):
        return given
    if mode not in ("wrap", "clip"):
        raise ValueError(f"`mode` is 'raise', 'wrap' or 'clip', not {mode!r}")
    given = given.astype(numpy.int64, copy=False)
    return given % length if mode == "wrap" else call("clip", given, 0, length - 1)


def flat_or_along(a: ArrayLike, axis: int | None) -> tuple[Array, int]:
    """An array and one of its axes, or without an axis the flattened array and 0."""
    array = asarray(a)
    if axis is None or not array.ndim:
        array = array.ravel()
    return array, normalize_axis(axis or 0, array.ndim)


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    mode: str | None = "raise",
) -> Any:
    """The elements at `indices` along an axis, or of the flattened array."""
    array, axis = flat_or_along(a, axis)
    positions = _positions(indices, array.shape[axis], mode)
    result = array[along(axis, positions)]
    return deliver(result if positions.ndim else result.copy(), out)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Any:
    """From each line along the axis, the elements at that line's own indices."""
    array, axis = flat_or_along(arr, axis)
    positions = asarray(indices)
    if positions.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    return record("take_along_axis", array, positions, axis)


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: str | None = "raise") -> None:
    """Writes `v`, repeated as needed, at these indices of the flattened array."""
    if not isinstance(a, Array | numpy.ndarray):
        raise TypeError(f"`a` must be an array, not {type(a).__name__}")
    target = asarray(a)
    target.flat[_positions(ind, target.size, mode).ravel()] = v


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Any = None) -> Any:
    """The positions along an axis for which the vector `condition` holds."""
    flags = asarray(condition)
    if flags.ndim != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, nonzero(flags)[0], axis, out)


def choose(
    a: ArrayLike, choices: Iterable[ArrayLike], out: Any = None, mode: str | None = "raise"
) -> Any:
    """At each place, the element of the choice that `a` numbers. All broadcast."""
    options = [operand(choice) for choice in choices]
    if not options:
        raise ValueError("`choose` needs at least one choice")
    picks = _positions(a, len(options), mode)
    if ((picks < 0) | (picks >= len(options))).any():
        raise ValueError("invalid entry in choice array")
    dtype = numpy.result_type(*(getattr(option, "dtype", option) for option in options))
    result = asarray(options[0], dtype)
    for number, option in enumerate(options):
        result = record("where", picks == number, option, result)
    return deliver(result, out)
