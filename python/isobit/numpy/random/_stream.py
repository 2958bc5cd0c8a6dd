"""The stream of a generator: a key, and the number of draws so far.

Draw `i` is a function of the key, `i` and the distribution alone. So it is the same on every
device, and whether it is taken alone or in an array.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy
from numpy.random import SeedSequence

import isobit.numpy as np
from isobit._arrays import record
from isobit.numpy._core import Array

_WORD = 2**64
# An odd step between the keys of a draw's parts: 2^64 over the golden ratio.
_KEY_STEP = 0x9E3779B97F4A7C15

# Requests of up to this many draws are cut from a block, since a call costs more than they do.
_MOST_CUT = 128
# A block doubles while its draws are used, up to where the call costs little beside them.
_LONGEST_BLOCK = 4096
_MOST_BLOCKS = 64


class Draws:
    """The randomness of some draws. Each call gives a further independent part of every draw."""

    def __init__(self, key: int, numbers: Array) -> None:
        self.key = key
        self.numbers = numbers

    def _next_key(self) -> Any:
        key = self.key
        self.key = (key + _KEY_STEP) % _WORD
        return np.uint64(key)

    def uniform(self) -> Any:
        """In [0, 1)."""
        return record("uniform", self._next_key(), at=self.numbers)

    def positive(self) -> Any:
        """In (0, 1]."""
        return 1 - self.uniform()

    def inner(self) -> Any:
        """In (0, 1), and symmetric about a half."""
        return (np.floor(self.uniform() * 2.0**52) + 0.5) * 2.0**-52

    def normal(self) -> Any:
        return record("normal", self._next_key(), at=self.numbers)

    def integers(self, low: Any, last: Any, dtype: Any) -> Any:
        key = self._next_key()
        return record(
            "integers", key, low=low, high=last, dtype=dtype, endpoint=True, at=self.numbers
        )

    def branch(self) -> Draws:
        """Parts for a method whose number of them varies, so that later parts do not move."""
        key = int(self._next_key())
        return Draws((key ^ key >> 32) * _KEY_STEP % _WORD ^ 1, self.numbers)

    def accepted(self, propose: Callable[..., tuple[Any, Any]], *parameters: Any) -> Any:
        """Each draw's first proposal that passes. `propose` gives values, and whether they do."""
        draws = self.branch()
        values, passes = propose(draws, *parameters)
        shape = self.numbers.shape
        flat = np.array(values).ravel()
        places = np.flatnonzero(~passes)
        numbers = self.numbers.ravel()
        spread = [
            np.broadcast_to(each, shape).ravel() if np.ndim(each) else each for each in parameters
        ]
        while places.size:
            draws.numbers = numbers[places]
            values, passes = propose(
                draws, *(each[places] if np.ndim(each) else each for each in spread)
            )
            flat[places] = values
            places = places[~passes]
        return flat.reshape(shape)


Formula = Callable[..., Any]
"""A distribution: its values, from `Draws` and parameters that broadcast with them."""


class _Block:
    """Consecutive draws of one distribution, made ahead."""

    __slots__ = ("array", "items", "start", "stop")

    def __init__(self, start: int, array: Array) -> None:
        self.start = start
        self.stop = start + len(array)
        self.array = array
        self.items: list[Any] = []


class BitGenerator:
    """A seeded stream. Every one of NumPy's names for a generator gives this one."""

    def __init__(self, seed: Any = None) -> None:
        if isinstance(seed, np.ndarray):
            seed = seed.tolist()
        self.seed_seq = seed if isinstance(seed, SeedSequence) else SeedSequence(seed)
        self._key = int(self.seed_seq.generate_state(1, numpy.uint64)[0])
        self._position = 0
        self._blocks: dict[Any, _Block] = {}

    @property
    def state(self) -> dict[str, Any]:
        """All that decides the later draws."""
        return {"bit_generator": "Philox", "state": {"key": self._key, "position": self._position}}

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        try:
            key = int(state["state"]["key"])
            position = int(state["state"]["position"])
        except (KeyError, TypeError):
            raise ValueError("this is no state of a generator of isobit.numpy") from None
        self._key = key
        self._position = position
        self._blocks = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_blocks": {}}

    def spawn(self, n_children: int) -> list[BitGenerator]:
        """Independent streams."""
        return [BitGenerator(seed) for seed in self.seed_seq.spawn(n_children)]

    def advance(self, delta: int) -> BitGenerator:
        """Skips so many draws."""
        self._position = (self._position + delta) % _WORD
        return self

    def jumped(self, jumps: int = 1) -> BitGenerator:
        """An independent stream for each number of jumps."""
        return BitGenerator([self._key, self._position, jumps])

    def _draws(self, start: int, shape: tuple[int, ...]) -> Draws:
        offsets = np.arange(math.prod(shape), dtype=np.uint64).reshape(shape)
        return Draws(self._key, np.asarray(offsets + np.uint64(start % _WORD)))

    def _block(self, start: int, count: int, formula: Formula, parameters: Any) -> _Block:
        name = (formula, parameters)
        block = self._blocks.get(name)
        if block is None:
            length = count
            if len(self._blocks) >= _MOST_BLOCKS:
                self._blocks = {}
        elif block.start <= start and start + count <= block.stop:
            return block
        else:
            is_in_use = start < block.stop + _LONGEST_BLOCK
            length = min(4 * max(len(block.array), count), _LONGEST_BLOCK) if is_in_use else count
        block = _Block(start, formula(self._draws(start, (length,)), *parameters))
        self._blocks[name] = block
        return block

    def one(self, formula: Formula, parameters: tuple[Any, ...] = ()) -> Any:
        """The next draw, as a Python number. The parameters are numbers."""
        # With no call between reading and writing the position, no two threads take one draw.
        number = self._position
        self._position = number + 1
        block = self._blocks.get((formula, parameters))
        if block is None or not (block.start <= number < block.stop and block.items):
            block = self._block(number, 1, formula, parameters)
            block.items = block.array.tolist()
        return block.items[number - block.start]

    def many(
        self, shape: tuple[int, ...], formula: Formula, parameters: tuple[Any, ...] = ()
    ) -> Any:
        """The next draws, in C order."""
        if min(shape, default=0) < 0:
            raise ValueError("negative dimensions are not allowed")
        count = math.prod(shape)
        start = self._position
        self._position = start + count
        if count > _MOST_CUT or any(isinstance(each, np.ndarray) for each in parameters):
            draws = self._draws(start, shape or (1,))
            return np.ascontiguousarray(formula(draws, *parameters)).reshape(shape)
        block = self._block(start, count, formula, parameters)
        first = start - block.start
        return block.array[first : first + count].reshape(shape).copy()

    def again(self, formula: Formula, parameters: tuple[Any, ...], number: int) -> Any:
        """Draw `number` in another distribution."""
        return formula(self._draws(number, (1,)), *parameters)[0]
