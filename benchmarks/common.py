"""Timing, the `timings` example, and tables."""

import math
import os
import platform
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def batch(call: Callable[[], object], calls: int) -> float:
    """The mean time of some calls."""
    start = time.perf_counter()
    for _ in range(calls):
        call()
    return (time.perf_counter() - start) / calls


def seconds(call: Callable[[], object], batches: int = 9) -> float:
    """The time of one call in the best of some batches, which last a few milliseconds each."""
    call()
    once = batch(call, 1)
    calls = math.ceil(4e-3 / once)
    return min(batch(call, calls) for _ in range(batches if once < 0.1 else 3))


def burst_seconds(call: Callable[[], object], bursts: int = 9) -> float:
    """The time of one call in the median of some bursts: 128 calls, after 20 ms of sleep."""

    def burst() -> float:
        time.sleep(0.02)
        return batch(call, 128)

    call()
    return statistics.median(burst() for _ in range(bursts))


class Timings:
    """The `timings` example of the isobit crate, which times a configured kernel from Rust.

    It is built first, unless ISOBIT_TIMINGS gives its path.
    """

    def __init__(self) -> None:
        path = os.environ.get("ISOBIT_TIMINGS")
        if not path:
            command = "cargo build --release -p isobit --example timings"
            subprocess.run(command.split(), cwd=ROOT, check=True)
            path = str(ROOT / "target/release/examples/timings")
        pipe = subprocess.PIPE
        # Python's copy of the environment: an OpenCL loader cuts its list of drivers in place.
        self._process = subprocess.Popen([path], stdin=pipe, stdout=pipe, text=True, env=os.environ)

    def __call__(self, device: str, formula: str, inputs: Iterable[str], threads: int = 0) -> float:
        """The seconds of one run."""
        assert self._process.stdin and self._process.stdout
        print(device, threads, formula, *inputs, sep="\t", file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())


def geometric_mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)


def processor() -> str:
    """The host's processor and its number of cores."""
    facts = Path("/proc/cpuinfo")
    lines = facts.read_text().splitlines() if facts.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores"


def header(*titles: str) -> None:
    """Starts a Markdown table."""
    print(f"\n| {' | '.join(titles)} |\n| --- |{' --: |' * (len(titles) - 1)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def chart(path: Path, title: str, bars: Sequence[tuple[str, float]]) -> None:
    """Draws ratios as bars on a logarithmic axis, from 1."""
    doublings = max(4, math.ceil(math.log2(max(ratio for _, ratio in bars))))
    step, zero, scale = 16, 330, 340 // doublings

    def x(ratio: float) -> float:
        return zero + scale * math.log2(ratio)

    height = step * len(bars) + 60
    parts = [f'<text x="8" y="18" font-weight="bold">{title}</text>']
    for tick in (0.5, *(1 << power for power in range(doublings + 1))):
        parts.append(f'<path d="M{x(tick)} 30V{height - 24}" stroke="#ccc"/>')
        parts.append(f'<text x="{x(tick)}" y="{height - 8}" text-anchor="middle">{tick}x</text>')
    for index, (name, ratio) in enumerate(bars):
        y, (left, right) = 34 + step * index, sorted((x(1), x(ratio)))
        colour = "#2a7ab0" if ratio >= 1 else "#c0392b"
        parts.append(f'<text x="8" y="{y + 10}">{name}</text>')
        parts.append(f'<path d="M{left:.0f} {y}H{right:.0f}v12H{left:.0f}z" fill="{colour}"/>')
        parts.append(f'<text x="{right + 4:.0f}" y="{y + 10}">{ratio:.2f}</text>')
    size = f'width="720" height="{height}" font-family="sans-serif" font-size="11"'
    page = '<rect width="100%" height="100%" fill="white"/>'
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{page}{"".join(parts)}</svg>\n'
    )
