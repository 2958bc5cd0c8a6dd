"""Single elements and short arrays, which no plan computes, against the plans of `evaluate`."""

import operator

import numpy as np
import pytest
from support import SCALE, SEED, assert_same, awkward

import isobit
import isobit.numpy as inp
from isobit import _arrays, _native

TYPES = list(_arrays.SCALAR_TYPES)
ARITIES = {"x": 1, "z": 1, "x, y": 2, "y, x": 2, "x, n": 2, "re, im": 2, "x, y, z": 3}
ARITIES |= {"condition, x, y": 3, "x, min=None, max=None": 3, "x, decimals=0": 2}
OPERATORS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "<<": operator.lshift, ">>": operator.rshift},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
    **{"<": operator.lt, "<=": operator.le, "==": operator.eq},
    **{"!=": operator.ne, ">": operator.gt, ">=": operator.ge},
}
WEAK = [True, False, 0, 1, 2, 3, -1, 7, 40, 64, 200, -129, 70000, 2**31, 2**53 + 1, 2**63, -(2**70)]
WEAK += [0.0, -0.0, 0.1, -2.5, 3.0, 1e-46, 1e300, np.inf, np.nan, 1.5 - 2j]
# Each side of a group of lanes, of a tile, and of the most that is not recorded.
SHAPES = [
    (),
    (1,),
    (3,),
    (31,),
    (32,),
    (33,),
    (5, 1),
    (4, 33),
    (2, 3, 5),
    (1100,),
    (2048,),
    (2049,),
]
FAULTS = (TypeError, ValueError, OverflowError)


def values(rng, dtype, shape):
    """Ordinary numbers among any bits at all: NaNs with payloads, infinities and ends of ranges."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array(rng.random(shape) < 0.5)
    if dtype.kind == "c":
        return values(rng, f"f{dtype.itemsize // 2}", (*shape, 2)).view(dtype)[..., 0]
    count = int(np.prod(shape))
    bits = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)
    if dtype.kind == "f":
        usual = (rng.normal(size=count) * 3).astype(dtype)
        special = np.array([0.0, -0.0, 1.0, np.inf, -np.inf, np.nan, -np.nan], dtype)
    else:
        usual = rng.integers(0, 9, count).astype(dtype)
        special = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0], dtype)
    kinds = rng.integers(0, 5, count)
    return np.where(
        kinds == 0, bits, np.where(kinds == 1, rng.choice(special, count), usual)
    ).reshape(shape)


def laid_out(rng, array):
    """Our array of the same values: dense, transposed, or with a step that may be negative."""
    if not array.ndim or rng.random() < 0.5:
        return inp.array(array, order=rng.choice(["C", "F"]))
    step = rng.choice([2, -1, -3])
    room = np.zeros((*array.shape[:-1], array.shape[-1] * abs(step)), array.dtype)
    room[..., ::step] = array
    return inp.array(room)[..., ::step]


def check(ours, formula, operands):
    """That `ours()` gives the formula's bits, or its class of error. Gives whether no plan ran."""
    try:
        wanted = isobit.evaluate(formula, dict(zip("abc", operands, strict=False)), device="cpu")
    except FAULTS as error:
        with pytest.raises(type(error)):
            np.asarray(ours())
        return False
    runs = _arrays.statistics()["runs"]
    try:
        assert_same(ours(), wanted)
    except (AssertionError, *FAULTS) as error:
        raise AssertionError(f"{formula} of {operands!r}") from error
    return _arrays.statistics()["runs"] == runs


def test_every_elementwise_function():
    rng = np.random.default_rng(SEED)
    rows = {name: ARITIES.get(parameters) for _, name, parameters in _native.signatures()}
    x = np.ones(2, "i1")
    functions = []
    for name, arity in rows.items():
        if not name.isidentifier():
            continue
        formula = f"{name}({', '.join('abc'[: arity or 0])})"
        try:
            if isobit.evaluate(formula, dict.fromkeys("abc", x)).shape == x.shape:
                functions.append((name, formula, arity))
        except FAULTS:
            continue
    assert len(functions) > 150
    short = 0
    count = int(12 * SCALE * len(functions))
    for case in range(count):
        name, formula, arity = functions[case % len(functions)]
        shape = SHAPES[rng.integers(len(SHAPES))]
        dtype = rng.choice(TYPES)
        operands = [values(rng, dtype, shape)]
        for _ in range(arity - 1):
            own = shape[rng.integers(len(shape) + 1) :] if rng.random() < 0.5 else shape
            other = values(rng, dtype if rng.random() < 0.6 else rng.choice(TYPES), own)
            weak = WEAK[rng.integers(len(WEAK))]
            # Some powers by weak numbers are other functions, as in NumPy.
            is_weak = rng.random() < 0.35 and not (name == "pow" and weak in (-1, 1))
            operands.insert(rng.integers(len(operands) + 1), weak if is_weak else other)
        given = [laid_out(rng, x) if isinstance(x, np.ndarray) else x for x in operands]
        given = [x[()] if isinstance(x, inp.ndarray) and not x.ndim else x for x in given]
        short += check(lambda: _arrays.call(name, *given), formula, operands)  # noqa: B023
    assert short > count // 2


def test_operators_of_scalars():
    rng = np.random.default_rng(SEED)
    for _ in range(int(4000 * SCALE)):
        symbol = rng.choice(list(OPERATORS))
        first = values(rng, rng.choice(TYPES), ())
        second = values(rng, first.dtype if rng.random() < 0.5 else rng.choice(TYPES), ())
        operands = [first, WEAK[rng.integers(len(WEAK))] if rng.random() < 0.4 else second]
        operands = operands[:: rng.choice([1, -1])]
        given = [inp.array(x)[()] if isinstance(x, np.ndarray) else x for x in operands]
        check(lambda: OPERATORS[symbol](*given), f"a {symbol} b", operands)  # noqa: B023


def terms(rng, dtype, shape):
    """Any bits; or numbers of many sizes; or few, whose sums cancel and tie."""
    kind = rng.integers(3) if dtype in ("float32", "float64") else 0
    if kind == 0:
        return values(rng, dtype, shape)
    if kind == 1:
        return awkward(shape, dtype, rng.integers(1 << 30))
    half = np.finfo(dtype).eps / 2
    return rng.choice(np.array([1, -1, half, half**2, half**3, 3, 0], dtype), shape)


@pytest.mark.parametrize(
    "name", "sum mean nrm2 var std max min argmax argmin any all count_nonzero".split()
)
def test_reductions(name):
    rng = np.random.default_rng(SEED)
    shapes = [(1,), (2,), (3,), (7,), (31,), (32,), (128,), (129,), (4096,), (4097,)]
    shapes += [(4, 4), (64, 2), (65, 3), (9, 256), (3, 257), (2, 3, 5), (0, 3)]
    short = 0
    count = int(150 * SCALE)
    for _ in range(count):
        shape = shapes[rng.integers(len(shapes))]
        x = terms(rng, rng.choice([*TYPES, *["float32", "float64"] * 8]), shape)
        options = {"axis": [None, 0, -1, (0, 2), (0, 0)][rng.integers(2 + len(shape))]}
        options |= {"keepdims": bool(rng.integers(2))}
        options |= {"ddof": int(rng.integers(3))} if name in ("var", "std") else {}
        formula = f"{name}(a, {', '.join(f'{key}={value}' for key, value in options.items())})"
        given = laid_out(rng, x)
        short += check(lambda: _arrays.call(name, given, **options), formula, [x])  # noqa: B023
    assert short > count // 4


def test_products():
    rng = np.random.default_rng(SEED)
    shapes = [((k,), (k,)) for k in (0, 1, 2, 3, 8, 33, 2048, 2049, 65536, 65537)]
    for m, k, n in [
        (1, 1, 1),
        (4, 4, 4),
        (3, 40, 1),
        (1, 7, 9),
        (5, 0, 2),
        (3, 4100, 2),
        (33, 32, 33),
    ]:
        shapes += [((m, k), (k, n)), ((m, k), (k,)), ((k,), (k, n))]
    cases = [(pair, dtype) for pair in shapes for dtype in [*TYPES[:6], "float16", "complex64"]]
    cases += [(((128, 128), (128, n)), "float32") for n in (128, 129)]
    cases += [(((2048, n), (n,)), "float32") for n in (2048, 2049)]
    short = 0
    for pair, dtype in cases:
        operands = [terms(rng, dtype, shape) for shape in pair]
        if rng.random() < 0.3:
            operands[0] = terms(rng, rng.choice(TYPES), pair[0])
        if dtype.startswith("complex") and rng.random() < 0.7:
            operands = [(rng.normal(size=(*shape, 2)) @ [1, 1j]).astype(dtype) for shape in pair]
        a, b = (laid_out(rng, x) for x in operands)
        _arrays.compute(a, b)
        short += check(lambda: a @ b, "a @ b", operands)  # noqa: B023
    assert short > len(cases) // 3


def test_a_loop_whose_slices_grow_makes_no_plan():
    x = inp.array(np.linspace(0.1, 0.2, 300))
    before = _arrays.statistics()["plans_made"]
    for k in range(1, 300):
        x[k] = x[:k] @ x[:k][::-1] / x[:k].sum() + x[:k].max() - x[:k].mean()
        x[:k] += 1e-3 * x[:k][::-1] ** 2
    assert _arrays.statistics()["plans_made"] == before


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("symbol", "+-*/")
def test_arithmetic_on_lines(symbol, dtype):
    rng = np.random.default_rng(SEED)
    plain = OPERATORS[symbol]
    in_place = getattr(operator, f"i{plain.__name__}")
    numbers = [3, 2**24 + 1, 2**53 + 1, 0.1, 1e300, -np.nan]
    numbers += [values(rng, other, ())[()] for other in ("f4", "f8", "i2", "i8")]
    lengths = [0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 100, 2048, 2049]
    for shape in [*((length,) for length in lengths), (3, 7), (2, 1, 5)]:
        x, y = (values(rng, dtype, shape) for _ in "xy")
        number = numbers[rng.integers(len(numbers))]
        ours = inp.array(number)[()] if isinstance(number, np.generic) else number
        check(lambda: plain(laid_out(rng, x), laid_out(rng, y)), f"a {symbol} b", [x, y])  # noqa: B023
        check(lambda: in_place(laid_out(rng, x), laid_out(rng, y)), f"a {symbol} b", [x, y])  # noqa: B023
        check(lambda: plain(laid_out(rng, x), number), f"a {symbol} b", [x, number])  # noqa: B023
        check(lambda: plain(ours, laid_out(rng, x)), f"a {symbol} b", [number, x])  # noqa: B023
    x = values(rng, dtype, (60,))
    for source in np.s_[10:30], np.s_[9:29], np.s_[29:49], np.s_[30:50], np.s_[29:9:-1]:
        whole = inp.array(x)
        check(lambda: in_place(whole[10:30], whole[source]), f"a {symbol} b", [x[10:30], x[source]])  # noqa: B023
        assert_same(whole[30:], x[30:])


def test_long_slices_that_grow_are_not_recorded_and_have_numpys_bits():
    def run(x):
        waited = []
        for k in range(2100, 2400):
            scaled = 1e-3 * x[:k][::-1]
            waited.append(_arrays.is_pending(scaled))
            x[:k] += scaled
        return x, waited

    got, waited = run(inp.array(awkward(2400)))
    assert_same(got, run(awkward(2400))[0])
    assert 0 < sum(waited) < 40
    for _ in range(300):
        _arrays.compute(got * 2.0)
    assert _arrays.is_pending(got * 2.0)


def test_memory_that_is_still_in_use_is_not_given_to_a_later_result():
    x = inp.arange(40.0)
    holders = [lambda a: a[:], lambda a: a.copy(), np.asarray, memoryview, np.from_dlpack]
    held = [holder(x + 1.0) for holder in holders]
    waiting = (x + 1.0) + inp.zeros((100, 1))
    assert [float((x * 0.0)[1]) for _ in range(20)] == [0] * 20
    for each in [*held, waiting[7]]:
        assert_same(each, np.arange(1.0, 41.0))


def test_slices_are_clipped_as_numpys_are():
    x = np.arange(12).reshape(3, 4)
    ours = inp.array(x)
    bounds = [None, True, *range(-5, 6), inp.int8(-2), np.uint8(2), 2**63 - 1, -(2**63), 2**70]
    for part in [slice(start, stop) for start in bounds for stop in bounds]:
        assert_same(ours[part], x[part])
        assert_same(ours[1, part], x[1, part])


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "float64", "complex128"])
def test_masks_of_every_density_select_what_numpys_do(dtype):
    rng = np.random.default_rng(SEED)
    for size in 4096, 4097, 20_031:
        x = values(rng, dtype, (size,))
        for density in 0, 0.002, 0.035, 0.05, 0.5, 0.99, 1:
            flags = (rng.random(size) < density) * rng.choice(np.uint8([1, 2, 128, 255]), size)
            assert_same(inp.array(x)[inp.array(flags).view(bool)], x[flags != 0])


def test_short_rows_of_one_value_are_broadcast():
    for rows, columns in [(1, 8), (2, 3), (5, 7), (40, 8), (40, 9), (1000, 2)]:
        x, y = awkward((rows, 1)), awkward((columns,), seed=2)
        assert_same(inp.array(x) * inp.array(y), x * y)
