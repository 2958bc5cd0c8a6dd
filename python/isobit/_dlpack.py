"""Other libraries' arrays, in through DLPack with no copy and out as the same kind.

On CUDA, a call goes on the current stream of the first GPU array's library, and each producer is
asked to order its work before that stream. PyTorch and CuPy allocate the results and free memory in
stream order, so a call on their arrays alone only enqueues. With any other array it waits for the
kernel, because that array's owner could otherwise reuse the memory too early.

The native module makes the usual calls on those two libraries' arrays itself: see `_exchange`.
"""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from isobit import _arrays, _exchange
from isobit._columns import is_column
from isobit._native import Borrowed, DeviceArray, Formula
from isobit._sources import library_of

Choices = tuple[str, str | None, int | None, bool]
"""A call's casting, device, threads and relaxed."""

_CUDA_DEVICE_TYPES = (2, 13)
_LEGACY_STREAM = 1
"""DLPack's number for the stream that CUDA calls 0."""


def is_tensor(value: object) -> bool:
    """Whether it is an array that comes through DLPack."""
    has_protocol = hasattr(type(value), "__dlpack_device__")
    return has_protocol and not isinstance(value, np.ndarray) and not is_column(value)


class _Home:
    """Where a call's results live: with the library and on the device of the array `model`."""

    frees_in_stream_order = False

    def __init__(self, model: Any, cuda: int | None) -> None:
        self.model, self.cuda = model, cuda

    def current(self) -> AbstractContextManager[object]:
        """Makes the device the library's current one."""
        return nullcontext()

    def stream(self) -> int:
        """The library's current CUDA stream."""
        return 0

    def empty(self, dtype: str, shape: Sequence[int]) -> Any:
        """Room for a result."""
        return DeviceArray(dtype, shape, self.cuda)

    def finish(self, result: Any) -> Any:
        """What `empty` gave, once it is written, as the caller gets it."""
        if hasattr(self.model, "__array_namespace__"):
            return self.model.__array_namespace__().from_dlpack(result)
        return np.from_dlpack(result) if self.cuda is None else result

    def adopt(self, result: DeviceArray) -> Any:
        """A result in isobit's own memory, as the caller gets it."""
        return self.finish(result)


class _Jax(_Home):
    def finish(self, result: Any) -> Any:
        if sys.modules["jax"].dtypes.canonicalize_dtype(result.dtype) != np.dtype(result.dtype):
            raise TypeError(
                f"a result is {result.dtype}, which JAX would narrow; cast it in the formula, or "
                "set jax_enable_x64"
            )
        return super().finish(result)


class _Own(_Home):
    """`isobit.numpy`, whose results are in its own memory so that later work on them can wait."""

    def empty(self, dtype: str, shape: Sequence[int]) -> Any:
        return _arrays.empty(shape, dtype, device=self.model.device)

    def finish(self, result: Any) -> Any:
        return result if isinstance(result, _arrays.ndarray) else _arrays.from_dlpack(result)


class _Torch(_Home):
    frees_in_stream_order = True

    def current(self) -> AbstractContextManager[object]:
        return nullcontext() if self.cuda is None else sys.modules["torch"].cuda.device(self.cuda)

    def stream(self) -> int:
        return _exchange.torch_stream(self.cuda)

    def empty(self, dtype: str, shape: Sequence[int]) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, dtype), device=self.model.device)

    def finish(self, result: Any) -> Any:
        return result

    def adopt(self, result: DeviceArray) -> Any:
        """`record_stream` does nothing on foreign memory, so the result moves into PyTorch's."""
        if 0 in result.shape:
            return self.empty(result.dtype, result.shape)
        return sys.modules["torch"].from_dlpack(result).clone()


class _CuPy(_Home):
    frees_in_stream_order = True

    def current(self) -> AbstractContextManager[object]:
        device: AbstractContextManager[object] = sys.modules["cupy"].cuda.Device(self.cuda)
        return device

    def stream(self) -> int:
        return _exchange.cupy_stream(self.cuda)

    def empty(self, dtype: str, shape: Sequence[int]) -> Any:
        return _exchange.cupy_empty(self.model, tuple(shape), dtype)

    def finish(self, result: Any) -> Any:
        return result

    def adopt(self, result: DeviceArray) -> Any:
        return sys.modules["cupy"].from_dlpack(result)


_HOMES: dict[str | None, type[_Home]] = {"torch": _Torch, "cupy": _CuPy, "jax": _Jax}


def home_of(model: Any, cuda: int | None) -> _Home:
    """That of an array, which is on the CUDA device with this index or else on the host."""
    kind = _Own if isinstance(model, _arrays.ndarray) else _HOMES.get(library_of(model), _Home)
    return kind(model, cuda)


def _cuda_index(tensor: Any) -> int | None:
    kind, index = tensor.__dlpack_device__()
    return int(index) if kind in _CUDA_DEVICE_TYPES else None


def _is_lazy(value: Any) -> bool:
    return library_of(value) == "torch" and _exchange.is_lazy(value)


def _resolved(value: Any) -> Any:
    """An input whose memory holds its values."""
    if not _is_lazy(value):
        return value
    if value._is_zerotensor():
        return sys.modules["torch"].zeros(value.shape, dtype=value.dtype, device=value.device)
    return value.resolve_conj().resolve_neg()


def _refuse_freed(tensor: Any) -> None:
    """A PyTorch tensor keeps its shape when its storage is resized, as sharded training does."""
    if tensor.layout != sys.modules["torch"].strided or not tensor.numel():
        return
    reach = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
    if _exchange.torch_storage(tensor) < (reach + 1) * tensor.element_size():
        raise ValueError("a tensor has elements but no memory for them: its storage was resized")


def _borrow(value: Any, stream: int) -> Any:
    return _borrowed(value, stream) if is_tensor(value) else value


def _borrowed(value: Any, stream: int) -> Borrowed:
    if _is_lazy(value):
        raise BufferError("a tensor is a lazy view, whose memory does not hold its values")
    if library_of(value) == "torch":
        _refuse_freed(value)
    order = {} if _cuda_index(value) is None else {"stream": stream or _LEGACY_STREAM}
    try:
        capsule = value.__dlpack__(max_version=(1, 0), **order)
    except TypeError:  # The producer is older than DLPack 1.
        capsule = value.__dlpack__(**order)
    return Borrowed(capsule, stream)


def lend(value: Any, stream: int) -> tuple[Borrowed, bool]:
    """An array's memory for `isobit.numpy`, and whether it must stay as it is."""
    resolved = _resolved(value)
    is_immutable = library_of(value) == "jax" or resolved is not value
    return _borrowed(resolved, stream), is_immutable


def _device_name(asked: str | None, indexes: set[int]) -> str | None:
    """The device of the GPU arrays, if there are any. None of them is ever moved."""
    names = [f"cuda:{index}" for index in sorted(indexes)]
    if len(names) > 1:
        raise ValueError(f"the arrays are on different devices: {' and '.join(names)}")
    if names and asked not in (None, "auto", "cuda", names[0]):
        raise ValueError(f"an array is on {names[0]}, but device={asked!r}")
    return names[0] if names else asked


def _needs_waiting(home: _Home, on_gpu: Sequence[tuple[Any, int]]) -> bool:
    """Whether the owner of some GPU array could reuse its memory before the stream has read it."""
    is_mixed = any(library_of(tensor) != library_of(home.model) for tensor, _ in on_gpu)
    return bool(on_gpu) and (is_mixed or not home.frees_in_stream_order)


def run_model(
    work: Callable[[list[Any], int | None], list[Any]], feeds: Sequence[Any], device: str
) -> list[Any]:
    """Calls `work` with the feeds borrowed, and the index of the CUDA device that some are on.

    If there is one, the results become arrays of the library of the first feed that is there.
    """
    indexes = [_cuda_index(feed) if is_tensor(feed) else None for feed in feeds]
    on_gpu = [(x, index) for x, index in zip(feeds, indexes, strict=True) if index is not None]
    if not on_gpu:
        return work([_borrow(_resolved(feed), 0) for feed in feeds], None)
    _device_name(device, {index for _, index in on_gpu})
    model, cuda = on_gpu[0]
    home = home_of(model, cuda)
    with home.current():
        stream = home.stream()
        borrowed = [_borrow(_resolved(feed), stream) for feed in feeds]
        try:
            results = work(borrowed, cuda)
        finally:
            if _needs_waiting(home, on_gpu):
                borrowed[indexes.index(cuda)].wait()
        return [home.adopt(result) for result in results]


def run(
    formula: Formula, operands: Sequence[Any], outs: Sequence[Any], choices: Choices
) -> list[Any]:
    """`Formula.run` where at least one operand or destination is a tensor."""
    if any(library_of(out) == "jax" for out in outs):
        raise TypeError("a JAX array is immutable, so it cannot be `out`")
    placed = [(each, _cuda_index(each)) for each in (*operands, *outs) if is_tensor(each)]
    on_gpu = [(tensor, index) for tensor, index in placed if index is not None]
    choices = (choices[0], _device_name(choices[1], {index for _, index in on_gpu}), *choices[2:])
    model, cuda = on_gpu[0] if on_gpu else placed[0]
    home = home_of(model, cuda)
    with home.current():
        stream = 0 if cuda is None else home.stream()
        inputs = [_borrow(_resolved(operand), stream) for operand in operands]
        results = list(outs)
        if any(out is None for out in outs):
            for index, (dtype, shape) in enumerate(formula.infer(inputs, choices)):
                if outs[index] is None:
                    results[index] = home.empty(dtype, shape)
        targets = [_borrow(result, stream) for result in results]
        for out in outs:
            if library_of(out) == "torch":
                _exchange.torch_written(out)
        try:
            formula.run(inputs, targets, choices)
        finally:
            if _needs_waiting(home, on_gpu):
                lent = zip((*operands, *outs), (*inputs, *targets), strict=True)
                next(borrowed for each, borrowed in lent if each is model).wait()
        return [home.finish(x) if out is None else x for out, x in zip(outs, results, strict=True)]
