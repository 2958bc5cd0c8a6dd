"""Finding CUDA's compiler where pip put it, which is not on the library path."""

import ctypes
import functools
import importlib.util
import sys
from pathlib import Path

if sys.platform == "win32":
    _NAMES = ("nvrtc64_130_0.dll", "nvrtc64_120_0.dll")
    # CUDA 12 has them in `bin`, and CUDA 13 in `bin/x86_64`.
    _FOLDERS = "*/bin/**"
    _BUILTINS = "nvrtc-builtins64_*.dll"
    _DRIVER = "nvcuda.dll"
else:
    _NAMES = ("libnvrtc.so.13", "libnvrtc.so.12")
    _FOLDERS = "*/lib"
    _BUILTINS = "libnvrtc-builtins.so.*"
    _DRIVER = "libcuda.so.1"


def _loads(library: str | Path) -> bool:
    try:
        ctypes.CDLL(str(library))
    except OSError:
        return False
    return True


def _load_packaged(name: str) -> bool:
    package = importlib.util.find_spec("nvidia")
    for folder in (package and package.submodule_search_locations) or []:
        for library in Path(folder).glob(f"{_FOLDERS}/{name}"):
            # The compiler opens its built-in headers by name too.
            for builtins in library.parent.glob(_BUILTINS):
                _loads(builtins)
            if _loads(library):
                return True
    return False


def load() -> bool:
    """Makes each installed NVRTC loadable by its name, and says if there is any.

    All are loaded because the GPU and its driver decide which of them can be used.
    """
    loaded = [name for name in _NAMES if _loads(name) or _load_packaged(name)]
    return bool(loaded)


@functools.cache
def prepare() -> None:
    """Called before CUDA is first opened. Without a driver there is nothing to compile for."""
    if _loads(_DRIVER):
        load()
