"""Coefficients of the error function and its relatives."""

from collections.abc import Iterator

import mpmath as mp

from ..emit import constant, constants
from ..formats import Format, Real
from ..pieces import Interval, Row, interpolate, pieces, relative_error
from ..remez import minimax


def erf_limit(form: Format) -> Real:
    """A round number at which erf rounds to 1."""
    return mp.mpf(form.pick(4, 6))


def erf_warp(form: Format) -> list[Real]:
    """`a` and `b` such that rounding `x (a + b x)` gives eight equally hard intervals."""
    slope, limit = form.pick(2.92, 1.95), erf_limit(form)
    return [form.round(slope), form.round((7.49 / limit - slope) / limit)]


def erf_row(form: Format, interval: Interval, terms: int) -> Row:
    """A piece about a centre where its value and slope are nearly floats (Gal's method)."""
    low, high = interval
    curve = minimax(Format(128), mp.erf, interval, terms).coefficients[::-1]

    def loss(centre: Real) -> Real:
        value, slope = mp.polyval(curve, centre, derivative=True)
        return abs(value - form.round(value)) + abs(slope - form.round(slope)) * (high - low) / 2

    # Below the middle, the smallest results get the smallest corrections.
    centres = (form.round(low * (high / low) ** (i / 10000)) for i in range(3300, 4300))
    # `erf` takes the larger of the offset and the constant term, which must be the latter.
    centre = min((c for c in centres if high - c < 0.99 * mp.erf(c)), key=loss)
    recentred = interpolate(lambda x: mp.polyval(curve, x), interval, centre, terms)
    rounded = [form.round(c) for c in recentred]
    return Row([centre, *rounded], relative_error(mp.erf, interval, centre, rounded))


def erf_rows(form: Format, terms: int, lead: int) -> list[Row]:
    """The pieces of erf. The first leaves out `lead * x`."""
    a, b = erf_warp(form)
    ends = [(mp.sqrt(a * a + 4 * b * (i + 0.5)) - a) / (2 * b) for i in range(7)]
    ratio = interpolate(lambda x: mp.erf(x) / x - lead, (0, ends[0]), 0, terms - 1)
    first = [form.round(c) for c in ratio]
    error = relative_error(mp.erf, (0, ends[0]), 0, [0, first[0] + lead, *first[1:]])
    intervals = zip(ends, [*ends[1:], erf_limit(form)], strict=True)
    return [Row([0, 0, *first], error), *(erf_row(form, each, terms) for each in intervals)]


def definitions() -> Iterator[str]:
    """The Rust items of this family."""
    yield constant("ERF_LIMIT", "From here on, `erf` rounds to 1.", erf_limit)
    yield constants("ERF_WARP", "`x (a + b x)` rounds to the index of a piece of `erf`.", erf_warp)
    yield pieces(
        "ERF",
        "A centre `c`, then `erf(c + t)` in powers of `t`. The first piece is `erf(t) - t`.",
        lambda form: erf_rows(form, form.pick(7, 15), lead=1),
    )
    yield pieces(
        "ERF_RELAXED",
        "A centre `c`, then `erf(c + t)` in powers of `t`.",
        lambda form: erf_rows(form, form.pick(6, 14), lead=0),
    )
