"""The time of a call from Python on small CUDA tensors, beside eager PyTorch's.

Each figure is the mean over the best burst of calls, which ends with a wait for the device. The
bursts of all rows take turns, because the host's speed drifts.
"""

from collections.abc import Callable

import torch

import isobit
from benchmarks.common import batch, header, row

COUNT = 1000
BURST = 200
ROUNDS = 40


def microseconds(call: Callable[[], object]) -> float:
    def burst() -> None:
        for _ in range(BURST):
            call()
        torch.cuda.synchronize()

    return batch(burst, 1) / BURST * 1e6


def main() -> None:
    a = torch.randn(COUNT, device="cuda")
    out = torch.empty_like(a)
    long = torch.randn(100 * COUNT, device="cuda")
    kernel = isobit.compile("a + a")
    cases: dict[str, tuple[Callable[[], torch.Tensor], Callable[[], torch.Tensor]]] = {
        '`evaluate("a + a")`': (lambda: isobit.evaluate("a + a", {"a": a}), lambda: a + a),
        "a compiled kernel": (lambda: kernel(a=a), lambda: a + a),
        "the same, with `out`": (lambda: kernel(a=a, out=out), lambda: torch.add(a, a, out=out)),
        "`isobit.add(a, a)`": (lambda: isobit.add(a, a), lambda: a + a),
        "`isobit.sum(a)`": (lambda: isobit.sum(a), a.sum),
        "`isobit.sum(a, axis=0)`": (lambda: isobit.sum(a, axis=0), lambda: a.sum(0)),
        f"`cumsum(x - mean(x))`, {len(long):,}": (
            lambda: isobit.evaluate("cumsum(x - mean(x))", {"x": long}),
            lambda: (long - long.mean()).cumsum(0),
        ),
    }
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}.")
    header(f"A call on {COUNT:,} f32", "isobit, µs", "PyTorch, µs", "Ratio")
    for ours, theirs in cases.values():
        torch.testing.assert_close(ours().clone(), theirs(), rtol=1e-3, atol=1e-2)
    calls = [call for pair in cases.values() for call in pair]
    rounds = [[microseconds(call) for call in calls] for _ in range(ROUNDS)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, own, other in zip(cases, best[::2], best[1::2], strict=True):
        row(name, f"{own:.1f}", f"{other:.1f}", f"{other / own:.2f}x")


if __name__ == "__main__":
    main()
