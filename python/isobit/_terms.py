"""A formula's terms, and parts of it written out as formulas of their own."""

import inspect
import math
from collections.abc import Callable, Container
from typing import Any

from isobit._calls import FUNCTIONS, quoted
from isobit._native import Formula, signatures

FIRST_NAMES = {name: first_name for name, first_name, _ in signatures()}
"""The function that each name or operator stands for."""
ATTRIBUTES = {"len", "shape", "size", "ndim", ".dtype"}
"""The functions that read no elements."""


class Terms:
    """Terms are known by their indexes, and each comes after those that it uses."""

    def __init__(self, formula: Formula) -> None:
        self.rows, self.roots = formula.terms()

    def reached(self, roots: list[int], leaves: Container[int] = ()) -> list[int]:
        """The roots and all that they use, in order, without looking inside `leaves`."""
        found: set[int] = set()
        stack = list(roots)
        while stack:
            term = stack.pop()
            if term not in found:
                found.add(term)
                stack.extend(() if term in leaves else (part for _, part in self.rows[term][2]))
        return sorted(found)

    def arguments(self, call: int) -> dict[str, int]:
        """The term that a call gives to each parameter, by the parameter's name.

        The arguments of `*operands` are named `operands0`, `operands1` and so on.
        """
        _, written, parts = self.rows[call]
        signature = inspect.signature(FUNCTIONS[FIRST_NAMES[written]])
        by_place = [part for keyword, part in parts if keyword is None]
        bound = signature.bind(*by_place, **{key: part for key, part in parts if key})
        given: dict[str, int] = {}
        for key, part in bound.arguments.items():
            is_several = isinstance(part, tuple)
            given |= {f"{key}{i}": x for i, x in enumerate(part)} if is_several else {key: part}
        return given

    def formula(self, root: int, leaves: Container[int]) -> tuple[str, dict[str, int]]:
        """The text that computes `root` from `leaves`, and the leaf that each of its names is."""
        terms = self.reached([root], leaves)
        stated = [term for term in terms if term not in leaves and self.rows[term][0] != "slice"]
        statements = [self._statement(term) for term in stated]
        names = {f"_{term}": term for term in terms if term in leaves}
        return "\n".join([*statements, f"_{root}"]), names

    def _statement(self, term: int) -> str:
        def operand(part: int) -> str:
            row = self.rows[part]
            return _expression(row, operand, term) if row[0] == "slice" else f"_{part}"

        kind, content, parts = self.rows[term]
        if kind == "part":
            index, count = content
            targets = (f"_{term}" if place == index else "_" for place in range(count))
            return f"{', '.join(targets)} = {operand(parts[0][1])}"
        return f"_{term} = {_expression(self.rows[term], operand, term)}"


def _expression(row: Any, operand: Callable[[int], str], scope: object) -> str:
    """A term's text, from that of its parts. `scope` keeps the parameters of lambdas apart."""
    kind, content, parts = row
    operands = [f"{key}={operand(part)}" if key else operand(part) for key, part in parts]
    if kind == "tuple":
        return f"[{', '.join(operands)}]"
    if kind == "slice":
        return ":".join(operands)
    if kind == "ellipsis":
        return "..."
    if kind == "text":
        return quoted(content)
    if kind == "lambda":
        return _lambda(content, operands, scope)
    if kind != "call":
        return _literal(content)
    if content.isidentifier():
        return f"{content}({', '.join(operands)})"
    if content == "[]":
        return f"{operands[0]}[{', '.join(operands[1:] or ['...'])},]"
    if content.startswith("."):
        return f"{operands[0]}{content}"
    return f"({' '.join([*operands[:-1], content, operands[-1]])})"


def _lambda(content: Any, captures: list[str], scope: object) -> str:
    arity, rows, root = content
    names = [f"_{scope}_{place}" for place in range(arity)] + captures

    def text(term: int) -> str:
        return names[term] if term < len(names) else _expression(rows[term], text, f"{scope}_")

    return f"(lambda {', '.join(names[:arity])}: {text(root)})"


def _literal(number: Any) -> str:
    if isinstance(number, complex):
        return f"{_literal(number.imag)}j"
    return "1e999" if number == math.inf else repr(number)
