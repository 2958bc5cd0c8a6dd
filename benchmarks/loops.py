"""Loops, recurrences and random numbers beside Numba, NumPy, SciPy and pandas; on a GPU, PyTorch.

Numba's loops take all cores where they have several lines. Patterns such as 'GARCH*' choose rows.
"""

import argparse
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial
from typing import Any

import numpy as np

import isobit
from benchmarks.common import header, processor, row, seconds

MANDELBROT = """_x, _y, n = iterate(
    lambda x, y, n: (x*x - y*y + a, 2*x*y + b, n + 1), (0, 0, 0), 200, lambda x, y, n: x*x + y*y > 4
)"""
COMPLEX_MANDELBROT = """_c = complex(a, b)
_z, n = iterate(lambda z, n: (z*z + _c, n + 1), (0, 0), 200, lambda z, n: abs(z) > 2)"""
GARCH = "scan(lambda v, r: 1e-6 + 0.1*r*r + 0.85*v, 1e-4, r, axis=axis)"
STEPS = 252
DRIFT, SHOCK = 0.03 / STEPS, 0.2 / STEPS**0.5
ASIAN = f"""_growth = exp({DRIFT} + {SHOCK} * normal(1, (paths, {STEPS})))
_last, _total = fold(lambda s, total, g: (s * g, total + s * g), (100, 0), _growth)
mean(maximum(_total / {STEPS} - 100, 0))"""

Case = tuple[str, str, dict[str, Any], str, Callable[[], object]]
"""A row's name, its formula and inputs, and its peer's name and call."""


def plane() -> dict[str, Any]:
    return {"a": np.linspace(-2, 0.7, 1000), "b": np.linspace(-1.2, 1.2, 1000)[:, None]}


def returns(*shape: int) -> Any:
    return isobit.normal(1, shape, scale=0.01, device="cpu")


def asian_in_numpy(paths: int) -> float:
    """In blocks that stay in the cache, which is quicker than whole."""
    rng = np.random.default_rng(1)
    total = 0.0
    for _ in range(paths // 250):
        steps = DRIFT + SHOCK * rng.standard_normal((250, STEPS))
        total += np.maximum(100 * np.exp(steps.cumsum(1)).mean(1) - 100, 0).sum()
    return total / paths


def on_cpu(paths: int) -> Iterator[Case]:
    import numba
    import pandas as pd
    from scipy import signal

    parallel = numba.njit(parallel=True)

    def mandelbrot(a: Any, b: Any) -> Any:
        turns = np.empty((len(b), len(a)), np.int64)
        for i in numba.prange(len(b)):
            for j in range(len(a)):
                x, y, n = 0.0, 0.0, 0
                while n < 200 and x * x + y * y <= 4:
                    x, y, n = x * x - y * y + a[j], 2 * x * y + b[i, 0], n + 1
                turns[i, j] = n
        return turns

    def garch_along(r: Any, out: Any) -> None:
        for i in numba.prange(len(r)):
            v = 1e-4
            for t in range(r.shape[1]):
                out[i, t] = v = 1e-6 + 0.1 * r[i, t] * r[i, t] + 0.85 * v

    def garch_down(r: Any, out: Any) -> None:
        v = np.full(r.shape[1], 1e-4)
        for t in range(len(r)):
            for i in range(r.shape[1]):
                out[t, i] = v[i] = 1e-6 + 0.1 * r[t, i] * r[t, i] + 0.85 * v[i]

    def garch(loop: Any, r: Any) -> None:
        loop(r, np.empty_like(r))

    for name, text in ("Mandelbrot", MANDELBROT), ("Mandelbrot, complex", COMPLEX_MANDELBROT):
        yield name, text, plane(), "Numba", partial(parallel(mandelbrot), **plane())
    for shape, axis in ((1, 2_000_000), 1), ((1000, 2500), 1), ((8, 250_000), 1), ((2500, 1000), 0):
        r = returns(*shape)
        peer = partial(garch, parallel(garch_along) if axis else numba.njit(garch_down), r)
        yield f"GARCH {shape}, axis {axis}", GARCH, {"r": r, "axis": axis}, "Numba", peer
    yield f"Asian, {paths} paths", ASIAN, {"paths": paths}, "NumPy", partial(asian_in_numpy, paths)
    rng = np.random.default_rng(1)
    count = 2_000_000
    yield "uniform", f"uniform(1, {count})", {}, "NumPy", partial(rng.random, count)
    yield "normal", f"normal(1, {count})", {}, "NumPy", partial(rng.standard_normal, count)
    yield "integers", f"integers(1, {count}, 9)", {}, "NumPy", partial(rng.integers, 9, size=count)
    x = 1 + returns(count)
    series = pd.Series(np.where(x > 1.01, np.nan, x))
    gaps = {"x": series.to_numpy()}
    b, a = signal.butter(4, 0.2)
    yield "cumprod", "cumprod(x)", {"x": x}, "NumPy", x.cumprod
    yield "ewm_mean", "ewm_mean(x, span=20)", gaps, "pandas", series.ewm(span=20).mean
    yield "ffill", "ffill(x)", gaps, "pandas", series.ffill
    text = "rolling_mean(x, 20, min_periods=5)"
    yield "rolling_mean", text, gaps, "pandas", series.rolling(20, 5).mean
    names = {"b": b, "a": a, "x": x}
    yield "lfilter", "lfilter(b, a, x)", names, "SciPy", partial(signal.lfilter, b, a, x)


def on_gpu(paths: int) -> Iterator[Case]:
    import torch

    def mandelbrot(a: Any, b: Any) -> Any:
        c = a + 1j * b
        z, turns = torch.zeros_like(c), torch.zeros_like(c, dtype=torch.int64)
        for _ in range(200):
            stays = z.abs() <= 2
            z = torch.where(stays, z * z + c, z)
            turns += stays
        return turns

    def garch(r: Any, axis: int) -> Any:
        steps = [torch.full_like(r.select(axis, 0), 1e-4)]
        for element in r.unbind(axis):
            steps.append(1e-6 + 0.1 * element * element + 0.85 * steps[-1])
        return torch.stack(steps[1:], axis)

    def asian() -> Any:
        steps = DRIFT + SHOCK * torch.randn(paths, STEPS, dtype=torch.float64, device="cuda")
        return (100 * steps.cumsum(1).exp().mean(1) - 100).clamp(min=0).mean()

    points = {name: torch.from_numpy(x).cuda() for name, x in plane().items()}
    yield "Mandelbrot", MANDELBROT, points, "PyTorch", partial(mandelbrot, **points)
    for shape, axis in ((100_000, 252), 1), ((252, 100_000), 0):
        names: dict[str, Any] = {"r": torch.from_numpy(returns(*shape)).cuda(), "axis": axis}
        yield f"GARCH {shape}, axis {axis}", GARCH, names, "PyTorch", partial(garch, **names)
    yield f"Asian, {paths} paths", ASIAN, {"paths": paths}, "PyTorch", asian
    x = torch.zeros(1 << 26, dtype=torch.float64, device="cuda")
    yield "normal", "x + normal(1, len(x))", {"x": x}, "PyTorch", lambda: x + torch.randn_like(x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--paths", type=int, default=1_000_000)
    options = parser.parse_args()
    if options.device == "cuda":
        from benchmarks.gpu import torch_seconds

        cases, time = on_gpu(options.paths), torch_seconds
    else:
        cases, time = on_cpu(options.paths), seconds
        print(processor())
    header("Case", "isobit, ms", "Peer", "Peer, ms", "Ratio")
    for name, text, names, peer, call in cases:
        if any(fnmatch(name, pattern) for pattern in options.patterns):
            ours = time(partial(isobit.evaluate, text, names, device=options.device))
            theirs = time(call)
            row(name, f"{1e3 * ours:.2f}", peer, f"{1e3 * theirs:.2f}", f"{theirs / ours:.2f}")


if __name__ == "__main__":
    main()
