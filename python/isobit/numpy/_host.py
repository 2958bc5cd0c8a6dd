"""Handing values to NumPy for work that is no arithmetic, and taking its arrays back."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy

from isobit._arrays import SCALAR_TYPES, asarray, ndarray, to_numpy


def to_host(value: Any) -> Any:
    """`value` with a NumPy copy for each of our arrays, also inside lists, tuples and dicts."""
    if isinstance(value, ndarray):
        return to_numpy(value)
    if type(value) in (list, tuple):
        return type(value)(map(to_host, value))
    if type(value) is dict:
        return {key: to_host(item) for key, item in value.items()}
    return value


def from_host(value: Any) -> Any:
    """Our array for a NumPy array of numbers. Anything else stays as it is."""
    if type(value) in (list, tuple):
        return type(value)(map(from_host, value))
    if not isinstance(value, numpy.ndarray) or value.dtype.name not in SCALAR_TYPES:
        return value
    if isinstance(value, numpy.ma.MaskedArray):
        return value
    # Work on shared memory cannot wait, so only a mapped file stays shared.
    return asarray(value, copy=None if isinstance(value, numpy.memmap) else True)


def on_host(function: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy's `function`, given copies of our arrays."""

    @functools.wraps(function, assigned=("__name__", "__qualname__", "__doc__"), updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return function(*to_host(args), **to_host(kwargs))

    return wrapper
