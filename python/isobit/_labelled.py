"""`evaluate` with `labels=True` or `group_by=`: results as series, frames and data arrays."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isobit import _axes, _convert, _groups, _labels, _operands
from isobit._axes import Axes
from isobit._dlpack import Choices
from isobit._native import Formula
from isobit._nulls import Nulls
from isobit._sources import library_of

_LIBRARIES = ("pandas", "polars", "pyarrow", "xarray")


def _labelled_inputs(values: Sequence[Any]) -> list[Any]:
    """The inputs of the first library that has any, those in lists too."""
    flat = [
        item
        for value in values
        for item in (
            value if isinstance(value, list | tuple) and _operands.holds_columns(value) else [value]
        )
    ]
    labelled = [value for value in flat if library_of(value) in _LIBRARIES]
    return [value for value in labelled if library_of(value) == library_of(labelled[0])]


def _name(output: str, inputs: Sequence[Any]) -> Any:
    """A statement's name; for a bare expression, the name that all its columns share."""
    if output != "result":
        return output
    names = {x.name if hasattr(type(x), "name") else None for x in inputs}
    return names.pop() if len(names) == 1 else None


def _fitting(axes: Axes | None, shape: tuple[int, ...]) -> Axes:
    """The axes whose labels a result of this shape can carry. One that was broadcast cannot."""
    if axes is None or len(axes) != len(shape):
        return (None,) * len(shape)
    pairs = zip(axes, shape, strict=True)
    return tuple(x if x and (x.labels is None or len(x.labels) == n) else None for x, n in pairs)


def _data_array(result: NDArray[Any], axes: Axes, name: Any, inputs: Sequence[Any]) -> Any:
    kept: dict[Any, int] = {}
    for place, axis in enumerate(axes):
        if axis is not None and axis.dimension is not None:
            kept.setdefault(axis.dimension, place)
    named = {place: dimension for dimension, place in kept.items()}
    dims = [named.get(place, f"dim_{place}") for place in range(len(axes))]
    coords: dict[Any, Any] = {}
    owners = (x for x in inputs if hasattr(x, "coords"))
    for key, coordinate in (item for owner in owners for item in owner.coords.items()):
        sizes = coordinate.sizes.items()
        if all(x in kept and result.shape[kept[x]] == size for x, size in sizes) and (
            sizes or key not in dims
        ):
            coords.setdefault(key, coordinate.variable)
    return sys.modules["xarray"].DataArray(result, coords, dims, name)


def _wrapped(result: Any, axes: Axes | None, name: Any, nulls: Any, inputs: Sequence[Any]) -> Any:
    """A result in the inputs' library, where that has a type which fits it."""
    library = library_of(inputs[0])
    axes = _fitting(axes, result.shape)
    if library == "xarray":
        return _data_array(result, axes, name, inputs)
    labels = [None if axis is None else axis.labels for axis in axes]
    module = sys.modules[str(library)]
    if library == "pandas":
        # A new index would seem to pair the rows with others that they have nothing to do with.
        if result.ndim not in (1, 2) or all(x is None for x in labels):
            return result
        if result.ndim == 2:
            return module.DataFrame(result, *labels, copy=False)
        if nulls is None:
            return module.Series(result, labels[0], name=name, copy=False)
        return module.Series(module.array(result), labels[0], name=name).mask(nulls)
    if result.dtype.kind == "c":
        return result
    if result.ndim == 1 and library == "pyarrow":
        return module.array(result, mask=nulls)
    if result.ndim == 1:
        series = module.Series(name or "", result)
        return series if nulls is None else series.scatter(np.flatnonzero(nulls), None)
    if result.ndim == 2 and labels[1] is not None:
        columns = dict(zip(labels[1], result.T, strict=True))
        return module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    return result


def _traced(formula: Formula, values: Sequence[Any]) -> list[Axes | None]:
    return [x.axes for x in _labels.trace(formula, values, _axes.refuse_unless_agreed).outputs()]


def _returned(formula: Formula, results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else dict(zip(formula.outputs, results, strict=True))


def run(formula: Formula, values: Sequence[Any], outs: Sequence[Any], choices: Choices) -> Any:
    """The call's value, with labels on every new result."""
    inputs = _labelled_inputs(values)
    has_outs = any(out is not None for out in outs)
    # A plain array has no room for nulls, so with one those of whole numbers are refused.
    nulls = Nulls(formula, values)
    results = _convert.run(formula, values if has_outs else nulls.values, outs, choices)
    if inputs:
        for place, axes in enumerate(_traced(formula, values)):
            if outs[place] is None and isinstance(result := results[place], np.ndarray):
                name = _name(formula.outputs[place], inputs)
                results[place] = _wrapped(
                    result, axes, name, nulls.in_result(place, result), inputs
                )
    return _returned(formula, results)


def _first_values(key: Any, rows: NDArray[np.intp]) -> Any:
    library = library_of(key)
    if library == "polars":
        return key.gather(rows)
    return (key if library in ("pandas", "pyarrow") else np.asarray(key)).take(rows)


def run_in_groups(
    formula: Formula,
    values: Sequence[Any],
    keys: Sequence[tuple[str | None, Any]],
    has_labels: bool,
    choices: Choices,
) -> Any:
    """The call's value with `group_by`. A key comes with its name, if it was given by one."""
    named: dict[str, Any] = {}
    for place, (name, key) in enumerate(keys):
        name = name or getattr(key, "name", None) or f"key{place or ''}"
        named[f"{name}{place}" if name in named else name] = key
    groups = _groups.find(named)
    rows = len(groups.of_row)
    pairs = [*zip(formula.names, values, strict=True), *named.items()]
    columns = {name: x for name, x in pairs if getattr(x, "shape", None) == (rows,)}
    _operands.refuse_misaligned(list(columns), list(columns.values()))
    inputs = _labelled_inputs([x for _, x in pairs]) if has_labels else []
    own = [x for x in inputs if any(x is value for value in values)]
    nulls = Nulls(formula, values) if inputs else None
    results, has_rows = _groups.run(formula, nulls.values if nulls else values, groups, choices)
    if has_rows:
        index = next(
            (axes for name, x in columns.items() if (axes := _axes.axes_of(name, x))), None
        )
        for place, result in enumerate(results if nulls else []):
            name = _name(formula.outputs[place], own)
            missing = nulls and nulls.in_result(place, result)
            results[place] = _wrapped(result, index, name, missing, inputs)
        return _returned(formula, results)
    firsts = {name: _first_values(key, groups.first_rows) for name, key in named.items()}
    if inputs and library_of(inputs[0]) in ("pandas", "xarray"):
        return _returned(formula, _indexed_by(firsts, results, formula.outputs, own, inputs[0]))
    if clash := firsts.keys() & set(formula.outputs):
        raise ValueError(f"`{min(clash)}` is both a key and a result; give the result another name")
    table = firsts | dict(zip(formula.outputs, results, strict=True))
    if not inputs:
        return {name: np.asarray(column) for name, column in table.items()}
    module = sys.modules[str(library_of(inputs[0]))]
    return module.table(table) if module.__name__ == "pyarrow" else module.DataFrame(table)


def _indexed_by(
    keys: dict[str, Any], results: list[Any], outputs: Sequence[str], own: list[Any], model: Any
) -> list[Any]:
    """Each result with the groups' keys as its index."""
    pandas = sys.modules["pandas"]
    index = pandas.MultiIndex.from_arrays(list(keys.values()), names=list(keys))
    index = index if len(keys) > 1 else index.get_level_values(0)
    pairs = zip(results, outputs, strict=True)
    series = [pandas.Series(result, index, name=_name(output, own)) for result, output in pairs]
    return series if library_of(model) == "pandas" else [x.to_xarray() for x in series]
