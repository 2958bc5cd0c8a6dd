"""The part of `numpy.lib` that programs use."""

from isobit.numpy.lib import stride_tricks

__all__ = ["stride_tricks"]
