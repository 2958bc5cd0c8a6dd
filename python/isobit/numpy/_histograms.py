"""Counting in bins."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import isobit.numpy as np
from isobit._arrays import add_at, broadcast_to, empty_like
from isobit.numpy._core import Array, ArrayLike, asarray, call, deliver

# Counting more elements than this is worth a plan, and its threads.
_MOST_UNPLANNED = 1 << 15
# With fewer elements, searching the edges takes less time than checking that they can be computed.
_LEAST_COMPUTED_BINS = 1 << 15


def bincount(x: ArrayLike, /, weights: ArrayLike = None, minlength: int = 0) -> Any:
    """How often each whole number occurs, or the sum of its weights."""
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError(f"`bincount` takes a vector, and not an array of shape {x.shape}")
    if x.size and x.dtype.kind not in "biu":
        raise TypeError(f"`bincount` counts integers, and not {x.dtype}")
    length = operator.index(minlength)
    if length < 0:
        raise ValueError("'minlength' must not be negative")
    if x.size:
        least, greatest = call("min", x), call("max", x)
        if least < 0:
            raise ValueError("`bincount` cannot count a negative number")
        length = max(length, int(greatest) + 1)
    weights = None if weights is None else asarray(weights)
    has_plain_terms = weights is None or (weights.shape == x.shape and weights.dtype == float)
    if 0 < x.size <= _MOST_UNPLANNED and has_plain_terms:
        terms = asarray(1) if weights is None else weights
        # It holds zeros.
        sums = empty_like(broadcast_to(x[:1], length), terms.dtype)
        if add_at(sums, x, terms):
            return sums
    return call("bincount", x, weights=weights, minlength=length)


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Any:
    """The number of each element's bin, among rising or falling edges."""
    bins = asarray(bins)
    side = "left" if right else "right"
    if np.all(bins[1:] >= bins[:-1]):
        return np.searchsorted(bins, x, side)
    if not np.all(bins[1:] <= bins[:-1]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    return deliver(len(bins) - np.searchsorted(bins[::-1], x, side))


def _ends(x: Array, range: Any) -> tuple[Any, Any]:
    """The first edge and the last, as given or as the extremes of `x`."""
    if range is not None:
        first, last = range
    elif x.size:
        first, last = np.min(x), np.max(x)
    else:
        first, last = 0, 1
    if not (math.isfinite(first) and math.isfinite(last)):
        raise ValueError(f"the range [{first}, {last}] of a histogram is not finite")
    if first > last:
        raise ValueError("max must be larger than min in range parameter.")
    return (first - 0.5, last + 0.5) if first == last else (first, last)


def _span(x: Array) -> Any:
    return np.max(x) - np.min(x)


def _root_rule(x: Array) -> Any:
    return _span(x) / np.sqrt(x.size)


def _sturges(x: Array) -> Any:
    return _span(x) / (np.log2(x.size) + 1)


def _freedman_diaconis(x: Array) -> Any:
    lower, upper = np.quantile(x, [0.25, 0.75])
    return 2 * (upper - lower) / np.cbrt(x.size)


def _doane(x: Array) -> Any:
    n = x.size
    deviation = np.std(x)
    if n <= 2 or deviation == 0:
        return 0
    skewness = np.mean(((x - np.mean(x)) / deviation) ** 3)
    error = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return _span(x) / (1 + np.log2(n) + np.log2(1 + abs(skewness) / error))


def _stone(x: Array) -> Any:
    """The width with the least cross-validated risk."""
    span = _span(x)
    if span == 0:
        return 0

    def risk(count: int) -> float:
        shares = histogram(x, count)[0] / x.size
        return float((2 - (x.size + 1) * (shares @ shares)) * count)

    return span / min(range(1, max(100, math.isqrt(x.size)) + 1), key=risk)


_WIDTHS: dict[str, Callable[[Array], Any]] = {
    "auto": lambda x: min(max(_freedman_diaconis(x), _root_rule(x) / 2), _sturges(x)),
    "doane": _doane,
    "fd": _freedman_diaconis,
    "rice": lambda x: _span(x) / (2 * np.cbrt(x.size)),
    "scott": lambda x: np.cbrt(24 * np.sqrt(np.pi) / x.size) * np.std(x),
    "sqrt": _root_rule,
    "stone": _stone,
    "sturges": _sturges,
}


def _estimated_count(x: Array, rule: str, first: Any, last: Any) -> int:
    if rule not in _WIDTHS:
        raise ValueError(f"{rule!r} is not a valid estimator for `bins`")
    inside = x[(x >= first) & (x <= last)]
    width = _WIDTHS[rule](inside.astype(np.float64)) if inside.size else 0
    if not width:
        return 1
    if x.dtype.kind in "iu":
        width = max(width, 1)
    return math.ceil((float(last) - float(first)) / width)


def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike = None
) -> Any:
    """The edges that `histogram` uses. `bins` is a count, edges, or the name of a rule."""
    if not isinstance(bins, str) and np.ndim(bins) > 0:
        edges = asarray(bins)
        if edges.ndim != 1 or np.any(edges[1:] < edges[:-1]):
            raise ValueError("`bins` must be a vector that increases monotonically")
        return edges
    x = asarray(a)
    x = x.astype(np.uint8) if x.dtype.kind == "b" else x
    first, last = _ends(x, range)
    if isinstance(bins, str):
        if weights is not None:
            raise TypeError("the number of bins cannot be estimated for weighted data")
        bins = _estimated_count(x, bins, first, last)
    if operator.index(bins) < 1:
        raise ValueError("`bins` must be positive, when an integer")
    dtype = np.result_type(first, last, x)
    return np.linspace(first, last, bins + 1, dtype=dtype if dtype.kind == "f" else np.float64)


def _equal_bins(x: Array, edges: Array) -> Any:
    """Each element's bin by arithmetic, or None unless that is sure to be what a search finds.

    An element outside all the bins gets their number.
    """
    count = len(edges) - 1
    first, last = float(edges[0]), float(edges[-1])
    step = (last - first) / count
    if not 1e-300 < step < 1e300:
        return None

    def edge(place: Array) -> Any:
        return place * step + first

    def guess(values: Array) -> Any:
        return np.minimum(np.floor((values - first) * (1 / step) + 0.5), count - 1)

    # The guess never falls as its argument rises. Right at each edge, it is at most one too high.
    places = np.arange(float(count))
    if not np.all((edge(places) == edges[:-1]) & (guess(edges[:-1]) == places)):
        return None
    nearest = guess(x)
    bins = np.where((x >= first) & (x <= last), nearest - (x < edge(nearest)), count)
    return bins.astype(np.int32 if count < 2**31 else np.int64)


def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array]:
    """The number of elements in each bin, or the sum of their weights; and the edges."""
    a = asarray(a)
    weights = None if weights is None else asarray(weights)
    edges = histogram_bin_edges(a, bins, range, weights)
    is_usual = weights is None or (weights.dtype, weights.shape) == (np.float64, a.shape)
    is_large = a.size >= max(_LEAST_COMPUTED_BINS, len(edges))
    if is_large and is_usual and not density and edges.dtype == np.float64 and len(edges) > 1:
        places = _equal_bins(a.astype(np.float64, copy=False), edges) if np.isrealobj(a) else None
        if places is not None:
            flat = None if weights is None else weights.ravel()
            totals = call("bincount", places.ravel(), weights=flat, minlength=len(edges))
            return totals[:-1].copy(), edges
    counts, _ = call("histogram", a, edges, density=bool(density), weights=weights)
    return counts, edges


def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, list[Array]]:
    """The histogram of points: the rows of a matrix, or a list of their coordinates."""
    is_table = len(getattr(sample, "shape", ())) == 2
    columns = list(asarray(sample).T if is_table else np.atleast_2d(sample))
    bins = bins if np.iterable(bins) else [bins] * len(columns)
    ranges = [None] * len(columns) if range is None else range
    if len(bins) != len(columns) or len(ranges) != len(columns):
        raise ValueError(f"`bins` and `range` need an entry for each of {len(columns)} coordinates")
    edges = [histogram_bin_edges(*each) for each in zip(columns, bins, ranges, strict=True)]
    shape = tuple(len(each) - 1 for each in edges)

    cells: Any = 0
    inside: Any = True
    for x, each in zip(columns, edges, strict=True):
        cells = cells * (len(each) - 1) + np.searchsorted(each[1:-1], x, "right")
        inside = inside & (x >= each[0]) & (x <= each[-1])
    # One more cell takes the points that are outside.
    size = math.prod(shape)
    weights = None if weights is None else asarray(weights)
    sums = call("bincount", np.where(inside, cells, size), weights=weights, minlength=size + 1)
    sums = sums[:size].reshape(shape).astype(np.float64)
    if density:
        volumes = math.prod(np.meshgrid(*map(np.diff, edges), indexing="ij", sparse=True))
        sums = sums / volumes / np.sum(sums)
    return sums, edges


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike = None,
) -> tuple[Array, Array, Array]:
    """The histogram of the points `(x, y)`, and the edges along each."""
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    if np.iterable(bins) and len(bins) != 2:
        bins = [bins, bins]
    sums, (across, down) = histogramdd([x, y], bins, range, density, weights)
    return sums, across, down
