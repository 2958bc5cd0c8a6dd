"""Continuous distributions, as formulas of uniform and normal draws.

Most invert their distribution function, so they fuse with the work that uses them.
"""

from __future__ import annotations

from typing import Any

import isobit.numpy as np
from isobit._arrays import call
from isobit.numpy.random import _discrete
from isobit.numpy.random._stream import Draws, choose, every


def uniform(draws: Draws) -> Any:
    return draws.uniform()


def normal(draws: Draws) -> Any:
    return draws.normal()


def uniform32(draws: Draws) -> Any:
    """Rounded down, since rounding to the nearest could give 1."""
    return (np.floor(draws.uniform() * 2.0**24) * 2.0**-24).astype(np.float32)


def exponential(draws: Draws) -> Any:
    return -np.log(draws.inner())


def cauchy(draws: Draws) -> Any:
    return call("tanpi", draws.inner() - 0.5)


def gumbel(draws: Draws) -> Any:
    return -np.log(exponential(draws))


def laplace(draws: Draws) -> Any:
    centred = 2 * draws.inner() - 1
    return np.copysign(np.log(abs(centred)), centred)


def logistic(draws: Draws) -> Any:
    u = draws.inner()
    return np.log(u / (1 - u))


def rayleigh(draws: Draws) -> Any:
    return np.sqrt(2 * exponential(draws))


def pareto(draws: Draws, a: Any) -> Any:
    return np.expm1(exponential(draws) / a)


def power(draws: Draws, a: Any) -> Any:
    return np.exp(-exponential(draws) / a)


def weibull(draws: Draws, a: Any) -> Any:
    return choose(a == 0, 0.0, np.exp(gumbel(draws) / -a))


def triangular(draws: Draws, left: Any, mode: Any, right: Any) -> Any:
    u = draws.uniform()
    base = right - left
    rising = left + np.sqrt(u * base * (mode - left))
    falling = right - np.sqrt((1 - u) * base * (right - mode))
    return choose(u * base < mode - left, rising, falling)


def _gamma_proposal(draws: Draws, d: Any) -> tuple[Any, Any]:
    """Marsaglia and Tsang (2000), for the shape `d + 1/3` of at least 1."""
    z = draws.normal()
    root = 1 + z / np.sqrt(9 * d)
    cube = root * root * root
    bound = z * z / 2 + d * (1 - cube + np.log(cube))
    # Written as a refusal, so that a shape that is not finite passes and spreads.
    return d * cube, ~((root <= 0) | (np.log(draws.positive()) > bound))


def _gamma_factors(draws: Draws, shape: Any) -> tuple[Any, Any]:
    """A gamma draw of shape at least 1, and the logarithm of what scales it to the given shape."""
    boosts = draws.branch()
    if every(shape >= 1):
        return draws.accepted(_gamma_proposal, shape - 1 / 3), 0.0
    large = draws.accepted(_gamma_proposal, choose(shape < 1, shape + 1, shape) - 1 / 3)
    return large, choose(shape < 1, -exponential(boosts) / shape, 0.0)


def gamma(draws: Draws, shape: Any) -> Any:
    large, exponent = _gamma_factors(draws, shape)
    return large * np.exp(exponent)


def log_gamma(draws: Draws, shape: Any) -> Any:
    """The logarithm of a gamma draw, which for a tiny shape would underflow."""
    large, exponent = _gamma_factors(draws, shape)
    return np.log(large) + exponent


def beta(draws: Draws, a: Any, b: Any) -> Any:
    return 1 / (1 + np.exp(log_gamma(draws, b) - log_gamma(draws, a)))


def chisquare(draws: Draws, df: Any) -> Any:
    return 2 * gamma(draws, df / 2)


def noncentral_chisquare(draws: Draws, df: Any, nonc: Any) -> Any:
    return chisquare(draws, df + 2.0 * _discrete.poisson(draws, nonc / 2))


def f(draws: Draws, dfnum: Any, dfden: Any) -> Any:
    return chisquare(draws, dfnum) / dfnum / (chisquare(draws, dfden) / dfden)


def noncentral_f(draws: Draws, dfnum: Any, dfden: Any, nonc: Any) -> Any:
    return noncentral_chisquare(draws, dfnum, nonc) / dfnum / (chisquare(draws, dfden) / dfden)


def student(draws: Draws, df: Any) -> Any:
    return draws.normal() / np.sqrt(chisquare(draws, df) / df)


def negative_binomial(draws: Draws, n: Any, p: Any) -> Any:
    """A Poisson draw whose mean is a gamma draw."""
    return _discrete.poisson(draws, gamma(draws, n) * ((1 - p) / p))


def wald(draws: Draws, mean: Any, scale: Any) -> Any:
    """Michael, Schucany and Haas (1976): one of two roots, whose product is `mean ** 2`."""
    y = np.square(draws.normal()) * (mean / (2 * scale))
    ratio = 1 + y + np.sqrt(y * (y + 2))
    return mean * choose(draws.uniform() * (1 + ratio) < ratio, 1 / ratio, ratio)


def _von_mises_proposal(draws: Draws, kappa: Any) -> tuple[Any, Any]:
    """Best and Fisher's (1979) wrapped Cauchy envelope, in half angles, which do not cancel."""
    # The envelope's parameter is r = (1 + sqrt(1 + 4 kappa^2)) / (2 kappa). `gap` is kappa (r - 1).
    gap = 0.5 + 0.5 / (np.hypot(1, 2 * kappa) + 2 * kappa)
    tangent = np.sqrt(gap / (gap + 2 * kappa)) * cauchy(draws)
    square = tangent * tangent
    c = gap + 2 * kappa * square / (1 + square)
    return 2 * np.arctan(tangent), ~(draws.positive() > c * np.exp(1 - c))


def von_mises(draws: Draws, mu: Any, kappa: Any) -> Any:
    return (draws.accepted(_von_mises_proposal, kappa) + mu + np.pi) % (2 * np.pi) - np.pi
