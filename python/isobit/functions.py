"""Every function of the formula language, to call directly: `sum(x, axis=0)`, `erf(x)`.

Each also takes `evaluate`'s `out`, `casting`, `device`, `threads` and `relaxed`. A list or tuple is
an array, except where NumPy takes axes, a shape, or arrays to join.
"""

from isobit._calls import FUNCTIONS as _FUNCTIONS

globals().update(_FUNCTIONS)
__all__ = list(_FUNCTIONS)
