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

    def description(self, name: str) -> str:
        """As the `timings` example takes it."""
        numbers = f"0,{self.below}" if self.below else "0,1,N"
        return f"{name}={self.dtype},{'x'.join(map(str, self.shape))},{numbers}"

    def tensor(self) -> Any:
        dtype = getattr(torch, self.dtype.replace("f", "float").replace("i", "int"))
        if self.below:
            return torch.randint(self.below, self.shape, dtype=dtype, device="cuda")
        return torch.randn(self.shape, dtype=dtype, device="cuda")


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


FAMILIES = (rows, columns, scans, groups)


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
