"""Distributions of whole numbers. Their draws are floats, of which the caller makes integers."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import isobit.numpy as np
from isobit._arrays import call, compute
from isobit.numpy._core import Array
from isobit.numpy.random._stream import Draws, choose, every

# Below this mean, a search from 0 is quicker than rejection.
_SEARCHED_BELOW = 20
# A search ends at a chance that no longer changes the sum.
_LEAST_CHANCE = 2.0**-60
# The steps of a search over arrays that make one kernel.
_FUSED_STEPS = 8

# The half width of Stadlober's (1989) hat is sqrt(2/e * (variance + 1/2)) + 3/2 - sqrt(3/e).
_HAT_SLOPE = math.sqrt(2 / math.e)
_HAT_OFFSET = 1.5 - math.sqrt(3 / math.e)

# Below this, the logarithm of a factorial is within 1e-9. From it on, Stirling's series is.
_STIRLING_FROM = 1e5

LogRatio = Callable[..., Any]
"""The logarithm of the chance of `mode + step` over that of `mode`, given those and parameters."""


def _searched(u: Any, chance: Any, ratio: Callable[[int], Any]) -> Any:
    """Inverts a distribution, given the chance of 0 and the ratio of each to the one before."""
    total = chance
    if type(chance) is not Array:
        last = 1.0 if type(u) is Array else u
        totals = []
        while total <= last and chance > _LEAST_CHANCE:
            totals.append(total)
            chance = chance * ratio(len(totals))
            total = total + chance
        if type(u) is not Array:
            return np.float64(len(totals))
        return np.searchsorted(np.array(totals, np.float64), u, "right").astype(np.float64)
    count: Any = 0.0
    for k in itertools.count(1):
        goes_on = (total <= u) & (chance > _LEAST_CHANCE)
        count = count + goes_on
        chance = chance * ratio(k)
        total = total + chance
        if k == 2 or k % _FUSED_STEPS == 0:
            compute(count, goes_on, chance, total)
            if not goes_on.any():
                return count


def _log_factorial_ratio(n: Any, step: Any) -> Any:
    """`log((n + step)! / n!)`. For a large `n`, two logarithms of factorials would cancel."""
    end = n + step
    direct = call("lgamma", end + 1) - call("lgamma", n + 1)
    if every(n < _STIRLING_FROM):
        return direct
    stirling = (n + 0.5) * np.log1p(step / n) + step * (np.log(end) - 1) + (1 / end - 1 / n) / 12
    return choose(n < _STIRLING_FROM, direct, stirling)


def _hat_proposal(
    log_ratio: LogRatio, draws: Draws, centre: Any, width: Any, mode: Any, *rest: Any
) -> tuple[Any, Any]:
    least, greatest, *parameters = rest
    u = draws.positive()
    k = np.floor(centre + width * (2 * draws.uniform() - 1) / u)
    is_under = 2 * np.log(u) <= log_ratio(k - mode, mode, *parameters)
    return k, (k >= least) & (k <= greatest) & is_under


def _rejected(draws: Draws, log_ratio: LogRatio, mean: Any, variance: Any, *rest: Any) -> Any:
    """By the ratio of uniforms. `rest` is the mode, the ends of the range, and the parameters."""
    width = _HAT_SLOPE * np.sqrt(variance + 0.5) + _HAT_OFFSET
    return draws.accepted(functools.partial(_hat_proposal, log_ratio), mean + 0.5, width, *rest)


def _by_mean(
    draws: Draws,
    mean: Any,
    search: Callable[..., Any],
    reject: Callable[..., Any],
    *parameters: Any,
) -> Any:
    """Each draw by the method for its mean. The other one gets parameters that suit it."""
    u = draws.uniform()
    others = draws.branch()
    is_small = mean < _SEARCHED_BELOW
    if every(is_small):
        return search(u, *parameters)
    if every(~is_small):
        return reject(others, *parameters)
    small = search(u, *(np.where(is_small, each, 0) for each in parameters))
    stand_ins = zip(parameters, (2 * _SEARCHED_BELOW, 0.5), strict=False)
    large = reject(others, *(np.where(is_small, other, each) for each, other in stand_ins))
    return np.where(is_small, small, large)


def _poisson_ratio(step: Any, mode: Any, lam: Any) -> Any:
    return step * np.log(lam) - _log_factorial_ratio(mode, step)


def _searched_poisson(u: Any, lam: Any) -> Any:
    return _searched(u, np.exp(-lam), lambda k: lam * (1 / k))


def _rejected_poisson(draws: Draws, lam: Any) -> Any:
    return _rejected(draws, _poisson_ratio, lam, lam, np.floor(lam), 0.0, math.inf, lam)


def poisson(draws: Draws, lam: Any) -> Any:
    if not every(lam < 2.0**63 - 2.0**36):
        raise ValueError("the mean of a Poisson draw is too large for an int64")
    return _by_mean(draws, lam, _searched_poisson, _rejected_poisson, lam)


def _binomial_ratio(step: Any, mode: Any, n: Any, log_odds: Any) -> Any:
    ways = _log_factorial_ratio(mode, step) + _log_factorial_ratio(n - mode, -step)
    return step * log_odds - ways


def _searched_binomial(u: Any, n: Any, p: Any) -> Any:
    odds = p / (1 - p)
    return _searched(u, np.exp(n * np.log1p(-p)), lambda k: (n - (k - 1)) * odds * (1 / k))


def _rejected_binomial(draws: Draws, n: Any, p: Any) -> Any:
    mode = np.floor((n + 1) * p)
    parameters = (n, np.log(p / (1 - p)))
    return _rejected(draws, _binomial_ratio, n * p, n * p * (1 - p), mode, 0.0, n, *parameters)


def binomial(draws: Draws, n: Any, p: Any) -> Any:
    """It counts the rarer outcome."""
    rare = np.minimum(p, 1 - p)
    count = _by_mean(draws, n * rare, _searched_binomial, _rejected_binomial, n, rare)
    return choose(p > 0.5, n - count, count)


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
    return _rejected(draws, _hypergeometric_ratio, *facts)


def geometric(draws: Draws, p: Any) -> Any:
    return np.maximum(np.ceil(np.log(draws.inner()) / np.log1p(-p)), 1)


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
    return draws.accepted(_zipf_proposal, a)
