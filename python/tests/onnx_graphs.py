"""Small ONNX models for the tests of reading and running."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from support import DEVICES, assert_same

from isobit.onnx import InferenceSession

ALL_DEVICES = ["cpu", *DEVICES]


def parsed(text, opset=18, **initializers):
    """A model in ONNX's text syntax: a graph, then functions in the domain `local`."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(header + text)
    for name, array in initializers.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return model


def function(text, opset=18):
    """The text of a function, for `parsed`."""
    return f'<domain: "local", opset_import: ["": {opset}, "local": 1]>' + text


def giving(tensor):
    """A model whose one output is this initializer."""
    node = helper.make_node("Identity", [tensor.name], ["y"])
    graph = helper.make_graph([node], "g", [], [helper.make_empty_tensor_value_info("y")], [tensor])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])


def opened(model, device="cpu", **options):
    return InferenceSession(model.SerializeToString(), device=device, **options)


def assert_as_reference(model, *feeds, device="cpu"):
    """One session gives the bits of the `onnx` package's evaluator for each set of feeds."""
    session = opened(model, device)
    reference = ReferenceEvaluator(model)
    for each in feeds:
        for got, wanted in zip(session.run(None, each), reference.run(None, each), strict=True):
            assert_same(got, wanted)


def whole(*shape, seed=1):
    """Small whole floats, whose sums and products are exact in any order."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype("f4")
