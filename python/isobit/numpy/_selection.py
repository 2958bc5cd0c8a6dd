"""Choosing and writing elements by conditions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import isobit.numpy as np
from isobit._arrays import assign_where
from isobit.numpy._core import Array, ArrayLike, asarray, normalize_axis, operand


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """For each element, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("`select` needs one or more conditions, and as many choices")
    conditions = [asarray(each) for each in condlist]
    if any(each.dtype.kind != "b" for each in conditions):
        raise TypeError("the conditions of `select` must be arrays of bools")
    choices = [operand(each) for each in choicelist]
    result = asarray(default, np.result_type(*choices, operand(default)))
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = np.where(condition, choice, result)
    return result


def piecewise(x: ArrayLike, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Each function or number where its condition holds. One more applies where none does."""
    x = asarray(x)
    conditions = list(asarray(condlist, bool).reshape((-1, *x.shape))) if x.size else condlist
    if len(funclist) == len(conditions) + 1:
        conditions = [*conditions, ~functools.reduce(operator.or_, conditions)]
    if len(funclist) != len(conditions):
        raise ValueError("`piecewise` needs a function for each condition, or one more")
    result = np.zeros_like(x)
    for condition, piece in zip(conditions, funclist, strict=True):
        if not callable(piece):
            result[condition] = piece
        elif (chosen := x[condition]).size:
            result[condition] = piece(chosen, *args, **kw)
    return result


def extract(condition: ArrayLike, arr: ArrayLike) -> Any:
    """The elements where the condition is not 0, as a vector."""
    return np.ravel(arr)[np.flatnonzero(condition)]


def _mask_for(a: Array, mask: ArrayLike) -> Any:
    mask = asarray(mask, bool)
    if mask.size != a.size:
        raise ValueError("mask and data must be the same size")
    return mask.reshape(a.shape)


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Writes `vals`, over and over, to the elements where the mask holds."""
    positions = np.flatnonzero(_mask_for(arr, mask))
    if positions.size and not np.size(vals):
        raise ValueError("Cannot insert from an empty array!")
    np.put(arr, positions, vals)


def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Writes the values of the same flat positions, which repeat, where the mask holds."""
    a = asarray(a)
    values = asarray(values, a.dtype)
    if values.size:
        fitted = values if values.shape in ((), a.shape) else np.resize(values, a.shape)
        assign_where(a, _mask_for(a, mask), fitted)


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None) -> None:
    """Writes `values` where `take_along_axis` would read."""
    arr = asarray(arr)
    indices = asarray(indices)
    if indices.ndim != (1 if axis is None else arr.ndim):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    if axis is None:
        np.put(arr, indices, np.broadcast_to(values, indices.shape))
        return
    positions = list(np.indices(arr.shape, sparse=True))
    positions[normalize_axis(axis, arr.ndim)] = indices
    arr[tuple(positions)] = values
