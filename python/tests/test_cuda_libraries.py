"""Models and `isobit.numpy`, with the CUDA arrays of PyTorch, CuPy and JAX."""

import gc

import numpy as np
import pytest
from onnx_graphs import opened, parsed
from support import assert_same, needs_cuda

import isobit.numpy as inp

pytestmark = needs_cuda
torch = pytest.importorskip("torch")
X = np.random.default_rng(1).normal(size=(300, 400)).astype(np.float32)
DELAY = 300_000_000
"""Clock cycles for which `_sleep` holds a stream up."""
MODEL = """layers (float[n, 400] x)
    => (float[n, 400] y, float[400, n] z, int64[2] s, float[n, 400] t)
    { p = MatMul(x, w) y = Softmax(p) z = Transpose(x) s = Shape(x) t = Identity(y) }"""
each_library = pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])


def sent(library, array):
    module = pytest.importorskip(library)
    return module.asarray(array, device="cuda") if module is torch else module.asarray(array)


def fetched(array):
    return torch.from_dlpack(array).cpu().numpy()


def session_on(device):
    return opened(parsed(MODEL, w=np.tile(X[:200], (2, 1))), device)


@each_library
def test_a_model_gives_arrays_of_its_feeds_library(library):
    session = session_on("cuda")
    if library == "jax.numpy":
        names = ["y", "z", "t"]  # JAX has no int64 by default.
    else:
        names = ["y", "z", "s", "t"]
    for rows in 300, 1, 0:
        x = sent(library, X[:rows])
        wanted = session_on("cpu").run(names, {"x": X[:rows]})
        for got, right in zip(session.run(names, {"x": x}), wanted, strict=True):
            assert type(got) is type(x)
            assert_same(fetched(got), right)


def test_a_models_results_are_kept_while_later_runs_go_on_other_streams():
    session = session_on("cuda")
    x = sent("torch", X)
    torch.cuda.synchronize()
    streams = [torch.cuda.Stream(), torch.cuda.default_stream(), torch.cuda.Stream()]
    results = []
    for turn in range(60):
        with torch.cuda.stream(streams[turn % 3]):
            results += session.run(["y"], {"x": x + turn})
    torch.cuda.synchronize()
    on_cpu = session_on("cpu")
    for turn, result in enumerate(results):
        assert_same(fetched(result), on_cpu.run(["y"], {"x": X + turn})[0])


def test_a_model_only_enqueues():
    session = session_on("cuda")
    x = sent("torch", X)
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        # Compiling, loading kernels and allocating can wait for the device, so they come first.
        session.run(["y", "z"], {"x": x})
        torch.cuda._sleep(DELAY)
        y, z = session.run(["y", "z"], {"x": x})
        assert not stream.query()
        assert_same(fetched(y), session_on("cpu").run(["y"], {"x": X})[0])
        assert_same(fetched(z), X.T)


@pytest.mark.parametrize(
    "unusual",
    [
        lambda x: x.T.contiguous().T,
        lambda x: torch.cat([x[0, :1], x.ravel()])[1:].reshape(x.shape),
        lambda x: torch._neg_view(-x),
        lambda x: x.as_subclass(type("Own", (torch.Tensor,), {})),
    ],
)
def test_a_model_takes_unusual_tensors(unusual):
    results = session_on("cuda").run(None, {"x": unusual(sent("torch", X))})
    for got, wanted in zip(results, session_on("cpu").run(None, {"x": X}), strict=True):
        assert_same(fetched(got), wanted)


def test_a_model_follows_cupys_current_stream():
    cupy = pytest.importorskip("cupy")
    session = session_on("cuda")
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream, torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        x = cupy.asarray(X)
        for turn in range(1, 4):
            torch.cuda._sleep(DELAY)
            x *= 2
            [y] = session.run(["y"], {"x": x})
            assert_same(y.get(), session_on("cpu").run(["y"], {"x": X * 2**turn})[0])


@each_library
def test_arrays_come_and_go_by_dlpack(library):
    module = pytest.importorskip(library)
    for view in lambda a: a, lambda a: a.T, lambda a: a[3:5], lambda a: a[:0]:
        ours = inp.from_dlpack(view(sent(library, X)))
        assert ours.device == "cuda:0"
        assert_same(ours, view(X))
        result = inp.exp(ours) + ours.sum()
        theirs = module.from_dlpack(result)
        del result
        gc.collect()
        (inp.zeros(X.shape, device="cuda") + 1).sum()
        on_cpu = inp.array(view(X), device="cpu")
        assert_same(fetched(theirs), inp.exp(on_cpu) + on_cpu.sum())


@pytest.mark.parametrize("library", ["torch", "cupy"])
@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("owner", ["isobit", "other"])
def test_each_side_sees_the_others_writes(library, rows, owner):
    wanted = X[:rows].copy()
    if owner == "isobit":
        ours = inp.array(wanted, device="cuda")
        theirs = pytest.importorskip(library).from_dlpack(ours)
    else:
        theirs = sent(library, wanted)
        ours = inp.from_dlpack(theirs)
    earlier = ours * 2
    for array in theirs, wanted:
        array += 1
    assert_same(earlier, X[:rows] * 2)
    assert_same(ours * 2, wanted * 2)
    for array in ours, wanted:
        array *= 3
        array[0, 1] = 7
        array[:, 5:9] = array[:, 4:8]
        array[array < 0] = 0
        array[[0], [20]] += 1
    assert_same(fetched(theirs), wanted)
    assert ours[0, 1] == 7


def test_a_tensor_from_another_stream_is_complete():
    x = torch.zeros(1 << 20, device="cuda")
    inp.from_dlpack(x.add_(0)).sum()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY)
        assert inp.from_dlpack(x.add_(1)).sum() == 1 << 20


def test_a_session_outlives_the_stream_that_sent_its_weights():
    cupy = pytest.importorskip("cupy")
    wanted = session_on("cpu").run(["y"], {"x": X})[0]
    with cupy.cuda.Stream(non_blocking=True):
        # The second session's weights take the memory of the first one's.
        for _ in range(2):
            session = None
            session = session_on("cuda")
            assert_same(session.run(["y"], {"x": cupy.asarray(X)})[0].get(), wanted)
    gc.collect()
    assert_same(session.run(["y"], {"x": cupy.asarray(X)})[0].get(), wanted)


@each_library
def test_numpy_gets_a_read_only_copy_of_memory_that_is_shared_on_the_gpu(library):
    ours = inp.from_dlpack(sent(library, X))
    for view in lambda a: a, lambda a: a.T, lambda a: a[::-2, 7::3], lambda a: a[:, 5]:
        for copy in np.asarray(view(ours)), np.asarray(memoryview(view(ours))):
            assert_same(copy, view(X))
            assert not copy.flags.writeable
        assert_same(np.from_dlpack(view(ours), device="cpu"), view(X))
        assert np.array(view(ours)).flags.writeable
