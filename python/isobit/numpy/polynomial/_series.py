"""Series as objects, whose variable is mapped from a domain to a window."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy.polynomial

import isobit.numpy as np
from isobit.numpy._core import Array, ArrayLike, asarray
from isobit.numpy._host import to_host
from isobit.numpy.polynomial._basis import (
    CHEBYSHEV,
    HERMITE,
    HERMITE_E,
    LAGUERRE,
    LEGENDRE,
    POWER,
    Basis,
    series,
)


def _line_between(old: Array, new: Array) -> tuple[Any, Any]:
    """The offset and the factor of the line that takes one interval to the other."""
    length = old[1] - old[0]
    return (old[1] * new[0] - old[0] * new[1]) / length, (new[1] - new[0]) / length


class _Series:
    _basis: ClassVar[Basis]
    _interval: ClassVar[tuple[float, float]] = (-1.0, 1.0)

    # An array that meets a series leaves the operation to it.
    __array_ufunc__ = None

    def __init__(
        self, coef: ArrayLike, domain: ArrayLike = None, window: ArrayLike = None, symbol: str = "x"
    ) -> None:
        self.coef = series(coef).copy()
        self.domain = series(self._interval if domain is None else domain)
        self.window = series(self._interval if window is None else window)
        self.symbol = symbol
        if self.coef.ndim != 1 or not self.domain.shape == self.window.shape == (2,):
            raise ValueError("a series has a vector of coefficients, and intervals of two ends")

    def _with(self, coef: ArrayLike) -> Self:
        return type(self)(coef, self.domain, self.window, self.symbol)

    @classmethod
    def fit(
        cls,
        x: ArrayLike,
        y: ArrayLike,
        deg: Any,
        domain: ArrayLike = None,
        rcond: float | None = None,
        full: bool = False,
        w: ArrayLike = None,
        window: ArrayLike = None,
        symbol: str = "x",
    ) -> Any:
        """The series with the least squared error. Its domain is by default the range of `x`."""
        x = asarray(x)
        if domain is None:
            domain = [x.min(), x.max()] if x.min() < x.max() else [x.min() - 1, x.max() + 1]
        blank = cls(0, domain if len(domain) else None, window, symbol)
        off, scl = blank.mapparms()
        found = cls._basis.fit(off + scl * x, y, deg, rcond, full, w)
        return (blank._with(found[0]), found[1]) if full else blank._with(found)

    @classmethod
    def fromroots(cls, roots: ArrayLike) -> Self:
        return cls(cls._basis.fromroots(roots))

    @classmethod
    def basis(cls, deg: int, domain: ArrayLike = None, window: ArrayLike = None) -> Self:
        return cls([0] * deg + [1], domain, window)

    def mapparms(self) -> tuple[Any, Any]:
        """The offset and the factor that take the domain to the window."""
        return _line_between(self.domain, self.window)

    def __call__(self, arg: ArrayLike) -> Any:
        off, scl = self.mapparms()
        return self._basis.val(off + scl * asarray(arg), self.coef)

    def convert(self, domain: ArrayLike = None, kind: Any = None, window: ArrayLike = None) -> Any:
        """The same function as a series of another domain, class or window."""
        blank = (kind or type(self))(0, domain, window, self.symbol)
        off, scl = self.mapparms()
        back_off, back_scl = _line_between(blank.window, blank.domain)
        line = (off + scl * back_off, scl * back_scl)
        return blank._with(self._basis.converted(self.coef, blank._basis, *line))

    def deriv(self, m: int = 1) -> Self:
        return self._with(self._basis.der(self.coef, m, self.mapparms()[1]))

    def integ(self, m: int = 1, k: Any = (), lbnd: Any = None) -> Self:
        off, scl = self.mapparms()
        start = 0 if lbnd is None else off + scl * lbnd
        return self._with(self._basis.integral(self.coef, m, k, start, 1 / scl))

    def roots(self) -> Any:
        off, scl = _line_between(self.window, self.domain)
        return off + scl * self._basis.roots(self.coef)

    def linspace(self, n: int = 100, domain: ArrayLike = None) -> tuple[Array, Array]:
        start, stop = self.domain if domain is None else domain
        x = np.linspace(start, stop, n)
        return x, self(x)

    def degree(self) -> int:
        return len(self.coef) - 1

    def copy(self) -> Self:
        return self._with(self.coef)

    def truncate(self, size: int) -> Self:
        return self._with(self.coef[:size])

    def cutdeg(self, deg: int) -> Self:
        return self.truncate(deg + 1)

    def trim(self, tol: float = 0) -> Self:
        """Without the highest terms, as long as they are at most `tol`."""
        kept = np.flatnonzero(abs(self.coef) > tol)
        return self.truncate(kept[-1] + 1) if kept.size else self._with(0)

    def __len__(self) -> int:
        return len(self.coef)

    def __iter__(self) -> Iterator[Any]:
        yield from self.coef

    def _on_host(self) -> Any:
        parts = to_host((self.coef, self.domain, self.window))
        return getattr(numpy.polynomial, type(self).__name__)(*parts, self.symbol)

    def __repr__(self) -> str:
        return repr(self._on_host())

    def __str__(self) -> str:
        return str(self._on_host())

    def _is_like(self, other: Any) -> bool:
        return (
            type(other) is type(self)
            and np.array_equal(self.domain, other.domain)
            and np.array_equal(self.window, other.window)
        )

    def _terms(self, other: Any) -> Any:
        if not isinstance(other, _Series):
            return other
        if not self._is_like(other):
            raise TypeError("the two series differ in their class, domain or window")
        return other.coef

    def __eq__(self, other: Any) -> bool:
        return self._is_like(other) and np.array_equal(self.coef, other.coef)

    def __neg__(self) -> Self:
        return self._with(-self.coef)

    def __add__(self, other: Any) -> Self:
        return self._with(self._basis.add(self.coef, self._terms(other)))

    def __sub__(self, other: Any) -> Self:
        return self._with(self._basis.sub(self.coef, self._terms(other)))

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> Self:
        return self._with(self._basis.mul(self.coef, self._terms(other)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return self._with(self.coef / other) if np.isscalar(other) else NotImplemented

    def __pow__(self, power: int) -> Self:
        return self._with(self._basis.pow(self.coef, power))


class Polynomial(_Series):
    """A power series."""

    _basis = POWER


class Chebyshev(_Series):
    """A series of Chebyshev's polynomials of the first kind."""

    _basis = CHEBYSHEV


class Legendre(_Series):
    """A series of Legendre's polynomials."""

    _basis = LEGENDRE


class Laguerre(_Series):
    """A series of Laguerre's polynomials."""

    _basis = LAGUERRE
    _interval = (0.0, 1.0)


class Hermite(_Series):
    """A series of the physicists' Hermite polynomials."""

    _basis = HERMITE


class HermiteE(_Series):
    """A series of the probabilists' Hermite polynomials."""

    _basis = HERMITE_E
