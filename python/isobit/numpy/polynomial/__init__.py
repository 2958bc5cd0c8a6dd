"""Series of polynomials in one variable, as in `numpy.polynomial`."""

from isobit.numpy.polynomial import chebyshev, hermite, hermite_e, laguerre, legendre, polynomial
from isobit.numpy.polynomial._series import (
    Chebyshev,
    Hermite,
    HermiteE,
    Laguerre,
    Legendre,
    Polynomial,
)

__all__ = [
    "Chebyshev",
    "Hermite",
    "HermiteE",
    "Laguerre",
    "Legendre",
    "Polynomial",
    "chebyshev",
    "hermite",
    "hermite_e",
    "laguerre",
    "legendre",
    "polynomial",
]
