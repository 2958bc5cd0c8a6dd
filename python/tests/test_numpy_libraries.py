"""scikit-learn, SciPy and Dask on our arrays."""

import os
import subprocess
import sys
from pathlib import Path

import dask.array
import numpy
import pytest
from support import assert_same, awkward

import isobit.numpy as np


def test_scikit_learn_and_scipy():
    """They read SCIPY_ARRAY_API when they are imported, so their cases have a process."""
    cases = Path(__file__).with_name("array_api_users.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(cases)]
    settings = {**os.environ, "SCIPY_ARRAY_API": "1"}
    done = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


DATA = awkward((60, 40)) / 2.0**60

KEEPING_BITS = [
    "numpy.tanh(x) * x + 1",
    "x[::2, 5:].T - 1",
    "numpy.where(x > 0, x, 0).astype('f4')",
    "numpy.concatenate([x, 2 * x]).reshape(-1)",
    "x.max(axis=0) - x.min()",
    "(x > 0).sum(axis=1)",
    "x + ours[0]",
    "ours[0] * x",
]
ROUNDING_BY_CHUNK = ["x.sum(axis=0)", "x.mean()", "x.std(axis=1)", "x.cumsum(axis=0)", "x @ x.T"]


def on_dask_and_whole(text, chunks):
    ours = np.array(DATA)
    chunked = dask.array.from_array(ours, chunks)
    lazy = eval(text, {"numpy": numpy, "x": chunked, "ours": ours})
    assert isinstance(lazy, dask.array.Array)
    got = lazy.compute()
    wanted = eval(text, {"numpy": numpy, "x": ours, "ours": ours})
    # Dask makes a NumPy scalar of some results with no axes.
    assert type(got) is type(wanted) or wanted.ndim == 0
    return got, wanted


@pytest.mark.parametrize("text", KEEPING_BITS)
def test_dask_keeps_the_bits(text):
    for chunks in (25, 40), (17, 13):
        assert_same(*on_dask_and_whole(text, chunks))


@pytest.mark.parametrize("text", ROUNDING_BY_CHUNK)
def test_dask_rounds_each_chunk(text):
    got, wanted = on_dask_and_whole(text, (17, 13))
    numpy.testing.assert_allclose(got, wanted, 1e-12, 1e-14 * float(abs(wanted).max()))


def test_dask_finds_extremes():
    ours = np.array(DATA)
    assert_same(dask.array.from_array(ours, (17, 13)).argmax(axis=1).compute(), ours.argmax(1))


def test_dask_keeps_the_bits_of_lines_within_a_chunk():
    assert_same(*on_dask_and_whole("x.sum(axis=1)", (17, -1)))


def test_dask_maps_our_functions_over_chunks():
    def smooth(block):
        assert isinstance(block, np.ndarray)
        return np.exp(np.roll(block, 1, 0) + block)

    chunked = dask.array.from_array(DATA, 16).map_blocks(np.array)
    got = chunked.map_overlap(smooth, depth=1, boundary="periodic").compute()
    assert_same(got, smooth(np.array(DATA)))


def test_isobits_own_dask_formulas_take_our_chunks():
    import isobit.dask

    ours = np.array(DATA)
    got = isobit.dask.evaluate("sum(x * x)", {"x": dask.array.from_array(ours, 17)}).compute()
    assert_same(got, np.sum(ours * ours))
