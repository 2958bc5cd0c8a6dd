"""ONNX Runtime's options and providers, as isobit's devices and threads."""

import enum
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import isobit

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
OPENCL = "OpenCLExecutionProvider"
_DEVICE_KINDS = {CUDA: "cuda", "TensorrtExecutionProvider": "cuda", OPENCL: "opencl"}

Provider = str | tuple[str, Mapping[str, Any]]


class GraphOptimizationLevel(enum.IntEnum):
    """Every level runs the model as it is written."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    """Both modes run one stage at a time, on all the threads."""

    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class SessionOptions:
    """Only `intra_op_num_threads` has an effect: the most threads, or 0 for one on each core."""

    def __init__(self) -> None:
        self.intra_op_num_threads = 0
        self.inter_op_num_threads = 0
        self.execution_mode = ExecutionMode.ORT_SEQUENTIAL
        self.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
        self._entries: dict[str, str] = {}

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entries[key]


class RunOptions:
    """Takes any of ONNX Runtime's settings. None of them has an effect."""


def set_default_logger_severity(severity: int) -> None:
    """Has no effect, since isobit keeps no log."""


def get_available_providers() -> list[str]:
    """The providers that have a usable device."""
    kinds = {name.partition(":")[0] for name in isobit.devices()}
    return [*(name for name in (CUDA, OPENCL) if _DEVICE_KINDS[name] in kinds), CPU]


def get_device() -> str:
    """Is "GPU" if CUDA can be used, and else "CPU"."""
    return "GPU" if CUDA in get_available_providers() else "CPU"


def providers_of(device: str) -> list[str]:
    kind = device.partition(":")[0]
    return [*(name for name in (CUDA, OPENCL) if _DEVICE_KINDS[name] == kind), CPU]


def _with_options(
    providers: Sequence[Provider], options: Sequence[Mapping[str, Any]] | None
) -> list[tuple[str, Mapping[str, Any]]]:
    if isinstance(providers, str):
        raise TypeError(f"`providers` is a list, such as [{providers!r}]")
    if options and len(options) != len(providers):
        raise ValueError(f"{len(providers)} providers have {len(options)} `provider_options`")
    return [
        (provider, options[place] if options else {}) if isinstance(provider, str) else provider
        for place, provider in enumerate(providers)
    ]


def default_device(
    providers: Sequence[Provider] | None, options: Sequence[Mapping[str, Any]] | None
) -> str:
    """ISOBIT_DEVICE, or else the device of the first provider that can be used."""
    listed = _with_options(providers or [], options)
    if named := os.environ.get("ISOBIT_DEVICE"):
        return named
    for provider, settings in listed:
        if provider == CPU:
            return "cpu"
        if provider in _DEVICE_KINDS:
            device = f"{_DEVICE_KINDS[provider]}:{settings.get('device_id', 0)}"
            if device in isobit.devices():
                return device
        warnings.warn(f"{provider} cannot be used, and is passed over", stacklevel=3)
    return "auto"
