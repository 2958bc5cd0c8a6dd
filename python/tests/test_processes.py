"""Threads, signals, fork, and what importing and the command need."""

import os
import signal
import subprocess
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_same, awkward, in_new_interpreter

import isobit


@pytest.mark.parametrize(
    "text",
    [
        "sum(sin(x * y))",
        "max(x * y)",
        "sum(x * y, axis=0)",
        "std(x * y, axis=1)",
        "iterate(lambda a: iterate(lambda b: cos(b), a, 2**32), 1, 2**32)",
        "fold(lambda a, z: a + z, 0, normal(1, (3, 2**40)))",
    ],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_call_that_would_take_hours(text, threads):
    """The signal comes from a Python thread, which runs only if the call releases the GIL."""
    y = np.arange(float(1 << 22))
    names = {"x": y[:, None], "y": y}
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        isobit.evaluate(text, names, device="cpu", threads=threads)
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


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

PRELUDE = """
import os, resource, signal, threading, isobit, numpy as np

def leave_room(megabytes):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), resource.RLIM_INFINITY))

def in_a_child(job):
    if not (child := os.fork()):
        signal.alarm(60)
        job()
        os._exit(0)
    return os.waitpid(child, 0)[1]

def thread_count():
    return len(os.listdir("/proc/self/task"))
"""


def workbook(folder, rows):
    """The path of an .ods file, as source text. Each row is a formula or a text in column A."""

    def row(content):
        if content.startswith("="):
            return f'<table:table-cell table:formula="of:{content}"/>'
        text = f"<text:p>{content}</text:p>"
        return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'

    prefix = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{prefix}:{name}:1.0"' for name in ("office", "table", "text"))
    body = "".join(f"<table:table-row>{row(content)}</table:table-row>" for content in rows)
    with zipfile.ZipFile(folder / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return repr(str(folder / "book.ods"))


@linux_only
@pytest.mark.parametrize("threads", [1, 3])
def test_files_keep_to_the_thread_count_and_are_saved_in_a_forked_child(tmp_path, threads):
    book = workbook(tmp_path, ["=1+1"] + ["x" * 5000] * 400)
    (tmp_path / "in.csv").write_text("x,y\n" + f"1.5,{'x' * 1000}\n" * 10_000)
    script = f"""
os.chdir({str(tmp_path)!r})
def job():
    isobit.recalc({book}, "out.ods", threads={threads})
    line = "isobit eval z=2*x --table in.csv -o out.csv --device cpu --threads {threads}"
    assert isobit._native.command(line.split()) == 0
before = thread_count()
job()
print(thread_count() - before, in_a_child(job))
"""
    assert in_new_interpreter(PRELUDE + script) == f"{threads - 1} 0"


@linux_only
def test_a_workbook_that_is_in_use_at_a_fork_is_refused_in_the_child(tmp_path):
    os.mkfifo(tmp_path / "pipe.ods")
    script = f"""
book = isobit.Workbook({workbook(tmp_path, ["=1+1"] + ["x" * 5000] * 400)})
pipe = {str(tmp_path / "pipe.ods")!r}
def refused():
    try:
        book["A1"]
        os._exit(1)
    except RuntimeError:
        pass
saving = threading.Thread(target=book.save, args=(pipe,))
for row in range(2, 20):  # More than a pipe holds, even when packed.
    book[f"A{{row}}"] = np.random.default_rng(row).bytes(16_000).hex()
saving.start()
with open(pipe, "rb") as reader:  # The save holds the workbook until it is read.
    print(in_a_child(refused))
    reader.read()
saving.join()
print(in_a_child(lambda: book["A1"]))
"""
    assert in_new_interpreter(PRELUDE + script) == "0\n0"


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        'isobit.evaluate("rolling_max(broadcast_to(s, (10**7,)), 9 * 10**6)", {"s": s}, threads=4)',
        'isobit.evaluate("sum(cumsum(broadcast_to(s, (10**9,))))", {"s": s})',
        'isobit.evaluate("group_sum(x, k)", {"x": keys * 1.0, "k": keys}, threads=4)',
        'isobit.Workbook(BOOK)["A1"]',
    ],
)
def test_running_out_of_memory_is_an_exception(tmp_path, call):
    script = f"""
BOOK = {workbook(tmp_path, ["=SUM(SORT(SEQUENCE(30000;1000)))"])}
s = np.ones(1)
keys = np.arange(10**6)
leave_room(150)
try:
    {call}
except MemoryError:
    print(isobit.evaluate("sum(x)", {{"x": keys}}, threads=200))
"""
    assert in_new_interpreter(PRELUDE + script) == "499999500000"


@linux_only
def test_many_small_texts_that_fill_the_memory_are_an_exception_or_exit_code_1(tmp_path):
    book = workbook(tmp_path, ["=ROW()&amp;REPT(1;32000)"] * 5000)
    script = f"""
leave_room(80)
try:
    isobit.Workbook({book}).recalculate()
except MemoryError:
    print("raised")
"""
    assert in_new_interpreter(PRELUDE + script) == "raised"
    script = f"leave_room(80)\nisobit._native.command(['isobit', 'recalc', {book}, '--check'])"
    done = subprocess.run([sys.executable, "-c", PRELUDE + script], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("error: there is no memory")
