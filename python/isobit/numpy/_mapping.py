"""Python functions applied to each element or line of an array."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy

import isobit.numpy as np
from isobit.numpy._core import Array, ArrayLike, asarray, normalize_axes, normalize_axis
from isobit.numpy._host import on_host


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """`func1d` of each line along an axis. The axes of its results take that axis's place."""
    a = asarray(arr)
    axis = normalize_axis(axis, a.ndim)
    lines = np.moveaxis(a, axis, -1)
    outer = lines.shape[:-1]
    if 0 in outer:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    results = None
    for index in np.ndindex(outer):
        value = func1d(lines[index], *args, **kwargs)
        if results is None:
            value = np.asarray(value)
            results = np.empty(outer + value.shape, value.dtype)
        results[index] = value
    assert results is not None
    inner = range(len(outer), results.ndim)
    return results.transpose((*range(axis), *inner, *range(axis, len(outer))))


def apply_over_axes(func: Callable[..., Any], a: ArrayLike, axes: Any) -> Any:
    """A reduction along each of the axes in turn, which stay with length 1."""
    a = asarray(a)
    for axis in normalize_axes(axes, a.ndim):
        reduced = asarray(func(a, axis))
        if reduced.ndim not in (a.ndim, a.ndim - 1):
            raise ValueError("function is not returning an array of the correct shape")
        a = reduced if reduced.ndim == a.ndim else np.expand_dims(reduced, axis)
    return a


def frompyfunc(
    func: Callable[..., Any], /, nin: int, nout: int, **options: Any
) -> Callable[..., Any]:
    """Makes a function of Python's numbers into one of arrays. It gives NumPy's, of objects."""
    mapped = numpy.frompyfunc(func, nin, nout, **options)
    function = on_host(mapped)
    for name in ("accumulate", "outer", "reduce", "reduceat"):
        setattr(function, name, on_host(getattr(mapped, name)))
    return function


def _core_ranks(side: str) -> list[int]:
    """The number of axes of each array on one side of a signature such as `(n),(n,m)`."""
    return [len(re.findall(r"\w+", names)) for names in re.findall(r"\(([^)]*)\)", side)]


class vectorize:
    """Makes a function of numbers into one of arrays. It is called once for each element."""

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: Any = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        self.pyfunc = pyfunc
        self.otypes = otypes
        self.excluded = set(excluded or ())
        self.signature = signature
        if pyfunc is not None:
            functools.update_wrapper(self, pyfunc, updated=())
        self.__doc__ = doc or self.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        function = self.pyfunc
        if function is None:
            return vectorize(args[0], self.otypes, None, self.excluded, signature=self.signature)
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        varied = [key for key in given if key not in self.excluded]
        if not varied:
            return function(*args, **kwargs)

        def with_the_rest(*values: Any) -> Any:
            given.update(zip(varied, values, strict=True))
            positional = (given[place] for place in range(len(args)))
            return function(*positional, **{name: given[name] for name in kwargs})

        shape, columns = self._columns([np.asarray(given[key]) for key in varied])
        results = list(map(with_the_rest if kwargs or self.excluded else function, *columns))
        if not results and self.otypes is None:
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        is_several = isinstance(results[0], tuple) if results else len(self.otypes) > 1
        if not results:
            outputs: list[Any] = [[] for _ in self.otypes]
        else:
            outputs = list(zip(*results, strict=True)) if is_several else [results]
        # As in NumPy, the first result decides the type.
        dtypes = self.otypes or [np.asarray(output[0]).dtype.char for output in outputs]
        arrays = [np.asarray(*pair) for pair in zip(outputs, dtypes, strict=True)]
        arrays = [each.reshape(shape + each.shape[1:]) for each in arrays]
        return tuple(arrays) if is_several else arrays[0]

    def _columns(self, arrays: list[Array]) -> tuple[tuple[int, ...], list[Any]]:
        """The shape that is looped over, and the values of each argument in C order."""
        if self.signature is None:
            views = np.broadcast_arrays(*arrays)
            return views[0].shape, [view.ravel().tolist() for view in views]
        ranks = _core_ranks(self.signature.partition("->")[0])
        if len(ranks) != len(arrays):
            raise TypeError(f"{self.signature} takes {len(ranks)} arrays, and not {len(arrays)}")
        pairs = list(zip(arrays, ranks, strict=True))
        if any(a.ndim < rank for a, rank in pairs):
            raise ValueError(f"an argument has too few axes for {self.signature}")
        shape = np.broadcast_shapes(*(a.shape[: a.ndim - rank] for a, rank in pairs))
        stacks = [np.broadcast_to(a, shape + a.shape[a.ndim - rank :]) for a, rank in pairs]
        return shape, [[stack[index] for index in np.ndindex(shape)] for stack in stacks]
