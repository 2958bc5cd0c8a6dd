"""Expressions on the CPU, called from Python, beside NumPy, numexpr, Numba and JAX.

Every library is compiled beforehand, uses all cores, and reuses its output where it can. A row is
judged against its own fastest peer. Small arrays are timed in bursts of calls, each after a pause.
"""

import argparse
import math
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import numba
import numexpr
import numpy as np
import scipy.special

import isobit
from benchmarks.avx2 import parse_options
from benchmarks.common import burst_seconds, chart, geometric_mean, header, processor, row, seconds
from benchmarks.workloads import EXPRESSIONS, RANGES, names, with_numbers

# Arrays of up to this many elements are timed in bursts.
SMALL = 1 << 14

Arrays = dict[str, Any]
Call = Callable[[], Any]


def with_numpy(expression: str, arrays: Arrays, out: Any) -> Call:
    space = {**vars(np), "erf": scipy.special.erf, **arrays, "out": out}
    one_call = {"a**c": "power(a, c, out=out)"}
    one_call |= {f"{f}({x})": f"{f}({x}, out=out)" for f in ("floor", "exp", "sin") for x in arrays}
    call: Call = eval(f"lambda: {one_call.get(expression, expression)}", space)
    return call


def with_numexpr(expression: str, arrays: Arrays, out: Any) -> Call | None:
    if "erf" in expression:
        return None
    # As variables of the arrays' type, so that f32 stays f32.
    text, numbers = with_numbers(expression)
    operands = arrays | {name: out.dtype.type(number) for name, number in numbers.items()}
    return partial(numexpr.evaluate, text, local_dict=operands, out=out if out.ndim else None)


@cache
def numba_loop(expression: str, dtype: Any, parallel: bool) -> Any:
    text, numbers = with_numbers(expression)
    used = names(expression)
    body = f"total += {text[3:]}" if text.startswith("sum(") else f"out[i] = {text}"
    source = (
        f"def loop(out, {', '.join(f'all_{name}' for name in used)}):\n"
        f"    total = zero\n"
        f"    for i in prange(len(all_{used[0]})):\n"
        + "".join(f"        {name} = all_{name}[i]\n" for name in used)
        + f"        {body}\n"
        f"    return {'total' if text.startswith('sum(') else 'out'}\n"
    )
    space = {**vars(np), "erf": math.erf, "prange": numba.prange, "zero": dtype.type(0)}
    space |= {name: dtype.type(number) for name, number in numbers.items()}
    exec(source, space)
    return numba.njit(parallel=parallel, error_model="numpy")(space["loop"])


def with_numba(parallel: bool, expression: str, arrays: Arrays, out: Any) -> Call:
    return partial(numba_loop(expression, out.dtype, parallel), out, *arrays.values())


def with_jax(expression: str, arrays: Arrays, out: Any) -> Call:
    space = {**vars(jax.numpy), "erf": jax.scipy.special.erf}
    function = eval(f"lambda _, {', '.join(arrays)}: {expression}", space)
    # The first operand is the last result, whose memory is given back for the next one.
    compiled = jax.jit(function, donate_argnums=0, keep_unused=True)
    operands, last = [jax.numpy.array(x) for x in arrays.values()], [jax.numpy.array(out)]

    def call() -> Any:
        last[0] = compiled(last[0], *operands).block_until_ready()
        return last[0]

    return call


PEERS: dict[str, Callable[[str, Arrays, Any], Call | None]] = {
    "NumPy": with_numpy,
    "numexpr": with_numexpr,
    "Numba": partial(with_numba, False),
    "Numba (parallel)": partial(with_numba, True),
    "JAX": with_jax,
}


def compare(
    expression: str, everything: Arrays, timer: Callable[[Call], float]
) -> tuple[float, float, str]:
    """Our seconds, the fastest peer's, and its name."""
    arrays = {name: everything[name] for name in names(expression)}
    ours = isobit.evaluate(expression, arrays)
    out, times = np.empty_like(ours), {}
    for name, peer in PEERS.items():
        if call := peer(expression, arrays, out):
            # A plain f32 sum of millions of terms loses several digits.
            tolerance = 1e-9 if ours.itemsize == 8 else 2e-3 if ours.ndim else 0.1
            some = np.ravel(call())[:: 1 + ours.size // 4096]
            np.testing.assert_allclose(
                some, ours.ravel()[:: 1 + ours.size // 4096], tolerance, tolerance
            )
            times[name] = timer(call)
    evaluate, fastest = isobit.evaluate, min(times, key=times.__getitem__)
    return timer(lambda: evaluate(expression, arrays, out=out)), times[fastest], fastest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steady", action="store_true", help="time small arrays with no pauses")
    parser.add_argument("--chart", type=Path, help="write the ratios to this SVG file")
    options = parse_options(parser)
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    random = np.random.default_rng(1)
    columns = {
        f"{np.dtype(dtype).name.replace('loat', '')}, 2^{power}": {
            name: random.uniform(*bounds, 1 << power).astype(dtype)
            for name, bounds in RANGES.items()
        }
        for power in (14, 23)
        for dtype in (np.float32, np.float64)
    }
    print(
        f"{processor()}. Nanoseconds an element; the fastest peer's time over ours, and its name."
    )
    header("Workload", *columns)
    ratios: dict[str, dict[str, float]] = {column: {} for column in columns}
    for workload, expression in EXPRESSIONS.items():
        cells = []
        for column, arrays in columns.items():
            in_bursts = len(arrays["a"]) <= SMALL and not options.steady
            timer = burst_seconds if in_bursts else seconds
            ours, theirs, peer = compare(expression, arrays, timer)
            ratios[column][workload] = theirs / ours
            cells.append(
                f"{ours / len(arrays['a']) * 1e9:.2f} ({theirs / ours:.2f}x {peer.split()[0]})"
            )
        row(workload, *cells)
    row(
        "**geometric mean**", *(f"{geometric_mean(each.values()):.2f}x" for each in ratios.values())
    )
    row("**least**", *(f"{min(each.values()):.2f}x" for each in ratios.values()))
    if options.chart:
        bars = [(f"{name}, {column}", x) for column in ratios for name, x in ratios[column].items()]
        chart(options.chart, "CPU: the fastest peer's time over isobit's", bars)


if __name__ == "__main__":
    main()
