"""From columns, lists and unusual arrays to the NumPy arrays that a kernel can read."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isobit._native import is_plain
from isobit._sources import columns_of, library_of


def _refuse_nulls(name: str, count: int, dtype: object) -> None:
    if count:
        raise ValueError(
            f"the column `{name}` is {dtype} and has {count} null{'s' * (count != 1)}; "
            "only in a float column is a null NaN, so fill them or cast the column"
        )


def _from_pandas(name: str, column: Any) -> Any:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    dtype = getattr(column.dtype, "numpy_dtype", None)
    if column.dtype.kind == "f":
        return column.to_numpy(dtype=dtype, na_value=np.nan)
    _refuse_nulls(name, int(column.isna().sum()), column.dtype)
    return column.to_numpy(dtype=dtype)


def _from_polars(name: str, column: Any) -> Any:
    if not column.dtype.is_float():
        _refuse_nulls(name, column.null_count(), column.dtype)
    return column.to_numpy()


def _from_arrow(name: str, column: Any) -> Any:
    if not sys.modules["pyarrow"].types.is_floating(column.type):
        _refuse_nulls(name, column.null_count, column.type)
    return column.to_numpy(zero_copy_only=False)


_COLUMNS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}


def is_column(value: object) -> bool:
    """Whether it is a column of a table library."""
    return library_of(value) in _COLUMNS and hasattr(type(value), "to_numpy")


def _masked(value: Any) -> int:
    """The number of masked elements, in the arrays of a list too."""
    if isinstance(value, list | tuple):
        return sum(_masked(item) for item in value if not isinstance(item, float | int))
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        return int(np.count_nonzero(np.ma.getmask(value)))
    return 0


def values(name: str, value: Any) -> NDArray[Any]:
    """`value` as a NumPy array of any type, with no copy if possible, and no null or mask lost."""
    library = library_of(value)
    if library is not None and (columns := columns_of(value)) is not None:
        return np.column_stack([values(column, value[column]) for column in columns])
    if library is not None and is_column(value):
        return np.asarray(_COLUMNS[library](name, value))
    if count := _masked(value):
        raise ValueError(
            f"`{name}` has {count} masked element{'s' * (count != 1)}; say what stands for them, "
            f"as in `{name}.filled(np.nan)`, or drop them with `{name}.compressed()`"
        )
    return np.asarray(value)


def array(name: str, value: Any, *, is_key: bool = False) -> NDArray[Any]:
    """`value` as an array that a kernel can read. A key may be text: its values are numbered."""
    found = values(name, value)
    if is_key and found.dtype.kind in "OSUTMm":
        return np.unique(found, return_inverse=True)[1].reshape(found.shape)
    if is_plain(found):
        return found
    native = found.dtype.newbyteorder("=") if found.dtype.byteorder in "<>" else found.dtype
    if not is_plain(np.empty(0, native)):
        what = type(value).__name__ if found.dtype == object and not found.ndim else found.dtype
        raise TypeError(
            f"`{name}` holds {what}; isobit takes bools, integers of up to 64 bits, "
            "and real or complex floats of up to double precision"
        )
    return found.astype(native)


def refuse_misaligned(names: Sequence[str], operands: Sequence[Any]) -> None:
    """Rows are paired by position, which is right only if pandas would pair them so too."""
    indexes = [
        (name, value.index)
        for name, value in zip(names, operands, strict=True)
        if library_of(value) == "pandas" and hasattr(type(value), "iloc")
    ]
    for name, index in indexes[1:]:
        if len(index) == len(indexes[0][1]) and not index.equals(indexes[0][1]):
            raise ValueError(
                f"`{indexes[0][0]}` and `{name}` have different indexes; align them, or pair "
                "their rows by position with `to_numpy()`"
            )
