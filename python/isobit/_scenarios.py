"""From tables and arrays to a sweep's columns, and back."""

import math
import operator
import sys
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from isobit import _cells, _dlpack, _native, _operands
from isobit._sources import columns_of, library_of

DrawsArgument = int | range | Literal["each"] | None


class Draws(NamedTuple):
    """The numbers of a simulation's draws."""

    first: int
    end: int | None
    """The number after the last draw of every scenario, or None if each has one of its own."""


def draws_of(draws: DrawsArgument, has_scenarios: bool) -> Draws | None:
    """What the argument `draws` asks for."""
    if draws is None or isinstance(draws, str):
        if draws not in (None, "each"):
            raise ValueError(f"`draws` is a count, a range or 'each', not {draws!r}")
        if not has_scenarios:
            raise ValueError("a sweep needs scenarios, or a count of `draws`")
        return None if draws is None else Draws(1, None)
    numbers = draws if isinstance(draws, range) else range(1, operator.index(draws) + 1)
    if numbers.step != 1 or not 1 <= numbers.start < numbers.stop:
        raise ValueError(f"draws count up from 1, and there must be one, but `draws` is {draws}")
    return Draws(numbers.start, numbers.stop)


def column_names(scenarios: Any) -> list[str]:
    """The names of a table's columns, or a mapping's keys."""
    names = scenarios.keys() if isinstance(scenarios, Mapping) else columns_of(scenarios)
    if names is None:
        raise TypeError(f"scenarios are a table or a mapping, not {type(scenarios).__name__}")
    return [str(name) for name in names]


def _input(book: _native.Workbook, name: str, column: Any) -> tuple[Any, list[tuple[int, Any]]]:
    """A column's numbers, and its rows that hold something else."""
    if _dlpack.is_tensor(column) and _dlpack._cuda_index(column) is not None:
        return column, []
    cells = _cells.array(book, name, column)
    if cells.ndim != 1:
        raise ValueError(f"`{name}` must have one value a scenario, but its shape is {cells.shape}")
    if cells.dtype.kind in "iuf":
        return np.require(cells, np.float64, "A"), []
    contents = [_cells.to_native(book, name, cell) for cell in cells]
    text = next((x for x in contents if isinstance(x, str)), None)
    if text is not None and book.holds_number(name):
        _cells.warn_of_text(name, text)
    found = np.array([x if isinstance(x, float) else math.nan for x in contents], np.float64)
    return found, [(row, x) for row, x in enumerate(contents) if not isinstance(x, float | None)]


def _on_gpu(
    sweep: _native.Sweep, inputs: list[Any], draws: Draws | None, model: Any, count: int
) -> tuple[list[Any], list[Any]]:
    """Runs a sweep whose results go where the array `model` is."""
    home = _dlpack.home_of(model, _dlpack._cuda_index(model))
    with home.current():
        stream = home.stream()
        results = [home.empty("float64", [count]) for _ in sweep.names]
        borrowed = [(_dlpack._borrow(array, stream), others) for array, others in inputs]
        targets = [_dlpack._borrow(result, stream) for result in results]
        # The sweep may use another stream than the arrays' library.
        targets[0].wait()
        try:
            others = sweep.run(borrowed, draws, targets)
        finally:
            targets[0].wait()
        return [home.finish(result) for result in results], others


def _text(content: Any) -> str:
    if isinstance(content, bool):
        return str(content).upper()
    return "" if content is None else str(_cells.from_native(content))


def _inputs(book: _native.Workbook, columns: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    _operands.refuse_misaligned(list(columns), list(columns.values()))
    return [_input(book, name, column) for name, column in columns.items()]


def run(
    book: _native.Workbook, sweep: _native.Sweep, columns: Mapping[str, Any], draws: Draws | None
) -> dict[str, Any]:
    """The columns of any draws' numbers, of the results, and then those of any texts."""
    inputs = _inputs(book, columns)
    count = inputs[0][0].shape[0] if inputs else 1
    added: dict[str, Any] = {}
    if draws is not None:
        repeats = 1 if draws.end is None else count
        added["draw"] = np.tile(np.arange(draws.first, draws.end or draws.first + count), repeats)
        count = len(added["draw"])
    if resident := [array for array, _ in inputs if not isinstance(array, np.ndarray)]:
        results, others = _on_gpu(sweep, inputs, draws, resident[0], count)
    else:
        results = [np.empty(count) for _ in sweep.names]
        others = sweep.run(inputs, draws, results)
    added |= dict(zip(sweep.names, results, strict=True))
    for name, listed in zip(sweep.names, others, strict=True):
        if listed:
            texts = added[f"{name} text"] = np.full(count, None, object)
            texts[[row for row, _ in listed]] = [_text(content) for _, content in listed]
    return added


def summarize(
    book: _native.Workbook,
    sweep: _native.Sweep,
    columns: Mapping[str, Any],
    draws: Draws | None,
    statistics: str | None,
) -> tuple[list[int], dict[str, Any], str]:
    """The scenario of each row of a summary, its columns, and its histograms."""
    # A summary is made on the host.
    inputs = [
        (array if isinstance(array, np.ndarray) else np.array(array.tolist(), np.float64), others)
        for array, others in _inputs(book, columns)
    ]
    rows, names, found, svg = sweep.summarize(inputs, draws, statistics)
    return rows, {"result": np.array(names, object)} | {k: np.array(x) for k, x in found}, svg


def picked(scenarios: Any, rows: Any) -> Any:
    """A table of the same kind with these rows, which may repeat."""
    rows = np.asarray(rows, np.int64)
    library = library_of(scenarios)
    if library in ("pandas", "pyarrow"):
        return scenarios.take(rows)
    if library == "polars":
        return scenarios[rows]

    def of_column(column: Any) -> Any:
        if library_of(column) in ("pandas", "pyarrow"):
            return column.take(rows)
        return column[rows] if hasattr(column, "shape") else np.array(column, object)[rows]

    return {name: of_column(scenarios[name]) for name in column_names(scenarios)}


def like(scenarios: Any, columns: dict[str, Any]) -> Any:
    """A table of the same kind with only these columns."""
    library = library_of(scenarios)
    if library not in ("pandas", "polars", "pyarrow"):
        return columns
    if library == "pandas":
        return sys.modules[library].DataFrame(columns)
    columns = {name: x.tolist() if x.dtype == object else x for name, x in columns.items()}
    if library == "polars":
        return sys.modules[library].DataFrame(columns)
    return type(scenarios).from_pydict(columns)


def extended(scenarios: Any, added: dict[str, Any]) -> Any:
    """A table of the same kind with more columns. A mapping or a record array gives a dict."""
    library = library_of(scenarios)
    if library not in ("pandas", "polars", "pyarrow"):
        return {name: scenarios[name] for name in column_names(scenarios)} | added
    module = sys.modules[library]
    if library == "pandas":
        own = scenarios.drop(columns=list(added), errors="ignore")
        return module.concat([own, module.DataFrame(added, index=scenarios.index)], axis=1)
    added = {name: x.tolist() if x.dtype == object else x for name, x in added.items()}
    if library == "polars":
        return scenarios.with_columns(module.Series(name, x) for name, x in added.items())
    return type(scenarios).from_pydict(
        {name: scenarios[name] for name in scenarios.column_names} | added
    )
