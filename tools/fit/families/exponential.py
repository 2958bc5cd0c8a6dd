"""Coefficients of the exponentials."""

from collections.abc import Iterator

import mpmath as mp

from ..emit import constant, constants, polynomial
from ..remez import minimax


def definitions() -> Iterator[str]:
    """The Rust items of this family."""
    yield constant("LOG2_E", "`1 / ln 2`.", lambda _: 1 / mp.ln2)
    yield constants("LN2", "`ln 2` in two parts.", lambda form: form.split(mp.ln2))
    reach = mp.ln2 / 2 * 1.001
    yield polynomial(
        "EXP",
        "`(e^r - 1 - r) / r^2` for `|r| <= ln 2 / 2`.",
        lambda form: minimax(
            form,
            lambda r: (mp.expm1(r) - r) / r**2,
            (-reach, reach),
            form.pick(5, 10),
            weight=lambda r: r**2 / mp.exp(r),
        ),
    )
