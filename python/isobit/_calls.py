"""A Python function for each function of the language, which writes the call as a formula."""

import ast
import contextlib
import functools
import itertools
import json
import keyword
import operator
import re
from collections.abc import Callable
from inspect import Parameter, Signature
from pathlib import Path
from typing import Any

import numpy as np

from isobit._lambdas import Lambda, Symbol, traced, written
from isobit._native import SEQUENCES, evaluate, signatures

_OPTIONS = {
    "out": None,
    "casting": "same_kind",
    "device": None,
    "threads": None,
    "relaxed": False,
    "labels": False,
}
_HELP: dict[str, str] = json.loads(Path(__file__).with_name("_help.json").read_bytes())
"""Each function's text from the manual, as `python -m tools.stubs` writes it."""
_SEQUENCES = frozenset(SEQUENCES) - {"sequence"}
"""The parameters that take a list as its items. To any other, a list is an array."""
_COUNTS = (_SEQUENCES - {"arrays", "init", "range"}).union(
    """M N axis1 axis2 bins ddof decimals k limit min_periods minlength n num offset periods start
    step stop window""".split()
)
"""The parameters that take a NumPy integer as a number, where it is otherwise an array."""
_KNOWN_FLOATS = {"arange": ("start", "stop", "step"), "lstsq": ("rcond",)}
"""For some functions, the parameters that take a NumPy f64 as a number."""
_WRITTEN_OUT = (type(None), bool, str, Symbol)
"""The types of values that go into a call's text."""
_REDUCTIONS = {"max": "amax", "min": "amin"}
"""As a module's functions these are NumPy's, and never Python's own."""
_EPOCH = np.datetime64(0, "us")
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_SEVERAL = re.compile(r"(\d+) values are here|\d+ names are given to (\d+|one) value")
"""How the language says that a call has another number of results."""


@functools.cache
def _signature(parameters: str) -> Signature:
    """The language's parameters, written as in Python, followed by the options."""
    found: list[Parameter] = []
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    for part in filter(None, parameters.split(", ")):
        name, _, default = part.partition("=")
        if name == "*":
            kind = Parameter.KEYWORD_ONLY
        elif name.startswith("*"):
            found.append(Parameter(name[1:], Parameter.VAR_POSITIONAL))
            kind = Parameter.KEYWORD_ONLY
        else:
            value = ast.literal_eval(default) if default else Parameter.empty
            found.append(Parameter(name, kind, default=value))
    options = [Parameter(name, Parameter.KEYWORD_ONLY, default=x) for name, x in _OPTIONS.items()]
    return Signature([*found, *options])


def quoted(text: str) -> str:
    """A text as a formula writes it."""
    return f'"{text.translate(_ESCAPES)}"'


def _term(parameter: str, name: str, value: Any, values: dict[str, Any]) -> str:
    """The text for an argument. Arrays and numbers go into `values` under their names."""
    if value is None or type(value) is bool:
        return str(value)
    # The language's own names of types are also those of their casts.
    if parameter == "dtype" and not (isinstance(value, str) and value in FUNCTIONS):
        value = np.dtype(value).name
    if isinstance(value, str):
        return quoted(value)
    if parameter == "date" and getattr(getattr(value, "dtype", None), "kind", None) == "M":
        value = (value.astype("datetime64[us]") - _EPOCH) / np.timedelta64(1, "us")
    if isinstance(value, Lambda):
        return written(value, lambda each: _term("", f"{name}{len(values)}", each, values), {})
    if parameter in _SEQUENCES:
        if parameter in _COUNTS and isinstance(value, np.ndarray):
            value = value.tolist()
        if isinstance(value, list | tuple | range):
            inner = parameter if parameter in _COUNTS else ""
            parts = (_term(inner, f"{name}_{place}", x, values) for place, x in enumerate(value))
            return f"[{', '.join(parts)}]"
    if parameter in _COUNTS and hasattr(value, "__index__"):
        with contextlib.suppress(TypeError):
            value = operator.index(value)
    values[name] = value
    return name


def _takes_arrays(parameter: str) -> bool:
    """Whether `_term` gives any array or number a name, as it is."""
    return parameter not in _SEQUENCES | _COUNTS | {"date", "dtype"}


def _results(text: str, count: int | None, values: dict[str, Any], options: dict[str, Any]) -> Any:
    """The value of a call that gives a tuple of `count` arrays, or if that is None one array."""
    if count is None:
        return evaluate(text, values, **options)
    if count < 2:
        return (evaluate(f"{text}[0]", values, **options),) if count else ()
    targets = ", ".join(f"result{place}" for place in range(count))
    return tuple(evaluate(f"{targets} = {text}", values, **options).values())


def _with_room(text: str, values: dict[str, Any], options: dict[str, Any]) -> str:
    """A call of `bincount`, with `minlength` raised to NumPy's length."""
    least = values.get("minlength", 0)
    if "x" not in values or not isinstance(least, int) or least < 0:
        return text
    greatest = "max(concatenate([ravel(sat_i64(x)), [-1]]))"
    found = evaluate(greatest, values, device=options.get("device"), threads=options.get("threads"))
    has_length = "minlength" in values
    values["minlength"] = max(least, int(found) + 1)
    return text if has_length else f"{text[:-1]}, minlength=minlength)"


def _function(name: str, first_name: str, parameters: str) -> Callable[..., Any]:
    signature = _signature(parameters)
    kinds = {key: each.kind for key, each in signature.parameters.items()}
    places = [key for key, kind in kinds.items() if kind == Parameter.POSITIONAL_OR_KEYWORD]
    is_variadic = Parameter.VAR_POSITIONAL in kinds.values()
    spelled = _REDUCTIONS.get(name, name)
    # The number of results that each call has had, if it has several.
    counts: dict[str, int] = {}
    # The texts of the usual calls, which have only arrays and numbers, by the count of those.
    reads_values = name == "bincount" or name in _KNOWN_FLOATS
    arrays = [] if reads_values else list(itertools.takewhile(_takes_arrays, places))
    usual = {end: f"{spelled}({', '.join(arrays[:end])})" for end in range(1, len(arrays) + 1)}

    def call(*arguments: Any, **keywords: Any) -> Any:
        text = usual.get(len(arguments))
        if text and text not in counts and (not keywords or _OPTIONS.keys() >= keywords.keys()):
            values: dict[str, Any] = {}
            for place, value in enumerate(arguments):
                if isinstance(value, _WRITTEN_OUT):
                    break
                values[arrays[place]] = value
            else:
                try:
                    return evaluate(text, values, **keywords)
                except TypeError as error:
                    if not _SEVERAL.match(str(error)):
                        raise
        return general_call(arguments, keywords)

    def general_call(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if len(arguments) > len(places) and not is_variadic:
            raise TypeError(
                f"`{name}` takes ({parameters}), not {len(arguments)} positional values"
            )
        options = {key: keywords.pop(key) for key in _OPTIONS.keys() & keywords}
        if "body" in kinds:
            arguments = tuple(map(traced, arguments))
            keywords = {key: traced(value) for key, value in keywords.items()}
        values: dict[str, Any] = {}
        terms = [_term(key, key, x, values) for key, x in zip(places, arguments, strict=False)]
        if is_variadic:
            rest = enumerate(arguments[len(places) :])
            terms += [_term("", f"operand{place}", x, values) for place, x in rest]
        for key, value in keywords.items():
            if key not in kinds:
                raise TypeError(f"`{name}` takes ({parameters}), and has no parameter `{key}`")
            terms.append(f"{key}={_term(key, key, value, values)}")
        if Symbol in map(type, values.values()):
            return Symbol.call(spelled, arguments, keywords)
        for key in values.keys() & _KNOWN_FLOATS.get(name, ()):
            if np.ndim(values[key]) == 0 and getattr(values[key], "dtype", None) == np.float64:
                values[key] = float(values[key])
        text = f"{spelled}({', '.join(terms)})"
        if name == "bincount":
            text = _with_room(text, values, options)
        try:
            return _results(text, counts.get(text), values, options)
        except TypeError as error:
            if not (several := _SEVERAL.match(str(error))):
                raise
        found = several[1] or several[2]
        count = None if found == "one" else int(found)
        counts.pop(text, None)
        if count is not None and count > 1:
            counts[text] = count
        return _results(text, count, values, options)

    same = "" if name == first_name else f"Another name for `{first_name}`.\n\n"
    call.__doc__ = same + _HELP.get(first_name, "")
    call.__name__ = call.__qualname__ = name
    call.__module__ = "isobit.functions"
    vars(call)["__signature__"] = signature
    return call


FUNCTIONS = {
    name: _function(name, first_name, parameters)
    for name, first_name, parameters in signatures()
    if name.isidentifier() and not keyword.iskeyword(name)
}
