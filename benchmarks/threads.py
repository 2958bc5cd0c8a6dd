"""The speed-up from one thread to sixteen, or to as many as there are cores, beside Numba's."""

import argparse
from functools import partial

import numba
import numpy as np

import isobit
from benchmarks.avx2 import parse_options
from benchmarks.common import header, processor, row, seconds
from benchmarks.cpu import with_numba
from benchmarks.workloads import EXPRESSIONS, RANGES, names

WORKLOADS = ("triad", "exp", "black-scholes", "sum-fused")
POWERS = (14, 18, 23)


def main() -> None:
    parse_options(argparse.ArgumentParser(description=__doc__))
    random = np.random.default_rng(1)
    counts = [count for count in (1, 2, 4, 8, 16) if count <= numba.get_num_threads()]
    print(f"{processor()}. f64. Nanoseconds an element on one thread, and the speed-up on more.")
    header("Workload", "Library", *(f"{count}" for count in counts))
    for workload in WORKLOADS:
        expression = EXPRESSIONS[workload]
        for power in POWERS:
            arrays = {name: random.uniform(*RANGES[name], 1 << power) for name in names(expression)}
            out = isobit.evaluate(expression, arrays)
            ours = partial(isobit.evaluate, expression, arrays, out=out)
            theirs = with_numba(True, expression, arrays, np.empty_like(out))
            np.testing.assert_allclose(theirs(), out, 1e-9, 1e-9)
            times = {"isobit": [seconds(partial(ours, threads=count)) for count in counts]}
            times["Numba"] = []
            for count in counts:
                numba.set_num_threads(count)
                times["Numba"].append(seconds(theirs))
            for library, (alone, *shared) in times.items():
                speed_ups = (f"{alone / each:.1f}x" for each in shared)
                row(f"{workload}, 2^{power}", library, f"{alone * 1e9 / 2**power:.2f}", *speed_ups)


if __name__ == "__main__":
    main()
