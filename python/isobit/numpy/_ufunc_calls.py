"""The calls of a ufunc that the native type hands on: those with options, or foreign operands."""

from typing import Any

import numpy

from isobit._arrays import assign, assign_where, broadcast_to, ndarray, to_numpy, ufunc
from isobit.numpy._core import OWN_TYPES, ArrayLike, DTypeLike, asarray, deliver, operand, record


def _overrides(value: Any) -> bool:
    """Whether it is another library's array, such as a Series, that takes ufuncs itself."""
    if type(value) in OWN_TYPES or isinstance(value, numpy.ndarray | numpy.generic):
        return False
    return getattr(type(value), "__array_ufunc__", None) is not None


class _ForPandas:
    """A ufunc that gives NumPy's arrays, since pandas keeps a result as a table's memory."""

    def __init__(self, function: ufunc) -> None:
        self._function = function

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        def hosted(result: Any) -> Any:
            return to_numpy(result) if isinstance(result, ndarray) else result

        results = self._function(*arguments, **options)
        return tuple(map(hosted, results)) if isinstance(results, tuple) else hosted(results)


def general(function: ufunc, *arguments: Any, **options: Any) -> Any:
    """Any call of a ufunc."""
    count = function.nin
    if not count <= len(arguments) <= count + function.nout:
        raise TypeError(f"{function.__name__}() takes {count} inputs, but got {len(arguments)}")
    inputs = arguments[:count]
    if len(arguments) > count and "out" in options:
        raise TypeError("cannot specify 'out' as both a positional and keyword argument")
    out = options.pop("out", arguments[count:] or None)
    outputs = out if isinstance(out, tuple) else (out,)
    outputs += (None,) * (function.nout - len(outputs))
    for foreign in filter(_overrides, inputs + outputs):
        given = {"out": outputs} if any(each is not None for each in outputs) else {}
        own = _ForPandas(function) if hasattr(foreign, "__pandas_priority__") else function
        result = foreign.__array_ufunc__(own, "__call__", *inputs, **given, **options)
        if result is not NotImplemented:
            return result
    return _with_options(function, [operand(each) for each in inputs], outputs, **options)


def _with_options(
    function: ufunc,
    inputs: list[Any],
    outputs: tuple[Any, ...],
    /,
    *,
    where: ArrayLike = True,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: DTypeLike = None,
    subok: bool = True,
    signature: Any = None,
) -> Any:
    if dtype is not None:
        signature = (None,) * function.nin + (numpy.dtype(dtype),) * function.nout
    if signature is not None or casting not in ("same_kind", "unsafe"):
        inputs = _converted(function, inputs, signature, casting)
    results = function(*inputs)
    delivered = tuple(
        _stored(asarray(result, order=order), out, where, casting)
        for result, out in zip(results if function.nout > 1 else [results], outputs, strict=True)
    )
    return delivered if function.nout > 1 else delivered[0]


def _converted(function: ufunc, inputs: list[Any], signature: Any, casting: str) -> list[Any]:
    """The inputs in the types that NumPy's ufunc would take them in."""
    inputs = [asarray(each) if type(each) is bool else each for each in inputs]
    given = tuple(getattr(each, "dtype", type(each)) for each in inputs) + (None,) * function.nout
    fixed = {} if signature is None else {"signature": signature}
    types = getattr(numpy, function.__name__).resolve_dtypes(given, casting=casting, **fixed)
    return [asarray(each, dtype) for each, dtype in zip(inputs, types, strict=False)]


def _stored(result: Any, out: Any, where: ArrayLike, casting: str) -> Any:
    """A result in `out`, where `where` holds. A new array has zeros elsewhere."""
    if where is not True:
        where = asarray(where).astype(bool, casting="safe", copy=False)
    if out is None:
        return deliver(result if where is True else record("where", where, result, False))
    if not isinstance(out, numpy.ndarray) and type(out) is not type(result):
        raise TypeError(f"`out` must be an array, not {type(out).__name__}")
    target = asarray(out)
    if where is True:
        assign(target, broadcast_to(result, target.shape), casting)
    else:
        assign_where(target, where, result.astype(target.dtype, casting=casting))
    return out
