"""Products of vectors, matrices and tensors. docs/blas-orders.md gives their orders."""

import math
import operator
import string
from typing import Any

import numpy

from isobit import _arrays
from isobit.numpy._core import (
    Array,
    ArrayLike,
    DTypeLike,
    asarray,
    call,
    deliver,
    normalize_axes,
    normalize_axis,
)
from isobit.numpy._manipulation import expand_dims, moveaxis, stack

__all__ = [
    "cross", "dot", "einsum", "einsum_path", "inner", "matmul", "matvec", "outer", "tensordot",
    "vdot", "vecdot", "vecmat",
]  # fmt: skip

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _factor(x: ArrayLike, dtype: DTypeLike, casting: str) -> Array:
    return asarray(x) if dtype is None else asarray(x).astype(dtype, casting=casting, copy=False)


def matmul(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    casting: str = "same_kind",
    order: str | None = "K",
    dtype: DTypeLike = None,
    subok: bool = True,
) -> Any:
    """`x1 @ x2`."""
    if out is None and dtype is None and order == "K":
        return asarray(x1) @ asarray(x2)
    result = _factor(x1, dtype, casting) @ _factor(x2, dtype, casting)
    return deliver(asarray(result, order="F") if order == "F" else result, out, casting)


def dot(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    """Sums of products along the last axis of `a`, and the last but one of `b` or its only one."""
    result = _arrays.dot(a, b)
    if result is NotImplemented:
        a = asarray(a)
        b = asarray(b)
        result = deliver(tensordot(a, b, (-1, max(b.ndim - 2, 0)) if a.ndim and b.ndim else 0))
    return result if out is None else deliver(result, out, "no")


def vdot(a: ArrayLike, b: ArrayLike, /) -> Any:
    """The sum of the products of the flattened arrays, of which the first is conjugated."""
    first = asarray(a).ravel()
    return dot(first.conj(), asarray(b).ravel())


def inner(a: ArrayLike, b: ArrayLike, /) -> Any:
    """Sums of products along the last axis of each."""
    a = asarray(a)
    b = asarray(b)
    return dot(a, b) if b.ndim < 2 or not a.ndim else tensordot(a, b, (-1, -1))


def outer(a: ArrayLike, b: ArrayLike, out: Any = None) -> Any:
    """Each element of `a` times each of `b`, as a matrix."""
    return deliver(asarray(a).reshape(-1, 1) * asarray(b).reshape(-1), out)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> Array:
    """Sums of products along some axes of each, or the last so many of `a` and the first of `b`."""
    a = asarray(a)
    b = asarray(b)
    if not isinstance(axes, tuple | list):
        axes = list(range(-operator.index(axes), 0)), list(range(axes))
    ours = normalize_axes(axes[0], a.ndim)
    theirs = normalize_axes(axes[1], b.ndim)
    summed = [a.shape[axis] for axis in ours]
    if summed != [b.shape[axis] for axis in theirs]:
        raise ValueError(f"the axes {ours} of {a.shape} are not the axes {theirs} of {b.shape}")
    rows = [axis for axis in range(a.ndim) if axis not in ours]
    columns = [axis for axis in range(b.ndim) if axis not in theirs]
    left = [a.shape[axis] for axis in rows]
    right = [b.shape[axis] for axis in columns]
    if not summed:
        return asarray(a.reshape(left + [1] * b.ndim) * b)
    # A side with no other axes stays a vector, so the result has the bits of `dot`.
    depth = [math.prod(summed)]
    first = a.transpose([*rows, *ours]).reshape([math.prod(left)] * bool(left) + depth)
    second = b.transpose([*theirs, *columns]).reshape(depth + [math.prod(right)] * bool(right))
    return asarray(first @ second).reshape(left + right)


def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Any = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    casting: str = "same_kind",
    dtype: DTypeLike = None,
) -> Any:
    """`vdot` of the vectors along an axis. The other axes broadcast."""
    first, second = (moveaxis(_factor(x, dtype, casting), axis, -1) for x in (x1, x2))
    if first.shape[-1] != second.shape[-1]:
        raise ValueError(f"the vectors have the lengths {first.shape[-1]} and {second.shape[-1]}")
    result = call("vdot", first, second, axis=-1)
    return deliver(expand_dims(result, axis) if keepdims else result, out, casting)


def matvec(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> Any:
    """Each matrix of `x1` times each vector of `x2`. The other axes broadcast."""
    matrices = asarray(x1)
    vectors = asarray(x2)
    if matrices.dtype.kind in "biu" and vectors.dtype.kind in "biu":
        return deliver((matrices @ vectors[..., None])[..., 0], out)
    return deliver(call("gemv", matrices, vectors), out)


def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: Any = None) -> Any:
    """The conjugate of each vector of `x1` times each matrix of `x2`."""
    return matvec(asarray(x2).mT, asarray(x1).conj(), out)


def _spelled(labels: Any) -> str:
    """Subscripts that are given as numbers."""
    return "".join("..." if label is ... else _LETTERS[label] for label in labels)


def _rearranged(subscripts: str, a: Array) -> Array | None:
    """The view that `einsum` gives of one array, if it sums nothing."""
    given, arrow, wanted = subscripts.partition("->")
    letters = given.replace("...", "")
    if not arrow:
        wanted = "..." + "".join(sorted(each for each in letters if letters.count(each) == 1))
    # Each axis of `...` is named by a character that is no letter.
    hidden = "".join(map(chr, range(0x2200, 0x2200 + a.ndim - len(letters))))
    labels = given.replace("...", hidden)
    wanted = wanted.replace("...", hidden)
    if len(labels) != a.ndim or sorted(wanted) != sorted(set(labels)):
        return None
    lengths = dict(zip(labels, a.shape, strict=True))
    if tuple(lengths[label] for label in labels) != a.shape:
        return None
    strides = dict.fromkeys(wanted, 0)
    for label, stride in zip(labels, a.strides, strict=True):
        strides[label] += stride
    shape = [lengths[label] for label in wanted]
    return _arrays.as_strided(a, shape, list(strides.values()), 0, a._writeable)


def einsum(
    *operands: Any,
    out: Any = None,
    dtype: DTypeLike = None,
    order: str | None = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Any:
    """Sums of products in Einstein's notation, in an order that the subscripts alone fix."""
    if not operands:
        raise ValueError("`einsum` needs subscripts and at least one operand")
    if isinstance(operands[0], str):
        subscripts = operands[0].replace(" ", "")
        given = operands[1:]
    else:
        subscripts = ",".join(map(_spelled, operands[1::2]))
        subscripts += f"->{_spelled(operands[-1])}" if len(operands) % 2 else ""
        given = operands[:-1:2]
    if len(given) > 1 and out is None and dtype is None and order == "K":
        return call("einsum", subscripts, *map(asarray, given))
    arrays = [_factor(each, dtype, casting) for each in given]
    result = _rearranged(subscripts, arrays[0]) if len(arrays) == 1 else None
    if result is None:
        result = call("einsum", subscripts, *arrays)
    return deliver(asarray(result, order=order), out, casting)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """NumPy's order of contractions for these shapes, and its cost. `einsum` keeps its own."""
    shapes_alone = [
        numpy.broadcast_to(0, each.shape) if isinstance(each, Array) else each for each in operands
    ]
    return numpy.einsum_path(*shapes_alone, optimize=optimize)


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """The cross product of vectors of three elements, or of two with a third that is zero."""
    if axis is not None:
        axisa = axisb = axisc = axis
    u = list(moveaxis(a, axisa, 0))
    v = list(moveaxis(b, axisb, 0))
    if not {len(u), len(v)} <= {2, 3}:
        raise ValueError("incompatible dimensions for cross product (dimension must be 2 or 3)")
    z = u[0] * v[1] - u[1] * v[0]
    if len(u) == len(v) == 2:
        return asarray(z)
    for vector in (u, v):
        if len(vector) == 2:
            vector.append(asarray(0, vector[0].dtype))
    parts = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], z]
    return stack(parts, normalize_axis(axisc, z.ndim + 1))  # type: ignore[no-any-return]
