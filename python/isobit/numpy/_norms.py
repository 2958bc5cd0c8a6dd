"""Norms of vectors and matrices, and condition numbers."""

import math
from typing import Any

from numpy.linalg import LinAlgError

from isobit.numpy import _reductions
from isobit.numpy._core import (
    Array,
    ArrayLike,
    Axis,
    asarray,
    call,
    deliver,
    inexact,
    normalize_axes,
    record,
)
from isobit.numpy._creation import eye
from isobit.numpy._manipulation import moveaxis


def _of_vectors(x: Array, axes: tuple[int, ...], order: Any, keepdims: bool) -> Any:
    if order is None or order == 2:
        return call("nrm2", x, axis=axes, keepdims=bool(keepdims))
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    sizes = abs(x)
    if order == math.inf:
        return _reductions.max(sizes, axes, keepdims=keepdims, initial=0)
    if order == -math.inf:
        return _reductions.min(sizes, axes, keepdims=keepdims)
    if order == 0:
        return _reductions.sum(sizes != 0, axes, sizes.dtype, keepdims=keepdims)
    if order == 1:
        return _reductions.sum(sizes, axes, keepdims=keepdims)
    return _reductions.sum(sizes ** float(order), axes, keepdims=keepdims) ** (1 / float(order))


def _of_matrices(x: Array, axes: tuple[int, ...], order: Any, keepdims: bool) -> Any:
    if order in (None, "fro", "f"):
        return _of_vectors(x, axes, 2, keepdims)
    matrices = moveaxis(x, axes, (-2, -1))
    if order in ("nuc", 2, -2):
        values = record("svdvals", matrices)
    elif order in (1, -1, math.inf, -math.inf):
        values = abs(matrices).sum(-2 if abs(order) == 1 else -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    if order == "nuc":
        result = values.sum(-1)
    else:
        result = values.max(-1, initial=0) if order > 0 else values.min(-1)
    return result.reshape(_reductions.reduced_shape(x.shape, axes, True)) if keepdims else result


def norm(x: ArrayLike, ord: Any = None, axis: Axis = None, keepdims: bool = False) -> Any:
    """A norm of the vectors along one axis, or of the matrices along two.

    The default is the root of the sum of squares, correctly rounded.
    """
    if ord is None and axis is None and not keepdims:
        return call("nrm2", asarray(x))
    array = inexact(x)
    axes = normalize_axes(axis, array.ndim)
    if len(axes) == 1 or (ord is None and axis is None):
        return _of_vectors(array, axes, ord, keepdims)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    return _of_matrices(array, axes, ord, keepdims)


def vector_norm(x: ArrayLike, /, *, axis: Axis = None, keepdims: bool = False, ord: Any = 2) -> Any:
    """A norm of the vectors that the elements along some axes make, or along all."""
    array = inexact(x)
    return _of_vectors(array, normalize_axes(axis, array.ndim), ord, keepdims)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    """A norm of each matrix."""
    return norm(x, ord, (-2, -1), keepdims)


def cond(x: ArrayLike, p: Any = None) -> Any:
    """The condition number of each matrix in the norm `p`. That of a singular one is infinite."""
    array = inexact(x)
    if 0 in array.shape[-2:]:
        raise LinAlgError("cond is not defined on empty arrays")
    if p in (None, 2, -2):
        values = record("svdvals", array)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
    else:
        is_singular = record("slogdet", array)[0] == 0
        identity = eye(array.shape[-1], dtype=array.dtype, device=array.device)
        inverse = record("inv", record("where", is_singular[..., None, None], identity, array))
        ratio = matrix_norm(array, ord=p) * matrix_norm(inverse, ord=p)
        ratio = record("where", is_singular, math.inf, ratio)
    has_nan = record("isnan", array).any((-2, -1))
    return deliver(record("where", (ratio != ratio) & ~has_nan, math.inf, ratio))
