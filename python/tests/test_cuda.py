"""PyTorch's CUDA tensors."""

import numpy as np
import pytest
from support import needs_cuda

import isobit

pytestmark = needs_cuda
torch = pytest.importorskip("torch")
RNG = np.random.default_rng(1)
DELAY = 300_000_000
"""Clock cycles for which `_sleep` holds a stream up."""


def assert_same(tensor, wanted):
    assert isinstance(tensor, torch.Tensor) and tensor.is_cuda, type(tensor)
    got = tensor.cpu().numpy()
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), (got.dtype, got.shape)
    assert got.tobytes() == wanted.tobytes(), f"{got} is not {wanted}"


class Foreign:
    """A tensor that offers nothing but DLPack, as another library's would."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __dlpack__(self, **options):
        return self.tensor.__dlpack__(**options)

    def __dlpack_device__(self):
        return 2, 0


def test_a_tensor_gives_the_bits_of_its_numpy_copy():
    text = """
        y = floor(x) * exp(-k * x*x) + sin(x) / 3; big = x > 1
        s = sum(y); d = std(x); n = nrm2(x); c = cumsum(x); r = rolling_mean(x, 20)
    """
    for dtype in np.float16, np.float32, np.float64:
        x = RNG.normal(size=100_003).astype(dtype)
        results = isobit.evaluate(text, {"x": torch.from_numpy(x).cuda(), "k": 0.5})
        for name, wanted in isobit.evaluate(text, {"x": x, "k": 0.5}, device="cpu").items():
            assert_same(results[name], wanted)


def test_views_other_types_and_host_operands():
    whole = RNG.integers(-99, 99, (40, 30)).astype(np.int32)
    tensor = torch.from_numpy(whole).cuda()
    for view in lambda a: a.T, lambda a: a[3::2, 1::3], lambda a: a[:0], lambda a: a[2, 3, ...]:
        assert_same(isobit.evaluate("x * 3", {"x": view(tensor)}), np.asarray(view(whole) * 3))
    assert_same(isobit.add(tensor, whole[0]), whole + whole[0])
    assert_same(isobit.add(tensor, torch.from_numpy(whole)), whole + whole)
    assert_same(isobit.sum(tensor, axis=0), whole.sum(0))
    narrow = tensor.to(torch.bfloat16)
    assert torch.equal(isobit.multiply(narrow, narrow), narrow * narrow)


def test_out_is_written_in_place():
    x = torch.arange(1000.0, device="cuda")
    wanted, address = np.arange(1000, dtype=np.float32) * 2, x.data_ptr()
    assert isobit.evaluate("x * 2", out=x) is x and x.data_ptr() == address
    assert_same(x, wanted)
    assert np.array_equal(isobit.evaluate("x", out=np.empty(1000, np.float32)), wanted)


def test_work_is_enqueued_on_the_current_stream_and_not_waited_for():
    x = torch.zeros(1 << 20, device="cuda")
    torch.cuda.synchronize()
    for count, stream in enumerate([torch.cuda.Stream(), torch.cuda.default_stream()], 1):
        with torch.cuda.stream(stream):
            # Compiling, loading kernels and allocating can wait for the device, so they come first.
            isobit.evaluate("x * 2", {"x": x.add_(0)}).add(1)
            torch.cuda._sleep(1)
            torch.cuda.synchronize()
            torch.cuda._sleep(DELAY)
            x.add_(1)
            doubled = isobit.evaluate("x * 2")
            assert not stream.query()
            assert_same(doubled.add(1), np.full(1 << 20, 2 * count + 1, np.float32))


def test_another_librarys_array_is_ordered_and_gives_a_device_array():
    x = torch.zeros(1 << 20, device="cuda")
    isobit.evaluate("x * 2", {"x": Foreign(x.add_(0))})
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY)
        x.add_(1)
        result = isobit.evaluate("x * 2", {"x": Foreign(x)})
    assert isinstance(result, isobit.DeviceArray) and result.__dlpack_device__() == (2, 0)
    assert_same(torch.from_dlpack(result), np.full(1 << 20, 2, np.float32))
    assert_same(torch.from_dlpack(isobit.add(result, 1)), np.full(1 << 20, 3, np.float32))


def test_host_arrays_and_tensors_run_on_the_gpu_when_asked():
    x = RNG.normal(size=5000)
    wanted = isobit.erf(x, device="cpu").tobytes()
    assert isobit.erf(x, device="cuda").tobytes() == wanted
    assert isobit.erf(torch.from_numpy(x), device="cuda").numpy().tobytes() == wanted
    assert isobit.erf(torch.from_numpy(x).pin_memory()).numpy().tobytes() == wanted


def test_what_cannot_be_done_is_refused():
    x = torch.ones(3, device="cuda")
    with pytest.raises(ValueError, match="on cuda:0"):
        isobit.exp(x, device="cpu")
    with pytest.raises((BufferError, RuntimeError), match="detach"):
        isobit.exp(x.clone().requires_grad_())


def test_replays_on_two_streams_keep_their_scratch_apart():
    arrays = [RNG.normal(size=300_000).astype(np.float32) for _ in range(2)]
    kernel = isobit.compile("cumsum(x - mean(x))")
    tensors = [torch.from_numpy(x).cuda() for x in arrays]
    outs = [torch.empty_like(x) for x in tensors]
    streams = [torch.cuda.Stream() for _ in arrays]
    torch.cuda.synchronize()
    for _ in range(30):
        for x, out, stream in zip(tensors, outs, streams, strict=True):
            with torch.cuda.stream(stream):
                kernel(x=x.neg_(), out=out)
    torch.cuda.synchronize()
    for x, out in zip(arrays, outs, strict=True):
        assert_same(out, kernel(x=x))


def test_a_captured_call_owns_its_scratch():
    array = RNG.normal(size=300_000).astype(np.float32)
    kernel = isobit.compile("cumsum(x - mean(x))")
    x = torch.zeros(array.shape, device="cuda")
    kernel(x=x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = kernel(x=x)
    for scale in 1, 2:
        x.copy_(torch.from_numpy(array * scale))
        graph.replay()
        assert_same(y, kernel(x=array * scale))


def test_a_captured_call_outlives_its_plan():
    array = RNG.normal(size=1000).astype(np.float32)
    kernel = isobit.compile("abs(fft(x))")
    x = torch.from_numpy(array).cuda()
    kernel(x=x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = kernel(x=x)
    del kernel
    # These push the plan out of every cache, and their tables would take the memory of its own.
    for step in range(300):
        isobit.evaluate(f"abs(fft(x)){' ' * (step + 1)}", {"x": x[:960]})
    graph.replay()
    assert_same(y, isobit.evaluate("abs(fft(x))", {"x": array}, device="cpu"))


def test_cupy_arrays_stay_on_cupys_current_stream(monkeypatch):
    cupy = pytest.importorskip("cupy")
    monkeypatch.delattr("isobit._convert.run")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.arange(1 << 22, dtype=cupy.int32)
        y = isobit.add(x[::-1], x)
        assert isinstance(y, cupy.ndarray) and bool((y == x.size - 1).all())
