"""Python functions as the bodies of loops. One is called once, on symbols, and becomes a lambda."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

_BINARY = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "and": "&",
    "or": "|",
    "xor": "^",
    "lshift": "<<",
    "rshift": ">>",
}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_UNARY = {"neg": "(-{})", "pos": "(+{})", "invert": "(~{})", "abs": "abs({})"}


class Symbol:
    """A value inside a body: a text, with a place for each of its operands."""

    def __init__(self, template: str, *operands: Any) -> None:
        self.template = template
        self.operands = operands

    @classmethod
    def call(cls, name: str, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> "Symbol":
        """A call of one of the language's functions."""
        places = ["{}"] * len(arguments) + [f"{key}={{}}" for key in keywords]
        return cls(f"{name}({', '.join(places)})", *arguments, *keywords.values())

    @property
    def real(self) -> "Symbol":
        return Symbol("real({})", self)

    @property
    def imag(self) -> "Symbol":
        return Symbol("imag({})", self)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **keywords: Any) -> Any:
        is_plain = method == "__call__"
        return self.call(ufunc.__name__, arguments, keywords) if is_plain else NotImplemented

    def __array_function__(self, function: Any, _: Any, arguments: Any, keywords: Any) -> "Symbol":
        return self.call(function.__name__, arguments, keywords)

    def __bool__(self) -> bool:
        raise TypeError(
            "a loop's body cannot branch on its values: use `where`, `maximum`, `minimum`, `&` "
            "and `|` in the place of `if`, `max`, `min`, `and` and `or`"
        )

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise TypeError("a value of a loop's body is no array; to look one up, use `isobit.take`")


def _define(method: str, template: str) -> None:
    setattr(Symbol, f"__{method}__", lambda *operands: Symbol(template, *operands))


for _name, _sign in (_BINARY | _COMPARISONS).items():
    _define(_name, f"({{0}} {_sign} {{1}})")
for _name, _sign in _BINARY.items():
    _define(f"r{_name}", f"({{1}} {_sign} {{0}})")
for _name, _template in _UNARY.items():
    _define(_name, _template)


def written(value: Any, leaf: Callable[[Any], str], depth: int = 0) -> str:
    """The text of a function, or of a value inside one. `leaf` gives that of what it captures."""
    if isinstance(value, Symbol):
        return value.template.format(*(written(each, leaf, depth) for each in value.operands))
    if isinstance(value, tuple):
        return f"[{', '.join(written(each, leaf, depth) for each in value)}]"
    if callable(value) and not isinstance(value, type):
        parameters = inspect.signature(value).parameters.values()
        count = sum(each.default is each.empty for each in parameters)
        names = [f"_{depth}_{place}" for place in range(count)]
        body = written(value(*map(Symbol, names)), leaf, depth + 1)
        return f"(lambda {', '.join(names)}: {body})"
    # As in a formula, `x ** 2` is then a product.
    return f"({value})" if type(value) is int else leaf(value)
