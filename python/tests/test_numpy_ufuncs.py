"""The ufuncs of `isobit.numpy`, their options and their methods."""

import itertools

import mpmath
import numpy
import pandas as pd
import pytest
from numpy_cases import assert_alike, check, check_error, lines

import isobit.numpy as np

UFUNCS = sorted(
    name
    for name, each in vars(numpy).items()
    if isinstance(each, numpy.ufunc) and not each.signature and name == each.__name__ != "isnat"
)
OPTIONS = """
    np.add(m, 1, m), np.multiply(i, 2, out=f), np.add(1, 2, out=v)
    np.sqrt(4), np.add([1], (2, 3)), np.exp(o)
    np.add(u, u, dtype=int), np.sqrt(u, dtype=float), np.less(m, 0, dtype=bool)
    np.divide(i, 2, dtype="f4")
    np.add(m, 1, dtype=int, casting="unsafe"), np.add(m, 0, out=i, casting="unsafe")
    np.add(m, m, order="F").strides
    np.divide(1, i, out=np.zeros_like(m), where=i != 0)
    np.negative(v, out=(w,), where=[True, False] * 3)
    np.log(m, where=m > 0)[m > 0], np.add(f, 1, signature=(float, float, float))
    np.add(m, 1, out=None)
    np.divmod(i, 4), np.modf(f), np.frexp(w, v, k), np.divmod(w, 2, out=(None, v))
    np.add.identity, np.maximum.identity, np.modf.nout, np.abs.__name__
    repr(np.add), isinstance(np.sin, np.ufunc)
    pickle.loads(pickle.dumps(np.abs)) is np.absolute, copy.deepcopy(np.add) is np.add
    np.add.reduce(m), np.add.reduce(u, dtype="u1"), np.multiply.reduce(t, (0, 2))
    np.maximum.reduce([m, f])
    np.subtract.reduce(m, 1), np.subtract.reduce(v, initial=3)
    np.divide.reduce(k + 1), np.power.reduce(k[:3])
    np.logical_and.reduce([b, m > 0]), np.logical_or.reduce(i, None)
    np.logical_xor.reduce(b, 1, keepdims=True)
    np.bitwise_or.reduce(u), np.bitwise_and.reduce(u[:0])
    np.gcd.reduce(6 * i, None), np.lcm.reduce(k + 1)
    np.hypot.reduce(t, 1), np.logaddexp.reduce(v), np.fmax.reduce(n)
    np.logical_or.reduce(e), np.logical_and.reduce(o)
    np.bitwise_xor.reduce(i, 1, where=b), np.subtract.reduce(m, 1, initial=1, where=b)
    np.hypot.reduce(m, out=v[:4])
    np.add.accumulate(i), np.multiply.accumulate(u), np.maximum.accumulate(m, 1)
    np.minimum.accumulate(z)
    np.subtract.accumulate(m, -1), np.logical_or.accumulate(b)
    np.fmax.accumulate(n), np.logaddexp.accumulate(v)
    np.add.accumulate(e), np.bitwise_xor.accumulate(u), np.add.accumulate(w, out=v)
    np.maximum.accumulate(u)
    np.add.reduceat(v, [0, 2, 5]), np.add.reduceat(i, [3, 1, 1, 0], 1)
    np.add.reduceat(b, [0]), np.add.reduceat(v, k[:0])
    np.maximum.reduceat(v, [0, 1, 4]), np.multiply.reduceat(t, [0, 3], 2)
    np.subtract.reduceat(v, [0, 4, 1])
    np.add.reduceat(np.arange(40.0), range(20)), np.minimum.reduceat(np.tile(v, 9), range(20))
    np.add.at(t.T, ([1, 1, -1], 0, 1), [1, 2, 3]); np.maximum.at(t, (0, 0, 0), 5); None
    np.add.at(o, (), 1); np.multiply.at(m, ([0, 0], [-1, 3]), 2); None
    np.add.outer(v, i), np.less.outer(k, k), np.multiply.outer(2, u)
    np.subtract.outer(u, u, dtype=int)
    np.add.at(v, k, w); np.add.at(i, ([0, 0, 2], [1, 1, 3]), 1); None
    np.add.at(m.T, [1, 1], [1, 2, 3]); None
    np.subtract.at(u, [1, 1], 2); np.multiply.at(v, k, w); None
    np.add.at(f, b, 0.1); np.add.at(z, 0, 1j); None
    np.maximum.at(v, k, w); np.minimum.at(i, (slice(None), [0, 0]), 0); None
    np.logical_or.at(b, [0, 0], True); None
    np.negative.at(v, k); np.divide.at(w, k, k + 1); np.bitwise_xor.at(u, k, 5); None
    np.add.at(i, [0, 0], 0.6); np.add.at(v, [], 1); None
"""
ERRORS = """
    np.add(m)
    np.add(m, v)
    np.add(m, m, out=i)
    np.add(m, m, dtype=int)
    np.add(m, m, out=v)
    np.add(m, m, out=m, where=m)
    np.add(m, m, wrong=1)
    np.add(f, m, casting="no")
    np.subtract(b, b)
    np.sin.reduce(v)
    np.subtract.reduce(m, None)
    np.fmax.reduce(e)
    np.add.reduceat(v, [6])
    np.add.at(v, [6], 1)
    np.add.at(v, [0])
"""


@pytest.mark.parametrize("name", UFUNCS)
def test_each_ufunc_has_numpys_types_and_values(name):
    theirs = getattr(numpy, name)
    samples = [numpy.array([3, 1, 2], code) for code in ("i2", "u8", "f4", "f8", "c16")]
    samples.append(numpy.array([-0.75, 0.25, numpy.nan]))
    pairs = [(x, x[::-1]) for x in samples] + list(itertools.pairwise(samples))
    compared = 0
    for operands in [*pairs, (samples[2], 2)]:
        operands = operands[: theirs.nin]
        try:
            with numpy.errstate(all="ignore"):
                wanted = theirs(*operands)
        except TypeError:
            continue
        if numpy.iscomplexobj(wanted) and not numpy.isfinite(wanted).all():
            continue
        ours = [x if type(x) is int else np.array(x) for x in operands]
        assert_alike(getattr(np, name)(*ours), wanted)
        compared += 1
    assert compared > 1


@pytest.mark.parametrize("line", lines(OPTIONS))
def test_options_and_methods_are_numpys(line):
    check(line)


@pytest.mark.parametrize("line", lines(ERRORS))
def test_errors_are_numpys(line):
    check_error(line)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("name", "base"), [("logaddexp", mpmath.e), ("logaddexp2", 2)])
def test_logaddexp_keeps_its_bound(name, base, dtype):
    rng = numpy.random.default_rng(1)
    x, y = (rng.normal(size=(2, 200)) * rng.choice([1, 30, 1000], 200)).astype(dtype)
    function = getattr(np, name)
    with mpmath.workprec(120):
        for first, second, got in zip(x.tolist(), y.tolist(), function(x, y).tolist(), strict=True):
            wanted = mpmath.log(mpmath.power(base, first) + mpmath.power(base, second), base)
            assert abs(got - wanted) <= 3 * float(
                numpy.spacing(numpy.array(max(abs(got), 1), dtype))
            )
    ends = np.array([-np.inf, np.inf], dtype)
    assert function(ends, ends).tolist() == ends.tolist()


def test_a_series_keeps_its_labels():
    series = pd.Series([0.1, 2.0], index=["a", "b"])
    result = np.exp(series)
    assert list(result.index) == ["a", "b"]
    assert result.tolist() == np.exp(np.array([0.1, 2.0])).tolist()
