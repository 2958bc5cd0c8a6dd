"""`reduce`, `accumulate`, `reduceat`, `outer` and `at`.

Sums, products and extremes are the language's reductions. Any other associative function is applied
in a tree whose form depends on the lengths alone, and the rest element after element.
"""

import math
from typing import Any

import numpy

from isobit._arrays import add_at, broadcast_to, nonzero, ufunc
from isobit.numpy import _reductions
from isobit.numpy._core import (
    Array,
    ArrayLike,
    Axis,
    DTypeLike,
    asarray,
    deliver,
    normalize_axis,
    operand,
    record,
)
from isobit.numpy._creation import arange, full, meshgrid, zeros
from isobit.numpy._manipulation import concatenate, moveaxis, repeat, stack
from isobit.numpy._order import run_starts, unique

_REDUCTIONS = {
    "add": _reductions.sum,
    "multiply": _reductions.prod,
}
_EXTREMES = {"maximum": _reductions.max, "minimum": _reductions.min}
_SCANS = {"add": "cumsum", "multiply": "cumprod", "maximum": "cummax", "minimum": "cummin"}
_SCATTERS = {
    "add": "scatter_add",
    "subtract": "scatter_add",
    "multiply": "scatter_multiply",
    "maximum": "scatter_max",
    "minimum": "scatter_min",
}
_LOGICAL = {"logical_and", "logical_or", "logical_xor"}
_ASSOCIATIVE = {*_SCANS, *_LOGICAL}.union(
    "bitwise_and bitwise_or bitwise_xor fmax fmin gcd hypot lcm logaddexp logaddexp2".split()
)
_SPARSE = 4
"""With so many elements for each value, sorting the places costs less than a pass over all."""
_FEW_SEGMENTS = 8
_LONG_SEGMENT = 1024
"""So few segments, or such long ones, are quicker to reduce one by one than to gather."""
_MOST_PADDING = 8
"""A reduction of rows is about so many times as quick as one of runs, for each element."""


def _check_binary(function: ufunc, method: str) -> None:
    if (function.nin, function.nout) != (2, 1):
        raise ValueError(f"{method} only supported for binary functions with one result")


def _terms(function: ufunc, array: ArrayLike, dtype: DTypeLike, out: Any) -> Array:
    """The array in the type that the function folds it in."""
    terms = asarray(array)
    if function.__name__ in _LOGICAL:
        dtype = bool
    elif dtype is None and out is not None:
        dtype = (out[0] if isinstance(out, tuple) else out).dtype
    elif dtype is None:
        dtype = function.resolve_dtypes((None, terms.dtype, None), reduction=True)[0]
    return terms.astype(dtype, copy=False)


def reduce(
    function: ufunc,
    array: ArrayLike,
    axis: Axis = 0,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: ArrayLike = True,
) -> Any:
    """The function applied between all the elements along some axes."""
    _check_binary(function, "reduce")
    name = function.__name__
    if name in _REDUCTIONS:
        return _REDUCTIONS[name](array, axis, dtype, out, keepdims, initial, where)
    if name in _EXTREMES:
        return _EXTREMES[name](asarray(array, dtype), axis, out, keepdims, initial, where)
    terms = _terms(function, array, dtype, out)
    axes = _reductions.reduced_axes(axis, terms.ndim)
    if len(axes) > 1 and name not in _ASSOCIATIVE:
        raise ValueError(f"reduction operation '{name}' is not reorderable, so it takes one axis")
    kept = _reductions.reduced_shape(terms.shape, axes, keepdims)
    lines = moveaxis(_reductions.as_lines(terms, axes), -1, 0)
    if initial is None and (where is not True or not len(lines)):
        initial = function.identity
        if initial is None:
            raise ValueError(f"`{name}` has no identity, so this reduction needs `initial`")
    first = None if initial is None else full(lines.shape[1:], asarray(initial), terms.dtype)
    if where is not True:
        flags = _reductions.as_lines(broadcast_to(where, terms.shape), axes)
        result = _masked_fold(function, first, lines, moveaxis(flags, -1, 0))
    else:
        result = _fold(function, lines if first is None else concatenate([first[None], lines]))
    return deliver(asarray(result, terms.dtype).reshape(kept).copy(), out, "unsafe")


def _fold(function: ufunc, lines: Array) -> Any:
    """The function applied between the items along the first axis, which is not empty."""
    if function.__name__ not in _ASSOCIATIVE:
        return _in_turn(function, lines)[-1]
    while len(lines) > 1:
        pairs = function(lines[:-1:2], lines[1::2])
        lines = concatenate([pairs, lines[-1:]]) if len(lines) % 2 else pairs
    return lines[0]


def _in_turn(function: ufunc, lines: Array) -> list[Any]:
    results = [lines[0]]
    for line in lines[1:]:
        results.append(function(results[-1], line))
    return results


def _masked_fold(function: ufunc, result: Any, lines: Array, flags: Array) -> Any:
    if function.identity is not None:
        neutral = asarray(function.identity).astype(lines.dtype)
        return _fold(function, concatenate([result[None], record("where", flags, lines, neutral)]))
    for line, flag in zip(lines, flags, strict=True):
        result = record("where", flag, function(result, line), result)
    return result


def accumulate(
    function: ufunc, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: Any = None
) -> Any:
    """The reduction of each start of every line along an axis."""
    _check_binary(function, "accumulate")
    name = function.__name__
    terms = _terms(function, array, dtype, out)
    if not terms.ndim:
        raise TypeError("cannot accumulate on a scalar")
    axis = normalize_axis(axis, terms.ndim)
    if name in _SCANS and not (name in _EXTREMES and terms.dtype.kind == "c"):
        result = record(_SCANS[name], terms, axis)
    else:
        lines = moveaxis(terms, axis, 0).copy()
        if name in _ASSOCIATIVE:
            for power in range(max(len(lines) - 1, 0).bit_length()):
                reach = 1 << power
                lines[reach:] = function(lines[:-reach], lines[reach:])
        elif len(lines):
            lines = stack(_in_turn(function, lines))
        result = moveaxis(lines, 0, axis)
    return deliver(result.astype(terms.dtype, "C", copy=False), out, "unsafe")


def _fold_runs(function: ufunc, items: Array, starts: Array, lengths: Array) -> Any:
    """The reduction of each run of the first axis. They cover it in order, and none is empty."""
    runs = repeat(arange(len(starts)), lengths)
    if function.__name__ == "add":
        sums = zeros((len(starts), *items.shape[1:]), items.dtype, device=items.device)
        return sums if add_at(sums, runs, items) else record("scatter_add", sums, runs, items)
    longest = int(lengths.max())
    if function.__name__ not in _ASSOCIATIVE:
        result = items[starts]
        for turn in range(1, longest):
            (open_runs,) = nonzero(lengths > turn)
            result[open_runs] = function(result[open_runs], items[starts[open_runs] + turn])
        return result
    items = items.copy()
    runs = runs.reshape(-1, *[1] * (items.ndim - 1))
    for power in range((longest - 1).bit_length()):
        reach = 1 << power
        joined = function(items[:-reach], items[reach:])
        items[:-reach] = record("where", runs[:-reach] == runs[reach:], joined, items[:-reach])
    return items[starts]


def _fold_segments(function: ufunc, lines: Array, firsts: Array, lengths: Array) -> Any:
    """The reduction of some stretches of the first axis, of which none is empty."""
    name = function.__name__
    longest = int(lengths.max())
    is_exact = name == "add" or name in _EXTREMES
    if is_exact and len(firsts) <= max(_FEW_SEGMENTS, len(lines) // _LONG_SEGMENT):
        pairs = zip(firsts.tolist(), lengths.tolist(), strict=True)
        return stack([reduce(function, lines[first : first + length]) for first, length in pairs])
    if not is_exact or longest * len(firsts) > _MOST_PADDING * int(lengths.sum()):
        starts = lengths.cumsum() - lengths
        places = repeat(firsts - starts, lengths)
        return _fold_runs(function, lines[places + arange(len(places))], starts, lengths)
    # As rows of one length, they are a plain reduction. A repeated element changes no extreme.
    steps = arange(longest)
    rows = lines[firsts[:, None] + record("minimum", steps, lengths[:, None] - 1)]
    if name in _EXTREMES:
        return _EXTREMES[name](rows, 1)
    is_own = (steps < lengths[:, None]).reshape(-1, longest, *[1] * (lines.ndim - 1))
    return rows.sum(1, where=is_own)


def reduceat(
    function: ufunc,
    array: ArrayLike,
    indices: ArrayLike,
    axis: int = 0,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """The reduction from each index to the next, or the element there if the next is no greater."""
    _check_binary(function, "reduceat")
    lines = moveaxis(_terms(function, array, dtype, out), axis, 0)
    firsts = asarray(indices, numpy.int64)
    if firsts.ndim != 1:
        raise ValueError("`indices` must be a vector")
    if ((firsts < 0) | (firsts >= len(lines))).any():
        raise IndexError(f"an index is out of range for the {len(lines)} positions of the axis")
    result = lines[:0]
    if len(firsts):
        lengths = record("maximum", concatenate([firsts[1:], [len(lines)]]) - firsts, 1)
        result = _fold_segments(function, lines, firsts, lengths)
    return deliver(moveaxis(result, 0, axis).astype(lines.dtype, "C"), out, "unsafe")


def outer(function: ufunc, A: ArrayLike, B: ArrayLike, /, **options: Any) -> Any:
    """The function of each element of `A` and each of `B`."""
    if function.nin != 2:
        raise ValueError("outer product only supported for binary functions")
    second = asarray(B)
    return function(asarray(A)[(..., *[None] * second.ndim)], second, **options)


def at(function: ufunc, a: Array, indices: Any, b: ArrayLike = None, /) -> None:
    """Applies the function in place at `indices`, as often as each occurs."""
    if not isinstance(a, Array | numpy.ndarray):
        raise TypeError("first operand must be array")
    if function.nout != 1 or (b is None) != (function.nin == 1):
        raise ValueError(f"`{function.__name__}.at` needs one result and {function.nin} operands")
    target = asarray(a)
    if function.__name__ in ("add", "subtract") and _added_rows(function, target, indices, b):
        return
    picked = _places(target, indices)
    if not picked.size:
        return
    places = picked.ravel()
    values = None if b is None else _values_like(target, b, picked.shape)
    is_inexact = target.dtype.kind in "fc"
    is_closed = values is not None and (is_inexact or values.dtype == target.dtype)
    if is_closed and function.__name__ == "subtract":
        values = -values  # type: ignore[operator]
    scatter = _SCATTERS.get(function.__name__)
    if is_closed and scatter and (scatter == "scatter_add" or target.dtype.kind != "c"):
        return _scatter(scatter, target, places, values)
    order = record("argsort", places)
    places = places[order]
    starts, lengths = run_starts(places[1:] != places[:-1])
    flat = target.flat
    if is_closed and function.__name__ in _ASSOCIATIVE:
        folded = _fold_runs(function, values[order], starts, lengths)  # type: ignore[index]
        flat[places[starts]] = function(flat[places[starts]], folded)
        return
    for turn in range(int(lengths.max())):
        due = starts[lengths > turn] + turn
        others = [] if values is None else [values[order[due]]]
        flat[places[due]] = function(flat[places[due]], *others)


def _added_rows(function: ufunc, target: Array, indices: Any, values: ArrayLike) -> bool:
    """Does `add.at` or `subtract.at` of rows at once, if the host can. Gives whether it has."""
    if type(indices) not in (Array, list):
        return False
    terms = operand(values)
    if type(terms) is not Array:
        if numpy.result_type(target.dtype, terms) != target.dtype:
            return False
        terms = asarray(terms, target.dtype)
    if terms.dtype != target.dtype or terms.dtype.kind not in "if":
        return False
    return add_at(
        target, asarray(indices), terms if function.__name__ == "add" else asarray(-terms)
    )


def _places(target: Array, indices: Any) -> Array:
    """The positions in C order of what `indices` pick, at a cost that the other elements spare."""
    coordinates = meshgrid(*map(arange, target.shape), copy=False, indexing="ij")
    if not coordinates:
        return asarray(zeros((), numpy.int64)[indices])
    places = coordinates[0][indices]
    for length, each in zip(target.shape[1:], coordinates[1:], strict=True):
        places = places * length + each[indices]
    return asarray(places)


def _scatter(name: str, target: Array, places: Array, values: Any) -> None:
    """One of the language's scatters, in place."""
    if name == "scatter_add" and target._c_contiguous and add_at(target.ravel(), places, values):
        return
    if target.size <= _SPARSE * len(places):
        target[...] = record(name, target.ravel(), places, values).reshape(target.shape)
        return
    touched, places = unique(places, return_inverse=True)
    target.flat[touched] = record(name, target.flat[touched], places, values)


def _values_like(target: Array, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The second operand of `at` as a vector, in its common type with the target."""
    given = operand(values)
    dtype = numpy.result_type(target.dtype, getattr(given, "dtype", given))
    return broadcast_to(asarray(given, dtype), shape).reshape(math.prod(shape))


for _method in (reduce, accumulate, reduceat, outer, at):
    setattr(ufunc, _method.__name__, _method)
setattr(ufunc, "__reduce__", lambda function: function.__name__)  # noqa: B010
setattr(ufunc, "__repr__", lambda function: f"<ufunc {function.__name__!r}>")  # noqa: B010
