"""`evaluate(..., group_by=...)`: each group gets the results that its rows would have alone."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isobit import _columns, _operands
from isobit._dlpack import Choices
from isobit._native import Formula, is_plain, stream_in_groups
from isobit._sources import library_of

_MOST_ON_A_GPU = 256
"""A GPU takes longer to be handed a group than the host to compute one, so past this many groups
the host has them all."""


@dataclass(frozen=True)
class Groups:
    """Groups are numbered in order of first appearance."""

    of_row: NDArray[np.int64]
    first_rows: NDArray[np.intp]


def _codes(key: Any) -> NDArray[Any]:
    """Whole numbers from 0 that are equal where a key's values are. Missing values are equal."""
    library = library_of(key)
    if library == "pandas":
        return np.asarray(key.factorize(use_na_sentinel=False)[0])
    if library == "polars":
        return np.asarray(key.to_physical().rank("dense").fill_null(0))
    if library == "pyarrow":
        ranks = sys.modules["pyarrow"].compute.rank(_columns.decoded(key), tiebreaker="dense")
        return np.asarray(ranks)
    values = np.asarray(key)
    if values.dtype != object:
        return np.unique(values, return_inverse=True)[1]
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(x if x == x else None, len(seen)) for x in values], np.int64)


def find(keys: dict[str, Any]) -> Groups:
    """The groups of rows that agree in every key."""
    joint: NDArray[Any] | None = None
    for name, key in keys.items():
        if (len(key.shape) if hasattr(key, "shape") else np.ndim(key)) != 1:
            raise ValueError(f"the key `{name}` must be one column")
        codes = _codes(key).astype(np.int64, copy=False)
        if joint is None:
            joint = codes
        elif len(codes) != len(joint):
            raise ValueError(f"the key `{name}` has {len(codes)} rows, and another {len(joint)}")
        else:
            joint = _codes(joint * (codes.max(initial=0) + 1) + codes)
    if joint is None:
        raise ValueError("`group_by` names no key")
    rows = len(joint)
    first_rows = np.full(joint.max(initial=0) + 1, rows)
    np.minimum.at(first_rows, joint, np.arange(rows))
    order = np.argsort(first_rows)[: np.count_nonzero(first_rows < rows)]
    numbers = np.empty(len(first_rows), np.int64)
    numbers[order] = np.arange(len(order))
    return Groups(numbers[joint], first_rows[order])


def run(
    formula: Formula, values: Sequence[Any], groups: Groups, choices: Choices
) -> tuple[list[Any], bool]:
    """The results, and whether they have a value for each row and not for each group."""
    rows = len(groups.of_row)
    operands = [
        value
        if is_plain(value)
        else _operands.array(name, value, is_key=formula.is_only_a_key(name))
        for name, value in zip(formula.names, values, strict=True)
    ]
    is_column = [np.shape(operand) == (rows,) for operand in operands]
    if not any(is_column):
        raise ValueError(f"the keys have {rows} rows, but no input is a column of that length")
    if rows:
        pairs = zip(operands, is_column, strict=True)
        dense = [np.ascontiguousarray(x) if wanted else x for x, wanted in pairs]
        count = len(groups.first_rows)
        streamed = stream_in_groups(
            formula, [*dense, groups.of_row], [*is_column, True], count, choices[1:]
        )
        if streamed is not None:
            return streamed
    return _each_alone(formula, operands, is_column, groups, choices)


def _each_alone(
    formula: Formula, operands: list[Any], is_column: list[bool], groups: Groups, choices: Choices
) -> tuple[list[Any], bool]:
    """The route for any formula: it runs on each group's gathered rows."""
    order = np.argsort(groups.of_row, kind="stable")
    lengths = np.bincount(groups.of_row)
    starts = np.cumsum(lengths) - lengths
    if len(lengths) > _MOST_ON_A_GPU:
        choices = (choices[0], "cpu", *choices[2:])
    pairs = list(zip(operands, is_column, strict=True))

    def described(length: int) -> Any:
        zeros = [np.broadcast_to(np.zeros(1, x.dtype), length) if own else x for x, own in pairs]
        return formula.infer(zeros, choices)

    # With two rows or more, one value cannot be taken for one in each row.
    outputs = described(max(int(lengths.max(initial=0)), 2))
    is_single = [tuple(shape) in ((), (1,)) for _, shape in outputs]
    has_rows = not all(is_single)
    results = [np.empty(len(order) if has_rows else len(lengths), dtype) for dtype, _ in outputs]
    gathered = [(x[order] if own else x, own) for x, own in pairs]
    # In order of length, so that one plan serves all the groups of a length.
    by_length = np.argsort(lengths, kind="stable")
    spans = zip(
        by_length.tolist(), starts[by_length].tolist(), lengths[by_length].tolist(), strict=True
    )
    checked = 0
    for group, start, length in spans:
        if length != checked:
            _refuse_misfits(formula.outputs, described(length), is_single, length)
            checked = length
        span = slice(start, start + length)
        place = span if has_rows else slice(group, group + 1)
        own_rows = [x[span] if own else x for x, own in gathered]
        formula.run(own_rows, [result[place] for result in results], choices)
    if has_rows:
        for result in results:
            result[order] = result.copy()
    return results, has_rows


def _refuse_misfits(names: Sequence[str], outputs: Any, is_single: list[bool], rows: int) -> None:
    for name, (_, shape), single in zip(names, outputs, is_single, strict=True):
        if tuple(shape) not in (((), (1,)) if single else ((rows,),)):
            raise ValueError(
                "with `group_by`, a result has one value for a group or one for each of its rows, "
                f"but `{name}` is {tuple(shape)} for {rows} rows"
            )
