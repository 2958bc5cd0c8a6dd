"""The quick ways of what programs do at each turn of a loop, against the plain ones."""

import io
import pickle

import numpy
import pytest
from support import SCALE, SEED, assert_same
from test_short import laid_out, terms

import isobit
import isobit.numpy as np
from isobit import _arrays


def plans():
    return _arrays.statistics()["plans_made"]


def test_joins():
    rng = numpy.random.default_rng(SEED)
    types = ["f8", "f8", "f8", "f4", "i8", "i1", "u1", "f2", "?", "c8"]
    for _ in range(int(400 * SCALE)):
        shape = list(rng.choice([0, 1, 2, 3, 3, 50], rng.integers(4)))
        name = rng.choice(["concatenate", "stack", "array"])
        axis = int(rng.integers(-len(shape) - 1, len(shape) + 1))
        pieces = []
        for _ in range(rng.integers(1, 5)):
            if shape and rng.random() < (0.7 if name == "concatenate" else 0.05):
                shape[axis % len(shape)] = rng.integers(4)
            pieces.append(numpy.array(rng.integers(0, 99, shape)).astype(rng.choice(types)))
        ours = [laid_out(rng, piece) for piece in pieces]
        ours = [x if x.dtype == bool or rng.random() < 0.5 else np.asarray(x * 1) for x in ours]
        options = {} if name == "array" else {"axis": axis}
        try:
            wanted = getattr(numpy, name)(pieces, **options)
        except ValueError as error:
            with pytest.raises(type(error)):
                getattr(np, name)(ours, **options)
        else:
            assert_same(getattr(np, name)(ours, **options), wanted)


def test_a_join_keeps_the_values_that_it_was_given():
    for size in 3, 5000:
        x = np.ones(size)
        joined = np.array([x, x * 2])
        x[:] = 7
        assert joined.sum() == 3 * size


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "int32"])
def test_sums_at_indices(dtype):
    rng = numpy.random.default_rng(SEED)
    for _ in range(int(120 * SCALE)):
        count = int(rng.choice([1, 5, 60]))
        extent = int(rng.choice([1, 4 * count, 4 * count + 1]))
        row = [(), (), (3,), (2, 2)][rng.integers(4)]
        x = terms(rng, dtype, (extent, *row))
        indices = rng.integers(-min(extent, 3), extent, count)
        values = terms(rng, dtype, [(count, *row), (count, *row), row][rng.integers(3)])
        ours = laid_out(rng, x)
        np.add.at(ours, laid_out(rng, indices), laid_out(rng, values))
        assert_same(ours, isobit.scatter_add(x, indices, values, device="cpu"))


def test_sums_at_indices_write_nothing_at_a_fault_and_read_before_they_write():
    x = np.arange(4.0)
    earlier = x * 1
    with pytest.raises(IndexError):
        np.add.at(x, np.array([0, 4]), 1.0)
    np.subtract.at(x, np.array([1, 2, 3, 0]), x)
    assert x.tolist() == [-3, 1, 1, 1] and earlier.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("count", [1, 50, 1 << 15, (1 << 15) + 1])
def test_counts(count):
    rng = numpy.random.default_rng(SEED)
    x = rng.integers(0, 9, count)
    assert_same(np.bincount(np.array(x), minlength=5), numpy.bincount(x, minlength=5))
    for _ in range(6):
        weights = terms(rng, "float64", (count,))
        assert_same(np.bincount(x, weights), isobit.bincount(x, weights=weights, device="cpu"))


@pytest.mark.parametrize("name", "sum mean std nrm2 max argmin count_nonzero".split())
def test_reductions_of_new_shapes_need_no_plan(name):
    rng = numpy.random.default_rng([SEED, *name.encode()])
    for dtype in "float64", "float32", "int16":
        for shape in [(int(rng.integers(300, 600)), 3), (int(rng.integers(820, 900)), 5)]:
            x = terms(rng, dtype, shape)
            for axis in None, 0, 1:
                before = plans()
                ours = _arrays.call(name, laid_out(rng, x), axis=axis)
                assert_same(ours, isobit.evaluate(f"{name}(x, axis={axis})", {"x": x}))
                assert plans() == before or name == "std" or _arrays.default_device() != "cpu"


def in_order_of_gemv(matrix, vector):
    """That of docs/blas-orders.md, for products that are exact."""
    total = numpy.zeros(len(matrix), matrix.dtype)
    for block in range(0, len(vector), 4096):
        products = matrix[:, block : block + 4096] * vector[block : block + 4096]
        lanes = numpy.zeros((len(matrix), 32), matrix.dtype)
        for first in range(0, products.shape[1], 32):
            turn = products[:, first : first + 32]
            lanes[:, : turn.shape[1]] += turn
        for half in 16, 8, 4, 2, 1:
            lanes[:, :half] += lanes[:, half : 2 * half]
        total += lanes[:, 0]
    return total


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_tall_matrices_times_vectors(dtype):
    rng = numpy.random.default_rng(SEED)

    def factors(*shape):
        return numpy.ldexp(rng.integers(-999, 999, shape), rng.integers(-20, 20, shape)).astype(
            dtype
        )

    processors = [name for name in isobit.devices() if name.startswith("cpu")]
    for rows in 3, 4, 8, 15, 16, 255, 256, 301, 4400:
        for columns in 1, 2, 3, 4, 5, 8, 9, 16, 17, 25, 32, 33, 64, 65:
            tall = factors(rows, columns + 1)[:, : columns + rng.integers(2)]
            for a in tall, tall.T, tall[::-1].T:
                x = factors(a.shape[1])
                device = rng.choice(processors)
                got = isobit.evaluate("a @ x", {"a": a, "x": x}, device=device)
                assert_same(got, in_order_of_gemv(a, x))


@pytest.mark.parametrize("columns", [3, 21, 64, 65])
def test_the_transpose_of_a_tall_matrix_times_a_matrix(columns):
    rng = numpy.random.default_rng(SEED)
    for rows, width in (300, 5), (4200, 1), (9000, 40), (32767, 24), (32768, 24), (37000, 30):
        dtype = rng.choice(["float32", "float64"])
        x, y = ((rng.random((rows, n)) - 0.5).astype(dtype) for n in (columns, width))
        x[[0, -1], 0] = numpy.inf, -numpy.inf
        x[:, 1] = -0.0
        wanted = isobit.evaluate("a @ y", {"a": x.T.copy(), "y": y}, device="cpu")
        assert_same(np.array(x).T @ laid_out(rng, y), wanted)


@pytest.mark.parametrize("side", [0, 1, 4, 45, 46])
def test_diagonals(side):
    v = numpy.arange(1, side + 1, dtype="f4")
    assert_same(np.diag(np.array(v)), numpy.diag(v))
    assert_same(np.eye(side, order="F"), numpy.eye(side))


def test_dumps_python_functions_and_paths(tmp_path):
    x = np.arange(6).reshape(2, 3)
    stream = io.BytesIO()
    x.dump(stream)
    x.dump(tmp_path / "x")
    assert stream.getvalue() == (tmp_path / "x").read_bytes()
    assert_same(pickle.loads(stream.getvalue()), x)
    assert np.frompyfunc(hex, 1, 1)(x[1]).tolist() == ["0x3", "0x4", "0x5"]
    assert np.frompyfunc(max, 2, 1).reduce(x).tolist() == [3, 4, 5]
    host = numpy.array(x)
    assert np.einsum_path("ij,kj,kl", x, x, x) == numpy.einsum_path("ij,kj,kl", host, host, host)


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same"])
def test_long_convolutions(name, mode):
    rng = numpy.random.default_rng(SEED)
    for lengths in (256, 300), (257, 257), (258, 301), (400, 257), (2100, 2100):
        a, v = (terms(rng, rng.choice(["float32", "float64"]), (n,)) for n in lengths)
        for pair in (
            (a, v),
            (rng.normal(size=len(a)), rng.normal(size=len(v))),
            (-numpy.zeros_like(a), abs(v)),
        ):
            ours = getattr(np, name)(*(laid_out(rng, x) for x in pair), mode)
            assert_same(ours, getattr(isobit, name)(*pair, mode, device="cpu"))
        x = np.array(rng.normal(size=len(a)))
        assert_same(getattr(np, name)(x, x, mode), getattr(np, name)(x, x.copy(), mode))


@pytest.mark.parametrize("rows", [31, 32, 70])
def test_columns_that_are_repeated(rows):
    host = numpy.random.default_rng(SEED).normal(size=(100, 3))
    ours = np.array(host)
    got, wanted = (x[:, 1] - x[:rows, 2:] for x in (ours, host))
    ours[:] = 0
    assert_same(got, wanted)
    assert got.strides == wanted.strides
