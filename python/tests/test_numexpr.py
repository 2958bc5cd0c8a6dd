"""`isobit.numexpr` beside numexpr itself, and as pandas' engine."""

import itertools

import numexpr
import numpy as np
import pytest
from support import assert_same, in_new_interpreter

import isobit.numexpr as ours

UNARY = (
    "sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arctanh sqrt exp expm1 log log1p log2 "
    "log10 abs sign ceil floor round trunc isnan isinf isfinite signbit real imag conj copy "
    "ones_like sum prod min max - ~"
).split()
WITH_LITERALS = (
    "x+2 x*2.0 x/2 x**2 x**0.5 x**1.3 2**x x//2 x>0.3 x*cos(3) x+2**40 x+1j x.imag".split()
)
BINARY = [
    *(f"x {symbol} y" for symbol in "+ - * / // % ** << >> & | ^ < ==".split()),
    *(f"{name}(x, y)" for name in "arctan2 hypot fmod copysign nextafter maximum minimum".split()),
    "where(x == y, x, y)",
    "complex(x, y)",
]
OPERANDS = [np.array([1, 2, 7], code) for code in ("i2", "u4", "i4", "i8")]
OPERANDS += [np.array([0.25, 0.5, 0.875], code) for code in ("f2", "f4", "f8")]
OPERANDS += [np.array([0.5 + 1j, 0.25 - 2j, 3j + 1], code) for code in ("c8", "c16")]


def assert_agree(expression, **names):
    """Wherever numexpr has an answer, ours has its type and nearly its value."""
    try:
        wanted = numexpr.evaluate(expression, names)
    except (NotImplementedError, TypeError, SystemError):  # The last is its `min` of int32.
        return 0
    got = ours.evaluate(expression, names)
    assert got.dtype == wanted.dtype, (expression, names)
    tolerance = 1e-5 if wanted.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(got, wanted, tolerance, err_msg=f"{expression} {names}")
    return 1


@pytest.mark.parametrize("expression", [*(f"{name}(x)" for name in UNARY), *WITH_LITERALS])
def test_one_operand_is_cast_as_in_numexpr(expression):
    assert sum(assert_agree(expression, x=x) for x in OPERANDS) >= 4


@pytest.mark.parametrize("expression", BINARY)
def test_two_operands_are_cast_as_in_numexpr(expression):
    pairs = itertools.product(OPERANDS, [*OPERANDS[2:], 3, 0.375])
    assert sum(assert_agree(expression, x=x, y=y) for x, y in pairs) >= 12


def test_the_other_entry_points():
    a, out = np.arange(3.0), np.empty(3)
    assert ours.validate("a * 2", out=out) is None
    a += 1
    assert ours.re_evaluate() is out and out.tolist() == [2, 4, 6]
    assert isinstance(ours.validate("a + missing"), KeyError)
    assert isinstance(ours.validate("a + b", {"a": a, "b": np.ones(2)}), ValueError)
    compiled = ours.NumExpr("b - a", [("b", float), ("a", np.int32)])
    assert_same(compiled(np.float32([1.5]), np.int16([1])), np.float32([0.5]))
    with pytest.raises(TypeError, match="`b`"):
        compiled(a, np.int16([1]))
    assert ours.evaluate("max(x)", {"x": [1.0, np.nan]}) == 1
    before = ours.set_num_threads(1)
    assert (ours.set_num_threads(before), ours.set_num_threads(10**6)) == (1, -1)


@pytest.mark.parametrize(
    ("expression", "kind", "words"),
    [
        ("s == b'a'", NotImplementedError, "byte strings"),
        ("x == b'a'", NotImplementedError, "byte strings"),
        ("x << x", NotImplementedError, "float64"),
        ("x[0]", ValueError, "forbidden"),
        ("x.sum()", ValueError, "forbidden"),
        ("0 < x < 1", TypeError, "`&`"),
        ("open(x)", TypeError, "no function"),
        ("sum(x) + 1", RuntimeError, "outermost"),
        ("9**9**9", OverflowError, "too large"),
        ("m + 1", ValueError, "masked"),
    ],
)
def test_what_is_out_of_scope_says_so(expression, kind, words):
    names = {"x": np.ones(2), "s": np.array([b"a"]), "m": np.ma.masked_all(2)}
    with pytest.raises(kind, match=words):
        ours.evaluate(expression, names)


def test_the_tree_is_out_of_scope():
    with pytest.raises(NotImplementedError, match="`E` tree"):
        ours.E.a + 1


@pytest.mark.parametrize(
    "start",
    [
        "ne.install(); import pandas as pd",
        "import pandas as pd; ne.install()",
        "sys.modules['numexpr'] = None; import pandas as pd; ne.install()",
    ],
    ids=["before pandas", "after pandas", "without numexpr"],
)
def test_one_call_makes_it_pandas_engine(start):
    script = f"""
import sys, isobit, isobit.numexpr as ne, numpy as np
{start}
calls, evaluate = [], isobit.evaluate
isobit.evaluate = lambda *a, **k: calls.append(a) or evaluate(*a, **k)
frame, k = pd.DataFrame({{"a": np.arange(1_000_001), "b c": 0.5}}), 3
print(frame.eval("a * `b c` + @k").equals(pd.Series(frame.a.to_numpy() / 2 + 3)), len(calls))
print(frame.query("1 < a < 5 and not a == @k").a.tolist(), len(calls))
print((frame.a + frame.a).iloc[-1], len(calls))
"""
    assert in_new_interpreter(script).splitlines() == ["True 1", "[2, 4] 2", "2000000 3"]
