"""The cost of a call from Python, beside numexpr's: `python -m benchmarks.calls`."""

import itertools
import statistics
import time
import timeit
from typing import Any

import numexpr
import numpy as np

import isobit
import isobit.numexpr
from benchmarks.workloads import EXPRESSIONS, RANGES

FORMULA = "2*a + 3*b"
SIZE = 100
_serial = itertools.count(4)


def cached(statement: str, names: dict[str, Any]) -> float:
    """Microseconds for a statement that has run before: the best of many short trials."""
    return 1e6 * min(timeit.repeat(statement, number=1000, repeat=30, globals=names)) / 1000


def first(evaluate: Any, template: str, arrays: dict[str, Any]) -> float:
    """Microseconds for a formula that has never been seen: the median of many."""
    times = []
    for _ in range(200):
        text, start = template.format(next(_serial)), time.perf_counter()
        evaluate(text, arrays)
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def main() -> None:
    """Prints a Markdown table."""
    a, b, out = np.random.default_rng(1).random((3, SIZE))
    arrays = {"a": a, "b": b}
    names = {**arrays, "arrays": arrays, "out": out, "text": FORMULA}
    ours = names | {"evaluate": isobit.evaluate, "kernel": isobit.compile(FORMULA)}
    theirs = names | {"evaluate": numexpr.evaluate, "kernel": numexpr.NumExpr(FORMULA)}
    layer = names | {"evaluate": isobit.numexpr.evaluate}
    rows = [
        (f"`{call}`", cached(call, ours), cached(call, theirs))
        for call in ("evaluate(text, arrays)", "evaluate(text, arrays, out=out)", "evaluate(text)")
    ]
    compiled = (
        cached("kernel(arrays, out=out)", ours),
        cached("kernel(a, b, out=out, ex_uses_vml=False)", theirs),
    )
    rows.append(("a compiled kernel, with `out`", *compiled))
    rows.append(("`isobit.numexpr.evaluate`", cached("evaluate(text, arrays)", layer), rows[0][2]))
    for template in "2*a + {}*b", "where(a > b, exp(-a*a/{}), sin(b)**2 + log(a + 1)/sqrt(b))":
        times = (first(module.evaluate, template, arrays) for module in (isobit, numexpr))
        rows.append((f"first call of `{template.format(3)}`", next(times), next(times)))
    print(f"| `{FORMULA}` on {SIZE} f64, microseconds | isobit | numexpr |\n| --- | ---: | ---: |")
    for label, our_time, their_time in rows:
        print(f"| {label} | {our_time:.2f} | {their_time:.2f} |")
    random = np.random.default_rng(1)
    for size in SIZE, 1 << 14:
        prices = {name: random.uniform(*bounds, size) for name, bounds in RANGES.items()}
        taken = first(isobit.evaluate, EXPRESSIONS["black-scholes"] + " + {}", prices)
        print(f"| first call of Black-Scholes on {size} f64 | {taken:.2f} | has no `erf` |")


if __name__ == "__main__":
    main()
