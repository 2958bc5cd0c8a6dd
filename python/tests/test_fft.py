"""Fourier transforms against NumPy, and their errors beside SciPy's."""

import dask.array as da
import numpy as np
import pytest
import scipy.fft
from support import EACH_GPU, SEED, assert_same

import isobit
import isobit.dask

ONE_AXIS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
SEVERAL_AXES = ["fft2", "ifft2", "rfft2", "irfft2", "fftn", "ifftn", "rfftn", "irfftn"]
NORMS = [None, "backward", "ortho", "forward"]


def noise(rng, shape, dtype):
    x = rng.normal(size=shape) * 9
    if np.dtype(dtype).kind == "c":
        x = x + 9j * rng.normal(size=shape)
    return (np.abs(x) if np.dtype(dtype).kind == "u" else x).astype(dtype)


def takes_reals(name):
    return name.startswith(("rfft", "ihfft"))


def operand(rng, name, shape, real=np.float64):
    return noise(rng, shape, real if takes_reals(name) else np.result_type(real, np.complex64))


def strided(rng, x):
    """The same values, with the axes in any order in memory, some reversed and some with gaps."""
    order = rng.permutation(x.ndim)
    steps = rng.choice([1, 1, -1, 2], x.ndim)
    room = np.zeros((np.array(x.shape) * np.abs(steps))[order], x.dtype)
    view = room.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view[...] = x
    return view


def assert_close(got, wanted):
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    bound = 8 * np.finfo(got.dtype).eps * np.abs(wanted).max(initial=0)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=bound)


@pytest.mark.parametrize("name", ONE_AXIS)
def test_every_short_length_and_each_kind_of_long_one(name):
    rng = np.random.default_rng(SEED)
    for n in [*range(1, 68), 257, 263, 2 * 263, 37 * 41, 2 * 37 * 41, 4096, 8209, 3**9, 1 << 15]:
        x = operand(rng, name, n)
        assert_close(getattr(isobit, name)(x, n), getattr(np.fft, name)(x, n))


@pytest.mark.parametrize("name", ONE_AXIS)
def test_any_axis_layout_length_and_norm(name):
    rng = np.random.default_rng(SEED)
    for _ in range(40):
        shape = rng.choice([2, 3, 6, 17, 24, 45], rng.integers(1, 4))
        real = rng.choice([np.float32, np.float64])
        x = noise(rng, shape, real) if rng.random() < 0.3 else operand(rng, name, shape, real)
        n = None if rng.random() < 0.4 else int(rng.choice([1, 2, 7, 20, 33, 48, 300]))
        arguments = (n, int(rng.integers(-x.ndim, x.ndim)), rng.choice(NORMS))
        got = getattr(isobit, name)(strided(rng, x), *arguments)
        assert_close(got, getattr(np.fft, name)(x, *arguments))
        assert_same(got, getattr(isobit, name)(x, *arguments))


@pytest.mark.parametrize("name", SEVERAL_AXES)
def test_several_axes(name):
    rng = np.random.default_rng(SEED)
    x = operand(rng, name, (5, 12, 18))
    cases = [
        {},
        {"axes": (2, 0), "norm": "ortho"},
        {"s": (7, 4), "axes": (0, 1), "norm": "forward"},
        {"s": (-1, 21), "axes": (1, 2)},
        {"s": (8,), "axes": (1,)},
    ]
    for keywords in cases:
        got = getattr(isobit, name)(strided(rng, x), **keywords)
        assert_close(got, getattr(np.fft, name)(x, **keywords))
    assert_same(getattr(isobit, name)(x, (4, 6)), getattr(isobit, name)(x, (4, 6), (1, 2)))


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i8", "f2", "f4", "f8", "c8", "c16"])
def test_types_are_numpys(dtype):
    x = noise(np.random.default_rng(SEED), (4, 6), dtype)
    for name in ["fft", "irfft", "irfft2", "ifftn"] + ["rfft"] * (x.dtype.kind != "c"):
        got = getattr(isobit, name)(x)
        assert got.dtype == getattr(np.fft, name)(x).dtype
        wanted = getattr(np.fft, name)(x.astype(np.result_type(x, np.float64)))
        assert_close(got, wanted.astype(got.dtype))


def relative_error(got, exact):
    return float(np.linalg.norm((got - exact).ravel()) / np.linalg.norm(exact.ravel()))


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize(("real", "wider"), [(np.float32, np.float64), (np.float64, np.longdouble)])
def test_errors_are_no_worse_than_pocketffts(name, real, wider):
    assert np.finfo(wider).eps < np.finfo(real).eps / 1000
    rng = np.random.default_rng(SEED)
    ratios = {}
    for n in [31, 64, 97, 251, 360, 1000, 1009, 1024, 37 * 41, 2 * 1009, 3**8, 10007, 1 << 15]:
        x = operand(rng, name, (max(1, 16384 // n), n), real)
        theirs = getattr(scipy.fft, name)
        exact = theirs(x.astype(np.result_type(x, wider)), n)
        ours = relative_error(getattr(isobit, name)(x, n), exact)
        ratios[n] = ours / relative_error(theirs(x, n), exact)
    assert max(ratios.values()) < 1.1, ratios
    assert np.mean(list(ratios.values())) < 1, ratios


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_a_row_depends_on_no_other_and_on_no_thread(name):
    rng = np.random.default_rng(SEED)
    function = getattr(isobit, name)
    for n in [12, 74, 263, 600, 20000]:
        x = operand(rng, name, (19, n), np.float32)
        x[3, 1] = np.nan
        rows = np.stack([function(row, threads=3) for row in x])
        assert_same(function(x, threads=1), rows)
        assert_same(function(x, threads=2), rows)
        assert_same(function(np.ascontiguousarray(x.T), axis=0).T, rows)


def test_the_transform_of_reals_is_exactly_symmetric():
    rng = np.random.default_rng(SEED)
    for n in [1, 2, 15, 16, 263, 526]:
        x = noise(rng, n, np.float64)
        whole = isobit.fft(x)
        assert (whole == np.roll(whole[::-1], 1).conj()).all()
        assert_same(whole[: n // 2 + 1], isobit.rfft(x))


def test_empty_arrays_and_refusals():
    assert_same(isobit.fft(np.ones((0, 3))), np.ones((0, 3), complex))
    assert_same(isobit.rfft(np.ones((2, 0)), 4), np.zeros((2, 3), complex))
    assert_same(isobit.fftn(np.ones(3), axes=()), np.ones(3))
    refusals = {
        "fft(x[:0])": "from 1 to 2\\^40 points along axis 0, not 0",
        "irfft(x[:1])": "not 0",
        "fft(x, 2**50)": "2\\^40",
        "fft2(x)": "axis -2",
        "fft(3)": "axis -1",
        "fftn(x, (2, 2), (0,))": "2 lengths, for 1 axes",
        "rfft(x * 1j)": "complex",
        "fft(x, norm='both')": "ortho",
        "fftfreq(0)": "at least 1",
    }
    for formula, message in refusals.items():
        with pytest.raises((TypeError, ValueError), match=message):
            isobit.evaluate(formula, {"x": np.ones(4)})


def test_frequencies_and_shifts_have_numpys_bits():
    for n in [1, 2, 7, 10]:
        assert_same(isobit.fftfreq(n), np.fft.fftfreq(n))
        assert_same(isobit.fftfreq(n, 0.3), np.fft.fftfreq(n, 0.3))
        assert_same(isobit.rfftfreq(n, d=7), np.fft.rfftfreq(n, 7))
    for dtype in ["i2", "c8"]:
        x = noise(np.random.default_rng(SEED), (5, 1, 4), dtype)
        for axes in [None, 0, (2, 1)]:
            assert_same(isobit.fftshift(x, axes), np.fft.fftshift(x, axes))
            assert_same(isobit.ifftshift(x, axes), np.fft.ifftshift(x, axes))


def test_within_formulas_in_place_and_on_dask():
    rng = np.random.default_rng(SEED)
    x = noise(rng, (6, 50), np.float64)
    w = np.hanning(50)
    got = isobit.evaluate("irfft(conj(rfft(x * w)) * rfft(w))", {"x": x, "w": w})
    assert_close(got, np.fft.irfft(np.fft.rfft(x * w).conj() * np.fft.rfft(w)))
    both = isobit.evaluate("a = fft(x); b = ifft(a)", {"x": x})
    assert_same(both["b"], isobit.ifft(both["a"]))
    z = both["a"].copy()
    assert_same(isobit.ifft(z, out=z), both["b"])
    assert_same(isobit.fft(x, out=np.empty((50, 6), complex).T), both["a"])
    lazy = isobit.dask.evaluate("fft(x)", {"x": da.from_array(x, chunks=(4, 20))})
    assert_same(lazy.compute(), both["a"])


@pytest.mark.parametrize("device", EACH_GPU)
def test_a_gpu_has_the_bits_of_the_cpu(device):
    rng = np.random.default_rng(SEED)
    cases = [
        ("fft", (1 << 21,), np.float32),
        ("rfft", (3, 263), np.float64),
        ("irfft2", (37, 25), np.float32),
    ]
    for name, shape, real in cases:
        x = operand(rng, name, shape, real)
        assert_same(getattr(isobit, name)(x, device=device), getattr(isobit, name)(x, device="cpu"))
