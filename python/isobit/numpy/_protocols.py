"""Brings NumPy's functions, called on our arrays, to ours."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy

import isobit.numpy as np
from isobit._arrays import SCALAR_TYPES, call, ndarray
from isobit.numpy._core import OWN_TYPES, WEAK_TYPES, lacking
from isobit.numpy._foreign import HOST_NAMES, astype
from isobit.numpy._host import to_host
from isobit.numpy._libraries import array_interface, dask_token

# SciPy's ufuncs that are functions of the formula language.
_SPECIAL = frozenset(
    "cbrt erf erfc erfinv exp10 exp2 expit expm1 gamma gammaln log1p ndtr ndtri".split()
)
# NumPy's scalars keep an operator for themselves, and hand it over through these ufuncs.
_REFLECTED: dict[Any, Callable[[Any, Any], Any]] = {
    numpy.add: ndarray.__radd__,
    numpy.subtract: ndarray.__rsub__,
    numpy.multiply: ndarray.__rmul__,
    numpy.divide: ndarray.__rtruediv__,
}
_NUMPYS_SCALARS = frozenset(numpy.dtype(name).type for name in SCALAR_TYPES)


def _is_foreign(value: Any) -> bool:
    """Whether it is another library's array or table, which has the first say."""
    is_known = isinstance(value, ndarray | numpy.ndarray | numpy.generic)
    return not is_known and hasattr(type(value), "__array_ufunc__")


def _into(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Calls ours. A NumPy array as `out` is written where it lies, and is the result."""
    out = kwargs.get("out")
    outputs = out if isinstance(out, tuple) else (out,)
    if not any(isinstance(each, numpy.ndarray) for each in outputs):
        return function(*args, **kwargs)
    views = tuple(None if each is None else np.asarray(each) for each in outputs)
    results = function(*args, **{**kwargs, "out": views if len(views) > 1 else views[0]})
    if len(outputs) == 1:
        return outputs[0]
    return tuple(new if old is None else old for old, new in zip(outputs, results, strict=True))


def _array_ufunc(self: Any, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
    is_operator = ufunc in _REFLECTED and method == "__call__" and not kwargs
    if is_operator and type(inputs[0]) in _NUMPYS_SCALARS and type(inputs[1]) is ndarray:
        return _REFLECTED[ufunc](inputs[1], inputs[0])
    if any(map(_is_foreign, (*inputs, *kwargs.get("out", ())))):
        return NotImplemented
    name = ufunc.__name__
    if getattr(numpy, name, None) is not ufunc:
        if name in _SPECIAL and method == "__call__" and not kwargs:
            return call(name, *inputs)
        # The methods of NumPy's arrays clip with a ufunc that has no public name.
        if name != "clip":
            raise TypeError(
                f"isobit.numpy has no `{name}`. For its own library's, and with that one's "
                "arithmetic, pass `numpy.asarray(x)` for each array"
            )
    if name in HOST_NAMES or not hasattr(np, name):
        raise TypeError(lacking(name))
    ours = getattr(np, name)
    if method == "at":
        return ours.at(np.asarray(inputs[0]), *inputs[1:])
    if len(kwargs.get("out", ())) == 1:
        kwargs["out"] = kwargs["out"][0]
    return _into(ours if method == "__call__" else getattr(ours, method), inputs, kwargs)


def _scalar_ufunc(self: Any, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
    """Numbers alone have our arithmetic. Beside anything else, ours is one of NumPy's scalars."""
    operands = (*inputs, *kwargs.get("out", ()))
    if any(isinstance(each, ndarray) for each in operands):
        return NotImplemented
    are_numbers = all(type(each) in OWN_TYPES or type(each) in WEAK_TYPES for each in operands)
    if are_numbers and getattr(numpy, ufunc.__name__, None) is ufunc:
        return _array_ufunc(self, ufunc, method, *inputs, **kwargs)
    plain = [numpy.asarray(each)[()] if type(each) in OWN_TYPES else each for each in inputs]
    if type(kwargs.get("where")) in OWN_TYPES:
        kwargs["where"] = to_host(np.asarray(kwargs["where"]))
    return getattr(ufunc, method)(*plain, **kwargs)


@functools.cache
def _counterpart(function: Any) -> Any:
    """Our function with the name and the module of NumPy's."""
    name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
    module = function.__module__.replace("numpy.lib.scimath", "numpy.emath")
    try:
        return getattr(importlib.import_module(f"isobit.{module}"), function.__name__)
    except (ModuleNotFoundError, AttributeError):
        raise TypeError(lacking(name)) from None


def _array_function(self: ndarray, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
    if not all(issubclass(each, ndarray | numpy.ndarray) for each in types):
        return NotImplemented
    if function.__name__ in HOST_NAMES:
        return function(*to_host(args), **to_host(kwargs))
    return _into(_counterpart(function), args, kwargs)


ndarray.__array_ufunc__ = _array_ufunc  # type: ignore[attr-defined]
ndarray.__array_function__ = _array_function  # type: ignore[attr-defined]
for _scalar in SCALAR_TYPES.values():
    _scalar.__array_ufunc__ = _scalar_ufunc
# pandas takes only arrays that it knows for masks, and would read ours as the positions 0 and 1.
# This marks them as wrappers of NumPy arrays, which it opens with `to_numpy`.
ndarray._typ = "npy_extension"  # type: ignore[attr-defined]
ndarray.to_numpy = to_host  # type: ignore[attr-defined]
ndarray.astype = astype  # type: ignore[method-assign]
ndarray.__array_interface__ = property(array_interface)  # type: ignore[attr-defined]
ndarray.__dask_tokenize__ = dask_token  # type: ignore[attr-defined]
