"""Formulas have NumPy's shapes and types, and where NumPy is exact, its values."""

import itertools
import random
import re

import numpy as np
import pytest

import isobit

TYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]
WEAK = [True, 3, -2, 300, 0.5, 2j]

# Each of these is both a formula and Python.
EXACT = """
    a + b; a - b; a * b; a // b; a % b; a & b; a | b; a ^ b; a << b; a >> b; a < b; a >= b;
    a == b; a != b; a / b; -a; ~a; where(a, b, a); where(a, a, b); minimum(a, b); fmax(a, b);
    fmod(a, b); copysign(a, b); logical_and(a, b); logical_not(a); abs(a); square(a); sign(a);
    floor(a); ceil(a); trunc(a); rint(a); round(a); isnan(a); isinf(a); isfinite(a); signbit(a);
    real(a); imag(a); conj(a); bitwise_count(a); zeros_like(a); ones_like(a); clip(a, b, None);
    sum(a); sum(a, axis=-1); max(a, axis=0, keepdims=True); min(a); argmax(a, axis=-1);
    any(a, axis=0); all(a); count_nonzero(a); cumsum(a); cumsum(a, axis=0);
    dot(ravel(a), ravel(a)); vdot(ravel(a), ravel(a)); transpose(a); flip(a); flip(a, -1);
    ravel(a); reshape(a, (1, -1)); expand_dims(a, -2); concatenate((a, b));
    concatenate((a, b), -1); concatenate((a, b), None); stack((a, b), 1); take(a, -1, 0);
    pad(a, (1, 2))
"""
ROUNDED = """
    sqrt(a); exp(a); log1p(a); sin(a); arctanh(a); cbrt(a); angle(a); reciprocal(a);
    arctan2(a, b); hypot(a, b); nextafter(a, b); a ** b; a ** 2; fabs(a); radians(a); mean(a);
    mean(a, axis=0); var(a, axis=-1); std(a, keepdims=True); prod(a, axis=0)
"""
STEPS = {
    step.strip(): exact
    for steps, exact in [(EXACT, True), (ROUNDED, False)]
    for step in steps.split(";")
}
REFUSALS = (TypeError, ValueError, OverflowError, IndexError)


def array(rng, shape, dtype):
    """Small multiples of 1/2, whose sums and products are exact in any order."""
    values = rng.integers(-6, 7, shape) / 2 + 1j * rng.integers(-2, 3, shape)
    if dtype.kind == "c":
        return np.asarray(values, dtype)
    return np.asarray(values.real if dtype.kind == "f" else np.int64(values.real)).astype(dtype)


def attempt(evaluate):
    try:
        with np.errstate(all="ignore"):
            return np.asarray(evaluate())
    except REFUSALS:
        return None


def by_numpy(formula, names):
    return attempt(lambda: eval(formula, dict(vars(np)), names))


def uses_b(step):
    return "b" in compile(step, "", "eval").co_names


def is_left_out(step, a, b):
    """The cases in which isobit differs on purpose."""
    if any(word in step for word in ["<", ">", "min", "max", "clip"]):
        # Complex numbers have no order.
        return np.iscomplexobj(a) or (uses_b(step) and np.iscomplexobj(b))
    if step.startswith(("where", "concatenate")) and type(b) is int and a.dtype.kind in "iu":
        # NumPy wraps a weak integer that does not fit in these two, and nowhere else.
        return not np.iinfo(a.dtype).min <= b <= np.iinfo(a.dtype).max
    # NumPy's operator gives int8 here, but its `power` gives int64.
    return step == "a ** 2" and a.dtype == bool


def is_exact(step, a, b):
    is_complex = np.iscomplexobj(a) or (uses_b(step) and np.iscomplexobj(b))
    return STEPS[step] and not (is_complex and step in ["a / b", "abs(a)", "sign(a)"])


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
        formula, exact = "x", True
        for _ in range(3):
            step, other = choices.choice(list(STEPS)), choices.choice(["y", "z", "3", "0.5"])
            a, b = by_numpy(formula, names), eval(other, names.copy())
            if a.ndim == 0 and any(word in step for word in ["axis", "pad", "take"]):
                continue
            if by_numpy(step, {"a": a, "b": b}) is None or is_left_out(step, a, b):
                continue
            pieces = re.split(r"\b([ab])\b", step)
            formula = "".join({"a": f"({formula})", "b": other}.get(x, x) for x in pieces)
            # After a quotient, or in f16, sums and products are no longer exact in every order.
            exact &= is_exact(step, a, b) and step != "a / b" and a.dtype != "f2"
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
