"""`python -m tools.same_bits_chart` runs one program several ways, and draws the README's picture.

It needs a processor with AVX-512, so that NumPy has two instruction sets to choose from.
isobit runs on each device that the machine has.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import isobit

CHART = Path(__file__).parents[1] / "docs" / "charts" / "same-bits.svg"
STEP = "x = x * np.exp(3 * (1 - x))"
STEPS = 160
# Ricker's model of a population. The array is large so that it runs on the device that is named.
PROGRAM = f"""
x = np.arange(10_000, 110_000) / 100_000
history = []
for step in range({STEPS}):
    {STEP}
    history.append(float(x[0]))
print(history)
"""
WITHOUT_AVX512 = {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR"}
DEVICE_NAMES = {"cpu:avx512": "AVX-512", "cpu:avx2": "AVX2", "opencl:0": "OpenCL", "cuda:0": "CUDA"}

FIRST_SHOWN = 100
TOP_VALUE = 2.5
WIDTH = 760
LEFT = 40
RIGHT = 595
PANEL_HEIGHT = 135
PLOT_HEIGHT = 80
COLOURS = ["#8fc1ea", "#d55e00", "#222222", "#009e73"]

Runs = dict[str, list[float]]


def history(module: str, settings: dict[str, str]) -> list[float]:
    """The first element after each step, from a process of its own."""
    command = [sys.executable, "-c", f"import {module} as np\n{PROGRAM}"]
    values: list[float] = json.loads(subprocess.check_output(command, env=os.environ | settings))
    return values


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{words}</text>'


def x_of(step: int) -> float:
    return LEFT + (RIGHT - LEFT) * (step - FIRST_SHOWN) / (STEPS - FIRST_SHOWN)


def panel(top: int, title: str, runs: Runs) -> list[str]:
    """A line for each run. Each is thinner than the last, so that equal ones all show."""
    bottom = top + 15 + PLOT_HEIGHT
    parts = [text(LEFT, top, title, 'font-weight="bold"')]
    parts.append(text(WIDTH - 10, top, f"x at step {STEPS}", 'text-anchor="end" fill="#555"'))
    for value in range(3):
        y = bottom - PLOT_HEIGHT * value / TOP_VALUE
        parts.append(f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y + 4, str(value), 'text-anchor="end" fill="#555"'))
    for index, (name, values) in enumerate(runs.items()):
        points = " ".join(
            f"{x_of(step):.1f},{bottom - PLOT_HEIGHT * values[step - 1] / TOP_VALUE:.1f}"
            for step in range(FIRST_SHOWN, STEPS + 1)
        )
        thickness = 0.8 + 1.8 * (len(runs) - 1 - index)
        pen = f'stroke="{COLOURS[index]}" stroke-width="{thickness:.1f}" stroke-linejoin="round"'
        y = top + 26 + 20 * index
        parts.append(f'<polyline points="{points}" fill="none" {pen}/>')
        parts.append(f'<path d="M{RIGHT + 14} {y - 4}h16" {pen}/>')
        parts.append(text(RIGHT + 36, y, name))
        parts.append(text(WIDTH - 10, y, f"{values[-1]:.4f}", 'text-anchor="end"'))
    return parts


def chart(theirs: Runs, ours: Runs) -> str:
    axis = 55 + 2 * PANEL_HEIGHT - 20
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{axis + 28}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 24, f"One program on one computer: {STEP}, over and over, in float64"),
        *panel(55, "import numpy as np: the answer depends on the instruction set", theirs),
        *panel(55 + PANEL_HEIGHT, "import isobit.numpy as np: one answer", ours),
    ]
    for step in range(FIRST_SHOWN, STEPS + 1, 10):
        parts.append(text(x_of(step), axis, str(step), 'text-anchor="middle" fill="#555"'))
    parts.append(text((LEFT + RIGHT) / 2, axis + 18, "step", 'text-anchor="middle" fill="#555"'))
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    theirs = {"AVX-512": history("numpy", {}), "AVX2": history("numpy", WITHOUT_AVX512)}
    ours = {
        name: history("isobit.numpy", {"ISOBIT_DEVICE": device})
        for device, name in DEVICE_NAMES.items()
        if device in isobit.devices()
    }
    if theirs["AVX-512"] == theirs["AVX2"]:
        sys.exit("NumPy's two runs agree. Does this processor have AVX-512?")
    if any(values != ours["AVX2"] for values in ours.values()):
        sys.exit("isobit's runs differ")
    CHART.write_text(chart(theirs, ours))
