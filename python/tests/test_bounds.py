"""Composed functions keep the error bounds in docs/formulas.md, as judged by mpmath."""

import functools
import itertools
import math
import os
import re
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest

import isobit

MANUAL = (Path(__file__).parents[2] / "docs" / "formulas.md").read_text(encoding="utf-8")
COUNT = int(os.environ.get("ISOBIT_BOUND_SAMPLES", "40"))
"""The samples of each kind, for each function and type."""
WIDTHS = pytest.mark.parametrize("real", [np.float32, np.float64])


@functools.cache
def row(name):
    """A function's bound in the manual, and the cell after it."""
    rows = re.findall(r"^\| (.*?) \| ([\d.]+) \| (.*?) \|", MANUAL, re.MULTILINE)
    [found] = [(float(ulp), of) for names, ulp, of in rows if re.search(f"`{name}[`(]", names)]
    return found


def ulps(got, wanted, size=0):
    """The error in ULP of `wanted`, or of a larger `size`. Infinity is the float after the last."""
    info, wanted = np.finfo(got.dtype), mp.mpf(wanted)
    limit = mp.ldexp(1, info.maxexp)
    if np.isnan(got):
        return math.inf
    got, wanted = (max(-limit, min(limit, x)) for x in (mp.mpf(float(got)), wanted))
    exponent = mp.frexp(min(limit / 2, max(abs(wanted), size, float(info.tiny))))[1]
    return float(abs(got - wanted) / mp.ldexp(1, exponent - 1 - info.nmant))


def check(name, errors):
    """`errors` holds each error, with its input."""
    error, at = max(errors, key=lambda pair: pair[0])
    print(f"{name}: {error:.2f} ULP at {at!r}")
    assert error <= row(name)[0], at


def spread(rng, low, high, count=COUNT):
    """Both signs, with binary exponents between these."""
    return rng.choice([-1, 1], count) * np.exp2(rng.uniform(low, high, count))


def anywhere(rng, real):
    info = np.finfo(real)
    return spread(rng, info.minexp - info.nmant, info.maxexp - 0.01)


def complex_samples(rng, real):
    """Ordinary ones, and those near the axes, branch points, unit circle and ends of the range."""
    info = np.finfo(real)
    top, bottom, digits = info.maxexp - 0.01, info.minexp - info.nmant, info.nmant
    turn, overflow = rng.uniform(-4, 4, COUNT), math.log(info.max)
    kinds = [
        (rng.uniform(-3, 3, COUNT), rng.uniform(-3, 3, COUNT)),
        (spread(rng, -digits, digits + 8), spread(rng, -digits, digits + 8)),
        (anywhere(rng, real), anywhere(rng, real)),
        (np.cos(turn), np.sin(turn)),
        (np.cos(turn) - 1, np.sin(turn)),
        (np.sign(turn) + spread(rng, -digits - 9, 0), spread(rng, -2 * digits - 20, 0)),
        (np.sign(turn), anywhere(rng, real)),
        (spread(rng, top - 3, top), spread(rng, top - 3, top)),
        (spread(rng, bottom, bottom + 40), spread(rng, bottom, bottom + 40)),
        (rng.uniform(-2.3, 2.3, COUNT) * overflow, spread(rng, bottom, 3)),
    ]
    x, y = np.concatenate(kinds, axis=1).astype(real)
    swap = rng.random(len(x)) < 0.5
    return np.where(swap, x + 1j * y, y + 1j * x)


def precision(z):
    """Enough bits for a part of a result that is far smaller than the other."""
    return 130 + 3 * max(abs(math.frexp(part)[1]) for part in (z.real, z.imag))


ANNEX_G = "sqrt exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()
COMPLEX = {name: getattr(mp, name) for name in [*ANNEX_G, "sign", "expm1", "log10"]} | {
    "abs": abs,
    "angle": mp.arg,
    "log2": lambda z: mp.log(z, 2),
    "log1p": lambda z: mp.log(1 + z),
    "square": lambda z: z * z,
    "reciprocal": lambda z: 1 / z,
}
# The part on which each of these depends exponentially.
GROWING = {"exp": "real", "expm1": "real", "sinh": "real", "cosh": "real", "tanh": "real"}
GROWING |= {"sin": "imag", "cos": "imag", "tan": "imag"}


def complex_error(name, got, wanted):
    size = abs(wanted) if row(name)[1] == "the whole" else 0
    if size > float(np.finfo(got.dtype).max) and np.isinf(got):
        return 0
    return max(ulps(got.real, wanted.real, size), ulps(got.imag, wanted.imag, size))


@WIDTHS
@pytest.mark.parametrize("name", COMPLEX)
def test_complex_functions(name, real):
    z = complex_samples(np.random.default_rng(1), real)
    # mpmath has no signed zeros, and is slow on results far beyond the range.
    z = z[(z.real != 0) & (z.imag != 0)]
    if name in GROWING:
        z = z[abs(getattr(z, GROWING[name])) < 1e4]
    errors = []
    for each, got in zip(z, isobit.evaluate(f"{name}(z)", {"z": z}), strict=True):
        with mp.workprec(precision(each)):
            errors.append((complex_error(name, got, COMPLEX[name](mp.mpc(complex(each)))), each))
    check(name, errors)


@WIDTHS
@pytest.mark.parametrize("name", ["multiply", "divide", "pow"])
def test_complex_operators(name, real):
    rng = np.random.default_rng(2)
    z = complex_samples(rng, real)
    w = complex_samples(rng, real)
    if name == "pow":
        w = (rng.uniform(-9, 9, len(z)) + 1j * rng.uniform(-3, 3, len(z))).astype(z.dtype)
        w[::2] = rng.integers(-140, 140, len(z) // 2)
    z, w = np.concatenate([z, z]), np.concatenate([w, rng.permutation(w)])
    errors = []
    with mp.workprec(200):
        for a, b, got in zip(z, w, isobit.evaluate(f"{name}(z, w)", {"z": z, "w": w}), strict=True):
            x, y = mp.mpc(complex(a)), mp.mpc(complex(b))
            if name == "pow":
                error = complex_error(name, got, x**y) / float(1 + abs(y) * (1 + abs(mp.log(x))))
            else:
                error = complex_error(name, got, x * y if name == "multiply" else x / y)
            errors.append((error, (a, b)))
    check(name, errors)


@WIDTHS
def test_complex_spread(real):
    rng = np.random.default_rng(3)
    z = complex_samples(rng, real)[: 2 * COUNT].reshape(-1, 4)
    with mp.workprec(500):
        rows = [[mp.mpc(complex(x)) for x in line] for line in z]
        wanted = [sum(abs(x - sum(line) / 4) ** 2 for x in line) / 3 for line in rows]
        for name, power in [("var", 1), ("std", 0.5)]:
            got = isobit.evaluate(f"{name}(z, axis=1, ddof=1)", {"z": z})
            check(name, [(ulps(a, b**power), a) for a, b in zip(got, wanted, strict=True)])


@WIDTHS
@pytest.mark.parametrize("name", ANNEX_G)
def test_cuts_zeros_and_infinities_are_those_of_c(name, real):
    """NumPy calls the C library for these."""
    parts = [sign * x for x in (0.0, 0.5, 1.0, 2.0, 1e30, math.inf) for sign in (1, -1)] + [
        math.nan
    ]
    z = np.array(
        [complex(x, y) for x, y in itertools.product(parts, parts)], np.result_type(real, 1j)
    )
    with np.errstate(all="ignore"):
        wanted = getattr(np, name)(z)
    got = isobit.evaluate(f"{name}(z)", {"z": z})
    for each, ours, theirs in zip(z, got, wanted, strict=True):
        # Beside a NaN, and for an infinite angle, C leaves some signs open.
        aimless = name in GROWING and np.isinf(each.real) and np.isinf(each.imag)
        is_open = aimless or np.isnan(each) or np.isnan(theirs)
        for a, b in [(ours.real, theirs.real), (ours.imag, theirs.imag)]:
            a, b = (abs(a), abs(b)) if is_open else (a, b)
            assert np.isclose(a, b, rtol=1e-5, atol=0, equal_nan=True), (each, ours, theirs)
            assert np.signbit(a) == np.signbit(b), (each, ours, theirs)


def sigmoid(x):
    return 1 / (1 + mp.exp(-max(-1e6, min(x, 1e6))))


def softplus(x):
    return max(x, 0) + mp.log1p(mp.exp(-min(abs(x), 1e6)))


def ndtr(x):
    return mp.ncdf(max(-99, min(x, 99)))


def cubic(x):
    return mp.sqrt(8 / mp.pi) * (x + mp.mpf("0.044715") * x**3)


ACTIVATIONS = {
    "relu(x)": lambda x: max(x, 0),
    "bounded_relu(x, 5, -1)": lambda x: max(-1, min(x, 5)),
    "leaky_relu(x, 0.375)": lambda x: x if x > 0 else 0.375 * x,
    "linear(x, 0.375, 7)": lambda x: 0.375 * x + 7,
    "elu(x, 1.75)": lambda x: x if x > 0 else 1.75 * mp.expm1(max(x, -1e6)),
    "softplus(x)": softplus,
    "log_sigmoid(x)": lambda x: -softplus(-x),
    "sigmoid(x)": sigmoid,
    "silu(x)": lambda x: x * sigmoid(x),
    "swish(x, -2)": lambda x: x * sigmoid(-2 * x),
    "hard_sigmoid(x)": lambda x: max(0, min(x + 3, 6)) / mp.mpf(6),
    "hard_swish(x)": lambda x: x * max(0, min(x + 3, 6)) / 6,
    "gelu(x)": lambda x: x * ndtr(x),
    "gelu_tanh(x)": lambda x: x * sigmoid(cubic(x)),
    "scaled_tanh(x, 1.75, 0.375)": lambda x: 1.75 * mp.tanh(max(-1e6, min(0.375 * x, 1e6))),
}


@WIDTHS
@pytest.mark.parametrize("formula", ACTIVATIONS)
def test_activations(formula, real):
    rng, info, name = np.random.default_rng(4), np.finfo(real), formula.partition("(")[0]
    reaches = [1, 4, 16, 40, 1.3 * math.log(info.max)]
    x = np.concatenate([anywhere(rng, real), *(rng.uniform(-r, r, 3 * COUNT) for r in reaches)])
    x, errors = x.astype(real), []
    with mp.workprec(200):
        for each, got in zip(x, isobit.evaluate(formula, {"x": x}), strict=True):
            exact, allowance = mp.mpf(float(each)), 0
            if name == "gelu" and ndtr(exact) < float(info.tiny):
                allowance = min(-exact, 40)
            elif name == "gelu_tanh" and each < 0:
                allowance = 4 * min(-cubic(exact), 800)
            errors.append((ulps(got, ACTIVATIONS[formula](exact)) - float(allowance), each))
    check(name, errors)


def standardised(line):
    mean = mp.fsum(line) / len(line)
    deviation = mp.sqrt(mp.fsum((x - mean) ** 2 for x in line) / len(line) + mp.mpf(1e-5))
    return [(x - mean) / deviation for x in line]


def log_softmax(line):
    top = max(line)
    others = sorted(line)[:-1]
    log = mp.log1p(mp.fsum(mp.exp(max(x - top, -1e6)) for x in others))
    return [x - top - log for x in line]


def l2_normalize(line):
    norm = mp.norm(line)
    return [x / norm for x in line]


LINES = {
    "softmax": lambda line: [mp.exp(max(x, -1e6)) for x in log_softmax(line)],
    "log_softmax": log_softmax,
    "logsumexp": lambda line: [max(line) - max(log_softmax(line))],
    "layer_norm": standardised,
    "batch_norm": standardised,
    "l2_normalize": l2_normalize,
}


@WIDTHS
@pytest.mark.parametrize("name", LINES)
def test_softmax_and_normalisation(name, real):
    rng, info, errors = np.random.default_rng(5), np.finfo(real), []
    kinds = [
        (0, 1),
        (0, 30),
        (-4, 1e-3),
        (1e4, 5),
        (0.3 / info.eps, 1),
        (0, float(info.max) / 1.01),
    ]
    for (centre, width), n in itertools.product(kinds, [2, 7, 60]):
        x = (centre + width * rng.uniform(-1, 1, (max(1, COUNT // n), n))).astype(real)
        got = isobit.evaluate(f"{name}(x, axis={0 if name == 'batch_norm' else 1})", {"x": x})
        with mp.workprec(200):
            for line, results in zip(x, got.reshape(len(x), -1), strict=True):
                line = [mp.mpf(float(each)) for each in line]
                top = max(line)
                size = {"logsumexp": abs(top), "layer_norm": 1, "batch_norm": 1}.get(name, 0)
                for each, result, wanted in zip(line, results, LINES[name](line), strict=False):
                    allowance = min(top - each, 800) + math.log(n) if name == "softmax" else 0
                    errors.append(
                        (ulps(result, wanted, size) - float(allowance), (centre, width, n))
                    )
    check(name, errors)
