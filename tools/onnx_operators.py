"""`python -m tools.onnx_operators` writes docs/onnx-operators.md, from the operators' own rows."""

from itertools import groupby
from pathlib import Path

from isobit import _native

PAGE = Path(__file__).parents[1] / "docs" / "onnx-operators.md"
HEAD = """\
# ONNX operators

<!-- Written by `python -m tools.onnx_operators`. -->

These are the {count} operators that [a model](onnx.md) may use. Each has the meaning of the model's
opset, from the one given here up to {latest}. Any other operator, attribute or opset is refused
when the model is opened. `Constant`, `If`, `Loop` and `Scan` take ONNX's attributes.

- Tensors hold bools, integers of 8 to 64 bits, or floats of 16 to 64 bits.
- Results have the bounds of [isobit's functions](formulas.md). A reduction's sum is rounded once.
- `MatMul` and `Gemm` always have [gemm's order](blas-orders.md#gemm), so a row has the same bits
  alone and in any batch.
- A negative index counts from the end, and one out of range fails the run.

| Operator | From opset | Attributes | Limits and choices |
| --- | --- | --- | --- |
"""


def page() -> str:
    """The page's text."""
    latest, rows = _native.onnx_operators()
    lines = []
    for (domain, name), group in groupby(sorted(rows), key=lambda row: row[:2]):
        _, _, opsets, attributes, limits = zip(*group, strict=True)
        names = ", ".join(f"`{each}`" for each in sorted({*" ".join(attributes).split()}))
        notes = ". ".join(dict.fromkeys(filter(None, limits)))
        title = f"`{name}` of {domain}" if domain else f"`{name}`"
        lines.append(f"| {title} | {opsets[0]} | {names} | {notes} |\n")
    return HEAD.format(count=len(lines), latest=latest) + "".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
