"""`isobit run`."""

import hashlib

import numpy as np
import onnx
import onnx.parser
import pytest
from support import assert_same

from isobit import _native

X = np.arange(6, dtype=np.float32).reshape(2, 3)
MODEL = """<ir_version: 9, opset_import: ["": 18]>
    pair (float[batch, 3] x, float[1] gain, int64 pick) => (float[batch, 3] y, float[batch] z) {
        y = Mul(x, gain)
        z = Gather<axis = 1>(y, pick)
    }"""
FEEDS = "x=x.npy gain=2 pick=1"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Gives the exit code, the standard output and the standard error."""
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(MODEL), "pair.onnx")
    np.save("x.npy", np.asfortranarray(X))

    def run(words):
        return _native.command(["isobit", "run", "pair.onnx", *words.split()]), *capfd.readouterr()

    return run


def test_outputs_go_to_an_archive_an_array_or_text(run):
    assert run(f"{FEEDS} -o out.npz") == (0, "", "")
    with np.load("out.npz") as written:
        assert list(written) == ["y", "z"]
        assert_same(written["y"], 2 * X)
    assert run(f"{FEEDS} --get z -o z.npy") == (0, "", "")
    assert_same(np.load("z.npy"), 2 * X[:, 1])
    assert run(f"{FEEDS} --get z -o -") == (0, "2.0\n8.0\n", "")


def test_an_archive_that_is_input_and_output_keeps_its_arrays(run):
    np.savez("all.npz", x=X, gain=np.float32([2]), pick=np.int64(1), labels=np.arange(2))
    assert run("all.npz -o all.npz") == (0, "", "")
    with np.load("all.npz") as written:
        assert sorted(written) == ["gain", "labels", "pick", "x", "y", "z"]


def test_hashes_are_those_of_the_bytes(run):
    y, z = (2 * X).tobytes(), (2 * X[:, 1]).tobytes()
    wanted = [hashlib.sha256(each).hexdigest() for each in (y, z, y + z)]
    for options in "", "--hash -o out.npz --device cpu:scalar --threads 1":
        _, printed, _ = run(f"{FEEDS} {options}")
        assert [line.split()[0] for line in printed.splitlines()] == wanted


def test_it_describes_times_and_explains(run):
    code, description, _ = run("")
    assert code == 0 and all(word in description for word in ("gain", "batch", "Gather"))
    assert run("--describe")[1] == description
    _, times, _ = run(f"{FEEDS} --time")
    assert all(word in times for word in ("run, ms", "Mul", "total"))
    assert "multiply" in run(f"{FEEDS} --explain")[1]


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("x=x.npy pick=1", 1, "gain"),
        (f"{FEEDS} other=3", 1, "other"),
        (f"{FEEDS} x=x.npy", 1, "`x`"),
        ("x=x.npy gain=2 pick=1.5", 1, "`pick` takes i64"),
        ("x=x.npy gain=2 pick=3 -o out.npz", 1, "Gather"),
        (f"{FEEDS} --get nothing", 1, "nothing"),
        (f"{FEEDS} -o out.npy", 1, "--get"),
        (f"{FEEDS} -o pair.onnx", 2, ".npz"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(run, tmp_path, words, code, cause):
    ended, printed, said = run(words)
    assert (ended, printed) == (code, "") and cause in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pair.onnx", "x.npy"]
