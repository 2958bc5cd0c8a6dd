"""The array and scalar types of `isobit.numpy`, against NumPy's."""

import gc
import json
import math
import operator
import sys
import weakref

import numpy as np
import pytest
from support import DEVICES, SCALE, SEED, Foreign, assert_same

import isobit
import isobit.numpy as inp
from isobit import _arrays

EACH_DEVICE = ["cpu", *DEVICES]
FAULTS = (IndexError, TypeError, ValueError, OverflowError, AttributeError)


def outcome(work):
    """What a function gives, or the first of Python's classes that its exception has."""
    try:
        return work()
    except FAULTS as error:
        return next(kind for kind in FAULTS if isinstance(error, kind))


def assert_alike(got, wanted):
    if isinstance(wanted, np.ndarray | np.generic):
        scalar = _arrays.SCALAR_TYPES[wanted.dtype.name]
        assert type(got) is (inp.ndarray if isinstance(wanted, np.ndarray) else scalar)
        assert_same(_arrays.to_numpy(got), wanted)
    elif isinstance(wanted, tuple | list):
        assert (type(got), len(got)) == (type(wanted), len(wanted))
        for ours, theirs in zip(got, wanted, strict=True):
            assert_alike(ours, theirs)
    else:
        assert (type(got), got) == (type(wanted), wanted)


def random_item(rng, extents):
    """A part of a subscript for these axes, which is seldom illegal, and how many it takes."""
    n = extents[0] if extents else 1
    reach = n + (rng.random() < 0.03)
    kind = rng.integers(10)
    if kind < 2:
        return int(rng.integers(-reach, max(reach, 1))), 1
    if kind < 5:
        ends = [None if rng.random() < 0.4 else int(rng.integers(-n - 2, n + 2)) for _ in "ab"]
        return slice(*ends, [None, 2, -1, -3][rng.integers(4)]), 1
    if kind == 5:
        return [None, None, ..., ..., True, False][rng.integers(6)], 0
    if kind < 9:
        shape = [(3,), (3,), (2, 1), (1,), (), (2, 3), (2,)][rng.integers(7)]
        indices = np.array(rng.integers(-reach, max(reach, 1), shape), rng.choice(["i8", "i2"]))
        return indices.tolist() if rng.random() < 0.2 else indices, 1
    shape = extents[: rng.integers(1, 3)]
    return np.array(rng.random(shape) < 0.5), len(shape)


@pytest.mark.parametrize("device", EACH_DEVICE)
def test_random_subscripts(device):
    rng = np.random.default_rng(SEED)
    shapes = [(), (5,), (4, 3), (3, 4, 5), (2, 1, 3, 2, 3), (70, 130)]
    for _ in range(int((3000 if device == "cpu" else 150) * SCALE)):
        shape = shapes[rng.integers(len(shapes))]
        dtype = rng.choice(["f8", "i1", "f2", "c16", "i4"])
        base = np.array(rng.integers(0, 99, shape), dtype, order=rng.choice(["C", "F"]))
        own_base = inp.array(base, device=device) * 1 if shape else inp.array(base, device=device)
        turn = (slice(None, None, rng.choice([1, -1])), ...) if shape else ...
        theirs, ours = base[turn], own_base[turn]
        index, axis = [], 0
        while rng.random() < (0.75 if axis < len(shape) else 0.1):
            item, taken = random_item(rng, shape[axis:])
            index.append(item)
            axis += taken
        own = [inp.array(x, device=device) if isinstance(x, np.ndarray) else x for x in index]
        index, own = (x[0] if len(x) == 1 else tuple(x) for x in (index, own))
        wanted = outcome(lambda: theirs[index])  # noqa: B023
        got = outcome(lambda: ours[own])  # noqa: B023
        if got is IndexError and not getattr(wanted, "size", 1):
            continue  # NumPy does not look at indices that pick nothing.
        assert_alike(got, wanted)
        if wanted is IndexError:
            continue
        tail = wanted.shape[rng.integers(wanted.ndim + 1) :]
        value = np.array(rng.integers(0, 99, tail), rng.choice([dtype, "i8"]))
        kind = rng.integers(4)
        if kind == 0:
            theirs[index] = ours[own] = 7
        elif kind == 1 and wanted.ndim:
            theirs[index] = wanted[::-1].copy()
            ours[own] = got[::-1]
        elif kind == 2:
            theirs[index] += value.astype(dtype)
            ours[own] += inp.array(value, dtype, device=device)
        else:
            theirs[index] = value
            ours[own] = inp.array(value, device=device)
        assert_same(_arrays.to_numpy(own_base), base)


def test_random_chains_of_views():
    rng = np.random.default_rng(SEED)
    steps = """
        x.T; x[::2]; x[..., ::-1]; x[None]; x[..., 1:]; x.swapaxes(0, -1); x.mT; x.real; x.imag
        x.reshape(-1); x.reshape(2, -1); x.reshape(-1, 3, 1); x.reshape((2, -1, 2), order='F')
        x.reshape(-1, 2, copy=False); x.reshape(-1, order='A'); x.transpose(1, 0, 2); x.view()
        x.ravel(); x.ravel('F'); x.ravel('K'); x.flatten('F'); x.copy(); x.copy('K'); x.copy('A')
        x.view('i8'); x.view('u2'); x.astype(x.dtype); x.astype(x.dtype, 'C', copy=False); +x
        np.asarray(x, order='F'); np.array(x); np.broadcast_to(x, (2, *x.shape)); np.zeros_like(x)
    """.replace("\n", ";").split(";")
    steps = [step.strip() for step in steps if step.strip()]
    for _ in range(int(600 * SCALE)):
        base = theirs = np.arange(48).astype(rng.choice(["f8", "c16"])).reshape(4, 2, 6).copy()
        own_base = ours = inp.array(base)
        for step in rng.choice(steps, 4):
            theirs = outcome(lambda: eval(step, {"np": np, "x": theirs}))  # noqa: B023
            ours = outcome(lambda: eval(step, {"np": inp, "x": ours}))  # noqa: B023
            assert_alike(ours, theirs)
            if isinstance(theirs, type) or not theirs.size:
                break
            for flag in ("c_contiguous", "f_contiguous", "writeable"):
                assert getattr(ours.flags, flag) == getattr(theirs.flags, flag), (step, flag)
            is_view = _arrays.extent(ours)[0] == _arrays.extent(own_base)[0]
            assert is_view == np.shares_memory(theirs, base), step


EXPRESSIONS = """
    x.shape, x.ndim, x.size, x.strides, x.itemsize, x.nbytes, len(x), x.base
    x[0].base is x, x[0][1:].base is x, x.real is x
    x + [1, 2, 3], [1, 2, 3] - x, (1, 2, 3) * x, x * numpy.float32(2), x / numpy.arange(1, 4)
    n + 1, n / 2, 2**n, n**2, x**0.5, x**-1, -n, ~n, abs(-n), +n, n << 2, 7 // n, divmod(n, 2)
    n + 300
    n**-1
    n == 300, n < -300, x == None, x[0, 0] != None, x + 2**200
    x + "text"
    x + None
    x & 1
    x + x.T
    x @ x
    x @ 2
    x @ x.T, x @ [1, 2, 3], [1, 2] @ x, n @ n, x @ n
    [1, 2] * n[1], n[1] * (0,), "ab" * n[1]
    list(x), [a for a in n], list(reversed(n)), 2 in x, 9 in x, x.tolist(), n.tolist()
    x.item(4), x.item(-1), x.item(1, 2), x.item((0, 1)), x[:1, :1].item(), z.item()
    x.item()
    x.item(6)
    bool(x)
    bool(x[:0])
    bool(z), bool(x[:1, :1]), int(z), float(z), complex(z), operator.index(z), [5, 6, 7][z]
    float(x)
    operator.index(x[0, 0])
    len(z)
    list(z)
    z[()], z[...], z[None], z + z, x[z - 1], x[z - 1, z], x[n[0], n[1]], x[numpy.uint64(1)]
    hash(x)
    x[2]
    x[0, 0, 0]
    x[1.0]
    x["a"]
    x[x]
    x[..., ...]
    x[::0]
    x[2**70]
    x[[]], x[:, []], x[:0][[]], x[:0][:, [0]], x[range(2)], x[(0, 1), (1, 2)]
    x[:0][[0]]
    x[[True]]
    x[[0, 1], [0, 1, 2]]
    x.reshape(4)
    x.reshape(-1, -1)
    x.transpose(0, 0)
    x.swapaxes(0, 2)
    x.astype(int, casting="safe")
    x.astype(bool), x.astype("f2"), (x * 1j).astype(bool), n.astype("c8")
    np.zeros(-1)
    np.zeros(2.5)
    np.zeros((2**40, 2**40))
    np.zeros(n), np.zeros(z), np.zeros((n[1], 2), "i2"), np.ndarray((0, 2), dtype=int)
    np.array([[1, 2], [3]])
    np.array([[1, 2], 3])
    np.array([1, [2]])
    np.array([300], "i1")
    np.array([1, 2.5]), np.array([[1, 2], (3, 4)]), np.array([1, True])
    np.array([]), np.array([[]])
    np.array([x[0], x[1]]), np.array([x[0, 0], 1]), np.array([n[0], n[1]]), np.array([1.5], int)
    np.array(2**63), np.array(1j), np.array(True), np.array(range(3)), np.array(b"1.5", float)
    np.array(numpy.arange(3, dtype=">i4"), "i4"), np.array(memoryview(b"ab")), np.array(n[0])
    np.asarray([1], copy=False)
    np.asarray(x, int, copy=False)
    np.float32(0.1), np.int8(3.9), np.float64("2.5"), np.bool(2), np.uint8(n[0]), np.float32([1, 2])
    np.float64(), np.int64(z), np.complex128(1, 2), np.float32(x), np.int64(True)
    np.int8(300)
    np.add(x, 1, x), np.multiply(n, 2, out=np.zeros(3)), np.sqrt(4), np.add(1, 2), np.sqrt([4, 9])
    np.add(x, 1, out=np.zeros((2, 3), int))
    np.add(x, 1, out=np.zeros(3))
    np.add(x)
    np.nonzero(x > 2), np.nonzero(n - 2), np.dot(2, n), np.dot(x, n)
""".strip().splitlines()

STATEMENTS = """
    x += 1; x *= x[0]; x -= x[::-1]; x /= 2; x **= 2; x //= 3; x %= 5; n <<= 1; n |= 1; n ^= n[0]
    x @= np.ones((3, 3))
    x[0] += numpy.ones(3); x[1] += [1, 2, 3]; z += 1
    n += 1.5
    n /= 2
    n += 300
    n += x
    x[0] += x
    n **= n - 2; n[:] = 0
    n[0] = 2.9; n[1] = True; n[2] = x[0, 1]; x[0, 0] = z; x[1] = x[:1]; z[...] = 5
    n[0] = 300
    n[:] = [1, 2, 300]
    n[0] = float("nan")
    n[0] = float("inf")
    x[0, 0] = 1j
    x[0] = [1, 2]
    x[[0, 0, 1], [1, 1, 2]] = [7, 8, 9]; n[[0, 0]] += 1; x[x > 7] = 0; x[:, n == 2] = -1
    x[[0, 5]] = 0
    x[x > 2] = [1, 2]
    del x[0]
    n[1:] = n[:-1]; x[:, ::-1] = x; x[:, :2] = x[:, :2].T
    x.shape = 3, -1; n.shape = 1, 3
    x.T.shape = 6
    x.fill(2); n.fill(3.5); x.real = 4
    x.imag = 1
    x.flags.writeable = False; x[0][0] = 1
    x.flags.writeable = False; x += 1
    x.flags.writeable = False; x[0].flags.writeable = True
    np.broadcast_to(n, (2, 3))[0, 0] = 1
    s = x[0, 0]; t = s; s += 1; x[1, 1] = t
""".strip().splitlines()


def names(module):
    x = module.array([[1.0, 2, 3], [4, 5, 6]])
    found = {"x": x, "n": module.array([1, 2, 3], "i1"), "z": module.array(2)}
    return found | {"np": module, "numpy": np, "operator": operator}


@pytest.mark.parametrize("text", [line.strip() for line in EXPRESSIONS])
def test_expression(text):
    assert_alike(*(outcome(lambda m=module: eval(text, names(m))) for module in (inp, np)))


@pytest.mark.parametrize("text", [line.strip() for line in STATEMENTS])
def test_statement(text):
    ours, theirs = names(inp), names(np)
    fault = outcome(lambda: exec(text, theirs))
    assert outcome(lambda: exec(text, ours)) is fault
    for name in "xnz" if fault is None else "":
        assert_alike(ours[name], theirs[name])


@pytest.mark.parametrize("dtype", _arrays.SCALAR_TYPES)
def test_a_scalar_passes_for_numpys(dtype):
    theirs = np.ones(1, dtype)[0]
    ours = inp.ones(1, dtype)[0]
    assert isinstance(ours, type(theirs)) and ours.dtype == np.dtype(type(ours)) == dtype
    for show in (repr, str, hash, complex, bool, "{:.2f}".format, "{}".format):
        assert show(ours) == show(theirs)
    assert {theirs: "found"}[ours] == "found"
    assert_alike((ours.real, ours.imag), (theirs.real, theirs.imag))


def test_scalars_where_python_wants_numbers():
    mean, count = inp.arange(4).mean(), inp.arange(4).sum()
    assert json.dumps(mean) == "1.5" and math.floor(mean) == 1 and round(mean) == 2
    assert list(range(count))[count - 1] == 5 and "%d %.1f" % (count, mean) == "6 1.5"  # noqa: UP031


def test_other_libraries_take_over_operators():
    class Other:
        __array_ufunc__ = None

        def __radd__(self, _):
            return "theirs"

    x = inp.ones(2)
    assert x + Other() == x[0] + Other() == operator.iadd(x, Other()) == "theirs"


@pytest.mark.parametrize("size", [6, 6000])
@pytest.mark.parametrize("view", [np.asarray, np.from_dlpack, lambda x: np.asarray(memoryview(x))])
def test_memory_that_is_lent(size, view):
    ours = inp.arange(float(size)) + 1
    earlier = ours * 2
    theirs = view(ours[::-2])
    during = ours * 2
    theirs[0] = -1
    ours[1] = -2
    assert (ours[-1], theirs[-1]) == (-1, -2)
    assert (earlier[-1], during[-1]) == (2 * size, 2 * size)
    del ours
    assert theirs[0] == -1
    assert not view(inp.broadcast_to(earlier, (2, size))).flags.writeable


@pytest.mark.parametrize("size", [6, 6000])
@pytest.mark.parametrize("view", [inp.asarray, lambda x: inp.from_dlpack(Foreign(x))])
def test_memory_that_is_borrowed(size, view):
    theirs = np.arange(float(size))
    ours = view(theirs[::-2])
    earlier = ours + 1
    theirs[-1] = -1
    ours[-1:] *= 5
    assert (ours[0], earlier[0], theirs[1]) == (-1, size, 5)
    alive = weakref.ref(theirs)
    theirs.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        view(theirs)[0] = 1
    del theirs
    assert alive() is not None
    del ours
    assert alive() is None


def test_jax_arrays_are_read_only():
    jax = pytest.importorskip("jax")
    theirs = jax.numpy.arange(3.0)
    assert not inp.from_dlpack(theirs).flags.writeable
    assert jax.numpy.from_dlpack(inp.from_dlpack(theirs) * 2).tolist() == [0, 2, 4]


@pytest.mark.parametrize("device", EACH_DEVICE)
def test_devices(device):
    x = inp.arange(40000.0).to_device(device)
    assert x.device.startswith(device) and x.to_device(device) is x
    for made in (x + x[3], x[:3] * 2, x[[1]], x[x > 5], x.copy(), x[:4].reshape(2, 2) @ x[:2]):
        assert made.device == x.device
    assert_same((x * x).to_device("cpu"), np.arange(40000.0) ** 2)


@pytest.mark.parametrize("device", EACH_DEVICE)
def test_as_operands_of_evaluate(device):
    x = inp.arange(6000.0, device=device) + 1
    result = isobit.evaluate("x * k", {"x": x, "k": x[1]})
    assert (type(result), result.device) == (inp.ndarray, x.device)
    assert _arrays.is_pending(result + x)
    assert isobit.evaluate("-result", out=x) is x
    assert_same(x, -2 * np.arange(1.0, 6001))


def test_subclasses_and_weak_references():
    class Tagged(inp.ndarray):
        pass

    tagged = inp.arange(3).view(Tagged)
    tagged.itself = tagged
    assert (tagged + Tagged(3, int)).tolist() == [0, 1, 2]
    references = [weakref.ref(tagged), weakref.ref(inp.zeros(2))]
    del tagged
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_loops_keep_no_objects():
    x = inp.ones((3, 3))

    def work():
        for _ in range(2000):
            x[..., [0, 1]] = x[0, 0] + x[1:, :2].sum() * 0
            outcome(lambda: (x == "text", x[range(2)], x[7]))

    work()
    gc.collect()
    before = sys.getallocatedblocks()
    work()
    gc.collect()
    assert sys.getallocatedblocks() - before < 500
