"""Indices, einsum, convolve, interp and scatter beside NumPy, or on a GPU beside PyTorch.

python -m benchmarks.arrays [--device cuda]
"""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import isobit
from benchmarks.common import header, processor, row, seconds

COUNT = 1 << 21
CASES = [
    # isobit and NumPy read the first text. PyTorch reads the second, if it has the function.
    ("x[2:] - 2 * x[1:-1] + x[:-2]", "x[2:] - 2 * x[1:-1] + x[:-2]"),
    ("x[i] * 2", "x[i] * 2"),
    ("np.diff(x, 2)", "torch.diff(x, 2)"),
    ("np.roll(x, 5)", "torch.roll(x, 5)"),
    ("np.tile(a, (2, 2))", "torch.tile(a, (2, 2))"),
    ("np.repeat(x, 3)", "torch.repeat_interleave(x, 3)"),
    ("np.triu(a)", "torch.triu(a)"),
    ("np.einsum('ij,kj->ik', a, a, optimize=True)", "torch.einsum('ij,kj->ik', a, a)"),
    ("np.einsum('ij,ij->i', a, a)", "torch.einsum('ij,ij->i', a, a)"),
    ("np.convolve(x, w[:5], 'same')", "conv1d(x[None], w[None, None, :5], padding='same')"),
    ("np.convolve(x, w[:31], 'same')", "conv1d(x[None], w[None, None, :31], padding='same')"),
    ("np.convolve(x, w[:201], 'same')", "conv1d(x[None], w[None, None, :201], padding='same')"),
    ("np.interp(x, w, w)", None),
    ("scatter_add(w, j, x)", "w.index_add(0, j, x)"),
]


def scatter_add(x: Any, indices: Any, values: Any) -> Any:
    result = x.copy()
    np.add.at(result, indices, values)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    rng = np.random.default_rng(0)
    names: dict[str, Any] = {
        "x": rng.normal(size=COUNT),
        "a": rng.normal(size=(512, 512)),
        "w": np.sort(rng.normal(size=1000)),
        "i": rng.integers(COUNT, size=COUNT),
        "j": rng.integers(1000, size=COUNT),
    }
    tools: dict[str, Any] = {"np": np, "scatter_add": scatter_add}
    if device != "cpu":
        import torch

        names = {name: torch.from_numpy(value).to(device) for name, value in names.items()}
        tools = {"torch": torch, "conv1d": torch.nn.functional.conv1d}

    def milliseconds(call: Callable[[], object]) -> float:
        def finished() -> None:
            call()
            if device != "cpu":
                torch.cuda.synchronize()

        return 1e3 * seconds(finished, 3)

    print(processor() if device == "cpu" else isobit.devices())
    header("Formula", "isobit, ms", f"{'NumPy' if device == 'cpu' else 'PyTorch'}, ms", "Speed")
    for text, for_torch in CASES:
        ours = milliseconds(functools.partial(isobit.evaluate, text, names, device=device))
        if (peer := text if device == "cpu" else for_torch) is None:
            row(f"`{text}`", f"{ours:.3f}", "", "")
            continue
        theirs = milliseconds(functools.partial(eval, compile(peer, "", "eval"), tools | names))
        row(f"`{text}`", f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
