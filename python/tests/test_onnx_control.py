"""If, Loop, Scan and a model's own functions."""

import _thread
import threading

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_graphs import ALL_DEVICES, function, opened, parsed, whole
from support import assert_same

from isobit.onnx import InferenceSession

each_device = pytest.mark.parametrize("device", ALL_DEVICES)

BRANCHES = """g (float[n] x, bool c) => (float[m] y, float[n] outer) {
    twice = Add(x, x)
    chosen, outer = If(c) <
        then_branch = a () => (float[m] r, float[n] x) { r = Concat<axis = 0>(twice, x) },
        else_branch = b () => (float[m] r, float[n] twice) {
            total = ReduceSum<keepdims = 0>(x)
            zero = Constant<value_float = 0.0>()
            positive = Greater(total, zero)
            r = If(positive) <
                then_branch = c () => (float[m] s) { s = Mul(twice, x) },
                else_branch = d () => (float[1] s) { s = Constant<value_floats = [7.0]>() }>
        }>
    y = Neg(chosen)
}"""
DOUBLING = """g (float[n] x, int64 count, bool start, float bound) => (y, sums, turns) {
    y, sums, turns = Loop(count, start, x) <body = b (int64 i, bool c, float[n] v)
        => (bool go, float[n] next, float sum, int64 turn) {
        twice = Add(v, v)
        next = Add(twice, x)
        sum = ReduceSum<keepdims = 0>(next)
        go = Less(sum, bound)
        turn = Identity(i)
    }>
}"""
ENDLESS = """g (float x) => (float y) {
    y = Loop("", "", x) <body = b (int64 i, bool c, float v) => (bool c, float v) {}>
}"""


@each_device
def test_branches_use_outer_values_and_give_their_own_shapes(device):
    session = opened(parsed(BRANCHES), device)
    x = np.float32([1, 2, 3])
    for given, condition, y, outer in [
        (x, True, [2, 4, 6, 1, 2, 3], x),
        (x, False, [2, 8, 18], 2 * x),
        (-x[:2], False, [7], -2 * x[:2]),
    ]:
        results = session.run(None, {"x": given, "c": np.array(condition)})
        assert_same(results[0], -np.float32(y))
        assert_same(results[1], outer)


def test_a_branch_that_is_not_taken_cannot_fail():
    model = parsed(
        """g (bool c) => (float[2] y) { y = If(c) <
            then_branch = a () => (r) { r = Neg(w) },
            else_branch = b () => (r) { [bad] r = Gather(w, beyond) }> }""",
        w=np.float32([1, 2]),
        beyond=np.int64([0, 5]),
    )
    session = opened(model)
    assert_same(session.run(None, {"c": np.array(True)})[0], np.float32([-1, -2]))
    with pytest.raises(ValueError, match=r"If in node `y`: Gather in node `bad`: .*out of range"):
        session.run(None, {"c": np.array(False)})


@each_device
@pytest.mark.parametrize(
    ("count", "start", "bound", "turns"),
    [(3, True, 1e9, 3), (2**63 - 1, True, 40, 3), (5, False, 1e9, 0), (0, True, 1e9, 0)],
)
def test_a_loop_ends_at_its_count_or_its_condition(device, count, start, bound, turns):
    x = np.float32([1, 2])
    feeds = {"x": x, "count": count, "start": start, "bound": bound}
    y, sums, numbers = opened(parsed(DOUBLING), device).run(None, feeds)
    assert_same(y, x * (2 ** (turns + 1) - 1))
    assert_same(sums, np.float32([9, 21, 45][:turns]))
    assert_same(numbers, np.arange(turns))


@each_device
def test_a_loop_carries_growing_tensors_and_sequences_and_slices_by_its_counter(device):
    model = parsed(
        """g (float[n, 2] x, int64 count) => (grown, joined) {
            empty = SequenceEmpty<dtype = 1>()
            grown, all = Loop(count, "", x, empty) <body = b (i, c, v, items) => (c, longer, more) {
                start = Unsqueeze(i, zero)
                end = Add(start, one)
                row = Slice(x, start, end)
                longer = Concat<axis = 0>(v, row)
                more = SequenceInsert(items, longer)
            }>
            joined = ConcatFromSequence<axis = 0>(all)
        }""",
        zero=[0],
        one=[1],
    )
    x = whole(4, 2)
    grown, joined = opened(model, device).run(None, {"x": x, "count": 3})
    assert_same(grown, np.vstack([x, x[:3]]))
    assert_same(joined, np.vstack([x, x[:1], x, x[:2], x, x[:3]]))


def test_loops_nest():
    model = parsed("""g (int64 n, int64 start) => (total) {
        total = Loop(n, "", start) <body = a (i, c, outer) => (c, after) {
            after = Loop(i, "", outer) <body = b (j, d, inner) => (d, next) {
                product = Mul(i, j)
                next = Add(inner, product)
            }>
        }>
    }""")
    wanted = 5 + sum(i * j for i in range(7) for j in range(i))
    assert_same(opened(model).run(None, {"n": 7, "start": 5})[0], np.int64(wanted))


def test_the_results_of_a_loop_keep_one_shape():
    model = parsed("""g (float[1] x, int64 n) => (y, all) {
        y, all = Loop(n, "", x) <body = b (i, c, v) => (c, w, w) { w = Concat<axis = 0>(v, v) }>
    }""")
    with pytest.raises(ValueError, match=r"`w` is float32 \(2,\) in one turn and float32 \(4,\)"):
        opened(model).run(None, {"x": [1], "n": 2})


def test_an_endless_loop_meets_the_limit():
    with pytest.raises(ValueError, match="Loop in node `y`: .* more than 1048576 turns, the limit"):
        opened(parsed(ENDLESS)).run(None, {"x": 1})


def test_ctrl_c_stops_a_loop():
    model = parsed("""g (float[n] x) => (y) {
        y = Loop("", "", x) <body = b (i, c, v) => (c, w) { w = Sin(v) }>
    }""")
    session = opened(model)
    timer = threading.Timer(0.05, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        session.run(None, {"x": np.ones(1 << 18, "f4")})


@each_device
@pytest.mark.parametrize("length", [0, 1, 5])
def test_scan_goes_along_any_axes_in_either_direction(device, length):
    model = parsed("""g (float[2] s, float[n, 2] a, float[2, n] b) => (last, forth, back) {
        last, forth, back = Scan(s, a, b) <
            num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [0, 1],
            scan_output_axes = [1, 0], scan_output_directions = [0, 1],
            body = f (state, p, q) => (next, float[2] next, float[2] product) {
                product = Mul(p, q)
                next = Add(state, product)
            }>
    }""")
    s, a, b = whole(2), whole(length, 2, seed=2), whole(2, length, seed=3)
    last, forth, back = opened(model, device).run(None, {"s": s, "a": a, "b": b})
    products = a * b.T[::-1]
    assert_same(last, s + products.sum(0))
    assert_same(forth, (s + products.cumsum(0)).T)
    assert_same(back, products[::-1])


def test_scan_needs_inputs_of_one_length():
    model = parsed("""g (float[n] a, float[m] b) => (y) {
        y = Scan(a, b) <num_scan_inputs = 2, body = f (p, q) => (r) { r = Add(p, q) }>
    }""")
    with pytest.raises(ValueError, match="have 2 and 3 positions"):
        opened(model).run(None, {"a": whole(2), "b": whole(3)})


@each_device
def test_functions_take_attributes_defaults_and_omitted_inputs(device):
    model = parsed(
        """g (float[n] x, float top) => (a, b, c, same) {
            a = local.Outer<slope = 0.5>(x, top)
            b = local.Outer(x)
            c, same = local.Inner(x)
        }"""
        + function("""Outer <slope> (x, top) => (y) {
            t = local.Inner<alpha: float = @slope>(x)
            y = Clip(t, "", top)
        }""")
        + function("""Inner <alpha: float = 0.25> (x) => (y, x) {
            y = LeakyRelu<alpha: float = @alpha>(x)
        }""")
    )
    x = np.float32([-8, 1, 9])
    results = opened(model, device).run(None, {"x": x, "top": 2})
    for got, wanted in zip(results, [[-4, 1, 2], [-2, 1, 9], [-2, 1, 9], x], strict=True):
        assert_same(got, np.float32(wanted))


def test_a_function_has_its_own_opset_and_graphs():
    model = parsed(
        "g (float[2, 3] x, bool c) => (y) { y = local.F<along = [1]>(x, c) }"
        + function(
            """F <along> (x, c) => (y) { y = If(c) <
                then_branch = a () => (r) { r = ReduceSum<axes: ints = @along>(x) },
                else_branch = b () => (r) { r = Constant<value_ints: ints = @along>() }> }""",
            opset=11,
        )
    )
    x = whole(2, 3)
    assert_same(opened(model).run(None, {"x": x, "c": True})[0], x.sum(1, keepdims=True))
    assert_same(opened(model).run(None, {"x": x, "c": False})[0], np.int64([1]))


def test_nodes_may_come_in_any_order():
    model = parsed(BRANCHES)
    feeds = {"x": whole(3), "c": np.array(True)}
    wanted = opened(model).run(None, feeds)
    model.graph.node.reverse()
    for got, each in zip(opened(model).run(None, feeds), wanted, strict=True):
        assert_same(got, each)


def chain_of_functions(depth, calls):
    """Each function calls the next so many times."""

    def body(k):
        return " ".join(f"v{i + 1} = local.F{k + 1}(v{i})" for i in range(calls))

    functions = [function(f"F{k} (v0) => (v{calls}) {{ {body(k)} }}") for k in range(depth - 1)]
    last = function(f"F{depth - 1} (x) => (y) {{ y = Neg(x) }}")
    return parsed("g (float x) => (y) { y = local.F0(x) }" + "".join(functions) + last)


def field(number, payload):
    """A field of a Protocol Buffers message that holds these bytes."""
    size, length = len(payload), b""
    while size >= 128:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


def nested_branches(depth):
    """The bytes of a model. The `protobuf` package does not nest so deep."""

    def output(name):
        return field(12, field(1, name))

    graph = output(b"c")
    other = field(5, field(1, b"else_branch") + field(6, graph))
    for _ in range(depth):
        branch = field(5, field(1, b"then_branch") + field(6, graph))
        graph = field(1, field(1, b"c") + field(2, b"y") + field(4, b"If") + branch + other)
        graph += output(b"y")
    c = helper.make_tensor_value_info("c", TensorProto.BOOL, []).SerializeToString()
    return field(7, graph + field(11, c)) + field(
        8, helper.make_opsetid("", 18).SerializeToString()
    )


def test_nesting_has_a_limit():
    assert opened(chain_of_functions(64, 1)).run(None, {"x": 2})[0] == -2
    assert InferenceSession(nested_branches(64)).run(None, {"c": True})[0]
    for model in (
        chain_of_functions(65, 1).SerializeToString(),
        nested_branches(65),
        nested_branches(5000),
    ):
        with pytest.raises(ValueError, match="nest more than 64 deep, the limit"):
            InferenceSession(model)


def test_functions_cannot_recur_or_multiply_without_end():
    model = parsed(
        "g (float x) => (y) { y = local.F(x) }"
        + function("F (x) => (y) { y = local.G(x) }")
        + function("G (x) => (y) { y = local.F(x) }")
    )
    with pytest.raises(ValueError, match="local.F in node .*: the function calls itself"):
        opened(model)
    doubling = chain_of_functions(40, 2)
    doubling.functions[-1].node[0].doc_string = " " * 100_000
    with pytest.raises(ValueError, match="functions add over 268435456 bytes"):
        opened(doubling)
    with pytest.raises(ValueError, match="more than 1048576 nodes"):
        InferenceSession(field(7, field(1, b"") * (2**20 + 1)) + field(8, b"\x10\x12"))


@pytest.mark.parametrize("length", [2, 3, 8])
@pytest.mark.parametrize("direction", [0, 1])
def test_a_scan_of_one_kernel_is_its_turns_one_by_one(length, direction):
    rng = np.random.default_rng(length)
    model = parsed(
        f"""g (float[2, 5] h, float[2, 5] c, float[2, n, 5] x) => (last, kept, all) {{
            last, kept, all = Scan(h, c, x) <num_scan_inputs = 1, scan_input_axes = [1],
                scan_input_directions = [{direction}], scan_output_directions = [{direction}],
                body = f (p, q, element) => (next, memory, next) {{
                    product = MatMul(p, w)
                    memory = Add(q, product)
                    gate = Mul(memory, element)
                    next = Tanh(gate)
                }}>
        }}""",
        w=rng.normal(size=(5, 5)).astype("f4"),
    )
    session = opened(model)
    h, c = rng.normal(size=(2, 2, 5)).astype("f4")
    x = rng.normal(size=(2, length, 5)).astype("f4")
    last, kept, stacked = session.run(None, {"h": h, "c": c, "x": x})
    for position in range(length)[:: -1 if direction else 1]:
        h, c, _ = session.run(None, {"h": h, "c": c, "x": x[:, position : position + 1]})
        assert_same(stacked[position], h)
    assert_same(last, h)
    assert_same(kept, c)


def test_a_counted_loop_of_one_kernel_numbers_its_turns_and_names_a_fault():
    model = parsed("""g (float[m, 3] x, float[3] start, int64 n) => (y, all) {
        y, all = Loop(n, "", start) <body = b (i, c, v) => (c, w, row) {
            [pick] row = Gather(x, i)
            w = Add(v, row)
        }>
    }""")
    session = opened(model)
    x, start = whole(5, 3), whole(3, seed=2)
    for count in range(1, 6):
        y, rows = session.run(None, {"x": x, "start": start, "n": count})
        assert_same(y, start + x[:count].sum(0))
        assert_same(rows, x[:count])
    with pytest.raises(ValueError, match=r"Loop in node `y`: Gather in node `pick`: .*of range"):
        session.run(None, {"x": x, "start": start, "n": 6})
