"""Arrays as text. NumPy formats them, so the two libraries share their print options."""

from typing import Any

import numpy
from numpy import (
    format_float_positional,
    format_float_scientific,
    get_printoptions,
    printoptions,
    set_printoptions,
)

from isobit.numpy._core import ArrayLike

__all__ = [
    "array2string", "array_repr", "array_str", "format_float_positional", "format_float_scientific",
    "get_printoptions", "printoptions", "set_printoptions",
]  # fmt: skip


def array2string(a: ArrayLike, *arguments: Any, **options: Any) -> str:
    """An array as text, with any of `numpy.array2string`'s options."""
    return numpy.array2string(numpy.asarray(a), *arguments, **options)


def array_repr(arr: ArrayLike, *arguments: Any, **options: Any) -> str:
    """What `repr` gives, with any of `numpy.array_repr`'s options."""
    return numpy.array_repr(numpy.asarray(arr), *arguments, **options)


def array_str(a: ArrayLike, *arguments: Any, **options: Any) -> str:
    """What `str` gives, with any of `numpy.array_str`'s options."""
    return numpy.array_str(numpy.asarray(a), *arguments, **options)
