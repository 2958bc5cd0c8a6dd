"""Averages, covariances and quantiles, and the reductions that pass over NaN."""

from __future__ import annotations

import warnings
from typing import Any

import isobit.numpy as np
from isobit.numpy._core import (
    Array,
    ArrayLike,
    Axis,
    DTypeLike,
    asarray,
    call,
    deliver,
    inexact,
    normalize_axes,
    with_name,
)
from isobit.numpy._reductions import as_lines, reduced_shape


def ptp(a: ArrayLike, axis: Axis = None, out: Any = None, keepdims: bool = False) -> Any:
    """The greatest element less the least."""
    a = asarray(a)
    return deliver(np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims), out)


def _aligned(weights: ArrayLike, a: Array, axis: Axis) -> Any:
    """Weights with the shape of `a`, or its extents along `axis`, made to broadcast with it."""
    weights = asarray(weights)
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    axes = normalize_axes(axis, a.ndim)
    if weights.shape != tuple(a.shape[each] for each in axes):
        raise ValueError(f"weights of shape {weights.shape} do not fit axis {axis} of {a.shape}")
    padded = weights.reshape(weights.shape + (1,) * (a.ndim - len(axes)))
    return np.moveaxis(padded, tuple(range(len(axes))), axes)


def average(
    a: ArrayLike,
    axis: Axis = None,
    weights: ArrayLike = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean, and with `returned` the sum of the weights too."""
    a = asarray(a)
    if weights is None:
        mean = np.mean(a, axis, keepdims=keepdims)
        total = asarray(a.size / max(mean.size, 1), mean.dtype)
    else:
        weights = _aligned(weights, a, axis)
        dtype = np.result_type(inexact(a).dtype, weights.dtype)
        total = np.sum(weights, axis, dtype=dtype, keepdims=keepdims)
        if np.any(total == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        mean = np.sum(a.astype(dtype, copy=False) * weights, axis, keepdims=keepdims) / total
    return (mean, deliver(np.broadcast_to(total, mean.shape).copy())) if returned else mean


def _variables(data: ArrayLike, rowvar: bool) -> Any:
    """A matrix with a row for each variable."""
    data = asarray(data)
    if data.ndim > 2:
        raise ValueError(f"a covariance takes one or two axes, and not {data.ndim}")
    if data.ndim < 2:
        return data.reshape(1, data.size)
    return data if rowvar else data.T


def _observation_weights(weights: ArrayLike, count: int, name: str) -> Any:
    weights = asarray(weights, np.float64)
    if weights.shape != (count,):
        raise RuntimeError(f"{name} has shape {weights.shape}, but there are {count} observations")
    if np.any(weights < 0):
        raise ValueError(f"{name} cannot be negative")
    return weights


def cov(
    m: ArrayLike,
    y: ArrayLike = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike = None,
    aweights: ArrayLike = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    """The covariance matrix of the rows of `m` and `y`, or without `rowvar` of their columns."""
    if ddof is None:
        ddof = 0 if bias else 1
    if ddof != int(ddof):
        raise ValueError("ddof must be integer")
    data = _variables(m, rowvar)
    if y is not None:
        data = np.concatenate([data, _variables(y, rowvar)])
    data = data.astype(np.result_type(data, np.float64) if dtype is None else dtype, copy=False)
    count = data.shape[1]

    weights = None
    if fweights is not None:
        weights = _observation_weights(fweights, count, "fweights")
        if np.any(weights != np.floor(weights)):
            raise TypeError("fweights must be integer")
    if aweights is not None:
        aweights = _observation_weights(aweights, count, "aweights")
        weights = aweights if weights is None else weights * aweights

    if weights is None:
        centred = weighted = data - np.mean(data, axis=1, keepdims=True)
        freedom = float(count - ddof)
    else:
        centred = data - average(data, 1, weights, keepdims=True)
        weighted = centred * weights
        total = np.sum(weights)
        lost = 1.0 if aweights is None else np.sum(weights * aweights) / total
        freedom = float(total - ddof * lost)
    if freedom <= 0:
        warnings.warn("Degrees of freedom <= 0 for slice", RuntimeWarning, stacklevel=2)
    other = np.conj(weighted) if data.dtype.kind == "c" else weighted
    return np.squeeze((centred @ other.T / max(freedom, 0.0)).astype(data.dtype, copy=False))


def corrcoef(
    x: ArrayLike, y: ArrayLike = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> Any:
    """Pearson's correlation of each pair of variables."""
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    deviation = np.sqrt(np.diagonal(covariance).real)
    ratio = covariance / deviation[:, None] / deviation
    # Rounding can take a ratio just past 1.
    if ratio.dtype.kind == "c":
        return call("complex", np.clip(ratio.real, -1, 1), np.clip(ratio.imag, -1, 1))
    return np.clip(ratio, -1, 1)


def _reduced(name: str, a: Array, *operands: Any, axis: Axis, out: Any, **options: Any) -> Any:
    axes = None if axis is None else normalize_axes(axis, a.ndim)
    return deliver(call(name, a, *operands, axis=axes, **options), out)


def median(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """The middle element, or the mean of the middle two."""
    return _reduced("median", asarray(a), axis=axis, out=out, keepdims=bool(keepdims))


def nanmedian(
    a: ArrayLike,
    axis: Axis = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """The median of the elements that are not NaN."""
    return _reduced("nanmedian", asarray(a), axis=axis, out=out, keepdims=bool(keepdims))


def _weighted_quantile(
    a: Array, q: Array, axis: Axis, weights: ArrayLike, keepdims: bool, skips_nan: bool
) -> Array:
    """The least element at which the cumulative weight reaches the fraction `q` of the total."""
    weights = np.broadcast_to(_aligned(weights, a, axis), a.shape).astype(np.float64)
    if np.any(weights < 0):
        raise ValueError("Weights must be non-negative.")
    axes = normalize_axes(axis, a.ndim)
    lines = as_lines(a, axes)
    weights = as_lines(weights, axes)
    order = np.argsort(lines)
    lines = np.take_along_axis(lines, order, -1)
    running = np.cumsum(np.where(np.isnan(lines), 0, np.take_along_axis(weights, order, -1)), -1)
    shares = running / running[..., -1:]
    before = (shares[..., None, :] < q.reshape(-1, 1)) | (shares[..., None, :] == 0)
    picked = np.take_along_axis(lines, np.count_nonzero(before, axis=-1), -1)
    if a.dtype.kind == "f" and not skips_nan:
        picked = np.where(np.isnan(lines[..., -1:]), np.nan, picked)
    shape = reduced_shape(a.shape, axes, keepdims)
    return np.moveaxis(picked, -1, 0).reshape((*q.shape, *shape))


def _quantile_function(name: str, whole: int, summary: str) -> Any:
    def function(
        a: ArrayLike,
        q: ArrayLike,
        axis: Axis = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: ArrayLike = None,
    ) -> Any:
        a = asarray(a)
        q = q if type(q) in (int, float) else asarray(q)
        if not np.all((q >= 0) & (q <= whole)):
            raise ValueError(f"`q` of `{name}` must be in the range [0, {whole}]")
        if weights is None:
            return _reduced(name, a, q, axis=axis, out=out, method=method, keepdims=bool(keepdims))
        if method != "inverted_cdf":
            raise ValueError(f"only the method 'inverted_cdf' takes weights, and not {method!r}")
        fractions = asarray(asarray(q) / whole)
        skips_nan = name.startswith("nan")
        return deliver(_weighted_quantile(a, fractions, axis, weights, keepdims, skips_nan), out)

    return with_name(function, name, summary)


quantile = _quantile_function("quantile", 1, "The value that the fraction `q` lies below.")
percentile = _quantile_function("percentile", 100, "The value that `q` percent lie below.")
nanquantile = _quantile_function("nanquantile", 1, "`quantile`, passing over NaN.")
nanpercentile = _quantile_function("nanpercentile", 100, "`percentile`, passing over NaN.")


def _filled(a: ArrayLike, value: int) -> Any:
    """`a` with `value` in the place of each NaN."""
    a = asarray(a)
    return np.where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


def nansum(a: ArrayLike, *args: Any, **options: Any) -> Any:
    """`sum`, passing over NaN."""
    return np.sum(_filled(a, 0), *args, **options)


def nanprod(a: ArrayLike, *args: Any, **options: Any) -> Any:
    """`prod`, passing over NaN."""
    return np.prod(_filled(a, 1), *args, **options)


def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Any:
    """`cumsum`, passing over NaN."""
    return np.cumsum(_filled(a, 0), axis, dtype, out)


def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike = None, out: Any = None
) -> Any:
    """`cumprod`, passing over NaN."""
    return np.cumprod(_filled(a, 1), axis, dtype, out)


def _chosen(a: ArrayLike, dtype: DTypeLike, where: ArrayLike) -> Any:
    """`a` as floats, with NaN for the elements that `where` leaves out."""
    a = inexact(asarray(a, dtype))
    return a if where is True else np.where(where, a, np.nan)


def nanmean(
    a: ArrayLike,
    axis: Axis = None,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Any:
    """`mean`, passing over NaN."""
    a = _chosen(a, dtype, where)
    return _reduced("nanmean", a, axis=axis, out=out, keepdims=bool(keepdims))


def _spread_function(name: str) -> Any:
    plain = name.removeprefix("nan")

    def function(
        a: ArrayLike,
        axis: Axis = None,
        dtype: DTypeLike = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        mean: ArrayLike = None,
        correction: float | None = None,
    ) -> Any:
        # `mean` only spares NumPy a pass, which the exact variance does not take.
        a = _chosen(a, dtype, where)
        ddof = ddof if correction is None else correction
        if a.dtype.kind == "c" or ddof < 0 or ddof != int(ddof):
            return getattr(np, plain)(a, axis, None, out, ddof, keepdims, where=~np.isnan(a))
        return _reduced(name, a, axis=axis, out=out, ddof=int(ddof), keepdims=bool(keepdims))

    return with_name(function, name, f"`{plain}`, passing over NaN.")


nanvar = _spread_function("nanvar")
nanstd = _spread_function("nanstd")


def _extreme_function(name: str) -> Any:
    plain = name.removeprefix("nan")

    def function(
        a: ArrayLike,
        axis: Axis = None,
        out: Any = None,
        keepdims: bool = False,
        initial: ArrayLike = None,
        where: ArrayLike = True,
    ) -> Any:
        a = asarray(a)
        if initial is None and where is True:
            return _reduced(name, a, axis=axis, out=out, keepdims=bool(keepdims))
        counted = ~np.isnan(a) & where
        return getattr(np, plain)(a, axis, out, keepdims, initial=initial, where=counted)

    return with_name(function, name, f"`{plain}`, passing over NaN.")


nanmin = _extreme_function("nanmin")
nanmax = _extreme_function("nanmax")


def _position_function(name: str) -> Any:
    def function(
        a: ArrayLike, axis: int | None = None, out: Any = None, *, keepdims: bool = False
    ) -> Any:
        a = asarray(a)
        if a.size and np.any(np.all(np.isnan(a), axis)):
            raise ValueError("All-NaN slice encountered")
        return _reduced(name, a, axis=axis, out=out, keepdims=bool(keepdims))

    return with_name(function, name, f"`{name.removeprefix('nan')}`, passing over NaN.")


nanargmin = _position_function("nanargmin")
nanargmax = _position_function("nanargmax")
