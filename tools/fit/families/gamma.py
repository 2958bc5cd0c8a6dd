"""Coefficients of the gamma function and its logarithm."""

from collections.abc import Iterator
from functools import cache

import mpmath as mp

from ..emit import constant, constants, tables
from ..formats import Format, Real
from ..pieces import Row, paired_row, pieces

NEAR_ZERO = 1 / 16
"""Where `|lgamma|` is below this on the negative axis, an expansion about a zero takes over."""
DIVIDE = 21 / 32
"""The fraction of `|x|` from which the expansion about the interval's second zero serves."""


def positive_rows(form: Format) -> list[Row]:
    """The pieces of `lgamma(a)`, in the order of the bits of `a` that pick them."""

    def middle(a: Real) -> Real:
        return mp.loggamma(a) / ((a - 1) * (a - 2))

    def stirling(y: Real) -> Real:
        return mp.loggamma(1 / y) + (1 / y - 0.5) * mp.log(y) + 1 / y

    def small(a: Real) -> Real:
        return mp.loggamma(1 + a) - 1

    parts = [
        (middle, 2, 3),
        (middle, 3, 4),
        (stirling, 0, 0.25),
        (small, 0, 0.5),
        (middle, 0.5, 0.75),
        (middle, 0.75, 1),
        (middle, 1, 1.5),
        (middle, 1.5, 2),
    ]
    return [paired_row(form, f, (low, high), form.pick(9, 18)) for f, low, high in parts]


def reflected(a: Real) -> Real:
    """`lgamma(-a)`."""
    return mp.log(abs(mp.gamma(-a)))


@cache
def crossing(whole: int, second: int, level: float) -> Real:
    """The first or second `a` between `whole` and `whole + 1` where `lgamma(-a) = level`."""
    pole, side = whole + second, 1 - 2 * second
    bracket = (-mp.log(mp.factorial(pole)) - 2, mp.log(abs(second - DIVIDE)))
    root = mp.findroot(
        lambda u: reflected(pole + side * mp.exp(u)) - level, bracket, "anderson", tol=1e-55
    )
    return pole + side * mp.exp(root)


def zeros(form: Format) -> list[tuple[int, int]]:
    """The negative zeros that a float comes near, as the arguments of `crossing`."""
    return [(whole, second) for whole in range(2, form.pick(10, 18)) for second in (0, 1)]


def zero_row(form: Format, whole: int, second: int) -> list[Real]:
    """A scale, the zero's scaled offset from its pole in three parts, and the other zero."""
    offset = crossing(whole, second, 0) - whole - second
    scale = mp.ldexp(1, -mp.frexp(offset)[1])
    return [scale, *form.split(offset * scale, 3), form.round(crossing(whole, 1 - second, 0))]


def near_zero_row(form: Format, whole: int, second: int) -> Row:
    """What is left of lgamma near a zero once both factors are divided out."""
    pole = whole + second
    scale, *_, other = zero_row(form, whole, second)
    zero = crossing(whole, second, 0)

    def rest(z: Real) -> Real:
        a = pole + z / scale
        return reflected(a) / ((a - zero) * scale * (a - other))

    ends = [(crossing(whole, second, side * NEAR_ZERO) - pole) * scale for side in (-1.001, 1.001)]
    return paired_row(form, rest, (min(ends), max(ends)), form.pick(7, 14))


def definitions() -> Iterator[str]:
    """The Rust items of this family."""
    yield constants("LN_PI", "`ln pi` in two parts.", lambda form: form.split(mp.log(mp.pi)))
    yield constants("PI", "`pi` in two parts.", lambda form: form.split(mp.pi))
    yield pieces(
        "POSITIVE",
        "`lgamma(1 + a) - 1` below 1/2, then `lgamma(a) / ((a - 1) (a - 2))`, and from 4 on\n"
        "/// `lgamma(a) - (a - 1/2) ln a + a` as a function of `1 / a`.",
        positive_rows,
    )
    yield constant("NEAR_ZERO", "[`AT_ZEROS`] covers results below this.", lambda _: NEAR_ZERO)
    yield constant("DIVIDE", "Separates the two zeros between integers.", lambda _: DIVIDE)
    yield tables(
        "ZEROS",
        "For each zero of `lgamma(-a)`: a scale `s`; `z = s (a - pole)` at the zero, in three\n"
        "/// parts; and the float nearest the other zero between the same integers.",
        lambda form: [zero_row(form, *each) for each in zeros(form)],
    )
    yield pieces(
        "AT_ZEROS",
        "`lgamma(-a) / ((z - zero) (a - other))` as a function of `z`.",
        lambda form: [near_zero_row(form, *each) for each in zeros(form)],
    )
