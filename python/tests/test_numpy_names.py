"""NumPy's names beyond the array API standard, against NumPy."""

import io
import pickle
import types

import numpy
import numpy.lib.recfunctions
import pandas
import pytest
import scipy.special
from numpy_names import CALLS, FAULTS, INPUTS
from support import EACH_GPU, assert_same

import isobit.numpy as np


class Scope(dict):
    """Fresh inputs, and a module's names."""

    def __init__(self, module, convert):
        super().__init__({name: convert(value) for name, value in INPUTS.items()})
        self.module = module

    def __missing__(self, name):
        if name in ("abs", "bool", "object", "str") or not hasattr(numpy, name):
            raise KeyError(name)
        return getattr(self.module, name)


def run(text, module, convert=None):
    return eval(text, Scope(module, convert or module.array))


def assert_like(got, wanted):
    """Our kind of each of NumPy's results, with its type, its shape and nearly its values."""
    if isinstance(wanted, tuple | list):
        assert type(got) is type(wanted) and len(got) == len(wanted)
        for ours, theirs in zip(got, wanted, strict=True):
            assert_like(ours, theirs)
    elif isinstance(wanted, numpy.ndarray | numpy.generic):
        assert isinstance(got, np.ndarray if isinstance(wanted, numpy.ndarray) else np.generic)
        bound = 1e5 * numpy.finfo(wanted.dtype).eps if wanted.dtype.kind in "fc" else 0
        bound = min(bound, 1e-5)
        numpy.testing.assert_allclose(numpy.asarray(got), wanted, bound, bound / 100, strict=True)
    else:
        assert type(got) is type(wanted) and got == wanted


@pytest.mark.parametrize("text", CALLS)
def test_calls(text):
    assert_like(run(text, np), run(text, numpy))


@pytest.mark.parametrize("text", FAULTS)
def test_faults(text):
    with pytest.raises((ValueError, TypeError, IndexError, ZeroDivisionError)) as wanted:
        run(text, numpy)
    with pytest.raises(wanted.type):
        run(text, np)


@pytest.mark.parametrize("device", EACH_GPU)
def test_a_gpu_gives_the_same_bits(device):
    text = "cov(big.T), gradient(big, axis=0), histogram(big, 30)[0], pad(big, 1, 'reflect')"
    on_gpu = run(text, np, lambda value: np.array(value, device=device))
    for got, wanted in zip(on_gpu, run(text, np), strict=True):
        assert got.device.startswith(device)
        assert_same(got.to_device("cpu"), wanted)


@pytest.mark.parametrize(
    "text",
    [
        "sin(m), add(m, 1), add.reduce(m, 1), multiply.outer(v, w), divmod(k, 4), matmul(m, m.T)",
        "mean(m), sum(k, axis=0), cov(m), concatenate([v, w]), where(v > 0, v, 0), clip(v, 0, 1)",
        "linalg.norm(m), linalg.inv(m[:, :4]), fft.rfft(v), histogram(v), zeros_like(f), shape(t)",
        "lib.stride_tricks.sliding_window_view(v, 2), result_type(f, 1.0), can_cast(f.dtype, 'f8')",
        "emath.sqrt(v), polynomial.polynomial.polyvander(v, 2).shape, einsum('ij,kj', m, m)",
    ],
)
def test_numpys_functions_come_to_us(text):
    assert_like(run(text, numpy, np.array), run(text, numpy))


def test_they_have_our_arithmetic():
    x = np.array([1e308, 1e308, -1e308])
    assert numpy.sum(x) == numpy.add.reduce(x) == 1e308
    assert type(numpy.log(x.max())) is np.float64
    assert (
        type(numpy.ones(2) * x.max()) is numpy.ndarray
        and scipy.special.j0(x.size * np.float64(0)) == 1
    )
    assert_like(numpy.ones(3) * x, numpy.asarray(x))
    assert_like(scipy.special.ndtr(np.array([0.0, 1.0])), scipy.special.ndtr([0.0, 1.0]))


def test_numpys_arrays_are_written_where_they_lie():
    host = original = numpy.arange(4.0)
    host += np.ones(4)
    numpy.add.at(host, np.array([0, 0]), np.ones(2))
    numpy.copyto(host[3:], np.zeros(1))
    assert numpy.cumsum(np.array([1.0]), out=host[1:2]).base is host
    assert host is original and host.tolist() == [3, 1, 3, 0]
    with pytest.raises(TypeError):
        numpy.add(np.ones(4), 1, out=numpy.zeros(4, int))


@pytest.mark.parametrize("function", [numpy.lib.recfunctions.repack_fields, scipy.special.j0])
def test_a_lacking_function_is_named_with_the_way_out(function):
    with pytest.raises(TypeError, match=rf"{function.__name__}`.*numpy\.asarray"):
        function(np.ones(3))


@pytest.mark.parametrize(
    "text",
    [
        "array(['b', 'a', 'c'])[i % 3], where(v > 0, 'up', 'down'), select([v > 1], ['a'], 'b')",
        "unique(['b', 'a', 'b'], return_inverse=True), isin(['a', 'c'], ['c']), sort(['b', 'a'])",
        "zeros(2, [('x', float), ('n', int)]), empty(2, object), full(2, 'x'), asarray(['a'])",
        "array([v, i[:2]], dtype=object).shape, array([1, None]), array(i, dtype=str)",
        "i.astype(str), k.astype(object), vectorize(lambda a: 'up' if a > 0 else 'down')(v)",
        "diff(days := array(['2024-02', '2024-03'], 'M8[D]')), max(days), vectorize(len)(['ab'])",
        "arange('2024-01-30', '2024-02-02', dtype='datetime64[D]'), datetime64('2024') + 1",
    ],
)
def test_texts_dates_and_objects_stay_numpys(text):
    for got, wanted in zip(run(text, np), run(text, numpy), strict=True):
        assert repr(got) == repr(wanted)


def test_numpy_does_no_arithmetic_in_our_place():
    with pytest.raises(TypeError, match="no arrays of object"):
        np.sum(np.array([1.5, 2.5], dtype=object))
    assert numpy.where(np.arange(3) > 0, "yes", "no").tolist() == ["no", "yes", "yes"]


def test_pandas_takes_our_arrays():
    x = np.array([1.0, 4.0, 9.0])
    frame = pandas.DataFrame({"x": x, "n": np.arange(3)})
    frame["root"] = np.sqrt(x)
    frame["sum"] = x + frame["n"]
    wanted = {
        "x": [1.0, 4.0, 9.0],
        "n": [0, 1, 2],
        "root": [1.0, 2.0, 3.0],
        "sum": [1.0, 5.0, 11.0],
    }
    pandas.testing.assert_frame_equal(frame, pandas.DataFrame(wanted))
    for rows in frame, frame.loc, frame.iloc:
        assert rows[x > 2]["n"].tolist() == [1, 2]
    assert pandas.DataFrame(np.eye(2), columns=["a", "b"])["b"].tolist() == [0, 1]
    assert_like(np.corrcoef(frame["n"], frame["root"]), numpy.ones((2, 2)))


@pytest.mark.parametrize(
    "text",
    [
        "sum(column), mean(table), std(column, ddof=1), max(column), argmin(column), all(table)",
        "mean(table, axis=0), sum(table, 1), cumsum(column), cumsum(table), round(table, 1)",
        "clip(column, 0, 1), sqrt(abs(table)), maximum(column, 0)",
    ],
)
def test_tables_keep_their_labels_and_pass_over_nan(text):
    def results(module):
        table = pandas.DataFrame(INPUTS["n"], index=list("abcd"))
        scope = Scope(module, module.array)
        scope.update(table=table, column=table[0])
        return eval(text, scope)

    for got, wanted in zip(results(np), results(numpy), strict=True):
        if isinstance(wanted, pandas.DataFrame):
            pandas.testing.assert_frame_equal(got, wanted, rtol=1e-12)
        elif isinstance(wanted, pandas.Series):
            pandas.testing.assert_series_equal(got, wanted, rtol=1e-12)
        else:
            assert got == pytest.approx(wanted, rel=1e-12)


def test_a_ufunc_leaves_numpys_arrays_in_a_table():
    table = pandas.DataFrame({"a": [1.0, 4.0], "b": pandas.array([9, None], "Int64")})
    results = np.sqrt(table), np.sqrt(table[["a"]]), *np.modf(table[["a"]])
    wanted = numpy.sqrt(table), numpy.sqrt(table[["a"]]), *numpy.modf(table[["a"]])
    for ours, theirs in zip(results, wanted, strict=True):
        assert type(ours["a"].values) is numpy.ndarray
        pandas.testing.assert_frame_equal(ours, theirs)


def test_the_array_interface_outlives_the_array():
    x = np.arange(6.0).reshape(2, 3).T
    holder = types.SimpleNamespace(__array_interface__=(x + 1).__array_interface__)
    assert_same(numpy.asarray(holder), numpy.arange(1.0, 7).reshape(2, 3).T)
    numpy.asarray(x)[0, 0] = 9
    assert x[0, 0] == 9 and np.shares_memory(x, np.asarray(numpy.asarray(x)))


def test_files(tmp_path):
    m = np.array(INPUTS["m"])
    np.save(tmp_path / "m.npy", m * 2)
    assert_same(numpy.load(tmp_path / "m.npy"), INPUTS["m"] * 2)
    assert_like(np.load(tmp_path / "m.npy"), INPUTS["m"] * 2)
    np.load(tmp_path / "m.npy", "r+")[0, 0] = 7
    assert numpy.load(tmp_path / "m.npy")[0, 0] == 7

    np.savez_compressed(tmp_path / "all.npz", m.T, names=["a", "b"])
    with np.load(tmp_path / "all.npz") as archive:
        assert sorted(archive) == ["arr_0", "names"] and archive["names"].tolist() == ["a", "b"]
        assert_like(archive["arr_0"], INPUTS["m"].T)

    text = io.StringIO()
    np.savetxt(text, m, delimiter=",")
    for reader in np.loadtxt, np.genfromtxt:
        assert_same(reader(io.StringIO(text.getvalue()), delimiter=","), INPUTS["m"])


def test_assertions_judge_our_arrays():
    np.testing.assert_allclose(np.ones(3) / 3, [1 / 3] * 3)
    np.testing.assert_equal({"a": np.arange(2)}, {"a": [0, 1]})
    for module in np, numpy:
        module.testing.assert_allclose(np.ones(3), np.ones(3))
        with pytest.raises(AssertionError, match="Mismatched elements: 1 / 3"):
            module.testing.assert_array_equal(np.arange(3), np.array([0, 1, 3]))


def test_functions_pickle():
    for function in np.cov, np.nanstd, np.percentile, np.loadtxt, np.save:
        assert pickle.loads(pickle.dumps(function)) is function
