"""Types, scalars, printing, pickles and the namespace itself of `isobit.numpy`."""

import pickle

import numpy
import pytest
from numpy_cases import VALUES, assert_alike, check, check_error, lines
from support import in_new_interpreter

import isobit.numpy as np

TYPES = """
    np.float64(3), np.float32(0.1), np.int8(-3), np.bool_(2)
    np.complex64(1j), np.float32([1, 2]), np.intp(2.7)
    m.dtype == np.float64, f.dtype != np.float64, u.dtype in (np.int8, np.uint8)
    np.dtype(np.half), i.dtype == int
    isinstance(m[0, 0], np.floating), isinstance(m.sum(), float), isinstance(i.max(), np.integer)
    isinstance(f[0, 0], np.float32)
    [np.issubdtype(x.dtype, y) for x in (f, m, u) for y in (np.floating, np.float64, float)]
    [np.issubdtype(x.dtype, y) for x in (m, u, b) for y in (np.integer, np.bool_)]
    np.issubdtype(np.int8, np.number), np.isdtype(f.dtype, (np.float32, "bool"))
    np.isdtype(np.uint8, "integral")
    np.result_type(f, 2.0), np.result_type(u, np.int8), np.result_type(m[0, 0], f)
    np.promote_types(np.int32, "f4")
    np.can_cast(np.int32, float), np.can_cast(m.dtype, np.float32, "same_kind")
    np.min_scalar_type(k[0]), np.isscalar(m[0, 0])
    np.finfo(np.float32).eps, np.finfo(float).max, np.finfo(z.dtype).bits
    np.iinfo(np.int16).min, repr(np.finfo(np.half))
    bool(np.True_), bool(np.False_), bool(b.any()), bool(m[0, 0]), not k[4], bool(z[0, 0])
    np.pi, np.e, np.inf, np.nan, np.newaxis, np.euler_gamma, np.True_, b.all() is np.False_
"""
METHODS = """
    x = m[0, 0]; x.round(2), round(x, 2), round(x), round(i[0, 0], -1), x.astype("f4")
    x = m[0, 0]; x.sum(), x.reshape(1), x.T
    x = z[0, 0]; x[()], x[None], x[...], x.conj(), x.copy(), x.ravel(), copy.deepcopy(x)
    x = z[0, 0]; x.max(), x.squeeze(), hasattr(x, "__len__")
    list(m.T.flat), m.T.flat[5], m.flat[-1], m.flat[1::5], m.T.flat[k]
    len(m.flat), m.flat.copy(), np.array(i.flat)
    a.flat[::5] += 1; m.T.flat[1:8] = [1, 2]; i.T.flat[4] = 9; f.flat = v; None
    m.flags.c_contiguous, m.T.flags["F"], m[::2].flags["C_CONTIGUOUS"]
    m.T.flags.owndata, repr(m.T.flags)
    m.setflags(write=False); v.flags.writeable = False; m.flags.writeable, v.flags["W"]
    m.setflags(write=False); v.flags.writeable = False; w.flags.writeable
    m.flat > 0, i.flat == 0, i.flat <= m.flat
    m.resize(4, 3); m.tobytes(), i.T.tobytes("A"), u.byteswap(), bytes(u.data), b.nonzero()
    copy.deepcopy([m, m.T]), copy.copy(m.T).strides, pickle.loads(pickle.dumps(m.T)).strides
"""
PRINTING = """
    [(repr(x), str(x)) for x in (m, t, f, h, i, u, b, z, n, e, o, m.T[::2], np.arange(2000))]
    [(repr(x), str(x)) for x in (m[0, 0], f[0, 0], b[0, 0], z[0, 0], u[0], h[0])]
    f"{o:.1f} {m[0, 0]:8.3f} {v} {i[0, 0]:03d} {[k[0]]}", "%.2f %d" % (f[0, 0], k[0])
    np.array2string(m, precision=2, separator=","), np.array_repr(f, 30)
    np.array_str(v, precision=1)
    np.printoptions(precision=2, sign="+")(str)(m), np.get_printoptions()["precision"]
"""
ERRORS = """
    np.no_such_name
    np.linalg.no_such_name
    np.finfo(np.int8)
    iter(m[0, 0])
    m.flat[12]
    f"{m:.2f}"
    m.flags.writeable = False; m.fill(0)
    m.__array_namespace__(api_version="2020.10")
"""


@pytest.mark.parametrize("line", lines(TYPES + METHODS + PRINTING))
def test_values_are_numpys(line):
    check(line)


@pytest.mark.parametrize("line", lines(ERRORS))
def test_errors_are_numpys(line):
    check_error(line)


def test_numpy_takes_our_types():
    assert numpy.zeros(2, np.float32).dtype == numpy.float32
    assert numpy.arange(2).astype(np.bool_).dtype == bool
    assert numpy.issubdtype(np.int16, numpy.integer)
    assert numpy.zeros(np.int64(2)).shape == (2,)


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_pickles_keep_every_bit(protocol):
    for value in VALUES.values():
        restored = pickle.loads(pickle.dumps(np.array(value).T, protocol))
        assert_alike(restored, value.T)
        assert restored.tobytes() == value.T.tobytes() and restored.flags.writeable
    assert_alike(pickle.loads(pickle.dumps(np.float32(0.1), protocol)), numpy.float32(0.1))


def test_a_stored_pickle_opens():
    stored = (
        b"cisobit.numpy._pickling\nrestored_array\n(I%d\nVint16\n(I2\ntVC\nC\x04\x01\x00\x00\x01tR."
    )
    assert_alike(pickle.loads(stored % 1), numpy.array([1, 256], "int16"))
    with pytest.raises(ValueError, match="format 2"):
        pickle.loads(stored % 2)


def test_a_name_that_we_lack_says_the_way_out():
    with pytest.raises(AttributeError, match=r"no `longdouble`.*numpy\.longdouble"):
        _ = np.longdouble
    assert all(hasattr(np, name) for name in np.__all__)


def test_the_namespace_describes_itself():
    info = np.__array_namespace_info__()
    x = np.ones(2)
    assert x.__array_namespace__() is x[0].__array_namespace__(api_version="2024.12") is np
    assert x.device == info.default_device() in info.devices()
    assert list(info.dtypes(kind="real floating")) == ["float32", "float64"]


def test_error_settings_change_nothing():
    with np.errstate(all="raise"):
        assert (np.ones(1) / 0).tolist() == [np.inf]


def test_importing_leaves_the_submodules_for_later():
    script = "import sys, isobit.numpy as np\n"
    script += "print('isobit.numpy.linalg' in sys.modules, np.fft.__name__)"
    assert in_new_interpreter(script) == "False isobit.numpy.fft"
