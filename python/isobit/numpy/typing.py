"""Names for annotations. `NDArray[T]` is our array, whatever its element type."""

from numpy.typing import ArrayLike, DTypeLike

from isobit._arrays import ndarray as NDArray

__all__ = ["ArrayLike", "DTypeLike", "NDArray"]
