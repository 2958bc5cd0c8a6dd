"""Copies and operators on the CPU, beside the C library, NumPy, JAX and ONNX Runtime."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import onnx
import onnxruntime

import isobit
from benchmarks.common import Timings, header, processor, row, seconds

SIDE = 4096


def with_onnx(operator: str, arrays: dict[str, Any], out: Any) -> Callable[[], Any]:
    describe = onnx.helper.make_tensor_value_info
    inputs = [describe(name, onnx.TensorProto.FLOAT, x.shape) for name, x in arrays.items()]
    node = onnx.helper.make_node(operator, list(arrays), ["out"], axis=-1)
    graph = onnx.helper.make_graph(
        [node], operator, inputs, [describe("out", onnx.TensorProto.FLOAT, out.shape)]
    )
    model = onnx.helper.make_model(
        graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=8
    )
    session = onnxruntime.InferenceSession(model.SerializeToString())
    binding = session.io_binding()
    for name, x in arrays.items():
        binding.bind_cpu_input(name, x)
    binding.bind_output("out", "cpu", 0, np.float32, out.shape, out.ctypes.data)
    return lambda: session.run_with_iobinding(binding) or out


def with_jax(function: Callable[..., Any], arrays: dict[str, Any]) -> Callable[[], Any]:
    compiled, operands = jax.jit(function), [jax.numpy.array(x) for x in arrays.values()]
    return lambda: compiled(*operands).block_until_ready()


def compare(work: str, ours: float, peers: dict[str, float]) -> None:
    peer = min(peers, key=peers.__getitem__)
    row(work, f"{ours * 1e3:.2f}", f"{peers[peer] * 1e3:.2f} {peer}", f"{peers[peer] / ours:.2f}x")


def main() -> None:
    timings, random = Timings(), np.random.default_rng(1)
    print(f"{processor()}. Milliseconds; memset and memcpy run on every core.")
    header("Work", "isobit", "Fastest peer", "Ratio")
    large = [f"a=f64,{1 << 24},0,1"]
    for work, formula, peer in (
        ("clear", "zeros_like(a)", "memset"),
        ("copy", "a", "memcpy"),
        ("floor", "floor(a)", "memcpy"),
    ):
        compare(
            f"{work}, 128 MiB", timings("cpu", formula, large), {peer: timings("cpu", peer, large)}
        )

    x, out = random.normal(size=(SIDE, SIDE)).astype(np.float32), np.zeros((SIDE, SIDE), np.float32)
    g, b = random.normal(size=(2, SIDE)).astype(np.float32)
    operands = {"x": x, "g": g, "b": b, "turned": x.T}

    def against(work: str, formula: str, peers: dict[str, Callable[[], Any]]) -> None:
        result = isobit.evaluate(formula, operands)
        for call in peers.values():
            np.testing.assert_allclose(call()[:64], result[:64], 1e-4, 1e-5)
        times = {name: seconds(call) for name, call in peers.items()}
        compare(
            f"{work}, 4096 x 4096 f32",
            seconds(lambda: isobit.evaluate(formula, operands, out=out)),
            times,
        )

    against("transposing copy", "turned", {"NumPy": lambda: np.positive(x.T, out=out)})
    one, three = {"x": x}, {"x": x, "g": g, "b": b}
    softmax = {"JAX": with_jax(jax.nn.softmax, one), "ONNX Runtime": with_onnx("Softmax", one, out)}
    against("softmax", "softmax(x)", softmax)
    del softmax
    norm = {
        "JAX": with_jax(lambda x, g, b: jax.nn.standardize(x) * g + b, three),
        "ONNX Runtime": with_onnx("LayerNormalization", three, out),
    }
    against("layer norm", "layer_norm(x, g, b)", norm)

    tiny = timings("cpu", "2*a + 3*b", ["a=f32,16,0,1", "b=f32,16,0,1"])
    print(f"\nA configured `2*a + 3*b` on 16 f32 elements takes {tiny * 1e9:.0f} ns.")


if __name__ == "__main__":
    main()
