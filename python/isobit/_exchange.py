"""What the native module needs of PyTorch and of CuPy, to make a whole call on their arrays."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple


class Exchange(NamedTuple):
    table: Any
    """DLPack's table of C functions, or None. It takes the place of `export` and `stream`."""
    export: Callable[[Any], Any]
    """An array's DLPack capsule, with no stream waiting for another."""
    stream: Callable[[int], int]
    """The current stream of a CUDA device."""
    room: Callable[[Any], int | None]
    """The bytes of memory from an array's first element on, or None if it needs more care."""
    empty: Callable[[Any, tuple[int, ...], str], Any]
    """A new array of a shape and type, on the device of a model."""
    empty_like: Callable[[Any], Any] | None
    """The same with the model's own shape and type, if that is quicker."""
    written: Callable[[Any], None]
    """Notes that an array is about to be written."""


def is_lazy(tensor: Any) -> bool:
    """PyTorch keeps a conjugate, a negation or being all zeros as a flag, which DLPack drops."""
    return bool(tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor())


def torch_storage(tensor: Any) -> int:
    """The bytes of a tensor's storage from its first element on."""
    skipped = tensor.storage_offset() * tensor.element_size()
    return int(tensor.untyped_storage().nbytes() - skipped)


def _torch_room(tensor: Any) -> int | None:
    return None if tensor.requires_grad or is_lazy(tensor) else torch_storage(tensor)


def torch_stream(device: int | None) -> int:
    return int(sys.modules["torch"].cuda.current_stream(device).cuda_stream)


def torch_empty(model: Any, shape: tuple[int, ...], dtype: str) -> Any:
    return model.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))


def torch_written(tensor: Any) -> None:
    """Autograd notices by the version that a tensor which it saved has changed."""
    if not tensor.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(tensor)


def _cupy_room(array: Any) -> int | None:
    """CuPy's stream and allocator are those of its current device."""
    return sys.maxsize if array.data.device_id == sys.modules["cupy"].cuda.get_device_id() else None


def cupy_stream(_device: int | None) -> int:
    return int(sys.modules["cupy"].cuda.get_current_stream().ptr)


def cupy_empty(_model: Any, shape: tuple[int, ...], dtype: str) -> Any:
    return sys.modules["cupy"].empty(shape, dtype)


def exchange_of(kind: type) -> Exchange | None:
    """That of a type's arrays. A subclass has none, since it may change what any of this means."""
    torch = sys.modules.get("torch")
    if torch is not None and kind in (torch.Tensor, torch.nn.Parameter):
        return Exchange(
            table=getattr(kind, "__dlpack_c_exchange_api__", None),
            export=torch.utils.dlpack.to_dlpack,
            stream=torch_stream,
            room=_torch_room,
            empty=torch_empty,
            empty_like=torch.empty_like,
            written=torch_written,
        )
    cupy = sys.modules.get("cupy")
    if cupy is not None and kind is cupy.ndarray:
        return Exchange(
            table=None,
            export=lambda array: array.__dlpack__(stream=-1),
            stream=cupy_stream,
            room=_cupy_room,
            empty=cupy_empty,
            empty_like=None,
            written=lambda _: None,
        )
    return None
