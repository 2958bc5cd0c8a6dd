"""The methods of arrays and scalars that are written in Python, and set on the native classes."""

import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import GenericAlias, ModuleType
from typing import Any

import numpy

from isobit._arrays import SCALAR_TYPES
from isobit.numpy import _elementwise, _indexing, _manipulation, _order, _pickling, _products
from isobit.numpy import _reductions as reductions
from isobit.numpy._core import Array, ArrayLike, asarray, call, deliver, integers, ndarray
from isobit.numpy._flat import flagsobj, flatiter
from isobit.numpy._inspection import API_VERSIONS
from isobit.numpy._libraries import claim_scalars

_FUNCTIONS: list[Callable[..., Any]] = [
    _elementwise.clip,
    _elementwise.round,
    _indexing.choose,
    _indexing.take,
    _manipulation.diagonal,
    _manipulation.repeat,
    _manipulation.squeeze,
    _order.argpartition,
    _order.argsort,
    _order.searchsorted,
    _products.dot,
    reductions.all,
    reductions.any,
    reductions.argmax,
    reductions.argmin,
    reductions.cumprod,
    reductions.cumsum,
    reductions.max,
    reductions.mean,
    reductions.min,
    reductions.prod,
    reductions.std,
    reductions.sum,
    reductions.trace,
    reductions.var,
]
"""The functions that are also methods, with the array as their first argument."""
_OF_ELEMENT = """
    astype clip compress conj conjugate flatten nonzero ravel reshape squeeze transpose view
""".split()
"""The methods that a scalar takes from the array of its one element."""


def _namespace(self: Any, /, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, *API_VERSIONS):
        raise ValueError(f"version {api_version!r} of the array API standard is not supported")
    claim_scalars()
    return sys.modules["isobit.numpy"]


class _ArrayMethods:
    def __repr__(self: Any) -> str:
        return repr(self.__array__())

    def __str__(self: Any) -> str:
        return str(self.__array__())

    def __format__(self: Any, specification: str) -> str:
        return format(self.__array__(), specification)

    def __copy__(self: Any) -> Any:
        return self.copy("K")

    def __deepcopy__(self: Any, memo: Any) -> Any:
        return self.copy("K")

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _pickling.restored_array, _pickling.state(self)

    __array_namespace__ = _namespace
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    @property
    def flags(self: Any) -> flagsobj:
        return flagsobj(self)

    @property
    def flat(self: Any) -> flatiter:
        return flatiter(self)

    @flat.setter
    def flat(self: Any, values: ArrayLike) -> None:
        flatiter(self)[:] = values

    @property
    def data(self: Any) -> memoryview:
        return memoryview(self)

    def setflags(self: Any, write: Any = None, align: Any = None, uic: Any = None) -> None:
        if write is not None:
            self._writeable = bool(write)

    def conjugate(self: Any) -> Any:
        return call("conj", self) if self.dtype.kind == "c" else self

    conj = conjugate

    def compress(self, condition: ArrayLike, axis: int | None = None, out: Any = None) -> Any:
        return _indexing.compress(condition, self, axis, out)

    def nonzero(self) -> tuple[Array, ...]:
        return _indexing.nonzero(self)

    def put(self: Any, indices: ArrayLike, values: ArrayLike, mode: str = "raise") -> None:
        _indexing.put(self, indices, values, mode)

    def sort(self: Any, axis: int = -1, *arguments: Any, **options: Any) -> None:
        self[...] = _order.sort(self, int(axis), *arguments, **options)

    def partition(self: Any, kth: Any, axis: int = -1, *arguments: Any, **options: Any) -> None:
        self[...] = _order.partition(self, kth, int(axis), *arguments, **options)

    def resize(self: Any, *shape: Any, refcheck: bool = True) -> None:
        lengths = integers(shape[0] if len(shape) == 1 else shape)
        try:
            self.shape = lengths
        except ValueError:
            raise NotImplementedError(
                "an array cannot change its size in place; write `a = np.resize(a, shape)`, "
                "which repeats the elements, or use `np.pad` for zeros"
            ) from None

    def byteswap(self: Any, inplace: bool = False) -> Any:
        swapped = asarray(self.__array__().byteswap(), device=self.device, copy=True)
        return deliver(swapped, self) if inplace else swapped

    def tobytes(self: Any, order: str = "C") -> Any:
        return self.__array__().tobytes(order)

    def tofile(self: Any, *arguments: Any, **options: Any) -> None:
        self.__array__().tofile(*arguments, **options)

    def dump(self, file: Any) -> None:
        if hasattr(file, "write"):
            pickle.dump(self, file)
        else:
            Path(file).write_bytes(pickle.dumps(self))

    def dumps(self) -> bytes:
        return pickle.dumps(self)


class _ScalarMethods:
    def __repr__(self: Any) -> str:
        return repr(numpy.asarray(self)[()])

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: Any) -> Any:
        return self

    def copy(self, order: str | None = "C") -> Any:
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _pickling.restored_scalar, _pickling.state(self)

    def __getitem__(self, index: Any) -> Any:
        return asarray(self)[index]

    # Python would otherwise iterate over it by index.
    __iter__ = None
    __array_namespace__ = _namespace

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        if ndigits is not None:
            return _elementwise.round(self, ndigits)
        return round(self.item())

    @property
    def T(self) -> Any:
        return self

    def to_device(self, device: str, /, *, stream: Any = None) -> Array:
        return asarray(self, device=device)

    def __dlpack__(self, **options: Any) -> Any:
        return asarray(self).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return asarray(self).__dlpack_device__()


def _of_element(name: str) -> Callable[..., Any]:
    def method(self: numpy.generic, *arguments: Any, **options: Any) -> Any:
        return deliver(getattr(asarray(self), name)(*arguments, **options))

    method.__name__ = name
    return method


def _extend(native: type, methods: type, further: dict[str, Any]) -> None:
    own = {name: each for name, each in vars(methods).items() if name not in vars(_NoMethods)}
    for name, method in {**{each.__name__: each for each in _FUNCTIONS}, **own, **further}.items():
        setattr(native, name, method)


class _NoMethods:
    """It has the attributes that Python gives to every class."""


_extend(ndarray, _ArrayMethods, {})
for _scalar in SCALAR_TYPES.values():
    _extend(_scalar, _ScalarMethods, {name: _of_element(name) for name in _OF_ELEMENT})
# NumPy formats only its own bools as numbers.
SCALAR_TYPES["bool"].__format__ = lambda self, specification: format(bool(self), specification)
