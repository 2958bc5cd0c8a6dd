"""Arrays from and to files, buffers and iterators. NumPy reads and writes the formats."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy

from isobit.numpy._core import Array, DTypeLike, asarray
from isobit.numpy._host import from_host, on_host


def _reader(name: str) -> Callable[..., Any]:
    """NumPy's function, whose result is taken over. Records and texts stay NumPy's."""
    function = getattr(numpy, name)

    @functools.wraps(function, assigned=("__name__", "__qualname__", "__doc__"))
    def read(*args: Any, **kwargs: Any) -> Any:
        return from_host(on_host(function)(*args, **kwargs))

    return read


def _writer(name: str) -> Callable[..., Any]:
    write = on_host(getattr(numpy, name))
    write.__module__ = __name__
    return write


fromfile = _reader("fromfile")
fromiter = _reader("fromiter")
fromregex = _reader("fromregex")
fromstring = _reader("fromstring")
genfromtxt = _reader("genfromtxt")
loadtxt = _reader("loadtxt")

save = _writer("save")
savetxt = _writer("savetxt")
savez = _writer("savez")
savez_compressed = _writer("savez_compressed")


def frombuffer(buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0) -> Array:
    """A vector of the buffer's bytes. It shares the memory of a buffer that can be written."""
    return asarray(numpy.frombuffer(buffer, dtype, count, offset))


class NpzFile(Mapping[str, Any]):
    """The arrays of an .npz file, each read when it is asked for."""

    def __init__(self, archive: Any) -> None:
        self._archive = archive
        self.files: list[str] = archive.files

    def __getitem__(self, name: str) -> Any:
        return from_host(self._archive[name])

    def __contains__(self, name: object) -> bool:
        return name in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def __repr__(self) -> str:
        return repr(self._archive)

    def __enter__(self) -> NpzFile:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._archive.close()


def load(file: Any, mmap_mode: Any = None, *args: Any, **kwargs: Any) -> Any:
    """The array of an .npy file, or those of an .npz file by name."""
    loaded = numpy.load(file, mmap_mode, *args, **kwargs)
    if isinstance(loaded, numpy.lib.npyio.NpzFile):
        return NpzFile(loaded)
    return from_host(loaded)
