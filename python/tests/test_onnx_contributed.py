"""ONNX Runtime's own operators, against NumPy."""

import math

import numpy as np
import pytest
from onnx import helper, numpy_helper
from support import assert_same

from isobit.onnx import InferenceSession

RNG = np.random.default_rng(5)


def run(operator, *inputs, outputs=1, **attributes):
    """The first input is fed, and the others are weights. Some models import no such domain."""
    names = ["" if x is None else f"x{place}" for place, x in enumerate(inputs)]
    results = [f"y{place}" for place in range(outputs)]
    given = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    feed = given.pop("x0")
    graph = helper.make_graph(
        [helper.make_node(operator, names, results, domain="com.microsoft", **attributes)],
        operator,
        [helper.make_tensor_value_info("x0", helper.np_dtype_to_tensor_dtype(feed.dtype), None)],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(x, name) for name, x in given.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return InferenceSession(model.SerializeToString(), device="cpu").run(None, {"x0": feed})


def floats(*shape):
    return RNG.standard_normal(shape).astype("f4")


def codes(*shape, dtype="u1"):
    return RNG.integers(0, 256, shape).astype(dtype)


def assert_near(got, wanted):
    assert (got.dtype, got.shape) == (np.float32, wanted.shape)
    np.testing.assert_allclose(got, wanted, rtol=2e-5, atol=2e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def normalised(x, scale, bias):
    return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True) * scale + bias


def quantised(*shape, dtype):
    """Codes with their scale and zero point, and the floats that they stand for."""
    x = codes(*shape, dtype=dtype)
    scale = np.float32(RNG.uniform(0.01, 0.02))
    zero_point = np.array(np.iinfo(dtype).min + RNG.integers(100, 150), dtype)
    return [x, scale, zero_point], (x.astype("f8") - zero_point) * scale


@pytest.mark.parametrize("dtype", ["u1", "i1"])
def test_quantised_operators_round_their_results(dtype):
    a, x = quantised(2, 3, 4, 4, dtype=dtype)
    b, y = quantised(2, 3, 4, 4, dtype=dtype)
    limits = np.iinfo(dtype)
    result = [np.float32(1 / 64), np.array(limits.min + 120, dtype)]
    windows = {"kernel_shape": [2, 2], "strides": [2, 2]}
    cases = [
        (run("QLinearAdd", *a, *b, *result), x + y),
        (run("QLinearMul", *a, *b, *result), x * y),
        (run("QLinearSigmoid", *a, *result), sigmoid(x)),
        (run("QLinearLeakyRelu", *a, *result, alpha=0.3), np.maximum(x, 0.3 * x)),
        (run("QLinearSoftmax", *a, *result, axis=2, opset=13), softmax(x, 2)),
        (run("QLinearSoftmax", *a, *result, axis=2, opset=11), softmax(x, (2, 3))),
        (run("QLinearWhere", x > 0, *a, *b, *result), np.where(x > 0, x, y)),
        (run("QLinearConcat", *result, *a, *b, axis=1), np.concatenate([x, y], 1)),
        (run("QLinearGlobalAveragePool", *a, *result), x.mean((2, 3), keepdims=True)),
        (
            run("QLinearAveragePool", *a, *result, **windows),
            x.reshape(2, 3, 2, 2, 2, 2).mean((3, 5)),
        ),
    ]
    for place, ([got], exact) in enumerate(cases):
        steps = np.clip(exact / result[0] + result[1], limits.min, limits.max)
        assert (got.dtype, got.shape) == (dtype, exact.shape)
        assert np.abs(got - steps).max() < 0.501, place


def test_quantised_gemm_has_a_scale_and_a_zero_point_for_each_column():
    a, x = quantised(3, 20, dtype="u1")
    b = codes(5, 20)
    scales = np.abs(floats(5)) / 64
    zero_points = codes(5)
    bias = RNG.integers(-999, 999, 5).astype("i4")
    inputs = [*a, b, scales, zero_points, bias]
    exact = 0.5 * (x @ (b.T.astype("f8") - zero_points) + bias * a[1]) * scales
    assert_near(*run("QGemm", *inputs, transB=1, alpha=0.5), exact)
    [got] = run("QGemm", *inputs, np.float32(0.1), np.uint8(128), transB=1, alpha=0.5)
    assert np.abs(got - np.clip(exact * 10 + 128, 0, 255)).max() < 0.501


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_weights_of_few_bits(bits):
    def packed(values):
        fields = np.pad(values, [(0, 0), (0, -values.shape[1] % (8 // bits))])
        fields = fields.reshape(5, -1, 8 // bits) << np.arange(0, 8, bits)
        return fields.sum(-1).astype("u1")

    x = floats(2, 3, 40)
    weights = RNG.integers(0, 1 << bits, (5, 48))
    zero_points = RNG.integers(0, 1 << bits, (5, 3))
    scales = floats(5, 3) / (1 << bits)
    bias = floats(5)
    middle = np.full((5, 3), 1 << (bits - 1))
    for given, zero in [(None, middle), (packed(zero_points), zero_points)]:
        inputs = [x, packed(weights).reshape(5, 3, -1), scales, given, None, bias]
        [got] = run("MatMulNBits", *inputs, K=40, N=5, bits=bits, block_size=16)
        exact = (weights - zero.repeat(16, 1)) * scales.repeat(16, 1)
        assert_near(got, x @ exact[:, :40].T + bias)


def test_quantised_lstm_rounds_its_inputs_and_its_states():
    def rounded(x):
        low = min(x.min(), 0)
        scale = (max(x.max(), 0) - low) / 255 or 1
        zero_point = np.rint(-low / scale)
        return (np.clip(np.rint(x / scale) + zero_point, 0, 255) - zero_point) * scale

    rng = np.random.default_rng(1)
    x = rng.standard_normal((4, 1, 6)).astype("f4")
    weights, recurrence = (rng.integers(-63, 64, (1, terms, 12)).astype("i1") for terms in (6, 3))
    scale = rng.uniform(0.01, 0.02, (1, 12)).astype("f4")
    parameters = [scale, np.zeros((1, 12), "i1")] * 2
    inputs = [x, weights, recurrence, *[None] * 5, *parameters]
    [got] = run("DynamicQuantizeLSTM", *inputs, hidden_size=3)
    hidden = memory = np.zeros((1, 3))
    for step, own in zip(rounded(x), got, strict=True):
        gates = (step @ weights[0] + rounded(hidden) @ recurrence[0]) * scale
        admit, show, keep, new = np.split(gates, 4, 1)
        memory = sigmoid(keep) * memory + sigmoid(admit) * np.tanh(new)
        hidden = sigmoid(show) * np.tanh(memory)
        assert_near(own[0], hidden)


def test_fused_activations_and_products():
    def gelu(x):
        return x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))

    x = floats(2, 3, 4)
    bias = floats(4)
    y = x + bias
    assert_near(*run("Gelu", x), gelu(x))
    assert_near(*run("BiasGelu", x, bias), gelu(y))
    by_tanh = y / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (y + 0.044715 * y**3)))
    assert_near(*run("FastGelu", x, bias), by_tanh)
    assert_near(*run("QuickGelu", x), x * sigmoid(1.702 * x))
    assert_near(*run("FusedMatMul", x, y, transB=1, alpha=0.5), x @ y.swapaxes(1, 2) / 2)


def test_fused_normalisations():
    x, skip = floats(2, 2, 3, 8)
    scale, shift, bias = floats(3, 8)
    y, _, _, total = run("SkipLayerNormalization", x, skip, scale, shift, bias, outputs=4)
    assert_near(total, x + skip + bias)
    assert_near(y, normalised(x + skip + bias, scale, shift))

    ids, segments = RNG.integers(0, 5, (2, 2, 3)).astype("i4")
    words, places, kinds = floats(3, 5, 8)
    mask = np.array([[1, 1, 1], [1, 0, 0]], "i4")
    inputs = [ids, segments, words, places, kinds, scale, shift, mask]
    y, lengths = run("EmbedLayerNormalization", *inputs, outputs=2)
    assert_near(y, normalised(words[ids] + places[:3] + kinds[segments], scale, shift))
    assert_same(lengths, np.array([3, 1], "i4"))


def test_fused_attention_takes_each_form_of_a_mask():
    x = floats(2, 3, 8)
    weights = floats(8, 20) / 2
    bias = floats(20)
    added = floats(1, 2, 3, 3)
    parts = np.split(x.astype("f8") @ weights + bias, [6, 12], -1)
    queries, keys, values = (part.reshape(2, 3, 2, -1).swapaxes(1, 2) for part in parts)
    flags = np.array([[1, 1, 1], [1, 1, 0]], "i4")
    scores = queries @ keys.swapaxes(2, 3) / math.sqrt(3) + added
    exact = softmax(np.where(flags[:, None, None], scores, -np.inf)) @ values
    for mask in [np.array([3, 2], "i4"), flags, flags[:, None].repeat(3, 1)]:
        inputs = [x, weights, bias, mask, None, added]
        [got] = run("Attention", *inputs, num_heads=2, qkv_hidden_sizes=[6, 6, 8])
        assert_near(got, exact.swapaxes(1, 2).reshape(2, 3, 8))


@pytest.mark.parametrize(
    ("operator", "attribute"),
    [
        ("Attention", "unidirectional"),
        ("FusedMatMul", "transBatchA"),
        ("MatMulNBits", "bits"),
        ("QLinearGlobalAveragePool", "channels_last"),
    ],
)
def test_other_meanings_are_refused(operator, attribute):
    with pytest.raises(NotImplementedError, match=f"com.microsoft.{operator}.*`{attribute}`"):
        run(operator, floats(1), **{attribute: 1})
