"""Finding CUDA's compiler where pip put it, which is not on the library path."""

import ctypes
import functools
import importlib.util
from pathlib import Path

_NAMES = ("libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12")


def _loads(library: str | Path) -> bool:
    try:
        ctypes.CDLL(str(library))
    except OSError:
        return False
    return True


def load() -> bool:
    """Makes libnvrtc loadable by its name, from NVIDIA's package if need be. Says if it is."""
    if any(map(_loads, _NAMES)):
        return True
    package = importlib.util.find_spec("nvidia")
    folders = (package and package.submodule_search_locations) or []
    found = [path for folder in folders for path in Path(folder).glob("*/lib/libnvrtc.so.*")]
    for library in sorted(found, key=lambda path: path.name, reverse=True):
        # The compiler opens its built-in headers by name too.
        for builtins in library.parent.glob("libnvrtc-builtins.so.*"):
            _loads(builtins)
        if _loads(library):
            return True
    return False


@functools.cache
def prepare() -> None:
    """Called before CUDA is first opened. Without a driver there is nothing to compile for."""
    if _loads("libcuda.so.1"):
        load()
