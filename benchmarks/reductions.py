"""Reductions and windows on the CPU at 2^23 elements: beside their peers, and at their worst."""

import os
from collections.abc import Callable
from typing import Any

for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(setting, None)

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import polars as pl  # noqa: E402
import scipy.linalg.blas  # noqa: E402

import isobit  # noqa: E402
from benchmarks.common import header, processor, row, seconds  # noqa: E402

COUNT = 1 << 23
RANDOM = np.random.default_rng(1)


def ours(formula: str, **arrays: Any) -> tuple[Any, float]:
    """The result, and the nanoseconds an element, with a new output each time as the peers have."""
    result = isobit.evaluate(formula, arrays)
    return result, seconds(lambda: isobit.evaluate(formula, arrays)) / COUNT * 1e9


def compare(formula: str, x: Any, peers: dict[str, Callable[[], Any]]) -> None:
    result, time = ours(formula, x=x)
    for call in peers.values():
        np.testing.assert_allclose(np.ravel(call())[-99:], np.ravel(result)[-99:], 1e-2)
    times = {name: seconds(call) / COUNT * 1e9 for name, call in peers.items()}
    peer = min(times, key=times.__getitem__)
    row(
        f"`{formula}`, {x.dtype}",
        f"{time:.2f}",
        f"{times[peer]:.2f} {peer}",
        f"{times[peer] / time:.2f}x",
    )


def beside_peers(x: Any) -> None:
    nrm2 = scipy.linalg.blas.get_blas_funcs("nrm2", (x,))
    compare("nrm2(x)", x, {"OpenBLAS": lambda: nrm2(x)})
    compare("std(x)", x, {"NumPy": x.std})
    compare("cumsum(x)", x, {"NumPy": x.cumsum})
    for window in (100, 10_000):
        frame, series = pd.Series(x).rolling(window), pl.Series(x)
        for name, more in (("mean", ""), ("std", ", ddof=1")):
            polars = getattr(series, f"rolling_{name}")
            peers = {"pandas": getattr(frame, name), "polars": lambda f=polars, w=window: f(w)}
            compare(f"rolling_{name}(x, {window}{more})", x, peers)


def inputs(dtype: Any) -> dict[str, Any]:
    """Usual data first, then data that is made to defeat each fast pass."""
    facts, usual = np.finfo(dtype), RANDOM.uniform(50, 150, COUNT)
    spread = np.ldexp(
        RANDOM.uniform(-1, 1, COUNT), RANDOM.integers(facts.minexp, facts.maxexp, COUNT)
    )
    halfway = np.ldexp(spread, -np.frexp(spread)[1] // 2)
    kinds = {
        "usual": usual,
        "constant": np.full(COUNT, 0.1),
        "small integers": RANDOM.integers(0, 10, COUNT),
        "every exponent": spread,
        "half the exponents": halfway,
        "cancelling pairs": np.repeat(spread[::2], 2) * np.tile([1, -1], COUNT // 2),
        "subnormal": usual * facts.smallest_subnormal * 1000,
        "1% infinite": np.where(RANDOM.random(COUNT) < 0.01, np.inf, usual),
    }
    return {name: x.astype(dtype) for name, x in kinds.items()}


def at_their_worst(dtype: Any) -> None:
    kinds, keys = inputs(dtype), RANDOM.integers(0, 1000, COUNT)
    whole = ["sum(x)", "dot(x, y)", "nrm2(x)", "std(x)"]
    for formula in [
        *whole,
        "cumsum(x)",
        "rolling_mean(x, 100)",
        "rolling_std(x, 100)",
        "group_sum(x, k)",
    ]:
        # The slow cases of the others take seconds, so they get an eighth of the data.
        part = slice(COUNT if formula in whole else COUNT // 8)
        y = kinds["half the exponents"]
        times = {
            name: ours(formula, x=x[part], y=(y if "exponent" in name else x)[part], k=keys[part])[
                1
            ]
            for name, x in kinds.items()
        }
        worst = max(times, key=times.__getitem__)
        easy = [f"{times[name] / times['usual']:.1f}x" for name in ("constant", "small integers")]
        usual = times["usual"] * COUNT / part.stop
        row(
            f"`{formula}`, {np.dtype(dtype)}",
            f"{usual:.2f}",
            *easy,
            f"{times[worst] / times['usual']:.1f}x ({worst})",
        )


def main() -> None:
    print(f"{processor()}. Nanoseconds an element.")
    header("Formula", "isobit", "Fastest peer", "Ratio")
    for dtype in (np.float32, np.float64):
        beside_peers(RANDOM.uniform(50, 150, COUNT).astype(dtype))
    header("Formula", "Usual", "Constant", "Small integers", "Worst")
    for dtype in (np.float32, np.float64):
        at_their_worst(dtype)


if __name__ == "__main__":
    main()
