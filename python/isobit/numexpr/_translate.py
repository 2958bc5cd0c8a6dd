"""From numexpr's expressions to isobit's formulas, with numexpr's casting rules written as casts.

numexpr has six kinds of number, and where two meet the higher wins. Each is a letter of `KINDS`.
"""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

KINDS = "bilfdc"
DTYPES = dict(zip(KINDS, map(np.dtype, ["?", "i4", "i8", "f4", "f8", "c16"]), strict=True))
NO_STRINGS = "isobit.numexpr has no byte strings; it takes numbers only"

# For operands whose highest kind is each of `KINDS` in turn, the kind that a function computes in.
_GROUPS = {
    "bilfdc": "+ * == != copy where isnan isinf isfinite",
    "iilfdc": "- ** negative ones_like sum prod",
    "iilfd-": "// % min max",
    "iil---": "<< >>",
    "bil---": "& | ^ invert",
    "bilfd-": "< <= > >=",
    "dddfdc": "/ sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh "
    "sqrt exp expm1 log log1p log2 log10 abs",
    "dddfd-": "ceil floor arctan2 fmod signbit",
    "ddddd-": "trunc hypot copysign nextafter maximum minimum complex",
    "dddddc": "real imag",
    "dilddc": "sign round",
    "cddccc": "conj",
}
_COMPUTED_IN = {name: kinds for kinds, names in _GROUPS.items() for name in names.split()}
# The kind of the result, where that is another.
_RESULTS = dict.fromkeys("== != < <= > >= isnan isinf isfinite signbit".split(), "b")
_RESULTS |= {"real": "d", "imag": "d", "complex": "c"}
_REDUCTIONS = {"sum": "sum", "prod": "prod", "min": "nanmin", "max": "nanmax"}

_OPERATORS: dict[type, tuple[str, Callable[..., Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.USub: ("negative", operator.neg),
    ast.UAdd: ("copy", operator.pos),
    ast.Invert: ("invert", operator.invert),
}
_MOST_BITS = 1 << 16
"""The longest integer that arithmetic on literals may make on the way."""

Number = bool | int | float | complex
Term = Number | tuple[str, str]
"""A literal, or the name in the formula of a value and its kind."""


def kind_of(dtype: np.dtype[Any]) -> str:
    """The kind that holds an array's elements."""
    match dtype.kind:
        case "b" | "c":
            return dtype.kind
        case "i" | "u":
            return "i" if np.can_cast(dtype, np.int32) else "l"
        case "f":
            return "f" if dtype.itemsize <= 4 else "d"
        case "S":
            raise NotImplementedError(NO_STRINGS)
    raise ValueError(f"unknown type {dtype}")


def _kind(term: Term) -> str:
    if isinstance(term, tuple):
        return term[1]
    if type(term) is int:
        return "i" if -(2**31) <= term < 2**31 else "l"
    return {bool: "b", float: "d", complex: "c"}[type(term)]


def _cast(term: Term, kind: str) -> str:
    if isinstance(term, complex):
        return f"complex128(complex({term.real!r}, {term.imag!r}))"
    return f"{DTYPES[kind].name}({term[0] if isinstance(term, tuple) else repr(term)})"


def _keeps_single(base: Term, exponent: Term) -> bool:
    """Whether numexpr would multiply the power out, so that a float32 stays one."""
    return _kind(base) == "f" and type(exponent) is float and 2 * abs(exponent) in range(101)


class _Writer:
    """Writes a statement for each operation."""

    def __init__(self, kinds: dict[str, str]) -> None:
        self.kinds = kinds
        self.statements: list[str] = []

    def define(self, text: str, kind: str) -> Term:
        name = f"`_ {len(self.statements)}`"
        self.statements.append(f"{name} = {DTYPES[kind].name}({text})")
        return name, kind

    def apply(self, name: str, terms: list[Term], condition: str = "", axis: str = "") -> Term:
        highest = max((KINDS.index(_kind(term)) for term in terms), default=0)
        kind = "f" if name == "**" and _keeps_single(*terms) else _COMPUTED_IN[name][highest]
        if kind == "-":
            raise NotImplementedError(f"`{name}` does not take {DTYPES[KINDS[highest]]}")
        operands = [_cast(term, kind) for term in terms]
        if not name.isidentifier():
            return self.define(f" {name} ".join(operands), _RESULTS.get(name, kind))
        text = f"{_REDUCTIONS.get(name, name)}({condition}{', '.join(operands)}{axis})"
        return self.define(text, _RESULTS.get(name, kind))

    def operate(self, symbol: ast.AST, *operands: ast.expr) -> Term:
        if type(symbol) not in _OPERATORS:
            raise TypeError(f"numexpr's language has no operator {type(symbol).__name__}")
        name, fold = _OPERATORS[type(symbol)]
        terms: list[Any] = [self.term(operand) for operand in operands]
        if any(isinstance(term, tuple) for term in terms):
            return self.apply(name, terms)
        if name in ("**", "<<") and all(isinstance(term, int) for term in terms):
            if terms[0].bit_length() * terms[1] > _MOST_BITS:
                raise OverflowError(f"`{name}` makes an integer that is far too large")
        folded: Number = fold(*terms)
        return folded

    def call(self, name: str, node: ast.Call) -> Term:
        if name == "contains":
            raise NotImplementedError(NO_STRINGS)
        if name in _REDUCTIONS:
            raise RuntimeError("a reduction must be the outermost operation; see isobit.evaluate")
        if name not in _COMPUTED_IN or node.keywords:
            raise TypeError(f"numexpr's language has no function `{ast.unparse(node)}`")
        terms = [self.term(argument) for argument in node.args]
        if name == "where" and terms:
            return self.apply(name, terms[1:], condition=f"{_cast(terms[0], _kind(terms[0]))}, ")
        return self.apply(name, terms)

    def reduce(self, name: str, node: ast.Call) -> Term:
        axes = [*node.args[1:], *(each.value for each in node.keywords)]
        if not node.args or len(axes) > 1 or any(each.arg != "axis" for each in node.keywords):
            raise TypeError(f"`{name}` takes an operand and an axis")
        axis = ast.literal_eval(axes[0]) if axes else None
        if axis is not None and (type(axis) is not int or axis < 0):
            raise ValueError(f"the axis is None or an integer from 0 on, not {axis}")
        return self.apply(name, [self.term(node.args[0])], axis=f", axis={axis}")

    def term(self, node: ast.expr) -> Term:
        match node:
            case ast.Name(name):
                return f"`{name}`", self.kinds[name]
            case ast.Constant(bool() | int() | float() | complex() as number):
                return number
            case ast.Constant(bytes() | str()):
                raise NotImplementedError(NO_STRINGS)
            case ast.BoolOp() | ast.UnaryOp(ast.Not()) | ast.Compare(ops=[_, _, *_]):
                raise TypeError("use `&`, `|` and `~`, not `and`, `or`, `not` or `a < b < c`")
            case ast.BinOp(left, symbol, right):
                return self.operate(symbol, left, right)
            case ast.Compare(left, [comparison], [right]):
                return self.operate(comparison, left, right)
            case ast.UnaryOp(sign, operand):
                return self.operate(sign, operand)
            case ast.Attribute(operand, "real" | "imag" as part):
                return self.apply(part, [self.term(operand)])
            case ast.Call(ast.Name(name)):
                return self.call(name, node)
        raise ValueError(f"`{ast.unparse(node)}` is not in numexpr's language")


@functools.lru_cache(maxsize=256)
def parse(expression: str, sanitize: bool) -> tuple[ast.expr, tuple[str, ...]]:
    """The tree, which is never executed, and its variables in alphabetical order."""
    if sanitize and any(character in expression for character in ";:["):
        raise ValueError(f"the expression {expression!r} has a forbidden `;`, `:` or `[`")
    tree = ast.parse(expression.strip(), "<expression>", "eval").body
    nodes = list(ast.walk(tree))
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = {node.id for node in nodes if isinstance(node, ast.Name) and id(node) not in called}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    dunders = {name for name in names if name.startswith("__") and name.endswith("__")}
    if forbidden := (attributes - {"real", "imag"}) | dunders:
        raise ValueError(f"the expression {expression!r} has the forbidden name {min(forbidden)}")
    return tree, tuple(sorted(names))


@functools.lru_cache(maxsize=256)
def translate(expression: str, kinds: str) -> str:
    """The formula for variables of these kinds, in alphabetical order."""
    tree, names = parse(expression, False)
    writer = _Writer(dict(zip(names, kinds, strict=True)))
    match tree:
        case ast.Call(ast.Name(name)) if name in _REDUCTIONS:
            result = writer.reduce(name, tree)
        case _:
            result = writer.term(tree)
    return "\n".join([*writer.statements, _cast(result, _kind(result))])
