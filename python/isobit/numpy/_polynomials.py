"""Polynomials as vectors of coefficients, the highest power first."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy

import isobit.numpy as np
from isobit.numpy._core import Array, ArrayLike, asarray, deliver, inexact


def _vector(p: Any) -> Array:
    return p.coeffs if isinstance(p, poly1d) else np.atleast_1d(p)


def _like(coefficients: Array, *operands: Any) -> Any:
    """A `poly1d` if one of the operands is."""
    is_object = any(isinstance(each, poly1d) for each in operands)
    return poly1d(coefficients) if is_object else coefficients


def polyval(p: Any, x: Any) -> Any:
    """The polynomial at `x`, by Horner's rule."""
    if isinstance(x, poly1d):
        return functools.reduce(lambda total, each: x * total + each, _vector(p), poly1d(0))
    x = asarray(x)
    return deliver(
        functools.reduce(lambda total, each: total * x + each, _vector(p), np.zeros_like(x))
    )


def _equally_long(a1: Any, a2: Any) -> list[Array]:
    vectors = [_vector(a1), _vector(a2)]
    length = max(map(len, vectors))
    return [np.pad(each, (length - len(each), 0)) for each in vectors]


def polyadd(a1: Any, a2: Any) -> Any:
    """The sum of two polynomials."""
    return _like(np.add(*_equally_long(a1, a2)), a1, a2)


def polysub(a1: Any, a2: Any) -> Any:
    """The difference of two polynomials."""
    return _like(np.subtract(*_equally_long(a1, a2)), a1, a2)


def polymul(a1: Any, a2: Any) -> Any:
    """The product of two polynomials."""
    return _like(np.convolve(poly1d(a1).coeffs, poly1d(a2).coeffs), a1, a2)


def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """The quotient and the remainder of two polynomials."""
    divisor = _vector(v)
    rest = _vector(u).astype(np.result_type(_vector(u), divisor, 1.0))
    steps = max(len(rest) - len(divisor) + 1, 0)
    quotient = np.zeros(max(steps, 1), rest.dtype)
    for place in range(steps):
        quotient[place] = rest[place] / divisor[0]
        rest[place : place + len(divisor)] -= quotient[place] * divisor
    while len(rest) > 1 and np.isclose(rest[0], 0):
        rest = rest[1:]
    return _like(quotient, u, v), _like(rest, u, v)


def _checked_order(m: int) -> int:
    if m < 0:
        raise ValueError("the order of a derivative or an integral cannot be negative")
    return int(m)


def polyder(p: Any, m: int = 1) -> Any:
    """The `m`-th derivative."""
    coefficients = _vector(p)
    for _ in range(_checked_order(m)):
        coefficients = coefficients[:-1] * np.arange(len(coefficients) - 1, 0, -1)
    return _like(coefficients, p)


def polyint(p: Any, m: int = 1, k: ArrayLike = None) -> Any:
    """The `m`-th antiderivative, with the constants `k`."""
    coefficients = _vector(p)
    constants = np.atleast_1d(0.0 if k is None else k)
    if 1 < len(constants) < m:
        raise ValueError("`k` of `polyint` is one constant, or one for each integral")
    for constant in np.resize(constants, _checked_order(m)):
        coefficients = np.append(coefficients / np.arange(len(coefficients), 0, -1), constant)
    return _like(coefficients, p)


def roots(p: Any) -> Any:
    """The roots, as the eigenvalues of the companion matrix."""
    given = _vector(p)
    if given.ndim != 1:
        raise ValueError("Input must be a rank-1 array.")
    leading = np.trim_zeros(inexact(given), "f")
    inner = np.trim_zeros(leading, "b")
    found = np.zeros(0)
    if len(inner) > 1:
        companion = np.eye(len(inner) - 1, k=-1, dtype=inner.dtype)
        companion[0] = -inner[1:] / inner[0]
        found = np.linalg.eigvals(companion)
    return np.pad(found, (0, len(leading) - len(inner)))


def poly(seq_of_zeros: ArrayLike) -> Any:
    """The monic polynomial with these roots, or a square matrix's characteristic one."""
    zeros = inexact(np.atleast_1d(seq_of_zeros))
    if zeros.ndim > 1:
        zeros = np.linalg.eigvals(zeros)
    if len(zeros) == 0:
        return 1.0
    product = np.zeros(len(zeros) + 1, zeros.dtype)
    product[0] = 1
    for zero in zeros:
        product[1:] -= zero * product[:-1]
    is_complex = zeros.dtype.kind == "c"
    if is_complex and np.array_equal(np.sort_complex(zeros), np.sort_complex(np.conj(zeros))):
        return product.real.copy()
    return product


def least_squares(
    design: Array, y: ArrayLike, w: ArrayLike, rcond: float | None, warns: bool
) -> tuple[Array, list[Any], Array]:
    """The weighted fit of the columns to `y`, the solver's details, and the weighted columns."""
    y = inexact(asarray(y))
    if len(design) == 0 or y.ndim not in (1, 2) or len(y) != len(design):
        raise TypeError(f"a fit to {len(design)} points cannot take values of shape {y.shape}")
    if rcond is None:
        rcond = len(design) * np.finfo(design.dtype).eps
    along_rows = (-1,) + (1,) * (y.ndim - 1)
    if w is not None:
        w = asarray(w)
        if w.shape != y.shape[:1]:
            raise TypeError(f"a fit to {len(y)} points cannot take weights of shape {w.shape}")
        design = design * w[:, None]
        y = y * w.reshape(along_rows)
    # Columns of one length keep high powers from drowning low ones.
    lengths = np.linalg.norm(design, axis=0)
    lengths = np.where(lengths == 0, 1, lengths)
    scaled, residuals, rank, singular = np.linalg.lstsq(design / lengths, y, rcond)
    if warns and rank < design.shape[1]:
        warnings.warn("The fit may be poorly conditioned", numpy.exceptions.RankWarning, 3)
    return scaled / lengths.reshape(along_rows), [residuals, rank, singular, rcond], design


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of this degree with the least squared error at the points `(x, y)`."""
    x = inexact(asarray(x))
    if deg < 0:
        raise ValueError("expected deg >= 0")
    if x.ndim != 1:
        raise TypeError("expected 1D vector for x")
    if rcond is None:
        rcond = len(x) * np.finfo(x.dtype).eps
    count = int(deg) + 1
    coefficients, details, design = least_squares(np.vander(x, count), y, w, rcond, not full)
    if full:
        return coefficients, *details
    if not cov:
        return coefficients
    lengths = np.linalg.norm(design, axis=0)
    unit = design / lengths
    covariance = np.linalg.inv(unit.T @ unit) / lengths / lengths[:, None]
    if coefficients.ndim == 2:
        covariance = covariance[:, :, None]
    if cov == "unscaled":
        return coefficients, covariance
    if len(x) <= count:
        raise ValueError("the covariance of a fit needs more points than coefficients")
    return coefficients, covariance * (details[0] / (len(x) - count))


class poly1d:
    """A polynomial, from its coefficients or with `r` from its roots."""

    # An array that meets a polynomial leaves the operation to it.
    __array_ufunc__ = None

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        given = _vector(poly(c_or_r) if r else c_or_r)
        if given.ndim != 1:
            raise ValueError("Polynomial must be 1d only.")
        trimmed = np.trim_zeros(given, "f")
        self.coeffs: Array = trimmed if len(trimmed) else np.zeros(1, given.dtype)
        self.variable: str = variable or getattr(c_or_r, "variable", "x")

    c = coef = coefficients = property(lambda self: self.coeffs)
    o = order = property(len)
    r = roots = property(roots)

    def deriv(self, m: int = 1) -> Any:
        return polyder(self, m)

    def integ(self, m: int = 1, k: ArrayLike = 0) -> Any:
        return polyint(self, m, k)

    def __call__(self, val: Any) -> Any:
        return polyval(self, val)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return numpy.array(self.coeffs, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.coeffs) - 1

    def __iter__(self) -> Iterator[Any]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> Any:
        is_held = 0 <= power <= len(self)
        return self.coeffs[-1 - power] if is_held else np.zeros((), self.coeffs.dtype)[()]

    def __setitem__(self, power: int, value: Any) -> None:
        if power < 0:
            raise ValueError("Does not support negative powers.")
        self.coeffs = np.pad(self.coeffs, (max(power - len(self), 0), 0))
        self.coeffs[-1 - power] = value

    def __repr__(self) -> str:
        return repr(numpy.poly1d(numpy.asarray(self.coeffs)))

    def __str__(self) -> str:
        return str(numpy.poly1d(numpy.asarray(self.coeffs), variable=self.variable))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, poly1d) and bool(np.array_equal(self.coeffs, other.coeffs))

    def __pos__(self) -> poly1d:
        return self

    def __neg__(self) -> poly1d:
        return poly1d(-self.coeffs)

    def __add__(self, other: Any) -> Any:
        return polyadd(self, other)

    def __sub__(self, other: Any) -> Any:
        return polysub(self, other)

    def __rsub__(self, other: Any) -> Any:
        return polysub(other, self)

    def __mul__(self, other: Any) -> Any:
        return polymul(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return poly1d(self.coeffs / other) if np.isscalar(other) else polydiv(self, other)

    def __pow__(self, power: int) -> Any:
        if power != int(power) or power < 0:
            raise ValueError("Power to non-negative integers only.")
        return functools.reduce(polymul, [self] * int(power), poly1d(1))
