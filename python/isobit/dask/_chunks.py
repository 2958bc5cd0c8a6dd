"""What reductions and scans share: a call on chunks, and chunks that hold whole lines."""

import math
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from isobit._calls import FUNCTIONS

SHORT_LINE = 1 << 16
"""Lines up to this length are made whole by rechunking, which is quicker than merging each."""


@dataclass(frozen=True)
class Call:
    """A function of the language with all its arguments but the arrays and the axes."""

    name: str
    settings: dict[str, Any]
    options: dict[str, Any]
    dtype: np.dtype[Any]
    """The type of the result."""

    def __call__(self, *chunks: NDArray[Any], **more: Any) -> NDArray[Any]:
        result: NDArray[Any] = FUNCTIONS[self.name](*chunks, **self.settings | more, **self.options)
        return result

    def meta(self, rank: int) -> NDArray[Any]:
        """What Dask wants to know of the result's chunks."""
        return np.empty((0,) * rank, self.dtype)


def has_short_lines(x: da.Array, axes: tuple[int, ...]) -> bool:
    """Whether `x` has several lines along `axes`, which are short or already whole."""
    is_whole = all(x.numblocks[axis] == 1 for axis in axes)
    is_short = math.prod(x.shape[axis] for axis in axes) <= SHORT_LINE
    return is_whole or (len(axes) < x.ndim and is_short and not math.isnan(x.size))


def with_whole_lines(x: da.Array, axes: tuple[int, ...]) -> da.Array:
    """`x` in chunks that are not cut along `axes`."""
    if all(x.numblocks[axis] == 1 for axis in axes):
        return x
    if math.isnan(x.size):
        raise ValueError("the lengths of the chunks are needed")
    return x.rechunk({axis: -1 if axis in axes or not x.size else "auto" for axis in range(x.ndim)})
