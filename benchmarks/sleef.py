"""Each math function beside SLEEF's 1-ULP vector form: one thread, in cache, same instructions.

It needs a C compiler and SLEEF (Debian: libsleef-dev). SLEEF has no 1-ULP erfc, sinpi or cospi, so
those rows use its nearest (1.5 and 0.5 ULP).
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import Timings, geometric_mean, header, processor, row, seconds

COUNT = 4096
# Each function's operands, as ranges.
DOMAINS = {
    **dict.fromkeys("sin cos tan atan sinh cosh tanh asinh".split(), [(-10.0, 10.0)]),
    **dict.fromkeys("exp exp2 exp10 expm1 cbrt sinpi cospi".split(), [(-10.0, 10.0)]),
    **dict.fromkeys("asin acos atanh".split(), [(-1.0, 1.0)]),
    **dict.fromkeys("log log2 log10 log1p".split(), [(0.0, 100.0)]),
    **dict.fromkeys("erf erfc".split(), [(-4.0, 4.0)]),
    **dict.fromkeys("tgamma lgamma".split(), [(0.1, 20.0)]),
    "acosh": [(1.0, 100.0)],
    "pow": [(0.1, 100.0), (-5.0, 5.0)],
    "atan2": [(-10.0, 10.0), (-10.0, 10.0)],
    "hypot": [(-10.0, 10.0), (-10.0, 10.0)],
}
BOUNDS = {"erfc": "u15", "sinpi": "u05", "cospi": "u05", "hypot": "u05"}
# Each instruction set's register width, SLEEF's name for it, and the compiler's flags.
SETS = {"avx512": (512, "avx512f", ["-mavx512f"]), "avx2": (256, "avx2", ["-mavx2", "-mfma"])}
REPEATS = 16


def loops(isa: str, folder: Path) -> ctypes.CDLL:
    """A library with a loop `NAME_TYPE(x, y, out)` over each of SLEEF's functions."""
    bits, suffix, flags = SETS[isa]
    source = "#include <immintrin.h>\n#include <sleef.h>\n"
    for name, domain in DOMAINS.items():
        for dtype, letter, vector in (("f32", "f", ""), ("f64", "d", "d")):
            lanes, vector = bits // int(dtype[1:]), f"__m{bits}{vector}"
            call = f"Sleef_{name}{letter}{lanes}_{BOUNDS.get(name, 'u10')}{suffix}"
            source += (
                f"void {name}_{dtype}({vector} *x, {vector} *y, {vector} *out) {{\n"
                f"  for (int turn = 0; turn < {REPEATS}; turn++)\n"
                f"    for (int i = 0; i < {COUNT // lanes}; i++)\n"
                f"      out[i] = {call}({', '.join(['x[i]', 'y[i]'][: len(domain)])});\n}}\n"
            )
    library = folder / f"{isa}.so"
    command = ["cc", "-O2", "-shared", "-fPIC", *flags, "-xc", "-", "-o", str(library), "-lsleef"]
    subprocess.run(command, input=source, text=True, check=True)
    return ctypes.CDLL(str(library))


def sleef_seconds(library: ctypes.CDLL, name: str, dtype: str) -> float:
    room = np.zeros(3 * COUNT + 16, np.float32 if dtype == "f32" else np.float64)
    arrays = room[-room.ctypes.data % 64 // room.itemsize :][: 3 * COUNT].reshape(3, COUNT)
    for array, (low, high) in zip(arrays, DOMAINS[name], strict=False):
        array[:] = np.random.default_rng(int(high)).uniform(low, high, 2 * COUNT)[::2]
    np.random.default_rng(0).shuffle(arrays[1])
    loop, places = library[f"{name}_{dtype}"], [ctypes.c_void_p(a.ctypes.data) for a in arrays]
    return seconds(lambda: loop(*places), batches=5) / REPEATS


def main() -> None:
    timings, flags = Timings(), Path("/proc/cpuinfo").read_text().split()
    sets = [isa for isa, (_, flag, _) in SETS.items() if flag in flags]
    columns = [(isa, dtype) for isa in sets for dtype in ("f32", "f64")]
    print(f"{processor()}. Nanoseconds an element, and SLEEF's time over ours.")
    with tempfile.TemporaryDirectory() as folder:
        libraries = {isa: loops(isa, Path(folder)) for isa in sets}
    header("Function", *(f"{isa} {dtype}" for isa, dtype in columns))
    ratios: dict[tuple[str, str], list[float]] = {column: [] for column in columns}
    for name, domain in DOMAINS.items():
        cells = []
        for isa, dtype in columns:
            operands = list(zip("xy", domain, strict=False))
            inputs = [f"{x}={dtype},{COUNT},{low},{high}" for x, (low, high) in operands]
            formula = f"{name}({', '.join(x for x, _ in operands)})"
            ours = timings(f"cpu:{isa}", formula, inputs, threads=1)
            ratios[isa, dtype].append(sleef_seconds(libraries[isa], name, dtype) / ours)
            cells.append(f"{ours / COUNT * 1e9:.2f} ({ratios[isa, dtype][-1]:.2f}x)")
        row(name, *cells)
    row("**geometric mean**", *(f"{geometric_mean(each):.2f}x" for each in ratios.values()))
    row("**least**", *(f"{min(each):.2f}x" for each in ratios.values()))


if __name__ == "__main__":
    main()
