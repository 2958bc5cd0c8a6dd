"""Sampled functions: derivatives, integrals, interpolation, convolution, phases and windows."""

from __future__ import annotations

from typing import Any

import isobit.numpy as np
from isobit._arrays import overlaps
from isobit.numpy._core import (
    Array,
    ArrayLike,
    Axis,
    along,
    asarray,
    call,
    deliver,
    inexact,
    normalize_axes,
    normalize_axis,
    operand,
)


def _one_sided(f: Array, near: Any, far: Any, order: int) -> Any:
    """The derivative at `f[0]`, whose next two points are `near` and `near + far` away."""
    slope = (f[1] - f[0]) / near
    if order == 1:
        return slope
    # The derivative of Newton's parabola through the three points.
    return slope - near * ((f[2] - f[1]) / far - slope) / (near + far)


def _derivative(f: Array, axis: int, spacing: ArrayLike, edge_order: int) -> Array:
    if f.shape[axis] <= edge_order:
        raise ValueError(f"a gradient needs at least {edge_order + 1} elements along each axis")
    result = np.empty_like(f)
    target = np.moveaxis(result, axis, 0)
    f = np.moveaxis(f, axis, 0)
    if np.ndim(spacing) == 0:
        target[1:-1] = (f[2:] - f[:-2]) / (2.0 * spacing)
        first = last = (spacing, spacing)
    else:
        coordinates = inexact(asarray(spacing))
        if coordinates.shape != f.shape[:1]:
            raise ValueError(
                f"axis {axis} has {len(f)} points, but {coordinates.shape} coordinates"
            )
        steps = np.diff(coordinates).reshape((-1,) + (1,) * (f.ndim - 1))
        behind, ahead = steps[:-1], steps[1:]
        # Each side's slope has the weight of the other side's step.
        weighted = (f[1:-1] - f[:-2]) * (ahead / behind) + (f[2:] - f[1:-1]) * (behind / ahead)
        target[1:-1] = weighted / (behind + ahead)
        first = (steps[0], steps[edge_order - 1])
        last = (steps[-1], steps[-edge_order])
    target[0] = _one_sided(f, *first, edge_order)
    target[-1] = _one_sided(f[::-1], -last[0], -last[1], edge_order)
    return result


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axis = None, edge_order: int = 1) -> Any:
    """Central differences along each axis, given a step or coordinates for each."""
    f = inexact(asarray(f))
    axes = normalize_axes(axis, f.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"`gradient` has {len(axes)} axes, but {len(spacings)} spacings")
    if edge_order not in (1, 2):
        raise ValueError("`edge_order` is 1 or 2")
    pairs = zip(axes, spacings, strict=True)
    results = tuple(_derivative(f, each, spacing, edge_order) for each, spacing in pairs)
    return results[0] if len(results) == 1 else results


def trapezoid(y: ArrayLike, x: ArrayLike = None, dx: ArrayLike = 1.0, axis: int = -1) -> Any:
    """The integral along an axis, by the trapezoidal rule."""
    y = asarray(y)
    axis = normalize_axis(axis, y.ndim)
    if x is None:
        steps = operand(dx)
    elif np.ndim(x) == 1:
        steps = np.diff(x).reshape((-1,) + (1,) * (y.ndim - 1 - axis))
    else:
        steps = np.diff(x, axis=axis - y.ndim)
    heights = y[along(axis, slice(1, None))] + y[along(axis, slice(-1))]
    return np.sum(steps * heights / 2.0, axis - y.ndim)


def ediff1d(ary: ArrayLike, to_end: ArrayLike = None, to_begin: ArrayLike = None) -> Any:
    """The differences of the flattened array, between the given first and last values."""
    flat = np.ravel(ary)
    parts = [to_begin, flat[1:] - flat[:-1], to_end]
    return np.concatenate([np.ravel(part) for part in parts if part is not None], dtype=flat.dtype)


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike = None,
    right: ArrayLike = None,
    period: float | None = None,
) -> Any:
    """Straight lines between the points `(xp, fp)`, at `x`. `xp` must not fall."""
    given = {"left": left, "right": right, "period": period}
    options = {name: operand(value) for name, value in given.items() if value is not None}
    return deliver(call("interp", asarray(x), asarray(xp), asarray(fp), **options))


# With shorter ends than this, the start of each dot product costs more than a kernel's waste.
_LEAST_REACH = 256


def _sliding(name: str, a: ArrayLike, v: ArrayLike, mode: str) -> Any:
    a, v = np.atleast_1d(a, v)
    if a.ndim > 1 or v.ndim > 1 or not (a.size and v.size):
        raise ValueError(f"`{name}` takes vectors with elements, and not {a.shape} and {v.shape}")
    reach = min(len(a), len(v)) - 1
    are_floats = a.dtype.kind == v.dtype.kind == "f" and min(a.itemsize, v.itemsize) >= 4
    is_on_cpu = a.device.startswith("cpu") and v.device.startswith("cpu")
    if mode not in ("full", "same") or reach < _LEAST_REACH or not are_floats or not is_on_cpu:
        return call(name, a, v, mode)
    # A kernel's rows are all as long as the shorter vector, so dot products take the ends quicker.
    dtype = np.promote_types(a.dtype, v.dtype)
    is_swapped = len(v) > len(a)
    long, taps = (v, a) if is_swapped else (a, v)
    long = asarray(long, dtype, "C")
    taps = asarray(taps[::-1] if name == "convolve" else taps, dtype, "C")
    before, after = (reach, reach) if mode == "full" else (reach - reach // 2, reach // 2)
    head = overlaps(long, taps, len(taps) - before, before)
    if a is v and name == "correlate":
        tail = head[::-1][:after]
    else:
        tail = overlaps(taps, long, len(taps) - after, after)[::-1]
    result = np.concatenate([head, call("correlate", long, taps), tail])
    return result[::-1].copy() if is_swapped and name == "correlate" else result


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Any:
    """The sums of `a[i - j] * v[j]`."""
    return _sliding("convolve", a, v, mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Any:
    """The sums of `a[i + j] * conj(v[j])`."""
    return _sliding("correlate", a, v, mode)


def angle(z: ArrayLike, deg: bool = False) -> Any:
    """The angle of each complex number, in radians or degrees."""
    z = asarray(z)
    radians = np.arctan2(z.imag, z.real)
    return np.degrees(radians) if deg else radians


def fix(x: ArrayLike, out: Any = None) -> Any:
    """The next whole number towards 0."""
    return deliver(np.trunc(x), out)


def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = 2 * np.pi
) -> Array:
    """Phases with whole periods added, so that no step is longer than half a period."""
    p = np.moveaxis(asarray(p), axis, -1)
    steps = np.diff(p, prepend=p[..., :1])
    # A step of just half a period stays as it is.
    turns = np.copysign(np.ceil(abs(steps) / period - 0.5), steps)
    turns = np.where(abs(steps) < (discont or 0), 0, turns)
    unwrapped = (p - period * np.cumsum(turns, -1)).astype(np.result_type(p, period))
    return np.moveaxis(unwrapped, -1, axis)


def sinc(x: ArrayLike) -> Any:
    """`sin(pi x) / (pi x)`, which is 1 at 0."""
    x = inexact(asarray(x))
    sine = np.sin(np.pi * x) if x.dtype.kind == "c" else call("sinpi", x)
    return deliver(np.where(x == 0, 1, sine / (np.pi * x)))


# From here on, the asymptotic series of I0 reaches the precision of a float64 in 20 terms.
# Below, the power series does in 45.
_ASYMPTOTIC_FROM = 25.0


def i0(x: ArrayLike) -> Any:
    """The modified Bessel function of the first kind and order 0."""
    x = inexact(asarray(x))
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    size = abs(x.astype(np.float64))
    quarter_square = size * size / 4
    near: Any = 1.0
    for k in range(45, 0, -1):
        near = 1 + near * quarter_square * (1 / (k * k))
    inverse = 1 / size
    far: Any = 1.0
    for k in range(20, 0, -1):
        far = 1 + far * inverse * ((2 * k - 1) ** 2 / (8 * k))
    far = far * np.exp(size) / np.sqrt(2 * np.pi * size)
    return deliver(np.where(size < _ASYMPTOTIC_FROM, near, far).astype(x.dtype))


def _window_positions(length: int) -> Any:
    """Evenly spaced from -1 to 1, and exactly symmetric."""
    length = int(length)
    return np.arange(1 - length, length, 2) / max(length - 1, 1)


def bartlett(M: int) -> Any:
    """The triangular window of `M` points."""
    return 1 - abs(_window_positions(M))


def hanning(M: int) -> Any:
    """Hann's window of `M` points."""
    return 0.5 + 0.5 * call("cospi", _window_positions(M))


def hamming(M: int) -> Any:
    """Hamming's window of `M` points."""
    return 0.54 + 0.46 * call("cospi", _window_positions(M))


def blackman(M: int) -> Any:
    """Blackman's window of `M` points."""
    t = _window_positions(M)
    return 0.42 + 0.08 * call("cospi", 2 * t) + 0.5 * call("cospi", t)


def kaiser(M: int, beta: float) -> Any:
    """Kaiser's window of `M` points."""
    t = _window_positions(M)
    return i0(beta * np.sqrt(1 - t * t)) / i0(float(beta))
