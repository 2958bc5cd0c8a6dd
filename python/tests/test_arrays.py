"""The functions of docs/arrays.md, against NumPy on random shapes."""

import math
from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
from support import assert_same, awkward

import isobit
import isobit.dask

TYPES = ["f8", "f4", "f2", "i1", "u8", "c16", "?"]
CASES = 40


@pytest.fixture
def rng():
    return np.random.default_rng(1919)


def small(rng, shape, dtype):
    """Whole numbers, on which any order of sums is exact, in a view with odd strides."""
    doubled = [2 * extent for extent in shape][::-1]
    x = rng.integers(0 if dtype in ("u8", "?") else -2, 3, doubled)
    x = x + 1j * rng.integers(-2, 3, doubled) if dtype == "c16" else x
    return np.asarray(x).astype(dtype)[(*[slice(None, None, -2)] * len(shape), ...)].T


def arrays(rng, least_rank=1):
    for case in range(CASES):
        shape = rng.integers(0 if case % 8 == 0 else 1, 5, rng.integers(least_rank, 4))
        yield small(rng, shape, TYPES[case % len(TYPES)])


def agree(name, *arguments, **keywords):
    wanted = np.asarray(getattr(np, name)(*arguments, **keywords))
    assert_same(getattr(isobit, name)(*arguments, **keywords), wanted)


def agree_in_value(got, wanted):
    np.testing.assert_array_equal(got, np.asarray(wanted), strict=True)


def test_new_arrays(rng):
    for dtype in [None, "f4", "uint8", int, *map(np.dtype, TYPES)]:
        agree("zeros", [2, 0, 3], dtype)
        agree("ones", 3, dtype=dtype)
        agree("full", (2, 3), [1, 2, 3], dtype)
        agree("full", (), 2.5, dtype)
        agree("eye", 3, 5, -1, dtype)
        agree("identity", 2, dtype)
    for _ in range(CASES):
        start, stop, step = (rng.normal(size=3) * [9, 9, 1]).tolist()
        agree("arange", start, stop, step)
        agree("arange", start, stop, step, np.float32)
        agree("arange", int(start), int(stop), int(step * 2) or 1)
        agree("arange", int(stop), dtype=np.dtype(rng.choice(["f2", "i1", "c8"])))
        count = int(rng.integers(6)) ** 2
        agree("linspace", start, stop, count, bool(rng.integers(2)))
        agree("linspace", start, stop, count, dtype=int)
        agree("linspace", rng.normal(size=3).astype("f4"), stop, count, axis=-1)
    agree("linspace", 0, 1e-323, 9)
    assert isobit.evaluate("sum(arange(3, dtype=f32) + zeros(3, int8))").dtype == np.float32


def test_rearranging(rng):
    for x in arrays(rng):
        axis, other = rng.integers(-x.ndim, x.ndim, 2)
        shift = int(rng.integers(-9, 9))
        agree("squeeze", x)
        agree("squeeze", np.expand_dims(x, axis), axis)
        agree("swapaxes", x, axis, other)
        agree("moveaxis", x, axis, other)
        agree("moveaxis", x, rng.permutation(x.ndim)[:2], rng.permutation(x.ndim)[:2])
        agree("roll", x, shift)
        agree("roll", x, [shift, 1], [axis, other])
        agree("repeat", x, int(rng.integers(3)))
        agree("repeat", x, 2, axis)
        agree("repeat", x, rng.integers(3, size=x.shape[axis]), axis)
        agree("tile", x, rng.integers(3, size=rng.integers(1, 5)))
        agree("diff", x, int(rng.integers(4)), axis)
        agree("diff", x, 1, axis, x.dtype.type(1), x)
        for name in ("vstack", "hstack", "column_stack"):
            agree(name, [x, x[::-1]])
        agree_in_value(isobit.outer(x, x[::-1]), np.outer(x, x[::-1]))


def test_diagonals(rng):
    for x in arrays(rng, 2):
        k = int(rng.integers(-4, 5))
        axes = rng.permutation(x.ndim)[:2]
        vector = x.ravel()[:3]
        for name in ("tril", "triu"):
            agree(name, x, k)
            agree(name, vector, k)
        agree("diagonal", x, k, *axes)
        agree_in_value(isobit.trace(x, k, *axes), np.trace(x, k, *axes))
        agree("diag", vector, k)
        agree("diag", x.reshape(len(x), math.prod(x.shape[1:])), k)


def test_random_einsums(rng):
    for case in range(5 * CASES):
        lengths = dict(zip("ijkA", rng.integers(0 if case % 9 == 0 else 1, 4, 4), strict=True))
        inputs = ["".join(rng.choice(list(lengths), rng.integers(4))) for _ in range(case % 3 + 1)]
        batches = [[(), (2,), (1,), (3, 1)][rng.integers(4) * (case % 2)] for _ in inputs]
        dtype = rng.choice(["f8", "f4", "i4", "c16", "?"])
        operands = [
            small(rng, [*batch, *map(lengths.get, own)], dtype)
            for batch, own in zip(batches, inputs, strict=True)
        ]
        dots = "..." * (case % 2)
        text = ", ".join(dots + own for own in inputs)
        if case % 5:
            letters = rng.permutation(sorted(set("".join(inputs))))[: rng.integers(4)]
            text += f"->{''.join(letters)}{dots}"
        agree_in_value(isobit.einsum(text, *operands), np.einsum(text, *operands))


def test_einsum_has_the_bits_of_its_steps(rng):
    names = {"a": rng.normal(size=(9, 70)), "b": rng.normal(size=(70, 70)), "x": awkward(70)}
    for text, steps in [
        ("'ij,jk', a, b", "a @ b"),
        ("'ij,j', a, x", "a @ x"),
        ("'j,jk', x, b", "x @ b"),
        ("'ij,ij->i', a, a", "dot(a, a, axis=1)"),
        ("'k,jk,ij', x, b, a", "a @ (b @ x)"),
        ("'i,j,ij', x, x, b", "dot(x @ b, x)"),
        ("'ij,jk->k', a, b", "sum(a, 0) @ b"),
    ]:
        assert_same(isobit.evaluate(f"einsum({text})", names), isobit.evaluate(steps, names))


@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_convolutions(name, rng):
    for case in range(2 * CASES):
        dtype = TYPES[case % len(TYPES)]
        x, v = (small(rng, [rng.choice([1, 2, 3, 6, 32, 33, 40])], dtype) for _ in "xv")
        mode = ["full", "same", "valid"][case % 3]
        agree_in_value(getattr(isobit, name)(x, v, mode), getattr(np, name)(x, v, mode))
    for taps in (3, 35):
        x, v = rng.normal(size=(40, 3)), rng.normal(size=(taps, 3))
        for kernel, kernels in ((v, v.T), (v[:, 0], [v[:, 0]] * 3)):
            alone = [getattr(isobit, name)(*pair) for pair in zip(x.T, kernels, strict=True)]
            assert_same(getattr(isobit, name)(x, kernel, axis=0), np.transpose(alone))
    x, v = [1.0, 2.0, 3.0, 4.0], [1.0, np.inf, 2.0]
    agree(name, x, v, "full")


@pytest.mark.parametrize("taps", [5, 32, 600])
def test_convolve_is_as_accurate_as_numpys(taps, rng):
    x, v = (rng.normal(size=count).astype("f4") for count in (2000, taps))
    wanted = np.convolve(x.astype("f8"), v.astype("f8"))
    ours, theirs = (np.linalg.norm(each.convolve(x, v) - wanted) for each in (isobit, np))
    # Which is ahead depends on the BLAS: some sum short f32 vectors in f64.
    assert ours <= max(1.5 * theirs, 2**-23 * np.linalg.norm(wanted))


def test_interp(rng):
    for case in range(CASES):
        xp = np.sort(rng.normal(size=rng.integers(1, 9)).round(case % 2 + 1))
        fp = rng.choice([*rng.normal(size=9), np.inf, np.inf], len(xp))
        x = np.concatenate([rng.normal(size=20), xp, [np.inf, -np.inf]])
        for ends in ([], [-1.0, 7]):
            # NumPy's compiler may fuse its product and sum.
            np.testing.assert_allclose(
                isobit.interp(x, xp, fp, *ends), np.interp(x, xp, fp, *ends), 0, 1e-14
            )
        xp, fp = rng.normal(size=5) * 9, rng.normal(size=5) * (1 + 2j)
        got = isobit.interp(x[:20].reshape(4, 5), xp, fp, period=3)
        np.testing.assert_allclose(got.ravel(), np.interp(x[:20], xp, fp, period=3), 0, 1e-14)
    assert np.isnan(isobit.interp(np.nan, [0, 1], [2, 3]))


def test_scatters(rng):
    for x in arrays(rng):
        axis = int(rng.integers(x.ndim))
        length = x.shape[axis]
        indices = rng.integers(-length, max(length, 1), (2, 3) if length else 0)
        lines = rng.integers(
            max(length, 1), size=[*x.shape[:axis], 2 * length, *x.shape[axis + 1 :]]
        )
        grid = list(np.indices(lines.shape, sparse=True))
        for suffix, given, key in [
            ("", indices, (*[slice(None)] * axis, indices)),
            ("_along_axis", lines, (*grid[:axis], lines, *grid[axis + 1 :])),
        ]:
            values = small(rng, x[key].shape, x.dtype.str[1:].replace("b1", "?")).copy()
            replaced, added = x.copy(), x.copy()
            places = np.arange(x.size).reshape(x.shape)[key]
            for place, value in zip(places.flat, values.flat, strict=True):
                replaced.flat[place] = value
            np.add.at(added, key, values)
            assert_same(getattr(isobit, f"scatter{suffix}")(x, given, values, axis), replaced)
            assert_same(getattr(isobit, f"scatter_add{suffix}")(x, given, values, axis), added)


@pytest.mark.parametrize(
    ("name", "ufunc"), [("multiply", np.multiply), ("min", np.minimum), ("max", np.maximum)]
)
def test_scatters_that_multiply_or_compare(rng, name, ufunc):
    for dtype in "f4", "f2", "i1", "u8", "?":
        x = (3 * rng.random((2, 5, 3))).astype(dtype)
        indices = rng.integers(-4, 2, (3, 3))
        values = (3 * rng.random((2, 3, 3, 3))).astype(dtype)
        wanted = x.copy()
        ufunc.at(wanted, (slice(None), indices), values)
        assert_same(getattr(isobit, f"scatter_{name}")(x, indices, values, 1), wanted)


@pytest.mark.parametrize("bins", [7, 3000, 100_000, 300_000])
def test_threads_share_a_long_scatter(rng, bins):
    indices = rng.integers(bins, size=100_000)
    values = rng.integers(-99, 99, indices.size)
    for name, ufunc, dtype in ("add", np.add, "f8"), ("add", np.add, "i8"), ("max", np.fmax, "f4"):
        wanted = np.zeros(bins, dtype)
        got = getattr(isobit, f"scatter_{name}")(wanted, indices, values.astype(dtype), threads=2)
        ufunc.at(wanted, indices, values.astype(dtype))
        assert_same(got, wanted)


def test_bitcast(rng):
    for size in 1, 2, 4, 8:
        types = [np.dtype(f"{kind}{size}") for kind in ("iuf" if size > 1 else "iu")]
        for source in types:
            x = rng.integers(256, size=600 * size, dtype="u1").view(source)
            for target in types:
                assert isobit.bitcast(x, target.name).tobytes() == x.tobytes()
                signs = isobit.evaluate(f"bitcast(x, {target.name}) < 0", {"x": x})
                assert_same(signs, x.view(target) < 0)
    with pytest.raises(TypeError, match="of the size of f32"):
        isobit.bitcast(np.float32([1]), "int64")


def test_scatter_add_is_exact_and_leaves_the_rest(rng):
    x = np.concatenate([awkward(7), [-0.0, -np.nan]])
    indices, values = rng.integers(7, size=3000), awkward(3000)
    sums = [float(sum(map(Fraction, [x[i], *values[indices == i]]))) for i in range(7)]
    assert_same(isobit.scatter_add(x, indices, values), np.concatenate([sums, x[7:]]))


@pytest.mark.parametrize(
    "text",
    [
        "diff(x, prepend=0) * linspace(0, 1, len(x))",
        "convolve(x, [1, 2, 1], 'same') + roll(x, 3)",
        "einsum('i,j->ij', x, x).T[1:] + eye(1, x.size)",
        "interp(x, [0, 1], [2, 5]) + scatter_add(x, [1, 1], 2)",
    ],
)
def test_dask_gives_the_same_bits(text, rng):
    x = rng.normal(size=11).astype("f4")
    lazy = isobit.dask.evaluate(text, {"x": da.from_array(x, chunks=3)})
    assert_same(lazy.compute(scheduler="sync"), isobit.evaluate(text, {"x": x}))


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("zeros([2, -1])", ValueError, "negative"),
        ("zeros(2, 'text')", TypeError, "not a type"),
        ("zeros(2, 'i8')", TypeError, "8 bytes in NumPy"),
        ("arange(0, 1, 0)", ValueError, "step"),
        ("arange(inf)", ValueError, "inf elements"),
        ("arange(sum(x))", TypeError, "no array's elements"),
        ("squeeze(x, 0)", ValueError, "cannot drop"),
        ("repeat(x, [1, 2])", ValueError, "2 counts for 3"),
        ("tile(x, 2**62)", ValueError, "."),
        ("einsum('ij', x)", ValueError, "do not fit"),
        ("einsum('i,i', x)", ValueError, "2 arrays, but 1"),
        ("einsum('i,i', x, x[1:])", ValueError, "lengths 3 and 2"),
        ("einsum('i->j', x)", ValueError, "before it too"),
        ("convolve(x, x, 'half')", ValueError, '"full", "same", "valid"'),
        ("convolve(x, [])", ValueError, "empty"),
        ("interp(1, -x, x)", ValueError, "ascending"),
        ("scatter(x, [3], 1)", IndexError, "out of range"),
        ("scatter_add(x, [0, 1], x)", ValueError, r"pick \(2,\)"),
    ],
)
def test_a_mistake_is_named(text, kind, words):
    with pytest.raises(kind, match=words):
        isobit.evaluate(text, {"x": np.arange(3.0)})


def test_numpys_floats_are_numbers_where_an_array_cannot_be():
    x = np.array([0.5, 2.25, 1.0])
    assert_same(isobit.arange(x.min(), isobit.max(x), 0.25), np.arange(0.5, 2.25, 0.25))
    assert isobit.lstsq(np.diag(x), x, np.float64(0.3))[2] == 2
