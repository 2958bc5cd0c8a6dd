"""`isobit.constant`."""

from typing import Any

import numpy as np
import pytest

import isobit


def test_a_constant_is_packed_once_and_gives_the_same_bits() -> None:
    rng = np.random.default_rng(1)
    weights = rng.standard_normal((200, 320), np.float32)
    kept = isobit.constant(weights)
    memory: Any = kept.base.base  # type: ignore[union-attr]
    sizes = set()
    for rows in (1, 17, 70):
        x = rng.standard_normal((rows, 200), np.float32)
        for formula in ("x @ w", "x @ slice(w, 64, axis=1) + 1"):
            results = [
                isobit.evaluate(formula, {"x": x, "w": w}, device="cpu") for w in (kept, weights)
            ]
            assert results[0].tobytes() == results[1].tobytes()
            sizes.add(memory.packed_bytes)
    (size,) = sizes
    assert weights.nbytes <= size < 1.01 * weights.nbytes


def test_a_constant_cannot_change() -> None:
    source = np.arange(6.0).reshape(2, 3).T
    kept = isobit.constant(source)
    source[0, 0] = 9
    assert kept.tolist() == [[0, 3], [1, 4], [2, 5]]
    with pytest.raises(ValueError, match="read-only"):
        kept[0, 0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        kept.setflags(write=True)
    with pytest.raises(ValueError, match="read-only"):
        isobit.evaluate("w + 1", {"w": kept}, out=kept)


def test_what_can_be_constant() -> None:
    assert isobit.constant(np.float32(2)).shape == ()
    assert isobit.constant(np.zeros((0, 3))).shape == (0, 3)
    assert isobit.constant(np.array([1, 2], ">i4")).tolist() == [1, 2]
    for refused in (np.array(["a"]), np.ma.masked_array([1.0], [True])):
        with pytest.raises(TypeError, match="a constant"):
            isobit.constant(refused)
