"""Feeds, folded shapes, cuts at data, shared plans, threads and seeds."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_graphs import ALL_DEVICES, assert_as_reference, opened, parsed, whole
from support import SCALE, SEED, assert_same

each_device = pytest.mark.parametrize("device", ALL_DEVICES)

SCALED = "g (float[batch, 3] x, float[3] w) => (float[batch, 3] y) { v = Neg(w) y = Mul(x, v) }"
PRELUDE = "x0 = Gather(words, ids) halved = Mul(seen, scale1) mask = Neg(halved)"
LAYER = """
    n# = LayerNormalization(x#, gain#)
    qk# = MatMul(n#, qk_weights#)
    size# = Shape<end = 1>(qk#)
    heads# = Concat<axis = 0>(size#, two_heads)
    split# = Reshape(qk#, heads#)
    across# = Transpose<perm = [1, 0, 2]>(split#)
    q#, k# = Split<axis = 2, num_outputs = 2>(across#)
    present# = Concat<axis = 1>(past#, k#)
    keys# = Transpose<perm = [0, 2, 1]>(present#)
    scores# = MatMul(q#, keys#)
    scaled# = Mul(scores#, scale#)
    masked# = Add(scaled#, mask)
    weights# = Softmax(masked#)
    mixed# = MatMul(weights#, present#)
    back# = Transpose<perm = [1, 0, 2]>(mixed#)
    whole# = Shape(x#)
    joined# = Reshape(back#, whole#)
    out# = MatMul(joined#, out_weights#)
    x@ = Add(x#, out#)
"""


def decoder(layers=3):
    """Layers of attention with a cache, alike but for their weights and scales."""
    rng = np.random.default_rng(1)
    weights = {"two_heads": [2, -1], "words": whole(9, 8)}
    for k in range(layers):
        for name, shape in {"gain": 8, "qk_weights": (8, 16), "out_weights": (8, 8)}.items():
            weights[f"{name}{k}"] = rng.normal(size=shape).astype("f4") / 2
        weights[f"scale{k}"] = np.float32(1 / (k + 1))
    inputs = "".join(f", float[2, past, 4] past{k}" for k in range(layers))
    outputs = "".join(f", present{k}" for k in range(layers))
    nodes = "".join(LAYER.replace("#", str(k)).replace("@", str(k + 1)) for k in range(layers))
    heading = f"g (int64[n] ids, float[m] seen {inputs}) => (x{layers} {outputs})"
    return parsed(f"{heading} {{ {PRELUDE} {nodes} }}", **weights)


def decoder_feeds(tokens, past, layers=3):
    caches = {f"past{k}": whole(2, past, 4, seed=k) / 4 for k in range(layers)}
    return {"ids": np.arange(past, past + tokens) % 9, "seen": whole(past + tokens), **caches}


def node_by_node(model, feeds):
    """The outputs, from a session of its own for each node: nothing is fused or folded."""
    values = {
        each.name: onnx.numpy_helper.to_array(each) for each in model.graph.initializer
    } | feeds
    for node in model.graph.node:
        alone = parsed(
            f"g ({', '.join(dict.fromkeys(node.input))}) => ({', '.join(node.output)}) {{}}"
        )
        alone.graph.node.append(node)
        results = opened(alone).run(None, {name: values[name] for name in node.input})
        values.update(zip(node.output, results, strict=True))
    return [values[output.name] for output in model.graph.output]


@each_device
def test_segments_and_shared_plans_change_no_bit(device):
    model = decoder()
    session = opened(model, device)
    for tokens, past in [(3, 0), (1, 3), (1, 4), (1, 3)]:
        feeds = decoder_feeds(tokens, past)
        results = zip(
            session.run(None, feeds),
            node_by_node(model, feeds),
            ReferenceEvaluator(model).run(None, feeds),
            strict=True,
        )
        for got, alone, reference in results:
            assert_same(got, alone)
            np.testing.assert_allclose(got, reference, atol=1e-4)


def test_many_threads_share_a_session_while_its_plans_come_and_go():
    session = opened(decoder(2))
    feeds = [decoder_feeds(1, past, 2) for past in range(300)]
    wanted = [opened(decoder(2)).run(None, each)[0] for each in feeds[::30]]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda each: session.run(None, each)[0], feeds + feeds[:30]))
    for got, each in zip(results[::30], wanted + wanted[:1], strict=True):
        assert_same(got, each)


@each_device
@pytest.mark.parametrize("length", [1, 2, 16, 17, 300])
def test_arithmetic_on_shapes_on_both_sides_of_the_size_that_is_folded(device, length):
    model = parsed(
        """g (float[n] x) => (positions, picked, sums, product, root, narrow, y) {
            n = Size(x)
            positions = Range(zero, n, one)
            negated = Neg(positions)
            both = Concat<axis = 0>(positions, negated)
            picked = Gather(both, negated)
            sums = CumSum(positions, zero)
            s = Shape(both)
            product = ReduceProd<keepdims = 0>(s)
            real = Cast<to = 1>(s)
            root = Sqrt(real)
            bytes = Cast<to = 3>(negated)
            narrow = Cast<to = 10>(bytes)
            y = Div(x, root)
        }""",
        zero=0,
        one=1,
    )
    assert_as_reference(model, {"x": whole(length)}, device=device)


@each_device
def test_shapes_that_depend_on_data(device):
    model = parsed(
        """g (float[n] x, int64[2] shape) => (places, tiled, y) {
            positive = Relu(x)
            places = NonZero(positive)
            top = ReduceMax(positive)
            times = Cast<to = 7>(top)
            tiled = Tile(positive, times)
            r = Reshape(x, shape)
            y = Add(r, top)
        }"""
    )
    shapes = [[2, 3], [3, 2], [2, 3], [-1, 1]]
    feeds = [{"x": whole(6, seed=k % 3), "shape": np.int64(each)} for k, each in enumerate(shapes)]
    assert_as_reference(
        model, *feeds, {"x": np.zeros(6, "f4"), "shape": np.int64([6, 1])}, device=device
    )


@each_device
def test_feeds_in_any_layout_and_results_of_their_own(device):
    model = parsed(
        """g (float[a, b] x) => (x, same, flipped, y, y, w, part) {
            same = Identity(x)
            flipped = Transpose(x)
            y = Neg(x)
            part = Transpose(w)
        }""",
        w=whole(5, 6),
    )
    session = opened(model, device)
    base = whole(6, 8)
    for x in base, base.T, base[::-2, 1::3], np.broadcast_to(base[0], (3, 8)), base[:0]:
        results = session.run(None, {"x": x})
        for got, wanted in zip(
            results, [x, x, x.T, -x, -x, whole(5, 6), whole(5, 6).T], strict=True
        ):
            assert_same(got, wanted)
            assert got.flags.c_contiguous
            got += 1
    assert_same(base, whole(6, 8))


@each_device
def test_an_initializer_that_is_an_input_can_be_replaced(device):
    session = opened(parsed(SCALED, w=np.float32([1, 2, 3])), device)
    x = whole(2, 3)
    assert [each.name for each in session.get_inputs()] == ["x"]
    for feeds, w in [
        ({}, [1, 2, 3]),
        ({"w": [4, 5, 6]}, [4, 5, 6]),
        ({"w": [7, 8, 9]}, [7, 8, 9]),
    ] * 2:
        assert_same(session.run(None, {"x": x, **feeds})[0], x * -np.float32(w))


def test_only_what_the_requested_outputs_need_is_run():
    model = parsed("""g (float[n] x, int64 i) => (a, b, c) {
        a = Neg(x)
        [pick] b = Gather(a, i)
        c = Abs(a)
    }""")
    session = opened(model)
    feeds = {"x": [1, -2], "i": 9}
    assert [list(each) for each in session.run(["c", "a"], feeds)] == [[1, 2], [-1, 2]]
    with pytest.raises(ValueError, match="Gather in node `pick`: .* out of range"):
        session.run(None, feeds)
    with pytest.raises(ValueError, match="no output `d`; its outputs are: a, b, c"):
        session.run(["d"], feeds)


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({}, r"needs a feed for x: float32 \[batch, 3\]"),
        ({"X": whole(2, 3)}, "no input `X`; its inputs are: x; did you mean `x`"),
        ({"x": np.ones((2, 3))}, "`x` must be float32, but it is float64"),
        ({"x": whole(3)}, r"`x` must have the shape \[batch, 3\], but it has \[3\]"),
        ({"x": whole(2, 4)}, r"`x` must have the shape \[batch, 3\], but it has \[2, 4\]"),
    ],
)
def test_a_wrong_feed_says_what_was_expected(feeds, message):
    with pytest.raises(ValueError, match=message):
        opened(parsed(SCALED, w=whole(3))).run(None, feeds)


def test_shapes_that_do_not_fit_name_their_node():
    model = parsed("g (float[n] a, float[m] b) => (y) { c = Neg(a) [sum] y = Add(c, b) }")
    with pytest.raises(ValueError, match=r"Add in node `sum`: .*\(2,\).*\(3,\)"):
        opened(model).run(None, {"a": whole(2), "b": whole(3)})


def test_a_huge_constant_is_not_stored_and_a_huge_result_is_an_error():
    model = parsed(
        """g (int64[1] i) => (y, all) {
            all = ConstantOfShape<value = float[1] {3}>(shape)
            y = Gather(all, i)
        }""",
        shape=[2**50],
    )
    session = opened(model)
    assert_same(session.run(["y"], {"i": [2**49]})[0], np.float32([3]))
    with pytest.raises(MemoryError):
        session.run(["all"], {"i": [0]})


@each_device
def test_each_random_node_and_each_turn_has_numbers_of_its_own(device):
    model = parsed("""g (int64 n) => (a, b, turns) {
        a = RandomUniform<shape = [8]>()
        b = RandomUniform<shape = [8]>()
        turns = Loop(n, "") <body = f (i, c) => (c, r) { r = RandomUniform<shape = [8]>() }>
    }""")
    session = opened(model, device, seed=5)
    drawn = np.vstack(session.run(None, {"n": 3}))
    other = np.vstack(session.run(None, {"n": 3}, seed=6))
    assert len(np.unique([drawn, other])) == 80
    assert_same(np.vstack(opened(model).run(None, {"n": 3}, seed=5)), drawn)
    assert_same(session.run(["b"], {"n": 0})[0], drawn[1])


STEPS = [
    "# = MatMul(A, w)",
    "# = MatMul(A, w)",
    "# = Add(A, B)",
    "# = Add(A, B)",
    "# = Mul(A, half)",
    "# = Tanh(A)",
    "# = Softmax(A)",
    "# = Identity(A)",
    "# = Slice(A, last, before, zero, last)",
    "#t = Transpose(B) #s = MatMul(A, #t) # = MatMul(#s, B)",
    "#f = Reshape(A, last) #s = Shape(B) # = Reshape(#f, #s)",
    "#r = ReduceMax(A, zero) #s = Shape(B) # = Expand(#r, #s)",
    "#i = ArgMax<axis = 1, keepdims = 0>(A) # = Gather(w, #i)",
    "#n = Size(A) #r = Cast<to = 1>(#n) # = Div(B, #r)",
    "#p = Relu(A) #i = NonZero(#p) #n = Size(#i) #r = Cast<to = 1>(#n) # = Sub(B, #r)",
    "#i = ArgMax<keepdims = 0>(A) #k = Slice(#i, zero, one) #r = Slice(B, #k, beyond)"
    " #m = ReduceSum(#r, zero) # = Add(A, #m)",
]
"""Each gives a matrix of one shape from earlier ones, `A` and `B`."""


@pytest.mark.parametrize("seed", range(SEED, SEED + int(12 * SCALE)))
def test_generated_graphs_have_the_bits_of_their_nodes_alone(seed):
    rng = random.Random(seed)
    names, nodes = ["x", "y"], []
    for place in range(20):
        step = re.sub(r"\bA\b", rng.choice(names[-2:]), rng.choice(STEPS))
        names.append(f"v{place}")
        nodes.append(re.sub(r"\bB\b", rng.choice(names[:-1]), step).replace("#", names[-1]))
    outputs = ", ".join([names[-1], *rng.sample(names[2:-1], 2)])
    model = parsed(
        f"g (float[n, 5] x, float[n, 5] y) => ({outputs}) {{ {' '.join(nodes)} }}",
        w=whole(5, 5) / 7,
        half=np.float32(0.5),
        zero=[0],
        one=[1],
        last=[-1],
        before=[-99],
        beyond=[99],
    )
    session = opened(model)
    for turn, rows in enumerate([3, 7, 3]):
        feeds = {"x": whole(rows, 5, seed=turn) / 3, "y": whole(rows, 5, seed=9)}
        for got, alone in zip(session.run(None, feeds), node_by_node(model, feeds), strict=True):
            assert_same(got, alone)
