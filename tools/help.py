"""What `help()` shows of each function: its rows of the manual's tables, and an example's result.

A table of functions has the columns Functions, Value, Bound or ULP, and Example. One with
no Value, such as that of complex numbers, adds a bound to functions that are described elsewhere.
"""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import isobit
from isobit._terms import FIRST_NAMES

DOCS = Path(__file__).parents[1] / "docs"
WIDTH = 88


@dataclass
class Row:
    """A row of a table of functions."""

    page: str
    heading: str
    cells: dict[str, str]

    def names(self) -> list[str]:
        """The functions that it describes, by their first names."""
        written = re.findall(r"`(\w+)[`(]", self.cells["Functions"])
        return list(dict.fromkeys(FIRST_NAMES[name] for name in written if name in FIRST_NAMES))

    def bound(self) -> str:
        if "Bound" in self.cells:
            return self.cells["Bound"]
        whole = f" of {self.cells['Of']}" if "Of" in self.cells else ""
        return f"{self.cells['ULP']} ULP{whole}"


def rows(page: Path) -> Iterator[Row]:
    """The rows of a page's tables that give bounds of functions."""
    heading = ""
    # A comment in a block of code is no heading.
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    for block in prose.split("\n\n"):
        if block.startswith("#"):
            heading = block.lstrip("# ")
        elif block.startswith("| Functions |"):
            lines = ([cell.strip() for cell in x.split("|")[1:-1]] for x in block.splitlines())
            titles, _, *body = lines
            if "Bound" in titles or "ULP" in titles:
                for cells in body:
                    yield Row(page.name, heading, dict(zip(titles, cells, strict=True)))


def paragraph(text: str) -> str:
    plain = re.sub(r"\[([^]`]+)\]\([\w./#-]+\)", r"\1", text).rstrip(". ")
    return textwrap.fill(f"{plain}.", WIDTH, break_on_hyphens=False)


def as_python(formula: str) -> Iterator[str]:
    """A formula as direct calls, if it is only calls of literals, and then as a text."""
    nodes = list(ast.walk(ast.parse(formula)))
    if not any(isinstance(x, ast.Lambda | ast.BinOp | ast.Compare | ast.Assign) for x in nodes):
        called = re.sub(r"\b(?=[a-z]\w*\()", "isobit.", formula)
        yield re.sub(r"(?<![\w.\"'])(?=(nan|inf|pi)\b)", "np.", called)
    yield f"isobit.evaluate({formula!r}, {{}})"


def example(name: str, row: Row) -> str:
    """The row's example of the function, or else another's with this function in its place."""
    written = re.findall(r"`([^`]+)`", row.cells["Example"])
    others = "|".join(re.findall(r"`(\w+)[`(]", row.cells["Functions"]))
    borrowed = [re.sub(rf"\b({others})\(", f"{name}(", formula, count=1) for formula in written]
    own = [formula for formula in written if re.search(rf"\b{name}\(", formula)]
    faults = []
    for source in (source for formula in own or borrowed for source in as_python(formula)):
        try:
            result = repr(eval(source, {"isobit": isobit, "np": np}))
        except (TypeError, ValueError) as fault:
            faults.append(fault)
        else:
            # A blank line would end the example.
            return f">>> {source}\n" + result.replace("\n\n", "\n<BLANKLINE>\n")
    raise ValueError(f"{row.page} has no example of `{name}` that runs: {faults}")


def texts() -> dict[str, str]:
    """The text for each function that the manual describes, by its first name."""
    every = [row for page in sorted(DOCS.glob("*.md")) for row in rows(page)]
    found = {}
    for row in (row for row in every if "Value" in row.cells):
        for name in row.names():
            names = row.names()
            family = f"{', '.join(f'`{each}`' for each in names)}: " if len(names) > 1 else ""
            parts = [family + row.cells["Value"], f"Bound: {row.bound()}"]
            for other in every:
                if "Value" not in other.cells and name in other.names():
                    parts.append(
                        f"{other.heading}: {other.bound()}. {other.cells.get('Notes', '')}"
                    )
            parts.append(f'See "{row.heading}" in docs/{row.page}')
            found[name] = "\n\n".join([*map(paragraph, parts), example(name, row)])
    return dict(sorted(found.items()))
