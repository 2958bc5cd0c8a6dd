"""The methods that draw single numbers, which `Generator` and `RandomState` share."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy

import isobit.numpy as np
from isobit.numpy._core import ArrayLike, DTypeLike, asarray, integers
from isobit.numpy.random import _continuous, _discrete
from isobit.numpy.random._stream import BitGenerator, Formula, every, with_numbers

_NUMBERS = (float, int)


def shape_of(size: Any) -> tuple[int, ...]:
    """The shape that a `size` stands for."""
    if type(size) is int:
        return (size,)
    if type(size) is tuple:
        return tuple(map(operator.index, size))
    return () if size is None else integers(size)


def _real(value: ArrayLike) -> Any:
    """A parameter, as a Python float or an array of float64 with axes."""
    if isinstance(value, _NUMBERS):
        return float(value)
    array = np.asarray(value, np.float64)
    return array if array.ndim else float(array)


def _whole(value: ArrayLike) -> Any:
    """A parameter, as a Python int or an array of integers with axes."""
    if type(value) is int or isinstance(value, (int, float, numpy.number)):
        return int(value)
    array = np.asarray(value)
    if array.ndim == 0:
        return int(array)
    return array if array.dtype.kind in "iu" else array.astype(np.int64)


def _require(holds: Any, message: str) -> None:
    if not every(holds):
        raise ValueError(message)


def _positive(value: ArrayLike, name: str) -> Any:
    value = _real(value)
    _require(value > 0, f"{name} must be positive")
    return value


def _not_negative(value: ArrayLike, name: str) -> Any:
    value = _real(value)
    _require(value >= 0, f"{name} must not be negative or NaN")
    return value


def _scale(value: ArrayLike) -> Any:
    """As in NumPy, a scale may be NaN."""
    if type(value) is float and value >= 0:
        return value
    value = _real(value)
    _require((value >= 0) | (value != value), "scale must not be negative")
    return value


def _chance(value: ArrayLike) -> Any:
    value = _real(value)
    _require((value >= 0) & (value <= 1), "p must be between 0 and 1")
    return value


def _full_shape(size: Any, *parameters: Any) -> Any:
    """`size`, or else the shape of the parameters, or None if those are all numbers."""
    shapes = [each.shape for each in parameters if isinstance(each, np.ndarray)]
    if not shapes:
        return size
    if size is None:
        return np.broadcast_shapes(*shapes)
    shape = shape_of(size)
    if np.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of shapes {shapes} do not broadcast to the size {shape}")
    return shape


class Distributions:
    """Without `size`, numbers give one number, and arrays a draw for each of their elements."""

    _stream: BitGenerator

    def _draw(self, formula: Formula, size: Any, *parameters: Any) -> Any:
        stream = self._stream
        if not parameters:
            return stream.one(formula) if size is None else stream.several(formula, shape_of(size))
        size = _full_shape(size, *parameters)
        if size is None:
            return stream.one_with(formula, *parameters)
        values = with_numbers(stream.take(shape_of(size)), formula, *parameters)
        return np.asarray(values, order="C")

    def _count(self, formula: Formula, size: Any, *parameters: Any) -> Any:
        values = self._draw(formula, size, *parameters)
        return int(min(values, 2**63 - 1)) if type(values) is float else values.astype(np.int64)

    def _located(self, formula: Formula, size: Any, loc: ArrayLike, scale: Any) -> Any:
        """`loc + scale * draw`. Python's floats round as arrays do."""
        loc = _real(loc)
        if type(loc) is not float or type(scale) is not float:
            size = _full_shape(size, loc, scale)
        if size is None:
            return loc + scale * self._stream.one(formula)
        return asarray(loc + scale * self._stream.several(formula, shape_of(size)))

    def _typed(self, formula: Formula, size: Any, dtype: DTypeLike, out: Any, *rest: Any) -> Any:
        if dtype is np.float64 and out is None:
            return self._draw(formula, size, *rest)
        dtype = np.dtype(dtype)
        if dtype not in (np.float32, np.float64):
            raise TypeError(f"random floats are float32 or float64, and not {dtype}")
        if formula is _continuous.uniform and dtype == np.float32:
            formula = _continuous.uniform32
        if out is None:
            values = self._draw(formula, size, *rest)
            return (
                float(dtype.type(values))
                if type(values) is float
                else values.astype(dtype, copy=False)
            )
        if out.dtype != dtype:
            raise TypeError(f"`out` must be of type {dtype}, and not {out.dtype}")
        if size is not None and shape_of(size) != out.shape:
            raise ValueError("size must match out.shape when used together")
        out[...] = self._draw(formula, out.shape, *rest)
        return out

    def _integers(self, low: Any, high: Any, size: Any, dtype: DTypeLike, endpoint: bool) -> Any:
        """Python's int for one draw."""
        if high is None:
            low, high = 0, low
        is_usual = type(low) is int and type(high) is int and (dtype is int or dtype is np.int64)
        if size is None and is_usual and -(2**63) <= low < high < 2**63:
            return low + self._stream.below(high - low + bool(endpoint))
        low = _whole(low)
        last = _whole(high) if endpoint else _whole(high) - 1
        size = _full_shape(size, low, last)
        dtype = np.dtype(dtype)
        if dtype.kind not in "biu":
            raise TypeError(f"random integers cannot be of type {dtype}")
        if size is not None and math.prod(shape_of(size)) == 0:
            return np.empty(size, dtype)
        bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
        least = -(1 << bits - 1) if dtype.kind == "i" else 0
        _require(low <= last, "low >= high")
        _require((low >= least) & (last < least + (1 << bits)), "the range does not fit the dtype")
        if size is None:
            return low + self._stream.below(last - low + 1)
        drawn = np.dtype(np.uint8) if dtype.kind == "b" else dtype
        return np.asarray(self._stream.take(shape_of(size)).integers(low, last, drawn), dtype)

    def random(self, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None) -> Any:
        """Uniform in [0, 1)."""
        if size is None and out is None and dtype is np.float64:
            return self._stream.one(_continuous.uniform)
        return self._typed(_continuous.uniform, size, dtype, out)

    def standard_normal(
        self, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None
    ) -> Any:
        """Normal, with mean 0 and deviation 1."""
        return self._typed(_continuous.normal, size, dtype, out)

    def standard_exponential(
        self, size: Any = None, dtype: DTypeLike = np.float64, method: str = "zig", out: Any = None
    ) -> Any:
        """Exponential, with mean 1. `method` changes nothing."""
        return self._typed(_continuous.exponential, size, dtype, out)

    def standard_gamma(
        self, shape: ArrayLike, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None
    ) -> Any:
        """Gamma, with scale 1."""
        return self._typed(_continuous.gamma, size, dtype, out, _not_negative(shape, "shape"))

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Any = None) -> Any:
        """Uniform in [low, high)."""
        width = _real(high) - _real(low)
        if not every(abs(width) < math.inf):
            raise OverflowError("high - low range exceeds valid bounds")
        return self._located(_continuous.uniform, size, low, width)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Any:
        """Normal, with mean `loc` and deviation `scale`."""
        if size is None and type(loc) in _NUMBERS and type(scale) in _NUMBERS and scale >= 0:
            return loc + scale * self._stream.one(_continuous.normal)
        return self._located(_continuous.normal, size, loc, _scale(scale))

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Any = None) -> Any:
        """The exponential of a normal draw."""
        return np.exp(self.normal(mean, sigma, size))

    def exponential(self, scale: ArrayLike = 1.0, size: Any = None) -> Any:
        """Exponential, with mean `scale`."""
        return self._located(_continuous.exponential, size, 0.0, _scale(scale))

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Any:
        """Gumbel's distribution of maxima."""
        return self._located(_continuous.gumbel, size, loc, _scale(scale))

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Any:
        """Exponential on both sides of `loc`."""
        return self._located(_continuous.laplace, size, loc, _scale(scale))

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Any = None) -> Any:
        """Logistic, about `loc`."""
        return self._located(_continuous.logistic, size, loc, _scale(scale))

    def rayleigh(self, scale: ArrayLike = 1.0, size: Any = None) -> Any:
        """The length of two normal draws with deviation `scale`."""
        return self._located(_continuous.rayleigh, size, 0.0, _scale(scale))

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Any = None) -> Any:
        """Gamma, with mean `shape * scale`."""
        shape = _not_negative(shape, "shape")
        scale = _scale(scale)
        return scale * self._draw(_continuous.gamma, _full_shape(size, shape, scale), shape)

    def standard_cauchy(self, size: Any = None) -> Any:
        """Cauchy, with quartiles -1 and 1."""
        return self._draw(_continuous.cauchy, size)

    def standard_t(self, df: ArrayLike, size: Any = None) -> Any:
        """Student's t."""
        return self._draw(_continuous.student, size, _positive(df, "df"))

    def beta(self, a: ArrayLike, b: ArrayLike, size: Any = None) -> Any:
        """Beta, with mean `a / (a + b)`."""
        return self._draw(_continuous.beta, size, _positive(a, "a"), _positive(b, "b"))

    def chisquare(self, df: ArrayLike, size: Any = None) -> Any:
        """The sum of `df` squared normal draws."""
        return self._draw(_continuous.chisquare, size, _positive(df, "df"))

    def noncentral_chisquare(self, df: ArrayLike, nonc: ArrayLike, size: Any = None) -> Any:
        """The sum of `df` squared normal draws, whose squared means sum to `nonc`."""
        parameters = (_positive(df, "df"), _not_negative(nonc, "nonc"))
        return self._draw(_continuous.noncentral_chisquare, size, *parameters)

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Any = None) -> Any:
        """Fisher's ratio of variances."""
        return self._draw(_continuous.f, size, _positive(dfnum, "dfnum"), _positive(dfden, "dfden"))

    def noncentral_f(
        self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: Any = None
    ) -> Any:
        """Fisher's ratio, with a noncentral numerator."""
        freedoms = (_positive(dfnum, "dfnum"), _positive(dfden, "dfden"))
        return self._draw(_continuous.noncentral_f, size, *freedoms, _not_negative(nonc, "nonc"))

    def pareto(self, a: ArrayLike, size: Any = None) -> Any:
        """Pareto's second kind, which starts at 0."""
        return self._draw(_continuous.pareto, size, _positive(a, "a"))

    def power(self, a: ArrayLike, size: Any = None) -> Any:
        """In [0, 1], with the distribution function `x ** a`."""
        return self._draw(_continuous.power, size, _positive(a, "a"))

    def weibull(self, a: ArrayLike, size: Any = None) -> Any:
        """Weibull, with shape `a` and scale 1."""
        return self._draw(_continuous.weibull, size, _not_negative(a, "a"))

    def triangular(
        self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Any = None
    ) -> Any:
        """A density that rises from `left` to `mode`, and falls to `right`."""
        left, mode, right = map(_real, (left, mode, right))
        _require(
            (left <= mode) & (mode <= right) & (left < right), "left <= mode <= right must hold"
        )
        return self._draw(_continuous.triangular, size, left, mode, right)

    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: Any = None) -> Any:
        """Angles in [-pi, pi], gathered about `mu`."""
        return self._draw(_continuous.von_mises, size, _real(mu), _not_negative(kappa, "kappa"))

    def wald(self, mean: ArrayLike, scale: ArrayLike, size: Any = None) -> Any:
        """The inverse Gaussian distribution."""
        return self._draw(
            _continuous.wald, size, _positive(mean, "mean"), _positive(scale, "scale")
        )

    def poisson(self, lam: ArrayLike = 1.0, size: Any = None) -> Any:
        """The number of events, of which `lam` are expected."""
        return self._count(_discrete.poisson, size, _not_negative(lam, "lam"))

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Any = None) -> Any:
        """The number of successes in `n` trials."""
        return self._count(_discrete.binomial, size, _not_negative(_whole(n), "n"), _chance(p))

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Any = None) -> Any:
        """The number of failures before `n` successes."""
        p = _positive(_chance(p), "p")
        return self._count(_continuous.negative_binomial, size, _positive(n, "n"), p)

    def geometric(self, p: ArrayLike, size: Any = None) -> Any:
        """The number of trials up to the first success."""
        return self._count(_discrete.geometric, size, _positive(_chance(p), "p"))

    def hypergeometric(
        self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Any = None
    ) -> Any:
        """The number of good items in a sample without replacement."""
        good, bad, sample = (_not_negative(_whole(n), "a count") for n in (ngood, nbad, nsample))
        _require(sample <= good + bad, "ngood + nbad < nsample")
        return self._count(_discrete.hypergeometric, size, good, bad, sample)

    def logseries(self, p: ArrayLike, size: Any = None) -> Any:
        """Whole numbers `k` from 1, with chances in proportion to `p ** k / k`."""
        p = _chance(p)
        _require(p < 1, "p must be below 1")
        return self._count(_discrete.logseries, size, p)

    def zipf(self, a: ArrayLike, size: Any = None) -> Any:
        """Whole numbers `k` from 1, with chances in proportion to `k ** -a`."""
        a = _real(a)
        _require(a > 1, "a must be above 1")
        return self._count(_discrete.zipf, size, a)
