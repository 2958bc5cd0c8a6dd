"""Operators on an NVIDIA GPU through CUDA and OpenCL, beside eager PyTorch without TF32.

The arrays are on the card already, and each result is checked against the CPU's bits before it is
timed. Patterns such as 'softmax*' choose rows by their names.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from benchmarks.common import Timings, header, row
from benchmarks.gpu import APIS, torch_seconds

COUNT = 1 << 26
MATRICES = ((16384, 4096), (262144, 256))


@dataclass(frozen=True)
class Operand:
    """Normal floats, or with `below` integers from 0 up to that."""

    shape: tuple[int, ...]
    dtype: str = "f32"
    below: int = 0
    deviation: float = 1

    def description(self, name: str) -> str:
        """As the `timings` example takes it."""
        numbers = f"0,{self.below}" if self.below else f"0,{self.deviation},N"
        return f"{name}={self.dtype},{'x'.join(map(str, self.shape))},{numbers}"

    def tensor(self) -> Any:
        dtype = getattr(torch, self.dtype.replace("f", "float").replace("i", "int"))
        if self.below:
            return torch.randint(self.below, self.shape, dtype=dtype, device="cuda")
        return self.deviation * torch.randn(self.shape, dtype=dtype, device="cuda")


@dataclass(frozen=True)
class Case:
    name: str
    formula: str
    operands: dict[str, Operand]
    # PyTorch's form, which takes the operands in order.
    theirs: Callable[..., object]


def layer_norm(x: Any, weight: Any, bias: Any) -> Any:
    return functional.layer_norm(x, weight.shape, weight, bias)


def group_sum(keys: int, x: Any, key: Any) -> Any:
    return x.new_zeros(keys).index_add_(0, key, x)[key]


def rows() -> Iterator[Case]:
    for count, length in (*MATRICES, (17, 384), (672, 100_000)):
        size = f"{count:,} x {length:,}"
        x = Operand((count, length))
        yield Case(f"softmax, {size}", "softmax(x)", {"x": x}, partial(torch.softmax, dim=-1))
        operands = {"x": x, "w": Operand((length,)), "b": Operand((length,))}
        yield Case(f"layer norm, {size}", "layer_norm(x, w, b)", operands, layer_norm)


def columns() -> Iterator[Case]:
    for count, length in MATRICES:
        name = f"column sums, {count:,} x {length:,}"
        operands = {"x": Operand((count, length))}
        yield Case(name, "sum(x, axis=0)", operands, partial(torch.sum, dim=0))


def scans() -> Iterator[Case]:
    for dtype in ("f32", "f64"):
        operands = {"x": Operand((COUNT,), dtype)}
        yield Case(f"cumsum, 2^26 {dtype}", "cumsum(x)", operands, partial(torch.cumsum, dim=0))
    for axis in (0, 1):
        name = f"cumsum along axis {axis}, 16,384 x 4,096"
        operands = {"x": Operand(MATRICES[0])}
        yield Case(name, f"cumsum(x, axis={axis})", operands, partial(torch.cumsum, dim=axis))


def groups() -> Iterator[Case]:
    for keys in (1000, 1_000_000):
        name = f"group_sum, 2^26 with {keys:,} keys"
        operands = {"x": Operand((COUNT,)), "k": Operand((COUNT,), "i64", below=keys)}
        yield Case(name, "group_sum(x, k)", operands, partial(group_sum, keys))


def linear_gelu(x: Any, weight: Any, bias: Any) -> Any:
    return functional.gelu(torch.addmm(bias, x, weight))


def byte_product(a: Any, b: Any) -> Any:
    return torch._int_mm(a, b.T)


def products() -> Iterator[Case]:
    for m, n, k in ((128, 768, 768), (1, 4096, 4096), (16, 4096, 4096)):
        operands = {"a": Operand((m, k)), "b": Operand((k, n))}
        yield Case(f"gemm {m:,} x {n:,} x {k:,}", "a @ b", operands, torch.matmul)
    operands = dict.fromkeys("ab", Operand((200_000, 4, 4)))
    yield Case("gemm, 200,000 of 4 x 4", "a @ b", operands, torch.matmul)
    operands = dict.fromkeys("ab", Operand((4096, 4096), "i8", below=128))
    yield Case("gemm 4,096, i8 into i32", "i32(a) @ i32(transpose(b))", operands, byte_product)
    operands = dict.fromkeys("ab", Operand((4096, 4096), "bf16"))
    yield Case("gemm 4,096, bf16", "a @ b", operands, torch.matmul)
    # Weights of a usual size, which keep the sums near 1.
    operands = {
        "x": Operand((8192, 768)),
        "w": Operand((768, 3072), deviation=0.03),
        "b": Operand((3072,)),
    }
    yield Case("gemm and gelu, 8,192 x 3,072 x 768", "gelu(x @ w + b)", operands, linear_gelu)


def convolutions() -> Iterator[Case]:
    for kind, images, weights, stride in (
        ("3x3", (64, 64, 56, 56), (64, 64, 3, 3), 1),
        ("3x3", (1, 64, 56, 56), (64, 64, 3, 3), 1),
        ("7x7 with stride 2", (32, 3, 224, 224), (64, 3, 7, 7), 2),
        ("1x1", (64, 256, 56, 56), (64, 256, 1, 1), 1),
        ("depthwise", (64, 128, 56, 56), (128, 1, 3, 3), 1),
    ):
        options = {"stride": stride, "padding": weights[2] // 2, "groups": images[1] // weights[1]}
        listed = ", ".join(f"{name}={value}" for name, value in options.items())
        name = f"conv2d {kind}, {' x '.join(map(str, images))}"
        operands = {"x": Operand(images), "w": Operand(weights)}
        yield Case(name, f"conv2d(x, w, {listed})", operands, partial(torch.conv2d, **options))


def attention() -> Iterator[Case]:
    for shape in ((32, 12, 512, 64), (1, 12, 128, 32), (1, 4, 8192, 64)):
        name = f"attention, {' x '.join(f'{extent:,}' for extent in shape)}"
        formula = f"softmax(q @ transpose(k, (0, 1, 3, 2)) * {shape[3] ** -0.5}) @ v"
        operands = dict.fromkeys("qkv", Operand(shape))
        yield Case(name, formula, operands, functional.scaled_dot_product_attention)


FAMILIES = (rows, columns, scans, groups, products, convolutions, attention)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="the rows to time")
    patterns = parser.parse_args().patterns
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    timings = Timings()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}.")
    header("Work", "CUDA, ms", "OpenCL, ms", "PyTorch, ms", "Ratio")
    for case in (case for family in FAMILIES for case in family()):
        if not any(fnmatch(case.name, pattern) for pattern in patterns):
            continue
        inputs = [operand.description(name) for name, operand in case.operands.items()]
        cuda, opencl = (timings(api, case.formula, inputs) for api in APIS)
        tensors = [operand.tensor() for operand in case.operands.values()]
        theirs = torch_seconds(partial(case.theirs, *tensors))
        times = (f"{time * 1e3:.3f}" for time in (cuda, opencl, theirs))
        row(case.name, *times, f"{theirs / cuda:.2f}x")


if __name__ == "__main__":
    main()
