"""Coefficients of the inverse trigonometric functions."""

from collections.abc import Iterator

import mpmath as mp

from ..emit import constants, polynomial
from ..formats import Format, Real
from ..remez import Fit, Function, minimax


def _odd(form: Format, function: Function, terms: int) -> Fit:
    """`(function(t) / t - 1) / s` in `s = t^2`, for `|t| <= 1/2`."""

    def ratio(s: Real) -> Real:
        return function(mp.sqrt(s)) / mp.sqrt(s)

    return minimax(form, lambda s: (ratio(s) - 1) / s, (0, 0.25), terms, lambda s: s / ratio(s))


def _quarter_pi(form: Format) -> list[Real]:
    head = form.round(mp.pi / 4, form.bits - 2)
    return [head, mp.pi / 4 - head]


def definitions() -> Iterator[str]:
    """The Rust items of this family."""
    yield constants("HALF_PI", "`pi / 2` in two parts.", lambda form: form.split(mp.pi / 2))
    yield constants(
        "QUARTER_PI", "`pi / 4` in two parts. Three times the first is exact.", _quarter_pi
    )
    yield constants(
        "SCALED_INVERSE_PI", "`2^64 / pi` in two parts.", lambda form: form.split(2**64 / mp.pi)
    )
    yield polynomial(
        "ASIN",
        "`(asin(t) / t - 1) / s` in `s = t^2`, for `|t| <= 1/2`.",
        lambda form: _odd(form, mp.asin, form.pick(5, 12)),
    )
    yield polynomial(
        "ATAN",
        "`(atan(t) / t - 1) / s` in `s = t^2`, for `|t| <= 1/2`.",
        lambda form: _odd(form, mp.atan, form.pick(5, 12)),
    )
