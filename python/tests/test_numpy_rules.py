"""Formulas have NumPy's shapes and types, and where NumPy is exact, its values."""

import itertools
import random

import numpy as np
import pytest
from numpy_rules import (
    STEPS,
    TYPES,
    WEAK,
    array,
    attempt,
    by_numpy,
    is_exact,
    is_left_out,
    random_formula,
    uses_b,
)

import isobit


def difference(step, a, b):
    """What is wrong with isobit's result of one step, if NumPy has one."""
    names = {"a": a, "b": b}
    wanted = by_numpy(step, names)
    if wanted is None or is_left_out(step, a, b):
        return None
    got = attempt(lambda: isobit.evaluate(step, names))
    if got is None:
        return "refused"
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"{got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}"
    if is_exact(step, a, b) and not np.array_equal(got, wanted, equal_nan=True):
        return f"{got}, not {wanted}"
    return None


@pytest.mark.parametrize("step", STEPS)
def test_every_pair_of_types(step):
    rng = np.random.default_rng(1)
    arrays = [array(rng, (2, 3), dtype) for dtype in TYPES]
    others = [array(rng, (2, 3), dtype) for dtype in TYPES] + WEAK
    pairs = itertools.product(arrays, others if uses_b(step) else [0])
    found = {(str(a.dtype), str(getattr(b, "dtype", b))): difference(step, a, b) for a, b in pairs}
    assert {pair: fault for pair, fault in found.items() if fault} == {}


def test_random_formulas():
    rng, choices, compared = np.random.default_rng(2), random.Random(2), 0
    shapes = [(), (1,), (4,), (3, 1), (3, 4), (2, 1, 4), (2, 3, 4)]
    for _ in range(1500):
        names = {name: array(rng, choices.choice(shapes), choices.choice(TYPES)) for name in "xyz"}
        formula, exact = random_formula(choices, names)
        got, wanted = isobit.evaluate(formula, names), by_numpy(formula, names)
        types = {name: (str(x.dtype), x.shape) for name, x in names.items()}
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), (formula, types)
        if exact:
            np.testing.assert_array_equal(got, wanted, err_msg=f"{formula} {types}")
            compared += 1
    assert compared > 300


def test_slices():
    x = np.arange(10).reshape(2, 5)
    ends = [None, -9, -5, -2, 0, 1, 4, 5, 9]
    for start, stop, step in itertools.product(ends, ends, [1, 2, 7, -1, -3]):
        got = isobit.evaluate(f"slice(x, {start}, {stop}, {step}, axis=1)", {"x": x})
        np.testing.assert_array_equal(got, x[:, start:stop:step], strict=True)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_borders_and_gathers(dtype):
    rng = np.random.default_rng(3)
    x = array(rng, (3, 1, 4), dtype)[::-1]
    for width in [0, 2, (1, 9), ((0, 1), (2, 3), (7, 0))]:
        for name, mode in [("pad", "constant"), ("pad_edge", "edge"), ("pad_reflect", "reflect")]:
            got = isobit.evaluate(f"{name}(x, {width})", {"x": x})
            np.testing.assert_array_equal(got, np.pad(x, width, mode), strict=True)
    for axis, shape in itertools.product([None, 0, 2], [(), (0,), (5,), (2, 3)]):
        i = rng.integers(-3, 3, shape, np.int16)
        got = isobit.evaluate(f"take(x, i, {axis})", {"x": x, "i": i})
        np.testing.assert_array_equal(got, np.take(x, i, axis), strict=True)
    for axis, shape in [(0, (5, 2, 4)), (2, (1, 1, 2)), (None, (6,))]:
        i = rng.integers(-3, 3, shape)
        got = isobit.evaluate(f"take_along_axis(x, i, {axis})", {"x": x, "i": i})
        np.testing.assert_array_equal(got, np.take_along_axis(x, i, axis), strict=True)
    with pytest.raises(IndexError):
        isobit.evaluate("take(x, i, 0)", {"x": x, "i": np.array([0, 3])})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_prod_is_a_chain_in_each_block(dtype):
    def chain(factors):
        fraction, exponent = dtype(1), 0
        for factor, power in factors:
            fraction, gained = np.frexp(fraction * factor)
            exponent += int(power) + int(gained)
        return fraction, exponent

    rng = np.random.default_rng(4)
    for reach in [0.1, 5, 80]:
        logarithms = rng.uniform(-reach, reach, 4500)
        x = np.exp(rng.permutation(np.r_[logarithms, -logarithms])).astype(dtype)
        blocks = np.split(x, [4096, 8192])
        wanted = np.ldexp(*chain(chain(zip(*np.frexp(block), strict=True)) for block in blocks))
        assert isobit.prod(x) == wanted
        x[[100, 5000]] = -0.0, np.inf
        assert np.signbit(isobit.prod(x[:5000])) and np.isnan(isobit.prod(x))
