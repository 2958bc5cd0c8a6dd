"""A model that is ready to run."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isobit import _dlpack, _operands
from isobit._native import OnnxModel, OnnxSession, is_plain
from isobit.onnx._options import Provider, SessionOptions, default_device, providers_of

_ONNX_TYPES = {"float32": "float", "float64": "double"}
"""The types that ONNX does not name as NumPy does."""


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as the model declares it."""

    name: str
    type: str | None
    """Such as "tensor(float)"."""
    shape: list[int | str | None]
    """Each axis has a length, a name, or neither."""


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says about itself."""

    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int
    custom_metadata_map: dict[str, str]


def _node_arg(name: str, dtype: str | None, shape: list[int | str | None] | None) -> NodeArg:
    return NodeArg(name, dtype and f"tensor({_ONNX_TYPES.get(dtype, dtype)})", shape or [])


def _checked_seed(seed: int) -> int:
    if not 0 <= seed < 1 << 64:
        raise ValueError(f"`seed` is from 0 to 2**64 - 1, not {seed}")
    return seed


class InferenceSession:
    """An ONNX model on a device. It can be run from many threads at once.

    The first four arguments are ONNX Runtime's. The model is a path, or a file's bytes.

    `device` is a name such as "cpu" or "cuda:0". The default is ISOBIT_DEVICE, or else that of the
    first of the `providers` that can be used, or else the device that each run's feeds are on.
    `threads` limits the CPU's threads. `seed` decides the numbers of random operators.
    Only the seed changes a result.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: Any = None,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        *,
        device: str | None = None,
        threads: int | None = None,
        seed: int = 0,
        disabled_optimizers: Any = None,
        enable_fallback: Any = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise ValueError(f"`threads` is at least 1, not {threads}")
        if isinstance(path_or_bytes, bytes | bytearray | memoryview):
            self._model = OnnxModel(bytes(path_or_bytes))
        elif isinstance(path_or_bytes, str | os.PathLike):
            self._model = OnnxModel(os.fsdecode(path_or_bytes))
        else:
            given = type(path_or_bytes).__name__
            raise TypeError(f"a model is a path, or bytes as from `SerializeToString`, not {given}")
        self._options = SessionOptions() if sess_options is None else sess_options
        self._threads = threads or max(self._options.intra_op_num_threads, 0)
        self._seed = _checked_seed(seed)
        declared = [*self._model.inputs(), *self._model.overridable()]
        self._dtypes = {name: dtype for name, dtype, _ in declared}
        self._move_to(device or default_device(providers, provider_options))

    def _move_to(self, device: str) -> None:
        self._session = OnnxSession(self._model, device, self._threads, self._seed)

    @property
    def device(self) -> str:
        """The name of its device."""
        return self._session.device

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
        *,
        seed: int | None = None,
    ) -> list[Any]:
        """The outputs with these names, or with `None` all of them.

        A feed is an array of the declared type, in any layout, or a list. If one is on a GPU, it
        is read there, and the results are arrays of its library on that GPU. Otherwise they are
        NumPy's. `seed` takes the place of the session's, for this run.
        """
        if isinstance(output_names, str):
            raise TypeError(f"`output_names` is a list, such as [{output_names!r}], or None")
        if not isinstance(input_feed, Mapping):
            raise TypeError(f"`input_feed` maps names to arrays; it is {type(input_feed).__name__}")
        outputs = list(output_names) if output_names else None
        own_seed = None if seed is None else _checked_seed(seed)
        names = list(input_feed)
        feeds = [self._readable(name, input_feed[name]) for name in names]

        def work(arrays: list[Any], cuda: int | None) -> list[Any]:
            return self._session.run(outputs, names, arrays, own_seed, cuda)

        if all(type(feed) is np.ndarray for feed in feeds):
            return work(feeds, None)
        if (results := self._session.run_on_tensors(outputs, names, feeds, own_seed)) is not None:
            return results
        return _dlpack.run_model(work, feeds, self.device)

    def _readable(self, name: str, feed: Any) -> Any:
        """An array that a kernel can read. Python's numbers take the declared type, if they fit."""
        if type(feed) is np.ndarray and is_plain(feed) or _dlpack.is_tensor(feed):
            return feed
        array = _operands.array(name, feed)
        declared = self._dtypes.get(name)
        if declared is None or hasattr(feed, "dtype"):
            return array
        is_cut = array.size > 0 and array.dtype.kind in "fc" and np.dtype(declared).kind in "biu"
        if is_cut or array.dtype.kind == "c":
            return array
        converted = array.astype(declared)
        if converted.dtype.kind in "biu" and not np.array_equal(converted, array):
            raise ValueError(
                f"`{name}` takes {declared}, and has a number that is out of its range"
            )
        return converted

    def get_inputs(self) -> list[NodeArg]:
        """The inputs that each run needs."""
        return [_node_arg(*value) for value in self._model.inputs()]

    def get_outputs(self) -> list[NodeArg]:
        """The outputs, in the order in which `run` gives them."""
        return [_node_arg(*value) for value in self._model.outputs()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have a value in the model, which a feed can replace."""
        return [_node_arg(*value) for value in self._model.overridable()]

    def get_modelmeta(self) -> ModelMetadata:
        """What the model says about itself."""
        return ModelMetadata(**self._model.metadata())

    def get_session_options(self) -> Any:
        """The options that it was made with."""
        return self._options

    def get_providers(self) -> list[str]:
        """ONNX Runtime's name for its device, and after a GPU's that of the CPU."""
        return providers_of(self.device)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """For each provider, its `device_id` if it has one."""
        *gpus, cpu = self.get_providers()
        return {gpu: {"device_id": self.device.partition(":")[2]} for gpu in gpus} | {cpu: {}}

    def set_providers(
        self,
        providers: Sequence[Provider] | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
    ) -> None:
        """Moves to the device that the constructor would choose for these providers."""
        self._move_to(default_device(providers, provider_options))
