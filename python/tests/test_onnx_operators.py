"""ONNX's general operators, node by node, against the `onnx` package's evaluator and NumPy."""

import runpy
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from support import EACH_GPU, assert_same

from isobit.onnx import InferenceSession

LATEST = onnx.defs.onnx_opset_version()
rng = np.random.default_rng(20)


def floats(*shape, dtype="f4"):
    return rng.normal(size=shape).astype(dtype)


def whole(*shape, dtype="i8", low=-9, high=10):
    return rng.integers(low, high, shape).astype(dtype)


def model_of(nodes, feeds, results, opset=LATEST, constants=()):
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    graph = helper.make_graph(nodes, "test", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def one_node(operator, *inputs, opset=LATEST, outputs=1, **attributes):
    """A model and its feeds. Arrays are fed, `None` is left out, and the rest are constants."""
    names = ["" if x is None else f"x{place}" for place, x in enumerate(inputs)]
    given = {name: x for name, x in zip(names, inputs, strict=True) if name}
    feeds = {name: x for name, x in given.items() if isinstance(x, np.ndarray)}
    constants = [
        onnx.numpy_helper.from_array(np.asarray(x), name)
        for name, x in given.items()
        if name not in feeds
    ]
    results = [f"y{place}" for place in range(outputs)]
    node = helper.make_node(operator, names, results, **attributes)
    return model_of([node], feeds, results, opset, constants), feeds


def results_of(model, feeds, device="cpu"):
    return InferenceSession(model.SerializeToString(), device=device).run(None, feeds)


def run(operator, *inputs, **keywords):
    return results_of(*one_node(operator, *inputs, **keywords))[0]


def case(operator, *inputs, **keywords):
    return pytest.param(*one_node(operator, *inputs, **keywords), id=operator)


X = floats(2, 3, 4)
HALF = floats(3, 5, dtype="f2")
UNIT = rng.random((3, 5)).astype("f4")
FLAGS = UNIT > 0.5
INTS = whole(3, 5, dtype="i4")
DIVISORS = np.int32([-4, -3, 2, 5, 7])
EMPTY = floats(2, 0, 3)
OF_FLOATS = """Abs Neg Sign Floor Ceil Round Reciprocal Sqrt Exp Expm1 Log Log1p Erf Sin Cos Tan
    Asin Acos Atan Sinh Cosh Tanh Asinh Atanh""".split()
ACTIVATIONS = """Relu Sigmoid Softplus LeakyRelu ThresholdedRelu Elu Selu Celu HardSigmoid HardSwish
    Softsign Mish Swish Gelu Shrink Softmax LogSoftmax Hardmax""".split()
REDUCTIONS = "Sum Prod Mean L1 L2 SumSquare LogSum LogSumExp Max Min".split()

CASES = [
    *(case(name, UNIT) for name in OF_FLOATS),
    case("Acosh", UNIT + 1),
    *(case(name, 2 * X) for name in ACTIVATIONS),
    case("Gelu", HALF, approximate="tanh"),
    case("GeGLU", X, X + 1),
    case("SwiGLU", X, X + 1, alpha=0.5),
    case("PRelu", X, floats(3, 1)),
    case("Softmax", EMPTY, axis=1),
    *(case(name, INTS, DIVISORS) for name in ["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max"]),
    case("Mod", INTS, DIVISORS, fmod=1),
    case("Mean", X, floats(4), floats(3, 1)),
    case("Sum", X),
    case("Pow", HALF, whole(5, low=0, high=5)),
    case("Pow", INTS, np.float32([0, 1, 2, 3, 7])),
    case("Pow", floats(4), np.full((1, 1), 2, "f4").tolist()),
    case("Clip", INTS, None, np.int32(3)),
    case("Clip", X, min=-0.5, opset=6),
    *(case(name, INTS, DIVISORS) for name in ["Equal", "Less", "LessOrEqual", "Greater"]),
    *(case(name, INTS, DIVISORS) for name in ["GreaterOrEqual", "BitwiseAnd", "BitwiseOr"]),
    case("BitwiseXor", INTS, DIVISORS),
    case("BitwiseNot", INTS.astype("u1")),
    case("BitShift", INTS.astype("i1"), np.int8([-1, 0, 3, 7, 8]), direction="RIGHT"),
    *(case(name, FLAGS, FLAGS[0]) for name in ["And", "Or", "Xor"]),
    case("Not", FLAGS),
    case("IsNaN", np.float16([1, np.nan])),
    case("IsInf", np.float32([np.inf, -np.inf, np.nan]), detect_positive=0),
    case("Where", FLAGS, INTS, DIVISORS),
    case("Cast", 9 * X, to=TensorProto.INT8),
    case("CastLike", INTS, HALF),
    case("BitCast", HALF, to=TensorProto.INT16),
    case("Reshape", X, [0, -1]),
    case("Reshape", EMPTY, np.array([0, 5]), allowzero=1),
    case("Flatten", X, axis=3),
    case("Squeeze", floats(1, 3, 1), axes=[-1], opset=11),
    case("Squeeze", floats(1, 3, 1)),
    case("Unsqueeze", X, [4, -5]),
    case("Transpose", X, perm=[1, 2, 0]),
    case("Expand", floats(3, 1), [2, 1, 4]),
    case("Tile", X, [2, 1, 3]),
    case("Slice", X, [-1, 1], [-(2**63), 2**63 - 1], [2, 1], [-2, 1]),
    case("Slice", X, starts=[1], ends=[-1], axes=[2], opset=9),
    case("DepthToSpace", floats(2, 8, 2, 3), blocksize=2, mode="CRD"),
    case("SpaceToDepth", floats(2, 2, 4, 6), blocksize=2),
    case("Concat", X[:, :, :3], EMPTY, X[:, :1, 1:], axis=-2),
    case("Split", floats(7), outputs=3, num_outputs=3),
    case("Split", X, outputs=2, axis=2, split=[1, 3], opset=11),
    *(
        case("Pad", X, [1, 2, 3, 1], None, [-1, 1], mode=mode)
        for mode in ["edge", "reflect", "wrap"]
    ),
    case("Pad", INTS, [0, 1, 2, 0], np.int32(7)),
    case("Pad", INTS, [-4, 1, 2, -2]),
    case("CenterCropPad", X, [6, 1], axes=[1, 2]),
    case("Range", 10, -3, -4),
    case("Range", *map(np.asarray, np.float32([0, 1, 0.1]))),
    case("EyeLike", INTS, k=-1, dtype=TensorProto.DOUBLE),
    case("Trilu", X, -1, upper=0),
    case("OneHot", INTS, 6, np.float32([2, 5]), axis=1),
    case("Gather", X, -1, axis=1),
    case("Gather", X, [[2]], axis=2),
    case("Gather", X, whole(2, 5, low=-3, high=3, dtype="i4"), axis=1),
    case("GatherElements", X, whole(2, 6, 4, low=-3, high=3), axis=1),
    case("GatherND", X, whole(2, 5, 2, low=-3, high=3), batch_dims=1),
    case("ReverseSequence", X, np.array([2, 1, 2])),
    *(
        each
        for kind in ["none", "add", "mul", "max", "min", "mean"]
        for each in [
            case(
                "ScatterElements", UNIT, whole(6, 4, low=-3, high=3), floats(6, 4), reduction=kind
            ),
            case("ScatterND", X, whole(7, 2, low=-2, high=2), floats(7, 4), reduction=kind),
        ]
    ),
    case("TensorScatter", X, floats(2, 2, 4), np.array([2, 0]), mode="circular"),
    case("TopK", INTS, [3], outputs=2, largest=0),
    case("TopK", [3.0, 1.0, 4.0], [2], outputs=2),
    case("NonZero", whole(3, 2, 4, low=0, high=2)),
    case("NonZero", np.zeros((2, 2), "f4")),
    case("Compress", X, np.array([False, True]), axis=1),
    case("Unique", INTS, outputs=4),
    case("Unique", whole(20, 3, low=0, high=2), outputs=4, axis=0, sorted=0),
    *(case(f"Reduce{name}", abs(X), [0, -1], keepdims=0) for name in REDUCTIONS),
    *(case(f"Reduce{name}", UNIT, noop_with_empty_axes=1) for name in REDUCTIONS),
    *(case(f"Reduce{name}", INTS, axes=[1], opset=11) for name in ["Sum", "Mean", "Prod", "L1"]),
    case("ReduceMax", EMPTY.astype("i4"), [1]),
    case("ReduceMin", FLAGS),
    case("ArgMax", INTS // 5, axis=1, select_last_index=1),
    case("ArgMin", X, keepdims=0),
    case("CumSum", INTS, 1, exclusive=1, reverse=1),
    case("CumProd", X, -2, exclusive=1),
    case("LogCumSumExp", X, axis=1),
    case("MatMul", X, floats(4, 5)),
    case("MatMul", floats(3), X),
    case("MatMul", INTS, DIVISORS),
    case("MatMul", floats(5, 1, 2, 3), X),
    case("Gemm", X, floats(5, 3), floats(4, 1), transA=1, transB=1, alpha=0.5, beta=2.0),
    case("Einsum", X, X, equation="b i d, b j d -> b i j"),
    case("GroupedMatMul", UNIT, floats(4, 5, 2), whole(3, 2, low=0, high=3), floats(4, 2)),
    case("Det", floats(2, 3, 3)),
    case("NegativeLogLikelihoodLoss", X, whole(2, 4, low=0, high=3), UNIT[0, :3], ignore_index=1),
    case("SoftmaxCrossEntropyLoss", UNIT, np.array([4, 0, 2]), outputs=2, reduction="none"),
    case("DFT", floats(2, 6, 2), 8, inverse=1),
    case("DFT", floats(6, 2, 1), axis=0, onesided=1, opset=17),
    case("STFT", floats(2, 30, 1), 4, floats(8)),
    *(case(f"{name}Window", 9, periodic=0) for name in ["Hann", "Hamming", "Blackman"]),
    case("MelWeightMatrix", 6, 64, 16000, np.float32(50), np.float32(7000)),
    case("Dropout", X, outputs=2),
    case("Pack", whole(7, 2, low=0, high=3, dtype="u1"), axis=0, radix=3, group_size=4),
    case("Unpack", whole(2, 2, low=0, high=2**32, dtype="u4"), 11, bits=5),
]


@pytest.mark.parametrize(("model", "feeds"), CASES)
def test_a_node_agrees_with_the_reference(model, feeds):
    wanted = ReferenceEvaluator(model).run(None, feeds)
    for ours, theirs in zip(results_of(model, feeds), map(np.asarray, wanted), strict=True):
        bound = 50 * np.finfo(theirs.dtype).eps if theirs.dtype.kind == "f" else 0
        np.testing.assert_allclose(ours, theirs, rtol=bound, atol=bound, strict=True)


@pytest.mark.parametrize("device", EACH_GPU)
def test_a_gpu_has_the_cpus_bits(device):
    cases = [
        one_node("Pow", X, np.float32([2, 3, -1, 4])),
        one_node("Div", INTS, DIVISORS),
        one_node("GatherND", X, whole(2, 5, 2, low=-3, high=3), batch_dims=1),
        one_node("NonZero", FLAGS),
    ]
    for model, feeds in cases:
        assert_same(results_of(model, feeds, device)[0], results_of(model, feeds)[0])


def test_what_the_reference_reads_otherwise():
    powers = np.exp(X.astype("f8"))
    flattened = powers / powers.sum((1, 2), keepdims=True)
    np.testing.assert_allclose(run("Softmax", X, opset=11), flattened, rtol=1e-6)
    assert_same(run("Slice", X, [-9], [-9], [2], [-1]), X[..., :1])
    assert_same(run("Pad", INTS, [-1, 0, 0, 1], mode="edge"), INTS[1:, [0, 1, 2, 3, 4, 4]])
    assert_same(run("Pow", np.array([2, 1, -1, -1]), np.array([-1, -2, -2, -3])), [0, 1, 1, -1])
    assert_same(run("Gemm", INTS, INTS, transB=1, alpha=2.0), 2 * INTS @ INTS.T)
    assert run("Reshape", floats(0, 3, 4), [0, -1]).shape == (0, 12)


def test_a_known_exponent_changes_no_bit():
    x = np.concatenate([floats(999), np.float32([-0.0, np.inf, -1e13, 1e-20])])
    for exponent in np.float32([2, 3]):
        got = run("Pow", x, exponent)
        assert_same(got, run("Pow", x, np.full(x.shape, exponent)))
        with np.errstate(over="ignore"):
            np.testing.assert_array_max_ulp(got, (x.astype("f8") ** exponent).astype("f4"), 1)


@pytest.mark.parametrize("operator", ["MatMul", "Gemm"])
def test_a_row_has_the_same_bits_alone(operator):
    rows = floats(2, 9, 300)
    weights = floats(300, 20)
    together = run(operator, rows, weights)
    for alone in rows[1, 4], rows[1, 4:5], rows[1:, 4:5]:
        assert_same(run(operator, alone, weights).ravel(), together[1, 4])


def test_sequences():
    nodes = [
        helper.make_node("SplitToSequence", ["x"], ["rows"], axis=1, keepdims=0),
        helper.make_node("SequenceAt", ["rows", "place"], ["row"]),
        helper.make_node("SequenceErase", ["rows", "place"], ["fewer"]),
        helper.make_node("SequenceInsert", ["fewer", "row"], ["moved"]),
        helper.make_node("ConcatFromSequence", ["moved"], ["y"], axis=1, new_axis=1),
        helper.make_node("SequenceLength", ["fewer"], ["count"]),
    ]
    feeds = {"x": X, "place": np.array(-3)}
    y, count = results_of(model_of(nodes, feeds, ["y", "count"]), feeds)
    assert_same(y, X[:, [1, 2, 0]])
    assert_same(count, 2)


def test_random_numbers_follow_their_seed_and_distribution():
    count = 40_000
    uniform = run("RandomUniform", shape=[count], low=2.0, high=4.0, dtype=TensorProto.FLOAT16)
    assert (uniform.min(), uniform.max()) == (2, np.nextafter(np.float16(4), np.float16(0)))
    like = np.zeros(count, "f4")
    normal = run("RandomNormalLike", like, mean=1.0, scale=3.0, seed=5.0)
    np.testing.assert_allclose([normal.mean(), normal.std()], [1, 3], atol=0.08)
    assert_same(normal, run("RandomNormalLike", like, mean=1.0, scale=3.0, seed=5.0))
    assert (normal != run("RandomNormalLike", like, mean=1.0, scale=3.0, seed=6.0)).any()
    assert run("Bernoulli", like + 0.25).mean() == pytest.approx(0.25, abs=0.01)
    scores = np.float32([[np.log(3), -np.inf, 0]])
    shares = np.bincount(run("Multinomial", scores, sample_size=count)[0]) / count
    np.testing.assert_allclose(shares, [0.75, 0, 0.25], rtol=0.05)


@pytest.mark.parametrize(
    ("model_and_feeds", "message"),
    [
        (one_node("Gather", X, np.arange(20), axis=1), "out of range"),
        (one_node("Gather", X, -3), "out of range"),
        (one_node("GatherND", X, np.array([[0, 3]])), "out of range"),
        (one_node("ScatterND", X, np.array([[0, 3]]), floats(1, 4)), "out of range"),
        (one_node("ScatterND", X, np.array([[0, 1]]), floats(4, 1)), "updates must be"),
        (one_node("TensorScatter", X, floats(2, 2, 4), np.array([2, 0])), "outside the cache"),
        (one_node("Add", X, whole(4)), "float32 and int64"),
        (one_node("Sqrt", INTS), "must hold floats"),
        (one_node("MatMul", X, UNIT), "cannot be multiplied"),
        (one_node("Split", X, [1, 2], outputs=2), "do not add up"),
        (one_node("Pad", X, [0] * 6, mode="mirror"), "mirror"),
        (one_node("Dropout", X, np.float32(0.5), True), "training_mode"),
    ],
)
def test_refusals(model_and_feeds, message):
    with pytest.raises(Exception, match=message):
        results_of(*model_and_feeds)


def test_the_table_of_operators_is_current():
    tool = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "onnx_operators.py"))
    stale = "run `python -m tools.onnx_operators`"
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), stale
