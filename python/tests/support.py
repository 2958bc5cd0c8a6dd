"""What the tests share."""

import subprocess
import sys

import numpy as np


def assert_same(got, wanted):
    """The same type, shape and bits."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    assert got.tobytes() == wanted.tobytes(), f"{got} is not {wanted}"


def awkward(shape, dtype=np.float64, seed=1):
    """Numbers of both signs and many sizes, whose plain sum depends on the order."""
    rng = np.random.default_rng(seed)
    reach = {2: 6, 4: 30, 8: 60}[np.dtype(dtype).itemsize]
    return np.ldexp(rng.normal(size=shape), rng.integers(-reach, reach, shape)).astype(dtype)


def in_new_interpreter(script):
    """What a script prints."""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
