"""Fourier transforms beside the faster of NumPy and SciPy, or on a GPU beside PyTorch.

Patterns such as 'rfft*' choose rows by their names.
"""

import argparse
from fnmatch import fnmatch
from functools import partial
from typing import Any

import numpy as np
import scipy.fft

import isobit
from benchmarks.common import Timings, header, processor, row, seconds

LENGTHS = (1000, 1009, 1024, 4096, 10_007, 1 << 16, 100_003, 10**6, 1 << 20, 10**7, 9_999_991)
BATCHES = ((131_072, 8), (16_384, 64), (10_000, 97), (4096, 256), (1000, 1000), (1000, 1009))
GRIDS = ((100, 100), (1024, 1024), (2000, 3000), (100, 100, 100), (128, 128, 128))
CASES = [
    (name + suffix, dtype, shape)
    for name, dtype in (("fft", "c128"), ("fft", "c64"), ("rfft", "f64"), ("rfft", "f32"))
    for suffix, shapes in (("", [(length,) for length in LENGTHS]), ("", BATCHES), ("n", GRIDS))
    for shape in shapes
]
TYPES = {"c128": "complex128", "c64": "complex64", "f64": "float64", "f32": "float32"}


def noise(dtype: str, shape: tuple[int, ...]) -> Any:
    parts = np.random.default_rng(1).uniform(-1, 1, (2, *shape))
    return (parts[0] + 1j * parts[1] if dtype.startswith("c") else parts[0]).astype(TYPES[dtype])


def on_cpu(name: str, dtype: str, shape: tuple[int, ...]) -> tuple[float, float, str]:
    """Our seconds, and those of the fastest peer with its name."""
    x = noise(dtype, shape)
    ours = partial(getattr(isobit, name), x, device="cpu")
    peers = {
        "NumPy": partial(getattr(np.fft, name), x),
        "SciPy": partial(getattr(scipy.fft, name), x),
        "SciPy with workers": partial(getattr(scipy.fft, name), x, workers=-1),
    }
    wanted = peers["SciPy"]()
    assert np.abs(ours() - wanted).max() < 1e-5 * np.abs(wanted).max()
    times = {peer: seconds(call) for peer, call in peers.items()}
    fastest = min(times, key=times.__getitem__)
    return seconds(ours), times[fastest], fastest


def on_gpu(
    timings: Timings, device: str, name: str, dtype: str, shape: tuple[int, ...]
) -> tuple[float, float, str]:
    """The same for arrays that are on the card already."""
    import torch

    from benchmarks.gpu import torch_seconds

    ours = timings(device, f"{name}(x)", [f"x={dtype},{'x'.join(map(str, shape))},-1,1"])
    x = torch.from_numpy(noise(dtype, shape)).cuda()
    return ours, torch_seconds(partial(getattr(torch.fft, name), x)), "PyTorch"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="the rows to time")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or opencl")
    options = parser.parse_args()
    measure = on_cpu if options.device == "cpu" else partial(on_gpu, Timings(), options.device)
    print(f"{processor()}, on {options.device}. Microseconds a call.")
    header("Work", "isobit", "Fastest peer", "Ratio")
    for name, dtype, shape in CASES:
        title = f"{name}, {dtype}, {' x '.join(f'{extent:,}' for extent in shape)}"
        if any(fnmatch(title, pattern) for pattern in options.patterns):
            ours, theirs, peer = measure(name, dtype, shape)
            row(title, f"{ours * 1e6:,.1f}", f"{theirs * 1e6:,.1f} {peer}", f"{theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
