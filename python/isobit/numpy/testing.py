"""NumPy's assertions, which judge the arrays' values on the host."""

from typing import Any

import numpy.testing

from isobit.numpy._host import on_host

__all__ = list(numpy.testing.__all__)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = getattr(numpy.testing, name)
    # The others call a function of the user's, whose arguments must stay as they are.
    compares = name.startswith("assert_") and any(
        word in name for word in ("equal", "close", "array")
    )
    return on_host(value) if compares else value
