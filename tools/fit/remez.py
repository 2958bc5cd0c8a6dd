"""Minimax polynomials whose coefficients are floats."""

from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp

from .formats import Format, Real

Function = Callable[[Real], Real]


class Fit(NamedTuple):
    """Coefficients, lowest power first, and the largest weighted error on the grid."""

    coefficients: list[Real]
    error: Real


def minimax(
    form: Format,
    function: Function,
    interval: tuple[Real, Real],
    terms: int,
    weight: Function | None = None,
    paired: int = 0,
) -> Fit:
    """Minimises `|weight(x) * (P(x) - function(x))|`; by default, the relative error.

    Coefficients are rounded one at a time, lowest first, and the others fitted again to absorb the
    rounding. The first `paired` keep twice the precision, for `Format.split`. Neither end of the
    interval nor its middle is evaluated, so a removable singularity may lie there.
    """
    low, high = map(mp.mpf, interval)
    count = 16 * terms + 32
    cosines = [mp.cospi((i + mp.mpf(0.5)) / count) for i in range(count)]
    grid = [(low + high - (high - low) * c) / 2 for c in cosines]
    targets = [function(x) for x in grid]
    weights = [abs(weight(x) if weight else 1 / y) for x, y in zip(grid, targets, strict=True)]
    coefficients = []
    for power in range(terms):
        first = _exchange(grid, targets, weights, terms - power)[0]
        coefficients.append(sum(form.split(first, 2 if power < paired else 1)))
        targets = [(y - coefficients[-1]) / x for x, y in zip(grid, targets, strict=True)]
        weights = [w * abs(x) for x, w in zip(grid, weights, strict=True)]
    return Fit(coefficients, max(abs(w * y) for w, y in zip(weights, targets, strict=True)))


def _exchange(grid: list[Real], targets: list[Real], weights: list[Real], terms: int) -> list[Real]:
    """Remez's exchange on a finite grid."""
    points = [(2 * i + 1) * len(grid) // (2 * terms + 2) for i in range(terms + 1)]
    scale = max(abs(x) for x in grid)
    for _ in range(30):
        rows = [
            [(grid[p] / scale) ** k for k in range(terms)] + [(-1) ** i * max(weights) / weights[p]]
            for i, p in enumerate(points)
        ]
        solution = mp.lu_solve(mp.matrix(rows), mp.matrix([targets[p] for p in points]))
        coefficients = [solution[k] / scale**k for k in range(terms)]
        errors = [
            w * (_evaluate(coefficients, x) - y)
            for x, y, w in zip(grid, targets, weights, strict=True)
        ]
        peaks = _alternating_peaks(errors, terms + 1)
        if len(peaks) <= terms or max(map(abs, errors)) <= 1.02 * abs(errors[points[0]]):
            break
        points = peaks
    return coefficients


def _evaluate(coefficients: list[Real], x: Real) -> Real:
    total = mp.mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def _alternating_peaks(errors: list[Real], count: int) -> list[int]:
    """The places of the largest errors, at most `count`, with alternating signs."""
    peaks = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        sizes = [abs(errors[p]) for p in peaks]
        least = sizes.index(min(sizes))
        if len(peaks) == count + 1 or least in (0, len(peaks) - 1):
            del peaks[0 if sizes[0] < sizes[-1] else -1]
        else:
            start = least - 1 if sizes[least - 1] < sizes[least + 1] else least
            del peaks[start : start + 2]
    return peaks
