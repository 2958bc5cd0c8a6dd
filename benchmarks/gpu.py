"""Kernels on an NVIDIA GPU through CUDA and OpenCL, beside a device copy and PyTorch.

The arrays have 2^27 elements and are on the card already. A time is the wall clock over several
runs and one wait, for every library.
"""

import argparse
import ctypes
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.common import Timings, chart, header, row, seconds
from benchmarks.workloads import EXPRESSIONS, RANGES, inputs, names

COUNT = 1 << 27
TYPES = {"f32": torch.float32, "f64": torch.float64}
APIS = ("cuda", "opencl")
# Each formula, and how many arrays it reads and writes.
STREAMING = {
    **{f"{name}(c)": 2 for name in ("floor", "exp", "log", "sin", "tanh", "erf")},
    "zeros_like(c)": 1,
    "sum(c)": 1,
    "dot(a, c)": 2,
    "nrm2(c)": 1,
}


def torch_seconds(call: Callable[[], object]) -> float:
    def ten() -> None:
        for _ in range(10):
            call()
        torch.cuda.synchronize()

    return seconds(ten, batches=5) / 10


def random(name: str, dtype: str) -> Any:
    return torch.empty(COUNT, dtype=TYPES[dtype], device="cuda").uniform_(*RANGES[name])


def cublas_nrm2(dtype: str) -> float:
    """PyTorch never calls cuBLAS's nrm2, so this calls the library that PyTorch has loaded."""
    library = ctypes.CDLL(f"libcublas.so.{str(torch.version.cuda).split('.')[0]}")
    function = library[f"cublas{'S' if dtype == 'f32' else 'D'}nrm2_v2"]
    x, result, handle = random("c", dtype), random("c", dtype)[:1], ctypes.c_void_p()
    library.cublasCreate_v2(ctypes.byref(handle))
    library.cublasSetPointerMode_v2(handle, 1)
    places = [ctypes.c_void_p(tensor.data_ptr()) for tensor in (x, result)]
    time = torch_seconds(lambda: function(handle, COUNT, places[0], 1, places[1]))
    torch.testing.assert_close(result[0], x.norm(), rtol=1e-4, atol=0)
    return time


def bandwidths(timings: Timings) -> None:
    columns = [(dtype, api) for dtype in TYPES for api in APIS]
    header("Share of a copy's bandwidth", *(f"{dtype} {api}" for dtype, api in columns))
    copies = {dtype: timings("cuda", "memcpy", inputs("c", dtype, COUNT)) for dtype in TYPES}
    speeds = {
        dtype: 2 * COUNT * TYPES[dtype].itemsize / time / 1e9 for dtype, time in copies.items()
    }
    row("device copy, GB/s", *(f"{speeds[dtype]:.0f}" for dtype, _ in columns))
    for formula, arrays in STREAMING.items():
        times = [timings(api, formula, inputs(formula, dtype, COUNT)) for dtype, api in columns]
        shares = [
            copies[dtype] * arrays / 2 / time
            for (dtype, _), time in zip(columns, times, strict=True)
        ]
        row(f"`{formula}`", *(f"{share:.0%}" for share in shares))
    theirs = {dtype: copies[dtype] / 2 / cublas_nrm2(dtype) for dtype in TYPES}
    row("cuBLAS nrm2", *(f"{theirs[dtype]:.0%}" if api == "cuda" else "" for dtype, api in columns))
    turned = [
        copies[dtype] / timings(api, "c", [f"c={dtype},8192x16384,0,1,T"]) for dtype, api in columns
    ]
    row("transposing copy", *(f"{share:.0%}" for share in turned))


def expressions(timings: Timings) -> list[tuple[str, float]]:
    header("Workload", "CUDA, ms", "OpenCL, ms", "PyTorch eager", "`torch.compile`")
    bars = []
    for dtype in TYPES:
        arrays = {name: random(name, dtype) for name in RANGES}
        for workload, expression in EXPRESSIONS.items():
            used = names(expression)
            eager = eval(f"lambda {', '.join(used)}: {expression}", dict(vars(torch)))
            calls = [
                partial(each, *(arrays[name] for name in used))
                for each in (eager, torch.compile(eager))
            ]
            torch.testing.assert_close(calls[0](), calls[1](), rtol=1e-3, atol=1e-3)
            cuda, opencl = (
                timings(api, expression, inputs(expression, dtype, COUNT)) for api in APIS
            )
            ratios = [torch_seconds(call) / cuda for call in calls]
            row(
                f"{workload}, {dtype}",
                f"{cuda * 1e3:.3f}",
                f"{opencl * 1e3:.3f}",
                *(f"{x:.2f}x" for x in ratios),
            )
            bars.append((f"{workload}, {dtype}", ratios[1]))
    return bars


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, help="write the ratios to this SVG file")
    parser.add_argument("--bandwidths", action="store_true", help="stop after the first table")
    options, timings = parser.parse_args(), Timings()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}.")
    bandwidths(timings)
    if not options.bandwidths:
        bars = expressions(timings)
        if options.chart:
            chart(options.chart, "GPU: torch.compile's time over isobit's", bars)


if __name__ == "__main__":
    main()
