"""Writes classifier.onnx, and pixels.npy with three images for it. This needs `pip install onnx`.

The model says whether a 4 x 4 image shows a horizontal, a vertical or a diagonal line. It is not
trained: each hidden unit looks for one line, and votes for that line's class.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

FOLDER = Path(__file__).parent
CLASSES = ["horizontal", "vertical", "diagonal"]

identity = np.eye(4, dtype=np.float32)
columns = [np.tile(row, (4, 1)) for row in identity]
rows = [column.T for column in columns]
diagonals = [identity, np.fliplr(identity)]
lines = np.reshape([*rows, *columns, *diagonals], (10, 16))
class_of_line = [0] * len(rows) + [1] * len(columns) + [2] * len(diagonals)

weights = {
    "lines": lines.T,
    # Two lines share at most one pixel, so a unit stays at 0 for a line that is not its own.
    "threshold": np.full(10, -1, np.float32),
    "votes": np.eye(len(CLASSES), dtype=np.float32)[class_of_line],
}
graph = helper.make_graph(
    [
        helper.make_node("Gemm", ["pixels", "lines", "threshold"], ["overlaps"]),
        helper.make_node("Relu", ["overlaps"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "votes"], ["scores"]),
        helper.make_node("Softmax", ["scores"], ["probabilities"]),
    ],
    "classifier",
    [helper.make_tensor_value_info("pixels", onnx.TensorProto.FLOAT, ["batch", 16])],
    [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["batch", 3])],
    [numpy_helper.from_array(array, name) for name, array in weights.items()],
)
model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
helper.set_model_props(model, {"classes": ",".join(CLASSES)})
onnx.checker.check_model(model, full_check=True)
onnx.save(model, FOLDER / "classifier.onnx")

# A clear horizontal line, a vertical one with a gap, and a faint diagonal.
images = np.array([rows[1], columns[2], 0.5 * diagonals[0]])
images[1, 3, 2] = 0
np.save(FOLDER / "pixels.npy", images.reshape(3, 16))
