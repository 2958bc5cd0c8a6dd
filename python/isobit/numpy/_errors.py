"""NumPy's exceptions, and its settings for floating-point errors.

The settings hold for NumPy's own arrays. isobit gives IEEE 754's results and never warns.
"""

from numpy import errstate, exceptions, geterr, geterrcall, seterr, seterrcall

__all__ = ["errstate", "exceptions", "geterr", "geterrcall", "seterr", "seterrcall"]
