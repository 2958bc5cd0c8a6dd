"""Distributions of whole numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import isobit.numpy as np
from isobit._arrays import call
from isobit.numpy.random._stream import Draws

# Up to this deviation, a distribution with single parameters is inverted in a table.
_MOST_TABLED_DEVIATION = 1000
# Beyond this many deviations and steps from the mean, the chances sum to less than 2^-53.
_TABLED_DEVIATIONS = 10
_TABLED_STEPS = 25

# The half width of Stadlober's (1989) hat is sqrt(2/e * (variance + 1/2)) + 3/2 - sqrt(3/e).
_HAT_SLOPE = math.sqrt(2 / math.e)
_HAT_OFFSET = 1.5 - math.sqrt(3 / math.e)

# From here on, three terms of Stirling's series give a factorial's logarithm within 1e-17.
_STIRLING_FROM = 100

LogRatio = Callable[..., Any]
"""The logarithm of the chance of `mode + step` over that of `mode`, given those and parameters."""


def words(draws: Draws) -> Any:
    return draws.integers(0, 2**64 - 1, np.uint64)


def _log_factorial_ratio(n: Any, step: Any) -> Any:
    """`log((n + step)! / n!)`. For a large `n`, two logarithms of factorials would cancel."""

    def series(x: Any) -> Any:
        inverse_square = 1 / (x * x)
        return (1 / 12 - (1 / 360 - inverse_square / 1260) * inverse_square) / x

    end = n + step
    direct = call("lgamma", end + 1) - call("lgamma", np.add(n, 1))
    if np.all(n < _STIRLING_FROM):
        return direct
    leading = (n + 0.5) * np.log1p(step / n) + step * (np.log(end) - 1)
    stirling = leading + series(end) - series(np.float64(1) * n)
    return np.where(np.minimum(n, end) < _STIRLING_FROM, direct, stirling)


def _hat_proposal(
    log_ratio: LogRatio, draws: Draws, mean: Any, variance: Any, mode: Any, *rest: Any
) -> tuple[Any, Any]:
    """The ratio of uniforms. `rest` is the least value, the greatest, and the parameters."""
    least, greatest, *parameters = rest
    u = draws.positive()
    width = _HAT_SLOPE * np.sqrt(variance + 0.5) + _HAT_OFFSET
    k = np.floor(mean + 0.5 + width * (2 * draws.uniform() - 1) / u)
    is_under = 2 * np.log(u) <= log_ratio(k - mode, mode, *parameters)
    return k, (k >= least) & (k <= greatest) & (is_under | (k == mode))


def _log_concave(draws: Draws, log_ratio: LogRatio, *facts: Any) -> Any:
    """`facts` are the mean, variance, mode, least value, greatest value, and the parameters."""
    mean, variance, mode, least, greatest, *parameters = facts
    if any(map(np.ndim, facts)) or variance > _MOST_TABLED_DEVIATION**2:
        return draws.accepted(functools.partial(_hat_proposal, log_ratio), *facts).astype(np.int64)
    reach = _TABLED_DEVIATIONS * math.sqrt(variance) + _TABLED_STEPS
    first = int(max(least, mean - reach))
    steps = np.arange(first, int(min(greatest, mean + reach)) + 1) - float(mode)
    chances = np.where(steps == 0, 1, np.exp(log_ratio(steps, mode, *parameters)))
    running = np.cumsum(chances)
    return first + np.searchsorted(running[:-1] / running[-1], draws.uniform(), "right")


def _poisson_ratio(step: Any, mode: Any, lam: Any) -> Any:
    return step * np.log(lam) - _log_factorial_ratio(mode, step)


def poisson(draws: Draws, lam: Any) -> Any:
    if not np.all(lam < 2.0**63 - 2.0**36):
        raise ValueError("the mean of a Poisson draw is too large for an int64")
    return _log_concave(draws, _poisson_ratio, lam, lam, np.floor(lam), 0, math.inf, lam)


def _binomial_ratio(step: Any, mode: Any, n: Any, p: Any) -> Any:
    ways = _log_factorial_ratio(mode, step) + _log_factorial_ratio(n - mode, -step)
    return step * (np.log(p) - np.log1p(-p)) - ways


def binomial(draws: Draws, n: Any, p: Any) -> Any:
    mode = np.minimum(np.floor((n + 1) * p), n)
    return _log_concave(draws, _binomial_ratio, n * p, n * p * (1 - p), mode, 0, n, n, p)


def _hypergeometric_ratio(step: Any, mode: Any, good: Any, bad: Any, sample: Any) -> Any:
    rising = _log_factorial_ratio(mode, step) + _log_factorial_ratio(bad - sample + mode, step)
    falling = _log_factorial_ratio(good - mode, -step) + _log_factorial_ratio(sample - mode, -step)
    return -(rising + falling)


def hypergeometric(draws: Draws, good: Any, bad: Any, sample: Any) -> Any:
    total = good + bad
    share = good / np.maximum(total, 1)
    variance = sample * share * (1 - share) * (total - sample) / np.maximum(total - 1, 1)
    mode = np.floor((sample + 1) * (good + 1) / (total + 2))
    ends = (np.maximum(sample - bad, 0), np.minimum(sample, good))
    facts = (sample * share, variance, mode, *ends, good, bad, sample)
    return _log_concave(draws, _hypergeometric_ratio, *facts)


def geometric(draws: Draws, p: Any) -> Any:
    return np.maximum(np.ceil(np.log(draws.inner()) / np.log1p(-p)), 1).astype(np.int64)


def logseries(draws: Draws, p: Any) -> Any:
    """Kemp (1981): a geometric draw, whose chance of success is `(1 - p) ** u`."""
    return geometric(draws, np.exp(draws.uniform() * np.log1p(-p)))


def _zipf_proposal(draws: Draws, a: Any) -> tuple[Any, Any]:
    """Devroye (1986): a Pareto envelope, cut off where an int64 ends."""
    excess = a - 1
    reach = -np.expm1(-excess * (63 * np.log(2)))
    k = np.floor(np.exp(-np.log1p(-reach * draws.uniform()) / excess))
    share = k * np.expm1(-excess * np.log1p(1 / k)) / np.expm1(-excess * np.log(2))
    return k, (k < 2.0**63) & ((draws.uniform() * share <= 1) | (k == 1))


def zipf(draws: Draws, a: Any) -> Any:
    return draws.accepted(_zipf_proposal, a).astype(np.int64)
