"""Discrete Fourier transforms, as in `numpy.fft`. docs/fft.md gives their order and errors."""

import operator
from collections.abc import Callable
from typing import Any

from isobit.numpy._core import (
    ArrayLike,
    Axis,
    DTypeLike,
    Shape,
    asarray,
    deliver,
    integers,
    missing_attribute,
    normalize_axis,
    operand,
    record,
    with_name,
)

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip


def _along_one(name: str, description: str) -> Callable[..., Any]:
    def transform(
        a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None
    ) -> Any:
        array = asarray(a)
        length = None if n is None else operator.index(n)
        return deliver(record(name, array, length, normalize_axis(axis, array.ndim), norm), out)

    return with_name(transform, name, description)


def _axes(axes: Axis, ndim: int) -> tuple[int, ...] | None:
    return None if axes is None else tuple(normalize_axis(axis, ndim) for axis in integers(axes))


def _along_several(name: str, description: str, usual_axes: Axis = None) -> Callable[..., Any]:
    def transform(
        a: ArrayLike,
        s: Shape | None = None,
        axes: Axis = usual_axes,
        norm: str | None = None,
        out: Any = None,
    ) -> Any:
        array = asarray(a)
        lengths = None if s is None else integers(s)
        general = name.replace("2", "n")
        return deliver(record(general, array, lengths, _axes(axes, array.ndim), norm), out)

    return with_name(transform, name, description)


fft = _along_one("fft", "The transform along an axis, which is cut or padded to `n`.")
ifft = _along_one("ifft", "The inverse of `fft`.")
rfft = _along_one("rfft", "The first `n // 2 + 1` elements of `fft` of real numbers.")
irfft = _along_one("irfft", "The `n` real numbers whose `rfft` is `a`.")
hfft = _along_one("hfft", "The `n` real numbers whose `ihfft` is `a`.")
ihfft = _along_one("ihfft", "The first `n // 2 + 1` elements of `ifft` of real numbers.")
fftn = _along_several("fftn", "`fft` along several axes, with the lengths `s`.")
ifftn = _along_several("ifftn", "The inverse of `fftn`.")
rfftn = _along_several("rfftn", "`fftn` of real numbers, with half of the last axis.")
irfftn = _along_several("irfftn", "The inverse of `rfftn`.")
fft2 = _along_several("fft2", "`fftn` along the last two axes.", (-2, -1))
ifft2 = _along_several("ifft2", "The inverse of `fft2`.", (-2, -1))
rfft2 = _along_several("rfft2", "`rfftn` along the last two axes.", (-2, -1))
irfft2 = _along_several("irfft2", "The inverse of `rfft2`.", (-2, -1))


def fftfreq(n: int, d: Any = 1.0, device: str | None = None, *, dtype: DTypeLike = None) -> Any:
    """The frequency of each element of `fft`, for `n` samples that lie `d` apart."""
    return asarray(record("fftfreq", operator.index(n), operand(d)), dtype, device=device)


def rfftfreq(n: int, d: Any = 1.0, device: str | None = None, *, dtype: DTypeLike = None) -> Any:
    """The frequency of each element of `rfft`, for `n` samples that lie `d` apart."""
    return asarray(record("rfftfreq", operator.index(n), operand(d)), dtype, device=device)


def fftshift(x: ArrayLike, axes: Axis = None) -> Any:
    """The array rolled so that frequency 0 is in the middle."""
    array = asarray(x)
    return record("fftshift", array, _axes(axes, array.ndim))


def ifftshift(x: ArrayLike, axes: Axis = None) -> Any:
    """The inverse of `fftshift`."""
    array = asarray(x)
    return record("ifftshift", array, _axes(axes, array.ndim))


def __getattr__(name: str) -> Any:
    raise missing_attribute("fft", name)
