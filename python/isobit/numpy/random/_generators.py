"""`Generator` and `RandomState`, with the draws of samples, orders and vectors."""

from __future__ import annotations

import math
import operator
import warnings
from collections.abc import MutableSequence
from typing import Any

import numpy.random

import isobit.numpy as np
from isobit._arrays import call
from isobit.numpy._core import Array, ArrayLike, DTypeLike, along, asarray, deliver, normalize_axis
from isobit.numpy.random import _continuous
from isobit.numpy.random._distributions import Distributions, shape_of
from isobit.numpy.random._stream import BitGenerator

# A sample of up to this share of the items is drawn with repeats, which are then dropped.
# A larger one is the start of a permutation.
_SPARSE_SHARE = 0.25


def _checked_chances(p: ArrayLike, count: int) -> tuple[Array, Array]:
    """The chances as float64, and their running sums."""
    given = asarray(p)
    p = given.astype(np.float64, copy=False)
    if p.shape != (count,):
        raise ValueError(f"p must be a vector of {count} chances, and not of shape {p.shape}")
    running = np.cumsum(p)
    epsilon = np.finfo(given.dtype if given.dtype.kind == "f" else np.float64).eps
    if np.min(p) < 0:
        raise ValueError("Probabilities are not non-negative")
    if not abs(float(running[-1]) - 1) <= math.sqrt(epsilon):
        raise ValueError("Probabilities do not sum to 1")
    return p, running


class _Sampler(Distributions):
    """Its subclasses derive from NumPy's too, so other libraries take them as `random_state`."""

    def _start(self, stream: BitGenerator, base: Any) -> None:
        self._stream = stream
        # Only another library's compiled code draws from the base.
        base.__init__(self, numpy.random.PCG64(stream.seed_seq))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._stream,)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(Philox)"

    __str__ = __repr__

    def _order(self, count: int) -> Any:
        return call("argsort", self.random(count))

    def _distinct(self, population: int, count: int) -> Any:
        if count > _SPARSE_SHARE * population:
            return self._order(population)[:count]
        found: dict[int, None] = {}
        while len(found) < count:
            more = self._integers(population, None, count - len(found), np.int64, False)
            found.update(dict.fromkeys(more.tolist()))
        return asarray(list(found), np.int64)

    def _positions(self, population: int, size: Any, replace: bool, p: ArrayLike) -> Any:
        shape = shape_of(size)
        count = math.prod(shape)
        if population <= 0 and count:
            raise ValueError("a cannot be empty unless no samples are taken")
        if p is None and (replace or size is None):
            return self._integers(population, None, size, np.int64, False)
        if not replace and count > population:
            raise ValueError("Cannot take a larger sample than population when replace is False")
        if p is None:
            return self._distinct(population, count).reshape(shape)
        p, running = _checked_chances(p, population)
        if replace:
            return np.searchsorted(running[:-1] / running[-1], self.random(size), "right")
        if np.count_nonzero(p) < count:
            raise ValueError("Fewer non-zero entries in p than size")
        # The items that come first in a race of exponential clocks with these rates.
        return deliver(np.argsort(self.standard_exponential(population) / p)[:count].reshape(shape))

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: ArrayLike = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """Items of `a`, or of `range(a)`, with equal chances or those of `p`."""
        if isinstance(a, int) or np.ndim(a) == 0:
            positions = self._positions(operator.index(a), size, replace, p)
            return int(positions) if size is None else positions
        items = _items(a)
        axis = normalize_axis(axis, items.ndim)
        positions = self._positions(items.shape[axis], size, replace, p)
        return items[along(axis, positions)]

    def permutation(self, x: Any, axis: int = 0) -> Any:
        """A shuffled copy of `x`, or of `range(x)`."""
        if np.ndim(x) == 0:
            return self._order(operator.index(x))
        items = _items(x)
        axis = normalize_axis(axis, items.ndim)
        return items[along(axis, self._order(items.shape[axis]))]

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Shuffles an array along an axis, or a list, in place."""
        if isinstance(x, np.ndarray):
            x[...] = self.permutation(x[:], axis)
        elif isinstance(x, numpy.ndarray):
            x[...] = x.take(numpy.asarray(self._order(x.shape[axis])), axis)
        elif isinstance(x, MutableSequence) and axis == 0:
            for place, item in enumerate([x[old] for old in self._order(len(x)).tolist()]):
                x[place] = item
        else:
            raise TypeError(f"`shuffle` takes an array or a list, and not {type(x).__name__}")

    def bytes(self, length: int) -> bytes:
        """Random bytes. They are not fit for secrets."""
        return bytes(self._integers(256, None, length, np.uint8, False).tolist())

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Any = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Any:
        """Normal vectors with this mean and covariance, along the last axis."""
        mean = asarray(mean, np.float64)
        cov = asarray(cov, np.float64)
        if mean.ndim != 1 or cov.shape != mean.shape * 2:
            raise ValueError(f"a mean of shape {mean.shape} cannot have a covariance {cov.shape}")
        if method not in ("svd", "eigh", "cholesky"):
            raise ValueError("method must be one of {'eigh', 'svd', 'cholesky'}")
        if method == "cholesky":
            factor = np.linalg.cholesky(cov)
        else:
            variances, directions = np.linalg.eigh(cov)
            factor = directions * np.sqrt(np.maximum(variances, 0))
            if check_valid != "ignore" and not np.allclose(factor @ factor.T, cov, tol, tol):
                message = "covariance is not symmetric positive-semidefinite."
                if check_valid == "raise":
                    raise ValueError(message)
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        shape = (*shape_of(size), len(mean))
        rows = self.standard_normal((math.prod(shape[:-1]), len(mean)))
        return mean + (rows @ factor.T).reshape(shape)

    def dirichlet(self, alpha: ArrayLike, size: Any = None) -> Any:
        """Shares that sum to 1 along the last axis, with means in proportion to `alpha`."""
        alpha = asarray(alpha, np.float64)
        if alpha.ndim != 1 or not np.all(alpha >= 0):
            raise ValueError("alpha must be a vector of numbers that are not negative")
        shape = (*shape_of(size), len(alpha))
        return call("softmax", self._draw(_continuous.log_gamma, shape, alpha))

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Any = None) -> Any:
        """How many of `n` trials have each outcome, along the last axis."""
        p = asarray(pvals, np.float64)
        if p.ndim == 0 or p.shape[-1] == 0 or not np.all((p >= 0) & (p <= 1)):
            raise ValueError("pvals must hold chances between 0 and 1 along its last axis")
        before = np.cumsum(p, -1) - p
        if np.any(before[..., -1] > 1 + 1e-12):
            raise ValueError("sum(pvals[:-1]) > 1.0")
        shape = np.broadcast_shapes(np.shape(n), p.shape[:-1]) if size is None else shape_of(size)
        # Each outcome is binomial among the trials that the earlier ones left.
        shares = np.where(p == 0, 0, np.clip(p / np.maximum(1 - before, p), 0, 1))
        left = asarray(n, np.int64)
        counts = []
        for outcome in range(p.shape[-1] - 1):
            counts.append(self.binomial(left, shares[..., outcome], shape))
            left = left - counts[-1]
        return np.stack([*counts, np.broadcast_to(left, shape)], -1)


def _items(a: Any) -> Any:
    """Our array, or NumPy's for texts and objects, which are only moved."""
    if isinstance(a, np.ndarray):
        return a
    host = numpy.asarray(a)
    return asarray(host, copy=True) if host.dtype.kind in "biufc" else host


class Generator(_Sampler, numpy.random.Generator):
    """NumPy's `Generator` on isobit's own stream: the distributions agree, the numbers do not."""

    def __init__(self, bit_generator: BitGenerator) -> None:
        if not isinstance(bit_generator, BitGenerator):
            raise TypeError("a Generator takes a bit generator of isobit.numpy.random")
        self._start(bit_generator, numpy.random.Generator)

    @property
    def bit_generator(self) -> Any:
        return self._stream

    def spawn(self, n_children: int) -> list[Any]:
        """Independent generators."""
        return [Generator(stream) for stream in self._stream.spawn(n_children)]

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike = None,
        size: Any = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Any:
        """From `low` up to but not including `high`, which `endpoint` includes."""
        values = self._integers(low, high, size, dtype, endpoint)
        if type(values) is not int:
            return values
        return np.int64(values) if dtype is np.int64 else asarray(values, dtype)[()]

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Any = None) -> Any:
        """`x` with each line along an axis shuffled on its own."""
        x = asarray(x)
        order = np.argsort(self.random(x.shape), axis)
        return deliver(np.take_along_axis(x, order, axis).reshape(x.shape), out)

    def multivariate_hypergeometric(
        self, colors: ArrayLike, nsample: int, size: Any = None, method: str = "marginals"
    ) -> Any:
        """How many items of each colour a sample without replacement has, along the last axis."""
        amounts = asarray(colors).tolist()
        left: Any = nsample
        counts = []
        for place, amount in enumerate(amounts):
            others = sum(amounts[place + 1 :])
            counts.append(self.hypergeometric(amount, others, left, shape_of(size)))
            left = left - counts[-1]
        return np.stack(counts, -1)


class RandomState(_Sampler, numpy.random.RandomState):
    """NumPy's legacy generator, on the same stream as `Generator`."""

    def __init__(self, seed: Any = None) -> None:
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        """Starts the stream of this seed."""
        stream = seed if isinstance(seed, BitGenerator) else BitGenerator(seed)
        self._start(stream, numpy.random.RandomState)

    def get_state(self, legacy: bool = True) -> dict[str, Any]:
        """What `set_state` takes to repeat the draws from here on."""
        return self._stream.state

    def set_state(self, state: Any) -> None:
        self._stream.state = state

    random_sample = Distributions.random

    def rand(self, *shape: int) -> Any:
        """Uniform in [0, 1)."""
        return self._draw(_continuous.uniform, shape or None)

    def randn(self, *shape: int) -> Any:
        """Normal, with mean 0 and deviation 1."""
        return self._draw(_continuous.normal, shape or None)

    def randint(
        self, low: ArrayLike, high: ArrayLike = None, size: Any = None, dtype: DTypeLike = int
    ) -> Any:
        """From `low` up to but not including `high`."""
        values = self._integers(low, high, size, dtype, False)
        return asarray(values, dtype)[()] if type(values) is int and dtype is not int else values

    def random_integers(self, low: ArrayLike, high: ArrayLike = None, size: Any = None) -> Any:
        """From `low` to `high` inclusive, or from 1 to `low`."""
        if high is None:
            low, high = 1, low
        return self._integers(low, high, size, int, True)

    def tomaxint(self, size: Any = None) -> Any:
        """From 0 to the greatest int64."""
        return self._integers(0, 2**63, size, int, False)
