"""Tensors in every form, external data, and models that are damaged or unsupported."""

import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_graphs import function, giving, opened, parsed, whole
from support import SCALE, SEED, assert_same
from test_onnx_control import BRANCHES, DOUBLING

from isobit.onnx import InferenceSession

WEIGHTS = np.arange(40, dtype="f4").reshape(5, 8)
REFUSALS = (ValueError, NotImplementedError, RuntimeError, MemoryError)


@pytest.mark.parametrize("dtype", "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split())
@pytest.mark.parametrize("shape", [(), (0, 3), (4, 4), (17,)])
def test_raw_and_typed_data(dtype, shape):
    array = np.random.default_rng(1).integers(-(2**62), 2**62, shape)
    array = (array / 2**55 if dtype[0] == "f" else array % 2 if dtype == "?" else array).astype(
        dtype
    )
    typed = helper.make_tensor(
        "w", helper.np_dtype_to_tensor_dtype(array.dtype), shape, array.ravel()
    )
    assert not typed.raw_data
    for tensor in numpy_helper.from_array(array, "w"), typed:
        assert_same(opened(giving(tensor)).run(None, {})[0], array)


@pytest.mark.parametrize("indices", [[1, 38], [[0, 1], [4, 6]]])
def test_sparse_tensors(indices):
    values = numpy_helper.from_array(np.float32([3, 4]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [5, 8])
    model = parsed("g () => (w, y) {}")
    model.graph.sparse_initializer.append(sparse)
    model.graph.node.append(helper.make_node("Constant", [], ["y"], sparse_value=sparse))
    wanted = np.zeros((5, 8), "f4")
    wanted.flat[[1, 38]] = 3, 4
    for got in opened(model).run(None, {}):
        assert_same(got, wanted)
    model.graph.sparse_initializer[0].dims[0] = 4
    with pytest.raises(ValueError, match="initializer `w`: its index .* is out of range"):
        opened(model)


@pytest.mark.parametrize("name", ["w", "ww", "www", "wwww"])
def test_a_large_file_with_weights_at_any_alignment(tmp_path, name):
    weights = np.arange(1 << 22, dtype="f4")
    model = parsed(f"g (int64[n] i) => (y) {{ y = Gather({name}, i) }}", **{name: weights})
    onnx.save(model, tmp_path / "m.onnx")
    got = InferenceSession(tmp_path / "m.onnx").run(None, {"i": [0, 77, -1]})[0]
    assert_same(got, weights[[0, 77, -1]])


def test_a_small_file_can_be_replaced_under_its_session(tmp_path):
    onnx.save(giving(numpy_helper.from_array(WEIGHTS, "w")), tmp_path / "m.onnx")
    session = InferenceSession(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").write_bytes(b"")
    assert_same(session.run(None, {})[0], WEIGHTS)


def with_external_data(path, **entries):
    """Saves a model that gives the `WEIGHTS` which these entries point to."""
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=WEIGHTS.shape)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(giving(tensor).SerializeToString())
    return path


@pytest.mark.parametrize("offset", [0, 3, 4096])
def test_external_data(tmp_path, monkeypatch, offset):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/w.bin").write_bytes(bytes(offset) + WEIGHTS.tobytes() + b"more")
    path = with_external_data(tmp_path / "m.onnx", location="./data/w.bin", offset=offset)
    assert_same(InferenceSession(path).run(None, {})[0], WEIGHTS)
    monkeypatch.chdir(tmp_path)
    assert_same(InferenceSession("m.onnx").run(None, {})[0], WEIGHTS)
    with pytest.raises(ValueError, match="open the model by its path"):
        InferenceSession(path.read_bytes())


def test_a_mapped_file_that_is_written_again_is_an_error(tmp_path):
    data = tmp_path / "w.bin"
    data.write_bytes(WEIGHTS.tobytes())
    session = InferenceSession(with_external_data(tmp_path / "m.onnx", location="w.bin"))
    assert_same(session.run(None, {})[0], WEIGHTS)
    data.write_bytes(b"")
    with pytest.raises(ValueError, match="w.bin has changed since it was opened"):
        session.run(None, {})


def test_a_cache_whose_files_are_links_to_blobs(tmp_path):
    with_external_data(tmp_path / "blobs/1", location="m.onnx_data", length=160)
    (tmp_path / "blobs/2").write_bytes(WEIGHTS.tobytes())
    folder = tmp_path / "snapshots/main/onnx"
    folder.mkdir(parents=True)
    (folder / "m.onnx").symlink_to("../../../blobs/1")
    (folder / "m.onnx_data").symlink_to("../../../blobs/2")
    assert_same(InferenceSession(folder / "m.onnx").run(None, {})[0], WEIGHTS)


@pytest.mark.parametrize("location", ["../w.bin", "up/../../w.bin", "{}/w.bin", "link", "up/w.bin"])
def test_external_data_cannot_leave_the_folder(tmp_path, location):
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    path = with_external_data(tmp_path / "model/m.onnx", location=location.format(tmp_path))
    (tmp_path / "model/link").symlink_to(tmp_path / "w.bin")
    (tmp_path / "model/up").symlink_to(tmp_path)
    with pytest.raises(ValueError, match="initializer `w`: .* outside the model's folder"):
        InferenceSession(path)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"offset": 4}, "160 bytes from 4 on leave the 160"),
        ({"offset": 2**64 - 1}, "leave the 160"),
        ({"offset": -4}, 'offset of its data is "-4"'),
        ({"length": 80}, "takes 160 bytes, but its data has 80"),
        ({"location": "."}, "not a file"),
        ({"location": "missing.bin"}, "cannot read .*missing.bin"),
    ],
)
def test_bad_external_data(tmp_path, entries, message):
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        InferenceSession(
            with_external_data(tmp_path / "m.onnx", **{"location": "w.bin", **entries})
        )


@pytest.mark.parametrize(
    ("dims", "message"),
    [
        ([5, 9], "takes 180 bytes, but it has 160"),
        ([2**40, 2**10], "but it has 160"),
        ([2**40, 2**40], "not possible"),
        ([-5, -8], "not possible"),
        ([1] * 64 + [40], "65 axes"),
    ],
)
def test_a_shape_that_does_not_fit_its_data(dims, message):
    tensor = TensorProto(
        name="w", data_type=TensorProto.FLOAT, dims=dims, raw_data=WEIGHTS.tobytes()
    )
    with pytest.raises(ValueError, match=f"initializer `w`: .*{message}"):
        opened(giving(tensor))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("a = Neg(y) y = Add(a, x)", "cycle through"),
        ("y = If(x) <then_branch = a () => (y) {}, else_branch = b () => (x) {}>", "cycle through"),
        ("[first] y = Neg(z)", "Neg in node `first`: no node, input or initializer gives .*`z`"),
        ("z = Neg(x)", "gives the value `y`"),
        ("y = Neg(x) y = Abs(x)", "`y` is defined twice"),
        ("y = If(x) <then_branch = a () => (x) {}>", "`else_branch` is missing"),
        ("y = Loop(x, x, x) <body = b (i, c) => (c, i) {}>", "must have 3 inputs, but has 2"),
        ("y = Scan(x) <num_scan_inputs = 2, body = b (i) => (i) {}>", "`num_scan_inputs`"),
    ],
)
def test_a_broken_graph(nodes, message):
    with pytest.raises(ValueError, match=message):
        opened(parsed(f"g (float x) => (y) {{ {nodes} }}"))


def test_all_that_is_unsupported_is_named_with_its_node():
    model = parsed(
        """g (float x, bool c, string words, seq(float) list) => (y) {
            [one] a = Invented(x)
            [two] b = Invented(a)
            [foreign] d = com.example.Relu(b)
            [odd] e = Relu<sharpness = 2>(d)
            f = If(c) <then_branch = t () => (r) { [inner] r = TfIdfVectorizer(e) },
                       else_branch = u () => (e) {}>
            [call] y = local.F(f)
        }"""
        + function("F (x) => (y) { [hidden] y = Hidden(x) }")
    )
    model.graph.initializer.append(helper.make_tensor("nibbles", TensorProto.INT4, [2], [1, 2]))
    with pytest.raises(REFUSALS) as caught:
        opened(model)
    assert {line.strip() for line in str(caught.value).splitlines()[1:]} == {
        "Invented: the operator is not supported (node `one`, node `two`)",
        "com.example.Relu: the operator is not supported (node `foreign`)",
        "Relu: the attribute `sharpness` is not supported (node `odd`)",
        "TfIdfVectorizer: the operator is not supported (node `inner`)",
        "Hidden: the operator is not supported (node `call/hidden`)",
        "the type int4 is not supported (initializer `nibbles`)",
        "the type string is not supported (input `words`)",
        "it is a sequence, and a model's inputs and outputs must be tensors (input `list`)",
    }


def test_an_opset_from_the_future():
    with pytest.raises(REFUSALS, match="opset 99 is not supported"):
        opened(parsed("g (float x) => (y) { y = Neg(x) }", opset=99))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an ONNX file"),
        (b"<!DOCTYPE html>", "not an ONNX file"),
        (b"\x3a" + b"\xff" * 9 + b"\x01", "ends inside a field"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_file_that_is_no_model(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        InferenceSession(tmp_path / "m.onnx")


LAYER = """g (float[n, 5] x) => (y) {
    s = Shape(x)
    rows = Gather(s, first)
    shape = Concat<axis = 0>(rows, rest)
    p = MatMul(x, w)
    r = Reshape(p, shape)
    t = Transpose<perm = [1, 0, 2]>(r)
    y = Softmax<axis = -1>(t)
}"""
SAMPLES = [
    (parsed(BRANCHES), {"x": whole(3), "c": False}),
    (parsed(DOUBLING), {"x": [1, 2], "count": 3, "start": True, "bound": 99}),
    (parsed(LAYER, w=WEIGHTS, first=[0], rest=[2, -1]), {"x": whole(3, 5)}),
]


@pytest.mark.parametrize(("model", "feeds"), SAMPLES, ids=["if", "loop", "layer"])
def test_damaged_bytes_are_errors_and_never_panics(model, feeds, capfd):
    good = model.SerializeToString()
    graph_end = good.index(model.graph.SerializeToString()) + model.graph.ByteSize()
    for length in range(graph_end + 1):
        with pytest.raises(ValueError, match="damaged"):
            InferenceSession(good[:length])
    rng = random.Random(SEED)
    ran = 0
    for _ in range(int(1500 * SCALE)):
        damaged = bytearray(good)
        place = rng.randrange(len(good))
        damaged[place] = rng.choice([good[place] ^ 1 << rng.randrange(8), rng.choice(good), 255])
        try:
            InferenceSession(bytes(damaged), device="cpu").run(None, feeds)
        except REFUSALS:
            continue
        ran += 1
    assert ran > 0
    assert "panicked" not in capfd.readouterr().err
