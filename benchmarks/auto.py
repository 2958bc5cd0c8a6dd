"""`auto` beside the CPU and a CUDA device, on host arrays of 10^2 to 10^8 elements, once warm."""

import time
from functools import partial

import numpy as np

import isobit
from benchmarks.common import header, processor, row, seconds
from benchmarks.workloads import EXPRESSIONS, RANGES

CASES = [("triad", None), ("black-scholes", None), ("black-scholes", 2)]


def main() -> None:
    random = np.random.default_rng(1)
    everything = {name: random.uniform(*bounds, 10**8) for name, bounds in RANGES.items()}
    out = np.zeros(10**8)
    print(f"{processor()}. f64; milliseconds on the CPU / on the GPU, and `auto` over the better.")
    header("Elements", *(f"{name}, {threads or 'all'} threads" for name, threads in CASES))
    for power in range(2, 9):
        arrays, cells = {name: x[: 10**power] for name, x in everything.items()}, []
        for name, threads in CASES:
            run = partial(
                isobit.evaluate, EXPRESSIONS[name], arrays, out=out[: 10**power], threads=threads
            )
            start = time.perf_counter()
            while time.perf_counter() - start < 0.6:
                run(device="auto")
            cpu, gpu, auto = (
                seconds(partial(run, device=each)) for each in ("cpu", "cuda", "auto")
            )
            cells.append(f"{cpu * 1e3:.3g} / {gpu * 1e3:.3g} ({auto / min(cpu, gpu):.2f}x)")
        row(f"10^{power}", *cells)


if __name__ == "__main__":
    main()
