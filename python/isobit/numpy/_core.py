"""What every module of the namespace uses: the native type, and the rules for arguments."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from isobit._arrays import SCALAR_TYPES, asarray, assign, call, ndarray, record

__all__ = ["Array", "asarray", "call", "ndarray", "record"]

Array: TypeAlias = ndarray
ArrayLike: TypeAlias = Any
DTypeLike: TypeAlias = Any
Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]

WEAK_TYPES = frozenset({bool, int, float, complex})
"""Python's numbers, which take the type of the array that they meet."""
OWN_TYPES = frozenset({ndarray, *SCALAR_TYPES.values()})
_OPERAND_TYPES = WEAK_TYPES | {ndarray}


def operand(x: ArrayLike) -> Any:
    """An array, or a Python number as it is."""
    return x if type(x) in _OPERAND_TYPES else asarray(x)


def inexact(a: ArrayLike) -> Array:
    """An array of floats or complex numbers. Integers and bools become float64."""
    array = asarray(a)
    return array.astype(numpy.float64) if array.dtype.kind in "biu" else array


def normalize_axis(axis: SupportsIndex, ndim: int) -> int:
    """An axis counted from the first, or an `AxisError`."""
    return normalize_axis_index(axis, ndim)  # type: ignore[arg-type]


def normalize_axes(axis: Axis, ndim: int) -> tuple[int, ...]:
    """Different axes counted from the first, in their given order. `None` is all of them."""
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is int:
        return (normalize_axis_index(axis, ndim),)
    return normalize_axis_tuple(axis, ndim)  # type: ignore[arg-type]


def integers(values: Any) -> tuple[int, ...]:
    """One integer or several, such as a shape, as a tuple."""
    if type(values) is int:
        return (values,)
    if isinstance(values, Iterable) and getattr(values, "ndim", 1) > 0:
        return tuple(map(operator.index, values))
    return (operator.index(values),)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The subscript that has `index` on one axis, which is counted from the first."""
    return (slice(None),) * axis + (index,)


def in_own_order(name: str, a: Array, axis: int, **options: Any) -> Any:
    """A function of each line along an axis. As in NumPy, the result keeps Fortran's order."""
    if a._c_contiguous or not a._f_contiguous:
        return record(name, a, axis=axis, **options)
    return record(name, a.T, axis=-1 - axis, **options).T


def deliver(result: Any, out: Any = None, casting: str = "same_kind") -> Any:
    """Writes a result into `out` and gives that. Without `out`, one with no axes is a scalar."""
    if out is None:
        return result[()] if type(result) is ndarray and not result.ndim else result
    if type(out) is tuple:
        (out,) = out
    if not isinstance(out, ndarray | numpy.ndarray):
        raise TypeError(f"`out` must be an array, not {type(out).__name__}")
    if out.shape != result.shape:
        raise ValueError(f"`out` has the shape {out.shape}, but the result has {result.shape}")
    assign(asarray(out), result, casting)
    return out


def with_name(function: Callable[..., Any], name: str, summary: str) -> Callable[..., Any]:
    """Names a generated function, so that it has help and pickles."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary
    return function


def lacking(name: str) -> str:
    """The message for a name of NumPy's that is not here."""
    return (
        f"isobit.numpy has no `{name}`. For NumPy's own, and with its arithmetic, `import numpy` "
        f"and pass `numpy.asarray(x)` for each array to `numpy.{name}`"
    )


def missing(name: str) -> NotImplementedError:
    """The error for a function, or a use of one, that is not here."""
    return NotImplementedError(lacking(name))


def missing_attribute(module: str, name: str) -> AttributeError:
    """The error for an attribute of the namespace, or of a submodule such as `linalg`."""
    theirs = getattr(numpy, module) if module else numpy
    prefix = f"{module}." if module else ""
    if not name.startswith("_") and name in dir(theirs):
        return AttributeError(lacking(prefix + name))
    return AttributeError(
        f"module {f'isobit.numpy.{module}'.rstrip('.')!r} has no attribute {name!r}"
    )
