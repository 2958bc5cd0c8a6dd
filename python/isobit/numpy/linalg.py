"""Linear algebra, as in `numpy.linalg`. docs/linalg.md gives the algorithms and signs."""

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.linalg import LinAlgError

from isobit.numpy import _manipulation, _products, _reductions
from isobit.numpy._core import (
    Array,
    ArrayLike,
    DTypeLike,
    asarray,
    call,
    inexact,
    missing,
    missing_attribute,
    operand,
)
from isobit.numpy._creation import eye
from isobit.numpy._manipulation import broadcast_to, matrix_transpose, moveaxis
from isobit.numpy._norms import cond, matrix_norm, norm, vector_norm
from isobit.numpy._products import matmul, tensordot, vecdot

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip

_ABSENT: Any = object()


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def solve(a: ArrayLike, b: ArrayLike) -> Any:
    """The `x` with `a @ x == b`. `b` is a vector only if it has one axis."""
    return call("solve", asarray(a), asarray(b))


def inv(a: ArrayLike) -> Any:
    """The inverse of each matrix."""
    return call("inv", asarray(a))


def det(a: ArrayLike) -> Any:
    """The determinant of each matrix."""
    return call("det", asarray(a))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*call("slogdet", asarray(a)))


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Any:
    """The lower triangular factor of each positive definite matrix, or the upper one."""
    return call("cholesky", asarray(a), upper=bool(upper))


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """`Q` with orthonormal columns and the upper triangular `R`, or with `mode="r"` only `R`."""
    if mode == "raw":
        raise missing("linalg.qr(mode='raw')")
    result = call("qr", asarray(a), mode)
    return result if mode == "r" else QRResult(*result)


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[Any, Any, Any, Any]:
    """The least-squares solution, its squared residuals, the rank and the singular values."""
    matrix = asarray(a)
    sides = asarray(b)
    if matrix.ndim != 2 or sides.ndim not in (1, 2) or len(matrix) != len(sides):
        raise LinAlgError(f"Incompatible dimensions: {matrix.shape} and {sides.shape}")
    cutoff = None if rcond is None else float(rcond)
    x, residuals, rank, values = call("lstsq", matrix, sides, cutoff)
    return x, residuals if rank == matrix.shape[1] else residuals[:0], rank, values


def _are_real(matrices: Array, eigenvalues: Array) -> bool:
    return matrices.dtype.kind != "c" and not eigenvalues.imag.any()


def eig(a: ArrayLike) -> EigResult:
    """Eigenvalues and unit eigenvectors. They are real if `a` and all its eigenvalues are."""
    matrices = asarray(a)
    values, vectors = call("eig", matrices)
    if _are_real(matrices, values):
        return EigResult(values.real.copy(), vectors.real.copy())
    return EigResult(values, vectors)


def eigvals(a: ArrayLike) -> Any:
    """The eigenvalues of each matrix. They are real if `a` and all of them are."""
    matrices = asarray(a)
    values = call("eigvals", matrices)
    return values.real.copy() if _are_real(matrices, values) else values


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """The ascending eigenvalues of each Hermitian matrix, and their vectors as columns."""
    return EighResult(*call("eigh", asarray(a), UPLO))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Any:
    """The ascending eigenvalues of each Hermitian matrix."""
    return call("eigvalsh", asarray(a), UPLO)


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """`U`, the descending singular values and `Vh`, or without `compute_uv` only the values."""
    return SVDResult(*call("svd", asarray(a), bool(full_matrices))) if compute_uv else svdvals(a)


def svdvals(x: ArrayLike, /) -> Any:
    """The descending singular values of each matrix."""
    return call("svdvals", asarray(x))


def _tolerance(given: ArrayLike) -> Any:
    return None if given is None else operand(given)


def pinv(
    a: ArrayLike, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = _ABSENT
) -> Any:
    """The pseudoinverse. Singular values up to `rcond` or `rtol` times the largest count as 0."""
    matrices = inexact(a)
    if rtol is None:
        rtol = max(matrices.shape[-2:], default=0) * float(numpy.finfo(matrices.dtype).eps)
    return call(
        "pinv", matrices, _tolerance(rcond), rtol=None if rtol is _ABSENT else operand(rtol)
    )


def matrix_rank(
    A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> Any:
    """The number of singular values above `tol`, or above `rtol` times the largest."""
    return call("matrix_rank", asarray(A), _tolerance(tol), rtol=_tolerance(rtol))


def matrix_power(a: ArrayLike, n: int) -> Any:
    """Each matrix to a whole power, by repeated squaring."""
    square = asarray(a)
    if square.ndim < 2 or square.shape[-1] != square.shape[-2]:
        raise LinAlgError(f"`matrix_power` needs square matrices, not the shape {square.shape}")
    n = operator.index(n)
    if n == 0:
        identity = eye(square.shape[-1], dtype=square.dtype, device=square.device)
        return broadcast_to(identity, square.shape).copy()
    if n < 0:
        square = inv(square)
    result = None
    for place, digit in enumerate(reversed(f"{abs(n):b}")):
        square = square @ square if place else square
        if digit == "1":
            result = square if result is None else result @ square
    return result


def multi_dot(arrays: Sequence[ArrayLike], *, out: Any = None) -> Any:
    """The product of some matrices, bracketed so that it takes the fewest multiplications."""
    factors = [asarray(each) for each in arrays]
    if len(factors) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(factors) == 2:
        return _products.dot(factors[0], factors[1], out)
    ends = (factors[0], factors[-1])
    if any(each.ndim != 2 for each in factors[1:-1]) or any(x.ndim not in (1, 2) for x in ends):
        raise LinAlgError("`multi_dot` takes matrices, and vectors only first or last")
    sides = [len(each) for each in factors]
    sides[0] = math.prod(factors[0].shape[:-1])
    sides.append(math.prod(factors[-1].shape[1:]))

    @functools.cache
    def best(start: int, stop: int) -> tuple[int, int]:
        """The least cost of some neighbouring factors, and where that cuts them."""
        outer = sides[start] * sides[stop]
        costs = (
            (best(start, cut)[0] + best(cut, stop)[0] + outer * sides[cut], cut)
            for cut in range(start + 1, stop)
        )
        return min(costs, default=(0, start))

    def product(start: int, stop: int, out: Any = None) -> Any:
        if stop - start == 1:
            return factors[start]
        cut = best(start, stop)[1]
        return _products.dot(product(start, cut), product(cut, stop), out)

    return product(0, len(factors), out)


def tensorinv(a: ArrayLike, ind: int = 2) -> Any:
    """The inverse of `a` as a matrix whose rows are its first `ind` axes."""
    tensor = asarray(a)
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    inverse = inv(tensor.reshape(math.prod(tensor.shape[:ind]), math.prod(tensor.shape[ind:])))
    return inverse.reshape(tensor.shape[ind:] + tensor.shape[:ind])


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> Any:
    """The `x` with `tensordot(a, x, x.ndim) == b`, once `axes` of `a` have become its last."""
    tensor = asarray(a) if axes is None else moveaxis(a, axes, range(-len(axes), 0))
    sides = asarray(b)
    shape = tensor.shape[sides.ndim :]
    order = math.prod(shape)
    if tensor.size != order**2:
        raise LinAlgError(f"a tensor of the shape {tensor.shape} is not square for {sides.shape}")
    return solve(tensor.reshape(order, order), sides.ravel()).reshape(shape)


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of three elements."""
    if any(asarray(x).shape[axis] != 3 for x in (x1, x2)):
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return _products.cross(x1, x2, axis=axis)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Any:
    """Each element of one vector times each of another."""
    if any(asarray(x).ndim != 1 for x in (x1, x2)):
        raise ValueError("Input arrays must be one-dimensional")
    return _products.outer(x1, x2)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of each matrix."""
    return _manipulation.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Any:
    """The sum of a diagonal of each matrix."""
    return _reductions.trace(x, offset, -2, -1, dtype)


def __getattr__(name: str) -> Any:
    raise missing_attribute("linalg", name)
