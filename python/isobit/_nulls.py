"""Which rows of a result are null, when columns with nulls went in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isobit import _columns, _labels
from isobit._axes import Axis
from isobit._native import Formula, is_elementwise
from isobit._sources import library_of
from isobit._terms import Terms


def _null_rows(value: Any) -> NDArray[np.bool_] | None:
    """Where a column is null, if it is anywhere. A NaN is not a null."""
    if not _columns.is_column(value) or len(getattr(value, "shape", [0])) != 1:
        return None
    if _columns.is_nested(value) or isinstance(getattr(value, "dtype", None), np.dtype):
        return None
    column = _columns.decoded(value)
    rows = np.asarray(column.isna() if library_of(column) == "pandas" else column.is_null())
    return rows if rows.any() else None


def _stays_in_its_row(terms: Terms, name: str) -> bool:
    """Whether only elementwise functions use an input, and what is computed from it."""
    users: set[int] = set()
    for term in terms.reached(terms.roots):
        kind, content, parts = terms.rows[term]
        if kind == "name" and content == name:
            users.add(term)
        elif any(part in users for _, part in parts):
            if kind != "part" and not (kind == "call" and is_elementwise(content)):
                return False
            users.add(term)
    return True


def _filled(column: Any, nulls: NDArray[np.bool_]) -> Any:
    """A column of whole numbers or truths with zeros for its nulls; any other as it is."""
    library = library_of(column)
    present = column[~nulls] if library == "pandas" else column.filter(~nulls)
    values = _columns.to_array("", present)
    if values.dtype.kind not in "biu":
        return column
    filled = np.zeros(len(nulls), values.dtype)
    filled[~nulls] = values
    return type(column)(filled, column.index) if hasattr(column, "iloc") else filled


class Nulls:
    """The nulls of a call's inputs. `values` are those to run the formula on."""

    def __init__(self, formula: Formula, values: Sequence[Any]) -> None:
        self.values = list(values)
        self._of_output: list[list[tuple[NDArray[np.bool_], bool]]] = [[] for _ in formula.outputs]
        for place, name in enumerate(formula.names):
            if (nulls := _null_rows(values[place])) is None:
                continue
            if _stays_in_its_row(Terms(formula), name):
                self.values[place] = _filled(values[place], nulls)
            is_nan = self.values[place] is values[place]
            rows = Axis(name, "rows", None)
            traced = _labels.Tracer(formula, values, lambda *_: None, {name: (rows,)}).outputs()
            for found, labels in zip(self._of_output, traced, strict=True):
                if labels.axes == (rows,):
                    found.append((nulls, is_nan))

    def in_result(self, place: int, result: NDArray[Any]) -> NDArray[np.bool_] | None:
        """The null rows of an output. Where a null was NaN, a float that is a number stands."""
        found = None
        for nulls, is_nan in self._of_output[place]:
            if nulls.shape == result.shape:
                rows = nulls & np.isnan(result) if is_nan and result.dtype.kind == "f" else nulls
                found = rows if found is None else found | rows
        return found if found is not None and found.any() else None
