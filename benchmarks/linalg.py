"""Factorisations beside NumPy, or on CUDA beside PyTorch: `python -m benchmarks.linalg`."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import isobit
from benchmarks.common import header, processor, row, seconds

FUNCTIONS = "solve inv slogdet cholesky qr lstsq eigh eigvalsh svd svdvals".split()
STACK = 100_000


def operands(name: str, shape: tuple[int, ...], dtype: str) -> list[Any]:
    rng = np.random.default_rng(0)
    a: Any = rng.normal(size=shape) + (1j * rng.normal(size=shape) if "complex" in dtype else 0)
    if name in ("cholesky", "eigh", "eigvalsh"):
        a = a + a.mT.conj() + (4 * shape[-1] + 20) * np.eye(shape[-1])
    sides = [rng.normal(size=(*shape[:-1], 1))] if name in ("solve", "lstsq") else []
    return [each.astype(dtype) for each in (a, *sides)]


def finished(call: Callable[[], object], wait: Callable[[], object]) -> None:
    call()
    wait()


def compared(name: str, shape: tuple[int, ...], dtype: str, device: str | None) -> str:
    """How many times as fast as its peer isobit is, and its time."""
    arrays = operands(name, shape, dtype)
    peer: Any = np.linalg
    wait: Callable[[], object] = tuple
    if device:
        import torch

        arrays = [torch.from_numpy(each).cuda() for each in arrays]
        peer = torch.linalg
        wait = torch.cuda.synchronize
    ours = seconds(partial(finished, partial(getattr(isobit, name), *arrays), wait))
    theirs = seconds(partial(finished, partial(getattr(peer, name), *arrays), wait))
    # OpenBLAS's threads spin for a while after a call.
    time.sleep(0.15)
    return f"{theirs / ours:.2f}x, {ours * 1e3:.3g} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", default=FUNCTIONS)
    parser.add_argument("--orders", type=int, nargs="*", default=[32, 64, 128, 500, 1000, 2000])
    parser.add_argument("--small", type=int, nargs="*", default=[2, 3, 4, 8, 16])
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--device", choices=["cuda"])
    options = parser.parse_args()
    measure = partial(compared, dtype=options.dtype, device=options.device)
    print(processor())
    header("Order", *map(str, options.orders))
    for name in options.functions:
        row(name, *(measure(name, (n, n)) for n in options.orders))
    header(f"{STACK:,} of order", *map(str, options.small))
    for name in sorted({"solve", "inv", "slogdet", "cholesky"} & {*options.functions}):
        row(name, *(measure(name, (STACK, n, n)) for n in options.small))


if __name__ == "__main__":
    main()
