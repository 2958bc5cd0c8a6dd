"""Coefficients of the roots.

A float's encoding is nearly its logarithm, so `K - bits(x) / n` encodes nearly `x^(-1/n)`. That
guess `z` is judged by `u = x z^n`, which would be 1 if it were right.
"""

from collections.abc import Iterator
from functools import cache

import mpmath as mp

from ..emit import constant, polynomial
from ..formats import Format, Real
from ..remez import Fit, minimax


def decode(t: Real) -> Real:
    """The float whose encoding is `t` binades above that of 1."""
    return mp.ldexp(1 + mp.frac(t), int(mp.floor(t)))


@cache
def guess(n: int) -> tuple[Real, Real, Real]:
    """The offset of `K`, in binades, that keeps `u` narrowest, and the ends of its range."""
    grid = [mp.mpf(i) / 96 for i in range(96 * n)]
    offsets = [-mp.mpf(i) / 24 for i in range(24 // n + 1)]
    samples = {k: [decode(t) * decode(k - t / n) ** n for t in grid] for k in offsets}
    best = min(offsets, key=lambda k: max(samples[k]) / min(samples[k]))
    # The margin covers the grid, and the low bits that the cube root's guess drops.
    return best, min(samples[best]) * 0.9995, max(samples[best]) * 1.0005


def seed(form: Format, n: int, offset: Real) -> Real:
    """The float whose encoding is `K`."""
    return decode(mp.mpf(form.pick(127, 1023)) / n + offset)


def refine(form: Format, n: int, terms: int) -> Fit:
    """`u^(-1/n)` over the range of the guess."""
    return minimax(form, lambda u: 1 / mp.root(u, n), guess(n)[1:], terms)


def finish(form: Format, n: int, power: Real, reach: Real, terms: int) -> Fit:
    """`((1 - e)^-power - 1) / e`, where `z` is off by `reach` and then cut to half its bits."""
    end = n * (reach + mp.ldexp(1, 1 - form.bits // 2)) * 1.01
    return minimax(form, lambda e: ((1 - e) ** -power - 1) / e, (-end, end), terms, lambda e: e)


def cbrt_seed(form: Format) -> Real:
    """`C` such that `C - (2^M + b) / 3`, for the top `M` bits `b` of `x`, ends in those of `z`."""
    stored, dropped = form.bits - 1, form.pick(9, 12)
    binades = mp.mpf(form.pick(127, 1023)) * 4 / 3 + guess(3)[0]
    return mp.ldexp(1 + form.round(mp.mpf(1) / 3), stored) + mp.ldexp(binades, stored - dropped)


def reciprocal_seed(form: Format) -> Real:
    """For `n = 1` and an offset of `-d`, `u` spans `1 - d / 2` to `(3 - d)^2 / 8`: centre that."""
    return seed(form, 1, mp.sqrt(24) - 5) / 2


def definitions() -> Iterator[str]:
    """The Rust items of this family."""

    def rsqrt_refine(form: Format) -> Fit:
        return refine(form, 2, form.pick(2, 3))

    def cbrt_refine(form: Format) -> Fit:
        return refine(form, 3, form.pick(3, 4))

    yield constant(
        "RSQRT_SEED",
        "Its encoding, less half that of `x`, encodes a guess at `x^(-1/2)`.",
        lambda form: seed(form, 2, guess(2)[0]),
    )
    yield polynomial("RSQRT_REFINE", "`u^(-1/2)` for `u = x z^2` at the guess `z`.", rsqrt_refine)
    yield polynomial(
        "RSQRT_FINISH",
        "`((1 - e)^(-1/2) - 1) / e` for `e = 1 - x z^2` at the refined `z`.",
        lambda form: finish(form, 2, mp.mpf(1) / 2, rsqrt_refine(form).error, form.pick(2, 3)),
    )
    yield constant("CBRT_SEED", "The addend that makes a guess at `x^(-1/3)`.", cbrt_seed)
    yield polynomial("CBRT_REFINE", "`u^(-1/3)` for `u = x z^3` at the guess `z`.", cbrt_refine)
    yield polynomial(
        "CBRT_FINISH",
        "`((1 - e)^(-2/3) - 1) / e` for `e = 1 - x z^3` at the refined `z`.",
        lambda form: finish(form, 3, mp.mpf(2) / 3, cbrt_refine(form).error, form.pick(2, 3)),
    )
    yield constant(
        "HALF_RECIPROCAL_SEED",
        "Its encoding, less that of `x`, encodes `1 / (2 x)` within 5.1%.",
        reciprocal_seed,
    )
