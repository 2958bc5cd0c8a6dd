"""Sorted sets, membership, and sorting by several keys."""

from __future__ import annotations

import functools
import operator
from typing import Any

import isobit.numpy as np
from isobit.numpy._core import Array, ArrayLike, asarray, normalize_axis
from isobit.numpy._order import _order_by as order_by

# Up to this many members, one fused pass of comparisons is quicker than a search.
_MOST_COMPARED = 16


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element is among `test_elements`."""
    element = asarray(element)
    members = np.ravel(test_elements)
    if members.size <= _MOST_COMPARED or "c" in (element.dtype.kind, members.dtype.kind):
        matches = (element == member for member in members)
        found = functools.reduce(operator.or_, matches, np.zeros(element.shape, bool))
    else:
        members = np.sort(members)
        found = members[np.searchsorted(members[:-1], element)] == element
    return asarray(~found if invert else found)


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Any:
    """The sorted values that are in either array."""
    return np.unique(np.append(ar1, ar2))


def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The sorted values that are in both arrays, and if asked where each first occurs in them."""
    dtype = np.result_type(asarray(ar1), asarray(ar2))
    if not return_indices:
        values = np.unique(asarray(ar1, dtype))
        return values[isin(values, ar2)]
    left, left_places = np.unique(asarray(ar1, dtype), return_index=True)
    right, right_places = np.unique(ar2, return_index=True)
    shared = isin(left, right)
    return left[shared], left_places[shared], right_places[isin(right, left)]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Any:
    """The values of `ar1` that are not in `ar2`: sorted, or with `assume_unique` in their order."""
    values = np.ravel(ar1) if assume_unique else np.unique(ar1)
    return values[isin(values, ar2, invert=True)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Any:
    """The sorted values that are in just one of the arrays."""
    return np.sort(np.append(setdiff1d(ar1, ar2), setdiff1d(ar2, ar1)))


def lexsort(keys: Any, axis: int = -1) -> Any:
    """The stable order by the last key, with ties broken by the keys before it."""
    arrays = [asarray(key) for key in keys]
    if not arrays:
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    if any(key.shape != arrays[0].shape for key in arrays):
        raise ValueError("all keys need to be the same shape")
    return order_by(arrays[::-1], normalize_axis(axis, arrays[0].ndim))


def sort_complex(a: ArrayLike) -> Any:
    """Complex numbers sorted by their real parts, and then by their imaginary ones."""
    a = asarray(a)
    is_narrow = a.dtype == np.complex64 or (a.dtype.kind in "iu" and a.itemsize <= 2)
    return np.sort(a).astype(np.complex64 if is_narrow else np.complex128, copy=False)
