"""libisobit_blas.so beside OpenBLAS, through CBLAS in one process.

With --gpu: gemm through CLBlast's C API beside CLBlast, and gemm and gemv through CUDA beside
cuBLAS and a device copy. A ratio is the peer's time over isobit's.
"""

import argparse
import ctypes
import importlib.util
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from ctypes import byref, c_double, c_float, c_size_t, c_uint64, c_void_p
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import ROOT, Timings, chart, header, processor, row, seconds

# Each type's letter, and its names in NumPy and in C.
TYPES: dict[str, tuple[str, Any, Any]] = {
    "f32": ("s", np.float32, c_float),
    "f64": ("d", np.float64, c_double),
}
ROWS, COLUMNS, PLAIN, TRANSPOSED, LOWER, NON_UNIT, LEFT, RIGHT = (
    101,
    102,
    111,
    112,
    122,
    131,
    141,
    142,
)
Bars = list[tuple[str, float]]


def built(package: str, file: str) -> Path:
    subprocess.run(["cargo", "build", "--release", "-p", package], cwd=ROOT, check=True)
    return ROOT / "target/release" / file


def scipy_openblas() -> Path:
    spec = importlib.util.find_spec("scipy")
    assert spec and spec.origin, "install SciPy, or give --peer"
    return next((Path(spec.origin).parent.parent / "scipy.libs").glob("libscipy_openblas*"))


def cases(dtype: str) -> Iterator[tuple[str, str, float, Any, list[Any]]]:
    """Each title, routine, billions of operations or bytes, output, and arguments."""
    _, element, number = TYPES[dtype]
    pool = np.random.default_rng(0).random(1 << 26, dtype=element) - element(0.5)
    x, y, size = pool[: 1 << 25], pool[1 << 25 :], pool.itemsize
    one, zero = number(1), number(0)
    for m, n, k in [
        (2048,) * 3,
        (64,) * 3,
        (16, 2048, 2048),
        (2048, 16, 2048),
        (2048, 2048, 16),
        (64, 64, 65536),
    ]:
        c = np.zeros(m * n, element)
        arguments = [COLUMNS, PLAIN, PLAIN, m, n, k, one, x, m, y, k, zero, c, m]
        yield f"gemm {m} x {n} x {k}, GFLOP/s", "gemm", 2e-9 * m * n * k, c, arguments

    n = 2048
    c = np.zeros(n * n, element)
    yield (
        f"syrk {n}, GFLOP/s",
        "syrk",
        1e-9 * n**3,
        c,
        [COLUMNS, LOWER, PLAIN, n, n, one, x, n, zero, c, n],
    )
    # Near the identity, so that solving again and again neither overflows nor underflows.
    a = x[: n * n] * element(1e-4) + np.eye(n, dtype=element).ravel()
    for name, side in [("left", LEFT), ("right", RIGHT)]:
        b = y[: n * n].copy()
        arguments = [COLUMNS, side, LOWER, PLAIN, NON_UNIT, n, n, one, a, n, b, n]
        yield f"trsm {n}, {name}, GFLOP/s", "trsm", 1e-9 * n**3, b, arguments

    n = 8192
    for name, trans in [("plain", PLAIN), ("transposed", TRANSPOSED)]:
        c = np.zeros(n, element)
        arguments = [COLUMNS, trans, n, n, one, pool, n, y, 1, zero, c, 1]
        yield f"gemv {n}, {name}, GB/s", "gemv", 1e-9 * n * n * size, c, arguments
    n = len(x)
    yield "dot 2^25, GB/s", "dot", 2e-9 * n * size, None, [n, x, 1, y, 1]
    yield "axpy 2^25, GB/s", "axpy", 3e-9 * n * size, y[:4096], [n, number(0.5), x, 1, y, 1]


def on_cpu(ours: Path, peer: Path) -> Bars:
    # With these set, OpenBLAS would not choose the processor's best kernels.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    libraries, bars = [ctypes.CDLL(str(path)) for path in (ours, peer)], []
    print(f"{processor()}.")
    header("Routine", "isobit", "OpenBLAS", "Ratio")
    for dtype, (letter, _, number) in TYPES.items():
        for title, routine, work, output, arguments in cases(dtype):
            passed = [
                c_void_p(each.ctypes.data) if isinstance(each, np.ndarray) else each
                for each in arguments
            ]
            before, results, times = np.copy(output), [], []
            for library in libraries:
                symbol = f"cblas_{letter}{routine}"
                function = library[symbol if hasattr(library, symbol) else f"scipy_{symbol}"]
                function.restype = number if output is None else None
                if output is not None:
                    output[:] = before
                returned = function(*passed)
                results.append(np.copy(returned if output is None else output))
                times.append(seconds(partial(function, *passed)))
                # Idle threads spin for a while, and would slow the other library.
                time.sleep(0.15)
            got, wanted = results
            np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-3 * np.abs(wanted).max())
            ratio = times[1] / times[0]
            row(f"{letter}{title}", *(f"{work / each:.1f}" for each in times), f"{ratio:.2f}x")
            bars.append((f"{letter}{title.rpartition(',')[0]}", ratio))
    return bars


class OpenCl:
    """A queue on the first GPU, or on the first device if there is none."""

    def __init__(self) -> None:
        self.cl = ctypes.CDLL("libOpenCL.so.1")
        for name in ("clCreateContext", "clCreateCommandQueue", "clCreateBuffer"):
            getattr(self.cl, name).restype = c_void_p
        platforms, device = (c_void_p * 16)(), c_void_p()
        self.cl.clGetPlatformIDs(16, platforms, None)
        choices = [
            (c_void_p(each), c_uint64(kind))
            for kind in (4, 0xFFFFFFFF)
            for each in platforms
            if each
        ]
        if all(self.cl.clGetDeviceIDs(*choice, 1, byref(device), None) for choice in choices):
            raise SystemExit("there is no OpenCL device")
        self.context = c_void_p(self.cl.clCreateContext(None, 1, byref(device), None, None, None))
        self.queue = c_void_p(self.cl.clCreateCommandQueue(self.context, device, c_uint64(0), None))

    def upload(self, array: Any) -> c_void_p:
        copy, place = c_uint64(1 << 5), c_void_p(array.ctypes.data)
        return c_void_p(
            self.cl.clCreateBuffer(self.context, copy, c_size_t(array.nbytes), place, None)
        )

    def read(self, buffer: c_void_p, array: Any) -> None:
        span = c_size_t(0), c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        assert self.cl.clEnqueueReadBuffer(self.queue, buffer, 1, *span, 0, None, None) == 0

    def seconds(self, call: Callable[..., int]) -> float:
        def five() -> None:
            assert [call(byref(self.queue), None) for _ in range(5)] == [0] * 5
            self.cl.clFinish(self.queue)

        return seconds(five, batches=5) / 5


def through_opencl(ours: Path, peer: Path, n: int) -> Bars:
    device, bars = OpenCl(), []
    libraries = [ctypes.CDLL(str(path)) for path in (ours, peer)]
    header(f"gemm {n} through OpenCL, GFLOP/s", "isobit", "CLBlast", "Ratio")
    for dtype, (letter, element, number) in TYPES.items():
        a, b = np.random.default_rng(0).uniform(-1, 1, (2, n, n)).astype(element)
        size, start, times = c_size_t(n), c_size_t(0), []
        for library in libraries:
            c = np.zeros_like(a)
            left, right, result = ((device.upload(each), start, size) for each in (a, b, c))
            arguments = (
                ROWS,
                PLAIN,
                PLAIN,
                size,
                size,
                size,
                number(1),
                *left,
                *right,
                number(0),
                *result,
            )
            times.append(
                device.seconds(partial(library[f"CLBlast{letter.upper()}gemm"], *arguments))
            )
            device.read(result[0], c)
            np.testing.assert_allclose(c[-8:], a[-8:] @ b, rtol=0, atol=1e-2)
        row(dtype, *(f"{2e-9 * n**3 / each:.1f}" for each in times), f"{times[1] / times[0]:.2f}x")
        bars.append((f"{letter}gemm, OpenCL, beside CLBlast", times[1] / times[0]))
    return bars


def through_cuda(n: int) -> Bars:
    import torch

    from benchmarks.gpu import TYPES as TORCH_TYPES
    from benchmarks.gpu import torch_seconds

    torch.set_float32_matmul_precision("highest")
    timings, bars = Timings(), []
    header(f"gemm {n} through CUDA, GFLOP/s", "isobit", "cuBLAS", "Ratio")
    for dtype, (letter, _, _) in TYPES.items():
        a, b, c = torch.empty((3, n, n), dtype=TORCH_TYPES[dtype], device="cuda").uniform_(-1, 1)
        ours = timings("cuda", "a @ b", [f"{name}={dtype},{n}x{n},-1,1" for name in "ab"])
        theirs = torch_seconds(partial(torch.matmul, a, b, out=c))
        row(
            dtype,
            *(f"{2e-9 * n**3 / each:.0f}" for each in (ours, theirs)),
            f"{theirs / ours:.2f}x",
        )
        bars.append((f"{letter}gemm, CUDA, beside cuBLAS", theirs / ours))

    side, apis = 3 * n, ("cuda", "opencl")
    header(f"gemv {side}: share of a copy's bandwidth", *apis)
    for dtype in TYPES:
        matrix, vector = f"a={dtype},{side}x{side},-1,1", f"x={dtype},{side},-1,1"
        reading = timings("cuda", "memcpy", [matrix]) / 2
        for formula in ("a @ x", "x @ a"):
            shares = [reading / timings(api, formula, [matrix, vector]) for api in apis]
            row(f"`{formula}`, {dtype}", *(f"{share:.0%}" for share in shares))
    return bars


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", nargs="?", const="both", choices=["both", "opencl", "cuda"])
    parser.add_argument("--library", type=Path, help="isobit's library, which is otherwise built")
    parser.add_argument("--peer", type=Path, help="OpenBLAS (SciPy's unless given), or CLBlast")
    parser.add_argument("--size", type=int, default=4096, help="the order of a GPU's matrices")
    parser.add_argument("--chart", type=Path, help="write the ratios to this SVG file")
    options, bars = parser.parse_args(), []
    if not options.gpu:
        ours = options.library or built("isobit-cblas", "libisobit_blas.so")
        bars += on_cpu(ours, options.peer or scipy_openblas())
    if options.gpu in ("both", "opencl"):
        ours = options.library or built("isobit-clblast", "libisobit_clblast.so")
        # The two have one SONAME, so only a path tells them apart.
        if not options.peer:
            parser.error("--peer must give the path of libclblast.so.1")
        bars += through_opencl(ours.resolve(), options.peer.resolve(), options.size)
    if options.gpu in ("both", "cuda"):
        bars += through_cuda(options.size)
    if options.chart:
        chart(options.chart, "BLAS: the peer's time over isobit's", bars)


if __name__ == "__main__":
    main()
