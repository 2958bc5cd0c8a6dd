"""Coefficients of the error function and its relatives."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import mpmath as mp

from ..emit import constant, constants
from ..formats import Format, Real
from ..pieces import Interval, Row, interpolate, paired_row, pieces, relative_error
from ..remez import Function, minimax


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
    intervals = pairwise([*ends, erf_limit(form)])
    return [Row([0, 0, *first], error), *(erf_row(form, each, terms) for each in intervals)]


def spread(form: Format, domain: Interval) -> list[Real]:
    """`a` and `b` such that `a + b x` takes the domain to the eight intervals of `geometric`."""
    low, high = domain
    slope = form.round(form.pick(5.999, 29.999) / (high - low))
    return [form.round(2 - slope * low), slope]


def geometric(
    name: str,
    doc: str,
    function: Callable[[Format], Function],
    domain: Callable[[Format], Interval],
    terms: tuple[int, int],
) -> Iterator[str]:
    """Pieces that widen away from the domain's lower end, and the map that finds them."""

    def rows(form: Format) -> list[Row]:
        a, b = spread(form, domain(form))
        marks = form.pick((2, 2.5, 3, 3.5, 4, 5, 6, 7, 8), (2, 3, 4, 6, 8, 12, 16, 24, 32))
        intervals = pairwise((mark - a) / b for mark in marks)
        return [paired_row(form, function(form), each, form.pick(*terms)) for each in intervals]

    yield constants(
        f"{name}_SPREAD", f"Finds a piece of [`{name}`].", lambda form: spread(form, domain(form))
    )
    yield pieces(name, doc, rows)


def erfcinv(q: Real) -> Real:
    """Newton's method on `ln erfc`, which is concave, from a start above the root."""
    y, step = mp.sqrt(-mp.log(q)), 1
    while abs(step) > 1e-30:
        tail = mp.erfc(y)
        step = mp.log(tail / q) * tail * mp.exp(y * y) * mp.sqrt(mp.pi) / 2
        y += step
    return y


def erfinv_ratio(w: Real) -> Real:
    """`erfinv(x) / x` where `w = -ln(1 - x^2)`."""
    x = mp.sqrt(-mp.expm1(-w))
    return erfcinv(mp.exp(-w) / (1 + x)) / x


def tail(name: str, doc: str, function: Function, limits: tuple[float, float]) -> Iterator[str]:
    """The pieces of a Gaussian tail, and the limit at which it underflows."""
    yield constant(
        f"{name}_LIMIT", "From here on, the tail rounds to 0.", lambda form: form.pick(*limits)
    )
    yield from geometric(
        name, doc, lambda _: function, lambda form: (0, form.pick(*limits)), (8, 17)
    )


def inverses() -> Iterator[str]:
    """The items of erfinv and ndtri."""

    def far(form: Format) -> Real:
        return form.round(form.pick(1e-8, 1e-17))

    def lift(form: Format) -> Real:
        return mp.ldexp(1, form.pick(23, 52))

    def far_domain(form: Format) -> Interval:
        least = mp.ldexp(1, form.pick(-149, -1074))
        return -mp.log(far(form) * lift(form)) - 0.01, -mp.log(least * lift(form))

    yield constants("SQRT_2", "`sqrt 2` in two parts.", lambda form: form.split(mp.sqrt(2)))
    yield constant("ERFINV_SLOPE", "`sqrt(pi) / 2 - 1`.", lambda _: mp.sqrt(mp.pi) / 2 - 1)
    yield from geometric(
        "ERFINV",
        "`erfinv(x) / x` as a function of `-ln(1 - x^2)`.",
        lambda _: erfinv_ratio,
        lambda form: (0, -mp.log(4 * far(form))),
        (7, 17),
    )
    yield constant("FAR", "The least probability that [`ERFINV`] reaches.", far)
    yield constant("LIFT", "A power of two that makes any subnormal number normal.", lift)
    yield from geometric(
        "NDTRI",
        "`ndtri(p)` as a function of `-ln(LIFT p)`, for `p < FAR`.",
        lambda form: lambda u: -mp.sqrt(2) * erfcinv(2 * mp.exp(-u) / lift(form)),
        far_domain,
        (7, 18),
    )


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
    yield from tail(
        "ERFC", "`ln(erfc(x) / 2) + x^2`.", lambda x: mp.log(mp.erfc(x) / 2) + x * x, (10.125, 27.5)
    )
    yield from tail(
        "NDTR",
        "`ln(ndtr(-x)) + x^2 / 2`.",
        lambda x: mp.log(mp.ncdf(-x)) + x * x / 2,
        (14.25, 38.75),
    )
    yield from inverses()
