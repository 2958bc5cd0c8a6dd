"""Convolutions, pooling and resizing, against their definitions written out in NumPy."""

import numpy as np
import pytest
from support import DEVICES, SEED, assert_same

import isobit

each_device = pytest.mark.parametrize("device", ["cpu", *DEVICES])


def cases(device):
    """Generators, each with a number of spatial axes. A GPU compiles each case, so it has few."""
    count = 24 if device == "cpu" else 2
    return [(np.random.default_rng([SEED, case]), 1 + case % 3) for case in range(count)]


def taps(padded, size, stride, dilation):
    """For each tap, its place in the kernel and the view of what it reads."""
    spans = (np.array(size) - 1) * dilation + 1
    counts = (np.array(padded.shape[2:]) - spans) // stride + 1
    for tap in np.ndindex(*size):
        along = zip(tap * np.array(dilation), counts, stride, strict=True)
        yield tap, padded[:, :, *(slice(at, at + (n - 1) * s + 1, s) for at, n, s in along)]


def padded(x, padding, value=0):
    return np.pad(x, [(0, 0), (0, 0), *padding], constant_values=value)


def whole_numbers(rng, *shape):
    """Their sums are exact, so any order gives the same bits."""
    return rng.integers(-9, 10, shape).astype(np.float32)


@each_device
def test_convolutions_with_uneven_padding(device):
    for rng, rank in cases(device):
        size, stride, dilation = rng.integers(1, 4, (3, rank)).tolist()
        padding = (rng.integers(0, 3, (rank, 2)) * rng.integers(0, 2, 2)).tolist()
        x = whole_numbers(rng, 2, 3, *rng.integers(7, 10, rank))
        weight = whole_numbers(rng, rng.choice([2, 12]), 3, *size)
        bias = whole_numbers(rng, len(weight))
        wanted = bias.reshape(-1, *[1] * rank)
        for tap, view in taps(padded(x, padding), size, stride, dilation):
            wanted = wanted + np.einsum("nc...,oc->no...", view, weight[:, :, *tap])
        function = getattr(isobit, f"conv{rank}d")
        options = {"stride": stride, "padding": padding, "dilation": dilation, "device": device}
        assert_same(function(x, weight, bias, **options), wanted)
        if device == "cpu":
            assert_same(function(x[0], weight, bias, **options), wanted[0])
            for dtype, result in [(np.float16, np.float16), (np.int8, np.float64)]:
                operands = [each.astype(dtype) for each in (x, weight, bias)]
                assert_same(function(*operands, **options), wanted.astype(result))


@pytest.mark.parametrize("channels", [1024, 1025, 1100])
def test_a_convolution_of_bytes_is_exact_beyond_f32(channels):
    x = np.full((channels, 5), -128, np.int8)
    weight = np.full((2, channels, 1), -128, np.int8)
    x[0], weight[:, 0] = 127, 127
    assert_same(isobit.conv1d(x, weight), np.full((2, 5), (channels - 1) * 128.0**2 + 127**2))


@each_device
def test_transposed_convolutions(device):
    for rng, rank in cases(device):
        size = rng.integers(1, 6, rank).tolist()
        stride, dilation = rng.integers(1, rng.choice([2, 4, 4]), (2, rank)).tolist()
        padding = rng.integers(0, 2, (rank, 2)).tolist()
        extra = rng.integers(0, stride).tolist()
        x = whole_numbers(rng, 2, 3, *rng.integers(3, 6, rank))
        weight = whole_numbers(rng, 3, 2, *size)
        shape = (np.array(x.shape[2:]) - 1) * stride + (np.array(size) - 1) * dilation + 1 + extra
        whole = np.zeros((2, 2, *shape), np.float32)
        for tap, view in taps(whole, size, stride, dilation):
            view += np.einsum("nc...,co->no...", x, weight[:, :, *tap])
        kept = (slice(before, n - after) for n, (before, after) in zip(shape, padding, strict=True))
        function = getattr(isobit, f"conv_transpose{rank}d")
        got = function(x, weight, [1, 2], stride, padding, extra, 1, dilation, device=device)
        np.testing.assert_array_equal(
            got, whole[:, :, *kept] + np.reshape([1, 2], (2, *[1] * rank))
        )


def test_many_windows_overlap():
    x = np.arange(50.0)
    weight = np.arange(141.0)
    spread = np.zeros(99)
    spread[::2] = x
    got = isobit.conv_transpose1d(x[None], weight[None, None], stride=2)
    assert_same(got[0], np.convolve(spread, weight))


def test_pooling_at_the_edges():
    for rng, rank in cases("cpu"):
        # Wide padding makes a copy, and narrow padding a stage for each window at an edge.
        size = rng.integers(1, [30, 8, 4][rank - 1], rank)
        stride = rng.integers(1, 4, rank).tolist()
        padding = rng.integers(0, size, (2, rank)).T.tolist()
        x = whole_numbers(rng, 1, 2, *(size + rng.integers(0, 6, rank)))
        views = taps(padded(x, padding, np.nan), size, stride, [1] * rank)
        windows = np.stack([view for _, view in views])
        options = {"size": size.tolist(), "stride": stride, "padding": padding}
        greatest, places = getattr(isobit, f"max_pool{rank}d")(x, **options, return_indices=True)
        assert_same(greatest, np.nanmax(windows, 0))
        assert_same(
            np.take_along_axis(x.reshape(2, -1), places.reshape(2, -1), 1), greatest.reshape(2, -1)
        )
        mean = getattr(isobit, f"avg_pool{rank}d")(x, **options, count_include_pad=False)
        assert_same(mean, np.nanmean(windows, 0, np.float64).astype(np.float32))


def test_ceil_mode_keeps_only_windows_that_start_inside():
    x = np.array([1.0, 5.0, 2.0, 4.0, 3.0])
    assert_same(isobit.max_pool1d(x, 2, ceil_mode=True), [5.0, 4.0, 3.0])
    assert_same(isobit.max_pool1d(x, 2, 2, 1, ceil_mode=True), [1.0, 5.0, 4.0])
    assert_same(isobit.avg_pool1d(x, 3, 3, [(0, 0)], ceil_mode=True), [8 / 3, 3.5])
    assert_same(isobit.avg_pool1d(x, 4, 3, [(0, 1)], ceil_mode=True), [3.0, 7 / 3])
    assert_same(isobit.avg_pool1d(x, 2, 1, dilation=3, divisor_override=1), [5.0, 8.0])


@pytest.mark.parametrize("size", [3, 16, 23])
def test_interpolation(size):
    x = np.random.default_rng(SEED).normal(size=8)
    centres = (np.arange(size) + 0.5) * 8 / size - 0.5
    for align_corners, positions in [(False, centres), (True, np.linspace(0, 7, size))]:
        got = isobit.interpolate(x, [size], align_corners=align_corners)
        np.testing.assert_allclose(got, np.interp(positions, np.arange(8), x), atol=1e-14)
    assert_same(isobit.interpolate(x, [size], "nearest"), x[np.arange(size) * 8 // size])


@pytest.mark.parametrize("stretch", [2.5, 32, 33])
def test_a_stretched_filter_is_a_weighted_mean(stretch):
    x = np.random.default_rng(SEED).normal(size=(100, 2))
    positions = np.array([-0.25, 40.5, 99])
    weights = np.maximum(0, 1 - abs(np.arange(100) - positions[:, None]) / stretch)
    got = isobit.resample(x, positions, axis=0, stretch=stretch, exclude_outside=True)
    np.testing.assert_allclose(got, weights @ x / weights.sum(1, keepdims=True), atol=1e-14)


def test_samples_leave_out_what_has_no_weight():
    x = np.array([[[1.0, np.inf, 3.0]]])
    grid = np.array([[[0.0], [2.0], [2.5], [-np.inf], [1e30]]])
    assert_same(isobit.grid_sample(x, grid, normalized=False), [[[1.0, 3.0, 1.5, 0.0, 0.0]]])
    assert_same(isobit.resample(x, [0, 2], "cubic"), [[[1.0, 3.0]]])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("conv1d(x, ones([1, 2, 9]))", "fits the padded image"),
        ("conv1d(x, ones([1, 2, 1]), padding=[(1, -1)])", "a width of at least 0"),
        ("conv_transpose1d(x, ones([2, 1, 1]), padding=2)", "more pixels than the padding"),
        ("conv_transpose1d(x, ones([2, 1, 9000]), stride=2)", "the limit is 4096"),
        ("col2im(x, [9], 2)", r"columns \(N, C \* 2, 8\)"),
        ("grid_sample(x, x)", "and a grid"),
        ("interpolate(x[..., :0], [2])", "nothing to sample"),
    ],
)
def test_a_wrong_shape_says_what_is_needed(formula, message):
    with pytest.raises(ValueError, match=message):
        isobit.evaluate(formula, {"x": np.ones((1, 2, 4))})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "after",
    [
        "relu({})",
        "relu6({} + r)",
        "r + {}",
        "minimum({}, 0.5)",
        "minimum({}, -0.0)",
        "maximum({}, nan)",
        "relu({} + r[..., :1])",
        "relu({} + flip(r, 2))",
        "relu({}).mT",
        "({0} + {0})[..., ::2]",
    ],
)
def test_work_after_a_convolution_has_the_bits_of_its_steps(after, dtype):
    rng = np.random.default_rng(SEED)
    # One run of sums or rows with a halo; one image or several; one pass over the terms or more.
    for images, channels, side, taps in [
        (1, 3, 19, 1),
        (3, 2, 7, 3),
        (1, 4100, 5, 1),
        (1, 1100, 9, 1),
    ]:
        shapes = {"x": (images, channels, side, side), "w": (7, channels, taps, taps), "b": 7}
        shapes["r"] = (images, 7, side, side)
        values = {name: rng.normal(size=shape).astype(dtype) for name, shape in shapes.items()}
        values["x"][..., 0, 0], values["x"][..., 1, 1], values["r"][..., 1, :] = np.nan, 0, -0.0
        values["b"][0] = -0.0
        convolution = f"conv2d(x, w, b, padding={taps // 2})"
        sums = isobit.evaluate(convolution, values)
        wanted = isobit.evaluate(after.format("sums"), {**values, "sums": sums})
        assert_same(isobit.evaluate(after.format(convolution), values), wanted)


@pytest.mark.parametrize(
    ("image", "kernel", "stride", "padding"),
    [
        ((1, 70, 7, 7), (150, 3, 3), 1, 1),
        ((3, 300, 5, 3), (128, 1, 1), 1, 0),
        ((1, 600, 16, 16), (128, 1, 1), 2, 0),
        ((2, 460, 3, 4), (64, 3, 3), 2, [(0, 2), (1, 0)]),
        ((1, 200, 1, 1), (64, 1, 1), 1, 0),
        ((1, 40, 29, 27), (128, 3, 2), 1, 1),
    ],
)
def test_small_images_with_many_channels_keep_the_order(image, kernel, stride, padding):
    rng = np.random.default_rng(SEED)
    processors = [name for name in isobit.devices() if name.startswith("cpu:")]
    assert processors
    for real, twin in [(np.float32, np.complex64), (np.float64, np.complex128)]:
        x = rng.normal(size=image).astype(real)[..., ::-1, :]
        weight = rng.normal(size=(kernel[0], image[1], *kernel[1:])).astype(real)
        rest = rng.normal(size=kernel[0]).astype(real), stride, padding
        # A complex convolution is a plain product, over a padded copy.
        wanted = isobit.conv2d(x.astype(twin), weight, *rest).real
        for weights in (weight, isobit.constant(weight), np.asfortranarray(weight)):
            for device in processors:
                assert_same(isobit.conv2d(x, weights, *rest, device=device), wanted)
