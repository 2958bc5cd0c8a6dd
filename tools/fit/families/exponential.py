"""Coefficients of the exponentials."""

from collections.abc import Iterator
from functools import partial

import mpmath as mp

from ..emit import constant, constants, polynomial, table
from ..formats import Format, Real
from ..remez import Fit, minimax

STEPS = 8
# Half a step, and room for the rounding of `x / ln 2` and for a pair's second part.
REACH = mp.ln2 / (2 * STEPS) * 1.005


def _power(j: int) -> Real:
    return mp.mpf(2) ** (mp.mpf(j) / STEPS)


def _biased(form: Format, j: int) -> Real:
    """The float whose encoding is that of `2^(j/8)` less `j/8` of a binade."""
    fraction = form.round(_power(j)) - mp.mpf(j) / STEPS
    return fraction if fraction >= 1 else (1 + fraction) / 2


def _curve(slope: Real, form: Format) -> Fit:
    return minimax(
        form,
        lambda r: (mp.expm1(slope * r) - form.round(slope) * r) / r**2,
        (-REACH / slope, REACH / slope),
        form.pick(3, 6),
        weight=lambda r: r**2,
    )


def _relaxed(slope: Real, form: Format) -> Fit:
    return minimax(
        form,
        lambda r: mp.expm1(slope * r) / r,
        (-REACH / slope, REACH / slope),
        form.pick(3, 7),
        weight=lambda r: r,
    )


def definitions() -> Iterator[str]:
    """The Rust items of this family."""
    yield constant("LOG2_E", "`1 / ln 2`.", lambda _: 1 / mp.ln2)
    yield constants("LN2", "`ln 2` in two parts.", lambda form: form.split(mp.ln2))
    yield constant("LOG2_10", "`log2(10)`.", lambda _: mp.ln10 / mp.ln2)
    yield constants("LOG10_2", "`log10(2)` in two parts.", lambda form: form.split(mp.log10(2)))
    yield constant("LN10", "`ln 10`.", lambda _: mp.ln10)
    yield table(
        "POWERS",
        "`2^(j/8)`, with `j/8` of a binade taken from its encoding.",
        lambda form: [_biased(form, j) for j in range(STEPS)],
    )
    yield table(
        "POWER_ERRORS",
        "`2^(j/8)` over its nearest float, less 1.",
        lambda form: [_power(j) / form.round(_power(j)) - 1 for j in range(STEPS)],
    )
    for name, base, slope in (("EXP", "e", 1), ("EXP2", "2", mp.ln2), ("EXP10", "10", mp.ln10)):
        doc = f"`({base}^r - 1 - r ln {base}) / r^2` over one step."
        yield polynomial(name, doc, partial(_curve, slope))
        doc = f"`({base}^r - 1) / r` over one step."
        yield polynomial(f"{name}_RELAXED", doc, partial(_relaxed, slope))
    yield polynomial(
        "EXPM1",
        "`(e^r - 1 - r) / r^2` over one step, for an error relative to `e^r - 1`.",
        lambda form: minimax(
            form,
            lambda r: (mp.expm1(r) - r) / r**2,
            (-REACH, REACH),
            form.pick(4, 7),
            weight=lambda r: r,
        ),
    )
