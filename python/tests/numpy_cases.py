"""Running one line of a program under NumPy and under `isobit.numpy`, and comparing the two."""

import copy
import math
import operator
import pickle
import warnings

import numpy

import isobit.numpy

_rng = numpy.random.default_rng(21)
_square = _rng.normal(size=(4, 4))
VALUES = {
    "v": _rng.normal(size=6),
    "w": _rng.normal(size=6),
    "m": _rng.normal(size=(3, 4)),
    "t": _rng.normal(size=(2, 3, 4)),
    "f": _rng.normal(size=(3, 4)).astype("float32"),
    "h": numpy.array([0.5, -1.25, 3], "float16"),
    "i": _rng.integers(-9, 10, (3, 4)),
    "k": numpy.array([3, 1, 2, 1, 0, 3]),
    "u": numpy.array([200, 3, 100, 7], "uint8"),
    "b": _rng.random((3, 4)) < 0.5,
    "z": _rng.integers(-2, 3, (3, 4)) + 1j * _rng.integers(-2, 3, (3, 4)),
    "n": numpy.array([2.0, numpy.nan, -1.0, 2.0, numpy.inf, numpy.nan]),
    "a": _square,
    "p": _square @ _square.T + numpy.eye(4),
    "s": _rng.normal(size=(2, 4, 4)),
    "e": numpy.zeros((0, 3)),
    "o": numpy.array(2.5),
}
"""The names that a line may use. Each run has its own copies."""


def lines(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


def run(np, line):
    """The value of the expression that ends the line, or the error; and the arrays afterwards."""
    names = {name: np.array(value) for name, value in VALUES.items()}
    scope = {"np": np, "copy": copy, "math": math, "operator": operator, "pickle": pickle, **names}
    statements, _, expression = line.rpartition("; ")
    exec(statements, scope)
    return eval(expression, scope), names


def assert_alike(got, wanted):
    """The same structure, types and shapes, and values that differ by roundings at most."""
    if isinstance(wanted, numpy.ndarray | numpy.generic):
        is_array = isinstance(wanted, numpy.ndarray)
        assert type(got) is (isobit.numpy.ndarray if is_array else scalar_class(wanted.dtype))
        got = numpy.asarray(got)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind in "fc":
            tolerance = {2: 4e-3, 4: 2e-6, 8: 1e-12}[wanted.real.itemsize]
            numpy.testing.assert_allclose(got, wanted, tolerance, tolerance)
        else:
            numpy.testing.assert_array_equal(got, wanted)
    elif isinstance(wanted, tuple | list):
        assert type(got).__name__ == type(wanted).__name__
        assert getattr(got, "_fields", None) == getattr(wanted, "_fields", None)
        for ours, theirs in zip(got, wanted, strict=True):
            assert_alike(ours, theirs)
    else:
        assert type(got) is type(wanted)
        assert got == wanted or (got != got and wanted != wanted)


def scalar_class(dtype):
    return getattr(isobit.numpy, dtype.name)


def run_numpy(line):
    with numpy.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        return run(numpy, line)


def check(line):
    """The line has NumPy's value, and leaves the arrays as NumPy does."""
    wanted, their_arrays = run_numpy(line)
    got, our_arrays = run(isobit.numpy, line)
    assert_alike(got, wanted)
    for name, theirs in their_arrays.items():
        assert_alike(our_arrays[name], theirs)


def check_view(line):
    """A write to the line's value reaches the same elements as in NumPy, or none of a copy."""
    check(line)
    check(f"result = {line}; result[...] = 77; result")


def check_error(line):
    """The line raises an error that a handler of NumPy's would catch."""
    caught = []
    for attempt in (run_numpy, lambda line: run(isobit.numpy, line)):
        try:
            attempt(line)
        except Exception as error:
            caught.append(error)
    assert len(caught) == 2, caught
    # NumPy's private classes derive from public ones.
    public = next(kind for kind in type(caught[0]).__mro__ if "._" not in kind.__module__)
    assert isinstance(caught[1], public), repr(caught)
