"""`isobit.onnx.InferenceSession`, where a program for ONNX Runtime meets it."""

import _thread
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import onnx
import onnx.parser
import pytest
from support import EACH_GPU, Foreign, assert_same, needs_cuda

import isobit.onnx as ort
from isobit.onnx import InferenceSession, NodeArg


def parsed(graph, header=""):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]{header}> {graph}')


MODEL = parsed(
    """
    pair (float[batch, 3] x, int64[?] picks, float scale) => (float[batch, 3] y, float[batch, ?] z)
    <float scale = {2}> {
        y = Mul(x, scale)
        z = Gather<axis = 1>(y, picks)
    }
    """,
    ', producer_name: "a test", model_version: 7, metadata_props: ["unit": "metre"]',
).SerializeToString()
X = np.arange(6, dtype=np.float32).reshape(2, 3)
FEEDS = {"x": X, "picks": np.array([2, 0], np.int64)}


def assert_right(results):
    y, z = results
    assert_same(y, 2 * X)
    assert_same(z, 2 * X[:, [2, 0]])


@pytest.fixture
def session():
    return InferenceSession(MODEL)


@pytest.fixture(autouse=True)
def no_default_device(monkeypatch):
    monkeypatch.delenv("ISOBIT_DEVICE", raising=False)


def test_a_model_is_a_path_or_bytes(tmp_path):
    path = tmp_path / "modèle 1.onnx"
    path.write_bytes(MODEL)
    for source in path, str(path), MODEL, bytearray(MODEL):
        assert_right(InferenceSession(source).run(None, FEEDS))
    with pytest.raises(FileNotFoundError, match="missing.onnx"):
        InferenceSession(tmp_path / "missing.onnx")
    with pytest.raises(TypeError, match="SerializeToString"):
        InferenceSession(onnx.load_from_string(MODEL))
    with pytest.raises(ValueError):
        InferenceSession(MODEL[:-9])


def test_it_describes_the_model(session):
    assert session.get_inputs() == [
        NodeArg("x", "tensor(float)", ["batch", 3]),
        NodeArg("picks", "tensor(int64)", [None]),
    ]
    assert [(each.name, each.shape) for each in session.get_outputs()] == [
        ("y", ["batch", 3]),
        ("z", ["batch", None]),
    ]
    assert session.get_overridable_initializers() == [NodeArg("scale", "tensor(float)", [])]
    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.graph_name, meta.version) == ("a test", "pair", 7)
    assert meta.custom_metadata_map == {"unit": "metre"}


def test_outputs_come_in_the_order_asked_for(session):
    assert_right(session.run(["z", "y"], FEEDS)[::-1])
    assert_right(session.run([], FEEDS, ort.RunOptions()))
    assert_right(session.run(output_names=("y", "z"), input_feed=FEEDS))


def test_results_are_the_callers_own():
    model = parsed("""same (float[2, 3] x) => (float[2, 3] y, float[2] w, float[2, 3] again)
        <float[2] w = {1, 2}> { y = Identity(x)  again = Identity(y) }""")
    session = InferenceSession(model.SerializeToString())
    x = X.copy()
    first = session.run(None, {"x": x})
    for count, result in enumerate(first):
        result[...] = -count
    second = session.run(None, {"x": x})
    del session
    gc.collect()
    assert [result.max() for result in first] == [0, -1, -2]
    assert [result.tolist() for result in second] == [X.tolist(), [1, 2], X.tolist()]


def test_feeds_have_any_layout(session):
    unaligned = np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(2, 3)
    backwards = X[::-1, ::-1].copy()[::-1, ::-1]
    for x in np.asfortranarray(X), backwards, X.astype(">f4"), unaligned, Foreign(X), X.tolist():
        assert_right(session.run(None, {"x": x, "picks": (2, 0)}))
    for scale in 3, 3.0, np.float32(3):
        assert_same(session.run(["y"], FEEDS | {"scale": scale})[0], 3 * X)
    assert session.run(["z"], {"x": X, "picks": []})[0].shape == (2, 0)


@pytest.mark.parametrize(
    ("feeds", "words"),
    [
        ({"x": X}, "picks"),
        (FEEDS | {"other": X}, "other"),
        (FEEDS | {"x": X.astype(np.float64)}, "`x`.*float32"),
        (FEEDS | {"x": X.T}, "`x`.*batch, 3"),
        (FEEDS | {"picks": [1.5]}, "`picks`.*int64"),
        (FEEDS | {"picks": [2**63]}, "`picks`.*range"),
        (FEEDS | {"x": np.ma.masked_less(X, 1)}, "masked"),
    ],
)
def test_a_wrong_feed_is_named(session, feeds, words):
    with pytest.raises(ValueError, match=words):
        session.run(None, feeds)
    assert_right(session.run(None, FEEDS))


def test_wrong_arguments_are_named(session):
    with pytest.raises(ValueError, match="nothing"):
        session.run(["nothing"], FEEDS)
    with pytest.raises(TypeError, match="output_names"):
        session.run("y", FEEDS)
    with pytest.raises(TypeError, match="input_feed"):
        session.run(None, [X])
    for name, value in ("threads", 0), ("seed", -1), ("device", "abacus"):
        with pytest.raises(ValueError, match=name):
            InferenceSession(MODEL, **{name: value})
    with pytest.raises(NotImplementedError, match="Abacus"):
        InferenceSession(parsed("g (float x) => (float y) { y = Abacus(x) }").SerializeToString())


def test_options_and_providers_choose_the_device(monkeypatch):
    ours = ort.SessionOptions()
    ours.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    ours.log_severity_level = 3
    for options in ours, SimpleNamespace(intra_op_num_threads=1):
        session = InferenceSession(MODEL, options, ["CPUExecutionProvider"], [{}])
        assert session.device.startswith("cpu:")
        assert session.get_providers() == ["CPUExecutionProvider"]
        assert_right(session.run(None, FEEDS))
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        absent = ("CUDAExecutionProvider", {"device_id": 99})
        session = InferenceSession(MODEL, providers=[absent, "CPUExecutionProvider"])
    assert session.get_provider_options() == {"CPUExecutionProvider": {}}
    monkeypatch.setenv("ISOBIT_DEVICE", "cpu:scalar")
    assert InferenceSession(MODEL, providers=["CPUExecutionProvider"]).device == "cpu:scalar"
    assert InferenceSession(MODEL, device="auto").device == "auto"


@pytest.mark.parametrize("device", EACH_GPU)
def test_a_gpu_gives_numpy_arrays_for_numpy_feeds(device):
    session = InferenceSession(MODEL, device=device)
    assert session.get_providers()[0] in ort.get_available_providers()[:-1]
    assert_right(session.run(None, FEEDS))


@needs_cuda
@pytest.mark.parametrize("device", [None, "cuda"])
def test_cuda_tensors_stay_on_their_gpu_and_stream(device):
    torch = pytest.importorskip("torch")
    session = InferenceSession(MODEL, device=device)
    for stream in torch.cuda.default_stream(), torch.cuda.Stream():
        with torch.cuda.stream(stream):
            x = torch.zeros(2, 3, device="cuda")
            wanted = torch.from_numpy(X).cuda()
            session.run(None, FEEDS | {"x": x})
            torch.cuda._sleep(100_000_000)
            results = session.run(None, FEEDS | {"x": x.add_(wanted)})
            assert all(result.is_cuda for result in results)
            assert_right([result.cpu() for result in results])
            assert session.run(["z"], {"x": x, "picks": []})[0].shape == (2, 0)
    with pytest.raises(ValueError, match="cuda:0"):
        InferenceSession(MODEL, device="cpu").run(None, FEEDS | {"x": x})


def test_the_seed_decides_random_numbers():
    model = parsed("g () => (float[50] y) { y = RandomNormal<shape = [50]>() }").SerializeToString()
    [one], [two] = (InferenceSession(model, seed=seed).run(None, {}) for seed in (1, 2))
    assert not np.any(one == two)
    assert_same(InferenceSession(model, seed=2).run(None, {}, seed=1)[0], one)


def test_threads_share_a_session(session):
    def run(rows):
        x = np.full((rows, 3), rows, np.float32)
        assert_same(session.run(["y"], FEEDS | {"x": x})[0], 2 * x)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [1 + turn % 23 for turn in range(200)]))


def test_another_thread_can_interrupt_a_run():
    model = parsed("""
        long (int64 turns, float[n, n] x) => (float[n, n] y) {
            y = Loop(turns, "", x) <body = step (int64 turn, bool go, float[n, n] a) =>
                (bool again, float[n, n] b) { again = Identity(go)  b = MatMul(a, a) }>
        }""")
    session = InferenceSession(model.SerializeToString(), device="cpu")
    x = np.eye(300, dtype=np.float32)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        session.run(None, {"turns": 10**6, "x": x})
    assert_same(session.run(None, {"turns": 2, "x": x})[0], x)
