"""`labels=True` and `group_by=`, against each library's own results."""

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
import xarray as xr
from support import assert_same, awkward

import isobit

FRAME = pd.DataFrame([[1.0, 20, 300], [4, 50, 600]], ["p", "q"], list("ABC"))
SERIES = FRAME["B"]
GRID = xr.DataArray(
    FRAME.to_numpy(),
    {"y": [1, 2], "x": [7, 8, 9], "depth": ("x", [0.1, 0.2, 0.3])},
    ("y", "x"),
    "t",
)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("s * 2", SERIES * 2),
        ("twice = s * 2", (SERIES * 2).rename("twice")),
        ("cumsum(s)", SERIES.cumsum()),
        ("divmod(s, 3)[1]", SERIES % 3),
        ("s + a", SERIES + FRAME["A"]),
        ("f - mean(f, axis=0)", FRAME - FRAME.mean()),
        ("sum(f, axis=1)", FRAME.sum(axis=1)),
        ("f.T @ f", FRAME.T @ FRAME),
        ("g * 2", GRID * 2),
        ("sum(g, axis=0)", GRID.sum("y")),
        ("g.T", GRID.T),
        ("max(g)", GRID.max()),
    ],
)
def test_results_have_the_labels_that_their_library_gives(text, wanted):
    got = isobit.evaluate(text, {"s": SERIES, "a": FRAME["A"], "f": FRAME, "g": GRID}, labels=True)
    if isinstance(wanted, xr.DataArray):
        xr.testing.assert_identical(got, wanted)
    elif isinstance(wanted, pd.Series):
        pd.testing.assert_series_equal(got, wanted)
    else:
        pd.testing.assert_frame_equal(got, wanted)


@pytest.mark.parametrize("text", ["sort(s)", "s[::-1]", "sum(s)", "diff(s)", "s[:1] * [1, 2]"])
def test_elements_that_moved_get_no_labels(text):
    assert type(isobit.evaluate(text, {"s": SERIES}, labels=True)) is np.ndarray


def test_direct_functions_keep_labels():
    pd.testing.assert_series_equal(isobit.square(SERIES, labels=True), SERIES**2)
    pd.testing.assert_series_equal(isobit.max(FRAME, axis=0, labels=True), FRAME.max())
    quotient, _ = isobit.divmod(SERIES, 3, labels=True)
    assert list(quotient.index) == ["p", "q"]
    assert type(isobit.square(np.ones(2), labels=True)) is np.ndarray


NULLS = pl.DataFrame({"x": [1.0, None, np.nan, 4.0], "n": [None, 2, 3, 4], "y": [1.0, 2, 3, 4]})


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("x * 2", pl.col("x") * 2),
        ("x + n", pl.col("x") + pl.col("n")),
        ("n * 3", pl.col("n") * 3),
        ("n / 2", pl.col("n") / 2),
        ("x < 2", pl.col("x") < 2),
        ("where(isnan(x), 0.0, x)", pl.col("x").fill_nan(0).fill_null(0)),
        ("y > nanmean(x)", pl.col("y") > 2.5),
    ],
)
def test_nulls_come_back(text, wanted):
    wanted = NULLS.select(wanted.alias("z"))["z"]
    polars.testing.assert_series_equal(isobit.evaluate(f"z = {text}", NULLS, labels=True), wanted)
    arrow = isobit.evaluate(text, NULLS.to_arrow(), labels=True)
    polars.testing.assert_series_equal(pl.Series("z", arrow), wanted)


def test_nullable_integers_of_pandas_come_back():
    n = pd.Series([1, None, 3], list("abc"), "Int64", "n")
    pd.testing.assert_series_equal(isobit.evaluate("n + 1", {"n": n}, labels=True), n + 1)


def test_an_integer_null_that_other_rows_would_see_is_refused():
    with pytest.raises(ValueError, match="`n` is Int64 and has 1 null"):
        isobit.evaluate("n - min(n)", NULLS, labels=True)


@pytest.mark.parametrize("rows", [1, 500, 70_000])
@pytest.mark.parametrize(
    "text",
    [
        "(x - mean(x)) / maximum(std(x), k)",
        "cumsum(x) + shift(x)",
        "sum(x * k)",
        "median(x)",
        "x / x[0]",
        "argmax(x)",
    ],
)
def test_each_group_has_the_bits_of_its_rows_alone(text, rows):
    x = awkward(rows)
    key = np.random.default_rng(2).integers(-5, 25, rows) * 1000
    got = isobit.evaluate(text, {"x": x, "k": 0.5, "key": key}, group_by="key")
    if isinstance(got, dict):
        assert got["key"].tolist() == list(dict.fromkeys(key.tolist()))
    for value in set(key.tolist()):
        alone = isobit.evaluate(text, {"x": x[key == value], "k": 0.5})
        own = got["result"][got["key"] == value][0] if alone.ndim == 0 else got[key == value]
        assert_same(own, alone)


SALES = {"shop": ["b", "a", None, "b", None], "year": [1, 1, 2, 1, 3], "v": [1.0, 2, 3, 4, 5]}


@pytest.mark.parametrize("keys", ["shop", ["shop", "year"]])
@pytest.mark.parametrize("function", ["sum", "median"])
def test_groups_are_those_of_each_library(keys, function):
    frame = pd.DataFrame(SALES, index=list("vwxyz"))
    grouped = frame.groupby(keys, sort=False, dropna=False)["v"]
    got = isobit.evaluate(f"{function}(v)", frame, group_by=keys, labels=True)
    pd.testing.assert_frame_equal(got.reset_index(), grouped.agg(function).reset_index())
    got = isobit.evaluate(f"v - {function}(v)", frame, group_by=keys, labels=True)
    pd.testing.assert_series_equal(got, frame["v"] - grouped.transform(function))

    each = pl.DataFrame(SALES).group_by(keys, maintain_order=True)
    wanted = each.agg(r=getattr(pl.col("v"), function)())
    for table in (pl.DataFrame(SALES), pa.table(SALES)):
        got = isobit.evaluate(f"r = {function}(v)", table, group_by=keys, labels=True)
        polars.testing.assert_frame_equal(pl.DataFrame(got), wanted)


def test_a_key_may_be_a_variable_or_a_column():
    v, shop = np.arange(3.0), np.array(["b", "a", "b"])
    assert isobit.evaluate("sum(v)", group_by="shop")["result"].tolist() == [2, 1]
    assert isobit.evaluate("cumsum(v)", group_by=shop).tolist() == [0, 1, 2]
    assert isobit.evaluate("sum(v)", {"v": v[:0]}, group_by=shop[:0])["result"].size == 0


@pytest.mark.parametrize(
    ("text", "key", "error", "message"),
    [
        ("sum(B)", "nope", NameError, "unknown name `nope`"),
        ("sum(B)", np.arange(3), ValueError, "the keys have 3 rows"),
        ("sum(B)", FRAME["A"][::-1], ValueError, "different indexes"),
        ("outer(B, B)", np.zeros(2), ValueError, "one value for a group or one for each"),
        ("A = sum(B)", "A", ValueError, "both a key and a result"),
    ],
)
def test_bad_groups_are_refused(text, key, error, message):
    with pytest.raises(error, match=message):
        isobit.evaluate(text, FRAME, group_by=key)
