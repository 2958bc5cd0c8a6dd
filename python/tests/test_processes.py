"""Threads, signals, fork, and what importing and the command need."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, awkward, in_new_interpreter

import isobit


@pytest.mark.parametrize(
    "text", ["sum(sin(x * y))", "max(x * y)", "sum(x * y, axis=0)", "std(x * y, axis=1)"]
)
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_call_that_would_take_hours(text, threads):
    """The signal comes from a Python thread, which runs only if the call releases the GIL."""
    y = np.arange(float(1 << 22))
    names = {"x": y[:, None], "y": y}
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        isobit.evaluate(text, names, device="cpu", threads=threads)
    signal.signal(signal.SIGINT, before)
    assert_same(y, np.arange(float(1 << 22)))
    assert isobit.evaluate("sum(x)", {"x": y[:4]}) == 6


def test_many_threads_share_formulas_and_an_accumulator():
    x, total = awkward(300_000), isobit.Accumulator()

    def work(index):
        part = x[: 10 ** (index % 6) + index]
        assert_same(isobit.evaluate("x * k + 1", {"x": part, "k": index}), part * index + 1)
        total.add(x[index::100])

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(100)))
    assert total == isobit.Accumulator(x)


def test_a_forked_child_has_threads_of_its_own():
    script = """
import os, isobit, numpy as np
x = np.arange(3e6)
wanted = isobit.evaluate("sum(x + 1)", threads=4)
if child := os.fork():
    print(os.waitpid(child, 0)[1], isobit.evaluate("sum(x + 1)", threads=4) == wanted)
else:
    os._exit(int(isobit.evaluate("sum(x + 1)", threads=4) != wanted))
"""
    assert in_new_interpreter(script) == "0 True"


def test_importing_and_a_small_call_load_no_driver_and_no_optional_package():
    script = """
import sys, pathlib, isobit
isobit.sum([1.0, 2.0])
maps = pathlib.Path("/proc/self/maps")
loaded = maps.read_text() if maps.exists() else ""
print([name for name in ("libcuda", "libnvrtc", "libOpenCL") if name in loaded])
print([name for name in ("pandas", "polars", "pyarrow", "dask", "jax") if name in sys.modules])
"""
    assert in_new_interpreter(script) == "[]\n[]"


def test_nvrtc_is_found_in_nvidias_package():
    script = """
import ctypes, isobit._nvrtc as nvrtc
print(nvrtc.load(), any(nvrtc._loads(name) for name in nvrtc._NAMES))
"""
    assert in_new_interpreter(script) == "True True"


def test_the_command_runs_the_main_job(tmp_path):
    def command(*arguments):
        line = [sys.executable, "-m", "isobit", *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "in.csv").write_text("name,x\na,1.5\nb,2\n")
    assert command("eval", "--table", "in.csv", "y = 2*x").stdout.split()[1] == "a,1.5,3.0"
    failed = command("eval", "--table", "in.csv", "y = 2*z")
    assert failed.returncode == 1 and "unknown name `z`" in failed.stderr
    assert command("--no-such-option").returncode == 2
