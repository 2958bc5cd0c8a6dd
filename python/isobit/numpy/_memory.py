"""Whether arrays overlap."""

from __future__ import annotations

from typing import Any

import numpy

from isobit._arrays import extent, ndarray

_FOREIGN_STORAGE = 0
"""What `extent` gives for another library's memory on the host, whatever the array's device."""


def _as_they_lie(a: Any, b: Any) -> list[Any]:
    """NumPy views at the addresses of the two, to be compared and never read."""
    if not (isinstance(a, ndarray) and isinstance(b, ndarray)):
        return [numpy.asarray(a), numpy.asarray(b)]
    if extent(a)[0] != extent(b)[0]:
        # Two storages can still overlap, where one was taken from another library's view.
        on_host = a.device == b.device == "cpu" or _FOREIGN_STORAGE in (extent(a)[0], extent(b)[0])
        return [numpy.asarray(x) if on_host else numpy.empty(0) for x in (a, b)]
    return [numpy.asarray(_Outline(x)) for x in (a, b)]


class _Outline:
    """An array's place within its storage, which may be pending or on a GPU."""

    # NumPy takes the address 0 for no memory.
    _ORIGIN = 4096

    def __init__(self, x: ndarray) -> None:
        self.__array_interface__ = {
            "version": 3,
            "shape": x.shape,
            "strides": x.strides,
            "typestr": f"|V{x.itemsize}",
            "data": (self._ORIGIN + extent(x)[1], True),
        }


def shares_memory(a: Any, b: Any, /, max_work: Any = -1) -> bool:
    """Whether the arrays have an element in common."""
    a, b = _as_they_lie(a, b)
    return numpy.shares_memory(a, b, max_work)


def may_share_memory(a: Any, b: Any, /, max_work: Any = 0) -> bool:
    """Whether the stretches of memory that the arrays span overlap."""
    a, b = _as_they_lie(a, b)
    return numpy.may_share_memory(a, b, max_work)
