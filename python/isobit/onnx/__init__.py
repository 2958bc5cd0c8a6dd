"""ONNX models with the same bits on every device, behind ONNX Runtime's interface.

A program that has `import onnxruntime as ort` can usually have `import isobit.onnx as ort`.
"""

from isobit.onnx._options import (
    ExecutionMode,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    get_available_providers,
    get_device,
    set_default_logger_severity,
)
from isobit.onnx._session import InferenceSession, ModelMetadata, NodeArg

__all__ = [
    "ExecutionMode",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "get_available_providers",
    "get_device",
    "set_default_logger_severity",
]
