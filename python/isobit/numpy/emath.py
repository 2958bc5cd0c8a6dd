"""Functions that turn to complex numbers where a real result does not exist."""

from __future__ import annotations

from typing import Any

import isobit.numpy as np
from isobit.numpy._core import ArrayLike, asarray


def _within(x: ArrayLike, least: float, greatest: float = np.inf) -> Any:
    """`x`, as complex numbers if any element is outside the range."""
    x = asarray(x)
    if x.dtype.kind == "c" or not np.any((x < least) | (x > greatest)):
        return x
    return x.astype(np.result_type(x, np.complex64))


def sqrt(x: ArrayLike) -> Any:
    return np.sqrt(_within(x, 0))


def log(x: ArrayLike) -> Any:
    return np.log(_within(x, 0))


def log2(x: ArrayLike) -> Any:
    return np.log2(_within(x, 0))


def log10(x: ArrayLike) -> Any:
    return np.log10(_within(x, 0))


def logn(n: ArrayLike, x: ArrayLike) -> Any:
    return log(x) / log(n)


def power(x: ArrayLike, p: ArrayLike) -> Any:
    p = asarray(p)
    is_inverse = p.dtype.kind == "i" and np.any(p < 0)
    return np.power(_within(x, 0), p * 1.0 if is_inverse else p)


def arccos(x: ArrayLike) -> Any:
    return np.arccos(_within(x, -1, 1))


def arcsin(x: ArrayLike) -> Any:
    return np.arcsin(_within(x, -1, 1))


def arctanh(x: ArrayLike) -> Any:
    return np.arctanh(_within(x, -1, 1))
