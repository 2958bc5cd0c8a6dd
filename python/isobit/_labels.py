"""Following labelled axes through a formula, to see which of them it pairs.

A kernel pairs elements by position. That is right only where the labels agree, so anything else is
refused, except that a series in a matrix product is put in the order of the axis that it meets.
"""

import inspect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from isobit import _axes, _columns, _native, _operands
from isobit._axes import Axes, Axis
from isobit._calls import FUNCTIONS
from isobit._sources import library_of
from isobit._terms import ATTRIBUTES, FIRST_NAMES, Terms

Pair = Callable[[Axis, Axis], None]
"""Called with two axes that the formula pairs."""

_MOVING_PARAMETERS = {"shape", "size", "stride", "width", "start", "indices", "norm"}
_MOVING_FUNCTIONS = set(
    """column_stack convolve correlate diag diagonal diff einsum eye flip hstack identity
    matrix_transpose moveaxis ravel repeat roll squeeze swapaxes tile trace vstack
    argsort bincount histogram sort top_k fftshift ifftshift""".split()
)
"""Functions with one of those parameters, and these, take elements away from their labels."""
_PAIRS = set("divmod fract frexp lgamma_r modf remquo sincos".split())
"""The elementwise functions with two results."""
_LINEAR_ALGEBRA = set(
    "det eigh eigvalsh inv lstsq matrix_rank pinv qr slogdet solve svd svdvals".split()
)


@dataclass(frozen=True)
class Labels:
    """What is known of a term's axes."""

    axes: Axes | None = ()
    """None if not even their number is known."""
    moved: frozenset[Axis] = frozenset()
    """Axes of inputs whose elements it holds in some other arrangement."""
    results: tuple["Labels", ...] = ()
    """Those of each result of a function, if they differ."""

    def sources(self) -> frozenset[Axis]:
        """Every labelled axis that it comes from."""
        return self.moved.union(filter(None, self.axes or ()))


class Tracer:
    """Goes through the terms once, in order, and calls `pair` for the axes that meet.

    With `followed`, the inputs that it names have those axes, and the others have no labels.
    """

    def __init__(
        self,
        formula: _native.Formula,
        values: Sequence[Any],
        pair: Pair,
        followed: dict[str, Axes] | None = None,
    ) -> None:
        self.terms, self.pair = Terms(formula), pair
        self.followed = followed
        self.values = dict(zip(formula.names, values, strict=True))
        self.reordered: dict[str, Any] = {}
        self.found: dict[int, Labels] = {}
        for term in self.terms.reached(self.terms.roots):
            self.found[term] = self._term(term)

    def outputs(self) -> list[Labels]:
        """The labels of the formula's outputs."""
        return [self.found[root] for root in self.terms.roots]

    def _term(self, term: int) -> Labels:
        kind, content, parts = self.terms.rows[term]
        if kind == "name":
            own = self._input(content, self.values[content])
            if self.followed is None or own.axes is None:
                return own
            return Labels(self.followed.get(content, (None,) * len(own.axes)))
        operands = [self.found[part] for _, part in parts]
        if kind == "tuple":
            return Labels(None if any(x.axes != () for x in operands) else (), _sources(operands))
        if kind == "lambda":
            return self._broadcast(operands)
        if kind == "part" and content[0] < len(operands[0].results):
            part: Labels = operands[0].results[content[0]]
            return part
        if kind != "call":
            return operands[0] if operands else Labels()
        if content in ATTRIBUTES:
            return Labels()
        try:
            if content == "[]":
                return self._indexed(parts[0][1], [part for _, part in parts[1:]])
            return self._call(FIRST_NAMES[content], self.terms.arguments(term))
        except (TypeError, LookupError):
            # The call is at fault, which the kernel reports with its place in the text.
            return Labels(None)

    def _input(self, name: str, value: Any) -> Labels:
        if isinstance(value, list | tuple) and _operands.holds_columns(value):
            items = [self._input(f"{name}[{place}]", item) for place, item in enumerate(value)]
            return _with_axes(self._broadcast(items), (0,))
        axes = _axes.axes_of(name, value)
        is_nested = (
            len(axes) < 2 and not _axes.is_dask(value, "Series") and _columns.is_nested(value)
        )
        if axes and not is_nested:
            return Labels(axes)
        if is_nested or isinstance(value, list | tuple | range):
            return Labels(axes + (None,) * (_operands.values(name, value).ndim - len(axes)))
        if _columns.is_column(value):
            return Labels((None,))
        if hasattr(value, "shape"):
            return Labels((None,) * len(value.shape))
        return Labels(() if np.isscalar(value) else None)

    def _setting(self, term: int) -> Any:
        """The value of an argument such as `axis`."""
        kind, content, parts = self.terms.rows[term]
        if kind == "tuple":
            return tuple(self._setting(part) for _, part in parts)
        if kind in ("none", "text"):
            return content
        used = self.terms.reached([term])
        inputs = {x: self.terms.rows[x][1] for x in used if self.terms.rows[x][0] == "name"}
        text, leaves = self.terms.formula(term, inputs)
        values = {name: self.values[inputs[leaf]] for name, leaf in leaves.items()}
        return _native.evaluate(text, values, device="cpu").tolist()

    def _call(self, name: str, given: dict[str, int]) -> Labels:
        parameters = inspect.signature(FUNCTIONS[name]).parameters

        def setting(key: str) -> Any:
            return self._setting(given[key]) if key in given else parameters[key].default

        operands = {
            key: self.found[term] if key in _native.SEQUENCES else self._array(term)
            for key, term in given.items()
            if key not in ("axis", "axes")
        }
        if name in ("matmul", "gemm", "gemv"):
            return self._product(name, given)
        if name in _LINEAR_ALGEBRA:
            a = next(operands[key] for key in parameters)
            if name in ("solve", "lstsq"):
                return self._solved(name, a, operands["b"])
            return _factorised(name, a, setting)
        if name in ("stack", "concatenate"):
            return self._join(name, given["arrays"], setting("axis"))
        if name in ("take", "gather"):
            return _taken(operands["x"], operands["indices"], setting("axis"))
        if name == "take_along_axis" and setting("axis") is not None:
            return self._broadcast([_without(operands["x"], setting("axis")), operands["indices"]])
        if name == "searchsorted":
            return self._broadcast([Labels(_without(operands["a"], -1).axes), operands["v"]])
        if "q" in parameters and "keepdims" in parameters:
            lines = _reduced(operands["x"], setting("axis"), bool(setting("keepdims")))
            if lines.axes is None or operands["q"].axes is None:
                return Labels(None, lines.sources())
            return Labels(operands["q"].axes + lines.axes, lines.moved)
        if name == "expand_dims":
            return _with_axes(operands["x"], setting("axis"))
        if name == "transpose":
            return _transposed(operands["x"], setting("axes"))
        if name == "matrix_transpose" and (axes := operands["x"].axes):
            return Labels((*axes[:-2], axes[-1], axes[-2]), operands["x"].moved)
        if name == "interp":
            self._broadcast([operands["xp"], operands["fp"]])
            return operands["x"]
        if name == "outer":
            x, y = operands["x"], operands["y"]
            if x.axes and y.axes and len(x.axes) == len(y.axes) == 1:
                return Labels(x.axes + y.axes, x.moved | y.moved)
            return Labels(None, x.sources() | y.sources())
        if name in ("scan", "fold"):
            walked = self._broadcast([x for key, x in operands.items() if "arrays" in key])
            lanes = _reduced(walked, setting("axis"), keepdims=False)
            lanes = self._broadcast([lanes, operands["body"], operands["init"]])
            return lanes if name == "fold" else _with_axis_of(lanes, walked, setting("axis"))
        if name == "lfilter":
            return operands["x"]
        if name == "batch_norm":
            channels = _only(operands["x"], setting("axis"))
            self._broadcast([channels, *(x for key, x in operands.items() if key != "x")])
            return operands["x"]
        if name in _MOVING_FUNCTIONS or not _MOVING_PARAMETERS.isdisjoint(parameters):
            return self._broadcast([Labels(None, x.sources()) for x in operands.values()])
        result = self._broadcast(list(operands.values()))
        if "keepdims" in parameters:
            return _reduced(result, setting("axis"), bool(setting("keepdims")))
        if name.startswith(("cum", "nancum", "rank")) and setting("axis") is None:
            return result if len(result.axes or ()) == 1 else Labels((None,), result.sources())
        return result

    def _array(self, term: int) -> Labels:
        """The labels of a term as an array, where a list has a new first axis."""
        kind, _, parts = self.terms.rows[term]
        if kind != "tuple":
            return self.found[term]
        return _with_axes(self._broadcast([self._array(part) for _, part in parts]), 0)

    def _indexed(self, array: int, indices: list[int]) -> Labels:
        """`array[indices]`. An axis keeps its labels only if it stays whole and in order."""
        rows = self.terms.rows
        if rows[array][0] == "tuple":
            return Labels(None, self.found[array].sources())
        x = self.found[array]
        if x.results and rows[indices[0]][0] != "slice":
            result: Labels = x.results[self._setting(indices[0])]
            return result
        if rows[array][0] == "call" and FIRST_NAMES.get(rows[array][1]) in _PAIRS:
            return x
        picks = [self._array(index) for index in indices]
        arrays = [pick for pick in picks if pick.axes != ()]
        if len(indices) == len(arrays) == 1:
            return _taken(x, arrays[0], 0)
        if x.axes is None or arrays:
            return Labels(None, _sources([x, self._broadcast(arrays)]))
        used = sum(rows[index][0] not in ("none", "ellipsis") for index in indices)
        old = list(x.axes)
        new: list[Axis | None] = []
        moved = set(x.moved)
        for kind, _, parts in (rows[index] for index in indices):
            if kind == "none":
                new.append(None)
            elif kind == "ellipsis":
                new += [old.pop(0) for _ in range(len(x.axes) - used)]
            elif kind != "slice":
                old.pop(0)
            elif all(rows[part][0] == "none" for _, part in parts):
                new.append(old.pop(0))
            else:
                moved.update(filter(None, [old.pop(0)]))
                new.append(None)
        return Labels((*new, *old), frozenset(moved))

    def _meet(self, axes: Sequence[Axis | None]) -> Axis | None:
        """The axis that pairing these gives."""
        labelled = list(dict.fromkeys(filter(None, axes)))
        if not labelled:
            return None
        # One may have only labels, and another only a name. A Dask index is kept for the result.
        first = max(labelled, key=lambda x: (x.frame is not None, x.labels is not None))
        named = next((x for x in labelled if x.dimension is not None), first)
        for other in labelled:
            for model in dict.fromkeys([first, named]):
                if other is not model:
                    self.pair(model, other)
        if named is first or first.dimension is not None:
            return first
        return Axis(first.owner, first.role, first.labels, named.dimension, first.frame)

    def _meet_somehow(self, ours: frozenset[Axis], theirs: frozenset[Axis]) -> None:
        """Where positions are lost, each axis of one side must agree with one of the other's."""
        if {axis.owner for axis in ours} == {axis.owner for axis in theirs}:
            return
        a, b = sorted(ours, key=str), sorted(theirs, key=str)
        if len(a) == len(b) == 1:
            if _axes.could_pair(a[0], b[0]):
                self.pair(a[0], b[0])
        elif (unmatched := _unmatched(a, b)) and _unmatched(b, a):
            raise _axes.misaligned(*unmatched)

    def _meet_moved(self, operands: Sequence[Labels]) -> None:
        for index, ours in enumerate(operands):
            if ours.moved:
                others = _sources([*operands[:index], *operands[index + 1 :]])
                self._meet_somehow(ours.moved, others)

    def _broadcast(self, operands: Sequence[Labels]) -> Labels:
        self._meet_moved(operands)
        columns = itertools.zip_longest(*(reversed(x.axes or ()) for x in operands))
        axes = tuple(self._meet(column) for column in columns)[::-1]
        if any(x.axes is None for x in operands):
            return Labels(None, _sources(operands))
        return Labels(axes, frozenset().union(*(x.moved for x in operands)))

    def _join(self, name: str, arrays: int, axis: Any) -> Labels:
        kind, _, parts = self.terms.rows[arrays]
        operands = [self.found[part] for _, part in parts]
        if kind != "tuple" or (name == "concatenate" and axis is None):
            return Labels(None, self.found[arrays].sources())
        if name == "stack":
            return _with_axes(self._broadcast(operands), axis)
        if any(x.axes is None for x in operands):
            return Labels(None, _sources(operands))
        shared = self._broadcast([Labels(_without(x, axis).axes) for x in operands])
        joined = [_only(x, axis) for x in operands] + [Labels((), x.moved) for x in operands]
        return Labels(shared.axes, _sources(joined))

    def _product(self, name: str, given: dict[str, int]) -> Labels:
        keys = {"matmul": "xy", "gemm": "ab", "gemv": "ax"}[name]
        left, right = (given[key] for key in keys)
        added = given.get({"gemm": "c", "gemv": "y"}.get(name, ""))
        a, b = self.found[left], self.found[right]
        if not a.axes or not b.axes:
            result = self._broadcast([Labels(None, x.sources()) for x in (a, b)])
        else:
            is_vector = name == "gemv" or len(b.axes) == 1
            columns = () if is_vector else b.axes[-1:]
            inner = -1 if is_vector else -2
            ours, theirs = a.axes[-1], b.axes[inner]
            if not (self._reorder(right, theirs, ours) or self._reorder(left, ours, theirs)):
                self._meet([ours, theirs])
            self._meet_moved([a, b])
            batch = self._broadcast([Labels(a.axes[:-2]), Labels(b.axes[:inner])]).axes or ()
            result = Labels(batch + a.axes[-2:-1] + columns, a.moved | b.moved)
        return result if added is None else self._broadcast([result, self.found[added]])

    def _solved(self, name: str, a: Labels, b: Labels) -> Labels:
        """The rows of `a` meet those of `b`, and the solution's rows are the columns of `a`."""
        if a.axes is None or len(a.axes) < 2 or not b.axes:
            return self._broadcast([Labels(None, x.sources()) for x in (a, b)])
        columns = b.axes[-1:] if len(b.axes) > 1 else ()
        self._meet([a.axes[-2], b.axes[-1 - len(columns)]])
        self._meet_moved([a, b])
        stack = self._broadcast([Labels(a.axes[:-2]), Labels(b.axes[:-2])]).axes or ()
        solution = Labels(stack + a.axes[-1:] + columns, a.moved | b.moved)
        if name == "solve":
            return solution
        residuals = Labels(stack + (columns or (None,)))
        return Labels(None, results=(solution, residuals, Labels(stack), Labels((*stack, None))))

    def _reorder(self, term: int, own: Axis | None, wanted: Axis | None) -> bool:
        """Puts a series that only products use in the order of `wanted`, if it has those labels."""
        kind, name, _ = self.terms.rows[term]
        if kind != "name" or own is None or wanted is None or name in self.reordered:
            return False
        series = self.values[name]
        if library_of(series) != "pandas" or series.ndim != 1 or not series.index.is_unique:
            return False
        if wanted.labels is None or wanted.frame is not None or _axes.agree(own, wanted):
            return False
        users = [row for row in self.terms.rows if any(part == term for _, part in row[2])]
        is_product = (row[0] == "call" and FIRST_NAMES.get(row[1]) == "matmul" for row in users)
        if term in self.terms.roots or not all(is_product):
            return False
        places = series.index.get_indexer(wanted.labels)
        if not np.array_equal(np.sort(places), np.arange(len(series))):
            return False
        self.reordered[name] = series.iloc[places]
        self.found[term] = self._input(name, self.reordered[name])
        return True


def _sources(operands: Sequence[Labels]) -> frozenset[Axis]:
    return frozenset().union(*(operand.sources() for operand in operands))


def _unmatched(ours: Sequence[Axis], theirs: Sequence[Axis]) -> tuple[Axis, Axis] | None:
    """One of our axes that could meet some of theirs but agrees with none, and one of those."""
    for axis in ours:
        others = [other for other in theirs if _axes.could_pair(axis, other)]
        if others and not any(_axes.agree(axis, other) for other in others):
            return axis, others[0]
    return None


def _without(x: Labels, axis: Any) -> Labels:
    """With no labels along `axis`."""
    if x.axes is None:
        return x
    chosen = normalize_axis_tuple(axis, len(x.axes), allow_duplicate=True)
    return Labels(tuple(None if i in chosen else each for i, each in enumerate(x.axes)), x.moved)


def _only(x: Labels, axis: int) -> Labels:
    return x if x.axes is None else Labels((x.axes[axis],))


def _reduced(x: Labels, axis: Any, keepdims: bool) -> Labels:
    if axis is None:
        return Labels((None,) * len(x.axes or ()) if keepdims else ())
    if x.axes is None or keepdims:
        return _without(x, axis)
    chosen = normalize_axis_tuple(axis, len(x.axes), allow_duplicate=True)
    kept = tuple(each for i, each in enumerate(x.axes) if i not in chosen)
    return Labels(kept, x.moved if kept else frozenset())


def _with_axes(x: Labels, axis: Any) -> Labels:
    """With new axes at these places."""
    if x.axes is None:
        return x
    rank = len(x.axes) + np.size(axis)
    new, old = normalize_axis_tuple(axis, rank, allow_duplicate=True), iter(x.axes)
    return Labels(tuple(None if i in new else next(old, None) for i in range(rank)), x.moved)


def _with_axis_of(x: Labels, other: Labels, axis: int) -> Labels:
    """With one more axis, which is that of `other`, and has as many axes after it."""
    if x.axes is None or other.axes is None:
        return Labels(None, _sources([x, other]))
    [axis] = normalize_axis_tuple(axis, len(other.axes))
    place = axis + len(x.axes) + 1 - len(other.axes)
    return Labels((*x.axes[:place], other.axes[axis], *x.axes[place:]), x.moved | other.moved)


def _transposed(x: Labels, order: Any) -> Labels:
    if x.axes is None:
        return x
    axes = x.axes[::-1] if order is None else tuple(x.axes[i] for i in np.atleast_1d(order))
    return Labels(axes, x.moved)


def _factorised(name: str, a: Labels, setting: Callable[[str], Any]) -> Labels:
    """A function of each matrix. A factor keeps the labels of the side that it stands on."""
    if a.axes is None or len(a.axes) < 2:
        return Labels(None, a.sources())
    *stack, rows, columns = a.axes
    if name in ("inv", "pinv"):
        return Labels((*stack, columns, rows), a.moved)
    left = Labels((*stack, rows, None), a.moved)
    values = Labels((*stack, None))
    right = Labels((*stack, None, columns), a.moved)
    number = Labels(tuple(stack))
    if name == "qr":
        return right if setting("mode") == "r" else Labels(None, results=(left, right))
    if name == "svd" and setting("compute_uv"):
        return Labels(None, results=(left, values, right))
    if name == "eigh":
        return Labels(None, results=(values, left))
    if name == "slogdet":
        return Labels(None, results=(number, number))
    return number if name in ("det", "matrix_rank") else values


def _taken(x: Labels, indices: Labels, axis: int | None) -> Labels:
    if axis is None:
        return indices
    if x.axes is None or indices.axes is None:
        return Labels(None, _sources([_without(x, axis), indices]))
    [axis] = normalize_axis_tuple(axis, len(x.axes))
    return Labels(x.axes[:axis] + indices.axes + x.axes[axis + 1 :], x.moved | indices.moved)


def trace(formula: _native.Formula, values: Sequence[Any], pair: Pair) -> Tracer:
    """Follows the labels. The tracer's values are those to run the formula on."""
    first = Tracer(formula, values, pair)
    if not first.reordered:
        return first
    # Each use of a series must agree with its new order.
    second = Tracer(formula, list((first.values | first.reordered).values()), pair)
    if second.reordered:
        raise _axes.misaligned(f"the index of `{min(second.reordered)}`", "two others")
    return second


def aligned(formula: _native.Formula, values: Sequence[Any]) -> Sequence[Any]:
    """The values, ready to be paired by position. Labels that do not allow it are a ValueError."""
    named = list(zip(formula.names, values, strict=True))
    labelled = [axes for name, value in named if (axes := _axes.axes_of(name, value))]
    has_lists = any(isinstance(x, list | tuple) and _operands.holds_columns(x) for x in values)
    if not labelled and not has_lists:
        return values
    # The usual case, the columns of one table, needs no look at the formula.
    if not has_lists and all(len(axes) == 1 for axes in labelled):
        rows = [axis for (axis,) in labelled if axis is not None]
        if all(x.labels is not None and x.dimension is None for x in rows):
            if all(_axes.agree(rows[0], other) for other in rows[1:]):
                return values
    return list(trace(formula, values, _axes.refuse_unless_agreed).values.values())
