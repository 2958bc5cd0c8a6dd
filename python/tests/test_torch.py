"""What PyTorch keeps beside a tensor's memory: its version, and lazy flags."""

import numpy as np
import pytest
from support import needs_cuda

import isobit

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.parametrize("place", ["cpu", pytest.param("cuda", marks=needs_cuda)])


def test_autograd_learns_that_out_was_written(place):
    weight, x = torch.ones(4, requires_grad=True, device=place), torch.ones(4, device=place)
    loss = (weight * x).sum()
    isobit.negative(x)
    loss.backward(retain_graph=True)
    isobit.evaluate("a = 2.0; b = 3.0", out={"b": x[::2]})
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()
    with torch.inference_mode():
        y = torch.ones(2, device=place)
        assert isobit.negative(y, out=y).tolist() == [-1, -1]


def test_a_lazy_view_is_read_but_not_written(place):
    z = torch.tensor([1 + 2j, 3 - 4j], device=place)
    x = torch.ones(2, requires_grad=True, device=place)
    [zeros] = torch.autograd.grad(x.sgn().sum(), x)
    for lazy, wanted in (z.conj(), [1 - 2j, 3 + 4j]), (z.conj().imag, [-2, 4]), (zeros, [0, 0]):
        assert isobit.positive(lazy).tolist() == wanted
        with pytest.raises(BufferError, match="lazy view"):
            isobit.evaluate("1.0", out=lazy)


def test_a_tensor_whose_memory_was_freed_is_refused(place):
    x = torch.ones(100, device=place)
    tail = x[50:]
    x.untyped_storage().resize_(0)
    for tensor in x, tail:
        with pytest.raises(ValueError, match="no memory"):
            isobit.sum(tensor)


class Subclass(torch.Tensor):
    """Its calls take the general path."""


def test_the_quick_path_gives_what_the_general_one_does(place, monkeypatch):
    whole = torch.arange(-12.0, 12.0, device=place).reshape(4, 6)
    views = whole, whole.T, whole[1::2, 2:], whole[:0], whole[1, 2], whole[0].expand(3, 6)
    tensors = [*views, whole.int(), whole > 0, whole.bfloat16(), torch.complex(whole, whole)]
    text = "y = x * k; same = x == y"
    wanted = [isobit.evaluate(text, {"x": x.as_subclass(Subclass), "k": 2}) for x in tensors]
    monkeypatch.delattr("isobit._convert.run")
    for x, general in zip(tensors, wanted, strict=True):
        for name, got in isobit.evaluate(text, {"x": x, "k": 2}).items():
            assert (type(got), got.dtype, got.device) == (
                torch.Tensor,
                general[name].dtype,
                x.device,
            )
            assert torch.equal(got, general[name])
    out, array = torch.zeros(4, 12, device=place), np.zeros((4, 6))
    isobit.evaluate("a = x + r; b = -x", {"x": whole, "r": np.ones(6)}, out=(out[:, ::2], array))
    assert torch.equal(out[:, ::2], whole + 1) and not out[:, 1::2].any()
    assert array.tolist() == (-whole).tolist()
    frozen = torch.nn.Parameter(whole, requires_grad=False)
    assert isobit.add(whole, frozen).resize_(100)[:24].tolist() == (2 * whole).flatten().tolist()


def test_a_tensor_that_needs_a_gradient_or_is_sparse_is_refused(place):
    x = torch.ones(3, device=place)
    for tensor, cause in (x.clone().requires_grad_(), "detach"), (x.to_sparse(), "strided"):
        with pytest.raises((BufferError, RuntimeError), match=cause):
            isobit.exp(tensor)
