"""What a pickled array holds: a version, a type's name, a shape, an order and little-endian bytes.

Stored pickles name this module and its `restored_array` and `restored_scalar`. They hold no device,
so they open anywhere, on the default one.
"""

import importlib
from typing import Any

import numpy

from isobit.numpy._core import Array, asarray

VERSION = 1


def state(a: Any) -> tuple[int, str, tuple[int, ...], str, bytes]:
    host = numpy.asarray(a)
    little = host if numpy.little_endian else host.byteswap()
    if host.flags.fnc:
        return VERSION, host.dtype.name, host.shape, "F", little.tobytes("F")
    return VERSION, host.dtype.name, host.shape, "C", little.tobytes("C")


def restored_array(version: int, *fields: Any) -> Array:
    if version != VERSION:
        raise ValueError(
            f"the array was pickled in format {version}, and this isobit reads format {VERSION}"
        )
    name, shape, order, data = fields
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")
    little = numpy.frombuffer(data, name).reshape(shape, order=order)
    return asarray(little if numpy.little_endian else little.byteswap(), order=order, copy=True)


def restored_scalar(*fields: Any) -> Any:
    return restored_array(*fields)[()]
