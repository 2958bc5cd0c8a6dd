"""The two float formats, and rounding to them."""

from typing import Any, NamedTuple

import mpmath as mp

Real = Any  # mpmath has no type stubs

mp.mp.prec = 256


class Format(NamedTuple):
    """A binary float format. `bits` counts the hidden bit."""

    bits: int

    def pick(self, single: Any, double: Any) -> Any:
        """The argument that belongs to this format."""
        return double if self.bits == 53 else single

    def round(self, value: Real, bits: int | None = None) -> Real:
        """The nearest number of this format, or of only `bits` significant bits."""
        value = mp.mpf(value)
        with mp.workprec(bits or self.bits):
            return +value

    def split(self, value: Real, parts: int = 2) -> list[Real]:
        """Numbers of this format, largest first, that add up to `value` as nearly as they can."""
        pieces: list[Real] = []
        for _ in range(parts):
            pieces.append(self.round(value - sum(pieces)))
        return pieces


FORMATS = (Format(24), Format(53))
