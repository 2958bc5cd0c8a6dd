//! Runs ONNX models with the same bits on every device.
