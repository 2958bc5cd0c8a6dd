"""Views whose elements overlap."""

from __future__ import annotations

from typing import Any

from isobit import _arrays
from isobit.numpy._core import Array, ArrayLike, Axis, asarray, integers, normalize_axis

__all__ = ["as_strided", "sliding_window_view"]


def as_strided(
    x: ArrayLike,
    shape: Any = None,
    strides: Any = None,
    subok: bool = False,
    writeable: bool = True,
) -> Array:
    """A view with this shape and these strides in bytes. It must lie within the array's memory."""
    x = asarray(x)
    if strides is None and shape is not None:
        strides = [x.itemsize] * len(shape)
        for axis in range(len(shape) - 1, 0, -1):
            strides[axis - 1] = strides[axis] * shape[axis]
    shape = x.shape if shape is None else tuple(shape)
    strides = x.strides if strides is None else tuple(strides)
    return _arrays.as_strided(x, shape, strides, 0, writeable and x.flags.writeable)


def sliding_window_view(
    x: ArrayLike,
    window_shape: Any,
    axis: Axis = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """A view of every window, whose own axes come last."""
    x = asarray(x)
    window = integers(window_shape)
    given = range(x.ndim) if axis is None else integers(axis)
    axes = [normalize_axis(each, x.ndim) for each in given]
    if len(axes) != len(window):
        raise ValueError(f"a window of shape {window} cannot slide along {len(axes)} axes")
    shape = list(x.shape)
    for each, length in zip(axes, window, strict=True):
        if not 0 <= length <= shape[each]:
            raise ValueError(f"a window of shape {window} does not fit an array of shape {x.shape}")
        shape[each] -= length - 1
    strides = (*x.strides, *(x.strides[each] for each in axes))
    return as_strided(x, (*shape, *window), strides, writeable=writeable)
