"""What the compiler's streaming plan says of a formula on chunked arrays."""

import enum
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from isobit import _native

Description = tuple[str, tuple[int | None, ...]]
"""NumPy's name for a type, and a shape in which None is an unknown length."""


class Need(enum.Enum):
    """What a chunk needs of the other chunks."""

    NOTHING = "nothing"
    TOTAL = "total"
    RUNNING = "running"
    WINDOW = "window"
    SHIFT = "shift"
    GROUPS = "groups"
    EVERYTHING = "everything"


@dataclass(frozen=True)
class Carry:
    """What goes from chunk to chunk."""

    need: Need
    axes: tuple[int, ...] = ()
    """The axes that it goes along, counted from the end."""
    count: int = 0
    """The length of a window, or the periods of a shift."""


def describe(value: Any) -> Any:
    """A number as it is, and an array as its description. Keys that are text will be numbered."""
    if not hasattr(value, "dtype"):
        return value
    shape = tuple(None if math.isnan(extent) else extent for extent in value.shape)
    return "int64" if value.dtype.kind in "OSUTMm" else value.dtype.name, shape


def with_arrays(
    described: dict[str, Any], change: Callable[[Description], Description]
) -> dict[str, Any]:
    """`described` with a change to each array that has axes."""
    return {
        name: change(each) if isinstance(each, tuple) and each[1] else each
        for name, each in described.items()
    }


def result_of(text: str, described: dict[str, Any]) -> Description:
    """The description of a formula's one output."""
    formula = _native.parse(text)
    [(dtype, shape)], _ = formula.describe(formula.find(described))
    return dtype, tuple(shape)


def carry_of(text: str, described: dict[str, Any]) -> Carry:
    """What one call carries when its operands are cut along every axis, at any places."""
    chunked = with_arrays(described, lambda x: (x[0], (None,) * len(x[1])))
    formula = _native.parse(text)
    try:
        [(_, shape)], cuts = formula.describe(formula.find(chunked))
    except ValueError:
        # It needs the lengths.
        return Carry(Need.EVERYTHING)
    carries = {Carry(Need(need), tuple(axes), count) for need, axes, count in cuts}
    if any(carry.need is Need.WINDOW for carry in carries):
        # Until a window is full, it is all that has come.
        carries = {carry for carry in carries if carry.need is not Need.RUNNING}
    if not carries and all(extent is None for extent in shape):
        return Carry(Need.NOTHING)
    return carries.pop() if len(carries) == 1 else Carry(Need.EVERYTHING)
