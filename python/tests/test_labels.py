"""Labelled inputs are paired as their own library pairs them, or refused."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from support import assert_same

import isobit
import isobit.dask

SQUARE = pd.DataFrame([[1.0, 20, 300], [4, 50, 600], [7, 80, 1200]], list("pqr"), list("ABC"))
WEIGHTS = pd.Series({"A": 0.25, "B": 0.5, "C": 2.0})
GRID = xr.DataArray(SQUARE.to_numpy(), {"y": [1, 2, 3], "x": [10, 20, 30]}, ("y", "x"))
NAMES = {
    "f": SQUARE,
    "swapped": SQUARE[list("BAC")],
    "upended": SQUARE[::-1],
    "w": WEIGHTS,
    "mixed": WEIGHTS[list("CAB")],
    "other": WEIGHTS.rename({"C": "D"}),
    "rows": SQUARE["A"],
    "short": WEIGHTS[:2],
    "means": SQUARE.mean(),
    "cov": SQUARE.T @ SQUARE,
    "g": GRID,
    "turned": GRID.T,
    "mirrored": GRID[:, ::-1],
    "along_x": GRID.max("y"),
    "along_y": GRID.max("x"),
    "bare_x": xr.DataArray([1.0, 2, 3], dims="x"),
    "bare_y": xr.DataArray([1.0, 2, 3], dims="y"),
    "polars": pl.DataFrame(SQUARE.to_dict("list")),
    "arrow": pa.table(SQUARE[list("BAC")].to_dict("list")),
    "cube": np.ones((2, 3, 3)),
}
AGREED = {
    "f - means": SQUARE - SQUARE.mean(),
    "f - mean(f, axis=0)": SQUARE - SQUARE.mean(),
    "f / max(f, axis=-1, keepdims=True)": SQUARE.div(SQUARE.max(axis=1), axis=0),
    "f * expand_dims(rows, 1)": SQUARE.mul(SQUARE["A"], axis=0),
    "f @ w": SQUARE @ WEIGHTS,
    "f @ mixed": SQUARE @ WEIGHTS,
    "mixed @ cov @ mixed": WEIGHTS @ NAMES["cov"] @ WEIGHTS,
    "f @ w + rows": SQUARE @ WEIGHTS + SQUARE["A"],
    "rows @ f - w": SQUARE["A"] @ SQUARE - WEIGHTS,
    "transpose(f) @ f": NAMES["cov"],
    "sum(w) - sum(rows) * -1": WEIGHTS.sum() + SQUARE["A"].sum(),
    "sum(cube * f, axis=(0, 1)) + w": 2 * SQUARE.sum() + WEIGHTS,
    "concatenate((f, upended))": pd.concat([SQUARE, SQUARE[::-1]]),
    "slice(rows, 1) - slice(rows, 0, -1)": np.diff(SQUARE["A"]),
    "concatenate((w, rows)) * concatenate((means, f @ w))": (
        pd.concat([WEIGHTS, SQUARE["A"]]) * pd.concat([SQUARE.mean(), SQUARE @ WEIGHTS])
    ),
    "f - polars": SQUARE - SQUARE,
    "g - along_x * bare_x": GRID - NAMES["along_x"] * NAMES["bare_x"],
    "g + transpose(turned)": GRID + GRID.T,
    "sum(g, axis=1) * along_y": GRID.sum("x") * NAMES["along_y"],
}
REFUSED = """
    f - swapped; f - upended; f - rows; f - mixed; f - mean(f, axis=1); f @ rows; f @ other; f @ f
    f @ w + w; f @ mixed + mixed; mixed @ cov @ mixed + mixed @ swapped @ bare_x * w; w + mixed
    dot(w, mixed); where(f > 0, f, swapped); gemm(f, cov, c=swapped); gemv(f, rows)
    concatenate((f, swapped)); stack((w, mixed)); ravel(f) - ravel(swapped); flip(w) + flip(mixed)
    cumsum(w) + mixed; group_sum(w, i32(mixed)); polars - arrow; f - arrow; g + turned
    solve(f, w); solve(f, rows) + rows; lstsq(upended, rows)[0]; inv(f) @ w; qr(f)[0] @ w + w
    g + mirrored; g - along_y; g * bare_y; bare_x + bare_y; along_x + w; max(g, axis=0) + along_y
"""


@pytest.mark.parametrize("text", AGREED)
def test_labels_that_agree_give_their_librarys_result(text):
    assert_same(isobit.evaluate(text, NAMES), AGREED[text])


@pytest.mark.parametrize("text", [x.strip() for x in REFUSED.strip().replace("\n", ";").split(";")])
def test_labels_that_differ_are_refused(text):
    with pytest.raises(ValueError, match="pairs the .* of `.*different indexes"):
        isobit.evaluate(text, NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "solve(f, rows) - w",
        "solve(f, f) @ w",
        "b, _, _, _ = lstsq(f, rows); rows - f @ b",
        "f @ lstsq(f, rows)[0] - rows",
        "inv(f) @ rows + pinv(f) @ rows + w",
        "det(f) * rows + slogdet(f)[1] * rows",
        "values, vectors = eigh(cov); f @ vectors / values",
        "u, s, vh = svd(f); u * s @ vh - f",
        "qr(f)[0].T @ rows + qr(f, 'r') @ w + svd(f, compute_uv=False)",
        "irfft(rfft(rows, 4) * rfft(short, 4))",
    ],
)
def test_linear_algebra_and_transforms_follow_labels(text):
    plain = {name: np.asarray(NAMES[name]) for name in ("f", "rows", "w", "short", "cov")}
    assert_same(isobit.evaluate(text, NAMES), isobit.evaluate(text, plain))


def test_every_other_way_in_sees_labels():
    assert_same(isobit.matmul(SQUARE, NAMES["mixed"]), SQUARE @ WEIGHTS)
    assert_same(isobit.sum([WEIGHTS, WEIGHTS], axis=0), 2 * WEIGHTS)
    out = np.zeros(3)
    for call in (
        lambda: isobit.subtract(WEIGHTS, NAMES["mixed"], out=out),
        lambda: isobit.sum([WEIGHTS, NAMES["mixed"]], axis=0),
        lambda: isobit.concatenate((SQUARE, NAMES["upended"]), axis=1),
        lambda: isobit.compile("a + b")(xr.Dataset({"a": GRID, "b": GRID.T})),
        lambda: isobit.Accumulator().add_products(WEIGHTS, NAMES["mixed"]),
        lambda: isobit.add(dd.from_pandas(WEIGHTS), NAMES["mixed"]),
    ):
        with pytest.raises(ValueError, match="different indexes"):
            call()
    assert not out.any()
    for labelled in NAMES["mixed"], NAMES["along_x"]:
        with pytest.raises(TypeError, match="plain arrays"):
            isobit.negative(WEIGHTS, out=labelled)


def test_a_fault_in_the_formula_is_still_the_kernels_to_report():
    for text, kind in ("sum(f, axis=2)", ValueError), ("sum(f, 1, 2)", TypeError):
        with pytest.raises(kind, match=r"\^"):
            isobit.evaluate(text, NAMES)
    with pytest.raises(NameError, match="sqrt"):
        isobit.evaluate("sqtr(f)", NAMES)


@pytest.mark.parametrize("partitions", [(1, 1), (2, 2), (2, 3), (2, None)], ids=str)
def test_dask_series_must_have_one_index(partitions):
    def lazy(series, count):
        return series if count is None else dd.from_pandas(series, npartitions=count, sort=False)

    def computed(text, b):
        names = {"a": lazy(a, partitions[0]), "b": lazy(b, partitions[1])}
        return isobit.dask.evaluate(text, names).compute()

    a = pd.Series(np.arange(6.0), range(10, 16))
    with dask.config.set(scheduler="synchronous"):
        for text in "a + b", "b + a":
            pd.testing.assert_series_equal(computed(text, a * 3), a * 4, check_names=False)
        for text in "a + b", "dot(a, b)", "cumsum(b) * a":
            for b in a[::-1], a.set_axis(range(6)):
                with pytest.raises(ValueError, match="different indexes"):
                    computed(text, b)
        centred = computed("-sum(b) + a", a[::-1])
        pd.testing.assert_series_equal(centred, a - 15, check_names=False)


def test_dask_indexes_are_compared_lazily():
    a, b = (dd.from_pandas(pd.Series([1.0, 2, 3, k]), npartitions=2) for k in (4, 5))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("something was computed")):
        lazy = isobit.dask.evaluate("a + b", {"a": a, "b": b})
    assert lazy.compute(scheduler="synchronous").tolist() == [2, 4, 6, 9]
