"""Time `isobit eval` from CSV to CSV beside polars, and measure the peak memory of both.

isobit is timed as a whole process. polars is timed without Python's start and its own import.
"""

import argparse
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

LATITUDE, LONGITUDE = pl.col("latitude"), pl.col("longitude")
RADIANS = np.pi / 180


def haversine(table: pl.LazyFrame) -> pl.LazyFrame:
    north = ((LATITUDE - 40.64) * RADIANS / 2).sin()
    east = ((LONGITUDE + 73.78) * RADIANS / 2).sin()
    inner = north**2 + (LATITUDE * RADIANS).cos() * np.cos(40.64 * RADIANS) * east**2
    return table.with_columns(km=12742 * inner.sqrt().arcsin())


@dataclass(frozen=True)
class Workload:
    arguments: list[str]
    query: Callable[[pl.LazyFrame], pl.LazyFrame]


WORKLOADS = {
    "haversine": Workload(
        [
            "_r = pi/180; km = 12742*asin(sqrt(sin((latitude - 40.64)*_r/2)**2"
            " + cos(latitude*_r)*cos(40.64*_r)*sin((longitude + 73.78)*_r/2)**2))"
        ],
        haversine,
    ),
    "z-score": Workload(
        ["z = (latitude - mean(latitude)) / std(latitude)"],
        lambda table: table.with_columns(z=(LATITUDE - LATITUDE.mean()) / LATITUDE.std(ddof=0)),
    ),
    "rolling mean": Workload(
        ["m = rolling_mean(latitude, 100)"],
        lambda table: table.with_columns(m=LATITUDE.rolling_mean(100)),
    ),
    "sum by group": Workload(
        ["s = sum(latitude)", "--group-by", "state"],
        lambda table: table.group_by("state", maintain_order=True).agg(s=LATITUDE.sum()),
    ),
}


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    mebibytes: float


def make_table(path: Path, rows: int) -> None:
    random = np.random.default_rng(1)
    table = pl.DataFrame(
        {
            "name": "Airfield " + pl.Series(np.arange(rows)).cast(pl.String),
            "state": "S" + pl.Series(random.integers(0, 50, rows)).cast(pl.String),
            "latitude": random.uniform(15, 70, rows).round(8),
            "longitude": random.uniform(-170, -60, rows).round(8),
        }
    )
    table.write_csv(path)


def peak_mebibytes(pid: int) -> float:
    """The high-water mark of a running process. That of `wait4` includes its parent's."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return max((int(line.split()[1]) / 1024 for line in lines if "VmHWM" in line), default=0.0)


def run_isobit(binary: str, name: str, source: Path, target: Path) -> Cost:
    command = [binary, "eval", *WORKLOADS[name].arguments, "--table", str(source)]
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen([*command, "-o", str(target)]) as process:
        while process.poll() is None:
            peak = max(peak, peak_mebibytes(process.pid))
            time.sleep(0.002)
    if process.returncode:
        raise SystemExit(f"isobit failed on {name}")
    return Cost(time.perf_counter() - start, peak)


def run_polars(name: str, source: Path, target: Path, streaming: bool) -> Cost:
    start = time.perf_counter()
    query = WORKLOADS[name].query(pl.scan_csv(source))
    if streaming:
        query.sink_csv(target)
    else:
        query.collect(engine="in-memory").write_csv(target)
    return Cost(time.perf_counter() - start, peak_mebibytes(os.getpid()))


def best_of_polars(name: str, source: Path, target: Path, repeats: int) -> Cost:
    """The faster of its two engines, each in a process of its own."""
    costs = []
    for streaming in (True, False):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            for _ in range(repeats):
                target.unlink(missing_ok=True)
                costs.append(pool.submit(run_polars, name, source, target, streaming).result())
    return min(costs)


def best_of_isobit(binary: str, name: str, source: Path, target: Path, repeats: int) -> Cost:
    costs = []
    for _ in range(repeats):
        target.unlink(missing_ok=True)
        costs.append(run_isobit(binary, name, source, target))
    return min(costs)


def check(ours: Path, theirs: Path) -> None:
    tables = [pl.read_csv(path, infer_schema_length=1000).fill_nan(None) for path in (ours, theirs)]
    assert_frame_equal(tables[0], tables[1], rel_tol=1e-9, abs_tol=1e-9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", nargs="?", default="target/release/isobit")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small, large, ours, theirs = (Path(folder, f"{name}.csv") for name in "slot")
        make_table(small, args.rows // 10)
        make_table(large, args.rows)
        megabytes, cores = large.stat().st_size / 1e6, len(os.sched_getaffinity(0))
        print(f"{args.rows:,} rows ({megabytes:.0f} MB), {cores} cores, polars {pl.__version__}\n")
        print(
            "| Workload | isobit, s | polars, s | Speed-up"
            " | isobit at a tenth of the rows, MiB | isobit, MiB | polars, MiB |"
        )
        print("| --- |" + " ---: |" * 6)
        for name in WORKLOADS:
            tenth = best_of_isobit(args.binary, name, small, ours, 1)
            isobit = best_of_isobit(args.binary, name, large, ours, args.repeats)
            polars = best_of_polars(name, large, theirs, args.repeats)
            check(ours, theirs)
            print(
                f"| {name} | {isobit.seconds:.2f} | {polars.seconds:.2f}"
                f" | {polars.seconds / isobit.seconds:.2f}x | {tenth.mebibytes:.0f}"
                f" | {isobit.mebibytes:.0f} | {polars.mebibytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
