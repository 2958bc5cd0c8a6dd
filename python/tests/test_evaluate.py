"""`evaluate` and `compile` on NumPy arrays. NumPy's exactly rounded operators are the oracle."""

import collections
import itertools
import pickle
import tracemalloc
import weakref

import ml_dtypes
import numpy as np
import pytest
from support import EACH_GPU, assert_same, awkward

import isobit

DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]
OFFSET = 100.0


@pytest.mark.parametrize("dtype", [*DTYPES, np.dtype(ml_dtypes.bfloat16), np.dtype("q")], ids=str)
def test_every_type_goes_in_and_comes_out(dtype):
    x = np.arange(7).astype(dtype)
    assert_same(isobit.evaluate("x + x", {"x": x}), x + x)


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[::-1, 1::3],
        lambda a: a.T,
        lambda a: a[:, None, :],
        lambda a: a[:0],
        lambda a: a[2, 3, ...],
        lambda a: np.broadcast_to(a[0], (5, 400)),
        lambda a: np.lib.stride_tricks.sliding_window_view(a[0], 3),
        lambda a: a.reshape(2, 3, 5, 10, 2, 200).transpose(3, 0, 5, 1, 4, 2),
    ],
)
def test_a_view_is_read_and_written_in_place(view):
    x = view(awkward((300, 400)))
    out = np.empty(x.shape)
    isobit.evaluate("x*3 + 1", out=out)
    tracemalloc.start()
    isobit.evaluate("x*3 + 1", out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000
    assert_same(out, x * 3 + 1)


def test_unaligned_and_big_endian_arrays_work_as_inputs_and_as_out():
    record = np.zeros(9, [("pad", "u1"), ("odd", "f8"), ("big", ">f8"), ("text", "S7")])
    record["odd"] = np.arange(9)
    big = record["big"]
    assert isobit.evaluate("odd * 2", record, out=big) is big
    isobit.evaluate("big + odd", record, out=record["odd"])
    assert record["odd"].tolist() == list(range(0, 27, 3))
    half_steps = np.zeros(4, [("z", "c16"), ("pad", "f8")])
    half_steps["z"] = [1j, 2, 3j, 4]
    assert_same(isobit.evaluate("z + z", half_steps), half_steps["z"] * 2)


def test_a_result_follows_fortran_order():
    x = np.asfortranarray(awkward((4, 5)))
    assert isobit.evaluate("x + 1").flags.f_contiguous
    assert isobit.evaluate("x + y", {"x": x, "y": x.copy("C")}).flags.c_contiguous


def test_python_numbers_are_weak_and_numpy_scalars_are_strong():
    x = np.arange(3, dtype=np.float32)
    for k in (0.1, 7, True, 2**70, np.float64(0.1), np.float16(0.1), np.int64(7), np.array(0.1)):
        assert_same(isobit.evaluate("x * k"), x * k)
    assert_same(isobit.evaluate("x + k", {"x": x, "k": 2j}), x + 2j)


def test_names_come_from_the_callers_frame_or_from_mappings():
    x = np.arange(3.0)
    assert_same(isobit.evaluate("x + OFFSET + pi"), x + OFFSET + np.pi)
    assert_same(isobit.evaluate("x * e", collections.ChainMap({"e": 2}, {"x": x})), x * 2)
    assert_same(isobit.evaluate("x * k", [{"k": 3}, {"x": [1, 2], "k": 5}]), [3, 6])
    with pytest.raises(NameError, match="OFFSET"):
        isobit.evaluate("x + OFFSET", {"x": x})


def test_a_call_keeps_no_array_alive():
    x, out = np.arange(3.0), np.empty(3)
    references = weakref.ref(x), weakref.ref(out)
    isobit.evaluate("x + 1", out=out)
    del x, out
    assert [reference() for reference in references] == [None, None]


def test_several_outputs_are_a_dict():
    x, total = np.arange(4.0), np.empty(())
    results = isobit.evaluate("_t = x + 1; twice = 2*_t; total = sum(_t)", out={"total": total})
    assert list(results) == ["twice", "total"] and results["total"] is total
    assert (results["twice"].tolist(), total) == ([2, 4, 6, 8], 10)
    first = np.empty(4)
    assert isobit.evaluate("a = x; b = -x", out=(first, None))["a"] is first
    assert_same(first, x)


def test_out_may_overlap_an_input_and_is_broadcast_into():
    x = np.arange(2000.0)
    wanted = x[::-1] + x
    isobit.evaluate("x + y", {"x": x, "y": x[::-1]}, out=x)
    assert_same(x, wanted)
    assert isobit.evaluate("x", {"x": [1, 2]}, out=np.empty((2, 2))).tolist() == [[1, 2]] * 2


@pytest.mark.parametrize("casting", ["no", "equiv", "safe", "same_kind", "unsafe"])
def test_casting_is_numpys(casting):
    for source, target in itertools.product(DTYPES[:-2], DTYPES):
        x, out = np.arange(3).astype(source), np.zeros(3, target)
        if np.can_cast(source, target, casting):
            assert_same(isobit.evaluate("x", out=out, casting=casting), x.astype(target))
        else:
            with pytest.raises(TypeError, match="casting"):
                isobit.evaluate("x", out=out, casting=casting)
            assert not out.any()


def test_cached_plans_never_answer_for_other_inputs():
    for _ in range(2):
        for size, dtype, k in itertools.product(range(1, 6), ("f4", "i8"), (2, 3, 0.5, 1.5, True)):
            x = np.arange(size, dtype=dtype)
            assert_same(isobit.evaluate("x * k"), x * k)
    x = np.arange(6.0).reshape(2, 3)
    for axis, keep in itertools.product((0, 1), (False, True)):
        assert_same(isobit.evaluate("sum(x, axis=axis, keepdims=keep)"), x.sum(axis, keepdims=keep))


def test_the_cache_of_formulas_is_bounded():
    first = isobit._native.parse("x + 0")
    assert isobit._native.parse("x + 0") is first
    assert [isobit.evaluate(f"x + {k}", {"x": 1}) for k in range(1, 300)] == list(range(2, 301))
    assert isobit._native.parse("x + 0") is not first


@pytest.mark.parametrize(
    ("text", "kind", "words", "marked"),
    [
        ("x + * 2", SyntaxError, "expected", "*"),
        ("x + smal", NameError, "did you mean `small`", "smal"),
        ("1 + sine(x)", NameError, "did you mean `sin", "sine(x)"),
        ("1 + (x & x)", TypeError, "&", "x & x"),
        ("2 * (x + small)", ValueError, r"\(3,\).*\(2,\)", "x + small"),
        ("-(small + 300)", OverflowError, "300", "small + 300"),
    ],
)
def test_an_error_points_into_the_formula(text, kind, words, marked):
    with pytest.raises(kind, match=words) as caught:
        isobit.evaluate(text, {"x": np.ones(3), "small": np.ones(2, np.int8)})
    *_, quoted, marks = str(caught.value).splitlines()
    assert quoted[marks.index("^") : marks.rindex("^") + 1] == marked


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"local_dict": {"x": "text"}}, TypeError, "`x` holds"),
        ({"local_dict": {"x": None}}, TypeError, "`x` holds NoneType"),
        ({"local_dict": {"x": np.ones(2, "M8[s]")}}, TypeError, "`x` holds datetime64"),
        ({"local_dict": {"x": 10**50}}, OverflowError, "int"),
        ({"local_dict": 5}, TypeError, "mapping or a table"),
        ({"local_dict": {"x": np.broadcast_to(1.0, 1 << 55)}}, MemoryError, "allocate"),
        ({"out": np.broadcast_to(1.0, 3)}, ValueError, "read-only"),
        ({"out": np.empty(4)}, ValueError, r"\(4,\)"),
        ({"out": {"y": np.empty(3)}}, ValueError, "outputs are result"),
        ({"out": (None, None)}, ValueError, "2 arrays"),
        ({"out": np.ma.ones(3)}, TypeError, "MaskedArray"),
        ({"casting": "any"}, ValueError, "same_kind"),
        ({"threads": 0}, ValueError, "at least 1"),
        ({"device": "tpu"}, ValueError, "not a device"),
        ({"device": "cuda:99"}, RuntimeError, "cannot be used"),
    ],
)
def test_a_bad_argument_is_named(options, kind, words):
    with pytest.raises(kind, match=words):
        isobit.evaluate("x + 1", **{"local_dict": {"x": np.ones(3)}} | options)


@pytest.mark.parametrize("kind", ["cpu", *EACH_GPU])
def test_every_device_gives_the_same_bits(kind, monkeypatch):
    text, x = "y = exp(-abs(x)) * x; s = sum(y)", awkward(100_001, np.float32)
    wanted = isobit.evaluate(text, {"x": x}, device="cpu:scalar", threads=1)
    cpus = [name for name in isobit.devices() if name.startswith("cpu")]
    for device in cpus if kind == "cpu" else [kind]:
        for name, result in isobit.evaluate(text, device=device, threads=3).items():
            assert_same(result, wanted[name])
    monkeypatch.setenv("ISOBIT_DEVICE", "tpu")
    with pytest.raises(ValueError, match="tpu"):
        isobit.evaluate(text)
    assert_same(isobit.evaluate(text, device="cpu")["s"], wanted["s"])


def test_a_compiled_kernel_takes_names_in_every_way_and_pickles():
    kernel = isobit.compile("y = x * k", device="cpu", threads=1)
    assert (kernel.text, kernel.names, kernel.outputs) == ("y = x * k", ("x", "k"), ("y",))
    x, k = np.arange(3.0), 2
    for result in kernel(), kernel(x=x, k=k), kernel({"x": x, "k": 5}, k=k):
        assert_same(result, x * k)
    assert_same(pickle.loads(pickle.dumps(kernel))({"x": x, "k": k}, out=np.empty(3)), x * k)


def test_relaxed_mode_is_a_choice_of_each_call():
    x = np.linspace(-5, 5, 5000)
    strict, relaxed = isobit.evaluate("exp(x)"), isobit.evaluate("exp(x)", relaxed=True)
    assert 0 < np.abs(strict.view(np.int64) - relaxed.view(np.int64)).max() <= 5
    assert_same(isobit.compile("exp(x)", relaxed=True)(x=x), relaxed)


def test_a_kernel_explains_itself():
    kernel = isobit.compile("sqrt(x) * k", device="cpu")
    source = kernel.explain({"x": np.ones(5, np.float32)}, k=2.0)
    assert "elementwise over (5,)" in source and "for OpenCL and CUDA" in source
    assembly = kernel.explain(x=[1.0, 2.0], k=2.0, assembly=True)
    assert "vsqrtpd" in assembly or "fsqrt" in assembly
