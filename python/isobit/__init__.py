"""Write a formula once. It runs as one fused kernel, with the same bits on every device.

>>> import isobit, numpy as np
>>> x = np.array([1.0, 2.0, 6.0])
>>> isobit.evaluate("(x - mean(x)) * k", {"x": x, "k": 2})
array([-4., -2.,  6.])

Every function of the formula language is also a function here, such as `isobit.sum(x)`.
"""

from isobit import _native, _nvrtc
from isobit._constant import constant
from isobit._layout import Layout, layout
from isobit._native import Accumulator, DeviceArray, Kernel, compile, evaluate
from isobit._workbook import CellError, Workbook, recalc, sweep
from isobit.functions import *  # noqa: F403

__all__ = [
    "Accumulator",
    "CellError",
    "DeviceArray",
    "Kernel",
    "Layout",
    "Workbook",
    "compile",
    "constant",
    "devices",
    "evaluate",
    "layout",
    "recalc",
    "sweep",
]
__version__ = _native.VERSION


def devices() -> dict[str, str]:
    """Each device that can be used, by the name that `device=` takes, with what it is."""
    _nvrtc.prepare()
    return dict(_native.devices())
