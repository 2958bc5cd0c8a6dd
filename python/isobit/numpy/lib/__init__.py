"""The part of `numpy.lib` that programs use."""

from typing import Any

from numpy.lib import NumpyVersion

from isobit.numpy import emath as scimath
from isobit.numpy._core import missing_attribute
from isobit.numpy.lib import stride_tricks

__all__ = ["NumpyVersion", "scimath", "stride_tricks"]


def __getattr__(name: str) -> Any:
    raise missing_attribute("lib", name)
