"""What other libraries must be told about our arrays."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from isobit._arrays import SCALAR_TYPES, ndarray, to_numpy

_SCALAR_CLASSES = frozenset(SCALAR_TYPES.values())

# The functions with which array-api-compat, its bundled copies and SciPy sort arguments by class.
_CLASSIFIERS = (
    ("array_api_compat.common._helpers", "_cls_to_namespace"),
    ("scipy._lib.array_api_compat.common._helpers", "_cls_to_namespace"),
    ("scipy._external.array_api_compat.common._helpers", "_cls_to_namespace"),
    ("sklearn.externals.array_api_compat.common._helpers", "_cls_to_namespace"),
    ("scipy._lib._array_api_override", "_validate_array_cls"),
)
_told: set[str] = set()


def _with_scalars_as_arrays(classify: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(classify)
    def wrapper(cls: type, *args: Any, **kwargs: Any) -> Any:
        return classify(ndarray if cls in _SCALAR_CLASSES else cls, *args, **kwargs)

    return wrapper


def claim_scalars() -> None:
    """Makes the libraries that use the array API take our scalars for our arrays.

    Our scalars derive from NumPy's, so that any code takes them as numbers. These libraries then
    never ask one for its namespace, and would refuse a mean of ours beside the array it came from.
    They have no hook for this, so their classifiers are wrapped, for our classes alone.
    """
    for name, function in _CLASSIFIERS:
        if name not in _told and hasattr(module := sys.modules.get(name), function):
            _told.add(name)
            setattr(module, function, _with_scalars_as_arrays(getattr(module, function)))


def array_interface(self: ndarray) -> dict[str, Any]:
    """Describes a copy of the bytes, for Pillow. NumPy shares memory by the buffer protocol.

    An address would outlive the guard that keeps work on shared memory from waiting.
    """
    if self.dtype.name not in SCALAR_TYPES:
        raise AttributeError(f"`__array_interface__` cannot describe {self.dtype}")
    copy = to_numpy(self).copy("C")
    copy.flags.writeable = False
    return {**copy.__array_interface__, "data": copy, "strides": copy.strides}


@functools.cache
def _register_with_dask() -> None:
    import dask.array
    import dask.sizeof

    dask.array.register_chunk_type(ndarray)
    dask.sizeof.sizeof.register(ndarray, lambda x: x.nbytes)


def dask_token(self: ndarray) -> Any:
    """Names an array by its contents. Dask asks for this before it makes chunks of one."""
    from dask.base import tokenize

    _register_with_dask()
    return "isobit", self.device, tokenize(to_numpy(self))
