"""A small transformer, written as exporters write one. Its bits depend only on its tokens."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx.reference import ReferenceEvaluator
from support import DEVICES, SEED, assert_same, needs_cuda

import isobit
from isobit.onnx import InferenceSession

WORDS = 211
WIDTH = 96
HEADS = 3
DEPTH = WIDTH // HEADS
LAYERS = 2
LONGEST = 80
CPUS = [name for name in isobit.devices() if name.startswith("cpu:")]

# Attention with a cache and a decomposed normalisation, and then a perceptron. `#` is the layer.
LAYER = """
    mean# = ReduceMean<axes = [-1]>(x#)
    centred# = Sub(x#, mean#)
    squares# = Pow(centred#, two)
    variance# = ReduceMean<axes = [-1]>(squares#)
    padded# = Add(variance#, epsilon)
    deviation# = Sqrt(padded#)
    normal# = Div(centred#, deviation#)
    product# = MatMul(normal#, w_qkv#)
    qkv# = Add(b_qkv#, product#)
    split# = Reshape(qkv#, by_heads)
    turned# = Transpose<perm = [0, 2, 1, 3]>(split#)
    q#, k#, v# = Split<axis = 1>(turned#)
    keys# = Concat<axis = 2>(past_keys#, k#)
    values# = Concat<axis = 2>(past_values#, v#)
    columns# = Transpose<perm = [0, 1, 3, 2]>(keys#)
    scaled# = Mul(columns#, scale)
    scores# = MatMul(q#, scaled#)
    masked# = Add(scores#, bias)
    weights# = Softmax(masked#)
    mixed# = MatMul(weights#, values#)
    back# = Transpose<perm = [0, 2, 1, 3]>(mixed#)
    joined# = Reshape(back#, by_tokens)
    projected# = MatMul(joined#, w_out#)
    middle# = Add(projected#, x#)
    second# = LayerNormalization(middle#, gain#, shift#)
    wide# = MatMul(second#, w_up#)
    bent# = Erf(wide#)
    gate# = Add(bent#, one)
    gated# = Mul(wide#, gate#)
    narrow# = MatMul(gated#, w_down#)
    x@ = Add(middle#, narrow#)
"""
LAYER_WEIGHTS = {
    "w_qkv": (WIDTH, 3 * WIDTH),
    "b_qkv": (3 * WIDTH,),
    "w_out": (WIDTH, WIDTH),
    "gain": (WIDTH,),
    "shift": (WIDTH,),
    "w_up": (WIDTH, 4 * WIDTH),
    "w_down": (4 * WIDTH, WIDTH),
}
CACHES = [f"{part}{layer}" for layer in range(LAYERS) for part in ("keys", "values")]


def transformer():
    """`seen` says which tokens each one attends to."""
    past = "".join(f", float[batch, {HEADS}, past, {DEPTH}] past_{name}" for name in CACHES)
    present = "".join(f", float[batch, {HEADS}, all, {DEPTH}] {name}" for name in CACHES)
    layers = "".join(LAYER.replace("#", f"{n}").replace("@", f"{n + 1}") for n in range(LAYERS))
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17]>
        small (int64[batch, new] ids, int64[batch, new] places, bool[batch, 1, new, all] seen{past})
            => (float[batch, new, {WORDS}] logits{present})
        <float zero = {{0}}, float one = {{1}}, float two = {{2}}, float epsilon = {{1e-5}},
         float scale = {{0.2}}, float lowest = {{-3.4028234e38}},
         int64[4] by_heads = {{0, 0, -1, {DEPTH}}}, int64[3] by_tokens = {{0, 0, -1}}> {{
            words = Gather(vocabulary, ids)
            positions = Gather(position_table, places)
            x0 = Add(words, positions)
            bias = Where(seen, zero, lowest)
            {layers}
            tied = Transpose(vocabulary)
            logits = MatMul(x{LAYERS}, tied)
        }}""")
    shapes = {"vocabulary": (WORDS, WIDTH), "position_table": (LONGEST, WIDTH)}
    shapes |= {f"{name}{n}": shape for n in range(LAYERS) for name, shape in LAYER_WEIGHTS.items()}
    rng = np.random.default_rng(SEED)
    for name, shape in shapes.items():
        weights = rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    return model


MODEL = transformer()
IDS = np.random.default_rng(SEED).integers(0, WORDS, (9, LONGEST))


def feeds(ids, seen, caches=None):
    batch, new = ids.shape
    caches = caches or [np.empty((batch, HEADS, 0, DEPTH), np.float32)] * len(CACHES)
    past = caches[0].shape[2]
    return {
        "ids": ids,
        "places": past + np.indices(ids.shape)[1],
        "seen": np.broadcast_to(seen, (batch, 1, new, past + new)),
    } | {f"past_{name}": cache for name, cache in zip(CACHES, caches, strict=True)}


@pytest.fixture(scope="module")
def session():
    return InferenceSession(MODEL.SerializeToString(), device="cpu")


def test_it_is_within_rounding_of_the_reference(session):
    given = feeds(IDS[:2, :11], np.tri(11, dtype=bool))
    wanted = ReferenceEvaluator(MODEL).run(None, given)
    for ours, theirs in zip(session.run(None, given), wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


@pytest.mark.parametrize("device", CPUS + DEVICES)
def test_every_device_and_thread_count_gives_the_same_bytes(session, device):
    given = feeds(IDS, np.tri(LONGEST, dtype=bool))
    wanted = session.run(None, given)
    for threads in 1, 3:
        other = InferenceSession(MODEL.SerializeToString(), device=device, threads=threads)
        for ours, theirs in zip(other.run(None, given), wanted, strict=True):
            assert_same(ours, theirs)


def test_a_sentence_has_the_same_bits_alone_and_in_a_padded_batch(session):
    lengths = np.array([1, 2, 5, 16, 17, 33, 64, 79, LONGEST])
    [together] = session.run(
        ["logits"], feeds(IDS, np.arange(LONGEST) < lengths[:, None, None, None])
    )
    for row, length in enumerate(lengths):
        [alone] = session.run(["logits"], feeds(IDS[row : row + 1, :length], True))
        assert_same(alone[0], together[row, :length])


def test_logits_are_the_same_token_by_token_as_in_one_pass(session):
    [whole] = session.run(["logits"], feeds(IDS[:2], np.tri(LONGEST, dtype=bool)))
    logits, *caches = session.run(None, feeds(IDS[:2, :7], np.tri(7, dtype=bool)))
    assert_same(logits, whole[:, :7])
    for place in range(7, LONGEST):
        logits, *caches = session.run(None, feeds(IDS[:2, place : place + 1], True, caches))
        assert_same(logits[:, 0], whole[:, place])


@needs_cuda
def test_a_growing_cache_stops_compiling(session, monkeypatch, tmp_path):
    [whole] = session.run(["logits"], feeds(IDS[:2], np.tri(LONGEST, dtype=bool)))
    on_gpu = InferenceSession(MODEL.SerializeToString(), device="cuda")
    caches = None
    for place in range(LONGEST):
        # Up to 16 elements are folded on the host, so the shortest masks have plans of their own.
        if place == 20:
            monkeypatch.setenv("ISOBIT_CACHE_DIR", str(tmp_path))
        logits, *caches = on_gpu.run(None, feeds(IDS[:2, place : place + 1], True, caches))
        assert_same(logits[:, 0], whole[:, place])
    assert not list(tmp_path.iterdir())


def test_the_faint_bins_of_a_steady_frame_have_a_phase():
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        spectra (float[batch, n, 1] x, float[20] window) => (float[batch, frames, 11, 2] y)
        <int64 step = {5}> { y = STFT(x, step, window) }""")
    window = np.hanning(21)[:20].astype(np.float32)
    x = np.full((500, 20), 0.0357, np.float32)
    x += np.spacing(x) * np.random.default_rng(1).integers(-1, 2, x.shape).astype(np.float32)
    [y] = InferenceSession(model.SerializeToString()).run(
        None, {"x": x[..., None], "window": window}
    )
    wanted = np.fft.rfft(x.astype(np.float64) * window)
    np.testing.assert_allclose(y.view(np.complex64)[:, 0, :, 0], wanted, rtol=1e-5, atol=1e-15)
