"""Sorting, selecting and counting, beside NumPy, SciPy and pandas; on a GPU, beside PyTorch.

Patterns such as 'argsort*f64*' choose rows by their names.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from typing import Any

import numpy as np

import isobit
from benchmarks.common import header, processor, row, seconds

TYPES = {"f32": np.float32, "f64": np.float64, "i16": np.int16, "i32": np.int32, "i64": np.int64}
LONG: list[tuple[int, ...]] = [(10**4,), (10**5,), (10**6,), (10**7,)]
MATRICES = [(100_000, 3), (100_000, 10), (10_000, 100), (1000, 1000)]
ORDERS: dict[str, Callable[[Any], Any]] = {
    "random": lambda x: x,
    "sorted": np.sort,
    "reversed": lambda x: np.sort(x)[::-1].copy(),
    "five values": lambda x: x[:5][np.abs(x).astype(int) % 5],
    "organ pipe": lambda x: np.concatenate([np.sort(x[::2]), np.sort(x[1::2])[::-1]]),
}


@dataclass(frozen=True)
class Function:
    """A formula of `x` along `axis`, the ways to compute it on the CPU, and PyTorch's."""

    formula: str
    peers: list[Callable[..., object]]
    torch: Callable[..., object] | None


def rankdata(x: Any, axis: int) -> Any:
    from scipy import stats

    return stats.rankdata(x, axis=axis)


def rolling_median(x: Any, axis: int, window: int) -> Any:
    import pandas as pd

    return pd.Series(x).rolling(window).median()


COMPARED = {
    "sort": Function("sort(x, axis)", [np.sort], lambda x, axis: x.sort(axis)),
    "argsort": Function(
        "argsort(x, axis)",
        [np.argsort, partial(np.argsort, stable=True)],
        lambda x, axis: x.argsort(dim=axis, stable=True),
    ),
    "quantile": Function(
        "quantile(x, 0.05, axis)",
        [lambda x, axis: np.quantile(x, 0.05, axis)],
        lambda x, axis: x.quantile(0.05, axis),
    ),
    "median": Function("median(x, axis)", [np.median], lambda x, axis: x.median(axis)),
    "top_k": Function(
        "a, b = top_k(x, 3, axis)",
        [lambda x, axis: np.argpartition(x, -3, axis)],
        lambda x, axis: x.topk(3, axis),
    ),
}
OF_VECTORS = {
    "rank": Function("rank(x)", [rankdata], None),
    "histogram": Function(
        "a, b = histogram(x, 100)", [lambda x, _: np.histogram(x, 100)], lambda x, _: x.histc(100)
    ),
    **{
        f"rolling_median of {window}": Function(
            f"rolling_median(x, {window})", [partial(rolling_median, window=window)], None
        )
        for window in (5, 250, 50_000)
    },
}


def cases() -> Iterator[tuple[str, Function, str, tuple[int, ...], int, str]]:
    """Each row's name and function, and its array's type, shape, axis and order."""
    for name, function in COMPARED.items():
        for dtype in TYPES:
            for shape in LONG:
                for order in ORDERS if shape == (10**6,) else ["random"]:
                    yield f"{name}, {shape[0]:,} {dtype}, {order}", function, dtype, shape, 0, order
            for lines, length in MATRICES:
                for kind, shape, axis in [
                    ("rows", (lines, length), 1),
                    ("columns", (length, lines), 0),
                ]:
                    title = f"{name}, {lines:,} {kind} of {length:,} {dtype}"
                    yield title, function, dtype, shape, axis, "random"
    for name, function in OF_VECTORS.items():
        yield f"{name}, 1,000,000 f64", function, "f64", (10**6,), 0, "random"


def times(function: Function, x: Any, axis: int, device: str) -> tuple[float, float | None]:
    """Our seconds, and those of the fastest peer if there is one."""
    values = {"x": x, "axis": axis}
    ours = partial(isobit.evaluate, function.formula, values, device=device)
    if device != "cuda":
        peers = (seconds(partial(peer, x, axis), batches=3) for peer in function.peers)
        return seconds(ours), min(peers)
    import torch

    from benchmarks.gpu import torch_seconds

    values["x"] = torch.from_numpy(x).cuda()
    if function.torch is None or x.dtype.kind != "f":
        return torch_seconds(ours), None
    return torch_seconds(ours), torch_seconds(partial(function.torch, values["x"], axis))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="the rows to time")
    parser.add_argument("--device", default="cpu", help="such as cpu:avx2 or cuda")
    arguments = parser.parse_args()
    print(f"{processor()}, {arguments.device}.")
    header("Work", "isobit, ms", "Peer, ms", "Ratio")
    for name, function, dtype, shape, axis, order in cases():
        if any(fnmatch(name, pattern) for pattern in arguments.patterns):
            x = np.random.default_rng(1).normal(0, 5000 if dtype == "i16" else 1e8, shape)
            x = ORDERS[order](x.astype(TYPES[dtype]))
            ours, theirs = times(function, x, axis, arguments.device)
            compared = (
                ("", "") if theirs is None else (f"{theirs * 1e3:.3f}", f"{theirs / ours:.2f}x")
            )
            row(name, f"{ours * 1e3:.3f}", *compared)


if __name__ == "__main__":
    main()
