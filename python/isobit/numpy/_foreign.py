"""Arguments that are no arrays of numbers: texts, dates, records, objects and tables.

Arrays of the first four stay NumPy's, which may move and compare their elements.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy

import isobit.numpy as np
from isobit._arrays import asarray, ndarray, to_numpy
from isobit.numpy._host import from_host, to_host

MOVERS = frozenset(
    """
    append arange argsort array array_equal array_split asanyarray asarray atleast_1d atleast_2d
    broadcast_arrays broadcast_to choose column_stack compress concat concatenate copy delete
    empty empty_like expand_dims extract flip full full_like hstack insert intersect1d isin
    lexsort meshgrid ravel repeat reshape roll searchsorted select setdiff1d setxor1d sort split
    squeeze stack take take_along_axis tile transpose union1d unique vstack where zeros
    zeros_like
    """.split()
)
"""The functions that do no arithmetic on elements."""

_SKIPPING_NAN = frozenset("argmax argmin cumprod cumsum max mean min prod std sum var".split())
_SHAPE_KEEPING = frozenset("clip cumprod cumsum round".split())
_TABLE_METHODS = _SKIPPING_NAN | _SHAPE_KEEPING | {"all", "any", "diff"}
"""The functions that NumPy leaves to a table's own methods, or that are used on dates."""

# NumPy's functions of dates and texts, and its types for what is no number.
HOST_NAMES = frozenset(
    """
    busday_count busday_offset busdaycalendar bytes_ char character datetime64 datetime_as_string
    datetime_data flexible is_busday isnat object_ rec recarray record str_ strings timedelta64 void
    """.split()
)


def holds_no_numbers(value: Any) -> bool:
    """Whether NumPy would make of it an array of texts, dates, records or objects."""
    if type(value) in (list, tuple):
        return any(map(holds_no_numbers, value))
    if isinstance(value, ndarray):
        return False
    dtype = value.dtype if hasattr(value, "dtype") else numpy.asarray(value).dtype
    return getattr(dtype, "kind", "O") not in "biufc"


def moved_by_numpy(name: str, args: Any, kwargs: Any) -> Any:
    """NumPy's result if it has an argument or a result that holds no numbers, or else None."""
    try:
        result = getattr(numpy, name)(*to_host(args), **to_host(kwargs))
    except TypeError:
        return None
    arrays = [
        each for each in args if each is not None and not isinstance(each, str | type | numpy.dtype)
    ]
    return from_host(result) if holds_no_numbers(result) or holds_no_numbers(arrays) else None


def _moving(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except TypeError:
            result = moved_by_numpy(name, args, kwargs)
            if result is None:
                raise
        return result

    return wrapper


_astype = ndarray.astype


@functools.wraps(_astype)
def astype(self: ndarray, dtype: Any, *args: Any, **kwargs: Any) -> Any:
    try:
        return _astype(self, dtype, *args, **kwargs)
    except TypeError:
        if numpy.dtype(dtype).kind in "biufc":
            raise
    return to_numpy(self).astype(dtype, *args, **kwargs)


def _of_pandas(name: str, table: Any, *args: Any, **kwargs: Any) -> Any:
    """What pandas' method gives, in our arithmetic: it passes over NaN, and keeps the labels."""
    values = asarray(table)
    if name.startswith("cum") and not args and kwargs.get("axis") is None:
        kwargs["axis"] = 0
    result = getattr(np, f"nan{name}" if name in _SKIPPING_NAN else name)(values, *args, **kwargs)
    if name in _SHAPE_KEEPING:
        if name in _SKIPPING_NAN and values.dtype.kind == "f":
            result = np.where(np.isnan(values), values, result)
        labels = {"name": table.name} if table.ndim == 1 else {"columns": table.columns}
        return table._constructor(to_numpy(result), index=table.index, **labels)
    if result.ndim == 0 or name.startswith("arg"):
        return result
    axis = args[0] if args else kwargs["axis"]
    return table._constructor_sliced(to_numpy(result), index=table.axes[1 - axis % 2])


def _for_tables(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(a: Any, *args: Any, **kwargs: Any) -> Any:
        kind = type(a)
        if kind is ndarray:
            return function(a, *args, **kwargs)
        is_dated = getattr(getattr(a, "dtype", None), "kind", "f") in "mM"
        if is_dated or kind.__module__.startswith(("dask.", "xarray.")):
            return from_host(getattr(numpy, name)(a, *args, **kwargs))
        if name != "diff" and hasattr(kind, "_constructor") and hasattr(kind, "axes"):
            return _of_pandas(name, a, *args, **kwargs)
        return function(a, *args, **kwargs)

    return wrapper


def widened(name: str, function: Any) -> Any:
    """The namespace's function of this name, made to take foreign arguments as NumPy's does."""
    own = getattr(function, "__name__", name)
    if name in MOVERS:
        wrapper = _moving(name, function)
    elif own in _TABLE_METHODS:
        wrapper = _for_tables(own, function)
    else:
        return function
    functools.update_wrapper(wrapper, function, updated=())
    wrapper.__module__ = np.__name__
    wrapper.__qualname__ = name
    return wrapper
