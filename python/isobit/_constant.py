"""Arrays that never change."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isobit._native import ConstantMemory


def constant(array: ArrayLike) -> NDArray[Any]:
    """A read-only copy of an array, such as a model's weights, that matrix products pack only once.

    It is an ordinary NumPy array. Its slices and transposes are constant too; its copies are not.
    """
    if isinstance(array, np.ma.MaskedArray):
        raise TypeError("a constant has no mask; fill the masked array first")
    source = np.asarray(array)
    source = np.require(source, source.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])
    return np.asarray(ConstantMemory(source)).view(source.dtype).reshape(source.shape)
