"""Coefficients of sine, cosine and tangent."""

from collections.abc import Iterator

import mpmath as mp

from ..emit import constant, constants, polynomial, tables
from ..formats import Format, Real
from ..remez import Fit, minimax

# The nearest multiple of pi comes from a rounded product, so a remainder can overshoot.
OVERSHOOT = (0.013, 0.004)


def _positive_parts(form: Format) -> list[Real]:
    """Pi in three parts, each rounded down."""
    parts: list[Real] = []
    for _ in range(3):
        parts.append(mp.fsub(mp.pi, sum(parts), prec=form.bits, rounding="d"))
    return parts


def _turn_rows(form: Format) -> list[list[Real]]:
    """For each group of exponents, the fraction of a turn in the group's least ULP."""
    group, bias = form.pick(8, 32), form.pick(127, 1023)
    rows = []
    with mp.workprec(1500):
        for field in range(bias + 1, 2 * bias + 2, group):
            rest = mp.ldexp(1 / (2 * mp.pi), field - bias - form.bits + 1)
            rest -= mp.nint(rest)
            row = []
            for place in range(form.bits, 4 * form.bits, form.bits):
                row.append(mp.ldexp(mp.nint(mp.ldexp(rest, place)), -place))
                rest -= row[-1]
            rows.append([*row, rest])
    return rows


def _sine(form: Format, terms: int, taken: Real) -> Fit:
    """`(sin(r) / r - 1) / s + taken` in `s = r^2`."""
    return minimax(
        form,
        lambda s: (mp.sinc(mp.sqrt(s)) - 1) / s + taken,
        (0, (mp.pi / 2 + form.pick(*OVERSHOOT)) ** 2),
        terms,
        weight=lambda s: s / mp.sinc(mp.sqrt(s)),
    )


def _sinpi(form: Format) -> Fit:
    """`sin(pi f) / f` in `f^2`, the first three coefficients to twice the precision."""
    terms = form.pick(6, 9)
    return minimax(form, lambda s: mp.pi * mp.sincpi(mp.sqrt(s)), (0, 0.25), terms, paired=3)


def _tangent(form: Format, terms: tuple[int, int], taken: Real) -> tuple[Fit, Fit]:
    """`N` and `D + taken`, where `tan(r) / r = (1 + s N(s)) / (1 + s D(s))` and `s = r^2`.

    `N` comes from interpolation at Chebyshev's nodes, and `D` is the best partner for it.
    """

    def ratio(s: Real) -> Real:
        return mp.tan(mp.sqrt(s)) / mp.sqrt(s)

    reach = (mp.pi / 4 + form.pick(*OVERSHOOT)) ** 2
    upper, lower = terms
    count = upper + lower
    nodes = [reach * mp.cospi((i + mp.mpf(0.5)) / (2 * count + 2)) ** 2 for i in range(count)]
    rows = [
        [s ** (k + 1) for k in range(upper)] + [-ratio(s) * s ** (k + 1) for k in range(lower)]
        for s in nodes
    ]
    solution = mp.lu_solve(mp.matrix(rows), mp.matrix([ratio(s) - 1 for s in nodes]))
    numerator = [form.round(solution[k]) for k in range(upper)]

    def whole(s: Real) -> Real:
        return (1 + sum(c * s ** (k + 1) for k, c in enumerate(numerator))) / ratio(s)

    fit = minimax(
        form, lambda s: (whole(s) - 1) / s + taken, (0, reach), lower, lambda s: s / whole(s)
    )
    return Fit(numerator, fit.error), fit


def definitions() -> Iterator[str]:
    """The Rust items of this family."""
    yield constant("INVERSE_PI", "`1 / pi`.", lambda _: 1 / mp.pi)
    yield constants("PI", "`pi` in two parts.", lambda form: form.split(mp.pi))
    yield constants("PI_PARTS", "`pi` in three positive parts.", _positive_parts)
    yield tables(
        "TURNS",
        "The fraction of `u / 2 pi`, for the least ULP `u` of each group of exponents.\n"
        "/// With `p` the precision, part `i < 3` is a multiple of `2^(-p (i + 1))`.",
        _turn_rows,
    )
    yield polynomial(
        "SIN",
        "`(sin(r) / r - 1) / s + 1/8` in `s = r^2`, for `|r| <= pi / 2`.",
        lambda form: _sine(form, form.pick(5, 8), 0.125),
    )
    yield polynomial(
        "SIN_RELAXED",
        "`(sin(r) / r - 1) / s` in `s = r^2`, for `|r| <= pi / 2`.",
        lambda form: _sine(form, form.pick(4, 8), 0),
    )
    for power in range(3):

        def parts(form: Format, power: int = power) -> list[Real]:
            return form.split(_sinpi(form).coefficients[power])

        doc = f"The coefficient of `f^{2 * power + 1}` in `sin(pi f)`, for `|f| <= 1/2`."
        yield constants(f"SINPI_{2 * power + 1}", doc, parts)
    yield polynomial(
        "SINPI_REST",
        "The coefficients of `f^7`, `f^9` and so on in `sin(pi f)`.",
        lambda form: Fit(_sinpi(form).coefficients[3:], _sinpi(form).error),
    )
    yield polynomial(
        "TAN_UPPER",
        "`N` in `tan(r) / r = (1 + s N(s)) / (1 + s D(s))`, for `s = r^2` and `|r| <= pi / 4`.",
        lambda form: _tangent(form, form.pick((1, 3), (3, 4)), 0.5)[0],
    )
    yield polynomial(
        "TAN_LOWER",
        "`D + 1/2` for [`TAN_UPPER`].",
        lambda form: _tangent(form, form.pick((1, 3), (3, 4)), 0.5)[1],
    )
    yield polynomial(
        "TAN_UPPER_RELAXED",
        "`N` as in [`TAN_UPPER`], for a shorter `D`.",
        lambda form: _tangent(form, form.pick((1, 2), (3, 3)), 0)[0],
    )
    yield polynomial(
        "TAN_LOWER_RELAXED",
        "`D` for [`TAN_UPPER_RELAXED`].",
        lambda form: _tangent(form, form.pick((1, 2), (3, 3)), 0)[1],
    )
