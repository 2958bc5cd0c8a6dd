"""Rust definitions. Each takes a function that gives the value for a format."""

from collections.abc import Callable, Sequence

import mpmath as mp

from .formats import FORMATS, Format, Real
from .remez import Fit


def _number(form: Format, value: Real) -> str:
    return repr(float(form.round(value)))


def _slice(form: Format, values: Sequence[Real]) -> str:
    return f"&[{', '.join(_number(form, value) for value in values)}]"


def _constant(single: Real, double: Real) -> str:
    return f"Constant({_number(FORMATS[0], single)}, {_number(FORMATS[1], double)})"


def _table(single: Sequence[Real], double: Sequence[Real]) -> str:
    return f"Table::new({_slice(FORMATS[0], single)}, {_slice(FORMATS[1], double)})"


def _define(name: str, doc: str, kind: str, value: str) -> str:
    return f"/// {doc}\npub(crate) const {name}: {kind} = {value};\n"


def constant(name: str, doc: str, value: Callable[[Format], Real]) -> str:
    """A `Constant`."""
    return _define(name, doc, "Constant", _constant(*map(value, FORMATS)))


def constants(name: str, doc: str, values: Callable[[Format], Sequence[Real]]) -> str:
    """An array of `Constant`s, such as the parts from `Format.split`."""
    parts = [_constant(*pair) for pair in zip(*map(values, FORMATS), strict=True)]
    return _define(name, doc, f"[Constant; {len(parts)}]", f"[{', '.join(parts)}]")


def polynomial(name: str, doc: str, fit: Callable[[Format], Fit]) -> str:
    """A `Polynomial`, with the error of each fit in its comment."""
    fits = [fit(form) for form in FORMATS]
    errors = " and ".join(f"2^{float(mp.log(each.error, 2)):.1f}" for each in fits)
    slices = [_slice(form, each.coefficients) for form, each in zip(FORMATS, fits, strict=True)]
    doc = f"{doc}\n/// Errors of the fits: {errors}."
    return _define(name, doc, "Polynomial", f"Polynomial({', '.join(slices)})")


def table(name: str, doc: str, entries: Callable[[Format], Sequence[Real]]) -> str:
    """A `Table`. Its lengths must be powers of two."""
    return _define(name, doc, "Table", _table(*map(entries, FORMATS)))


def tables(name: str, doc: str, rows: Callable[[Format], Sequence[Sequence[Real]]]) -> str:
    """An array of `Table`s, one for each column of `rows`. The narrower format gets empty ones."""
    columns = [list(zip(*rows(form), strict=True)) for form in FORMATS]
    count = max(map(len, columns))
    parts = [_table(*(each[i] if i < len(each) else [] for each in columns)) for i in range(count)]
    return _define(name, doc, f"[Table; {count}]", f"[{', '.join(parts)}]")
