"""Arrays of positions, and iterators over positions."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy

import isobit.numpy as np
from isobit._arrays import as_strided
from isobit.numpy._core import WEAK_TYPES, Array, ArrayLike, asarray, deliver, integers

# It counts in Python's integers, and touches no array.
ndindex = numpy.ndindex


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Each position in C order, with its element."""
    a = asarray(arr)
    return ((index, a[index]) for index in itertools.product(*map(range, a.shape)))


class broadcast:
    """The shape that arrays broadcast to, and an iterator over their elements side by side."""

    def __init__(self, *arrays: ArrayLike) -> None:
        self._arrays = np.broadcast_arrays(*arrays)
        self.shape: tuple[int, ...] = self._arrays[0].shape
        self.ndim = self.nd = len(self.shape)
        self.size = math.prod(self.shape)
        self.numiter = len(arrays)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return (tuple(a[index] for a in self._arrays) for index in ndindex(self.shape))


class nditer:
    """Steps through arrays together, and gives a view of no axes for each element."""

    def __init__(
        self, op: Any, flags: Sequence[str] | None = None, op_flags: Any = None, *, order: str = "K"
    ) -> None:
        if unknown := set(flags or ()) - {"multi_index", "c_index", "zerosize_ok", "refs_ok"}:
            raise NotImplementedError(f"isobit.numpy.nditer lacks the flags {sorted(unknown)}")
        self.operands = tuple(map(asarray, op if isinstance(op, list | tuple) else [op]))
        self.shape = np.broadcast_shapes(*(a.shape for a in self.operands))
        self.itersize = math.prod(self.shape)
        self._views = [
            a if a.shape == self.shape else np.broadcast_to(a, self.shape) for a in self.operands
        ]
        is_fortran = order == "F" or (order != "C" and all(map(np.isfortran, self.operands)))
        self._direction = -1 if is_fortran else 1
        self.reset()

    def reset(self) -> None:
        self._positions = itertools.product(*map(range, self.shape[:: self._direction]))
        self._is_started = False
        self.iternext()

    def iternext(self) -> bool:
        position = next(self._positions, None)
        self.finished = position is None
        if position is not None:
            self.multi_index = position[:: self._direction]
        return not self.finished

    @property
    def index(self) -> int:
        return int(ravel_multi_index(self.multi_index, self.shape))

    def __getitem__(self, number: int) -> Any:
        return self._views[number][(*self.multi_index, ...)]

    def __setitem__(self, number: int, value: ArrayLike) -> None:
        self._views[number][self.multi_index] = value

    def __iter__(self) -> nditer:
        return self

    def __next__(self) -> Any:
        if self._is_started:
            self.iternext()
        self._is_started = True
        if self.finished:
            raise StopIteration
        views = tuple(self[number] for number in range(len(self._views)))
        return views[0] if len(views) == 1 else views

    def __enter__(self) -> nditer:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing is buffered, so there is nothing to write back."""


def flatnonzero(a: ArrayLike) -> Array:
    """The positions in C order of the elements that are not 0."""
    return np.nonzero(np.ravel(a))[0]


def argwhere(a: ArrayLike) -> Any:
    """A row with the position of each element that is not 0."""
    a = asarray(a)
    if a.ndim == 0:
        return np.empty((int(bool(a)), 0), np.intp)
    return np.stack(np.nonzero(a), axis=1)


def _as_positions(positions: ArrayLike) -> Any:
    positions = asarray(positions)
    if positions.size and positions.dtype.kind not in "biu":
        raise TypeError("only int indices permitted")
    return positions.astype(np.intp, copy=False)


def unravel_index(indices: ArrayLike, shape: Any, order: str = "C") -> tuple[Any, ...]:
    """The position along each axis of the elements with these flat positions."""
    rest = _as_positions(indices)
    shape = integers(shape)
    if np.any((rest < 0) | (rest >= math.prod(shape))):
        raise ValueError(f"an index is out of bounds for an array with size {math.prod(shape)}")
    fastest_first = -1 if order == "C" else 1
    positions = []
    for extent in shape[::fastest_first]:
        positions.append(rest % extent)
        rest = rest // extent
    return tuple(positions[::fastest_first])


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    """The flat positions of the elements with these positions along each axis."""
    shape = integers(dims)
    modes = [mode] * len(shape) if isinstance(mode, str) else mode
    axes = list(zip(map(_as_positions, multi_index), shape, modes, strict=True))
    flat = asarray(0)
    for positions, extent, rule in axes if order == "C" else reversed(axes):
        if rule == "wrap":
            positions = positions % extent
        elif rule == "clip":
            positions = np.clip(positions, 0, extent - 1)
        elif np.any((positions < 0) | (positions >= extent)):
            raise ValueError("invalid entry in coordinates array")
        flat = flat * extent + positions
    return deliver(flat)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The positions of the main diagonal."""
    return (np.arange(n),) * ndim


def _check_cube(a: Array) -> None:
    if a.ndim < 2 or len(set(a.shape)) > 1:
        raise ValueError(f"the array needs two or more axes of equal length, but is {a.shape}")


def diag_indices_from(arr: Array) -> tuple[Array, ...]:
    """The positions of the main diagonal of `arr`."""
    _check_cube(arr)
    return diag_indices(len(arr), arr.ndim)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The positions on and below diagonal `k`."""
    return np.nonzero(np.tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The positions on and above diagonal `k`."""
    return np.nonzero(~np.tri(n, m, k - 1, bool))


def tril_indices_from(arr: Array, k: int = 0) -> tuple[Array, ...]:
    """The positions on and below diagonal `k` of a matrix."""
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


def triu_indices_from(arr: Array, k: int = 0) -> tuple[Array, ...]:
    """The positions on and above diagonal `k` of a matrix."""
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[Array, ...]:
    """The positions in a square matrix that a function such as `triu` keeps."""
    return np.nonzero(mask_func(np.ones((n, n), int), k))


def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Writes the main diagonal. With `wrap`, it starts again in a tall matrix."""
    a = asarray(a)
    if a.ndim != 2:
        _check_cube(a)
    if wrap and a.ndim == 2:
        np.put(a, np.arange(0, a.size, a.shape[1] + 1), val)
        return
    length = min(a.shape)
    diagonal = as_strided(a, (length,), (sum(a.strides),))
    diagonal[:] = np.resize(val, length) if type(val) not in WEAK_TYPES and np.ndim(val) else val
