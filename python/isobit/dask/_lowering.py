"""From a formula to Dask arrays: which terms fuse, and what the others become."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import dask
import dask.array as da
import numpy as np

from isobit import _native
from isobit._calls import FUNCTIONS
from isobit._terms import ATTRIBUTES, FIRST_NAMES, Terms
from isobit.dask import _reductions, _scans
from isobit.dask._chunks import Call, with_whole_lines
from isobit.dask._plan import Carry, Description, Need, carry_of, describe, result_of, with_arrays

_RANDOM = {"uniform", "normal", "integers"}
_RECURRENCES = {"cumprod", "nancumprod", "ewm_mean", "ffill", "bfill"}
"""These need whole lines along their axis, and nothing of other lines."""


def _run(
    text: str, names: Sequence[str], fixed: dict[str, Any], options: dict[str, Any], *chunks: Any
) -> Any:
    return _native.evaluate(text, fixed | dict(zip(names, chunks, strict=True)), **options)


def _draw(text: str, fixed: dict[str, Any], options: dict[str, Any], block_info: Any) -> Any:
    """One chunk of random numbers. A slice of them costs only its own elements."""
    slices = ", ".join(f"{start}:{stop}" for start, stop in block_info[None]["array-location"])
    return _native.evaluate(f"{text}[{slices}]", fixed, **options)


class Lowering:
    """Goes through the terms once, in order.

    A term is a constant, which is written into each kernel that uses it; or elementwise, and fused
    into them; or it has a value, which is a leaf of those kernels.
    """

    def __init__(
        self, formula: _native.Formula, inputs: Sequence[Any], options: dict[str, Any]
    ) -> None:
        formula.describe([describe(value) for value in inputs])
        self.terms = Terms(formula)
        self.options = options
        self.values: dict[int, Any] = {}
        # The terms that have values, and those that are elementwise.
        self.described: dict[int, Any] = {}
        self.arrays: set[int] = set()
        named = dict(zip(formula.names, inputs, strict=True))
        for term in self.terms.reached(self.terms.roots):
            kind, content, parts = self.terms.rows[term]
            if kind == "name":
                self.values[term] = named[content]
                self.described[term] = describe(named[content])
                self.arrays |= {term} if isinstance(named[content], da.Array) else set()
            elif kind == "call" and content in ATTRIBUTES and parts[0][1] in self.arrays:
                self._write_out(term)
            elif kind in ("call", "part"):
                self._lower(term)

    def outputs(self) -> list[da.Array]:
        """The formula's outputs."""
        return [self._array(root) for root in self.terms.roots]

    def _write_out(self, term: int) -> None:
        """Makes a literal of what an array's type and shape decide, such as its `len`."""
        _, name, [(_, array), *others] = self.terms.rows[term]
        dtype, shape = self.described[array]
        if name == ".dtype":
            self.terms.rows[term] = ("text", dtype, [])
            return
        lengths = [1 if length is None else length for length in shape]
        like = np.broadcast_to(np.zeros((), bool), lengths)
        found = FUNCTIONS[name](like, *(self._setting(part) for _, part in others), device="cpu")
        value = tuple(map(int, found)) if name == "shape" else int(found)
        self.terms.rows[term] = ("number", value, [])

    def _lower(self, term: int) -> None:
        text, leaves = self.terms.formula(term, self.described)
        described = {name: self.described[leaf] for name, leaf in leaves.items()}
        try:
            result = result_of(text, described)
        except TypeError:
            # The whole formula has its types, so this is a tuple, which is written into its users.
            return
        if not result[1] and self.arrays.isdisjoint(leaves.values()):
            return
        carry = carry_of(text, described)
        if carry.need is not Need.NOTHING:
            shared = self._shared_out(term, np.dtype(result[0]), carry, text, described)
            self.values[term] = self._whole(text, leaves, result) if shared is None else shared
        self.described[term] = result
        self.arrays.add(term)

    def _kernel(self, text: str, values: dict[str, Any]) -> tuple[Any, list[da.Array]]:
        """A function of chunks, and the arrays that they are of."""
        arrays = {name: value for name, value in values.items() if isinstance(value, da.Array)}
        fixed = {name: value for name, value in values.items() if name not in arrays}
        return functools.partial(_run, text, list(arrays), fixed, self.options), [*arrays.values()]

    def _constant(self, term: int) -> Any:
        text, leaves = self.terms.formula(term, self.values)
        values = {name: self.values[leaf] for name, leaf in leaves.items()}
        return _native.evaluate(text, values, device="cpu", relaxed=self.options["relaxed"])

    def _array(self, term: int) -> da.Array:
        """A term as a Dask array: one kernel for all that is elementwise below it."""
        if term not in self.arrays:
            return da.from_array(self._constant(term))
        if term in self.values:
            return da.asarray(self.values[term])
        text, leaves = self.terms.formula(term, self.values)
        kernel, arrays = self._kernel(text, {name: self.values[x] for name, x in leaves.items()})
        dtype, shape = self.described[term]
        axes = tuple(range(len(shape)))
        pairs = [each for array in arrays for each in (array, axes[len(axes) - array.ndim :])]
        meta = np.empty((0,) * len(axes), dtype)
        return da.blockwise(kernel, axes, *pairs, meta=meta, token="isobit")

    def _whole(self, text: str, leaves: dict[str, int], result: Description) -> da.Array:
        """One task that has its operands whole."""
        dtype, shape = result
        values = {
            name: self._array(leaf) if leaf in self.arrays else self.values[leaf]
            for name, leaf in leaves.items()
        }
        kernel, arrays = self._kernel(text, values)
        if any(math.isnan(array.size) for array in arrays):
            raise ValueError("the lengths of the chunks are needed")
        task = dask.delayed(kernel, pure=True)(*arrays)
        array = da.from_delayed(task, shape, meta=np.empty((0,) * len(shape), dtype))
        return array.rechunk(next((x.chunks for x in arrays if x.shape == shape), shape))

    def _setting(self, term: int) -> Any:
        """The value of an argument such as `axis` or `window`."""
        kind, content, parts = self.terms.rows[term]
        if kind == "tuple":
            return tuple(self._setting(part) for _, part in parts)
        if kind == "slice":
            bounds = (self._setting(part) for _, part in parts)
            return slice(*(None if bound is None else int(bound) for bound in bounds))
        if kind == "ellipsis":
            return ...
        return content if kind in ("none", "text", "number") else self._constant(term).item()

    def _sliced(self, array: int, indices: list[int]) -> da.Array | None:
        """`array[indices]` chunk by chunk, or None if an index is an array."""
        is_list = any(self.terms.rows[index][0] == "tuple" for index in indices)
        if is_list or array not in self.arrays or not self.arrays.isdisjoint(indices):
            return None
        key = tuple(map(self._setting, indices))
        # Dask misreads a slice that starts before the array and goes backwards.
        if any(
            isinstance(each, slice) and (each.step or 1) < 0 and (each.start or 0) < 0
            for each in key
        ):
            return None
        return self._array(array)[key]

    def _drawn(self, term: int, dtype: np.dtype[Any]) -> da.Array | None:
        """Random numbers, in the chunks of an array of their shape. None if they need arrays."""
        text, leaves = self.terms.formula(term, self.described)
        if not self.arrays.isdisjoint(leaves.values()):
            return None
        _, shape = result_of(text, {name: self.described[leaf] for name, leaf in leaves.items()})
        alike = (x for x in self.values.values() if isinstance(x, da.Array) and x.shape == shape)
        chunks = next(alike, da.empty(shape, dtype=dtype)).chunks
        fixed = {name: self.values[leaf] for name, leaf in leaves.items()}
        draw = functools.partial(_draw, text, fixed, self.options)
        meta = np.empty((0,) * len(shape), dtype)
        drawn: da.Array = da.map_blocks(draw, chunks=chunks, dtype=dtype, meta=meta, token="isobit")
        return drawn

    def _shared_out(
        self, term: int, dtype: np.dtype[Any], carry: Carry, text: str, described: dict[str, Any]
    ) -> da.Array | None:
        """A reduction, scan or window over chunks, or None if the term is none of those."""
        kind, written, parts = self.terms.rows[term]
        name = FIRST_NAMES[written] if kind == "call" else ""
        if name == "[]":
            return self._sliced(parts[0][1], [part for _, part in parts[1:]])
        if name in _RANDOM:
            return self._drawn(term, dtype)
        if name in _RECURRENCES and "axis" in (given := self.terms.arguments(term)):
            if (axis := self._setting(given["axis"])) is not None and given["x"] in self.arrays:
                rank = len(self.described[given["x"]][1])
                carry = Carry(Need.TOTAL, (axis % rank - rank,))
        if name == "matmul" and all(len(self.described[part][1]) == 1 for _, part in parts):
            name = "dot"
        if carry.need is Need.EVERYTHING and name in _reductions.NAMES:
            # A complex product pairs its elements by position, along the axes of a real one.
            carry = carry_of(text, with_arrays(described, lambda x: ("float64", x[1])))
        flattens = carry.need is Need.EVERYTHING and name in _scans.FLATTENING
        if flattens:
            carry = carry_of(text, with_arrays(described, lambda x: (x[0], (None,))))
        if not carry.axes or carry.need is Need.GROUPS or name == "matmul":
            return None

        given = self.terms.arguments(term)
        operands = [given.pop(key) for key in ("x", "y") if key in given]
        if not self.arrays.issuperset(operands) or not self.arrays.isdisjoint(given.values()):
            return None
        arrays = [self._array(operand) for operand in operands]
        if len({self.described[operand][1] for operand in operands}) > 1:
            arrays = list(da.broadcast_arrays(*arrays))
        x = arrays[0].ravel() if flattens else arrays[0]
        axes = tuple(x.ndim + axis for axis in carry.axes)
        settings = {key: self._setting(part) for key, part in given.items()}
        call = Call(name, settings, self.options, dtype)
        if name in _reductions.NAMES:
            return _reductions.reduce(call, arrays, axes)
        if carry.need is Need.TOTAL:
            # Totals go back into the elements, as in a softmax.
            return with_whole_lines(x, axes).map_blocks(call, meta=call.meta(x.ndim))
        return _scans.scan(call, x, axes[0], carry)
