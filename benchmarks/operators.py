"""Everyday operators on the CPU, called from Python, each beside the usual library.

Results are compared first. Both sides use all cores, and reuse their output where they can.
"""

import argparse
import fnmatch
import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import isobit
from benchmarks.avx2 import parse_options
from benchmarks.common import geometric_mean, header, processor, row, seconds

Call = Callable[[], Any]
# OpenBLAS's threads spin for about a tenth of a second after a call, and would slow the next side.
SETTLING_SECONDS = 0.15
RANDOM = np.random.default_rng(1)


@dataclass
class Case:
    """One piece of work, as isobit does it and as its peer does."""

    ours: Call
    peer: str
    theirs: Call
    # The largest difference between the two, as a fraction of the largest result.
    tolerance: float = 1e-5


def normal(*shape: int, dtype: Any = np.float32) -> Any:
    return RANDOM.standard_normal(shape, dtype)


def formula(text: str, **arrays: Any) -> Call:
    return partial(isobit.evaluate, text, arrays, out=isobit.evaluate(text, arrays))


def with_torch(ours: Call, function: Callable[..., Any], *arrays: Any) -> Case:
    """`function` gets the module and a tensor for each array."""
    torch = importlib.import_module("torch")
    return Case(ours, "PyTorch", partial(function, torch, *map(torch.from_numpy, arrays)))


def with_numpy(ours: Call, function: Callable[..., Any], *arrays: Any, **options: Any) -> Case:
    out = np.asarray(function(*arrays, **options))
    return Case(ours, "NumPy", partial(function, *arrays, out=out, **options))


def convolution(images: tuple[int, ...], weights: tuple[int, ...], **options: int) -> Case:
    x = normal(*images)
    w = normal(*weights)
    listed = ", ".join(f"{name}={value}" for name, value in options.items())
    ours = formula(f"conv2d(x, w, {listed})", x=x, w=w)
    return with_torch(ours, lambda torch, x, w: torch.conv2d(x, w, **options), x, w)


def attention() -> Case:
    q, k, v = normal(3, 8, 12, 256, 64)
    ours = formula("softmax(q @ turned / 8) @ v", q=q, turned=k.swapaxes(-1, -2), v=v)
    return with_torch(
        ours, lambda torch, *qkv: torch.nn.functional.scaled_dot_product_attention(*qkv), q, k, v
    )


def linear_gelu() -> Case:
    x = normal(1024, 768)
    w = normal(768, 3072) / 32
    b = normal(3072)
    ours = formula("gelu(x @ w + b)", x=x, w=w, b=b)
    return with_torch(
        ours, lambda torch, *bxw: torch.nn.functional.gelu(torch.addmm(*bxw)), b, x, w
    )


def softmax() -> Case:
    x = normal(4096, 768)
    return with_torch(formula("softmax(x)", x=x), lambda torch, x: torch.softmax(x, -1), x)


def layer_norm() -> Case:
    x = normal(4096, 768)
    g, b = normal(2, 768)
    ours = formula("layer_norm(x, g, b)", x=x, g=g, b=b)
    return with_torch(ours, lambda torch, x, g, b: torch.layer_norm(x, g.shape, g, b), x, g, b)


def integer_product() -> Case:
    """Beside a product of the same numbers in f32."""
    a, b = RANDOM.integers(-128, 128, (2, 1024, 1024), np.int8)
    ours = formula("i32(a) @ i32(b)", a=a, b=b)
    return with_torch(ours, lambda _, a, b: a @ b, a.astype(np.float32), b.astype(np.float32))


def product(left: tuple[int, ...], right: tuple[int, ...], dtype: Any) -> Case:
    a = normal(*left, dtype=dtype)
    b = normal(*right, dtype=dtype)
    return with_numpy(formula("a @ b", a=a, b=b), np.matmul, a, b)


def product_with_constant() -> Case:
    """A few rows times weights, as in inference."""
    x = normal(17, 768)
    w = normal(768, 3072)
    return with_torch(formula("x @ w", x=x, w=isobit.constant(w)), lambda _, x, w: x @ w, x, w)


def column_sums() -> Case:
    x = normal(2000, 2000, dtype=np.float64)
    return with_numpy(formula("sum(x, axis=0)", x=x), np.sum, x, axis=0)


def argmax() -> Case:
    x = normal(2000, 2000, dtype=np.float64)
    return with_numpy(formula("argmax(x)", x=x), np.argmax, x)


def distances() -> Case:
    cdist = importlib.import_module("scipy.spatial.distance").cdist
    points = normal(2000, 3, dtype=np.float64)
    ours = formula("sqrt(sum((p - q)**2, axis=-1))", p=points[:, None], q=points[None])
    return Case(ours, "SciPy", partial(cdist, points, points, out=np.empty((2000, 2000))))


def group_sum() -> Case:
    polars = importlib.import_module("polars")
    x = normal(1 << 22, dtype=np.float64)
    key = RANDOM.integers(0, 1000, len(x))
    table = polars.DataFrame({"x": x, "key": key})
    theirs = partial(table.select, polars.col("x").sum().over("key"))
    return Case(formula("group_sum(x, key)", x=x, key=key), "polars", theirs)


def stencil_in_place() -> Case:
    def sweep(source: Any, target: Any) -> Call:
        views = {"c": source[1:-1, 1:-1], "n": source[:-2, 1:-1], "s": source[2:, 1:-1]}
        views |= {"w": source[1:-1, :-2], "e": source[1:-1, 2:]}
        return partial(isobit.evaluate, "0.2*(c + n + s + w + e)", views, out=target[1:-1, 1:-1])

    grid = normal(2000, 2000)
    return Case(sweep(grid, grid), "a second buffer", sweep(grid.copy(), grid.copy()), tolerance=0)


CASES: dict[str, Callable[[], Case]] = {
    "conv-3x3": partial(convolution, (8, 64, 56, 56), (64, 64, 3, 3), padding=1),
    "conv-7x7": partial(convolution, (8, 3, 224, 224), (64, 3, 7, 7), stride=2, padding=3),
    "conv-depthwise": partial(convolution, (8, 128, 56, 56), (128, 1, 3, 3), padding=1, groups=128),
    "conv-1x1": partial(convolution, (8, 256, 56, 56), (64, 256, 1, 1), stride=1),
    "conv-small-images": partial(convolution, (8, 512, 7, 7), (512, 512, 3, 3), padding=1),
    "attention": attention,
    "linear-gelu": linear_gelu,
    "softmax": softmax,
    "layer-norm": layer_norm,
    "product-i8": integer_product,
    "product-4x4": partial(product, (20_000, 4, 4), (20_000, 4, 4), np.float32),
    "product-mid": partial(product, (128, 384), (384, 1536), np.float32),
    "product-constant": product_with_constant,
    "product-thin": partial(product, (20_000, 20), (20,), np.float64),
    "column-sums": column_sums,
    "argmax": argmax,
    "distances": distances,
    "group-sum": group_sum,
    "stencil-in-place": stencil_in_place,
}


def check(case: Case) -> None:
    ours = np.asarray(case.ours())
    theirs = np.asarray(case.theirs()).reshape(ours.shape)
    allowed = case.tolerance * np.abs(theirs).max() if theirs.dtype.kind == "f" else 0
    difference = np.abs(ours - theirs).max()
    assert difference <= allowed, f"the results differ by {difference}"


def settled_seconds(call: Call) -> float:
    time.sleep(SETTLING_SECONDS)
    return seconds(call)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Rows: {', '.join(CASES)}.")
    parser.add_argument("rows", nargs="*", default=["*"], help="names, or patterns such as 'conv*'")
    options = parse_options(parser)
    for pattern in options.rows:
        if not fnmatch.filter(CASES, pattern):
            parser.error(f"no row matches {pattern}; the rows are {', '.join(CASES)}")
    print(f"{processor()}. Milliseconds; the peer's time over ours.")
    header("Work", "isobit", "Peer", "Ratio")
    ratios = []
    for name, make in CASES.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.rows):
            case = make()
            check(case)
            ours = settled_seconds(case.ours)
            theirs = settled_seconds(case.theirs)
            ratios.append(theirs / ours)
            row(name, f"{ours * 1e3:.3f}", f"{theirs * 1e3:.3f} {case.peer}", f"{ratios[-1]:.2f}x")
    row("**geometric mean**", "", "", f"{geometric_mean(ratios):.2f}x")
    row("**least**", "", "", f"{min(ratios):.2f}x")


if __name__ == "__main__":
    main()
