"""The examples of the README and the docs, run as a new user would.

A `text` block right after a block of code shows what that code prints, and a line `...` in it
stands for any lines. A command that ends in `# fails` exits with 1.
"""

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
GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *GUIDES]
# These need a GPU or a download, or take minutes, so only their options are checked.
OPTIONS_ONLY = re.compile(
    r"cuda|opencl|embed_sentences|--exhaustive|--from|--libm|^isobit (tune|conform$)"
)
SHELL_NAMES = 'python() { "$PYTHON" "$@"; }; isobit() { python -m isobit "$@"; }; '
END_OF_BLOCK = "-- end of block --"


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    """Each block's code, with the output that is shown for it, or an empty text."""
    pattern = rf"^```{language}\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    return re.findall(pattern, read(page), re.DOTALL | re.MULTILINE)


def commands(code):
    """A block's uses of isobit and its files. The other commands build, install or measure it."""
    lines = re.sub(r"(?m)^cargo run --release -p isobit-cli --", "isobit", code).splitlines()
    return [x for x in lines if x.startswith(("isobit ", "python examples/", "cat ", "head "))]


def pages_with_commands():
    return [page for page in PAGES if any(commands(code) for code, _ in blocks(page, "sh"))]


def is_shown(printed, shown):
    lines = shown.splitlines(keepends=True)
    pattern = "".join(r"(.*\n)+" if line == "...\n" else re.escape(line) for line in lines)
    return re.fullmatch(pattern, printed) is not None


def compare(printed, shown, code):
    assert not shown or is_shown(printed, shown), f"{code}\nprints\n{printed}\nand not\n{shown}"


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in "xy":
        np.save(tmp_path / f"{name}.npy", np.linspace(1, 9, 50))
    return tmp_path


def run(folder, *command, status=0):
    """What a command prints: its standard output, or its error if it fails with no output."""
    settings = {**os.environ, "PYTHON": sys.executable}
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, encoding="utf-8")
    assert done.returncode == status, f"{command[-1]}\n{done.stderr}"
    return done.stderr if status and not done.stdout else done.stdout


def run_line(folder, line):
    command, _, comment = line.partition("  # ")
    command = command.strip()
    if OPTIONS_ONLY.search(command):
        command += " --help"
    return run(folder, "bash", "-c", SHELL_NAMES + command, status=int(comment == "fails"))


@pytest.mark.parametrize("page", pages_with_commands(), ids=name_of)
def test_commands(page, folder):
    for code, shown in blocks(page, "sh"):
        compare("".join(run_line(folder, line) for line in commands(code)), shown, code)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name_of)
def test_python(page, folder):
    examples = blocks(page, "python")
    session = f"print({END_OF_BLOCK!r})\n".join(code for code, _ in examples)
    outputs = run(folder, sys.executable, "-c", session).split(END_OF_BLOCK + "\n")
    for printed, (code, shown) in zip(outputs, examples, strict=True):
        compare(printed, shown, code)


@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_a_guide_runs_every_line_in_full_and_shows_output(page):
    examples = blocks(page, "sh") + blocks(page, "python")
    assert any(shown for _, shown in examples)
    for code, _ in blocks(page, "sh"):
        assert commands(code) == code.splitlines() and not OPTIONS_ONLY.search(code)


def test_the_readmes_ways_in_run(folder):
    lines = re.findall(r"\| `(isobit [^`]+)` \|", read(ROOT / "README.md"))
    assert lines and all(run_line(folder, line) for line in lines)


def test_the_classifier_is_what_its_script_writes(folder):
    names = ["examples/classifier.onnx", "examples/pixels.npy"]
    for name in names:
        (folder / name).unlink()
    run(folder, sys.executable, "examples/make_classifier.py")
    for name in names:
        assert (folder / name).read_bytes() == (ROOT / name).read_bytes()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links(page):
    prose = re.sub(r"^```.*?^```", "", read(page), flags=re.DOTALL | re.MULTILINE)
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def table_rows(text):
    lines = [line for line in text.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def test_the_summary_of_accuracy_has_the_worst_errors_of_the_table():
    sections = read(ROOT / "docs" / "accuracy-table.md").split("\n## ")[1:]
    errors_by_type = [{row[0]: float(row[2]) for row in table_rows(x)[2:]} for x in sections]
    relaxed = [name for name in errors_by_type[0] if name.endswith("_relaxed`")]
    summary = read(ROOT / "docs" / "accuracy.md").partition("\n## ")[0]
    families = table_rows(summary)[2:]
    assert families
    for family, members, bound, *figures, _ in families:
        names = relaxed if family == "Relaxed forms" else members.split(", ")
        worst = [max(errors[name] for name in names) for errors in errors_by_type]
        assert worst == list(map(float, figures)) and max(worst) < float(bound), family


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
