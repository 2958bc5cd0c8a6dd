"""Loops against the same loops in NumPy, and recurrences against NumPy, pandas and SciPy."""

import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import signal
from support import SEED, assert_same

import isobit
import isobit.dask

RNG = np.random.default_rng(SEED)


def with_gaps(shape):
    x = RNG.normal(size=shape)
    x[RNG.random(shape) < 0.4] = np.nan
    return x


def layouts():
    """Arrays of random shapes in many layouts, each with an axis."""
    for _ in range(12):
        shape = RNG.integers(1, 40, RNG.integers(1, 4))
        x = RNG.normal(size=2 * shape)
        x = x[tuple(slice(None, None, RNG.choice([1, 1, 2, -1])) for _ in shape)]
        yield x.transpose(RNG.permutation(x.ndim)), int(RNG.integers(-x.ndim, x.ndim))


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_mandelbrot(dtype):
    c = (np.linspace(-2, 1, 31) + 1j * np.linspace(-1, 1, 23)[:, None]).astype(dtype)
    x, y, n = np.zeros_like(c.real), np.zeros_like(c.real), np.zeros(c.shape, np.int64)
    for _ in range(60):
        stays = x * x + y * y <= 4
        x, y = np.where(stays, [x * x - y * y + c.real, x * y + y * x + c.imag], [x, y])
        n += stays
    z, turns = isobit.iterate(
        lambda z, n: (z * z + c, n + 1), (0, 0), 60, lambda z, _: z.real**2 + z.imag**2 > 4
    )
    assert_same(z, x + 1j * y)
    assert_same(turns, n)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8, np.complex128])
def test_scan_and_fold_on_any_axis_of_any_view(dtype):
    text = "(lambda a, b, x: (b - x, a + b), (0, 1), x, axis=axis, reverse=reverse)"
    for index, (x, axis) in enumerate(layouts()):
        x = x if dtype == np.float64 else (x * 3).astype(dtype)
        order = slice(None, None, -1 if index % 3 == 0 else 1)
        lines = np.moveaxis(x, axis, 0)[order]
        a, b, steps = np.zeros_like(lines[0]), np.ones_like(lines[0]), []
        with np.errstate(all="ignore"):
            for element in lines:
                a, b = b - element, a + b
                steps.append(a)
        names = {"x": x, "axis": axis, "reverse": index % 3 == 0}
        got = isobit.evaluate(f"every, _ = scan{text}; _, last = fold{text}", names)
        wanted = np.moveaxis(np.array(steps)[order], 0, axis)
        np.testing.assert_array_equal(got["every"], wanted, strict=True)
        np.testing.assert_array_equal(got["last"], b, strict=True)


def test_what_a_body_uses_broadcasts_and_widens_the_carried_values():
    r, beta = RNG.normal(size=50).astype(np.float32), np.array([0.5, 0.8, 0.9])
    v, steps = np.float32(1), []
    for element in r:
        v = element * element + beta * v
        steps.append(v)
    assert_same(isobit.scan(lambda v, r: r * r + beta * v, np.float32(1), r), np.transpose(steps))
    assert isobit.scan(lambda v, r: 0.9 * v + np.exp(r), 0, r).dtype == np.float32
    assert_same(isobit.fold(lambda total, x: total + x, 5, np.ones((3, 0))), np.full(3, 5.0))
    assert isobit.scan(lambda total, x: total + x, 5, np.ones((0, 3))).shape == (0, 3)
    assert_same(isobit.iterate(lambda x: x + 1, 2, 0), np.int64(2))
    # The transposed array has no one stride along its flattened axis.
    x = RNG.normal(size=(5, 7))
    assert_same(isobit.evaluate("scan(lambda a, x: a + x, 0, ravel(x.T))"), x.T.cumsum())


def test_a_python_body_may_hold_a_loop():
    def root(a):
        return isobit.iterate(lambda x: (x + a / x) / 2, a, 30)

    assert np.allclose(isobit.scan(lambda a, x: root(a + x), 0, np.ones(40))[-1], (1 + 5**0.5) / 2)


def test_an_inner_python_body_keeps_the_outer_values_that_it_uses():
    def tripled(a):
        a = isobit.iterate(lambda total: total + a, 0.0, 3)
        return a

    x = np.array([1.0, 2.0])
    assert_same(isobit.iterate(tripled, x, 2), 9 * x)


def test_an_index_is_checked_only_at_the_turns_that_are_taken():
    names = {"table": np.array([1, 2, 7]), "start": np.array([0, 1])}
    assert_same(
        isobit.evaluate("iterate(lambda i: table[i], start, 9, lambda i: i > 2)", names), [7, 7]
    )
    for text in "lambda i: table[i], start, 3", "lambda i: i + 2, start, 9, lambda i: table[i] > 2":
        with pytest.raises(IndexError, match="out of range"):
            isobit.evaluate(f"iterate({text})", names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("iterate(lambda a: a - mean(a), x, 3)", "each element alone"),
        ("iterate(lambda a: flip(a), x, 3)", "each element alone"),
        ("iterate(lambda a: a[None], 1.0, 3)", "each element alone"),
        ("iterate(lambda a: a, x, 3, lambda a: all(a > 0))", "each element alone"),
        ("iterate(lambda a: (a, a), x, 3)", "carries 1 values, but its body gives 2"),
        ("iterate(lambda a, b: a, x, 3)", "needs 1 parameters"),
        ("iterate(x, x, 3)", "must be a lambda"),
        ("iterate(lambda a: a, x, 2**32 + 1)", "at most 4294967296"),
        ("scan(lambda a, b: a + b, 0, 1)", "needs an array"),
        ("scan(lambda a, b: a + b, 0, x, axis=1)", "1 axes"),
        ("scan(lambda a, b: a, ones(3), ones((2, 2)))", "broadcast"),
        ("ewm_mean(x)", "one of `alpha`"),
        ("ewm_mean(x, alpha=1.5)", "at most 1"),
        ("lfilter([1], [0, 1], x)", "cannot be 0"),
        ("lfilter([1], ones(129), x)", "at most 128"),
        ("lfilter([1], [1, 1], x, zi=x)", r"must be \(1,\)"),
        ("rolling_sum(x, 2, min_periods=3)", "at most the window"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises((TypeError, ValueError), match=message):
        isobit.evaluate(text, {"x": np.ones(4)})


def test_a_python_body_cannot_branch():
    with pytest.raises(TypeError, match="use `where`"):
        isobit.scan(lambda a, x: max(a, x), 0, np.ones(3))


def test_labels_are_paired_across_the_lines():
    frame = pd.DataFrame(RNG.normal(size=(2, 5)), index=["a", "b"])
    text = "scan(lambda s, x: k * s + x, 0, frame)"
    k = pd.Series([0.5, 0.25], frame.index)
    plain = isobit.evaluate(text, {"frame": frame.to_numpy(), "k": k.to_numpy()})
    assert_same(isobit.evaluate(text, {"frame": frame, "k": k}), plain)
    with pytest.raises(ValueError):
        isobit.evaluate(text, {"frame": frame, "k": k[::-1]})


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float32, np.float64, np.complex128])
def test_cumprod(dtype):
    for x, axis in layouts():
        x = abs(x * 2).astype(dtype)
        for given in axis, None:
            with np.errstate(all="ignore"):
                wanted = np.cumprod(x, given)
            np.testing.assert_array_equal(isobit.cumprod(x, given), wanted, strict=True)
    x = with_gaps(30)
    assert_same(isobit.nancumprod(x), np.nancumprod(x))


def test_logcumsumexp():
    x = np.array([[-np.inf, -np.inf, 900, 901, -5], [0, -50, np.inf, np.inf, np.nan]])
    with np.errstate(invalid="ignore"):
        wanted = np.logaddexp.accumulate(x, 1)
    np.testing.assert_allclose(isobit.logcumsumexp(x, 1), wanted, rtol=1e-15)
    assert_same(isobit.logcumsumexp(x.astype("f4"), 1), wanted.astype("f4"))


@pytest.mark.parametrize("limit", [None, 1, 2])
def test_fills(limit):
    frame = pd.DataFrame(with_gaps((30, 11)))
    for name in "ffill", "bfill":
        for axis in 0, 1:
            got = getattr(isobit, name)(frame.to_numpy(), axis, limit=limit)
            np.testing.assert_array_equal(got, getattr(frame, name)(axis=axis, limit=limit))


@pytest.mark.parametrize(
    "decay", [{"alpha": 0.3}, {"alpha": 1}, {"span": 20}, {"com": 3}, {"halflife": 2.5}]
)
@pytest.mark.parametrize("adjust", [True, False])
@pytest.mark.parametrize("more", [{}, {"ignore_na": True}, {"min_periods": 4}])
def test_ewm_mean(decay, adjust, more):
    x = with_gaps((80, 9))
    x[5, 0], x[:, 1] = np.inf, np.nan
    wanted = pd.DataFrame(x).ewm(**decay, **more, adjust=adjust).mean()
    got = isobit.ewm_mean(x, **decay, **more, adjust=adjust, axis=0)
    np.testing.assert_allclose(got, wanted, rtol=1e-13, atol=1e-15)


def test_ewm_mean_is_as_near_the_exact_one_as_pandas():
    x = 100 + RNG.normal(size=200)
    total, weight, exact = Fraction(0), Fraction(0), []
    for element in x:
        total, weight = total * Fraction(7, 8) + Fraction(element), weight * Fraction(7, 8) + 1
        exact.append(float(total / weight))
    theirs = pd.Series(x).ewm(alpha=0.125).mean()
    assert abs(isobit.ewm_mean(x, alpha=0.125) - exact).max() <= abs(theirs - exact).max()


def test_lfilter_has_the_operations_of_scipy():
    for order, (x, axis) in enumerate(layouts(), 1):
        b, a = signal.butter(order % 5 + 1, 0.3)
        b, a = 3 * b[: order % 3 + 1], 3 * a
        wanted = signal.lfilter(b, a, x, axis)
        # SciPy may be built with fused products.
        np.testing.assert_allclose(isobit.lfilter(b, a, x, axis), wanted, 1e-12, 1e-14)
        first = np.take(x, [0] * (len(a) - 1), axis)
        both = isobit.lfilter(b, a, x, axis, first), signal.lfilter(b, a, x, axis, first)
        for ours, theirs in zip(*both, strict=True):
            np.testing.assert_allclose(ours, theirs, 1e-12, 1e-14, strict=True)


@pytest.mark.parametrize("taps", [1, 32, 33, 300])
def test_a_filter_without_feedback(taps):
    b, x = RNG.integers(-9, 9, taps), RNG.integers(-9, 9, (3, 70))
    for axis in 0, 1:
        np.testing.assert_array_equal(
            isobit.lfilter(b, 2, x, axis), signal.lfilter(b, 2.0, x, axis), strict=True
        )


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.complex128])
def test_lfilter_keeps_the_type(dtype):
    b, a, x = (np.array(each, dtype) for each in ([1, 2], [2, -1, 0.25], RNG.normal(size=20)))
    x *= 1 + 1j if x.dtype.kind == "c" else 1
    np.testing.assert_allclose(
        isobit.lfilter(b, a, x), signal.lfilter(b, a, x), 1e-5, 1e-6, strict=True
    )


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "max", "min"])
def test_min_periods(name):
    x = with_gaps((60, 5))
    spread = {"ddof": 1} if name in ("var", "std") else {}
    for window, needed in (1, 0), (4, 0), (4, 1), (4, 2), (9, 8), (9, 9), (100, 3):
        wanted = getattr(pd.DataFrame(x).rolling(window, needed), name)()
        got = getattr(isobit, f"rolling_{name}")(x, window, min_periods=needed, axis=0, **spread)
        np.testing.assert_allclose(got, wanted, 1e-7, 1e-10)


def test_dask_has_the_same_bits_and_keeps_chunks_where_it_can():
    text = """
        root = iterate(lambda a: (a + x * x / a) / 2, 1, 20); smooth = ewm_mean(x, span=4, axis=1)
        top = rolling_max(x, 4, min_periods=2, axis=0)
        spread = rolling_std(x, 5, min_periods=1, axis=1)
        filled = bfill(x, 0); running = cumprod(x); filtered = lfilter([1], [1, -0.5], ffill(x, 1))
        a, b = fold(lambda a, b, x: (fmax(a, x), b + 1), (0, 0), x)
    """
    x = with_gaps((9, 14))
    lazy = isobit.dask.evaluate(text, {"x": da.from_array(x, (2, 3))})
    for name, wanted in isobit.evaluate(text, {"x": x}).items():
        assert_same(lazy[name].compute(scheduler="synchronous"), wanted)
    assert lazy["root"].numblocks == lazy["top"].numblocks == (5, 5)


def test_the_asian_option_has_its_price():
    script = Path(__file__).parents[2] / "examples" / "asian_option.py"
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    results = {name: float(value) for name, value in map(str.split, printed.stdout.splitlines())}
    steps = (0.05 - 0.02) / 252 + 0.2 / 252**0.5 * RNG.normal(size=(40_000, 252))
    payoffs = np.exp(-0.05) * np.maximum(100 * np.exp(steps.cumsum(1)).mean(1) - 100, 0)
    assert abs(results["premium"] - payoffs.mean()) < 5 * payoffs.std() / 200
    assert results["value_at_risk"] == pytest.approx(
        np.quantile(payoffs, 0.99) - payoffs.mean(), 0.06
    )
