"""The array API standard's inspection of devices and types."""

from typing import Any

import numpy

import isobit
from isobit._arrays import SCALAR_TYPES, default_device

__array_api_version__ = "2024.12"
API_VERSIONS = ("2021.12", "2022.12", "2023.12", __array_api_version__)


class __array_namespace_info__:
    """What the namespace can do. Every device has every type."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> str:
        return default_device()

    def devices(self) -> list[str]:
        gpus = [name for name in isobit.devices() if not name.startswith("cpu")]
        return list(dict.fromkeys([default_device(), "cpu", *gpus]))

    def default_dtypes(self, *, device: str | None = None) -> dict[str, Any]:
        return {
            "real floating": numpy.dtype(numpy.float64),
            "complex floating": numpy.dtype(numpy.complex128),
            "integral": numpy.dtype(numpy.int64),
            "indexing": numpy.dtype(numpy.int64),
        }

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, Any]:
        # The standard has no 16-bit floats.
        standard = {name: numpy.dtype(name) for name in sorted(SCALAR_TYPES) if name != "float16"}
        return {
            name: dtype
            for name, dtype in standard.items()
            if kind is None or numpy.isdtype(dtype, kind)
        }
