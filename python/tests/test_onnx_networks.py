"""ONNX's operators of network layers, on seeded attributes, against ONNX's reference."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from support import DEVICES, SCALE, SEED, assert_same

from isobit.onnx import InferenceSession


@dataclass
class Case:
    """A model of one node. An input that is `None` is left out."""

    operator: str
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: int = 1
    opset: int = 22
    constants: tuple = ()
    """The places of the inputs that are weights."""

    def named(self, constant):
        given = ((place, x) for place, x in enumerate(self.inputs) if x is not None)
        return {f"x{at}": np.asarray(x) for at, x in given if (at in self.constants) == constant}

    def model(self):
        inputs = ["" if x is None else f"x{place}" for place, x in enumerate(self.inputs)]
        outputs = [f"y{place}" for place in range(self.outputs)]
        attributes = {name: value for name, value in self.attributes.items() if value is not None}
        feeds = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self.named(False).items()
        ]
        graph = helper.make_graph(
            [helper.make_node(self.operator, inputs, outputs, **attributes)],
            self.operator,
            feeds,
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(x, name) for name, x in self.named(True).items()],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)])

    def run(self, device="cpu"):
        session = InferenceSession(self.model().SerializeToString(), device=device)
        return session.run(None, self.named(False))


class Draw:
    """Seeded attributes and arrays."""

    def __init__(self, *seed):
        self.rng = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, low, high, count):
        return [self.int(low, high) for _ in range(count)]

    def one_of(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def maybe(self, value):
        return self.one_of(value, None)

    def floats(self, *shape):
        return self.rng.normal(size=shape).astype(np.float32)

    def scales(self, *shape):
        return self.rng.uniform(0.5, 2, shape).astype(np.float32)

    def integers(self, dtype, *shape):
        return self.rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max + 1, shape).astype(dtype)

    def sliding(self, size):
        """Strides, dilations and padding for a kernel."""
        rank = len(size)
        auto_pad = self.one_of(None, None, "SAME_UPPER", "SAME_LOWER", "VALID")
        pads = [self.int(0, taps - 1) for taps in size * 2]
        return {
            "kernel_shape": size,
            "strides": self.ints(1, 3, rank),
            "dilations": None if auto_pad else self.ints(1, 2, rank),
            "auto_pad": auto_pad,
            "pads": None if auto_pad else pads,
        }


def conv(draw):
    rank, groups = draw.int(1, 3), draw.int(1, 2)
    size = draw.ints(1, 3, rank)
    x = draw.floats(2, 2 * groups, *draw.ints(5, 7, rank))
    inputs = [x, draw.floats(3 * groups, 2, *size), draw.maybe(draw.floats(3 * groups))]
    return Case("Conv", inputs, {"group": groups, **draw.sliding(size)})


def conv_transpose(draw):
    rank = draw.int(1, 2)
    size = draw.ints(3, 4, rank)
    x = draw.floats(2, 2, *draw.ints(4, 5, rank))
    inputs = [x, draw.floats(2, 3, *size), draw.maybe(draw.floats(3))]
    attributes = draw.sliding(size)
    if attributes["pads"]:
        attributes["output_padding"] = [draw.int(0, step - 1) for step in attributes["strides"]]
    return Case("ConvTranspose", inputs, attributes)


def deform_conv(draw):
    fields = draw.int(1, 2)
    inputs = [draw.floats(2, 4, 4, 3), draw.floats(2, 4, 2, 2), draw.floats(2, fields * 8, 4, 2)]
    inputs += [draw.maybe(draw.floats(2)), draw.maybe(draw.floats(2, fields * 4, 4, 2))]
    return Case("DeformConv", inputs, {"offset_group": fields, "pads": [1, 0, 0, 0]})


def pool(draw):
    rank = draw.int(1, 3)
    operator = draw.one_of("MaxPool", "AveragePool", "LpPool")
    attributes = draw.sliding(draw.ints(1, 4, rank))
    if attributes["auto_pad"]:
        attributes["strides"] = list(map(min, attributes["strides"], attributes["kernel_shape"]))
    if operator == "MaxPool" and attributes["auto_pad"] == "SAME_LOWER":
        attributes["auto_pad"] = "SAME_UPPER"  # The reference rounds this one's size down.
    if operator == "AveragePool":
        attributes["count_include_pad"] = draw.int(0, 1)
    return Case(operator, [draw.floats(1, 2, *draw.ints(7, 8, rank))], attributes)


def resize(draw):
    mode = draw.one_of("nearest", "linear", "cubic")
    coordinates = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners")
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": draw.one_of(*coordinates, "asymmetric"),
        "nearest_mode": draw.one_of("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        "antialias": 0 if mode == "nearest" else draw.int(0, 1),
        "exclude_outside": draw.int(0, 1) if mode == "cubic" else 0,
    }
    scales = np.float32([1, 1, *(draw.one_of(0.5, 0.75, 1, 1.5, 2, 3, 4) for _ in range(2))])
    sizes = np.int64([1, 2, *(draw.one_of(1, 2, 4, 8, 16) for _ in range(2))])
    target = draw.one_of([scales], [None, sizes])
    return Case("Resize", [draw.floats(1, 2, *draw.ints(3, 8, 2)), None, *target], attributes)


def grid_sample(draw):
    rank = draw.int(2, 3)
    attributes = {
        "mode": draw.one_of("nearest", "linear", "cubic" if rank == 2 else "linear"),
        "padding_mode": draw.one_of("zeros", "border", "reflection"),
        "align_corners": draw.int(0, 1),
    }
    grid = draw.floats(2, *[2] * rank, rank)
    return Case("GridSample", [draw.floats(2, 2, *draw.ints(2, 4, rank)), grid], attributes)


def normalisation(draw):
    x = draw.floats(2, 4, *draw.ints(2, 4, draw.int(1, 2)))
    affine = [draw.floats(4), draw.floats(4)]
    axis = draw.int(-2, 1)
    weight = draw.floats(*x.shape[axis:])
    return draw.one_of(
        Case("BatchNormalization", [x, *affine, draw.floats(4), draw.scales(4)], {"epsilon": 0.1}),
        Case("InstanceNormalization", [x, *affine]),
        Case("GroupNormalization", [x, *affine], {"num_groups": 2}),
        Case("LayerNormalization", [x, weight, draw.maybe(weight)], {"axis": axis}, outputs=3),
        Case("RMSNormalization", [x, weight], {"axis": axis}, opset=23),
        Case("LpNormalization", [x], {"axis": axis or 1, "p": draw.int(1, 2)}),
        Case("LRN", [draw.floats(2, 5, 2, 3)], {"size": draw.one_of(3, 5), "alpha": 0.5}),
    )


def attention(draw):
    heads, past = draw.int(1, 2), draw.int(0, 2)
    queries = draw.floats(2, 2 * heads, 3, 4)
    keys, values = draw.floats(2, heads, 3, 4), draw.floats(2, heads, 3, 5)
    mask = draw.floats(*draw.one_of((3,), (2, 1, 3), (2 * heads, 3)), 3 + past)
    cache = [draw.floats(2, heads, past, 4), draw.floats(2, heads, past, 5)] if past else []
    inputs = [queries, keys, values, draw.one_of(None, mask, mask > 0), *cache]
    attributes = {"is_causal": draw.int(0, 1), "softcap": draw.maybe(2.0), "scale": draw.maybe(0.3)}
    return Case("Attention", inputs, attributes, outputs=3 if past else 1, opset=23)


def rotary_embedding(draw):
    half = draw.int(1, 3)
    inputs = [draw.floats(2, 3, 4, 6), draw.floats(9, half), draw.floats(9, half)]
    attributes = {"interleaved": draw.int(0, 1), "rotary_embedding_dim": 2 * half}
    positions = draw.rng.integers(0, 9, (2, 4))
    return Case("RotaryEmbedding", [*inputs, positions], attributes, opset=23)


def quantisation(draw):
    dtype = draw.one_of(np.int8, np.uint8, np.int16, np.uint16)
    shape, block = draw.one_of(((), None), ((7,), None), ((2, 3), 3))
    x = 300 * draw.floats(2, 7)
    parameters = [draw.scales(*shape), draw.integers(dtype, *shape)]
    return draw.one_of(
        Case("QuantizeLinear", [x, *parameters], {"block_size": block}),
        Case("DequantizeLinear", [draw.integers(dtype, 2, 7), *parameters], {"block_size": block}),
        Case("DynamicQuantizeLinear", [x + draw.one_of(-2000, 0, 2000)], outputs=3),
    )


def integer_product(draw):
    left, right = draw.one_of(np.uint8, np.int8), draw.one_of(np.uint8, np.int8)
    a = draw.integers(left, *draw.one_of((), (2,)), draw.one_of(1, 9), 40)
    b = draw.integers(right, 40, 20)
    zero = draw.one_of(None, draw.integers(right), draw.integers(right, 20), np.zeros(20, right))
    inputs = [a, b, draw.maybe(draw.integers(left)), zero]
    return Case("MatMulInteger", inputs, constants=draw.one_of((), (1, 3)))


def integer_convolution(draw):
    channels, size = draw.one_of(2, 70), draw.ints(2, 3, 2)
    x, weight = (
        draw.integers(np.uint8, 1, channels, 6, 5),
        draw.integers(np.int8, 4, channels, *size),
    )
    zeros = [draw.integers(np.uint8), draw.integers(np.int8)]
    return Case("ConvInteger", [x, weight, *zeros], draw.sliding(size))


def roi_align(draw):
    corners = np.sort(3 * abs(draw.floats(3, 2, 2)) - 1, 1).reshape(3, 4)
    attributes = {
        "mode": draw.one_of("avg", "max"),
        "output_height": draw.int(1, 3),
        "sampling_ratio": draw.int(0, 2),
        "coordinate_transformation_mode": draw.one_of("half_pixel", "output_half_pixel"),
    }
    return Case("RoiAlign", [draw.floats(2, 2, 4, 5), corners, np.int64([1, 0, 1])], attributes)


def suppression(draw):
    count = draw.int(1, 40)
    inputs = [abs(draw.floats(2, count, 4)), np.round(draw.floats(2, 3, count), 1)]
    inputs += [np.int64([draw.one_of(0, 3, 2**63 - 1)]), np.float32([0.25])]
    inputs.append(draw.maybe(np.float32([draw.one_of(0.5, 9)])))
    return Case("NonMaxSuppression", inputs, {"center_point_box": draw.int(0, 1)})


FAMILIES = [
    *(conv, conv_transpose, deform_conv, pool, resize, grid_sample, normalisation, attention),
    *(rotary_embedding, quantisation, integer_product, integer_convolution, roi_align, suppression),
]


def recurrent(draw):
    operator, gates, functions = draw.one_of(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = draw.one_of("forward", "reverse", "bidirectional")
    count = 2 if direction == "bidirectional" else 1
    steps, hidden = draw.int(1, 5), draw.int(1, 4)
    width = gates * hidden
    inputs = [draw.floats(steps, 3, 2), draw.floats(count, width, 2)]
    inputs += [draw.floats(count, width, hidden), draw.maybe(draw.floats(count, 2 * width))]
    inputs += [
        draw.maybe(np.int32(draw.ints(1, steps, 3))),
        draw.maybe(draw.floats(count, 3, hidden)),
    ]
    names = [draw.one_of(*ACTIVATIONS) for _ in range(count * functions)]
    attributes = {"direction": direction, "hidden_size": hidden, "clip": draw.maybe(1.5)}
    attributes["activations"] = names
    attributes["activation_alpha"] = [0.25] * names.count("LeakyRelu") or None
    if operator == "LSTM":
        inputs += [
            draw.maybe(draw.floats(count, 3, hidden)),
            draw.maybe(draw.floats(count, 3 * hidden)),
        ]
        attributes["input_forget"] = draw.int(0, 1)
    elif operator == "GRU":
        attributes["linear_before_reset"] = draw.int(0, 1)
    return Case(operator, inputs, attributes, outputs=3 if operator == "LSTM" else 2)


ACTIVATIONS = {
    "Tanh": np.tanh,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Softsign": lambda x: x / (1 + abs(x)),
    "LeakyRelu": lambda x: np.maximum(x, 0.25 * x),
}


def one_step(case, direction, x, hidden, memory):
    """The specification's equations for one position of one sequence."""
    weights, recurrence, biases, *_, peepholes = (
        None if each is None or place == 3 else each[direction]
        for place, each in enumerate([*case.inputs, None, None][1:8])
    )
    names = case.attributes["activations"]
    functions = [ACTIVATIONS[name] for name in names[direction * len(names) // 2 :]]
    limit = case.attributes["clip"] or np.inf

    def gate(index, value):
        return functions[index](np.clip(value, -limit, limit))

    outer, inner = (0, np.zeros(len(weights))) if biases is None else np.split(biases, 2)
    given, recalled = weights @ x + outer, recurrence @ hidden + inner
    if case.operator == "RNN":
        return gate(0, given + recalled), memory
    if case.operator == "GRU":
        update, reset, _ = np.split(gate(0, given + recalled), 3)
        if case.attributes["linear_before_reset"]:
            recalled = np.tile(reset, 3) * recalled
        else:
            recalled = recurrence @ (reset * hidden) + inner
        return (1 - update) * gate(1, given + recalled)[-len(hidden) :] + update * hidden, memory
    i, o, f, c = np.split(given + recalled, 4)
    p_i, p_o, p_f = (0, 0, 0) if peepholes is None else np.split(peepholes, 3)
    admit = gate(0, i + p_i * memory)
    keep = 1 - admit if case.attributes["input_forget"] else gate(0, f + p_f * memory)
    memory = keep * memory + admit * gate(1, c)
    return gate(0, o + p_o * memory) * functions[2](memory), memory


def by_definition(case):
    """A recurrent node's outputs. The reference ignores lengths, activations and clipping."""
    x, _, recurrence, _, lengths, *first = [*case.inputs, None][:7]
    shape = (len(recurrence), x.shape[1], recurrence.shape[2])
    hidden, memory = (np.zeros(shape) + (0 if each is None else each) for each in first)
    y = np.zeros((len(x), *shape))
    for direction, row in np.ndindex(shape[:2]):
        steps = range(len(x) if lengths is None else lengths[row])
        at = direction, row
        for step in steps[:: -1 if direction or case.attributes["direction"] == "reverse" else 1]:
            hidden[at], memory[at] = one_step(case, direction, x[step, row], hidden[at], memory[at])
            y[step, *at] = hidden[at]
    return [each.astype(np.float32) for each in (y, hidden, memory)[: case.outputs]]


def assert_close(got, wanted, message):
    for ours, theirs in zip(got, wanted, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), message
        bound = 2e-5 if theirs.dtype.kind == "f" else 0
        np.testing.assert_allclose(ours, theirs, rtol=bound, atol=bound, err_msg=message)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_operator_agrees_with_the_reference(family):
    for number in range(int(16 * SCALE)):
        case = family(Draw(SEED, number))
        wanted = ReferenceEvaluator(case.model()).run(None, case.named(False))
        assert_close(case.run(), wanted, f"{number}: {case.operator} {case.attributes}")


def test_recurrent_cells_follow_their_equations():
    for number in range(int(48 * SCALE)):
        case = recurrent(Draw(SEED, number))
        got = case.run()
        assert_close(got, by_definition(case), f"{number}: {case.operator} {case.attributes}")

        case.attributes["layout"] = 1
        for place in {0, 5, 6} & {at for at, x in enumerate(case.inputs) if x is not None}:
            case.inputs[place] = case.inputs[place].swapaxes(0, 1)
        outputs, *states = case.run()
        assert_same(outputs, got[0].transpose(2, 0, 1, 3))
        assert_same(states, np.swapaxes(got[1:], 1, 2))


@pytest.mark.skipif(not DEVICES, reason="ISOBIT_TEST_DEVICES names no device")
@pytest.mark.parametrize("family", [resize, recurrent])
def test_every_device_gives_the_same_bits(family):
    case = family(Draw(SEED, 0))
    for device in DEVICES:
        for got, wanted in zip(case.run(device), case.run(), strict=True):
            assert_same(got, wanted)


@pytest.mark.parametrize("direction", ["forward", "reverse"])
@pytest.mark.parametrize(("operator", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_sequence_is_its_steps_one_by_one(operator, gates, direction):
    draw = Draw(SEED)
    weights = [draw.floats(1, gates * 5, 3), draw.floats(1, gates * 5, 5), None, None]
    first = [draw.floats(1, 2, 5) for _ in range(2 if operator == "LSTM" else 1)]

    def run(x, states):
        inputs = [x, *weights, *states]
        return Case(operator, inputs, {"direction": direction}, 1 + len(first)).run()

    for length in (2, 5):
        x = draw.floats(length, 2, 3)
        outputs, *last = run(x, first)
        states = first
        for step in range(length)[:: 1 if direction == "forward" else -1]:
            output, *states = run(x[step : step + 1], states)
            assert_same(outputs[step], output[0])
        assert_same(np.stack(last), np.stack(states))


def test_a_long_sequence_is_its_halves_in_turn():
    draw = Draw(SEED)
    x, weights = draw.floats(20_000, 1, 2), [draw.floats(1, 12, 2), draw.floats(1, 12, 3)]
    whole = Case("LSTM", [x, *weights], outputs=3).run()
    first, *states = Case("LSTM", [x[:7000], *weights], outputs=3).run()
    second, *_ = Case("LSTM", [x[7000:], *weights, None, None, *states], outputs=3).run()
    assert_same(whole[0], np.concatenate([first, second]))


@pytest.mark.parametrize(
    "name", "q4_0 q4_1 q5_0 q5_1 q8_0 q8_1 q2_k q3_k q4_k q5_k q6_k q8_k mxfp4".split()
)
def test_packed_weights_are_decoded_exactly(name):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[f"gguf:{name}"]]
    attributes = {"format": f"gguf:{name}", "shape": [3, 2 * elements]}
    case = Case("DequantizePacked", [Draw(SEED).integers(np.uint8, 6 * size)], attributes, opset=29)
    with np.errstate(all="ignore"):
        wanted = ReferenceEvaluator(case.model()).run(None, case.named(False))
    np.testing.assert_array_equal(case.run(), wanted, strict=True)


@pytest.mark.parametrize("storage_order", [0, 1])
def test_pooling_gives_the_places_of_its_maxima(storage_order):
    x = Draw(SEED).rng.integers(0, 2, (2, 3, 5, 4), np.uint8)
    attributes = {"kernel_shape": [2, 3], "pads": [1, 1, 1, 1], "storage_order": storage_order}
    greatest, places = Case("MaxPool", [x], attributes, outputs=2).run()
    assert_same((x.swapaxes(2, 3) if storage_order else x).ravel()[places], greatest)


def test_pooling_over_regions():
    x = np.arange(40, dtype=np.float32).reshape(2, 1, 4, 5)
    regions = np.float32([[1, 0, 0, 8, 6], [0, 8, 2, 18, 2]])
    attributes = {"pooled_shape": [2, 2], "spatial_scale": 0.5}
    [got] = Case("MaxRoiPool", [x, regions], attributes).run()
    assert_same(got, np.float32([[[[27, 29], [37, 39]]], [[[9, 0], [9, 0]]]]))


X = np.ones((1, 2, 4, 4), np.float32)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (Case("Conv", [X, X], {"auto_pad": "SAME"}), '`auto_pad` is "SAME"'),
        (Case("Conv", [X, X], {"strides": [1]}), "`strides` needs 2 numbers of at least 1"),
        (Case("Conv", [X, X], {"kernel_shape": [3, 3]}), "not that of the weights"),
        (Case("MaxPool", [X], {"kernel_shape": [2] * 4}), "at most 3 axes"),
        (Case("Resize", [X, None, np.float32([1, 1, 0, 1])]), "a scale must be above 0"),
        (Case("RNN", [X[0]] * 3, {"activations": ["Gelu"]}), 'no activation "Gelu"'),
        (Case("LSTM", [X[0], X[0, :1], X[0, :1]]), r"input 1 needs the shape \(1, 16, 4\)"),
        (Case("DequantizeLinear", [X.astype(np.int8), X[0, 0, 0]]), r"needs the shape \(2,\)"),
    ],
)
def test_a_node_that_cannot_run_says_why(case, message):
    with pytest.raises(Exception, match=message):
        case.run()
