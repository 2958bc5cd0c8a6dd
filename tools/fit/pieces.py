"""Polynomials on several intervals, as rows of the tables that `pieces.rs` evaluates."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import mpmath as mp

from .emit import tables
from .formats import FORMATS, Format, Real
from .remez import Function

Interval = tuple[Real, Real]


class Row(NamedTuple):
    """The table entries of one interval, and the error of its polynomial."""

    entries: list[Real]
    error: Real


def _nodes(interval: Interval, count: int) -> list[Real]:
    low, high = interval
    cosines = (mp.cospi((i + mp.mpf(0.5)) / count) for i in range(count))
    return [(low + high + (high - low) * c) / 2 for c in cosines]


def interpolate(function: Function, interval: Interval, centre: Real, terms: int) -> list[Real]:
    """Chebyshev's interpolant in powers of `x - centre`, lowest first.

    A piece varies so little that this is within a few percent of the minimax polynomial.
    """
    nodes = _nodes(interval, terms)
    powers = mp.matrix([[(x - centre) ** k for k in range(terms)] for x in nodes])
    return list(mp.lu_solve(powers, mp.matrix([function(x) for x in nodes])))


def relative_error(
    function: Function, interval: Interval, centre: Real, coefficients: list[Real]
) -> Real:
    """The largest relative error of a polynomial in `x - centre`, on a grid."""
    grid = _nodes(interval, 32)
    return max(abs(mp.polyval(coefficients[::-1], x - centre) / function(x) - 1) for x in grid)


def paired_row(form: Format, function: Function, interval: Interval, terms: int) -> Row:
    """The centre, the first two coefficients in two parts each, then the others."""
    centre = form.round(sum(interval) / 2, 8)
    exact = interpolate(function, interval, centre, terms)
    parts = [form.split(c, 2 if power < 2 else 1) for power, c in enumerate(exact)]
    error = relative_error(function, interval, centre, [sum(each) for each in parts])
    return Row([centre, *(part for each in parts for part in each)], error)


def pieces(name: str, doc: str, rows: Callable[[Format], Sequence[Row]]) -> str:
    """An array of `Table`s, with the largest error for each format in its comment."""
    fitted = {form: rows(form) for form in FORMATS}
    worst = (max(row.error for row in fitted[form]) for form in FORMATS)
    errors = " and ".join(f"2^{float(mp.log(error, 2)):.1f}" for error in worst)
    doc = f"{doc}\n/// Errors of the fits: {errors}."
    return tables(name, doc, lambda form: [row.entries for row in fitted[form]])
