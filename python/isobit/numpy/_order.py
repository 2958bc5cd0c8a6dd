"""Sorting, searching and distinct values. Every sort is stable."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from isobit._arrays import empty, nonzero
from isobit.numpy._core import (
    Array,
    ArrayLike,
    asarray,
    call,
    in_own_order,
    integers,
    normalize_axis,
    record,
)
from isobit.numpy._creation import arange, ones
from isobit.numpy._indexing import flat_or_along
from isobit.numpy._manipulation import moveaxis

__all__ = [
    "argpartition", "argsort", "partition", "searchsorted", "sort", "unique", "unique_all",
    "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip


def _keys(a: Array) -> list[Array]:
    """Real arrays that order `a`, the most significant first."""
    if a.dtype.kind != "c":
        return [a]
    # Numbers with a NaN come last, and those with one in the real part last of all.
    nans = record("isnan", a.real).astype(numpy.int8) * 2 + record("isnan", a.imag)
    return [nans, a.real, a.imag]


def _order_by(keys: Sequence[Array], axis: int, descending: bool = False) -> Any:
    order = record("argsort", keys[-1], axis, descending=descending)
    for key in reversed(keys[:-1]):
        ordered = record("take_along_axis", key, order, axis)
        moves = record("argsort", ordered, axis, descending=descending)
        order = record("take_along_axis", order, moves, axis)
    return order


def _check_options(kind: str | None, order: Any) -> None:
    if kind is not None and kind[:1].lower() not in ("h", "i", "m", "q", "s"):
        raise ValueError(
            f"`kind` is 'quicksort', 'mergesort', 'heapsort' or 'stable', not {kind!r}"
        )
    if order is not None:
        raise ValueError("Cannot specify order when the array has no fields.")


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Any:
    """The indices that sort each line. Equal elements keep their order."""
    _check_options(kind, order)
    array, axis = flat_or_along(a, axis)
    return _order_by(_keys(array), axis, bool(descending))


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Any:
    """A copy with each line in order. -0 is before +0, and NaN last."""
    _check_options(kind, order)
    array = asarray(a).ravel() if axis is None else asarray(a)
    axis = normalize_axis(axis or 0, array.ndim)
    if array.dtype.kind == "c":
        return record("take_along_axis", array, argsort(array, axis, descending=descending), axis)
    return in_own_order("sort", array, axis, descending=bool(descending))


def _check_ranks(kth: Any, lines: Array, axis: int | None) -> None:
    length = lines.shape[axis or 0]
    for rank in integers(kth):
        if lines.size and not -length <= rank < length:
            raise ValueError(f"kth(={rank}) out of bounds ({length})")


def partition(
    a: ArrayLike, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
) -> Any:
    """A copy with the elements of the ranks `kth` in their places. It is sorted throughout."""
    result = sort(a, axis, kind, order)
    _check_ranks(kth, result, axis)
    return result


def argpartition(
    a: ArrayLike, kth: Any, axis: int | None = -1, kind: str = "introselect", order: Any = None
) -> Any:
    """The indices that `partition` takes, which are those of `argsort`."""
    result = argsort(a, axis, kind, order)
    _check_ranks(kth, result, axis)
    return result


def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Any:
    """For each of `v`, where it would go in the sorted vector `a`."""
    known = asarray(a)
    if known.ndim != 1:
        raise ValueError(f"`searchsorted` needs a vector, not the shape {known.shape}")
    return call("searchsorted", known if sorter is None else known[sorter], asarray(v), side)


def _with_edges(differs: Array) -> Array:
    """Flags for the bounds of runs, from whether each element differs from the one before."""
    flags = ones(len(differs) + 2, bool, device=differs.device)
    flags[1:-1] = differs
    return flags


def run_starts(differs: Array) -> tuple[Array, Array]:
    """The starts and the lengths of runs, from whether each element differs from the one before."""
    (bounds,) = nonzero(_with_edges(differs))
    return bounds[:-1], bounds[1:] - bounds[:-1]


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements in order, or the distinct items along an axis.

    With them come, as asked, their first indices, the indices that rebuild the array, and counts.
    """
    array = asarray(ar)
    is_flat = axis is None or array.ndim == 1
    items = array.ravel() if axis is None else moveaxis(array, axis, 0)
    count = len(items)
    if not is_flat:
        columns = items.reshape(count, items.size // max(count, 1)).T
        keys = [key for column in columns for key in _keys(column)]
        order = _order_by(keys, 0) if keys else arange(count)
        ordered = items[order]
    elif return_index or return_inverse:
        order = argsort(items)
        ordered = items[order]
    else:
        ordered = sort(items)
    differs = ordered[1:] != ordered[:-1]
    if not is_flat:
        differs = differs.any(tuple(range(1, items.ndim)))
    elif equal_nan and items.dtype.kind not in "biu":
        differs &= ordered[:-1] == ordered[:-1]
    starts, counts = (each[:count] for each in run_starts(differs))
    results = [ordered[starts] if is_flat else moveaxis(ordered[starts], 0, axis)]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        inverse = empty(count, numpy.int64, device=array.device)
        inverse[order] = _with_edges(differs)[:count].cumsum() - 1
        results.append(inverse.reshape(array.shape) if axis is None else inverse)
    if return_counts:
        results.append(counts)
    return tuple(results) if len(results) > 1 else results[0]


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """`unique` with all its results, and each NaN distinct."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """`unique` with counts, and each NaN distinct."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """`unique` with the indices that rebuild `x`, and each NaN distinct."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> Any:
    """`unique`, with each NaN distinct."""
    return unique(x, equal_nan=False)
