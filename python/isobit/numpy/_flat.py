"""An array's `flat` and `flags`."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy

from isobit.numpy._core import Array, ArrayLike, asarray, deliver, record


class flatiter:
    """The elements in C order, to iterate over, read and write, whatever their strides."""

    def __init__(self, base: Array) -> None:
        self.base = base
        self.index = 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        if self.index >= self.base.size:
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    @property
    def coords(self) -> tuple[int, ...]:
        """The position of the next element."""
        return self._position(self.index)

    def _position(self, index: int) -> tuple[int, ...]:
        position = []
        for length in self.base.shape[:0:-1]:
            index, rest = divmod(index, length)
            position.append(rest)
        return (index, *position[::-1])[: self.base.ndim]

    def _subscript(self, index: Any) -> tuple[int, ...]:
        """That of one element in the array itself."""
        size = self.base.size
        if not -size <= index < size:
            raise IndexError(f"index {index} is out of bounds for size {size}")
        return self._position(operator.index(index) % size)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | numpy.integer):
            return self.base[self._subscript(index)]
        return deliver(asarray(self.base.reshape(-1)[index]).copy())

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        """As in NumPy, values are repeated or left over until there is one for each place."""
        if isinstance(index, int | numpy.integer):
            self.base[self._subscript(index)] = value
            return
        values = asarray(value, self.base.dtype).ravel()
        if not values.size:
            return
        is_view = self.base._c_contiguous or self.base.ndim == 1
        elements = self.base.reshape(-1) if is_view else self.base.flatten()
        if values.size == 1:
            elements[index] = values[0]
        else:
            picked = asarray(elements[index])
            if picked.size != values.size:
                values = values[record("arange", picked.size) % values.size]
            elements[index] = values.reshape(picked.shape)
        if not is_view:
            self.base[...] = elements.reshape(self.base.shape)

    def __eq__(self, other: Any) -> Any:
        return self.copy() == other

    def __ne__(self, other: Any) -> Any:
        return self.copy() != other

    def __lt__(self, other: Any) -> Any:
        return self.copy() < other

    def __le__(self, other: Any) -> Any:
        return self.copy() <= other

    def __gt__(self, other: Any) -> Any:
        return self.copy() > other

    def __ge__(self, other: Any) -> Any:
        return self.copy() >= other

    def copy(self) -> Array:
        """The elements as a new vector."""
        return self.base.flatten()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return numpy.asarray(self.copy(), dtype)


class flagsobj:
    """How an array lies in memory, and whether it may be written."""

    __slots__ = ("_array",)
    _NAMES = ("C_CONTIGUOUS", "F_CONTIGUOUS", "OWNDATA", "WRITEABLE", "ALIGNED", "WRITEBACKIFCOPY")
    _LETTERS = dict(zip("CFOWAX", _NAMES, strict=True), FORTRAN="F_CONTIGUOUS")
    aligned = True
    writebackifcopy = False

    def __init__(self, array: Array) -> None:
        self._array = array

    c_contiguous = contiguous = property(lambda self: self._array._c_contiguous)
    f_contiguous = fortran = property(lambda self: self._array._f_contiguous)
    fnc = property(lambda self: self.f_contiguous and not self.c_contiguous)
    forc = property(lambda self: self.f_contiguous or self.c_contiguous)
    owndata = property(lambda self: self._array.base is None)

    @property
    def writeable(self) -> bool:
        return self._array._writeable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        self._array._writeable = bool(value)

    def _attribute(self, key: str) -> str:
        name = self._LETTERS.get(key, key).lower()
        if not key.isupper() or not hasattr(self, name):
            raise KeyError(f"there is no flag {key!r}")
        return name

    def __getitem__(self, key: str) -> Any:
        return getattr(self, self._attribute(key))

    def __setitem__(self, key: str, value: bool) -> None:
        setattr(self, self._attribute(key), value)

    def __repr__(self) -> str:
        return "".join(f"  {name} : {self[name]}\n" for name in self._NAMES)
