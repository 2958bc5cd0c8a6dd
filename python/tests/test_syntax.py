"""Indices, attributes, lists, texts and lambdas, against Python's reading of the same text."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from support import assert_same

import isobit
import isobit.dask
from isobit import _native
from isobit._terms import Terms

NAMES = {
    "x": np.arange(24.0).reshape(2, 3, 4) ** 2,
    "v": np.array([3, 1, 4, 1, 5, 9, 2], np.float32),
    "i": np.array([2, -1, 0]),
    "k": 2,
}
FORMULAS = [
    "v[1:] - v[:-1]",
    "v[k] + v[-k] + v[k:][0] + v[len(v) // 2]",
    "v[np.argmax(v)] * v[i] + v[i + 1][::-1]",
    "v[[0, 2]] + v[[[1], [3]]]",
    "v[[]]",
    "x[(1, 2)] + x[1][2] - x[1, 2, ...]",
    "-x[0] ** 2",
    "(x + 1)[..., None, 1:-1].T",
    "x.mT[:, ::-2]",
    "x[:, np.newaxis] * np.pi",
    "(v * 1j + 1).imag + v.real",
    "v / len(v) + x.size + x.ndim + x.shape[-1] + len(x.shape)",
    "np.reshape(x, x.shape[::-1])",
    "x.reshape(6, -1).sum(0) + np.max(x, 1).min(0) + x.mean((0, 1))",
    "np.cumsum(x, 1).transpose(2, 0, 1).flatten()",
    "v.max(0) + np.linalg.norm(v[:1])",
    "x.astype(np.int32) + x.astype('uint16') + x.astype(v.dtype)",
    "np.array([[1, 2.5], [k, 4]], dtype=float)",
    "x * [1, 2, 3, 4] + np.sum([v, v * 2], 0)[:4]",
    "np.concatenate([[1, 2], i])",
    "np.divmod(v, 2)[1]",
    "np.array([True, False, True, True, False])[i]",
    f"np.array({list(range(150))}) * 1j",
]


@pytest.mark.parametrize("text", FORMULAS, ids=lambda text: text[:40])
def test_a_formula_reads_as_in_python(text):
    wanted = np.asarray(eval(text, {"np": np, **NAMES}))
    assert_same(isobit.evaluate(text, NAMES), wanted)
    chunked = NAMES | {name: da.from_array(NAMES[name], chunks=2) for name in "xvi"}
    assert_same(isobit.dask.evaluate(text, chunked).compute(scheduler="sync"), wanted)


def random_index(rng, shape):
    """The text of an index, and the arrays that it names."""
    names = {}
    common = tuple(rng.integers(0, 4, rng.integers(3)))

    def item(length):
        kind = rng.integers(4) if length else 0
        if kind < 2:
            start, stop = (rng.choice(["", rng.integers(-7, 7)]) for _ in "ab")
            return f"{start}:{stop}:{rng.choice(['', 1, 2, -1, -3])}"
        if kind == 2:
            return str(rng.integers(-length, length))
        own = [extent if rng.integers(3) else 1 for extent in common[rng.integers(2) :]]
        names[f"i{len(names)}"] = rng.integers(-length, length, own).astype(
            rng.choice(["i1", "i8"])
        )
        return f"i{len(names) - 1}"

    before, after = sorted(rng.integers(len(shape) + 1, size=2))
    items = [item(length) for length in shape[:before]]
    if rng.integers(2) or not items:
        items += ["...", *map(item, shape[after:])]
    for _ in range(rng.integers(3)):
        items.insert(rng.integers(len(items) + 1), "None")
    return ", ".join(items), names


def test_random_indices_are_numpys():
    rng = np.random.default_rng(19)
    for case in range(600):
        shape = rng.integers(0 if case % 10 == 0 else 1, 5, rng.integers(1, 5))
        x = (rng.normal(size=shape[::-1]) * 99).astype(rng.choice(["f8", "f2", "i2", "c8", "?"])).T
        index, names = random_index(rng, x.shape)
        text = f"{rng.choice(['x', '(x + x)', 'x[::-1]'])}[{index}]"
        wanted = np.asarray(eval(text, {"x": x, **names}))
        assert_same(isobit.evaluate(text, {"x": x, **names}), wanted)
        if case % 5 == 0:
            lazy = isobit.dask.evaluate(text, {"x": da.from_array(x, chunks=2), **names})
            assert_same(lazy.compute(scheduler="sync"), wanted)


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("v[7]", IndexError, "index 7 is out of range for the 7 positions of `v`"),
        ("x[0, i + 1]", IndexError, "out of range for the 3 positions"),
        ("v[0, 0]", IndexError, "1 axes, but is given 2"),
        ("x[..., 0, ...]", IndexError, "only one"),
        ("x.shape[3]", IndexError, "3 items"),
        ("x[[0, 1], i]", ValueError, "broadcast together"),
        ("v[v > 2]", TypeError, "mask.*where"),
        ("v[1.0]", TypeError, "integers"),
        ("v[argmax(v):]", TypeError, "arange"),
        ("v[::0]", ValueError, "step"),
        ("v[0] = 1", SyntaxError, "scatter"),
        ("Sepal.Length", SyntaxError, "backticks"),
        ("np.random.normal(0, 1)", SyntaxError, "seed"),
        ("np.add.reduce(v)", SyntaxError, "`add` has no functions"),
        ("v + 'a'", TypeError, "text"),
        ("v + 'a", SyntaxError, "never closed"),
        ("max(v - 3, 0)", TypeError, "`maximum`"),
        ("min(x, x)", TypeError, "`minimum`"),
        ("v * [[1, 2], [3]]", ValueError, "one shape"),
        ("sincos(v) + 1", TypeError, "2 values"),
        ("exp(lambda a: a)", TypeError, "lambda"),
        ("exp(lambda a, a: a)", SyntaxError, "two parameters"),
        ("_a = [1]" + "; _a = [_a, _a]" * 40 + "; _a", ValueError, "items of lists"),
        ("_a = [1]" + "; _a = [_a]" * 70 + "; _a", ValueError, "nest more than 64"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_mistake_is_named(text, kind, words):
    with pytest.raises(kind, match=words):
        isobit.evaluate(text, NAMES)


@pytest.mark.parametrize("name", ["fit", "sod", "dst", "cov", "cross", "kron"])
def test_an_unrelated_name_is_not_suggested(name):
    with pytest.raises(NameError, match=f"unknown function `{name}`\n"):
        isobit.evaluate(f"{name}(v)", NAMES)


def test_names_of_modules_and_lambda_can_be_inputs():
    names = {"lambda": 2, "fft": np.ones((1, 2)), "np": 3}
    assert_same(isobit.evaluate("lambda * fft.T + np", names), np.full((2, 1), 5.0))


def test_a_lambda_keeps_its_parameters_and_captures_the_rest():
    formula = _native.parse("f(lambda a, x: g(lambda b: a * b + y, x - mean(z), 'c\\''), x)")
    assert formula.names == ["y", "z", "x"]
    terms = Terms(formula)
    [(kind, (arity, _, _), captures)] = [row for row in terms.rows if row[0] == "lambda"]
    assert (arity, [terms.rows[part][1] for _, part in captures]) == (2, ["y", "mean", "c'"])
    inputs = {term for term, row in enumerate(terms.rows) if row[0] == "name"}
    text, leaves = terms.formula(terms.roots[0], inputs)
    assert sorted(_native.parse(text).names) == sorted(leaves)


def test_direct_calls_take_lists():
    x, v = NAMES["x"], NAMES["v"]
    assert_same(isobit.concatenate([v, [1, 2]]), np.concatenate([v, [1, 2]]))
    assert_same(isobit.stack([[1, 2], [3, 4]], 1), np.stack([[1, 2], [3, 4]], 1))
    assert_same(isobit.reshape(x, [6, np.int64(4)]), x.reshape(6, 4))
    assert_same(isobit.transpose(x, np.array([2, 0, 1])), x.transpose(2, 0, 1))
    assert_same(isobit.pad(x[0], [[1, 0], [0, 2]]), np.pad(x[0], [[1, 0], [0, 2]]))
    assert_same(isobit.sum(x, [0, 2]), x.sum((0, 2)))
    assert_same(isobit.max(v, 0), v.max())
    assert_same(isobit.astype((1, 2), np.float32), np.float32([1, 2]))
    for each in (x, v, x[0], v[0], x):
        assert isobit.shape(each) == each.shape


def test_labels_follow_indices():
    a = pd.Series([1.0, 2.0, 4.0], list("abc"))
    b = pd.Series([1.0, 2.0, 4.0], list("cab"))
    names = {"a": a, "b": b}
    assert_same(
        isobit.evaluate("a[:, None] * b[None, :] + a[0] / len(b)", names)[0], a.values + 1 / 3
    )
    for text in ["a[1:] - b[:-1]", "a[:] + b", "sum([a, b], 0)"]:
        with pytest.raises(ValueError, match="different indexes"):
            isobit.evaluate(text, names)
