"""Bits packed into bytes."""

from __future__ import annotations

from typing import Any

import numpy

import isobit.numpy as np
from isobit.numpy._core import Array, ArrayLike, asarray

# These write a Python integer as text.
base_repr = numpy.base_repr
binary_repr = numpy.binary_repr


def _shifts(bitorder: str) -> Any:
    if bitorder not in ("big", "little"):
        raise ValueError("`bitorder` is 'big' or 'little'")
    shifts = np.arange(8, dtype=np.uint8)
    return 7 - shifts if bitorder == "big" else shifts


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Each eight elements along an axis as the bits of a uint8."""
    a = asarray(a)
    if a.dtype.kind not in "biu":
        raise TypeError("Expected an input array of integer or boolean data type")
    lines = a.ravel() if axis is None else np.moveaxis(a, axis, -1)
    padded = np.pad(lines != 0, {-1: (0, -lines.shape[-1] % 8)})
    octets = padded.reshape(*lines.shape[:-1], padded.shape[-1] // 8, 8).astype(np.uint8)
    return np.moveaxis(np.sum(octets << _shifts(bitorder), -1).astype(np.uint8), -1, axis or 0)


def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """Each uint8 as eight elements along an axis, of which `count` are kept."""
    a = asarray(a)
    if a.dtype != np.uint8:
        raise TypeError("Expected an input array of unsigned byte data type")
    lines = a.ravel() if axis is None else np.moveaxis(a, axis, -1)
    length = 8 * lines.shape[-1]
    bits = (lines[..., None] >> _shifts(bitorder) & 1).reshape(*lines.shape[:-1], length)
    bits = np.pad(bits[..., :count], {-1: (0, max((count or 0) - length, 0))})
    return np.moveaxis(bits, -1, axis or 0)
