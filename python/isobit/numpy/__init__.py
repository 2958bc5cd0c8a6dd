"""NumPy's interface, with operations fused and the same bits on every device.

>>> import isobit.numpy as np
>>> x = np.linspace(0, 1, 5)
>>> np.sqrt(x * x + 1).max()
np.float64(1.4142135623730951)

It is also a namespace of the array API standard, version 2024.12.
"""

import importlib as _importlib
from typing import Any as _Any

import numpy as _numpy

from isobit.numpy import (
    _beyond,
    _constants,
    _core,
    _creation,
    _dtypes,
    _elementwise,
    _errors,
    _foreign,
    _indexing,
    _manipulation,
    _order,
    _printing,
    _products,
    _reductions,
    _ufuncs,
)
from isobit.numpy._constants import *  # noqa: F403
from isobit.numpy._core import ndarray
from isobit.numpy._creation import *  # noqa: F403
from isobit.numpy._dtypes import *  # noqa: F403
from isobit.numpy._elementwise import *  # noqa: F403
from isobit.numpy._errors import *  # noqa: F403
from isobit.numpy._indexing import *  # noqa: F403
from isobit.numpy._inspection import __array_api_version__, __array_namespace_info__  # noqa: F401
from isobit.numpy._manipulation import *  # noqa: F403
from isobit.numpy._order import *  # noqa: F403
from isobit.numpy._printing import *  # noqa: F403
from isobit.numpy._products import *  # noqa: F403
from isobit.numpy._reductions import *  # noqa: F403
from isobit.numpy._ufuncs import *  # noqa: F403

__version__ = _numpy.__version__
"""That of the NumPy whose types and printing are used, since programs test it for NumPy's."""

_SUBMODULES = ("fft", "fusion", "linalg", *_beyond.SUBMODULES)
_HOMES = {name: module for module, names in _beyond.NAMES.items() for name in names}

__all__ = ["ndarray", *_SUBMODULES, *_HOMES]
__all__ += _constants.__all__
__all__ += _creation.__all__
__all__ += _dtypes.__all__
__all__ += _elementwise.__all__
__all__ += _errors.__all__
__all__ += _indexing.__all__
__all__ += _manipulation.__all__
__all__ += _order.__all__
__all__ += _printing.__all__
__all__ += _products.__all__
__all__ += _reductions.__all__
__all__ += _ufuncs.__all__

globals().update(
    {name: _foreign.widened(name, globals()[name]) for name in globals().keys() & __all__}
)


def __getattr__(name: str) -> _Any:
    if name in _SUBMODULES:
        return _importlib.import_module(f"{__name__}.{name}")
    if name in _foreign.HOST_NAMES:
        return getattr(_numpy, name)
    if name not in _HOMES:
        raise _core.missing_attribute("", name)
    value = getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals().setdefault(name, _foreign.widened(name, value))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# These add methods to the native classes.
from isobit.numpy import _methods, _protocols, _ufunc_methods  # noqa: E402, F401
