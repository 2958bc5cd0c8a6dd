"""Series in a basis of polynomials, the lowest degree first. All follows from its recurrence."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import isobit.numpy as np
from isobit.numpy._core import Array, ArrayLike, asarray, deliver, inexact
from isobit.numpy._polynomials import least_squares


def series(c: ArrayLike) -> Any:
    """Coefficients as floats, with at least one axis."""
    c = inexact(np.atleast_1d(c))
    if c.size == 0:
        raise ValueError("Coefficient array is empty")
    return c


def _trimmed(c: Array) -> Array:
    return asarray(c[: max(len(np.trim_zeros(c, "b")), 1)])


@dataclass(frozen=True)
class Basis:
    """The polynomials with `P[0] = 1` and `x P[k] = above P[k+1] + level P[k] + below P[k-1]`."""

    recurrence: Callable[[int], tuple[float, float, float]]
    """`above`, `level` and `below` for each `k`."""
    mass: float | None = None
    """The integral of the weight under which they are orthogonal."""

    def _clenshaw(self, c: Array, one: Any, times_x: Callable[[Any], Any]) -> Any:
        """The series, for any `x` that can multiply: numbers, or series themselves."""
        current = c[-1] * one
        later = None
        for k in range(len(c) - 2, -1, -1):
            above, level, _ = self.recurrence(k)
            next_above, _, next_below = self.recurrence(k + 1)
            value = times_x(current) - level * current if level else times_x(current)
            value = c[k] * one + (value if above == 1 else value / above)
            if later is not None and next_below:
                value = value - next_below / next_above * later
            later, current = current, value
        return current

    def _times_x(self, size: int) -> Any:
        """The matrix that multiplies a series of so many terms by `x`, less the term beyond."""
        above, level, below = asarray([self.recurrence(k) for k in range(size)], np.float64).T
        return np.diag(above[:-1], -1) + np.diag(level) + np.diag(below[1:], 1)

    def _derivatives(self, size: int) -> Array:
        """The matrix whose column `k` is the derivative of `P[k]`."""
        times_x = self._times_x(size)
        columns = np.zeros((size, size))
        for k in range(size - 1):
            above, level, below = self.recurrence(k)
            column = times_x @ columns[:, k] - level * columns[:, k] - below * columns[:, k - 1]
            column[k] += 1
            columns[:, k + 1] = column / above
        return columns

    def val(self, x: ArrayLike, c: ArrayLike, tensor: bool = True) -> Any:
        """The series at `x`. Further axes of `c` are further series."""
        x = asarray(x)
        c = series(c)
        if tensor and c.ndim > 1:
            c = c.reshape(c.shape + (1,) * x.ndim)
        return deliver(self._clenshaw(c, np.ones(x.shape, x.dtype), lambda value: x * value))

    def vander(self, x: ArrayLike, deg: int) -> Any:
        """Each polynomial up to this degree at `x`, along a last axis."""
        x = inexact(np.atleast_1d(x))
        if deg < 0:
            raise ValueError("deg must be non-negative")
        values = [np.zeros_like(x), np.ones_like(x)]
        for k in range(deg):
            above, level, below = self.recurrence(k)
            values.append(((x - level) * values[-1] - below * values[-2]) / above)
        return np.stack(values[1:], -1)

    def fit(
        self,
        x: ArrayLike,
        y: ArrayLike,
        deg: Any,
        rcond: float | None = None,
        full: bool = False,
        w: ArrayLike = None,
    ) -> Any:
        """The series with the least squared error. `deg` is its degree, or a list of its terms."""
        terms = asarray(deg) if np.ndim(deg) else np.arange(deg + 1)
        design = self.vander(x, int(terms.max()))
        if design.ndim != 2:
            raise TypeError("expected 1D vector for x")
        found, details, _ = least_squares(design[:, terms], y, w, rcond, not full)
        c = np.zeros((design.shape[1], *found.shape[1:]), found.dtype)
        c[terms] = found
        return (c, details) if full else c

    def add(self, c1: ArrayLike, c2: ArrayLike) -> Array:
        """The sum of two series."""
        return _trimmed(np.polyadd(series(c1)[::-1], series(c2)[::-1])[::-1].copy())

    def sub(self, c1: ArrayLike, c2: ArrayLike) -> Array:
        """The difference of two series."""
        return self.add(c1, -series(c2))

    def mul(self, c1: ArrayLike, c2: ArrayLike) -> Array:
        """The product of two series."""
        c1 = series(c1)
        factor = np.pad(series(c2), (0, len(c1) - 1))
        return _trimmed(self._clenshaw(c1, factor, self._times_x(len(factor)).__matmul__))

    def pow(self, c: ArrayLike, pow: int, maxpower: int | None = None) -> Array:
        """A series to a whole power."""
        if pow != int(pow) or pow < 0:
            raise ValueError("Power must be a non-negative integer.")
        return functools.reduce(self.mul, [c] * int(pow), np.ones(1))

    def line(self, off: Any, scl: Any) -> Array:
        """The series of `off + scl * x`."""
        above, level, _ = self.recurrence(0)
        return _trimmed(asarray([off + scl * level, scl * above]))

    def fromroots(self, roots: ArrayLike) -> Array:
        """The series of the monic polynomial with these roots."""
        factors = (self.line(-root, 1) for root in asarray(roots))
        return functools.reduce(self.mul, factors, np.ones(1))

    def converted(self, c: ArrayLike, target: Basis, off: Any = 0, scl: Any = 1) -> Array:
        """The series in the target's basis and variable `t`, where `x = off + scl * t`."""
        c = series(c)
        unit = np.eye(len(c))
        times_x = off * unit + scl * target._times_x(len(c))
        return _trimmed(self._clenshaw(c, unit[0], times_x.__matmul__))

    def der(self, c: ArrayLike, m: int = 1, scl: Any = 1) -> Any:
        """The `m`-th derivative, each time multiplied by `scl`."""
        c = series(c)
        for _ in range(m):
            c = (self._derivatives(len(c)) @ c * scl)[: max(len(c) - 1, 1)]
        return c

    def integral(self, c: ArrayLike, m: int = 1, k: Any = (), lbnd: Any = 0, scl: Any = 1) -> Any:
        """The `m`-th integral, each time multiplied by `scl`, with the values `k` at `lbnd`."""
        c = series(c)
        constants = np.atleast_1d(k)
        for constant in np.pad(constants, (0, m - len(constants))):
            higher = np.linalg.solve(self._derivatives(len(c) + 1)[:-1, 1:], c * scl)
            c = np.insert(higher, 0, 0, axis=0)
            c[0] = constant - self.val(lbnd, c)
        return c

    def roots(self, c: ArrayLike) -> Any:
        """The sorted roots, as the eigenvalues of the companion matrix."""
        c = _trimmed(series(c))
        degree = len(c) - 1
        if degree == 0:
            return c[:0]
        companion = self._times_x(degree).astype(c.dtype)
        companion[:, -1] -= self.recurrence(degree - 1)[0] * c[:-1] / c[-1]
        found = np.linalg.eigvals(companion)
        return np.sort(found)

    def gauss(self, deg: int) -> tuple[Array, Array]:
        """The points and weights of Gauss's quadrature, by Golub and Welsch's method."""
        if deg < 1:
            raise ValueError("deg must be a positive integer")
        times_x = self._times_x(deg)
        levels = np.diagonal(times_x)
        links = np.sqrt(np.diagonal(times_x, 1) * np.diagonal(times_x, -1))
        points = np.linalg.eigvalsh(np.diag(levels) + np.diag(links, -1))
        if not np.any(levels):
            points = (points - points[::-1]) / 2
        # Christoffel's sum of the orthonormal polynomials keeps tiny weights accurate.
        behind = np.zeros_like(points)
        current = total = np.ones_like(points)
        for k, link in enumerate(links):
            behind, current = link * current, ((points - levels[k]) * current - behind) / link
            total = total + current * current
        return points, self.mass / total


POWER = Basis(lambda k: (1, 0, 0))
CHEBYSHEV = Basis(lambda k: (0.5, 0, 0.5) if k else (1, 0, 0), np.pi)
LEGENDRE = Basis(lambda k: ((k + 1) / (2 * k + 1), 0, k / (2 * k + 1)), 2.0)
LAGUERRE = Basis(lambda k: (-k - 1, 2 * k + 1, -k), 1.0)
HERMITE = Basis(lambda k: (0.5, 0, k), np.sqrt(np.pi))
HERMITE_E = Basis(lambda k: (1, 0, k), np.sqrt(2 * np.pi))
