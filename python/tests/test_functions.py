"""Functions called directly, their stubs, accumulators and layouts."""

import ast
import inspect
import math
import pickle
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from support import assert_same, awkward

import isobit
from isobit import _native

PACKAGE = Path(isobit.__file__).parent


def test_a_function_takes_arguments_as_in_a_formula():
    x = np.arange(24.0).reshape(2, 3, 4)
    assert_same(isobit.sum(awkward(999)), math.fsum(awkward(999)))
    assert_same(isobit.sum(x, axis=(0, 2), keepdims=True), x.sum((0, 2), keepdims=True))
    assert_same(isobit.max(x, axis=np.int64(1)), x.max(1))
    assert_same(isobit.clip(x, None, max=5), x.clip(None, 5))
    assert_same(isobit.var([1, 2, 3], ddof=1), 1.0)
    assert_same(isobit.sqrt(x, out=np.empty(x.shape), device="cpu"), np.sqrt(x))
    assert_same(isobit.divmod(x, 5), np.divmod(x, 5))
    assert pickle.loads(pickle.dumps(isobit.sum)) is isobit.sum
    with pytest.raises(TypeError, match="positional"):
        isobit.sum(x, 0, True)
    with pytest.raises(TypeError, match="no parameter `axes`"):
        isobit.sum(x, axes=0)


def test_every_function_is_here_and_gives_all_its_results():
    names = [name for name, _, _ in _native.signatures() if name.isidentifier()]
    pairs = 0
    for name in names:
        function = getattr(isobit, name)
        parameters = inspect.signature(function).parameters.values()
        required = [each for each in parameters if each.default is each.empty]
        operands = dict.fromkeys("abcd"[: len(required)], np.ones(2))
        try:
            both = isobit.evaluate(f"p, q = {name}({', '.join(operands)})", operands)
        except (TypeError, ValueError):
            continue
        assert_same(function(*operands.values())[1], both["q"])
        pairs += 1
    assert pairs >= 7


def _declared(stub):
    """The parameters of each function of a stub, without `self`, and each class's members."""
    found = {}
    for node in ast.parse((PACKAGE / stub).read_text()).body:
        if isinstance(node, ast.FunctionDef):
            listed = (*node.args.args, node.args.vararg, *node.args.kwonlyargs)
            found[node.name] = [each.arg for each in listed if each]
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            found[node.name] = sorted(each.name for each in node.body if _is_public(each))
    return found


def _is_public(node):
    return isinstance(node, ast.FunctionDef) and not node.name.startswith("_")


def test_the_stub_of_the_functions_is_in_step():
    options = list(inspect.signature(isobit.evaluate).parameters)[2:]
    options.remove("group_by")
    declared = {name: names + options for name, names in _declared("functions.pyi").items()}
    actual = {name: getattr(isobit, name) for name in isobit.functions.__all__}
    wanted = {name: list(inspect.signature(each).parameters) for name, each in actual.items()}
    assert declared == wanted, "run `python -m tools.stubs`"


def test_the_stub_of_the_native_module_is_in_step():
    def describe(value):
        if isinstance(value, type):
            return sorted(name for name in vars(value) if not name.startswith("_"))
        return list(inspect.signature(value).parameters)

    public = {name: value for name, value in vars(_native).items() if callable(value)}
    assert _declared("_native.pyi") == {name: describe(value) for name, value in public.items()}
    assert all(getattr(isobit, name).__doc__ for name in isobit.__all__)


def test_accumulators_merge_exactly_and_pickle():
    x = awkward(1000)
    pieces = [pickle.dumps(isobit.Accumulator(piece)) for piece in np.split(x, [0, 7, 500])]
    total = sum(map(pickle.loads, reversed(pieces)), isobit.Accumulator())
    exact = list(map(Fraction, x))
    mean = sum(exact) / 1000
    assert (total.count, total.sum(), total.mean()) == (1000, float(sum(exact)), float(mean))
    assert total.var(ddof=1) == float(sum((each - mean) ** 2 for each in exact) / 999)
    assert (total.std(), total.nrm2()) == (isobit.std(x), isobit.nrm2(x))
    assert isobit.Accumulator([1.0, 2**-24, 2**-60]).sum(np.float32) == 1 + 2**-23
    assert isobit.Accumulator([1.0, np.nan]).without_nan().mean() == 1


def test_an_accumulator_takes_products_and_long_arrays():
    products = isobit.Accumulator()
    products.add_products([1e200, 3.0, -1e200], [1e200, 5.0, 1e200])
    assert products.sum() == 15
    rows = isobit.Accumulator(np.broadcast_to([1.0, 2.0, 4.0], (1_500_001, 3)))
    assert (rows.count, rows.sum()) == (4_500_003, 10_500_007)
    with pytest.raises(ValueError, match="damaged"):
        isobit.Accumulator.from_bytes(products.to_bytes()[:-1])
    with pytest.raises(TypeError, match="real"):
        products.add([1j])


def test_layouts_compute_and_draw_themselves():
    composed = isobit.Layout((6, 2), (8, 2)).compose(isobit.Layout("(4,3):(3,1)"))
    assert composed == isobit.layout("((2,2),3):((24,2),8)") == pickle.loads(pickle.dumps(composed))
    assert (composed.size(), composed(1), composed(2, 1)) == (12, 24, 10)
    assert composed.grid().split()[:4] == ["0", "8", "16", "24"]
    assert str(isobit.Layout.of(np.ones((3, 4)).T).slice((2, None))) == "2 + (3):(4)"
    assert isobit.Layout(4).complement(8) == isobit.Layout(2, 4)
    drawing = ElementTree.fromstring(isobit.Layout((8, 6)).zipped_divide([4, 2])._repr_svg_())
    assert {str(offset) for offset in range(48)} <= {each.text for each in drawing.iter()}
    assert isobit.Layout((1000, 1000))._repr_svg_() is None
    with pytest.raises(ValueError, match=r"(?s)compose.*\^"):
        isobit.layout("compose((4,2):(1,10), 6:1)")
