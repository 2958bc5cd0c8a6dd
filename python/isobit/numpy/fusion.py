"""Seeing and steering what is fused. None of it changes a result.

>>> import isobit.numpy as np
>>> x = np.zeros(10_000) + 3
>>> with np.fusion.log() as programs:
...     total = np.sqrt(x * x + 16).sum()
>>> len(programs)
1
"""

from collections.abc import Iterator
from contextlib import contextmanager

from isobit import _arrays
from isobit._arrays import compute, explain, is_pending, statistics

__all__ = ["compute", "explain", "is_pending", "log", "statistics", "stepwise"]


@contextmanager
def log() -> Iterator[list[str]]:
    """A list that, after the block, has a text for each fused program that any thread ran in it.

    Tiny arrays and single elements are computed at once, and have none.
    """
    programs: list[str] = []
    _arrays.start_log()
    try:
        yield programs
    finally:
        programs += _arrays.take_log()


@contextmanager
def stepwise() -> Iterator[None]:
    """Runs each operation at its line and alone, in every thread, as `ISOBIT_FUSE=0` does."""
    before = _arrays.set_stepwise(True)
    try:
        yield
    finally:
        _arrays.set_stepwise(before)
