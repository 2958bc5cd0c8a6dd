"""The command on panels in several CSV and Parquet files, beside pandas."""

import datetime as dt
import io
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import isobit

PARTS = ["year", "month", "day", "weekday", "hour", "minute", "second"]
CONDITION = '(shop != "c") & (year(date) == 2023)'
ROOT = Path(__file__).parents[2]


def read_csv(source):
    """With every number correctly rounded, which pandas' own reader does not promise."""
    return pl.read_csv(source).to_pandas()


def part_of(dates, part):
    return getattr(dates.dt, "day_of_week" if part == "weekday" else part)


def attempt(folder, *words):
    line = [sys.executable, "-m", "isobit", "eval", *words]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=120)


def run(folder, *words):
    done = attempt(folder, *words)
    assert done.returncode == 0, done.stderr
    return read_csv(io.StringIO(done.stdout)) if done.stdout else None


def panel(folder, formats, rows=600):
    """Writes a file for each format. Gives their options, and the rows that meet the condition."""
    rng = np.random.default_rng(19)
    frames, options = [], []
    for place, extension in enumerate(formats):
        days = pd.Timestamp("2022-10-01") + pd.to_timedelta(rng.integers(0, 500, rows), "D")
        frame = pd.DataFrame(
            {
                "shop": rng.choice(list("abcd"), rows),
                "kind": rng.integers(0, 4, rows).astype(["i8", "i4"][place % 2]),
                "date": days.date,
                "v": rng.normal(size=rows).round(3),
            }
        )
        frames.append(frame)
        path = folder / f"{place}.{extension}"
        own = frame.iloc[:, ::-1].rename(columns=str.title) if place % 2 else frame
        if extension == "parquet":
            own.to_parquet(path, row_group_size=7)
        else:
            own.to_csv(path, index=False, sep=",;"[place % 2], decimal=".,"[place % 2])
        options += ["--table", path.name]
    whole = pd.concat(frames, ignore_index=True)
    kept = whole[(whole.shop != "c") & (pd.to_datetime(whole.date).dt.year == 2023)]
    return [*options, "--where", CONDITION], kept.reset_index(drop=True)


FORMATS = [["csv", "csv"], ["parquet"], ["parquet"] * 2, ["csv", "parquet"], ["parquet", "csv"]]


@pytest.mark.parametrize("formats", FORMATS, ids="+".join)
def test_groups_of_kept_rows(tmp_path, formats):
    options, kept = panel(tmp_path, formats)
    formula = "n = count(); top = max(v); first = min(date); span = max(date) - min(date)"
    groups = kept.assign(date=pd.to_datetime(kept.date)).groupby(["shop", "kind"], sort=False)
    wanted = groups.agg(
        n=("v", "size"), top=("v", "max"), first=("date", "min"), span=("date", "max")
    )
    wanted["span"] = (wanted.span - wanted["first"]).dt.days.astype(float)
    wanted["first"] = wanted["first"].dt.strftime("%Y-%m-%d")
    got = run(tmp_path, formula, *options, "--group-by", "shop,kind")
    pd.testing.assert_frame_equal(got, wanted.reset_index(), check_dtype=False, check_exact=True)


@pytest.mark.parametrize("formats", FORMATS, ids="+".join)
@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_kept_rows_are_written_whole(tmp_path, formats, output):
    options, kept = panel(tmp_path, formats)
    run(tmp_path, "d = v - v[0]", *options, "--group-by", "shop,kind", "-o", output)
    path = tmp_path / output
    got = read_csv(path) if output == "out.csv" else pd.read_parquet(path)
    wanted = kept.assign(d=kept.v - kept.groupby(["shop", "kind"]).v.transform("first"))
    got, wanted = (frame.astype({"date": str}) for frame in (got, wanted))
    pd.testing.assert_frame_equal(got, wanted, check_dtype=False, check_exact=True)


def test_functions_of_order_keep_to_their_groups(tmp_path):
    options, kept = panel(tmp_path, ["csv"])
    formula = (
        "mid = median(v); low = quantile(v, 0.1); place = rank(v); near = rolling_median(v, 3)"
    )
    got = run(tmp_path, formula, *options, "--group-by", "shop,kind")
    groups = kept.groupby(["shop", "kind"]).v
    np.testing.assert_array_equal(got.mid, groups.transform(lambda v: isobit.median(v.to_numpy())))
    np.testing.assert_allclose(got.low, groups.transform("quantile", 0.1), rtol=1e-14)
    np.testing.assert_array_equal(got.place, groups.rank())
    np.testing.assert_array_equal(got.near, groups.transform(lambda v: v.rolling(3).median()))


@pytest.mark.parametrize("start", ["0", "v[0] * 0"], ids=["streamed", "group by group"])
def test_recurrences_and_draws(tmp_path, start):
    options, kept = panel(tmp_path, ["csv", "parquet"])
    formula = (
        f"smooth = ewm_mean(v + {start}, span=4); grown = cumprod(1 + v); z = normal(3, len(v))"
    )
    got = run(tmp_path, formula, *options, "--group-by", "shop")
    groups = kept.groupby("shop").v
    np.testing.assert_allclose(
        got.smooth, groups.transform(lambda v: v.ewm(span=4).mean()), atol=1e-14, rtol=0
    )
    np.testing.assert_array_equal(got.grown, groups.transform(lambda v: (1 + v).cumprod()))
    np.testing.assert_array_equal(got.z, isobit.normal(3, len(kept)))


@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York", "+05:30"])
def test_parts_and_differences_of_parquet_timestamps(tmp_path, zone):
    seconds = np.random.default_rng(3).integers(10**8, 2 * 10**9, 300)
    column = pa.array(seconds * 1000, pa.timestamp("ms", zone), mask=seconds % 9 == 0)
    pq.write_table(pa.table({"t": column}), tmp_path / "in.parquet")
    formula = "; ".join(f"{part} = {part}(t)" for part in PARTS) + "; gap = t - shift(t); u = t"
    run(tmp_path, formula, "--table", "in.parquet", "-o", "out.parquet")
    got = pd.read_parquet(tmp_path / "out.parquet")
    for part in PARTS:
        np.testing.assert_array_equal(got[part], part_of(got.t, part), part)
    np.testing.assert_array_equal(got.gap, got.t.diff() / pd.Timedelta(days=1))
    assert (got.u == got.t).equals(got.t.notna())
    assert pq.read_schema(tmp_path / "out.parquet").field("year").type == pa.int64()


def test_dates_and_times_keep_their_parquet_types(tmp_path):
    columns = {"d": [dt.date(2024, 2, 28), None], "t": [dt.time(9, 30), dt.time(17)], "x": [1, 2]}
    pd.DataFrame(columns).to_parquet(tmp_path / "in.parquet")
    run(
        tmp_path,
        "x = d + 2; late = max(t); at = d + t",
        "--table",
        "in.parquet",
        "-o",
        "out.parquet",
    )
    wanted = {"x": dt.date(2024, 3, 1), "late": dt.time(17), "at": dt.datetime(2024, 2, 28, 9, 30)}
    path = tmp_path / "out.parquet"
    for row in pl.read_parquet(path).row(0, named=True), pd.read_parquet(path).iloc[0]:
        assert {name: row[name] for name in wanted} == wanted


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_parts_of_datetime64(unit):
    nanoseconds = np.random.default_rng(5).integers(-(2**62), 2**62, 20_000)
    dates = np.append(nanoseconds.view("M8[ns]"), np.datetime64("NaT", "ns")).astype(f"M8[{unit}]")
    for part in PARTS:
        wanted = part_of(pd.Series(dates), part)
        np.testing.assert_array_equal(getattr(isobit, part)(dates), wanted, part)


def test_the_calendar_from_year_1_to_9999():
    dates = [dt.date.fromordinal(day) for day in range(1, dt.date.max.toordinal(), 37)]
    days = np.array(dates, "M8[D]")
    for part in PARTS[:3]:
        np.testing.assert_array_equal(
            getattr(isobit, part)(days), [getattr(d, part) for d in dates]
        )


def test_the_example():
    lines = (ROOT / "examples/panel/run.sh").read_text().replace("\\\n", "").splitlines()
    commands = [shlex.split(line)[2:] for line in lines if line.startswith("isobit eval")]
    rows, summary = (run(ROOT, *words) for words in commands)
    prices = pd.read_csv(ROOT / "examples/panel/prices.csv")
    returns = prices.close / prices.groupby("ticker").close.shift() - 1
    volatility = returns.groupby(prices.ticker).transform(lambda own: own.rolling(5).std())
    np.testing.assert_array_equal(rows.ret, returns)
    np.testing.assert_allclose(rows.vol, volatility * 252**0.5, rtol=1e-10)
    groups = prices[prices.date >= "2024-02-01"].groupby("ticker", sort=False)
    np.testing.assert_allclose(summary.mid, groups.close.median(), rtol=1e-15)
    assert list(summary.days) == list(groups.size())


def test_a_duration_is_not_taken_for_days(tmp_path):
    waits = pa.array([dt.timedelta(days=2)], pa.duration("s"))
    pq.write_table(
        pa.table({"date": [dt.date(2024, 2, 28)], "wait": waits}), tmp_path / "t.parquet"
    )
    for step in ("wait", "(2 * wait + 1)", "where(wait > 0, wait, 0)"):
        refused = attempt(tmp_path, f"due = day(date + {step})", "--table", "t.parquet")
        assert refused.returncode != 0 and "`wait` is a duration" in refused.stderr
    done = attempt(tmp_path, "due = day(date + wait / 86400)", "--table", "t.parquet")
    assert read_csv(io.StringIO(done.stdout)).due.tolist() == [1]


@pytest.mark.parametrize("file", ["t.parquet", "t.csv"])
@pytest.mark.parametrize("condition", ['paid == "True"', '"false" != paid', 'isin(paid, ["TRUE"])'])
def test_a_truth_equals_its_name(tmp_path, file, condition):
    table = pl.DataFrame({"paid": [True, False, True], "v": [1, 10, 100]})
    table.write_parquet(tmp_path / "t.parquet")
    table.write_csv(tmp_path / "t.csv")
    done = attempt(tmp_path, "total = sum(v)", "--table", file, "--where", condition)
    assert read_csv(io.StringIO(done.stdout)).total.tolist() == [101]
