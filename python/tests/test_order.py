"""The functions of order, against NumPy, SciPy and pandas."""

import math
import warnings
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from support import DEVICES, SEED, assert_same, awkward

import isobit
import isobit.dask

FLOATS = ["f2", "f4", "f8"]
TYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", *FLOATS]
PICKING = ["lower", "higher", "nearest", "inverted_cdf", "closest_observation"]
METHODS = [
    *PICKING,
    *"linear midpoint averaged_inverted_cdf interpolated_inverted_cdf hazen weibull".split(),
    *"median_unbiased normal_unbiased".split(),
]


@pytest.fixture(autouse=True)
def _without_numpys_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def assert_equal(got, wanted):
    """The same type, shape and values. A zero's sign and a NaN's bits may differ."""
    np.testing.assert_array_equal(got, wanted, strict=True)


def elements(rng, shape, dtype, gaps=0.1):
    """With ties, the ends of an integer type, and so many NaNs."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        pool = rng.integers(limits.min, limits.max, 40, dtype, endpoint=True)
        return rng.choice(np.append(pool, np.array([limits.min, limits.max], dtype)), shape)
    ties = rng.choice([0.0, -0.0, 1.5, -2.0], shape)
    x = np.where(rng.random(shape) < 0.3, ties, rng.normal(size=shape))
    return np.where(rng.random(shape) < gaps, rng.choice([np.nan, -np.nan], shape), x).astype(dtype)


def arrays(dtype, count=8, gaps=0.1):
    """Arrays of random shapes and strides, each with one of its axes."""
    rng = np.random.default_rng([SEED, np.dtype(dtype).num])
    for _ in range(count):
        shape = [rng.choice([1, 2, 5, 16, 37, 300, 1100]), *rng.integers(1, 7, rng.integers(3))]
        x = elements(rng, shape, dtype, gaps)[:: rng.choice([1, 1, -1, 2])]
        x = x.transpose(rng.permutation(x.ndim))
        yield x, int(rng.choice([np.argmax(x.shape), rng.integers(-x.ndim, x.ndim)]))


@pytest.mark.parametrize("dtype", TYPES)
def test_sort_argsort_and_top_k(dtype):
    for x, axis in arrays(dtype):
        for each in (axis, None):
            assert_equal(isobit.sort(x, each), np.sort(x, each))
            assert_equal(isobit.argsort(x, each), np.argsort(x, each, kind="stable"))
        length = x.shape[axis]
        down = length - 1 - np.flip(np.argsort(np.flip(x, axis), axis, kind="stable"), axis)
        assert_equal(isobit.argsort(x, axis, descending=True), down)
        assert_equal(isobit.sort(x, axis, descending=True), np.take_along_axis(x, down, axis))
        for k in {0, 1, length // 5, length}:
            for largest, order in [(True, down), (False, np.argsort(x, axis, kind="stable"))]:
                values, places = isobit.top_k(x, k, axis, largest)
                assert_equal(places, np.take(order, np.arange(k), axis))
                assert_same(values, np.take_along_axis(x, places, axis))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_long_lines_and_columns(dtype):
    x = (awkward(2_200_000, seed=SEED) % 1e6).astype(dtype)
    order = isobit.argsort(x)
    sorted_ = np.sort(x)
    assert_same(isobit.sort(x), sorted_)
    assert_same(x[order], sorted_)
    assert (np.diff(order)[np.diff(sorted_) == 0] > 0).all()
    assert_same(isobit.top_k(x, 100, largest=False)[1], order[:100])
    assert_same(isobit.quantile(x, 0.05), np.quantile(sorted_, 0.05))
    columns = x[:150_000].reshape(-1, 3)
    assert_same(isobit.sort(columns, 0), np.sort(columns, 0))


@pytest.mark.parametrize("dtype", TYPES[1:])
def test_medians(dtype):
    for x, axis in arrays(dtype, gaps=0.02):
        for each, keepdims in [
            (axis, False),
            (None, True),
            ((0, -1)[: x.ndim], False),
            ((), False),
        ]:
            wide = x.astype("f8")
            for name in ("median", "nanmedian"):
                wanted = getattr(np, name)(wide, each, keepdims=keepdims) if each != () else wide
                wanted = np.asarray(wanted, dtype if dtype in FLOATS else "f8")
                assert_equal(getattr(isobit, name)(x, each, keepdims=keepdims), wanted)


@pytest.mark.parametrize("method", METHODS)
def test_quantiles_are_numpys(method):
    q = np.array([[0, 0.025, 0.25, 1 / 3], [0.5, 0.7, 0.99, 1]])
    for x, axis in arrays("f8", count=5, gaps=0.003):
        for each, keepdims in [(axis, False), (None, False), ((0, -1)[: x.ndim], True)]:
            options = {"method": method, "keepdims": keepdims}
            for name, given in [("quantile", q), ("nanquantile", q[0]), ("nanpercentile", 62.5)]:
                wanted = getattr(np, name)(x, given, each, **options)
                assert_equal(getattr(isobit, name)(x, given, each, **options), wanted)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", *FLOATS])
def test_a_quantile_has_numpys_type(dtype):
    x = np.array([3, 9, 4, 1, 7, 7], dtype)
    for q in (0.25, 1, [0.5, 0.75], np.float32(0.5), np.float64(0.75)):
        for method in ("linear", "nearest", "hazen"):
            assert_equal(isobit.quantile(x, q, method=method), np.quantile(x, q, method=method))
    assert_equal(isobit.percentile(x, 50), np.percentile(x, 50))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_quantile_is_as_accurate_as_numpys(dtype):
    x = awkward((200, 11), dtype, SEED)
    rank = 10 * Fraction(0.37)
    neighbours = [map(Fraction, line[3:5].tolist()) for line in np.sort(x)]
    exact = [a + (b - a) * (rank - 3) for a, b in neighbours]

    def errors(found):
        return np.array([abs(Fraction(a) - b) for a, b in zip(found.tolist(), exact, strict=True)])

    assert (errors(isobit.quantile(x, 0.37, 1)) <= errors(np.quantile(x, 0.37, 1))).all()


def test_quantiles_at_the_ends_of_a_type():
    largest = np.finfo("f8").max
    assert isobit.median([largest, largest]) == largest
    assert isobit.median([5e-324, 5e-324]) == 5e-324
    assert isobit.quantile([-largest, largest], 0.75) == pytest.approx(largest / 2, rel=1e-15)
    assert_equal(isobit.quantile([1, 2, np.inf], [0.5, 0.6, 1]), [2, np.inf, np.inf])
    assert_equal(isobit.quantile([-np.inf, 0, np.inf], [0, 0.4]), [-np.inf, -np.inf])
    assert np.isnan(isobit.median([-np.inf, np.inf]))
    assert isobit.quantile(np.array([-100, 100], "i1"), 0.75) == 50


@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "f8"])
def test_ranks(dtype):
    for x, axis in arrays(dtype, count=5):
        for method in ("average", "min", "max", "dense", "ordinal"):
            for each in (axis, None):
                wanted = rankdata(x, method, axis=each, nan_policy="omit").astype("f8")
                assert_equal(isobit.rank(x, method, axis=each), wanted)
            series = pd.Series(x.ravel())
            method = method.replace("ordinal", "first")
            wanted = series.rank(method=method, ascending=False, pct=True).to_numpy()
            assert_equal(isobit.rank(x, method, ascending=False, pct=True), wanted)


@pytest.mark.parametrize("dtype", TYPES)
def test_searchsorted(dtype):
    for x, _ in arrays(dtype, count=5):
        a = x.ravel()[::2]
        order = np.argsort(a)
        for side in ("left", "right"):
            for v in (x, 1000, 0.1, x.astype("f4")):
                wanted = np.searchsorted(a[order], v, side)
                assert_equal(isobit.searchsorted(a[order], v, side), wanted)
            assert_equal(isobit.searchsorted(a, x, side, order), np.searchsorted(a, x, side, order))


def test_searchsorted_in_each_row():
    rng = np.random.default_rng(SEED)
    a = np.sort(elements(rng, (4, 9), "f8"))
    v = elements(rng, (4, 6), "f8")
    assert_equal(isobit.searchsorted(a, v), np.array(list(map(np.searchsorted, a, v))))
    assert_equal(isobit.searchsorted(a, v[0]), np.array([np.searchsorted(x, v[0]) for x in a]))


@pytest.mark.parametrize("window", [1, 2, 5, 44, 500, 5000])
def test_rolling_median(window):
    rng = np.random.default_rng([SEED, window])
    for dtype, gaps in [("f8", 0), ("f8", 0.3), ("f4", 0.01), ("i2", 0)]:
        x = elements(rng, (2100, 3), dtype, gaps)
        for least in (None, 0, 1, (window + 1) // 2):
            wanted = pd.DataFrame(x).rolling(window, min_periods=least).median().to_numpy()
            got = isobit.rolling_median(x, window, min_periods=least, axis=0)
            assert_equal(got, wanted.astype(dtype if dtype in FLOATS else "f8"))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i8", "f4", "f8"])
def test_histogram(dtype):
    for x, _ in arrays(dtype, count=4, gaps=0):
        x = x // 1024 if dtype == "i8" else x
        # Elements on the edges and beside them.
        edges = np.histogram_bin_edges(x, 7)
        if dtype in FLOATS:
            x = np.concatenate([x.ravel(), edges, np.nextafter(edges[1:], edges[0])])
        ranges = [(-1, 2), (0.1, 0.9), (1, 1), (np.float32(-0.3), np.float32(1.5))]
        cases = [
            {},
            {"bins": 7},
            {"bins": 1},
            {"bins": [-2, 0, 0, 1.5]},
            {"bins": 9, "density": True},
        ]
        for options in cases + [{"bins": 30, "range": each} for each in ranges]:
            for weights in (None, np.arange(x.size, dtype="f8").reshape(x.shape)):
                got = isobit.histogram(x, weights=weights, **options)
                wanted = np.histogram(x, weights=weights, **options)
                assert_equal(got[0], wanted[0])
                assert_equal(got[1], wanted[1])


def test_a_histogram_leaves_out_nan_and_takes_nothing():
    for weights in (None, [1, 1, 1, 1]):
        counts, _ = isobit.histogram([np.nan, 1, np.inf, 2], 2, (0, 2), weights=weights)
        assert_equal(counts, [0, 2])
    for got, wanted in zip(isobit.histogram([]), np.histogram([]), strict=True):
        assert_equal(got, wanted)


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8"])
def test_bincount(dtype):
    x = np.random.default_rng(SEED).integers(0, 40, 3000).astype(dtype)
    weights = awkward(3000, seed=SEED)
    assert_equal(isobit.bincount(x), np.bincount(x))
    assert_equal(isobit.bincount(x[:0], minlength=2), [0, 0])
    assert_equal(isobit.bincount(x[:0]), np.bincount(x[:0]))
    for least in (3, 50):
        assert_equal(isobit.bincount(x, None, least), np.bincount(x, None, least))
    exact = [math.fsum(weights[x == each]) for each in range(50)]
    assert_same(isobit.evaluate("bincount(x, w, 50)", {"x": x, "w": weights}), exact)


def test_labelled_and_chunked_arrays():
    frame = pd.DataFrame(awkward((30, 3), seed=SEED), columns=list("abc"))
    x = frame.to_numpy()
    grid = pd.Series([-1.0, 0.0, 1.0])
    values = {"x": frame, "grid": grid}
    centred = isobit.evaluate("x - quantile(x, [0.25, 0.5], 0)[1]", values)
    assert_equal(np.asarray(centred), x - np.quantile(x, 0.5, 0))
    assert_equal(np.asarray(isobit.searchsorted(grid, frame)), np.searchsorted(grid, x))
    formula = (
        "sort(x, 0) - median(x) + rank(x, axis=0) + rolling_median(x, 4, min_periods=1, axis=0)"
    )
    chunked = isobit.dask.evaluate(formula, {"x": da.from_array(x, chunks=(7, 2))})
    assert_same(chunked.compute(), isobit.evaluate(formula, {"x": x}))


def test_empty_arrays_and_numbers():
    for shape in [(0,), (3, 0), (0, 3)]:
        x = np.zeros(shape)
        assert_equal(isobit.sort(x), x)
        assert_equal(isobit.argsort(x), np.argsort(x))
        assert_equal(isobit.rank(x, axis=-1), x)
        assert_equal(isobit.rolling_median(x, 3, axis=-1), x)
        assert_equal(isobit.top_k(x, 0)[0], x[..., :0])
        assert_equal(isobit.median(x, -1), np.full(shape[:-1], np.nan))
        assert_equal(isobit.nanquantile(x, [0.5], -1), np.full((1, *shape[:-1]), np.nan))
        assert_equal(isobit.searchsorted([1.0], x), np.zeros(shape, int))
    assert_equal(isobit.searchsorted(np.zeros(0), [1.0, 2.0]), [0, 0])
    assert_equal(isobit.quantile([1.0, 2.0], np.zeros(0)), np.zeros(0))
    assert_equal(isobit.median(3), 3.0)
    assert_equal(isobit.sort(3.0, None), [3.0])
    assert_equal(isobit.nanmedian([np.nan, np.nan]), np.nan)


def test_sorts_fuse_with_what_is_around_them():
    x = awkward((40, 300), seed=SEED)
    formula = "_y = abs(x) * 2; _y - median(_y, 1, keepdims=True) + sort(-x, 0)[0] + nanmedian(x)"
    y = np.abs(x) * 2
    wanted = y - np.median(y, 1, keepdims=True) + np.sort(-x, 0)[0] + np.median(x)
    for device in ["cpu", *DEVICES]:
        assert_same(isobit.evaluate(formula, {"x": x}, device=device), wanted)
    own = x.copy()
    assert_same(isobit.sort(own, out=own), np.sort(x))
    assert_same(isobit.sort(x, out=np.empty((300, 40)).T), np.sort(x))


@pytest.mark.parametrize(
    ("formula", "error", "message"),
    [
        ("sort(x * 1j)", TypeError, "complex"),
        ("sort(x, 1)", ValueError, "axis 1"),
        ("sort(x, kind='bubble')", ValueError, "is one of"),
        ("top_k(x, 4)[0]", ValueError, "`k` of `top_k` is 4"),
        ("quantile(x, 1.5)", ValueError, "from 0 to 1"),
        ("quantile(x, nan)", ValueError, "from 0 to 1"),
        ("percentile(x, x * 50)", ValueError, "from 0 to 100"),
        ("quantile(i64(x)[:0], 0.5, method='lower')", ValueError, "no element"),
        ("searchsorted(1.0, x)", ValueError, "no axes"),
        ("rolling_median(x, 2, min_periods=3)", ValueError, "min_periods"),
        ("histogram(x / 0)[0]", ValueError, "not finite"),
        ("histogram(x, 3, (2, 1))[0]", ValueError, "must not decrease"),
        ("histogram(x, x)[0]", ValueError, "must not decrease"),
        ("histogram(x, 'auto')[0]", ValueError, "give `bins` a number"),
        ("histogram(x + 2.0**53, 9)[0]", ValueError, "cannot hold 9 bins"),
        ("bincount(x, minlength=9)", TypeError, "counts integers"),
        ("bincount(i64(x))", ValueError, "`minlength`, here 0"),
        ("bincount(i64(x), minlength=3)", ValueError, "`minlength`, here 3"),
        ("bincount(-i64(x), minlength=3)", ValueError, "negative"),
    ],
)
def test_refusals(formula, error, message):
    with pytest.raises(error, match=message):
        isobit.evaluate(formula, {"x": np.array([3.0, 1.0, 2.0])})
