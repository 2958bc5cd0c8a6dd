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
    """A value inside a body: a text, with a place for each operand. A parameter has neither."""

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


class Lambda:
    """A Python function's parameters, as symbols, and what it gave for them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        parameters = inspect.signature(function).parameters.values()
        self.parameters = [Symbol("") for each in parameters if each.default is each.empty]
        self.result = function(*self.parameters)


def traced(value: Any) -> Any:
    """A function as a `Lambda`. Any other value stays as it is."""
    return Lambda(value) if callable(value) else value


def written(value: Any, leaf: Callable[[Any], str], names: Mapping[int, str]) -> str:
    """The text of a lambda, or of a value inside one.

    `names` has those of the parameters around it, by their identities. `leaf` gives the text of
    anything else that it captures, which may be a parameter of a body further out.
    """
    if isinstance(value, Symbol) and value.operands:
        return value.template.format(*(written(each, leaf, names) for each in value.operands))
    if isinstance(value, tuple):
        return f"[{', '.join(written(each, leaf, names) for each in value)}]"
    if isinstance(value, Lambda):
        own = {id(each): f"_{place}" for place, each in enumerate(value.parameters, len(names))}
        body = written(value.result, leaf, {**names, **own})
        return f"(lambda {', '.join(own.values())}: {body})"
    if id(value) in names:
        return names[id(value)]
    # As in a formula, `x ** 2` is then a product.
    return f"({value})" if type(value) is int else leaf(value)
