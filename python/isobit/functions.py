"""Every function of the formula language, to call directly: `sum(x, axis=0)`, `erf(x)`.

Each also takes `evaluate`'s `out`, `casting`, `device`, `threads` and `relaxed`. A tuple is a tuple
of the language, such as axes or a shape; a list is an array.
"""

from isobit._calls import FUNCTIONS as _FUNCTIONS

globals().update(_FUNCTIONS)
__all__ = list(_FUNCTIONS)
