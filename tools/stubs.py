"""`python -m tools.stubs` writes functions.pyi and _help.json, from the package and the manual."""

import inspect
import json
from pathlib import Path

from isobit._calls import FUNCTIONS
from tools.help import texts

STUB = Path(__file__).parents[1] / "python" / "isobit" / "functions.pyi"
HEAD = """\
# Written by `python -m tools.stubs`.
# fmt: off
# ruff: noqa: E501
import builtins
from typing import Any, TypedDict, Unpack

class _Options(TypedDict, total=False):
    out: Any
    casting: str
    device: str | None
    threads: int | None
    relaxed: builtins.bool
    labels: builtins.bool

"""
OPTIONS = ("out", "casting", "device", "threads", "relaxed", "labels")


def declaration(name: str) -> str:
    """One function's line."""
    parts: list[str] = []
    for each in inspect.signature(FUNCTIONS[name]).parameters.values():
        if each.kind == each.VAR_POSITIONAL:
            parts.append(f"*{each.name}: Any")
        elif each.name not in OPTIONS:
            has_star = any(part.startswith("*") for part in parts)
            parts += ["*"] if each.kind == each.KEYWORD_ONLY and not has_star else []
            default = "" if each.default is each.empty else f" = {each.default!r}"
            parts.append(f"{each.name}: Any{default}")
    return f"def {name}({', '.join([*parts, '**options: Unpack[_Options]'])}) -> Any: ...\n"


if __name__ == "__main__":
    STUB.write_text(HEAD + "".join(map(declaration, FUNCTIONS)))
    STUB.with_name("_help.json").write_text(json.dumps(texts(), indent=0) + "\n")
