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
from isobit._arrays import asarray, compute, record
from isobit.numpy._core import Array

_WORD = 2**64
# An odd step between the keys of a draw's parts: 2^64 over the golden ratio.
_KEY_STEP = 0x9E3779B97F4A7C15

# Up to this many draws are cut from a block made ahead, since a kernel costs more than they do.
_MOST_CUT = 256
# The same, where the block holds finished draws and not one of their parts.
_MOST_CUT_WHOLE = 1024
# A first block is short, and those after it long enough for the kernel's start to cost little.
# Two lengths need only two plans.
_FIRST_LENGTH = 256
_LATER_LENGTH = 4096
_MOST_BLOCKS = 128
# Single draws with parameters come from blocks too, once so many equal ones have followed each
# other with at most so many others between.
_LEAST_STREAK = 64
_LONGEST_GAP = 16

Formula = Callable[..., Any]
"""A distribution: its values, from `Draws` and parameters that broadcast with them."""


def choose(condition: Any, x: Any, y: Any) -> Any:
    """`where`, which is quick for one draw."""
    return np.where(condition, x, y) if type(condition) is Array else x if condition else y


def every(condition: Any) -> bool:
    """`all`, which is quick for one draw."""
    return bool(condition.all() if type(condition) is Array else condition)


class Draws:
    """The randomness of some draws. Each call gives a further independent part of every draw."""

    def __init__(self, key: int, numbers: Any) -> None:
        self.key = key
        self.numbers = numbers

    def _next_key(self) -> int:
        key = self.key
        self.key = (key + _KEY_STEP) % _WORD
        return key

    def uniform(self) -> Any:
        """In [0, 1)."""
        return record("uniform", np.uint64(self._next_key()), at=self.numbers)

    def normal(self) -> Any:
        return record("normal", np.uint64(self._next_key()), at=self.numbers)

    def integers(self, low: Any, last: Any, dtype: Any) -> Any:
        key = np.uint64(self._next_key())
        return record("integers", key, None, low, last, dtype=dtype, endpoint=True, at=self.numbers)

    def positive(self) -> Any:
        """In (0, 1]."""
        return 1 - self.uniform()

    def inner(self) -> Any:
        """In (0, 1), and symmetric about a half."""
        return (np.floor(self.uniform() * 2.0**52) + 0.5) * 2.0**-52

    def branch(self) -> Draws:
        """Parts for a method whose number of them varies, so that later parts do not move."""
        key = self._next_key()
        return self._with_key((key ^ key >> 32) * _KEY_STEP % _WORD ^ 1)

    def _with_key(self, key: int) -> Draws:
        return Draws(key, self.numbers)

    def accepted(self, propose: Callable[..., tuple[Any, Any]], *parameters: Any) -> Any:
        """Each draw's first proposal that passes. `propose` gives values, and whether they do."""
        draws = self.branch()
        values, passes = propose(draws, *parameters)
        compute(values, passes)
        shape = self.numbers.shape
        flat = values.ravel()
        places = np.flatnonzero(~passes)
        numbers = self.numbers.ravel()
        spread = [np.broadcast_to(x, shape).ravel() if type(x) is Array else x for x in parameters]
        while places.size:
            # Repeats fill the round up to a power of two, so that few shapes need a plan.
            count = places.size
            padded = np.resize(places, 1 << (count - 1).bit_length())
            draws.numbers = numbers[padded]
            values, passes = propose(draws, *(x[padded] if type(x) is Array else x for x in spread))
            compute(values, passes)
            flat[places] = values[:count]
            places = places[~passes[:count]]
        return flat.reshape(shape)


class _FewDraws(Draws):
    """The same parts for a few consecutive draws, cut from blocks. For one, they are scalars."""

    def __init__(self, key: int, stream: BitGenerator, start: int, shape: tuple[int, ...]) -> None:
        self.key = key
        self.stream = stream
        self.start = start
        self.shape = shape

    def _cut(self, formula: Formula, *parameters: Any) -> Any:
        return self.stream._cut((formula, self._next_key(), *parameters), self.start, self.shape)

    def uniform(self) -> Any:
        return self._cut(Draws.uniform)

    def normal(self) -> Any:
        return self._cut(Draws.normal)

    def integers(self, low: Any, last: Any, dtype: Any) -> Any:
        if type(low) is int and type(last) is int:
            return self._cut(Draws.integers, low, last, dtype)
        return _consecutive(self._next_key(), self.start, self.shape).integers(low, last, dtype)

    def _with_key(self, key: int) -> Draws:
        return _FewDraws(key, self.stream, self.start, self.shape)

    def accepted(self, propose: Callable[..., tuple[Any, Any]], *parameters: Any) -> Any:
        draws = self.branch()
        values, passed = propose(draws, *parameters)
        while not every(passed):
            others, passes = propose(draws, *parameters)
            values = choose(passed, values, others)
            passed = passed | passes
        return values


def _consecutive(key: int, start: int, shape: tuple[int, ...]) -> Draws:
    offsets = np.arange(math.prod(shape), dtype=np.uint64).reshape(shape)
    return Draws(key, offsets + np.uint64(start % _WORD))


class BitGenerator:
    """A seeded stream. Every one of NumPy's names for a generator gives this one."""

    def __init__(self, seed: Any = None) -> None:
        if isinstance(seed, np.ndarray):
            seed = seed.tolist()
        self.seed_seq = seed if isinstance(seed, SeedSequence) else SeedSequence(seed)
        self._key = int(self.seed_seq.generate_state(1, numpy.uint64)[0])
        self._position = 0
        self._blocks: dict[Any, tuple[int, Array]] = {}
        self._lists: dict[Formula, tuple[int, Any]] = {}
        self._streaks: dict[Any, tuple[int, int]] = {}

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
        self._lists = {}
        self._blocks = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_blocks": {}, "_lists": {}, "_streaks": {}}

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

    def _block(self, name: tuple[Any, ...], start: int, count: int) -> tuple[int, Array]:
        """The first number of a block that holds these draws, and its values.

        `name` is a formula, a key and the formula's parameters.
        """
        known = self._blocks.get(name)
        if known is not None and 0 <= start - known[0] <= len(known[1]) - count:
            return known
        if len(self._blocks) >= _MOST_BLOCKS:
            self._blocks = {}
        is_in_use = known is not None and start - known[0] < 2 * _LATER_LENGTH
        formula, key, *parameters = name
        length = _LATER_LENGTH if is_in_use or count > _FIRST_LENGTH else _FIRST_LENGTH
        draws = _consecutive(key, start, (length,))
        block = self._blocks[name] = (start, formula(draws, *parameters))
        return block

    def _cut(self, name: tuple[Any, ...], start: int, shape: tuple[int, ...]) -> Any:
        """A few consecutive draws from a block. One is a scalar."""
        count = math.prod(shape)
        first, block = self._block(name, start, count)
        place = start - first
        if not shape:
            return block[place]
        draws = block[place : place + count].copy()
        return draws if len(shape) == 1 else draws.reshape(shape)

    def several(self, formula: Formula, shape: tuple[int, ...]) -> Any:
        """The next draws of a distribution with no parameters, as an array."""
        count = math.prod(shape)
        if not shape or min(shape) <= 0 or count > _MOST_CUT_WHOLE:
            return asarray(formula(self.take(shape)), order="C")
        start = self._position
        self._position = start + count
        return self._cut((formula, self._key), start, shape)

    def one_with(self, formula: Formula, *parameters: Any) -> float:
        """The next draw of a distribution whose parameters are Python's numbers."""
        number = self._position
        self._position = number + 1
        name = (with_numbers, self._key, formula, *parameters)
        last, streak = self._streaks.get(name, (number, 0))
        streak = streak + 1 if 0 <= number - last <= _LONGEST_GAP else 0
        if len(self._streaks) >= _MOST_BLOCKS:
            self._streaks = {}
        self._streaks[name] = (number, streak)
        if streak > _LEAST_STREAK:
            return float(self._cut(name, number, ()))
        return float(with_numbers(_FewDraws(self._key, self, number, ()), formula, *parameters))

    def one(self, formula: Formula) -> Any:
        """The next draw of a distribution with no parameters, as a Python number."""
        # With no call between reading and writing the position, no two threads take one draw.
        number = self._position
        self._position = number + 1
        return self._item(formula, number)

    def _item(self, formula: Formula, number: int) -> Any:
        """One draw from a block that is kept as Python's numbers, which are quicker to read."""
        first, items = self._lists.get(formula, (0, ()))
        if not 0 <= number - first < len(items):
            is_frequent = 0 <= number - first <= len(items) + _LONGEST_GAP
            start, block = self._block((formula, self._key), number, 1)
            items = block[number - start :][: _FIRST_LENGTH if is_frequent else 1].tolist()
            first = number
            self._lists[formula] = (first, items)
        return items[number - first]

    def take(self, shape: tuple[int, ...]) -> Draws:
        """The next draws, in C order."""
        if shape and min(shape) < 0:
            raise ValueError("negative dimensions are not allowed")
        count = math.prod(shape)
        start = self._position
        self._position = start + count
        if count > _MOST_CUT:
            return _consecutive(self._key, start, shape)
        return _FewDraws(self._key, self, start, shape)

    def below(self, count: int) -> int:
        """The next draw of `integers(count)`, from its leading word where that decides it."""
        number = self._position
        self._position = number + 1
        value, fraction = divmod(self._item(_words, number) * count, _WORD)
        if fraction + count > _WORD:
            value = _consecutive(self._key, number, (1,)).integers(0, count - 1, np.uint64)[0]
        return int(value)


def with_numbers(draws: Draws, formula: Formula, *parameters: Any) -> Any:
    """Python's floats would raise an error where arrays divide by 0."""
    return formula(draws, *[np.float64(x) if type(x) is float else x for x in parameters])


def _words(draws: Draws) -> Any:
    return draws.integers(0, _WORD - 1, np.uint64)
