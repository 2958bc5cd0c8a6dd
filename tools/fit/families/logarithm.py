"""Coefficients of the logarithms."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import mpmath as mp

from ..emit import constant, constants, polynomial, table
from ..formats import Format, Real
from ..remez import Fit, minimax

# Sixteen cells of equally many floats cover [START, 2 START). They lie so that the cells beside
# the one that holds 1 meet the condition checked in `_cell`.
START = (1 + (6 + mp.mpf(19) / 64) / 16) / 2


class Cell(NamedTuple):
    """A short number near `1 / m`, and the range of `r = m * inverse - 1`."""

    inverse: Real
    low: Real
    high: Real


def _cell(low: Real, high: Real) -> Cell:
    """The cell with the least `|r|` among those where `r` is always a float."""
    if low < 1 < high:
        return Cell(mp.mpf(1), low - 1, high - 1)
    exact = []
    for bits in range(3, 8):
        for count in range(2 ** (bits - 1), 2 ** (bits + 1)):
            inverse = mp.ldexp(count, -bits)
            cell = Cell(inverse, low * inverse - 1, high * inverse - 1)
            if max(-cell.low, cell.high) <= mp.ldexp(2 if low > 1 else 1, -bits):
                exact.append(cell)
    best = min(exact, key=lambda cell: max(-cell.low, cell.high))
    for step in range(257):
        m = low + (high - low) * step / 256
        if mp.frexp(mp.log(m * best.inverse) * 1.001)[1] > mp.frexp(mp.log(m))[1]:
            raise ValueError(f"at m = {m}, ln(1 + r) is in a higher binade than ln m")
    return best


@cache
def _cells() -> list[Cell]:
    edges = [START + mp.mpf(j) / 32 for j in range(17)]
    return [_cell(*ends) for ends in pairwise(m if m < 1 else 2 * m - 1 for m in edges)]


def _reach() -> tuple[Real, Real]:
    return min(cell.low for cell in _cells()), max(cell.high for cell in _cells())


def _least_log(r: Real) -> Real:
    """The least `|ln m|` that comes with this `r`, so that a fit's error is relative to it."""
    near = [cell for cell in _cells() if cell.low - 0.001 <= r <= cell.high + 0.001]
    return min(abs(mp.log((1 + r) / cell.inverse)) for cell in near)


def _series(form: Format, power: int, terms: int, scale: Real = 1) -> Fit:
    """`scale * ln(1 + r)` without its terms below `r^power`, over `r^power`."""
    return minimax(
        form,
        lambda r: scale * (mp.log1p(r) + sum((-r) ** n / n for n in range(1, power))) / r**power,
        _reach(),
        terms,
        weight=lambda r: r**power / _least_log(r) / scale,
    )


def _on_grid(form: Format, value: Real) -> list[Real]:
    """A multiple of the spacing of floats at the largest logarithm, and the rest."""
    grid = form.pick(17, 43)
    head = mp.ldexp(mp.nint(mp.ldexp(value, grid)), -grid)
    return [head, value - head]


@cache
def _cubic(form: Format) -> Fit:
    return _series(form, 3, form.pick(4, 10))


def _logs(base: Real, _: Format) -> list[Real]:
    return [-mp.log(cell.inverse, base) for cell in _cells()]


def _relaxed(base: Real, form: Format) -> Fit:
    return _series(form, 1, form.pick(4, 9), 1 / mp.log(base))


def _wide(form: Format) -> Fit:
    if form.bits > 24:
        return _series(form, 2, 8)  # f64 always uses the cells
    third = mp.mpf(1) / 3
    return minimax(
        form,
        lambda f: (mp.log1p(f) - f) / f**2,
        (-third, third),
        9,
        # Near f = 1/4, with k = -1, two roundings add up and leave less room.
        weight=lambda f: f**2 / mp.log1p(f) * (4 if 0.2 < f < 0.29 else 1),
    )


def definitions() -> Iterator[str]:
    """The Rust items of this family."""
    yield constant("START", "The low end of the first cell.", lambda _: START)
    yield constants(
        "LN2_ON_GRID",
        "`ln 2` in two parts. Any exponent times the first is a float.",
        lambda form: _on_grid(form, mp.ln2),
    )
    yield constants("LOG2_E", "`1 / ln 2` in two parts.", lambda form: form.split(1 / mp.ln2))
    yield constants("LOG10_E", "`1 / ln 10` in two parts.", lambda form: form.split(1 / mp.ln10))
    yield table(
        "INVERSES",
        "For each cell, a number `c` near `1 / m` that makes `m c - 1` a float.",
        lambda _: [cell.inverse for cell in _cells()],
    )
    yield table(
        "LOG_HEADS",
        "`-ln c`, on the grid of `LN2_ON_GRID`.",
        lambda form: [_on_grid(form, value)[0] for value in _logs(mp.e, form)],
    )
    yield table(
        "LOG_TAILS",
        "The rest of `-ln c`.",
        lambda form: [_on_grid(form, value)[1] for value in _logs(mp.e, form)],
    )
    yield polynomial(
        "QUADRATIC",
        "`(ln(1 + r) - r) / r^2` over the cells.",
        lambda form: _series(form, 2, form.pick(4, 8)),
    )
    yield constant(
        "THIRD",
        "The coefficient of `r^3` that goes with `QUARTIC`.",
        lambda form: _cubic(form).coefficients[0],
    )
    yield polynomial(
        "QUARTIC",
        "`(ln(1 + r) - r + r^2 / 2 - THIRD r^3) / r^4` over the cells.",
        lambda form: Fit(_cubic(form).coefficients[1:], _cubic(form).error),
    )
    yield polynomial(
        "CUBIC_RELAXED",
        "`(ln(1 + r) - r + r^2 / 2) / r^3` over the cells.",
        lambda form: _series(form, 3, form.pick(3, 9)),
    )
    yield polynomial("WIDE", "`(ln(1 + f) - f) / f^2`, in f32 for `|f| <= 1/3`.", _wide)
    for name, base in (("log", mp.e), ("log2", 2), ("log10", 10)):
        yield table(f"{name.upper()}S", f"`-{name}(c)`.", partial(_logs, base))
        doc = f"`{name}(1 + r) / r` over the cells."
        yield polynomial(f"{name.upper()}_RELAXED", doc, partial(_relaxed, base))
