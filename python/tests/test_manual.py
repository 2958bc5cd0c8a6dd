"""The examples of the README and the docs, run as a new user would."""

import doctest
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import isobit

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a GPU or a model, or take minutes, so only their options are checked.
OPTIONS_ONLY = re.compile(
    r"cuda|opencl|\.onnx|embed_sentences|--exhaustive|--from|--libm|^isobit (tune|conform$)"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """A page's uses of isobit. The other commands build, install or measure it."""
    lines = "".join(blocks(page, "sh")).splitlines()
    lines = [re.sub(r"^cargo run --release -p isobit-cli --", "isobit", line) for line in lines]
    lines = [line.partition("  #")[0].strip() for line in lines]
    return [line for line in lines if line.startswith(("isobit ", "python examples/"))]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in "xy":
        np.save(tmp_path / f"{name}.npy", np.linspace(1, 9, 50))
    return tmp_path


def run(folder, *command):
    settings = {**os.environ, "PYTHON": sys.executable}
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page)], ids=lambda page: page.name
)
def test_commands(page, folder):
    names = 'python() { "$PYTHON" "$@"; }; isobit() { python -m isobit "$@"; }; '
    for command in commands(page):
        run(folder, "bash", "-c", names + command + " --help" * bool(OPTIONS_ONLY.search(command)))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python(page, folder):
    run(folder, sys.executable, "-c", "\n".join(blocks(page, "python")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


FIRST_NAMES = sorted({first for _, first, _ in isobit._native.signatures() if first.isidentifier()})


def test_help_is_in_step_with_the_manual(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    texts = importlib.import_module("tools.help").texts()
    shown = {name: getattr(isobit, name).__doc__ for name in FIRST_NAMES}
    assert shown == {name: texts.get(name) for name in shown}, "run `python -m tools.stubs`"


def test_help_has_a_bound_and_an_example_that_runs():
    for name in FIRST_NAMES:
        text = getattr(isobit, name).__doc__
        names = {"isobit": isobit, "np": np}
        test = doctest.DocTestParser().get_doctest(text, names, name, None, None)
        assert "\n\nBound: " in text and name in test.examples[0].source, name
        assert doctest.DocTestRunner().run(test).failed == 0, name
