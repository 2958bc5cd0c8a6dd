"""Random programs of views, aliasing and writes in place, against NumPy.

Elements are small whole numbers or halves, so every sum is exact and NumPy's bits are ours, but for
the signs of zeros. Arrays are large enough to be recorded, and their slices small enough to be not.
"""

import random

import numpy
import pytest
from support import DEVICES, SCALE, SEED, assert_same

import isobit.numpy
from isobit.numpy import fusion

SHAPES = [(64, 64), (64, 64), (100, 100), (5000,), (16, 20, 16), (4, 1200), (6, 6)]
DTYPES = ["float64", "float64", "float64", "float32", "int64", "int32", "complex128"]
NAMES = "abcdef"
STATEMENTS = 40
LARGEST = 200
"""A variable with a larger element is reduced, which keeps sums of products exact in float32."""


class Writer:
    """Writes a program statement by statement, and runs it in NumPy to know what may follow."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.names = {"np": numpy, "numpy": numpy, "seen": [], "place": {}}
        self.shape = self.random.choice(SHAPES)
        self.dtype = self.random.choice(DTYPES)
        for name in NAMES:
            self.run(f"{name} = {self.new_array()}")
        for _ in range(STATEMENTS):
            self.statement()
            self.keep_small()

    def run(self, line):
        exec(line, self.names)
        self.lines.append(line)

    def value(self, text):
        return eval(text, self.names)

    def new_array(self):
        dtype = self.dtype if self.random.random() < 0.8 else self.random.choice(DTYPES)
        numbers = (
            f"numpy.random.default_rng({self.random.randrange(99)}).integers(-4, 5, {self.shape})"
        )
        order = self.random.choice("CCCF")
        return self.random.choice(
            [
                f"np.array({numbers}, dtype='{dtype}', order='{order}', **place)",
                f"np.array({numbers}, dtype='{dtype}', **place) + 1",
                f"np.zeros({self.shape}, '{dtype}', order='{order}', **place)",
            ]
        )

    def cut(self, extent, count):
        """A slice that takes so many positions."""
        step = self.random.choice([1, 1, 1, 1, -1, 2, -2])
        step = step if (count - 1) * abs(step) < extent else 1
        low = self.random.randrange(extent - (count - 1) * abs(step))
        high = low + (count - 1) * abs(step)
        if step > 0:
            return f"{low}:{high + 1}:{step}"
        return f"{high}:{low - 1 if low else ''}:{step}"

    def view(self):
        """Any view of a variable."""
        text = self.random.choice(NAMES)
        for _ in range(self.random.choice([0, 0, 1, 1, 1, 2])):
            array = self.value(text)
            kind = self.random.random()
            if kind < 0.15:
                text += ".T"
            elif kind < 0.25 and array.flags.c_contiguous:
                text += self.random.choice([".reshape(-1)", f".reshape({array.shape[::-1]})"])
            elif kind < 0.3 and array.dtype.kind == "c":
                text += self.random.choice([".real", ".imag"])
            elif kind < 0.4 and array.ndim > 1:
                text += self.random.choice(["[{}]", "[..., -1 - {}]"]).format(
                    self.random.randrange(min(array.shape))
                )
            else:
                counts = [
                    max(1, self.random.choice([n, n, n - 1, n - 2, n - 2, n // 2]))
                    for n in array.shape
                ]
                text += f"[{', '.join(map(self.cut, array.shape, counts))}]"
        return text

    def fitted(self, text, shape):
        """A view of an array that broadcasts to `shape`, if it has one."""
        if self.random.random() < 0.15:
            text += ".T"
        own = self.value(text).shape
        extra = max(0, len(own) - len(shape))
        parts = [str(self.random.randrange(extent)) for extent in own[:extra]]
        for extent, wanted in zip(own[extra:], shape[extra - len(own) :], strict=True):
            count = wanted if extent >= wanted and self.random.random() < 0.95 else 1
            parts.append(
                ":" if count == extent and self.random.random() < 0.8 else self.cut(extent, count)
            )
        return f"{text}[{', '.join(parts)}]"

    def expression(self, shape, depth, near=None):
        """One that broadcasts to `shape`. It often reads the variable `near`."""
        if depth == 0:
            return self.fitted(
                near if near and self.random.random() < 0.5 else self.random.choice(NAMES), shape
            )
        x, y = (self.expression(shape, self.random.randrange(depth), near) for _ in range(2))
        axis = self.random.randrange(self.value(x).ndim)
        forms = [
            f"({x} + {y})",
            f"({x} - {y})",
            f"({x} * {self.random.choice([2, -1, 3])} + {y})",
            f"np.where(({x}).real > 0, {x}, {y})",
            f"({x} + np.sign(({y}).real).sum(axis=-1, keepdims=True))",
            f"({x} - ({x}).real.max(axis={axis}, keepdims=True))",
            f"np.roll({x}, {self.random.randrange(-2, 3)}, {axis})",
            f"({x}).copy()",
            f"({x} * 1.0)",
            self.fitted(f"({self.random.choice(NAMES)} + 1)", shape),
        ]
        return self.random.choices(forms, [4, 4, 4, 2, 1, 1, 1, 1, 1, 2])[0]

    def rolled(self, text):
        for _ in range(self.random.randrange(1, 3)):
            axis = self.random.randrange(self.value(text).ndim)
            text = f"np.roll({text}, {self.random.choice([-1, 1, 2])}, {axis})"
        return text

    def source(self, target):
        """An expression for a view, of a kind that it can hold."""
        array = self.value(target)
        text = self.expression(array.shape, self.random.randrange(4), target[0])
        if not numpy.can_cast(self.value(text).dtype, array.dtype, "same_kind"):
            text = f"({text}).real.astype('{array.dtype}')"
        # Between overlapping vectors of different strides, NumPy reads what it has overwritten.
        if array.ndim == 1 and self.value(text).strides != array.strides:
            text = f"({text}).copy()"
        return text

    def statement(self):
        name = self.random.choice(NAMES)
        view = self.view()
        array = self.value(view)
        element = ", ".join(str(self.random.randrange(extent)) for extent in array.shape)
        number = self.random.randrange(-9, 9)
        match self.random.choices(range(17), [5, 3, 3, 6, 6, 2, 2, 1, 2, 1, 1, 1, 1, 1, 2, 1, 1])[
            0
        ]:
            case 0:
                self.run(
                    f"{name} = {view} + {self.expression(array.shape, self.random.randrange(3))}"
                )
            case 1:
                self.run(f"{name} = {view}")
            case 2:
                self.run(f"{name} = {view}.copy('{self.random.choice('CCK')}')")
            case 3:
                self.run(f"{view}[...] = {self.source(view)}")
            case 4:
                self.run(f"{view}[...] {self.random.choice('+-')}= {self.source(view)}")
            case 5:
                self.run(f"_kept = {self.source(view)}; {view}[...] = _kept; {name} = _kept")
            case 6:
                self.run(f"{view}[{element}] = {number}")
            case 7:
                self.run(f"{view}[...] = {number}")
            case 8:
                self.run(f"seen.append({view}[{element}])")
            case 9:
                self.run(f"seen.append({self.expression(array.shape, 2)})")
            case 10:
                self.run(f"{view}[{view}.real > {number}] = {self.random.randrange(5)}")
            case 11:
                self.run(f"np.subtract({self.source(view)}, {self.source(view)}, out={view})")
            case 12:
                self.run(f"numpy.asarray({view})[{element}] = {number}")
            case 13:
                self.run(f"{name} = {self.new_array()}")
            case 14:
                mask = f"({view} + {self.source(view)}).real > {number // 3}"
                other = f"({self.source(view)} + 0 * {view})"
                again = self.random.choice(["_mask", mask])
                self.run(f"_mask = {mask}; {view}[_mask] = {view}[{again}] * 2 - {other}[_mask]")
            case 15:
                self.run(f"_mask = {view}.real > {number // 3}; seen.append({view}[_mask] + 1)")
                update = self.random.choice(["= seen[-1]", "= seen[-1][::-1]", "+= 1"])
                self.run(f"{view}[_mask] {update}")
            case 16:
                self.run(f"{name} = {view} - {self.rolled(view)} + {self.rolled(f'({view} * 2)')}")

    def keep_small(self):
        for name in NAMES:
            if abs(self.value(name)).max() > LARGEST:
                self.run(f"{name}[...] = {name}.real % 7")


def results(lines, np, **place):
    names = {"np": np, "numpy": numpy, "seen": [], "place": place}
    exec("\n".join(lines), names)
    return [numpy.array(each) for each in (*names["seen"], *(names[name] for name in NAMES))]


def check(seed, **place):
    lines = Writer(seed).lines
    try:
        usual = results(lines, isobit.numpy, **place)
        # Under a log, even a program that is met once is fused.
        with fusion.log():
            fused = results(lines, isobit.numpy, **place)
        with fusion.stepwise():
            forced = results(lines, isobit.numpy, **place)
        for wanted, *ours in zip(results(lines, numpy), fused, forced, usual, strict=True):
            numpy.testing.assert_array_equal(ours[0], wanted, strict=True)
            for other in ours[1:]:
                assert_same(other, ours[0])
    except Exception as error:
        error.add_note("\n".join([f"The program of seed {seed}:", *lines]))
        raise


@pytest.mark.parametrize("batch", range(4))
def test_programs_give_numpys_values_and_the_same_bits_stepwise(batch):
    for index in range(int(10 * SCALE)):
        check(f"{SEED} {batch} {index}")


def test_results_that_share_work_and_each_need_a_cut_are_computed():
    def run(np):
        shared = np.array(numpy.arange(5000.0)) + 1
        costly = [(shared * k + 1) // 3 // 2 % 11 for k in (2, 3)]
        return [np.roll(x, 100) - x.max(keepdims=True) + x + shared for x in costly]

    for got, wanted in zip(run(isobit.numpy), run(numpy), strict=True):
        assert_same(got, wanted)


@pytest.mark.parametrize("seed", ["11 2 34", "12 3 216"])
def test_programs_with_mutual_siblings_and_rolls_of_strided_columns(seed):
    check(seed)


@pytest.mark.parametrize("device", DEVICES)
def test_programs_give_numpys_values_on_a_gpu(device):
    for index in range(max(1, int(SCALE))):
        check(f"{SEED} gpu {index}", device=device)
