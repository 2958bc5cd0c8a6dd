"""Random numbers against Philox in Python's integers, and against their distributions."""

import dask.array as da
import numpy as np
import pytest
from scipy import special, stats
from support import assert_same

import isobit
import isobit.dask


def philox(seed, number, distribution):
    """The generator's 128 bits, as the manual defines them."""
    low = 2**32 - 1
    a, b, c, d = number & low, number >> 32, distribution, 0
    first, second = seed & low, seed >> 32 & low
    for _ in range(10):
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = q >> 32 ^ b ^ first, q & low, p >> 32 ^ d ^ second, p & low
        first, second = first + 0x9E3779B9 & low, second + 0xBB67AE85 & low
    return a | b << 32 | c << 64 | d << 96


def test_the_reference_gives_the_published_answer():
    assert philox(0, 0, 0) == 0x9B00DBD8_BC57AC4C_E169C58D_6627E8D5


@pytest.mark.parametrize("seed", [0, 1, 2**64 - 1, -5, 0x123456789ABCDEF])
def test_each_element_is_what_the_manual_defines(seed):
    numbers = [*range(70), 2**32, 2**63 - 1]
    at = np.array(numbers)
    uniform = [(philox(seed, i, 0) % 2**64 >> 11) / 2**53 for i in numbers]
    assert_same(isobit.uniform(seed, at=at), uniform)
    assert_same(isobit.uniform(seed, (7, 10)), np.reshape(uniform[:70], (7, 10)))
    middles = [((philox(seed, i, 1) % 2**64 >> 12) + 0.5) / 2**52 for i in numbers]
    np.testing.assert_allclose(isobit.normal(seed, at=at), special.ndtri(middles), 1e-14)
    for low, high in (0, 1), (-3, 4), (5, 2**32 + 6), (-(2**63), 2**63), (-7, 3 * 2**61):
        wanted = [low + (philox(seed, i, 2) * (high - low) >> 128) for i in numbers]
        assert_same(isobit.integers(seed, low=low, high=high, at=at), wanted)


def test_generated_code_agrees_with_the_definition():
    count = 3_000_000
    for _ in range(2):
        got = isobit.uniform(9, count)
    numbers = range(0, count, 9973)
    assert_same(got[::9973], [(philox(9, i, 0) % 2**64 >> 11) / 2**53 for i in numbers])


def test_distributions():
    count = 200_000
    u, z = isobit.uniform(3, count, -1, 3), isobit.normal(3, count, loc=1, scale=2)
    dice = isobit.integers(3, count, 1, 6, endpoint=True, dtype=np.uint8)
    assert stats.kstest(u, stats.uniform(-1, 4).cdf).pvalue > 1e-3
    assert stats.kstest(z, stats.norm(1, 2).cdf).pvalue > 1e-3
    assert dice.dtype == np.uint8 and stats.chisquare(np.bincount(dice)[1:]).pvalue > 1e-3
    correlations = np.corrcoef([u, z, dice, isobit.normal(4, count), np.roll(z, 1)])
    assert abs(correlations - np.eye(5)).max() < 5 / count**0.5


def test_arguments():
    assert_same(isobit.integers(np.int64(2), 9, 10), isobit.integers(2, [9], 0, 10))
    highs = np.array([1, 10, 1000])
    drawn = isobit.integers(2, (500, 3), highs)
    assert drawn.min() == 0 and (drawn < highs).all() and drawn.max() > 900
    assert_same(isobit.normal(1, loc=highs), highs + isobit.normal(1, 3))
    assert isobit.normal(1, (0, 3)).shape == (0, 3) and isobit.normal(1).shape == ()
    assert isobit.integers(1, 99, 2**64, dtype="u64").max() > 2**63
    assert isobit.evaluate("normal(1, 2**50)[-1]", {}) == isobit.normal(1, at=2**50 - 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("uniform(0.5, 3)", "must be an integer"),
        ("uniform(2**64, 3)", "does not fit"),
        ("uniform([1, 2], 2)", "one number"),
        ("uniform(1, -1)", "negative"),
        ("normal(1, 1, [1, 2])", "must broadcast"),
        ("normal(1, 2, at=1)", "not both"),
        ("integers(1, 3)", "needs a range"),
        ("integers(1, 2, 5, [6, 5])", "is empty"),
        ("integers(1, 3, 257, dtype=u8)", "does not fit in u8"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises((TypeError, ValueError, OverflowError), match=message):
        isobit.evaluate(text, {})


def test_dask_draws_chunk_by_chunk():
    text = "a = x + normal(seed, x.shape); b = uniform(2, x.shape); c = integers(3, len(x), 9)"
    x = np.ones((9, 14))
    lazy = isobit.dask.evaluate(text, {"x": da.from_array(x, (2, 5)), "seed": 4})
    for name, wanted in isobit.evaluate(text, {"x": x, "seed": 4}).items():
        assert_same(lazy[name].compute(scheduler="synchronous"), wanted)
    assert lazy["b"].numblocks == (5, 3)
    huge = isobit.dask.evaluate("x * uniform(1, len(x))", {"x": da.ones(10**10, chunks=10**6)})
    assert huge.blocks[-1][-1].compute(scheduler="synchronous") == isobit.uniform(1, at=10**10 - 1)
