"""Borders around an array."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

import isobit.numpy as np
from isobit._arrays import zeros
from isobit.numpy._core import WEAK_TYPES, Array, ArrayLike, along, asarray

_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
_KEYWORDS = {
    "constant": "constant_values",
    "edge": None,
    "empty": None,
    "linear_ramp": "end_values",
    "reflect": "reflect_type",
    "symmetric": "reflect_type",
    "wrap": None,
    **dict.fromkeys(_STATISTICS, "stat_length"),
}


def _pairs(given: Any, ndim: int) -> Any:
    """A value for before and after each axis, from one value, one pair, or a pair for each."""
    if given is None or type(given) in WEAK_TYPES:
        return [(given, given)] * ndim
    return numpy.broadcast_to(numpy.asarray(given), (ndim, 2)).tolist()


def _part(a: Array, axis: int, start: int | None, stop: int | None) -> Any:
    return a[along(axis, slice(start, stop))]


def _mirrored(a: Array, axis: int, width: int, repeats_edge: bool, is_odd: bool) -> Any:
    """The `width` elements that precede `a` when it is reflected over and over."""
    length = a.shape[axis]
    if length == 1:
        return np.repeat(a, width, axis)
    skipped = 0 if repeats_edge else 1
    whole = a
    while whole.shape[axis] < length + width:
        # The mirror image of whole periods is whole periods again, so the array doubles.
        image = np.flip(_part(whole, axis, skipped, skipped + width), axis)
        if is_odd:
            image = 2 * _part(whole, axis, 0, 1) - image
        if whole is a and image.shape[axis] == width:
            return image
        whole = np.concatenate([image, whole], axis)
    return _part(whole, axis, -length - width, -length)


def _border(a: Array, axis: int, width: int, mode: str, option: Any) -> Any:
    """What broadcasts to the `width` elements that go before `a`."""
    if mode in ("constant", "empty"):
        return asarray(option or 0)
    if a.shape[axis] == 0:
        raise ValueError(f"cannot extend the empty axis {axis} in the mode {mode!r}")
    if mode == "edge":
        return _part(a, axis, 0, 1)
    if mode in ("reflect", "symmetric"):
        return _mirrored(a, axis, width, mode == "symmetric", option == "odd")
    if mode == "wrap":
        if width <= a.shape[axis]:
            return _part(a, axis, -width, None)
        return np.take(a, np.arange(-width, 0) % a.shape[axis], axis)
    if mode == "linear_ramp":
        edge = np.take(a, 0, axis)
        return np.linspace(option or 0, edge, width, endpoint=False, dtype=a.dtype, axis=axis)
    value = getattr(np, _STATISTICS[mode])(_part(a, axis, 0, option), axis, keepdims=True)
    return np.rint(value) if a.dtype.kind in "iu" and value.dtype.kind == "f" else value


def _filled_by(function: Callable[..., Any], a: Array, widths: Any, options: Any) -> Array:
    padded = pad(a, widths)
    for axis, width in enumerate(widths):
        lines = np.moveaxis(padded, axis, -1)
        for index in np.ndindex(lines.shape[:-1]):
            function(lines[index], tuple(width), axis, options)
    return padded


def pad(array: ArrayLike, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Array:
    """A copy with so many elements before and after each axis, in any of NumPy's modes."""
    a = asarray(array)
    if isinstance(pad_width, dict):
        by_axis = {range(a.ndim)[axis]: _pairs(each, 1)[0] for axis, each in pad_width.items()}
        pad_width = [by_axis.get(axis, (0, 0)) for axis in range(a.ndim)]
    if type(pad_width) is not int and numpy.asarray(pad_width).dtype.kind not in "iu":
        raise TypeError("`pad_width` must be of integral type.")
    widths = _pairs(pad_width, a.ndim)
    if any(min(pair) < 0 for pair in widths):
        raise ValueError("`pad_width` cannot be negative")
    if callable(mode):
        return _filled_by(mode, a, widths, kwargs)
    if mode not in _KEYWORDS:
        raise ValueError(f"mode {mode!r} is not supported")
    if unknown := kwargs.keys() - {_KEYWORDS[mode]}:
        raise ValueError(f"unsupported keyword arguments for mode {mode!r}: {unknown}")
    options = _pairs(next(iter(kwargs.values()), None), a.ndim)

    # Each axis is padded over the borders of the earlier ones, which fills the corners.
    shape = [extent + sum(pair) for extent, pair in zip(a.shape, widths, strict=True)]
    is_fortran = a._f_contiguous and not a._c_contiguous
    padded = zeros(shape, a.dtype, "F" if is_fortran else "C", device=a.device)
    inner = [slice(pair[0], pair[0] + extent) for extent, pair in zip(a.shape, widths, strict=True)]
    padded[tuple(inner)] = a
    if mode == "constant" and not kwargs:
        return padded
    for axis, (before, after) in enumerate(widths):
        lines = padded[(*[slice(None)] * (axis + 1), *inner[axis + 1 :])]
        sides = [(lines, before), (lines[along(axis, slice(None, None, -1))], after)]
        for (side, width), option in zip(sides, options[axis], strict=True):
            if width:
                known = _part(side, axis, width, width + a.shape[axis])
                _part(side, axis, 0, width)[...] = _border(known, axis, width, mode, option)
    return padded
