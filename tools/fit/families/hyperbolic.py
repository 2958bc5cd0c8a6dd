"""Coefficients of the hyperbolic functions."""

from collections.abc import Iterator
from functools import cache

import mpmath as mp

from ..emit import constant, polynomial, tables
from ..formats import Format, Real
from ..remez import Fit, minimax
from .exponential import REACH


def _limit(form: Format) -> Real:
    return mp.mpf(form.pick(9.125, 19.125))


def _centre(form: Format, low: Real, high: Real) -> list[Real]:
    """A float in the cell whose tanh is within 1/128 ULP of a float, and that float (Gal)."""
    # The slope falls across a wide cell, so errors cost less at its high end.
    share = 0.5 if low < 2 else form.pick(0.44, 0.39)
    start = form.round(mp.tanh(low + (min(high, _limit(form)) - low) * share))
    unit = mp.ldexp(1, mp.frexp(start)[1] - form.bits)
    for step in range(10_000):
        value = start - step * unit
        centre = form.round(mp.atanh(value))
        if abs(mp.tanh(centre) - value) < unit / 128:
            return [centre, value]
    raise ValueError(f"no centre in the cell from {low} to {high}")


def _centres(form: Format) -> list[list[Real]]:
    """Rows by the low four bits of exponent and first fraction bit. Below 1/4 they are zero."""
    rows = [[mp.mpf(0)] * 2] * 16
    for exponent in range(-2, 5):
        for half in (0, 1):
            low, high = (mp.ldexp(2 + half + end, exponent - 1) for end in (0, 1))
            if low < _limit(form):
                rows[(2 * (exponent - 1) + half) % 16] = _centre(form, low, high)
    return rows


@cache
def _lambert(form: Format) -> tuple[Fit, Fit]:
    """`P` and `Q` of `P(z) / Q(z) = 1 / (3 + z / (5 + z / ...))`, and the error at `z = 1/16`."""
    last = form.pick(7, 15)
    top, bottom = [1], [last]
    for odd in range(last - 2, 1, -2):
        raised = [0, *top]
        padded = bottom + [0] * (len(raised) - len(bottom))
        top, bottom = bottom, [odd * b + t for b, t in zip(padded, raised, strict=True)]
    h = mp.mpf(1) / 4
    p, q = (sum(c * h ** (2 * n) for n, c in enumerate(each)) for each in (top, bottom))
    error = abs(1 + h**2 * p / q - h * mp.coth(h))
    return Fit(top, error), Fit(bottom, error)


def definitions() -> Iterator[str]:
    """The Rust items of this family."""
    yield polynomial(
        "SINH",
        "`(sinh r - r) / r^3` in `z = r^2`, over one step of the exponentials.",
        lambda form: minimax(
            form,
            lambda z: (mp.sinh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
            (0, REACH**2),
            form.pick(1, 3),
            weight=lambda z: z,
        ),
    )
    yield polynomial(
        "COSH",
        "`(cosh r - 1) / r^2` in `z = r^2`, over one step of the exponentials.",
        lambda form: minimax(
            form,
            lambda z: (mp.cosh(mp.sqrt(z)) - 1) / z,
            (0, REACH**2),
            form.pick(2, 3),
            weight=lambda z: z,
        ),
    )
    yield constant("TANH_LIMIT", "From here on tanh rounds to 1.", _limit)
    yield tables("CENTRES", "The centre of each half binade, and its tanh.", _centres)
    yield polynomial(
        "LAMBERT_TOP",
        "`P` in `h coth h = 1 + z P(z) / Q(z)`, where `z = h^2`.",
        lambda form: _lambert(form)[0],
    )
    yield polynomial("LAMBERT_BOTTOM", "`Q` in the same.", lambda form: _lambert(form)[1])
    yield polynomial(
        "COTH_RELAXED",
        "`(h coth h - 1) / z` in `z = h^2`, for `|h| <= ln 2 / 4`.",
        lambda form: minimax(
            form,
            lambda z: (mp.sqrt(z) * mp.coth(mp.sqrt(z)) - 1) / z,
            (0, (mp.ln2 / 4 * 1.001) ** 2),
            form.pick(2, 5),
            weight=lambda z: z,
        ),
    )
